"""What a recall returns."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from mnemolog.eventlog.bulk import PickledAsFields
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.records import DEFAULT_IMPORTANCE, Fact, Modality, Provenance, Visibility
from mnemolog.projections.search.query import Query, Tier

_TIERS = list(Tier)


@dataclass(frozen=True, slots=True)
class RecallMatch(PickledAsFields):
    """An episode that a recall found."""

    episode_id: int
    text: str
    confidence: float
    tier: Tier
    low_confidence: bool
    provenance: Provenance
    speaker: str | None
    t_valid_start: datetime
    score: float  # the fused score that sets the order; comparable within one recall only
    goal_biased: bool = False
    goal_bias: float = 0.0
    visibility: Visibility = Visibility.Private
    team: str | None = None
    modalities: list[Modality] = field(default_factory=lambda: [Modality.Text])
    media_offset_ms: int | None = None  # in a recall by media: where the closest part starts
    similarity: float = 0.0  # the cosine of its best chunk with the cue, as the signatures give it
    importance: float = DEFAULT_IMPORTANCE
    tags: list[str] = field(default_factory=list)
    outdated: bool = False  # what it says on the cue's subject has since been replaced or has ended


@dataclass(frozen=True, slots=True)
class SemanticMatch(PickledAsFields):
    """A fact that a recall found."""

    atom_id: int
    atom: Fact
    confidence: float


@dataclass(frozen=True, slots=True)
class BeliefMatch:
    """A belief that a recall found."""

    belief_id: int
    belief: Belief
    confidence: float


@dataclass(frozen=True, slots=True)
class AttentionCandidate:
    """An episode that a recall considered, with its scores and why it was kept or dropped."""

    episode_id: int
    similarity: float
    goal_bias: float
    recency_boost: float
    final_confidence: float
    retained: bool
    rejection_reason: str | None


@dataclass(frozen=True, slots=True)
class AttentionTrace:
    """The record of how one recall chose its matches."""

    id: int
    query: Query
    candidates: list[AttentionCandidate]  # the matches, and the best of those that were dropped
    goal_signature: HV | None
    recency_window: timedelta | None
    timestamp: datetime
    signatures_considered: int


@dataclass(frozen=True, slots=True)
class Recall(PickledAsFields):
    """The episodes, facts and beliefs that a recall found, best first."""

    matches: list[RecallMatch]
    semantic_atoms: list[SemanticMatch]
    tier_used: Tier  # the surest tier among the matches
    elapsed_ms: float = 0.0
    pending: int = 0  # episodes not yet encoded, which only their keywords could find
    beliefs: list[BeliefMatch] = field(default_factory=list)
    active_goals: list[int] = field(default_factory=list)
    attention_trace: AttentionTrace | None = None


def surest_tier(matches: list[RecallMatch]) -> Tier:
    return min((match.tier for match in matches), key=_TIERS.index, default=Tier.NearestNeighbor)
