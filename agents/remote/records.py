"""What a server returns.

Written by `make clients` from the server's OpenAPI schema. Do not edit.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """One line of the audit trail. It never says what the data was."""

    id: int
    at: datetime
    action: str
    principal: str | None
    about: int | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class AuditEntryPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[AuditEntry]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Belief:
    """Give `assert_belief` a claim and a prior confidence. The fields from `id` on are results."""

    claim: str
    confidence: float
    subject: str | None
    predicate: str | None
    object: str | int | float | bool | datetime | None
    evidence: list[int]
    contradictions: list[int]
    t_valid_start: datetime | None
    t_valid_end: datetime | None
    provenance: Provenance
    id: int | None
    revision_log: list[BeliefRevision]
    t_tx_start: datetime | None
    withdrawn_at: datetime | None
    withdrawal_reason: str | None


@dataclass(frozen=True, slots=True)
class BeliefChange:
    """One memory at the two times. It is null where it did not exist."""

    before: Belief | None
    after: Belief | None


@dataclass(frozen=True, slots=True)
class BeliefChangePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[BeliefChange]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class BeliefMatch:
    """A belief that a recall found."""

    belief_id: int
    belief: Belief
    confidence: float


@dataclass(frozen=True, slots=True)
class BeliefPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Belief]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class BeliefRevision:
    """One change in a belief's confidence, and its cause."""

    timestamp: datetime
    previous_confidence: float
    new_confidence: float
    triggering_evidence: int | None
    reason: str
    llm_used: bool
    llm_model: str | None
    withdrawal: bool


@dataclass(frozen=True, slots=True)
class BeliefRevisionPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[BeliefRevision]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Caller:
    """The caller's key, and the operations that it may call. `keyless` while the store has no key."""

    key: Key
    keyless: bool
    operations: list[str]


@dataclass(frozen=True, slots=True)
class Certified:
    """A certificate: the document that `check_audit` reads, and the same as a page for people."""

    content_gone: bool
    warnings: list[str]
    document: dict[str, Any]
    html: str


@dataclass(frozen=True, slots=True)
class Concept:
    """A person, place or thing that the scope's memories name."""

    id: int
    canonical_name: str
    aliases: list[str]
    concept_type: ConceptType
    created_at: datetime
    mentions: int


@dataclass(frozen=True, slots=True)
class ConceptPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Concept]
    total: int
    next_offset: int | None


ConceptType = Literal["person", "place", "organisation", "thing", "event", "other"]


@dataclass(frozen=True, slots=True)
class ConsolidationReport:
    """What was found since the scope's last `consolidate()`, automatic epochs included."""

    episodes_scanned: int
    atoms_created: int
    beliefs_promoted: int
    contradictions: int
    atoms_decayed: int
    self_vector_drift: int
    elapsed_ms: float


@dataclass(frozen=True, slots=True)
class Context:
    """Memories packed for a prompt. `text` is empty if nothing was found or nothing fits."""

    text: str
    token_count: int
    token_budget: int
    items: list[ContextItem]
    omitted: int
    low_confidence: bool

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class ContextItem:
    """One memory in a `Context`."""

    id: int
    kind: str
    text: str
    truncated: bool


@dataclass(frozen=True, slots=True)
class Contradiction:
    """A fact, and a later one that denied or replaced it."""

    earlier: Fact
    later: Fact
    kind: Literal["negated", "replaced"]
    detected_at: datetime


@dataclass(frozen=True, slots=True)
class ContradictionPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Contradiction]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Created:
    """The id of what was stored."""

    id: int


@dataclass(frozen=True, slots=True)
class CreatedBatch:
    """A batch's outcomes, in order. Each item stands alone."""

    items: list[CreatedItem]
    failed: int


@dataclass(frozen=True, slots=True)
class CreatedItem:
    """One item of a batch: its result, or else its error."""

    result: Created | None
    error: Error | None


@dataclass(frozen=True, slots=True)
class Differences:
    """What differs between two times. `limit` and `offset` apply to each list."""

    episodes: EpisodeChangePage
    facts: FactChangePage
    beliefs: BeliefChangePage
    goals: GoalChangePage


