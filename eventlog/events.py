"""The event types, and how each maps to a row's content columns.

A field named `text` or `blob` has a column of its own; the others go into `payload` as JSON, where
None is left out. To change a type's fields or their meaning, raise its `version` and add a step to its
`upgrade`. Nothing else reads an older version.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from pydantic_core import from_json

from mnemolog.eventlog.bulk import PickledAsFields, to_json
from mnemolog.eventlog.errors import DamagedLogError, SchemaMismatchError
from mnemolog.eventlog.rows import Row


class Lineage(IntEnum):
    """How an event depends on the events that its envelope names as sources."""

    NEEDS_ALL = 0  # it goes when any source goes
    NEEDS_ONE = 1  # it survives on its remaining evidence


EVENT_TYPES: dict[str, type["Event"]] = {}

# The kinds of clock. A time from one kind says nothing about a time from another.
WALL_CLOCK, CUSTOM_CLOCK, UNKNOWN_CLOCK = "wall", "custom", "unknown"


class Event(PickledAsFields):
    __slots__ = ()
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    lineage: ClassVar[Lineage] = Lineage.NEEDS_ALL
    references: ClassVar[tuple[str, ...]] = ()  # the fields that hold ids of other events

    def __init_subclass__(cls) -> None:
        EVENT_TYPES[cls.kind] = cls

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields of an event of `version`, as the next version has them."""
        raise DamagedLogError(f"the log holds a {cls.kind!r} event of version {version}, which never existed")


# Events of a partition's log.


@dataclass(slots=True)
class ScopeNamed(Event):
    """The name behind an opaque scope id, written with the scope's first event."""

    kind = "scope_named"
    text: str
    space: str | None = None  # "team" or "organisation", for a shared scope


@dataclass(slots=True)
class Observed(Event):
    """An episode. Its sources are the episodes that the caller derived it from."""

    kind = "observed"
    text: str
    at: int
    source: str | None = None
    session: str | None = None
    speaker: str | None = None
    trace_id: str | None = None
    confidence: float | None = None
    metadata: dict[str, Any] | None = None
    extract_later: bool | None = None  # or else its facts, if any, are in the same commit
    session_only: bool | None = None
    importance: float | None = None
    tags: list[str] | None = None


@dataclass(slots=True)
class Encoded(Event):
    """What a model made of its one source: int8 vectors, one for each chunk, end to end."""

    kind = "encoded"
    encoder: str
    dimensions: int
    blob: bytes


@dataclass(slots=True)
class MediaAttached(Event):
    """One track of its source episode. A caption, and a latent that the caller gave, have no file."""

    kind = "media_attached"
    modality: str
    file: tuple[str, int, str] | None = None  # key, size, SHA-256
    info: dict[str, Any] | None = None


@dataclass(slots=True)
class MediaEncoded(Event):
    """What a model made of the track that is its source: int8 vectors, one for each window, end to end."""

    kind = "media_encoded"
    encoder: str
    dimensions: int
    blob: bytes


@dataclass(slots=True)
class MediaDiscarded(Event):
    """Files that no track named when a sweep found them. From here on none may."""

    kind = "media_discarded"
    keys: list[str]


@dataclass(slots=True)
class Superseded(Event):
    """The second source replaces the first."""

    kind = "superseded"


@dataclass(slots=True)
class Annotated(Event):
    """Changes to its source episode. `decay` is the share that it takes off the importance."""

    kind = "annotated"
    importance: float | None = None
    decay: float | None = None
    tags: list[str] | None = None
    remove_tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    remove_metadata: list[str] | None = None


@dataclass(slots=True)
class EpisodesUsed(Event):
    kind = "episodes_used"
    lineage = Lineage.NEEDS_ONE


@dataclass(slots=True)
class Linked(Event):
    """From its first source to its second."""

    kind = "linked"
    relation: str
    strength: float


