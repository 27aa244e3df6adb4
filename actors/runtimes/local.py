"""The default runtime: one engine in the caller's process, with its workers on threads."""

import functools
import os
import socket
from collections.abc import Callable

from mnemolog.actors.background.hosting import in_process
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.engine import Engine
from mnemolog.actors.engine.status import OwnerStatus, status_of
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoding.encoders import EncoderChoice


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
