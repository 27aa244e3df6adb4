"""Who did it: the principal that the audit trail records."""

import pickle

import pytest

from mnemolog import InvalidInputError, UnlearnTarget


def test_each_step_of_an_unlearn_records_its_own_principal(open_store):
    db = open_store(principal="ana")
    target = UnlearnTarget.episode(db.observe("A note."))
    first = db.unlearn(target, "a mistake")
    db.scope("default", principal="bo").restore_within_window(first.audit_id)
    second = db.scope("default").unlearn(target, "for good")
    pickle.loads(pickle.dumps(db.scope("other", principal="key 7"))).purge(second.audit_id)
    who = [(one.principal, one.restored_by, one.purged_by) for one in db.unlearn_history()]
    assert who == [("ana", "bo", None), ("ana", None, "key 7")]


def test_each_export_and_copy_records_its_principal(open_local, tmp_path):
    db = open_local(principal="ana", partitions=1)
    db.observe("Marta Kowalska rang.")
    found, bo = db.privacy.find("Marta Kowalska"), db.scope("default", principal="bo")
    db.privacy.export(found, tmp_path / "marta.json")
    bo.at(db.position()).privacy.export(found)
    db.export_jsonl(tmp_path / "Marta Kowalska.jsonl")
    bo.fork(tmp_path / "fork")
    db.repartition(tmp_path / "wider", 2)
    bo.purge(db.privacy.erase(found, "request 17").audit_id)  # which erases the export's location
    assert [(one.action, one.principal) for one in db.privacy.trail()] == [
        *(("privacy export", "ana"), ("privacy export", "bo"), ("export", "ana")),
        *(("fork", "bo"), ("fork", "ana"), ("unlearn", "ana"), ("purge", "bo")),
    ]


def test_a_purge_that_fell_due_is_put_down_to_nobody(open_local, clock):
    db = open_local(principal="ana", clock=clock, background=True)
    db.unlearn(UnlearnTarget.episode(db.observe("A note.")), "old")
    clock.advance(days=31)
    db.flush()
    assert db.unlearn_history()[0].purged_by == "(automatic)"


def test_an_import_under_another_principal_leaves_the_first_handle_open(open_local, tmp_path):
    source, db = open_local("source"), open_local()
    source.observe("A note.")
    source.export_jsonl(tmp_path / "all.jsonl")
    db.scope("default", principal="bo").import_jsonl(tmp_path / "all.jsonl")
    assert db.stats().episodes == 1


@pytest.mark.parametrize("bad", ["", " ", 7, "x" * 100_000])
def test_a_principal_is_a_short_text(open_local, bad):
    with pytest.raises(InvalidInputError, match="principal"):
        open_local(principal=bad)
    with pytest.raises(InvalidInputError, match="principal"):
        open_local().scope("default", principal=bad)


def test_a_handle_on_the_past_takes_a_principal_too(open_local):
    db = open_local(principal="ana")
    db.observe("Marta Kowalska rang.")
    with db.at(db.position()) as past:
        db.observe("A later note.")
        bo = past.scope("default", principal="bo")
        assert bo.stats().episodes == 1
        bo.privacy.export(db.privacy.find("Marta Kowalska"))
    assert [one.principal for one in db.privacy.trail()] == ["bo"]
