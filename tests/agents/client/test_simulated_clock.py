"""The clock that a store keeps."""

import pickle
import subprocess
import sys
from datetime import timedelta

import pytest
from answers import stored_texts, utc
from refusals import refused

from mnemolog import InvalidInputError, UnlearnTarget, backup

DAWN, HOUR = utc(2023, 2, 13, 6), timedelta(hours=1)


def stamp(db, text="a note"):
    episode = db.get_episode(db.observe(text))
    assert episode.t_valid_start == episode.t_tx_start
    return episode.t_tx_start


def test_every_handle_follows_whichever_sets_the_time(open_store):
    db = open_store(clock="simulated")
    assert db.admin.now() == utc(1970, 1, 1)
    db.set_time(DAWN)
    copy, stranger = pickle.loads(pickle.dumps(db.scope("ana"))), open_store(clock=None)
    for hours, setter in enumerate([db, copy, stranger], 1):
        setter.set_time(DAWN + hours * HOUR)
        assert {stamp(handle) for handle in (db, copy, stranger, db.scope("tom"))} == {DAWN + hours * HOUR}


def test_a_handle_in_another_process_has_the_time_that_was_set_after_it_was_pickled(open_local):
    open_local(clock="simulated").set_time(DAWN)
    db = open_local(clock=None)
    handle = pickle.dumps(db)
    db.set_time(DAWN + 16 * HOUR)
    program = "import pickle, sys; pickle.load(sys.stdin.buffer).observe('late')"
    subprocess.run([sys.executable, "-P", "-c", program], input=handle, check=True, timeout=120)
    assert db.sql("select tx_time from episodes")["tx_time"].to_pylist() == [DAWN + 16 * HOUR]


def test_the_clock_goes_only_forward_once_it_is_set(open_local):
    db = open_local(clock="simulated")
    db.set_time("1848-03-18")
    assert stamp(db) == utc(1848, 3, 18)
    db.set_time(DAWN.timestamp())
    position = db.position()
    db.set_time(DAWN)
    assert db.position() == position
    for moment, cause in (DAWN - HOUR, "does not go back"), ("noon", "ISO 8601"), (float("nan"), "seconds"):
        with refused(db, cause):
            db.set_time(moment)
    assert stored_texts(db.at("1900-01-01")) == ["a note"]


def test_a_store_on_another_clock_is_switched_only_by_setting_the_time(open_local):
    first = open_local()
    with refused(first, 'clock="simulated"'):
        first.set_time(DAWN)
    db = open_local(clock="simulated")
    with refused(db, "call set_time"):
        db.observe("too soon")
    db.set_time(DAWN)
    assert stamp(db) == stamp(open_local(clock=None)) == DAWN
    with pytest.raises(InvalidInputError, match="keeps the time itself"):
        open_local()
    with pytest.raises(InvalidInputError, match='"simulated" or a function'):
        open_local(clock="virtual")


def test_the_past_and_copies_have_their_own_time(open_local, tmp_path):
    db = open_local(clock="simulated")
    for hour in range(3):
        db.set_time(DAWN + hour * HOUR)
        db.observe(f"hour {hour}")
    assert stored_texts(db.at(DAWN + HOUR)) == ["hour 0", "hour 1"]
    db.fork(tmp_path / "fork", at=DAWN + HOUR)
    db.repartition(tmp_path / "narrow", 1)
    backup(tmp_path / "store", tmp_path / "backup", principal="ops")
    db.export_jsonl(tmp_path / "export")
    open_local("imported", clock="simulated").import_jsonl(tmp_path / "export")
    shown = [open_local(name, clock=None).admin.now() for name in ("fork", "narrow", "backup", "imported")]
    assert shown == [DAWN + HOUR, *[DAWN + 2 * HOUR] * 3]
    assert db.sql("select max(tx_time) t from events", all_scopes=True)["t"].to_pylist() == [DAWN + 2 * HOUR]


def test_a_restore_window_runs_on_the_simulated_clock_for_every_handle(open_local):
    db = open_local(clock="simulated", tombstone_retention=HOUR)
    db.set_time(DAWN)
    db.unlearn(UnlearnTarget.episode(db.observe("a secret")), "asked")
    stranger = open_local(clock=None)
    assert stranger.purge_due() == []
    db.set_time(DAWN + 2 * HOUR)
    assert len(stranger.purge_due()) == 1


def test_many_ticks_are_compacted(open_local, tmp_path):
    db = open_local(clock="simulated", compact_after_segments=4)
    for tick in range(40):
        db.set_time(DAWN + tick * HOUR)
        db.flush()
    assert len(list((tmp_path / "store/log/control").glob("*.parquet"))) < 15
    assert open_local(clock=None).admin.now() == DAWN + 39 * HOUR
