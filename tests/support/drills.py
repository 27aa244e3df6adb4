"""Failures on a real Ray cluster of three nodes on loopback, under write load.

They run in a process of their own, since the other tests share a Ray of one node.
"""

import atexit
import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import forked_workers
import psutil
import pytest
from actor_groups import actors_of, crash, wait_until
from answers import stored_texts, texts
from toy_encoders import Fault, toy_encoder

from mnemolog import ClusterError, Memory, UnlearnTarget
from mnemolog.actors.runtimes.ray_start import loopback_environment

SCOPES = [f"agent {number}" for number in range(12)]
WRITERS = 4
RUNNING = SimpleNamespace(stack=contextlib.ExitStack())


def start(folder):
    """The nodes' working folder is `folder`, and the driver's then another."""
    import ray
    from ray.cluster_utils import Cluster

    forked_workers.install()
    atexit.register(stop)
    RUNNING.stack.enter_context(loopback_environment())
    os.chdir(folder)
    small = {"object_store_memory": 80 << 20}
    quick = {
        "health_check_period_ms": 200,
        "health_check_initial_delay_ms": 0,
        "prestart_worker_first_driver": False,
    }
    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": quick, **small}
    RUNNING.cluster, RUNNING.folder = Cluster(initialize_head=True, head_node_args=head), folder
    RUNNING.stack.callback(RUNNING.cluster.shutdown)
    RUNNING.nodes = [RUNNING.cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    ray.init(address=RUNNING.cluster.address, log_to_driver=False)
    RUNNING.stack.callback(ray.shutdown)
    encoder = toy_encoder(fault=Fault(folder, "tarry", "stall"))
    RUNNING.db = Memory.open(folder / "store", runtime="ray", encoder=encoder, actor_timeout=4)
    RUNNING.acknowledged, RUNNING.numbers = defaultdict(list), itertools.count()


def stop():
    RUNNING.stack.close()


class Load:
    """Threads that write without idempotency keys. Any error that they meet fails the drill."""

    def __init__(self, db):
        self._db, self._stopping, self._threads = db, threading.Event(), ThreadPoolExecutor(WRITERS)
        self._writers = [self._threads.submit(self._write, SCOPES[n::WRITERS]) for n in range(WRITERS)]
        self.goes_on()

    def goes_on(self):
        """Wait until every scope has had two more writes acknowledged."""
        goal = {scope: len(RUNNING.acknowledged[scope]) + 2 for scope in SCOPES}

        def reached():
            for writer in filter(lambda writer: writer.done(), self._writers):
                writer.result()
            return all(len(RUNNING.acknowledged[scope]) >= count for scope, count in goal.items())

        wait_until(reached, 240)

    def _write(self, scopes):
        for scope in itertools.cycle(scopes):
            if self._stopping.wait(0.02):
                return
            self._db.scope(scope).observe(text := f"note {next(RUNNING.numbers)}")
            RUNNING.acknowledged[scope].append(text)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        try:
            if error is None:
                self.goes_on()
        finally:
            self._stopping.set()
            self._threads.shutdown()
        for writer in self._writers:
            writer.result()


def check_nothing_lost_or_doubled():
    db = RUNNING.db
    digests = {scope: db.scope(scope).state_digest() for scope in SCOPES}
    assert db.flush() == []
    for scope in SCOPES:
        assert sorted(stored_texts(db.scope(scope))) == sorted(RUNNING.acknowledged[scope]), scope
        assert db.scope(scope).stats().pending == 0
    with Memory.open(RUNNING.folder / "store", background=False) as fresh:
        assert fresh.replay().digests.items() >= digests.items()
        assert fresh.verify().ok
    return digests


def owner_of(db, scope):
    partition = int(db.scope(scope)._client.scope_id[:4])
    group = db._client.connection.runtime._group.name[:8]
    return next(
        one for one in db.status().owners if one.name.startswith(group) and partition in one.partitions
    )


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def owners_nodes():
    return {owner.node for owner in RUNNING.db.status().owners}


def owners_are_spread_over_the_working_nodes():
    assert owners_nodes() == {node.node_id[:8] for node in RUNNING.nodes}, RUNNING.db.status().owners


def kill_a_partition_actor():
    with Load(RUNNING.db):
        os.kill(killed := owner_of(RUNNING.db, SCOPES[0]).pid, signal.SIGKILL)
    assert owner_of(RUNNING.db, SCOPES[0]).pid != killed
    check_nothing_lost_or_doubled()


def kill_a_worker():
    with Load(RUNNING.db), Fault(RUNNING.folder, "tarry", "stall") as fault:
        RUNNING.db.scope(SCOPES[0]).observe("tarry")
        RUNNING.acknowledged[SCOPES[0]].append("tarry")
        fault.wait_until_met()
        crash([actors_of(RUNNING.db)["encoder-0"]])
    check_nothing_lost_or_doubled()


def freeze_an_owner_until_it_is_replaced():
    with Load(RUNNING.db) as load, frozen(pid := owner_of(RUNNING.db, SCOPES[0]).pid):
        load.goes_on()
        assert owner_of(RUNNING.db, SCOPES[0]).pid != pid
        wait_until(lambda: len(owners_nodes()) == 2)  # its node was avoided, and is found to be well
    check_nothing_lost_or_doubled()


def wake_an_owner_after_another_took_over():
    """It freezes just before it creates a segment, and is asked directly, with calls sent before it woke."""
    import ray

    from mnemolog.actors.requests.episodes import Observation, Observe
    from mnemolog.actors.requests.recall import RecallQuery
    from mnemolog.api.recall import as_query

    def freeze_at_the_next_segment(owner):  # local, so that Ray pickles it by value
        storage = owner._running[0].store.storage

        def create(name, data):
            del storage.create
            os.kill(os.getpid(), signal.SIGSTOP)
            return storage.create(name, data)

        storage.create = create

    db = RUNNING.db.scope("keeper of a secret")
    secret, _ = db.observe_many(["the safe opens with marzipan", "the safe is grey"])
    assert len(db.recall("safe").matches) == 2
    db.flush()
    stale = owner_of(db, db.scope_name)
    actor, now = actors_of(db)[stale.name.partition("/")[2]], db._client.connection.now()
    requests = [
        RecallQuery(as_query("safe marzipan", None), 0),
        Observe([Observation.of({"text": "marzipan, again", "derived_from": [secret]}, now)]),
    ]
    options = {"runtime": "ray", "encoder": toy_encoder(), "partition_actors": 1, "encode_wait": 6}
    with Memory.open(RUNNING.folder / "store", scope=db.scope_name, **options) as other, Load(other) as load:
        ray.get(actor.__ray_call__.remote(freeze_at_the_next_segment))
        write = Observe([Observation.of({"text": "written by the stale owner"}, now)])
        written = actor.call.remote([db._client.call(write, now)], None)
        wait_until(lambda: psutil.Process(stale.pid).status() == psutil.STATUS_STOPPED)
        with frozen(stale.pid):
            load.goes_on()
            other.observe("written meanwhile")
            other.purge(other.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
            other.compact()  # which frees the name that the stale owner is about to take
            reply = actor.call.remote([db._client.call(request, now) for request in requests], None)
        (recalled, derived), (stored,) = ray.get([reply, written])
    assert owner_of(db, db.scope_name).pid == stale.pid
    assert set(texts(recalled.recall)) - {"written by the stale owner"} == {
        "the safe is grey",
        "written meanwhile",
    }
    assert db.get_episode(stored.ids[0]).text == "written by the stale owner"
    assert "unlearned" in str(derived)
    kept = sorted(stored_texts(db))  # the two writes overlapped, so either may count as the later
    assert kept == ["the safe is grey", "written by the stale owner", "written meanwhile"], kept
    check_nothing_lost_or_doubled()


def replay_as_tasks():
    digests = check_nothing_lost_or_doubled()
    assert RUNNING.db.replay().digests.items() >= digests.items()


def ask_for_the_status_from_another_driver():
    command = ["status", str(RUNNING.folder / "store"), "--ray-address", RUNNING.cluster.address, "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "mnemolog", *command], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    shown, own = json.loads(done.stdout), RUNNING.db.status()
    assert shown["heads"] == own.heads
    assert [(one["pid"], one["partitions"]) for one in shown["owners"]] == [
        (owner.pid, owner.partitions) for owner in own.owners
    ]


def refuse_a_path_where_each_node_has_its_own_copy():
    (mine := RUNNING.folder / "driver").mkdir()
    os.chdir(mine)
    path = "/proc/self/cwd/copied"  # one spelling, and another folder on the nodes
    Memory.create(path, encoder="lexical").close()
    shutil.copytree(mine / "copied", RUNNING.folder / "copied")
    with pytest.raises(ClusterError, match="not the same store on every node"):
        Memory.open(path, runtime="ray")
    assert os.listdir(path) == ["log"]


def remove_a_node():
    with Load(RUNNING.db):
        doomed = owner_of(RUNNING.db, SCOPES[0]).node
        (node,) = [node for node in RUNNING.nodes if node.node_id.startswith(doomed)]
        RUNNING.cluster.remove_node(node, allow_graceful=False)
        wait_until(lambda: doomed not in owners_nodes())  # an actor outlives its node for a moment
    assert owners_nodes() == {other.node_id[:8] for other in RUNNING.nodes if other is not node}
    check_nothing_lost_or_doubled()
