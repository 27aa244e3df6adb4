"""Opening, closing and reopening a store, and the calls that describe it."""

import threading

import pytest
from answers import scored, stored_texts, utc
from toy_encoders import toy_encoder

from mnemolog import (
    ClosedError,
    Config,
    InvalidInputError,
    Memory,
    MnemologError,
    NotFoundError,
    UnlearnTarget,
)


def test_a_store_written_on_one_runtime_reads_the_same_in_process(open_store, open_local):
    with open_store(encoder=toy_encoder(), compact_after_segments=4, encoder_workers=2) as db:
        stored = [db.observe(f"crate {n}", idempotency_key=str(n)) for n in range(12)]
        db.supersede(*stored[:2])
        db.learn("Ines", "age", 40, source_episodes=stored[2:4])
        db.unlearn(UnlearnTarget.episode(stored[2]), "asked")
        db.scope("b").observe("elsewhere")
        live = db.state_digest(), scored(db.recall("crate 5")), db.query_knowledge("Ines")
        replay = db.replay()
        assert replay.digests == {"default": live[0], "b": db.scope("b").state_digest()}
        assert replay.state_digest == live[0]
        assert db.scope("unused").replay().state_digest == db.scope("unused").state_digest()
    db = open_local(encoder=toy_encoder())
    assert (db.state_digest(), scored(db.recall("crate 5")), db.query_knowledge("Ines")) == live
    assert db.observe("crate 7", idempotency_key="7") == stored[7]
    assert db.verify().ok


def test_open_and_create(tmp_path):
    path = tmp_path / "deep" / "störe 1"
    with pytest.raises(NotFoundError):
        Memory.open(path, create=False)
    assert list(tmp_path.iterdir()) == []
    with Memory.create(path, Config(encoder="lexical", partitions=8), partitions=2, scope="a") as db:
        db.observe("kept")
        assert str(path) in repr(db)
    with pytest.raises(InvalidInputError, match="already"):
        Memory.create(path)
    with pytest.raises(InvalidInputError, match="2 partitions"):
        Memory.open(path, partitions=8)
    with Memory.open(str(path), create=False, scope="a") as db:
        assert (stored_texts(db), db.stats().encoder) == (["kept"], "lexical")


@pytest.mark.parametrize("name", [".", "notes.txt", "notes.txt/inside"])
def test_other_files_are_left_alone(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(MnemologError):
        Memory.open(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch, open_local):
    monkeypatch.chdir(tmp_path)
    with Memory.open("store", encoder="lexical") as db:
        monkeypatch.chdir(tmp_path / "store")
        db.observe("kept")
    assert stored_texts(open_local()) == ["kept"]


def test_two_handles_see_each_other_at_once(open_local):
    first, second = open_local(), open_local()
    assert second.recall("ferry").matches == []
    stored = first.observe("ferry")
    assert second.recall("ferry").matches[0].episode_id == stored
    report = second.unlearn(UnlearnTarget.episode(stored), "asked")
    assert first.get_episode(stored) is None
    first.restore_within_window(report.audit_id)
    assert stored_texts(second) == ["ferry"]


def test_a_closed_store_refuses_every_call(open_local):
    db = open_local()
    child = db.scope("child")
    with db.scope("brief") as brief:
        brief.observe("closing a scope's handle leaves the store open")
    db.observe("kept")
    db.close()
    db.close()
    calls = [db.flush, db.state_digest, db.replay, db.verify, db.stats, db.scopes, db.unlearn_history]
    for call in [*calls, lambda: db.sql("select 1"), lambda: db.recall("a"), lambda: child.observe("a")]:
        with pytest.raises(ClosedError):
            call()


def test_closing_finishes_the_encoding_and_ends_the_workers(open_local):
    before = set(threading.enumerate())
    with open_local(encoder=toy_encoder()) as db:
        db.observe_many(f"crate {n}" for n in range(300))
    left = [thread.name for thread in set(threading.enumerate()) - before]
    assert [name for name in left if not name.startswith("mnemolog-kernel")] == []
    assert open_local(encoder=None).stats().pending == 0


def test_an_error_in_the_block_closes_the_store_and_loses_nothing(open_local):
    db = open_local()
    db.observe("kept")
    with pytest.raises(KeyError), db:
        raise KeyError
    with pytest.raises(ClosedError):
        db.stats()
    assert stored_texts(open_local()) == ["kept"]


@pytest.mark.parametrize("reading", [86400.5, "1970-01-02T00:00:00.5", utc(1970, 1, 2, 0, 0, 0, 500000)])
def test_a_clock_may_give_seconds_text_or_a_datetime(open_local, reading):
    db = open_local(clock=lambda: reading)
    assert db.get_episode(db.observe("tick")).t_tx_start == utc(1970, 1, 2, 0, 0, 0, 500000)


def test_stats(db):
    gone, _ = db.observe_many(["a1", "b1"])
    db.learn("Ines", "lives_in", "Porto")
    db.learn("Ines", "lives_in", "Quito")
    db.unlearn(UnlearnTarget.episode(gone), "asked")
    stats = db.stats()
    assert (stats.scope, stats.encoder, stats.episodes, stats.facts) == (db.scope_name, "lexical", 1, 1)
    assert stats.events > stats.unlearned_events >= 1


def test_the_digest_tells_apart_every_field(shared_stores, clock):
    variants = [{}, {"text": "B"}, {"at": "2020-01-01"}, {"metadata": {"a": 1}}, {"confidence": 0.5}]
    variants += [{name: "x"} for name in ("source", "session", "speaker", "trace_id")]
    digests = []
    for variant in [*variants, {}]:
        db = shared_stores("lexical")
        db.observe(**{"text": "b", **variant})
        digests.append(db.state_digest())
    assert len(set(digests)) == len(variants)
    assert digests[0] == digests[-1]
