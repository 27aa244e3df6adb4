"""The aliases that one scope holds, each with the strength of the evidence for it.

The evidence is weighed from the episode's own words, since a log keeps whatever any extractor once returned.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from mnemolog.actors.client import Client
from mnemolog.actors.requests.base import Call, Operation, Read
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.columns import ABSENT, position
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import graph
from mnemolog.projections.triples import name_key
from mnemolog.workers.extraction import names
from mnemolog.workers.extraction.findings import DEFAULT_SPEAKER

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

NOBODY = ""  # the bearer of a turn under a shared label, in a session where no one gave a name
_LOAD_ALL_UP_TO = 64
# In a payload: a type and then a list that is not empty; an episode whose extraction may yet give one.
_SIGNS = {events.Mentioned.kind: '",["', events.Observed.kind: '"extract_later":true'}
# Each ends where the alias starts.
_INTRODUCTION = re.compile(r"\bmy (?:full )?name(?: is|'s) (?:\w+ly |just |still |now )?\"?\Z")
_NAMING = re.compile(r"\b(?:known as|aka|a\.k\.a\.?|nicknamed|(?<='s )(?:full )?name is) (?:the )?\"?\Z")
_OF_A_GROUP = re.compile(r"\bour (?:full )?name(?: is|'s) \Z")
_HABIT = re.compile(r"\b(?:friends|everyone|everybody|people) calls? me \Z")
_PET_ENDING = re.compile(r"(?:(?<=(\w))\1)?(?:ie|y|i)\Z")
_LEAD_CHARS = 40

# "weak" may be a name, but nothing bears it out; "false" is a time or an everyday word.
Evidence = Literal["defined", "strong", "weak", "false"]


class Alias(NamedTuple):
    """That `alias` is another name for `name`. Both are keys."""

    name: str
    alias: str
    evidence: Evidence
    row: int | None = None  # of the episode in which the speaker `name` says it of themselves
    introduces: bool = False  # "My name is ...", which a second person under the same label would say too


class Known(NamedTuple):
    """What a scope knows of names. Hidden events count, since their unlearn may be restored."""

    scope_id: str
    key: str | None  # of the concept that was asked about; None for an id that the scope lacks
    aliases: list[Alias]
    speakers: frozenset[str]
    addressed: frozenset[str]  # the speakers with an alias whom others name as they would a person
    bearers: dict[int, str]  # by an alias's row: who was speaking, where several people share the label


def speaker_of(scope: Scope, row: int) -> str:
    """The key of whom "I" means in an episode."""
    return name_key(scope.episodes.speakers[row] or DEFAULT_SPEAKER)


def aliases_in(scope: Scope) -> Iterator[Alias]:
    """Every alias that was defined or extracted, in the order of the log."""
    for entry in scope.concepts.with_aliases():
        row = position(scope.episodes.ids, entry.sources[0]) if entry.sources else None
        text = "" if row is None else name_key(scope.episodes.texts[row])
        for name, _, others in entry.event.concepts:
            for alias in others:
                if not entry.sources:
                    yield Alias(name_key(name), name_key(alias), "defined")
                elif row is not None:
                    yield _weighed(scope, row, text, name_key(name), alias)


def _weighed(scope: Scope, row: int, text: str, name: str, spelled: str) -> Alias:
    alias, own = name_key(spelled), row if speaker_of(scope, row) == name else None
    starts = (found.start() for found in re.finditer(re.escape(alias), text))
    leads = {text[max(start - _LEAD_CHARS, 0) : start] for start in starts}
    if own is not None and any(map(_INTRODUCTION.search, leads)):
        if not names.can_be_name(alias):
            return Alias(name, alias, "false", own)
        return Alias(name, alias, "weak" if spelled.islower() else "strong", own, introduces=True)
    if any(map(_NAMING.search, leads)) and names.can_be_name(alias):
        return Alias(name, alias, "strong", own)
    if not names.can_be_nickname(alias) or (own is not None and any(map(_OF_A_GROUP.search, leads))):
        return Alias(name, alias, "false", own)
    borne_out = any(map(_HABIT.search, leads)) or are_alike(name, alias) or _is_addressed(scope, alias, name)
    return Alias(name, alias, "strong" if borne_out else "weak", own)


def are_alike(name: str, alias: str) -> bool:
    """Whether they share a word, or one is short for the other: Mel and Melanie, Robbie and Robert."""
    if not set(name.split()).isdisjoint(alias.split()):
        return True
    stems = ((_PET_ENDING.sub("", short), full) for short, full in ((alias, name), (name, alias)))
    return any(len(stem) > 1 and full.startswith(stem) for stem, full in stems)


def _is_addressed(scope: Scope, key: str, speaker: str) -> bool:
    """Whether someone other than the speaker uses the name for a person: "Thanks, Bob"."""
    rows = (position(scope.episodes.ids, episode) for episode in scope.concepts.naming_a_person(key))
    return any(row is not None and speaker_of(scope, row) != speaker for row in rows)


def bearers_of(scope: Scope, label: str, aliases: list[Alias]) -> dict[int, str] | None:
    """Who spoke each turn under a label, by row, as far as it can be told. None if only one person did.

    A turn belongs to the last person who gave their name in its session, or else to the first who will.
    """
    given = {one.row: one.alias for one in aliases if one.introduces and one.name == label}
    people = _people(set(given.values()))
    if len(set(people.values())) < 2:
        return None
    given = {row: people[name] for row, name in given.items()}
    sessions, rows = scope.episodes.sessions, turns_of(scope, label)
    speaking = {sessions[row]: given[row] for row in reversed(rows) if row in given}
    bearers = {}
    for row in rows:
        if row in given:
            speaking[sessions[row]] = given[row]
        if sessions[row] in speaking:
            bearers[row] = speaking[sessions[row]]
    return bearers


def _people(given: set[str]) -> dict[str, str]:
    """Each name's fullest form: "Ana" is "Ana Ruiz", unless there is an "Ana Silva" too."""
    with_word: defaultdict[str, set[str]] = defaultdict(set)
    for name in given:
        for word in name.split():
            with_word[word].add(name)
    people = {}
    for name in given:
        fuller = set.intersection(*sorted((with_word[word] for word in name.split()), key=len))
        fullest = max(fuller, key=lambda other: (len(other), other))
        people[name] = fullest if all(set(one.split()) <= set(fullest.split()) for one in fuller) else name
    return people


