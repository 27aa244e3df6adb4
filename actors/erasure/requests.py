"""The steps of unlearning, restoring and purging that run at a partition's owner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mnemolog.actors.erasure import impact
from mnemolog.actors.erasure.reports import UnlearnReport, report_of
from mnemolog.actors.erasure.targets import UnlearnTarget, select
from mnemolog.actors.requests.base import Call, Command, Operation, Read
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import compaction, events, times
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Audit, Control, selected_by
from mnemolog.projections.scope import Scope

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine


class Selection(NamedTuple):
    scope_id: str
    events: Array
    counts: dict[str, int]


@dataclass(frozen=True, slots=True)
class Select(Read[Selection]):
    target: UnlearnTarget

    def answer(self, scope: Scope, call: Call, prepared: None) -> Selection:
        selected, ledger = select(scope, self.target), scope.ledger
        after = ledger.alive_without(np.union1d(ledger.hidden, selected))
        return Selection(scope.id, selected, impact.counts(scope, ledger.alive, after))


@dataclass(frozen=True, slots=True)
class RecordUnlearn(Operation[UnlearnReport]):
    """One control commit hides the selection from every owner and every handle."""

    target: UnlearnTarget
    selections: list[Selection]
    reason: str
    requested_by: str | None

    def run(self, engine: Engine, call: Call) -> UnlearnReport:
        counts: Counter[str] = Counter()
        for selection in self.selections:
            counts.update(selection.counts)
        unlearned = events.Unlearned(
            target_kind=self.target.kind,
            scopes=[selection.scope_id for selection in self.selections],
            events=[event for selection in self.selections for event in selection.events.tolist()],
            counts=dict(counts),
            reason=self.reason,
            requested_by=self.requested_by,
            expires_at=min(call.now + times.duration_micros(engine.config.tombstone_retention), times.LATEST),
        )
        key, audit_id = call.key(), 0

        def decide(control: Control, next_id: int) -> list[Draft]:
            nonlocal audit_id
            audit_id = control.keys.get(key or b"", next_id)
            target = Draft(events.UnlearnTargeted(self.target.value), NO_SCOPE, call.now, [audit_id])
            return [Draft(unlearned, NO_SCOPE, call.now, (), key), target] if audit_id == next_id else []

        return report_of(engine.control_log.commit(decide).audits[audit_id])


@dataclass(frozen=True, slots=True)
class ReadAudits(Operation[list[UnlearnReport]]):
    """The audit records that concern the call's scope: one, or all since a time."""

    audit_id: int | None = None
    since: int | None = None

    def run(self, engine: Engine, call: Call) -> list[UnlearnReport]:
        control = engine.control_log.current()
        if self.audit_id is not None:
            return [report_of(_audit(control, self.audit_id, call.scope_id))]
        audits = (audit for audit in control.audits.values() if call.scope_id in audit.event.scopes)
        return [report_of(audit) for audit in audits if self.since is None or audit.at >= self.since]


@dataclass(frozen=True, slots=True)
class RecordRestore(Operation[list[str]]):
    """Returns the scopes that the unlearn had touched."""

    audit_id: int

    def run(self, engine: Engine, call: Call) -> list[str]:
        def restore(audit: Audit, control: Control) -> events.Event | None:
            if call.key() in control.keys:
                return None
            if audit.purge_started_at is not None:
                raise InvalidInputError(f"unlearn {audit.id} was purged, so there is nothing left to restore")
            if audit.restored_at is not None:
                raise InvalidInputError(f"unlearn {audit.id} is already restored")
            if call.now > audit.event.expires_at:
                ended = times.to_datetime(audit.event.expires_at).isoformat(timespec="seconds")
                raise InvalidInputError(f"the window for restoring unlearn {audit.id} ended at {ended}")
            return events.Restored(audit.id)

        return _advance(engine, call, self.audit_id, call.scope_id, restore).event.scopes