@dataclass(slots=True)
class OutcomeRecorded(Event):
    """How acting on its source episode went. `text` is a note."""

    kind = "outcome_recorded"
    score: float
    text: str | None = None
    metadata: dict[str, Any] | None = None


@dataclass(slots=True)
class SchemaRegistered(Event):
    kind = "schema_registered"
    name: str
    fields: list[dict[str, Any]]
    first_version: int  # if the scope has no schema yet


@dataclass(slots=True)
class SchemaMigrated(Event):
    """Its source made the schema that it changes. A backfill applies to every earlier episode."""

    kind = "schema_migrated"
    from_version: int
    to_version: int
    changes: list[dict[str, Any]]
    description: str
    backfill: bool


@dataclass(slots=True)
class Learned(Event):
    """One assertion of a fact, repeated or not. Its sources are its evidence.

    A predicate that starts with `not_` denies the one without.
    """

    kind = "learned"
    lineage = Lineage.NEEDS_ONE
    subject: str
    predicate: str
    object: str | float | bool
    valid_from: int
    supersede: bool
    confidence: float
    object_is_time: bool | None = None
    valid_until: int | None = None
    source: str | None = None
    session: str | None = None
    extractor: str | None = None  # what read it from its one source, if the caller did not state it


@dataclass(slots=True)
class Mentioned(Event):
    """The concepts and days that its source names; or, with no source, a caller's definition."""

    kind = "mentioned"
    concepts: list[tuple[str, str, list[str]]]  # name, type, aliases
    dates: list[int] | None = None
    extractor: str | None = None


@dataclass(slots=True)
class Extracted(Event):
    """The background extractor is done with these episodes, whether or not it found anything."""

    kind = "extracted"
    references = ("episodes",)
    episodes: list[int]


@dataclass(slots=True)
class FactUsed(Event):
    """A recall returned the fact that these assertions make, on the day that starts at `day`."""

    kind = "fact_used"
    lineage = Lineage.NEEDS_ONE
    day: int


@dataclass(slots=True)
class Consolidated(Event):
    """An epoch that ends here, if `manual`, or else begins here and ends at `at`.

    What it finds is worked out from what survives, so it holds only the rules.
    """

    kind = "consolidated"
    at: int
    manual: bool
    min_evidence: int
    belief_threshold: int
    decay_after: int
    self_vector_alpha: float


@dataclass(slots=True)
class BeliefAsserted(Event):
    """`text` is the claim, and the sources are its first evidence."""

    kind = "belief_asserted"
    lineage = Lineage.NEEDS_ONE
    text: str
    confidence: float
    valid_from: int
    valid_until: int | None = None
    subject: str | None = None
    predicate: str | None = None
    object: str | float | bool | None = None
    object_is_time: bool | None = None
    source: str | None = None
    session: str | None = None
    trace_id: str | None = None
    metadata: dict[str, Any] | None = None
    extractor: str | None = None


@dataclass(slots=True)
class EvidenceJudged(Event):
    """What its source episode means for the belief that any of the events in `belief` gives rise to."""

    kind = "evidence_judged"
    references = ("belief",)
    belief: list[int]
    stance: str
    judge: str  # "caller", "rules" or "llm"
    model: str | None = None


@dataclass(slots=True)
class BeliefWithdrawn(Event):
    """`text` is the reason, and the sources are the events that give rise to the belief."""

    kind = "belief_withdrawn"
    lineage = Lineage.NEEDS_ONE
    text: str


@dataclass(slots=True)
class GoalSet(Event):
    """Its source, if it has one, is its parent."""

    kind = "goal_set"
    text: str
    criteria: list[tuple[str, bool]]
    deadline: int | None = None
    source: str | None = None
    session: str | None = None
    trace_id: str | None = None
    metadata: dict[str, Any] | None = None


