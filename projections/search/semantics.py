"""The facts and beliefs in a recall's answer, and the episodes that those facts point to."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mnemolog.projections.mind.beliefs import claim_key
from mnemolog.projections.search.knowledge import Lead, tier_of
from mnemolog.projections.search.query import Tier
from mnemolog.projections.search.results import BeliefMatch, SemanticMatch
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.semantic.facts import Period, Statement

_TIERS = list(Tier)
_LINKED_FACTS = 12  # how many facts lend their evidence a bonus
_MIN_LINKED_RELEVANCE = 0.25
_EXTRACTED_LEADS = 100  # how many more are looked at in case they are atoms
_CLAIM_LEADS = 40
_UNNAMED_DISCOUNT = 0.3
_HISTORY_DISCOUNT = 0.5


class FactHit(NamedTuple):
    period: Period
    relevance: float
    current: bool
    tier: Tier


def fact_hits(
    selection: Selection, leads: Iterable[Lead], cue_terms: list[int], exhaustive: bool
) -> list[FactHit]:
    """Best first. Where one value has replaced another, the current one comes before its history."""
    scope, k = selection.scope, selection.search.k
    hits: dict[int, FactHit] = {}
    stated, spare = 0, _EXTRACTED_LEADS + k if len(scope.epochs) else 0
    timelines: dict[object, _Timeline] = {}
    any_stated = np.count_nonzero(scope.facts.stated)
    for lead in leads:
        # Past the facts that lend a bonus, only those that can be among the answer's atoms matter.
        if not exhaustive and (len(hits) >= _LINKED_FACTS or lead.relevance < _MIN_LINKED_RELEVANCE):
            if stated >= k or (spare <= 0 and not any_stated):
                break
            if not lead.stated and ((spare := spare - 1) < 0 or not _is_atom(selection, lead)):
                continue
        found = _hits_of(
            selection,
            lead,
            _Timeline.of(selection, lead, timelines),
            tier_of(lead, cue_terms),
            not exhaustive,
        )
        for hit in islice(found, None if exhaustive else max(k, _LINKED_FACTS)):
            if hit.period.rows[0] not in hits:
                hits[hit.period.rows[0]] = hit
                stated += scope.facts.is_stated(hit.period)
    return list(hits.values())


def _is_atom(selection: Selection, lead: Lead) -> bool:
    return selection.scope.consolidation.agreement(lead.statement, selection.known).atom_epoch is not None


class _Timeline(NamedTuple):
    by_statement: dict[Statement, list[Period]]  # the latest first
    holding: list[Period]

    @classmethod
    def of(cls, selection: Selection, lead: Lead, seen: dict[object, "_Timeline"]) -> "_Timeline":
        """A value that changes often has a long timeline, which all of its leads share."""
        facts, slot = selection.scope.facts, lead.statement.slot
        key = slot if slot in facts.graph.exclusive else (slot, lead.statement.object)
        if key not in seen:
            periods = facts.timeline(slot, selection.known, [lead.statement.object])
            seen[key] = cls({}, [period for period in periods if period.holds_at(selection.valid_time)])
            for period in reversed(periods):
                seen[key].by_statement.setdefault(period.statement, []).append(period)
        return seen[key]


def _hits_of(
    selection: Selection, lead: Lead, timeline: _Timeline, tier: Tier, replacements: bool
) -> Iterator[FactHit]:
    facts, own = selection.scope.facts, timeline.by_statement.get(lead.statement, [])
    holding = [period for period in timeline.holding if period.statement == lead.statement]
    if replacements and own and not holding:  # what holds in its place answers the question too
        holding = [period for period in timeline.holding if _rivals(selection, period, lead)]
    history = (
        (period for period in own if period not in holding) if selection.search.valid_as_of is None else ()
    )
    for period in chain(holding, history):
        evidence = (episode for row in period.rows for episode in facts.assertions[row].evidence)
        if selection.admits(evidence, (facts.sessions[row] for row in period.rows)):
            yield FactHit(period, lead.relevance, period in holding, tier)


def _rivals(selection: Selection, period: Period, lead: Lead) -> bool:
    exclusive = any(selection.scope.facts.assertions[row].event.supersede for row in period.rows)
    return period.statement == lead.statement.opposite or (exclusive and not period.statement.negated)


def linked(hits: list[FactHit]) -> list[FactHit]:
    """The hits whose evidence gets a bonus. A fact about Ana's sister names Ana, but is not about her."""
    kept = (hit for hit in hits[:_LINKED_FACTS] if hit.relevance >= _MIN_LINKED_RELEVANCE)
    return [
        hit._replace(relevance=hit.relevance * _UNNAMED_DISCOUNT) if hit.tier == Tier.Gist else hit
        for hit in kept
    ]


def semantic_matches(
    selection: Selection, hits: list[FactHit], now: int, established_only: bool
) -> list[SemanticMatch]:
    if not hits:
        return []
    search, consolidation = selection.search, selection.scope.consolidation
    build = consolidation.established if established_only else consolidation.fact

    def matches() -> Iterator[SemanticMatch]:
        for hit in hits:
            if _TIERS.index(hit.tier) <= _TIERS.index(search.tier_floor) and (
                fact := build(hit.period, selection.known, now)
            ):
                confidence = hit.relevance * fact.confidence * (1 if hit.current else _HISTORY_DISCOUNT)
                if confidence >= search.min_confidence:
                    yield SemanticMatch(fact.id, fact, confidence)

    return list(islice(matches(), search.k))


def belief_matches(selection: Selection, hits: list[FactHit], cue_terms: list[int]) -> list[BeliefMatch]:
    scope, search = selection.scope, selection.search
    beliefs, tx_time = scope.beliefs, search.transaction_as_of
    if not (len(beliefs) or len(scope.epochs)):
        return []
    by_claim = list(islice(scope.claim_index.leads(cue_terms), _CLAIM_LEADS + search.k))
    by_statement = {hit.period.statement: hit.relevance for hit in reversed(hits) if hit.current}
    relevance_of = {claim_key(claim): relevance for claim, relevance in reversed(by_claim)}
    matches = []
    for held in beliefs.gather((claim for claim, _ in by_claim), reversed(by_statement), tx_time):
        belief = held.belief
        relevance = (
            by_statement[held.promoted_from] if held.promoted_from else relevance_of[claim_key(belief.claim)]
        )
        wanted = (
            held.holds_at(selection.valid_time) and relevance * belief.confidence >= search.min_confidence
        )
        if wanted and selection.admits(belief.evidence, [belief.provenance.session_id]):
            matches.append(BeliefMatch(held.roots[0], belief, relevance * belief.confidence))
    return sorted(matches, key=lambda match: -match.confidence)[: search.k]
