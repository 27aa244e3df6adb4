"""The partition actor: an engine, and a count of the handles that keep it alive."""

import gc
import os
import pickle
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import ray

from mnemolog.actors.engine.engine import Engine
from mnemolog.actors.engine.status import OwnerStatus, status_of
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.recall import RecallQuery
from mnemolog.actors.requests.upkeep import CountScope
from mnemolog.actors.runtimes.gate import Gate
from mnemolog.actors.runtimes.ray_actors import BULK, STATUS, Settings, SharedActor
from mnemolog.actors.runtimes.ray_balancing import Balancer
from mnemolog.actors.runtimes.ray_groups import ActorGroup
from mnemolog.actors.runtimes.ray_hosts import this_node
from mnemolog.actors.runtimes.ray_metrics import Metrics
from mnemolog.actors.runtimes.ray_pools import Pools
from mnemolog.actors.runtimes.ray_store_probe import StoreProbe
from mnemolog.actors.runtimes.store_watch import Move, Stranded
from mnemolog.eventlog.errors import IoError, MnemologError
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.workers.encoding.encoders import EncoderChoice

# Loaded scopes are millions of long-lived objects. By default, looking them over takes a sixth of the time.
_COLLECT_AFTER = (50_000, 20, 10)
_DRAIN = 1 / 5  # of `actor_timeout`: how long a call may take for a move to wait for it


class Assignment(NamedTuple):
    group: ActorGroup
    owner: int
    partitions: list[int]
    encoder: EncoderChoice | None


class NotStarted:
    """A new actor's answer to calls. Ray would ignore the arguments of all its makers but the first."""


class Later:
    """The answer to a read that would make other callers in its message wait. It is sent again, alone."""


Answer = list[Any] | NotStarted | Move


class _Recalls(list[Any]):
    """Many small objects, for the standard pickler. Ray's own runs Python code for each that it meets."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (pickle.dumps(list(self), pickle.HIGHEST_PROTOCOL),)


class PartitionActor(SharedActor):
    def __init__(self, settings: Settings) -> None:
        self._running: tuple[Engine, Assignment, Metrics] | None = None
        gc.set_threshold(*_COLLECT_AFTER)
        self._holders: set[str] = set()
        self._inherited: list[str] = []  # scopes in which the owner before this one left work undone
        self._balancer: Balancer | None = None
        self._gate = Gate()
        self._leaving: Move | None = None
        self._changing = threading.Lock()
        self._leaving_lock, self._inheriting = threading.Lock(), threading.Lock()
        super().__init__(settings)

    def start(self, assignment: Assignment, store: StoreProbe) -> MnemologError | Move | None:
        """Reads no partition: scopes are loaded as they are used."""
        self._watch_store(store.storage)
        try:
            with self._in_use(), self._changing:
                opened, (group, index, _, encoder) = store.confirmed(), assignment
                if self._running is None and self._leaving is None:
                    engine = Engine(opened, group.config, encoder, Pools(group, index))
                    self._take_over(opened, group, index)
                    self._running = engine, assignment, Metrics(opened.id, index)
        except MnemologError as error:
            return self._move_after([error]) or error
        return self._leaving

    def call(self, calls: Sequence[Call], holder: str | None) -> Answer:
        return self._call(calls, holder)

    @ray.method(concurrency_group=BULK)
    def call_in_turn(self, calls: Sequence[Call], holder: str | None) -> Answer:
        outcomes = self._call(calls, holder)
        if isinstance(outcomes, list) and all(isinstance(call.request, RecallQuery) for call in calls):
            return _Recalls(outcomes)
        return outcomes

    def call_what_is_ready(self, calls: Sequence[Call], holder: str | None) -> Answer:
        if (running := self._running) is None:
            return self._leaving or NotStarted()
        behind = [running[0].background.is_behind(call.scope_id) for call in calls]
        outcomes = self._call([call for call, waits in zip(calls, behind, strict=True) if not waits], holder)
        if not isinstance(outcomes, list):
            return outcomes
        answered = iter(outcomes)
        return [Later() if waits else next(answered) for waits in behind]

    def _call(self, calls: Sequence[Call], holder: str | None) -> Answer:
        if holder is not None:
            self._holders.add(holder)
        if isinstance(verdict := self._store_watch and self._store_watch.verdict, Stranded):
            return [IoError(verdict.reason)] * len(calls)
        if isinstance(verdict, Move):
            return verdict
        if wish := self._balancer and self._balancer.take_wish():
            self._leave(wish)
        with self._gate.passing() as is_open:
            if not is_open:
                return self._left()
            if (running := self._running) is None:
                return NotStarted()
            engine, _, metrics = running
            with self._in_use():
                started = time.perf_counter()
                if self._inherited and calls:
                    self._load_inherited(engine, calls[0].now)
                outcomes = engine.call(calls)
                metrics.count(calls, outcomes, time.perf_counter() - started)
        return self._move_after(outcomes) or outcomes

    def _leave(self, wish: Move) -> None:
        """Finish the calls under way, and stop. If one of them is slow, the move is put off."""
        with self._leaving_lock:
            if self._leaving is None and self._gate.close(self._settings.timeout_seconds * _DRAIN):
                try:
                    self._hand_over()
                    self._finish()
                finally:
                    self._leaving = wish

    def _left(self) -> Move:
        """Given only once the snapshots are saved, since whoever gets it ends this process."""
        with self._leaving_lock:
            assert self._leaving is not None
            return self._leaving

    def _hand_over(self) -> None:
        if (running := self._running) is not None:
            waiting = {*self._inherited}.union(
                *(loop.scopes_with_work() for loop in running[0].background.loops)
            )
            self._settings.hosts.put(self._handover_key, [sorted(self._holders), sorted(waiting)])

    def _take_over(self, store: Store, group: ActorGroup, index: int) -> None:
        group.hosts.settle(group.name, index, this_node())
        if handover := group.hosts.get(self._handover_key):
            self._holders.update(handover[0])
            self._inherited = handover[1]
            group.hosts.forget(self._handover_key)
        if self._balancer is None:
            self._balancer = Balancer(store, group, index)
            threading.Thread(target=self._balancer.run, name="mnemolog-balancer", daemon=True).start()

    @property
    def _handover_key(self) -> str:
        return f"{self._settings.name}/handover"

    def _load_inherited(self, engine: Engine, now: int) -> None:
        """At the first call, since an engine has no clock. A scope's work is found as it loads."""
        with self._inheriting:
            engine.call([Call(CountScope(), partition_of(one), one, None, now) for one in self._inherited])
            self._inherited = []

    @ray.method(concurrency_group=STATUS)
    def status(self) -> OwnerStatus | None:
        if (status := self._status()) is None or self._store_watch is None:
            return None
        return replace(status, problem=self._store_watch.checked_problem())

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
        return status_of(
            engine, f"{group.name[:8]}/partition-{index}", this_node()[:8], os.getpid(), partitions
        )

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
