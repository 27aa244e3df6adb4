"""What consolidation finds: atoms, promoted beliefs and contradictions.

All of it is a function of the surviving assertions and of where the epochs lie among them. Episodes
agree when they yield the same statement, never because their signatures are near. A run looks only at
the statements that its own epoch touched.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Mask
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.records import Fact
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Facts, Known, Period, Statement


@dataclass(frozen=True, slots=True)
class Contradiction:
    earlier: Fact
    later: Fact
    kind: Literal["negated", "replaced"]  # the later denies the earlier, or gives another value
    detected_at: datetime


class Support(NamedTuple):
    origin: int
    episode: int | None  # None for a fact that was learned without evidence


class Agreement(NamedTuple):
    statement: Statement
    rows: list[int]  # its assertions, in order of origin
    support: list[Support]  # one for each episode, in order of origin
    against: list[Support]
    atom_epoch: int | None
    belief_epoch: int | None


class Findings(NamedTuple):
    atoms: list[Agreement]
    beliefs: list[Agreement]
    contradictions: list[tuple[int, Period]]  # the epoch, and the period that was ended


class Consolidation:
    __slots__ = ("_epochs", "_facts", "_ledger")

    def __init__(self, ledger: Ledger, facts: Facts, epochs: Epochs) -> None:
        self._ledger, self._facts, self._epochs = ledger, facts, epochs

    def agreement(self, statement: Statement, known: Known) -> Agreement:
        facts, epochs = self._facts, self._epochs
        rows = self._rows(statement, known)
        support = [pair for pair in self._support(rows) if pair.episode is not None]
        atom_epoch = belief_epoch = None
        against = self._support(self._against(statement, rows, known)) if support else []
        for count, (origin, _) in enumerate(support, 1):
            epoch = epochs.covering(origin)
            if epoch is None or belief_epoch is not None:
                break
            rules = epochs[epoch].rules
            if atom_epoch is None and count >= rules.min_evidence:
                atom_epoch = epoch
            if count >= rules.belief_threshold and not (against and against[0].origin < epochs[epoch].end):
                belief_epoch = epoch
        rows.sort(key=lambda row: facts.assertions[row].order)
        return Agreement(statement, rows, support, against, atom_epoch, belief_epoch)

    def atom(self, period: Period, known: Known) -> Agreement | None:
        """The agreement behind a period, if that period stands for a semantic atom."""
        if not (period.latest and len(self._epochs)):
            return None
        agreement = self.agreement(period.statement, known)
        return None if agreement.atom_epoch is None else agreement

    def fact(self, period: Period, known: Known, now: int) -> Fact:
        """An atom has the evidence of all its statement's periods, and fades while nobody uses it."""
        fact, agreement = self._facts.fact(period), self.atom(period, known)
        if agreement is None or agreement.atom_epoch is None:
            return fact
        episodes = sorted(episode for _, episode in agreement.support if episode is not None)
        used_at = int(self._facts.used_at[agreement.rows].max())
        confidence = fact.confidence
        if fact.extracted:
            confidence = (len(episodes) + 1) / (len(episodes) + len(agreement.against) + 2)
            idle_spans = (now - used_at) / self._epochs[agreement.atom_epoch].rules.decay_after
            confidence *= 0.5**idle_spans if idle_spans >= 1 else 1
        return replace(
            fact,
            consolidated=True,
            source_episodes=episodes,
            confidence=confidence,
            last_referenced=times.to_datetime(used_at),
        )

    def established(self, period: Period, known: Known, now: int) -> Fact | None:
        """The fact, if a caller learned it or it is an atom. One mention in an episode is not enough."""
        return (
            self.fact(period, known, now)
            if self._facts.is_stated(period) or self.atom(period, known)
            else None
        )

    def touched(self, first: int, last: int) -> list[Statement]:
        """The statements that were asserted in the epochs from `first` to `last`, in a fixed order."""
        low, high = self._epochs.bounds(first, last)
        origins = self._facts.origins
        return self._statements(self._facts.alive & (origins > low) & (origins < high))

    def findings(self, first: int, last: int, among: list[Statement] | None = None) -> Findings:
        """What those epochs found, among some of the statements that they touched or among all."""
        facts, known = self._facts, self._facts.known_at()
        touched = self.touched(first, last) if among is None else among
        agreements = [self.agreement(statement, known) for statement in touched]
        ended = [
            (epoch, period)
            for period in facts.periods_of(touched, known)
            if period.successor is not None
            if (epoch := self._epochs.covering(self._clash(period, period.successor))) is not None
            if first <= epoch <= last
        ]
        return Findings(
            [a for a in agreements if a.atom_epoch is not None and first <= a.atom_epoch <= last],
            [a for a in agreements if a.belief_epoch is not None and first <= a.belief_epoch <= last],
            ended,
        )

    def decayed_between(self, start: int | None, end: int, decay_after: int) -> int:
        """How many atoms began to fade in this stretch of time."""
        facts, known = self._facts, self._facts.known_at()
        idle = known.mask & (facts.used_at <= end - decay_after)
        if start is not None:
            idle &= facts.used_at > start - decay_after
        agreements = (self.agreement(statement, known) for statement in self._statements(idle))
        return sum(
            all(facts.assertions[row].event.extractor for row in a.rows)
            and facts.used_at[a.rows].max() <= end - decay_after
            for a in agreements
            if a.atom_epoch is not None
        )

    def contradictions(self, periods: Iterator[Period], now: int) -> list[Contradiction]:
        facts, known = self._facts, self._facts.known_at()
        return [
            Contradiction(
                self.fact(period, known, now),
                self.fact(later, known, now),
                "negated" if later.statement == period.statement.opposite else "replaced",
                times.to_datetime(max(facts.tx_times[side.rows].min() for side in (period, later))),
            )
            for period in periods
            if (later := period.successor) is not None
        ]

    def _statements(self, mask: Mask) -> list[Statement]:
        wordings, graph = self._facts.wordings, self._facts.graph
        return sorted(
            {graph.statement(wordings.distinct[code]) for code in np.unique(wordings.codes[mask]).tolist()}
        )

    def _clash(self, *periods: Period) -> int:
        """The origin from which both sides were known."""
        return max(min(self._facts.assertions[row].origin for row in period.rows) for period in periods)

    def _rows(self, statement: Statement, known: Known) -> list[int]:
        return [row for row in self._facts.statements(statement.slot).get(statement, ()) if known.mask[row]]

    def _against(self, statement: Statement, rows: list[int], known: Known) -> list[int]:
        """A denial at any time counts, and so does another value that came later and ended this one."""
        assertions = self._facts.assertions
        against = self._rows(statement.opposite, known)
        if not statement.negated and statement.slot in self._facts.graph.exclusive:
            first = min((assertions[row].event.valid_from, assertions[row].order) for row in rows)
            against += [
                row
                for other, others in self._facts.statements(statement.slot).items()
                if other != statement and not other.negated
                for row in others
                if known.mask[row] and assertions[row].event.supersede
                if (assertions[row].event.valid_from, assertions[row].order) > first
            ]
        return against

    def _support(self, rows: list[int]) -> list[Support]:
        first: dict[int, Support] = {}
        for assertion in sorted((self._facts.assertions[row] for row in rows), key=lambda a: a.order):
            # An assertion that is alive and has one source has that source alive.
            cited = (
                assertion.evidence
                if len(assertion.evidence) < 2
                else self._ledger.surviving(assertion.evidence)
            )
            for episode in cited:
                first.setdefault(episode, Support(assertion.origin, episode))
            if not cited:
                first[-assertion.origin] = Support(assertion.origin, None)
        return list(first.values())