def turns_of(scope: Scope, label: str) -> list[int]:
    """The rows of the episodes in which "I" means the label."""
    speakers = scope.episodes.speakers
    codes = {code for code, speaker in enumerate(speakers.distinct) if name_key(speaker) == label}
    if label == DEFAULT_SPEAKER:
        codes.add(ABSENT)
    rows: list[int] = np.flatnonzero(np.isin(speakers.codes, list(codes))).tolist()
    return rows


@dataclass(frozen=True, slots=True)
class KnownNames(Read[Known]):
    concept: str | int

    def prepare(self, engine: Engine, call: Call) -> None:
        engine.peek(call, id)
        engine.wait_briefly(call, for_encoding=False)  # an episode that is not read yet may give an alias

    def answer(self, scope: Scope, call: Call, prepared: None) -> Known:
        try:
            key = (
                name_key(self.concept) if isinstance(self.concept, str) else graph.key_of(scope, self.concept)
            )
        except NotFoundError:
            key = None
        aliases = list(aliases_in(scope))
        labels = {one.name for one in aliases if one.row is not None}
        bearers = {}
        for label in labels:
            if (by_row := bearers_of(scope, label, aliases)) is not None:
                own = (one.row for one in aliases if one.name == label and one.row is not None)
                bearers.update({row: by_row.get(row, NOBODY) for row in own})
        speakers = frozenset({*map(name_key, scope.episodes.speakers.distinct), *labels})
        addressed = frozenset(label for label in labels if _is_addressed(scope, label, label))
        return Known(scope.id, key, aliases, speakers, addressed, bearers)


def holders(client: Client) -> set[str]:
    """The scopes that may have an alias, told from the log so that the rest need not be loaded."""
    return set[str]().union(*client.ask_every_partition(_MayHaveAliases()))


def worth_asking(client: Client, scope_ids: Collection[str]) -> list[str]:
    """Those of the scopes that may have an alias; all of them, if they are few."""
    if len(scope_ids) <= _LOAD_ALL_UP_TO:
        return list(scope_ids)
    found = holders(client)
    return [scope_id for scope_id in scope_ids if scope_id in found]


@dataclass(frozen=True, slots=True)
class _MayHaveAliases(Operation[set[str]]):
    def run(self, engine: Engine, call: Call) -> set[str]:
        import pyarrow.compute as pc

        log, found = engine.store.log(call.partition), set[str]()
        log.refresh()
        for table in log.tables():
            for kind, sign in _SIGNS.items():
                wanted = (pc.field("kind") == kind) & pc.match_substring(pc.field("payload"), sign)
                found.update(table.filter(wanted)["scope"].unique().to_pylist())
        return found
