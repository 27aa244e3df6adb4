"""Legal holds, retention rules and blocked names. A key sees those that cover nothing beyond it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import mnemolog
from mnemolog import AuditEntry, FlaggedWrite, Hold, InvalidInputError, NotFoundError, RetentionRule
from mnemolog.server.access import Access
from mnemolog.server.operations.erasure import Target
from mnemolog.server.results import Page
from mnemolog.server.table import OFFICERS, Body, Id, Paged, Repeatable, Some, Text, operation


class NewRule(Repeatable):
    reason: Text
    """It stays in the audit trail for ever, so keep the data out of it."""
    scopes: Some[str] | None = None
    """The scopes that it covers. Without them it covers all, which needs a key with the pattern *."""

    def covered(self, access: Access) -> list[str] | None:
        if self.scopes is None:
            access.whole_store("a rule without scopes")
        return access.within(self.scopes)


class PlaceHold(NewRule):
    target: Target


class Retention(Body):
    max_age: Text
    """Such as 90d or 12h."""
    source: Text | None = None
    age_from: Literal["stored", "at"] | None = None
    """With "at", an episode's own time counts too."""
    purge: bool | None = None
    """Purge at once, and not when the window for restoring ends."""


class Retain(NewRule, Retention):
    pass


class BlockNames(NewRule):
    names: Some[Text]
    action: Literal["refuse", "flag"] = "refuse"


class Release(Body):
    rule_id: Id
    reason: Text | None = None


class ListRules(Paged):
    released: bool = False
    """Also those that have ended."""


class ApplyRetention(Paged):
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Rule:
    """A hold, a retention rule or a block. The fields of the other kinds are null."""

    id: int
    kind: Literal["hold", "retention", "block"]
    reason: str
    principal: str | None
    at: datetime
    scopes: list[str] | None  # null is all
    released_at: datetime | None
    released_by: str | None
    target_kind: str | None = None
    target: Any = None
    events_held: int | None = None
    purges_under_way: list[int] | None = None  # those that had started before the hold, which it cannot stop
    max_age_seconds: float | None = None
    source: str | None = None
    age_from: str | None = None
    purge: bool | None = None
    action: str | None = None


@dataclass(frozen=True, slots=True)
class Retained:
    """What one retention rule found. `skipped` if it was made on another kind of clock."""

    rule_id: int
    expired: int
    held: int
    audit_ids: list[int]
    skipped: bool


def _shown(access: Access, rule: mnemolog.Rule) -> Rule:
    fields = {name: getattr(rule, name) for name in Rule.__annotations__ if hasattr(rule, name)}
    if isinstance(rule, Hold):
        fields["target"] = rule.target and rule.target.value
        fields["purges_under_way"] = [
            one for one in rule.purges_under_way if access.reaches_unlearn(one).some
        ]
    elif isinstance(rule, RetentionRule):
        fields["max_age_seconds"] = rule.max_age.total_seconds()
    return Rule(**fields)


@operation(OFFICERS)
def privacy_hold(access: Access, body: PlaceHold) -> Rule:
    """Refuse every purge of what the target selects, now or later, until the hold is released."""
    target, scopes = body.target.checked(), body.covered(access)
    if body.target.scope and scopes is None:
        raise InvalidInputError("name the scopes to hold")
    hold = access.home(body).privacy.hold(target, body.reason, scopes=scopes)
    return _shown(access, hold)


@operation(OFFICERS, destroys=True)
def privacy_retain(access: Access, body: Retain) -> Rule:
    """From now on, unlearn whatever is older than `max_age`, in the background."""
    privacy = access.home(body).privacy
    return _shown(
        access, privacy.retain(reason=body.reason, scopes=body.covered(access), **body.given(Retention))
    )


@operation(OFFICERS)
def privacy_block(access: Access, body: BlockNames) -> Rule:
    """Refuse, or flag, later writes that have one of these names. The store keeps a keyed hash of each."""
    privacy = access.home(body).privacy
    block = privacy.block(body.names, body.reason, action=body.action, scopes=body.covered(access))
    return _shown(access, block)


@operation(OFFICERS, destroys=True)
def privacy_release(access: Access, body: Release) -> Rule:
    """End a hold, a retention rule or a block. Purges that a hold kept back may then go on."""
    if not access.reaches_rule(body.rule_id):
        raise NotFoundError(f"there is no rule {body.rule_id}")
    return _shown(access, access.home(body).privacy.release(body.rule_id, body.reason))


@operation(OFFICERS)
def privacy_rules(access: Access, body: ListRules) -> Page[Rule]:
    """The holds, retention rules and blocks in force, oldest first."""
    every = access.home(body).privacy.rules(released=body.released)
    page = body.page([one for one in every if access.reaches_rule(one.id)])
    return body.page_of([_shown(access, one) for one in page.items], page.total)


@operation(OFFICERS)
def privacy_flagged(access: Access, body: Paged) -> Page[FlaggedWrite]:
    """The writes that a block has flagged, oldest first."""
    return body.page([one for one in access.home(body).privacy.flagged() if access.reaches_label(one.scope)])


@operation(OFFICERS, whole_store=True, destroys=True)
def privacy_apply_retention(access: Access, body: ApplyRetention) -> Page[Retained]:
    """Apply every retention rule now."""
    reports = access.whole_store().privacy.apply_retention(dry_run=body.dry_run)
    return body.page(
        [
            Retained(
                one.rule_id, one.expired, one.held, [made.audit_id for made in one.unlearns], one.skipped
            )
            for one in reports
        ]
    )


@operation(OFFICERS, whole_store=True)
def privacy_trail(access: Access, body: Paged) -> Page[AuditEntry]:
    """Who unlearned, restored, purged, exported or copied, and who made or ended a rule; newest first."""
    return body.page(access.whole_store().privacy.trail()[::-1])
