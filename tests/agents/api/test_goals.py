"""Goals: the tree, the four states, and their pull on recall."""

from datetime import timedelta

import pytest
from answers import texts, utc
from clocks import START
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)
from refusals import refused

from mnemolog import (
    Goal,
    GoalPatch,
    GoalState,
    InvalidInputError,
    NotFoundError,
    Provenance,
    Query,
    SuccessCriterion,
    UnlearnTarget,
)

BOOKS = [
    f"The book on {topic} is on the shelf"
    for topic in ("bread baking", "mountain climbing", "chess openings")
]
CUE = "which book is on the shelf?"


def outline(tree):
    return tree.goal.description, [outline(child) for child in tree.children]


def active(db):
    return [goal.description for goal in db.active_goals()]


def test_a_goal_comes_back_as_it_was_set(db):
    origin = Provenance("planner", "monday", "t-1", {"rank": 2})
    criteria = ["hull sealed", SuccessCriterion("mast up", met=True)]
    goal = db.get_goal(db.set_goal(Goal("launch the boat", None, criteria, "2025-07-01", origin)))
    assert (goal.description, goal.state, goal.provenance) == ("launch the boat", GoalState.Active, origin)
    assert goal.success_criteria == [SuccessCriterion("hull sealed"), SuccessCriterion("mast up", True)]
    assert (goal.deadline, goal.created_at, goal.updated_at) == (utc(2025, 7, 1), START, START)
    assert goal.signature == Goal.new("Launch the boat!").signature != Goal("sell the car").signature
    goal.success_criteria.clear()
    assert len(db.get_goal(goal.id).success_criteria) == 2


def test_a_patch_changes_only_what_it_names(db, clock):
    goal = db.set_goal(Goal("paint the shed", success_criteria=["two coats"], deadline="2025-07-01"))
    later = clock.advance(hours=1)
    db.revise_goal(goal, GoalPatch(success_criteria=[SuccessCriterion("two coats", met=True)]))
    db.revise_goal(goal, GoalPatch(description="paint the barn"))
    got = db.get_goal(goal)
    assert (got.description, got.deadline) == ("paint the barn", utc(2025, 7, 1))
    assert (got.success_criteria[0].met, got.created_at, got.updated_at) == (True, START, later)
    db.revise_goal(goal, GoalPatch(success_criteria=[], clear_deadline=True))
    assert (db.get_goal(goal).success_criteria, db.get_goal(goal).deadline) == ([], None)


def test_a_goal_is_overdue_from_its_deadline_until_it_ends(db, clock):
    goal = db.set_goal(Goal("post the form", deadline=START + timedelta(days=1)))
    clock.advance(days=1)
    assert not db.get_goal(goal).overdue
    clock.advance(seconds=1)
    assert [one.overdue for one in db.active_goals()] == [True]
    db.complete_goal(goal)
    assert not db.get_goal(goal).overdue


def test_subgoals_form_a_tree_and_move_with_their_own(db):
    trip = db.set_goal("trip")
    pack, book = (db.set_goal(Goal(name, trip)) for name in ("pack", "book"))
    db.set_goal(Goal("socks", pack))
    assert outline(db.goal_tree(trip)) == ("trip", [("pack", [("socks", [])]), ("book", [])])
    db.revise_goal(pack, GoalPatch(parent_id=book))
    assert outline(db.goal_tree(trip)) == ("trip", [("book", [("pack", [("socks", [])])])])
    db.revise_goal(pack, GoalPatch(clear_parent=True))
    assert outline(db.goal_tree(trip)) == ("trip", [("book", [])])


def test_a_cycle_is_refused(db):
    top = db.set_goal("top")
    bottom = db.set_goal(Goal("bottom", db.set_goal(Goal("middle", top))))
    for parent in (top, bottom):
        with refused(db, "cycle"):
            db.revise_goal(top, GoalPatch(description="renamed", parent_id=parent))


def test_a_tree_has_at_most_a_hundred_levels(open_local):
    db, chain = open_local(), [None]
    for level in range(100):
        chain.append(db.set_goal(Goal(f"level {level}", chain[-1])))
    db.set_goal(Goal("leaf", branch := db.set_goal("branch")))
    with refused(db, "100 levels"):
        db.set_goal(Goal("too deep", chain[-1]))
    with refused(db, "100 levels"):
        db.revise_goal(branch, GoalPatch(parent_id=chain[-2]))
    assert "level 99" in repr(outline(db.goal_tree(chain[1])))


