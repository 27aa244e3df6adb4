"""The steps of unlearning and restoring that run at a partition's owner."""

import gc
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mnemolog.actors import policy
from mnemolog.actors.requests.base import Command, Operation, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.erasure.audits import advance
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.columns import ABSENT, Array, positions
from mnemolog.projections.control import Audit, Control
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.impact import Impact, PlannedChange
from mnemolog.projections.erasure.selection import Selected, select
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.scope import Scope


class ScopeMatches(NamedTuple):
    scope_id: str
    selected: Selected  # with the episodes that derive from the target, which other scopes may cite
    direct: Array  # what the target itself selects
    episodes: list[int]
    counts: Counter[str]
    changes: list[PlannedChange]


def total(selections: list[ScopeMatches]) -> dict[str, int]:
    return dict(sum((selection.counts for selection in selections), Counter[str]()))


def counts_of(selected: int, episodes: int) -> Counter[str]:
    """An extension's, which are of what it names and not of all that goes with that."""
    return Counter(events_removed=selected, episodes_removed=episodes)


def _doomed_episodes(scope: Scope, selected: Array) -> Array:
    return scope.episodes.ids[~scope.episodes.among(scope.ledger.alive_without(selected))]


def _assessed(scope: Scope, selected: Selected, direct: Array, explain: bool) -> ScopeMatches:
    episodes = _doomed_episodes(scope, selected.events)
    selected = selected._replace(events=np.union1d(selected.events, episodes))
    impact = Impact(scope, selected)
    changes = (
        impact.changes(direct, excerpts=bool(len(direct) or len(selected.suppressed))) if explain else []
    )
    return ScopeMatches(scope.id, selected, direct, episodes.tolist(), impact.counts(), changes)


@dataclass(frozen=True, slots=True)
class Select(Read[ScopeMatches | None]):
    target: UnlearnTarget
    search: Search | None  # for a concept
    explain: bool

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.background.outbox.flush()  # a traced cue may mention the target
        if self.target.kind == "fact":  # which a turn that is not read yet may state too
            owner.catch_up(call)
            owner.background.wait_briefly(call.scope_id, for_encoding=False)

    def answer(self, scope: Scope, call: Call, prepared: None) -> ScopeMatches | None:
        selected = select(scope, self.target, self.search)
        return None if selected is None else _assessed(scope, selected, selected.events, self.explain)


@dataclass(frozen=True, slots=True)
class Reselect(Read[ScopeMatches]):
    """Add the episodes that derive from other scopes' selections."""

    derived: list[int]
    own: ScopeMatches | None
    explain: bool

    def answer(self, scope: Scope, call: Call, prepared: None) -> ScopeMatches:
        derived = np.unique(self.derived)
        if self.own is None:
            return _assessed(scope, Selected(derived), derived[:0], self.explain)
        selected = self.own.selected._replace(events=np.union1d(self.own.selected.events, derived))
        return _assessed(scope, selected, self.own.direct, self.explain)


@dataclass(frozen=True, slots=True)
class Descendants(Operation[dict[str, list[int]]]):
    episodes: list[int]

    def run(self, owner: Owner, call: Call) -> dict[str, list[int]]:
        return owner.lineage.descendants(call.partition, self.episodes)


@dataclass(frozen=True, slots=True)
class DoomedEpisodes(Read[list[int]]):
    selected: Array

    def answer(self, scope: Scope, call: Call, prepared: None) -> list[int]:
        ledger = scope.ledger  # and not `scope.episodes`, which lacks those that are erased already
        return sorted(
            {
                *_doomed_episodes(scope, self.selected).tolist(),
                *ledger.ids[positions(self.selected, ledger.ids) != ABSENT].tolist(),
            }
        )


@dataclass(frozen=True, slots=True)
class RecordUnlearn(Operation[int]):
    """One control commit hides the selections from every owner and every handle. Returns the audit id."""

    target: UnlearnTarget
    selections: list[ScopeMatches]
    reason: str
    requested_by: str | None
    clock: str  # the caller's kind
    copies: list[int]  # those whose location names the target
    commitment: str | None
    branches: dict[int, list[ScopeMatches]] = field(default_factory=dict)  # of each one's own events

    def run(self, owner: Owner, call: Call) -> int:
        retention = policy.in_force(owner.config, owner.control_log.current()).tombstone_retention
        selected, suppressed = _ids(self.selections)
        unlearned = events.Unlearned(
            target_kind=self.target.kind,
            scopes=list(
                dict.fromkeys([call.scope_id, *(selection.scope_id for selection in self.selections)])
            ),
            events=selected,
            suppressed=suppressed,
            counts=total(self.selections),
            reason=self.reason,
            requested_by=self.requested_by,
            expires_at=min(call.now + times.duration_micros(retention), times.LATEST),
            clock=self.clock,
            copies=self.copies or None,
            principal=call.principal,
            commitment=self.commitment,
        )
        key, audit_id = call.key(), 0

        def decide(control: Control, next_id: int) -> list[Draft]:
            nonlocal audit_id
            audit_id = control.keys.get(key or b"", next_id)
            if audit_id != next_id:
                return []
            # No purge would erase a what-if's target, so it is not logged.
            targeted = events.UnlearnTargeted(None if control.line.is_branch else self.target.value)
            return [
                Draft(unlearned, NO_SCOPE, call.now, (), key),
                Draft(targeted, NO_SCOPE, call.now, [audit_id]),
                *(
                    Draft(_extension(audit_id, parts), control.branches[branch].line.tag, call.now)
                    for branch, parts in self.branches.items()
                    if branch in control.branches
                ),
            ]

        owner.control_log.commit(decide)
        return audit_id


