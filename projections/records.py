"""What a caller gets back about episodes and facts. These are made on demand, at the edge."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.triples import Triple, Value, triples_signature


class Modality(StrEnum):
    Text = "text"


@dataclass(frozen=True, slots=True)
class Provenance:
    source: str | None = None
    session_id: str | None = None
    trace_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Episode:
    id: int
    text: str
    speaker: str | None
    provenance: Provenance
    confidence: float
    t_valid_start: datetime
    t_valid_end: datetime | None
    t_tx_start: datetime
    t_tx_end: datetime | None  # when it was superseded
    superseded_by: int | None
    derived_from: list[int]
    triples: list[Triple]
    signature: HV | None  # of its triples, or else its gist
    gist_signature: HV | None  # None until it is encoded
    modalities: list[Modality]
    tombstoned_at: None = None  # an unlearned episode is never returned

    @property
    def session_id(self) -> str | None:
        return self.provenance.session_id


@dataclass(frozen=True, slots=True)
class Fact:
    """One period in which a statement held, with every assertion of it merged."""

    id: int  # of its earliest assertion
    subject: str
    predicate: str
    object: Value
    confidence: float
    t_valid_start: datetime
    t_valid_end: datetime | None
    t_tx_start: datetime
    last_referenced: datetime  # when it was last asserted
    superseded_by: int | None
    assertions: list[int]
    source_episodes: list[int]

    @property
    def evidence_count(self) -> int:
        return len(self.source_episodes)

    @property
    def triple(self) -> Triple:
        return Triple(self.subject, self.predicate, self.object, self.confidence)

    @property
    def signature(self) -> HV:
        return triples_signature([self.triple])
