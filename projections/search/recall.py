"""Answering a query from one scope: filter, rank, then give each match its confidence and tier."""

from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import times
from mnemolog.eventlog.errors import EncoderVersionMismatchError
from mnemolog.projections.columns import Array, Mask, positions, present
from mnemolog.projections.facts import Period
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.knowledge import FactHit
from mnemolog.projections.search.query import (
    AttentionCandidate,
    AttentionTrace,
    Query,
    Recall,
    RecallMatch,
    Search,
    SemanticMatch,
    Tier,
    search_of,
)
from mnemolog.projections.search.ranking import Ranking, rank
from mnemolog.projections.search.terms import telling_terms

_TIERS = list(Tier)
_EXACT, _SIMILARITY, _GIST, _NEAREST = range(len(_TIERS))

# Shares of the best score.
_FACT_BONUS = 0.3  # for the evidence of a matching fact; a penalty if that fact no longer holds
_ENTITY_BONUS = 0.5
_RECENCY_BONUS = 0.25

_CHANCE_COSINE = 0.15  # texts on different subjects still share this much
_KEYWORD_TRUST = 0.8  # the confidence that all of a cue's words give by themselves
_HISTORY_DISCOUNT = 0.5
_TRACED_REJECTS = 20


class Thresholds(NamedTuple):
    """The least confidence for each tier, on the scale where unrelated is 0 and identical is 1."""

    similarity: float
    gist: float
    nearest: float


def recall(scope: Scope, query: Query, vector: Array | None, now: int, thresholds: Thresholds) -> Recall:
    """`vector` is the cue's int8 embedding, or None where signatures are lexical."""
    search = search_of(query)
    cue_terms = telling_terms(search.text)
    selected = _selected(scope, search)
    facts = scope.fact_index.find(
        search, cue_terms, now, thresholds.similarity, lambda period: _within(scope, period, search, selected)
    )
    allowed = _in_time(scope, search, selected, now)
    matches: list[RecallMatch] = []
    candidates: list[AttentionCandidate] = []
    if allowed.any():
        links = _Links.of(scope, facts, allowed)
        ranking = rank(
            scope, _cue_signature(scope, cue_terms, vector), cue_terms, allowed, search.k, links.rows
        )
        judged = _Judged.of(scope, search, ranking, links, allowed, now, thresholds)
        matches = [
            judged.match(scope, index) for index in judged.order[judged.passing[judged.order]][: search.k]
        ]
        if search.trace_attention:
            candidates = judged.trace(scope, search)
    trace = AttentionTrace(query, candidates, search.recency_window, times.to_datetime(now))
    return Recall(
        matches=matches,
        semantic_atoms=_semantic_matches(scope, search, facts),
        tier_used=min((match.tier for match in matches), key=_TIERS.index, default=Tier.NearestNeighbor),
        pending=int(np.count_nonzero(scope.unencoded())),
        attention_trace=trace if search.trace_attention else None,
    )


def _selected(scope: Scope, search: Search) -> Mask:
    mask = scope.episodes.alive.copy()
    if search.session_id is not None:
        mask &= scope.episodes.sessions.equal_to(search.session_id)
    for condition in search.metadata:
        mask &= scope.index.metadata.matching(condition)
    return mask


def _in_time(scope: Scope, search: Search, selected: Mask, now: int) -> Mask:
    mask = selected.copy()
    if search.transaction_as_of is not None:
        mask &= scope.episodes.tx_times <= search.transaction_as_of
    if search.valid_as_of is not None:
        mask &= scope.episodes.valid_starts <= search.valid_as_of
    if not search.include_superseded:
        valid_time = now if search.valid_as_of is None else search.valid_as_of
        scope.supersessions.exclude_ended(mask, valid_time, search.transaction_as_of)
    return mask


def _evidence_rows(scope: Scope, period: Period) -> Array:
    return present(positions(scope.episodes.ids, scope.facts.evidence(period.rows)))


def _within(scope: Scope, period: Period, search: Search, selected: Mask) -> bool:
    """A fact passes the filters through its evidence, or by having been learned in the session."""
    if search.session_id is None and not search.metadata:
        return True
    sessions = (scope.facts.sessions[row] for row in period.rows)
    return bool(selected[_evidence_rows(scope, period)].any()) or (
        not search.metadata and search.session_id in sessions
    )


def _cue_signature(scope: Scope, cue_terms: list[int], vector: Array | None) -> Words:
    if vector is None:
        return scope.index.lexical_signature(cue_terms)
    if scope.gists.dimensions not in (None, len(vector)):
        raise EncoderVersionMismatchError(
            f"encoder {scope.encoder!r} now returns {len(vector)} dimensions, "
            f"but stored {scope.gists.dimensions}; rename it and call migrate_encoders()"
        )
    signature: Words = scope.kernels.project(vector[None])[0]
    return signature


