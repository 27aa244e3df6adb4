"""A statement as the consolidator sees it, and the ways in which two of them can be alike in their words."""

import re
from typing import NamedTuple

from mnemolog.eventlog import events
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.candidates import object_terms, topic_terms
from mnemolog.projections.semantic.english import words
from mnemolog.projections.semantic.triples import NEGATION, predicate_key, value_key

# Predicates by which people say much the same of one object.
_FAMILIES = [
    words("does plays practises member_of goes_to volunteers_at joined started studies"),
    words("has uses drives commutes_by"),
    words("likes prefers eats drinks"),
    words("lives_in lives_at"),
    words("works_at is_a works_on"),
    words("is is_a has_condition"),
]
_DAY = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:s|n?es|rs|ur)?(?:days?)?|week(?:end|day)s?)\b")
_CLOCK = re.compile(r"\d\s*[ap]\.?m\b|\d[:.]\d\d|o'clock|^\d\d?$|noon|morning|evening|night")


class Claim(NamedTuple):
    predicate: str
    negated: bool
    object: str
    terms: frozenset[int]
    topic: frozenset[int]  # the "choir" of `choir_time`
    role: str | None  # the "dentist" of `has_dentist`
    attribute: str | None
    change: str | None

    @classmethod
    def of(cls, event: events.Learned) -> "Claim":
        worded, value = predicate_key(event.predicate), value_key(event.object)
        predicate = worded.removeprefix(NEGATION)
        role = roles.of_predicate(predicate)
        attribute = event.attribute or ("has" if role else None)
        if event.attribute == "has" and predicate == "has":
            attribute = "possession"
        terms, topic = frozenset(object_terms(value)), frozenset(topic_terms(predicate))
        return cls(predicate, worded != predicate, value, terms, topic, role, attribute, event.change)


def same_words(new: Claim, old: Claim) -> bool:
    """The same stems, fillers apart: "dogs" and "a dog", "green tea" and "drinking green tea"."""
    return bool(new.terms) and new.terms == old.terms and _numbers(new.object) == _numbers(old.object)


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+|[+#]", text)


def overlap(new: Claim, old: Claim) -> bool:
    """Whether one's object has all the words of the other's."""
    shared = len(new.terms & old.terms)
    return shared > 0 and shared == min(len(new.terms), len(old.terms))


def related(new: Claim, old: Claim) -> bool:
    both = {new.predicate, old.predicate}
    return len(both) == 1 or any(both <= family for family in _FAMILIES)


def same_attribute(new: Claim, old: Claim) -> bool:
    if new.topic and old.topic:
        return new.attribute == old.attribute and (new.topic <= old.topic or old.topic <= new.topic)
    if new.predicate in ("is", "is_a"):
        return new.attribute == old.attribute
    return new.predicate == old.predicate


def same_kind_of_time(new: Claim, old: Claim) -> bool:
    """ "Thursdays" replaces "Tuesdays", and leaves "7pm" alone."""
    return not _kinds_of_time(new.object).isdisjoint(_kinds_of_time(old.object))


def _kinds_of_time(text: str) -> set[str]:
    return {name for name, kind in (("day", _DAY), ("clock", _CLOCK)) if kind.search(text)} or {"other"}
