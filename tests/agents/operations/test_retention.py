"""A retention rule unlearns what is too old, by itself, and leaves an audit record."""

import time
from datetime import timedelta

import pytest
from clocks import Clock
from twins import derived_state

from mnemolog import (
    Belief,
    Goal,
    InvalidInputError,
    Procedure,
    Provenance,
    SensoryFrame,
    UnlearnTarget,
)


def texts(db):
    return sorted(one.text for one in db.episodes())


def fill(db, name, town, source):
    """One of every kind of memory."""
    origin = Provenance(source)
    told = db.observe(f"{name} lives in {town}.", source=source, speaker=name)
    db.annotate(told, tags=["red"])
    db.observe(f"A summary about {town}.", derived_from=[told])
    db.learn(name, "likes", f"{town} tea", source=source)
    db.assert_belief(Belief(f"{name} likes the {town} ferry", provenance=origin))
    db.set_goal(Goal(f"visit {town}", provenance=origin))
    db.observe_procedure(Procedure(f"brew {town} tea", ["boil"], provenance=origin))
    db.observe_sensory(SensoryFrame(f"gauge{town} reading{town}", source=source))
    if source is None:
        db.define_concept(name, "person", [f"Captain {town}"])
        db.set_context("s2", town, name)


@pytest.mark.parametrize("source", [None, "chat"])
def test_what_is_left_is_what_a_twin_has_that_never_had_the_old_data(open_local, clock, source):
    told, twin = (open_local(name, track_access=False, consolidation_interval=None) for name in "ab")
    told.privacy.retain("30d", "policy 3", source=source, purge=True)
    told.privacy.hold(UnlearnTarget.source("legal"), "case")
    told.privacy.block(["Ines", "Otto"], "request", action="flag")
    fill(told, "Ines", "Porto", source)
    for db in (told, twin):
        fill(db, "Pia", "Riga", "legal")
    clock.advance(days=20)
    for db in (told, twin):
        fill(db, "Otto", "Quito", source)
    clock.advance(days=11)
    state, expected = derived_state(told), derived_state(twin)  # which flushes
    assert {**state, "digest": None} == {**expected, "digest": None}
    assert [one.status for one in told.admin.unlearns()] == ["purged"]
    assert not any("Ines" in one.text for one in told.privacy.flagged())
    assert not len(told.sql("select 1 from events where concat(text, payload) ilike '%porto%'"))
    assert told.state_digest() == told.replay().state_digest == twin.state_digest()
    assert told.verify().problems == []


def test_a_rule_keeps_to_its_scopes_and_source_and_leaves_a_record(open_store, clock):
    db = open_store(principal="dpo")
    ana, tom = db.scope("ana"), db.scope("tom")
    for scope in (ana, tom):
        scope.observe_many([{"text": source, "source": source} for source in ("chat", "mail")])
    clock.advance(days=8)
    assert db.privacy.plan_retention("7d", source="chat").expired == 2
    rule = db.privacy.retain("7 days", "policy 3", scopes=["ana"], source="chat")
    assert (rule.max_age, rule.scopes, rule.source) == (timedelta(days=7), ["ana"], "chat")
    assert [one.expired for one in db.privacy.apply_retention(dry_run=True)] == [1]
    assert texts(ana) == ["chat", "mail"]
    tom.flush()
    assert (texts(ana), texts(tom)) == (["mail"], ["chat", "mail"])
    [record] = db.admin.unlearns()
    assert (record.reason, record.status) == (f"retention rule {rule.id}: policy 3", "hidden")
    assert (record.principal, record.requested_by) == ("(automatic)", "dpo")
    assert [(one.expired, one.unlearns) for one in db.privacy.apply_retention()] == [(0, [])]
    db.privacy.release(rule.id)
    db.restore_within_window(record.audit_id)
    db.flush()
    assert texts(ana) == ["chat", "mail"]


def test_held_data_and_what_it_rests_on_outlive_the_rule_until_the_release(open_local, clock):
    db = open_local(background=False)
    call = db.scope("other").observe("the call")
    db.observe("the memo", source="legal", derived_from=[call])
    db.observe("small talk")
    hold = db.privacy.hold(UnlearnTarget.source("legal"), "case")
    db.privacy.retain("1d", "policy", purge=True)
    clock.advance(days=2)
    [report] = db.privacy.apply_retention()
    assert (report.expired, report.held, report.unlearns[0].status) == (1, 2, "purged")
    assert (texts(db), texts(db.scope("other"))) == (["the memo"], ["the call"])
    db.privacy.release(hold.id)
    assert db.privacy.apply_retention()[0].expired == 2


def test_age_may_count_from_an_episodes_own_time(open_local):
    db = open_local()
    db.observe("imported", at="2015-01-01")
    db.observe("new")
    assert db.privacy.plan_retention("365d").expired == 0
    db.privacy.retain("365d", "policy", age_from="at")
    db.flush()
    assert texts(db) == ["new"]


def test_a_rule_is_measured_only_on_its_own_kind_of_clock(open_local):
    simulation = open_local(clock=(clock := Clock()))
    clock.advance(days=-9000)
    simulation.observe("long ago")
    simulation.privacy.retain("1d", "policy")
    assert open_local(clock=None).privacy.apply_retention()[0].skipped
    assert texts(simulation) == ["long ago"]


def test_an_open_store_applies_a_rule_that_another_handle_made(open_local):
    officer = open_local(clock=None, background=False)
    officer.observe("old", at="2015-01-01")
    open_local(clock=None, tombstone_retention=timedelta(seconds=1))
    officer.privacy.retain("1d", "policy", age_from="at")
    deadline = time.monotonic() + 60
    while texts(officer) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert texts(officer) == []


@pytest.mark.parametrize(
    "age", [90, "90", "6m", "1y", "", "-1d", "0d", "999999999d", "999999999.9d", None, timedelta(0)]
)
def test_an_age_that_could_be_misread_is_refused(open_local, age):
    db = open_local()
    with pytest.raises(InvalidInputError, match="max_age"):
        db.privacy.retain(age, "policy")
    assert db.privacy.rules() == []
