"""No printed or serialised form of the options shows a credential, and no error does."""

import json
import pickle
import pprint
import traceback

import pytest

from mnemolog import Config, LlmProvider, Memory, VideoClip

KEY = "hunter2-hunter2"
OPTIONS = {"region": "eu-north-1", "secret_access_key": KEY, "proxy_url": f"http://ana:{KEY}@127.0.0.1:9"}
LLM = LlmProvider("http://127.0.0.1:9/v1", "model", api_key=KEY)


@pytest.mark.parametrize(
    "show",
    [
        repr,
        str,
        lambda config: repr(config.storage_options),
        lambda config: repr(dict(config)),
        lambda config: pprint.pformat(config.model_dump()),
        lambda config: json.dumps(config.model_dump(), default=str),
        lambda config: config.model_dump_json(exclude={"llm"}),
        lambda config: repr(config.model_dump(mode="json", exclude={"llm"})),
    ],
)
def test_a_config_shows_no_credential(show):
    assert KEY not in show(Config(storage_options=OPTIONS, llm=LLM))


def test_a_copy_of_a_config_keeps_its_credentials():
    config = Config(storage_options=OPTIONS)
    copies = Config(**config.model_dump()), config.changed(partitions=2), pickle.loads(pickle.dumps(config))
    assert [copy.storage_options for copy in copies] == [OPTIONS] * 3
    shown = json.loads(config.model_dump_json())["storage_options"]
    assert shown == {"region": "eu-north-1", "secret_access_key": "(hidden)", "proxy_url": "(hidden)"}


@pytest.mark.parametrize(
    "call",
    [
        lambda: Config.model_validate({"partitions": 0, "storage_options": {"token": KEY}}),
        lambda: Config.model_validate_json(json.dumps({"partitions": 0, "llm": {"api_key": KEY}})),
        lambda: Config(llm={"api_key": KEY}),
        lambda: LlmProvider(f"http://ana:{KEY}@127.0.0.1:9", "model"),
        lambda: LlmProvider("http://127.0.0.1:9", "model", api_key=KEY.encode()),
        lambda: Memory.open(f"s3://id:{KEY}@bucket/memory"),
        lambda: VideoClip.from_file(f"https://127.0.0.1/a.mp4?sig={KEY}"),
        lambda: Memory.open(f"az://container/memory?sig={KEY}"),
    ],
)
def test_an_error_quotes_no_credential(call):
    with pytest.raises(ValueError, match=r"\w") as caught:
        call()
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_stores_files_hold_no_credential(tmp_path):
    options = {"storage_options": OPTIONS, "llm": LLM, "encoder": "lexical", "background": False}
    with Memory.open(tmp_path / "store", **options) as db:
        db.observe("The kettle is on")
        db.export_jsonl(tmp_path / "export.jsonl")
        assert KEY not in repr(db) + repr(db.stats())
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []


def test_storage_options_can_be_used_as_a_dict():
    options = Config(storage_options={"secret_access_key": "hunter2"}).storage_options
    options["region"] = "north"
    merged = options.copy() | {"timeout": "5s"}
    assert merged == {"secret_access_key": "hunter2", "region": "north", "timeout": "5s"}
    assert "hunter2" not in repr(merged)
