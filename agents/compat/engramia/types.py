"""What Engramia's methods return."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

ReuseTier = Literal["duplicate", "adapt", "fresh"]


@dataclass(frozen=True, slots=True)
class LearnResult:
    stored: bool
    pattern_count: int
    pattern_key: str


@dataclass(frozen=True, slots=True)
class Pattern:
    task: str
    design: dict[str, Any]  # "code", and "output" if there was one
    success_score: float
    reuse_count: int = 0
    timestamp: float = field(default_factory=lambda: datetime.now(UTC).timestamp())  # in seconds since 1970


@dataclass(frozen=True, slots=True)
class Match:
    similarity: float
    effective_score: float | None
    reuse_tier: ReuseTier
    pattern_key: str
    pattern: Pattern


@dataclass(frozen=True, slots=True)
class EvalResult:
    median_score: float
    variance: float
    high_variance: bool
    feedback: str
    adversarial_detected: bool
    scores: list[float]  # lowest first


@dataclass(frozen=True, slots=True)
class Stage:
    """`design` and `pattern_key` are those of the pattern to reuse, and None for a fresh stage."""

    task: str
    reads: list[str]
    writes: list[str]
    reuse_tier: ReuseTier
    similarity: float
    design: dict[str, Any] | None
    pattern_key: str | None


@dataclass(frozen=True, slots=True)
class Pipeline:
    task: str
    stages: list[Stage]
    valid: bool
    contract_errors: list[str]


@dataclass(frozen=True, slots=True)
class Metrics:
    runs: int
    success_rate: float
    avg_eval_score: float | None
    pattern_count: int
    pipeline_reuse: int


@dataclass(frozen=True, slots=True)
class EvolutionResult:
    improved_prompt: str  # the current one, unless accepted
    accepted: bool
    reason: str
    changes: list[str]
    issues_addressed: list[str]


@dataclass(frozen=True, slots=True)
class FailureCluster:
    representative: str
    members: list[str]  # the distinct wordings
    total_count: int
    avg_score: float
