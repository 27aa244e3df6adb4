"""Matching what a store and its copy each extracted from an episode after they parted.

Such events share no id or hash, and a purged one has no content to compare. So where the original has
unlearned something that it read from an episode, the copy keeps only what the original has kept.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.background.extraction import ExtractionJob
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row, seq_of, to_rows
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.projections.scope import Scope

_KINDS = [
    kind.kind
    for kind in (events.Mentioned, events.Learned, events.BeliefAsserted, events.Extracted, events.Read)
]
_NOT_COMPARED = frozenset({"extractor", "confidence", "valid_from", "supersede", "attribute", "change"})


class Extractions:
    """What some scopes' extractors and readers found, with the envelopes of what is purged."""

    def __init__(self, store: Store, scope_ids: Collection[str]) -> None:
        self.findings: defaultdict[int, list[Row]] = defaultdict(list)  # by episode
        self.in_background: dict[int, list[Row]] = {}  # those of the background extractor, by episode
        self.readings: dict[int, Row] = {}  # by id
        self.latest: dict[int, Row] = {}  # each episode's last reading
        self.episodes: dict[int, int] = {}  # by the id of each event that cites one episode, or its reading
        for number in sorted(set(map(partition_of, scope_ids))):
            runs: defaultdict[str, list[Row]] = defaultdict(list)
            for row in _rows(store, number, [one for one in scope_ids if partition_of(one) == number]):
                self._add(row, runs[row.scope])

    def turns_behind(self, finding: Row) -> list[int]:
        """The episodes that it goes with."""
        return list(self.readings.get(finding.sources[0], finding).sources)

    def _add(self, row: Row, run: list[Row]) -> None:
        """`run` holds the findings just before the row. A purged one is told from a caller's by its place."""
        event = events.to_event(row)
        if run and run[-1].seq != row.seq - 1:
            run.clear()
        if row.kind == events.Read.kind:
            self.readings[row.id] = self.latest[row.sources[0]] = row
        elif isinstance(event, events.Extracted):
            read: dict[int, list[Row]] = {episode: [] for episode in event.episodes}
            for one in run:
                if one.sources[0] in read:
                    read[one.sources[0]].append(one)
                    self.findings[one.sources[0]].append(one)
            self.in_background |= read
        elif len(row.sources) == 1:
            episode = self.episodes[row.id] = self.turns_behind(row)[0]
            if event is None or getattr(event, "extractor", None):
                follows = seq_of(row.sources[0]), *(one.seq for one in self.findings.get(episode, [])[-1:])
                (self.findings[episode] if row.seq - 1 in follows else run).append(row)


def _rows(store: Store, number: int, scope_ids: list[str]) -> Iterator[Row]:
    log = store.log(number)
    log.refresh()
    for table in log.tables(scope_ids):
        yield from to_rows(table.filter(pc.is_in(table["kind"], pa.array(_KINDS))))


def wording(row: Row) -> str:
    """What a row with content says, whichever extractor read it."""
    event = events.to_event(row)
    assert event is not None
    said = [getattr(event, name) for name in type(event).__dict__["__slots__"] if name not in _NOT_COMPARED]
    return repr([row.kind, *said]).casefold()


class Reading(NamedTuple):
    event: events.Event
    turns: list[int]  # the episode, then its context
    findings: list[events.Event]


def awaited(scope: Scope, now: int, readings: list[Reading]) -> list[Reading]:
    """Those whose episode waits for the reader here, and whose context is alive here."""
    pending = set(scope.episodes.ids[scope.readings.pending()].tolist())
    return [
        one
        for one in readings
        if one.turns[0] in pending and len(scope.ledger.surviving(one.turns)) == len(one.turns)
    ]


@dataclass(frozen=True, slots=True)
class Adopt(Command[None]):
    """Record the original's results for episodes that are still unread, so that no extractor reads them."""

    results: dict[int, list[events.Event]]
    readings: list[Reading]

    def prepare(self, owner: Owner, call: Call) -> ExtractionJob:
        return owner.background.extraction

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        unread = [one for one in scope.episodes.ids[scope.unread.mask].tolist() if one in self.results]
        if unread:
            transaction.call.prepared.record(transaction, {one: self.results[one] for one in unread})
        for event, turns, findings in awaited(scope, transaction.call.now, self.readings):
            reading = transaction.add(event, turns)
            for finding in findings:
                transaction.add(finding, [reading])


@dataclass(frozen=True, slots=True)
class AddPlaceholders(Command[list[int]]):
    """An empty finding for each episode, to be unlearned in place of a fact that this store never read.

    Any later reading of that episode may then only repeat what was kept.
    """

    episodes: list[int]

    def decide(self, scope: Scope, transaction: Transaction) -> list[int]:
        return [transaction.add(events.Mentioned([]), [episode]) for episode in self.episodes]
