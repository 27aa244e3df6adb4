"""The order in which scopes get their background work done."""

import queue
import threading
import time

from actor_groups import wait_until
from toy_encoders import toy_encoder

from mnemolog.actors.background import loop
from mnemolog.actors.background.encoding import EncodingJob
from mnemolog.actors.background.loop import JobLoop
from mnemolog.actors.background.reading import ReadingJob

USERS = 40


def test_a_read_does_not_wait_for_other_scopes_backlog(open_local, monkeypatch):
    encoded, started, awaited = [], threading.Event(), threading.Event()
    compute, wait = EncodingJob.compute, JobLoop._wait

    def held_up(self, items):
        started.set()
        assert awaited.wait(60)
        encoded.extend(map(str, items))
        return compute(self, items)

    def told(self, *arguments):
        if self.name == EncodingJob.name:
            awaited.set()
        wait(self, *arguments)

    monkeypatch.setattr(EncodingJob, "compute", held_up)
    monkeypatch.setattr(EncodingJob, "gentle_batch", lambda _: 1)
    monkeypatch.setattr(JobLoop, "_wait", told)
    db = open_local(encoder=toy_encoder(), encode_wait=60)
    db.observe_batch({f"user-{user}": "a red bus" for user in range(USERS)})
    assert started.wait(60)
    db.scope("late").observe("a blue car")
    assert db.scope("late").recall("automobile").pending == 0
    assert "blue car" in encoded[1]
    wait_until(lambda: len(encoded) == USERS + 1)


def test_the_reader_sits_out_a_run_of_writes_until_someone_waits(open_local, monkeypatch):
    stored, pauses = threading.Event(), queue.Queue()
    run, give_way = JobLoop._run, JobLoop._give_way

    def told(self, seconds):
        if self.name == ReadingJob.name:
            pauses.put(self._resume_at - time.monotonic())
        give_way(self, 600)

    monkeypatch.setattr(JobLoop, "_run", lambda self: stored.wait(60) and run(self))
    monkeypatch.setattr(JobLoop, "_give_way", told)
    monkeypatch.setattr(loop, "_LULL_SECONDS", 600)
    db = open_local(encoder="minilm")
    db.observe("first week at Brill")
    db.observe("the canteen is good")
    stored.set()
    assert pauses.get(timeout=60) > 0
    db.flush()
    assert [one.object for one in db.query_knowledge("user", predicate="works_at")] == ["Brill"]
