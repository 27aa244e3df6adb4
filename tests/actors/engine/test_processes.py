"""Real processes and threads on one folder."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import writer_process
from clocks import START
from raw_logs import files_under, holding
from writer_process import episodes

from mnemolog import UnlearnTarget
from mnemolog.actors.engine.partition import Partition
from mnemolog.eventlog.log import Log


class Process:
    def __init__(self, path):
        command = [sys.executable, writer_process.__file__, path]
        self.popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, method, **keywords):
        print(json.dumps([method, keywords]), file=self.popen.stdin, flush=True)

    def receive(self):
        return json.loads(self.popen.stdout.readline())

    def ask(self, method, **keywords):
        self.send(method, **keywords)
        return self.receive()


@pytest.fixture
def start(tmp_path):
    started = []

    def start_(count):
        started.extend(Process(tmp_path / "store") for _ in range(count))
        return started[-count:]

    yield start_
    for process in started:
        with process.popen:
            process.popen.kill()


def test_a_killed_writer_loses_no_acknowledged_write(start, open_local, tmp_path):
    rng, acknowledged = random.Random(7), {}
    for life, process in enumerate(start(8)):
        process.send("write", prefix=f"life{life}")
        for _ in range(rng.randrange(3, 20)):
            acknowledged |= process.receive()
        time.sleep(rng.uniform(0, 0.02))
        process.popen.kill()
        assert process.popen.wait() == -signal.SIGKILL
        for line in process.popen.stdout:
            acknowledged |= json.loads(line)
        with open_local() as db:
            found = episodes(db)
            assert acknowledged.items() <= found.items()
            assert len(found) == db.stats().episodes
            assert 2 * sum("left" in text for text in found) == len(found), "half a batch was stored"
            assert db.verify().problems == []
    assert list(tmp_path.rglob("*.m*-*.parquet")), "no compaction ran"


def test_three_processes_write_to_one_scope_at_once(start, open_local):
    processes, batches, acknowledged = start(3), 50, {}
    for process in processes:
        assert process.ask("episodes") == {}  # all have started, and raced to make the store
    for number, process in enumerate(processes):
        process.send("write", prefix=f"writer{number}", count=batches)
    for process in processes:
        while (batch := process.receive()) is not None:
            acknowledged |= batch
    assert len(set(acknowledged.values())) == len(processes) * batches * 2
    assert [process.ask("episodes") for process in processes] == [acknowledged] * len(processes)
    db = open_local()
    assert episodes(db) == acknowledged
    assert db.stats().episodes == len(acknowledged)
    assert db.verify().problems == []


def test_an_unlearn_hides_at_once_in_another_process(start, open_local, tmp_path):
    (other,), db = start(1), open_local()
    secret, kept = db.observe_many(["Ana hides the zanzibar key", "Ana keeps a spare key"])
    assert "Ana hides the zanzibar key" in other.ask("recall", cue="zanzibar key")
    report = db.unlearn(UnlearnTarget.episode(secret), "asked")
    assert other.ask("recall", cue="zanzibar key") == ["Ana keeps a spare key"]
    assert other.ask("episodes") == {"Ana keeps a spare key": kept}
    db.purge(report.audit_id)
    other.send("write", prefix="later", count=10)  # it compacts, and has had the secret in memory
    other.popen.communicate()
    assert other.popen.returncode == 0
    assert holding(files_under(tmp_path), "zanzibar") == []


def test_threads_that_wait_for_a_commit_share_the_next(open_local, monkeypatch):
    db, threads, commits = open_local(), 24, []
    db.observe("first")
    db.flush()
    queued = threading.Semaphore(0)
    append, submit = Log.append, Partition.submit

    def counted_submit(partition, calls):
        queued.release()
        return submit(partition, calls)

    def held_append(log, rows, waiting):
        if not commits:
            assert all(queued.acquire(timeout=60) for _ in range(threads))
        commits.append([row.id for row in rows if row.kind == "observed"])
        return append(log, rows, waiting)

    monkeypatch.setattr(Partition, "submit", counted_submit)
    monkeypatch.setattr(Log, "append", held_append)
    with ThreadPoolExecutor(threads) as pool:
        ids = list(pool.map(db.observe, map(str, range(threads))))
    assert sorted(ids) == [episode for commit in commits for episode in commit]
    assert len(list(filter(None, commits))) <= threads // 4
    assert [db.get_episode(episode).text for episode in ids] == list(map(str, range(threads)))


def test_files_do_not_pile_up(open_local, tmp_path):
    for life in range(10):  # none of these handles lives to write as many segments as the limit
        with open_local(compact_after_segments=16) as db:
            for number in range(15):
                db.observe(f"{life} {number}")
    assert len(files_under(tmp_path)) < 32
    assert len(open_local().between(START, START)) == 150


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_handle_from_before_a_fork_is_refused(open_local):
    db, (reading, writing) = open_local(), os.pipe()
    db.observe("before")
    if (child := os.fork()) == 0:
        try:
            db.observe("in the child")
        except Exception as error:
            db.close()
            os.write(writing, repr(error).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        message = pipe.read()
    os.waitpid(child, 0)
    assert message.startswith("ClosedError")
    assert "before a fork; open the store again" in message
    db.observe("after")
    assert list(episodes(db)) == ["before", "after"]
