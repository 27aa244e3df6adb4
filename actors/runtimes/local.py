"""The default runtime: one engine in the caller's process, with its workers on threads."""

import contextlib
import functools
import os
import socket
from collections.abc import Callable, Sequence
from typing import Any

from mnemolog.actors.background.hosting import in_process
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.engine import Engine, reading_engine
from mnemolog.actors.engine.status import OwnerStatus, status_of
from mnemolog.actors.requests.base import is_portable
from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import MnemologError
from mnemolog.eventlog.storage import LocalStorage, underlying
from mnemolog.eventlog.store import Store
from mnemolog.projections.cpus import cpu_count
from mnemolog.workers.encoding.encoders import EncoderChoice
from mnemolog.workers.processes import Processes, ProcessFailedError

_PROCESSES_FROM_EVENTS = 200_000  # beside the largest partition's: more time than a process takes to start
_PROCESS_BYTES = 200 << 20
_EVENT_BYTES = 2000


class LocalRuntime(Engine):
    one_partition_of_each_engine = (1,)

    def __init__(
        self,
        store: Store,
        config: Config,
        encoder: EncoderChoice | None,
        control_log: ControlLog | None = None,
    ) -> None:
        super().__init__(store, config, encoder, in_process, control_log)

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """As the engine's, but portable operations on several large partitions go to other processes."""
        sizes = self._sizes(calls) if len(calls) > 1 and is_portable(calls) else []
        if (count := self._processes_for(sizes)) <= 1:
            return super().call(calls)
        large = sorted((index for index, size in enumerate(sizes) if size), key=lambda index: -sizes[index])
        with contextlib.closing(Processes(count)) as processes:
            jobs = {index: processes.submit(_run_alone, self.store, calls[index]) for index in large}
            outcomes = {
                index: Engine.call(self, [call])[0] for index, call in enumerate(calls) if index not in jobs
            }
            for index, job in jobs.items():
                try:
                    outcomes[index] = job.result()
                except ProcessFailedError as error:
                    diagnostics.warning(
                        "replay_process_failed", partition=calls[index].partition, error=str(error)
                    )
                    [outcomes[index]] = super().call([calls[index]])
        return [outcomes[index] for index in range(len(calls))]

    def _sizes(self, calls: Sequence[Call]) -> list[int]:
        """The number of events in each call's partition; nothing if the work has to stay in this process."""
        if not isinstance(underlying(self.store.storage), LocalStorage):
            return []
        try:
            if self.may_have_gpu():
                return []
            return [self.store.log(call.partition).latest_head().seq for call in calls]
        except MnemologError:
            return []  # the call itself will meet it

    def _processes_for(self, sizes: list[int]) -> int:
        """Each holds a whole partition, and together they keep to the memory budget."""
        if not any(sizes) or sum(sizes) - max(sizes) < _PROCESSES_FROM_EVENTS:
            return 0
        return min(cpu_count(), self.config.memory_budget // (_PROCESS_BYTES + _EVENT_BYTES * max(sizes)))

    def owners(self) -> list[OwnerStatus]:
        return [
            status_of(self, "local", socket.gethostname(), os.getpid(), list(self.store.partition_numbers))
        ]

    def avoided_hosts(self) -> dict[str, str]:
        return {}

    def may_have_gpu(self) -> bool:
        return self.config.compute.kernels().name == "cuda"

    def factory(self) -> Callable[[Store], "LocalRuntime"]:
        return functools.partial(LocalRuntime, config=self.config, encoder=self.background.encoding.named)


def _run_alone(store: Store, call: Call) -> Any:
    with contextlib.closing(reading_engine(store, Config(device="cpu"))) as engine:
        return engine.call([call])[0]
