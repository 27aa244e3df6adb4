"""The base of the projections whose events are few enough to keep as objects."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from mnemolog.eventlog.event_fields import Role
from mnemolog.eventlog.events import Event
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Packed, State
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger, Members
from mnemolog.projections.packing import pack, unpack

S = TypeVar("S")


class Entry(NamedTuple):
    # Entries sort into the order in which they count, whenever a worker logged them.
    origin: int
    id: int
    time: int
    sources: Sequence[int]
    event: Any


def _pack_entry(entry: Entry) -> str:
    return pack(entry.event, *entry[:-1])


def _unpack_entry(packed: str) -> Entry:
    event, origin, identifier, time, sources = unpack(packed)
    return Entry(origin, identifier, time, sources, event)


class Journal(Members):
    """Events in log order, alive or not. A snapshot keeps them, and indexes them again when it is loaded."""

    folds: ClassVar[tuple[type[Event], ...]]
    __slots__ = ("_episodes", "entries")
    saved: ClassVar[tuple[str, ...]] = (*Members.saved, "entries")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger)
        self._episodes = episodes
        self.entries = Packed(_pack_entry, _unpack_entry)

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        self.extend([row.id for row, _ in batch])
        origins = self._episodes.origins([(row, getattr(event, "extractor", None)) for row, event in batch])
        for place, ((row, event), (origin, time)) in enumerate(
            zip(batch, origins, strict=True), len(self.entries)
        ):
            self.entries.append(entry := Entry(origin, row.id, time, row.sources, event))
            self._index(place, entry)

    def restore(self, state: State) -> None:
        super().restore(state)
        if type(self)._index is not Journal._index:
            for row, entry in enumerate(self.entries):
                self._index(row, entry)

    def living(self, first_row: int = 0) -> Iterator[Entry]:
        return map(self.entries.peek, (first_row + np.flatnonzero(self.alive[first_row:])).tolist())

    def entry(self, event: int) -> Entry | None:
        """The entry of an event that is alive."""
        row = self.row(event)
        return None if row is None else self.entries[row]

    def labelled(self, field: str, value: str) -> Array:
        return np.array([e.id for e in self.entries if getattr(e.event, field, None) == value], np.int64)

    def records(self, now: int) -> dict[str, list[Any]]:
        """What `diff` compares: records that each have an `id`, under the plural name of their kind."""
        return {}

    def digest(self, digest: Digest) -> None:
        for entry in sorted(self.living()):
            event = entry.event
            fields = {name: getattr(event, name) for name in event.__slots__}
            if fields.get("subjects") is None:  # so that a store of format 1 keeps its digest
                fields.pop("subjects", None)
            for name in event.references:
                cited = fields[name] or []
                fields[name] = digest.ranks(cited if isinstance(cited, list) else [cited])
            if event.references and not all(fields[name] for name in event.fields_of(Role.TARGET_IDS)):
                continue  # what it is about is gone
            digest.introduce([entry.id])
            digest.add(event.kind, entry.time, digest.ranks(entry.sources), fields)

    def _index(self, row: int, entry: Entry) -> None:
        """Note a new entry in a subclass's lookup tables."""


class Folded(Journal, Generic[S]):
    """A journal with a state that is folded from its living entries, and again after each unlearn."""

    __slots__ = ("_folded_generation", "_folded_rows", "_state")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger, episodes)
        self._folded_generation = -1

    @property
    def state(self) -> S:
        if self._folded_generation != self._ledger.generation:
            self._folded_generation, self._folded_rows, self._state = (
                self._ledger.generation,
                0,
                self._start(),
            )
        if self._folded_rows < len(self):
            for entry in self.living(self._folded_rows):
                self._step(self._state, entry)
            self._folded_rows = len(self)
        return self._state

    def known_at(self, tx_time: int | None) -> Self:
        """Itself as it was at a transaction time, for the length of one read. None is now."""
        if tx_time is None:
            return self
        later: set[int] = set()
        for entry in (entries := list(self.living())):
            if entry.time > tx_time or not later.isdisjoint(entry.sources):
                later.add(entry.id)
        if not later:
            return self
        past = copy.copy(self)
        past._folded_generation, past._folded_rows, past._state = (
            self._ledger.generation,
            len(self),
            self._start(),
        )
        for entry in entries:
            if entry.id not in later:
                past._step(past._state, entry)
        return past

    def _start(self) -> S:
        raise NotImplementedError

    def _step(self, state: S, entry: Entry) -> None:
        raise NotImplementedError