@dataclass(frozen=True, slots=True)
class Done:
    """The change is stored."""

    ok: bool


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
    t_tx_end: datetime | None
    superseded_by: int | None
    derived_from: list[int]
    triples: list[Triple]
    modalities: list[Modality]
    concepts: list[str]
    dates: list[datetime]
    media: list[MediaInfo]
    importance: float
    tags: list[str]
    outcome: float | None
    uses: int
    last_used: datetime | None


@dataclass(frozen=True, slots=True)
class EpisodeChange:
    """One memory at the two times. It is null where it did not exist."""

    before: Episode | None
    after: Episode | None


@dataclass(frozen=True, slots=True)
class EpisodeChangePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[EpisodeChange]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class EpisodePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Episode]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Episodes:
    """In the order that was asked for."""

    items: list[Episode]


@dataclass(frozen=True, slots=True)
class Erased:
    """The audit record, and what has arrived since the review. That was not erased."""

    unlearn: Unlearned
    arrived: list[Finding]


@dataclass(frozen=True, slots=True)
class Error:
    """Why a call failed."""

    type: ErrorType
    message: str


ErrorType = Literal[
    "invalid_input",
    "unauthenticated",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "timeout",
    "held",
    "blocked",
    "too_large",
    "rate_limited",
    "internal",
    "damaged",
    "overloaded",
    "commit_unknown",
    "unavailable",
]


@dataclass(frozen=True, slots=True)
class Explained:
    """A recall, and the reasons for each match, in the same order."""

    recall: Recall
    reasons: list[Reasons]


@dataclass(frozen=True, slots=True)
class Exported:
    """All that is held on the subject, as data and as a page for people."""

    document: dict[str, Any]
    html: str


@dataclass(frozen=True, slots=True)
class Fact:
    """One period in which a statement held, with every assertion of it merged."""

    id: int
    subject: str
    predicate: str
    object: str | int | float | bool | datetime
    confidence: float
    t_valid_start: datetime
    t_valid_end: datetime | None
    t_tx_start: datetime
    last_referenced: datetime
    superseded_by: int | None
    assertions: list[int]
    source_episodes: list[int]
    extracted: bool
    consolidated: bool


@dataclass(frozen=True, slots=True)
class FactChange:
    """One memory at the two times. It is null where it did not exist."""

    before: Fact | None
    after: Fact | None


@dataclass(frozen=True, slots=True)
class FactChangePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[FactChange]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class FactPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Fact]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class FailedJob:
    """Background work that failed. Its episode is stored, and found by id, time and keyword."""

    job: str
    episode_id: int
    error: str
    attempts: int


@dataclass(frozen=True, slots=True)
class Finding:
    """One memory that is, or may be, about the person or the topic."""

    id: int
    scope: str | None
    text: str
    why: str
    kind: str


@dataclass(frozen=True, slots=True)
class FlaggedWrite:
    """A write that has a name which a block lists."""

    id: int
    block_id: int
    scope: str | None
    at: datetime
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class FlaggedWritePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[FlaggedWrite]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Found:
    """A search and its findings, best first. It quotes them, so keep it as carefully as the store."""

    person: str | None
    topic: str | None
    aliases: list[str]
    scopes: list[str] | None
    limit: int
    certain: list[Finding]
    possible: list[Finding]
    pending: int
    branches: dict[str, list[Finding]]
    possible_in_branches: dict[str, list[Finding]]


@dataclass(frozen=True, slots=True)
class Goal:
    """Give `set_goal` the fields before `id`. The rest are results."""

    description: str
    parent_id: int | None
    success_criteria: list[SuccessCriterion]
    deadline: datetime | None
    provenance: Provenance
    id: int | None
    state: GoalState
    state_since: datetime | None
    state_reason: str | None
    evidence: list[int]
    overdue: bool
    created_at: datetime | None
    updated_at: datetime | None


@dataclass(frozen=True, slots=True)
class GoalChange:
    """One memory at the two times. It is null where it did not exist."""

    before: Goal | None
    after: Goal | None


@dataclass(frozen=True, slots=True)
class GoalChangePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[GoalChange]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class GoalPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Goal]
    total: int
    next_offset: int | None


GoalState = Literal["active", "paused", "completed", "abandoned"]


