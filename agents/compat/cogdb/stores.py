"""The three views of the store: `db.episodic`, `db.semantic` and `db.procedural`.

Without an `agent_id`, a count or a look-up by id takes in every agent.
"""

from __future__ import annotations

import atexit
import functools
from collections.abc import Mapping
from typing import Any

from mnemolog import ExecutionTrace, InvalidInputError, NotFoundError, Procedure, Provenance, UnlearnTarget
from mnemolog import ProcedureStep as NativeStep
from mnemolog.compat import _shared
from mnemolog.compat.cogdb import retrieval, views
from mnemolog.compat.cogdb.agents import SOURCE, Agents, to_event, to_uuid
from mnemolog.compat.cogdb.models import (
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureStep,
    ProcedureTemplate,
    RecallQuery,
    SemanticTriple,
)
from mnemolog.compat.cogdb.schema.registry import SchemaRegistry
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import warn_of_schema
from mnemolog.projections.semantic.triples import name_key

_MAX_DEPTH = 32
_OWN_KEYS = dict.fromkeys([_shared.TYPE_KEY, views.AGENT_KEY])


class EpisodicStore:
    def __init__(self, agents: Agents, registry: SchemaRegistry) -> None:
        self._agents, self._registry = agents, registry

    def add(self, unit: MemoryUnit) -> str:
        """Returns the stored memory's id, which is not the unit's."""
        if checks.instance(unit, "unit", MemoryUnit).embedding is not None:
            raise InvalidInputError("a unit cannot bring its embedding: the store's encoder makes it")
        agents, db = self._agents, self._agents.scope(unit.agent_id)
        if (unit.scope == MemoryScope.TEAM) != (unit.team_id is not None):
            raise InvalidInputError("scope=MemoryScope.TEAM and team_id go together")
        shared = unit.scope in (MemoryScope.TEAM, MemoryScope.ORGANIZATION)
        own = {
            _shared.TYPE_KEY: None if unit.memory_type == MemoryType.EPISODIC else unit.memory_type.value,
            views.AGENT_KEY: unit.agent_id if shared else None,
        }
        fields: dict[str, Any] = {
            "text": checks.text(unit.content, "content"),
            "source": SOURCE,
            "at": unit.created_at,
            "importance": unit.importance,
            "metadata": _shared.with_own_keys(unit.metadata, own),
        }
        if shared:  # the agent's schema holds for what it gives away too
            self._registry.validate_and_raise(unit.metadata, unit.agent_id)
            if unit.team_id is not None:
                db.join_team(unit.team_id)
            db = db.organisation() if unit.team_id is None else db.team(unit.team_id)
        elif unit.scope == MemoryScope.SESSION:
            fields |= {"session": agents.session, "visibility": "session"}
            if not agents.in_session:
                atexit.register(self.end_session)
            agents.in_session.add(unit.agent_id)
        episode = db.observe(**fields)
        if (
            unit.scope != MemoryScope.SESSION
            and not db.count_episodes() % agents.config.consolidation_threshold
        ):
            db.consolidate()
        return to_uuid(episode)

    def get(self, memory_id: str) -> MemoryUnit | None:
        return self._agents.find(memory_id, views.unit, self._agents.config.decay_half_life_hours)

    def search(self, query: str, agent_id: str | None = None, top_k: int = 10) -> list[MemoryUnit]:
        """By similarity alone, with no budget. It does not count as an access."""
        asked = RecallQuery(
            query, self._agents.name(agent_id), memory_types=list(MemoryType), max_results=top_k
        )
        return [found.unit for found in retrieval.candidates(self._agents, asked) if found.match is not None]

    def update_metadata(self, memory_id: str, metadata: Mapping[str, Any]) -> bool:
        """Replace a memory's metadata. False if there is no such memory."""
        if (unit := self.get(memory_id)) is None:
            return False
        new = _shared.with_own_keys(metadata, _OWN_KEYS)
        self._registry.validate_and_raise(new, unit.agent_id)
        change = {"metadata": new, "remove_metadata": list(unit.metadata)}
        problems = self._agents.memory.extension.annotate({to_event(memory_id) or 0: change}, any_scope=True)
        if unit.scope in (MemoryScope.TEAM, MemoryScope.ORGANIZATION):  # which may have a schema of its own
            warn_of_schema(problems, stacklevel=2)
        return True

    def delete(self, memory_id: str) -> bool:
        return self._agents.delete("episode", memory_id)

    def count(self, agent_id: str | None = None) -> int:
        """An agent's takes in what it gave to its teams and the organisation."""
        agents = self._agents
        if agent_id is None:
            return sum(agents.read(None, views.count_units, agents.session))
        return sum(agents.look_readable(agent_id, views.count_units, agents.session, agent_id))

    def end_session(self) -> None:
        """Unlearn the memories with the session scope."""
        agents = self._agents
        if (names := sorted(agents.in_session)) and agents.memory.admin.info().is_open:
            _shared.delete(agents.memory, UnlearnTarget.session(agents.session), "the session ended", names)
        agents.in_session.difference_update(names)
        if not agents.in_session:
            atexit.unregister(self.end_session)


