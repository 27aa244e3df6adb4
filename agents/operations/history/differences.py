"""What differs in one scope between two points."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from mnemolog.client.scope_client import ScopeClient
from mnemolog.operations.history.positions import Position
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.mind.goals import Goal
from mnemolog.projections.mind.procedures import Procedure
from mnemolog.projections.records import Episode, Fact
from mnemolog.projections.scope import Scope

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Changes(Generic[T]):
    """The changes to one kind of memory. Each list is in the order of ids."""

    added: list[T]
    changed: list[tuple[T, T]]  # as it was at the start, and at the end
    removed: list[T]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


@dataclass(frozen=True, slots=True)
class Diff:
    """False if nothing differs. What is unlearned is at neither point, so it never shows here."""

    start: Position
    end: Position
    episodes: Changes[Episode]  # an episode changes by being superseded
    facts: Changes[Fact]
    beliefs: Changes[Belief]
    goals: Changes[Goal]
    procedures: Changes[Procedure]
    others: dict[str, Changes[Any]] = field(default_factory=dict)  # by kind, if any other kind differs

    def __bool__(self) -> bool:
        return any((self.episodes, self.facts, self.beliefs, self.goals, self.procedures, self.others))


def between(start: Position, end: Position, before: ScopeClient, after: ScopeClient) -> Diff:
    old, new = before.read(successors), after.read(successors)
    differing = sorted({episode for episode, _ in old.items() ^ new.items()})
    first, last = before.read(records, differing), after.read(records, differing)
    return assembled(start, end, {kind: _changes(first[kind], last[kind]) for kind in first})


def assembled(start: Position, end: Position, changes: dict[str, Changes[Any]]) -> Diff:
    named = {part.name: changes.pop(part.name) for part in fields(Diff) if part.name in changes}
    return Diff(start, end, **named, others={kind: found for kind, found in changes.items() if found})


def _changes(old: Mapping[int, Any], new: Mapping[int, Any]) -> Changes[Any]:
    return Changes(
        added=[new[key] for key in sorted(new.keys() - old.keys())],
        changed=[(old[key], new[key]) for key in sorted(old.keys() & new.keys()) if old[key] != new[key]],
        removed=[old[key] for key in sorted(old.keys() - new.keys())],
    )


def successors(scope: Scope, now: int) -> dict[int, int | None]:
    """Every episode, with what supersedes it. Records are costly, so only those that differ are made."""
    ids, replaced = scope.episodes.ids, scope.supersessions.known_at()
    found: dict[int, int | None] = dict.fromkeys(ids[scope.episodes.alive].tolist())
    found.update(zip(ids[replaced.old].tolist(), ids[replaced.new].tolist(), strict=True))
    return found


def records(scope: Scope, now: int, episodes: list[int]) -> dict[str, dict[int, Any]]:
    rows = [row for row in map(scope.episodes.row, episodes) if row is not None]
    kinds: dict[str, list[Any]] = {
        "episodes": scope.episode_records(rows),
        "facts": [scope.facts.fact(period) for period in scope.facts.periods()],
    }
    for journal in scope.journals:
        kinds |= journal.records(now)
    return {kind: {record.id: record for record in records} for kind, records in kinds.items()}
