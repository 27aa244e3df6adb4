"""Matching what a store and its copy each extracted from an episode after they parted.

Such events share no id or hash, and a purged one has no content to compare. So where the original has
unlearned something that it read from an episode, the copy keeps only what the original has kept.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.background.extraction import ExtractionJob
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row, to_rows
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.projections.scope import Scope

Extractions = dict[int, list[Row]]  # by episode

_KINDS = [kind.kind for kind in (events.Mentioned, events.Learned, events.BeliefAsserted, events.Extracted)]
_NOT_COMPARED = frozenset({"extractor", "confidence", "valid_from", "supersede"})


def in_background(store: Store, scope_ids: Collection[str]) -> Extractions:
    """The events that were extracted after their episode's own commit, with the envelopes of purged ones."""
    found: Extractions = {}
    for number in sorted(set(map(partition_of, scope_ids))):
        runs: defaultdict[str, list[Row]] = defaultdict(list)  # each ends at the `Extracted` of its commit
        for row in _rows(store, number, [one for one in scope_ids if partition_of(one) == number]):
            run, event = runs[row.scope], events.to_event(row)
            if run and run[-1].seq != row.seq - 1:
                run.clear()
            if isinstance(event, events.Extracted):
                read: Extractions = {episode: [] for episode in event.episodes}
                for one in run:
                    read.get(one.sources[0], []).append(one)
                found |= read
            elif len(row.sources) == 1 and (event is None or getattr(event, "extractor", None)):
                run.append(row)
    return found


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


@dataclass(frozen=True, slots=True)
class Adopt(Command[None]):
    """Record the original's results for episodes that are still unread, so that no extractor reads them."""

    results: dict[int, list[events.Event]]

    def prepare(self, owner: Owner, call: Call) -> ExtractionJob:
        return owner.background.extraction

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        unread = [one for one in scope.episodes.ids[scope.unread.mask].tolist() if one in self.results]
        if unread:
            transaction.call.prepared.record(transaction, {one: self.results[one] for one in unread})