class SemanticStore:
    def __init__(self, agents: Agents) -> None:
        self._agents = agents

    def add_triple(self, triple: SemanticTriple) -> str:
        """Returns the stored fact's id. One that holds already keeps the id that it has."""
        if checks.instance(triple, "triple", SemanticTriple).metadata:
            raise InvalidInputError("a triple's metadata cannot be stored")
        db = self._agents.scope(triple.agent_id)
        supersedes = self._agents.config.contradiction_check
        learn = functools.partial(
            db.learn,
            triple.subject,
            triple.predicate,
            checks.label(triple.object, "object"),
            valid_until=triple.valid_until,
            source_episodes=self._agents.evidence(db, triple.source_episodes),
            confidence=triple.confidence,
            supersede=None if supersedes else False,
            source=SOURCE,
        )
        stored = db.extension.read(views.triple, event := learn(valid_from=triple.valid_from))
        ended = None if stored is None else stored.valid_until
        if supersedes and triple.valid_until is None and ended and ended <= (now := _shared.now(db)):
            # It starts before the value that holds, so it is only history. In CogDB the last call wins.
            stored = db.extension.read(views.triple, event := learn(valid_from=now))
        return to_uuid(event) if stored is None else stored.id

    def get(self, triple_id: str) -> SemanticTriple | None:
        return self._agents.find(triple_id, views.triple)

    def query_entity(
        self, entity: str, depth: int = 1, active_only: bool = True, agent_id: str | None = None
    ) -> list[SemanticTriple]:
        """Breadth first, along links in both directions."""
        agents, active_only = self._agents, checks.flag(active_only, "active_only")
        frontier, seen, found = (
            [checks.label(entity, "entity")],
            {name_key(entity)},
            dict[str, SemanticTriple](),
        )
        for _ in range(checks.integer(depth, "depth", 1, _MAX_DEPTH)):
            new = [
                one for part in agents.read(agent_id, views.touching, frontier, active_only) for one in part
            ]
            found.update((one.id, one) for one in new)
            reached = {name_key(name) for one in new for name in (one.subject, one.object)} - seen
            if not (frontier := sorted(reached)):
                break
            seen |= reached
        return list(found.values())

    def delete(self, triple_id: str) -> bool:
        return self._agents.delete("fact", triple_id)

    def count(self, agent_id: str | None = None) -> int:
        """The facts that hold now."""
        return sum(self._agents.read(agent_id, views.count_triples))


class ProceduralStore:
    def __init__(self, agents: Agents) -> None:
        self._agents = agents

    def add(self, procedure: ProcedureTemplate) -> str:
        """Returns the stored procedure's id, which is not the template's."""
        db = self._agents.scope(checks.instance(procedure, "procedure", ProcedureTemplate).agent_id)
        stored = Procedure(
            procedure.name,
            list(map(_native, procedure.steps)),
            procedure.description,
            procedure.applicable_contexts,
            self._agents.evidence(db, procedure.source_episodes),
            Provenance(SOURCE, metadata={views.RATE_KEY: procedure.success_rate}),
        )
        return to_uuid(db.observe_procedure(stored))

    def get(self, procedure_id: str) -> ProcedureTemplate | None:
        return self._agents.find(procedure_id, views.template)

    def search_by_context(
        self, context: str, agent_id: str | None = None, top_k: int = 5
    ) -> list[ProcedureTemplate]:
        return retrieval.templates(self._agents.scope(agent_id), context, top_k)

    def record_execution(self, procedure_id: str, success: bool) -> ProcedureTemplate:
        """Returns the procedure with its new success rate."""
        if (found := self.get(procedure_id)) is None:
            raise NotFoundError(f"there is nothing with the id {procedure_id!r:.60}")
        self._agents.scope(found.agent_id).record_execution(
            to_event(procedure_id) or 0, ExecutionTrace(success)
        )
        if (updated := self.get(procedure_id)) is None:
            raise NotFoundError(f"procedure {procedure_id} was unlearned")
        return updated

    def delete(self, procedure_id: str) -> bool:
        return self._agents.delete("procedure", procedure_id)

    def count(self, agent_id: str | None = None) -> int:
        return sum(self._agents.read(agent_id, views.count_templates))


def _native(step: ProcedureStep) -> NativeStep:
    fallback = None if step.fallback_action is None else NativeStep(step.fallback_action)
    return NativeStep(step.action, step.tool, step.parameters, step.expected_output, fallback=fallback)
