"""Deciding what a new statement does to earlier ones.

Rules decide where the words leave no doubt. The rest are guesses of two trained networks: one sees the two
statements, and the checker sees the earlier one beside the whole turn. A verdict on a pair says nothing of
whether the two have the same subject: the fold checks that, under the aliases of the moment. Nearness in
meaning never makes two statements the same.
"""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.candidates import NAMING_CHARS, Case
from mnemolog.projections.semantic.english import TITLES, words
from mnemolog.projections.semantic.triples import name_key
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
from mnemolog.workers.extraction.base import Change
from mnemolog.workers.extraction.reader.checker import ENDS, worded
from mnemolog.workers.extraction.reader.reader import ModelReader

# Logits. A guess has the odds that `changes` gives it, or fixed ones, and the checker's are added to them.
_WORTH_CHECKING, _ODDS_IF_NAMED, _ENOUGH = -4.0, -3.0, -1.0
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


class Hearing(NamedTuple):
    """A case, with its episode's words."""

    case: Case
    text: str
    speaker: str


class _Guess(NamedTuple):
    verdict: Verdict
    odds: float  # as a logit, before the checker has its say


class Consolidator:
    def __init__(self, reader: ModelReader | None) -> None:
        """Without a reader there is no checker, and no encoder to say which values are alike."""
        self._reader = reader

    def load(self) -> None:
        self._features = changes.Features(self._reader.encoder if self._reader else None)

    def judge(self, hearings: Sequence[Hearing]) -> list[list[Verdict] | Failure]:
        """For each episode, what its statements do to the earlier ones that come with them."""
        return each_or_failure(lambda some: [self._verdicts(one) for one in some], hearings)

    def _verdicts(self, hearing: Hearing) -> list[Verdict]:
        case, verdicts, guesses = hearing.case, list[Verdict](), list[_Guess]()
        claims = [Claim.of(event) for event in case.statements]
        restated = {(claim.predicate, claim.object) for claim in claims[: case.own] if not claim.negated}
        described = functools.cache(lambda place: self._features.describe(claims[place]))
        turn = _Turn(hearing, claims)
        for other, old in enumerate(claims[case.own :], case.own):
            if (old.predicate, old.object) in restated and not old.negated:
                continue
            rulings = [ruling(new, old) for new in claims[: case.own]]
            verdicts += [
                Verdict(at, other, how) for at, how in enumerate(rulings) if isinstance(how, Relation)
            ]
            places = turn.of_the_subject_of(other)
            if (
                old.negated
                or old.predicate in _DEEDS
                or any(isinstance(rulings[at], Relation) for at in places)
            ):
                continue
            found = [
                _Guess(
                    Verdict(at, other, Relation.Ends if claims[at].negated else Relation.Replaces),
                    changes.odds(described(at), described(other)),
                )
                for at in places
                if rulings[at] == "open"
            ]
            if self._reader and turn.names(other):
                verdict = Verdict(turn.nearest_to(other), other, Relation.Outdates)
                found.append(_Guess(verdict, _ODDS_IF_NAMED))
            if found and (best := max(found, key=lambda one: one.odds)).odds > _WORTH_CHECKING:
                guesses.append(best)
        return verdicts + self._borne_out(hearing, guesses) if guesses else verdicts

    def _borne_out(self, hearing: Hearing, guesses: list[_Guess]) -> list[Verdict]:
        if self._reader is None:
            return [one.verdict for one in guesses if one.odds > 0]
        statements = hearing.case.statements
        earlier = (statements[one.verdict.old] for one in guesses)
        facts = [worded(one.subject, one.predicate, one.object, False, hearing.speaker) for one in earlier]
        near = str(statements[guesses[0].verdict.new].object)
        logits = self._reader.checker_of(hearing.text).logits(ENDS, facts, near)
        return [one.verdict for one, logit in zip(guesses, logits, strict=True) if one.odds + logit > _ENOUGH]


class _Turn:
    """Which earlier statements an episode could be about."""

    def __init__(self, hearing: Hearing, claims: list[Claim]) -> None:
        self._own, self._claims, self._speaker = hearing.case.own, claims, name_key(hearing.speaker)
        self._statements = hearing.case.statements
        self._subjects = [name_key(event.subject) for event in self._statements]
        self._terms = frozenset(telling_terms(hearing.text[:NAMING_CHARS])) - _TITLES

    def of_the_subject_of(self, other: int) -> list[int]:
        """Its statements that have this one's subject, or else those that may have under an alias."""
        subject, own = self._subjects[other], list(enumerate(self._subjects[: self._own]))
        same = [place for place, one in own if one == subject]
        return same or [place for place, one in own if self._speaker not in (one, subject)]

    def names(self, other: int) -> bool:
        """Whether it is by or about this one's subject, and has its object, or a part of a person's name."""
        claim = self._claims[other]
        shared = claim.terms & self._terms
        return bool(shared) and (claim.role is not None or shared == claim.terms) and self._is_about(other)

    def nearest_to(self, other: int) -> int:
        """The statement that stands for the turn, and dates the ending: one of the old value, if any is."""
        terms = self._claims[other].terms
        return max(
            range(self._own),
            key=lambda at: (
                self._tells_of_the_object(at, other) or not terms.isdisjoint(self._claims[at].terms),
                self._statements[at].valid_from,
            ),
        )

    def _is_about(self, other: int) -> bool:
        subject = self._subjects[other]
        if subject == self._speaker:
            return True
        owner = subject.partition("'s ")[0]
        if owner == self._speaker:
            return self._has_the_last_word_of(subject)
        # A name alone is not enough: "Mira, I've given up tennis" says nothing of Mira.
        return self._has_the_last_word_of(owner) and any(
            self._subjects[at] == subject or self._tells_of_the_object(at, other) for at in range(self._own)
        )

    def _has_the_last_word_of(self, name: str) -> bool:
        terms = telling_terms(name.rpartition(" ")[2])
        return bool(terms) and self._terms.issuperset(terms)

    def _tells_of_the_object(self, at: int, other: int) -> bool:
        return not self._claims[other].terms.isdisjoint(telling_terms(self._subjects[at]))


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
