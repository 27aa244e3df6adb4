"""Turns that mean a person without naming them: by a role, such as "my sister", or by a pronoun."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from mnemolog.projections.columns import ABSENT, position
from mnemolog.projections.erasure import aliases, mentions
from mnemolog.projections.erasure.findings import Rank, Reason, Reasons
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import english, names, roles
from mnemolog.projections.semantic.concepts import ConceptType
from mnemolog.projections.semantic.triples import name_key

PRONOUN = regex.compile(r"\b(?i:she|hers?|herself|he|him|his|himself)\b")
_FEMININE = english.words(
    """she her hers herself sister mother daughter wife girlfriend fiancee fiancée grandmother granddaughter
    aunt niece landlady"""
)
_MASCULINE = english.words(
    "he him his himself brother father son husband boyfriend fiance fiancé grandfather grandson uncle nephew"
)
_SOMEONES = regex.compile(r"\b(?i:my|our|your|her|his) (\p{L}+)")
_FULL_NAME = regex.compile(r"\b\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+")
_THINGS = (ConceptType.Place, ConceptType.Organisation, ConceptType.Event)
_STREETS = english.words("street road avenue square drive boulevard")
_MONTHS = {*english.MONTHS, *(month[:3] for month in english.MONTHS)}
_YOU = regex.compile(r"\b(?i:you|yours?|yourself)\b")
_SILENT_TURNS = 2  # after so many in a row without the person, a pronoun means someone else
_TURN_CHARS = 20_000  # a pronoun further on has long had another meaning


class Role(NamedTuple):
    """The person is `owner`'s `word`."""

    owner: str
    word: str
    doubt: str  # empty if the graph has them, and nobody else, in that role

    @property
    def key(self) -> str:
        return f"{self.owner}'s {self.word}"

    @property
    def words(self) -> list[str]:
        return [self.word, *(other for other, usual in roles.OTHER_WORDS.items() if usual == self.word)]


def roles_of(scope: Scope, known_as: set[str], parts: set[str]) -> list[Role]:
    """From facts such as `user has_sister Marta`. `parts` are keys that may only be part of the name."""
    holders: dict[tuple[str, str], set[str]] = {}
    for subject, predicate, value in scope.facts.wordings.distinct:
        if (word := roles.of_predicate(predicate)) in roles.PEOPLE | roles.PETS:
            holders.setdefault((subject, str(word)), set()).add(value)
    found = []
    for (owner, word), values in sorted(holders.items()):
        if values.isdisjoint(known_as | parts):
            continue
        doubt = ""
        if values.isdisjoint(known_as):
            doubt = ", though only by part of the name"
        elif values - known_as - parts or word not in roles.LINKED:
            doubt = ", who need not be the only one"
        found.append(Role(owner, word, doubt))
    return found


def by_role(scope: Scope, role: Role) -> Iterator[tuple[int, Reason]]:
    """The ids of the episodes with the owner's "my sister", a listener's "your sister" or "Ana's sister"."""
    episodes, words = scope.episodes, "|".join(map(regex.escape, role.words))
    pattern = regex.compile(
        rf"\b(?:(?P<own>my|our)|(?P<heard>your)|{regex.escape(role.owner)}'s) "
        rf"(?:(?:little|big|older|younger|baby|twin|dear) )?(?:{words})\b(?![ -]in[ -]law)",
        cache_pattern=False,
    )
    for row in mentions.candidates(episodes.texts, role.words):
        owner_speaks = aliases.speaker_of(scope, row) == role.owner
        for found in pattern.finditer(name_key(episodes.texts[row])):
            if found["own"] and not owner_speaks:
                continue
            if found["heard"] and (owner_speaks or not _answers(scope, row, role.owner)):
                continue
            why = f"it says {found[0]!r}, and the graph has them as {role.key}{role.doubt}"
            yield int(episodes.ids[row]), Reason(Rank.Pronoun if role.doubt else Rank.Linked, why)
            break


def _answers(scope: Scope, row: int, speaker: str) -> bool:
    """Whether the last other speaker before this turn is that one."""
    links, own = scope.index.threads.links, aliases.speaker_of(scope, row)
    for _ in range(1 + _SILENT_TURNS):
        if (row := int(links[row, 0])) == ABSENT:
            return False
        if (other := aliases.speaker_of(scope, row)) != own:
            return other == speaker
    return False


