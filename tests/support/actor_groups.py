"""Reaching behind a handle, to the Ray actors that serve it."""

import os
import signal
import time


def actors_of(db):
    """The living actors of the handle's group, by names such as "partition-0"."""
    from mnemolog.actors.runtimes import ray_groups

    runtime = db._client.connection.runtime
    return {
        name.rpartition("/")[2]: actor
        for name, actor in ray_groups.actors_of(runtime._store.id, runtime._group.name).items()
    }


def pids(actors):
    import ray

    return ray.get([actor.__ray_call__.remote(lambda _: os.getpid()) for actor in actors], timeout=120)


def crash(actors):
    killed = pids(actors)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    return set(killed)


def deliver_twice(db, monkeypatch):
    import ray

    runtime = db._client.connection.runtime
    send = runtime._send

    def send_twice(owner, calls):
        ray.get(send(owner, calls).reply)
        return send(owner, calls)

    monkeypatch.setattr(runtime, "_send", send_twice)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
