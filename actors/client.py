"""An open store as its caller holds it: the runtime, the clock, and the addressing of requests."""

import os
import weakref
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import TypeVar

from mnemolog.actors.config import Config
from mnemolog.actors.requests.base import Call, Request
from mnemolog.actors.runtimes.base import Runtime
from mnemolog.actors.runtimes.local import LocalRuntime
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import ClosedError, InvalidInputError, MnemologError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.storage import LocalStorage, Storage
from mnemolog.eventlog.store import OpenMode, Store, partition_of
from mnemolog.workers import encoders

R = TypeVar("R")


def storage_at(path: object) -> Storage:
    location = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(location, str) or not location.strip() or "\0" in location:
        raise InvalidInputError(f"a store's path must name a folder, not {path!r:.60}")
    if "://" in location:
        raise InvalidInputError(f"{location} is a URL; a store is a folder on a file system")
    return LocalStorage(location)


class Connection:
    """Shared by the handles on all scopes of one `open`."""

    def __init__(self, storage: Storage, config: Config, mode: OpenMode) -> None:
        encoder = None if config.encoder is None else encoders.choose(config.encoder)
        self.config = config
        self.store = Store(storage, mode, config.partitions)
        hosted = config.changed(clock=None, encoder=None)
        if config.runtime == "ray":
            from mnemolog.actors.runtimes.ray_runtime import RayRuntime

            self._runtime: Runtime = RayRuntime(self.store, hosted, encoder)
        else:
            self._runtime = LocalRuntime(self.store, hosted, encoder)
        self._pid = os.getpid()
        self._closer = weakref.finalize(self, _close_in, self._pid, self._runtime)

    @property
    def is_open(self) -> bool:
        return self._closer.alive and os.getpid() == self._pid

    @property
    def runtime(self) -> Runtime:
        self._require_open()
        return self._runtime

    @property
    def open_store(self) -> Store:
        self._require_open()
        return self.store

    def now(self) -> int:
        moment = datetime.now(UTC) if self.config.clock is None else self.config.clock()
        if isinstance(moment, Real):
            return round(checks.number(moment, "the clock's seconds", 0, times.LATEST // 10**6) * 10**6)
        return times.to_micros(moment, "the clock's time")

    def close(self) -> None:
        self._closer()

    def _require_open(self) -> None:
        if not self._closer.alive:
            raise ClosedError("the store is closed")
        if os.getpid() != self._pid:
            raise ClosedError("this handle was opened before a fork; open the store again in this process")


def _close_in(pid: int, runtime: Runtime) -> None:
    if os.getpid() == pid:
        runtime.close()


class Client:
    """A connection, seen from one scope."""

    def __init__(self, connection: Connection, scope: str) -> None:
        self.connection = connection
        self.scope_name = scope
        self.scope_id = connection.store.scope_id(scope)

    def ask(self, request: Request[R], now: int | None = None) -> R:
        now = self.connection.now() if now is None else now
        results: list[R] = self._send(
            [Call(request, partition_of(self.scope_id), self.scope_id, self.scope_name, now)]
        )
        return results[0]

    def ask_scopes(self, request: Request[R], scope_ids: Iterable[str]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, partition_of(scope_id), scope_id, None, now) for scope_id in scope_ids]
        )

    def ask_partitions(self, requests: Mapping[int, Request[R]]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, number, NO_SCOPE, None, now) for number, request in requests.items()]
        )

    def ask_every_partition(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(dict.fromkeys(self.connection.store.partition_numbers, request))

    def ask_every_engine(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(
            dict.fromkeys(self.connection.runtime.one_partition_of_each_engine, request)
        )

    def _send(self, calls: list[Call]) -> list[R]:
        outcomes = self.connection.runtime.call(calls)
        for outcome in outcomes:
            if isinstance(outcome, MnemologError):
                raise outcome
        return outcomes
