"""Final scoring of the fused ranking's candidates: bonuses, order, confidence and tier."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array, Mask, positions
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.jit import kernel
from mnemolog.projections.records import Modality, Visibility
from mnemolog.projections.search import confidence, precedence, repeats, signals, succession, weights
from mnemolog.projections.search.confidence import likeness
from mnemolog.projections.search.outdated import Standings
from mnemolog.projections.search.query import Tier
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.results import AttentionCandidate, RecallMatch
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.semantics import FactHit

_TIERS = list(Tier)
_EXACT, _SIMILARITY, _GIST, _NEAREST = range(len(_TIERS))

# Shares of the best score.
_FACT_BONUS = 0.3  # for the evidence of a matching fact; a penalty if that fact no longer holds
_LEAST_FACT_UNIT = 2.0  # where no text answers the cue, the evidence must still stand out from chance
_ENTITY_BONUS = 0.5
_RECENCY_BONUS = 0.25
_GOAL_BONUS = 2.0  # times the query's goal bias weight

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
    favoured: Mask  # the others' facts were only read, and share a few words: the ranking has weighed those

    @classmethod
    def of(cls, selection: Selection, hits: list[FactHit]) -> "Links":
        if not hits:
            return _NO_LINKS
        best: dict[int, FactHit] = {}
        assertions = selection.scope.facts.assertions
        for hit in sorted(hits, key=lambda hit: (hit.current, hit.relevance)):
            rows = selection.rows(episode for row in hit.period.rows for episode in assertions[row].evidence)
            best.update(dict.fromkeys(rows[selection.allowed[rows]].tolist(), hit))
        return cls(
            np.array(list(best), np.int64),
            np.array([hit.relevance if hit.current else -hit.relevance for hit in best.values()]),
            np.array([_TIERS.index(hit.tier) for hit in best.values()], np.int64),
            np.array([_is_favoured(selection, hit) for hit in best.values()], np.bool_),
        )


_NO_LINKS = Links(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.bool_))


def _is_favoured(selection: Selection, hit: FactHit) -> bool:
    return hit.relevance == 1 or hit.tier == Tier.Similarity or selection.scope.facts.is_stated(hit.period)


class ScoredCandidates:
    """Parallel arrays over the ranking's candidates. A bonus that the query has no use for costs nothing."""

    def __init__(
        self,
        selection: Selection,
        ranking: Ranking,
        links: Links,
        standings: Standings,
        dates: precedence.Dates,
        goals: Sequence[Probe],
        goal_weight: float,
        limits: Thresholds,
        depth: int,
    ) -> None:
        self._selection, self._ranking, self._standings = selection, ranking, standings
        search, rows = selection.search, ranking.rows
        scores, coverage, unit = ranking.scores.copy(), ranking.support.covered, ranking.unit
        self._recency = self._goal_bias = by_knowledge = np.zeros(len(rows))
        self._tiers, named = np.empty(len(rows), np.int64), np.zeros(len(rows), np.bool_)
        self._tiers.fill(_GIST)
        if len(links.rows):
            linked, relevance = positions(rows, links.rows), np.zeros(len(rows))
            relevance[linked], self._tiers[linked] = links.relevance, links.tiers
            scores[linked] += max(unit, _LEAST_FACT_UNIT) * _FACT_BONUS * links.relevance * links.favoured
            coverage, by_knowledge = np.maximum(coverage, relevance), np.zeros(len(rows))
            by_knowledge[linked] = links.relevance * links.favoured
        direct = likeness(ranking.cosines, coverage)
        if selection.named is not None:
            named = selection.named[rows]
            scores = scores + unit * _ENTITY_BONUS * named
        if search.recency_window is not None:
            self._recency = self._closeness_in_time(search.recency_window)
            scores = scores + unit * _RECENCY_BONUS * self._recency
        if goals:
            # A goal reorders what answers the cue. It never brings in what doesn't.
            self._goal_bias = goal_weight * self._affinity(goals) * direct / max(direct.max(), 1e-9)
            scores = scores + unit * _GOAL_BONUS * self._goal_bias
        if selection.notes.in_use or search.importance_half_life is not None:
            scores = scores + unit * selection.notes.favour(rows, search, selection.valid_time, direct)
        by_score = scores.argsort(kind="stable")[::-1].copy()  # the newer of two equals first
        sure = confidence.of_candidates(selection, ranking, direct, by_knowledge)
        singled_out = ranking.singled_out
        if succession.applies(ranking, by_score.item(0)):
            singled_out = _follow_on(selection, ranking, standings, by_score[: succession.HEAD], scores, sure)
        order = by_score
        if selection.named is None:  # or else the entity decides what is first
            doubting = ranking.wording.asks and not ranking.by_identifier
            order = precedence.surest_first(
                order, sure, confidence.SURE, ranking.dated, singled_out, doubting
            )
        if len(dates.periods):
            dated, rest = precedence.alike_in_period(selection, ranking, order.item(0), dates)
            dated &= named >= named[order[0]]
            order = precedence.first(order, dated)
            in_period = confidence.beyond_chance(likeness(ranking.cosines, rest), ranking)
            sure = np.maximum(sure, in_period * dated)
        order = repeats.spread(selection, rows, order, direct)
        self.missing: list[int] = []  # rows that belong among the matches, and are not on the shortlist
        if ranking.wording.asks_now:
            order, self.missing = precedence.current_first(standings, rows, order, sure)
        elif ranking.wording.asks_earlier:
            order = precedence.replaced_first(standings, rows, order)
        self._order = order
        self._scores, self._confidences = _falling(order, by_score, scores, sure)
        self._least_confidence = max(search.min_confidence, limits.nearest)
        self._floor = _TIERS.index(search.tier_floor)
        bounds = limits.gist, self._least_confidence, self._floor, max(search.k, depth)
        self._kept: list[int] = _kept(self._order, self._confidences, self._tiers, named, *bounds).tolist()

    def matches(self) -> list[RecallMatch]:
        scope, notes, ranking = self._selection.scope, self._selection.notes, self._ranking
        episodes, space, any_media, matches = scope.episodes, scope.space, len(scope.tracks), []
        ids, session_only, noted = episodes.ids, episodes.session_only, notes.in_use
        shared, team = space and Visibility(space), scope.name if space == Visibility.Team else None
        for index in self._kept:
            row, tier, bias = ranking.rows.item(index), self._tiers.item(index), self._goal_bias.item(index)
            match = RecallMatch(
                ids.item(row),
                episodes.texts[row],
                self._confidences.item(index),
                _TIERS[tier],
                low_confidence=tier == _NEAREST,
                provenance=episodes.provenance(row),
                speaker=episodes.speakers[row],
                t_valid_start=episodes.valid_start(row),
                score=self._scores.item(index),
                goal_biased=bias > 0,
                goal_bias=bias,
                visibility=shared or (Visibility.Session if session_only.item(row) else Visibility.Private),
                team=team,
                modalities=scope.tracks.modalities(row) if any_media else [Modality.Text],
                similarity=0.0 if math.isnan(cosine := ranking.cosines.item(index)) else cosine,
                outdated=self._standings.of(row).outdated,
            )
            matches.append(replace(match, **notes.shown(row)) if noted else match)
        return matches

    def trace(self) -> list[AttentionCandidate]:
        ids, kept = self._selection.scope.episodes.ids, set(self._kept)
        shown = np.isin(self._order, self._kept) | (np.arange(len(self._order)) < len(kept) + _TRACED_REJECTS)
        return [
            AttentionCandidate(
                episode_id=int(ids[self._ranking.rows[index]]),
                similarity=float(np.nan_to_num(self._ranking.cosines[index])),
                goal_bias=float(self._goal_bias[index]),
                recency_boost=float(self._recency[index]),
                final_confidence=float(self._confidences[index]),
                retained=index in kept,
                rejection_reason=None if index in kept else self._rejection(index),
            )
            for index in self._order[shown].tolist()
        ]

    def _rejection(self, index: int) -> str:
        if self._confidences[index] < self._least_confidence:
            return "below min_confidence"
        return "beyond k" if self._tiers[index] <= self._floor else "below tier_floor"

    def _coverage(self, terms: list[int]) -> Array:
        selection = self._selection
        return signals.coverage(selection.scope.index.keywords, terms, selection.allowed, self._ranking.rows)

    def _affinity(self, goals: Sequence[Probe]) -> Array:
        gists, rows = self._selection.scope.gists, self._ranking.rows
        affinity = np.zeros(len(rows))
        for terms, signature in goals:
            affinity = np.maximum(affinity, likeness(gists.cosines(signature, rows), self._coverage(terms)))
        return np.where(affinity >= _MIN_GOAL_AFFINITY, affinity, 0)

    def _closeness_in_time(self, window: timedelta) -> Array:
        """1 for an episode of this moment, falling to 0 at the edge of the query's window."""
        selection, rows = self._selection, self._ranking.rows
        age = np.abs(selection.valid_time - selection.scope.episodes.valid_starts[rows])
        closeness: Array = np.maximum(1 - age / float(times.duration_micros(window)), 0)
        return closeness


