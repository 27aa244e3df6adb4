"""Deciding what a new statement does to earlier ones.

Rules decide where the words leave no doubt, and a trained network guesses at the rest. Each verdict follows
from one pair alone, and says nothing of whether the two have the same subject: the fold checks that, under
the aliases of the moment. Nearness in meaning never makes two statements the same.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Literal

from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.candidates import Case
from mnemolog.projections.semantic.english import TITLES, words
from mnemolog.projections.semantic.verdicts import Relation, Verdict
from mnemolog.workers.batches import Failure, each_or_failure
from mnemolog.workers.consolidation import changes
from mnemolog.workers.consolidation.claims import (
    Claim,
    overlap,
    related,
    same_attribute,
    same_kind_of_time,
    same_words,
)
from mnemolog.workers.encoding.worker import Encoder
from mnemolog.workers.extraction.base import Change

_LIKELY = 0.55  # enough to end a statement
_POSSIBLE = 0.08  # enough for the likeliest one, where a word of change ends nothing else
_DEEDS = words(
    """visited attended bought made won did graduated_from met sold read watched wrote painted lost received
    finished founded name birthday born_in born_on comes_from"""
)
# Stating another value replaces the last one. For the others it takes a word of change.
_ONE_VALUE = words("drives commutes_by diet marital")
_ONE_WHEN_CHANGED = _ONE_VALUE | words("job lives_at lives_in works_at studies_at goes_by reading watching")
_ADDED_TO = words("likes allergic_to has_condition speaks")  # only a word of ending ends these
_TITLES = frozenset(telling_terms(" ".join(TITLES)))

Ruling = Relation | Literal["open"] | None


class Consolidator:
    def __init__(self, encoder: Encoder | None) -> None:
        self._encoder = encoder

    def load(self) -> None:
        self._features = changes.Features(self._encoder)

    def judge(self, cases: Sequence[Case]) -> list[list[Verdict] | Failure]:
        """For each episode, what its statements do to the earlier ones that come with them."""
        return each_or_failure(lambda some: [list(self._verdicts(case)) for case in some], cases)

    def _verdicts(self, case: Case) -> Iterator[Verdict]:
        claims = [Claim.of(event) for event in case.statements]
        own = claims[: case.own]
        restated = {(claim.predicate, claim.object) for claim in own if not claim.negated}
        described = functools.cache(lambda place: self._features.describe(claims[place]))
        for place, new in enumerate(own):
            undecided = []
            for other, old in enumerate(claims[case.own :], case.own):
                if (old.predicate, old.object) in restated and not old.negated:
                    continue
                if isinstance(found := ruling(new, old), Relation):
                    yield Verdict(place, other, found)
                elif found:
                    undecided.append(other)
            # "From tea to coffee" leaves nothing to guess.
            told = not new.negated and any(one.negated and related(new, one) for one in own)
            if told or not undecided:
                continue
            chances = changes.chances(described(place), [described(other) for other in undecided])
            for chance, other in sorted(zip(chances, undecided, strict=True), key=lambda one: -one[0]):
                if chance >= _LIKELY:
                    yield Verdict(place, other, Relation.Ends if new.negated else Relation.Replaces)
                elif chance >= _POSSIBLE and _invites_a_guess(new, claims[other]):
                    yield Verdict(place, other, Relation.MayReplace)


def _invites_a_guess(new: Claim, old: Claim) -> bool:
    """A promotion is not to cost someone their employer, nor a new flat their town."""
    return new.change is not None and (new.negated or old.predicate not in ("works_at", "lives_in"))


def ruling(new: Claim, old: Claim) -> Ruling:
    """What the words alone say. "open" leaves the pair to the network."""
    if new.predicate == old.predicate and (new.object == old.object or same_words(new, old)):
        if new.object != old.object:
            return Relation.Same
        return Relation.Contradicts if new.negated and not old.negated else None
    if old.predicate in _DEEDS:
        return None
    if old.negated:
        return Relation.Contradicts if not new.negated and related(new, old) and overlap(new, old) else None
    if new.predicate in _DEEDS:  # "I bought a Honda" and "I ran the marathon" can end something
        return "open" if new.predicate == "bought" or overlap(new, old) else None
    return _ending(new, old) if new.negated else _replacing(new, old)


def _ending(new: Claim, old: Claim) -> Ruling:
    if new.change is None:  # "I don't like instant coffee" leaves coffee alone
        return Relation.Contradicts if related(new, old) and new.terms and new.terms <= old.terms else None
    if new.topic:  # a time or a role has ended, not all that shares its value
        same_person = new.attribute == old.attribute == "has" and overlap(new, old)
        if same_person or (new.topic & old.topic and overlap(new, old)):
            return Relation.Ends
        return None if old.topic and not new.topic & old.topic else "open"
    if overlap(new, old) or new.terms & old.topic:
        return Relation.Ends
    left_work = new.change == Change.EndedAny and new.predicate == "works_at"
    return Relation.Ends if left_work and old.attribute in ("works_at", "job") else "open"


def _replacing(new: Claim, old: Claim) -> Ruling:
    changed = new.change == Change.New
    if new.change == Change.Also or (new.predicate == old.predicate and new.predicate in _ADDED_TO):
        return None
    if new.terms == old.terms:  # a boyfriend can become a husband
        return "open" if changed and new.role and old.role else None
    if changed and (new.predicate, old.predicate) == ("lives_in", "lives_at"):
        return Relation.Replaces
    if not same_attribute(new, old):
        return "open" if changed or related(new, old) or new.topic & old.topic else None
    if new.terms & old.terms - _TITLES and not changed:
        return "open"
    if new.attribute in ("when", "where"):
        return Relation.Replaces if same_kind_of_time(new, old) else None
    if new.role is not None:
        if new.role.rpartition("_")[2] not in roles.SEVERAL:
            return Relation.Replaces
        return "open" if new.role in ("roommate", "flatmate", "housemate") else None
    return Relation.Replaces if new.attribute in (_ONE_WHEN_CHANGED if changed else _ONE_VALUE) else "open"
