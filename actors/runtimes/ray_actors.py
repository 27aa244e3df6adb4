"""What runs inside Ray's actors: an engine in each partition actor, models in the worker actors."""

import functools
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import ray

from mnemolog.actors.config import Config
from mnemolog.actors.engine import Engine
from mnemolog.actors.requests.base import Call
from mnemolog.eventlog.errors import ClusterError, MnemologError, NotFoundError
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoders import EncoderChoice

NAMESPACE = "mnemolog"


W = TypeVar("W")


class WorkerActor:
    def __init__(self) -> None:
        self._workers: dict[str, Any] = {}
        self._lock = threading.Lock()

    def run(self, name: str, worker: list[Any], method: str, *arguments: Any) -> Any:
        """`worker` holds a reference, fetched only on first use and after a restart."""
        try:
            with self._lock:
                if name not in self._workers:
                    fetched: Any = ray.get(worker[0])
                    fetched.load()
                    self._workers[name] = fetched
            return getattr(self._workers[name], method)(*arguments)
        except MnemologError as error:
            return error


class _RemoteWorker:
    """Hands each method call to the next actor of the pool."""

    def __init__(self, pool: Sequence[str], name: str, worker: object) -> None:
        self._actors = itertools.cycle([ray.get_actor(actor, NAMESPACE) for actor in pool])
        self._name, self._worker = name, [ray.put(worker)]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._run, method)

    def _run(self, method: str, *arguments: Any) -> Any:
        try:
            outcome: Any = ray.get(
                next(self._actors).run.remote(self._name, self._worker, method, *arguments)
            )
        except ray.exceptions.RayError as error:
            raise ClusterError(f"a worker actor failed: {summary(error)}") from None
        if isinstance(outcome, MnemologError):
            raise outcome
        return outcome


class PartitionActor:
    def __init__(
        self,
        storage: Storage,
        store_id: str,
        config: Config,
        encoder: EncoderChoice | None,
        pool: Sequence[str],
    ) -> None:
        # A restart runs only this, while calls use up their retries: so nothing is read here.
        self._storage, self._store_id, self._config = storage, store_id, config
        self._encoder, self._pool = encoder, pool
        self._engine: Engine | None = None
        self._lock = threading.Lock()

    def call(self, calls: Sequence[Call], migrated: list[Any]) -> list[Any] | MnemologError:
        try:
            return self._started(migrated).call(calls)
        except MnemologError as error:
            return error

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()

    def _started(self, migrated: list[Any]) -> Engine:
        with self._lock:
            if self._engine is None:
                self._engine = Engine(
                    self._shared_store(),
                    self._config,
                    ray.get(migrated[0]) if migrated else self._encoder,
                    self._host,
                )
            return self._engine

    def _host(self, name: str, worker: W, /) -> W:
        return cast(W, _RemoteWorker(self._pool, name, worker))

    def _shared_store(self) -> Store:
        try:
            store = Store(self._storage)
        except NotFoundError:
            store = None
        if store is None or store.id != self._store_id:
            raise ClusterError(
                f"{self._storage.location} is not the same folder on every node of the Ray cluster"
            )
        return store


def summary(error: Exception) -> str:
    """Ray's errors carry whole tracebacks; their last line has the cause."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]
