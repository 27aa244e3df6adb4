"""Opening a store for the length of one command."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from mnemolog.cli.options import Common
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, diagnostics
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.store import Store
from mnemolog.memory import Memory


class Opened(NamedTuple):
    memory: Memory
    client: ScopeClient  # for the few requests that `Memory` has no method for


@contextlib.contextmanager
def opened(
    store: str,
    common: Common,
    *,
    create: bool = False,
    workers: bool = False,
    at: str | None = None,
    **fixed: Any,
) -> Iterator[Opened]:
    """Closing never waits: background work that is left is taken up by the next command with `workers`."""
    scope = checks.scope_name(common.scope_name)
    config = common.config(**{"background": workers, **fixed})
    connection = Connection.open(
        storage_at(store, config.storage_options), config, "open_or_create" if create else "open"
    )
    with contextlib.closing(connection):
        diagnostics.info("opened", store=connection.store.id, partitions=connection.store.partitions)
        client = ScopeClient(connection, scope)
        memory = Memory(client, owns_connection=False)
        if at is None:
            yield Opened(memory, client)
        else:
            with memory.at(at) as past:
                yield Opened(past, past._client)


def bare_store(location: str, common: Common) -> Store:
    """The files alone, for commands that must work on a store that is too damaged to open."""
    return Store(storage_at(location, common.config().storage_options))
