"""Under a legal hold data can be hidden, but no route purges it."""

import pickle
from datetime import timedelta

import pytest
from raw_logs import files_under, holding

from mnemolog import HeldError, InvalidInputError, NotFoundError, QueryPattern, UnlearnTarget
from mnemolog.operations.erasure import holds

LEGAL = UnlearnTarget.source("legal")
MEMO = "Quillon Varga lives in Szeged."


def test_a_hold_lets_data_be_hidden_and_names_itself_to_a_purge(open_store):
    db = open_store(principal="counsel")
    memo = db.observe(MEMO, source="legal")
    hold = db.privacy.hold(LEGAL, reason="case 4")
    assert (hold.principal, hold.target, hold.scopes) == ("counsel", LEGAL, None)
    audit_id = db.unlearn(UnlearnTarget.episode(memo), "request").audit_id
    assert not db.recall("Quillon").matches
    for refused in (db.purge, db.admin.plan_purge, db.scope("other").purge):
        with pytest.raises(HeldError, match=f"legal hold {hold.id} .'case 4'") as error:
            refused(audit_id)
    assert pickle.loads(pickle.dumps(error.value)).holds == [hold.id]
    assert db.unlearn_report(audit_id).status == "hidden"
    assert db.privacy.release(hold.id, "settled").released_by == "counsel"
    assert db.purge(audit_id).events_erased
    assert db.privacy.rules() == []
    assert [one.target for one in db.privacy.rules(released=True)] == [None]
    assert db.verify().ok


TARGETS = [
    LEGAL,
    UnlearnTarget.session("s1"),
    UnlearnTarget.concept("Quillon Varga"),
    UnlearnTarget.pattern("szeg.d"),
    UnlearnTarget.pattern(QueryPattern(metadata={"case": 4})),
    UnlearnTarget.scope(),
]


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.kind)
@pytest.mark.parametrize("placed", ["before the write", "before the unlearn", "after the unlearn"])
def test_a_hold_covers_what_is_hidden_already_and_what_comes_later(open_local, target, placed):
    db = open_local(partitions=1)
    if placed == "before the write":
        db.privacy.hold(target, "case")
    memo = db.observe(MEMO, source="legal", session="s1", metadata={"case": 4})
    free = db.scope("other").observe("The kettle is broken.")
    if placed == "before the unlearn":
        db.privacy.hold(target, "case")
    audit_id = db.unlearn(UnlearnTarget.episode(memo), "request").audit_id
    if placed == "after the unlearn":
        db.privacy.hold(target, "case")
    with pytest.raises(HeldError):
        db.purge(audit_id)
    assert db.purge(db.scope("other").unlearn(UnlearnTarget.episode(free), "request").audit_id).events_erased
    assert db.restore_within_window(audit_id).episodes_restored == 1
    assert db.get_episode(memo).text == MEMO


def test_what_held_data_rests_on_and_what_was_derived_from_it_stay(open_local):
    db = open_local()
    db.join_team("firm")
    call = db.team("firm").observe("The call was on Monday.")
    memo = db.observe(MEMO, source="legal", derived_from=[call])
    summary = db.observe("A summary of the memo.", derived_from=[memo])
    db.flush()
    [fact] = db.query_knowledge("Quillon Varga")
    db.privacy.hold(LEGAL, "case", scopes=["default"])
    for target in (*map(UnlearnTarget.episode, (call, summary)), UnlearnTarget.fact(fact.id)):
        audit_id = db.unlearn(target, "request").audit_id
        with pytest.raises(HeldError):
            db.purge(audit_id)
        db.restore_within_window(audit_id)


def test_a_held_fact_keeps_its_last_evidence(open_local, tmp_path):
    db = open_local()
    first, second = db.observe("The first letter."), db.observe("The second letter.")
    db.learn("Quillon", "owes", "the bank", source_episodes=[first, second], source="legal")
    db.privacy.hold(LEGAL, "case")
    one, two = (db.unlearn(UnlearnTarget.episode(id), "request").audit_id for id in (first, second))
    with pytest.raises(HeldError):
        db.repartition(tmp_path / "wider", 5)
    db.purge(one)
    with pytest.raises(HeldError):
        db.purge(two)


