"""Portable operations, such as the replay of a partition, as Ray tasks on all the cluster's cores."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mnemolog.actors.config import Config
from mnemolog.actors.engine.engine import reading_engine
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.runtimes.ray_groups import near, resources, working_nodes
from mnemolog.actors.runtimes.ray_links import summary
from mnemolog.actors.runtimes.ray_store_probe import StoreProbe, probing
from mnemolog.eventlog.errors import ClusterError, MnemologError
from mnemolog.eventlog.store import Store

_ATTEMPTS = 2  # a task is tied to its node, and is lost with it


class _LostError(Exception):
    pass


def run_all(store: Store, config: Config, calls: Sequence[Call]) -> list[Any]:
    # The tasks reserve no CPU, since the caller's actors may hold them all; so they are counted here.
    cores = max(int(resources().get("CPU", 1)), 1)
    outcomes: dict[int, Any] = {}
    with probing(store) as seen:
        for _ in range(_ATTEMPTS):
            replies: dict[int, Any] = {}
            running: list[Any] = []
            for index, call in enumerate(calls):
                if index not in outcomes or isinstance(outcomes[index], _LostError):
                    if len(running) >= cores:
                        _, running = ray.wait(running)
                    placed = _task().options(num_cpus=0, scheduling_strategy=near(store.id, index))
                    replies[index] = placed.remote(seen, config, call)
                    running.append(replies[index])
            outcomes.update({index: _outcome(reply) for index, reply in replies.items()})
    return [ClusterError(*one.args) if isinstance(one, _LostError) else one for one in outcomes.values()]


def on_every_node(function: Callable[..., None], *arguments: object) -> list[str]:
    """Call a function on all the working nodes at once, and return their ids."""
    task, nodes = ray.remote(function), working_nodes()
    places = (NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes)
    replies = [task.options(num_cpus=0, scheduling_strategy=place).remote(*arguments) for place in places]
    outcomes = zip(nodes, map(_outcome, replies), strict=True)
    if failures := [f"on node {node[:8]}, {error}" for node, error in outcomes if error is not None]:
        raise ClusterError("; ".join(failures))
    return nodes


@functools.cache
def _task() -> Any:
    return ray.remote(_run)


def _run(store: StoreProbe, config: Config, call: Call) -> Any:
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
        return _LostError(f"a task failed: {summary(error)}")
