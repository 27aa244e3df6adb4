"""Answering a query from one scope: filter, find the knowledge that bears on it, rank the episodes."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.mind.attention import goal_signature
from mnemolog.projections.scope import Scope
from mnemolog.projections.search import semantics
from mnemolog.projections.search.answer_vectors import Question
from mnemolog.projections.search.knowledge import Lead
from mnemolog.projections.search.lexical import text_signature
from mnemolog.projections.search.lockstep import Comparison, Steps
from mnemolog.projections.search.outdated import Standings
from mnemolog.projections.search.precedence import Dates
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.ranking import Terms, rank
from mnemolog.projections.search.results import AttentionTrace, BeliefMatch, Recall, RecallMatch, surest_tier
from mnemolog.projections.search.scoring import Links, Probe, ScoredCandidates, Thresholds
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.signals import CueMeaning
from mnemolog.projections.search.terms import STOP_BIT, telling_terms
from mnemolog.projections.search.wording import wording_of
from mnemolog.projections.semantic.triples import Triple, TriplePattern

M = TypeVar("M", RecallMatch, BeliefMatch)
_SURELY_OWN = 0.9  # a confidence past which a colleague's "I" is only surer by chance
_LEXICAL: TextCache[str, Words] = TextCache(lambda text: text_signature(text).bits, 1 << 20)


class Cue(NamedTuple):
    """A query, with all that had to be computed or looked up outside the scope."""

    query: Query
    vector: Array | None  # its int8 embedding; None where signatures are lexical
    triples: Callable[[], Sequence[Triple]]  # its own, or else those read from its text
    periods: Array  # the (start, end) times that its text names
    undated: str  # its text without them
    goals: Sequence[tuple[str, Array | None]]  # the descriptions that bias it, with their embeddings
    goal_weight: float
    thresholds: Thresholds
    recall_id: int
    pattern: TriplePattern | None = None  # keeps to the facts that fit it, and their evidence
    depth: int = 0  # how many episodes a reranker wants, if that is more than k
    question: Callable[[], Question] | None = None  # for answer vectors, if the encoder suits them


def recall(scope: Scope, cue: Cue, now: int) -> Steps[Recall]:
    """Other recalls may run at each `yield`, but no write does."""
    search = search_of(cue.query)
    wording = wording_of(search.text)
    cue_terms = list(wording.terms)
    aliases = _aliases(scope, cue_terms)
    names = _with_terms_of(aliases, cue_terms)
    selection, hits = Selection(scope, search, now), []
    if cue.pattern is not None:
        hits = semantics.fact_hits(selection, _fitting(scope, cue.pattern), cue_terms, exhaustive=True)
        hits = [hit for hit in hits if hit.current or search.include_superseded]
        links = Links.of(selection, hits)
        selection.allowed = np.isin(np.arange(len(scope.episodes)), links.rows)
    else:
        if len(scope.facts):
            leads = scope.fact_index.leads(names, cue.triples(), selection.known, cue.thresholds.similarity)
            hits = semantics.fact_hits(selection, leads, names, exhaustive=False)
        links = Links.of(selection, semantics.linked(hits))
    atoms = semantics.semantic_matches(selection, hits, now, established_only=cue.pattern is None)
    beliefs = semantics.belief_matches(selection, hits, cue_terms)

    scored, considered = None, int(np.count_nonzero(selection.allowed))
    if considered:
        yield None
        scope.catch_up_index()  # which makes the lexical signatures
        signature = _signature(scope, search.text, cue.vector)
        meaning = CueMeaning(signature, (yield Comparison(scope.gists, signature, selection.allowed)))
        standings = Standings(selection, cue_terms)
        goals = [Probe(telling_terms(text), _signature(scope, text, vector)) for text, vector in cue.goals]

        rest = telling_terms(cue.undated) if len(cue.periods) else []
        dates = Dates(cue.periods, [term for term in rest if not term & STOP_BIT])

        # A question about the user's sister is not about the user.
        people = _with_terms_of([name.rpartition("'s ")[2] for name in aliases], cue_terms)
        terms = Terms(cue_terms, dates.other_terms or cue_terms, people)

        asks = scope.answer_vectors.in_use and wording.asks
        question = cue.question() if asks and cue.question else None

        def score(also: Array) -> Steps[ScoredCandidates]:
            ranking = yield from rank(selection, meaning, question, terms, cue.periods, also)
            yield None
            return ScoredCandidates(
                selection, ranking, links, standings, dates, goals, cue.goal_weight, cue.thresholds, cue.depth
            )

        scored = yield from score(links.rows)
        if scored.missing:
            scored = yield from score(np.concatenate([links.rows, scored.missing]))
        yield None
    matches = [] if scored is None else scored.matches()
    goals_then = scope.goals.known_at(search.goals_as_of)
    active_goals, trace = goals_then.active(), None
    if search.trace_attention:
        candidates = [] if scored is None else scored.trace()
        goal, at = goal_signature(goals_then, active_goals), times.to_datetime(now)
        trace = AttentionTrace(
            cue.recall_id, cue.query, candidates, goal, search.recency_window, at, considered
        )
    return Recall(
        matches=matches,
        semantic_atoms=atoms,
        beliefs=beliefs,
        active_goals=active_goals,
        tier_used=surest_tier(matches),
        pending=scope.pending_count(),
        attention_trace=trace,
    )


def _signature(scope: Scope, text: str, vector: Array | None) -> Words:
    signature: Words = _LEXICAL[text] if vector is None else scope.signatures([], vector)[0]
    return signature


def _aliases(scope: Scope, cue_terms: list[int]) -> list[str]:
    """The names of any concept that the cue calls by one of them."""
    pairs, terms = sorted(scope.concepts.aliases.items()), set(cue_terms)
    return [name for pair in pairs if any(terms >= set(telling_terms(one)) for one in pair) for name in pair]


def _with_terms_of(names: list[str], terms: list[int]) -> list[int]:
    return list(dict.fromkeys([*terms, *chain.from_iterable(map(telling_terms, names))])) if names else terms


def _fitting(scope: Scope, pattern: TriplePattern) -> Iterator[Lead]:
    facts = scope.facts
    rows = np.flatnonzero(facts.alive & facts.fitting(pattern))
    newest_first = rows[np.argsort(-facts.orders[rows], kind="stable")].tolist()
    return (
        Lead(statement, 1.0, 1.0, True) for statement in dict.fromkeys(map(facts.statement, newest_first))
    )


def merged(own: Recall, shared: Sequence[Recall], k: int, depth: int = 0, cue: str = "") -> Recall:
    """One ranking over several scopes. Scores are each scope's own, so it goes by confidence."""
    parts = [own, *shared]
    rankings = [part.matches for part in parts if part.matches]
    own_first = len(rankings) > 1 and bool(own.matches) and _is_own_answer(own.matches[0], cue)
    matches = _interleaved(rankings, max(k, depth), own_first)
    return replace(
        own,
        matches=matches,
        semantic_atoms=list(
            islice(heapq.merge(*(part.semantic_atoms for part in parts), key=lambda m: -m.confidence), k)
        ),
        beliefs=_best([match for part in parts for match in part.beliefs], k),
        tier_used=surest_tier(matches),
        pending=sum(part.pending for part in parts),
    )


def _is_own_answer(match: RecallMatch, cue: str) -> bool:
    """The speaker whom the cue's "I" or "you" stands for said it, and it surely holds."""
    addressed = set(wording_of(cue).roles).intersection(telling_terms(match.speaker or ""))
    return bool(addressed) and match.confidence >= _SURELY_OWN and not match.outdated


def _interleaved(rankings: list[list[RecallMatch]], k: int, own_first: bool) -> list[RecallMatch]:
    """Each scope's order is kept. Scores move to the common scale, and confidence still falls with rank."""
    if len(rankings) == 1:
        return rankings[0]
    rescored = [[(m.confidence * (1 + m.goal_bias), m) for m in one] for one in rankings]
    if own_first:
        rescored[0][0] = max(one[0][0] for one in rescored), rankings[0][0]
    matches, score, confidence = [], math.inf, math.inf
    for own_score, match in islice(heapq.merge(*rescored, key=lambda pair: -pair[0]), k):
        score, confidence = min(own_score, score), min(match.confidence, confidence)
        matches.append(replace(match, score=score, confidence=confidence))
    return matches


def _best(matches: list[M], k: int) -> list[M]:
    return sorted(matches, key=lambda match: -match.confidence)[:k]
