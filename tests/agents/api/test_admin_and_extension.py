"""The two families of calls on which the CLI and the adapters are built."""

import asyncio
import inspect
from datetime import UTC, datetime, timedelta

import pytest

from mnemolog import AsyncMemory, InvalidInputError, NotFoundError, Query, UnlearnTarget


def texts(scope, now):
    return [episode.text for episode in scope.episode_records(scope.episodes.alive.nonzero()[0])]


def test_info_describes_the_store_even_when_closed(open_local, tmp_path):
    db = open_local(partitions=3, track_access=False)
    info = db.admin.info()
    assert (info.location, info.partitions, info.is_open) == (str(tmp_path / "store"), 3, True)
    assert (info.id, info.config.track_access) == (db.status().store_id, False)
    db.close()
    assert not db.admin.info().is_open


def test_a_passive_handle_saves_its_options_only_when_it_writes(open_local):
    db, day = open_local(), timedelta(days=1)
    passive = open_local(passive=True, tombstone_retention=day)
    assert db.admin.policy().tombstone_retention != day
    passive.observe("a note")
    assert db.admin.policy().tombstone_retention == day


def test_a_purge_is_planned_across_scopes(open_local):
    now = [datetime(2025, 1, 1, tzinfo=UTC)]
    db = open_local(clock=lambda: now[0])
    ana = db.scope("ana")
    real = ana.unlearn(UnlearnTarget.episode(ana.observe("a secret")), "asked").audit_id
    idle = db.unlearn(UnlearnTarget.source("nobody"), "asked").audit_id
    assert [one.audit_id for one in db.admin.unlearns()] == [real, idle]
    assert db.admin.plan_purge().unlearns == []
    assert list(open_local(clock=None, passive=True).admin.plan_purge().other_clocks) == [real, idle]
    now[0] += timedelta(days=400)
    assert db.admin.now() == now[0]
    plan = db.admin.plan_purge()
    assert ([one.audit_id for one in plan.unlearns], plan.unmatched) == ([real, idle], [idle])
    db.purge(real)
    assert db.admin.plan_purge(real).unlearns == []


def test_erasures_are_planned_for_a_fork(open_local, tmp_path):
    db = open_local()
    episode = db.observe("a secret")
    db.fork(tmp_path / "fork")
    audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
    fork = open_local("fork")
    assert [one.audit_id for one in fork.admin.plan_erasures(tmp_path / "store")] == [audit_id]
    assert fork.get_episode(episode).text == "a secret"


def test_reads_reach_the_scopes_asked_for(open_local):
    db = open_local()
    db.join_team("crew")
    db.observe("own kayak")
    db.observe("team kayak", team="crew", visibility="team")
    theirs = db.scope("ana").observe("her kayak")
    extension = db.extension
    assert extension.read(texts, wait_for="signatures") == ["own kayak"]
    assert extension.read_each("readable", texts) == [["own kayak"], ["team kayak"]]
    assert sorted(extension.read_each("all", texts)) == [["her kayak"], ["own kayak"], ["team kayak"]]
    assert ["her kayak"] in extension.read_each(theirs, texts)
    answers = extension.recall_each("readable", Query("kayak"))
    assert [[match.text for match in one.matches] for one in answers] == [["own kayak"], ["team kayak"]]
    assert (extension.is_shared(), db.team("crew").extension.is_shared()) == (False, True)
    assert extension.text_model() is None
    with pytest.raises(InvalidInputError, match="scopes"):
        extension.read_each("ana", texts)
    with pytest.raises(InvalidInputError, match="wait_for"):
        extension.read(texts, wait_for=True)


def test_observe_counts_what_is_new_and_can_replace(db):
    first = {"text": "blue door", "source": "app", "session": "door", "idempotency_key": "k"}
    assert [db.extension.observe([first]).new for _ in range(2)] == [1, 0]
    second = {"text": "red door", "source": "app", "session": "door"}
    db.extension.observe([second], replace=True)
    assert [match.text for match in db.recall("door").matches] == ["red door"]
    for bad in [second, second], [{"text": "no session"}]:
        with pytest.raises(InvalidInputError, match="source and session"):
            db.extension.observe(bad, replace=True)


def test_annotate_changes_all_or_none_and_other_scopes_only_if_asked(db, other):
    own, theirs = db.observe("mine", importance=0.5), other.observe("theirs")
    with pytest.raises(NotFoundError):
        db.extension.annotate({own: {"importance": 0.1}, theirs: {"importance": 0.1}})
    assert db.get_episode(own).importance == 0.5
    assert db.extension.annotate({theirs: {"metadata": {"seen": True}}}, any_scope=True) == []
    assert other.get_episode(theirs).provenance.metadata == {"seen": True}


@pytest.mark.parametrize("family", ["admin", "extension"])
def test_every_call_can_be_awaited(open_local, family):
    db = open_local()
    plain, awaited = getattr(db, family), getattr(AsyncMemory(db), family)
    for name in (name for name in dir(plain) if not name.startswith("_")):
        assert inspect.iscoroutinefunction(getattr(awaited, name)), name
        assert inspect.signature(getattr(awaited, name)) == inspect.signature(getattr(plain, name))
    name = "policy" if family == "admin" else "is_shared"
    assert asyncio.run(getattr(awaited, name)()) == getattr(plain, name)()
