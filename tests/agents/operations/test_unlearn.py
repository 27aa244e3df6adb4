"""Unlearning, its audit record, restoring and purging, as a caller sees them."""

from datetime import timedelta

import pytest
from answers import every_read, ids, objects, scored, stored_texts

from mnemolog import InvalidInputError, NotFoundError, UnlearnTarget


def forget(db, episode):
    return db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id


@pytest.mark.parametrize("kind", ["episode", "source", "session"])
def test_no_read_returns_what_was_unlearned_even_after_replay_and_reopening(open_local, kind):
    db = open_local()
    kept = db.observe("postcard, signed Ana", source="mail", session="s1")
    gone = db.observe("chart, Ana: zygomycosis", source="clinic", session="s2", metadata={"d": "zygomycosis"})
    db.learn("Ana", "lives_in", "Oslo", source_episodes=[kept])
    db.learn("Ana", "treated_for", "zygomycosis", source_episodes=[gone])
    assert "zygomycosis" in every_read(db, "zygomycosis", "Ana", gone)
    value = {"episode": gone, "source": "clinic", "session": "s2"}[kind]
    db.unlearn(getattr(UnlearnTarget, kind)(value), "asked")

    def assert_forgotten(memory):
        assert "zygomycosis" not in every_read(memory, "zygomycosis", "Ana", gone)
        assert (objects(memory.query_knowledge("Ana")), ids(memory.recall("Ana"))) == (["Oslo"], [kept])

    assert_forgotten(db)
    db.replay()
    assert_forgotten(db)
    db.close()
    assert_forgotten(open_local())


def test_the_past_is_unlearned_too(db, clock):
    gone = db.observe("zygomycosis")
    db.learn("Ana", "treated_for", "zygomycosis", source_episodes=[gone])
    before = clock.now
    clock.advance(days=1)
    forget(db, gone)
    assert db.recall("zygomycosis", as_of=before, transaction_as_of=before).matches == []
    assert db.query_knowledge("Ana", before, transaction_as_of=before) == []
    assert "zygomycosis" not in every_read(db, "zygomycosis", "Ana", gone)


def test_the_audit_record(db, clock):
    first, _, _ = db.observe_many([{"text": "a1", "source": "x"}, {"text": "b1", "source": "x"}, "c1"])
    db.learn("Ines", "age", 40, source_episodes=[first])
    db.learn("Ines", "height", 170, source="x")
    report = db.unlearn(UnlearnTarget.source("x"), reason="request 4", requested_by="dpo")
    assert (report.episodes_removed, report.facts_removed, report.semantic_atoms_affected) == (2, 2, 2)
    assert (report.signatures_invalidated, report.status, report.target) == (
        2,
        "hidden",
        UnlearnTarget.source("x"),
    )
    assert (report.reason, report.requested_by, report.audit_log_entry) == (
        "request 4",
        "dpo",
        report.audit_id,
    )
    assert (report.at, report.tombstone_expiry) == (clock.now, clock.now + timedelta(days=30))
    assert db.unlearn_report(report.audit_id) == report
    clock.advance(days=1)
    empty = db.unlearn(UnlearnTarget.session("never used"), "request 5")
    assert empty.events_removed == 0
    assert db.unlearn_history() == [report, empty]
    assert db.unlearn_history(since=clock.now) == [empty]
    assert db.purge(empty.audit_id).events_erased == 1  # its own target


def test_a_source_matches_exactly_and_only_what_is_stored_so_far(db):
    db.observe_many({"text": source, "source": source} for source in ("chat", "Chat", "chat2", "%"))
    db.unlearn(UnlearnTarget.source("chat"), "asked")
    db.observe("later", source="chat")
    assert stored_texts(db) == ["Chat", "chat2", "%", "later"]


def test_derived_text_goes_with_any_source_at_any_depth(db):
    a, b = db.observe_many(["a1", "b1"])
    summary = db.observe("summary", derived_from=[a, b])
    digest = db.observe("digest", derived_from=[summary])
    db.learn("Ines", "age", 40, source_episodes=[digest])
    audit = forget(db, a)
    assert (stored_texts(db), db.query_knowledge("Ines")) == (["b1"], [])
    with pytest.raises(NotFoundError):
        db.observe("late summary", derived_from=[b, summary])
    restored = db.restore_within_window(audit)
    assert (restored.episodes_restored, restored.facts_restored) == (3, 1)
    forget(db, summary)
    assert stored_texts(db) == ["a1", "b1"]


def test_a_fact_survives_on_its_remaining_evidence(db):
    a, b = db.observe_many(["a1", "b1"])
    db.learn("Ines", "age", 40, source_episodes=[a, b])
    db.purge(forget(db, a))
    assert [fact.source_episodes for fact in db.query_knowledge("Ines")] == [[b]]
    forget(db, b)
    assert db.query_knowledge("Ines") == []


