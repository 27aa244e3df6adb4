"""The control log's state: the policy, the encoder, the teams, the rules, and what became of each unlearn."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.rows import ID_STRIDE, NO_SCOPE, Row
from mnemolog.projections.caches import forget_text
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole, chosen_by
from mnemolog.projections.locations import names_target
from mnemolog.projections.mind.calibration import BrainCalibration
from mnemolog.projections.rules import E, LoggedRule, RuleEvent
from mnemolog.projections.timeline import LoggedBranch, LoggedCheckpoint

Status = Literal["hidden", "restored", "purging", "purged"]


@dataclass(frozen=True, slots=True)
class Audit:
    id: int
    at: int
    event: events.Unlearned
    selected: Array  # ascending, as a ledger needs them
    target_value: Any = None
    restored_at: int | None = None
    purge_started_at: int | None = None
    purged_at: int | None = None
    events_erased: int = 0
    restored_by: str | None = None
    purged_by: str | None = None
    is_what_if: bool = False  # it was made in a branch
    in_branches: dict[int, Array] = field(default_factory=dict)  # what it selects on other lines, by line

    @property
    def branch_events(self) -> int:
        return sum(map(len, self.in_branches.values()))

    @property
    def has_matched(self) -> bool:
        """Whether it selects or suppresses anything, on any line."""
        return bool(len(self.selected) or self.event.suppressed or self.in_branches)

    @property
    def status(self) -> Status:
        if self.purge_started_at is not None:
            return "purging" if self.purged_at is None else "purged"
        return "hidden" if self.restored_at is None else "restored"

    @property
    def target_event(self) -> int:
        """The id of the erasable part, which is committed right after the permanent one."""
        return self.id + ID_STRIDE

    def has_expired(self, now: int, clock: str) -> bool:
        """Whether its window for restoring has ended. Only its own kind of clock can tell."""
        return clock == self.event.clock and self.event.expires_at < now

    def is_due(self, now: int, clock: str) -> bool:
        """Whether it has expired unpurged, or its purge was cut short."""
        return self.status == "purging" or (self.status == "hidden" and self.has_expired(now, clock))


class Control:
    """A value: `after` makes the next one, so a reader never sees it change."""

    def __init__(self, line: Line = MAIN) -> None:
        self.line = line
        self.branches: dict[int, LoggedBranch] = {}  # by id, parents first; replaced, never changed
        self.dropped: frozenset[int] = frozenset()
        self.seq = 0
        self.created_at = 0
        self.simulated_time: int | None = None  # if the store keeps the time
        self.citing_partitions: frozenset[int] = frozenset()  # with episodes derived from another scope's
        self.encoder: str | None = None
        self.encoders: dict[EncoderRole, EncoderConfig] = {}  # replaced, never changed
        self.calibration: BrainCalibration | None = None
        self.memberships: dict[str, frozenset[str]] = {}
        self.audits: dict[int, Audit] = {}
        self.policy: dict[str, Any] = {}  # as logged; replaced, never changed
        self.copies: dict[int, events.CopyTaken] = {}  # by id, those that keep their location
        self.redactions: dict[int, events.CopyRedacted] = {}  # by the id of each of the others
        self.rules: dict[int, LoggedRule[Any]] = {}
        self.holds_revision = 0  # the latest event that may have made a hold refuse one more purge
        self.applied: dict[str, events.UnlearnApplied] = {}  # by request
        self.checkpoints: dict[str, LoggedCheckpoint] = {}  # by name
        self.keys: dict[bytes, int] = {}
        self._revisions: dict[str, int] = {}
        self._restores: dict[str, int] = {}  # replaced, never changed

    @cached_property
    def hidden(self) -> Array:
        """The ids that unlearns in force select, ascending."""
        return selected_by(audit for audit in self.audits.values() if audit.restored_at is None)

    @cached_property
    def hidden_by_main(self) -> Array:
        """Those that are not hidden by what-ifs alone."""
        return selected_by(
            one for one in self.audits.values() if one.restored_at is None and not one.is_what_if
        )

    @cached_property
    def purged(self) -> Array:
        """The hidden events that can no longer be restored."""
        return selected_by(audit for audit in self.audits.values() if audit.purge_started_at is not None)

    @cached_property
    def erased(self) -> Array:
        """The hidden events whose purge has finished."""
        return selected_by(audit for audit in self.audits.values() if audit.purged_at is not None)

    @cached_property
    def suppressed(self) -> Array:
        in_force = (audit for audit in self.audits.values() if audit.restored_at is None)
        return np.array([event for audit in in_force for event in audit.event.suppressed or ()], np.int64)

    @cached_property
    def retracted(self) -> frozenset[int]:
        """The assertions that were unlearned as facts or beliefs, while their episodes stay."""
        of_facts = (
            one for one in self.audits.values() if one.event.target_kind in ("fact", "belief", "events")
        )
        return frozenset(selected_by(one for one in of_facts if one.restored_at is None).tolist())

    def in_force(self, kind: type[E]) -> list[LoggedRule[E]]:
        """The rules of one kind that are not released, oldest first."""
        return [one for one in self.rules.values() if isinstance(one.event, kind) and one.released_at is None]

    @property
    def released_targets(self) -> list[int]:
        """The erasable parts of released rules."""
        return [one.target_event for one in self.rules.values() if one.released_at is not None]

    def audits_of(self, scope_id: str) -> list[Audit]:
        return [audit for audit in self.audits.values() if scope_id in audit.event.scopes]

    def redactions_for(self, audit: Audit) -> list[events.CopyRedacted]:
        """What its purge has yet to log, for the copies whose location names its target."""
        if audit.status != "hidden":
            return []
        return [
            events.CopyRedacted(audit.id, copy_id, copy.form, copy.store_id, copy.principal)
            for copy_id, copy in self.copies.items()
            if copy_id in (audit.event.copies or ())
            or names_target(copy.location, audit.event.target_kind, audit.target_value)
        ]

    def erasable_with(self, audits: Iterable[Audit]) -> list[int]:
        """The control events that go with these unlearns: their targets, and the copies that they redact."""
        targets = {audit.id: audit.target_event for audit in audits}
        return [*targets.values(), *(one.copy for one in self.redactions.values() if one.audit_id in targets)]

    def revision(self, scope_id: str = NO_SCOPE) -> int:
        """The sequence number of the latest unlearn or restore: a scope's, or any."""
        return self._revisions.get(scope_id, 0)

    def restored_at(self, scope_id: str) -> int:
        """The sequence number of the latest restore that reached a scope."""
        return self._restores.get(scope_id, 0)

    def shared_with(self, scope_id: str) -> list[str]:
        """The shared scopes that a scope may read."""
        return sorted({*self.memberships.get(scope_id, ()), *self.memberships.get(NO_SCOPE, ())})

    @property
    def lines(self) -> dict[str, Line]:
        """The main line and then the branches, by tag."""
        return {line.tag: line for line in (MAIN, *(one.line for one in self.branches.values()))}

    def line_named(self, name: str) -> Line:
        named = {line.name: line for line in self.lines.values()}
        if name not in named:
            close = difflib.get_close_matches(name, named, 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise NotFoundError(f"there is no branch {name!r:.60}{hint}")
        return named[name]

    def after(self, rows: Iterable[Row]) -> "Control":
        later = Control(self.line)
        later.branches, later.dropped = self.branches, self.dropped
        later.seq, later.created_at, later.encoder = self.seq, self.created_at, self.encoder
        later.encoders, later.calibration = self.encoders, self.calibration
        later.simulated_time = self.simulated_time
        later.memberships, later.citing_partitions = dict(self.memberships), self.citing_partitions
        later.audits, later.keys, later._revisions = dict(self.audits), dict(self.keys), dict(self._revisions)
        later.policy, later.copies, later.redactions = self.policy, dict(self.copies), dict(self.redactions)
        later._restores, later.rules, later.holds_revision = (
            self._restores,
            dict(self.rules),
            self.holds_revision,
        )
        later.applied, later.checkpoints = dict(self.applied), dict(self.checkpoints)
        for row in sorted(rows):
            later._apply(row)
        return later

    def _apply(self, row: Row) -> None:
        self.seq = row.seq
        if row.key_hash is not None:
            self.keys[row.key_hash] = row.id
        match event := self.line.event_in(row):
            case None if row.kind == events.UnlearnExtended.kind:
                self._note_elsewhere(row)
            case events.BranchMade():
                made = LoggedBranch(self.lines[row.scope].branch(row.id, event), event.at, row.tx_time)
                self.branches = {**self.branches, row.id: made}
                if row.id == self.line.id and self.simulated_time is not None:
                    self.simulated_time = event.at  # which may lie between two of the parent's ticks
            case events.BranchDropped():
                self.branches = {key: one for key, one in self.branches.items() if key != event.branch}
                self.dropped |= {event.branch}
            case events.StoreCreated():
                self.created_at = row.tx_time
            case events.ClockSet():
                self.simulated_time = event.at
            case events.PolicyChanged():
                self.policy = {**self.policy, **event.options}
            case events.CopyTaken():
                self.copies[row.id] = event
            case events.CopyRedacted():
                self.copies.pop(event.copy, None)
                self.redactions[event.copy] = event
            case events.CheckpointMade():
                self.checkpoints[event.name] = LoggedCheckpoint(row.id, row.tx_time, event)
            case events.CheckpointDropped():
                self.checkpoints = {
                    n: one for n, one in self.checkpoints.items() if one.id != event.checkpoint
                }
            case events.WindowRestarted():
                unlearned = self.audits[event.audit_id].event
                self._update(
                    event.audit_id, event=replace(unlearned, expires_at=event.expires_at, clock=event.clock)
                )
            case events.MembershipChanged():
                held = self.memberships.get(event.member, frozenset())
                self.memberships[event.member] = (
                    held | {event.shared} if event.joined else held - {event.shared}
                )
            case events.EncoderChosen():
                chosen = chosen_by(event, row.tx_time)
                self.encoders = {**self.encoders, chosen.role: chosen}
                self.encoder = event.name if event.role is None else self.encoder
            case events.BrainCalibrated():
                self.calibration = BrainCalibration.from_event(event, row.tx_time)
            case events.Unlearned():
                selected = np.unique(np.array(event.events, np.int64))  # the log has them by scope
                self.audits[row.id] = Audit(
                    row.id, row.tx_time, replace(event, events=[]), selected, is_what_if=bool(row.scope)
                )
                self._revise(row.id, row.seq)
            case events.UnlearnExtended() if (
                event.audit_id in self.audits
            ):  # or it is a parent's later what-if
                audit = self.audits[event.audit_id]
                scopes = list(dict.fromkeys(audit.event.scopes + event.scopes))
                counts = dict(Counter(audit.event.counts) + Counter(event.counts))
                suppressed = [*(audit.event.suppressed or ()), *(event.suppressed or ())] or None
                self._update(
                    audit.id,
                    selected=np.union1d(audit.selected, np.array(event.events, np.int64)),
                    event=replace(audit.event, scopes=scopes, counts=counts, suppressed=suppressed),
                )
                self._revise(audit.id, row.seq)
                self.holds_revision = row.seq
            case events.UnlearnApplied():
                self.applied[event.request] = event
            case events.LineageShared():
                self.citing_partitions |= {event.partition}
            case events.UnlearnTargeted():
                self._update(row.sources[0], target_value=event.value)
            case events.Restored():
                self._update(
                    event.audit_id, restored_at=row.tx_time, restored_by=event.principal, target_value=None
                )
                self._restores = self._restores | dict.fromkeys(
                    self.audits[event.audit_id].event.scopes, row.seq
                )
                self._revise(event.audit_id, row.seq)
                for block in self.in_force(events.NamesBlocked):
                    if block.event.audit_id == event.audit_id:
                        self._release(block.id, row.tx_time, event.principal)
            case events.HoldPlaced() | events.RetentionSet() | events.NamesBlocked():
                self._add_rule(row, event)
            case events.RuleTargeted():
                self.rules[row.sources[0]] = replace(self.rules[row.sources[0]], target_value=event.value)
            case events.RuleReleased():
                self._release(event.rule, row.tx_time, event.principal)
            case events.PurgeStarted():
                self.holds_revision = row.seq  # a held fact may now rest on one episode less
                self._update(
                    event.audit_id, purge_started_at=row.tx_time, purged_by=event.principal, target_value=None
                )
                forget_text()  # here, since this is how any process learns of a purge
            case events.PurgeFinished():
                self._update(event.audit_id, purged_at=row.tx_time, events_erased=event.events_erased)
                forget_text()

    def _note_elsewhere(self, row: Row) -> None:
        event = events.to_event(row)
        if isinstance(event, events.UnlearnExtended) and (audit := self.audits.get(event.audit_id)):
            ids, line = np.array(event.events, np.int64), int(row.scope)
            selected = np.union1d(audit.in_branches.get(line, ids), ids)
            self._update(audit.id, in_branches={**audit.in_branches, line: selected})
            self.holds_revision = row.seq

    def _add_rule(self, row: Row, event: RuleEvent) -> None:
        selected, purging = np.zeros(0, np.int64), []
        if isinstance(event, events.HoldPlaced):
            selected, event = np.unique(np.array(event.events, np.int64)), replace(event, events=[])
            purging = [audit.id for audit in self.audits.values() if audit.status == "purging"]
            self.holds_revision = row.seq
        self.rules[row.id] = LoggedRule(row.id, row.tx_time, event, selected, purging)

    def _release(self, rule_id: int, at: int, principal: str | None) -> None:
        self.rules[rule_id] = replace(
            self.rules[rule_id], target_value=None, released_at=at, released_by=principal
        )

    def _update(self, audit_id: int, **changes: Any) -> None:
        self.audits[audit_id] = replace(self.audits[audit_id], **changes)

    def _revise(self, audit_id: int, seq: int) -> None:
        self._revisions.update(dict.fromkeys([NO_SCOPE, *self.audits[audit_id].event.scopes], seq))


def selected_by(audits: Iterable[Audit]) -> Array:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *(audit.selected for audit in audits)]))
