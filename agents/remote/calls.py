"""A method for each of the server's operations.

Written by `make clients` from the server's OpenAPI schema. Do not edit.
"""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from mnemolog.eventlog.times import TimeLike
from mnemolog.remote import records
from mnemolog.remote.handle import AsyncHandle, Handle, Target, awaited


class Calls(Handle):
    def active_goals(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.Goal]:
        """The active goals, in the order in which they were set."""
        return self._list(
            "active_goals", {"limit": limit, "offset": offset, "team": team, "at": at}, records.GoalPage
        )

    def annotate(
        self,
        id: int,
        *,
        importance: float | None = None,
        tags: Sequence[str] | None = None,
        remove_tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        remove_metadata: Sequence[str] | None = None,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> None:
        """Set an episode's importance, add or remove tags, and set or remove keys of its metadata."""
        self._call(
            "annotate",
            {
                "importance": importance,
                "tags": tags,
                "remove_tags": remove_tags,
                "metadata": metadata,
                "remove_metadata": remove_metadata,
                "idempotency_key": idempotency_key,
                "team": team,
                "id": id,
            },
            records.Done,
        )

    def assert_belief(
        self,
        claim: str,
        *,
        confidence: float | None = None,
        subject: str | None = None,
        predicate: str | None = None,
        object: str | bool | int | float | None = None,
        evidence: Sequence[int] | None = None,
        contradictions: Sequence[int] | None = None,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> int:
        """Hold a belief, with its confidence as the prior."""
        return self._call(
            "assert_belief",
            {
                "claim": claim,
                "confidence": confidence,
                "subject": subject,
                "predicate": predicate,
                "object": object,
                "evidence": evidence,
                "contradictions": contradictions,
                "idempotency_key": idempotency_key,
                "team": team,
            },
            records.Created,
        ).id

    def audit(self, audit_id: int) -> records.Certified:
        """Verify the whole store, and certify one unlearn."""
        return self._call("audit", {"audit_id": audit_id}, records.Certified)

    def belief_history(
        self,
        id: int,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.BeliefRevision]:
        """A belief's revisions, oldest first."""
        return self._list(
            "belief_history",
            {"limit": limit, "offset": offset, "team": team, "at": at, "id": id},
            records.BeliefRevisionPage,
        )

    def between(
        self,
        start: TimeLike,
        end: TimeLike,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        session: str | None = None,
    ) -> list[records.Episode]:
        """The episodes that happened in a period, earliest first."""
        return self._list(
            "between",
            {
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "start": start,
                "end": end,
                "session": session,
            },
            records.EpisodePage,
        )

    def complete_goal(
        self,
        id: int,
        evidence: Sequence[int] | None = None,
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> None:
        """Mark a goal as completed."""
        self._call(
            "complete_goal",
            {"idempotency_key": idempotency_key, "team": team, "id": id, "evidence": evidence},
            records.Done,
        )

    def concepts(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.Concept]:
        """The people, places and things that the scope names, the most mentioned first."""
        return self._list(
            "concepts", {"limit": limit, "offset": offset, "team": team, "at": at}, records.ConceptPage
        )

    def consolidate(
        self, *, idempotency_key: str | None = None, team: str | None = None
    ) -> records.ConsolidationReport:
        """Consolidate the scope's episodes into facts and beliefs now."""
        return self._call(
            "consolidate", {"idempotency_key": idempotency_key, "team": team}, records.ConsolidationReport
        )

    def contradictions(
        self,
        about: str | None = None,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.Contradiction]:
        """Each fact that another has denied or replaced."""
        return self._list(
            "contradictions",
            {"limit": limit, "offset": offset, "team": team, "at": at, "about": about},
            records.ContradictionPage,
        )

    def correct(
        self,
        fact_id: int,
        object: str | bool | int | float,
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> int:
        """Replace the object of one fact that holds. The result is the corrected fact's id."""
        return self._call(
            "correct",
            {"idempotency_key": idempotency_key, "team": team, "fact_id": fact_id, "object": object},
            records.Created,
        ).id

    def diff(
        self,
        a: str,
        b: str | None = None,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
    ) -> records.Differences:
        """What was added to the scope, changed and removed between two times."""
        return self._call(
            "diff", {"limit": limit, "offset": offset, "team": team, "a": a, "b": b}, records.Differences
        )

    def episodes(
        self,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        any_tags: Sequence[str] | None = None,
        min_importance: float | None = None,
        relation: str | None = None,
        linked_to: int | None = None,
        as_of: TimeLike | None = None,
        include_superseded: bool | None = None,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        order: Literal["oldest", "newest", "importance"] | None = None,
    ) -> list[records.Episode]:
        """The scope's own episodes that pass the filters."""
        return self._list(
            "episodes",
            {
                "session": session,
                "metadata": metadata,
                "tags": tags,
                "any_tags": any_tags,
                "min_importance": min_importance,
                "relation": relation,
                "linked_to": linked_to,
                "as_of": as_of,
                "include_superseded": include_superseded,
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "order": order,
            },
            records.EpisodePage,
        )

    def explain_recall(
        self,
        query: str,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        any_tags: Sequence[str] | None = None,
        min_importance: float | None = None,
        relation: str | None = None,
        linked_to: int | None = None,
        as_of: TimeLike | None = None,
        include_superseded: bool | None = None,
        k: int | None = None,
        transaction_as_of: TimeLike | None = None,
        tier_floor: records.Tier | None = None,
        min_confidence: float | None = None,
        goal_bias_weight: float | None = None,
        rerank: bool | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> records.Explained:
        """As `recall`, with what ties each match to the cue."""
        return self._call(
            "explain_recall",
            {
                "session": session,
                "metadata": metadata,
                "tags": tags,
                "any_tags": any_tags,
                "min_importance": min_importance,
                "relation": relation,
                "linked_to": linked_to,
                "as_of": as_of,
                "include_superseded": include_superseded,
                "k": k,
                "transaction_as_of": transaction_as_of,
                "tier_floor": tier_floor,
                "min_confidence": min_confidence,
                "goal_bias_weight": goal_bias_weight,
                "rerank": rerank,
                "cue": query,
                "team": team,
                "at": at,
            },
            records.Explained,
        )

    def facts(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        history: bool | None = None,
        as_of: TimeLike | None = None,
        words: str | None = None,
    ) -> list[records.Fact]:
        """All the scope's facts, the newest first."""
        return self._list(
            "facts",
            {
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "history": history,
                "as_of": as_of,
                "words": words,
            },
            records.FactPage,
        )

    def flush(self, *, team: str | None = None) -> records.Stats:
        """Wait for the scope's background work."""
        return self._call("flush", {"team": team}, records.Stats)

    def get_belief(
        self, id: int, *, team: str | None = None, at: TimeLike | None = None
    ) -> records.Belief | None:
        """One belief."""
        return self._find("get_belief", {"team": team, "at": at, "id": id}, records.Belief)

    def get_context(
        self,
        query: str | None = None,
        token_budget: int | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        any_tags: Sequence[str] | None = None,
        min_importance: float | None = None,
        relation: str | None = None,
        linked_to: int | None = None,
        as_of: TimeLike | None = None,
        include_superseded: bool | None = None,
        k: int | None = None,
        transaction_as_of: TimeLike | None = None,
        tier_floor: records.Tier | None = None,
        min_confidence: float | None = None,
        goal_bias_weight: float | None = None,
        rerank: bool | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        compact: bool | None = None,
    ) -> records.Context:
        """What recall finds, as a block of text within a budget of tokens, with ids to cite."""
        return self._call(
            "get_context",
            {
                "session": session,
                "metadata": metadata,
                "tags": tags,
                "any_tags": any_tags,
                "min_importance": min_importance,
                "relation": relation,
                "linked_to": linked_to,
                "as_of": as_of,
                "include_superseded": include_superseded,
                "k": k,
                "transaction_as_of": transaction_as_of,
                "tier_floor": tier_floor,
                "min_confidence": min_confidence,
                "goal_bias_weight": goal_bias_weight,
                "rerank": rerank,
                "team": team,
                "at": at,
                "cue": query,
                "token_budget": token_budget,
                "compact": compact,
            },
            records.Context,
        )

    def get_episode(
        self, id: int, *, team: str | None = None, at: TimeLike | None = None
    ) -> records.Episode | None:
        """One episode of the scope, or of those that are shared with it."""
        return self._find("get_episode", {"team": team, "at": at, "id": id}, records.Episode)

    def get_episodes(
        self, ids: Sequence[int], *, team: str | None = None, at: TimeLike | None = None
    ) -> list[records.Episode]:
        """Several episodes, such as a fact's `source_episodes` or a belief's `evidence`."""
        return self._call("get_episodes", {"team": team, "at": at, "ids": ids}, records.Episodes).items

    def get_fact(self, fact_id: int, *, team: str | None = None, at: TimeLike | None = None) -> records.Fact:
        """One of the scope's own facts, whether or not it still holds."""
        return self._call("get_fact", {"team": team, "at": at, "fact_id": fact_id}, records.Fact)

    def get_goal(
        self, id: int, *, team: str | None = None, at: TimeLike | None = None
    ) -> records.Goal | None:
        """One goal."""
        return self._find("get_goal", {"team": team, "at": at, "id": id}, records.Goal)

    def goals(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        state: records.GoalState | None = None,
    ) -> list[records.Goal]:
        """The goals in every state, or in one, in the order in which they were set."""
        return self._list(
            "goals",
            {"limit": limit, "offset": offset, "team": team, "at": at, "state": state},
            records.GoalPage,
        )

    def inspect(
        self, *, team: str | None = None, at: TimeLike | None = None, max_episodes: int | None = None
    ) -> records.Inspection:
        """The scope's timeline, graph, beliefs, goals and drift, from one look at it."""
        return self._call(
            "inspect", {"team": team, "at": at, "max_episodes": max_episodes}, records.Inspection
        )

    def join_team(self, team: str) -> None:
        """From now on the scope recalls the team's memories along with its own. It can be repeated."""
        self._call("join_team", {"team": team}, records.Done)

    def learn(
        self,
        subject: str,
        predicate: str,
        object: str | bool | int | float,
        *,
        valid_from: TimeLike | None = None,
        valid_until: TimeLike | None = None,
        source_episodes: Sequence[int] | None = None,
        confidence: float | None = None,
        supersede: bool | None = None,
        source: str | None = None,
        session: str | None = None,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> int:
        """State a fact. It ends the subject's other values for this predicate, unless `supersede` is
        false.
        """
        return self._call(
            "learn",
            {
                "subject": subject,
                "predicate": predicate,
                "object": object,
                "valid_from": valid_from,
                "valid_until": valid_until,
                "source_episodes": source_episodes,
                "confidence": confidence,
                "supersede": supersede,
                "source": source,
                "session": session,
                "idempotency_key": idempotency_key,
                "team": team,
            },
            records.Created,
        ).id

    def leave_team(self, team: str) -> None:
        """Leave a team. What the scope gave it stays the team's."""
        self._call("leave_team", {"team": team}, records.Done)

    def link(
        self,
        from_id: int,
        relation: str,
        to_id: int,
        strength: float | None = None,
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> int:
        """Relate two episodes of one scope."""
        return self._call(
            "link",
            {
                "idempotency_key": idempotency_key,
                "team": team,
                "from_id": from_id,
                "relation": relation,
                "to_id": to_id,
                "strength": strength,
            },
            records.Created,
        ).id

    def links(
        self,
        id: int,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.Link]:
        """The links from and to an episode, oldest first."""
        return self._list(
            "links", {"limit": limit, "offset": offset, "team": team, "at": at, "id": id}, records.LinkPage
        )

    def observe(
        self,
        text: str,
        *,
        idempotency_key: str | None = None,
        source: str | None = None,
        session: str | None = None,
        speaker: str | None = None,
        at: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
        confidence: float | None = None,
        importance: float | None = None,
        tags: Sequence[str] | None = None,
        subjects: Sequence[str] | None = None,
        trace_id: str | None = None,
        derived_from: Sequence[int] | None = None,
        triples: Sequence[tuple[str, str, str | bool | int | float]] | None = None,
        visibility: records.Visibility | None = None,
        team: str | None = None,
    ) -> int:
        """Store something that was said or happened, as an episode. Facts are read from it."""
        return self._call(
            "observe",
            {
                "idempotency_key": idempotency_key,
                "text": text,
                "source": source,
                "session": session,
                "speaker": speaker,
                "at": at,
                "metadata": metadata,
                "confidence": confidence,
                "importance": importance,
                "tags": tags,
                "subjects": subjects,
                "trace_id": trace_id,
                "derived_from": derived_from,
                "triples": triples,
                "visibility": visibility,
                "team": team,
            },
            records.Created,
        ).id

    def observe_messages(
        self,
        messages: Sequence[Any],
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
        session: str | None = None,
        user: str | None = None,
        subjects: Sequence[str] | None = None,
        source: str | None = None,
        at: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[int]:
        """Store a chat, an episode for each turn.

        With an idempotency key, a chat that has grown can be sent whole again, and only its new turns
        are stored.
        """
        return self._call(
            "observe_messages",
            {
                "idempotency_key": idempotency_key,
                "team": team,
                "messages": messages,
                "session": session,
                "user": user,
                "subjects": subjects,
                "source": source,
                "at": at,
                "metadata": metadata,
            },
            records.Observed,
        ).ids

    def plan_unlearn(
        self,
        target: Target,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        scopes: Sequence[str] | Literal["all"] | None = None,
    ) -> records.Plan:
        """A dry run of `unlearn`: what it would remove, what it would recompute, and why."""
        return self._call(
            "plan_unlearn",
            {"limit": limit, "offset": offset, "team": team, "target": target, "scopes": scopes},
            records.Plan,
        )

    def position(self) -> records.Now:
        """Where the whole store stands."""
        return self._call("position", {}, records.Now)

    def profile(
        self,
        name: str | None = None,
        token_budget: int | None = None,
        *,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> records.Profile:
        """What holds now about a person, the most useful first."""
        return self._call(
            "profile", {"team": team, "at": at, "name": name, "token_budget": token_budget}, records.Profile
        )

    def purge(self, audit_id: int, *, team: str | None = None) -> records.Purged:
        """Remove what an unlearn hid from every file of the store. It cannot be undone, and can be
        repeated.
        """
        return self._call("purge", {"team": team, "audit_id": audit_id}, records.Purged)

    def query_knowledge(
        self,
        entity: str,
        as_of: TimeLike | None = None,
        *,
        transaction_as_of: TimeLike | None = None,
        predicate: str | None = None,
        incoming: bool | None = None,
        history: bool | None = None,
        depth: int | None = None,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[records.Fact]:
        """The facts about one person or thing."""
        return self._list(
            "query_knowledge",
            {
                "as_of": as_of,
                "transaction_as_of": transaction_as_of,
                "predicate": predicate,
                "incoming": incoming,
                "history": history,
                "depth": depth,
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "entity": entity,
            },
            records.FactPage,
        )

    def recall(
        self,
        query: str,
        k: int | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        any_tags: Sequence[str] | None = None,
        min_importance: float | None = None,
        relation: str | None = None,
        linked_to: int | None = None,
        as_of: TimeLike | None = None,
        include_superseded: bool | None = None,
        transaction_as_of: TimeLike | None = None,
        tier_floor: records.Tier | None = None,
        min_confidence: float | None = None,
        goal_bias_weight: float | None = None,
        rerank: bool | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> records.Recall:
        """The episodes, facts and beliefs that best answer a cue."""
        return self._call(
            "recall",
            {
                "session": session,
                "metadata": metadata,
                "tags": tags,
                "any_tags": any_tags,
                "min_importance": min_importance,
                "relation": relation,
                "linked_to": linked_to,
                "as_of": as_of,
                "include_superseded": include_superseded,
                "k": k,
                "transaction_as_of": transaction_as_of,
                "tier_floor": tier_floor,
                "min_confidence": min_confidence,
                "goal_bias_weight": goal_bias_weight,
                "rerank": rerank,
                "cue": query,
                "team": team,
                "at": at,
            },
            records.Recall,
        )

    def restore_within_window(
        self, audit_id: int, *, idempotency_key: str | None = None, team: str | None = None
    ) -> records.RestoreReport:
        """Undo an unlearn, unless it is purged or its window has ended."""
        return self._call(
            "restore_within_window",
            {"idempotency_key": idempotency_key, "team": team, "audit_id": audit_id},
            records.RestoreReport,
        )

    def revise_belief(
        self,
        id: int,
        new_evidence: int,
        stance: records.Stance | None = None,
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> records.RevisionReport:
        """Weigh an episode against a belief."""
        return self._call(
            "revise_belief",
            {
                "idempotency_key": idempotency_key,
                "team": team,
                "id": id,
                "new_evidence": new_evidence,
                "stance": stance,
            },
            records.RevisionReport,
        )

    def revise_goal(
        self,
        id: int,
        *,
        parent_id: int | None = None,
        success_criteria: Sequence[Mapping[str, Any]] | None = None,
        deadline: TimeLike | None = None,
        description: str | None = None,
        state: records.GoalState | None = None,
        reason: str | None = None,
        clear_deadline: bool | None = None,
        clear_parent: bool | None = None,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> None:
        """Change a goal. Its `state` pauses, resumes or abandons it."""
        self._call(
            "revise_goal",
            {
                "parent_id": parent_id,
                "success_criteria": success_criteria,
                "deadline": deadline,
                "description": description,
                "state": state,
                "reason": reason,
                "clear_deadline": clear_deadline,
                "clear_parent": clear_parent,
                "idempotency_key": idempotency_key,
                "team": team,
                "id": id,
            },
            records.Done,
        )

    def scopes(
        self, *, limit: int | None = None, offset: int | None = None, contains: str | None = None
    ) -> list[str]:
        """The names of the scopes that the key reaches, and that were ever written to."""
        return self._list(
            "scopes", {"limit": limit, "offset": offset, "contains": contains}, records.NamePage
        )

    def set_goal(
        self,
        description: str,
        *,
        parent_id: int | None = None,
        success_criteria: Sequence[Mapping[str, Any]] | None = None,
        deadline: TimeLike | None = None,
        idempotency_key: str | None = None,
        team: str | None = None,
    ) -> int:
        """Add an active goal. While it is active, recall leans towards it."""
        return self._call(
            "set_goal",
            {
                "parent_id": parent_id,
                "success_criteria": success_criteria,
                "deadline": deadline,
                "idempotency_key": idempotency_key,
                "team": team,
                "description": description,
            },
            records.Created,
        ).id

    def speakers(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
    ) -> list[str]:
        """The people who speak in the scope, by how often. Any of them can be the `name` of a profile."""
        return self._list(
            "speakers", {"limit": limit, "offset": offset, "team": team, "at": at}, records.NamePage
        )

    def stats(self, *, team: str | None = None, at: TimeLike | None = None) -> records.Stats:
        """Counts of what the scope holds, and of its pending background work."""
        return self._call("stats", {"team": team, "at": at}, records.Stats)

    def status(self) -> records.StoreStatus:
        """The logs' heads, and each owner's partitions, memory, worker lag and failed jobs."""
        return self._call("status", {}, records.StoreStatus)

    def supersede(
        self, old: int, new: int, *, idempotency_key: str | None = None, team: str | None = None
    ) -> None:
        """End an episode's validity where that of a newer one begins."""
        self._call(
            "supersede",
            {"idempotency_key": idempotency_key, "team": team, "old": old, "new": new},
            records.Done,
        )

    def teams(self, *, limit: int | None = None, offset: int | None = None) -> list[str]:
        """The teams that the scope belongs to."""
        return self._list("teams", {"limit": limit, "offset": offset}, records.NamePage)

    def timeline(
        self,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        words: str | None = None,
        start: TimeLike | None = None,
        end: TimeLike | None = None,
        columns: int | None = None,
    ) -> records.Timeline:
        """The scope's own episodes, the latest first, and how they are spread over time."""
        return self._call(
            "timeline",
            {
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "words": words,
                "start": start,
                "end": end,
                "columns": columns,
            },
            records.Timeline,
        )

    def unlearn(
        self,
        target: Target,
        reason: str,
        requested_by: str | None = None,
        *,
        idempotency_key: str | None = None,
        team: str | None = None,
        scopes: Sequence[str] | Literal["all"] | None = None,
    ) -> records.Unlearned:
        """Forget the target, and all that was derived from it. It can be restored until it is purged."""
        return self._call(
            "unlearn",
            {
                "idempotency_key": idempotency_key,
                "team": team,
                "target": target,
                "scopes": scopes,
                "reason": reason,
                "requested_by": requested_by,
            },
            records.Unlearned,
        )

    def unlearn_history(
        self,
        since: TimeLike | None = None,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
    ) -> list[records.Unlearned]:
        """The unlearns that this scope made or that reached it, oldest first."""
        return self._list(
            "unlearn_history",
            {"limit": limit, "offset": offset, "team": team, "since": since},
            records.UnlearnedPage,
        )

    def unlearn_report(self, audit_id: int, *, team: str | None = None) -> records.Unlearned:
        """The record of an unlearn that this scope made, or that reached it."""
        return self._call("unlearn_report", {"team": team, "audit_id": audit_id}, records.Unlearned)

    def unlearns(self, *, limit: int | None = None, offset: int | None = None) -> list[records.Unlearned]:
        """The unlearns that were made in any of the key's scopes, newest first."""
        return self._list("unlearns", {"limit": limit, "offset": offset}, records.UnlearnedPage)

    def verify(self, anchor: str | None = None) -> records.VerifyReport:
        """Check every file and hash of the store."""
        return self._call("verify", {"anchor": anchor}, records.VerifyReport)

    def what_do_i_believe(
        self,
        about: str | None = None,
        *,
        limit: int | None = None,
        offset: int | None = None,
        team: str | None = None,
        at: TimeLike | None = None,
        include_withdrawn: bool | None = None,
    ) -> list[records.Belief]:
        """The scope's beliefs, surest first."""
        return self._list(
            "what_do_i_believe",
            {
                "limit": limit,
                "offset": offset,
                "team": team,
                "at": at,
                "about": about,
                "include_withdrawn": include_withdrawn,
            },
            records.BeliefPage,
        )

    def whoami(self) -> records.Caller:
        """The caller's own key, and what it may call."""
        return self._call("whoami", {}, records.Caller)

    def withdraw_belief(
        self, id: int, reason: str, *, idempotency_key: str | None = None, team: str | None = None
    ) -> None:
        """Stop holding a belief. Its history stays."""
        self._call(
            "withdraw_belief",
            {"idempotency_key": idempotency_key, "team": team, "id": id, "reason": reason},
            records.Done,
        )


class PrivacyCalls(Handle):
    def apply_retention(
        self, *, limit: int | None = None, offset: int | None = None, dry_run: bool | None = None
    ) -> list[records.Retained]:
        """Apply every retention rule now."""
        return self._list(
            "privacy_apply_retention",
            {"limit": limit, "offset": offset, "dry_run": dry_run},
            records.RetainedPage,
        )

    def block(
        self,
        names: Sequence[str],
        reason: str,
        *,
        idempotency_key: str | None = None,
        scopes: Sequence[str] | None = None,
        action: Literal["refuse", "flag"] | None = None,
    ) -> records.Rule:
        """Refuse, or flag, later writes that have one of these names. The store keeps a keyed hash of
        each.
        """
        return self._call(
            "privacy_block",
            {
                "idempotency_key": idempotency_key,
                "reason": reason,
                "scopes": scopes,
                "names": names,
                "action": action,
            },
            records.Rule,
        )

    def erase(
        self,
        found: records.Found,
        reason: str,
        requested_by: str | None = None,
        *,
        idempotency_key: str | None = None,
        include: Sequence[int] | None = None,
        exclude: Sequence[int] | None = None,
    ) -> records.Erased:
        """Unlearn the reviewed findings as one request. It can be restored until it is purged."""
        return self._call(
            "privacy_erase",
            {
                "idempotency_key": idempotency_key,
                "found": found,
                "include": include,
                "exclude": exclude,
                "reason": reason,
                "requested_by": requested_by,
            },
            records.Erased,
        )

    def export(
        self,
        found: records.Found,
        *,
        include: Sequence[int] | None = None,
        exclude: Sequence[int] | None = None,
        redact: bool | None = None,
    ) -> records.Exported:
        """The reviewed findings in full, with their sources, times and what was derived."""
        return self._call(
            "privacy_export",
            {"found": found, "include": include, "exclude": exclude, "redact": redact},
            records.Exported,
        )

    def find(
        self,
        person: str | None = None,
        *,
        topic: str | None = None,
        aliases: Sequence[str] | None = None,
        limit: int | None = None,
        scopes: Sequence[str] | None = None,
    ) -> records.Found:
        """What is certainly about a person or a topic, and what may be, each with its reason."""
        return self._call(
            "privacy_find",
            {"person": person, "topic": topic, "aliases": aliases, "limit": limit, "scopes": scopes},
            records.Found,
        )

    def flagged(self, *, limit: int | None = None, offset: int | None = None) -> list[records.FlaggedWrite]:
        """The writes that a block has flagged, oldest first."""
        return self._list("privacy_flagged", {"limit": limit, "offset": offset}, records.FlaggedWritePage)

    def hold(
        self,
        target: Target,
        reason: str,
        *,
        idempotency_key: str | None = None,
        scopes: Sequence[str] | None = None,
    ) -> records.Rule:
        """Refuse every purge of what the target selects, now or later, until the hold is released."""
        return self._call(
            "privacy_hold",
            {"idempotency_key": idempotency_key, "reason": reason, "scopes": scopes, "target": target},
            records.Rule,
        )

    def release(self, rule_id: int, reason: str | None = None) -> records.Rule:
        """End a hold, a retention rule or a block. Purges that a hold kept back may then go on."""
        return self._call("privacy_release", {"rule_id": rule_id, "reason": reason}, records.Rule)

    def retain(
        self,
        max_age: timedelta | str,
        reason: str,
        *,
        source: str | None = None,
        age_from: Literal["stored", "at"] | None = None,
        purge: bool | None = None,
        idempotency_key: str | None = None,
        scopes: Sequence[str] | None = None,
    ) -> records.Rule:
        """From now on, unlearn whatever is older than `max_age`, in the background."""
        return self._call(
            "privacy_retain",
            {
                "max_age": max_age,
                "source": source,
                "age_from": age_from,
                "purge": purge,
                "idempotency_key": idempotency_key,
                "reason": reason,
                "scopes": scopes,
            },
            records.Rule,
        )

    def rules(
        self, *, limit: int | None = None, offset: int | None = None, released: bool | None = None
    ) -> list[records.Rule]:
        """The holds, retention rules and blocks in force, oldest first."""
        return self._list(
            "privacy_rules", {"limit": limit, "offset": offset, "released": released}, records.RulePage
        )

    def trail(self, *, limit: int | None = None, offset: int | None = None) -> list[records.AuditEntry]:
        """Who unlearned, restored, purged, exported or copied, and who made or ended a rule; newest first."""
        return self._list("privacy_trail", {"limit": limit, "offset": offset}, records.AuditEntryPage)


class KeysCalls(Handle):
    def add(
        self,
        role: records.Role,
        scopes: Sequence[str],
        *,
        teams: Sequence[str] | None = None,
        name: str | None = None,
        rate: int | None = None,
    ) -> records.NewKey:
        """Make a key. From a store's first key on, every request needs one."""
        return self._call(
            "keys_add",
            {"role": role, "scopes": scopes, "teams": teams, "name": name, "rate": rate},
            records.NewKey,
        )

    def list(self, *, limit: int | None = None, offset: int | None = None) -> builtins.list[records.Key]:
        """The keys, oldest first, without their secrets."""
        return self._list("keys_list", {"limit": limit, "offset": offset}, records.KeyPage)

    def revoke(self, id: str) -> records.Key:
        """Revoke a key. Every replica refuses it within two seconds."""
        return self._call("keys_revoke", {"id": id}, records.Key)


class AsyncCalls(AsyncHandle[Calls]):
    active_goals = awaited(Calls.active_goals)
    annotate = awaited(Calls.annotate)
    assert_belief = awaited(Calls.assert_belief)
    audit = awaited(Calls.audit)
    belief_history = awaited(Calls.belief_history)
    between = awaited(Calls.between)
    complete_goal = awaited(Calls.complete_goal)
    concepts = awaited(Calls.concepts)
    consolidate = awaited(Calls.consolidate)
    contradictions = awaited(Calls.contradictions)
    correct = awaited(Calls.correct)
    diff = awaited(Calls.diff)
    episodes = awaited(Calls.episodes)
    explain_recall = awaited(Calls.explain_recall)
    facts = awaited(Calls.facts)
    flush = awaited(Calls.flush)
    get_belief = awaited(Calls.get_belief)
    get_context = awaited(Calls.get_context)
    get_episode = awaited(Calls.get_episode)
    get_episodes = awaited(Calls.get_episodes)
    get_fact = awaited(Calls.get_fact)
    get_goal = awaited(Calls.get_goal)
    goals = awaited(Calls.goals)
    inspect = awaited(Calls.inspect)
    join_team = awaited(Calls.join_team)
    learn = awaited(Calls.learn)
    leave_team = awaited(Calls.leave_team)
    link = awaited(Calls.link)
    links = awaited(Calls.links)
    observe = awaited(Calls.observe)
    observe_messages = awaited(Calls.observe_messages)
    plan_unlearn = awaited(Calls.plan_unlearn)
    position = awaited(Calls.position)
    profile = awaited(Calls.profile)
    purge = awaited(Calls.purge)
    query_knowledge = awaited(Calls.query_knowledge)
    recall = awaited(Calls.recall)
    restore_within_window = awaited(Calls.restore_within_window)
    revise_belief = awaited(Calls.revise_belief)
    revise_goal = awaited(Calls.revise_goal)
    scopes = awaited(Calls.scopes)
    set_goal = awaited(Calls.set_goal)
    speakers = awaited(Calls.speakers)
    stats = awaited(Calls.stats)
    status = awaited(Calls.status)
    supersede = awaited(Calls.supersede)
    teams = awaited(Calls.teams)
    timeline = awaited(Calls.timeline)
    unlearn = awaited(Calls.unlearn)
    unlearn_history = awaited(Calls.unlearn_history)
    unlearn_report = awaited(Calls.unlearn_report)
    unlearns = awaited(Calls.unlearns)
    verify = awaited(Calls.verify)
    what_do_i_believe = awaited(Calls.what_do_i_believe)
    whoami = awaited(Calls.whoami)
    withdraw_belief = awaited(Calls.withdraw_belief)


class AsyncPrivacyCalls(AsyncHandle[PrivacyCalls]):
    apply_retention = awaited(PrivacyCalls.apply_retention)
    block = awaited(PrivacyCalls.block)
    erase = awaited(PrivacyCalls.erase)
    export = awaited(PrivacyCalls.export)
    find = awaited(PrivacyCalls.find)
    flagged = awaited(PrivacyCalls.flagged)
    hold = awaited(PrivacyCalls.hold)
    release = awaited(PrivacyCalls.release)
    retain = awaited(PrivacyCalls.retain)
    rules = awaited(PrivacyCalls.rules)
    trail = awaited(PrivacyCalls.trail)


class AsyncKeysCalls(AsyncHandle[KeysCalls]):
    add = awaited(KeysCalls.add)
    list = awaited(KeysCalls.list)
    revoke = awaited(KeysCalls.revoke)
