"""What holds now about one person, the most useful first."""

import math
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import present
from mnemolog.projections.records import Fact
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import terms
from mnemolog.projections.semantic import graph, roles
from mnemolog.projections.semantic.english import words
from mnemolog.projections.semantic.facts import Period
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER


class _Topic(IntEnum):
    Identity = 0
    Home = 1
    Work = 2
    Health = 3
    Family = 4
    Relatives = 5  # the main facts about them
    Preferences = 6
    Routines = 7
    Other = 8
    Deeds = 9


_PARTNERS = {"married_to": "spouse", "engaged_to": "partner", "friend_of": "friend"}
_TOPICS = {
    predicate: topic
    for topic, listed in {
        _Topic.Identity: "name goes_by age birthday born_on born_in comes_from speaks is is_a email",
        _Topic.Home: "lives_in lives_at lives_with",
        _Topic.Work: """works_at works_on works_with reports_to manages teaches studies studies_at
            graduated_from""",
        _Topic.Health: "allergic_to has_condition takes has_dose",
        _Topic.Family: " ".join(_PARTNERS),
        _Topic.Preferences: "likes prefers dislikes eats drinks interested_in afraid_of",
        _Topic.Routines: """does plays practises member_of volunteers_at goes_to commutes_by drives uses has
            collects reads watches works_toward""",
        _Topic.Deeds: """visited attended bought made won did met sold read watched wrote painted lost
            received finished started joined founded adopted designed organised acquired volunteered_at
            recommends""",
    }.items()
    for predicate in words(listed)
}
_TOPIC_WORDS = {
    _Topic.Home: "home address house housing whereabouts",
    _Topic.Work: "work job career employment education school",
    _Topic.Health: "health medical illness condition medication medicine allergy",
    _Topic.Family: "family relationship marriage",
    _Topic.Preferences: "preference taste interest",
    _Topic.Routines: "routine habit hobby",
}
_ENDINGS = words("ended ended-any")
_WORTH_DENYING = (_Topic.Health, _Topic.Preferences)  # even where the denial ended its opposite
_LEADING = 5  # of one topic or one relative; the rest wait until the other topics have had their turn
_HALF_LIFE = 180 * 86_400 * 10**6
_CHOICES_NAMED = 10


class Entry(NamedTuple):
    fact: Fact
    subject: str | None  # None for the person's own facts
    role: str | None = None  # what the subject is to the person


class Ranked(NamedTuple):
    name: str
    entries: list[Entry]


class _Found(NamedTuple):
    topic: _Topic
    group: object  # of which only the `_LEADING` keep their topic's place
    entry: Entry
    period: Period


def ranked(scope: Scope, now: int, person: graph.ConceptRef | None) -> Ranked:
    asked = _user(scope) if person is None else person
    key = graph.key_of(scope, asked)
    concept = graph.get_concept(scope, now, asked)
    found = sorted(_found(scope, now, key), key=lambda one: (-_weight(scope, one, now), -one.entry.fact.id))
    seen, places = Counter[object](), []
    for topic, group, *_ in found:
        seen[group] += 1
        waits = seen[group] > _LEADING and topic != _Topic.Health
        places.append((max(topic, _Topic.Other) if waits else topic, topic))
    entries = [one.entry for _, one in sorted(zip(places, found, strict=True), key=lambda pair: pair[0])]
    return Ranked(str(asked) if concept is None else concept.canonical_name, entries)


def of_user(scope: Scope, now: int, most: int) -> list[Fact]:
    """The first facts of the default profile; none where several people speak and none is the user."""
    people = _users(scope)
    return [entry.fact for entry in ranked(scope, now, people[0]).entries[:most]] if len(people) == 1 else []


def predicates_under(asked: set[int]) -> set[str]:
    """The predicates of the topics that any of these terms names: `takes` and others for "health"."""
    named = {topic for topic, listed in _TOPIC_WORDS.items() if not asked.isdisjoint(terms(listed))}
    family = {f"has_{role}" for role in roles.KIN | roles.PARTNERS} if _Topic.Family in named else set()
    return family | {predicate for predicate, topic in _TOPICS.items() if topic in named}


