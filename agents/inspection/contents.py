"""What the page shows, as JSON values. Times are whole seconds since 1970.

It is read in one look at the scope, so its parts agree, and only from what is alive.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mnemolog import UnlearnReport
from mnemolog.eventlog import times
from mnemolog.projections.columns import ABSENT, Array, Labels
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import graph
from mnemolog.projections.semantic.concepts import concept_id

Json = dict[str, Any]

MAX_EPISODES = 200_000
_TEXT_CHARS = 1_000
_NAME_CHARS = 120
_CONCEPTS = 5_000
_FACTS = 30_000
_BELIEFS = 5_000
_REVISIONS = 100  # of each belief
_SNAPSHOTS = 2_000
_SECOND = 10**6


def of_scope(scope: Scope, now: int, max_episodes: int) -> Json:
    return {
        "now": now // _SECOND,
        "encoder": scope.encoder,
        "episodes": _episodes(scope, max_episodes),
        **_knowledge(scope, now),
        "beliefs": _beliefs(scope, now),
        "goals": [_goal(scope, now, goal) for goal in sorted(scope.goals.state.goals)],
        "drift": _drift(scope),
    }


def of_audit(report: UnlearnReport) -> Json:
    """Never the target's value, which may spell out what was to be forgotten."""
    return {
        "id": report.audit_id,
        "at": _seconds(report.at),
        "status": report.status,
        "kind": report.target_kind,
        "reason": _cut(report.reason),
        "by": report.requested_by and _cut(report.requested_by, _NAME_CHARS),
        "episodes": report.episodes_removed,
        "facts": report.facts_removed,
        "beliefs": report.beliefs_removed,
        "events": report.events_removed,
        "until": _seconds(report.tombstone_expiry),
    }


def _episodes(scope: Scope, most: int) -> Json:
    """In columns, in order of valid time."""
    episodes = scope.episodes
    alive = np.flatnonzero(episodes.alive)
    rows = alive[np.argsort(episodes.valid_starts[alive], kind="stable")][-most:]
    return {
        "total": len(alive),
        "id": episodes.ids[rows].tolist(),
        "at": (episodes.valid_starts[rows] // _SECOND).tolist(),
        "text": [_cut(episodes.texts[row]) for row in rows.tolist()],
        "speaker": _labels(episodes.speakers, rows),
        "source": _labels(episodes.sources, rows),
        "session": _labels(episodes.sessions, rows),
        "superseded": np.flatnonzero(np.isin(rows, scope.supersessions.known_at().old)).tolist(),
    }


def _labels(labels: Labels[str], rows: Array) -> Json:
    """Only the names that these rows use: the column also keeps those of unlearned episodes."""
    used, codes = np.unique(labels.codes[rows], return_inverse=True)
    names = [None if code == ABSENT else _cut(labels.distinct[code], _NAME_CHARS) for code in used.tolist()]
    return {"names": names, "codes": codes.tolist()}


def _knowledge(scope: Scope, now: int) -> Json:
    """The most mentioned concepts, and their best attested facts. A fact's ends are places in that list."""
    concepts = graph.concepts(scope, now)
    places = {concept.id: place for place, concept in enumerate(concepts[:_CONCEPTS])}
    periods, known = list(scope.facts.periods()), scope.facts.known_at()
    periods.sort(key=lambda period: (not period.holds_at(now), -len(period.rows)))
    facts: list[Json] = []
    for period in periods:
        if (subject := places.get(concept_id(period.statement.subject))) is None:
            continue
        fact = scope.consolidation.fact(period, known, now)
        facts.append(
            {
                "id": fact.id,
                "subject": subject,
                "predicate": _cut(fact.predicate, _NAME_CHARS),
                "object": places.get(concept_id(period.statement.object)),
                "value": _cut(str(fact.object), _NAME_CHARS),
                "holds": period.holds_at(now),
                "negated": fact.negated,
                "from": _seconds(fact.t_valid_start),
                "until": _seconds(fact.t_valid_end),
                "confidence": round(fact.confidence, 3),
                "evidence": fact.evidence_count,
            }
        )
        if len(facts) == _FACTS:
            break
    shown = [
        {"name": _cut(one.canonical_name, _NAME_CHARS), "type": one.concept_type, "mentions": one.mentions}
        for one in concepts[:_CONCEPTS]
    ]
    return {
        "concepts": {"total": len(concepts), "shown": shown},
        "facts": {"total": len(periods), "shown": facts},
    }


def _beliefs(scope: Scope, now: int) -> Json:
    """First those whose confidence has moved the most, up and down together."""
    standing = sorted(
        scope.beliefs.current(),
        key=lambda one: -sum(abs(r.new_confidence - r.previous_confidence) for r in one.belief.revision_log),
    )
    shown = [
        {
            "id": one.belief.id,
            "claim": _cut(one.belief.claim),
            "confidence": round(one.belief.confidence, 3),
            "state": "held"
            if one.holds_at(now)
            else "withdrawn"
            if one.belief.withdrawn_at
            else "not current",
            "for": len(one.belief.evidence),
            "against": len(one.belief.contradictions),
            "history": _history(one.belief, one.first_confidence),
        }
        for one in standing[:_BELIEFS]
    ]
    return {"total": len(standing), "shown": shown}


def _history(belief: Belief, first: float) -> list[tuple[int | None, float, str, int | None]]:
    """The time, the confidence, the reason, and the episode behind it."""
    revisions = (belief.revision_log[place] for place in _spread(belief.revision_log, _REVISIONS))
    later = [
        (
            _seconds(r.timestamp),
            round(r.new_confidence, 3),
            _cut(r.reason, _NAME_CHARS),
            r.triggering_evidence,
        )
        for r in revisions
    ]
    return [(_seconds(belief.t_tx_start), round(first, 3), "first held", None), *later]


def _goal(scope: Scope, now: int, goal_id: int) -> Json:
    goal = scope.goals.get(goal_id, now)
    return {
        "id": goal_id,
        "parent": goal.parent_id,
        "text": _cut(goal.description),
        "state": goal.state,
        "reason": goal.state_reason and _cut(goal.state_reason),
        "deadline": _seconds(goal.deadline),
        "overdue": goal.overdue,
        "criteria": [(_cut(c.description), c.met) for c in goal.success_criteria if not isinstance(c, str)],
    }


def _drift(scope: Scope) -> Json:
    """The time, the bits from the first vector, and the bits from the point before."""
    snapshots = scope.self_snapshots()
    kept = [snapshots[place] for place in _spread(snapshots, _SNAPSHOTS)]
    points = [
        (
            _seconds(one.taken_at),
            one.signature.hamming(kept[0].signature),
            one.signature.hamming(last.signature),
        )
        for one, last in zip(kept, [*kept[:1], *kept], strict=False)
    ]
    return {"total": len(snapshots), "shown": points}


def _spread(values: Sequence[object], most: int) -> list[int]:
    """Evenly spaced places, the first and the last among them."""
    places: list[int] = np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int).tolist()
    return places


def _seconds(moment: times.TimeLike | None) -> int | None:
    return None if moment is None else times.to_micros(moment, "a time") // _SECOND


def _cut(text: str, limit: int = _TEXT_CHARS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
