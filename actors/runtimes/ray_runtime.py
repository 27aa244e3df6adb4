"""The Ray runtime: partitions are dealt out to actors, which share a pool of worker actors."""

import contextlib
import pickle
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import ray

from mnemolog.actors.config import Config
from mnemolog.actors.requests.base import Call, Read
from mnemolog.actors.requests.upkeep import UseEncoder
from mnemolog.actors.runtimes.ray_actors import NAMESPACE, PartitionActor, WorkerActor, summary
from mnemolog.actors.runtimes.ray_start import ensure_ray
from mnemolog.eventlog.errors import ClusterError, CommitUnknownError, InvalidInputError, MnemologError
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoders import EncoderChoice

# Reserving CPUs can deadlock a small cluster. Retries are safe, since every write carries a token.
_ACTOR_OPTIONS: dict[str, Any] = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": 5}
_CALLS_AT_ONCE = 32
_CLOSE_SECONDS = 60


class RayRuntime:
    def __init__(self, store: Store, config: Config, encoder: EncoderChoice | None) -> None:
        ensure_ray(config.ray_address)
        self._actors: list[Any] = []
        self._pool: list[Any] = []
        self._migrated: list[Any] = []  # a reference to the encoder, once it is not the actors' first one
        try:
            self._start(store, config, encoder)
        except BaseException:
            self.close()
            raise

    @property
    def one_partition_of_each_engine(self) -> Sequence[int]:
        return range(1, len(self._actors) + 1)

    def call(self, calls: Sequence[Call]) -> list[Any]:
        shares: defaultdict[int, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            shares[(call.partition - 1) % len(self._actors)].append(index)
        sent = [
            (indices, self._send(self._actors[owner], [_with_token(calls[index]) for index in indices]))
            for owner, indices in shares.items()
        ]
        outcomes: list[Any] = [None] * len(calls)
        for indices, reply in sent:
            results = _receive(
                reply, reads_only=all(isinstance(calls[index].request, Read) for index in indices)
            )
            for position, index in enumerate(indices):
                outcomes[index] = results if isinstance(results, MnemologError) else results[position]
        for call, outcome in zip(calls, outcomes, strict=True):
            if isinstance(call.request, UseEncoder) and not isinstance(outcome, MnemologError):
                self._migrated = [ray.put(call.request.choice)]
        return outcomes

    def close(self) -> None:
        if not ray.is_initialized():
            return
        with contextlib.suppress(Exception):  # an actor that is gone has nothing left to finish
            ray.get([actor.close.remote() for actor in self._actors], timeout=_CLOSE_SECONDS)
        for actor in (*self._actors, *self._pool):
            with contextlib.suppress(Exception):
                ray.kill(actor)

    def _start(self, store: Store, config: Config, encoder: EncoderChoice | None) -> None:
        # Owners find the pool by name: Ray can't promise to restart an actor that was given handles.
        names = [f"worker-{store.id}-{secrets.token_hex(4)}" for _ in range(config.encoder_workers)]
        for name in names:
            options = {"name": name, "namespace": NAMESPACE, "max_concurrency": 4, **_ACTOR_OPTIONS}
            self._pool.append(ray.remote(WorkerActor).options(**options).remote())
        owner = ray.remote(PartitionActor).options(max_concurrency=_CALLS_AT_ONCE, **_ACTOR_OPTIONS)
        for _ in range(min(config.partition_actors, store.partitions)):
            with _pickling():
                self._actors.append(owner.remote(store.storage, store.id, config, encoder, names))
        for reply in [self._send(actor, []) for actor in self._actors]:
            if isinstance(error := _receive(reply, reads_only=True), MnemologError):
                raise error

    def _send(self, actor: Any, calls: list[Call]) -> Any:
        if not ray.is_initialized():  # or Ray would start itself, with its defaults
            raise ClusterError("Ray was shut down; open the store again")
        with _pickling():
            return actor.call.remote(calls, self._migrated)


@contextlib.contextmanager
def _pickling() -> Iterator[None]:
    try:
        yield
    except (TypeError, pickle.PicklingError) as error:
        raise InvalidInputError(
            f"on Ray, the encoder and the extractor must be picklable: {error.__cause__ or error}"
        ) from None


def _with_token(call: Call) -> Call:
    return call if isinstance(call.request, Read) else call._replace(token=secrets.token_bytes(12))


def _receive(reply: Any, reads_only: bool) -> Any:
    try:
        return ray.get(reply)
    except ray.exceptions.RayError as error:
        if reads_only:
            return ClusterError(f"a partition actor failed: {summary(error)}")
        return CommitUnknownError(
            f"a partition actor failed, perhaps after storing the write: {summary(error)}"
        )