def test_pause_and_resume(db, clock):
    goal, _ = db.set_goal("learn Welsh"), db.set_goal("swim")
    paused_at = clock.advance(days=1)
    db.pause_goal(goal, "no time")
    got = db.get_goal(goal)
    assert (got.state, got.state_since, got.state_reason) == (GoalState.Paused, paused_at, "no time")
    assert active(db) == ["swim"]
    with refused(db, "already paused"):
        db.pause_goal(goal)
    db.resume_goal(goal)
    assert (active(db), db.get_goal(goal).state_reason) == (["learn Welsh", "swim"], None)
    with refused(db, "already active"):
        db.resume_goal(goal)


@pytest.mark.parametrize("state", ["completed", "abandoned"])
def test_an_ended_goal_takes_no_change_and_leaves_its_subgoals_alone(db, state):
    db.set_goal(Goal("child", goal := db.set_goal("parent")))
    db.revise_goal(goal, GoalPatch(state=state))
    for change in (
        lambda: db.pause_goal(goal),
        lambda: db.resume_goal(goal),
        lambda: db.complete_goal(goal),
        lambda: db.abandon_goal(goal, "bored"),
        lambda: db.revise_goal(goal, GoalPatch(description="again")),
        lambda: db.set_goal(Goal("late", goal)),
    ):
        with refused(db, f"is {state}"):
            change()
    assert active(db) == ["child"]


def test_a_goal_stays_completed_when_its_evidence_is_unlearned(db, other):
    goal, (photo, receipt) = db.set_goal("buy a kayak"), db.observe_many(["a photo", "a receipt"])
    for unknown in (other.observe("not ours"), goal):
        with refused(db, f"evidence {unknown}", NotFoundError):
            db.complete_goal(goal, [photo, unknown])
    db.complete_goal(goal, [photo, receipt])
    db.unlearn(UnlearnTarget.episode(photo), "asked")
    assert (db.get_goal(goal).state, db.get_goal(goal).evidence) == (GoalState.Completed, [receipt])


def test_unlearning_a_goal_takes_its_subgoals_and_leaves_a_twin(db, other):
    for scope in (db, other):
        scope.pause_goal(scope.set_goal("stay"))
    secret = db.set_goal(Goal("secret", provenance=Provenance("diary")))
    db.set_goal(Goal("part of it", secret))
    audit = db.unlearn(UnlearnTarget.source("diary"), "asked").audit_id
    assert (db.get_goal(secret), active(db), db.state_digest()) == (None, [], other.state_digest())
    db.restore_within_window(audit)
    assert active(db) == ["secret", "part of it"]


def test_another_scopes_goal_is_unknown(db, other):
    theirs = other.set_goal("theirs")
    assert db.get_goal(theirs) is None
    for call in (db.goal_tree, db.pause_goal, db.complete_goal, lambda goal: db.set_goal(Goal("x", goal))):
        with refused(db, f"no goal {theirs}", NotFoundError):
            call(theirs)


@pytest.mark.parametrize("fixture", ["db", "model_db"])
def test_only_an_active_goal_reorders_recall(fixture, request, runtime):
    db = request.getfixturevalue(fixture)
    db.observe_many([*BOOKS, "Rain is expected on the coast"])
    plain = db.recall(CUE).matches
    for book, aim in zip(BOOKS, ("bake better bread", "climb a mountain", "win at chess"), strict=True):
        goal = db.set_goal(aim)
        biased = db.recall(CUE)
        assert (texts(biased)[0], biased.matches[0].goal_biased, biased.active_goals) == (book, True, [goal])
        assert db.recall(Query.cue(CUE).with_goal_bias(0)).matches == plain
        db.pause_goal(goal)
        assert db.recall(CUE).matches == plain


@pytest.mark.parametrize("fixture", ["db", "model_db"])
def test_a_goal_does_not_displace_the_answer(fixture, request, runtime):
    db = request.getfixturevalue(fixture)
    db.observe_many(["The dentist is on Elm Street", *BOOKS])
    db.set_goal("read the book on bread baking")
    assert texts(db.recall("where is the dentist?", goal_bias_weight=1))[0] == "The dentist is on Elm Street"


