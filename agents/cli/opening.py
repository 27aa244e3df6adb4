"""Opening a store for the length of one command."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from mnemolog.actors.client import Client, Connection, storage_at
from mnemolog.cli.options import Common
from mnemolog.eventlog import checks, diagnostics
from mnemolog.memory import Memory


class Opened(NamedTuple):
    memory: Memory
    client: Client  # for the few requests that `Memory` has no method for


@contextlib.contextmanager
def opened(
    store: str, common: Common, *, create: bool = False, workers: bool = False, **fixed: Any
) -> Iterator[Opened]:
    """Closing never waits: background work that is left is taken up by the next command with `workers`."""
    scope = checks.scope_name(common.scope_name)
    connection = Connection(
        storage_at(store),
        common.config(**{"background": workers, **fixed}),
        "open_or_create" if create else "open",
    )
    with contextlib.closing(connection):
        diagnostics.info("opened", store=connection.store.id, partitions=connection.store.partitions)
        client = Client(connection, scope)
        yield Opened(Memory(client, owns_connection=False), client)
