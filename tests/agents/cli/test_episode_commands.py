from datetime import UTC, datetime

import pytest

from mnemolog import Memory
from mnemolog.cli.options import Common
from mnemolog.workers.encoding import rerankers


def test_observe_passes_on_every_keyword(observe, store):
    first = observe("a first thing", "--scope", "ana")
    flags = (
        "--scope ana --source chat --session s1 --speaker Tom --at 2025-03-01T19:00+01:00 --confidence 0.5"
    )
    arguments = [
        "second",
        *flags.split(),
        "--metadata",
        '{"n": 5}',
        "--trace-id",
        "t",
        "--derived-from",
        first,
    ]
    second = observe(*arguments, "--idempotency-key", "k")

    assert observe(*arguments, "--idempotency-key", "k") == second
    with Memory.open(store, scope="ana") as memory:
        episode = memory.get_episode(second)
    origin = episode.provenance
    assert (episode.text, episode.speaker, episode.confidence) == ("second", "Tom", 0.5)
    assert (origin.source, origin.session_id, origin.trace_id, origin.metadata) == (
        "chat",
        "s1",
        "t",
        {"n": 5},
    )
    assert episode.t_valid_start == datetime(2025, 3, 1, 18, tzinfo=UTC)
    assert episode.derived_from == [first]


def test_observe_reads_standard_input_as_it_is(observe, stored_texts):
    observe("-", stdin="één\r\ntwee\n".encode("utf-16"))
    assert stored_texts() == ["één\r\ntwee"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([" "], 2, "text is empty"),
        (["-"], 2, "text is empty"),
        (["x", "--at", "last week"], 2, "ISO 8601"),
        (["x", "--confidence", "nan"], 2, "finite"),
        (["x", "--metadata", "a=b"], 2, "--metadata takes JSON"),
        (["x", "--encoder", "bert"], 2, "unknown encoder"),
        (["x", "--derived-from", "7"], 3, "no Mnemolog store"),
    ],
)
def test_a_bad_observation_makes_no_store(on_store, store, arguments, code, cause):
    assert cause in on_store("observe", *arguments).error(code)
    assert not store.exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"cheap lunch", "dear lunch"}),
        (["--session", "s1"], {"cheap lunch"}),
        (["--metadata", '{"price": {"gte": 10}}'], {"dear lunch"}),
        (["--as-of", "2021-01-01"], {"cheap lunch"}),
        (["--transaction-as-of", "2021-01-01"], set()),
        (["--scope", "other"], set()),
    ],
)
def test_recall_filters(observe, on_store, flags, expected):
    observe("cheap lunch", "--session", "s1", "--at", "2020-01-01", "--metadata", '{"price": 5}')
    observe("dear lunch", "--session", "s2", "--at", "2022-01-01", "--metadata", '{"price": 25}')
    assert {m["text"] for m in on_store("recall", "lunch", *flags, "--json").json["matches"]} == expected


@pytest.mark.parametrize("flags", [["-k", "1"], ["--min-confidence", "0.6"]])
def test_recall_can_leave_out_weak_matches(observe, on_store, flags):
    best = observe("green tea from Uji")
    observe("the green bus stops outside the old library")
    matches = on_store("recall", "green tea from Uji", *flags, "--json").json["matches"]
    assert [match["episode_id"] for match in matches] == [best]


def test_recall_shows_facts(on_store, open_local):
    open_local().learn("Ana", "lives_in", "Oslo")
    assert "Ana lives_in Oslo" in on_store("recall", "Ana").out
    assert on_store("recall", "Ana", "--json").json["semantic_atoms"][0]["atom"]["object"] == "Oslo"


@pytest.mark.parametrize("command", [["recall", "note"], ["sql", "select text from episodes"]])
def test_stored_text_stays_text_and_is_whole_only_in_json(observe, on_store, command):
    text = "note [bold]x[/nope] :smile: \x1b[2J\x9b\u202e\nnext " + "long " * 100 + "END"
    observe(text)

    shown = on_store(*command).out
    assert r"note [bold]x[/nope] :smile: \x1b[2J\x9b\u202e\nnext long" in shown
    assert "END" not in shown
    document = on_store(*command, "--json").json
    assert (document.get("matches") or document["rows"])[0]["text"] == text


def test_rerank_uses_the_built_in_reranker_unless_told_not_to(observe, on_store, monkeypatch):
    asked = []

    class Listening:
        def score(self, cue, texts):
            asked.append(cue)
            return [0.0] * len(texts)

    monkeypatch.setattr(rerankers, "choose", lambda option: {"minilm": Listening()}[option])
    observe("long oars")
    observe("short oars")
    on_store("recall", "oars by default")
    on_store("recall", "oars by flag", "--rerank")
    on_store("recall", "oars by option", "--set", "reranker=minilm")
    on_store("recall", "oars declined", "--set", "reranker=minilm", "--no-rerank")
    assert asked == ["oars by flag", "oars by option"]


def test_a_media_file_is_checked_before_a_store_is_made(on_store, store, tmp_path):
    pytest.importorskip("av")
    (tmp_path / "boat.jpg").write_text("not a picture")
    assert "boat.jpg" in on_store("observe", "--image", tmp_path / "boat.jpg").error(2)
    assert "give a TEXT" in on_store("observe").error(2)
    assert not store.exists()


def test_a_recording_is_stored_and_found_by_its_sound(observe, on_store, tmp_path, monkeypatch):
    pytest.importorskip("av")
    import toy_media

    config, models = Common.config, toy_media.toy_encoders(tmp_path)
    monkeypatch.setattr(Common, "config", lambda common, **fixed: config(common, **models, **fixed))
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    files = [tmp_path / f"{seed}.wav" for seed in range(2)]
    for seed, file in enumerate(files):
        file.write_bytes(toy_media.sound(seed).to_bytes())
    episodes = [
        observe("--audio", files[0]),
        observe("the second tune", "--audio", files[1], "--tag", "tune"),
    ]
    found = [on_store("recall", "--audio", file, "--json").json["matches"][0]["episode_id"] for file in files]
    assert found == episodes
    assert on_store("show", episodes[1], "--json").json["tags"] == ["tune"]
