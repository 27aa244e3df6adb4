"""Goals, procedures, senses, the self-model and teams outlast a restart, and a retry."""

from collections import Counter

from actor_groups import deliver_twice

from mnemolog import Goal, GoalPatch, Procedure


def live_a_day(db):
    """Makes each kind of write, and returns a function that reads all of it back."""
    db.join_team("crew")
    db.join_team("choir")
    db.leave_team("choir")
    db.observe("The crew meets at the slipway", team="crew")
    root = db.set_goal(Goal("launch the boat", success_criteria=["it floats"], deadline="2025-07-01"))
    sand, paint, name = (db.set_goal(Goal(step, root)) for step in ("sand", "paint", "name it"))
    db.revise_goal(sand, GoalPatch(description="sand the hull", parent_id=paint))
    db.pause_goal(paint, "rain")
    db.resume_goal(paint)
    db.complete_goal(sand, [db.observe("The hull is smooth")])
    db.abandon_goal(name, "no ideas")
    procedure = db.observe_procedure(Procedure("varnish", ["stir"]))
    db.run_procedure(procedure, {"stir": dict})
    for frame in ("Wind from the west", "Wind from the west", "A gull on the mast"):
        db.observe_sensory(frame)
    for session in ("kept", "cleared", "committed"):
        db.set_context(session, "colour", "blue")
        db.set_context(session, "coats", 2)
    db.clear_context("cleared")
    assert len(db.commit_session("committed")) == 2
    db.consolidate()

    return lambda db: [
        db.teams(),
        db.goal_tree(root),
        db.recall_procedure("varnish"),
        db.execution_traces(procedure),
        db.working_state(),
        [db.session_context(session) for session in ("kept", "cleared", "committed")],
        db.recall("the boat's crew").matches,
        db.what_did_i_learn(),
        db.self_vector_history(),
        db.introspect(),
        db.state_digest(),
    ]


def kinds_logged(db):
    return Counter(db.sql("select kind from events", all_scopes=True)["kind"].to_pylist())


def test_everything_survives_replay_and_reopening(open_store, open_local):
    db = open_store()
    read = live_a_day(db)
    trace = db.recall("hull", trace_attention=True).attention_trace
    before = read(db)
    assert (db.replay().state_digest, read(db)) == (before[-1], before)
    db.close()
    reopened = open_local()
    assert (read(reopened), reopened.attention_trace(trace.id)) == (before, trace)


def test_closing_writes_the_traces_that_are_waiting(open_local):
    db = open_local()
    trace = db.recall("anything", trace_attention=True).attention_trace
    db.close(wait=False)
    assert open_local().attention_trace(trace.id) == trace


def test_on_ray_each_call_delivered_twice_takes_effect_once(open_local, monkeypatch):
    db, once = open_local(runtime="ray", partition_actors=1), open_local("once")
    deliver_twice(db, monkeypatch)
    for store in (db, once):
        live_a_day(store)
        store.recall("hull", trace_attention=True)
        store.leave_team("crew")
        store.recall("hull", trace_attention=True)
        assert store.introspect().learned["AttentionTraced"] == 2
    assert kinds_logged(db) == kinds_logged(once)
