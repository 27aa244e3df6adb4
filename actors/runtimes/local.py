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

_PROCESSES_FROM_EVENTS = 100_000  # beside the largest partition's: more time than a process takes to start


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
        if not (len(calls) > 1 and is_portable(calls) and (large := self._large(calls))):
            return super().call(calls)
        with contextlib.closing(Processes(cpu_count())) as processes:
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

    def _large(self, calls: Sequence[Call]) -> list[int]:
        """The places of the calls that are worth starting processes for, the largest partition's first."""
        is_local = isinstance(underlying(self.store.storage), LocalStorage)
        if not is_local or cpu_count() == 1 or self.may_have_gpu():
            return []
        try:
            sizes = [self.store.log(call.partition).latest_head().seq for call in calls]
        except MnemologError:
            return []  # the call itself will meet it
        if sum(sizes) - max(sizes) < _PROCESSES_FROM_EVENTS:
            return []
        return sorted((index for index, size in enumerate(sizes) if size), key=lambda index: -sizes[index])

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
