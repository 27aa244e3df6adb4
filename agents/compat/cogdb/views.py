"""Reading a scope as CogDB's records. These run where the scope is held."""

from datetime import datetime

from mnemolog import Episode, Fact, Procedure, Visibility
from mnemolog import ProcedureStep as NativeStep
from mnemolog.compat._shared import TYPE_KEY, faded
from mnemolog.compat.cogdb.agents import cited, to_uuid
from mnemolog.compat.cogdb.models import (
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureStep,
    ProcedureTemplate,
    SemanticTriple,
)
from mnemolog.eventlog import times
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.filters import Condition
from mnemolog.projections.semantic import graph

AGENT_KEY = "_agent_id"  # in a shared episode's metadata
RATE_KEY = "success_rate"  # in a procedure's: where its average starts
_SPACES: dict[str | None, MemoryScope] = {
    Visibility.Team: MemoryScope.TEAM,
    Visibility.Organisation: MemoryScope.ORGANIZATION,
}


def unit(scope: Scope, now: int, event: int, half_life_hours: float) -> MemoryUnit | None:
    return next(iter(units(scope, now, [event], half_life_hours)), None)


def units(scope: Scope, now: int, ids: list[int], half_life_hours: float) -> list[MemoryUnit]:
    rows = [row for event in ids if (row := scope.episodes.row(event)) is not None]
    return [
        _unit(scope, bool(scope.episodes.session_only[row]), episode, times.to_datetime(now), half_life_hours)
        for row, episode in zip(rows, scope.episode_records(rows), strict=True)
    ]


def _unit(
    scope: Scope, in_session: bool, episode: Episode, now: datetime, half_life_hours: float
) -> MemoryUnit:
    metadata, accessed_at = episode.provenance.metadata, episode.last_used or episode.t_valid_start
    kind, agent = metadata.pop(TYPE_KEY, None), metadata.pop(AGENT_KEY, None)
    return MemoryUnit(
        content=episode.text,
        memory_type=next((one for one in MemoryType if one == kind), MemoryType.EPISODIC),
        agent_id=agent or scope.label or "",
        importance=episode.importance,
        scope=_SPACES.get(scope.space, MemoryScope.SESSION if in_session else MemoryScope.PRIVATE),
        id=to_uuid(episode.id),
        metadata=metadata,
        created_at=episode.t_valid_start,
        accessed_at=accessed_at,
        access_count=episode.uses,
        decay_score=faded(accessed_at, now, half_life_hours * 3600),
        team_id=scope.name if scope.space == Visibility.Team else None,
    )


def count_units(scope: Scope, now: int, session: str, author: str | None = None) -> int:
    """Those that outlast a conversation, and this conversation's. In a shared scope, `author`'s."""
    counted = scope.episodes.visible_in(None) | scope.episodes.visible_in(session)
    if author is not None and scope.space is not None:
        counted &= scope.notes.matching(Condition(AGENT_KEY, "eq", author), scope.index.metadata)
    return int(counted.sum())


def triples(scope: Scope, now: int, facts: list[Fact]) -> list[SemanticTriple]:
    """Without what was only read from an episode or two."""
    return [
        SemanticTriple(
            fact.subject,
            fact.predicate,
            str(fact.object),
            scope.label or "",
            fact.confidence,
            to_uuid(fact.id),
            fact.t_valid_start,
            fact.t_valid_end,
            cited(scope, fact.source_episodes),
            {} if fact.superseded_by is None else {"superseded_by": to_uuid(fact.superseded_by)},
        )
        for fact in facts
        if fact.consolidated or not fact.extracted
    ]


def _facts(scope: Scope, now: int, active_only: bool) -> list[Fact]:
    known = scope.facts.known_at()
    periods = (one for one in scope.facts.periods() if not active_only or one.holds_at(now))
    return list(filter(None, (scope.consolidation.established(one, known, now) for one in periods)))


def active_triples(scope: Scope, now: int) -> list[SemanticTriple]:
    return triples(scope, now, _facts(scope, now, active_only=True))


def count_triples(scope: Scope, now: int) -> int:
    return len(_facts(scope, now, active_only=True))


def triple(scope: Scope, now: int, event: int) -> SemanticTriple | None:
    if (row := scope.facts.row(event)) is None:
        return None
    known = scope.facts.known_at()
    periods = (one for one in scope.facts.periods_of([scope.facts.statement(row)], known) if row in one.rows)
    return next(
        iter(triples(scope, now, [scope.consolidation.fact(one, known, now) for one in periods])), None
    )


def touching(scope: Scope, now: int, entities: list[str], active_only: bool) -> list[SemanticTriple]:
    found = [
        fact
        for entity in entities
        for fact in graph.query_knowledge(
            scope,
            now,
            concept=entity,
            valid_as_of=None,
            transaction_as_of=None,
            predicate=None,
            incoming=True,
            history=not active_only,
            depth=1,
        )
    ]
    return triples(scope, now, found)


def template(scope: Scope, now: int, event: int) -> ProcedureTemplate | None:
    if (found := scope.procedures.find(event)) is None or found.created_at is None:
        return None
    made = ProcedureTemplate(
        name=found.name,
        description=found.description,
        steps=[_step(step) for step in found.steps if isinstance(step, NativeStep)],
        agent_id=scope.label or "",
        id=to_uuid(event),
        success_rate=_first_rate(found),
        source_episodes=cited(scope, found.source_episodes),
        applicable_contexts=list(found.applicable_contexts),
        created_at=found.created_at,
    )
    for run in (runs := scope.procedures.runs(event)):
        made.record_execution(run.event.success)
    made.updated_at = times.to_datetime(runs[-1].time) if runs else found.created_at
    return made


def _first_rate(procedure: Procedure) -> float:
    rate = procedure.provenance.metadata.get(RATE_KEY)
    return float(rate) if isinstance(rate, int | float) and 0 <= rate <= 1 else 1.0


def _step(step: NativeStep) -> ProcedureStep:
    fallback = None if step.fallback is None else step.fallback.action
    return ProcedureStep(step.action, step.tool, dict(step.parameters), step.expected_output, fallback)


def count_templates(scope: Scope, now: int) -> int:
    return len(scope.procedures.state.latest)