def _users(scope: Scope) -> list[str]:
    """`user` if that has spoken or anything is known of it, or else the speakers that are no programs."""
    episodes, user = scope.episodes, scope.concepts.key_of(DEFAULT_SPEAKER)
    if any(scope.facts.about(user, scope.facts.known_at())):
        return [DEFAULT_SPEAKER]
    codes = present(np.unique(episodes.speakers.codes[episodes.alive]))
    speakers = [episodes.speakers.distinct[code] for code in codes.tolist()]
    people = {scope.concepts.key_of(name): name for name in sorted(speakers) if not roles.is_program(name)}
    return [DEFAULT_SPEAKER] if not people or user in people else list(people.values())


def _user(scope: Scope) -> str:
    first, *others = names = _users(scope)
    if others:
        listed = ", ".join(f"{name!r:.60}" for name in names[:_CHOICES_NAMED])
        more = f" and {len(names) - _CHOICES_NAMED:,} more" * (len(names) > _CHOICES_NAMED)
        raise InvalidInputError(f"several people speak in this scope; name one of {listed}{more}")
    return first


def _found(scope: Scope, now: int, key: str) -> Iterator[_Found]:
    known = scope.facts.known_at()
    others: dict[str, str] = {}  # the keys of the people and things that are the person's, with their roles

    def fact(period: Period) -> Fact:
        return scope.consolidation.fact(period, known, now)

    for period in _holding(scope, now, key, incoming=True):
        statement, topic = period.statement, _topic(scope, period)
        if statement.subject == key:
            yield _Found(topic, topic, Entry(fact(period), None), period)
            if topic == _Topic.Family and not statement.negated:
                role = roles.of_predicate(statement.predicate) or _PARTNERS[statement.predicate]
                others.setdefault(statement.object, role)
        elif topic == _Topic.Family:
            yield _Found(topic, topic, Entry(theirs := fact(period), theirs.subject), period)
    owners = tuple(f"{name}'s " for name in scope.concepts.names_of(key))
    for subject in sorted(scope.facts.graph.subjects):
        if owner := next((one for one in owners if subject.startswith(one)), None):
            others.setdefault(subject, subject.removeprefix(owner))
    others.pop(key, None)
    for other, role in others.items():
        concept = graph.get_concept(scope, now, other)
        name = other if concept is None else concept.canonical_name
        for period in _holding(scope, now, other):
            topic = _topic(scope, period)
            if topic != _Topic.Family or period.statement.object != key:
                main = topic <= _Topic.Health and role in roles.PEOPLE
                entry = Entry(fact(period), name, None if other.startswith(owners) else role)
                yield _Found(
                    _Topic.Relatives if main else max(topic, _Topic.Other), (other, main), entry, period
                )


def _holding(scope: Scope, now: int, key: str, incoming: bool = False) -> Iterator[Period]:
    """Without the denials that only say that something has ended."""
    facts = scope.facts
    periods = list(facts.about(key, facts.known_at(), incoming))
    successors = {period.successor.rows[0] for period in periods if period.successor is not None}
    for period in periods:
        ends = period.statement.negated and (
            any(facts.assertions[row].event.change in _ENDINGS for row in period.rows)
            or period.statement.predicate in ("lives_in", "works_at")  # "moved out of", "resigned from"
            or (period.rows[0] in successors and _topic(scope, period) not in _WORTH_DENYING)
        )
        if period.holds_at(now) and not ends:
            yield period


def _topic(scope: Scope, period: Period) -> _Topic:
    predicate = period.statement.predicate
    attributes = {scope.facts.assertions[row].event.attribute for row in period.rows}
    if "job" in attributes:
        return _Topic.Work
    if "diet" in attributes:
        return _Topic.Health
    if (role := roles.of_predicate(predicate)) in roles.PEOPLE:
        return _Topic.Family
    if role is not None and role.startswith("favo"):
        return _Topic.Preferences
    return _TOPICS.get(
        predicate, _Topic.Routines if predicate.endswith(("_time", "_place")) else _Topic.Other
    )


def _weight(scope: Scope, found: _Found, now: int) -> float:
    """Each doubling of the evidence adds as much as the first episode. Age takes off up to half."""
    fact, last_said = found.entry.fact, scope.facts.assertions[found.period.rows[-1]].turn
    age = max(now - last_said, 0)
    evidence = 1 + math.log2(max(fact.evidence_count, 1))
    return float(evidence * (1 + fact.confidence) * (1 + 0.5 ** (age / _HALF_LIFE)))
