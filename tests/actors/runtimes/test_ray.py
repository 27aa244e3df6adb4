"""What only the Ray runtime can get wrong."""

import contextlib
import http.client
import ipaddress
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from actor_groups import actors_of, crash, deliver_twice, pids, wait_until
from answers import stored_texts, texts
from toy_encoders import Fault, toy_encoder

from mnemolog import ClusterError, InvalidInputError, Memory, UnlearnTarget
from mnemolog.actors.requests.upkeep import StateDigest
from mnemolog.actors.runtimes.ray_groups import uses_gpu
from mnemolog.actors.runtimes.ray_tasks import on_every_node
from mnemolog.actors.runtimes.store_watch import Move

TCP_LISTENING = "0A"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("ray"), runtime="ray", encoder=toy_encoder()) as store:
        yield store


def test_each_actor_is_a_process_of_its_own_and_a_pool_starts_with_its_first_job(db):
    assert sorted(actors_of(db)) == ["partition-0", "partition-1"]
    db.observe("a first job")
    assert len({os.getpid(), *pids(actors_of(db).values())}) == 4


def test_a_function_runs_on_every_node_and_its_failure_names_the_node(db, tmp_path):
    [node] = on_every_node(lambda path: path.mkdir(), tmp_path / "made")
    with pytest.raises(ClusterError, match=f"on node {node[:8]}.*FileExistsError"):
        on_every_node(lambda path: path.mkdir(), tmp_path / "made")


def test_killed_actors_come_back_with_nothing_lost(db):
    scopes = [db.scope(f"agent {n}") for n in range(6)]
    for scope in scopes:
        scope.observe_many(["red car", {"text": "secret", "source": "x"}])
        scope.unlearn(UnlearnTarget.source("x"), "asked")
    digests = [scope.state_digest() for scope in scopes]
    killed = crash(actors_of(db).values())
    assert [scope.state_digest() for scope in scopes] == digests
    for scope in scopes:
        scope.observe("green tea")
        assert texts(scope.recall("automobile")) == ["red car", "green tea"]
    assert killed.isdisjoint(pids(actors_of(db).values()))


def test_an_actor_killed_after_a_migration_comes_back_with_the_new_encoder(open_local):
    db = open_local(runtime="ray", partition_actors=1)
    db.observe_many(["red car", "green tea"])
    db.migrate_encoders(toy_encoder())
    crash(actors_of(db).values())
    assert texts(db.recall("automobile"))[0] == "red car"


def test_a_call_delivered_twice_takes_effect_once(db, monkeypatch):
    scope = db.scope("twice")
    deliver_twice(db, monkeypatch)
    old, new, _ = scope.observe_many(["a1", "b1", "b1"])
    scope.supersede(old, new)
    learned = scope.learn("Ines", "age", 40)
    scope.restore_within_window(scope.unlearn(UnlearnTarget.episode(new), "first").audit_id)
    scope.purge(scope.unlearn(UnlearnTarget.episode(old), "second").audit_id)
    assert stored_texts(scope) == ["b1", "b1"]
    assert [fact.assertions for fact in scope.query_knowledge("Ines")] == [[learned]]
    assert [report.status for report in scope.unlearn_history()] == ["restored", "purged"]
    assert scope.sql("select * from events where kind = 'superseded'").num_rows == 1
    assert scope.verify().ok


def test_an_encoder_that_cannot_be_pickled_is_refused(db):
    encoder = toy_encoder("locked")
    encoder.lock = threading.Lock()
    with pytest.raises(InvalidInputError, match="picklable"):
        db.migrate_encoders(encoder)
    assert db.flush() == []


def test_a_handle_works_in_the_callers_tasks_and_actors(db):
    import ray

    @ray.remote(num_cpus=0)
    class Agent:
        def __init__(self, memory):
            self.memory = memory

        def recall(self, cue):
            return [match.text for match in self.memory.recall(cue).matches]

    scope, before = db.scope("carried"), {owner.pid for owner in db.status().owners}
    ray.get(ray.remote(lambda memory: memory.observe("a red car")).remote(scope))
    assert ray.get(Agent.remote(scope).recall.remote("automobile")) == ["a red car"]
    assert {owner.pid for owner in db.status().owners} == before


def test_handles_share_actors_until_the_last_one_closes(open_local):
    first = open_local(runtime="ray", partition_actors=1, consolidation_workers=1)
    first.observe_many([{"text": "Ines likes tea.", "source": str(number)} for number in range(3)])
    second = open_local(runtime="ray", encoder=None)
    (owner,) = second.status().owners
    first.close()
    assert (second.consolidate().atoms_created, second.status().owners[0].pid) == (1, owner.pid)
    actors = actors_of(second)
    assert sorted(actors) == ["consolidation-0", "partition-0"]
    processes = pids(actors.values())
    second.close()
    wait_until(lambda: not any(map(psutil.pid_exists, processes)))


def test_idle_actors_end_and_come_back_when_called(open_local):
    db = open_local(runtime="ray", partition_actors=1, actor_idle_timeout=1)
    db.observe("still here")
    wait_until(lambda: not actors_of(db))
    assert stored_texts(db) == ["still here"]


