// Written by `make clients` from the server's OpenAPI schema. Do not edit.

export interface About {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** Only what names this person or thing. */
  about?: string | null;
}

export interface AddKey {
  role: Role;
  /** Names, or the start of names and then `*`. */
  scopes: Array<string>;
  /** The teams that it may join, write to and list, as patterns too. */
  teams?: Array<string> | null;
  name?: string | null;
  /** Requests a second, if not the server's limit. Only a key for every scope may set it. */
  rate?: number | null;
}

export interface AddLink {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  from_id: number;
  relation: string;
  to_id: number;
  strength?: number;
}

export interface Annotate {
  importance?: number | null;
  tags?: Array<string> | null;
  remove_tags?: Array<string> | null;
  metadata?: Record<string, unknown> | null;
  remove_metadata?: Array<string> | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  id: number;
}

export interface ApplyRetention {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  dry_run?: boolean;
}

export interface Ask {
  /** Only this conversation. */
  session?: string | null;
  /** Conditions on the episodes' metadata. */
  metadata?: Record<string, unknown> | null;
  /** Only episodes with all of these. */
  tags?: Array<string> | null;
  any_tags?: Array<string> | null;
  min_importance?: number | null;
  relation?: string | null;
  linked_to?: number | null;
  /** Only what was true at this time. */
  as_of?: string | null;
  include_superseded?: boolean | null;
  /** The most episodes to return. */
  k?: number | null;
  /** Only what was known at this time. */
  transaction_as_of?: string | null;
  tier_floor?: Tier | null;
  min_confidence?: number | null;
  goal_bias_weight?: number | null;
  rerank?: boolean | null;
  /** A question, or a few words on the subject. */
  cue: string;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
}

export interface AskMany {
  queries: Array<ScopedCue>;
}

export interface AssertBelief {
  claim: string;
  confidence?: number | null;
  subject?: string | null;
  predicate?: string | null;
  object?: string | boolean | number | null;
  /** Episodes that support it. */
  evidence?: Array<number> | null;
  contradictions?: Array<number> | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
}

export interface Audit {
  audit_id: number;
}

