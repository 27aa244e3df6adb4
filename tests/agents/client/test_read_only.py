"""Handles that write nothing, and reads that do not spoil a simulation's history."""

import pickle
from datetime import timedelta

import pytest
from answers import every_read, stored_texts, texts
from toy_encoders import toy_encoder

from mnemolog import InvalidInputError, Memory, NotFoundError, UnlearnTarget
from mnemolog.actors.engine.snapshots import images


def state_of(root):
    """A folder's time of change gives away even a file that was removed again."""
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in root.rglob("*")}


def with_an_atom(db, clock):
    """A recall of Ana then counts as a use of it."""
    episodes = [db.observe(f"Ana lives in Oslo. Note {number}.") for number in range(3)]
    db.consolidate()
    clock.advance(days=2)
    return episodes


@pytest.mark.parametrize("runtime_asked", ["local", "ray"])
def test_no_read_writes_a_file(open_local, clock, tmp_path, runtime_asked):
    with open_local(tombstone_retention=timedelta(hours=1)) as db:
        db.unlearn(UnlearnTarget.episode(db.observe("due for a purge")), "asked")
        db.flush()
        episodes, digest = with_an_atom(db, clock), db.state_digest()
        before_closing = db.position()
    before = state_of(tmp_path)
    options = {"snapshot_after_events": 1, "working_memory_ttl": 5, "runtime": runtime_asked}
    with open_local(read_only=True, **options) as reader:
        for handle in reader, pickle.loads(pickle.dumps(reader)), reader.at(before_closing):
            assert handle.recall("Where does Ana live?", trace_attention=True).semantic_atoms
            assert "Oslo" in every_read(handle, "Oslo", "Ana", episodes[0])
            assert handle.flush() == []
            assert handle.state_digest() == handle.replay().state_digest == digest
        assert reader.verify().ok
        assert len(reader.privacy.find("Ana").certain) >= 3
        assert reader.status().owners
    assert state_of(tmp_path) == before


def test_every_write_is_refused(open_local, tmp_path):
    with open_local(clock="simulated") as db:
        episode = db.observe("Ana is here", idempotency_key="k")
        audit_id = db.unlearn(UnlearnTarget.episode(db.observe("two")), "asked").audit_id
        db.branch("old").observe("what if")
    before, reader = state_of(tmp_path), open_local(read_only=True, clock=None)
    target, found = UnlearnTarget.episode(episode), reader.privacy.find("Ana")
    for write in [
        lambda: reader.observe("Ana is here", idempotency_key="k"),
        lambda: reader.observe_batch({"tom": "hello"}),
        lambda: pickle.loads(pickle.dumps(reader)).set_goal("goal"),
        lambda: reader.set_time("2025-01-01"),
        lambda: reader.unlearn(target, "asked"),
        lambda: reader.restore_within_window(audit_id),
        lambda: reader.purge(audit_id),
        lambda: reader.join_team("team"),
        lambda: reader.migrate_encoders(toy_encoder()),
        lambda: reader.fork(tmp_path / "fork"),
        lambda: reader.export_jsonl(tmp_path / "export"),
        lambda: reader.privacy.export(found, tmp_path / "ana.json"),
        lambda: reader.privacy.hold(target, "case"),
        lambda: reader.checkpoint("dawn"),
        lambda: reader.branch("new"),
        lambda: reader.branch("old").observe("more"),
        lambda: reader.history.drop_branch("old"),
        lambda: reader.population.learn({"tom": ("sky", "is", "grey")}),
        reader.consolidate,
        reader.compact,
    ]:
        with pytest.raises(InvalidInputError, match="read_only=True"):
            write()
    assert stored_texts(reader.branch("old")) == ["Ana is here", "what if"]
    assert reader.history.differing_scopes("old") == ["default"]
    with pytest.raises(NotFoundError):
        open_local("absent", read_only=True)
    with pytest.raises(InvalidInputError, match="read_only=True"):
        Memory.create(tmp_path / "absent", read_only=True)
    assert state_of(tmp_path) == before


def test_it_follows_a_writer_and_leaves_the_work_to_it(open_local):
    db = open_local(encoder=toy_encoder(), background=False)
    reader = open_local(encoder=toy_encoder(), read_only=True)
    episode = db.observe("the ferry leaves at nine")
    found = reader.recall("ferry")
    assert (texts(found), found.pending) == (["the ferry leaves at nine"], 1)
    db.purge(db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id)
    assert texts(reader.recall("ferry")) == []


def test_it_loads_a_snapshot(open_local, monkeypatch):
    with open_local(snapshot_after_events=10) as db:
        db.observe_many([f"note {number}" for number in range(20)])
    loaded, read = [], images.read
    monkeypatch.setattr(images, "read", lambda *arguments: loaded.append(1) or read(*arguments))
    assert open_local(read_only=True, snapshot_after_events=10).stats().episodes == 20
    assert loaded


def test_what_a_reader_logs_on_another_clock_does_not_cut_history_short(open_local, clock):
    db = open_local(partitions=1)
    with_an_atom(db, clock)
    idle = open_local(background=False)
    idle.observe_many([f"Tom lives in Bergen. Note {number}." for number in range(300)])
    with open_local(clock=None) as stranger:
        stranger.recall("Where does Ana live?", trace_attention=True)
    late = f"select distinct kind from events where tx_time > '{clock.now}'"
    assert {"fact_used", "attention_traced", "learned"} <= set(db.sql(late)["kind"].to_pylist())
    for hour in range(5):
        clock.advance(hours=1)
        db.scope("tom").observe(f"hour {hour}")
    assert stored_texts(db.at(clock.now - timedelta(hours=2)).scope("tom")) == ["hour 0", "hour 1", "hour 2"]
