"""The event types. `event_fields` has the roles of their fields, and `event_base` their form in a row."""

from dataclasses import dataclass
from typing import Any

from mnemolog.eventlog.event_base import EVENT_TYPES as EVENT_TYPES
from mnemolog.eventlog.event_base import CallerEvent as CallerEvent
from mnemolog.eventlog.event_base import Event as Event
from mnemolog.eventlog.event_base import Lineage as Lineage
from mnemolog.eventlog.event_base import to_content as to_content
from mnemolog.eventlog.event_base import to_event as to_event
from mnemolog.eventlog.event_base import type_of as type_of
from mnemolog.eventlog.event_fields import (
    Content,
    EventIds,
    Names,
    Now,
    QueryFields,
    SchemaParts,
    ScopeIds,
    Steps,
    System,
    TargetIds,
    Title,
)

# The kinds of clock. A time from one kind says nothing about a time from another.
WALL_CLOCK, CUSTOM_CLOCK, SIMULATED_CLOCK, UNKNOWN_CLOCK = "wall", "custom", "simulated", "unknown"

# Events of a partition's log.


@dataclass(slots=True)
class ScopeNamed(Event):
    """The name behind an opaque scope id, written with the scope's first event."""

    kind = "scope_named"
    text: Title[str]
    space: System[str | None] = None  # "team" or "organisation", for a shared scope


@dataclass(slots=True)
class Observed(CallerEvent):
    """An episode. Its sources are the episodes that the caller derived it from."""

    kind = "observed"
    version = 2
    text: Title[str]
    at: Now
    source: Content[str | None] = None
    session: Content[str | None] = None
    speaker: Content[str | None] = None
    trace_id: Content[str | None] = None
    confidence: System[float | None] = None
    metadata: Content[dict[str, Any] | None] = None
    extract_later: System[bool | None] = None  # or else its facts, if any, are in the same commit
    session_only: System[bool | None] = None
    importance: System[float | None] = None
    tags: Content[list[str] | None] = None
    read_later: System[bool | None] = None  # by the reader, with the turns before it
    utc_offset_minutes: System[int | None] = None  # of `at` as it was given, unless that is 0
    subjects: Content[list[str] | None] = None  # whom it is about

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class Encoded(Event):
    """What a model made of its one source: int8 vectors, one for each chunk, end to end."""

    kind = "encoded"
    encoder: System[str]
    dimensions: System[int]
    blob: Content[bytes]


@dataclass(slots=True)
class MediaAttached(Event):
    """One track of its source episode. A caption, and a latent that the caller gave, have no file."""

    kind = "media_attached"
    modality: System[str]
    file: System[tuple[str, int, str] | None] = None  # key, size, SHA-256
    info: Content[dict[str, Any] | None] = None


@dataclass(slots=True)
class MediaEncoded(Event):
    """What a model made of the track that is its source: int8 vectors, one for each window, end to end."""

    kind = "media_encoded"
    encoder: System[str]
    dimensions: System[int]
    blob: Content[bytes]


@dataclass(slots=True)
class MediaDiscarded(Event):
    """Files that no track named when a sweep found them. From here on none may."""

    kind = "media_discarded"
    keys: System[list[str]]


@dataclass(slots=True)
class Superseded(CallerEvent):
    """The second source replaces the first."""

    kind = "superseded"
    expires = False


@dataclass(slots=True)
class Annotated(CallerEvent):
    """Changes to its source episode. `decay` is the share that it takes off the importance."""

    kind = "annotated"
    expires = False
    importance: System[float | None] = None
    decay: System[float | None] = None
    tags: Content[list[str] | None] = None
    remove_tags: Content[list[str] | None] = None
    metadata: Content[dict[str, Any] | None] = None
    remove_metadata: Content[list[str] | None] = None


@dataclass(slots=True)
class EpisodesUsed(CallerEvent):
    kind = "episodes_used"
    expires = False
    lineage = Lineage.NEEDS_ONE


@dataclass(slots=True)
class Linked(CallerEvent):
    """From its first source to its second."""

    kind = "linked"
    expires = False
    relation: Content[str]
    strength: System[float]


@dataclass(slots=True)
class OutcomeRecorded(CallerEvent):
    """How acting on its source episode went. `text` is a note."""

    kind = "outcome_recorded"
    expires = False
    score: System[float]
    text: Title[str | None] = None
    metadata: Content[dict[str, Any] | None] = None


