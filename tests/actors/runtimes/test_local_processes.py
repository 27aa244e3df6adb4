"""The local runtime's use of other processes: for the rules over a backlog, and for replay."""

import os
import shutil
import sys

import pytest

from mnemolog import DamagedLogError, Memory, UnlearnTarget
from mnemolog.actors.background import read_ahead
from mnemolog.actors.runtimes import local
from mnemolog.workers.extraction.rules import RuleExtractor
from mnemolog.workers.processes import Processes, ProcessFailedError

SAID = [
    "I live in Oslo{}.",
    "I think that Tom{} likes jazz.",
    "Yesterday my sister Ana{} visited Lima.",
    "Ok {}",
]
TURNS = [
    {"text": SAID[n % 4].format(n % 7), "speaker": f"S{n % 3}", "source": f"s{n % 5}"} for n in range(700)
]


@pytest.fixture
def opened(tmp_path, clock, monkeypatch):
    for module in (read_ahead, local):
        monkeypatch.setattr(module, "cpu_count", lambda: 2)
    monkeypatch.setattr(read_ahead, "_MAX_PROCESSES", 1)
    monkeypatch.setattr(read_ahead, "BLOCK_ROWS", 50)
    return lambda name: Memory.open(tmp_path / name, encoder="lexical", clock=clock, partitions=2)


@pytest.fixture
def read_here(monkeypatch):
    seen, extract = [], RuleExtractor.extract
    monkeypatch.setattr(
        RuleExtractor, "extract", lambda rules, said: (seen.extend(said), extract(rules, said))[1]
    )
    return seen


def digest_after_unlearning(db):
    with db:
        db.observe_many(TURNS)
        db.unlearn(UnlearnTarget.source("s1"), "asked")
        assert db.flush() == []
        return db.state_digest()


def test_a_backlog_that_is_read_ahead_gives_the_same_state(opened, read_here, monkeypatch):
    expected = digest_after_unlearning(opened("here"))
    monkeypatch.setattr(read_ahead, "START_FROM_EPISODES", 100)
    read_here.clear()
    assert digest_after_unlearning(opened("ahead")) == expected
    assert len(read_here) <= 100


@pytest.mark.parametrize("executable", ["/no/such/python", shutil.which("false")])
def test_without_processes_the_work_is_done_here(opened, monkeypatch, caplog, executable):
    expected = digest_after_unlearning(opened("here"))
    monkeypatch.setattr(read_ahead, "START_FROM_EPISODES", 100)
    monkeypatch.setattr(local, "_PROCESSES_FROM_EVENTS", 0)
    monkeypatch.setattr(sys, "executable", executable)
    assert digest_after_unlearning(opened("ahead")) == expected
    with opened("ahead") as db:
        assert db.replay().state_digest == expected
    assert "read_ahead_failed" in caplog.text
    assert "replay_process_failed" in caplog.text


def test_partitions_are_replayed_elsewhere_and_damage_is_reported(opened, tmp_path, monkeypatch, caplog):
    with opened("store") as db:
        db.observe_batch({f"agent {number}": turn["text"] for number, turn in enumerate(TURNS[:12])})
        expected = db.replay()
        monkeypatch.setattr(local, "_PROCESSES_FROM_EVENTS", 1)
        monkeypatch.setattr("mnemolog.actors.requests.upkeep.fold", None)  # in this process
        found = db.replay()
        assert (found.digests, found.events) == (expected.digests, expected.events)
        db.compact()
        for pack in (tmp_path / "store" / "log").glob("p*/*.parquet"):
            pack.write_bytes(pack.read_bytes().replace(b"PAR1", b"PAR2", 1))
        with pytest.raises(DamagedLogError, match="checksum"):
            db.replay()
    assert "process_failed" not in caplog.text


def test_closing_ends_the_processes_and_fails_what_is_left():
    processes = Processes(1)
    process = processes.submit(os.getpid).result()
    endless, waiting = processes.submit(os.read, 0, 1), processes.submit(os.getpid)
    processes.close()
    for job in (endless, waiting, processes.submit(os.getpid)):
        with pytest.raises(ProcessFailedError):
            job.result()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
