"""Recall by the reader's answer vectors."""

import base64
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_logs import files_under, holding

from mnemolog import InvalidInputError, Memory, UnlearnTarget
from mnemolog.eventlog.chain import chain_hash, content_hash
from mnemolog.eventlog.rows import Row
from mnemolog.projections.search.answer_vectors import AnswerVectors

TURNS = [
    "How do I descale a kettle? The water here is very hard.",
    "I need a birthday poem for a colleague. Keep it short, I have cello practice in ten minutes",
    "What is a good name for a book club?",
    "Can you check this email to the garage? The Skoda failed its test again.",
    "Which wine goes with mushroom risotto?",
]
QUESTIONS = ["What car do I drive?", "What instrument do I play?", "What is my dog called?"]


def answers(db):
    return [[(one.text, one.score, one.confidence) for one in db.recall(cue).matches] for cue in QUESTIONS]


@pytest.fixture
def talk(tmp_path):
    with Memory.open(tmp_path / "store", clock=lambda: "2025-03-01T12:00Z") as db:
        yield db


def test_what_is_told_in_passing_is_first_and_surer_than_without_them(talk, monkeypatch):
    talk.observe_many([{"text": text, "session": text} for text in TURNS])
    talk.flush()
    car, cello, dog = (found[0] for found in answers(talk))
    assert (car[0], cello[0]) == (TURNS[3], TURNS[1])
    assert min(car[2], cello[2]) > 0.3 > dog[2]
    monkeypatch.setattr(AnswerVectors, "in_use", False)
    assert answers(talk)[0][0][2] < car[2]


def test_they_are_as_in_a_store_that_never_saw_an_unlearned_context(talk, tmp_path):
    talk.observe("My greyhound Zanzibar ate the keys.", session="1")
    talk.observe_many([{"text": text, "session": "1"} for text in TURNS])
    talk.flush()
    talk.unlearn(UnlearnTarget.episode(talk.recall("Zanzibar").matches[0].episode_id), "asked")
    talk.flush()
    with Memory.open(tmp_path / "twin", clock=lambda: "2025-03-01T12:00Z") as twin:
        twin.observe_many([{"text": text, "session": "1"} for text in TURNS])
        twin.flush()
        assert (answers(talk), talk.state_digest()) == (answers(twin), twin.state_digest())


def test_a_purge_takes_those_that_were_made_with_its_turn_in_sight(talk, tmp_path):
    secret = talk.observe("My greyhound Zanzibar ate the keys.", session="1")
    talk.observe(TURNS[3], session="1")
    talk.flush()

    def blobs():
        files = (data for name, data in files_under(tmp_path).items() if name.endswith(".parquet"))
        rows = [row for data in files for row in pq.read_table(pa.BufferReader(data)).to_pylist()]
        return {row["blob"] for row in rows if row["kind"] == "read"} - {None}

    before = blobs()
    talk.purge(talk.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    talk.recall("garage")  # loads the scope again
    talk.flush()
    assert (len(before), len(blobs()), before & blobs()) == (2, 1, set())
    assert holding(files_under(tmp_path), "Zanzibar") == []


def test_they_outlast_a_reread_a_snapshot_and_an_export(tmp_path):
    options = {"clock": lambda: "2025-03-01T12:00Z", "snapshot_after_events": 1}
    with Memory.open(tmp_path / "store", **options) as db:
        db.observe_many([{"text": text, "session": "1"} for text in TURNS])
        db.flush()
        before = answers(db), db.state_digest()
        db.reread()
        db.export_jsonl(tmp_path / "all.jsonl")
    with Memory.open(tmp_path / "store", **options) as db, Memory.open(tmp_path / "copy", **options) as copy:
        copy.import_jsonl(tmp_path / "all.jsonl")
        assert (answers(db), db.state_digest()) == (answers(copy), copy.state_digest()) == before


@pytest.mark.parametrize("kind", ["read", "encoded"])
def test_an_import_refuses_a_cut_vector_whose_hashes_hold(talk, tmp_path, kind):
    talk.observe(TURNS[0])
    talk.export_jsonl(path := tmp_path / "all.jsonl")
    lines = list(map(json.loads, path.read_text().splitlines()))
    place = next(place for place, line in enumerate(lines) if line.get("kind") == kind)
    line, blob = lines[place], base64.b64decode(lines[place]["blob"])[:-1]
    digest = content_hash(bytes.fromhex(line["salt"]), line["text"], line["payload"], blob)
    link = chain_hash(bytes.fromhex(lines[place - 1]["chain_hash"]), Row(**line | {"content_hash": digest}))
    line.update(blob=base64.b64encode(blob).decode(), content_hash=digest.hex(), chain_hash=link.hex())
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    cause = f"line {place + 1}: the event has a blob that is no whole number of vectors"
    with Memory.open(tmp_path / "copy") as copy, pytest.raises(InvalidInputError, match=cause):
        copy.import_jsonl(path)


def test_they_have_no_say_once_the_only_turn_that_was_read_is_unlearned(talk):
    twin = talk.scope("twin")
    for db in talk, twin:
        db.observe_many([{"text": text, "speaker": "assistant", "session": text} for text in TURNS])
    said = talk.observe("I drive a Skoda.")
    talk.flush()
    talk.unlearn(UnlearnTarget.episode(said), "asked")
    assert answers(talk) == answers(twin)
