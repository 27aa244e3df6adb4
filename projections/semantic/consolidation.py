"""What consolidation finds: atoms, promoted beliefs and contradictions.

All of it is a function of the surviving assertions and of where the epochs lie among them. Episodes
agree when they yield the same statement, never because their signatures are near. A run looks only at
the statements that its own epoch touched, and at those of their assertions that it has not yet seen.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Mask
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.records import Fact
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Ending, Facts, Known, Period
from mnemolog.projections.semantic.statements import Assertion, Slot, Statement
from mnemolog.projections.semantic.witnesses import AGAINST, FOR, Witnesses

_Clashes = dict[Statement, list[tuple[int, Period]]]


@dataclass(frozen=True, slots=True)
class Contradiction:
    """A fact, and a later one that denied or replaced it."""

    earlier: Fact
    later: Fact
    kind: Literal["negated", "replaced"]  # the later denies the earlier, or gives another value
    detected_at: datetime


class Support(NamedTuple):
    origin: int
    episode: int | None  # None where a fact that was learned without evidence counts against another


class _Tally:
    """A statement's surviving assertions, and the episodes behind them."""

    __slots__ = (
        "earliest",
        "episodes",
        "independent",
        "latest",
        "rows",
        "seen",
        "support",
        "weighed",
        "witnesses",
    )

    def __init__(self) -> None:
        self.seen = 0  # how many rows, alive or not
        self.rows: list[int] = []
        self.support: list[Support] = []
        self.episodes: set[int] = set()
        self.earliest, self.latest = (times.NEVER, 0), (-times.NEVER, 0)  # by valid time, then order
        # These are worked out only for a statement that has enough support to need them.
        self.witnesses: Witnesses | None = None
        self.weighed = 0  # how much of `support`
        self.independent: list[Support] = []  # the first of each witness


class Agreement(NamedTuple):
    """Its lists are kept for later reads, so they must not be changed."""

    statement: Statement
    rows: list[int]  # its assertions, in order of origin
    support: list[Support]  # one for each episode, in order of origin
    atom_epoch: int | None
    belief_epoch: int | None


class Findings(NamedTuple):
    atoms: list[Agreement]
    beliefs: list[Agreement]
    contradictions: list[tuple[int, Period]]  # the epoch, and the period that was ended