@dataclass(frozen=True, slots=True)
class Imported:
    """How far an import is. Only its last report is `done`."""

    done: bool
    episodes: int
    new: int
    file: str
    bytes_read: int
    files: int
    left_out: dict[str, int]
    warnings: list[str]
    failures: list[str]
    preview: list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Inspection:
    """What the charts of `mnemolog inspect` draw. The shape of `contents` may change between releases."""

    contents: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Key:
    """All about a key but its secret. A pattern is a name, or the start of names and then `*`."""

    id: str
    name: str | None
    role: Role
    scopes: list[str]
    teams: list[str]
    rate: int | None
    created_at: datetime | None
    revoked_at: datetime | None


@dataclass(frozen=True, slots=True)
class KeyPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Key]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Link:
    """Read as "`from_id` `relation` `to_id`": a fix solves a problem."""

    id: int
    from_id: int
    relation: str
    to_id: int
    strength: float
    at: datetime


@dataclass(frozen=True, slots=True)
class LinkPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Link]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class MediaInfo:
    """What decoding a file found. The fields that its modality lacks are None."""

    modality: str
    duration_ms: int | None
    frame_count: int | None
    fps: float | None
    width: int | None
    height: int | None
    sample_rate: int | None
    channels: int | None


Modality = Literal["text", "image", "audio", "video", "multimodal"]


@dataclass(frozen=True, slots=True)
class NamePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[str]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class NewKey:
    """`key` is the secret to send as a bearer token. It is never shown again."""

    key: str
    record: Key


@dataclass(frozen=True, slots=True)
class Now:
    """Where the store stands. A key for every scope can pass `position` as `at`."""

    position: str
    time: datetime


@dataclass(frozen=True, slots=True)
class Observed:
    """The episodes' ids, in order."""

    ids: list[int]


@dataclass(frozen=True, slots=True)
class OwnerStatus:
    """The status of one engine. It covers only the scopes that were used since it started."""

    name: str
    answering: bool
    node: str
    pid: int
    partitions: list[int]
    scopes_loaded: int
    memory_bytes: int
    memory_budget: int
    evictions: int
    process_bytes: int
    lag: dict[str, int]
    failed: list[FailedJob]
    host: str
    problem: str | None
    replaced: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    """What an unlearn would do now. `limit` and `offset` apply to both lists."""

    changes: PlannedChangePage
    left: PlannedChangePage


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """What an unlearn would do to one memory, and why."""

    scope: str | None
    kind: str
    id: int
    action: Literal["remove", "recompute", "leave"]
    why: str
    excerpt: str | None


@dataclass(frozen=True, slots=True)
class PlannedChangePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[PlannedChange]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Profile:
    """What holds now about one person. `text` is empty if nothing is known or nothing fits."""

    name: str
    text: str
    facts: list[Fact]
    token_count: int
    token_budget: int
    omitted: int

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a memory came from, and whom it is about."""

    source: str | None
    session_id: str | None
    trace_id: str | None
    metadata: dict[str, Any]
    subjects: list[str]


@dataclass(frozen=True, slots=True)
class Purged:
    """What a purge removed for good."""

    audit_id: int
    events_erased: int


@dataclass(frozen=True, slots=True)
class Reasons:
    """What ties one match to the cue. Its `similarity`, `goal_bias` and `outdated` tell the rest."""

    episode_id: int
    words: list[str]
    speaker_named: bool
    facts: list[Fact]
    beliefs: list[int]


@dataclass(frozen=True, slots=True)
class Recall:
    """The episodes, facts and beliefs that a recall found, best first."""

    matches: list[RecallMatch]
    semantic_atoms: list[SemanticMatch]
    tier_used: Tier
    elapsed_ms: float
    pending: int
    beliefs: list[BeliefMatch]
    active_goals: list[int]


@dataclass(frozen=True, slots=True)
class RecallBatch:
    """A batch's outcomes, in order. Each item stands alone."""

    items: list[RecallItem]
    failed: int


@dataclass(frozen=True, slots=True)
class RecallItem:
    """One item of a batch: its result, or else its error."""

    result: Recall | None
    error: Error | None


