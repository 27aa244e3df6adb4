"""The learning log: what changed in a scope, read off its projections. It stores nothing itself."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Audit
from mnemolog.projections.scope import Scope

_EARLIEST = times.to_micros("0001-01-01", "the earliest time")


class LearningKind(StrEnum):
    """The kinds of event that `what_did_i_learn` reports."""

    EpisodeStored = "EpisodeStored"
    MultimodalEpisodeStored = "MultimodalEpisodeStored"
    GoalStateChanged = "GoalStateChanged"
    BeliefAsserted = "BeliefAsserted"
    BeliefRevised = "BeliefRevised"
    BeliefWithdrawn = "BeliefWithdrawn"
    SensoryFramePromoted = "SensoryFramePromoted"
    SemanticAtomFormed = "SemanticAtomFormed"
    ContradictionDetected = "ContradictionDetected"
    Unlearned = "Unlearned"
    AttentionTraced = "AttentionTraced"
    SelfVectorUpdated = "SelfVectorUpdated"
    ConsolidationRun = "ConsolidationRun"


@dataclass(slots=True)
class LearningEvent:
    """`id` is that of the episode, goal or whatever else it is about. `details` are attributes too."""

    kind: LearningKind
    id: int
    at: datetime
    details: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name == "details" or name not in self.details:
            raise AttributeError(f"this learning event has no {name!r}")
        return self.details[name]


def learning_log(scope: Scope, now: int, since: int | None, audits: list[Audit]) -> list[LearningEvent]:
    """Oldest first."""
    start = _EARLIEST if since is None else since
    return sorted([*_episodes(scope, start), *_other_events(scope, start, audits)], key=attrgetter("at"))


def learning_counts(scope: Scope, since: int | None, audits: list[Audit]) -> dict[str, int]:
    """How many events of each kind the log has."""
    start = _EARLIEST if since is None else since
    counts = Counter({LearningKind.EpisodeStored: len(_episode_rows(scope, start))})
    counts.update(event.kind for event in _other_events(scope, start, audits))
    return {kind.value: count for kind, count in counts.items() if count}


def _other_events(scope: Scope, since: int, audits: list[Audit]) -> Iterator[LearningEvent]:
    for part in (_multimodal_episodes, _goals, _frames, _consolidations, _beliefs, _traces):
        yield from part(scope, since)
    yield from (_unlearned(audit) for audit in audits if audit.at >= since)


def _event(kind: LearningKind, about: int, time: int, **details: Any) -> LearningEvent:
    return LearningEvent(kind, about, times.to_datetime(time), details)


def _episode_rows(scope: Scope, since: int) -> Array:
    wanted = scope.episodes.alive & (scope.episodes.tx_times >= since)
    wanted[scope.tracks.rows()] = False
    return np.flatnonzero(wanted)


def _episodes(scope: Scope, since: int) -> list[LearningEvent]:
    episodes, rows = scope.episodes, _episode_rows(scope, since)
    elapsed = episodes.tx_times[rows].astype("timedelta64[us]").tolist()  # far quicker than one by one
    moments = map(times.to_datetime(0).__add__, elapsed)
    return list(map(LearningEvent, repeat(LearningKind.EpisodeStored), episodes.ids[rows].tolist(), moments))


def _multimodal_episodes(scope: Scope, since: int) -> Iterator[LearningEvent]:
    episodes, kind = scope.episodes, LearningKind.MultimodalEpisodeStored
    for row in scope.tracks.rows():
        if episodes.alive[row] and (time := int(episodes.tx_times[row])) >= since:
            yield _event(kind, int(episodes.ids[row]), time, modalities=scope.tracks.modalities(row))


def _goals(scope: Scope, since: int) -> Iterator[LearningEvent]:
    for goal, time, before, after in scope.goals.state.transitions:
        if time >= since:
            yield _event(LearningKind.GoalStateChanged, goal, time, from_state=before, to_state=after)


def _frames(scope: Scope, since: int) -> Iterator[LearningEvent]:
    for entry in scope.frames.living():
        if entry.event.promoted and entry.time >= since:
            details = {
                "sensory_id": entry.id,
                "episode_id": entry.sources[0],
                "surprise": entry.event.surprise,
            }
            yield _event(LearningKind.SensoryFramePromoted, entry.id, entry.time, **details)


def _beliefs(scope: Scope, since: int) -> Iterator[LearningEvent]:
    start = times.to_datetime(since)
    for held in scope.beliefs.current():
        belief, about = held.belief, held.roots[0]
        if belief.t_tx_start is not None and belief.t_tx_start >= start:
            details = {"claim": belief.claim, "confidence": held.first_confidence}
            yield LearningEvent(LearningKind.BeliefAsserted, about, belief.t_tx_start, details)
        for revision in belief.revision_log:
            if not revision.withdrawal and revision.timestamp >= start:
                yield LearningEvent(
                    LearningKind.BeliefRevised, about, revision.timestamp, {"revision": revision}
                )
        for time, reason in held.withdrawals:
            if time >= since:
                yield _event(LearningKind.BeliefWithdrawn, about, time, reason=reason)


def _traces(scope: Scope, since: int) -> Iterator[LearningEvent]:
    for recall_id, entry in scope.attention.state.items():
        if entry.time >= since:
            details = {"recall_id": recall_id, "signatures_considered": entry.event.considered}
            yield _event(LearningKind.AttentionTraced, recall_id, entry.time, **details)


def _consolidations(scope: Scope, since: int) -> Iterator[LearningEvent]:
    epochs, facts = scope.epochs, scope.facts
    wanted = [epoch for epoch in scope.effective_epochs() if epochs[epoch].rules.at >= since]
    if not wanted:
        return
    found = scope.consolidation.findings(wanted[0], wanted[-1])
    for atom in found.atoms:
        epoch, atom_id = atom.atom_epoch or 0, int(facts.ids[atom.rows[0]])
        evidence = [episode for origin, episode in atom.support if origin < epochs[epoch].end]
        yield _event(
            LearningKind.SemanticAtomFormed,
            atom_id,
            epochs[epoch].rules.at,
            atom_id=atom_id,
            source_episodes=evidence,
        )
    for epoch, period in found.contradictions:
        sides = [int(facts.ids[side.rows[0]]) for side in (period, period.successor or period)]
        yield _event(LearningKind.ContradictionDetected, sides[0], epochs[epoch].rules.at, atoms=sides)
    for snapshot in scope.self_snapshots():
        if times.to_micros(snapshot.taken_at, "time") >= since:
            details = {"drift_hamming": snapshot.drift_from_previous}
            yield LearningEvent(LearningKind.SelfVectorUpdated, snapshot.id, snapshot.taken_at, details)
    atoms, clashes = (
        Counter(a.atom_epoch for a in found.atoms),
        Counter(epoch for epoch, _ in found.contradictions),
    )
    for epoch in wanted:
        counts = {"atoms_created": atoms[epoch], "contradictions": clashes[epoch]}
        yield _event(LearningKind.ConsolidationRun, epochs[epoch].id, epochs[epoch].rules.at, **counts)


def _unlearned(audit: Audit) -> LearningEvent:
    # Only the target's kind: its value may spell out what was to be forgotten.
    counts = audit.event.counts
    return _event(
        LearningKind.Unlearned,
        audit.id,
        audit.at,
        audit_id=audit.id,
        target=audit.event.target_kind,
        cascade_size=counts.get("events_removed", 0),
        self_vector_drift=counts.get("self_vector_drift_hamming", 0),
    )
