"""Which of a scope's events count. This is the one place where unlearning is worked out.

Projections keep every event that still has content, and derive their state from the ones that are
*alive* here. So hiding is exact by construction, takes one pass over the envelopes, and can be undone.
"""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import ClassVar

import numpy as np

from mnemolog.eventlog.events import Lineage, type_of
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Envelopes
from mnemolog.projections.columns import (
    NO_OFFSETS,
    Array,
    Column,
    Mask,
    Saved,
    State,
    position,
    positions,
    present,
)
from mnemolog.projections.jit import kernel

_NOTHING = np.zeros(0, np.int64)


class Ledger(Saved):
    """The envelopes of some events, in ascending order of id, and whether each is alive."""

    __slots__ = (
        "_alive",
        "_ids",
        "_needs_one",
        "_retired",
        "_source_offsets",
        "_sources",
        "generation",
        "hidden",
        "suppressed",
    )
    saved = ("_ids", "_needs_one", "_retired", "_source_offsets", "_sources")

    def __init__(self) -> None:
        self.generation = 0  # changes whenever an event may have been hidden or brought back
        self._ids = Column(np.int64)
        self._needs_one = Column(np.bool_)
        self._retired = Column(np.int64)
        self._sources = Column(np.int64)
        self._source_offsets = Column.of(NO_OFFSETS)
        self.hidden = self.suppressed = _NOTHING
        self._alive = Column(np.bool_)

    def __len__(self) -> int:
        return len(self._ids.values)

    @property
    def ids(self) -> Array:
        return self._ids.values

    @property
    def alive(self) -> Mask:
        done = len(self._alive)
        if done < len(self):
            self._alive.pad(len(self), True)
            self._decide(self.hidden, self._alive.values, done)
        return self._alive.values

    def extend(self, rows: Sequence[Row]) -> None:
        if rows:
            self.add(Envelopes.of_rows(rows))

    def add(self, envelopes: Envelopes) -> None:
        ids, kinds, versions, _, sources = envelopes
        self._ids.extend(ids)
        self._needs_one.extend(list(map(_needs_one, kinds, versions)))
        self._source_offsets.extend(list(accumulate(map(len, sources), initial=len(self._sources)))[1:])
        if any(sources):
            self._sources.extend(list(chain.from_iterable(sources)))

    def hide(self, hidden: Array, suppressed: Array = _NOTHING) -> None:
        """Set the ids that the store's unlearns select, in ascending order."""
        self.hidden = np.union1d(hidden, self._retired.values) if len(self._retired) else hidden
        self.suppressed = suppressed
        self._alive = Column(np.bool_)
        self.generation += 1

    def retire(self, events: Sequence[int]) -> None:
        """Count workers' results as hidden from now on, since later ones have taken their place."""
        self._retired.extend(events)
        if events and self.surviving(events):
            self.hide(self.hidden, self.suppressed)

    def unlearned(self) -> Mask:
        """What is not alive for any reason but being retired."""
        return ~(
            self.alive_without(np.setdiff1d(self.hidden, self._retired.values))
            if len(self._retired)
            else self.alive
        )

    def restore(self, state: State) -> None:
        super().restore(state)
        if len(self._retired):
            self.hide(self.hidden, self.suppressed)

    @contextlib.contextmanager
    def supposing(self, hidden: Array, suppressed: Array) -> Iterator[None]:
        """Hide these for the length of a block."""
        before = self.hidden, self.suppressed
        self.hide(hidden, suppressed)
        try:
            yield
        finally:
            self.hide(*before)

    def alive_without(self, hidden: Array) -> Mask:
        """What would be alive if the selected ids were these."""
        alive = np.ones(len(self), np.bool_)
        self._decide(hidden, alive, 0)
        return alive

    def is_alive(self, event: int) -> bool:
        entry = position(self.ids, event)
        return entry is not None and bool(self.alive[entry])

    def suppresses(self, assertions: Array) -> bool:
        """Whether the belief that these would give rise to was itself unlearned."""
        return bool(len(self.suppressed) and np.isin(assertions, self.suppressed).any())

    def surviving(self, events: Iterable[int]) -> list[int]:
        """The given events that are alive, distinct and ascending."""
        entries = present(positions(self.ids, sorted(set(events))))
        ids: list[int] = self.ids[entries[self.alive[entries]]].tolist()
        return ids

    def sources_of(self, event: int) -> list[int]:
        entry = int(self.ids.searchsorted(event))
        start, end = self._source_offsets.values[entry : entry + 2]
        return [int(source) for source in self._sources.values[start:end]]

    def citing(self, events: Array) -> Mask:
        """Which of these events have any source."""
        entries, offsets = self.ids.searchsorted(events), self._source_offsets.values
        return np.greater(offsets[entries + 1], offsets[entries])

    def _decide(self, hidden: Array, alive: Mask, first: int) -> None:
        if len(hidden):
            offsets, sources = self._source_offsets.values, self._sources.values
            _follow_lineage(self.ids, self._needs_one.values, offsets, sources, hidden, alive, first)


