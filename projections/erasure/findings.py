"""What a search for a person or a topic finds in one scope, and how sure it is of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.projections.columns import Array, position, positions, present
from mnemolog.projections.erasure import mentions
from mnemolog.projections.journal import Entry
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import in_words

_KINDS = {
    events.BeliefAsserted.kind: "belief",
    events.GoalSet.kind: "goal",
    events.ProcedureObserved.kind: "procedure",
    events.Mentioned.kind: "concept",
}


class Rank(IntEnum):
    """The strength of a reason, the strongest first. Up to `Derived` it is certain."""

    Name = auto()
    Spelling = auto()
    Contact = auto()
    Linked = auto()  # by the graph
    Scope = auto()
    Derived = auto()
    Likely = auto()
    Pronoun = auto()
    Part = auto()
    Faint = auto()
    Namesake = auto()

    @property
    def is_certain(self) -> bool:
        return self <= Rank.Derived


class Reason(NamedTuple):
    rank: Rank
    why: str
    distance: float = 0  # orders those of one rank


class Reasons(dict[int, Reason]):
    """The strongest reason for each event, by its id."""

    def add(self, event: int, reason: Reason) -> None:
        known = self.get(event)
        if known is None or (reason.rank, reason.distance) < (known.rank, known.distance):
            self[event] = reason

    def is_certain(self, event: int) -> bool:
        return event in self and self[event].rank.is_certain


@dataclass(frozen=True, slots=True)
class Finding:
    """One memory that is, or may be, about the person or the topic."""

    id: int
    scope: str | None  # None if the scope's name is unlearned
    text: str
    why: str
    kind: str = "episode"  # "fact", "belief", "goal", "procedure", "concept", "scope", or an event's kind


def findings_of(scope: Scope, reasons: Mapping[int, Reason]) -> list[tuple[Reason, Finding]]:
    """Those that are alive."""
    return [
        (reasons[event], Finding(event, scope.label, listed[1], reasons[event].why, listed[0]))
        for event in scope.ledger.surviving(reasons)
        if (listed := listing(scope, event))
    ]


def listing(scope: Scope, event: int) -> tuple[str, str] | None:
    """An event's kind and text. None for what was extracted or computed, which goes with its source."""
    if (row := position(scope.episodes.ids, event)) is not None:
        return "episode", scope.episodes.texts[row]
    if event in scope.namings:
        return "scope", scope.namings[event].text
    if (row := position(scope.facts.ids, event)) is not None:
        stated = scope.facts.assertions[row]
        text = in_words(stated.event.subject, stated.event.predicate, stated.value)
        return ("fact", text) if scope.facts.stated[row] else None
    if (entry := entry_of(scope, event)) is None or getattr(entry.event, "extractor", None):
        return None
    text = entry.event.excerpt() or ", ".join(mentions.strings_in(list(entry.event.user_content().values())))
    return _KINDS.get(entry.event.kind, entry.event.kind), text


def entry_of(scope: Scope, event: int) -> Entry | None:
    """From whichever journal has it, alive or not."""
    for journal in scope.journals:
        if (row := position(journal.ids, event)) is not None:
            return journal.entries[row]
    return None


def episode_behind(scope: Scope, event: int) -> int | None:
    """The id of the episode that an event was extracted from, if it was."""
    if (row := position(scope.facts.ids, event)) is not None:
        return None if scope.facts.stated[row] else int(scope.facts.origins[row])
    entry = entry_of(scope, event)
    return entry.origin if entry is not None and getattr(entry.event, "extractor", None) else None


def held(scope: Scope, ids: Array) -> list[int]:
    """Those of the ids that are this scope's, even if they are hidden or purged."""
    own = scope.ledger.ids
    return list(own[present(positions(own, ids))].tolist())


def unread_count(scope: Scope) -> int:
    """How many episodes wait for the extractor or the reader, so that the graph lacks what they say."""
    return int(np.count_nonzero(scope.unread.mask | scope.readings.pending()))
