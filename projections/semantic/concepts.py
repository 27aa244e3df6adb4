"""Concepts: the names that episodes mention or callers define, with their types and aliases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, cast

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Array, Labels, Multimap
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.journal import Entry, Journal
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.semantic.triples import name_key


class ConceptType(StrEnum):
    """What kind of thing a concept is."""

    Person = "person"
    Place = "place"
    Organisation = "organisation"
    Thing = "thing"
    Event = "event"
    Other = "other"


@dataclass(frozen=True, slots=True)
class Concept:
    """A person, place or thing that the scope's memories name."""

    id: int
    canonical_name: str
    aliases: list[str]
    concept_type: ConceptType
    created_at: datetime
    mentions: int  # how many episodes, definitions and assertions name it
    withdrawn_at: None = None  # an unlearned concept is never returned

    @property
    def signature(self) -> HV:
        """The hypervector of its canonical name."""
        return HV.from_name(name_key(self.canonical_name))


class Naming(NamedTuple):
    origin: int
    time: int
    name: str
    concept_type: str = ConceptType.Other
    aliases: tuple[str, ...] = ()
    defined: bool = False


def concept_id(key: str) -> int:
    """It follows from the name and is never logged. 53 bits, so that JSON carries it."""
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest(), "little") >> 11


class Concepts(Journal):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Mentioned,)
    __slots__ = ("_alias_rows", "_aliases", "_aliases_version", "_by_episode", "_by_name", "_names")
    saved = (*Journal.saved, "_alias_rows", "_by_episode", "_by_name", "_names")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        super().__init__(ledger, episodes)
        self._names: Labels[str] = Labels()
        self._by_name, self._by_episode = Multimap(), Multimap()  # the first by the names' codes
        self._alias_rows: list[int] = []
        self._aliases: dict[str, str] = {}
        self._aliases_version = (ledger.generation, 0)

    @property
    def aliases(self) -> dict[str, str]:
        """From each alias's key to its concept's. An alias stays with the first concept that claimed it.

        It is the same object for as long as it has not changed.
        """
        if self._aliases_version != (version := (self._ledger.generation, len(self._alias_rows))):
            aliases = self._resolve(row for row in self._alias_rows if self.alive[row])
            self._aliases_version, self._aliases = (
                version,
                self._aliases if aliases == self._aliases else aliases,
            )
        return self._aliases

    @property
    def keys(self) -> list[str]:
        return list(self._names.distinct)

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        """Many episodes name something, so the lookup tables are columns, which a snapshot keeps."""
        numbered = list(enumerate(batch, len(self)))
        super().apply(batch)
        named = [(place, concept) for place, (_, event) in numbered for concept in event.concepts]
        self._by_name.extend([(self._names.add(name_key(name)), place) for place, (name, _, _) in named])
        self._alias_rows += dict.fromkeys(place for place, (_, _, aliases) in named if aliases)
        self._by_episode.extend([(episode, place) for place, (row, _) in numbered for episode in row.sources])

    def key_of(self, name: str) -> str:
        key = name_key(name)
        return self.aliases.get(key, key)

    def names_of(self, key: str) -> list[str]:
        """The keys of all the names of the concept with this key."""
        return [key, *(alias for alias, root in self.aliases.items() if root == key)]

    def with_aliases(self) -> list[Entry]:
        """The entries, alive or not, that give an alias, in the order in which they count."""
        return sorted(self.entries[row] for row in self._alias_rows)

    def naming_a_person(self, key: str) -> Iterator[int]:
        """The ids of the episodes, alive or not, that use exactly this name for a person."""
        code = self._names.code(key)
        for entry in map(self.entries.peek, () if code is None else self._by_name.get(code)):
            if any(
                kind == ConceptType.Person and name_key(name) == key for name, kind, _ in entry.event.concepts
            ):
                yield from entry.sources

    def namings(self, key: str) -> Iterator[Naming]:
        names = self.names_of(key)
        codes = (code for code in map(self._names.code, names) if code is not None)
        for row in {row for code in codes for row in self._by_name.get(code) if self.alive[row]}:
            entry = self.entries.peek(row)
            for name, kind, aliases in entry.event.concepts:
                if name_key(name) in names:
                    yield Naming(entry.origin, entry.time, name, kind, tuple(aliases), not entry.sources)

    def naming(self, test: Callable[[str], bool]) -> Array:
        """The ids of the events, alive or not, with a name or an alias that passes."""
        rows = [
            row
            for code, key in enumerate(self._names.distinct)
            if test(key)
            for row in self._by_name.get(code)
        ]
        aliases = (
            (row, alias)
            for row in self._alias_rows
            for *_, names in self.entries[row].event.concepts
            for alias in names
        )
        return self.ids[rows + [row for row, alias in aliases if test(alias)]]

    def in_episode(self, episode: int) -> events.Mentioned:
        found = [self.entries.peek(row).event for row in self._by_episode.get(episode) if self.alive[row]]
        if len(found) == 1:
            return cast(events.Mentioned, found[0])
        concepts = {
            name_key(one[0]): one for event in found for one in event.concepts
        }  # of the rules and the reader
        dates = dict.fromkeys(day for event in found for day in event.dates or ())
        return events.Mentioned(list(concepts.values()), list(dates) or None)

    def _resolve(self, rows: Iterable[int]) -> dict[str, str]:
        aliases: dict[str, str] = {}
        shared = set()  # "Ana's sister" is nobody's alias once two people have been called that
        for entry in sorted(self.entries[row] for row in rows):
            for name, _, others in entry.event.concepts:
                root = _root(aliases, name_key(name))
                for key in map(name_key, others):
                    if key != root and _root(aliases, aliases.setdefault(key, root)) != root and "'s " in key:
                        shared.add(key)
        aliases = {key: root for key, root in aliases.items() if key not in shared}
        return {key: _root(aliases, key) for key in aliases}


def _root(aliases: dict[str, str], key: str) -> str:
    while key in aliases:
        key = aliases[key]
    return key
