"""Credentials in a Haystack pipeline: they reach the store, and never the saved YAML."""

import os
import traceback

import pytest

from mnemolog import InvalidInputError

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
haystack = pytest.importorskip("haystack", reason="the haystack extra is not installed")

from haystack.utils import Secret  # noqa: E402

from mnemolog.compat.haystack import CogneeMemoryStore, CogneeRetriever  # noqa: E402

KEY = "hunter2-hunter2"


@pytest.fixture
def pipeline_with(tmp_path):
    def make(**storage_options):
        store = CogneeMemoryStore(path=tmp_path / "store", encoder="lexical", storage_options=storage_options)
        pipeline = haystack.Pipeline()
        pipeline.add_component("memories", CogneeRetriever(memory_store=store))
        return pipeline

    return make


def options_in_a_run(pipeline):
    store = pipeline.get_component("memories").memory_store
    try:
        assert pipeline.run({"query": "tea"}) == {"memories": {"messages": []}}
        return dict(store.memory()._client.connection.config.storage_options)
    finally:
        store.close()


def test_a_secret_is_saved_by_name_and_read_at_first_use(pipeline_with, monkeypatch):
    plain = {"region": "eu-north-1", "access_key_id": "id", "allow_http": True}
    saved = pipeline_with(
        secret_access_key=Secret.from_env_var("BUCKET_KEY"),
        session_token=Secret.from_env_var("BUCKET_TOKEN", strict=False),
        **plain,
    ).dumps()
    loaded = haystack.Pipeline.loads(saved)
    with pytest.raises(InvalidInputError, match=r"secret_access_key.*BUCKET_KEY"):
        loaded.get_component("memories").memory_store.memory()
    monkeypatch.setenv("BUCKET_KEY", KEY)
    assert options_in_a_run(loaded) == {"secret_access_key": KEY, **plain}
    assert loaded.dumps() == saved


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("secret_access_key", KEY),
        ("secret_access_key", Secret.from_token(KEY)),
        ("AWS_SESSION_TOKEN", KEY),
        ("aws_sse_customer_key_base64", KEY),
        ("service_account_key", f'{{"private_key": "{KEY}"}}'),
        ("sas_key", f"sv=1&sig={KEY}"),
        ("client_secret", KEY),
        ("proxy_url", f"http://ana:{KEY}@127.0.0.1:9"),
        ("endpoint", f"http://127.0.0.1:9/?sig={KEY}"),
    ],
)
def test_a_credential_in_clear_runs_but_is_not_saved(pipeline_with, name, value):
    pipeline = pipeline_with(**{name: value})
    with pytest.raises(InvalidInputError, match=f"{name}.*from_env_var") as caught:
        pipeline.dumps()
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(pipeline)
    assert KEY in options_in_a_run(pipeline)[name]


def test_saved_yaml_with_a_credential_as_text_loads(pipeline_with):
    saved = pipeline_with(region=KEY).dumps().replace("region:", "secret_access_key:")
    assert options_in_a_run(haystack.Pipeline.loads(saved)) == {"secret_access_key": KEY}


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": f"s3://id:{KEY}@bucket/memory"},
        {"path": f"az://container/memory?sig={KEY}"},
        {"storage_options": f"secret_access_key={KEY}"},
        {"storage_options": {"nested": {"secret_access_key": KEY}}},
    ],
)
def test_a_credential_in_the_wrong_place_is_refused_at_once(arguments):
    with pytest.raises(InvalidInputError) as caught:
        CogneeMemoryStore(**arguments)
    assert KEY not in str(caught.value)
