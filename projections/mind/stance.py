"""Judging, without a model, whether an episode supports a belief, contradicts it, or does neither."""

import re

from mnemolog.projections.mind.belief_types import Belief, Stance
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import affirmed_terms, is_negated, telling_terms

_CLAUSE = re.compile(r"[^.!?;\n]+[.!?;]*")
_BUT = re.compile(r"\b(?:but|although|though|whereas|while)\b", re.IGNORECASE)
_NOT_ASSERTED = re.compile(
    r"\?|\b(?:if|whether|unless|maybe|perhaps|might|would|could|wish|suppose)\b", re.IGNORECASE
)


def judge(scope: Scope, belief: Belief, row: int) -> Stance:
    """By the episode's triples; failing that, by a clause that has all the claim's words."""
    return _by_triples(scope, belief, row) or _by_words(
        belief.claim, scope.episodes.texts[row], scope.episodes.speakers[row]
    )


def _by_triples(scope: Scope, belief: Belief, row: int) -> Stance | None:
    if belief.triple is None:
        return None
    facts = scope.facts
    claimed = facts.graph.statement(belief.triple.key)
    cited = [index for index in facts.citing([int(scope.episodes.ids[row])]) if facts.alive[index]]
    for index in sorted(cited, key=lambda index: -facts.assertions[index].order):
        said = facts.statement(index)
        if said in (claimed, claimed.opposite):
            return Stance.Supports if said == claimed else Stance.Contradicts
        if (
            said.slot == claimed.slot
            and facts.assertions[index].event.supersede
            and not (said.negated or claimed.negated)
        ):
            return Stance.Contradicts
    return None


def _by_words(claim: str, text: str, speaker: str | None) -> Stance:
    wanted, spoken_by = affirmed_terms(claim), telling_terms(speaker) if speaker else []
    for sentence in _CLAUSE.findall(text):
        if not _NOT_ASSERTED.search(sentence):
            for clause in _BUT.split(sentence):
                first_person = re.search(r"\b(?:I|[Mm]y)\b", clause) is not None
                if wanted <= affirmed_terms(clause).union(spoken_by if first_person else ()):
                    return Stance.Supports if is_negated(clause) == is_negated(claim) else Stance.Contradicts
    return Stance.Unrelated
