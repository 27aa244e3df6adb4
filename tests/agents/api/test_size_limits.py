"""The size limits count everything that a call would store."""

import pytest

from mnemolog import FieldSchema, Goal, InvalidInputError, Memory, MetadataSchema, Procedure
from mnemolog.eventlog import checks

LABELS = [f"{number:x<60000}" for number in range(20)]
NUMBERS = {"numbers": [10**300] * 4000}


@pytest.fixture
def db(tmp_path):
    with Memory.open(tmp_path, runtime="local", encoder="lexical") as memory:
        yield memory


CALLS = {
    "integers": lambda db, _: db.observe("text", metadata=NUMBERS),
    "floats": lambda db, _: db.observe("text", metadata={"numbers": [1 / 3] * 60_000}),
    "tags": lambda db, _: db.observe("text", tags=LABELS),
    "triples": lambda db, _: db.observe("text", triples=[("a", "b", "x" * 6_000_000)] * 3),
    "annotated tags": lambda db, episode: db.annotate(episode, tags=LABELS),
    "annotated numbers": lambda db, episode: db.annotate(episode, metadata=NUMBERS),
    "recalled tags": lambda db, _: db.recall("text", tags=LABELS),
    "criteria": lambda db, _: db.set_goal(Goal("goal", success_criteria=LABELS)),
    "contexts": lambda db, _: db.observe_procedure(
        Procedure(name="p", description="", steps=["go"], applicable_contexts=LABELS)
    ),
    "defaults": lambda db, _: db.register_schema(MetadataSchema({"a": FieldSchema("any", default=NUMBERS)})),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_what_is_too_large_in_all_is_refused(db, call):
    episode = db.observe("first")
    with pytest.raises(InvalidInputError, match=r"limit of [0-9,]+ characters"):
        call(db, episode)
    assert db.count_episodes() == 1


def test_metadata_whose_json_is_within_the_limit_is_taken(db):
    metadata = {"numbers": [123_456_789] * 99_998}
    assert 999_990 < checks.json_size(metadata) <= checks.MAX_JSON_CHARS
    assert db.get_episode(db.observe("text", metadata=metadata)).provenance.metadata == metadata


FIELDS = [
    {"tags": ["x" * 2000]},
    {"source": "x" * 2000},
    {"idempotency_key": "x" * 2000},
    {"triples": [("a", "b", "x" * 2000)]},
    {"derived_from": range(200)},
]


@pytest.mark.parametrize("fields", FIELDS, ids=lambda fields: next(iter(fields)))
def test_every_field_counts_toward_a_batch(db, fields, monkeypatch):
    monkeypatch.setattr(checks, "MAX_BATCH_CHARS", 10_000)
    with pytest.raises(InvalidInputError, match="split the call"):
        db.observe_many([{"text": "a", **fields}] * 6)
    with pytest.raises(InvalidInputError, match="split the call"):
        db.observe_batch([("scope", {"text": "a", **fields})] * 6)


def test_cues_and_scope_names_count_toward_a_batch(db, monkeypatch):
    monkeypatch.setattr(checks, "MAX_BATCH_CHARS", 10_000)
    for pair in [("scope", "x" * 2000), ("x" * 2000, "cue")]:
        with pytest.raises(InvalidInputError, match="split the call"):
            db.recall_batch([pair] * 6)


def test_a_store_with_larger_values_still_opens(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, Memory.open(tmp_path, runtime="local", encoder="lexical") as db:
        patch.setattr(checks, "MAX_JSON_CHARS", 10**8)
        patch.setattr(checks, "bounded", lambda values, *_: list(values))
        db.register_schema(MetadataSchema({"a": FieldSchema("any", default=NUMBERS)}))
        episode = db.observe("a large one", metadata=NUMBERS, tags=LABELS)
    with Memory.open(tmp_path, runtime="local") as db:
        assert db.recall("large").matches[0].text == "a large one"
        assert db.get_episode(episode).tags == LABELS
        assert db.get_episode(episode).provenance.metadata == NUMBERS