@dataclass(slots=True)
class GoalRevised(Event):
    """Changes the goal that is its first source. A second source is the new parent."""

    kind = "goal_revised"
    references = ("evidence",)
    text: str | None = None
    criteria: list[tuple[str, bool]] | None = None
    deadline: int | None = None
    clear_deadline: bool | None = None
    clear_parent: bool | None = None
    state: str | None = None
    reason: str | None = None
    evidence: list[int] | None = None  # not sources: the goal stays completed if they are unlearned


@dataclass(slots=True)
class ProcedureObserved(Event):
    kind = "procedure_observed"
    name: str
    description: str
    steps: list[dict[str, Any]]
    contexts: list[str]
    source: str | None = None
    session: str | None = None
    trace_id: str | None = None
    metadata: dict[str, Any] | None = None


@dataclass(slots=True)
class ProcedureExecuted(Event):
    kind = "procedure_executed"
    success: bool
    duration_ms: float
    steps: list[dict[str, Any]]
    error: str | None = None


@dataclass(slots=True)
class Sensed(Event):
    """A sensory frame. Its sources are the episode that it became, or those that it repeats."""

    kind = "sensed"
    text: str
    at: int
    surprise: float
    promoted: bool
    source: str | None = None
    session: str | None = None
    speaker: str | None = None
    modality: str | None = None  # unless it is text


@dataclass(slots=True)
class ContextSet(Event):
    kind = "context_set"
    session: str
    key: str
    expires_at: int
    value: Any = None


@dataclass(slots=True)
class ContextCleared(Event):
    """Ends one key, whose values are its sources. `episode` is what the last became, if it was committed."""

    kind = "context_cleared"
    lineage = Lineage.NEEDS_ONE
    references = ("episode",)
    episode: int | None = None


@dataclass(slots=True)
class AttentionTraced(Event):
    """A recall's query, and a row of figures for each source, which are its candidates."""

    kind = "attention_traced"
    references = ("goals",)
    recall_id: int
    query: dict[str, Any]
    candidates: list[list[Any]]
    goals: list[int]
    considered: int
    session: str | None = None


@dataclass(slots=True)
class Erased(Event):
    """Which of this log's events lose their content to a purge.

    It is also a fence: whoever writes after it has read it, and so knows of the unlearn.
    """

    kind = "erased"
    references = ("events",)
    audit_id: int
    events: list[int]


# Events of the control log.


@dataclass(slots=True)
class StoreCreated(Event):
    """Its time is where the intervals of automatic consolidation are counted from."""

    kind = "store_created"


@dataclass(slots=True)
class PolicyChanged(Event):
    """New values for some of the options that the store keeps. Durations are in microseconds."""

    kind = "policy_changed"
    options: dict[str, Any]


@dataclass(slots=True)
class MembershipChanged(Event):
    """A scope joins or leaves a shared scope. The member "" is every scope."""

    kind = "membership_changed"
    member: str
    shared: str
    joined: bool


@dataclass(slots=True)
class EncoderChosen(Event):
    kind = "encoder_chosen"
    name: str
    role: str | None = None  # of a media encoder
    details: dict[str, Any] | None = None  # the rest of its `EncoderConfig`


@dataclass(slots=True)
class Unlearned(Event):
    """The permanent part of an unlearn. Its id is the audit id."""

    kind = "unlearned"
    version = 2
    references = ("events", "suppressed")
    target_kind: str
    scopes: list[str]
    events: list[int]  # those the target selects; what derives from them follows by lineage
    counts: dict[str, int]
    reason: str
    expires_at: int
    clock: str  # the kind that `expires_at` is a time of
    requested_by: str | None = None
    suppressed: list[int] | None = None  # assertions that stay, but may give rise to no belief
    copies: list[int] | None = None  # the `copy_taken` events whose location names the target

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 did not record its clock."""
        return {**fields, "clock": UNKNOWN_CLOCK}


@dataclass(slots=True)
class WindowRestarted(Event):
    """An unlearn whose clock is unknown gets a whole window on a known one."""

    kind = "window_restarted"
    audit_id: int
    expires_at: int
    clock: str


@dataclass(slots=True)
class UnlearnTargeted(Event):
    """The erasable part of an unlearn: what its target spelled out. Its source is the unlearn."""

    kind = "unlearn_targeted"
    value: Any


@dataclass(slots=True)
class UnlearnExtended(Event):
    """Episodes that were derived from an unlearn's selection while it was being made."""

    kind = "unlearn_extended"
    references = ("events",)
    audit_id: int
    scopes: list[str]
    events: list[int]
    counts: dict[str, int]


