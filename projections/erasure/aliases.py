"""The aliases that one scope holds, each with the strength of the evidence for it.

The evidence is weighed from the episode's own words, since a log keeps whatever any extractor once returned.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from mnemolog.projections.columns import ABSENT, position
from mnemolog.projections.erasure.introductions import introductions
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import names
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER
from mnemolog.projections.semantic.triples import name_key

NOBODY = ""  # the bearer of a turn under a shared label, in a session where no one gave a name
# In a payload: a type and then a list that is not empty; an episode whose extraction may yet give one.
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
    """Every alias that was defined or extracted, and then each name that a label's turn opens with."""
    logged = list(_logged_aliases(scope))
    yield from logged
    labels = {one.name for one in logged if one.introduces and not are_alike(one.name, one.alias)}
    for row, name in introductions(scope.episodes):
        if (speaker := speaker_of(scope, row)) in labels or names.is_role(speaker):
            yield Alias(speaker, name, "weak", row, introduces=True)


def _logged_aliases(scope: Scope) -> Iterator[Alias]:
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
    borne_out = any(map(_HABIT.search, leads)) or are_alike(name, alias) or is_addressed(scope, alias, name)
    return Alias(name, alias, "strong" if borne_out else "weak", own)


def are_alike(name: str, alias: str) -> bool:
    """Whether they share a word, or one is short for the other: Mel and Melanie, Robbie and Robert."""
    if not set(name.split()).isdisjoint(alias.split()):
        return True
    stems = ((_PET_ENDING.sub("", short), full) for short, full in ((alias, name), (name, alias)))
    return any(len(stem) > 1 and full.startswith(stem) for stem, full in stems)


def short_forms(scope: Scope, name: str) -> list[str]:
    """The beginnings of a first name that the scope uses for a person: Mel for Melanie."""
    first = name.partition(" ")[0][:_LEAD_CHARS]
    shorts = (first[:length] for length in range(2, len(first)))
    return [short for short in shorts if next(scope.concepts.naming_a_person(short), None) is not None]


def is_addressed(scope: Scope, key: str, speaker: str) -> bool:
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


class Bearer(NamedTuple):
    """Whom a name or a label stands for in one scope."""

    key: str
    person: str | None = None  # which of them, where several people share a label


class Search(NamedTuple):
    """What a concept is in one scope. Names and labels are keys."""

    concept: str
    names: tuple[str, ...]
    labels: tuple[Bearer, ...] = ()
    near: tuple[tuple[str, str], ...] = ()  # names that are not followed, each with the reason
