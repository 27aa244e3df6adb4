"""Options from keywords, the environment and a TOML file."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import Config, InvalidInputError, Memory
from mnemolog.client.settings import Setting, build, gather, resolve


@pytest.fixture
def toml(tmp_path):
    def write(text, name="mnemolog.toml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


def test_a_keyword_beats_a_config_the_environment_and_the_file_in_turn(toml, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_CONFIG", str(toml("partitions = 2\nauto-purge = false")))
    assert resolve(None, {}).partitions == 2
    monkeypatch.setenv("MNEMOLOG_PARTITIONS", "3")
    assert resolve(None, {}).partitions == resolve(Config(), {}).partitions == 3
    assert resolve(Config(partitions=4), {}).partitions == 4
    assert resolve(Config(partitions=4), {"partitions": 5}) == Config(partitions=5, auto_purge=False)


def test_a_store_is_opened_with_a_files_options(toml, tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_ENCODER", "lexical")
    with Memory.open(tmp_path / "store", toml("max_episode_signatures = 1", encoding="utf-16")) as db:
        db.observe("one")
        assert db.stats().encoder == "lexical"
        with pytest.raises(InvalidInputError, match="max_episode_signatures"):
            db.observe("two")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("tombstone_retention", "7d", timedelta(days=7)),
        ("tombstone_retention", "90", timedelta(seconds=90)),
        ("encode_wait", "250 ms", timedelta(milliseconds=250)),
        ("consolidation_interval", "None", None),
        ("auto_purge", "0", False),
        ("auto_purge", "Off", False),
        ("surprise_threshold", "1", 1),
        ("multi_valued_predicates", "likes, owns", {"likes", "owns"}),
        ("encoder", "5m", "5m"),
        ("memory_budget", "1GiB", 1 << 30),
        ("worker_gpus", "{encoder = 0.5}", {"encoder": 0.5}),
        ("storage_options", '{"region": "eu-north-1"}', {"region": "eu-north-1"}),
    ],
)
def test_a_variable_is_read_as_its_option_needs(monkeypatch, name, text, value):
    monkeypatch.setenv(f"MNEMOLOG_{name.upper()}", text)
    assert getattr(resolve(None, {}), name) == value


def test_a_table_can_have_its_secret_in_the_environment(toml, monkeypatch):
    file = toml('[llm]\nbase_url = "http://127.0.0.1:1/v1"\nmodel = "7"')
    monkeypatch.setenv("MNEMOLOG_LLM_API_KEY", "12345")
    monkeypatch.setenv("MNEMOLOG_LLM_TIMEOUT", "2.5")
    llm = resolve(file, {}).llm
    assert (llm.model, llm.timeout, llm._api_key) == ("7", 2.5, "12345")


def test_a_part_that_is_set_alone_is_typed_too():
    assert build([Setting("worker_gpus.encoder", "0.5", "--set")], {}).worker_gpus == {"encoder": 0.5}


def test_paths_are_relative_to_the_file(toml, tmp_path):
    text = '[tool.mnemolog]\nenable_signed_audit = true\naudit_key = "audit.key"\nencoder = "./model"'
    config = resolve(toml(text, "pyproject.toml"), {})
    assert (config.audit_key, config.encoder) == (tmp_path / "audit.key", str(tmp_path / "model"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("partition = 2", "mnemolog.toml: unknown option 'partition'; did you mean 'partitions'"),
        ("partitions = 0", "mnemolog.toml: option partitions=0 is invalid"),
        ("partitions = ", "not valid TOML.*line 1"),
        ('[llm]\nmodel = "m"', "llm.base_url is missing"),
        ('[llm]\nurl = "m"', "unknown option llm.url"),
        pytest.param("a = " + "[" * 100_000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_file_is_named(toml, text, words):
    with pytest.raises(InvalidInputError, match=words):
        resolve(toml(text + "\n"), {})


@pytest.mark.parametrize("text", ["tool = 1", "[tool]\nmnemolog = 1"])
def test_a_pyproject_whose_options_are_no_table_is_named(toml, text):
    with pytest.raises(InvalidInputError, match=r"\[tool.mnemolog\]"):
        resolve(toml(text, "pyproject.toml"), {})


def test_a_bad_or_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("MNEMOLOG_SERVICE_HOST", "not ours")
    monkeypatch.setenv("MNEMOLOG_ENCODE_WAIT", "soon")
    with pytest.raises(InvalidInputError, match="MNEMOLOG_ENCODE_WAIT: option encode_wait='soon'"):
        resolve(None, {})
    assert resolve(None, {"encode_wait": 1}).encode_wait == timedelta(seconds=1)
    monkeypatch.setenv("MNEMOLOG_AUTOPURGE", "no")
    with pytest.raises(InvalidInputError, match="did you mean MNEMOLOG_AUTO_PURGE"):
        resolve(None, {"encode_wait": 1})


@settings(max_examples=150)
@given(st.sampled_from(sorted(Config.model_fields)), st.text("019.dms,-e{}= nafi", max_size=12))
def test_any_text_is_an_option_or_a_clear_error(name, text):
    try:
        found = build([Setting(name, text, "here")], {}).model_fields_set
    except InvalidInputError as error:
        found = {name} if name in str(error) else set()
    assert found == {name}


def test_an_assignment_without_its_sign_is_refused_without_its_value():
    with pytest.raises(InvalidInputError, match=r"no '=' follows 'llm\.api_key'$"):
        gather(None, ["llm.api_key:hunter2"])
