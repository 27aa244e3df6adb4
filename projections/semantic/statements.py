"""Assertions as they were made, and grouped by the statement that they make.

A subject's assertions are grouped when it is first asked about, so a scope with many facts loads at once.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from mnemolog.eventlog import events
from mnemolog.projections.columns import Labels, Multimap, Packed, Saved, State, label_hash
from mnemolog.projections.packing import pack, unpack
from mnemolog.projections.triples import NEGATION, StatementKey, StoredValue, Value

Slot = tuple[str, str]  # the keys of a subject and of a predicate without its negation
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
    __slots__ = saved = ("by_object", "by_subject", "wordings")

    def __init__(self) -> None:
        super().__init__(_pack, _unpack)
        self.wordings: Labels[StatementKey] = Labels()
        # Both go by the hash of a name as it was worded: to rows, and to the codes of wordings.
        self.by_subject, self.by_object = Multimap(), Multimap()

    def catch_up(self) -> None:
        """Call after appending."""
        first, known = len(self.wordings), len(self.wordings.distinct)
        keys = [assertion.key for assertion in self[first:]]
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
    """Assertions by statement, under one reading of the aliases."""

    __slots__ = (
        "_assertions",
        "_by_subject",
        "_exclusive",
        "_names",
        "_newest",
        "_size",
        "aliases",
        "restated",
    )

    def __init__(self, assertions: Assertions, aliases: dict[str, str]) -> None:
        self.aliases = aliases
        self._assertions, self._size = assertions, len(assertions)
        self._names: dict[str, list[str]] = {}
        for alias, root in aliases.items():
            self._names.setdefault(root, [root]).append(alias)
        # These are of the subjects that were asked about.
        self._by_subject: dict[str, dict[str, dict[Statement, list[int]]]] = {}
        self._exclusive: set[Slot] = set()
        self._newest: dict[Slot, tuple[int, int]] = {}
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
        return Statement(
            self.aliases.get(subject, subject),
            affirmed,
            self.aliases.get(value, value),
            affirmed != predicate,
        )

    def of_subject(self, key: str) -> dict[str, dict[Statement, list[int]]]:
        """The rows, alive or not, by predicate and statement."""
        if key not in self._by_subject:
            if not (rows := self._found(self._assertions.by_subject, key)):
                return {}
            self._by_subject[key] = {}
            for row in rows:
                if row < self._size and (statement := self._statement_of(row)).subject == key:
                    self._add(row, statement)
        return self._by_subject[key]

    def slots_with_object(self, key: str) -> set[Slot]:
        wordings = self._assertions.wordings.distinct
        statements = (self.statement(wordings[code]) for code in self._found(self._assertions.by_object, key))
        return {statement.slot for statement in statements if statement.object == key}

    def is_exclusive(self, slot: Slot) -> bool:
        self.of_subject(slot[0])
        return slot in self._exclusive

    def newest(self, slot: Slot) -> tuple[int, int]:
        """The slot's last row, and its latest origin."""
        self.of_subject(slot[0])
        return self._newest.get(slot, (-1, 0))

    def catch_up(self) -> None:
        first, self._size = self._size, len(self._assertions)
        for row in range(first, self._size) if self._by_subject else ():
            if (statement := self.statement(self._assertions.peek(row).key)).subject in self._by_subject:
                self._add(row, statement)

    def _found(self, index: Multimap, key: str) -> list[int]:
        """Other names may have the same hash."""
        return sorted({one for name in self._names.get(key, [key]) for one in index.get(label_hash(name))})

    def _statement_of(self, row: int) -> Statement:
        return self.statement(self._assertions[row].key)

    def _add(self, row: int, statement: Statement) -> None:
        assertion, slot = self._assertions[row], statement.slot
        self._by_subject[slot[0]].setdefault(slot[1], {}).setdefault(statement, []).append(row)
        if assertion.event.supersede:
            self._exclusive.add(slot)
        if assertion.event.extractor is None and assertion.evidence:
            self.restated.add(statement)
        self._newest[slot] = row, max(self._newest.get(slot, (0, 0))[1], assertion.origin)


class _Exclusive:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __contains__(self, slot: Any) -> bool:
        return self._graph.is_exclusive(slot)
