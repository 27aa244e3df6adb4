"""Bad arguments get an `InvalidInputError` that names the cause, and store nothing."""

import itertools
from datetime import timedelta
from math import inf, nan

import pytest

import mnemolog
from mnemolog import Config, InvalidInputError, Memory, MnemologError, Query, UnlearnTarget
from mnemolog.eventlog import checks

LOOP = {}
LOOP["self"] = LOOP
TEXTS = ["", " \n", None, 5, b"bytes", ["list"], "lone \ud800", "x" * (checks.MAX_TEXT_CHARS + 1)]
LABELS = ["", 5, b"bytes", "\ud800", "x" * (checks.MAX_NAME_CHARS + 1)]
TIMES = ["yesterday", "", "2024-02-30", "0001-01-01T00:00:00+10:00", 1700000000, nan, True]
FRACTIONS = [nan, inf, -0.1, 1.1, "0.5", True, 10**400]
IDS = [-1, 2**63, 1.0, "1", None, True]
ID_LISTS = [5, "5", [None], [-1], {1: 2}]
FLAGS = ["yes", 1]
METADATA = [
    "text",
    [1],
    {1: 2},
    {"a": nan},
    {"a": {1}},
    {"a": b""},
    {"a": "\ud800"},
    LOOP,
    {"a": "x" * 10**7},
]

# For each method: a good call, and bad values for each argument.
METHODS = {
    "observe": (
        {"text": "fine"},
        {"text": TEXTS, "at": TIMES, "confidence": FRACTIONS, "metadata": METADATA, "derived_from": ID_LISTS}
        | dict.fromkeys(["source", "session", "speaker", "trace_id", "idempotency_key"], LABELS),
    ),
    "learn": (
        {"subject": "a", "predicate": "b", "object": "c"},
        {"object": ["", None, nan, inf, [1], b"c", "\ud800"], "confidence": FRACTIONS, "supersede": FLAGS}
        | {"valid_from": TIMES, "valid_until": [*TIMES, "1999-01-01"], "source_episodes": ID_LISTS}
        | dict.fromkeys(["subject", "predicate", "source", "session", "idempotency_key"], LABELS),
    ),
    "query_knowledge": (
        {"entity": "a"},
        {
            "entity": [*(value for value in LABELS if value != 5), -1, None],
            "predicate": LABELS,
            "incoming": FLAGS,
            "history": FLAGS,
        }
        | {"as_of": TIMES, "transaction_as_of": TIMES},
    ),
    "recall": (
        {"query": "fine"},
        {"k": [0, -1, 1.5, "3", True, 10**9], "tier_floor": ["best", 1, None], "metadata": METADATA}
        | {"min_confidence": FRACTIONS, "goal_bias_weight": FRACTIONS, "recency_window": [timedelta(0), "1d"]}
        | {"as_of": TIMES, "valid_as_of": TIMES, "transaction_as_of": TIMES, "colour": ["red"]}
        | {"session": LABELS, "entity_name": LABELS, "extracted_triples": ["abc", [("a", "b")], 5]}
        | {"include_superseded": FLAGS, "trace_attention": FLAGS},
    ),
    "between": (
        {"start": "2020-01-01", "end": "2021-01-01"},
        {"start": [*TIMES, "2022-01-01"], "end": [None]},
    ),
    "get_episode": ({}, {"id": IDS}),
    "supersede": ({"old": 1, "new": 2}, {"old": IDS, "new": IDS}),
    "unlearn": (
        {"target": UnlearnTarget.source("x"), "reason": "asked"},
        {"target": ["x", 5, None], "reason": [*LABELS, None], "requested_by": LABELS},
    ),
    "unlearn_history": ({}, {"since": TIMES}),
    "unlearn_report": ({}, {"audit_id": IDS}),
    "restore_within_window": ({}, {"audit_id": IDS}),
    "purge": ({}, {"audit_id": IDS}),
    "sql": ({"statement": "select 1"}, {"all_scopes": FLAGS}),
}


@pytest.fixture
def local(open_local):
    db = open_local(partitions=1)  # one log to verify, before and after each case
    before = db.verify().head_hash
    yield db
    assert db.verify().head_hash == before


@pytest.mark.parametrize(("method", "name"), [(m, name) for m, (_, bad) in METHODS.items() for name in bad])
def test_a_bad_argument_is_named(local, method, name):
    good, bad = METHODS[method]
    for value in bad[name]:
        with pytest.raises(InvalidInputError, match=name) as caught:
            getattr(local, method)(**{**good, name: value})
        assert len(str(caught.value)) < 500


