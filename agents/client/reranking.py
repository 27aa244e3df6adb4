"""Reranking a recall's best matches with a model that reads each together with the cue."""

from dataclasses import replace

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.search.query import Tier
from mnemolog.projections.search.results import Recall, RecallMatch, surest_tier
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.workers.encoding.rerankers import Reranker, checked_scores
from mnemolog.workers.encoding.worker import split_by_length

DEPTH = 24
_SHARE = 0.35  # the first ranking knows the conversation, the time and the goals, which the model does not


def reranked(recall: Recall, cue: str, k: int, reranker: Reranker, least_sure: float) -> Recall:
    """Reorder the matches. Scores and confidences stay in place, so that both remain descending."""
    head, matches = recall.matches[:DEPTH], recall.matches
    if len(head) > 1:
        wanted = set(telling_terms(cue))
        first = _standardised(np.array([match.score for match in head]))
        second = _standardised(checked_scores(reranker, cue, [_passage(match, wanted) for match in head]))
        order = np.argsort(-(1 - _SHARE) * first - _SHARE * second, kind="stable")
        moved = (
            _in_place_of(place, head[index], least_sure) for place, index in zip(head, order, strict=True)
        )
        matches = [*moved, *matches[DEPTH:]]
    return replace(recall, matches=matches[:k], tier_used=surest_tier(matches[:k]))


def _standardised(values: Array) -> Array:
    scores: Array = (values - values.mean()) / (values.std() or 1.0)
    return scores


def _passage(match: RecallMatch, wanted: set[int]) -> str:
    """The part of a long text that has most of the cue's words: a model's input is limited."""
    text = max(split_by_length(match.text), key=lambda part: len(wanted.intersection(terms(part))))
    return text if match.speaker is None else f"{match.speaker}: {text}"


def _in_place_of(place: RecallMatch, match: RecallMatch, least_sure: float) -> RecallMatch:
    tier = match.tier
    if tier in (Tier.Gist, Tier.NearestNeighbor):
        tier = Tier.Gist if place.confidence >= least_sure else Tier.NearestNeighbor
    unsure = tier == Tier.NearestNeighbor
    return replace(match, score=place.score, confidence=place.confidence, tier=tier, low_confidence=unsure)
