"""Unlearning, restoring and purging.

An unlearn follows `derived_from` into any scope. A key is told only of what happened in its own.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from mnemolog import (
    InvalidInputError,
    Memory,
    PlannedChange,
    RestoreReport,
    UnlearnReport,
    UnlearnTarget,
)
from mnemolog.operations.proof import receipts
from mnemolog.projections.control import Status
from mnemolog.server.access import Access, earlier_unlearn
from mnemolog.server.errors import forbidden
from mnemolog.server.results import Page
from mnemolog.server.table import (
    ERASERS,
    OFFICERS,
    Body,
    Id,
    InScope,
    Paged,
    Some,
    Text,
    Time,
    Writing,
    operation,
)


class Pattern(Body):
    """Conditions that must all hold."""

    text: Text | None = None
    """A regular expression, in any letter case."""
    speaker: Text | None = None
    source: Text | None = None
    session: Text | None = None
    metadata: dict[str, Any] | None = None
    start: Time | None = None
    end: Time | None = None


class Target(Body):
    """Give exactly one field."""

    episode: Id | None = None
    fact: Id | None = None
    belief: Id | None = None
    goal: Id | None = None
    link: Id | None = None
    concept: Text | None = None
    """Everything that mentions this name."""
    source: Text | None = None
    session: Text | None = None
    pattern: Pattern | None = None
    scope: Literal[True] | None = None
    """All that the scope holds, and its name."""

    def checked(self) -> UnlearnTarget:
        if len(given := self.model_dump(exclude_none=True)) != 1:
            raise InvalidInputError(f"target takes exactly one of {', '.join(Target.model_fields)}")
        return UnlearnTarget(*given.popitem())


class Targeting(InScope):
    target: Target
    scopes: Some[str] | Literal["all"] | None = None
    """Where to look, if not in `scope` alone. "all" is every scope that the key reaches."""

    def reach(self, access: Access, memory: Memory) -> Any:
        """The library's `scopes`. Left to itself, it would also look for an id in the shared scopes."""
        if self.scopes is None:
            return None if access.key.is_unrestricted or self.team is not None else [memory.scope_name]
        names = access.within(None if self.scopes == "all" else self.scopes)
        return "all" if names is None else names


class PlanUnlearn(Targeting, Paged):
    pass


class Unlearn(Writing, Targeting):
    reason: Text
    """It stays in the audit record for ever, so keep the data out of it."""
    requested_by: Text | None = None


class ByAudit(InScope):
    """Without `scope`, it is the scope that made the unlearn."""

    audit_id: Id

    def memory(self, access: Access) -> Memory:
        return (
            access.maker(self.audit_id, self)
            if self.scope is None and self.team is None
            else access.memory(self)
        )


class Restore(Writing, ByAudit):
    pass


class UnlearnHistory(InScope, Paged):
    since: Time | None = None


class Audit(Body):
    audit_id: Id


@dataclass(frozen=True, slots=True)
class Removed:
    """What an unlearn hid when it was made."""

    events: int
    episodes: int
    facts: int
    beliefs: int


@dataclass(frozen=True, slots=True)
class Unlearned:
    """An audit record. What tells of scopes beyond the key is null.

    Only the call that made the unlearn has the `receipt`: a document for the requester, which names the
    target and opens the certificate's commitment. It cannot be made again.
    """

    audit_id: int
    status: Status
    target_kind: str
    target: Any  # null once purged or restored, and in scopes other than the one that made it
    reason: str | None
    requested_by: str | None
    principal: str | None  # "key ID", if it was made through the server
    at: datetime
    tombstone_expiry: datetime
    removed: Removed | None
    receipt: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Plan:
    """What an unlearn would do now. `limit` and `offset` apply to both lists."""

    changes: Page[PlannedChange]
    left: Page[PlannedChange]  # near a concept, and staying


@dataclass(frozen=True, slots=True)
class Purged:
    """What a purge removed for good."""

    audit_id: int
    events_erased: int


@dataclass(frozen=True, slots=True)
class Certified:
    """A certificate: the document that `check_audit` reads, and the same as a page for people."""

    content_gone: bool
    warnings: list[str]
    document: dict[str, Any]
    html: str


