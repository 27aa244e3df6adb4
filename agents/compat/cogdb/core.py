"""`CognitiveDB`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Self

from mnemolog import InvalidInputError, Memory
from mnemolog.api.opening import StorePath
from mnemolog.compat import _shared
from mnemolog.compat.cogdb import retrieval
from mnemolog.compat.cogdb.agents import Agents
from mnemolog.compat.cogdb.models import (
    ContextResponse,
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureTemplate,
    RecallQuery,
    SemanticTriple,
)
from mnemolog.compat.cogdb.schema import MetadataSchema, SchemaMigration, SchemaMigrator, SchemaRegistry
from mnemolog.compat.cogdb.stores import EpisodicStore, ProceduralStore, SemanticStore
from mnemolog.compat.cogdb.utils.config import MINILM_DIMENSIONS, CogDBConfig, native_options
from mnemolog.eventlog import checks
from mnemolog.workers.encoding import encoders
from mnemolog.workers.encoding.onnx_encoder import MINILM
from mnemolog.workers.encoding.worker import EncodingWorker


class CognitiveDB:
    """Further keywords are `Memory.open`'s options, and override what `config` says."""

    def __init__(
        self, config: CogDBConfig | None = None, db_path: StorePath | None = None, **options: Any
    ) -> None:
        given = CogDBConfig() if config is None else checks.instance(config, "config", CogDBConfig)
        self.config = replace(given, db_path=given.db_path if db_path is None else db_path)
        if "encoder" not in options or self.config.embedding_dim != MINILM_DIMENSIONS:
            _require_dimensions((native_options(self.config) | options)["encoder"], self.config.embedding_dim)
        options = native_options(self.config) | options
        self.memory = Memory.open(self.config.db_path, scope=self.config.default_agent_id, **options)
        if "consolidation_interval" not in options:  # it goes by `consolidation_threshold`
            self.memory.admin.skip_timed_consolidation()
        self._agents = Agents(self.memory, self.config)
        self.schema_registry = SchemaRegistry(self.memory, options["strict_metadata"])
        self.episodic = EpisodicStore(self._agents, self.schema_registry)
        self.semantic = SemanticStore(self._agents)
        self.procedural = ProceduralStore(self._agents)

    def close(self) -> None:
        """End the session, and release the store."""
        try:
            self.end_session()
        finally:
            self.memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def end_session(self) -> None:
        """Unlearn the memories with the session scope. Closing does this, and so does the process's exit."""
        self.episodic.end_session()

    def join_team(self, agent_id: str, team_id: str) -> None:
        """Let an agent read a team's memories. Writing one joins the team too."""
        self._agents.scope(agent_id).join_team(team_id)

    def leave_team(self, agent_id: str, team_id: str) -> None:
        self._agents.scope(agent_id).leave_team(team_id)

    def remember(
        self,
        content: str,
        agent_id: str | None = None,
        importance: float = 0.5,
        scope: MemoryScope = MemoryScope.PRIVATE,
        metadata: Mapping[str, Any] | None = None,
        memory_type: MemoryType = MemoryType.EPISODIC,
        team_id: str | None = None,
    ) -> str:
        unit = MemoryUnit(
            content, memory_type, self._agents.name(agent_id), importance, scope, team_id=team_id
        )
        unit.metadata, unit.created_at = (
            checks.json_object(metadata, "metadata") or {},
            _shared.now(self.memory),
        )
        return self.episodic.add(unit)

    def forget(self, memory_id: str, memory_type: MemoryType) -> bool:
        """Unlearn it, with what was derived from it."""
        kind = checks.member(memory_type, "memory_type", MemoryType)
        unit = self.episodic.get(memory_id)
        if kind == MemoryType.EPISODIC or (unit is not None and unit.memory_type == kind):
            return self.episodic.delete(memory_id)
        return (self.semantic if kind == MemoryType.SEMANTIC else self.procedural).delete(memory_id)

    def stats(self) -> dict[str, int]:
        counts = {name: getattr(self, name).count() for name in ("episodic", "semantic", "procedural")}
        return {**counts, "total": sum(counts.values())}

    def recall(
        self,
        query: str | RecallQuery,
        agent_id: str | None = None,
        token_budget: int | None = None,
        memory_types: Sequence[MemoryType] | None = None,
        scope_filter: MemoryScope | None = None,
        min_importance: float | None = None,
        max_results: int | None = None,
    ) -> list[MemoryUnit]:
        """An argument overrides a `RecallQuery`'s field. `max_results` defaults to the config's."""
        config = self.config
        if not isinstance(query, RecallQuery):
            query = RecallQuery(
                query,
                config.default_agent_id,
                config.default_token_budget,
                max_results=config.max_results_per_store,
            )
        given: dict[str, Any] = {
            "agent_id": agent_id,
            "token_budget": token_budget,
            "memory_types": memory_types,
            "scope_filter": scope_filter,
            "min_importance": min_importance,
            "max_results": max_results,
        }
        checks.text(query.query, "query")
        changes = {name: value for name, value in given.items() if value is not None}
        return retrieval.recall(self._agents, replace(query, **changes))[0]

    def get_context(
        self,
        agent_id: str | None = None,
        level: int = 2,
        task_hint: str | None = None,
        token_budget: int | None = None,
        identity: str | None = None,
    ) -> ContextResponse:
        """No memory is in two tiers. Without a `task_hint` to search for, it ends at L1."""
        agent = self._agents.name(agent_id)
        budget = self.config.default_token_budget if token_budget is None else token_budget
        return retrieval.context(
            self._agents,
            agent,
            checks.integer(level, "level", 0, 3),
            None if task_hint in (None, "") else checks.text(task_hint, "task_hint"),
            checks.integer(budget, "token_budget", 0, retrieval.MAX_BUDGET),
            f"Agent: {agent}" if identity is None else checks.text(identity, "identity"),
        )

    def learn(
        self,
        subject: str,
        predicate: str,
        object: str,
        agent_id: str | None = None,
        confidence: float = 1.0,
        valid_from: datetime | None = None,
        source_episodes: Sequence[str] | None = None,
    ) -> str:
        triple = SemanticTriple(
            subject,
            predicate,
            object,
            self._agents.name(agent_id),
            confidence,
            valid_from=_shared.now(self.memory) if valid_from is None else valid_from,
            source_episodes=_listed(source_episodes, "source_episodes"),
        )
        return self.semantic.add_triple(triple)

    def query_knowledge(self, entity: str, depth: int = 1, active_only: bool = True) -> list[SemanticTriple]:
        """Over all agents' facts. `semantic.query_entity` can keep to one agent's."""
        return self.semantic.query_entity(entity, depth, active_only)

    def learn_procedure(
        self,
        name: str,
        steps: Sequence[Mapping[str, Any]],
        agent_id: str | None = None,
        description: str = "",
        success_rate: float = 1.0,
        source_episodes: Sequence[str] | None = None,
        applicable_contexts: Sequence[str] | None = None,
    ) -> str:
        procedure = ProcedureTemplate(
            name,
            description,
            _listed(steps, "steps"),
            self._agents.name(agent_id),
            success_rate=success_rate,
            source_episodes=_listed(source_episodes, "source_episodes"),
            applicable_contexts=_listed(applicable_contexts, "applicable_contexts"),
        )
        return self.procedural.add(procedure)

    def register_schema(self, schema: MetadataSchema) -> None:
        self.schema_registry.register(schema)

    def get_schema(self, agent_id: str) -> MetadataSchema | None:
        return self.schema_registry.get(agent_id)

    def list_schemas(self) -> list[MetadataSchema]:
        return self.schema_registry.list_schemas()

    def migrate_schema(self, migration: SchemaMigration) -> MetadataSchema:
        return SchemaMigrator(self.schema_registry).apply(migration)


def _listed(values: object, name: str) -> list[Any]:
    return [] if values is None else checks.items(values, name)


def _require_dimensions(encoder: Any, dimensions: int) -> None:
    """The lexical encoder has none, so it takes only the default."""
    name, model = encoders.choose(encoder)
    real = MINILM_DIMENSIONS if model is None or name == MINILM else len(EncodingWorker(model).embed_cue("a"))
    if real != dimensions:
        raise InvalidInputError(
            f"embedding_dim is {dimensions}, but for the encoder {name!r} it must be {real}"
        )