@pytest.mark.parametrize("cue", [*TEXTS, Query()], ids=lambda cue: ascii(cue)[:12])
def test_a_bad_cue(local, cue):
    with pytest.raises(InvalidInputError, match="cue"):
        local.recall(cue)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ("one text", "list"),
        ({"text": "one dict"}, "list"),
        (None, "list"),
        (["fine", 5], "observation 1"),
        ([{"speaker": "Ines"}], "text is missing"),
        ([{"text": "fine", "sesion": "s"}], "sesion"),
        (itertools.repeat("endless"), "more than"),
        (["x" * checks.MAX_TEXT_CHARS] * 40, "split"),
    ],
)
def test_a_bad_batch(local, batch, cause):
    with pytest.raises(InvalidInputError, match=cause):
        local.observe_many(batch)


def test_two_names_for_one_option_may_not_disagree(local):
    with pytest.raises(InvalidInputError, match="session"):
        local.recall("fine", session="a", session_id="b")


def test_a_bad_target_or_scope(local):
    for make, values in [
        (UnlearnTarget.episode, IDS),
        (UnlearnTarget.source, [*LABELS, None]),
        (UnlearnTarget.session, [*LABELS, None]),
        (lambda kind: UnlearnTarget(kind, "x"), ["everything", None]),
        (local.scope, [None, 5, b"a"]),
    ]:
        for value in values:
            with pytest.raises(InvalidInputError):
                make(value)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "runtime": ["dask", None],
        "encoder": ["unheard-of", "", 5, object()],
        "clock": [5, "now"],
        "partitions": [0, 10**6, 1.5, True],
        "compact_after_segments": [1],
        "max_episode_signatures": [0],
        "encode_wait": [-1, nan, inf, "soon"],
        "tombstone_retention": [timedelta(days=-1), nan, 1e300],
        "multi_valued_predicates": ["likes", [5]],
        "similarity_threshold_tier_c": FRACTIONS,
        "ray_address": ["local"],
        "partition_actors": [0],
        "encoder_workers": [0],
        "create": FLAGS,
        "scope": [None],
        "config": [{}, "ana"],
        "encodr": ["lexical"],
    }.items(),
)
def test_a_bad_option_is_named_and_makes_no_store(tmp_path, name, values):
    for value in values:
        with pytest.raises(InvalidInputError, match=name):
            Memory.open(tmp_path / "store", **{name: value})
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(InvalidInputError, match="did you mean 'encoder'"):
        Config(encodr="lexical")


@pytest.mark.parametrize("path", ["", " ", None, 5, "nul\0"])
def test_a_bad_path(path):
    with pytest.raises(InvalidInputError, match="path"):
        Memory.open(path)


@pytest.mark.parametrize("reading", [None, "noon", nan, -1, 1e30])
def test_a_bad_clock(open_local, reading):
    with pytest.raises(InvalidInputError, match="clock"):
        open_local(clock=lambda: reading).observe("fine")


def test_values_at_the_limits_are_stored(open_local):
    text, label = "x" * checks.MAX_TEXT_CHARS, "y" * checks.MAX_NAME_CHARS
    stored = open_local().observe(text, source=label, metadata={"a": "z" * (checks.MAX_JSON_CHARS - 10)})
    episode = open_local().get_episode(stored)
    assert (episode.text, episode.provenance.source) == (text, label)


def test_a_full_scope_refuses_more_but_takes_a_retry(open_local):
    db = open_local(max_episode_signatures=2)
    first = db.observe("one", idempotency_key="k")
    with pytest.raises(InvalidInputError, match="max_episode_signatures"):
        db.observe_many(["two", "three"])
    db.observe("two")
    assert db.observe("one", idempotency_key="k") == first
    assert db.stats().episodes == 2


def test_unlearning_makes_room_in_a_full_scope(open_local):
    db = open_local(max_episode_signatures=1)
    db.unlearn(UnlearnTarget.episode(db.observe("one")), "asked")
    assert db.get_episode(db.observe("two")).text == "two"


def test_every_public_error_is_a_mnemolog_error():
    errors = [getattr(mnemolog, name) for name in mnemolog.__all__ if name.endswith("Error")]
    assert errors
    assert all(issubclass(error, MnemologError) for error in errors)


@pytest.mark.parametrize("value", ["unheard-of", None, 5])
def test_a_migration_to_what_is_no_encoder_is_refused(local, value):
    with pytest.raises(InvalidInputError, match="encoder"):
        local.migrate_encoders(value)
