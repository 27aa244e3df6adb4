"""What the caller is told about an unlearn, a restore or a purge."""

from dataclasses import dataclass, field
from datetime import datetime

from mnemolog.eventlog import times
from mnemolog.operations.proof.receipts import Receipt
from mnemolog.projections.control import Audit, Status
from mnemolog.projections.erasure.findings import Finding
from mnemolog.projections.erasure.impact import PlannedChange
from mnemolog.projections.erasure.targets import UnlearnTarget, as_logged


@dataclass(frozen=True, slots=True, kw_only=True)
class _Counts:
    events_removed: int = 0
    episodes_removed: int = 0
    facts_removed: int = 0  # assertions
    semantic_atoms_affected: int = 0  # facts that went, or lost some of their assertions or evidence
    signatures_invalidated: int = 0
    beliefs_removed: int = 0
    beliefs_revised: int = 0
    procedures_affected: int = 0
    self_vector_drift_hamming: int = 0


@dataclass(frozen=True, slots=True)
class UnlearnPlan(_Counts):
    """What an unlearn would do now. Keyword statistics and the self-vector are always recomputed too."""

    changes: list[PlannedChange]
    left: list[PlannedChange] = field(default_factory=list)  # episodes that are near a concept, and stay
    branches: dict[str, list[PlannedChange]] = field(default_factory=dict)  # to each one's own memories


@dataclass(frozen=True, slots=True)
class UnlearnReport(_Counts):
    """The audit record of one unlearn. The counts are of what it hid when it was made."""

    audit_id: int
    status: Status
    target_kind: str
    target: UnlearnTarget | None  # it may be a name: None once purged or restored, and in other scopes
    reason: str
    requested_by: str | None
    at: datetime
    tombstone_expiry: datetime
    principal: str | None = None  # of the handle that made it
    receipt: Receipt | None = field(default=None, compare=False)  # only from the call that made it
    restored_by: str | None = None
    purged_by: str | None = None
    # Only from `privacy.erase`: what the search finds now, but the review did not list. It was not erased.
    arrived: list[Finding] = field(default_factory=list, compare=False)
    branch_events: int = 0  # what it selected among the branches' own events, which the counts leave out

    @property
    def audit_log_entry(self) -> int:
        """Another name for `audit_id`."""
        return self.audit_id


@dataclass(frozen=True, slots=True)
class RestoreReport:
    """What came back. Anything that another unlearn also covers stays hidden."""

    audit_id: int
    events_restored: int
    episodes_restored: int
    facts_restored: int
    lost_to_purges: int  # selected events that another unlearn's purge has erased for good


@dataclass(frozen=True, slots=True)
class PurgeReport:
    """What a purge removed."""

    audit_id: int
    events_erased: int
    files_rewritten: int


def report_of(audit: Audit, scope_id: str | None = None) -> UnlearnReport:
    """The report of an unlearn. Only the scope that made it is shown its target."""
    event = audit.event
    return UnlearnReport(
        audit_id=audit.id,
        status=audit.status,
        target_kind=event.target_kind,
        target=None
        if audit.target_value is None or scope_id != event.scopes[0]
        else as_logged(event.target_kind, audit.target_value),
        reason=event.reason,
        requested_by=event.requested_by,
        at=times.to_datetime(audit.at),
        tombstone_expiry=times.to_datetime(event.expires_at),
        principal=event.principal,
        receipt=None,
        restored_by=audit.restored_by,
        purged_by=audit.purged_by,
        arrived=[],
        branch_events=audit.branch_events,
        **event.counts,
    )
