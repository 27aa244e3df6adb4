"""Opening and closing a store."""

import os
from types import TracebackType
from typing import Any, Self

from mnemolog.actors import policy
from mnemolog.actors.background.timer import Timer
from mnemolog.api.handle import Handle
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.client.settings import ConfigSource, resolve
from mnemolog.eventlog import checks, diagnostics, events
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.store import OpenMode

DEFAULT_SCOPE = "default"

StorePath = str | os.PathLike[str]


class OpeningMethods(Handle):
    """It imports no operation until it runs one, so a handle with few other methods is quick to load."""

    def __init__(self, client: ScopeClient, owns_connection: bool, passive: bool = False) -> None:
        """Use `Memory.open`."""
        self._client = client
        self._owns_connection = owns_connection
        config, clock = client.connection.config, client.connection.clock_kind
        # Under a simulation's clock only `flush` purges, so that a run can be repeated.
        self._purger = None
        if owns_connection and not passive and config.background and clock == events.WALL_CLOCK:
            from mnemolog.operations.privacy import retention

            window = policy.in_force(config, client.connection.control_log.at_open()).tombstone_retention
            seconds = min(max(window.total_seconds() / 4, 0.1), 60)
            self._purger = Timer(client, retention.upkeep, seconds)

    @classmethod
    def open(
        cls,
        path: StorePath,
        config: ConfigSource | None = None,
        *,
        scope: str = DEFAULT_SCOPE,
        create: bool = True,
        passive: bool = False,
        branch: str | None = None,
        **options: Any,
    ) -> Self:
        """Open the store in a folder or at a URL, making it if need be. Keywords are `Config`'s fields.

        They beat `config`, a `Config` or a TOML file. MNEMOLOG_* variables rank between those two kinds.
        A `passive` handle saves the options that the store keeps only when it writes, and purges on no timer.
        With `branch`, the handle is on that branch, which must exist.
        """
        mode: OpenMode = "open_or_create" if checks.flag(create, "create") else "open"
        passive, branch = checks.flag(passive, "passive"), checks.optional_label(branch, "branch")
        return cls._connect(path, config, scope, mode, options, passive, branch)

    @classmethod
    def create(
        cls,
        path: StorePath,
        config: ConfigSource | None = None,
        *,
        scope: str = DEFAULT_SCOPE,
        **options: Any,
    ) -> Self:
        """As `open`, but refuses a store that exists."""
        return cls._connect(path, config, scope, "create", options)

    @classmethod
    def _connect(
        cls,
        path: StorePath,
        config: ConfigSource | None,
        scope: str,
        mode: OpenMode,
        options: dict[str, Any],
        passive: bool = False,
        branch: str | None = None,
    ) -> Self:
        name = checks.scope_name(scope)
        resolved = resolve(config, options)
        connection = Connection.open(storage_at(path, resolved.storage_options), resolved, mode, branch)
        try:
            if not (passive or resolved.read_only):
                connection.save_policy()
        except StorageError as error:  # the store may be there only to be read; a write tries again
            diagnostics.warning("policy_not_saved", error=type(error).__name__)
        return cls(ScopeClient(connection, name), owns_connection=True, passive=passive)

    def close(self, wait: bool = True) -> None:
        """Finish background work, unless `wait` is false, and release the store.

        Work that is left is taken up by the next handle that uses its scope. Closing a handle that
        came from `scope()` does nothing.
        """
        connection = self._client.connection
        if self._owns_connection and connection.is_open:
            try:
                if self._purger is not None:
                    self._purger.stop()
                if wait:
                    from mnemolog.operations.history import branches

                    branches.finish_work(self._client)
            finally:
                connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(wait=error is None)
