"""The options that a store keeps."""

from datetime import timedelta

import pytest

from mnemolog import InvalidInputError, SchemaMismatchError, UnlearnTarget
from mnemolog.actors import policy
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import IoError
from mnemolog.eventlog.log import Log

CHOSEN = {
    "tombstone_retention": timedelta(days=365, microseconds=1),
    "auto_purge": False,
    "max_episode_signatures": 2,
    "multi_valued_predicates": frozenset({"owns", "养"}),
    "working_memory_ttl": timedelta(days=2),
    "consolidation_interval": None,
    "consolidation_min_evidence": 2,
    "belief_promotion_threshold": 9,
    "atom_decay_after": timedelta(days=7),
    "self_vector_alpha": 0.5,
}


def kept(db):
    config = db._client.connection.policy()
    return {name: getattr(config, name) for name in policy.OPTIONS}


def window(db):
    report = db.unlearn(UnlearnTarget.source("none"), "asked")
    return report.tombstone_expiry - report.at


def test_a_handle_without_options_takes_the_stores(open_store, clock):
    open_store(**CHOSEN).close()
    db = open_store()
    assert (kept(db), window(db)) == (CHOSEN, CHOSEN["tombstone_retention"])
    db.observe_many(["one", "two"])
    with pytest.raises(InvalidInputError, match="max_episode_signatures, which is 2"):
        db.observe("three")
    db.learn("Ana", "owns", "a boat")
    db.learn("Ana", "owns", "a van")
    db.set_context("s1", "seat", "12A")
    clock.advance(days=1)
    assert (len(db.query_knowledge("Ana")), db.session_context("s1")) == (2, {"seat": "12A"})
    clock.advance(days=400)
    db.flush()
    assert db.unlearn_history()[0].status == "hidden"


def test_open_handles_follow_a_change_and_the_rest_stays(open_store):
    first = open_store(tombstone_retention=timedelta(days=365), max_episode_signatures=1)
    first.observe("one")
    open_store(tombstone_retention=timedelta(days=30))  # the default, but given
    assert (window(first), kept(first)["max_episode_signatures"]) == (timedelta(days=30), 1)
    open_store(max_episode_signatures=2)
    assert first.observe("two")


def test_values_that_the_store_has_are_not_logged_again(open_local):
    anchor = open_local(**CHOSEN).verify().anchor
    assert open_local(**CHOSEN).verify().anchor == anchor


def test_copies_keep_it(open_local, tmp_path):
    db = open_local(**CHOSEN)
    db.observe("one")
    db.fork(tmp_path / "fork")
    db.repartition(tmp_path / "wider", 3)
    db.export_jsonl(tmp_path / "export.jsonl")
    open_local("imported").import_jsonl(tmp_path / "export.jsonl")
    assert [kept(open_local(name)) for name in ("fork", "wider", "imported")] == [CHOSEN] * 3
    open_local("overruled", max_episode_signatures=5).import_jsonl(tmp_path / "export.jsonl")
    assert kept(open_local("overruled")) == {**CHOSEN, "max_episode_signatures": 5}


def test_a_store_that_refuses_writes_still_opens_and_the_next_write_saves_it(open_local, monkeypatch):
    def refuse(*_):
        raise IoError("read-only file system")

    plain = open_local()
    with monkeypatch.context() as patch:
        patch.setattr(Log, "append", refuse)
        db = open_local(tombstone_retention=60)
        assert db.stats().episodes == 0
    assert window(db) == window(plain) == timedelta(minutes=1)


def test_an_option_of_a_later_release_is_refused(open_local):
    later = Draft(events.PolicyChanged({"legal_hold": True}), "", 0)
    open_local()._client.connection.control_log.commit(lambda *_: [later])
    with pytest.raises(SchemaMismatchError, match="legal_hold"):
        open_local()
