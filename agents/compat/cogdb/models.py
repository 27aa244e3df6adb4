"""CogDB's records. They are plain values: changing one changes nothing in the store."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Self

from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError

_LATEST_RUN_WEIGHT = 0.3
_TIMES = frozenset({"created_at", "accessed_at", "updated_at", "valid_from", "valid_until"})


class MemoryType(StrEnum):
    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"


class MemoryScope(StrEnum):
    PRIVATE = "private"
    TEAM = "team"
    ORGANIZATION = "org"
    SESSION = "session"


def _now() -> datetime:
    return datetime.now(UTC)


def _new_id() -> str:
    return str(uuid.uuid4())


@dataclass
class _Record:
    def __post_init__(self) -> None:
        for name in _TIMES & vars(self).keys():
            setattr(self, name, times.optional_datetime(times.optional_micros(getattr(self, name), name)))

    def to_dict(self) -> dict[str, Any]:
        """JSON values, with times in ISO 8601."""
        return {name: _plain(value) for name, value in asdict(self).items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls(**data)
        except TypeError as error:
            raise InvalidInputError(f"this is not a {cls.__name__}: {error}") from None


def _plain(value: Any) -> Any:
    return (
        value.isoformat()
        if isinstance(value, datetime)
        else value.value
        if isinstance(value, StrEnum)
        else value
    )


@dataclass
class MemoryUnit(_Record):
    content: str
    memory_type: MemoryType
    agent_id: str
    importance: float = 0.5
    scope: MemoryScope = MemoryScope.PRIVATE
    id: str = field(default_factory=_new_id)
    embedding: list[float] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    created_at: datetime = field(default_factory=_now)
    accessed_at: datetime = field(default_factory=_now)
    access_count: int = 0
    decay_score: float = 1.0
    team_id: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.memory_type = checks.member(self.memory_type, "memory_type", MemoryType)
        self.scope = checks.member(self.scope, "scope", MemoryScope)
        self.importance = checks.fraction(self.importance, "importance")

    def touch(self) -> None:
        self.accessed_at, self.access_count = _now(), self.access_count + 1

    def effective_importance(self) -> float:
        return self.importance * self.decay_score


@dataclass
class SemanticTriple(_Record):
    subject: str
    predicate: str
    object: str
    agent_id: str
    confidence: float = 1.0
    id: str = field(default_factory=_new_id)
    valid_from: datetime = field(default_factory=_now)
    valid_until: datetime | None = None
    source_episodes: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.confidence = checks.fraction(self.confidence, "confidence")

    @property
    def is_active(self) -> bool:
        return self.valid_from <= (now := _now()) and (self.valid_until is None or now < self.valid_until)

    def supersede(self, new_triple: SemanticTriple) -> None:
        self.valid_until = _now()
        self.metadata["superseded_by"] = new_triple.id


@dataclass
class ProcedureStep(_Record):
    action: str
    tool: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    expected_output: str | None = None
    fallback_action: str | None = None


@dataclass
class ProcedureTemplate(_Record):
    name: str
    description: str
    steps: list[ProcedureStep]
    agent_id: str
    id: str = field(default_factory=_new_id)
    success_rate: float = 1.0
    execution_count: int = 0
    source_episodes: list[str] = field(default_factory=list)
    applicable_contexts: list[str] = field(default_factory=list)
    created_at: datetime = field(default_factory=_now)
    updated_at: datetime = field(default_factory=_now)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.steps = [_step(step) for step in checks.items(self.steps, "steps")]
        self.success_rate = checks.fraction(self.success_rate, "success_rate")

    def record_execution(self, success: bool) -> None:
        """In this copy only; `db.procedural.record_execution` stores it."""
        self.success_rate += _LATEST_RUN_WEIGHT * (checks.flag(success, "success") - self.success_rate)
        self.updated_at, self.execution_count = _now(), self.execution_count + 1


def _step(step: Any) -> ProcedureStep:
    if isinstance(step, Mapping):
        return ProcedureStep.from_dict({"action": step["tool"], **step} if "tool" in step else step)
    return checks.instance(step, "a step, unless a dict,", ProcedureStep)


@dataclass
class ContextResponse:
    level: int
    token_count: int
    token_budget: int
    identity: str = ""
    critical_facts: list[str] = field(default_factory=list)
    relevant_memories: list[MemoryUnit] = field(default_factory=list)
    deep_results: list[MemoryUnit] = field(default_factory=list)

    @property
    def budget_remaining(self) -> int:
        return max(0, self.token_budget - self.token_count)

    @property
    def utilization(self) -> float:
        return min(self.token_count / self.token_budget, 1.0) if self.token_budget else 0.0


@dataclass
class RecallQuery:
    """`CognitiveDB.recall` takes one in place of its arguments."""

    query: str
    agent_id: str
    token_budget: int = 1000
    memory_types: list[MemoryType] = field(default_factory=lambda: [MemoryType.EPISODIC, MemoryType.SEMANTIC])
    scope_filter: MemoryScope | None = None
    time_range_start: datetime | None = None
    time_range_end: datetime | None = None
    min_importance: float = 0.0
    max_results: int = 20
