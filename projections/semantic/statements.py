"""Assertions as they were made, and grouped by the statement that they make.

A slot's assertions are grouped when it is first asked about, and without unpacking them. So a scope with
many facts loads at once.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.projections.columns import Array, Column, Labels, Multimap, Packed, Saved, State, label_hash
from mnemolog.projections.packing import pack, unpack
from mnemolog.projections.semantic.triples import NEGATION, StatementKey, StoredValue, Value

Slot = tuple[str, str]  # the keys of a subject and of a predicate without its negation
Rewordings = dict[tuple[str, str, str], str]  # from a subject, a predicate and an object to the first wording
ORDER_BITS = 10


class Assertion(NamedTuple):
    event: events.Learned
    evidence: Sequence[int]
    key: StatementKey  # as it was worded, before aliases
    order: int  # its origin, then its place among the assertions of that origin
    turn: int  # the valid time at which the sweep takes it

    @property
    def origin(self) -> int:
        return self.order >> ORDER_BITS

    @property
    def value(self) -> Value:
        return StoredValue(self.event.object, self.event.object_is_time).value


class Statement(NamedTuple):
    """What assertions have in common when they agree."""

    subject: str
    predicate: str
    object: str
    negated: bool

    @property
    def slot(self) -> Slot:
        return self.subject, self.predicate

    @property
    def opposite(self) -> Statement:
        return Statement(self.subject, self.predicate, self.object, not self.negated)


def _pack(assertion: Assertion) -> str:
    return pack(*assertion)


def _unpack(packed: str) -> Assertion:
    event, evidence, key, order, turn = unpack(packed)
    return Assertion(event, evidence, tuple(key), order, turn)


class Assertions(Packed[Assertion]):
    __slots__ = saved = ("by_object", "by_subject", "predicates", "traits", "wordings")

    def __init__(self) -> None:
        super().__init__(_pack, _unpack)
        self.wordings: Labels[StatementKey] = Labels()
        self.predicates: Labels[str] = Labels()  # without their negations
        # Its origin, whether it supersedes, and whether a caller has learned it with evidence.
        self.traits = Column(np.int64, 3)
        # Both go by the hash of a name as it was worded: to rows, and to the codes of wordings.
        self.by_subject, self.by_object = Multimap(), Multimap()

    def catch_up(self) -> None:
        """Call after appending."""
        first, known = len(self.wordings), len(self.wordings.distinct)
        added = self[first:]
        keys = [assertion.key for assertion in added]
        self.predicates.extend([key[1].removeprefix(NEGATION) for key in keys])
        self.traits.extend(
            [(a.origin, a.event.supersede, a.event.extractor is None and bool(a.evidence)) for a in added]
        )
        self.wordings.extend(keys)
        self.by_subject.extend([(label_hash(key[0]), row) for row, key in enumerate(keys, first)])
        new = enumerate(self.wordings.distinct[known:], known)
        self.by_object.extend([(label_hash(key[2]), code) for code, key in new])

    def save(self) -> State:
        return {"rows": super().save(), **Saved.save(self)}

    def restore(self, state: State) -> None:
        super().restore(state["rows"])
        Saved.restore(self, state)


class Graph:
    """Assertions by statement, under one reading of the aliases and rewordings."""

    __slots__ = (
        "_assertions",
        "_by_object",
        "_by_slot",
        "_exclusive",
        "_names",
        "_newest",
        "_size",
        "aliases",
        "restated",
        "rewordings",
    )

    def __init__(self, assertions: Assertions, aliases: dict[str, str], rewordings: Rewordings) -> None:
        self.aliases, self.rewordings = aliases, rewordings
        self._assertions, self._size = assertions, len(assertions)
        self._names: dict[str, list[str]] = {}
        for alias, root in aliases.items():
            self._names.setdefault(root, [root]).append(alias)
        # These are of the slots that were asked about.
        self._by_slot: dict[Slot, dict[Statement, list[int]]] = {}
        self._exclusive: set[Slot] = set()
        self._newest: dict[Slot, tuple[int, int]] = {}
        self._by_object: dict[str, tuple[int, list[Slot]]] = {}  # from so many wordings
        self.restated: set[Statement] = set()  # which a caller has learned with evidence

    @property
    def subjects(self) -> set[str]:
        return {self.aliases.get(key[0], key[0]) for key in self._assertions.wordings.distinct}

    @property
    def objects(self) -> set[str]:
        return {self.aliases.get(key[2], key[2]) for key in self._assertions.wordings.distinct}

    @property
    def exclusive(self) -> Container[Slot]:
        """The slots in which one object may end another."""
        return _Exclusive(self)

    def statement(self, key: StatementKey) -> Statement:
        subject, predicate, value = key
        affirmed = predicate.removeprefix(NEGATION)
        said = self.aliases.get(subject, subject), affirmed, self.aliases.get(value, value)
        return Statement(said[0], affirmed, self.rewordings.get(said, said[2]), affirmed != predicate)

    def of_slot(self, slot: Slot) -> dict[Statement, list[int]]:
        """The rows, alive or not, by statement."""
        if slot not in self._by_slot:
            predicates, rows = self._assertions.predicates, self._rows_of(slot[0])
            for row, statement, traits in self._read(
                rows[predicates.codes[rows] == predicates.code(slot[1])]
            ):
                if statement.subject == slot[0]:
                    self._add(row, statement, *traits)
        return self._by_slot.get(slot, {})

    def predicates_of(self, subject: str) -> list[str]:
        """In order. A slot of theirs may turn out to be empty."""
        predicates = self._assertions.predicates
        return sorted(
            predicates.distinct[code] for code in set(predicates.codes[self._rows_of(subject)].tolist())
        )

    def slots_with_object(self, key: str) -> list[Slot]:
        """In order. The list is kept for later calls, so it must not be changed."""
        codes = self._found(self._assertions.by_object, key)
        seen, slots = self._by_object.get(key, (0, []))
        if seen < len(codes):
            said = (self.statement(self._assertions.wordings.distinct[code]) for code in codes[seen:])
            slots = sorted({*slots, *(statement.slot for statement in said if statement.object == key)})
            self._by_object[key] = len(codes), slots
        return slots

    def is_exclusive(self, slot: Slot) -> bool:
        self.of_slot(slot)
        return slot in self._exclusive

    def newest(self, slot: Slot) -> tuple[int, int]:
        """The slot's last row, and its latest origin."""
        self.of_slot(slot)
        return self._newest.get(slot, (-1, 0))

    def catch_up(self) -> None:
        first, self._size = self._size, len(self._assertions)
        if self._by_slot and first < self._size:
            for row, statement, traits in self._read(np.arange(first, self._size)):
                if statement.slot in self._by_slot:
                    self._add(row, statement, *traits)

    def _found(self, index: Multimap, key: str) -> list[int]:
        """Other names may have the same hash."""
        return sorted({one for name in self._names.get(key, [key]) for one in index.get(label_hash(name))})

    def _rows_of(self, subject: str) -> Array:
        rows = np.array(self._found(self._assertions.by_subject, subject), np.int64)
        return rows[: rows.searchsorted(self._size)]

    def _read(self, rows: Array) -> Iterator[tuple[int, Statement, list[int]]]:
        wordings = self._assertions.wordings
        statements = (self.statement(wordings.distinct.peek(code)) for code in wordings.codes[rows].tolist())
        return zip(rows.tolist(), statements, self._assertions.traits.values[rows].tolist(), strict=True)

    def _add(self, row: int, statement: Statement, origin: int, supersedes: int, restates: int) -> None:
        slot = statement.slot
        self._by_slot.setdefault(slot, {}).setdefault(statement, []).append(row)
        if supersedes:
            self._exclusive.add(slot)
        if restates:
            self.restated.add(statement)
        self._newest[slot] = row, max(self._newest.get(slot, (0, 0))[1], origin)


class _Exclusive:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __contains__(self, slot: Any) -> bool:
        return self._graph.is_exclusive(slot)
