"""Making sure that a node sees the very store that the driver sees, and not a copy or an empty folder."""

import contextlib
import functools
import os
import queue
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import ray

from mnemolog.actors.runtimes.ray_hosts import hostname, pinned_to, this_node, working_nodes
from mnemolog.actors.runtimes.ray_start import summary
from mnemolog.eventlog.errors import ClusterError, MnemologError, NotFoundError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, LocalStorage, Storage
from mnemolog.eventlog.store import HEADER, Store


class StoreProbe(NamedTuple):
    """A store as the driver saw it, with a file that the driver has only just put there."""

    storage: Storage
    store_id: str = ""
    marker: str | None = None
    line: Line = MAIN

    def confirmed(self) -> Store:
        with contextlib.suppress(NotFoundError):
            marked = self.marker is None or self.storage.read(self.marker) is not None
            if marked and (store := Store(self.storage, line=self.line)).id == self.store_id:
                return store
        raise _not_shared(self.storage, [this_node()])

    def problem(self, seconds: float) -> str | None:
        """Why this host can't read from the store in that time. A read that hangs is left behind."""
        found: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=lambda: found.put(self._read()), daemon=True).start()
        try:
            problem = found.get(timeout=seconds)
        except queue.Empty:
            problem = f"no reply in {seconds:.2g} s"
        return problem and f"{socket.gethostname()} cannot reach the store: {problem}"

    def _read(self) -> str | None:
        try:
            found = self.storage.read(self.marker or HEADER) is not None
        except MnemologError as error:
            return str(error)
        return None if found else f"{self.storage.location} is missing there, or is another store"


def problems_on(
    nodes: Sequence[str], probe: StoreProbe, seconds: float, start_seconds: float
) -> Iterator[tuple[str, str | None]]:
    """Each node with its `problem`, in the order of their answers."""
    asked = {_problem_task().options(**pinned_to(node)).remote(probe, seconds): node for node in nodes}
    deadline = time.monotonic() + start_seconds + seconds
    while asked and (done := ray.wait(list(asked), timeout=max(deadline - time.monotonic(), 0))[0]):
        node = asked.pop(done[0])
        try:
            problem = ray.get(done[0])
        except ray.exceptions.RayError as error:
            problem = f"{hostname(node)} could not try the store: {summary(error)}"
        yield node, problem
    for reply, node in asked.items():
        ray.cancel(reply)
        yield node, f"{hostname(node)} gave no sign of life"


@functools.cache
def _problem_task() -> Any:
    return ray.remote(num_cpus=0, max_retries=0)(_problem)


def _problem(probe: StoreProbe, seconds: float) -> str | None:
    return probe.problem(seconds)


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
    replies = [look.options(num_cpus=0, **pinned_to(node)).remote() for node in nodes]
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
    return [node for node in working_nodes() if node != this_node()]


def _not_shared(storage: Storage, nodes: list[str]) -> ClusterError:
    return ClusterError(
        f"{storage.location} is not the same store on every node of the Ray cluster (it differs on "
        f"{', '.join(map(hostname, nodes))}); use a shared file system or object storage"
    )