@dataclass(slots=True)
class SchemaRegistered(CallerEvent):
    kind = "schema_registered"
    expires = False
    name: Title[str]
    fields: SchemaParts
    first_version: System[int]  # if the scope has no schema yet


@dataclass(slots=True)
class SchemaMigrated(CallerEvent):
    """Its source made the schema that it changes. A backfill applies to every earlier episode."""

    kind = "schema_migrated"
    expires = False
    from_version: System[int]
    to_version: System[int]
    changes: SchemaParts
    description: Content[str]
    backfill: System[bool]


@dataclass(slots=True)
class Learned(CallerEvent):
    """One assertion of a fact, repeated or not. Its sources are its evidence.

    A predicate that starts with `not_` denies the one without.
    """

    kind = "learned"
    version = 2
    lineage = Lineage.NEEDS_ONE
    subject: Content[str]
    predicate: Content[str]
    object: Content[str | float | bool]
    valid_from: Now
    supersede: System[bool]
    confidence: System[float]
    object_is_time: System[bool | None] = None
    valid_until: System[int | None] = None
    source: Content[str | None] = None
    session: Content[str | None] = None
    extractor: System[str | None] = None  # what read it from its one source, if the caller did not state it
    attribute: System[str | None] = None  # the reader's label, which tells a job from a diet under `is_a`
    change: System[str | None] = None  # "new", "also", "ended" or "ended-any", where the text says so
    subjects: Content[list[str] | None] = None

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class Mentioned(Event):
    """The concepts and days that its source names; or, with no source, a caller's definition."""

    kind = "mentioned"
    expires = True
    concepts: Names
    dates: System[list[int] | None] = None
    extractor: System[str | None] = None


@dataclass(slots=True)
class Extracted(Event):
    """The background extractor is done with these episodes, whether or not it found anything."""

    kind = "extracted"
    episodes: EventIds[list[int]]


@dataclass(slots=True)
class Read(Event):
    """The reader has read its first source after the others, nearest first. What it found cites this."""

    kind = "read"
    reader: System[str]
    has_statements: System[bool]  # by the reader or by the rules
    blob: Content[bytes | None] = None  # its answer vectors: int8, end to end


@dataclass(slots=True)
class ReadRequested(Event):
    """These episodes are to be read, again if need be."""

    kind = "read_requested"
    episodes: EventIds[list[int]]


@dataclass(slots=True)
class Judged(Event):
    """The consolidator's verdicts on its first source. The other sources are the assertions it compared."""

    kind = "judged"
    verdicts: System[list[tuple[int, int, str]]]  # the places of two of those, and what one does to the other


@dataclass(slots=True)
class Compared(Event):
    """The consolidator is done with these episodes, whether or not it had anything new to say."""

    kind = "compared"
    episodes: EventIds[list[int]]


@dataclass(slots=True)
class FactUsed(Event):
    """A recall returned the fact that these assertions make, on the day that starts at `day`."""

    kind = "fact_used"
    lineage = Lineage.NEEDS_ONE
    day: System[int]


@dataclass(slots=True)
class Consolidated(CallerEvent):
    """An epoch that ends here, if `manual`, or else begins here and ends at `at`.

    What it finds is worked out from what survives, so it holds only the rules.
    """

    kind = "consolidated"
    expires = False
    at: Now
    manual: System[bool]
    min_evidence: System[int]
    belief_threshold: System[int]
    decay_after: System[int]
    self_vector_alpha: System[float]


@dataclass(slots=True)
class BeliefAsserted(CallerEvent):
    """`text` is the claim, and the sources are its first evidence."""

    kind = "belief_asserted"
    lineage = Lineage.NEEDS_ONE
    text: Title[str]
    confidence: System[float]
    valid_from: Now
    valid_until: System[int | None] = None
    subject: Content[str | None] = None
    predicate: Content[str | None] = None
    object: Content[str | float | bool | None] = None
    object_is_time: System[bool | None] = None
    source: Content[str | None] = None
    session: Content[str | None] = None
    trace_id: Content[str | None] = None
    metadata: Content[dict[str, Any] | None] = None
    extractor: System[str | None] = None
    subjects: Content[list[str] | None] = None


