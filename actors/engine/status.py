"""The status of a running store: partition owners, log heads and background lag."""

import resource
import socket
import sys
from dataclasses import dataclass, field

from mnemolog.actors.background.jobs import FailedJob, without_message
from mnemolog.actors.engine.engine import Engine
from mnemolog.eventlog.store import Store, log_name


@dataclass(frozen=True, slots=True)
class OwnerStatus:
    """The status of one engine. It covers only the scopes that were used since it started."""

    name: str
    answering: bool = True
    node: str = ""
    pid: int = 0
    partitions: list[int] = field(default_factory=list)
    scopes_loaded: int = 0
    memory_bytes: int = 0
    memory_budget: int = 0
    evictions: int = 0
    process_bytes: int = 0  # the peak of its resident memory
    lag: dict[str, int] = field(default_factory=dict)  # episodes that wait, by job
    failed: list[FailedJob] = field(default_factory=list)  # with only the type of each error
    host: str = ""
    problem: str | None = None  # why it can't serve now
    replaced: str | None = None  # why the owner before it ended


@dataclass(frozen=True, slots=True)
class StoreStatus:
    """The heads of a store's logs, and the state of each partition owner."""

    store_id: str
    location: str
    heads: dict[str, int]  # the number of events in each log
    owners: list[OwnerStatus]
    avoided_hosts: dict[str, str] = field(default_factory=dict)  # why each gets no new actor, by hostname


def status_of(engine: Engine, name: str, node: str, pid: int, partitions: list[int]) -> OwnerStatus:
    scope_cache = engine.scope_cache
    return OwnerStatus(
        name=name,
        node=node,
        pid=pid,
        partitions=partitions,
        scopes_loaded=len(scope_cache),
        memory_bytes=scope_cache.bytes,
        memory_budget=scope_cache.budget_bytes,
        evictions=scope_cache.evictions,
        process_bytes=peak_process_bytes(),
        lag={loop.name: loop.lag for loop in engine.background.loops},
        failed=[without_message(job) for job in engine.background.failures()],
        host=socket.gethostname(),
    )


def peak_process_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def store_status(store: Store, owners: list[OwnerStatus], avoided_hosts: dict[str, str]) -> StoreStatus:
    heads = {}
    for number in store.log_numbers:
        log = store.log(number)
        log.refresh()
        heads[log_name(number)] = log.head.seq
    return StoreStatus(store.id, store.storage.location, heads, owners, avoided_hosts)
