"""`Memory`: a handle on one scope of a store. Its methods are grouped by subject in `api/`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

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
from mnemolog.api.opening import OpeningMethods
from mnemolog.api.population import Population
from mnemolog.api.procedures import ProcedureMethods
from mnemolog.api.proof import ProofMethods
from mnemolog.api.recall import RecallMethods
from mnemolog.api.reflection import ReflectionMethods
from mnemolog.api.self_model import SelfModelMethods
from mnemolog.api.store import StoreMethods
from mnemolog.api.timeline import History
from mnemolog.client import sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.operations.history import branches, checkpoints
from mnemolog.operations.history.positions import Point

if TYPE_CHECKING:
    from mnemolog.api.privacy import Privacy


class Memory(
    OpeningMethods,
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
