"""What differs in one scope between two points."""

from collections.abc import Mapping
from dataclasses import dataclass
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
    """Each list is in the order of ids."""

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

    def __bool__(self) -> bool:
        return any((self.episodes, self.facts, self.beliefs, self.goals, self.procedures))


def between(start: Position, end: Position, before: ScopeClient, after: ScopeClient) -> Diff:
    old, new = before.look(_successors), after.look(_successors)
    differing = sorted({episode for episode, _ in old.items() ^ new.items()})
    pairs = zip(before.look(_records, differing), after.look(_records, differing), strict=True)
    return Diff(start, end, *(_changes(*pair) for pair in pairs))


def _changes(old: Mapping[int, Any], new: Mapping[int, Any]) -> Changes[Any]:
    return Changes(
        added=[new[key] for key in sorted(new.keys() - old.keys())],
        changed=[(old[key], new[key]) for key in sorted(old.keys() & new.keys()) if old[key] != new[key]],
        removed=[old[key] for key in sorted(old.keys() - new.keys())],
    )


def _successors(scope: Scope, now: int) -> dict[int, int | None]:
    """Every episode, with what supersedes it. Records are costly, so only those that differ are made."""
    ids, replaced = scope.episodes.ids, scope.supersessions.known_at()
    successors: dict[int, int | None] = dict.fromkeys(ids[scope.episodes.alive].tolist())
    successors.update(zip(ids[replaced.old].tolist(), ids[replaced.new].tolist(), strict=True))
    return successors


def _records(scope: Scope, now: int, episodes: list[int]) -> list[dict[int, Any]]:
    rows = [row for row in map(scope.episodes.row, episodes) if row is not None]
    kinds: list[list[Any]] = [
        scope.episode_records(rows),
        [scope.facts.fact(period) for period in scope.facts.periods()],
        [held.belief for held in scope.beliefs.everything()],
        [scope.goals.get(goal, now) for goal in scope.goals.state.goals],
        list(filter(None, map(scope.procedures.find, scope.procedures.ids.tolist()))),
    ]
    return [{record.id: record for record in records} for records in kinds]
