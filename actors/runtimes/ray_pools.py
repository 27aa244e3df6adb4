"""Pools of worker actors. A pool starts with its first job, and holds nothing that can't be made again."""

import functools
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from mnemolog.actors.background.hosting import Pooled
from mnemolog.actors.config import Role
from mnemolog.actors.engine.engine import ScopeReader
from mnemolog.actors.runtimes.ray_actors import Settings, SharedActor
from mnemolog.actors.runtimes.ray_groups import ActorGroup
from mnemolog.actors.runtimes.ray_links import Link, Sent
from mnemolog.actors.runtimes.store_watch import Move
from mnemolog.eventlog.errors import ClusterError, MnemologError

W = TypeVar("W")

_ROLES: dict[str, Role] = {"extractor": "extraction", "consolidation": "consolidation", "bams": "bams"}
_LOAD_ATTEMPTS = 3  # the first may only find that the actor is new


class _NotLoaded:
    """A new actor's answer to a job for a worker that it has not been given yet."""


class WorkerActor(SharedActor):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._workers: dict[str, Any] = {}
        self._loading = threading.Lock()

    def load(self, name: str, worker: Any) -> MnemologError | Move | None:
        if isinstance(worker, ScopeReader):
            self._watch_store(worker.storage)
        with self._in_use(), self._loading:
            try:
                if name not in self._workers:
                    getattr(worker, "load", lambda: None)()
                    self._workers[name] = worker
            except MnemologError as error:
                return self._move_after([error]) or error
        return None

    def run(self, name: str, method: str, arguments: tuple[Any, ...]) -> Any:
        if name not in self._workers:
            return _NotLoaded()
        with self._in_use():
            try:
                return getattr(self._workers[name], method)(*arguments)
            except MnemologError as error:
                return self._move_after([error]) or error


class Pools:
    """A `Host`. The first part of a worker's name says which pool runs it; the default is the encoders'."""

    def __init__(self, group: ActorGroup, first: int) -> None:
        self._group, self._first = group, first

    def __call__(self, name: str, worker: W, /) -> W:
        role: Role = next((role for start, role in _ROLES.items() if name.startswith(start)), "encoder")
        size = getattr(self._group.config, f"{role}_workers")
        links = [self._group.link(WorkerActor, role, index) for index in range(size)]
        return cast(W, _Pool(links, self._first, name, worker))


class _Pool(Pooled):
    """Hands each method call to the next actor."""

    def __init__(self, links: list[Link], first: int, name: str, worker: object) -> None:
        self._links, self._turns = links, itertools.count(first)
        self._name, self._worker = name, worker

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._run, method)

    def on(self, place: int, method: str, *arguments: Any) -> Any:
        link = self._links[place % len(self._links)]
        return self._receive(link, link.send("run", self._name, method, arguments))

    def spread(self, method: str, items: Sequence[Any]) -> list[Any]:
        count, sent = min(len(self._links), len(items)), []
        for part in range(count):
            link = self._links[next(self._turns) % len(self._links)]
            share = items[len(items) * part // count : len(items) * (part + 1) // count]
            sent.append((link, link.send("run", self._name, method, (share,))))
        return [result for pair in sent for result in self._receive(*pair)]

    def _run(self, method: str, *arguments: Any) -> Any:
        return self.on(next(self._turns), method, *arguments)

    def _receive(self, link: Link, sent: Sent) -> Any:
        for _ in range(_LOAD_ATTEMPTS):
            outcome = link.receive(sent)
            if (
                isinstance(outcome, _NotLoaded)
                and (outcome := link.ask("load", self._name, self._worker)) is None
            ):
                sent = link.send(sent.method, *sent.arguments)
            elif isinstance(outcome, MnemologError):
                raise outcome
            else:
                return outcome
        raise ClusterError(f"the process of worker {self._name!r} died {_LOAD_ATTEMPTS} times on one job")
