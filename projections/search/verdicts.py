"""From the fused ranking to a verdict on each candidate: bonuses, order, confidence and tier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array, Mask, positions
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.records import Visibility
from mnemolog.projections.search import repeats
from mnemolog.projections.search.query import Tier
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.results import AttentionCandidate, RecallMatch
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.semantics import FactHit
from mnemolog.projections.search.terms import telling_terms

_TIERS = list(Tier)
_EXACT, _SIMILARITY, _GIST, _NEAREST = range(len(_TIERS))

# Shares of the best score.
_FACT_BONUS = 0.3  # for the evidence of a matching fact; a penalty if that fact no longer holds
_ENTITY_BONUS = 0.5
_RECENCY_BONUS = 0.25
_GOAL_BONUS = 2.0  # times the query's goal bias weight

_CHANCE_COSINE = 0.15  # texts on different subjects still share this much
_KEYWORD_TRUST = 0.8  # the confidence that all of a cue's words give by themselves
_MIN_GOAL_AFFINITY = 0.15
_TRACED_REJECTS = 20


class Thresholds(NamedTuple):
    """The least confidence for each tier, on the scale where unrelated is 0 and identical is 1."""

    similarity: float
    gist: float
    nearest: float


class Probe(NamedTuple):
    """A text to compare episodes with."""

    terms: list[int]
    signature: Words


class Links(NamedTuple):
    """The episodes that are evidence for a matching fact."""

    rows: Array
    relevance: Array  # negative where every such fact is history
    tiers: Array

    @classmethod
    def of(cls, selection: Selection, hits: list[FactHit]) -> "Links":
        best: dict[int, FactHit] = {}
        assertions = selection.scope.facts.assertions
        for hit in sorted(hits, key=lambda hit: (hit.current, hit.relevance)):
            rows = selection.rows(episode for row in hit.period.rows for episode in assertions[row].evidence)
            best.update(dict.fromkeys(rows[selection.allowed[rows]].tolist(), hit))
        return cls(
            np.array(list(best), np.int64),
            np.array([hit.relevance if hit.current else -hit.relevance for hit in best.values()]),
            np.array([_TIERS.index(hit.tier) for hit in best.values()], np.int64),
        )


def likeness(cosines: Array, coverage: Array) -> Array:
    """One figure from meaning and words together: about 0 for unrelated texts, 1 for identical ones."""
    by_gist = np.clip((cosines - _CHANCE_COSINE) / (1 - _CHANCE_COSINE), 0, 1)
    combined: Array = 1 - (1 - by_gist) * (1 - _KEYWORD_TRUST * np.clip(coverage, 0, 1))
    return combined


class Verdicts:
    """Parallel arrays over the ranking's candidates."""

    def __init__(
        self,
        selection: Selection,
        ranking: Ranking,
        links: Links,
        goals: Sequence[Probe],
        goal_weight: float,
        limits: Thresholds,
    ) -> None:
        self._selection, self._ranking = selection, ranking
        search, rows = selection.search, ranking.rows
        linked = positions(rows, links.rows)
        relevance, self._tiers = np.zeros(len(rows)), np.full(len(rows), _GIST)
        relevance[linked], self._tiers[linked] = links.relevance, links.tiers
        direct = likeness(ranking.cosines, np.maximum(ranking.coverage, relevance))
        named, self._recency = self._names_entity(), self._closeness_in_time()
        # A goal reorders what answers the cue. It never brings in what doesn't.
        self._goal_bias = goal_weight * self._affinity(goals) * direct / max(direct.max(), 1e-9)
        bonus = (
            _FACT_BONUS * relevance
            + _ENTITY_BONUS * named
            + _RECENCY_BONUS * self._recency
            + _GOAL_BONUS * self._goal_bias
        )
        scores = ranking.scores + max(ranking.unit, 1.0) * bonus
        by_score = np.lexsort((-rows, -scores))  # the newer of two equals first
        self._order = repeats.spread(selection, rows, by_score, direct)
        self._scores = np.empty(len(rows))
        self._scores[self._order] = scores[by_score]
        self._confidences = _confidences(direct, self._scores, self._order)
        self._tiers[(self._confidences < limits.gist) & (self._tiers != _SIMILARITY)] = _NEAREST
        self._tiers[named] = _EXACT
        self._sure_enough = self._confidences >= max(search.min_confidence, limits.nearest)
        self._passing: Mask = self._sure_enough & (self._tiers <= _TIERS.index(search.tier_floor))
        self._kept: list[int] = self._order[self._passing[self._order]][: search.k].tolist()

    def matches(self) -> list[RecallMatch]:
        return [self._match(index) for index in self._kept]

    def trace(self) -> list[AttentionCandidate]:
        ids, kept = self._selection.scope.episodes.ids, set(self._kept)
        shown = np.isin(self._order, self._kept) | (np.arange(len(self._order)) < len(kept) + _TRACED_REJECTS)
        return [
            AttentionCandidate(
                episode_id=int(ids[self._ranking.rows[index]]),
                similarity=float(self._ranking.cosines[index]),
                goal_bias=float(self._goal_bias[index]),
                recency_boost=float(self._recency[index]),
                final_confidence=float(self._confidences[index]),
                retained=index in kept,
                rejection_reason=None if index in kept else self._rejection(index),
            )
            for index in self._order[shown].tolist()
        ]

    def _match(self, index: int) -> RecallMatch:
        scope, row = self._selection.scope, int(self._ranking.rows[index])
        episodes = scope.episodes
        own = Visibility.Session if episodes.session_only[row] else Visibility.Private
        return RecallMatch(
            episode_id=int(episodes.ids[row]),
            text=episodes.texts[row],
            confidence=float(self._confidences[index]),
            tier=_TIERS[self._tiers[index]],
            low_confidence=bool(self._tiers[index] == _NEAREST),
            provenance=episodes.provenance(row),
            speaker=episodes.speakers[row],
            t_valid_start=times.to_datetime(episodes.valid_starts[row]),
            score=float(self._scores[index]),
            goal_biased=bool(self._goal_bias[index] > 0),
            goal_bias=float(self._goal_bias[index]),
            visibility=own if scope.space is None else Visibility(scope.space),
            team=scope.name if scope.space == Visibility.Team else None,
        )

    def _rejection(self, index: int) -> str:
        if self._passing[index]:
            return "beyond k"
        return "below tier_floor" if self._sure_enough[index] else "below min_confidence"

    def _coverage(self, terms: list[int]) -> Array:
        selection = self._selection
        coverage: Array = selection.scope.index.keywords.score(terms, selection.allowed).coverage[
            self._ranking.rows
        ]
        return coverage

    def _names_entity(self) -> Mask:
        name, concepts = self._selection.search.entity_name, self._selection.scope.concepts
        named = np.zeros(len(self._ranking.rows), np.bool_)
        for alias in [] if name is None else concepts.names_of(concepts.key_of(name)):
            named |= self._coverage(telling_terms(alias)) > 0.999
        return named

    def _affinity(self, goals: Sequence[Probe]) -> Array:
        gists, rows = self._selection.scope.gists, self._ranking.rows
        affinity = np.zeros(len(rows))
        for terms, signature in goals:
            affinity = np.maximum(
                affinity, likeness(np.nan_to_num(gists.cosines(signature, rows)), self._coverage(terms))
            )
        return np.where(affinity >= _MIN_GOAL_AFFINITY, affinity, 0)

    def _closeness_in_time(self) -> Array:
        """1 for an episode of this moment, falling to 0 at the edge of the query's window."""
        selection, rows = self._selection, self._ranking.rows
        if selection.search.recency_window is None:
            return np.zeros(len(rows))
        age = np.abs(selection.valid_time - selection.scope.episodes.valid_starts[rows])
        closeness: Array = np.maximum(
            1 - age / float(times.duration_micros(selection.search.recency_window)), 0
        )
        return closeness


def _confidences(direct: Array, scores: Array, order: Array) -> Array:
    """Confidence that falls with rank.

    The best match is as sure as the direct evidence for any of the first three. The others get their
    share of that by score, or their own direct evidence if it is more, but never more than the one above.
    """
    best = scores[order[0]]
    shares = np.clip(scores / best, 0, 1) if best > 0 else np.zeros(len(scores))
    confidences = np.empty(len(scores))
    confidences[order] = np.minimum.accumulate(np.maximum(direct[order[:3]].max() * shares, direct)[order])
    return confidences
