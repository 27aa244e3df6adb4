import json

import pytest

from mnemolog.actors.requests.episodes import Observe
from mnemolog.client.scope_client import ScopeClient
from mnemolog.ingest import observations, source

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
        (b"7", "not a JSON object"),
        (b'{"remark": "a"}', "the record has 'remark'. Name its column with --text-column"),
        (b'{"content": "a", "body": "b"}', "either 'content' or 'body'"),
        (b'{"text": true}', "text must be a string"),
        (b'{"text": "caf\xe9"}', "not valid UTF-8"),
        (b'{"text": "\\ud800"}', "lone surrogate"),
        (b'{"text": "a", "text": "b"}', "'text' twice"),
        (
            b'{"text": "a", "at": "03/04/2025"}',
            "2025-04-03 with --date-order dmy, or 2025-03-04 with --date-order mdy",
        ),
        (b'{"text": "a", "n": 1e999}', "finite"),
        (b'{"text": "a", "id": 1, "metadata": {"id": 2}}', "'id' has one value"),
        (b'{"text": "a", "id": 1, "metadata": "x"}', "metadata must be a dict"),
        pytest.param(b'{"text": "a", "n": ' + b"9" * 5000 + b"}", "too many digits", id="digits"),
        pytest.param(b'{"text": "a", "n": ' + b"[" * 50 + b"]" * 50 + b"}", "nested", id="deep"),
        pytest.param(b'{"text": ' + b"[" * 1_000_000, "nested", id="deeper"),
        pytest.param(b"x" * (source.MAX_RECORD_CHARS + 1), "longer than the limit", id="long"),
    ],
)
def test_a_bad_line_is_named_and_makes_no_store(ingest, store, line, cause):
    message = ingest(lines("good") + b"\n" + line + b"\n").error(2)
    assert "in.jsonl, line 3: " in message
    assert cause in message
    assert message.endswith("nothing was stored")
    assert not store.exists()


def test_an_unreadable_file_makes_no_store(on_store, store, tmp_path):
    assert "cannot read" in on_store("ingest", tmp_path / "absent.jsonl").error(2)
    assert "holds no file of a known format" in on_store("ingest", tmp_path).error(0)
    assert not store.exists()


def test_a_bad_note_among_several_fails_the_run_once_the_rest_is_stored(on_store, stored_texts, tmp_path):
    (tmp_path / "a.md").write_bytes(b"fine\n\ncaf\xe9\n")
    (tmp_path / "b.md").write_text("kept\n")
    run = on_store("ingest", tmp_path / "a.md", tmp_path / "b.md", "--json")
    assert (run.code, json.loads(run.out)["new"]) == (2, 1)
    assert "a.md, line 3: it is not valid UTF-8" in run.err
    assert stored_texts() == ["kept"]


def test_other_flags_warn_of_duplicates_in_a_dry_run_too(ingest, stored_texts):
    ingest(lines("a"))
    assert "would be stored twice" in ingest(lines("a"), "--source", "s", "--dry-run").err
    assert "nothing was stored" in ingest(lines("a"), "--source", "s", "--refuse-duplicates").error(2)
    assert "storing duplicates" in ingest(lines("a"), "--source", "s").err
    assert stored_texts() == ["a", "a"]


@pytest.mark.usefixtures("batches_of_two")
def test_mending_and_appending_store_nothing_twice(ingest, stored_texts):
    message = ingest(lines("yes", "no", "yes", {})).error(2)
    assert "line 4: text is missing" in message
    assert "stored up to line 2 (" in message
    assert stored_texts() == ["yes", "no"]

    report = ingest(lines("first", "yes", "no", "yes", "mended", "yes")).json
    assert (report["episodes"], report["new"], report["already_stored"]) == (6, 4, 2)
    assert stored_texts() == ["yes", "no", "first", "yes", "mended", "yes"]


@pytest.mark.usefixtures("batches_of_two")
def test_an_interrupted_run_says_what_is_stored(ingest, stored_texts, monkeypatch):
    ask = ScopeClient.ask

    def interrupted_once_committed(client, request, now=None):
        answer = ask(client, request, now)
        if isinstance(request, Observe) and request.observations[0].event.text == "c":
            raise KeyboardInterrupt
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(ScopeClient, "ask", interrupted_once_committed)
        assert "interrupted; the input is stored up to line 2 at least" in ingest(lines(*"abcde")).error(130)
    assert ingest(lines(*"abcde")).json["new"] == 1
    assert stored_texts() == list("abcde")


