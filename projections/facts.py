"""Facts: each assertion is kept as it was made, and merging and supersession are worked out on reading.

The assertions of one subject and predicate are swept in order of valid time. So they may arrive in any
order, and when one is unlearned, what it had superseded is current again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Column, Labels, Mask
from mnemolog.projections.digest import Digest
from mnemolog.projections.ledger import Ledger, Members
from mnemolog.projections.records import Fact
from mnemolog.projections.triples import Triple, Value, name_key, predicate_key, value_key

Slot = tuple[str, str]  # the keys of a subject and a predicate


class Assertion(NamedTuple):
    event: events.Learned
    evidence: Sequence[int]
    slot: Slot
    object_key: str

    @property
    def value(self) -> Value:
        return _value_of(self.event)


@dataclass(slots=True)
class Period:
    """A stretch of valid time in which one object held. `rows` are its assertions, earliest first."""

    start: int
    end: int
    rows: list[int] = field(default_factory=list)
    successor: int | None = None
    restated: int = -1  # the row that last corrected the end, which overrules all learned before it

    def holds_at(self, valid_time: int) -> bool:
        return self.start <= valid_time < self.end


class Facts(Members):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Learned,)
    __slots__ = (
        "_by_evidence",
        "_by_object",
        "_by_subject",
        "_tx_times",
        "assertions",
        "sessions",
        "sources",
    )

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.assertions: list[Assertion] = []
        self.sources: Labels[str] = Labels()
        self.sessions: Labels[str] = Labels()
        self._tx_times = Column(np.int64)
        self._by_subject: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._by_object: defaultdict[str, list[int]] = defaultdict(list)
        self._by_evidence: defaultdict[int, list[int]] = defaultdict(list)

    def apply(self, batch: Sequence[tuple[Row, events.Learned]]) -> None:
        for index, (row, event) in enumerate(batch, len(self)):
            subject, predicate = slot = name_key(event.subject), predicate_key(event.predicate)
            assertion = Assertion(event, row.sources, slot, value_key(_value_of(event)))
            self.assertions.append(assertion)
            self._by_subject[subject].setdefault(predicate, []).append(index)
            self._by_object[assertion.object_key].append(index)
            for episode in row.sources:
                self._by_evidence[episode].append(index)
        self.extend([row.id for row, _ in batch])
        self._tx_times.extend([row.tx_time for row, _ in batch])
        self.sources.extend(event.source for _, event in batch)
        self.sessions.extend(event.session for _, event in batch)

    def known_at(self, tx_time: int | None) -> Mask:
        """The assertions that are alive, and were stored by then."""
        return self.alive if tx_time is None else self.alive & (self._tx_times.values <= tx_time)

    def timeline(self, slot: Slot, known: Mask) -> list[Period]:
        rows = [row for row in self._by_subject.get(slot[0], {}).get(slot[1], ()) if known[row]]
        rows.sort(key=lambda row: self.assertions[row].event.valid_from)
        periods: list[Period] = []
        holding: dict[str, Period] = {}
        for row in rows:
            event, _, _, key = self.assertions[row]
            start, end = event.valid_from, times.NEVER if event.valid_until is None else event.valid_until
            period = holding.pop(key, None)
            if period is None or period.end <= start:
                periods.append(period := Period(start, end))
            # Restating a fact from the same start corrects its end; any other stretch can only extend it.
            if period.rows and start == period.start:
                period.end, period.restated = end, row
            elif row > period.restated:
                period.end = max(period.end, end)
            period.rows.append(row)
            if event.supersede:
                for other in holding.values():
                    if other.end > start:
                        other.end, other.successor = start, period.rows[0]
                holding.clear()
            holding[key] = period
        return periods

    def periods(self) -> Iterator[Period]:
        alive = self.alive
        for slot in sorted({self.assertions[row].slot for row in np.flatnonzero(alive)}):
            yield from self.timeline(slot, alive)

    def about(self, entity: str, known: Mask, incoming: bool = False) -> Iterator[Period]:
        """The periods with this subject, and if `incoming` those with this object too."""
        key = name_key(entity)
        slots = {(key, predicate) for predicate in self._by_subject.get(key, ())}
        if incoming:
            slots.update(self.assertions[row].slot for row in self._by_object.get(key, ()))
        for slot in sorted(slots):
            for period in self.timeline(slot, known):
                if key in (slot[0], self.assertions[period.rows[0]].object_key):
                    yield period

    def evidence(self, rows: Iterable[int]) -> list[int]:
        cited = {episode for row in rows for episode in self.assertions[row].evidence}
        return sorted(filter(self._ledger.is_alive, cited))

    def citing(self, episodes: Iterable[int]) -> list[int]:
        """The assertions, alive or not, that have any of these as evidence."""
        return [row for episode in episodes for row in self._by_evidence.get(episode, ())]

    def triples_of(self, episode: int) -> list[Triple]:
        cited = (self.assertions[row] for row in self.citing([episode]) if self.alive[row])
        return [
            Triple(a.event.subject, a.event.predicate, a.value, a.event.confidence, episode) for a in cited
        ]

    def fact(self, period: Period) -> Fact:
        """A period as callers see it, in the spelling and with the confidence of its latest assertion."""
        latest = self.assertions[period.rows[-1]]
        tx_times: Array = self._tx_times.values[period.rows]
        return Fact(
            id=int(self.ids[period.rows[0]]),
            subject=latest.event.subject,
            predicate=latest.event.predicate,
            object=latest.value,
            confidence=latest.event.confidence,
            t_valid_start=times.to_datetime(period.start),
            t_valid_end=times.optional_datetime(period.end),
            t_tx_start=times.to_datetime(tx_times.min()),
            last_referenced=times.to_datetime(tx_times.max()),
            superseded_by=None if period.successor is None else int(self.ids[period.successor]),
            assertions=self.ids[period.rows].tolist(),
            source_episodes=self.evidence(period.rows),
        )

    def digest(self, digest: Digest) -> None:
        for period in self.periods():
            digest.add(period.start, period.end, period.successor is not None)
            for row in period.rows:
                event, evidence, _, _ = self.assertions[row]
                digest.add(events.to_content(event), digest.ranks(evidence), int(self._tx_times.values[row]))


def _value_of(event: events.Learned) -> Value:
    return times.to_datetime(int(event.object)) if event.object_is_time else event.object
