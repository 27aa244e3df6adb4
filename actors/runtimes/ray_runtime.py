"""The Ray runtime: it carries calls to the partition actors of a group, which many drivers may share."""

import contextlib
import functools
import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import ray

from mnemolog.actors.config import Config
from mnemolog.actors.engine.status import OwnerStatus
from mnemolog.actors.requests.base import Operation, Read, is_portable
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.upkeep import Flush, ListScopes, UseEncoder
from mnemolog.actors.runtimes import ray_groups, ray_status, ray_tasks
from mnemolog.actors.runtimes.batching import Batcher
from mnemolog.actors.runtimes.ray_actors import kill
from mnemolog.actors.runtimes.ray_groups import ActorGroup, actors_of, uses_gpu
from mnemolog.actors.runtimes.ray_links import Sent
from mnemolog.actors.runtimes.ray_owner import Assignment, Later, NotStarted, PartitionActor
from mnemolog.actors.runtimes.ray_start import ensure_ray, started_here
from mnemolog.actors.runtimes.ray_store_probe import probing, require_on_every_node
from mnemolog.eventlog.errors import ClusterError, CommitUnknownError, IoError, MnemologError
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoding.encoders import EncoderChoice

_BULK_CALLS = 100
_CLOSE_SECONDS = 60
_START_ATTEMPTS = 3
_TOKEN_BYTES = 12


def connect(store: Store, config: Config, encoder: EncoderChoice | None, encoder_name: str) -> "RayRuntime":
    """Join the store's actor group, or start one."""
    ensure_ray(config.ray_address)
    if any(config.worker_gpus.values()) and started_here() and not ray_groups.resources().get("GPU"):
        raise ClusterError("worker_gpus asks for a GPU, and Ray finds none on this machine")
    runtime = RayRuntime(store, ActorGroup.of(store, config, encoder_name), encoder, secrets.token_hex(8))
    try:
        runtime.start()
    except BaseException:
        runtime.close()
        raise
    return runtime


def _borrow(group: ActorGroup, encoder: EncoderChoice | None, store: Store) -> "RayRuntime":
    if not ray.is_initialized() and group.config.ray_address in (None, "local"):
        raise ClusterError("this handle was opened on Ray, and this process is not connected to that Ray")
    ensure_ray(group.config.ray_address)
    return RayRuntime(store, group, encoder, None)


