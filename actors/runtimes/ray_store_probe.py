"""Making sure that a node sees the very store that the driver sees, and not a copy or an empty folder."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from typing import NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mnemolog.actors.runtimes.ray_groups import working_nodes
from mnemolog.eventlog.errors import ClusterError, NotFoundError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, LocalStorage, Storage
from mnemolog.eventlog.store import Store


class StoreProbe(NamedTuple):
    """A store as the driver saw it, with a file that the driver has only just put there."""

    storage: Storage
    store_id: str
    marker: str | None
    line: Line = MAIN

    def confirmed(self) -> Store:
        with contextlib.suppress(NotFoundError):
            marked = self.marker is None or self.storage.read(self.marker) is not None
            if marked and (store := Store(self.storage, line=self.line)).id == self.store_id:
                return store
        raise _not_shared(self.storage, [ray.get_runtime_context().get_node_id()])


@contextlib.contextmanager
def probing(store: Store) -> Iterator[StoreProbe]:
    storage = store.storage
    if not isinstance(storage, LocalStorage) or not _other_nodes():
        yield StoreProbe(storage, store.id, None, store.line)
        return
    storage.create(marker := f"{TEMPORARY_PREFIX}seen-{secrets.token_hex(8)}", b"")
    try:
        yield StoreProbe(storage, store.id, marker, store.line)
    finally:
        storage.delete("", [marker])


def require_on_every_node(seen: StoreProbe, seconds: float) -> None:
    """Check every node, even those with no owner now: one may move there."""
    if seen.marker is None:
        return
    path, nodes = f"{seen.storage.location}/{seen.marker}", _other_nodes()
    look = ray.remote(lambda: os.path.exists(path))  # a lambda, so that the task need not import Mnemolog
    replies = [
        look.options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)
        ).remote()
        for node in nodes
    ]
    ray.wait(replies, num_returns=len(replies), timeout=seconds)
    blind = []
    for node, reply in zip(nodes, replies, strict=True):
        with contextlib.suppress(
            ray.exceptions.RayError
        ):  # a node that is down is checked if it gets an owner
            blind += [] if ray.get(reply, timeout=0) else [node]
    if blind:
        raise _not_shared(seen.storage, blind)


def _other_nodes() -> list[str]:
    return [node for node in working_nodes() if node != ray.get_runtime_context().get_node_id()]


def _not_shared(storage: Storage, nodes: list[str]) -> ClusterError:
    return ClusterError(
        f"{storage.location} is not the same store on every node of the Ray cluster (it differs on "
        f"{', '.join(node[:8] for node in nodes)}); use a shared file system or object storage"
    )
