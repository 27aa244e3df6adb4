"""Session, metadata and time filters, which apply before the top k is cut."""

import pytest
from answers import atoms, ids, scored, texts

from mnemolog import InvalidInputError, Query, UnlearnTarget
from mnemolog.projections.search.ranking import SCORE_ALL_UP_TO

VALUES = {
    "five": 5,
    "fifteen": 15.0,
    "twenty-five": 25,
    "one": 1,
    "true": True,
    "digits": "15",
    "word": "pear tree",
    "null": None,
    "list": ["pear", 5],
    "dict": {"a": 1},
}
EVERYTHING = {*VALUES, "missing"}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"gte": 10, "lte": 20}, {"fifteen"}),
        ({"$gt": 5, "$lt": 25}, {"fifteen"}),
        ({"gte": 5, "lte": 5}, {"five"}),
        ({"gt": "2"}, {"word"}),
        (15, {"fifteen"}),
        (1, {"one"}),
        (True, {"true"}),
        ("15", {"digits"}),
        (None, {"null"}),
        (["pear", 5], {"list"}),
        ({"eq": {"a": 1}}, {"dict"}),
        ({"eq": {"a": 1.0}}, {"dict"}),
        ({"ne": 5}, EVERYTHING - {"five"}),
        ({"in": [5, "15", 99]}, {"five", "digits"}),
        ({"in": []}, set()),
        ({"nin": [5, 25]}, EVERYTHING - {"five", "twenty-five"}),
        ({"contains": "pear"}, {"word", "list"}),
        ({"contains": 5}, {"list"}),
        ({"exists": True}, set(VALUES)),
        ({"exists": False}, {"missing"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_metadata_operators(db, condition, expected):
    db.observe_many(["missing", *({"text": name, "metadata": {"v": v}} for name, v in VALUES.items())])
    assert set(texts(db.recall("five", k=100, metadata={"v": condition}))) == expected


@pytest.mark.parametrize(
    "condition",
    [{"about": 15}, {}, {"gt": None}, {"in": 5}, {"exists": 1}],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_a_bad_condition_is_an_error_even_in_an_empty_scope(open_local, condition):
    with pytest.raises(InvalidInputError, match="'price'"):
        open_local().recall("anything", metadata={"price": condition})


def test_large_integers_compare_exactly(db):
    db.observe_many({"text": f"tick {n}", "metadata": {"ns": 2**62 + n}} for n in range(3))
    assert texts(db.recall("tick", metadata={"ns": {"gt": 2**62, "lt": 2**62 + 2}})) == ["tick 1"]


def test_all_filters_must_hold_and_later_writes_are_seen(db):
    query = Query.cue("note").with_session("s").with_metadata({"a": 1, "b": 2})
    for session, metadata in [("s", {"a": 1}), ("s", {"b": 2}), ("S", {"a": 1, "b": 2})]:
        db.observe("note", session=session, metadata=metadata)
    assert ids(db.recall(query)) == []
    wanted = db.observe("note", session="s", metadata={"a": 1, "b": 2, "c": 3})
    assert ids(db.recall(query)) == [wanted]
    assert ids(db.recall("note", session="unknown")) == []


def test_valid_time_and_transaction_time_are_separate(db, clock):
    early = db.observe("note", at="2024-06-01")
    first_day = clock.now
    clock.advance(days=1)
    backdated = db.observe("note", at="2020-01-01")
    assert ids(db.recall("note", as_of="2020-01-01")) == [backdated]
    assert ids(db.recall("note", transaction_as_of=first_day)) == [early]
    assert ids(db.recall(Query.cue("note").as_of("2020-01-01").transaction_at(first_day))) == []


@pytest.mark.parametrize("rivals", [1, 40])
@pytest.mark.parametrize(
    "option",
    [{"session": "s"}, {"metadata": {"a": 1}}, {"as_of": "2020-06-01"}],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_facts_are_filtered_before_k_is_cut(db, option, rivals):
    evidence = db.observe("scan 1", session="s", metadata={"a": 1})
    db.learn("Ines", "plays", "oboe", valid_from="2020-01-01", source_episodes=[evidence])
    for n in range(rivals):
        db.learn(f"Player {n}", "plays", "oboe", session="elsewhere")
    assert atoms(db.recall("oboe", **option)) == [("Ines", "oboe")]


def crowd(count):
    for n in range(count):
        text = f"crate {n} apples shelf{n % 37} aisle{n % 101}" + " ripe" * (n % 3)
        yield {"text": text, "session": f"s{n // 50}", "metadata": {"n": n}, "at": "2024-01-01"}


def test_filters_apply_before_k_in_a_scope_too_large_to_score_whole(db):
    size = SCORE_ALL_UP_TO + 200
    poor = {"session": "rare", "metadata": {"n": -1}, "at": "2020-01-01"}
    wanted = db.observe_many({"text": f"unrelated remark {n}", **poor} for n in range(5))
    db.observe_many(crowd(size))
    db.observe_many({"text": "ripe apples", "metadata": {"n": size}} for _ in range(500))
    for option in ({"session": "rare"}, {"metadata": {"n": -1}}, {"as_of": "2021-01-01"}):
        assert sorted(ids(db.recall("ripe apples", k=5, **option))) == wanted
    wide = db.recall("ripe apples", k=20, metadata={"n": {"lt": size}})
    assert [match.text.startswith("crate") for match in wide.matches] == [True] * 20
    assert texts(db.recall("remark 3"))[0] == "unrelated remark 3"
    assert len(set(ids(db.recall("nothing alike", k=1100)))) == 1100


def test_unlearning_in_a_large_scope_leaves_the_scores_of_a_twin(db, other):
    kept = list(crowd(SCORE_ALL_UP_TO + 200))
    mixed = []
    for n, item in enumerate(kept):
        mixed += [item, {**item, "text": "ripe apples shelf3", "source": "leak"}] if n % 9 == 0 else [item]
    db.observe_many(mixed)
    other.observe_many(kept)
    db.recall("apples")
    db.unlearn(UnlearnTarget.source("leak"), "asked")
    for cue in ("ripe apples shelf3", "crate 77", "nothing alike"):
        assert scored(db.recall(cue, k=30)) == scored(other.recall(cue, k=30))
    assert db.state_digest() == other.state_digest()


@pytest.mark.parametrize(
    ("wanted", "passes"),
    [
        ({"not": {"topic": "home"}}, True),
        ({"topic": {"nin": ["home"]}, "draft": {"exists": False}}, True),
        ({"or": [{"topic": "work"}, {"topic": {"ne": "home"}}]}, True),
        ({"topic": "work"}, False),
        ({"topic": {"ne": "home"}, "stars": {"gt": 0}}, False),
    ],
)
def test_a_fact_without_evidence_passes_as_an_episode_without_metadata(db, wanted, passes):
    db.observe("Bo rows")
    db.learn("Bo", "lives_in", "Lund")
    db.learn("Bo", "likes", "tea", source_episodes=[db.observe("A note", metadata={"topic": "home"})])
    found = db.recall("Bo", metadata=wanted)
    assert [match.atom.object for match in found.semantic_atoms] == ["Lund"] * passes
    assert ("Bo rows" in texts(found)) == passes
    assert db.recall("Bo", metadata=wanted, session="other").semantic_atoms == []