def test_advice_that_would_store_records_again_says_so(on_store, monkeypatch):
    monkeypatch.setattr("mnemolog.ingest.observations.BATCH_RECORDS", 1)
    error = on_store("ingest", "-", stdin=b"text;n\na;5\nb;1.234\n").error(2)
    assert "stored up to line 2" in error
    assert "unless --keep changes how those records are read" in error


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
    on_store("unlearn", "--session", "s", "--reason", "asked", "--purge", "--yes")
    assert ingest(data).json["new"] == 0
    assert stored_texts() == ["kept"]


def test_an_empty_file_is_pointed_out(ingest):
    assert ingest(b"\n").error(0).endswith("in.jsonl holds no episodes")


def test_the_same_records_in_another_format_are_not_stored_again(ingest, on_store, tmp_path):
    ingest(lines({"id": 7, "at": "2025-03-25T19:00:00Z", "speaker": "Ida", "text": "Oars", "price": 2.5}))
    (tmp_path / "in.csv").write_text("ID;Date;Author;Message;Price\n7;25.03.2025 19:00;Ida;Oars;2,5\n")
    report = on_store("ingest", tmp_path / "in.csv", "--json").json
    assert (report["already_stored"], report["new"]) == (1, 0)
    assert report["files"][0]["columns"] == {"text": ["message"], "speaker": ["author"], "at": ["date"]}


GROWING = {
    "notes.txt": ("ok\nok\n", "\nok\nnew\n"),
    "notes.md": ("# List\n- ok\n- ok\n", "- ok\n\n# More\nnew\n"),
    "log.csv": ("text,n\nok,1\nok,1\n", "ok,1\nnew,2\n"),
    "chat.txt": ("User: ok\nUser: ok\n", "User: ok\nAssistant: new\n"),
}


@pytest.mark.parametrize("name", GROWING)
def test_a_file_that_has_grown_adds_only_its_new_records(on_store, tmp_path, name):
    start, more = GROWING[name]
    for text, known in (start, 0), (start + more, 2):
        (tmp_path / name).write_text(text)
        report = on_store("ingest", tmp_path / name, "--json").json
        assert (report["new"], report["already_stored"]) == (2, known)


def test_a_later_export_of_chats_adds_only_new_messages(ingest):
    def chat(title, *texts):
        return {"title": title, "messages": [{"role": "user", "content": text} for text in texts]}

    ingest(lines(chat("New chat", "Which knot?", "Thanks")))
    later = lines(chat("Sails", "Which sail?", "Thanks"), chat("Knots", "Which knot?", "Thanks", "And now?"))
    report = ingest(later).json
    assert (report["new"], report["already_stored"]) == (3, 2)
    assert ingest(lines(chat("Tides", "When is high tide?", "Thanks"))).json["new"] == 2


def test_a_message_with_an_id_and_a_time_is_the_same_when_its_counts_change(ingest):
    for likes, new in (1, 1), (5, 0):
        assert (
            ingest(lines({"id": "m", "ts": "1741111200.5", "text": "a", "likes": likes})).json["new"] == new
        )


def test_bad_records_can_be_skipped_and_are_reported(ingest, stored_texts):
    run = ingest(lines("a") + b"{oops\n" + lines({"text": "b", "derived_from": [7]}, "c"), "--skip-bad")
    assert [line.split(", ")[1][:15] for line in run.err.splitlines()] == [
        "line 2: skipped",
        "line 3: skipped",
    ]
    assert json.loads(run.out)["files"][0]["left_out"] == {"bad record": 2}
    assert stored_texts() == ["a", "c"]


def test_a_dry_run_shows_the_episodes_and_makes_no_store(on_store, store):
    shown = on_store("ingest", "-", "--dry-run", stdin=b"author,note\nIda,Oars\nIda,\n").out
    assert "line 2  -     Ida" in shown
    assert "as csv, with text from note, speaker from author" in shown
    assert "Left out 1 empty record" in shown
    assert not store.exists()


def test_of_several_files_the_one_that_is_stored_is_named(on_store, tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    message = on_store("ingest", tmp_path / "a.txt", tmp_path / "b.txt").error(2)
    assert f"stored up to line 2 of {tmp_path / 'a.txt'}" in message


def test_only_a_stated_visibility_shares_a_record(ingest, on_store):
    ingest(lines({"text": "ours", "team": "Sales"}, {"text": "everyone's", "visibility": "organisation"}))
    found = on_store("recall", "ours everyone's", "--scope", "other", "--json").json["matches"]
    assert [match["text"] for match in found] == ["everyone's"]


@pytest.mark.parametrize(
    "flags", ["--format xls", "--timezone Mars", "--encoding rot13", "--delimiter ab", "--date-order dym"]
)
def test_a_bad_flag_is_named(ingest, flags):
    assert flags.split()[0] in ingest(lines("a"), *flags.split()).error(2)
