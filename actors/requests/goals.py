"""Setting and changing goals. What is illegal is refused here, and nothing is appended."""

from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.mind.goals import Goal, GoalPatch, GoalState, GoalTree, SuccessCriterion
from mnemolog.projections.records import provenance_fields
from mnemolog.projections.scope import Scope


def goal_event(goal: Goal) -> events.GoalSet:
    if goal.state != GoalState.Active:
        raise InvalidInputError("a new goal is active; change its state once it is set")
    return events.GoalSet(
        checks.label(goal.description, "the goal's description"),
        _criteria(goal.success_criteria),
        times.optional_micros(goal.deadline, "deadline"),
        **provenance_fields(goal.provenance),
    )


def patch_event(patch: GoalPatch, evidence: tuple[int, ...] = ()) -> events.GoalRevised:
    if patch == GoalPatch():
        raise InvalidInputError("the patch changes nothing")
    if (patch.clear_deadline and patch.deadline is not None) or (
        patch.clear_parent and patch.parent_id is not None
    ):
        raise InvalidInputError("a patch cannot both set and clear one field")
    if patch.reason is not None and patch.state is None:
        raise InvalidInputError("a patch's reason goes with a change of state")
    return events.GoalRevised(
        text=checks.optional_label(patch.description, "the goal's description"),
        criteria=None if patch.success_criteria is None else _criteria(patch.success_criteria),
        deadline=times.optional_micros(patch.deadline, "deadline"),
        clear_deadline=checks.flag(patch.clear_deadline, "clear_deadline") or None,
        clear_parent=checks.flag(patch.clear_parent, "clear_parent") or None,
        state=None if patch.state is None else checks.member(patch.state, "state", GoalState).value,
        reason=checks.optional_label(patch.reason, "reason"),
        evidence=list(evidence) or None,
    )


def set_goal(scope: Scope, transaction: Transaction, event: events.GoalSet, parent: int | None) -> int:
    if parent is not None:
        scope.goals.require(parent)
        _refuse(scope.goals.state.refusal_of_parent(parent, None))
    return transaction.add(event, [] if parent is None else [parent])


def revise(
    scope: Scope, transaction: Transaction, goal: int, event: events.GoalRevised, parent: int | None
) -> int:
    sources = [goal] if parent is None else [goal, parent]
    for source in sources:
        scope.goals.require(source)
    _refuse(scope.goals.state.refusal(event, sources))
    transaction.require_episodes(event.evidence or (), "evidence")
    return transaction.add(event, sources)


def get(scope: Scope, now: int, goal: int) -> Goal | None:
    return scope.goals.get(goal, now) if goal in scope.goals.state.goals else None


def tree(scope: Scope, now: int, root: int) -> GoalTree:
    return scope.goals.tree(root, now)


def _criteria(values: object) -> list[tuple[str, bool]]:
    given = (
        value if isinstance(value, SuccessCriterion) else SuccessCriterion(value)
        for value in checks.items(values, "success_criteria")
    )
    checked = (
        (checks.label(one.description, "a success criterion"), checks.flag(one.met, "met")) for one in given
    )
    return checks.bounded(checked, "success_criteria", lambda criterion: len(criterion[0]))


def _refuse(reason: str | None) -> None:
    if reason is not None:
        raise InvalidInputError(reason)
