"""A belief as callers see it, and the formula for its confidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from mnemolog.projections.derived_fields import accepts_derived
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.records import Provenance
from mnemolog.projections.search.lexical import text_signature
from mnemolog.projections.semantic.triples import Triple, Value, triples_signature

WITHDRAWN_BELOW = 0.5
BY_RULES = "rules"  # the judge where there is neither a stance nor an LLM
_SUPPORT_ODDS = 2.0
_CONTRADICTION_ODDS = 3.0
_PRIOR_LIMIT = 0.99  # a prior of 0 or 1 would be deaf to evidence


class Stance(StrEnum):
    """How a piece of evidence bears on a belief."""

    Supports = "supports"
    Contradicts = "contradicts"
    Unrelated = "unrelated"


@dataclass(frozen=True, slots=True)
class BeliefRevision:
    """One change in a belief's confidence, and its cause."""

    timestamp: datetime
    previous_confidence: float
    new_confidence: float
    triggering_evidence: int | None
    reason: str
    llm_used: bool = False
    llm_model: str | None = None
    withdrawal: bool = False  # by the caller


@accepts_derived("signature", "t_tx_end")
@dataclass(frozen=True, slots=True)
class Belief:
    """Give `assert_belief` a claim and a prior confidence. The fields from `id` on are results."""

    claim: str
    confidence: float = 0.7
    subject: str | None = None
    predicate: str | None = None
    object: Value | None = None
    evidence: Sequence[int] = field(default_factory=list)
    contradictions: Sequence[int] = field(default_factory=list)
    t_valid_start: datetime | None = None
    t_valid_end: datetime | None = None
    provenance: Provenance = field(default_factory=Provenance)
    id: int | None = None
    revision_log: list[BeliefRevision] = field(default_factory=list)
    t_tx_start: datetime | None = None
    withdrawn_at: datetime | None = None
    withdrawal_reason: str | None = None

    @classmethod
    def new(cls, claim: str) -> Belief:
        """A belief in this claim, with the default confidence."""
        return cls(claim)

    def with_confidence(self, confidence: float) -> Belief:
        """A copy with this confidence."""
        return replace(self, confidence=confidence)

    def with_evidence(self, episodes: Sequence[int]) -> Belief:
        """A copy with these episodes as its evidence."""
        return replace(self, evidence=episodes)

    @property
    def t_tx_end(self) -> datetime | None:
        """Another name for `withdrawn_at`."""
        return self.withdrawn_at

    @property
    def triple(self) -> Triple | None:
        """Its subject, predicate and object, or None unless it has all three."""
        if self.subject is None or self.predicate is None or self.object is None:
            return None
        return Triple(self.subject, self.predicate, self.object)

    @property
    def signature(self) -> HV:
        """The hypervector of its triple, or of its claim if it has no triple."""
        return text_signature(self.claim) if self.triple is None else triples_signature([self.triple])


def confidence_of(prior: float, supporting: float, contradicting: float) -> float:
    """Each witness in favour doubles the odds, and each one against divides them by three."""
    if not supporting and not contradicting:
        return prior
    prior = min(max(prior, 1 - _PRIOR_LIMIT), _PRIOR_LIMIT)
    log_odds = math.log(prior / (1 - prior)) + supporting * math.log(_SUPPORT_ODDS)
    log_odds -= contradicting * math.log(_CONTRADICTION_ODDS)
    return round((1 + math.tanh(log_odds / 2)) / 2, 12)  # rounded, so that even odds are exactly 0.5