class _Links(NamedTuple):
    """The episodes that are evidence for a matching fact."""

    rows: Array
    relevance: Array  # negative where every such fact is history
    tiers: Array

    @classmethod
    def of(cls, scope: Scope, facts: list[FactHit], allowed: Mask) -> "_Links":
        best: dict[int, FactHit] = {}
        for hit in sorted(facts, key=lambda hit: (hit.current, hit.relevance)):
            best.update((row, hit) for row in _evidence_rows(scope, hit.period).tolist() if allowed[row])
        return cls(
            np.array(list(best), np.int64),
            np.array([hit.relevance if hit.current else -hit.relevance for hit in best.values()]),
            np.array([_TIERS.index(hit.tier) for hit in best.values()], np.int64),
        )


class _Judged(NamedTuple):
    ranking: Ranking
    scores: Array
    recency: Array
    confidences: Array
    tiers: Array
    order: Array
    passing: Mask

    @classmethod
    def of(
        cls,
        scope: Scope,
        search: Search,
        ranking: Ranking,
        links: _Links,
        allowed: Mask,
        now: int,
        limits: Thresholds,
    ) -> "_Judged":
        rows = ranking.rows
        unit = max(ranking.unit, 1.0)
        linked = positions(rows, links.rows)
        relevance, tiers = np.zeros(len(rows)), np.full(len(rows), _GIST)
        relevance[linked], tiers[linked] = links.relevance, links.tiers
        named = np.zeros(len(rows), np.bool_)
        if search.entity_name is not None:
            named = (
                scope.index.keywords.score(telling_terms(search.entity_name), allowed).coverage[rows] > 0.999
            )
        recency = _recency(scope, search, rows, now)
        scores = ranking.scores + unit * (
            _FACT_BONUS * relevance + _ENTITY_BONUS * named + _RECENCY_BONUS * recency
        )
        order = np.lexsort((-rows, -scores))  # the newer of two equals first

        by_gist = np.clip((ranking.cosines - _CHANCE_COSINE) / (1 - _CHANCE_COSINE), 0, 1)
        by_words = _KEYWORD_TRUST * np.clip(np.maximum(ranking.coverage, relevance), 0, 1)
        confidences = _confidences(1 - (1 - by_gist) * (1 - by_words), scores, order)
        tiers[(confidences < limits.gist) & (tiers != _SIMILARITY)] = _NEAREST
        tiers[named] = _EXACT
        passing = (confidences >= max(search.min_confidence, limits.nearest)) & (
            tiers <= _TIERS.index(search.tier_floor)
        )
        return cls(ranking, scores, recency, confidences, tiers, order, passing)

    def match(self, scope: Scope, index: int) -> RecallMatch:
        episodes, row = scope.episodes, int(self.ranking.rows[index])
        return RecallMatch(
            episode_id=int(episodes.ids[row]),
            text=episodes.texts[row],
            confidence=float(self.confidences[index]),
            tier=_TIERS[self.tiers[index]],
            low_confidence=bool(self.tiers[index] == _NEAREST),
            provenance=episodes.provenance(row),
            speaker=episodes.speakers[row],
            t_valid_start=times.to_datetime(episodes.valid_starts[row]),
            score=float(self.scores[index]),
        )

    def trace(self, scope: Scope, search: Search) -> list[AttentionCandidate]:
        kept = self.order[self.passing[self.order]][: search.k]
        shown = np.isin(self.order, kept) | (np.arange(len(self.order)) < search.k + _TRACED_REJECTS)
        retained = set(kept.tolist())
        return [
            AttentionCandidate(
                episode_id=int(scope.episodes.ids[self.ranking.rows[index]]),
                similarity=float(self.ranking.cosines[index]),
                goal_bias=0.0,
                recency_boost=float(self.recency[index]),
                final_confidence=float(self.confidences[index]),
                retained=index in retained,
                rejection_reason=None if index in retained else self._rejection(index, search),
            )
            for index in self.order[shown].tolist()
        ]

    def _rejection(self, index: int, search: Search) -> str:
        if self.passing[index]:
            return "beyond k"
        return (
            "below tier_floor"
            if self.tiers[index] > _TIERS.index(search.tier_floor)
            else "below min_confidence"
        )


def _recency(scope: Scope, search: Search, rows: Array, now: int) -> Array:
    """1 for an episode of this moment, falling to 0 at the edge of the query's window."""
    if search.recency_window is None:
        return np.zeros(len(rows))
    moment = now if search.valid_as_of is None else search.valid_as_of
    age = np.abs(moment - scope.episodes.valid_starts[rows]) / float(
        times.duration_micros(search.recency_window)
    )
    recency: Array = np.maximum(1 - age, 0)
    return recency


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


def _semantic_matches(scope: Scope, search: Search, facts: list[FactHit]) -> list[SemanticMatch]:
    matches: list[SemanticMatch] = []
    for hit in facts:
        if _TIERS.index(hit.tier) <= _TIERS.index(search.tier_floor) and len(matches) < search.k:
            fact = scope.facts.fact(hit.period)
            confidence = hit.relevance * fact.confidence * (1 if hit.current else _HISTORY_DISCOUNT)
            if confidence >= search.min_confidence:
                matches.append(SemanticMatch(fact.id, fact, confidence))
    return matches