def test_bad_input_is_refused_with_its_cause(db):
    goal = db.set_goal("fine")
    for cause, call in [
        ("goal must be of type Goal", lambda: db.set_goal({"description": "x"})),
        ("description is empty", lambda: db.set_goal(" ")),
        ("success_criteria must be a list", lambda: db.set_goal(Goal("x", success_criteria="done"))),
        ("criterion must be a string", lambda: db.set_goal(Goal("x", success_criteria=[3]))),
        ("deadline is not an ISO", lambda: db.set_goal(Goal("x", deadline="soon"))),
        ("parent_id must be an integer", lambda: db.set_goal(Goal("x", "fine"))),
        ("provenance must be", lambda: db.set_goal(Goal("x", provenance="me"))),
        ("new goal is active", lambda: db.set_goal(Goal("x", state=GoalState.Paused))),
        ("patch must be of type", lambda: db.revise_goal(goal, {"state": "paused"})),
        ("changes nothing", lambda: db.revise_goal(goal, GoalPatch())),
        ("state must be one of", lambda: db.revise_goal(goal, GoalPatch(state="done"))),
        ("set and clear", lambda: db.revise_goal(goal, GoalPatch(deadline=START, clear_deadline=True))),
        ("change of state", lambda: db.revise_goal(goal, GoalPatch(reason="why not"))),
        ("reason must be a string", lambda: db.pause_goal(goal, 4)),
        ("reason must be a string", lambda: db.abandon_goal(goal, None)),
        ("evidence must be a list", lambda: db.complete_goal(goal, 7)),
        ("goal id must be an integer", lambda: db.resume_goal(None)),
        ("goal id must be an integer", lambda: db.get_goal("fine")),
        ("goal id must be from 0", lambda: db.goal_tree(-1)),
    ]:
        with refused(db, cause):
            call()


def test_any_sequence_of_changes_agrees_with_a_small_model(db, runtime):
    numbers = iter(range(10**6))

    class Forest(RuleBasedStateMachine):
        goals = Bundle("goals")

        def __init__(self):
            super().__init__()
            self.db = db.scope(f"{db.scope_name}/{next(numbers)}")
            self.parents, self.states = {}, {}

        def ended(self, goal):
            return self.states.get(goal) in ("completed", "abandoned")

        def above(self, goal):
            return [] if goal is None else [goal, *self.above(self.parents[goal])]

        def attempt(self, legal, call, *arguments):
            if legal:
                return call(*arguments)
            with pytest.raises(InvalidInputError):
                call(*arguments)
            return None

        @rule(target=goals, parent=st.none() | goals)
        def add(self, parent):
            goal = self.attempt(not self.ended(parent), self.db.set_goal, Goal("aim", parent))
            if goal is not None:
                self.parents[goal], self.states[goal] = parent, "active"
            return goal or parent

        @rule(goal=goals, state=st.sampled_from(["active", "paused", "completed", "abandoned"]))
        def change(self, goal, state):
            legal = not self.ended(goal) and self.states[goal] != state
            self.attempt(legal, self.db.revise_goal, goal, GoalPatch(state=state))
            if legal:
                self.states[goal] = state

        @rule(goal=goals, parent=st.none() | goals)
        def move(self, goal, parent):
            legal = not (self.ended(goal) or self.ended(parent) or goal in self.above(parent))
            patch = GoalPatch(parent_id=parent, clear_parent=parent is None)
            self.attempt(legal, self.db.revise_goal, goal, patch)
            if legal:
                self.parents[goal] = parent

        def walk(self, tree, parent):
            assert tree.goal.parent_id == parent
            yield tree.goal.id, (parent, tree.goal.state)
            for child in tree.children:
                yield from self.walk(child, tree.goal.id)

        @invariant()
        def agrees(self):
            roots = [self.db.goal_tree(goal) for goal, parent in self.parents.items() if parent is None]
            found = dict(pair for root in roots for pair in self.walk(root, None))
            assert found == {goal: (self.parents[goal], state) for goal, state in self.states.items()}
            expected = [goal for goal, state in self.states.items() if state == "active"]
            assert [goal.id for goal in self.db.active_goals()] == expected

    examples = 25 if runtime == "local" else 4
    run_state_machine_as_test(Forest, settings=settings(max_examples=examples, stateful_step_count=20))
