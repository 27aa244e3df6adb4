"""The engine: it takes calls, and knows nothing of the runtime that hosts it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, TypeVar

from mnemolog.actors.chores import ChoreLoop
from mnemolog.actors.compactor import Compactor
from mnemolog.actors.config import Config
from mnemolog.actors.control_log import ControlLog
from mnemolog.actors.encoding import Encoding
from mnemolog.actors.extraction import Extracting
from mnemolog.actors.genealogy import Genealogy
from mnemolog.actors.hosting import Host
from mnemolog.actors.outbox import Outbox
from mnemolog.actors.partition import Partition
from mnemolog.actors.requests.base import Call, Command, Operation, Read
from mnemolog.eventlog.errors import MnemologError
from mnemolog.eventlog.store import Store
from mnemolog.projections.scope import Scope
from mnemolog.workers.encoders import EncoderChoice

R = TypeVar("R")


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
        self.latest_now = 0  # workers' results are stamped with the time of the latest call
        self.compactor = Compactor(config.compact_after_segments)
        self.control_log = control_log or ControlLog(store, self.compactor)
        self.encoding = Encoding(self.control_log, encoder, host)
        self.encoding.choice(self.control_log.current().encoder)  # refuses another encoder at once
        self.encoding_loop = ChoreLoop(self, self.encoding)
        self.extracting = Extracting(config, host)
        self.extraction_loop = ChoreLoop(self, self.extracting)
        self.loops = [self.encoding_loop, self.extraction_loop]
        self.genealogy = Genealogy(store)
        self.outbox = Outbox(self.call)
        self._partitions: dict[int, Partition] = {}
        self._lock = threading.Lock()

    def partition(self, number: int) -> Partition:
        with self._lock:
            if number not in self._partitions:
                self._partitions[number] = Partition(
                    number, self.store, self.config, self.control_log, self.compactor, self._notice
                )
            return self._partitions[number]

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value. A partition's calls keep their order.

        A run of commands shares a commit, and a run of reads shares a check of the log's head.
        """
        outcomes: list[Any] = [None] * len(calls)
        by_partition: defaultdict[int, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            by_partition[call.partition].append(index)
            self.latest_now = call.now
        for number, indices in by_partition.items():
            for run_calls, run in groupby(indices, lambda index: self._runner(calls[index])):
                ready = {}
                for index in run:
                    outcomes[index] = _attempt(calls[index].request.prepare, self, calls[index])
                    if not isinstance(outcomes[index], MnemologError):
                        ready[index] = calls[index], outcomes[index]
                results = _attempt(run_calls, self.partition(number), list(ready.values())) if ready else []
                for position, index in enumerate(ready):
                    outcomes[index] = results if isinstance(results, MnemologError) else results[position]
        return outcomes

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
        """After a `peek`: wait up to `encode_wait` in all for the work that a read may wait for."""
        deadline = time.monotonic() + self.config.encode_wait.total_seconds()
        for loop, wanted in (
            (self.extraction_loop, self.extracting.is_quick),
            (self.encoding_loop, for_encoding),
        ):
            if wanted:
                loop.wait_for(call.scope_id, max(deadline - time.monotonic(), 0))

    def close(self) -> None:
        for loop in self.loops:
            loop.stop()
        self.outbox.flush()
        self.encoding.close()
        self.compactor.close()

    def _runner(self, call: Call) -> Callable[[Partition, list[tuple[Call, Any]]], list[Any]]:
        if isinstance(call.request, Command):
            return self._commit
        return self._read if isinstance(call.request, Read) else self._operate

    def _commit(self, partition: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        return partition.submit([call._replace(prepared=prepared) for call, prepared in ready])

    def _read(self, partition: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        def answer(call: Call, prepared: Any) -> Any:
            assert isinstance(call.request, Read)
            return call.request.answer(scope_of(call.scope_id).at(call.now), call, prepared)

        with partition.reading() as scope_of:
            return [_attempt(answer, *pair) for pair in ready]

    def _operate(self, _: Partition, ready: list[tuple[Call, Any]]) -> list[Any]:
        def run(call: Call) -> Any:
            assert isinstance(call.request, Operation)
            return call.request.run(self, call)

        return [_attempt(run, call) for call, _ in ready]

    def _notice(self, scope: Scope) -> None:
        for loop in self.loops:
            loop.notice(scope)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except MnemologError as error:
        return error