def test_an_owner_that_moves_hands_over_its_handles_and_its_work(open_local, tmp_path):
    import ray

    def never_encode(owner):
        owner._running[0].background.encoding_loop._run = lambda: None

    def wish_to_leave(owner):
        owner._balancer._wish = Move("it was asked to")

    staying = open_local(runtime="ray", partition_actors=1, encoder=toy_encoder())
    db = open_local(runtime="ray", encoder=toy_encoder())
    (before,) = actors_of(db).values()
    ray.get(before.__ray_call__.remote(never_encode))
    db.scope("not called again").observe("a red car")
    ray.get(before.__ray_call__.remote(wish_to_leave))
    assert db.flush() == []
    assert db.status().owners[0].replaced == "it was asked to"
    with Memory.open(tmp_path / "store", scope="not called again", background=False) as looking:
        assert looking.stats().pending == 0
    db.close()
    assert "partition-0" in actors_of(staying)


def test_an_actor_that_reserved_no_gpu_sees_none(db):
    import ray

    config = db._client.connection.runtime._group.config
    seen = [
        one.__ray_call__.remote(lambda _: os.getenv("CUDA_VISIBLE_DEVICES")) for one in actors_of(db).values()
    ]
    assert set(ray.get(seen)) == {""}
    reserved = config.changed(worker_gpus={"encoder": 0.5})
    assert (uses_gpu(reserved, "encoder"), uses_gpu(reserved, "partition")) == (True, False)
    assert uses_gpu(config.changed(device="cuda"), "partition")


def test_a_job_that_kills_its_worker_is_set_aside_and_takes_no_other_along(open_local, tmp_path):
    with Fault(tmp_path, "poison", "exit") as fault:
        db = open_local(runtime="ray", partition_actors=1, encoder=toy_encoder(fault=fault))
        bad, _ = db.observe_many(["poison", "bread"])
        assert [job.episode_id for job in db.flush()] == [bad]
    assert (db.flush(), db.stats().pending) == ([], 0)


def test_a_read_that_must_wait_is_taken_out_of_a_merged_message(open_local, tmp_path):
    with Fault(tmp_path, "thorn", "stall") as fault:
        db = open_local(runtime="ray", partition_actors=1, encoder=toy_encoder(fault=fault))
        db.observe("a thorn")
        fault.wait_until_met()
        calls = [handle._client.call(StateDigest(), 0) for handle in (db, db.scope("quiet"))]
        busy, quiet = db._client.connection.runtime._ask(0, calls, merged=True)
        assert (type(busy).__name__, quiet) == ("Later", db.scope("quiet").state_digest())


def test_an_address_is_not_ignored_for_the_ray_of_this_process(db, open_local):
    with pytest.raises(ClusterError, match="a Ray of its own"):
        open_local(runtime="ray", ray_address="127.0.0.1:9")


def test_gpus_that_this_machine_lacks_are_refused(db, open_local):
    import ray

    if "GPU" in ray.cluster_resources():
        pytest.skip("this machine has a GPU")
    with pytest.raises(ClusterError, match="GPU"):
        open_local(runtime="ray", worker_gpus={"encoder": 1})


def test_metrics_reach_the_prometheus_export(db):
    import ray
    from ray._private.authentication.http_token_authentication import get_auth_headers_if_auth_enabled

    pytest.importorskip("opencensus", reason="Ray exports metrics only with ray[default] installed")
    db.observe("something to count")
    port = wait_until(lambda: ray.nodes()[0]["MetricsExportPort"])
    wanted = [
        "calls_total",
        "batch_seconds_bucket",
        "scopes_loaded",
        "memory_bytes",
        "worker_lag",
        "failed_jobs",
    ]

    def exported():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/metrics", headers=get_auth_headers_if_auth_enabled({}))
            page = connection.getresponse().read().decode()
        return all(f"\nray_mnemolog_{name}{{" in page for name in wanted) and db.status().store_id in page

    wait_until(exported)


def family_of(root):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    family = {root}
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return family


def open_files(pid):
    try:
        return {os.path.basename(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir()}
    except OSError:
        return set()


def listening_addresses(processes):
    held = set().union(*map(open_files, processes))
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == TCP_LISTENING and f"socket:[{fields[9]}]" in held:
                digits = fields[1].partition(":")[0]
                words = (
                    int(digits[i : i + 8], 16).to_bytes(4, sys.byteorder) for i in range(0, len(digits), 8)
                )
                address = ipaddress.ip_address(b"".join(words))
                yield getattr(address, "ipv4_mapped", None) or address


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="needs Linux's /proc")
def test_the_cluster_listens_on_loopback_only(db):
    family = family_of(os.getpid())
    assert family.issuperset(pids(actors_of(db).values()))
    addresses = list(listening_addresses(family))
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []


FIRST_START = """
import json, os, pathlib, signal
import ray
from mnemolog import Memory

before = dict(os.environ)
with Memory.open("store", runtime="ray", encoder="lexical", partition_actors=1) as db:
    os.kill(db.status().owners[0].pid, signal.SIGKILL)
    db.observe("anything")
    changed = {name for name, _ in before.items() ^ os.environ.items()}
pathlib.Path("changed.json").write_text(json.dumps(sorted(changed)))
"""


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    """The folder and the stdout of a process that starts Ray and loses an actor."""
    folder = tmp_path_factory.mktemp("first-start")
    (folder / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = subprocess.run(
        [sys.executable, "-c", FIRST_START],
        env={**environment, "HOME": str(folder / "home"), "RAY_worker_niceness": "0"},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_starting_ray_leaves_the_environment_and_the_home_folder_alone(first_start):
    folder, _ = first_start
    assert json.loads((folder / "changed.json").read_text()) == []
    assert list((folder / "home").iterdir()) == []


def test_ray_prints_nothing_to_stdout_even_when_an_actor_dies(first_start):
    assert first_start[1] == ""