def _follow_on(
    selection: Selection, ranking: Ranking, standings: Standings, head: Array, scores: Array, sure: Array
) -> Mask:
    """Rescore and reorder `head` in place, and return the candidates that are now singled out.

    What overtakes the best episode answers the cue as surely, and a rare word does not hold it back.
    """
    table = succession.signals(selection, ranking, standings, head, scores)
    each = weights.READ_SUCCESSION if ranking.by_answers else weights.SUCCESSION
    return _overtake(
        head, table, weights.as_array(each), scores, sure, ranking.singled_out, ranking.by_identifier
    )


@kernel
def _overtake(
    head: Array, table: Array, each: Array, scores: Array, sure: Array, singled_out: Mask, by_identifier: bool
) -> Mask:
    gains, best, singled_out = weights.weighted(table, each), head[0], singled_out.copy()
    least = gains.min()
    for place, index in enumerate(head.copy()):
        scores[index] += gains[place] - least
        if scores[index] > scores[best]:
            sure[index] = max(sure[index], sure[best])
            singled_out[index] |= (
                singled_out[best] and not by_identifier and succession.is_sequel(table[place])
            )
        ahead = place
        while ahead and scores[head[ahead - 1]] < scores[index]:  # an insertion sort
            head[ahead], head[ahead - 1], ahead = head[ahead - 1], index, ahead - 1
    return singled_out


@kernel
def _falling(order: Array, by_score: Array, scores: Array, sure: Array) -> tuple[Array, Array]:
    """Scores and confidences that both fall along the order. No match is surer than its own evidence."""
    falling, confidences, least = np.empty(len(order)), np.empty(len(order)), np.inf
    for place, index in enumerate(order):
        least = min(least, sure[index])
        falling[index], confidences[index] = scores[by_score[place]], least
    return falling, confidences


@kernel
def _kept(
    order: Array, confidences: Array, tiers: Array, named: Mask, gist: float, least: float, floor: int, k: int
) -> Array:
    """The first `k` that pass the query's floors. Settles `tiers` on the way."""
    kept, count = np.empty(min(k, len(order)), np.int64), 0
    for index in order:
        if named[index]:
            tiers[index] = _EXACT
        elif confidences[index] < gist and tiers[index] != _SIMILARITY:
            tiers[index] = _NEAREST
        if count < len(kept) and confidences[index] >= least and tiers[index] <= floor:
            kept[count] = index
            count += 1
    return kept[:count]