@dataclass(slots=True)
class EvidenceJudged(CallerEvent):
    """What its source episode means for the belief that any of the events in `belief` gives rise to."""

    kind = "evidence_judged"
    expires = False
    belief: TargetIds[list[int]]
    stance: System[str]
    judge: System[str]  # "caller", "rules" or "llm"
    model: Content[str | None] = None


@dataclass(slots=True)
class BeliefWithdrawn(CallerEvent):
    """`text` is the reason, and the sources are the events that give rise to the belief."""

    kind = "belief_withdrawn"
    expires = False
    lineage = Lineage.NEEDS_ONE
    text: Title[str]


@dataclass(slots=True)
class GoalSet(CallerEvent):
    """Its source, if it has one, is its parent."""

    kind = "goal_set"
    text: Title[str]
    criteria: Content[list[tuple[str, bool]]]
    deadline: System[int | None] = None
    source: Content[str | None] = None
    session: Content[str | None] = None
    trace_id: Content[str | None] = None
    metadata: Content[dict[str, Any] | None] = None
    subjects: Content[list[str] | None] = None


@dataclass(slots=True)
class GoalRevised(CallerEvent):
    """Changes the goal that is its first source. A second source is the new parent."""

    kind = "goal_revised"
    expires = False
    text: Title[str | None] = None
    criteria: Content[list[tuple[str, bool]] | None] = None
    deadline: System[int | None] = None
    clear_deadline: System[bool | None] = None
    clear_parent: System[bool | None] = None
    state: System[str | None] = None
    reason: Content[str | None] = None
    evidence: EventIds[list[int] | None] = None  # not sources: the goal stays completed if they are unlearned


@dataclass(slots=True)
class ProcedureObserved(CallerEvent):
    kind = "procedure_observed"
    name: Title[str]
    description: Content[str]
    steps: Steps
    contexts: Content[list[str]]
    source: Content[str | None] = None
    session: Content[str | None] = None
    trace_id: Content[str | None] = None
    metadata: Content[dict[str, Any] | None] = None
    subjects: Content[list[str] | None] = None


@dataclass(slots=True)
class ProcedureExecuted(CallerEvent):
    kind = "procedure_executed"
    expires = False
    success: System[bool]
    duration_ms: System[float]
    steps: Steps
    error: Content[str | None] = None


@dataclass(slots=True)
class Sensed(CallerEvent):
    """A sensory frame. Its sources are the episode that it became, or those that it repeats."""

    kind = "sensed"
    text: Title[str]
    at: Now
    surprise: System[float]
    promoted: System[bool]
    source: Content[str | None] = None
    session: Content[str | None] = None
    speaker: Content[str | None] = None
    modality: System[str | None] = None  # unless it is text


@dataclass(slots=True)
class ContextSet(CallerEvent):
    kind = "context_set"
    session: Content[str]
    key: Title[str]
    expires_at: System[int]
    value: Content[Any] = None


@dataclass(slots=True)
class ContextCleared(CallerEvent):
    """Ends one key, whose values are its sources. `episode` is what the last became, if it was committed."""

    kind = "context_cleared"
    expires = False
    lineage = Lineage.NEEDS_ONE
    episode: EventIds[int | None] = None


@dataclass(slots=True)
class AttentionTraced(Event):
    """A recall's query, and a row of figures for each source, which are its candidates."""

    kind = "attention_traced"
    expires = True
    recall_id: System[int]
    query: QueryFields
    candidates: System[list[list[Any]]]
    goals: EventIds[list[int]]
    considered: System[int]
    session: Content[str | None] = None


@dataclass(slots=True)
class Erased(Event):
    """Which of this log's events lose their content to a purge.

    It is also a fence: whoever writes after it has read it, and so knows of the unlearn.
    """

    kind = "erased"
    audit_id: System[int]
    events: EventIds[list[int]]


@dataclass(slots=True)
class Flagged(Event):
    """Its source has a name that the `names_blocked` event `rule` lists."""

    kind = "flagged"
    rule: System[int]


# Events of the control log.


@dataclass(slots=True)
class StoreCreated(Event):
    """Its time is where the intervals of automatic consolidation are counted from."""

    kind = "store_created"


@dataclass(slots=True)
class PolicyChanged(Event):
    """New values for some of the options that the store keeps. Durations are in microseconds."""

    kind = "policy_changed"
    options: System[dict[str, Any]]


