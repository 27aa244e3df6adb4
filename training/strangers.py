"""Facts of other examples, to show beside a turn that cannot end them.

Most of what is known of someone has nothing to do with a turn, and what a turn ends may never have been told.
Without such facts the checker learns that a turn of change ends whatever it is shown.
"""

import random
from collections import defaultdict

from checks import Check, Fact

from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic.english import words
from mnemolog.workers.extraction.reader.checker import FACTS_AT_ONCE

_UNTOLD_SHARE, _ALIKE_SHARE, _MISLABELLED_SHARE = 0.15, 0.25, 0.06
_FEWEST = 3
# The end of one of these may well end another.
_TOGETHER = [
    words("lives_in lives_at lives_with has_rent has_landlord has_flatmate has_housemate has_roommate"),
    words("works_at is_a works_on has_manager has_boss has_supervisor has_salary"),
    words("studies studies_at"),
    words("drives commutes_by"),
]
# People have many of these at once, and an ending seldom takes them all.
_MANY = words("uses does has likes has_condition goes_to member_of plays")


class Strangers:
    def __init__(self, facts: list[Fact], vary: random.Random) -> None:
        self._facts, self._vary, self._by_predicate = facts, vary, defaultdict(list)
        for fact in facts:
            self._by_predicate[fact.predicate].append(fact)

    def among(self, check: Check) -> Check:
        vary, said = self._vary, set(telling_terms(check.text))
        ended = [fact for fact, ends in check.answers.items() if ends]
        named = {fact.predicate for fact in ended if said & set(telling_terms(fact.object))}
        doubtful = {fact.predicate for fact in ended} - _MANY - (named & {"takes", "drinks", "eats"})
        doubtful = doubtful.union(*(group for group in _TOGETHER if group & doubtful))
        untold = vary.random() < _UNTOLD_SHARE
        answers = {self._misread(fact): ends for fact, ends in check.answers.items() if not (ends and untold)}
        subjects = {fact.subject for fact in ended}
        for _ in range(vary.randint(_FEWEST, FACTS_AT_ONCE) - len(answers)):
            alike = (
                vary.random() < _ALIKE_SHARE and self._by_predicate[vary.choice([*check.answers]).predicate]
            )
            fact = vary.choice(alike or self._facts)
            fact = fact._replace(subject=vary.choice([*check.answers]).subject)
            could_end = fact.predicate in doubtful and fact.subject in subjects
            if not could_end and said.isdisjoint(telling_terms(fact.object)):
                answers.setdefault(self._misread(fact), False)
        return check._replace(answers=answers or check.answers)

    def _misread(self, fact: Fact) -> Fact:
        if self._vary.random() >= _MISLABELLED_SHARE:
            return fact
        return fact._replace(predicate=self._vary.choice(["has", "uses", "does", "is", "likes"]))