def test_purges_that_are_due_wait_for_the_release_and_the_window_stays_open(open_local, clock):
    db = open_local(tombstone_retention=timedelta(days=1))
    ids = [
        db.observe(text, source=source) for text, source in [("A", "legal"), ("B", "legal"), ("C", "chat")]
    ]
    hold = db.privacy.hold(LEGAL, "case")
    a, b, c = (db.unlearn(UnlearnTarget.episode(id), "request").audit_id for id in ids)
    clock.now += timedelta(days=2)
    assert db.admin.plan_purge().held == {a: [hold.id], b: [hold.id]}
    assert [one.audit_id for one in db.purge_due()] == [c]
    db.flush()
    db.compact()
    assert db.restore_within_window(a).episodes_restored == 1
    assert db.unlearn_report(b).status == "hidden"
    db.privacy.release(hold.id)
    db.flush()
    assert db.unlearn_report(b).status == "purged"


def test_a_deleted_scopes_held_data_outlives_all_upkeep(open_local, clock, tmp_path):
    db = open_local(partitions=2, tombstone_retention=timedelta(days=1))
    memo = db.observe(MEMO, source="legal")
    db.set_context("s1", "witness", "Imre", ttl=60)
    hold = db.privacy.hold(UnlearnTarget.scope(), "case 4")
    db.privacy.retain("1h", "policy", purge=True)
    clock.advance(days=2)
    db.flush()
    assert (db.get_episode(memo).text, db.session_context("s1")) == (MEMO, {})
    audit_id = db.unlearn(UnlearnTarget.scope(), "the account was closed").audit_id
    clock.advance(days=2)
    db.flush()
    db.compact()
    db.migrate_encoders("lexical")
    for refused in (lambda: db.purge(audit_id), lambda: db.repartition(tmp_path / "wider", 5)):
        with pytest.raises(HeldError, match=f"legal hold {hold.id} .'case 4'"):
            refused()
    assert not (tmp_path / "wider").exists()
    assert all(holding(files_under(tmp_path / "store"), word) for word in ("Szeged", "Imre"))
    db.restore_within_window(audit_id)
    db.scope("other").observe("not held")
    db.scope("other").unlearn(UnlearnTarget.scope(), "request")
    db.repartition(tmp_path / "wider", 5)
    assert [one.text for one in open_local("wider").episodes()] == [MEMO]


def test_a_hold_that_comes_between_the_check_and_the_purge_wins(open_local, monkeypatch):
    db, counsel = open_local(), open_local()
    db.observe(MEMO, source="legal")
    db.privacy.hold(UnlearnTarget.source("something else"), "case 3")
    audit_id, check = db.unlearn(LEGAL, "request").audit_id, holds.require_none

    def overtaken(*arguments):
        check(*arguments)
        counsel.privacy.hold(LEGAL, "case 4")

    monkeypatch.setattr(holds, "require_none", overtaken)
    with pytest.raises(HeldError, match="case 4"):
        db.purge(audit_id)


def test_bad_input_is_refused_and_logs_nothing(open_local):
    db = open_local()
    hold = db.privacy.hold(LEGAL, "case")
    db.privacy.release(hold.id)
    for error, message, call in [
        (InvalidInputError, "target", lambda: db.privacy.hold("legal", "case")),
        (InvalidInputError, "reason", lambda: db.privacy.hold(LEGAL, " ")),
        (InvalidInputError, "scopes is empty", lambda: db.privacy.hold(LEGAL, "case", scopes=[])),
        (InvalidInputError, "scopes", lambda: db.privacy.hold(LEGAL, "case", scopes="alice")),
        (NotFoundError, "no episode 70001", lambda: db.privacy.hold(UnlearnTarget.episode(70001), "case")),
        (NotFoundError, "no hold", lambda: db.privacy.release(7)),
        (InvalidInputError, "already released", lambda: db.privacy.release(hold.id)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert [one.action for one in db.privacy.trail()] == ["hold", "release"]
