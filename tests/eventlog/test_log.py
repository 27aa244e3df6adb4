"""Races between writers, readers and compactors, each stopped at the step that matters."""

import pytest
from memory_storage import Crash, Failure, MemoryStorage, once
from raw_logs import FOLDER, compact, holding, next_rows, open_log, stored_texts, write

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.eventlog import compaction
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import CommitUnknownError, IoError
from mnemolog.eventlog.events import EncoderChosen
from mnemolog.eventlog.store import Store


@pytest.fixture
def log(storage):
    return open_log(storage)


@pytest.fixture
def slow(storage, log):
    """A second process on the same disk."""
    return open_log(MemoryStorage(storage.disk))


def test_the_loser_of_a_name_catches_up(storage, log, slow):
    write(log, "first")
    assert not slow.append(next_rows(slow, "late"))
    assert slow.head == log.head
    write(slow, "second")
    assert stored_texts(storage) == ["first", "second"]


def test_a_write_under_a_freed_name_is_refused_and_removed(storage, files, log, slow):
    slow.storage.on_step = once("write", ".parquet", lambda: write(log, "first"), lambda: compact(log))
    assert not slow.append(next_rows(slow, "late"))
    assert stored_texts(storage) == ["first"]
    assert holding(files, "late") == []


def test_a_write_compacted_before_its_reply_counts_once(storage, log, slow):
    slow.storage.on_step = once("reply", ".parquet", lambda: compact(log))
    assert slow.append(next_rows(slow, "ours"))
    assert stored_texts(storage) == ["ours"]


def test_a_reader_passes_over_what_a_dead_writer_left_under_a_freed_name(storage, log, slow):
    reader = open_log(storage)
    write(log, "first")
    compact(log)
    slow.storage.on_step = once("reply", ".parquet", Crash)
    with pytest.raises(Crash):
        write(slow, "never acknowledged")
    reader.refresh()
    assert [row.text for rows in reader.rows() for row in rows] == ["first"]


def test_a_lost_reply_is_settled_by_reading_back(storage, slow):
    slow.storage.on_step = once("reply", ".parquet", Failure)
    assert slow.append(next_rows(slow, "ours"))
    assert stored_texts(storage) == ["ours"]


@pytest.mark.parametrize(
    ("step", "error", "stored"), [("link", IoError, []), ("list", CommitUnknownError, ["ours"])]
)
def test_the_error_says_whether_the_write_may_be_stored(storage, slow, step, error, stored):
    slow.storage.on_step = once(step, FOLDER, Failure)
    with pytest.raises(error):
        write(slow, "ours")
    assert stored_texts(storage) == stored


def test_a_control_commit_that_is_stored_never_says_otherwise(storage, log):
    steps = []

    def fail_after_the_manifest_check(step, _):
        steps.append(step)
        if "reply" in steps[:-2]:
            raise Failure

    control = ControlLog(Store(storage))
    storage.on_step = fail_after_the_manifest_check
    assert control.commit(lambda *_: [Draft(EncoderChosen("e"), "", 0)]).encoder == "e"


def test_a_reader_carries_on_when_its_pack_is_replaced(log, slow):
    write(log, "one")
    compact(log)
    write(log, "two")
    slow.refresh()
    write(log, "three")
    compact(log)
    assert [row.text for rows in slow.rows() for row in rows] == ["one", "two"]


def test_sync_makes_a_dead_writers_segment_durable(storage, log, slow):
    slow.storage.on_step = once("reply", ".parquet", Crash)
    with pytest.raises(Crash):
        write(slow, "seen")
    log.refresh()
    log.sync()
    storage.disk.lose_power()
    assert stored_texts(storage) == ["seen"]


def test_a_sweep_does_not_rely_on_a_manifest_that_a_power_cut_could_take(storage, log, slow):
    write(log, "acknowledged")
    slow.storage.on_step = once("reply", ".json", Crash)
    with pytest.raises(Crash):
        compact(slow)
    compaction.sweep(log.view())
    storage.disk.lose_power()
    assert stored_texts(storage) == ["acknowledged"]


def test_a_compactor_that_stalls_across_an_erase_takes_its_copy_away(storage, files, log, slow):
    secret, _ = write(log, "secret", "kept")
    slow.storage.on_step = once("write", ".m1-", lambda: compaction.erase(log, [secret.id]))
    compact(slow)
    assert stored_texts(storage) == [None, "kept"]
    assert holding(files, "secret") == []


def test_a_compaction_that_waited_in_line_past_an_erase_writes_nothing(storage, log):
    (secret,) = write(log, "secret")
    queued, steps = log.view(), set()
    compaction.erase(log, [secret.id])
    storage.on_step = lambda step, _: steps.add(step)
    compaction.compact(queued)
    assert steps <= {"read", "list"}


def test_a_manifest_that_cannot_be_written_leaves_no_pack(files, log):
    write(log, "text")
    before = dict(files)
    log.storage.on_step = once("write", ".json", Failure)
    with pytest.raises(IoError):
        compact(log)
    assert files == before


def test_erasing_rewrites_only_the_pack_that_holds_the_event(log):
    write(log, *["old"] * 50)
    compact(log)
    (secret,) = write(log, "secret")
    compact(log)
    old, holder = log.manifest.packs
    assert compaction.erase(log, [secret.id]) == 1
    assert [pack in log.manifest.packs for pack in (old, holder)] == [True, False]
    assert compaction.erase(log, [secret.id]) == 0


def test_packs_stay_logarithmic_in_number(storage, files, log):
    for count in range(1, 65):
        write(log, str(count))
        compact(log)
        assert len(log.manifest.packs) <= count.bit_length()
    assert len(files) == len(log.manifest.packs) + len(["header", "manifest", "the one before"])
    assert stored_texts(storage) == [str(count) for count in range(1, 65)]