def shown(access: Access, report: UnlearnReport) -> Unlearned:
    all_here = access.reaches_unlearn(report.audit_id).all
    # Having the scope that made it is not enough: a wider key may have made it there, about other scopes.
    is_own = all_here or report.principal == access.key.principal
    counts = report.events_removed, report.episodes_removed, report.facts_removed, report.beliefs_removed
    receipt = report.receipt
    if report.target_kind == "scope" and not all_here:  # it names the scopes that the unlearn went on to
        receipt = None
    return Unlearned(
        report.audit_id,
        report.status,
        report.target_kind,
        report.target.value if is_own and report.target else None,
        report.reason if is_own else None,
        report.requested_by if is_own else None,
        report.principal if is_own else None,
        report.at,
        report.tombstone_expiry,
        Removed(*counts) if all_here else None,
        None if receipt is None else receipts.read(receipt),
    )


def _holder(access: Access, body: ByAudit) -> Memory:
    """The handle, if the unlearn reached it and reached nothing beyond the key."""
    (memory := body.memory(access)).unlearn_report(body.audit_id)
    if not access.reaches_unlearn(body.audit_id).all:
        raise forbidden(f"{access.operation} needs a key for all that unlearn {body.audit_id} reached")
    return memory


@operation(ERASERS)
def plan_unlearn(access: Access, body: PlanUnlearn) -> Plan:
    """A dry run of `unlearn`: what it would remove, what it would recompute, and why."""
    memory = access.memory(body)
    plan = memory.plan_unlearn(body.target.checked(), scopes=body.reach(access, memory))
    changes, left = (
        [one for one in part if access.reaches_label(one.scope)] for part in (plan.changes, plan.left)
    )
    return Plan(body.page(changes), body.page(left))


@operation(ERASERS, destroys=True, tool=True)
def unlearn(access: Access, body: Unlearn) -> Unlearned:
    """Forget the target, and all that was derived from it. It can be restored until it is purged."""
    memory = access.memory(body)
    target, scopes = body.target.checked(), body.reach(access, memory)
    if (earlier := earlier_unlearn(memory)) is not None:
        return shown(access, memory.unlearn_report(earlier))
    return shown(access, memory.unlearn(target, body.reason, body.requested_by, scopes=scopes))


@operation(ERASERS)
def unlearn_report(access: Access, body: ByAudit) -> Unlearned:
    """The record of an unlearn that this scope made, or that reached it."""
    return shown(access, body.memory(access).unlearn_report(body.audit_id))


@operation(ERASERS)
def unlearn_history(access: Access, body: UnlearnHistory) -> Page[Unlearned]:
    """The unlearns that this scope made or that reached it, oldest first."""
    page = body.page(access.memory(body).unlearn_history(body.since))
    return body.page_of([shown(access, one) for one in page.items], page.total)


@operation(OFFICERS)
def unlearns(access: Access, body: Paged) -> Page[Unlearned]:
    """The unlearns that were made in any of the key's scopes, newest first."""
    page = body.page(access.unlearns()[::-1])
    return body.page_of([shown(access, one) for one in page.items], page.total)


@operation(OFFICERS)
def restore_within_window(access: Access, body: Restore) -> RestoreReport:
    """Undo an unlearn, unless it is purged or its window has ended."""
    return _holder(access, body).restore_within_window(body.audit_id)


@operation(OFFICERS, destroys=True)
def purge(access: Access, body: ByAudit) -> Purged:
    """Remove what an unlearn hid from every file of the store. It cannot be undone, and can be repeated."""
    memory = access.whole_store() if access.key.is_unrestricted else _holder(access, body)
    return Purged(body.audit_id, memory.purge(body.audit_id).events_erased)


@operation(OFFICERS, whole_store=True)
def audit(access: Access, body: Audit) -> Certified:
    """Verify the whole store, and certify one unlearn."""
    certificate = access.whole_store().audit(body.audit_id)
    return Certified(
        certificate.content_gone, certificate.warnings, certificate.document, certificate.to_html()
    )