def _ids(selections: list[ScopeMatches]) -> tuple[list[int], list[int] | None]:
    """What they select, and what they suppress."""
    parts = [selection.selected for selection in selections]
    suppressed = [event for part in parts for event in part.suppressed.tolist()]
    return [event for part in parts for event in part.events.tolist()], suppressed or None


def _extension(audit_id: int, selections: list[ScopeMatches]) -> events.UnlearnExtended:
    (selected, suppressed), scopes = _ids(selections), [part.scope_id for part in selections]
    return events.UnlearnExtended(audit_id, scopes, selected, total(selections), suppressed)


@dataclass(frozen=True, slots=True)
class RecordExtension(Operation[None]):
    audit_id: int
    episodes: dict[str, list[int]]  # by scope

    def run(self, owner: Owner, call: Call) -> None:
        def extend(audit: Audit, control: Control) -> events.Event | None:
            new = np.setdiff1d(
                [event for ids in self.episodes.values() for event in ids], audit.selected
            ).tolist()
            if not audit.is_what_if:  # shared events are for the line that has their files
                new = control.line.own(new)
            counts = dict(counts_of(len(new), len(new)))
            return events.UnlearnExtended(audit.id, list(self.episodes), new, counts) if new else None

        advance(owner, call, self.audit_id, None, extend)


@dataclass(frozen=True, slots=True)
class RecordRestore(Operation[None]):
    audit_id: int
    clock: str  # the caller's kind
    held: bool  # the window stays open for as long as a hold keeps the data

    def run(self, owner: Owner, call: Call) -> None:
        def restore(audit: Audit, control: Control) -> events.Event | None:
            if call.key() in control.keys:
                return None
            if control.line.is_branch and not audit.is_what_if:
                raise InvalidInputError(
                    f"unlearn {audit.id} is the main line's, and can only be restored there"
                )
            if audit.event.scopes[0] != call.scope_id:
                raise InvalidInputError(f"unlearn {audit.id} can only be restored by the scope that made it")
            if audit.purge_started_at is not None:
                raise InvalidInputError(f"unlearn {audit.id} was purged, so there is nothing left to restore")
            if audit.restored_at is not None:
                raise InvalidInputError(f"unlearn {audit.id} is already restored")
            if audit.has_expired(call.now, self.clock) and not (self.held or audit.is_what_if):
                ended = times.to_datetime(audit.event.expires_at).isoformat(timespec="seconds")
                raise InvalidInputError(f"the window for restoring unlearn {audit.id} ended at {ended}")
            return events.Restored(audit.id, call.principal)

        advance(owner, call, self.audit_id, call.scope_id, restore)


@dataclass(frozen=True, slots=True)
class CountRestored(Read[Counter[str]]):
    selected: Array

    def answer(self, scope: Scope, call: Call, prepared: None) -> Counter[str]:
        return Impact(scope, Selected(self.selected)).counts()


@dataclass(frozen=True, slots=True)
class EraseFromDevice(Operation[None]):
    """Loaded scopes follow the control log now, not at their next use, so a GPU drops what is hidden."""

    scope_ids: list[str]

    def run(self, owner: Owner, call: Call) -> None:
        if owner.config.compute.kernels().name != "cuda":
            return
        owner.catch_up_loaded(call.partition, self.scope_ids)
        gc.collect()  # an unloaded scope's copy on the device is wiped only when the scope is collected


@dataclass(frozen=True, slots=True)
class RereadForRestored(Command[None]):
    """Has an episode read again if a reading that left a restored finding out has taken that one's place."""

    selected: Array

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        ledger, readings = scope.ledger, scope.readings
        lost = [one for one in np.intersect1d(self.selected, ledger.ids).tolist() if not ledger.is_alive(one)]
        sources = {source for one in lost for source in ledger.sources_of(one)[:1]}
        if episodes := sorted(set(map(readings.episode_of, sources)) - sources):
            transaction.add(events.ReadRequested(episodes))