@functools.cache
def _needs_one(kind: str, version: int) -> bool:
    return type_of(kind, version).lineage is Lineage.NEEDS_ONE


@kernel
def _follow_lineage(
    ids: Array, needs_one: Array, offsets: Array, sources: Array, hidden: Array, alive: Array, first: int
) -> None:
    # A source always precedes what cites it, so one pass in log order settles chains of any length.
    cursor = 0
    for entry in range(first, len(ids)):
        if cursor < len(hidden) and hidden[cursor] < ids[entry]:
            cursor = np.searchsorted(hidden, ids[entry])
        if cursor < len(hidden) and hidden[cursor] == ids[entry]:
            alive[entry] = False
            continue
        cited, lost = offsets[entry + 1] - offsets[entry], 0
        for source in sources[offsets[entry] : offsets[entry + 1]]:
            here = np.searchsorted(ids, source)
            if here < entry and ids[here] == source:
                lost += not alive[here]
            else:  # another scope's event
                there = np.searchsorted(hidden, source)
                lost += there < len(hidden) and hidden[there] == source
        alive[entry] = lost == 0 or (needs_one[entry] and lost < cited)


class Members(Saved):
    """The events that are a projection's rows, with the ledger's mask of which are alive."""

    __slots__ = ("_alive", "_generation", "_ids", "_ledger")
    saved: ClassVar[tuple[str, ...]] = ("_ids",)

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ids = Column(np.int64)
        self._generation = -1  # of `_alive`, which is made when it is first read

    def __len__(self) -> int:
        return len(self._ids.values)

    @property
    def ids(self) -> Array:
        return self._ids.values

    @property
    def alive(self) -> Mask:
        if self._generation != self._ledger.generation:
            self._generation, self._alive = self._ledger.generation, Column(np.bool_)
        if (done := len(self._alive.values)) < len(ids := self._ids.values):
            if len(self._ledger.hidden):
                self._alive.extend(self._ledger.alive[self._ledger.ids.searchsorted(ids[done:])])
            else:
                self._alive.pad_alike(len(ids), True)
        return self._alive.values

    def extend(self, ids: Sequence[int]) -> None:
        self._ids.extend(ids)

    def row(self, event: int) -> int | None:
        """The row of an event that is alive."""
        row = position(self.ids, event)
        return row if row is not None and self.alive[row] else None

    def labelled(self, field: str, value: str) -> Array:
        """The ids of the events, alive or not, that have this "source" or "session"."""
        return _NOTHING

    def among(self, ledger_mask: Mask) -> Mask:
        """A mask over the ledger's entries, as one over these rows."""
        return ledger_mask[self._ledger.ids.searchsorted(self.ids)]
