"""CogDB's recall and context tiers: Mnemolog finds the candidates, and CogDB's formula orders them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from mnemolog import InvalidInputError, Memory, Query, RecallMatch
from mnemolog.actors.requests.notes import listed
from mnemolog.api.context import in_steps
from mnemolog.client import prompt_packing
from mnemolog.compat import _shared
from mnemolog.compat.cogdb import views
from mnemolog.compat.cogdb.agents import Agents, to_uuid
from mnemolog.compat.cogdb.models import (
    ContextResponse,
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureTemplate,
    RecallQuery,
    SemanticTriple,
)
from mnemolog.eventlog import checks, times
from mnemolog.projections.search.query import MAX_K
from mnemolog.projections.semantic.triples import in_words
from mnemolog.workers.encoding import tokens

MAX_BUDGET = 100_000_000
_CRITICAL_FROM = 0.7  # of effective importance
_DEEP_CANDIDATES = 1000
_SCOPE_OF = {
    "private": MemoryScope.PRIVATE,
    "session": MemoryScope.SESSION,
    "team": MemoryScope.TEAM,
    "organisation": MemoryScope.ORGANIZATION,
}


class Found(NamedTuple):
    unit: MemoryUnit
    relevance: float
    match: RecallMatch | None = None  # of an episode


_Fetched = tuple[list[Found], int]  # with how many recall returned


def templates(db: Memory, cue: str, k: int) -> list[ProcedureTemplate]:
    return list(
        filter(None, (db.extension.read(views.template, one.id or 0) for one in db.recall_procedure(cue, k)))
    )


def candidates(agents: Agents, query: RecallQuery) -> list[Found]:
    """At most `max_results` from each store, the most relevant of each first."""
    db, k = agents.scope(query.agent_id), checks.integer(query.max_results, "max_results", 1, MAX_K)
    types = [
        checks.member(one, "a memory type", MemoryType)
        for one in checks.items(query.memory_types, "memory_types")
    ]
    only = (
        None if query.scope_filter is None else checks.member(query.scope_filter, "scope_filter", MemoryScope)
    )
    least = checks.fraction(query.min_importance, "min_importance")
    start = times.optional_datetime(times.optional_micros(query.time_range_start, "time_range_start"))
    end = times.optional_datetime(times.optional_end_micros(query.time_range_end, "time_range_end"))
    if start and end and start > end:
        raise InvalidInputError("time_range_start is after time_range_end")

    def passes(found: Found) -> bool:
        unit = found.unit
        in_range = (start is None or start <= unit.created_at) and (end is None or unit.created_at <= end)
        return in_range and unit.importance >= least and only in (None, unit.scope)

    cue = Query(query.query, k=k, goal_bias_weight=0)
    asked = cue.replace(
        k=k if start is None else MAX_K,  # recall has no filter for the earliest time
        metadata=_shared.type_filter(types, list(MemoryType)),
        min_importance=least,
        valid_as_of=end,
    )
    # Each scope is asked by itself, so that a filter on scopes applies before the best are cut.
    parts = db.extension.recall_each("readable", asked)
    if query.agent_id in agents.in_session:
        parts += db.extension.recall_each("own", asked.with_session(agents.session))
    matches = [
        match
        for part in parts
        for match in part.matches
        if only in (None, _SCOPE_OF[match.visibility]) and (start is None or start <= match.t_valid_start)
    ]
    matches = sorted(matches, key=lambda match: -match.similarity)[:k]
    ids, half_life = [match.episode_id for match in matches], agents.config.decay_half_life_hours
    held = agents.look_readable(query.agent_id, views.units, ids, half_life)
    units = {unit.id: unit for part in held for unit in part}
    found = [Found(units[key], m.similarity, m) for m in matches if (key := to_uuid(m.episode_id)) in units]

    if MemoryType.SEMANTIC in types:
        found += _first(k, passes, functools.partial(_triples, db, cue))
    if MemoryType.PROCEDURAL in types and (most := min(k, agents.config.max_procedures_per_query)):
        found += _first(most, passes, functools.partial(_procedures, db, query.query))
    return list(filter(passes, found))


def _first(k: int, passes: Callable[[Found], bool], fetch: Callable[[int], _Fetched]) -> list[Found]:
    """The best that pass, however many better ones do not."""
    kept: list[Found] = []
    for size in _shared.widening(k):
        found, returned = fetch(size)
        if len(kept := list(filter(passes, found))) >= k or returned < size:
            break
    return kept[:k]


def _triples(db: Memory, cue: Query, k: int) -> _Fetched:
    recalled, now = db.extension.recall_each("own", cue.replace(k=k))[0].semantic_atoms, _shared.now(db)
    atoms = [match for match in recalled if match.atom.holds_at(now)]
    fit = {to_uuid(atom.atom_id): atom.confidence for atom in atoms}
    triples = db.extension.read(views.triples, [match.atom for match in atoms])
    return [Found(_of_triple(one), fit[one.id]) for one in triples], len(recalled)


def _procedures(db: Memory, cue: str, k: int) -> _Fetched:
    suited = templates(db, cue, k)
    return [Found(_of_template(one), 1 / rank) for rank, one in enumerate(suited, 1)], len(suited)


def recall(
    agents: Agents, query: RecallQuery, without: set[str] | None = None
) -> tuple[list[MemoryUnit], int]:
    """With the tokens that their contents use. It counts as an access of each."""
    db, alpha = agents.scope(query.agent_id), agents.config.hnsw_blend_alpha
    budget = checks.integer(query.token_budget, "token_budget", 0, MAX_BUDGET)
    ranked = sorted(
        (one for one in candidates(agents, query) if one.unit.id not in (without or ())),
        key=lambda one: -((1 - alpha) * one.unit.effective_importance() + alpha * one.relevance),
    )
    taken, used = prompt_packing.within((one.unit.content for one in ranked), budget, _counter(db))
    kept = [ranked[index] for index in taken]
    _shared.mark_used(db, [one.match for one in kept if one.match is not None])
    if db.admin.info().config.track_access:
        for unit in (one.unit for one in kept if one.match is not None):
            unit.accessed_at, unit.access_count = _shared.now(db), unit.access_count + 1
    return [one.unit for one in kept], used


def context(
    agents: Agents, agent: str, level: int, hint: str | None, budget: int, identity: str
) -> ContextResponse:
    config, count = agents.config, _counter(agents.scope(agent))
    identity = prompt_packing.longest_start(identity, min(config.l0_token_budget, budget), count)
    response, shown = ContextResponse(0, count(identity) if identity else 0, budget, identity), set[str]()
    if level >= 1:
        critical = _critical(agents, agent)
        room = min(config.l1_token_budget, response.budget_remaining)
        taken, used = prompt_packing.within((unit.content for unit in critical), room, count)
        response.level, response.critical_facts = 1, [critical[index].content for index in taken]
        response.token_count += used
        shown.update(critical[index].id for index in taken)
    if level >= 2 and hint is not None:
        room = min(config.l2_token_budget, response.budget_remaining)
        query = RecallQuery(hint, agent, room, list(MemoryType), max_results=config.max_results_per_store)
        response.level, (response.relevant_memories, used) = 2, recall(agents, query, shown)
        response.token_count += used
        shown.update(unit.id for unit in response.relevant_memories)
        if level == 3 and response.budget_remaining:
            query = replace(query, token_budget=response.budget_remaining, max_results=_DEEP_CANDIDATES)
            response.level, (response.deep_results, used) = 3, recall(agents, query, shown)
            response.token_count += used
    return response


def _critical(agents: Agents, agent: str) -> list[MemoryUnit]:
    """Episodes, the most important first, and then the agent's surest facts, the newest first."""
    extension, config = agents.scope(agent).extension, agents.config
    most = config.max_results_per_store
    half_life = timedelta(hours=config.decay_half_life_hours)
    query = Query(
        min_importance=_CRITICAL_FROM - 0.01, importance_half_life=half_life
    )  # so that 0.7 lasts a while
    parts = agents.look_readable(agent, listed, query, "importance", 0, most)
    if agent in agents.in_session:
        parts.append(extension.read(listed, query.with_session(agents.session), "importance", 0, most))
    ids = [episode.id for part in parts for episode in part]
    units = [
        unit
        for part in agents.look_readable(agent, views.units, ids, config.decay_half_life_hours)
        for unit in part
    ]
    facts = (
        one
        for one in extension.read(views.active_triples, wait_for="facts")
        if one.confidence >= _CRITICAL_FROM
    )
    newest = sorted(facts, key=lambda one: one.valid_from, reverse=True)[:most]
    return sorted(units, key=lambda unit: -unit.effective_importance())[:most] + list(map(_of_triple, newest))


def _counter(db: Memory) -> Callable[[str], int]:
    return tokens.counter(db.admin.info().config.tokenizer)


def _of_triple(triple: SemanticTriple) -> MemoryUnit:
    text, at = in_words(triple.subject, triple.predicate, triple.object), triple.valid_from
    return MemoryUnit(
        text,
        MemoryType.SEMANTIC,
        triple.agent_id,
        triple.confidence,
        id=triple.id,
        created_at=at,
        accessed_at=at,
    )


def _of_template(procedure: ProcedureTemplate) -> MemoryUnit:
    return MemoryUnit(
        in_steps(
            procedure.name, procedure.description, [(step.action, step.tool) for step in procedure.steps]
        ),
        MemoryType.PROCEDURAL,
        procedure.agent_id,
        procedure.success_rate,
        id=procedure.id,
        created_at=procedure.created_at,
        accessed_at=procedure.updated_at,
    )