/** One line of the audit trail. It never says what the data was. */
export interface AuditEntry {
  id: number;
  at: string;
  action: string;
  principal: string | null;
  about: number | null;
  reason: string | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface AuditEntryPage {
  items: Array<AuditEntry>;
  total: number;
  next_offset: number | null;
}

/** Give `assert_belief` a claim and a prior confidence. The fields from `id` on are results. */
export interface Belief {
  claim: string;
  confidence: number;
  subject: string | null;
  predicate: string | null;
  object: string | number | boolean | null;
  evidence: Array<number>;
  contradictions: Array<number>;
  t_valid_start: string | null;
  t_valid_end: string | null;
  provenance: Provenance;
  id: number | null;
  revision_log: Array<BeliefRevision>;
  t_tx_start: string | null;
  withdrawn_at: string | null;
  withdrawal_reason: string | null;
}

/** One memory at the two times. It is null where it did not exist. */
export interface BeliefChange {
  before: Belief | null;
  after: Belief | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface BeliefChangePage {
  items: Array<BeliefChange>;
  total: number;
  next_offset: number | null;
}

/** A belief that a recall found. */
export interface BeliefMatch {
  belief_id: number;
  belief: Belief;
  confidence: number;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface BeliefPage {
  items: Array<Belief>;
  total: number;
  next_offset: number | null;
}

/** One change in a belief's confidence, and its cause. */
export interface BeliefRevision {
  timestamp: string;
  previous_confidence: number;
  new_confidence: number;
  triggering_evidence: number | null;
  reason: string;
  llm_used: boolean;
  llm_model: string | null;
  withdrawal: boolean;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface BeliefRevisionPage {
  items: Array<BeliefRevision>;
  total: number;
  next_offset: number | null;
}

export interface Between {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** ISO 8601. Without a zone it is UTC. */
  start: string;
  /** ISO 8601. Without a zone it is UTC. */
  end: string;
  session?: string | null;
}

export interface BlockNames {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** It stays in the audit trail for ever, so keep the data out of it. */
  reason: string;
  /** The scopes that it covers. Without them it covers all, which needs a key with the pattern *. */
  scopes?: Array<string> | null;
  names: Array<string>;
  action?: "refuse" | "flag";
}

/** No arguments. */
export type Body = Record<string, never>;

/** Without `scope`, it is the scope that made the unlearn. */
export interface ByAudit {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  audit_id: number;
}

export interface ByFact {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  fact_id: number;
}

export interface ById {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  id: number;
}

export interface ByIds {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  ids: Array<number>;
}

export interface ByKey {
  id: string;
}

/** The caller's key, and the operations that it may call. `keyless` while the store has no key. */
export interface Caller {
  key: Key;
  keyless: boolean;
  operations: Array<string>;
}

/** A certificate: the document that `check_audit` reads, and the same as a page for people. */
export interface Certified {
  content_gone: boolean;
  warnings: Array<string>;
  document: Record<string, unknown>;
  html: string;
}

export interface Compare {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** An ISO 8601 time. */
  a: string;
  /** A later one; now if not given. */
  b?: string | null;
}

export interface CompleteGoal {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  id: number;
  /** Episodes that show it. */
  evidence?: Array<number> | null;
}

/** A person, place or thing that the scope's memories name. */
export interface Concept {
  id: number;
  canonical_name: string;
  aliases: Array<string>;
  concept_type: ConceptType;
  created_at: string;
  mentions: number;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface ConceptPage {
  items: Array<Concept>;
  total: number;
  next_offset: number | null;
}

/** What kind of thing a concept is. */
export type ConceptType = "person" | "place" | "organisation" | "thing" | "event" | "other";

/** What was found since the scope's last `consolidate()`, automatic epochs included. */
export interface ConsolidationReport {
  episodes_scanned: number;
  atoms_created: number;
  beliefs_promoted: number;
  contradictions: number;
  atoms_decayed: number;
  self_vector_drift: number;
  elapsed_ms: number;
}

/** Memories packed for a prompt. `text` is empty if nothing was found or nothing fits. */
export interface Context {
  text: string;
  token_count: number;
  token_budget: number;
  items: Array<ContextItem>;
  omitted: number;
  low_confidence: boolean;
}

/** One memory in a `Context`. */
export interface ContextItem {
  id: number;
  kind: string;
  text: string;
  truncated: boolean;
}

/** A fact, and a later one that denied or replaced it. */
export interface Contradiction {
  earlier: Fact;
  later: Fact;
  kind: "negated" | "replaced";
  detected_at: string;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface ContradictionPage {
  items: Array<Contradiction>;
  total: number;
  next_offset: number | null;
}

export interface Correct {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  fact_id: number;
  /** The right value. */
  object: string | boolean | number;
}

/** The id of what was stored. */
export interface Created {
  id: number;
}

/** A batch's outcomes, in order. Each item stands alone. */
export interface CreatedBatch {
  items: Array<CreatedItem>;
  failed: number;
}

/** One item of a batch: its result, or else its error. */
export interface CreatedItem {
  result: Created | null;
  error: Error | null;
}

export interface Criterion {
  description: string;
  met?: boolean;
}

/** What differs between two times. `limit` and `offset` apply to each list. */
export interface Differences {
  episodes: EpisodeChangePage;
  facts: FactChangePage;
  beliefs: BeliefChangePage;
  goals: GoalChangePage;
}

/** The change is stored. */
export interface Done {
  ok: boolean;
}

/** One stored observation, with what was extracted and encoded from it. */
export interface Episode {
  id: number;
  text: string;
  speaker: string | null;
  provenance: Provenance;
  confidence: number;
  t_valid_start: string;
  t_valid_end: string | null;
  t_tx_start: string;
  t_tx_end: string | null;
  superseded_by: number | null;
  derived_from: Array<number>;
  triples: Array<Triple>;
  modalities: Array<Modality>;
  concepts: Array<string>;
  dates: Array<string>;
  media: Array<MediaInfo>;
  importance: number;
  tags: Array<string>;
  outcome: number | null;
  uses: number;
  last_used: string | null;
}

/** One memory at the two times. It is null where it did not exist. */
export interface EpisodeChange {
  before: Episode | null;
  after: Episode | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface EpisodeChangePage {
  items: Array<EpisodeChange>;
  total: number;
  next_offset: number | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface EpisodePage {
  items: Array<Episode>;
  total: number;
  next_offset: number | null;
}

/** In the order that was asked for. */
export interface Episodes {
  items: Array<Episode>;
}

export interface Erase {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** What `privacy_find` returned. Its certain findings are taken. */
  found: Found;
  /** Possible findings to take too. */
  include?: Array<number>;
  /** Certain findings to leave. */
  exclude?: Array<number>;
  /** It stays in the audit record for ever, so keep the data out of it. */
  reason: string;
  requested_by?: string | null;
}

/** The audit record, and what has arrived since the review. That was not erased. */
export interface Erased {
  unlearn: Unlearned;
  arrived: Array<Finding>;
}

/** Why a call failed. */
export interface Error {
  type: ErrorType;
  message: string;
}

/** Each stands for one thing that the caller can do next. */
export type ErrorType = "invalid_input" | "unauthenticated" | "forbidden" | "not_found" | "method_not_allowed" | "timeout" | "held" | "blocked" | "too_large" | "rate_limited" | "internal" | "damaged" | "overloaded" | "commit_unknown" | "unavailable";

/** A recall, and the reasons for each match, in the same order. */
export interface Explained {
  recall: Recall;
  reasons: Array<Reasons>;
}

export interface Export {
  /** What `privacy_find` returned. Its certain findings are taken. */
  found: Found;
  /** Possible findings to take too. */
  include?: Array<number>;
  /** Certain findings to leave. */
  exclude?: Array<number>;
  /** Leave out the sentences that are only about other people. */
  redact?: boolean;
}

/** All that is held on the subject, as data and as a page for people. */
export interface Exported {
  document: Record<string, unknown>;
  html: string;
}

/** One period in which a statement held, with every assertion of it merged. */
export interface Fact {
  id: number;
  subject: string;
  predicate: string;
  object: string | number | boolean;
  confidence: number;
  t_valid_start: string;
  t_valid_end: string | null;
  t_tx_start: string;
  last_referenced: string;
  superseded_by: number | null;
  assertions: Array<number>;
  source_episodes: Array<number>;
  extracted: boolean;
  consolidated: boolean;
}

/** One memory at the two times. It is null where it did not exist. */
export interface FactChange {
  before: Fact | null;
  after: Fact | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface FactChangePage {
  items: Array<FactChange>;
  total: number;
  next_offset: number | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface FactPage {
  items: Array<Fact>;
  total: number;
  next_offset: number | null;
}

/** Background work that failed. Its episode is stored, and found by id, time and keyword. */
export interface FailedJob {
  job: string;
  episode_id: number;
  error: string;
  attempts: number;
}

/** The body of every reply whose status is 400 or above. */
export interface Failure {
  error: Error;
}

export interface Find {
  /** Give this or `topic`. */
  person?: string | null;
  topic?: string | null;
  /** The person's other names, addresses and numbers. */
  aliases?: Array<string> | null;
  /** Of a topic's possible findings. */
  limit?: number | null;
  /** Where to look, if not in every scope that the key reaches. */
  scopes?: Array<string> | null;
}

/** One memory that is, or may be, about the person or the topic. */
export interface Finding {
  id: number;
  scope: string | null;
  text: string;
  why: string;
  kind: string;
}

/** A write that has a name which a block lists. */
export interface FlaggedWrite {
  id: number;
  block_id: number;
  scope: string | null;
  at: string;
  kind: string;
  text: string;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface FlaggedWritePage {
  items: Array<FlaggedWrite>;
  total: number;
  next_offset: number | null;
}

/** A search and its findings, best first. It quotes them, so keep it as carefully as the store. */
export interface Found {
  person: string | null;
  topic: string | null;
  aliases: Array<string>;
  scopes: Array<string> | null;
  limit: number;
  certain: Array<Finding>;
  possible: Array<Finding>;
  pending: number;
  branches: Record<string, Array<Finding>>;
  possible_in_branches: Record<string, Array<Finding>>;
}

export interface GetContext {
  /** Only this conversation. */
  session?: string | null;
  /** Conditions on the episodes' metadata. */
  metadata?: Record<string, unknown> | null;
  /** Only episodes with all of these. */
  tags?: Array<string> | null;
  any_tags?: Array<string> | null;
  min_importance?: number | null;
  relation?: string | null;
  linked_to?: number | null;
  /** Only what was true at this time. */
  as_of?: string | null;
  include_superseded?: boolean | null;
  /** The most episodes to return. */
  k?: number | null;
  /** Only what was known at this time. */
  transaction_as_of?: string | null;
  tier_floor?: Tier | null;
  min_confidence?: number | null;
  goal_bias_weight?: number | null;
  rerank?: boolean | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** A question. Without one: the user's profile, the active goals, and the most important episodes. */
  cue?: string | null;
  token_budget?: number;
  /** Shorter lines than JSON objects. */
  compact?: boolean;
}

export interface GetProfile {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** Of the user, if not given. */
  name?: string | null;
  token_budget?: number;
}

export interface GetTimeline {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** Only episodes that have each of these in their text, speaker, source or session, in any letter case. */
  words?: string;
  start?: string | null;
  /** Included. A date means that whole day. */
  end?: string | null;
  /** The most periods to count in. None is shorter than a second. */
  columns?: number;
}

/** Give `set_goal` the fields before `id`. The rest are results. */
export interface Goal {
  description: string;
  parent_id: number | null;
  success_criteria: Array<SuccessCriterion>;
  deadline: string | null;
  provenance: Provenance;
  id: number | null;
  state: GoalState;
  state_since: string | null;
  state_reason: string | null;
  evidence: Array<number>;
  overdue: boolean;
  created_at: string | null;
  updated_at: string | null;
}

/** One memory at the two times. It is null where it did not exist. */
export interface GoalChange {
  before: Goal | null;
  after: Goal | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface GoalChangePage {
  items: Array<GoalChange>;
  total: number;
  next_offset: number | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface GoalPage {
  items: Array<Goal>;
  total: number;
  next_offset: number | null;
}

/** Where a goal stands. */
export type GoalState = "active" | "paused" | "completed" | "abandoned";

/** How far an import is. Only its last report is `done`. */
export interface Imported {
  done: boolean;
  episodes: number;
  new: number;
  file: string;
  bytes_read: number;
  files: number;
  left_out: Record<string, number>;
  warnings: Array<string>;
  failures: Array<string>;
  preview: Array<Record<string, unknown>>;
}

export interface InScope {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
}

/** The other fields are the flags of `mnemolog ingest`. */
export interface Ingest {
  skip_bad?: boolean | null;
  refuse_duplicates?: boolean | null;
  skip_speaker?: Array<string> | null;
  source?: string | null;
  session?: string | null;
  speaker?: string | null;
  tag?: Array<string> | null;
  text_column?: string | null;
  time_column?: string | null;
  speaker_column?: string | null;
  session_column?: string | null;
  source_column?: string | null;
  subjects_column?: string | null;
  keep?: Array<string> | null;
  drop?: Array<string> | null;
  date_order?: string | null;
  time_format?: string | null;
  timezone?: string | null;
  format?: string | null;
  encoding?: string | null;
  delimiter?: string | null;
  header?: string | null;
  decimal?: string | null;
  records_key?: string | null;
  split?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  dry_run?: boolean;
}

export interface Inspect {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** The newest so many are sent. */
  max_episodes?: number;
}

/** What the charts of `mnemolog inspect` draw. The shape of `contents` may change between releases. */
export interface Inspection {
  contents: Record<string, unknown>;
}

/** All about a key but its secret. A pattern is a name, or the start of names and then `*`. */
export interface Key {
  id: string;
  name: string | null;
  role: Role;
  scopes: Array<string>;
  teams: Array<string>;
  rate: number | null;
  created_at: string | null;
  revoked_at: string | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface KeyPage {
  items: Array<Key>;
  total: number;
  next_offset: number | null;
}

export interface Learn {
  subject: string;
  /** Such as lives_in or likes. */
  predicate: string;
  object: string | boolean | number;
  valid_from?: string | null;
  valid_until?: string | null;
  /** Its evidence. It goes when all of these are unlearned. */
  source_episodes?: Array<number> | null;
  confidence?: number | null;
  /** False keeps the subject's other values for this predicate. */
  supersede?: boolean | null;
  source?: string | null;
  session?: string | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
}

/** Read as "`from_id` `relation` `to_id`": a fix solves a problem. */
export interface Link {
  id: number;
  from_id: number;
  relation: string;
  to_id: number;
  strength: number;
  at: string;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface LinkPage {
  items: Array<Link>;
  total: number;
  next_offset: number | null;
}

export interface ListBeliefs {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** Only what names this person or thing. */
  about?: string | null;
  include_withdrawn?: boolean;
}

export interface ListById {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  id: number;
}

export interface ListEpisodes {
  /** Only this conversation. */
  session?: string | null;
  /** Conditions on the episodes' metadata. */
  metadata?: Record<string, unknown> | null;
  /** Only episodes with all of these. */
  tags?: Array<string> | null;
  any_tags?: Array<string> | null;
  min_importance?: number | null;
  relation?: string | null;
  linked_to?: number | null;
  /** Only what was true at this time. */
  as_of?: string | null;
  include_superseded?: boolean | null;
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  order?: "oldest" | "newest" | "importance";
}

export interface ListFacts {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  /** Also those that no longer hold. */
  history?: boolean;
  /** What held at this time, and not now. */
  as_of?: string | null;
  /** Only facts that have each of these in their subject, predicate or object, in any letter case. */
  words?: string;
}

export interface ListGoals {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  state?: GoalState | null;
}

export interface ListRules {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Also those that have ended. */
  released?: boolean;
}

export interface ListScopes {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Only names with this in them, in any letter case. */
  contains?: string;
}

export interface ListTeams {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  scope?: string | null;
}

export interface Listing {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
}

/** What decoding a file found. The fields that its modality lacks are None. */
export interface MediaInfo {
  modality: string;
  duration_ms: number | null;
  frame_count: number | null;
  fps: number | null;
  width: number | null;
  height: number | null;
  sample_rate: number | null;
  channels: number | null;
}

export interface Membership {
  scope?: string | null;
  team: string;
}

/** The kind of content in an episode. */
export type Modality = "text" | "image" | "audio" | "video" | "multimodal";

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface NamePage {
  items: Array<string>;
  total: number;
  next_offset: number | null;
}

/** `key` is the secret to send as a bearer token. It is never shown again. */
export interface NewKey {
  key: string;
  record: Key;
}

/** Where the store stands. A key for every scope can pass `position` as `at`. */
export interface Now {
  position: string;
  time: string;
}

export interface Observation {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  text: string;
  /** Where it came from. It can be unlearned by this. */
  source?: string | null;
  /** The conversation that it is part of. It can be unlearned by this. */
  session?: string | null;
  /** Who said it. "I" in the text is taken to be this person. */
  speaker?: string | null;
  /** When it happened, if not now. */
  at?: string | null;
  /** Any JSON object, which recall can filter on. */
  metadata?: Record<string, unknown> | null;
  confidence?: number | null;
  importance?: number | null;
  tags?: Array<string> | null;
  /** The people whom it is about, so that an erasure finds it. */
  subjects?: Array<string> | null;
  trace_id?: string | null;
  /** Episodes that it was made from. It is unlearned along with any of them. */
  derived_from?: Array<number> | null;
  /** Subject, predicate and object, in place of what the extractor would read. */
  triples?: Array<[string, string, string | boolean | number]> | null;
  visibility?: Visibility | null;
}

export interface Observe {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  text: string;
  /** Where it came from. It can be unlearned by this. */
  source?: string | null;
  /** The conversation that it is part of. It can be unlearned by this. */
  session?: string | null;
  /** Who said it. "I" in the text is taken to be this person. */
  speaker?: string | null;
  /** When it happened, if not now. */
  at?: string | null;
  /** Any JSON object, which recall can filter on. */
  metadata?: Record<string, unknown> | null;
  confidence?: number | null;
  importance?: number | null;
  tags?: Array<string> | null;
  /** The people whom it is about, so that an erasure finds it. */
  subjects?: Array<string> | null;
  trace_id?: string | null;
  /** Episodes that it was made from. It is unlearned along with any of them. */
  derived_from?: Array<number> | null;
  /** Subject, predicate and object, in place of what the extractor would read. */
  triples?: Array<[string, string, string | boolean | number]> | null;
  visibility?: Visibility | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
}

export interface ObserveBatch {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  observations: Array<Observe>;
}

export interface ObserveMany {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  observations: Array<Observation>;
}

export interface ObserveMessages {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** A chat in OpenAI's, Anthropic's or Gemini's shape. */
  messages: Array<Record<string, unknown>>;
  session?: string | null;
  /** The name of the person who speaks as the user. */
  user?: string | null;
  /** The people whom it is about, so that an erasure finds it. */
  subjects?: Array<string> | null;
  source?: string | null;
  at?: string | null;
  metadata?: Record<string, unknown> | null;
}

/** The episodes' ids, in order. */
export interface Observed {
  ids: Array<number>;
}

/** The status of one engine. It covers only the scopes that were used since it started. */
export interface OwnerStatus {
  name: string;
  answering: boolean;
  node: string;
  pid: number;
  partitions: Array<number>;
  scopes_loaded: number;
  memory_bytes: number;
  memory_budget: number;
  evictions: number;
  process_bytes: number;
  lag: Record<string, number>;
  failed: Array<FailedJob>;
  host: string;
  problem: string | null;
  replaced: string | null;
}

export interface Paged {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
}

/** Conditions that must all hold. */
export interface Pattern {
  /** A regular expression, in any letter case. */
  text?: string | null;
  speaker?: string | null;
  source?: string | null;
  session?: string | null;
  metadata?: Record<string, unknown> | null;
  start?: string | null;
  end?: string | null;
}

export interface PlaceHold {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** It stays in the audit trail for ever, so keep the data out of it. */
  reason: string;
  /** The scopes that it covers. Without them it covers all, which needs a key with the pattern *. */
  scopes?: Array<string> | null;
  target: Target;
}

/** What an unlearn would do now. `limit` and `offset` apply to both lists. */
export interface Plan {
  changes: PlannedChangePage;
  left: PlannedChangePage;
}

export interface PlanUnlearn {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  target: Target;
  /** Where to look, if not in `scope` alone. "all" is every scope that the key reaches. */
  scopes?: Array<string> | "all" | null;
}

/** What an unlearn would do to one memory, and why. */
export interface PlannedChange {
  scope: string | null;
  kind: string;
  id: number;
  action: "remove" | "recompute" | "leave";
  why: string;
  excerpt: string | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface PlannedChangePage {
  items: Array<PlannedChange>;
  total: number;
  next_offset: number | null;
}

/** What holds now about one person. `text` is empty if nothing is known or nothing fits. */
export interface Profile {
  name: string;
  text: string;
  facts: Array<Fact>;
  token_count: number;
  token_budget: number;
  omitted: number;
}

/** Where a memory came from, and whom it is about. */
export interface Provenance {
  source: string | null;
  session_id: string | null;
  trace_id: string | null;
  metadata: Record<string, unknown>;
  subjects: Array<string>;
}

/** What a purge removed for good. */
export interface Purged {
  audit_id: number;
  events_erased: number;
}

export interface QueryKnowledge {
  /** What held at this time, and not now. */
  as_of?: string | null;
  transaction_as_of?: string | null;
  predicate?: string | null;
  /** Also the facts that have the entity as their object. */
  incoming?: boolean | null;
  /** Also those that no longer hold. */
  history?: boolean | null;
  depth?: number | null;
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
  entity: string;
}

export interface Reading {
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  /** Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden. */
  at?: string | null;
}

/** What ties one match to the cue. Its `similarity`, `goal_bias` and `outdated` tell the rest. */
export interface Reasons {
  episode_id: number;
  words: Array<string>;
  speaker_named: boolean;
  facts: Array<Fact>;
  beliefs: Array<number>;
}

/** The episodes, facts and beliefs that a recall found, best first. */
export interface Recall {
  matches: Array<RecallMatch>;
  semantic_atoms: Array<SemanticMatch>;
  tier_used: Tier;
  elapsed_ms: number;
  pending: number;
  beliefs: Array<BeliefMatch>;
  active_goals: Array<number>;
}

/** A batch's outcomes, in order. Each item stands alone. */
export interface RecallBatch {
  items: Array<RecallItem>;
  failed: number;
}

/** One item of a batch: its result, or else its error. */
export interface RecallItem {
  result: Recall | null;
  error: Error | null;
}

/** An episode that a recall found. */
export interface RecallMatch {
  episode_id: number;
  text: string;
  confidence: number;
  tier: Tier;
  low_confidence: boolean;
  provenance: Provenance;
  speaker: string | null;
  t_valid_start: string;
  score: number;
  goal_biased: boolean;
  goal_bias: number;
  visibility: Visibility;
  team: string | null;
  modalities: Array<Modality>;
  media_offset_ms: number | null;
  similarity: number;
  importance: number;
  tags: Array<string>;
  outdated: boolean;
}

export interface Release {
  rule_id: number;
  reason?: string | null;
}

/** What an unlearn hid when it was made. */
export interface Removed {
  events: number;
  episodes: number;
  facts: number;
  beliefs: number;
}

export interface Restore {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  audit_id: number;
}

/** What came back. Anything that another unlearn also covers stays hidden. */
export interface RestoreReport {
  audit_id: number;
  events_restored: number;
  episodes_restored: number;
  facts_restored: number;
  lost_to_purges: number;
}

export interface Retain {
  /** Such as 90d or 12h. */
  max_age: string;
  source?: string | null;
  /** With "at", an episode's own time counts too. */
  age_from?: "stored" | "at" | null;
  /** Purge at once, and not when the window for restoring ends. */
  purge?: boolean | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** It stays in the audit trail for ever, so keep the data out of it. */
  reason: string;
  /** The scopes that it covers. Without them it covers all, which needs a key with the pattern *. */
  scopes?: Array<string> | null;
}

/** What one retention rule found. `skipped` if it was made on another kind of clock. */
export interface Retained {
  rule_id: number;
  expired: number;
  held: number;
  audit_ids: Array<number>;
  skipped: boolean;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface RetainedPage {
  items: Array<Retained>;
  total: number;
  next_offset: number | null;
}

export interface ReviseBelief {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  id: number;
  /** An episode. */
  new_evidence: number;
  /** Without one, the server's language model judges, or else rules do. */
  stance?: Stance | null;
}

export interface ReviseGoal {
  parent_id?: number | null;
  success_criteria?: Array<Criterion> | null;
  deadline?: string | null;
  description?: string | null;
  state?: GoalState | null;
  /** Why it is paused or abandoned. */
  reason?: string | null;
  clear_deadline?: boolean | null;
  clear_parent?: boolean | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  id: number;
}

/** How `revise_belief` judged the evidence, and what that did to the belief. */
export interface RevisionReport {
  belief_id: number;
  stance: Stance;
  judge: string;
  previous_confidence: number;
  new_confidence: number;
  withdrawn: boolean;
}

/** What a key may do. Every role may read, and `admin` may do all that the others may. */
export type Role = "read" | "write" | "privacy" | "admin";

/** A hold, a retention rule or a block. The fields of the other kinds are null. */
export interface Rule {
  id: number;
  kind: "hold" | "retention" | "block";
  reason: string;
  principal: string | null;
  at: string;
  scopes: Array<string> | null;
  released_at: string | null;
  released_by: string | null;
  target_kind: string | null;
  target: unknown;
  events_held: number | null;
  purges_under_way: Array<number> | null;
  max_age_seconds: number | null;
  source: string | null;
  age_from: string | null;
  purge: boolean | null;
  action: string | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface RulePage {
  items: Array<Rule>;
  total: number;
  next_offset: number | null;
}

export interface ScopedCue {
  /** Only this conversation. */
  session?: string | null;
  /** Conditions on the episodes' metadata. */
  metadata?: Record<string, unknown> | null;
  /** Only episodes with all of these. */
  tags?: Array<string> | null;
  any_tags?: Array<string> | null;
  min_importance?: number | null;
  relation?: string | null;
  linked_to?: number | null;
  /** Only what was true at this time. */
  as_of?: string | null;
  include_superseded?: boolean | null;
  /** The most episodes to return. */
  k?: number | null;
  /** Only what was known at this time. */
  transaction_as_of?: string | null;
  tier_floor?: Tier | null;
  min_confidence?: number | null;
  goal_bias_weight?: number | null;
  rerank?: boolean | null;
  /** A question, or a few words on the subject. */
  cue: string;
  scope?: string | null;
}

/** A fact that a recall found. */
export interface SemanticMatch {
  atom_id: number;
  atom: Fact;
  confidence: number;
}

export interface SetGoal {
  parent_id?: number | null;
  success_criteria?: Array<Criterion> | null;
  deadline?: string | null;
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  description: string;
}

/** How a piece of evidence bears on a belief. */
export type Stance = "supports" | "contradicts" | "unrelated";

/** One scope's counts. Episodes and facts leave out what is unlearned. */
export interface Stats {
  scope: string;
  encoder: string | null;
  episodes: number;
  facts: number;
  events: number;
  unlearned_events: number;
  pending: number;
  failed: Array<FailedJob>;
}

/** The heads of a store's logs, and the state of each partition owner. */
export interface StoreStatus {
  store_id: string;
  location: string;
  heads: Record<string, number>;
  owners: Array<OwnerStatus>;
  avoided_hosts: Record<string, string>;
}

/** One condition for a goal to count as reached. */
export interface SuccessCriterion {
  description: string;
  met: boolean;
}

export interface Supersede {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  old: number;
  new: number;
}

/** Give exactly one field. */
export interface Target {
  episode?: number | null;
  fact?: number | null;
  belief?: number | null;
  goal?: number | null;
  link?: number | null;
  /** Everything that mentions this name. */
  concept?: string | null;
  source?: string | null;
  session?: string | null;
  pattern?: Pattern | null;
  /** All that the scope holds, and its name. */
  scope?: true | null;
}

/** How a match was found, from the surest to the least sure. */
export type Tier = "exact" | "similarity" | "gist" | "nearest_neighbor";

/** `counts` has the episodes in each equal part of the time from `start` until just before `end`. */
export interface Timeline {
  episodes: EpisodePage;
  start: string | null;
  end: string | null;
  counts: Array<number>;
}

/** A statement. Its subject is a name, or the id of a concept in the scope to which it is given. */
export interface Triple {
  subject: string | number;
  predicate: string;
  object: string | number | boolean;
  confidence: number;
  source_episode: number | null;
}

export interface Unlearn {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  target: Target;
  /** Where to look, if not in `scope` alone. "all" is every scope that the key reaches. */
  scopes?: Array<string> | "all" | null;
  /** It stays in the audit record for ever, so keep the data out of it. */
  reason: string;
  requested_by?: string | null;
}

export interface UnlearnHistory {
  limit?: number;
  /** The `next_offset` of the page before. */
  offset?: number;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  since?: string | null;
}

/** An audit record. What tells of scopes beyond the key is null. Only the call that made the unlearn has the `receipt`: a document for the requester, which names the target and opens the certificate's commitment. It cannot be made again. */
export interface Unlearned {
  audit_id: number;
  status: "hidden" | "restored" | "purging" | "purged";
  target_kind: string;
  target: unknown;
  reason: string | null;
  requested_by: string | null;
  principal: string | null;
  at: string;
  tombstone_expiry: string;
  removed: Removed | null;
  receipt: Record<string, unknown> | null;
}

/** Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end. */
export interface UnlearnedPage {
  items: Array<Unlearned>;
  total: number;
  next_offset: number | null;
}

export interface Verify {
  /** From an earlier report, to check that the store still has all that it had then. */
  anchor?: string | null;
}

/** What `verify` found. */
export interface VerifyReport {
  problems: Array<string>;
  events: number;
  erased_events: number;
  head_hash: string;
  anchor: string | null;
}

/** Who recalls an episode. */
export type Visibility = "private" | "session" | "team" | "organisation";

export interface WithdrawBelief {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
  id: number;
  reason: string;
}

export interface Writing {
  /** Repeating the call with the same key stores nothing twice. */
  idempotency_key?: string | null;
  /** Whose memory. It may be left out if the key has just one scope. */
  scope?: string | null;
  /** Use the memory of this team, which the scope has joined, and not the scope's own. */
  team?: string | null;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface Calls {
  /** The active goals, in the order in which they were set. */
  activeGoals(args?: Listing, options?: CallOptions): Promise<GoalPage>;
  /** Set an episode's importance, add or remove tags, and set or remove keys of its metadata. */
  annotate(args: Annotate, options?: CallOptions): Promise<Done>;
  /** Hold a belief, with its confidence as the prior. */
  assertBelief(args: AssertBelief, options?: CallOptions): Promise<Created>;
  /** Verify the whole store, and certify one unlearn. */
  audit(args: Audit, options?: CallOptions): Promise<Certified>;
  /** A belief's revisions, oldest first. */
  beliefHistory(args: ListById, options?: CallOptions): Promise<BeliefRevisionPage>;
  /** The episodes that happened in a period, earliest first. */
  between(args: Between, options?: CallOptions): Promise<EpisodePage>;
  /** Mark a goal as completed. */
  completeGoal(args: CompleteGoal, options?: CallOptions): Promise<Done>;
  /** The people, places and things that the scope names, the most mentioned first. */
  concepts(args?: Listing, options?: CallOptions): Promise<ConceptPage>;
  /** Consolidate the scope's episodes into facts and beliefs now. */
  consolidate(args?: Writing, options?: CallOptions): Promise<ConsolidationReport>;
  /** Each fact that another has denied or replaced. */
  contradictions(args?: About, options?: CallOptions): Promise<ContradictionPage>;
  /** Replace the object of one fact that holds. The result is the corrected fact's id. */
  correct(args: Correct, options?: CallOptions): Promise<Created>;
  /** What was added to the scope, changed and removed between two times. */
  diff(args: Compare, options?: CallOptions): Promise<Differences>;
  /** The scope's own episodes that pass the filters. */
  episodes(args?: ListEpisodes, options?: CallOptions): Promise<EpisodePage>;
  /** As `recall`, with what ties each match to the cue. */
  explainRecall(args: Ask, options?: CallOptions): Promise<Explained>;
  /** All the scope's facts, the newest first. */
  facts(args?: ListFacts, options?: CallOptions): Promise<FactPage>;
  /** Wait for the scope's background work. */
  flush(args?: InScope, options?: CallOptions): Promise<Stats>;
  /** One belief. */
  getBelief(args: ById, options?: CallOptions): Promise<Belief>;
  /** What recall finds, as a block of text within a budget of tokens, with ids to cite. */
  getContext(args?: GetContext, options?: CallOptions): Promise<Context>;
  /** One episode of the scope, or of those that are shared with it. */
  getEpisode(args: ById, options?: CallOptions): Promise<Episode>;
  /** Several episodes, such as a fact's `source_episodes` or a belief's `evidence`. */
  getEpisodes(args: ByIds, options?: CallOptions): Promise<Episodes>;
  /** One of the scope's own facts, whether or not it still holds. */
  getFact(args: ByFact, options?: CallOptions): Promise<Fact>;
  /** One goal. */
  getGoal(args: ById, options?: CallOptions): Promise<Goal>;
  /** The goals in every state, or in one, in the order in which they were set. */
  goals(args?: ListGoals, options?: CallOptions): Promise<GoalPage>;
  /** The scope's timeline, graph, beliefs, goals and drift, from one look at it. */
  inspect(args?: Inspect, options?: CallOptions): Promise<Inspection>;
  /** From now on the scope recalls the team's memories along with its own. It can be repeated. */
  joinTeam(args: Membership, options?: CallOptions): Promise<Done>;
  /** Make a key. From a store's first key on, every request needs one. */
  keysAdd(args: AddKey, options?: CallOptions): Promise<NewKey>;
  /** The keys, oldest first, without their secrets. */
  keysList(args?: Paged, options?: CallOptions): Promise<KeyPage>;
  /** Revoke a key. Every replica refuses it within two seconds. */
  keysRevoke(args: ByKey, options?: CallOptions): Promise<Key>;
  /** State a fact. It ends the subject's other values for this predicate, unless `supersede` is false. */
  learn(args: Learn, options?: CallOptions): Promise<Created>;
  /** Leave a team. What the scope gave it stays the team's. */
  leaveTeam(args: Membership, options?: CallOptions): Promise<Done>;
  /** Relate two episodes of one scope. */
  link(args: AddLink, options?: CallOptions): Promise<Created>;
  /** The links from and to an episode, oldest first. */
  links(args: ListById, options?: CallOptions): Promise<LinkPage>;
  /** Store something that was said or happened, as an episode. Facts are read from it. */
  observe(args: Observe, options?: CallOptions): Promise<Created>;
  /** Store episodes of many scopes. If one is malformed or beyond the key, none is stored. */
  observeBatch(args: ObserveBatch, options?: CallOptions): Promise<CreatedBatch>;
  /** Store several episodes of one scope in one commit: all or none. */
  observeMany(args: ObserveMany, options?: CallOptions): Promise<Observed>;
  /** Store a chat, an episode for each turn. With an idempotency key, a chat that has grown can be sent whole again, and only its new turns are stored. */
  observeMessages(args: ObserveMessages, options?: CallOptions): Promise<Observed>;
  /** A dry run of `unlearn`: what it would remove, what it would recompute, and why. */
  planUnlearn(args: PlanUnlearn, options?: CallOptions): Promise<Plan>;
  /** Where the whole store stands. */
  position(args?: Body, options?: CallOptions): Promise<Now>;
  /** Apply every retention rule now. */
  privacyApplyRetention(args?: ApplyRetention, options?: CallOptions): Promise<RetainedPage>;
  /** Refuse, or flag, later writes that have one of these names. The store keeps a keyed hash of each. */
  privacyBlock(args: BlockNames, options?: CallOptions): Promise<Rule>;
  /** Unlearn the reviewed findings as one request. It can be restored until it is purged. */
  privacyErase(args: Erase, options?: CallOptions): Promise<Erased>;
  /** The reviewed findings in full, with their sources, times and what was derived. */
  privacyExport(args: Export, options?: CallOptions): Promise<Exported>;
  /** What is certainly about a person or a topic, and what may be, each with its reason. */
  privacyFind(args?: Find, options?: CallOptions): Promise<Found>;
  /** The writes that a block has flagged, oldest first. */
  privacyFlagged(args?: Paged, options?: CallOptions): Promise<FlaggedWritePage>;
  /** Refuse every purge of what the target selects, now or later, until the hold is released. */
  privacyHold(args: PlaceHold, options?: CallOptions): Promise<Rule>;
  /** End a hold, a retention rule or a block. Purges that a hold kept back may then go on. */
  privacyRelease(args: Release, options?: CallOptions): Promise<Rule>;
  /** From now on, unlearn whatever is older than `max_age`, in the background. */
  privacyRetain(args: Retain, options?: CallOptions): Promise<Rule>;
  /** The holds, retention rules and blocks in force, oldest first. */
  privacyRules(args?: ListRules, options?: CallOptions): Promise<RulePage>;
  /** Who unlearned, restored, purged, exported or copied, and who made or ended a rule; newest first. */
  privacyTrail(args?: Paged, options?: CallOptions): Promise<AuditEntryPage>;
  /** What holds now about a person, the most useful first. */
  profile(args?: GetProfile, options?: CallOptions): Promise<Profile>;
  /** Remove what an unlearn hid from every file of the store. It cannot be undone, and can be repeated. */
  purge(args: ByAudit, options?: CallOptions): Promise<Purged>;
  /** The facts about one person or thing. */
  queryKnowledge(args: QueryKnowledge, options?: CallOptions): Promise<FactPage>;
  /** The episodes, facts and beliefs that best answer a cue. */
  recall(args: Ask, options?: CallOptions): Promise<Recall>;
  /** Recalls in many scopes. If one is malformed or beyond the key, none is answered. */
  recallBatch(args: AskMany, options?: CallOptions): Promise<RecallBatch>;
  /** Undo an unlearn, unless it is purged or its window has ended. */
  restoreWithinWindow(args: Restore, options?: CallOptions): Promise<RestoreReport>;
  /** Weigh an episode against a belief. */
  reviseBelief(args: ReviseBelief, options?: CallOptions): Promise<RevisionReport>;
  /** Change a goal. Its `state` pauses, resumes or abandons it. */
  reviseGoal(args: ReviseGoal, options?: CallOptions): Promise<Done>;
  /** The names of the scopes that the key reaches, and that were ever written to. */
  scopes(args?: ListScopes, options?: CallOptions): Promise<NamePage>;
  /** Add an active goal. While it is active, recall leans towards it. */
  setGoal(args: SetGoal, options?: CallOptions): Promise<Created>;
  /** The people who speak in the scope, by how often. Any of them can be the `name` of a profile. */
  speakers(args?: Listing, options?: CallOptions): Promise<NamePage>;
  /** Counts of what the scope holds, and of its pending background work. */
  stats(args?: Reading, options?: CallOptions): Promise<Stats>;
  /** The logs' heads, and each owner's partitions, memory, worker lag and failed jobs. */
  status(args?: Body, options?: CallOptions): Promise<StoreStatus>;
  /** End an episode's validity where that of a newer one begins. */
  supersede(args: Supersede, options?: CallOptions): Promise<Done>;
  /** The teams that the scope belongs to. */
  teams(args?: ListTeams, options?: CallOptions): Promise<NamePage>;
  /** The scope's own episodes, the latest first, and how they are spread over time. */
  timeline(args?: GetTimeline, options?: CallOptions): Promise<Timeline>;
  /** Forget the target, and all that was derived from it. It can be restored until it is purged. */
  unlearn(args: Unlearn, options?: CallOptions): Promise<Unlearned>;
  /** The unlearns that this scope made or that reached it, oldest first. */
  unlearnHistory(args?: UnlearnHistory, options?: CallOptions): Promise<UnlearnedPage>;
  /** The record of an unlearn that this scope made, or that reached it. */
  unlearnReport(args: ByAudit, options?: CallOptions): Promise<Unlearned>;
  /** The unlearns that were made in any of the key's scopes, newest first. */
  unlearns(args?: Paged, options?: CallOptions): Promise<UnlearnedPage>;
  /** Check every file and hash of the store. */
  verify(args?: Verify, options?: CallOptions): Promise<VerifyReport>;
  /** The scope's beliefs, surest first. */
  whatDoIBelieve(args?: ListBeliefs, options?: CallOptions): Promise<BeliefPage>;
  /** The caller's own key, and what it may call. */
  whoami(args?: Body, options?: CallOptions): Promise<Caller>;
  /** Stop holding a belief. Its history stays. */
  withdrawBelief(args: WithdrawBelief, options?: CallOptions): Promise<Done>;
}

export const ROUTES = {
  activeGoals: { path: "active_goals", retry: "always", scoped: true },
  annotate: { path: "annotate", retry: "with_key", scoped: true },
  assertBelief: { path: "assert_belief", retry: "with_key", scoped: true },
  audit: { path: "audit", retry: "always", scoped: false },
  beliefHistory: { path: "belief_history", retry: "always", scoped: true },
  between: { path: "between", retry: "always", scoped: true },
  completeGoal: { path: "complete_goal", retry: "with_key", scoped: true },
  concepts: { path: "concepts", retry: "always", scoped: true },
  consolidate: { path: "consolidate", retry: "with_key", scoped: true },
  contradictions: { path: "contradictions", retry: "always", scoped: true },
  correct: { path: "correct", retry: "with_key", scoped: true },
  diff: { path: "diff", retry: "always", scoped: true },
  episodes: { path: "episodes", retry: "always", scoped: true },
  explainRecall: { path: "explain_recall", retry: "always", scoped: true },
  facts: { path: "facts", retry: "always", scoped: true },
  flush: { path: "flush", retry: "never", scoped: true },
  getBelief: { path: "get_belief", retry: "always", scoped: true },
  getContext: { path: "get_context", retry: "always", scoped: true },
  getEpisode: { path: "get_episode", retry: "always", scoped: true },
  getEpisodes: { path: "get_episodes", retry: "always", scoped: true },
  getFact: { path: "get_fact", retry: "always", scoped: true },
  getGoal: { path: "get_goal", retry: "always", scoped: true },
  goals: { path: "goals", retry: "always", scoped: true },
  ingest: { path: "ingest", retry: "never", scoped: true },
  inspect: { path: "inspect", retry: "always", scoped: true },
  joinTeam: { path: "join_team", retry: "never", scoped: true },
  keysAdd: { path: "keys_add", retry: "never", scoped: false },
  keysList: { path: "keys_list", retry: "always", scoped: false },
  keysRevoke: { path: "keys_revoke", retry: "never", scoped: false },
  learn: { path: "learn", retry: "with_key", scoped: true },
  leaveTeam: { path: "leave_team", retry: "never", scoped: true },
  link: { path: "link", retry: "with_key", scoped: true },
  links: { path: "links", retry: "always", scoped: true },
  observe: { path: "observe", retry: "with_key", scoped: true },
  observeBatch: { path: "observe_batch", retry: "with_key", scoped: false },
  observeMany: { path: "observe_many", retry: "with_key", scoped: true },
  observeMessages: { path: "observe_messages", retry: "with_key", scoped: true },
  planUnlearn: { path: "plan_unlearn", retry: "always", scoped: true },
  position: { path: "position", retry: "always", scoped: false },
  privacyApplyRetention: { path: "privacy_apply_retention", retry: "never", scoped: false },
  privacyBlock: { path: "privacy_block", retry: "with_key", scoped: false },
  privacyErase: { path: "privacy_erase", retry: "with_key", scoped: false },
  privacyExport: { path: "privacy_export", retry: "never", scoped: false },
  privacyFind: { path: "privacy_find", retry: "always", scoped: false },
  privacyFlagged: { path: "privacy_flagged", retry: "always", scoped: false },
  privacyHold: { path: "privacy_hold", retry: "with_key", scoped: false },
  privacyRelease: { path: "privacy_release", retry: "never", scoped: false },
  privacyRetain: { path: "privacy_retain", retry: "with_key", scoped: false },
  privacyRules: { path: "privacy_rules", retry: "always", scoped: false },
  privacyTrail: { path: "privacy_trail", retry: "always", scoped: false },
  profile: { path: "profile", retry: "always", scoped: true },
  purge: { path: "purge", retry: "never", scoped: true },
  queryKnowledge: { path: "query_knowledge", retry: "always", scoped: true },
  recall: { path: "recall", retry: "always", scoped: true },
  recallBatch: { path: "recall_batch", retry: "always", scoped: false },
  restoreWithinWindow: { path: "restore_within_window", retry: "with_key", scoped: true },
  reviseBelief: { path: "revise_belief", retry: "with_key", scoped: true },
  reviseGoal: { path: "revise_goal", retry: "with_key", scoped: true },
  scopes: { path: "scopes", retry: "always", scoped: false },
  setGoal: { path: "set_goal", retry: "with_key", scoped: true },
  speakers: { path: "speakers", retry: "always", scoped: true },
  stats: { path: "stats", retry: "always", scoped: true },
  status: { path: "status", retry: "always", scoped: false },
  supersede: { path: "supersede", retry: "with_key", scoped: true },
  teams: { path: "teams", retry: "always", scoped: true },
  timeline: { path: "timeline", retry: "always", scoped: true },
  unlearn: { path: "unlearn", retry: "with_key", scoped: true },
  unlearnHistory: { path: "unlearn_history", retry: "always", scoped: true },
  unlearnReport: { path: "unlearn_report", retry: "always", scoped: true },
  unlearns: { path: "unlearns", retry: "always", scoped: false },
  verify: { path: "verify", retry: "always", scoped: false },
  whatDoIBelieve: { path: "what_do_i_believe", retry: "always", scoped: true },
  whoami: { path: "whoami", retry: "always", scoped: false },
  withdrawBelief: { path: "withdraw_belief", retry: "with_key", scoped: true },
} as const;