def by_pronoun(
    scope: Scope, reasons: Reasons, held: list[Role], is_them: Callable[[str], bool]
) -> Iterator[tuple[int, Reason]]:
    """The ids of the turns with "she" or "he" that follow one about the person, with nobody else between.

    Beside a turn of their own, it is "you".
    """
    episodes = scope.episodes
    anchors = {
        row: reason.rank
        for event, reason in reasons.items()
        if reason.rank not in (Rank.Scope, Rank.Faint, Rank.Namesake)
        if (row := position(episodes.ids, event)) is not None
    }
    words = {role.word for role in held}
    for anchor, rank in sorted(anchors.items()):
        if is_them(aliases.speaker_of(scope, anchor)):  # of themselves they would say "I"
            yield from _replies(scope, anchor, rank)
            continue
        gender = next((one for one in (_FEMININE, _MASCULINE) if not one.isdisjoint(words)), None)
        row, silent = anchor, 0
        while silent <= _SILENT_TURNS and (row := _next_turn(scope, row)) != ABSENT and row not in anchors:
            text = episodes.texts[row][:_TURN_CHARS]
            said = next(
                (one for one in PRONOUN.finditer(text) if gender is None or one[0].lower() in gender), None
            )
            if names_another(text[: said.start()] if said else text, people_in(scope, row), words, is_them):
                break
            silent = 0 if said else silent + 1
            if said:
                gender = _FEMININE if said[0].lower() in _FEMININE else _MASCULINE
                why = f"its {said[0].lower()!r} may mean the person of episode {episodes.ids[anchor]}"
                yield int(episodes.ids[row]), Reason(Rank.Pronoun if rank.is_certain else Rank.Faint, why)


def _replies(scope: Scope, row: int, rank: Rank) -> Iterator[tuple[int, Reason]]:
    """The turns beside one of the person's own that say "you", and an assistant's answer to it."""
    episodes = scope.episodes
    own, (before, after) = episodes.ids[row], scope.index.threads.links[row].tolist()
    for other in {before, after} - {ABSENT}:
        if _YOU.search(episodes.texts[other][:_TURN_CHARS]):
            why = f"its 'you' may mean the speaker of episode {own}"
            yield int(episodes.ids[other]), Reason(Rank.Pronoun if rank.is_certain else Rank.Faint, why)
    if after != ABSENT and roles.is_program(episodes.speakers[after]):
        yield int(episodes.ids[after]), Reason(Rank.Faint, f"it answers the speaker of episode {own}")


def _next_turn(scope: Scope, row: int) -> int:
    """In its conversation. After a note, which is in none, it is the next note from the same source."""
    episodes = scope.episodes
    if episodes.sessions[row] is not None or episodes.speakers[row] is not None:
        return int(scope.index.threads.links[row, 1])
    after = row + 1
    is_note = after < len(episodes) and episodes.sessions[after] is None and episodes.speakers[after] is None
    return after if is_note and episodes.sources[after] == episodes.sources[row] else ABSENT


def people_in(scope: Scope, row: int) -> dict[str, bool]:
    """The names that were read from an episode, and for each whether it is a person's or else a thing's."""
    concepts = scope.concepts.in_episode(int(scope.episodes.ids[row])).concepts
    return {
        name: kind == ConceptType.Person
        for name, kind, _ in concepts
        if kind in _THINGS or (kind == ConceptType.Person and name.istitle())
    }


def names_another(text: str, known: dict[str, bool], own: set[str], is_them: Callable[[str], bool]) -> bool:
    """Whether a text has someone else's name, or a role that is not among `own`. See `people_in`."""
    said = {roles.OTHER_WORDS.get(word, word) for word in map(str.lower, _SOMEONES.findall(text))}
    if not (said - own).isdisjoint(roles.PEOPLE):
        return True
    people = [name for name, is_person in known.items() if is_person and name in text]
    people += [
        name
        for name in _FULL_NAME.findall(text)
        if _can_be_a_person(name_key(name))
        and not any(thing in name for thing, is_person in known.items() if not is_person)
    ]
    return not all(map(is_them, people))


def _can_be_a_person(key: str) -> bool:
    """Whether two of these capitalised words in a row can be a name. Jan and April are given names too."""
    words = key.split()
    return (
        names.can_be_introduced(key)
        and _STREETS.isdisjoint(words)
        and any(
            names.can_be_nickname(last) and (names.can_be_nickname(first) or first in _MONTHS)
            for first, last in pairwise(words)
        )
    )
