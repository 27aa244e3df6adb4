"""Everything in one scope that is, or may be, about a person."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import position
from mnemolog.projections.erasure import aliases, escapes, explaining, labels, leads, mentions, references
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.findings import Rank, Reason, Reasons, episode_behind
from mnemolog.projections.erasure.leads import Lead
from mnemolog.projections.erasure.references import Role
from mnemolog.projections.erasure.selection import everything
from mnemolog.projections.erasure.spellings import Match, Spellings
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import normalise
from mnemolog.projections.semantic import names
from mnemolog.projections.semantic.triples import in_words, name_key

_NAME_CHARS = 80


class _Clue(NamedTuple):
    test: mentions.Test
    hint: str
    match: Match


@dataclass(frozen=True)
class Person:
    """What to look for. One serves many scopes, so that its patterns are compiled once."""

    search: Search
    leads: tuple[Lead, ...] = ()

    def __reduce__(self) -> tuple[type["Person"], tuple[Search, tuple[Lead, ...]]]:
        return Person, (self.search, self.leads)

    @cached_property
    def keys(self) -> set[str]:
        """Of the names that are certainly theirs."""
        sure = (one.value for one in self.leads if one.certain and one.kind in ("name", "nickname"))
        return {*self._names, *map(name_key, sure)}

    @cached_property
    def parts(self) -> set[str]:
        """The keys of the words of those names."""
        return {word for key in self.keys if not names.is_relation(key) for word in key.split()} - self.keys

    @cached_property
    def hints(self) -> list[str]:
        return [
            *(clue.hint for clue in self._clues),
            *(hint for one in self._spellings for hint in one.hints),
        ]

    @cached_property
    def without_doubtful_contacts(self) -> "Person":
        """An address or a number that only stood near their name is worth a look, but may be anyone's."""
        kept = (one for one in self.leads if one.certain or one.kind in ("name", "nickname"))
        return Person(self.search, tuple(kept))

    def match(self, text: str) -> Match | None:
        """The strongest sign of the person in a text."""
        found = [clue.match for clue in self._clues if clue.test(text)] if self._has_clue(text) else []
        if all(match.rank != Rank.Name for match in found):
            for reading in escapes.readings(text):
                plain = normalise(reading)
                hinted = (one for one in self._spellings if any(hint in plain for hint in one.hints))
                found += filter(None, (one.match(reading) for one in hinted))
        return min(found, key=lambda match: match.rank, default=None)

    def is_in(self, text: str) -> bool:
        """Whether a text has the name, or what may well stand for it."""
        return (match := self.match(text)) is not None and match.rank <= Rank.Part

    def ends(self, text: str) -> bool:
        """Whether a text ends with one of their names, or with part of one."""
        last = name_key(text[-_NAME_CHARS:]).rpartition(" ")[2]
        return (last in self.keys or last in self.parts) and self.is_in(" ".join(text.split()[-2:]))

    @cached_property
    def _names(self) -> list[str]:
        """Without an alias such as "user's sister": `references` weighs whether that can only be them."""
        search = self.search
        return [name for name in search.names if name == search.concept or not names.is_relation(name)]

    @cached_property
    def _spellings(self) -> list[Spellings]:
        spelled = (key for key in self.keys if not (leads.has_a_code(key) or names.is_relation(key)))
        return list(map(Spellings, sorted(spelled)))

    @cached_property
    def _has_clue(self) -> mentions.Test:
        """One pattern for all the words, since most texts have none."""
        numbers = [clue.test for clue in self._clues if clue.hint.isdigit()]
        words = [clue.hint for clue in self._clues if not clue.hint.isdigit()]
        tests = [*([mentions.name_test(words)] if words else []), *numbers]
        return lambda text: any(test(text) for test in tests)

    @cached_property
    def _clues(self) -> list[_Clue]:
        search, clues = self.search, []
        for name in self._names:
            what = f"the {'name' if name == search.concept else 'alias'} {name!r}"
            clues.append(_Clue(mentions.name_test([name]), name, Match(Rank.Name, what)))
        for lead in self.leads:
            what = f"the {lead.kind} {lead.value!r}, {lead.origin},"
            doubt = Match(Rank.Likely, what, ", but it may be someone else's too")
            clues.append(_Clue(*leads.test_for(lead), Match(Rank.Contact, what) if lead.certain else doubt))
        for name, why in search.near:
            # `Spellings` has the parts, and `references` has "user's sister".
            is_word = names.is_role(name) or not (names.can_be_nickname(name) or leads.has_a_code(name))
            if not (is_word or name in self.parts or names.is_relation(name)):
                clues.append(
                    _Clue(mentions.name_test([name]), name, Match(Rank.Part, repr(name), f", but {why}"))
                )
        return clues


def reasons_in(scope: Scope, person: Person) -> tuple[Reasons, list[Lead]]:
    """Why each event, hidden or not, may be about the person; and what else to look for."""
    reasons = Reasons()
    for event, reason in (*_by_name(scope, person), *_by_label(scope, person.search)):
        episode = episode_behind(scope, event)
        if episode is None:
            reasons.add(event, reason)
        elif reason.rank.is_certain:
            reasons.add(episode, Reason(Rank.Linked, _read_from(scope, event)))
    found: list[Lead] = []
    if reasons:
        held = references.roles_of(scope, person.keys, person.parts)
        for event, reason in (pair for role in held for pair in references.by_role(scope, role)):
            reasons.add(event, reason)
        subjects = _subjects(scope, person, held, reasons)
        for event, reason in _by_statement(scope, subjects):
            reasons.add(event, reason)
        for event, reason in list(references.by_pronoun(scope, reasons, held, _is_them(person))):
            reasons.add(event, reason)
        found = [*_leads_in_facts(scope, subjects), *_leads_in_texts(scope, person, reasons)]
    for event, reason in _by_scope_name(scope, person):
        reasons.add(event, reason)
    return reasons, found


