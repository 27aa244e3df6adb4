"""Reading the semantic graph: concepts, their facts, and paths of several hops."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from mnemolog.eventlog import times
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.records import Fact
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.results import SemanticMatch
from mnemolog.projections.semantic.concepts import Concept, ConceptType, Naming, concept_id
from mnemolog.projections.semantic.consolidation import Contradiction
from mnemolog.projections.semantic.facts import Ending, Known, Period
from mnemolog.projections.semantic.triples import name_key, predicate_key

ConceptRef = str | int
T = TypeVar("T")


def key_of(scope: Scope, concept: ConceptRef) -> str:
    if isinstance(concept, str):
        return scope.concepts.key_of(concept)
    for key in _keys(scope):
        if concept_id(key) == concept and _concept(scope, key) is not None:
            return key
    raise NotFoundError(f"there is no concept with id {concept} in this scope")


def get_concept(scope: Scope, now: int, concept: ConceptRef) -> Concept | None:
    try:
        return _concept(scope, key_of(scope, concept))
    except NotFoundError:
        return None


def concepts(scope: Scope, now: int, limit: int | None = None) -> list[Concept]:
    """The most mentioned first."""
    ranked = list(filter(None, _for_each_key(scope, _ranked).values()))
    return [
        replace(one, aliases=list(one.aliases)) for *_, one in heapq.nsmallest(limit or len(ranked), ranked)
    ]


def query_knowledge(
    scope: Scope,
    now: int,
    *,
    concept: ConceptRef,
    valid_as_of: int | None,
    transaction_as_of: int | None,
    predicate: str | None,
    incoming: bool,
    history: bool,
    depth: int,
) -> list[Fact]:
    """Breadth first. At each distance, what holds comes before what doesn't."""
    facts, known = scope.facts, scope.facts.known_at(transaction_as_of)
    valid_time = now if valid_as_of is None else valid_as_of
    wanted = None if predicate is None else facts.graph.statement(("", predicate_key(predicate), ""))

    def passes(period: Period) -> bool:
        statement = period.statement
        named = wanted is None or (statement.predicate, statement.negated) == (
            wanted.predicate,
            wanted.negated,
        )
        past = history and (valid_as_of is None or period.start <= valid_time)
        return named and (past or period.holds_at(valid_time))

    frontier = [key_of(scope, concept)]
    visited = set(frontier)
    found: dict[int, Period] = {}
    while frontier and (depth := depth - 1) >= 0:
        periods = [
            period for key in frontier for period in facts.about(key, known, incoming) if passes(period)
        ]
        periods.sort(key=lambda period: (0, 0) if period.holds_at(valid_time) else (1, -period.start))
        reached: set[str] = set()
        for period in periods:
            found.setdefault(period.rows[0], period)
            if not period.statement.negated:  # a denial is no path
                reached.update((period.statement.subject, period.statement.object))
        frontier = sorted(reached - visited)
        visited |= reached
    return [scope.consolidation.fact(period, known, now) for period in found.values()]


def what_about(scope: Scope, now: int, concept: ConceptRef) -> list[SemanticMatch]:
    known = scope.facts.known_at()
    periods = (p for p in scope.facts.about(key_of(scope, concept), known, incoming=True) if p.holds_at(now))
    facts = sorted(_established(scope, periods, known, now), key=lambda fact: -fact.confidence)
    return [SemanticMatch(fact.id, fact, fact.confidence) for fact in facts]


def contradictions(
    scope: Scope, now: int, concept: ConceptRef | None, latest: int | None = None
) -> list[Contradiction]:
    facts = scope.facts
    if concept is None:
        ended = _for_each_key(scope, _endings)
        pairs = [pair for subject in sorted(filter(ended.get, ended)) for pair in ended[subject]]
    else:
        pairs = facts.ended(facts.about(key_of(scope, concept), facts.known_at(), incoming=True))
    return scope.consolidation.contradictions(pairs, now, latest)


def _for_each_key(scope: Scope, work: Callable[[Scope, str], T]) -> dict[str, T]:
    """The result for every concept's key. It is kept, and redone for those named since the last call."""
    facts, memo = scope.facts, scope.facts.known_at().memo
    kept: tuple[dict[str, T], int, int] = memo.get(work, ({}, 0, 0))
    results, mentions, assertions = kept
    codes = set(facts.wordings.codes[assertions:].tolist())
    said = [facts.graph.statement(facts.wordings.distinct[code]) for code in codes]
    named = (name for entry in scope.concepts.living(mentions) for name, *_ in entry.event.concepts)
    keys = {*map(scope.concepts.key_of, named), *(key for one in said for key in (one.subject, one.object))}
    results.update((key, work(scope, key)) for key in keys)
    memo[work] = results, len(scope.concepts), len(facts)
    return results


def _ranked(scope: Scope, key: str) -> tuple[int, str, Concept] | None:
    concept = _concept(scope, key)
    return None if concept is None else (-concept.mentions, key, concept)


def _endings(scope: Scope, key: str) -> list[Ending]:
    return scope.facts.ended(scope.facts.about(key, scope.facts.known_at()))


def _established(scope: Scope, periods: Iterator[Period], known: Known, now: int) -> Iterator[Fact]:
    return filter(None, (scope.consolidation.established(period, known, now) for period in periods))


def _keys(scope: Scope) -> set[str]:
    graph = scope.facts.graph
    return {*map(scope.concepts.key_of, scope.concepts.keys), *graph.subjects, *graph.objects}


def _concept(scope: Scope, key: str) -> Concept | None:
    facts, tx_times = scope.facts, scope.facts.tx_times
    namings = list(scope.concepts.namings(key))
    for period in facts.about(key, facts.known_at(), incoming=True):
        for row in period.rows:
            assertion = facts.assertions[row]
            name = assertion.event.subject if period.statement.subject == key else assertion.value
            if isinstance(name, str):
                namings.append(Naming(assertion.origin, tx_times.item(row), name))
    if not namings:
        return None
    namings.sort()
    said = dict.fromkeys(name for naming in namings for name in (naming.name, *reversed(naming.aliases)))
    spellings = {name_key(name): name for name in reversed(said)}
    # The latest definition sets the type; without one, the first mention that gives a type does.
    typed = [naming for naming in namings if naming.concept_type != ConceptType.Other]
    typed = [naming for naming in reversed(typed) if naming.defined] + typed
    return Concept(
        id=concept_id(key),
        canonical_name=spellings.get(key, key),
        aliases=sorted(spellings[alias] for alias in scope.concepts.names_of(key)[1:] if alias in spellings),
        concept_type=ConceptType(typed[0].concept_type) if typed else ConceptType.Other,
        created_at=times.to_datetime(namings[0].time),
        mentions=len({naming.origin for naming in namings}),
    )