@dataclass(slots=True)
class ClockSet(Event):
    """From the first of these on, the store keeps the time: it is the latest one's `at`."""

    kind = "clock_set"
    at: System[int]


@dataclass(slots=True)
class MembershipChanged(Event):
    """A scope joins or leaves a shared scope. The member "" is every scope."""

    kind = "membership_changed"
    member: ScopeIds[str]
    shared: ScopeIds[str]
    joined: System[bool]


@dataclass(slots=True)
class EncoderChosen(Event):
    kind = "encoder_chosen"
    name: System[str]
    role: System[str | None] = None  # of a media encoder
    details: System[dict[str, Any] | None] = None  # the rest of its `EncoderConfig`


@dataclass(slots=True)
class Unlearned(Event):
    """The permanent part of an unlearn. Its id is the audit id."""

    kind = "unlearned"
    version = 2
    target_kind: System[str]
    scopes: ScopeIds[list[str]]
    events: EventIds[list[int]]  # those the target selects; what derives from them follows by lineage
    counts: System[dict[str, int]]
    reason: Content[str]
    expires_at: System[int]
    clock: System[str]  # the kind that `expires_at` is a time of
    requested_by: Content[str | None] = None
    suppressed: EventIds[list[int] | None] = None  # assertions that stay, but may give rise to no belief
    copies: System[list[int] | None] = None  # the `copy_taken` events whose location names the target
    principal: Content[str | None] = None
    commitment: System[str | None] = None  # a hash of the target, under a salt that only its receipt has

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 did not record its clock."""
        return {**fields, "clock": UNKNOWN_CLOCK}


@dataclass(slots=True)
class WindowRestarted(Event):
    """An unlearn whose clock is unknown gets a whole window on a known one."""

    kind = "window_restarted"
    audit_id: System[int]
    expires_at: System[int]
    clock: System[str]


@dataclass(slots=True)
class UnlearnTargeted(Event):
    """The erasable part of an unlearn: what its target spelled out. Its source is the unlearn."""

    kind = "unlearn_targeted"
    value: Content[Any] = None  # None for a what-if


@dataclass(slots=True)
class UnlearnExtended(Event):
    """More that an unlearn selects: a branch's own events, or episodes derived while it was being made."""

    kind = "unlearn_extended"
    version = 2
    audit_id: System[int]
    scopes: ScopeIds[list[str]]
    events: EventIds[list[int]]
    counts: System[dict[str, int]]
    suppressed: EventIds[list[int] | None] = None

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class LineageShared(Event):
    """From here on, this partition may hold episodes that derive from another scope's."""

    kind = "lineage_shared"
    partition: System[int]


@dataclass(slots=True)
class BamsScored(Event):
    """The result of a replay into a scratch store. Nothing of the stimulus or of any scope is in it."""

    kind = "bams_scored"
    overall: System[float]
    p_value: System[float]
    per_network: System[dict[str, float]]
    ground_truth: System[str]
    encoder: System[str]


@dataclass(slots=True)
class BrainCalibrated(Event):
    """A surprise threshold, fitted to brain data. The latest is the store's."""

    kind = "brain_calibrated"
    theta_brain: System[float]
    calibration_dataset: Content[str]
    neural_threshold_sigma: System[float]
    pearson_correlation: System[float]
    p_value: System[float]
    fit_correlation: System[float]
    encoder: System[str]
    tribe_version: System[str | None] = None
    tribe_weights_sha: System[str | None] = None


@dataclass(slots=True)
class CopyTaken(Event):
    """A fork or an export was made. No purge of this store reaches it."""

    kind = "copy_taken"
    version = 2
    form: System[str]  # "fork" or "export"
    location: Content[str]
    position: System[dict[str, int]]  # the last sequence number that was copied from each log
    store_id: System[str | None] = None  # of a fork
    principal: Content[str | None] = None

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class CheckpointMade(Event):
    """A name for a position, which in the control log is this event's own."""

    kind = "checkpoint_made"
    name: Content[str]
    position: System[dict[str, int]]  # the last sequence number of each partition that has events
    hashes: System[dict[str, str] | None] = None  # the chain hashes there; a copy has others


@dataclass(slots=True)
class CheckpointDropped(Event):
    kind = "checkpoint_dropped"
    checkpoint: System[int]


