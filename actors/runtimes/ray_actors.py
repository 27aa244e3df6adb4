"""What runs inside Ray's actors: an engine in each partition actor, models in the encoding actors."""

import itertools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from mnemolog.actors.config import Config
from mnemolog.actors.engine import Engine
from mnemolog.actors.requests.base import Call
from mnemolog.eventlog.errors import ClusterError, MnemologError, NotFoundError
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoders import EncoderChoice
from mnemolog.workers.encoding import Encoder, EncodingWorker, Failure, Passage

NAMESPACE = "mnemolog"


class EncodingActor:
    def __init__(self) -> None:
        self._workers: dict[str, EncodingWorker] = {}
        self._lock = threading.Lock()

    def run(self, name: str, encoder: list[Any], method: str, *arguments: Any) -> Any:
        """`encoder` holds a reference, fetched only on first use and after a restart."""
        try:
            with self._lock:
                if name not in self._workers:
                    worker = EncodingWorker(ray.get(encoder[0]))
                    worker.load()
                    self._workers[name] = worker
            return getattr(self._workers[name], method)(*arguments)
        except MnemologError as error:
            return error


class RemoteEmbedder:
    """Hands each call to the next actor of the pool."""

    def __init__(self, pool: Sequence[str], encoder: Encoder) -> None:
        self._actors = itertools.cycle([ray.get_actor(name, NAMESPACE) for name in pool])
        self._name, self._encoder = encoder.name, [ray.put(encoder)]

    def load(self) -> None:
        self._run("load")

    def embed_cue(self, text: str) -> NDArray[np.int8]:
        return np.array(self._run("embed_cue", text))

    def embed(self, passages: Sequence[Passage]) -> list[NDArray[np.int8] | Failure]:
        return list(self._run("embed", passages))

    def _run(self, method: str, *arguments: Any) -> Any:
        try:
            actor = next(self._actors)
            outcome: Any = ray.get(actor.run.remote(self._name, self._encoder, method, *arguments))
        except ray.exceptions.RayError as error:
            raise ClusterError(f"the encoding actor failed: {summary(error)}") from None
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
                    lambda model: RemoteEmbedder(self._pool, model),
                )
            return self._engine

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
