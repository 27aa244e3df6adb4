"""The engine: it takes calls, and knows nothing of the runtime that hosts it."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar, cast

from mnemolog.actors.background.hosting import Host, Pooled, in_process
from mnemolog.actors.background.loop import Stage
from mnemolog.actors.background.outbox import Outbox
from mnemolog.actors.background.scheduler import Background
from mnemolog.actors.config import Config
from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.compactor import Compactor
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.lineage_index import LineageIndex
from mnemolog.actors.engine.partition import Partition
from mnemolog.actors.engine.purge_eviction import PurgeEviction
from mnemolog.actors.engine.reads import answers
from mnemolog.actors.engine.scope_cache import ScopeCache
from mnemolog.actors.engine.snapshots.keeper import Snapshots
from mnemolog.actors.requests.base import Command, Operation, OwnerRequest, Read
from mnemolog.actors.requests.calls import Call, attempt, raising
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.errors import MnemologError
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.storage import ReadOnlyStorage, Storage
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.projections.scope import Scope
from mnemolog.workers.encoding.encoders import EncoderChoice

R = TypeVar("R")
_Runner = Callable[[Partition, list[tuple[Call, Any]]], list[Any]]


@dataclass(frozen=True, slots=True)
class _Staged(Command[None]):
    stage: Stage

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        self.stage(scope, transaction)


class Engine:
    """Owns some partitions. Requests see it as an `Owner`, and background loops as `Scopes`."""

    def __init__(
        self,
        store: Store,
        config: Config,
        encoder: EncoderChoice | None,
        host: Host,
        control_log: ControlLog | None = None,
    ) -> None:
        self.store = store
        self.config = config
        self.scope_cache = ScopeCache(config.memory_budget)
        self._compactor = Compactor(config.compact_after_segments)
        self.control_log = control_log or ControlLog(store, self._compactor)
        self.snapshots = Snapshots(store.storage, self.control_log, config.snapshot_after_events)
        self.lineage = LineageIndex(store)
        outbox = Outbox(None if isinstance(store.storage, ReadOnlyStorage) else self.call)
        self.background = Background(self, store.media, encoder, host, outbox)
        reader = ScopeReader(store.storage, store.line, config)
        self._consolidator = host("consolidation", reader) if config.consolidation_workers else None
        self._latest_now = 0  # workers' results are stamped with the time of the latest call
        self._partitions: dict[int, Partition] = {}
        self._lock = threading.Lock()
        self.purge_eviction = PurgeEviction(self.control_log, self.lineage, self.partitions_in_use)

    def partition(self, number: int) -> Partition:
        with self._lock:
            if number not in self._partitions:
                self._partitions[number] = Partition(
                    number,
                    self.store,
                    self.config,
                    self.control_log,
                    self._compactor,
                    self.scope_cache,
                    self.background.notice,
                    self.snapshots,
                )
            return self._partitions[number]

    def partitions_in_use(self) -> list[Partition]:
        """The partitions that have been opened so far."""
        with self._lock:
            return list(self._partitions.values())

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value. A partition's calls keep their order.

        A run of commands shares a commit, and a run of reads shares a check of the log's head.
        """
        with self.background.one_deadline():
            return self._call(calls)

    def _call(self, calls: Sequence[Call]) -> list[Any]:
        outcomes: list[Any] = [None] * len(calls)
        by_partition: defaultdict[int, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            by_partition[call.partition].append(index)
            self._latest_now = call.now
        for number, indices in by_partition.items():
            partition = self.partition(number)
            for runner, run in groupby(indices, lambda index: self._runner(calls[index])):
                for step in self._steps(calls, run):
                    results = self._run(partition, runner, [calls[index] for index in step])
                    for index, result in zip(step, results, strict=True):
                        outcomes[index] = result
                    self._make_room(partition)
        return outcomes

    def ask(self, *calls: Call) -> list[Any]:
        return raising(self.call(calls))

    def ask_consolidator(self, call: Call) -> Any:
        if isinstance(worker := self._consolidator, Pooled):
            return worker.on(call.partition, "ask", call)  # the one that has the scope loaded already
        return self.ask(call)[0]

    def catch_up(self, call: Call) -> None:
        self.peek(call, id)

    def catch_up_loaded(self, partition: int, scope_ids: Iterable[str]) -> None:
        with self.partition(partition).reading() as scope_of:
            for scope_id in filter(self.scope_cache.__contains__, scope_ids):
                scope_of(scope_id)

    def peek(self, call: Call, look: Callable[[Scope], R]) -> R:
        with self.partition(call.partition).reading() as scope_of:
            return look(scope_of(call.scope_id).at(call.now))

    @contextlib.contextmanager
    def holding(self, scope_id: str) -> Iterator[Scope]:
        with (partition := self.partition(partition_of(scope_id))).reading() as scope_of:
            yield scope_of(scope_id)
        self._make_room(partition)

    def record(self, stages: Sequence[tuple[str, Stage]]) -> list[Any]:
        return self.call(
            [Call(_Staged(stage), partition_of(one), one, None, self._latest_now) for one, stage in stages]
        )

    def unload(self, partition: int, scope_ids: Iterable[str] | None = None) -> None:
        if scope_ids is None:
            self.partition(partition).reload()
        for scope_id in scope_ids or ():
            self.partition(partition).unload(scope_id)

    def wait_for_files(self) -> None:
        self._compactor.wait()
        self.snapshots.wait()

    def close(self) -> None:
        self.purge_eviction.stop()
        self.background.close()
        for partition in self.partitions_in_use():
            partition.save()
        self.snapshots.close()
        self._compactor.close()
        dropped_branches.sweep_if_own(self.store, self.control_log)
        self._partitions.clear()  # a closed handle may be kept, and hears of no later purge
        self.lineage.clear()

    def _make_room(self, used: Partition) -> None:
        """Call after using a partition's scopes, with no lock held."""
        for scope_id in used.account():
            self.partition(partition_of(scope_id)).unload(scope_id)
        self.purge_eviction.follow(used.control)

    def _steps(self, calls: Sequence[Call], run: Iterator[int]) -> Iterator[list[int]]:
        """A run is cut where it would load more scopes at once than the memory budget has room for."""
        step: list[int] = []
        missing: set[str] = set()
        for index in run:
            if (scope_id := calls[index].scope_id) not in self.scope_cache and scope_id not in missing:
                if missing and len(missing) >= self.scope_cache.load_allowance:
                    yield step
                    step, missing = [], set()
                missing.add(scope_id)
            step.append(index)
        yield step

    def _run(self, partition: Partition, runner: _Runner, calls: list[Call]) -> list[Any]:
        with self.control_log.head_checks.sharing():
            if len(calls) > 1 and not isinstance(calls[0].request, Operation):
                attempt(partition.load, (call.scope_id for call in calls))  # each call meets its own error
            outcomes = [attempt(cast(OwnerRequest[Any], call.request).prepare, self, call) for call in calls]
            ready = [index for index, one in enumerate(outcomes) if not isinstance(one, MnemologError)]
            pairs = [(calls[index], outcomes[index]) for index in ready]
            results = attempt(runner, partition, pairs) if ready else []
        for position, index in enumerate(ready):
            outcomes[index] = results if isinstance(results, MnemologError) else results[position]
        return outcomes

    def _runner(self, call: Call) -> _Runner:
        if isinstance(call.request, Command):
            return self._commit
        return self._read if isinstance(call.request, Read) else self._operate

    def _commit(self, partition: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        return partition.submit([call._replace(prepared=prepared) for call, prepared in ready])

    def _read(self, partition: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        with partition.reading() as scope_of:
            return answers(ready, scope_of, partition.signature_pool)

    def _operate(self, _: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        def run(call: Call) -> Any:
            assert isinstance(call.request, Operation)
            return call.request.run(self, call)

        with self.control_log.head_checks.sharing(False):
            return [attempt(run, call) for call, _ in ready]


class ScopeReader:
    """A worker that folds scopes from the store itself, and so takes no time from their owner."""

    def __init__(self, storage: Storage, line: Line, config: Config) -> None:
        self._line = line
        self.storage, self._config = storage, config

    def load(self) -> None:
        self._engine = reading_engine(Store(self.storage, line=self._line), self._config)

    def ask(self, call: Call) -> Any:
        return self._engine.ask(call)[0]


def reading_engine(store: Store, config: Config) -> Engine:
    """An engine that runs beside the owners, and leaves all background work to them."""
    device = "cpu" if config.device == "cpu" else "auto"  # it may run on a node without a GPU
    return Engine(store, config.changed(background=False, extractor=None, device=device), None, in_process)
