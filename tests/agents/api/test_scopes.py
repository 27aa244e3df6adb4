"""A scope sees only its own memories, whatever it is called."""

import pytest
from answers import every_read, scored, stored_texts
from toy_encoders import Fault, toy_encoder

from mnemolog import NotFoundError, UnlearnTarget

ODD_NAMES = [
    "",
    " ",
    ".",
    "..",
    "../up",
    "/root",
    "a/b",
    "a\\b",
    "A",
    "a",
    "CON",
    "nul\0",
    "é",
    "e\u0301",
    "🦒",
]


@pytest.fixture
def neighbours(open_local):
    """Two scopes that share one partition, and so one log."""
    db = open_local(partitions=1)
    return db, db.scope("other")


def assert_isolated(db, other):
    db.observe("ferry timetable")
    before = db.state_digest(), scored(db.recall("ferry zygomycosis")), db.stats()
    theirs = other.observe("ferry zygomycosis", source="zygomycosis")
    other.learn("Ana", "treated_for", "zygomycosis", source_episodes=[theirs])
    audit = other.unlearn(UnlearnTarget.session("zygomycosis"), "zygomycosis").audit_id
    assert (db.state_digest(), scored(db.recall("ferry zygomycosis")), db.stats()) == before
    assert "zygomycosis" not in every_read(db, "ferry zygomycosis", "Ana", theirs)
    assert db.unlearn_history() == []
    assert db.sql("select name from scopes")["name"].to_pylist() == [db.scope_name]
    with pytest.raises(NotFoundError):
        db.unlearn_report(audit)


def test_no_read_crosses_scopes(db, other):
    assert_isolated(db, other)


def test_no_read_crosses_scopes_of_one_partition(neighbours):
    assert_isolated(*neighbours)


def test_no_write_can_name_an_episode_or_unlearn_of_another_scope(neighbours):
    db, other = neighbours
    mine, (theirs, hidden) = db.observe("mine"), other.observe_many(["theirs", "hidden"])
    audit = other.unlearn(UnlearnTarget.episode(hidden), "asked").audit_id
    for attempt in (
        lambda: db.observe("copy", derived_from=[hidden]),
        lambda: db.learn("Ana", "age", 3, source_episodes=[theirs]),
        lambda: db.supersede(theirs, mine),
        lambda: db.supersede(mine, theirs),
        lambda: db.unlearn(UnlearnTarget.episode(theirs), "asked"),
        lambda: db.restore_within_window(audit),
    ):
        with pytest.raises(NotFoundError):
            attempt()
    assert (stored_texts(db), stored_texts(other)) == (["mine"], ["theirs"])


def test_unlearning_all_of_one_scope_leaves_the_other_as_it_was(db, other, neighbours):
    for emptied, kept in ((db, other), neighbours):
        nothing = emptied.state_digest()
        for memory in (emptied, kept):
            memory.observe("same text", source="chat")
            memory.learn("Ana", "age", 3, source="chat")
        before = kept.state_digest()
        emptied.purge(emptied.unlearn(UnlearnTarget.source("chat"), "asked").audit_id)
        assert emptied.state_digest() == nothing
        assert kept.state_digest() == before != nothing


def test_keys_belong_to_a_scope_and_ids_to_the_store(db, other):
    assert db.observe("mine", idempotency_key="k") != other.observe("theirs", idempotency_key="k")
    assert stored_texts(other) == ["theirs"]


def test_a_failed_job_does_not_show_its_text_to_another_scope(open_local, tmp_path):
    db = open_local(encoder=toy_encoder(fault=Fault(tmp_path, "zygomycosis", "raise")))
    db.scope("other").observe("zygomycosis")
    assert "zygomycosis" not in repr([db.flush(), db.stats()])


def test_any_string_names_a_scope(open_store, open_local, tmp_path):
    names = [*ODD_NAMES, "x" * 100_000, "'; drop table events; --"]
    db = open_store()
    for number, name in enumerate(names):
        db.scope(name).observe(f"note {number}")
    db.scope("only read").recall("note")
    assert db.scopes() == sorted(names) == sorted(db.replay().digests)
    reopened = open_local(scope=names[0])
    assert (reopened.scope_name, stored_texts(reopened)) == (names[0], ["note 0"])
    assert [stored_texts(reopened.scope(name)) for name in names] == [
        [f"note {n}"] for n in range(len(names))
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_a_name_that_is_not_valid_unicode_has_a_scope_of_its_own(open_local):
    names = ["\udc80", "\udc81", "\\udc80", "?"]
    for name in names:
        open_local(scope=name).observe(ascii(name))
    assert [stored_texts(open_local(scope=name)) for name in names] == [[ascii(name)] for name in names]