class Consolidation:
    __slots__ = ("_episodes", "_epochs", "_facts", "_ledger")

    def __init__(self, ledger: Ledger, episodes: Episodes, facts: Facts, epochs: Epochs) -> None:
        self._ledger, self._episodes, self._facts, self._epochs = ledger, episodes, facts, epochs

    def witnesses(self, subject: str | None) -> Witnesses:
        """None as yet, for a claim about this subject."""
        return Witnesses(self._ledger, self._episodes, self._facts.graph.aliases, subject)

    def version(self, slot: Slot) -> object:
        """Within one `Known.memo`, it changes whenever what was found about this slot may have."""
        row, origin = self._facts.graph.newest(slot)
        return row, self._epochs.version(origin)

    def agreement(self, statement: Statement, known: Known) -> Agreement:
        kept: dict[Statement, tuple[object, Agreement]] = known.memo.setdefault(Agreement, {})
        version, earlier = self.version(statement.slot), kept.get(statement)
        if earlier is None or earlier[0] != version:
            earlier = kept[statement] = version, self._agreement(statement, known)
        return earlier[1]

    def _agreement(self, statement: Statement, known: Known) -> Agreement:
        tally = self._tally(statement, known)
        atom_epoch = self._first_with(tally.support, "min_evidence")
        belief_epoch = self._first_with(tally.support, "belief_threshold")
        if belief_epoch is not None:
            self._weigh(tally, statement)
            belief_epoch = self._first_with(tally.independent, "belief_threshold")
        if belief_epoch is not None and self._opposed_from(statement, known) < self._epochs[belief_epoch].end:
            belief_epoch = None
        return Agreement(statement, tally.rows, tally.support, atom_epoch, belief_epoch)

    def _first_with(self, support: list[Support], threshold: str) -> int | None:
        """The first epoch by whose end there is as much support as this one of its rules asks for."""
        for count, (origin, _) in enumerate(support, 1):
            if (epoch := self._epochs.covering(origin)) is None:
                break
            if count >= getattr(self._epochs[epoch].rules, threshold):
                return epoch
        return None

    def _weigh(self, tally: _Tally, statement: Statement) -> float:
        """The weight of the witnesses in its favour."""
        if tally.witnesses is None:
            tally.witnesses = self.witnesses(statement.subject)
        for support in tally.support[tally.weighed :]:
            if support.episode is not None:
                tally.witnesses.take(support.episode, FOR)
            if len(tally.witnesses) > len(tally.independent):
                tally.independent.append(support)
        tally.weighed = len(tally.support)
        return tally.witnesses.weight(FOR)

    def _weight_against(self, statement: Statement, known: Known) -> float:
        kept: dict[Statement, tuple[list[Support], Witnesses]] = known.memo.setdefault(Witnesses, {})
        against, earlier = self.against(statement, known), kept.get(statement)
        if earlier is None or against[: len(earlier[0])] != earlier[0]:
            earlier = [], self.witnesses(statement.subject)
        weighed, witnesses = earlier
        for _, episode in against[len(weighed) :]:
            if episode is not None:
                witnesses.take(episode, AGAINST)
        kept[statement] = against, witnesses
        return witnesses.weight(AGAINST) + sum(episode is None for _, episode in against)

    def against(self, statement: Statement, known: Known) -> list[Support]:
        """One for each episode that contradicts it, in order of origin."""
        assertions = self._facts.assertions
        rows = (row for rival in self._rivals(statement, known) for row in rival)
        first: dict[int, Support] = {}
        for assertion in sorted((assertions[row] for row in rows), key=lambda a: a.order):
            for episode in (cited := self._cited(assertion)):
                first.setdefault(episode, Support(assertion.origin, episode))
            if not cited:
                first[-assertion.origin] = Support(assertion.origin, None)
        return list(first.values())

    def atom(self, period: Period, known: Known) -> Agreement | None:
        """The agreement behind a period, if that period stands for a semantic atom."""
        if not (period.latest and len(self._epochs)):
            return None
        agreement = self.agreement(period.statement, known)
        return agreement if self.is_over(agreement.atom_epoch, known) else None

    def is_over(self, epoch: int | None, known: Known) -> bool:
        return epoch is not None and (known.tx_time is None or self._epochs[epoch].rules.at <= known.tx_time)

    def fact(self, period: Period, known: Known, now: int) -> Fact:
        """An atom has the evidence of all its statement's periods, and fades while nobody uses it."""
        fact, agreement = self._facts.fact(period), self.atom(period, known)
        if agreement is None or agreement.atom_epoch is None:
            return fact
        episodes = sorted(episode for _, episode in agreement.support if episode is not None)
        used_at = int(self._facts.used_at[agreement.rows].max())
        confidence = fact.confidence
        if fact.extracted:
            weight = self._weigh(self._tally(period.statement, known), period.statement)
            confidence = (weight + 1) / (weight + self._weight_against(period.statement, known) + 2)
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
        known = self._facts.known_at()
        touched = self.touched(first, last) if among is None else among
        agreements = [self.agreement(statement, known) for statement in touched]
        ended = [
            clash
            for statement in touched
            for clash in self._clashes(statement, known)
            if first <= clash[0] <= last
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

    def contradictions(
        self, endings: list[Ending], now: int, latest: int | None = None
    ) -> list[Contradiction]:
        """In the order in which they came to be known: all, or the `latest` few."""
        known = self._facts.known_at()
        fact = functools.cache(lambda period: self.fact(period, known, now))
        return [
            Contradiction(
                fact(earlier),
                fact(later),
                "negated" if later.statement == earlier.statement.opposite else "replaced",
                times.to_datetime(at),
            )
            for at, earlier, later in sorted(endings, key=itemgetter(0))[-(latest or 0) :]
        ]

    def _clashes(self, statement: Statement, known: Known) -> Sequence[tuple[int, Period]]:
        """The contradictions of which it is the side that came to be known last, with their epochs."""
        slot = statement.slot
        rivalry = slot, None if slot in self._facts.graph.exclusive else statement.object
        kept: dict[object, tuple[object, _Clashes]] = known.memo.setdefault(Contradiction, {})
        version, earlier = self.version(slot), kept.get(rivalry)
        if earlier is None or earlier[0] != version:
            earlier = kept[rivalry] = version, {}
            for period in self._facts.timeline(slot, known, [statement.object]):
                if period.successor is not None:
                    last = max(period.successor, period, key=lambda side: side.origin)
                    if (epoch := self._epochs.covering(last.origin)) is not None:
                        earlier[1].setdefault(last.statement, []).append((epoch, period))
        return earlier[1].get(statement, ())

    def _statements(self, mask: Mask) -> list[Statement]:
        wordings, graph = self._facts.wordings, self._facts.graph
        codes = np.flatnonzero(np.bincount(wordings.codes[mask])).tolist()
        return sorted({graph.statement(wordings.distinct[code]) for code in codes})

    def _tally(self, statement: Statement, known: Known) -> _Tally:
        memo, assertions = known.memo, self._facts.assertions
        rows = self._facts.statements(statement.slot).get(statement, [])
        tally: _Tally = memo.get(statement) or _Tally()
        if tally.seen == len(rows):
            return tally
        new = self._in_order(rows[tally.seen :], known)
        if new and tally.rows and assertions[new[0]].order < assertions[tally.rows[-1]].order:
            tally, new = _Tally(), self._in_order(rows, known)  # an episode was read late
        for assertion in (assertions[row] for row in new):
            place = assertion.turn, assertion.order
            tally.earliest, tally.latest = min(tally.earliest, place), max(tally.latest, place)
            for episode in self._cited(assertion):
                if episode not in tally.episodes:
                    tally.episodes.add(episode)
                    tally.support.append(Support(assertion.origin, episode))
        tally.rows += new
        tally.seen, memo[statement] = len(rows), tally
        return tally

    def _in_order(self, rows: list[int], known: Known) -> list[int]:
        return sorted(
            (row for row in rows if known.mask[row]), key=lambda row: self._facts.assertions[row].order
        )

    def _cited(self, assertion: Assertion) -> Sequence[int]:
        # An assertion that is alive and has one source has that source alive.
        return (
            assertion.evidence if len(assertion.evidence) < 2 else self._ledger.surviving(assertion.evidence)
        )

    def _rivals(self, statement: Statement, known: Known) -> Iterator[Iterable[int]]:
        """The rows against it, by statement and in order of origin.

        A denial at any time counts, and so does another value or a verdict that came later and ended it.
        """
        facts = self._facts
        yield self._tally(statement.opposite, known).rows
        yield (row for row in facts.enders(statement) if known.mask[row])
        if statement.negated or statement.slot not in facts.graph.exclusive:
            return
        first = self._tally(statement, known).earliest

        def ends_it(row: int) -> bool:
            assertion = facts.assertions[row]
            return bool(assertion.event.supersede) and (assertion.turn, assertion.order) > first

        for other in facts.statements(statement.slot):
            if (
                other != statement
                and not other.negated
                and (tally := self._tally(other, known)).latest > first
            ):
                yield filter(ends_it, tally.rows)

    def _opposed_from(self, statement: Statement, known: Known) -> int:
        """The origin of the first assertion against it."""
        firsts = (row for rival in self._rivals(statement, known) for row in islice(rival, 1))
        return min((self._facts.assertions[row].origin for row in firsts), default=times.NEVER)