def _is_them(person: Person) -> Callable[[str], bool]:
    own = {label.key for label in person.search.labels}
    return lambda name: name_key(name) in own or person.is_in(name)


def _by_name(scope: Scope, person: Person) -> Iterator[tuple[int, Reason]]:
    matched = cache(person.match)

    def test(text: str) -> bool:
        return matched(text) is not None

    episodes = scope.episodes.ids[mentions.episodes_passing(scope, test, person.hints)]
    for event in np.union1d(episodes, mentions.others_passing(scope, test)).tolist():
        for field, value in explaining.fields_of(scope, event):
            for match in filter(None, map(matched, mentions.strings_in(value))):
                yield event, Reason(match.rank, f"{match.what} is in its {field}{match.doubt}")
    for short in aliases.short_forms(scope, person.search.concept) if person.search.names else ():
        for event in scope.concepts.naming_a_person(short):
            yield event, Reason(Rank.Part, f"it names {short!r}, which may be short for the name")


def _by_label(scope: Scope, search: Search) -> Iterator[tuple[int, Reason]]:
    for label in search.labels:
        for event, field in labels.selected_by(scope, label).items():
            yield (
                event,
                Reason(Rank.Name, f"its {field} is {label.key!r}, which stands for them in this scope"),
            )
        bearers = aliases.bearers_of(scope, label.key, list(aliases.aliases_in(scope)))
        for row in aliases.turns_of(scope, label.key) if bearers is not None else ():
            if row not in (bearers or ()) and scope.episodes.speakers[row] is not None:
                why = f"its speaker is {label.key!r}, but several people speak under that label"
                yield int(scope.episodes.ids[row]), Reason(Rank.Faint, why)


def _read_from(scope: Scope, event: int) -> str:
    if (row := position(scope.facts.ids, event)) is None:
        return "what was read from it names them"
    said = scope.facts.assertions[row]
    return f"it was read as {in_words(said.event.subject, said.event.predicate, said.value)!r}"


def _subjects(scope: Scope, person: Person, held: list[Role], reasons: Reasons) -> dict[int, bool]:
    """The rows of the assertions whose subject may be the person, and for each whether that is certain."""
    facts, episodes = scope.facts, scope.episodes
    sure = person.keys | {role.key for role in held if not role.doubt}
    own = {label.key for label in person.search.labels}
    wanted = sure | own | person.parts | {role.key for role in held}
    codes = [code for code, key in enumerate(facts.wordings.distinct) if key[0] in wanted]
    found = {}
    for row in np.flatnonzero(np.isin(facts.wordings.codes, codes)).tolist():
        subject, origin = facts.assertions[row].key[0], int(facts.origins[row])
        turn = None if facts.stated[row] else position(episodes.ids, origin)
        if subject in own:
            if reasons.is_certain(origin):
                found[row] = True
        elif subject in person.parts and turn is not None:
            # The reader may take "she" for "Kowalska", where the turn before says "Marta Kowalska".
            by_pronoun = subject not in name_key(episodes.texts[turn])
            turns = [turn, *(scope.readings.context_of(turn) if by_pronoun else ())]
            found[row] = any(reasons.is_certain(int(episodes.ids[one])) for one in turns)
        else:
            found[row] = subject in sure
    return found


def _by_statement(scope: Scope, subjects: dict[int, bool]) -> Iterator[tuple[int, Reason]]:
    facts = scope.facts
    for row, certain in subjects.items():
        rank, event = Rank.Linked if certain else Rank.Part, int(facts.ids[row])
        if facts.stated[row]:
            why = (
                f"its subject, {facts.assertions[row].event.subject!r}, {'is' if certain else 'may be'} them"
            )
            yield event, Reason(rank, why)
        else:
            yield int(facts.origins[row]), Reason(rank, _read_from(scope, event), distance=1)


def _leads_in_facts(scope: Scope, subjects: dict[int, bool]) -> Iterator[Lead]:
    facts = scope.facts
    own = {facts.assertions[row].key for row in subjects}
    others = {key[1:] for key in facts.wordings.distinct if key not in own}
    for row in (row for row, certain in subjects.items() if certain):
        said = facts.assertions[row]
        if lead := leads.in_fact(said.key[1], str(said.event.object), f"from fact {facts.ids[row]}"):
            yield lead._replace(certain=lead.certain and said.key[1:] not in others)


def _leads_in_texts(scope: Scope, person: Person, reasons: Reasons) -> Iterator[Lead]:
    for event, (rank, *_) in reasons.items():
        if (rank.is_certain or rank == Rank.Pronoun) and (
            row := position(scope.episodes.ids, event)
        ) is not None:
            yield from leads.in_text(
                scope.episodes.texts[row], person.ends, rank.is_certain, f"from episode {event}"
            )


def _by_scope_name(scope: Scope, person: Person) -> Iterator[tuple[int, Reason]]:
    """A team that bears their name may hold what is about its other members."""
    matches = filter(None, (person.match(named.text) for named in scope.namings.values()))
    if (match := min(matches, default=None)) is None or match.rank > Rank.Part:
        return
    rank = Rank.Scope if match.rank.is_certain and scope.space is None else max(match.rank, Rank.Likely)
    for event in everything(scope).tolist():
        place = "the scope's name" if event in scope.namings else "the name of its scope"
        yield (
            event,
            Reason(rank, f"{match.what} is in {place}{match.doubt}", distance=event not in scope.namings),
        )