@dataclass(slots=True)
class LineageShared(Event):
    """From here on, this partition may hold episodes that derive from another scope's."""

    kind = "lineage_shared"
    partition: int


@dataclass(slots=True)
class BamsScored(Event):
    """The result of a replay into a scratch store. Nothing of the stimulus or of any scope is in it."""

    kind = "bams_scored"
    overall: float
    p_value: float
    per_network: dict[str, float]
    ground_truth: str
    encoder: str


@dataclass(slots=True)
class BrainCalibrated(Event):
    """A surprise threshold, fitted to brain data. The latest is the store's."""

    kind = "brain_calibrated"
    theta_brain: float
    calibration_dataset: str
    neural_threshold_sigma: float
    pearson_correlation: float
    p_value: float
    fit_correlation: float
    encoder: str
    tribe_version: str | None = None
    tribe_weights_sha: str | None = None


@dataclass(slots=True)
class CopyTaken(Event):
    """A fork or an export was made. No purge of this store reaches it."""

    kind = "copy_taken"
    form: str  # "fork" or "export"
    location: str
    position: dict[str, int]  # the last sequence number that was copied from each log
    store_id: str | None = None  # of a fork


@dataclass(slots=True)
class CopyRedacted(Event):
    """The `copy_taken` event `copy` loses its content to a purge. This is what stays of it."""

    kind = "copy_redacted"
    audit_id: int
    copy: int
    form: str
    store_id: str | None = None


@dataclass(slots=True)
class Restored(Event):
    kind = "restored"
    audit_id: int


@dataclass(slots=True)
class PurgeStarted(Event):
    """From here on the unlearn cannot be restored, even if a crash interrupts the purge."""

    kind = "purge_started"
    audit_id: int


@dataclass(slots=True)
class PurgeFinished(Event):
    kind = "purge_finished"
    audit_id: int
    events_erased: int


def to_content(event: Event) -> tuple[str | None, str, bytes | None]:
    """An event's `text`, `payload` and `blob`."""
    names: tuple[str, ...] = event.__slots__
    fields = {name: value for name in names if (value := getattr(event, name)) is not None}
    text, blob = fields.pop("text", None), fields.pop("blob", None)
    return text, to_json(fields), blob


def type_of(kind: str, version: int) -> type[Event]:
    event_type = EVENT_TYPES.get(kind)
    if event_type is None or version > event_type.version:
        raise SchemaMismatchError(
            f"the log holds a {kind!r} event of version {version}, which this release does not know; "
            "upgrade Mnemolog"
        )
    return event_type


def to_event(row: Row) -> Event | None:
    """The event in a row, upgraded to its type's current version, or None if its content was erased."""
    event_type = type_of(row.kind, row.version)
    if row.payload is None:
        return None
    fields = from_json(row.payload, cache_strings="keys")
    if row.text is not None:
        fields["text"] = row.text
    if row.blob is not None:
        fields["blob"] = row.blob
    if row.version != event_type.version:
        for version in range(row.version, event_type.version):
            fields = event_type.upgrade(version, fields)
    try:
        return event_type(**fields)
    except TypeError:
        if unknown := sorted(fields.keys() - set(event_type.__slots__)):
            raise SchemaMismatchError(
                f"the log holds a {row.kind!r} event with the field {unknown[0]!r:.60}, which this release "
                "does not know; upgrade Mnemolog"
            ) from None
        raise
