"""Beliefs and goals."""

from typing import Any

from mnemolog import (
    Belief,
    BeliefRevision,
    Goal,
    GoalPatch,
    GoalState,
    RevisionReport,
    Stance,
    SuccessCriterion,
)
from mnemolog.projections.scope import Scope
from mnemolog.server.access import Access
from mnemolog.server.operations.episodes import ById, ListById, Value, found
from mnemolog.server.operations.knowledge import About
from mnemolog.server.results import Created, Done, Page
from mnemolog.server.table import (
    READERS,
    WRITERS,
    Body,
    Fraction,
    Id,
    Listing,
    Some,
    Text,
    Time,
    Writing,
    operation,
)


class Claim(Body):
    claim: Text
    confidence: Fraction | None = None
    subject: Text | None = None
    predicate: Text | None = None
    object: Value | None = None
    evidence: Some[Id] | None = None
    """Episodes that support it."""
    contradictions: Some[Id] | None = None


class AssertBelief(Writing, Claim):
    pass


class ReviseBelief(Writing):
    id: Id
    new_evidence: Id
    """An episode."""
    stance: Stance | None = None
    """Without one, the server's language model judges, or else rules do."""


class WithdrawBelief(Writing):
    id: Id
    reason: Text


class ListBeliefs(About):
    include_withdrawn: bool = False


class Criterion(Body):
    description: Text
    met: bool = False


class GoalFields(Body):
    parent_id: Id | None = None
    success_criteria: Some[Criterion] | None = None
    deadline: Time | None = None

    def keywords(self, shape: type[Body]) -> dict[str, Any]:
        fields = self.given(shape)
        if self.success_criteria is not None:
            fields["success_criteria"] = [SuccessCriterion(**dict(one)) for one in self.success_criteria]
        return fields


class SetGoal(Writing, GoalFields):
    description: Text


class GoalEdit(GoalFields):
    description: Text | None = None
    state: GoalState | None = None
    reason: Text | None = None
    """Why it is paused or abandoned."""
    clear_deadline: bool | None = None
    clear_parent: bool | None = None


class ReviseGoal(Writing, GoalEdit):
    id: Id


class CompleteGoal(Writing):
    id: Id
    evidence: Some[Id] | None = None
    """Episodes that show it."""


class ListGoals(Listing):
    state: GoalState | None = None


@operation(WRITERS)
def assert_belief(access: Access, body: AssertBelief) -> Created:
    """Hold a belief, with its confidence as the prior."""
    return Created(access.memory(body).assert_belief(Belief(**body.given(Claim))))


@operation(WRITERS)
def revise_belief(access: Access, body: ReviseBelief) -> RevisionReport:
    """Weigh an episode against a belief."""
    return access.memory(body).revise_belief(body.id, body.new_evidence, body.stance)


@operation(WRITERS)
def withdraw_belief(access: Access, body: WithdrawBelief) -> Done:
    """Stop holding a belief. Its history stays."""
    access.memory(body).withdraw_belief(body.id, body.reason)
    return Done()


@operation(READERS)
def get_belief(access: Access, body: ById) -> Belief:
    """One belief."""
    return found(access.memory(body).get_belief(body.id), f"belief {body.id}")


@operation(READERS)
def belief_history(access: Access, body: ListById) -> Page[BeliefRevision]:
    """A belief's revisions, oldest first."""
    return body.page(access.memory(body).belief_history(body.id))


@operation(READERS)
def what_do_i_believe(access: Access, body: ListBeliefs) -> Page[Belief]:
    """The scope's beliefs, surest first."""
    memory = access.memory(body)
    return body.page(memory.what_do_i_believe(body.about, include_withdrawn=body.include_withdrawn))


@operation(WRITERS)
def set_goal(access: Access, body: SetGoal) -> Created:
    """Add an active goal. While it is active, recall leans towards it."""
    return Created(access.memory(body).set_goal(Goal(body.description, **body.keywords(GoalFields))))


@operation(WRITERS)
def revise_goal(access: Access, body: ReviseGoal) -> Done:
    """Change a goal. Its `state` pauses, resumes or abandons it."""
    access.memory(body).revise_goal(body.id, GoalPatch(**body.keywords(GoalEdit)))
    return Done()


@operation(WRITERS)
def complete_goal(access: Access, body: CompleteGoal) -> Done:
    """Mark a goal as completed."""
    access.memory(body).complete_goal(body.id, body.evidence or ())
    return Done()


@operation(READERS)
def get_goal(access: Access, body: ById) -> Goal:
    """One goal."""
    return found(access.memory(body).get_goal(body.id), f"goal {body.id}")


@operation(READERS)
def active_goals(access: Access, body: Listing) -> Page[Goal]:
    """The active goals, in the order in which they were set."""
    return body.page(access.memory(body).active_goals())


def _goals(scope: Scope, now: int) -> list[Goal]:
    return [scope.goals.get(one, now) for one in sorted(scope.goals.state.goals)]


@operation(READERS)
def goals(access: Access, body: ListGoals) -> Page[Goal]:
    """The goals in every state, or in one, in the order in which they were set."""
    every = access.memory(body).extension.read(_goals)
    return body.page([one for one in every if body.state in (None, one.state)])
