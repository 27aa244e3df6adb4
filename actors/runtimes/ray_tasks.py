"""Portable operations, such as the replay of a partition, as Ray tasks on all the cluster's cores."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import ray

from mnemolog.actors.config import Config
from mnemolog.actors.engine.engine import reading_engine
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.runtimes.ray_groups import resources
from mnemolog.actors.runtimes.ray_hosts import Hosts, hostname, pinned_to, working_nodes
from mnemolog.actors.runtimes.ray_start import summary
from mnemolog.actors.runtimes.ray_store_probe import StoreProbe, probing
from mnemolog.eventlog.errors import ClusterError, IoError, MnemologError
from mnemolog.eventlog.store import Store

_ATTEMPTS = 2  # a task is tied to its node, and is lost with it or with its way to the store


class _LostError(Exception):
    pass


def run_all(store: Store, config: Config, calls: Sequence[Call]) -> list[Any]:
    # The tasks reserve no CPU, since the caller's actors may hold them all; so they are counted here.
    cores = max(int(resources().get("CPU", 1)), 1)
    outcomes: dict[int, Any] = {}
    if config.device == "auto":  # they reserve no GPU either
        config = config.changed(device="cpu")
    with probing(store) as seen:
        for attempt in range(_ATTEMPTS):
            nodes = Hosts.of(store.id).usable()
            replies: dict[int, Any] = {}
            running: list[Any] = []
            for index, call in enumerate(calls):
                if index not in outcomes or isinstance(outcomes[index], _LostError | IoError):
                    if len(running) >= cores:
                        _, running = ray.wait(running)
                    placed = _task().options(num_cpus=0, **pinned_to(nodes[(index + attempt) % len(nodes)]))
                    replies[index] = placed.remote(seen, config, call)
                    running.append(replies[index])
            outcomes.update({index: _outcome(reply) for index, reply in replies.items()})
    return [ClusterError(*one.args) if isinstance(one, _LostError) else one for one in outcomes.values()]


def on_every_node(function: Callable[..., None], *arguments: object) -> list[str]:
    """Call a function on all the working nodes at once, and return their ids."""
    task, nodes = ray.remote(function), working_nodes()
    replies = [task.options(num_cpus=0, **pinned_to(node)).remote(*arguments) for node in nodes]
    outcomes = zip(nodes, map(_outcome, replies), strict=True)
    if failures := [
        f"on node {node[:8]} ({hostname(node)}), {error}" for node, error in outcomes if error is not None
    ]:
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
