"""The engine: it takes calls, and knows nothing of the runtime that hosts it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

from mnemolog.actors.chores import ChoreLoop
from mnemolog.actors.compactor import Compactor
from mnemolog.actors.config import Config
from mnemolog.actors.control_log import ControlLog
from mnemolog.actors.encoding import Encoding
from mnemolog.actors.erasure.eviction import PurgeEviction
from mnemolog.actors.extraction import RULES_PER_SECOND, Extracting
from mnemolog.actors.genealogy import Genealogy
from mnemolog.actors.hosting import Host, in_process
from mnemolog.actors.media.encoding import MediaEncoding
from mnemolog.actors.outbox import Outbox
from mnemolog.actors.partition import Partition
from mnemolog.actors.requests.base import Call, Command, Operation, Read
from mnemolog.actors.residents import Residents
from mnemolog.actors.snapshots.keeper import Snapshots
from mnemolog.eventlog.errors import MnemologError
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.projections.scope import Scope
from mnemolog.workers.encoders import EncoderChoice

R = TypeVar("R")
_Runner = Callable[[Partition, list[tuple[Call, Any]]], list[Any]]


class _Batch(threading.local):
    deadline: float | None = None  # of its waits for workers


class Engine:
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
        self.host = host
        self.residents = Residents(config.memory_budget)
        self.latest_now = 0  # workers' results are stamped with the time of the latest call
        self.compactor = Compactor(config.compact_after_segments)
        self.control_log = control_log or ControlLog(store, self.compactor)
        self.snapshots = Snapshots(store.storage, self.control_log, config.snapshot_after_events)
        self.encoding = Encoding(self.control_log, encoder, host, config.compute)
        control = self.control_log.at_open()
        self.encoding.choice(control.encoder)  # refuses another encoder at once
        self.encoding_loop = ChoreLoop(self, self.encoding)
        self.extracting = Extracting(config, host)
        self.extraction_loop = ChoreLoop(self, self.extracting)
        surveyor = _Surveyor(store.storage, config)
        self.consolidator = host("consolidation", surveyor) if config.consolidation_workers else None
        self.media = MediaEncoding(self.control_log, store.storage, config, host)
        self.media_loop = ChoreLoop(self, self.media)
        self.loops = [self.encoding_loop, self.extraction_loop, self.media_loop]
        self.genealogy = Genealogy(store)
        self.outbox = Outbox(self.call)
        self._partitions: dict[int, Partition] = {}
        self._lock = threading.Lock()
        self._batch = _Batch()
        self.purge_eviction = PurgeEviction(self, control)

    def partition(self, number: int) -> Partition:
        with self._lock:
            if number not in self._partitions:
                self._partitions[number] = Partition(
                    number,
                    self.store,
                    self.config,
                    self.control_log,
                    self.compactor,
                    self.residents,
                    self._notice,
                    self.snapshots,
                )
            return self._partitions[number]

    def partitions_in_use(self) -> list[Partition]:
        """Those that have been asked for."""
        with self._lock:
            return list(self._partitions.values())

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value. A partition's calls keep their order.

        A run of commands shares a commit, and a run of reads shares a check of the log's head.
        """
        outer, self._batch.deadline = self._batch.deadline, None
        try:
            return self._call(calls)
        finally:
            self._batch.deadline = outer

    def is_behind(self, scope_id: str) -> bool:
        """Whether a read of the scope may have to wait for a worker."""
        return any(loop.has_work(scope_id) for loop in self.loops)

    def _call(self, calls: Sequence[Call]) -> list[Any]:
        outcomes: list[Any] = [None] * len(calls)
        by_partition: defaultdict[int, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            by_partition[call.partition].append(index)
            self.latest_now = call.now
        for number, indices in by_partition.items():
            partition = self.partition(number)
            for runner, run in groupby(indices, lambda index: self._runner(calls[index])):
                for step in self._steps(calls, run):
                    results = self._run(partition, runner, [calls[index] for index in step])
                    for index, result in zip(step, results, strict=True):
                        outcomes[index] = result
                    self.make_room(partition)
        return outcomes

    def make_room(self, used: Partition) -> None:
        """Call after using a partition's scopes, with no lock held."""
        for scope_id in used.account():
            self.partition(partition_of(scope_id)).unload(scope_id)
        self.purge_eviction.follow(self, used.control)

    def ask(self, call: Call) -> Any:
        (outcome,) = self.call([call])
        if isinstance(outcome, MnemologError):
            raise outcome
        return outcome

    def peek(self, call: Call, look: Callable[[Scope], R]) -> R:
        """Bring the call's scope up to date, whichever process wrote to it, and look at it."""
        with self.partition(call.partition).reading() as scope_of:
            return look(scope_of(call.scope_id).at(call.now))

    def wait_for(self, loop: ChoreLoop, call: Call, seconds: float | None) -> None:
        """Wait for a chore on all that the call's scope holds now."""
        self.peek(call, id)
        loop.wait_for(call.scope_id, seconds)

    def wait_briefly(self, call: Call, for_encoding: bool) -> None:
        """After a `peek`: wait for the work that a read may wait for, up to `encode_wait` in a batch."""
        if not self.is_behind(call.scope_id):
            return
        seconds = self.config.encode_wait.total_seconds()
        deadline = self._batch.deadline = self._batch.deadline or time.monotonic() + seconds
        if self.extracting.is_quick:  # after a bulk load, each read would spend its whole wait in vain
            left = max(deadline - time.monotonic(), 0)
            self.extraction_loop.wait_for(call.scope_id, left, most_rows=seconds * RULES_PER_SECOND)
        if for_encoding:
            self.encoding_loop.wait_for(call.scope_id, max(deadline - time.monotonic(), 0))

    def close(self) -> None:
        self.purge_eviction.stop()
        self.media.close()
        for loop in self.loops:
            loop.stop()
        self.outbox.flush()
        self.encoding.close()
        for partition in self.partitions_in_use():
            partition.save()
        self.snapshots.close()
        self.compactor.close()
        self._partitions.clear()  # a closed handle may be kept, and hears of no later purge
        self.genealogy.clear()

    def _steps(self, calls: Sequence[Call], run: Iterator[int]) -> Iterator[list[int]]:
        """A run is cut where it would load more scopes at once than the memory budget has room for."""
        step: list[int] = []
        missing: set[str] = set()
        for index in run:
            if (scope_id := calls[index].scope_id) not in self.residents and scope_id not in missing:
                if missing and len(missing) >= self.residents.load_allowance:
                    yield step
                    step, missing = [], set()
                missing.add(scope_id)
            step.append(index)
        yield step

    def _run(self, partition: Partition, runner: _Runner, calls: list[Call]) -> list[Any]:
        with self.control_log.checks.sharing():
            if len(calls) > 1 and not isinstance(calls[0].request, Operation):
                _attempt(partition.load, (call.scope_id for call in calls))  # each call meets its own error
            outcomes = [_attempt(call.request.prepare, self, call) for call in calls]
            ready = [index for index, one in enumerate(outcomes) if not isinstance(one, MnemologError)]
            pairs = [(calls[index], outcomes[index]) for index in ready]
            results = _attempt(runner, partition, pairs) if ready else []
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
        def answer(call: Call, prepared: Any) -> Any:
            scope = scope_of(call.scope_id).at(call.now)
            if (now := scope.clock.now(call.now)) != call.now:
                call = call._replace(now=now)
            assert isinstance(call.request, Read)
            return call.request.answer(scope, call, prepared)

        with partition.reading() as scope_of:
            return [_attempt(answer, *pair) for pair in ready]

    def _operate(self, _: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        def run(call: Call) -> Any:
            assert isinstance(call.request, Operation)
            return call.request.run(self, call)

        with self.control_log.checks.sharing(False):
            return [_attempt(run, call) for call, _ in ready]

    def _notice(self, scope: Scope) -> None:
        for loop in self.loops:
            loop.notice(scope)


class _Surveyor:
    """A worker that folds scopes from the store itself, and so takes no time from their owner."""

    def __init__(self, storage: Storage, config: Config) -> None:
        self._storage, self._config = storage, config

    def load(self) -> None:
        self._engine = reading_engine(Store(self._storage), self._config)

    def ask(self, call: Call) -> Any:
        return self._engine.ask(call)


def reading_engine(store: Store, config: Config) -> Engine:
    """One that works beside the owners, and leaves all background work to them."""
    device = "cpu" if config.device == "cpu" else "auto"  # it may run on a node without a GPU
    return Engine(store, config.changed(background=False, extractor=None, device=device), None, in_process)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except MnemologError as error:
        return error
