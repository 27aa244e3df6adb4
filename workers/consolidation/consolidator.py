"""Deciding what a new statement does to earlier ones.

Each verdict follows from one pair alone, and says nothing of whether the two have the same subject: the
fold checks that, under the aliases of the moment. Nearness in meaning only ever ranks statements that are
about the same attribute. It never makes two the same.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.candidates import Case, object_terms, topic_terms
from mnemolog.projections.semantic.english import TITLES, words
from mnemolog.projections.semantic.triples import NEGATION, predicate_key, value_key
from mnemolog.projections.semantic.verdicts import Relation, Verdict
from mnemolog.workers.batches import Failure, each_or_failure
from mnemolog.workers.encoding.worker import Encoder
from mnemolog.workers.extraction.base import Change

_CACHE_BYTES = 4 << 20
_SAME_KIND = 0.3  # the cosine of two values, above which a new one may be in place of the other
_RELATED_KIND = 0.4  # the same, where their predicates differ
_SAME_THING = 0.55  # and above which ending one ends the other
_DEEDS = words(
    """visited attended bought made won did graduated_from met sold read watched wrote painted lost received
    finished founded name birthday born_in born_on comes_from"""
)
# Stating another value replaces the last one. For the others it takes a word of change.
_ONE_VALUE = words("drives commutes_by diet marital")
_ONE_WHEN_CHANGED = _ONE_VALUE | words(
    "job lives_at lives_in works_at studies_at goes_by reading watching has"
)
# Predicates by which people say much the same of one object.
_FAMILIES = [
    words("does plays practises member_of goes_to volunteers_at joined started studies"),
    words("has uses drives commutes_by"),
    words("likes prefers eats drinks"),
    words("lives_in lives_at"),
    words("works_at is_a works_on"),
    words("is is_a has_condition"),
]
# Common nouns by which people end something without naming it, with the attributes that each can mean.
_COMMON_NOUNS = {
    term: words(attributes)
    for nouns, attributes in {
        "pills tablets meds medication medicine injections prescription": "takes",
        "job work company firm": "works_at job",
        "car van truck bike motorbike": "drives",
        "flat apartment house place room": "lives_at",
        "team club class classes course lessons league group": "does plays member_of goes_to studies",
    }.items()
    for term in telling_terms(nouns)
}
_TITLES = frozenset(telling_terms(" ".join(TITLES)))
_DAY = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:s|n?es|rs|ur)?(?:days?)?|week(?:end|day)s?)\b")
_CLOCK = re.compile(r"\d\s*[ap]\.?m\b|\d[:.]\d\d|o'clock|^\d\d?$|noon|morning|evening|night")


class _Claim(NamedTuple):
    subject: str
    predicate: str
    negated: bool
    object: str
    terms: frozenset[int]
    topic: frozenset[int]  # the "choir" of `choir_time`
    attribute: str | None
    change: str | None

    @classmethod
    def of(cls, event: events.Learned) -> "_Claim":
        worded, value = predicate_key(event.predicate), value_key(event.object)
        predicate = worded.removeprefix(NEGATION)
        attribute = event.attribute or ("has" if roles.of_predicate(predicate) else None)
        if event.attribute == "has" and predicate == "has":
            attribute = "possession"
        terms, topic = frozenset(object_terms(value)), frozenset(topic_terms(predicate))
        return cls(
            event.subject, predicate, worded != predicate, value, terms, topic, attribute, event.change
        )


class Consolidator:
    def __init__(self, encoder: Encoder | None) -> None:
        """Without an encoder, values are alike only by their words."""
        self._encoder = encoder

    def load(self) -> None:
        self._vectors = TextCache(self._vector, _CACHE_BYTES)

    def judge(self, cases: Sequence[Case]) -> list[list[Verdict] | Failure]:
        """For each episode, what its statements do to the earlier ones that come with them."""
        return each_or_failure(lambda some: [list(self._verdicts(case)) for case in some], cases)

    def _verdicts(self, case: Case) -> Iterator[Verdict]:
        claims = [_Claim.of(event) for event in case.statements]
        restated = {(claim.predicate, claim.object) for claim in claims[: case.own] if not claim.negated}
        for place, new in enumerate(claims[: case.own]):
            guesses = []
            told = not new.negated and any(one.negated and _related(new, one) for one in claims[: case.own])
            for other, old in enumerate(claims[case.own :], case.own):
                if (old.predicate, old.object) in restated and not old.negated:
                    continue
                if isinstance(found := self._relation(new, old), Relation):
                    yield Verdict(place, other, found)
                elif found and not told:  # "from tea to coffee" leaves nothing to guess
                    guesses.append((-round(found, 1), other))  # the earlier ones come newest first
            yield from (Verdict(place, other, Relation.MayReplace) for _, other in sorted(guesses))

    def _relation(self, new: _Claim, old: _Claim) -> Relation | float | None:
        """A number is how likely it is that this is the one statement that the new one replaces or ends."""
        if new.predicate == old.predicate and (new.object == old.object or _same_words(new, old)):
            if new.object != old.object:
                return Relation.Same
            return Relation.Contradicts if new.negated and not old.negated else None
        if old.predicate in _DEEDS or new.predicate in _DEEDS:
            return None
        if old.negated:
            return (
                Relation.Contradicts
                if not new.negated and _related(new, old) and _overlap(new, old)
                else None
            )
        return self._ending(new, old) if new.negated else self._replacing(new, old)

    def _ending(self, new: _Claim, old: _Claim) -> Relation | float | None:
        if new.change is None:  # "I don't like instant coffee" leaves coffee alone
            return (
                Relation.Contradicts if _related(new, old) and new.terms and new.terms <= old.terms else None
            )
        if new.topic:  # a time or a role has ended, not all that shares its value
            same_person = new.attribute == old.attribute == "has" and _overlap(new, old)
            return Relation.Ends if same_person or (new.topic & old.topic and _overlap(new, old)) else None
        if _overlap(new, old) or new.terms & old.topic:
            return Relation.Ends
        if new.change == Change.EndedAny and _same_attribute(new, old):
            return Relation.Ends if old.predicate == "works_at" else 1.0
        if len(new.terms) == 1 and old.attribute in _COMMON_NOUNS.get(min(new.terms), ()):
            return Relation.Ends if old.attribute in ("works_at", "job") else 0.9
        return self._nearness(new, old, _SAME_THING) if _related(new, old) else None

    def _replacing(self, new: _Claim, old: _Claim) -> Relation | float | None:
        changed = new.change == Change.New
        if (
            new.change == Change.Also
            or (new.terms & old.terms - _TITLES and not changed)
            or new.terms == old.terms
        ):
            return None
        if changed and (new.predicate, old.predicate) == ("lives_in", "lives_at"):
            return Relation.Replaces
        if not _same_attribute(new, old):
            return self._nearness(new, old, _RELATED_KIND) if changed and _related(new, old) else None
        if new.attribute in ("when", "where"):
            return Relation.Replaces if _kind_of_time(new.object) & _kind_of_time(old.object) else None
        role = roles.of_predicate(new.predicate)
        if role is not None and role.rpartition("_")[2] in roles.SEVERAL:
            return Relation.Replaces if changed and role in ("roommate", "flatmate", "housemate") else None
        if role is not None or new.attribute in (_ONE_WHEN_CHANGED if changed else _ONE_VALUE):
            return Relation.Replaces
        return self._nearness(new, old, _SAME_KIND) if changed else None

    def _nearness(self, new: _Claim, old: _Claim, least: float) -> float | None:
        if self._encoder is None:
            return 1.0 if new.terms & old.terms else None
        cosine = float((self._vectors[new.object] * self._vectors[old.object]).sum())
        return cosine if cosine >= least else None

    def _vector(self, text: str) -> Array:
        assert self._encoder is not None
        vector: Array = np.asarray(self._encoder.encode([text]), np.float32)[0]
        return vector


def _same_words(new: _Claim, old: _Claim) -> bool:
    """The same stems, fillers apart: "dogs" and "a dog", "green tea" and "drinking green tea"."""
    return bool(new.terms) and new.terms == old.terms and _numbers(new.object) == _numbers(old.object)


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+|[+#]", text)


def _overlap(new: _Claim, old: _Claim) -> bool:
    shared = len(new.terms & old.terms)
    return shared > 0 and shared == min(len(new.terms), len(old.terms))


def _related(new: _Claim, old: _Claim) -> bool:
    both = {new.predicate, old.predicate}
    return len(both) == 1 or any(both <= family for family in _FAMILIES)


def _same_attribute(new: _Claim, old: _Claim) -> bool:
    if new.topic and old.topic:
        return new.attribute == old.attribute and (new.topic <= old.topic or old.topic <= new.topic)
    if new.predicate in ("is", "is_a"):
        return new.attribute == old.attribute
    return new.predicate == old.predicate


def _kind_of_time(text: str) -> set[str]:
    """ "Thursdays" replaces "Tuesdays", and leaves "7pm" alone."""
    return {name for name, kind in (("day", _DAY), ("clock", _CLOCK)) if kind.search(text)} or {"other"}
