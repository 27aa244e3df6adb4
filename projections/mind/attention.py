"""Attention traces: which episodes a recall weighed, and why it kept or dropped each.

A trace goes when any of its candidates is unlearned. It records what a reader did, and is written on a
best-effort basis, so it is no part of the state digest.
"""

from dataclasses import astuple, replace
from typing import ClassVar

from mnemolog.eventlog import events, times
from mnemolog.projections.digest import Digest
from mnemolog.projections.hdc.vector import HV, bundle
from mnemolog.projections.journal import Entry, Folded
from mnemolog.projections.mind.goals import Goals
from mnemolog.projections.search.lexical import text_signature
from mnemolog.projections.search.query import from_json, search_of, to_json
from mnemolog.projections.search.results import AttentionCandidate, AttentionTrace


class Attention(Folded[dict[int, Entry]]):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.AttentionTraced,)
    __slots__ = ()

    def trace(self, recall_id: int, goals: Goals) -> AttentionTrace | None:
        if (entry := self.state.get(recall_id)) is None:
            return None
        event: events.AttentionTraced = entry.event
        query = from_json(event.query)
        candidates = [
            AttentionCandidate(episode, *figures)
            for episode, figures in zip(entry.sources, event.candidates, strict=True)
        ]
        window, at = search_of(query).recency_window, times.to_datetime(entry.time)
        return AttentionTrace(
            recall_id, query, candidates, _signature(goals, event.goals), window, at, event.considered
        )

    def digest(self, digest: Digest) -> None:
        pass

    def _start(self) -> dict[int, Entry]:
        return {}

    def _step(self, state: dict[int, Entry], entry: Entry) -> None:
        state[entry.event.recall_id] = entry


def goal_signature(goals: Goals, ids: list[int]) -> HV | None:
    return _signature(goals, wordings(goals, ids))


def wordings(goals: Goals, ids: list[int]) -> list[int]:
    """The events that describe these goals now. A trace names them, so that no later revision alters it."""
    return [goals.state.worded_by[goal] for goal in ids if goal in goals.state.worded_by]


def _signature(goals: Goals, worded_by: list[int]) -> HV | None:
    signatures = [text_signature(entry.event.text) for entry in map(goals.entry, worded_by) if entry]
    return bundle(signatures) if signatures else None


def after_merging(trace: AttentionTrace, shown: set[int], reason: str) -> AttentionTrace:
    """The trace of a recall whose places were then shared with other scopes' episodes, or reranked."""
    candidates = [
        replace(one, retained=False, rejection_reason=reason)
        if one.retained and one.episode_id not in shown
        else one
        for one in trace.candidates
    ]
    return replace(trace, candidates=candidates)


def event_of(trace: AttentionTrace, goals: list[int]) -> tuple[events.AttentionTraced, list[int]]:
    """The event that keeps a trace, and its sources. `goals` are from `wordings`."""
    figures = [list(astuple(candidate)[1:]) for candidate in trace.candidates]
    event = events.AttentionTraced(
        trace.id,
        to_json(trace.query),
        figures,
        goals,
        trace.signatures_considered,
        search_of(trace.query).session_id,
    )
    return event, [candidate.episode_id for candidate in trace.candidates]