@dataclass(slots=True)
class BranchMade(Event):
    """A new line of history, whose id is this event's. It starts from the line that logs this."""

    kind = "branch_made"
    name: Content[str]
    position: System[dict[str, int]]  # the last sequence number that it shares of each log
    hashes: System[dict[str, str]]  # the partitions' chain hashes there
    at: System[int]  # the position's time
    principal: Content[str | None] = None


@dataclass(slots=True)
class BranchDropped(Event):
    kind = "branch_dropped"
    branch: System[int]
    principal: Content[str | None] = None


@dataclass(slots=True)
class LeftOut(Event):
    """In a copy, it keeps the place of a control event that means nothing there."""

    kind = "left_out"


@dataclass(slots=True)
class CopyRedacted(Event):
    """The `copy_taken` event `copy` loses its content to a purge. This is what stays of it."""

    kind = "copy_redacted"
    audit_id: System[int]
    copy: System[int]
    form: System[str]
    store_id: System[str | None] = None
    taken_by: Content[str | None] = None  # its principal


@dataclass(slots=True)
class Restored(Event):
    kind = "restored"
    version = 2
    audit_id: System[int]
    principal: Content[str | None] = None

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class PurgeStarted(Event):
    """From here on the unlearn cannot be restored, even if a crash interrupts the purge."""

    kind = "purge_started"
    version = 2
    audit_id: System[int]
    principal: Content[str | None] = None

    @classmethod
    def upgrade(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 2 only adds optional fields."""
        return fields if version == 1 else Event.upgrade(version, fields)


@dataclass(slots=True)
class PurgeFinished(Event):
    kind = "purge_finished"
    audit_id: System[int]
    events_erased: System[int]


@dataclass(slots=True)
class UnlearnApplied(Event):
    """This store is a copy, and has repeated its original's unlearn `audit_id` as its own `audit_ids`."""

    kind = "unlearn_applied"
    store_id: System[str]
    audit_id: System[int]
    request: System[str]  # a keyed hash of what the original's certificate says of that unlearn
    audit_ids: System[list[int]]  # none if the copy held nothing of it
    ledger_sha256: System[str | None] = None  # None if the original itself was read
    key_sha256: System[str | None] = None  # of the key that signed the ledger


@dataclass(slots=True)
class Disclosed(Event):
    """What is held about a person was exported. It does not say whom, or where to."""

    kind = "disclosed"
    items: System[int]
    principal: Content[str | None] = None


@dataclass(slots=True)
class BackupTaken(Event):
    """The store was backed up. It does not say where to."""

    kind = "backup_taken"
    principal: Content[str]


@dataclass(slots=True)
class HoldPlaced(Event):
    """No purge that starts from here on may remove `events`, or what the hold's target selects."""

    kind = "hold_placed"
    target_kind: System[str]
    events: EventIds[list[int]]  # those that the target selected when the hold was placed
    reason: Content[str]
    scopes: ScopeIds[list[str] | None] = None  # None is every scope, later ones too
    principal: Content[str | None] = None


@dataclass(slots=True)
class RetentionSet(Event):
    """What is older than `max_age` microseconds is to be unlearned. Its target has a `source`, or None."""

    kind = "retention_set"
    max_age: System[int]
    age_from: System[str]  # "stored" or "at"
    purge: System[bool]  # at once, and not when the window for restoring ends
    clock: System[str]  # the kind that measures the age
    reason: Content[str]
    scopes: ScopeIds[list[str] | None] = None
    principal: Content[str | None] = None


@dataclass(slots=True)
class NamesBlocked(Event):
    """Later writes may not have these names. Its target is their keyed hashes, each with its word count."""

    kind = "names_blocked"
    action: System[str]  # "refuse" or "flag"
    reason: Content[str]
    audit_id: System[int | None] = None  # of the unlearn whose restore would release it
    scopes: ScopeIds[list[str] | None] = None
    principal: Content[str | None] = None


@dataclass(slots=True)
class RuleTargeted(Event):
    """The erasable part of a hold, a retention rule or a block, which is its source."""

    kind = "rule_targeted"
    value: Content[Any] = None


@dataclass(slots=True)
class RuleReleased(Event):
    """The rule no longer applies, and its `rule_targeted` may lose its content."""

    kind = "rule_released"
    rule: System[int]
    reason: Content[str | None] = None
    principal: Content[str | None] = None
