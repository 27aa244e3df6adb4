"""Unlearning, restoring and purging."""

from collections.abc import Iterable, Sequence
from typing import Literal

from mnemolog.actors.requests.erasure import audits
from mnemolog.api.handle import Handle
from mnemolog.client import sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.times import TimeLike
from mnemolog.operations.erasure import coordinator, purges, reach
from mnemolog.operations.erasure.reports import (
    PurgeReport,
    RestoreReport,
    UnlearnPlan,
    UnlearnReport,
    report_of,
)
from mnemolog.projections.erasure.targets import BY_ID, UnlearnTarget

Scopes = Sequence[str] | Literal["all"] | None


class ErasureMethods(Handle):
    def unlearn(
        self, target: UnlearnTarget, reason: str, requested_by: str | None = None, *, scopes: Scopes = None
    ) -> UnlearnReport:
        """Hide the target, and all that was derived from it in any scope, from every read at once.

        The target is looked for in this scope, or in `scopes`: a list of names, or "all", which takes in
        the teams and the organisation. `reason` and `requested_by` stay in the audit record for ever, so
        keep the data out of them. The bytes stay on disk until the purge.

        On the main line it reaches every branch. In a branch it is a what-if, and stays there.
        """
        reason, requested_by = (
            checks.label(reason, "reason"),
            checks.optional_label(requested_by, "requested_by"),
        )
        within = self._reach(target, scopes)
        return coordinator.unlearn(
            self._client, target, within, reason, requested_by, everywhere=_is_all(scopes)
        )

    def plan_unlearn(self, target: UnlearnTarget, *, scopes: Scopes = None) -> UnlearnPlan:
        """A dry run: what `unlearn` would remove, what it would recompute, and why."""
        return coordinator.plan(self._client, target, self._reach(target, scopes), _is_all(scopes))

    def unlearn_report(self, audit_id: int) -> UnlearnReport:
        """The report of an earlier unlearn that this scope made or that reached it."""
        client = self._client
        client.require_access()
        audit = audits.find(
            client.connection.control(), checks.identifier(audit_id, "audit_id"), client.scope_id
        )
        return report_of(audit, client.scope_id)

    def unlearn_history(self, since: TimeLike | None = None) -> list[UnlearnReport]:
        """The unlearns that this scope made or that reached it, oldest first."""
        client, start = self._client, times.optional_micros(since, "since")
        client.require_access()
        own = client.connection.control().audits_of(client.scope_id)
        return [report_of(audit, client.scope_id) for audit in own if start is None or audit.at >= start]

    def restore_within_window(self, audit_id: int) -> RestoreReport:
        """Undo an unlearn of this scope's that is neither purged nor past `tombstone_retention`."""
        return coordinator.restore(self._client, checks.identifier(audit_id, "audit_id"))

    def purge(self, audit_id: int) -> PurgeReport:
        """Remove what an unlearn hid from every file of the store, for good. Any scope's handle may.

        Under a legal hold it raises `HeldError`, and removes nothing.
        """
        return purges.purge(self._client, checks.identifier(audit_id, "audit_id"))

    def purge_due(self) -> list[PurgeReport]:
        """Purge every unlearn in the store whose window has ended, and finish any that was cut short.

        It leaves those under a legal hold, which `admin.plan_purge().held` lists.
        """
        return purges.purge_due(self._client, {})

    def _reach(self, target: UnlearnTarget, scopes: Scopes) -> list[str]:
        client = self._client
        if not isinstance(target, UnlearnTarget):
            raise InvalidInputError(f"target must be an UnlearnTarget, not {type(target).__name__}")
        if target.kind in ("person", "topic"):  # as in the report of an earlier request
            raise InvalidInputError(f"a {target.kind} is erased with privacy.find and privacy.erase")
        if scopes is None:  # an id that recall returned may be a team's
            return [client.scope_id, *(sharing.shared_scopes(client) if target.kind in BY_ID else ())]
        in_one_log = target.kind in ("episode", "fact", "procedure") and isinstance(target.value, int)
        return scope_ids(client, scopes, [log_of(target.value)] if in_one_log else None)


def _is_all(scopes: Scopes) -> bool:
    return isinstance(scopes, str) and scopes == "all"


def scope_ids(
    client: ScopeClient, scopes: Sequence[str] | Literal["all"], partitions: Iterable[int] | None = None
) -> list[str]:
    """The ids of the named scopes. "all" is every scope, or every scope of `partitions`."""
    if _is_all(scopes):
        return reach.every_scope(client, partitions)
    if not (names := checks.items(scopes, 'scopes, unless it is "all",')):
        raise InvalidInputError("scopes is empty")
    return list(dict.fromkeys(client.connection.store.scope_id(checks.scope_name(name)) for name in names))
