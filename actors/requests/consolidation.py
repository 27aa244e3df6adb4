"""Consolidation: closing an epoch, and counting what it found."""

import time
from dataclasses import dataclass, replace
from functools import partial

from mnemolog.actors.requests.base import Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.generic import Write
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.projections.mind.self_vector import latest
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.consolidation import Findings
from mnemolog.projections.semantic.facts import Statement

_STATEMENTS_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class ConsolidationReport:
    """What was found since the scope's last `consolidate()`, automatic epochs included."""

    episodes_scanned: int
    atoms_created: int
    beliefs_promoted: int
    contradictions: int
    atoms_decayed: int
    self_vector_drift: int  # in bits
    elapsed_ms: float


@dataclass(frozen=True, slots=True)
class Consolidate(Operation[ConsolidationReport]):
    """Logs the end of an epoch. What that finds is worked out here, or by a consolidation worker."""

    def run(self, owner: Owner, call: Call) -> ConsolidationReport:
        started = time.perf_counter()
        owner.catch_up(call)
        owner.background.finish(call.scope_id)
        (event,) = owner.ask(call._replace(request=Write(_end_epoch, (), {})))
        report = owner.ask_consolidator(call._replace(request=_Survey(event)))
        assert isinstance(report, ConsolidationReport)
        return replace(report, elapsed_ms=(time.perf_counter() - started) * 1000)


@dataclass(frozen=True, slots=True)
class _Survey(Operation[ConsolidationReport]):
    """It holds the partition's lock for a few statements at a time, so writes go on meanwhile."""

    event: int

    def run(self, owner: Owner, call: Call) -> ConsolidationReport:
        first, last = owner.peek(call, lambda scope: _since_last_asked(scope, self.event))
        touched = owner.peek(call, lambda scope: scope.consolidation.touched(first, last))
        atoms = beliefs = 0
        ended: set[int] = set()
        for start in range(0, len(touched), _STATEMENTS_AT_ONCE):
            part = touched[start : start + _STATEMENTS_AT_ONCE]
            found = owner.peek(call, partial(_findings, first=first, last=last, among=part))
            atoms, beliefs = atoms + len(found.atoms), beliefs + len(found.beliefs)
            ended.update(period.rows[0] for _, period in found.contradictions)
            time.sleep(0)  # a waiting writer takes the lock
        scanned, decayed, drift = owner.peek(call, lambda scope: _rest(scope, first, last))
        return ConsolidationReport(scanned, atoms, beliefs, len(ended), decayed, drift, 0.0)


def _end_epoch(scope: Scope, transaction: Transaction) -> int:
    return transaction.add_epoch(transaction.call.now, manual=True)


def _since_last_asked(scope: Scope, event: int) -> tuple[int, int]:
    epochs = scope.epochs
    first = last = next(epoch for epoch in reversed(range(len(epochs.final))) if epochs[epoch].id == event)
    while first and not epochs[first - 1].rules.manual:
        first -= 1
    return first, last


def _findings(scope: Scope, first: int, last: int, among: list[Statement]) -> Findings:
    return scope.consolidation.findings(first, last, among)


def _rest(scope: Scope, first: int, last: int) -> tuple[int, int, int]:
    epochs, snapshots = scope.epochs, scope.self_snapshots()
    rules, before = epochs[last].rules, epochs[first - 1].rules.at if first else None
    old, new = (
        latest([one for one in snapshots if one.id <= end])
        for end in (epochs.bounds(first, last)[0], epochs[last].id)
    )
    scanned = int(scope.episodes.alive[epochs.episode_rows(first, last)].sum())
    return scanned, scope.consolidation.decayed_between(before, rules.at, rules.decay_after), old.hamming(new)
