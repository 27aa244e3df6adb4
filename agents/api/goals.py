"""Goals."""

from collections.abc import Sequence

from mnemolog.actors.requests import goals
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.projections.mind import introspection
from mnemolog.projections.mind.goals import Goal, GoalPatch, GoalState, GoalTree


class GoalMethods(Handle):
    def set_goal(self, goal: Goal | str) -> int:
        """Add an active goal. While it is active, recall leans towards it."""
        given = Goal(goal) if isinstance(goal, str) else checks.instance(goal, "goal", Goal)
        return self._client.write(goals.set_goal, goals.goal_event(given), _parent(given.parent_id))

    def revise_goal(self, id: int, patch: GoalPatch) -> None:
        """Change the fields of a goal that `patch` sets."""
        self._revise(id, checks.instance(patch, "patch", GoalPatch))

    def pause_goal(self, id: int, reason: str | None = None) -> None:
        """Pause a goal, so that it does not bias recall until it is resumed."""
        self._revise(id, GoalPatch(state=GoalState.Paused, reason=reason))

    def resume_goal(self, id: int) -> None:
        """Make a paused goal active again."""
        self._revise(id, GoalPatch(state=GoalState.Active))

    def complete_goal(self, id: int, evidence: Sequence[int] = ()) -> None:
        """Mark a goal as completed. `evidence` has the ids of episodes that show it."""
        self._revise(id, GoalPatch(state=GoalState.Completed), checks.identifiers(evidence, "evidence"))

    def abandon_goal(self, id: int, reason: str) -> None:
        """Give up a goal, and record why."""
        self._revise(id, GoalPatch(state=GoalState.Abandoned, reason=checks.label(reason, "reason")))

    def get_goal(self, id: int) -> Goal | None:
        """The goal with this id, or None if this scope has none."""
        return self._client.read(goals.get, checks.identifier(id, "the goal id"))

    def active_goals(self) -> list[Goal]:
        """The active goals, in the order in which they were set."""
        return self._client.read(introspection.active_goals)

    def goal_tree(self, root: int) -> GoalTree:
        """A goal with all its subgoals."""
        return self._client.read(goals.tree, checks.identifier(root, "the goal id"))

    def _revise(self, goal: int, patch: GoalPatch, evidence: tuple[int, ...] = ()) -> None:
        event = goals.patch_event(patch, evidence)
        self._client.write(
            goals.revise, checks.identifier(goal, "the goal id"), event, _parent(patch.parent_id)
        )


def _parent(parent_id: object) -> int | None:
    return None if parent_id is None else checks.identifier(parent_id, "parent_id")
