"""The partition actor: an engine, and a count of the handles that keep it alive."""

import gc
import os
import pickle
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import ray

from mnemolog.actors.engine.engine import Engine
from mnemolog.actors.engine.status import OwnerStatus, status_of
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.recall import RecallQuery
from mnemolog.actors.runtimes.ray_groups import ActorGroup
from mnemolog.actors.runtimes.ray_links import BULK, HEALTH, SharedActor
from mnemolog.actors.runtimes.ray_metrics import Metrics
from mnemolog.actors.runtimes.ray_pools import Pools
from mnemolog.actors.runtimes.ray_store_probe import StoreProbe
from mnemolog.eventlog.errors import MnemologError
from mnemolog.workers.encoding.encoders import EncoderChoice

# Loaded scopes are millions of long-lived objects. By default, looking them over takes a sixth of the time.
_COLLECT_AFTER = (50_000, 20, 10)


class Assignment(NamedTuple):
    group: ActorGroup
    owner: int
    partitions: list[int]
    encoder: EncoderChoice | None


class NotStarted:
    """A new actor's answer to calls. Ray would ignore the arguments of all its makers but the first."""


class Later:
    """The answer to a read that would make other callers in its message wait. It is sent again, alone."""


class _Recalls(list[Any]):
    """Many small objects, for the standard pickler. Ray's own runs Python code for each that it meets."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (pickle.dumps(list(self), pickle.HIGHEST_PROTOCOL),)


class PartitionActor(SharedActor):
    def __init__(self, idle_seconds: float) -> None:
        self._running: tuple[Engine, Assignment, Metrics] | None = None
        gc.set_threshold(*_COLLECT_AFTER)
        self._holders: set[str] = set()
        self._changing = threading.Lock()
        super().__init__(idle_seconds)

    def start(self, assignment: Assignment, store: StoreProbe) -> MnemologError | None:
        """Reads no partition: scopes are loaded as they are used."""
        with self._in_use(), self._changing:
            try:
                opened, (group, index, _, encoder) = store.confirmed(), assignment
                if self._running is None:
                    engine = Engine(opened, group.config, encoder, Pools(group, index))
                    self._running = engine, assignment, Metrics(opened.id, index)
            except MnemologError as error:
                return error
        return None

    def call(self, calls: Sequence[Call], holder: str | None) -> list[Any] | NotStarted:
        return self._call(calls, holder)

    @ray.method(concurrency_group=BULK)
    def call_in_turn(self, calls: Sequence[Call], holder: str | None) -> list[Any] | NotStarted:
        outcomes = self._call(calls, holder)
        if isinstance(outcomes, list) and all(isinstance(call.request, RecallQuery) for call in calls):
            return _Recalls(outcomes)
        return outcomes

    def call_what_is_ready(self, calls: Sequence[Call], holder: str | None) -> list[Any] | NotStarted:
        if (running := self._running) is None:
            return NotStarted()
        behind = [running[0].background.is_behind(call.scope_id) for call in calls]
        outcomes = self._call([call for call, waits in zip(calls, behind, strict=True) if not waits], holder)
        if isinstance(outcomes, NotStarted):
            return outcomes
        answered = iter(outcomes)
        return [Later() if waits else next(answered) for waits in behind]

    def _call(self, calls: Sequence[Call], holder: str | None) -> list[Any] | NotStarted:
        if holder is not None:
            self._holders.add(holder)
        if (running := self._running) is None:
            return NotStarted()
        engine, _, metrics = running
        with self._in_use():
            started = time.perf_counter()
            outcomes = engine.call(calls)
            metrics.count(calls, outcomes, time.perf_counter() - started)
            return outcomes

    @ray.method(concurrency_group=HEALTH)
    def status(self) -> OwnerStatus | None:
        return self._status()

    def release(self, holder: str) -> bool:
        """True if that was the last handle, and the actor has finished."""
        self._holders.discard(holder)
        if not self._holders:
            self._finish()
        return not self._holders

    def _status(self) -> OwnerStatus | None:
        if (running := self._running) is None:
            return None
        engine, (group, index, partitions, _), _ = running
        name, node = f"{group.name[:8]}/partition-{index}", ray.get_runtime_context().get_node_id()
        return status_of(engine, name, node[:8], os.getpid(), partitions)

    def _has_work(self) -> bool:
        running, status = self._running, self._status()
        if running is None or status is None:
            return False
        running[2].gauge(status)
        return any(status.lag.values())

    def _finish(self) -> None:
        with self._changing:
            running, self._running = self._running, None
            if running is not None:
                running[0].close()