class RayRuntime:
    def __init__(
        self, store: Store, group: ActorGroup, encoder: EncoderChoice | None, holder: str | None
    ) -> None:
        """Without a `holder` this is a copy, which neither keeps the actors alive nor stops them."""
        self._store, self._group, self._encoder, self._holder = store, group, encoder, holder
        self._on_disk = isinstance(store.storage, LocalStorage)
        owners = range(group.owners)
        self._links = [group.link(PartitionActor, "partition", index) for index in owners]
        # Writes and reads are merged apart, since an owner gives each run of writes a commit of its own.
        self._batchers = {
            (owner, reads): Batcher(functools.partial(self._ask, owner))
            for owner in owners
            for reads in (False, True)
        }

    @property
    def one_partition_of_each_engine(self) -> Sequence[int]:
        return range(1, len(self._links) + 1)

    def call(self, calls: Sequence[Call]) -> list[Any]:
        if not calls:
            return []
        first = calls[0].request
        if is_portable(calls):
            return ray_tasks.run_all(self._store, self._group.config, calls)
        calls = _with_tokens(calls)
        shares = self._shares(calls)
        if len(shares) == 1 and not isinstance(first, Operation):
            return self._merged(shares[0][0], calls)
        replies = [self._post(owner, [calls[index] for index in indices]) for owner, indices in shares]
        outcomes: list[Any] = [None] * len(calls)
        for (_, indices), reply in zip(shares, replies, strict=True):
            for index, outcome in zip(indices, reply(), strict=True):
                outcomes[index] = outcome
        if isinstance(first, UseEncoder) and not all(isinstance(one, MnemologError) for one in outcomes):
            self._encoder = first.choice
        return outcomes

    def may_have_gpu(self) -> bool:
        return self._group.config.device != "cpu" and uses_gpu(self._group.config, "partition")

    def factory(self) -> Callable[[Store], "RayRuntime"]:
        return functools.partial(_borrow, self._group, self._encoder)

    def owners(self) -> list[OwnerStatus]:
        return ray_status.owners_of(self._store, self._group.config.actor_timeout.total_seconds())

    def avoided_hosts(self) -> dict[str, str]:
        return ray_status.avoided_hosts_of(self._store)

    def close(self) -> None:
        """Release the actor group. The last handle to do so stops its actors."""
        if self._holder is None or not ray.is_initialized():
            return
        with contextlib.suppress(Exception):  # an actor that is gone has nothing left to finish
            actors = actors_of(self._store.id, self._group.name)
            owners = [actor for name, actor in actors.items() if "/partition-" in name]
            replies = [actor.release.remote(self._holder) for actor in owners]
            _, busy = ray.wait(replies, num_returns=len(replies), timeout=_CLOSE_SECONDS)
            if not busy and False not in map(ray_status.if_ready, replies):  # a busy one ends once it is idle
                for actor in actors.values():
                    kill(actor)
                self._group.hosts.forget(f"{self._group.name}/")

    def start(self) -> None:
        with probing(self._store) as seen:
            require_on_every_node(seen, self._group.config.actor_timeout.total_seconds())
            sent = [
                link.send("start", self._assignment(index), seen) for index, link in enumerate(self._links)
            ]
            outcomes = [link.receive(one) for link, one in zip(self._links, sent, strict=True)]
        if error := next(filter(None, outcomes), None):
            raise error
        for reply in [self._post(owner, []) for owner in range(len(self._links))]:
            reply()  # each now knows of this handle

    def _shares(self, calls: Sequence[Call]) -> list[tuple[int, list[int]]]:
        """The owner of each message, and which of the calls it carries.

        A large batch goes partition by partition, so that owners work while the caller packs and unpacks.
        So does any batch on object storage, where each partition spends most of its time waiting.
        """
        owners = len(self._links)
        apart = not self._on_disk or len(calls) >= _BULK_CALLS * self._store.partitions
        shares: defaultdict[int, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            shares[call.partition - 1 if apart else (call.partition - 1) % owners].append(index)
        return [(key % owners, indices) for key, indices in sorted(shares.items())]

    def _assignment(self, owner: int) -> Assignment:
        partitions = list(self._store.partition_numbers[owner :: len(self._links)])
        return Assignment(self._group, owner, partitions, self._encoder)

    def _merged(self, owner: int, calls: Sequence[Call]) -> list[Any]:
        outcomes = self._batchers[owner, isinstance(calls[0].request, Read)].call(calls)
        return self._ask(owner, list(calls)) if Later in map(type, outcomes) else outcomes

    def _ask(self, owner: int, calls: list[Call], merged: bool = False) -> list[Any]:
        try:
            if merged and isinstance(calls[0].request, Read):
                return self._receive(
                    owner, calls, self._links[owner].send("call_what_is_ready", calls, self._holder)
                )
            reply = self._post(owner, calls)
        except MnemologError as error:
            return [error] * len(calls)
        return reply()

    def _post(self, owner: int, calls: list[Call]) -> Callable[[], list[Any]]:
        return functools.partial(self._receive, owner, calls, self._send(owner, calls))

    def _send(self, owner: int, calls: list[Call]) -> Sent:
        bulk = self._on_disk and len(calls) > _BULK_CALLS // 2 and not isinstance(calls[0].request, Operation)
        return self._links[owner].send("call_in_turn" if bulk else "call", calls, self._holder)

    def _receive(self, owner: int, calls: list[Call], sent: Sent) -> list[Any]:
        try:
            outcomes = self._answer(owner, calls, sent)
        except MnemologError as error:
            return [_in_doubt(call, error) for call in calls]
        if not self._links[owner].has_replaced(sent):
            return outcomes
        # That this owner stored nothing says nothing of the one before it.
        return [
            _in_doubt(call, one) if isinstance(one, IoError) else one
            for call, one in zip(calls, outcomes, strict=True)
        ]

    def _answer(self, owner: int, calls: list[Call], sent: Sent) -> list[Any]:
        link = self._links[owner]
        for _ in range(_START_ATTEMPTS):
            outcomes: list[Any] | NotStarted = link.receive(sent)
            if not isinstance(outcomes, NotStarted):
                return outcomes
            with probing(self._store) as seen:
                if error := link.ask("start", self._assignment(owner), seen):
                    raise error
            sent = link.send(sent.method, *sent.arguments)
        raise ClusterError(f"partition actor {owner} died {_START_ATTEMPTS} times on one call")


def _in_doubt(call: Call, error: MnemologError) -> MnemologError:
    """The error for a call that an owner may have carried out."""
    if isinstance(call.request, Read | Flush | ListScopes) or isinstance(error, CommitUnknownError):
        return error
    return CommitUnknownError(f"the write may or may not be stored: {error}")


def _with_tokens(calls: Sequence[Call]) -> Sequence[Call]:
    if all(isinstance(call.request, Read) for call in calls):
        return calls
    random = os.urandom(_TOKEN_BYTES * len(calls))
    return [
        call._replace(token=call.token or random[index * _TOKEN_BYTES : (index + 1) * _TOKEN_BYTES])
        for index, call in enumerate(calls)
    ]
