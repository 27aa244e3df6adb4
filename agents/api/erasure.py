"""Unlearning, restoring and purging."""

from __future__ import annotations

from mnemolog.actors.erasure import coordinator
from mnemolog.actors.erasure.reports import PurgeReport, RestoreReport, UnlearnReport
from mnemolog.actors.erasure.requests import ReadAudits
from mnemolog.actors.erasure.targets import UnlearnTarget
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike


class ErasureMethods(Handle):
    def unlearn(self, target: UnlearnTarget, reason: str, requested_by: str | None = None) -> UnlearnReport:
        """Hide the target, and all that was derived from it, from every read at once.

        `reason` and `requested_by` stay in the audit record for ever, so keep the data out of them.
        The bytes stay on disk until `purge`.
        """
        if not isinstance(target, UnlearnTarget):
            raise InvalidInputError(f"target must be an UnlearnTarget, not {type(target).__name__}")
        reason, requested_by = (
            checks.label(reason, "reason"),
            checks.optional_label(requested_by, "requested_by"),
        )
        return coordinator.unlearn(self._client, target, reason, requested_by)

    def unlearn_report(self, audit_id: int) -> UnlearnReport:
        return self._client.ask(ReadAudits(checks.identifier(audit_id, "audit_id")))[0]

    def unlearn_history(self, since: TimeLike | None = None) -> list[UnlearnReport]:
        """This scope's audit records, oldest first."""
        return self._client.ask(ReadAudits(since=times.optional_micros(since, "since")))

    def restore_within_window(self, audit_id: int) -> RestoreReport:
        """Undo an unlearn that is neither purged nor past `tombstone_retention`."""
        return coordinator.restore(self._client, checks.identifier(audit_id, "audit_id"))

    def purge(self, audit_id: int) -> PurgeReport:
        """Remove what an unlearn hid from every file of the store, for good."""
        return coordinator.purge(self._client, checks.identifier(audit_id, "audit_id"))
