"""Goals: a forest of things to achieve, each in one of four states."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from mnemolog.eventlog import events, times
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.derived_fields import accepts_derived
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.journal import Entry, Folded
from mnemolog.projections.records import Provenance, provenance_of
from mnemolog.projections.search.lexical import text_signature

MAX_DEPTH = 100


class GoalState(StrEnum):
    """Where a goal stands."""

    Active = "active"
    Paused = "paused"
    Completed = "completed"
    Abandoned = "abandoned"

    @property
    def terminal(self) -> bool:
        """Whether a goal in this state can change no more."""
        return self in (GoalState.Completed, GoalState.Abandoned)


@dataclass(frozen=True, slots=True)
class SuccessCriterion:
    """One condition for a goal to count as reached."""

    description: str
    met: bool = False


@accepts_derived("signature")
@dataclass(frozen=True, slots=True)
class Goal:
    """Give `set_goal` the fields before `id`. The rest are results."""

    description: str
    parent_id: int | None = None
    success_criteria: Sequence[SuccessCriterion | str] = field(default_factory=list)
    deadline: TimeLike | None = None
    provenance: Provenance = field(default_factory=Provenance)
    id: int | None = None
    state: GoalState = GoalState.Active
    state_since: datetime | None = None
    state_reason: str | None = None  # why it was paused or abandoned
    evidence: list[int] = field(default_factory=list)  # that it was completed
    overdue: bool = False
    created_at: datetime | None = None
    updated_at: datetime | None = None

    @classmethod
    def new(cls, description: str) -> Goal:
        """A goal with this description, to pass to `set_goal`."""
        return cls(description)

    @property
    def signature(self) -> HV:
        """The hypervector of its description."""
        return text_signature(self.description)


@dataclass(frozen=True, slots=True)
class GoalPatch:
    """What to change. A field that is left at its default stays as it is."""

    description: str | None = None
    success_criteria: Sequence[SuccessCriterion | str] | None = None
    deadline: TimeLike | None = None
    parent_id: int | None = None
    state: GoalState | str | None = None
    reason: str | None = None
    clear_deadline: bool = False
    clear_parent: bool = False


@dataclass(frozen=True, slots=True)
class GoalTree:
    """A goal and its subgoals."""

    goal: Goal
    children: list[GoalTree]


class Transition(NamedTuple):
    goal: int
    time: int
    before: GoalState | None  # None when it was set
    after: GoalState


@dataclass(slots=True)
class Forest:
    goals: dict[int, Goal] = field(default_factory=dict)
    children: dict[int | None, set[int]] = field(default_factory=dict)
    active: set[int] = field(default_factory=set)
    transitions: list[Transition] = field(default_factory=list)
    worded_by: dict[int, int] = field(default_factory=dict)  # the event with each goal's description

    def lineage(self, goal: int | None) -> list[int]:
        """A goal and its ancestors."""
        path = []
        while goal is not None:
            path.append(goal)
            goal = self.goals[goal].parent_id
        return path

    def height(self, goal: int) -> int:
        return 1 + max(map(self.height, self.children.get(goal, ())), default=0)

    def refusal_of_parent(self, parent: int, goal: int | None) -> str | None:
        ancestors = self.lineage(parent)
        if goal in ancestors:
            return f"goal {goal} cannot go under goal {parent}: that would make a cycle"
        if self.goals[parent].state.terminal:
            return f"goal {parent} is {self.goals[parent].state}, and takes no more subgoals"
        if len(ancestors) + (1 if goal is None else self.height(goal)) > MAX_DEPTH:
            return f"a goal tree is at most {MAX_DEPTH} levels deep"
        return None

    def refusal(self, change: events.GoalRevised, sources: Sequence[int]) -> str | None:
        """Why a change can't be made, if it can't."""
        goal, state = sources[0], self.goals[sources[0]].state
        if state.terminal:
            return f"goal {goal} is {state}, which is final"
        if change.state == state:
            return f"goal {goal} is already {state}"
        return self.refusal_of_parent(sources[1], goal) if len(sources) > 1 else None

    def put(self, goal_id: int, goal: Goal, time: int) -> None:
        before = self.goals.get(goal_id)
        if before is not None:
            self.children[before.parent_id].discard(goal_id)
        self.goals[goal_id] = goal
        self.children.setdefault(goal.parent_id, set()).add(goal_id)
        (self.active.add if goal.state == GoalState.Active else self.active.discard)(goal_id)
        if before is None or before.state != goal.state:
            self.transitions.append(
                Transition(goal_id, time, None if before is None else before.state, goal.state)
            )


class Goals(Folded[Forest]):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.GoalSet, events.GoalRevised)
    __slots__ = ()

    def active(self) -> list[int]:
        """In ascending order."""
        return sorted(self.state.active) if len(self) else []

    def require(self, goal_id: int) -> None:
        if goal_id not in self.state.goals:
            raise NotFoundError(f"there is no goal {goal_id} in this scope")

    def get(self, goal_id: int, now: int) -> Goal:
        self.require(goal_id)
        goal = copy.deepcopy(self.state.goals[goal_id])
        late = goal.deadline is not None and times.to_micros(goal.deadline, "deadline") < now
        return replace(
            goal, evidence=self._ledger.surviving(goal.evidence), overdue=late and not goal.state.terminal
        )

    def records(self, now: int) -> dict[str, list[Any]]:
        """Every goal."""
        return {"goals": [self.get(goal, now) for goal in self.state.goals]}

    def tree(self, goal_id: int, now: int) -> GoalTree:
        children = sorted(self.state.children.get(goal_id, ()))
        return GoalTree(self.get(goal_id, now), [self.tree(child, now) for child in children])

    def _start(self) -> Forest:
        return Forest()

    def _step(self, state: Forest, entry: Entry) -> None:
        event, at = entry.event, times.to_datetime(entry.time)
        if isinstance(event, events.GoalSet):
            goal = Goal(
                description=event.text,
                parent_id=entry.sources[0] if entry.sources else None,
                success_criteria=_criteria(event.criteria),
                deadline=times.optional_datetime(event.deadline),
                provenance=provenance_of(event),
                id=entry.id,
                state_since=at,
                created_at=at,
                updated_at=at,
            )
            state.put(entry.id, goal, entry.time)
            state.worded_by[entry.id] = entry.id
        elif state.refusal(event, entry.sources) is None:  # a restore can make a later change illegal
            state.put(entry.sources[0], _revised(state.goals[entry.sources[0]], entry), entry.time)
            if event.text is not None:
                state.worded_by[entry.sources[0]] = entry.id


def _criteria(pairs: Sequence[tuple[str, bool]]) -> list[SuccessCriterion]:
    return [SuccessCriterion(*pair) for pair in pairs]


def _revised(goal: Goal, entry: Entry) -> Goal:
    change: events.GoalRevised = entry.event
    at = times.to_datetime(entry.time)
    goal = replace(goal, description=change.text or goal.description, updated_at=at)
    if change.criteria is not None:
        goal = replace(goal, success_criteria=_criteria(change.criteria))
    if change.deadline is not None or change.clear_deadline:
        goal = replace(goal, deadline=times.optional_datetime(change.deadline))
    if len(entry.sources) > 1 or change.clear_parent:
        goal = replace(goal, parent_id=None if change.clear_parent else entry.sources[1])
    if change.state is not None:
        goal = replace(
            goal,
            state=GoalState(change.state),
            state_since=at,
            state_reason=change.reason,
            evidence=change.evidence or [],
        )
    return goal
