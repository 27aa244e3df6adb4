"""`Memory`: a handle on one scope of a store. Its methods are grouped by subject in `api/`."""

from __future__ import annotations

import os
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from mnemolog.actors import policy
from mnemolog.actors.background.timer import Timer
from mnemolog.api.admin import Admin
from mnemolog.api.alignment import AlignmentMethods
from mnemolog.api.batches import BatchMethods
from mnemolog.api.beliefs import BeliefMethods
from mnemolog.api.context import ContextMethods
from mnemolog.api.conversation import ConversationMethods
from mnemolog.api.episodes import EpisodeMethods
from mnemolog.api.erasure import ErasureMethods
from mnemolog.api.extension import Extension
from mnemolog.api.files import FileMethods
from mnemolog.api.goals import GoalMethods
from mnemolog.api.history import HistoryMethods
from mnemolog.api.knowledge import KnowledgeMethods
from mnemolog.api.media import MediaMethods
from mnemolog.api.notes import NoteMethods
from mnemolog.api.population import Population
from mnemolog.api.procedures import ProcedureMethods
from mnemolog.api.proof import ProofMethods
from mnemolog.api.recall import RecallMethods
from mnemolog.api.reflection import ReflectionMethods
from mnemolog.api.self_model import SelfModelMethods
from mnemolog.api.store import StoreMethods
from mnemolog.api.timeline import History
from mnemolog.client import sharing
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.client.settings import ConfigSource, resolve
from mnemolog.eventlog import checks, diagnostics, events
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.store import OpenMode
from mnemolog.operations.history import branches, checkpoints
from mnemolog.operations.history.positions import Point
from mnemolog.operations.privacy import retention

if TYPE_CHECKING:
    from mnemolog.api.privacy import Privacy

DEFAULT_SCOPE = "default"

StorePath = str | os.PathLike[str]


class Memory(
    EpisodeMethods,
    NoteMethods,
    ContextMethods,
    ConversationMethods,
    BatchMethods,
    FileMethods,
    KnowledgeMethods,
    ReflectionMethods,
    RecallMethods,
    BeliefMethods,
    GoalMethods,
    ProcedureMethods,
    AlignmentMethods,
    MediaMethods,
    SelfModelMethods,
    ErasureMethods,
    StoreMethods,
    ProofMethods,
    HistoryMethods,
):
    """Long-term memory for one agent. Safe to share between threads, and to pickle into other processes.

    Times are datetimes, dates or ISO 8601 text. One without a zone is read as UTC.
    """

    def __init__(self, client: ScopeClient, owns_connection: bool, passive: bool = False) -> None:
        """Use `Memory.open`."""
        self._client = client
        self._owns_connection = owns_connection
        config, clock = client.connection.config, client.connection.clock_kind
        # Under a simulation's clock only `flush` purges, so that a run can be repeated.
        self._purger = None
        if owns_connection and not passive and config.background and clock == events.WALL_CLOCK:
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
                    branches.finish_work(self._client)
            finally:
                connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(wait=error is None)

    def __reduce__(self) -> tuple[type[Self], tuple[ScopeClient, bool]]:
        """A copy is like a handle from `scope()`: closing it does nothing."""
        return type(self), (self._client, False)

    def __repr__(self) -> str:
        store = self._client.connection.store
        branch = f" branch={store.line.name!r}" if store.line.is_branch else ""
        return f"<Memory {store.storage.location}{branch} scope={self.scope_name!r}>"

    @property
    def scope_name(self) -> str:
        """The name of this handle's scope."""
        return self._client.scope_name

    @property
    def admin(self) -> Admin:
        """An operator's calls, which cover the whole store."""
        return Admin(self._client)

    @property
    def extension(self) -> Extension:
        """Calls for the authors of adapters."""
        return Extension(self._client)

    @property
    def population(self) -> Population:
        """Calls on many agents' scopes at once."""
        return Population(self._client)

    @property
    def privacy(self) -> Privacy:
        """Privacy requests, which cover the whole store."""
        from mnemolog.api.privacy import Privacy  # slow to load, and seldom used

        return Privacy(self._client)

    @property
    def history(self) -> History:
        """The store's checkpoints and branches."""
        return History(self._client)

    def scope(self, name: str, *, principal: str | None = None) -> Self:
        """A handle on another scope of the same store. It is cheap, and lives as long as this one.

        The audit trail puts what it does down to `principal`, or else to this handle's.
        """
        connection = self._client.connection
        if principal is not None:
            connection = connection.acting_as(checks.label(principal, "principal"))
        return type(self)(ScopeClient(connection, checks.scope_name(name)), owns_connection=False)

    def at(self, point: Point) -> Self:
        """A read-only handle on a checkpoint, position or time. All that is unlearned is hidden in it."""
        return type(self)(self._client_at(self._resolve(point)), owns_connection=True)

    def branch(self, name: str, at: Point | None = None, *, create: bool = True) -> Self:
        """A handle on a branch, which is made from this line, as it is or was `at` a point, if it is new.

        A branch shares the history up to there, and has all scopes. An unlearn in it is a what-if; one on
        the main line reaches it. The handle closes with this one. The name "main" gives the main line.
        """
        connection, name = self._client.connection, checkpoints.checked_name(name, "branch")
        start = None if at is None else self._resolve(at)
        line = branches.existing(connection.present, name, start, checks.flag(create, "create"))
        if line is None:
            connection.require_writable()
            if start is None:
                self._finish_work()
            line = branches.make(connection, name, start)
        return type(self)(self._client.through(connection.present.on(line)), owns_connection=True)

    def join_team(self, name: str) -> None:
        """From now on this scope recalls the team's memories along with its own, and may add to them."""
        sharing.join(self._client, name)

    def leave_team(self, name: str) -> None:
        """Leave a team. What this scope gave the team stays the team's."""
        sharing.leave(self._client, name)

    def teams(self) -> list[str]:
        """The names of the teams that this scope belongs to."""
        return sharing.teams(self._client)

    def team(self, name: str) -> Self:
        """A handle on a team's own scope. It works for as long as this scope is a member."""
        client = sharing.team_of(self._client, name)
        client.require_access()
        return type(self)(client, owns_connection=False)

    def organisation(self) -> Self:
        """A handle on the scope that every scope of the store recalls from."""
        return type(self)(sharing.organisation_of(self._client), owns_connection=False)