def test_a_fact_survives_on_a_repeated_assertion(db):
    db.learn("Ines", "lives_in", "Porto", session="s1")
    db.learn("Ines", "lives_in", "Porto", session="s2")
    db.learn("Ines", "lives_in", "Quito", session="s1")
    db.unlearn(UnlearnTarget.session("s1"), "asked")
    assert [(f.object, f.t_valid_end) for f in db.query_knowledge("Ines", history=True)] == [("Porto", None)]


@pytest.mark.parametrize("encoder", ["lexical", "minilm"])
def test_what_is_left_equals_a_twin_that_was_never_told(shared_stores, clock, encoder):
    db, twin = shared_stores(encoder), shared_stores(encoder)
    for n, text in enumerate(
        ["ferry cancelled", "ferry refund sent", "fog again", "bus instead", "ferry back"]
    ):
        for memory in (db,) if n % 2 else (db, twin):
            stored = memory.observe(text, session="s", source=f"feed{n % 2}", speaker=f"Voice{n}")
            memory.learn("ferry", "status", text, source_episodes=[stored])
        clock.advance(hours=1)
    before = db.state_digest(), scored(db.recall("ferry refund"))
    assert before[0] != twin.state_digest()
    report = db.unlearn(UnlearnTarget.source("feed1"), "asked")
    assert db.state_digest() == twin.state_digest()
    assert scored(db.recall("ferry refund Voice1")) == scored(twin.recall("ferry refund Voice1"))
    db.restore_within_window(report.audit_id)
    assert (db.state_digest(), scored(db.recall("ferry refund"))) == before
    db.purge(db.unlearn(UnlearnTarget.source("feed1"), "asked again").audit_id)
    assert db.state_digest() == twin.state_digest()


@pytest.mark.parametrize("first", [0, 1])
def test_overlapping_unlearns_are_restored_one_by_one(db, first):
    db.observe_many([{"text": "0", "source": "x"}, {"text": "1", "session": "s"}])
    db.observe("both", source="x", session="s")
    audits = [
        db.unlearn(t, "asked").audit_id for t in (UnlearnTarget.source("x"), UnlearnTarget.session("s"))
    ]
    assert db.restore_within_window(audits[first]).episodes_restored == 1
    assert stored_texts(db) == [str(first)]
    assert db.restore_within_window(audits[1 - first]).episodes_restored == 2
    assert stored_texts(db) == ["0", "1", "both"]


def test_a_purge_beats_the_restore_of_an_overlapping_unlearn(db):
    _, both = db.observe_many({"text": text, "source": "x"} for text in ("spared", "both"))
    wide = db.unlearn(UnlearnTarget.source("x"), "asked")
    db.purge(forget(db, both))
    assert db.restore_within_window(wide.audit_id).episodes_restored == 1
    assert stored_texts(db) == ["spared"]


def test_a_purge_is_final_and_can_be_repeated(db):
    gone = db.observe("secret", source="x")
    audit = db.unlearn(UnlearnTarget.source("x"), "asked").audit_id
    purged = db.purge(audit)
    assert min(purged.events_erased, purged.files_rewritten) >= 1
    assert db.purge(audit).events_erased == purged.events_erased
    report = db.unlearn_report(audit)
    assert (report.status, report.target, report.episodes_removed) == ("purged", None, 1)
    with pytest.raises(InvalidInputError, match="purged"):
        db.restore_within_window(audit)
    assert db.unlearn(UnlearnTarget.episode(gone), "asked twice").episodes_removed == 0


def test_a_restored_unlearn_can_be_neither_restored_nor_purged(db):
    audit = forget(db, db.observe("kept"))
    db.restore_within_window(audit)
    for action in (db.restore_within_window, db.purge):
        with pytest.raises(InvalidInputError, match="restored"):
            action(audit)
    assert (db.unlearn_report(audit).status, stored_texts(db)) == ("restored", ["kept"])


def test_the_window_for_restoring_closes(open_local, clock):
    db = open_local(tombstone_retention=timedelta(hours=1))
    in_time, too_late = (forget(db, episode) for episode in db.observe_many(["a1", "b1"]))
    clock.advance(minutes=59)
    db.restore_within_window(in_time)
    clock.advance(minutes=2)
    with pytest.raises(InvalidInputError, match=r"window|purged"):
        db.restore_within_window(too_late)
    assert stored_texts(db) == ["a1"]


@pytest.mark.parametrize("purge", [False, True])
def test_a_retry_of_an_unlearned_write_stores_nothing(db, purge):
    def write():
        episode = db.observe("secret", source="x", idempotency_key="k")
        return episode, db.learn("Ines", "age", 40, source_episodes=[episode], idempotency_key="k")

    first = write()
    report = db.unlearn(UnlearnTarget.source("x"), "asked")
    if purge:
        db.purge(report.audit_id)
    assert write() == first
    assert (stored_texts(db), db.query_knowledge("Ines")) == ([], [])


def test_unknown_ids_are_refused_and_leave_no_record(db):
    episode = db.observe("kept")
    with pytest.raises(NotFoundError):
        forget(db, 7)
    for action in (db.unlearn_report, db.restore_within_window, db.purge):
        with pytest.raises(NotFoundError):
            action(episode)
    assert db.unlearn_history() == []
