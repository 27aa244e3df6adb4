"""How sure a match is.

For most cues that is its likeness to the cue, less what chance explains in a scope of that size. A question
can be much like an episode that does not answer it, so there a logistic model also weighs what is unanswered.
"""

import math

import numpy as np

from mnemolog.projections.columns import ABSENT, Array
from mnemolog.projections.jit import kernel
from mnemolog.projections.search import weights, wrong_person
from mnemolog.projections.search.gists import LEXICAL, QUOTED_COSINE
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.wording import NUMBERED

SURE = 0.3  # the default least confidence of a match that is not flagged
_CHANCE_COSINE = 0.15  # texts on different subjects still share this much
_KEYWORD_TRUST = 0.8  # the confidence that all of a cue's words give by themselves
_ANSWER_SHARE = 0.6  # of its question's likeness
_CHANCE_SLOPE, _CHANCE_FROM, _MAX_CHANCE = 0.26, 1.05, 0.4
_WRONG_PERSON_SHARE = 0.25
_FEWEST_FITTED = 50  # episodes in a scope


@kernel
def likeness(cosines: Array, coverage: Array) -> Array:
    """One figure from meaning and words together: about 0 for unrelated texts, 1 for identical ones."""
    combined = np.empty(len(cosines))
    for index, cosine in enumerate(cosines):
        by_gist = (cosine - _CHANCE_COSINE) / (1 - _CHANCE_COSINE) if cosine > _CHANCE_COSINE else 0.0
        by_words = _KEYWORD_TRUST * min(max(np.float64(coverage[index]), 0.0), 1.0)
        combined[index] = 1 - (1 - by_gist) * (1 - by_words)
    return combined


def beyond_chance(alike: Array, ranking: Ranking, lending: bool = False) -> Array:
    """A likeness as a confidence. What chance would give the best of so many episodes becomes `SURE`.

    With `lending`, an answer is about what its question is about.
    """
    return _pivoted(alike, ranking.questions, lending, SURE + (1 - SURE) * _chance(ranking.considered))


@kernel
def _pivoted(alike: Array, questions: Array, lending: bool, pivot: float) -> Array:
    sure = np.empty(len(alike))
    for index, question in enumerate(questions):
        one = max(alike[index], _ANSWER_SHARE * alike[question] * (lending and question != ABSENT))
        sure[index] = one * SURE / pivot if one < pivot else 1 - (1 - one) * (1 - SURE) / (1 - pivot)
    return sure


@kernel
def _odds(table: Array, answer_odds: Array, unread: Array, read: Array) -> Array:
    return np.where(np.isnan(answer_odds), weights.weighted(table, unread), weights.weighted(table, read))


def _chance(considered: int) -> float:
    """It rises as the largest of so many normal draws does."""
    return min(max(_CHANCE_SLOPE * (math.sqrt(math.log(considered)) - _CHANCE_FROM), 0.0), _MAX_CHANCE)


def of_candidates(selection: Selection, ranking: Ranking, alike: Array, by_knowledge: Array) -> Array:
    """`alike` is each one's likeness, and `by_knowledge` the relevance of a fact that it is evidence for."""
    plain = beyond_chance(alike, ranking, lending=True)
    if not ranking.wording.asks or selection.scope.encoder == LEXICAL:
        return plain
    both = weights.as_array(weights.CONFIDENCE), weights.as_array(weights.READ_CONFIDENCE)
    odds = _odds(signals(ranking, plain, by_knowledge), ranking.answer_odds, *both)
    # The model was fitted on no quotation, pending episode, identifier, or rare word drowned in a long text.
    chunks = selection.scope.gists.chunk_counts[ranking.rows]
    evident = (ranking.cosines >= QUOTED_COSINE) | (chunks == 0) | (ranking.singled_out & (chunks > 1))
    evident |= ranking.singled_out & ranking.by_identifier
    sure: Array = np.maximum(1 / (1 + np.exp(-odds)), plain * evident)
    sure[wrong_person.among(selection, ranking)] *= _WRONG_PERSON_SHARE
    return sure


def signals(ranking: Ranking, plain: Array, by_knowledge: Array) -> Array:
    """(candidates, the fields of `Confidence`)."""
    support, wording = ranking.support, ranking.wording
    table = np.zeros((len(plain), len(weights.CONFIDENCE)))
    columns = weights.Confidence(*table.T)._asdict()
    columns["base"][:], columns["answer"][:] = -1, np.nan_to_num(ranking.answer_odds)
    columns["crowd"][:] = _chance(_FEWEST_FITTED) - _chance(max(ranking.considered, _FEWEST_FITTED))
    columns["likeness"][:], columns["cosine"][:] = plain, np.fmax(ranking.cosines, 0)
    columns["fact"][:] = np.maximum(support.by_fact, by_knowledge)
    columns["nearby"][:], columns["period"][:] = support.nearby, ranking.signal("period")
    columns["name_alone"][:], columns["no_name"][:], columns["no_role"][:], columns["unknown"][:] = (
        -gap for gap in support.gaps
    )
    if wording.asks_number:
        columns["no_number"][:] = -1.0 * (ranking.marks & NUMBERED == 0)
    if wording.about_user:
        columns["assistant"][:] = ranking.signal("not_assistant")
    return table
