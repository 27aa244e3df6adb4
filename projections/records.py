"""What a caller gets back about episodes and facts. These are made on demand, at the edge."""

import copy
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from mnemolog.eventlog import checks
from mnemolog.eventlog.bulk import PickledAsFields
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.episodic.media.records import MediaInfo, MultimodalSignatures
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.semantic.triples import NEGATION, Triple, Value, predicate_key, triples_signature

DEFAULT_IMPORTANCE = 0.5
_MAX_TAGS = 1024


class Modality(StrEnum):
    """The kind of content in an episode."""

    Text = "text"
    Image = "image"
    Audio = "audio"
    Video = "video"
    Multimodal = "multimodal"  # several of the others together


class Visibility(StrEnum):
    """Who recalls an episode."""

    Private = "private"  # its own scope
    Session = "session"  # its own scope, and only when the query names its session
    Team = "team"
    Organisation = "organisation"  # every scope of the store


@dataclass(frozen=True, slots=True)
class Provenance(PickledAsFields):
    """Where a memory came from, and whom it is about."""

    source: str | None = None
    session_id: str | None = None
    trace_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    subjects: list[str] = field(default_factory=list)


def provenance_of(event: Any) -> Provenance:
    """The provenance of an event that has its fields."""
    metadata, subjects = copy.deepcopy(event.metadata) or {}, list(event.subjects or ())
    return Provenance(event.source, event.session, event.trace_id, metadata, subjects)


def provenance_fields(provenance: object) -> dict[str, Any]:
    """The other way: a caller's provenance, checked, as an event's fields."""
    if not isinstance(provenance, Provenance):
        raise InvalidInputError(f"provenance must be a Provenance, not {type(provenance).__name__}")
    return {
        "source": checks.optional_label(provenance.source, "source"),
        "session": checks.optional_label(provenance.session_id, "session_id"),
        "trace_id": checks.optional_label(provenance.trace_id, "trace_id"),
        "metadata": checks.json_object(provenance.metadata, "metadata"),
        "subjects": checked_subjects(provenance.subjects),
    }


def checked_subjects(subjects: object) -> list[str] | None:
    """Distinct and in the order given, or None if there are none."""
    return list(checked_tags(subjects, "subjects")) or None


def checked_tags(tags: object, name: str) -> tuple[str, ...]:
    """Distinct, in the order given; None is none."""
    given = [] if tags is None else checks.items(tags, name)
    if len(given) > _MAX_TAGS:
        raise InvalidInputError(f"{name} has {len(given):,} items; the limit is {_MAX_TAGS:,}")
    return tuple(dict.fromkeys(checks.labels(given, name, f"an item of {name}")))


def checked_relation(relation: object, name: str) -> str:
    """The type of a link. SOLVES and solves are one."""
    return checks.label(relation, name).strip().lower()


class TimeRange(NamedTuple):
    """A period of time."""

    start: datetime
    end: datetime | None  # None while it lasts


@dataclass(frozen=True, slots=True)
class Episode:
    """One stored observation, with what was extracted and encoded from it."""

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
    signature: HV | None  # of its modalities, its triples, or else its gist
    gist_signature: HV | None  # None until it is encoded
    modalities: list[Modality]
    concepts: list[str]  # those that its text names
    dates: list[datetime]  # the days that its text refers to
    tombstoned_at: None = None  # an unlearned episode is never returned
    modality_signatures: MultimodalSignatures | None = None  # None for plain text
    media: list[MediaInfo] = field(default_factory=list)
    importance: float = DEFAULT_IMPORTANCE
    tags: list[str] = field(default_factory=list)
    outcome: float | None = None  # a moving average that starts at 0.5, in which the latest weighs 0.3
    uses: int = 0
    last_used: datetime | None = None

    @property
    def valid_time(self) -> TimeRange:
        """When it was true."""
        return TimeRange(self.t_valid_start, self.t_valid_end)

    @property
    def session_id(self) -> str | None:
        """The session in its provenance."""
        return self.provenance.session_id

    @property
    def subjects(self) -> list[str]:
        """Whom it is about, as its write said."""
        return self.provenance.subjects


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
    last_referenced: datetime  # when it was last asserted or, to the day, recalled as an atom
    superseded_by: int | None
    assertions: list[int]
    source_episodes: list[int]
    extracted: bool  # read from episodes only, and never stated through `learn`
    consolidated: bool = False  # enough episodes agree on it: it is a semantic atom

    @property
    def negated(self) -> bool:
        """Whether its predicate is a denial."""
        return predicate_key(self.predicate).startswith(NEGATION)

    @property
    def valid_time(self) -> TimeRange:
        """When it was true."""
        return TimeRange(self.t_valid_start, self.t_valid_end)

    def holds_at(self, moment: datetime) -> bool:
        """Whether its valid time includes this moment."""
        return self.t_valid_start <= moment and (self.t_valid_end is None or moment < self.t_valid_end)

    @property
    def evidence_count(self) -> int:
        """The number of episodes that support it."""
        return len(self.source_episodes)

    @property
    def triple(self) -> Triple:
        """Its subject, predicate, object and confidence."""
        return Triple(self.subject, self.predicate, self.object, self.confidence)

    @property
    def signature(self) -> HV:
        """The hypervector of its triple."""
        return triples_signature([self.triple])
