"""The default runtime: one engine in the caller's process, with its workers on threads."""

from mnemolog.actors.config import Config
from mnemolog.actors.engine import Engine
from mnemolog.actors.hosting import in_process
from mnemolog.eventlog.store import Store
from mnemolog.workers.encoders import EncoderChoice


class LocalRuntime(Engine):
    one_partition_of_each_engine = (1,)

    def __init__(self, store: Store, config: Config, encoder: EncoderChoice | None) -> None:
        super().__init__(store, config, encoder, in_process)
