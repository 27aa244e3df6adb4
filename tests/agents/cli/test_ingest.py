import json

import pytest

from mnemolog.actors.client import Client
from mnemolog.actors.requests.episodes import Observe
from mnemolog.cli.reading import observations, source

CLEAN = '{"text": "één"}\n{"text": "二\u2028つ"}\n'


def lines(*records):
    return "".join(json.dumps({"text": r} if isinstance(r, str) else r) + "\n" for r in records).encode()


@pytest.fixture
def ingest(on_store, tmp_path):
    def run(data, *flags):
        (tmp_path / "in.jsonl").write_bytes(data)
        return on_store("ingest", tmp_path / "in.jsonl", "--json", *flags)

    return run


@pytest.fixture
def batches_of_two(monkeypatch):
    monkeypatch.setattr(observations, "BATCH_RECORDS", 2)


def test_unknown_keys_join_the_metadata_and_flags_fill_gaps(ingest, on_store):
    first = {"id": "D1:1", "text": "a", "speaker": "Ana", "metadata": {"n": 1}, "source": "own"}
    assert ingest(lines(first, {"text": "b", "speaker": "", "at": None}), "--source", "file").json["new"] == 2

    rows = on_store("sql", "select speaker, source, metadata from episodes order by id", "--json").json[
        "rows"
    ]
    assert [(row["speaker"], row["source"]) for row in rows] == [("Ana", "own"), (None, "file")]
    assert json.loads(rows[0]["metadata"]) == {"id": "D1:1", "n": 1}


@pytest.mark.parametrize(
    "data",
    [
        *(("\ufeff" + CLEAN).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\n \t\n\ufeff").encode(),
        CLEAN.strip().encode(),
    ],
)
def test_a_file_saved_another_way_is_the_same_file(ingest, on_store, stored_texts, data):
    assert on_store("ingest", "-", "--json", stdin=data).json["new"] == 2
    assert ingest(CLEAN.encode()).json["already_stored"] == 2
    assert stored_texts() == ["één", "二\u2028つ"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "a",}', "not valid JSON"),
        (b"[", "one whole object"),
        (b'["a"]', "not a JSON object"),
        (b'{"content": "a"}', "text is missing"),
        (b'{"text": 5}', "text must be a string"),
        (b'{"text": "caf\xe9"}', "not valid UTF-8"),
        (b'{"text": "\\ud800"}', "lone surrogate"),
        (b'{"text": "a", "text": "b"}', "'text' twice"),
        (b'{"text": "a", "at": "03/04/2025"}', "ISO 8601"),
        (b'{"text": "a", "n": NaN}', "finite"),
        (b'{"text": "a", "id": 1, "metadata": {"id": 2}}', "'id' has one value"),
        (b'{"text": "a", "id": 1, "metadata": "x"}', "metadata must be a dict"),
        pytest.param(b'{"text": "a", "n": ' + b"9" * 5000 + b"}", "too many digits", id="digits"),
        pytest.param(b'{"text": "a", "n": ' + b"[" * 50 + b"]" * 50 + b"}", "nested", id="deep"),
        pytest.param(b'{"text": ' + b"[" * 1_000_000, "nested", id="deeper"),
        pytest.param(b"x" * (source.MAX_LINE_CHARS + 1), "longer than the limit", id="long"),
    ],
)
def test_a_bad_line_is_named_and_makes_no_store(ingest, store, line, cause):
    message = ingest(lines("good") + b"\n" + line + b"\n").error(2)
    assert "in.jsonl, line 3: " in message
    assert cause in message
    assert message.endswith("nothing was stored")
    assert not store.exists()


@pytest.mark.parametrize("name", ["absent.jsonl", "."])
def test_an_unreadable_file_makes_no_store(on_store, store, tmp_path, name):
    assert "cannot read" in on_store("ingest", tmp_path / name).error(2)
    assert not store.exists()


@pytest.mark.usefixtures("batches_of_two")
def test_mending_and_appending_store_nothing_twice(ingest, stored_texts):
    message = ingest(lines("yes", "no", "yes", "")).error(2)
    assert "line 4: text is empty" in message
    assert "stored up to line 2 (" in message
    assert stored_texts() == ["yes", "no"]

    report = ingest(lines("first", "yes", "no", "yes", "mended", "yes")).json
    assert (report["episodes"], report["new"], report["already_stored"]) == (6, 4, 2)
    assert stored_texts() == ["yes", "no", "first", "yes", "mended", "yes"]


@pytest.mark.usefixtures("batches_of_two")
def test_an_interrupted_run_says_what_is_stored(ingest, stored_texts, monkeypatch):
    ask = Client.ask

    def interrupted_once_committed(client, request, now=None):
        answer = ask(client, request, now)
        if isinstance(request, Observe) and request.observations[0].event.text == "c":
            raise KeyboardInterrupt
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(Client, "ask", interrupted_once_committed)
        assert "interrupted; the input is stored up to line 2 at least" in ingest(lines(*"abcde")).error(130)
    assert ingest(lines(*"abcde")).json["new"] == 1
    assert stored_texts() == list("abcde")


def test_a_line_that_the_store_refuses_is_named(ingest, stored_texts):
    message = ingest(lines("a", "b", "c", {"text": "d", "derived_from": [7]}, "e")).error(3)
    assert "line 4: derived_from 7" in message
    assert "stored up to line 3 (" in message
    assert stored_texts() == ["a", "b", "c"]


def test_a_records_own_key_is_used(ingest, observe):
    observe("a", "--idempotency-key", "k")
    assert ingest(lines({"text": "a", "idempotency_key": "k"})).json["new"] == 0


def test_the_order_of_keys_does_not_make_a_record_new(ingest):
    ingest(lines({"text": "a", "id": 1}))
    assert ingest(lines({"id": 1, "text": "a"}, {"id": 2, "text": "a"})).json["new"] == 1


def test_ingesting_again_does_not_bring_back_what_was_purged(ingest, on_store, stored_texts):
    data = lines({"text": "secret", "session": "s"}, "kept")
    ingest(data)
    on_store("unlearn", "--session", "s", "--reason", "asked", "--purge")
    assert ingest(data).json["new"] == 0
    assert stored_texts() == ["kept"]


def test_an_empty_file_is_pointed_out(ingest):
    assert ingest(b"\n").error(0).endswith("in.jsonl is empty")
