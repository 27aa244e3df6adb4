"""Facts: each assertion is kept as it was made, and merging and supersession are worked out on reading.

The assertions of one subject and predicate are swept in order of valid time. So they may arrive in any
order, and when one is unlearned, what it had superseded is current again. A sweep is kept for the next
read, which goes on from where it stopped.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Column, Labels, Mask, Multimap, position, positions, present
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes, Supersessions
from mnemolog.projections.ledger import Ledger, Members
from mnemolog.projections.records import Fact
from mnemolog.projections.semantic.concepts import Concepts
from mnemolog.projections.semantic.effects import NO_EFFECTS, effects_of
from mnemolog.projections.semantic.statements import (
    ORDER_BITS,
    Assertion,
    Assertions,
    Graph,
    Slot,
)
from mnemolog.projections.semantic.statements import Statement as Statement
from mnemolog.projections.semantic.triples import (
    NEGATION,
    StatementKey,
    StoredValue,
    Triple,
    TriplePattern,
    name_key,
    predicate_key,
    value_key,
)
from mnemolog.projections.semantic.verdicts import Verdicts

_ROUGH_DATE = 31 * 86_400 * 10**6


@dataclass(slots=True, eq=False)
class Period:
    """A stretch of valid time in which one statement held. `rows` are its assertions, earliest first."""

    statement: Statement
    start: int
    end: int
    rows: list[int] = field(default_factory=list)
    successor: Period | None = None
    latest: bool = True  # of its statement's periods
    corrected_by: int = -1  # the order of the assertion that last corrected its end
    origin: int = times.NEVER  # the earliest among its assertions

    def join(self, row: int, assertion: Assertion, end: int) -> None:
        """Stating a fact again from the same start corrects its end. Any other stretch only extends it."""
        if self.rows and assertion.event.valid_from == self.start and assertion.event.extractor is None:
            self.end, self.corrected_by = end, assertion.order
        elif assertion.order > self.corrected_by:
            self.end = max(self.end, end)
        self.rows.append(row)
        self.origin = min(self.origin, assertion.origin)

    def holds_at(self, valid_time: int) -> bool:
        return self.start <= valid_time < self.end


class Ending(NamedTuple):
    """A period and the one that ended it."""

    detected: int  # when both had come to be known
    earlier: Period
    later: Period


class Known(NamedTuple):
    """What was known at some transaction time."""

    mask: Mask  # over the assertions
    ends: dict[int, int]  # when each superseded episode stopped being valid, and so what was read from it
    tx_time: int | None = None
    kept: tuple[Mask, dict[Hashable, Any]] | None = None

    @property
    def memo(self) -> dict[Hashable, Any]:
        """What earlier reads worked out. A copy of this with another mask neither sees nor adds to it."""
        return self.kept[1] if self.kept is not None and self.kept[0] is self.mask else {}


class _Sweep:
    """The periods of statements that can end one another, from assertions in order of valid time."""

    __slots__ = ("_holding", "_latest", "last", "periods", "seen")

    def __init__(self) -> None:
        self.periods: list[Period] = []
        self.seen: dict[Statement, int] = {}  # how many of each statement's rows
        self.last = (-times.NEVER, 0)  # the valid time and the order that it has reached
        self._latest: dict[Statement, Period] = {}
        self._holding: dict[Statement, Period] = {}

    def take(self, statement: Statement, row: int, assertion: Assertion, known: Known) -> None:
        event, latest, holding = assertion.event, self._latest, self._holding
        start = event.valid_from
        period = holding.pop(statement, None)
        if period is None or period.end <= start:
            if statement in latest:
                latest[statement].latest = False
            period = latest[statement] = Period(statement, start, start)
            self.periods.append(period)
        end = times.NEVER if event.valid_until is None else event.valid_until
        period.join(row, assertion, known.ends.get(assertion.origin, end))
        ended = [statement.opposite]
        if event.supersede and not statement.negated:
            ended += [other for other in holding if not other.negated]
        self.end(ended, period, start)
        holding[statement] = period

    def end(self, statements: Iterable[Statement], successor: Period, start: int) -> None:
        for other in filter(None, (self._holding.pop(one, None) for one in statements)):
            if other.end > start:
                other.end, other.successor = max(start, other.start), successor


class Facts(Members):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Learned, events.FactUsed)
    __slots__ = (
        "_any_ending",
        "_by_evidence",
        "_concepts",
        "_effects",
        "_effects_version",
        "_episodes",
        "_figures",
        "_graph",
        "_memo",
        "_memo_version",
        "_supersessions",
        "_verdicts",
        "assertions",
        "sessions",
        "sources",
    )
    saved = (*Members.saved, "_any_ending", "_by_evidence", "_figures", "assertions", "sessions", "sources")

    def __init__(
        self,
        ledger: Ledger,
        episodes: Episodes,
        supersessions: Supersessions,
        concepts: Concepts,
        verdicts: Verdicts,
    ) -> None:
        super().__init__(ledger)
        self.assertions = Assertions()
        self.sources: Labels[str] = Labels()
        self.sessions: Labels[str] = Labels()
        self._episodes, self._supersessions, self._concepts = episodes, supersessions, concepts
        self._figures = Column(np.int64, 4, changing=True)
        self._by_evidence = Multimap()
        self._any_ending = False  # some assertion, alive or not, has an end or can end another
        self._verdicts, self._effects = verdicts, NO_EFFECTS
        self._effects_version: object = None
        self._graph: Graph | None = None
        self._memo: dict[Hashable, Any] = {}
        self._memo_version: object = None

    @property
    def wordings(self) -> Labels[StatementKey]:
        return self.assertions.wordings

    @property
    def episode_ids(self) -> Array:
        return self._episodes.ids

    @property
    def orders(self) -> Array:
        return self._figures.values[:, 0]

    @property
    def origins(self) -> Array:
        return self.orders >> ORDER_BITS

    @property
    def tx_times(self) -> Array:
        return self._figures.values[:, 1]

    @property
    def used_at(self) -> Array:
        return self._figures.values[:, 2]

    @property
    def stated(self) -> Array:
        """1 where a caller learned it, 0 where it was read from an episode."""
        return self._figures.values[:, 3]

    @property
    def graph(self) -> Graph:
        return self._catch_up()

    def _catch_up(self) -> Graph:
        """Bring the graph and the effects of verdicts up to date."""
        graph, aliases = self._graph, self._concepts.aliases
        if graph is None or graph.aliases is not aliases or self._effects_version != self._verdicts.version:
            self._effects_version = self._verdicts.version
            self._effects = effects_of(self._verdicts.in_force(), self.ids, self.assertions, aliases)
            if graph is None or graph.aliases is not aliases or graph.rewordings != self._effects.rewordings:
                graph = self._graph = Graph(self.assertions, aliases, self._effects.rewordings)
        graph.catch_up()
        return graph

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        learned = [(row, event) for row, event in batch if isinstance(event, events.Learned)]
        self._by_evidence.extend(
            [(one, place) for place, (row, _) in enumerate(learned, len(self)) for one in row.sources]
        )
        origins = self._episodes.origins([(row, event.extractor) for row, event in learned])
        stamps = [self._add(*pair, *origin) for pair, origin in zip(learned, origins, strict=True)]
        self.extend([row.id for row, _ in learned])
        self._figures.extend(stamps)
        self.assertions.catch_up()
        self.sources.extend(event.source for _, event in learned)
        self.sessions.extend(event.session for _, event in learned)
        for row, event in batch:
            if isinstance(event, events.FactUsed):
                np.maximum.at(self.used_at, present(positions(self.ids, row.sources)), event.day)

    def known_at(self, tx_time: int | None = None) -> Known:
        mask, memo = self.alive, self._memo
        if tx_time is not None:
            mask, memo = mask & (self.tx_times <= tx_time), {}
        elif (
            version := (self._ledger.generation, self.graph, len(self._supersessions), self._effects_version)
        ) != self._memo_version:
            memo = self._memo = {}
            self._memo_version = version
        return Known(mask, self._supersessions.ends(tx_time), tx_time, (mask, memo))

    def statement(self, row: int) -> Statement:
        return self.graph.statement(self.assertions[row].key)

    def statements(self, slot: Slot) -> dict[Statement, list[int]]:
        """The slot's assertions, alive or not."""
        return self.graph.of_slot(slot)

    def enders(self, statement: Statement) -> list[int]:
        """The living assertions that end it by a verdict of the consolidator, in order of origin."""
        self._catch_up()
        return self._effects.enders.get(statement, [])

    def may_end(self, known: Known) -> bool:
        """False only if no period has an end, which is told without working out any."""
        self._catch_up()
        return bool(self._any_ending or known.ends or self._effects.enders)

    def timeline(self, slot: Slot, known: Known, objects: Collection[str] | None = None) -> list[Period]:
        """The slot's periods in order of their start: all, or at least those with one of `objects`."""
        graph = self.graph
        statements = graph.of_slot(slot)
        if graph.is_exclusive(slot):
            return list(self._swept((slot, None), statements, known))
        periods = []
        for key in {statement.object for statement in statements} if objects is None else set(objects):
            sides = Statement(*slot, key, False), Statement(*slot, key, True)
            periods += self._swept((slot, key), {s: statements[s] for s in sides if s in statements}, known)
        return sorted(periods, key=lambda p: (p.start, self.assertions[p.rows[0]].order, p.rows[0]))

    def periods_of(self, statements: Iterable[Statement], known: Known) -> Iterator[Period]:
        """The periods of these statements, and maybe of others that share their slots."""
        objects: defaultdict[Slot, set[str]] = defaultdict(set)
        for statement in statements:
            objects[statement.slot].add(statement.object)
        for slot in sorted(objects):
            yield from self.timeline(slot, known, objects[slot])

    def periods(self) -> Iterator[Period]:
        known = self.known_at()
        for subject in sorted(self.graph.subjects):
            yield from self.about(subject, known)

    def about(self, key: str, known: Known, incoming: bool = False) -> Iterator[Period]:
        """The periods whose subject is the concept with this key; if `incoming`, or whose object is."""
        graph, kept = self.graph, known.memo.setdefault((Period, key), {})
        slots = [(key, predicate) for predicate in graph.predicates_of(key)]
        if incoming:
            slots += [slot for slot in graph.slots_with_object(key) if slot[0] != key]
        for slot in slots:
            newest, earlier = graph.newest(slot), kept.get(slot)
            if earlier is None or earlier[0] != newest:
                earlier = kept[slot] = newest, self._naming(key, slot, known)
            yield from earlier[1]

    def _naming(self, key: str, slot: Slot, known: Known) -> list[Period]:
        if slot[0] == key:
            return self.timeline(slot, known)
        return [period for period in self.timeline(slot, known, [key]) if period.statement.object == key]

    def ended(self, periods: Iterable[Period]) -> list[Ending]:
        """Those of the periods that have a successor."""
        pairs = ((period, period.successor) for period in periods if period.successor is not None)
        return [Ending(max(int(self.tx_times[side.rows].min()) for side in pair), *pair) for pair in pairs]

    def fitting(self, pattern: TriplePattern) -> Mask:
        """The assertions, alive or not, that fit a pattern under any of their concepts' names."""
        subject, predicate, value = pattern
        graph = self.graph
        wanted = graph.statement(
            (
                name_key(subject or ""),
                predicate_key(predicate or ""),
                "" if value is None else value_key(value),
            )
        )
        compared = [
            index for index, part in enumerate((subject, predicate, value, predicate)) if part is not None
        ]
        fits = [
            all(said[i] == wanted[i] for i in compared)
            for said in map(graph.statement, self.wordings.distinct)
        ]
        return np.array(fits, np.bool_)[self.wordings.codes]

    def evidence(self, rows: Iterable[int]) -> list[int]:
        return self._ledger.surviving(episode for row in rows for episode in self.assertions[row].evidence)

    def citing(self, episodes: Iterable[int]) -> list[int]:
        """The assertions, alive or not, that have any of these as evidence."""
        return [row for episode in episodes for row in self._by_evidence.get(episode)]

    def triples_of(self, episode: int) -> list[Triple]:
        cited = sorted(
            (self.assertions[row] for row in self.citing([episode]) if self.alive[row]), key=lambda a: a.order
        )
        triples = {
            a.key: Triple(a.event.subject, a.event.predicate, a.value, a.event.confidence, episode)
            for a in cited
        }
        return list(triples.values())

    def is_stated(self, period: Period) -> bool:
        """Whether a caller learned it, as against its having only been read from episodes."""
        return any(self.assertions[row].event.extractor is None for row in period.rows)

    def wording(self, period: Period) -> Assertion:
        """Its latest assertion, except that what a caller stated goes before what was extracted."""
        return max(
            (self.assertions[row] for row in reversed(period.rows)), key=lambda a: a.event.extractor is None
        )

    def fact(self, period: Period) -> Fact:
        """A period as callers see it, in the spelling and with the confidence of its `wording`."""
        latest = self.wording(period)
        return Fact(
            id=int(self.ids[period.rows[0]]),
            subject=latest.event.subject,
            predicate=latest.event.predicate,
            object=latest.value,
            confidence=latest.event.confidence,
            t_valid_start=self._as_said(period.start, period),
            t_valid_end=None if period.end == times.NEVER else self._as_said(period.end, period.successor),
            t_tx_start=times.to_datetime(self.tx_times[period.rows].min()),
            last_referenced=times.to_datetime(self.used_at[period.rows].max()),
            superseded_by=None if period.successor is None else int(self.ids[period.successor.rows[0]]),
            assertions=self.ids[period.rows].tolist(),
            source_episodes=self.evidence(period.rows),
            extracted=latest.event.extractor is not None,
        )

    def labelled(self, field: str, value: str) -> Array:
        return self.ids[(self.sources if field == "source" else self.sessions).equal_to(value)]

    def digest(self, digest: Digest) -> None:
        rows = np.flatnonzero(self.alive)
        rows = rows[np.argsort(self.orders[rows], kind="stable")]
        digest.introduce(self.ids[rows].tolist())
        digest.add_array(self._figures.values[rows, 1:])
        for assertion in map(self.assertions.__getitem__, rows.tolist()):
            digest.add(events.to_content(assertion.event), digest.ranks(assertion.evidence))
        for period in self.periods():
            digest.add(period.start, period.end, digest.ranks(map(self.ids.item, period.rows)))

    def _add(self, row: Row, event: events.Learned, origin: int, tx_time: int) -> tuple[int, int, int, bool]:
        # One extractor's are logged together. The reader's come after those of the rules, whenever it ran.
        order = origin << ORDER_BITS | (event.attribute is not None) << ORDER_BITS - 1
        if (
            self.assertions
            and (last := self.assertions[-1]).origin == origin
            and last.event.extractor == event.extractor
        ):
            order = min(last.order + 1, (origin + 1 << ORDER_BITS) - 1)
        value = StoredValue(event.object, event.object_is_time).value
        key = name_key(event.subject), predicate_key(event.predicate), value_key(value)
        self._any_ending |= bool(
            event.supersede or event.valid_until is not None or key[1].startswith(NEGATION)
        )
        self.assertions.append(Assertion(event, row.sources, key, order, self._turn(event, origin)))
        return order, tx_time, tx_time, event.extractor is None

    def _as_said(self, valid_time: int, period: Period | None) -> datetime:
        """In the speaker's offset, if it is the time of the episode with which this period began."""
        episodes = self._episodes
        row = None if period is None else position(episodes.ids, self.assertions[period.rows[0]].origin)
        if row is None or episodes.valid_starts[row] != valid_time:
            return times.to_datetime(valid_time)
        return episodes.valid_start(row)

    def _turn(self, event: events.Learned, origin: int) -> int:
        """Dates in speech are rough: "I moved last month" overrules what was said just after that date."""
        episode = None if event.extractor is None else position(self._episodes.ids, origin)
        said = event.valid_from if episode is None else int(self._episodes.valid_starts[episode])
        return max(event.valid_from, min(said, event.valid_from + _ROUGH_DATE))

    def _swept(self, name: Hashable, rivals: dict[Statement, list[int]], known: Known) -> list[Period]:
        memo = known.memo
        sweep: _Sweep = memo.get(name) or _Sweep()
        new = {
            s: rows[sweep.seen.get(s, 0) :] for s, rows in rivals.items() if len(rows) != sweep.seen.get(s)
        }
        if not new:
            return sweep.periods
        waiting = self._in_valid_order(new, known)
        if sweep.seen and (
            (waiting and waiting[0][:2] < sweep.last) or not self.graph.restated.isdisjoint(new)
        ):
            sweep, waiting = _Sweep(), self._in_valid_order(rivals, known)  # the news changes its past
        if not sweep.seen:  # new verdicts clear the memo, so a sweep that goes on has had them all
            enders = {one: self._effects.enders[one] for one in rivals.keys() & self._effects.enders.keys()}
            waiting = sorted(waiting + self._in_valid_order(enders, known)) if enders else waiting
        for turn, order, row, statement in waiting:
            assertion, sweep.last = self.assertions[row], (turn, order)
            if not self._effects.enders or (said := self.statement(row)) == statement:
                sweep.take(statement, row, assertion, known)
            else:
                start = assertion.event.valid_from
                sweep.end(
                    [statement], Period(said, start, times.NEVER, [row], origin=assertion.origin), start
                )
        sweep.seen, memo[name] = {statement: len(rows) for statement, rows in rivals.items()}, sweep
        return sweep.periods

    def _in_valid_order(
        self, statements: dict[Statement, list[int]], known: Known
    ) -> list[tuple[int, int, int, Statement]]:
        return sorted(
            (self.assertions[row].turn, self.assertions[row].order, row, statement)
            for statement, rows in statements.items()
            for row in self._counted(rows, known)
        )

    def _counted(self, rows: Iterable[int], known: Known) -> list[int]:
        # Where a caller has stated the same fact of the same episode, the caller's dates stand alone.
        kept = [(row, self.assertions[row]) for row in rows if known.mask[row]]
        stated = {episode for _, a in kept if a.event.extractor is None for episode in a.evidence}
        return [row for row, a in kept if a.event.extractor is None or a.evidence[0] not in stated]
