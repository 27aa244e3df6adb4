"""Portable operations, such as the replay of a partition, as Ray tasks on all the cluster's cores."""

from collections.abc import Sequence
from typing import Any

import ray

from mnemolog.actors.config import Config
from mnemolog.actors.engine import reading_engine
from mnemolog.actors.requests.base import Call
from mnemolog.actors.runtimes.ray_crews import near, resources
from mnemolog.actors.runtimes.ray_links import summary
from mnemolog.actors.runtimes.ray_sharing import Sighting, sighting
from mnemolog.eventlog.errors import ClusterError, MnemologError
from mnemolog.eventlog.store import Store


def run_all(store: Store, config: Config, calls: Sequence[Call]) -> list[Any]:
    # The tasks reserve no CPU, since the caller's actors may hold them all; so they are counted here.
    cores = max(int(resources().get("CPU", 1)), 1)
    task = ray.remote(_run)
    replies: list[Any] = []
    running: list[Any] = []
    with sighting(store) as seen:
        for index, call in enumerate(calls):
            if len(running) >= cores:
                _, running = ray.wait(running)
            placed = task.options(num_cpus=0, scheduling_strategy=near(store.id, index))
            replies.append(placed.remote(seen, config, call))
            running.append(replies[-1])
        return [_outcome(reply) for reply in replies]


def _run(store: Sighting, config: Config, call: Call) -> Any:
    try:
        engine = reading_engine(store.confirmed(), config)
    except MnemologError as error:
        return error
    try:
        return engine.call([call])[0]
    finally:
        engine.close()


def _outcome(reply: Any) -> Any:
    try:
        return ray.get(reply)
    except ray.exceptions.RayError as error:
        return ClusterError(f"a task failed: {summary(error)}")