@dataclass(frozen=True, slots=True)
class RecallMatch:
    """An episode that a recall found."""

    episode_id: int
    text: str
    confidence: float
    tier: Tier
    low_confidence: bool
    provenance: Provenance
    speaker: str | None
    t_valid_start: datetime
    score: float
    goal_biased: bool
    goal_bias: float
    visibility: Visibility
    team: str | None
    modalities: list[Modality]
    media_offset_ms: int | None
    similarity: float
    importance: float
    tags: list[str]
    outdated: bool


@dataclass(frozen=True, slots=True)
class Removed:
    """What an unlearn hid when it was made."""

    events: int
    episodes: int
    facts: int
    beliefs: int


@dataclass(frozen=True, slots=True)
class RestoreReport:
    """What came back. Anything that another unlearn also covers stays hidden."""

    audit_id: int
    events_restored: int
    episodes_restored: int
    facts_restored: int
    lost_to_purges: int


@dataclass(frozen=True, slots=True)
class Retained:
    """What one retention rule found. `skipped` if it was made on another kind of clock."""

    rule_id: int
    expired: int
    held: int
    audit_ids: list[int]
    skipped: bool


@dataclass(frozen=True, slots=True)
class RetainedPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Retained]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class RevisionReport:
    """How `revise_belief` judged the evidence, and what that did to the belief."""

    belief_id: int
    stance: Stance
    judge: str
    previous_confidence: float
    new_confidence: float
    withdrawn: bool


Role = Literal["read", "write", "privacy", "admin"]


@dataclass(frozen=True, slots=True)
class Rule:
    """A hold, a retention rule or a block. The fields of the other kinds are null."""

    id: int
    kind: Literal["hold", "retention", "block"]
    reason: str
    principal: str | None
    at: datetime
    scopes: list[str] | None
    released_at: datetime | None
    released_by: str | None
    target_kind: str | None
    target: Any
    events_held: int | None
    purges_under_way: list[int] | None
    max_age_seconds: float | None
    source: str | None
    age_from: str | None
    purge: bool | None
    action: str | None


@dataclass(frozen=True, slots=True)
class RulePage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Rule]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class SemanticMatch:
    """A fact that a recall found."""

    atom_id: int
    atom: Fact
    confidence: float


Stance = Literal["supports", "contradicts", "unrelated"]


@dataclass(frozen=True, slots=True)
class Stats:
    """One scope's counts. Episodes and facts leave out what is unlearned."""

    scope: str
    encoder: str | None
    episodes: int
    facts: int
    events: int
    unlearned_events: int
    pending: int
    failed: list[FailedJob]


@dataclass(frozen=True, slots=True)
class StoreStatus:
    """The heads of a store's logs, and the state of each partition owner."""

    store_id: str
    location: str
    heads: dict[str, int]
    owners: list[OwnerStatus]
    avoided_hosts: dict[str, str]


@dataclass(frozen=True, slots=True)
class SuccessCriterion:
    """One condition for a goal to count as reached."""

    description: str
    met: bool


Tier = Literal["exact", "similarity", "gist", "nearest_neighbor"]


@dataclass(frozen=True, slots=True)
class Timeline:
    """`counts` has the episodes in each equal part of the time from `start` until just before `end`."""

    episodes: EpisodePage
    start: datetime | None
    end: datetime | None
    counts: list[int]


@dataclass(frozen=True, slots=True)
class Triple:
    """A statement. Its subject is a name, or the id of a concept in the scope to which it is given."""

    subject: str | int
    predicate: str
    object: str | int | float | bool | datetime
    confidence: float
    source_episode: int | None


@dataclass(frozen=True, slots=True)
class Unlearned:
    """An audit record. What tells of scopes beyond the key is null.

    Only the call that made the unlearn has the `receipt`: a document for the requester, which names the
    target and opens the certificate's commitment. It cannot be made again.
    """

    audit_id: int
    status: Literal["hidden", "restored", "purging", "purged"]
    target_kind: str
    target: Any
    reason: str | None
    requested_by: str | None
    principal: str | None
    at: datetime
    tombstone_expiry: datetime
    removed: Removed | None
    receipt: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class UnlearnedPage:
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[Unlearned]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class VerifyReport:
    """What `verify` found."""

    problems: list[str]
    events: int
    erased_events: int
    head_hash: str
    anchor: str | None


Visibility = Literal["private", "session", "team", "organisation"]