@dataclass(frozen=True, slots=True)
class CountRestored(Read[dict[str, int]]):
    audit_id: int

    def prepare(self, engine: Engine, call: Call) -> Audit:
        return engine.control_log.current().audits[self.audit_id]

    def answer(self, scope: Scope, call: Call, prepared: Audit) -> dict[str, int]:
        ledger = scope.ledger
        return impact.counts(
            scope, ledger.alive, ledger.alive_without(np.union1d(ledger.hidden, prepared.selected))
        )


@dataclass(frozen=True, slots=True)
class StartPurge(Operation[list[str]]):
    """Returns the scopes to purge."""

    audit_id: int

    def run(self, engine: Engine, call: Call) -> list[str]:
        def start(audit: Audit, _: Control) -> events.Event | None:
            if audit.restored_at is not None:
                raise InvalidInputError(
                    f"unlearn {audit.id} was restored; unlearn the data again to purge it"
                )
            return events.PurgeStarted(audit.id) if audit.purge_started_at is None else None

        audit = _advance(engine, call, self.audit_id, None, start)
        return audit.event.scopes if len(audit.selected) else []


@dataclass(frozen=True, slots=True)
class _Fence(Command[tuple[Array, int]]):
    """Lists what the scope loses. Returns all that must be gone, and how many this purge accounts for."""

    audit_id: int

    def decide(self, scope: Scope, transaction: Transaction) -> tuple[Array, int]:
        control, ledger = transaction.control, scope.ledger
        doomed = ledger.ids[~ledger.alive_without(control.purged)]
        unlisted = np.setdiff1d(doomed, scope.fenced.values)
        if len(unlisted) or control.audits[self.audit_id].purged_at is None:
            transaction.add(events.Erased(self.audit_id, unlisted.tolist()))
        finished = selected_by(audit for audit in control.audits.values() if audit.purged_at is not None)
        return doomed, len(doomed) - int(np.count_nonzero(~ledger.alive_without(finished)))


class Erasure(NamedTuple):
    events: int
    files: int


@dataclass(frozen=True, slots=True)
class PurgePartition(Operation[Erasure]):
    audit_id: int
    scope_ids: list[str]

    def run(self, engine: Engine, call: Call) -> Erasure:
        partition, fence = engine.partition(call.partition), _Fence(self.audit_id)
        outcomes = partition.submit(
            [Call(fence, call.partition, scope, None, call.now) for scope in self.scope_ids]
        )
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
        doomed = np.concatenate([ids for ids, _ in outcomes])
        engine.compactor.wait()  # its output may hold the content, until it is swept
        files = compaction.erase(engine.store.log(call.partition), doomed.tolist())
        for scope_id in self.scope_ids:
            partition.unload(scope_id)
        return Erasure(sum(count for _, count in outcomes), files)


@dataclass(frozen=True, slots=True)
class FinishPurge(Operation[Erasure]):
    """Erase the unlearn's own target, and record that the purge is complete."""

    audit_id: int
    events_erased: int

    def run(self, engine: Engine, call: Call) -> Erasure:
        target = engine.control_log.current().audits[self.audit_id].target_event
        files = compaction.erase(engine.store.log(CONTROL), [target])

        def finish(audit: Audit, _: Control) -> events.Event | None:
            return events.PurgeFinished(audit.id, self.events_erased) if audit.purged_at is None else None

        return Erasure(_advance(engine, call, self.audit_id, None, finish).events_erased, files)


def _audit(control: Control, audit_id: int, scope_id: str | None) -> Audit:
    audit = control.audits.get(audit_id)
    if audit is None or (scope_id is not None and scope_id not in audit.event.scopes):
        raise NotFoundError(
            f"there is no unlearn with audit id {audit_id}" + (" in this scope" if scope_id else "")
        )
    return audit


def _advance(
    engine: Engine,
    call: Call,
    audit_id: int,
    scope_id: str | None,
    step: Callable[[Audit, Control], events.Event | None],
) -> Audit:
    def decide(control: Control, _: int) -> list[Draft]:
        event = step(_audit(control, audit_id, scope_id), control)
        return [] if event is None else [Draft(event, NO_SCOPE, call.now, (), call.key())]

    return engine.control_log.commit(decide).audits[audit_id]
