"""A clock that steps back, or one host's that is behind another's."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from clocks import START, Clock

from mnemolog import Goal, Memory, SensoryFrame, UnlearnTarget


def opened(path, clock, **options):
    return Memory.open(path, encoder="lexical", clock=clock, track_access=False, **options)


def homes(db):
    return [fact.object for fact in db.query_knowledge("Ana")]


@pytest.mark.parametrize("step", [timedelta(seconds=2), timedelta(hours=1), timedelta(days=1)])
def test_the_later_write_wins(db, clock, step):
    db.learn("Ana", "lives_in", "Rome")
    clock.now -= step
    assert homes(db) == ["Rome"]
    db.learn("Ana", "lives_in", "Paris")
    assert homes(db) == ["Paris"]
    clock.advance(days=2)
    assert homes(db) == ["Paris"]


def test_what_is_acknowledged_is_seen_by_a_clock_that_is_behind(db, clock):
    old, new = db.observe("The code is 1111"), db.observe("The code is 2222")
    db.supersede(old, new)
    db.learn("Ana", "lives_in", "Rome")
    db.assert_belief("The ferry is late")
    db.observe_sensory(SensoryFrame.text("A door slams"))
    clock.advance(hours=-2)
    goal = db.set_goal(Goal("Catch the ferry"))
    db.set_context("chat", "topic", "ferries", ttl=60)
    db.observe_sensory(SensoryFrame.text("A horn sounds"))
    assert old not in [match.episode_id for match in db.recall("code").matches]
    assert [belief.claim for belief in db.what_do_i_believe()] == ["The ferry is late"]
    assert "Rome" in str(db.get_context("Where does Ana live?", 500))
    assert db.get_goal(goal).created_at == START
    clock.advance(hours=2, seconds=1)
    assert db.session_context("chat") == {"topic": "ferries"}
    assert [frame.received_at for frame in db.working_state()] == [START, START]
    clock.advance(seconds=60)
    assert db.session_context("chat") == {}


def test_a_belief_on_a_running_clock_is_moved_up_too(tmp_path):
    clock = Clock()
    with opened(tmp_path, lambda: clock.advance(milliseconds=1)) as db:
        first = db.get_episode(db.observe("Hello")).t_valid_start
        clock.advance(seconds=-2)
        assert db.get_belief(db.assert_belief("The ferry is late")).t_valid_start == first


def test_a_shared_scope_is_seen_from_behind(tmp_path):
    ahead, behind = Clock(), Clock()
    behind.advance(seconds=-5)
    with opened(tmp_path, ahead, scope="a") as a, opened(tmp_path, behind, scope="b") as b:
        a.join_team("crew")
        b.join_team("crew")
        a.observe("Ana moved", triples=[("Ana", "lives_in", "Rome")], team="crew")
        old = a.observe("The code is 1111", team="crew")
        a.team("crew").supersede(old, a.observe("The code is 2222", team="crew"))
        assert homes(b.team("crew")) == ["Rome"]
        assert old not in [match.episode_id for match in b.recall("code").matches]


def test_times_that_a_caller_gives_stay_and_move_nothing(db, clock):
    db.observe("A plan", at=START + timedelta(hours=5))
    db.learn("Ana", "lives_in", "Oslo", valid_from=START + timedelta(hours=5))
    assert homes(db) == []
    clock.advance(seconds=-2)
    past = START - timedelta(hours=1)
    ids = db.observe_many([{"text": "Earlier", "at": past}, *(f"Note {n}" for n in range(30))])
    assert [db.get_episode(one).t_valid_start for one in ids] == [past, *[START] * 30]


def test_a_simulation_keeps_its_time_beside_the_wall_clock(tmp_path):
    clock = Clock()
    clock.now = datetime(2023, 1, 1, tzinfo=UTC)
    with opened(tmp_path, clock) as simulation:
        simulation.learn("Ana", "lives_in", "Rome")
        with opened(tmp_path, None) as wall:
            wall.observe("A note from the operator")
            wall.recall("note", trace_attention=True)
        then = clock.advance(hours=1)
        assert simulation.get_episode(simulation.observe("A tick")).t_tx_start == then
        clock.advance(seconds=-2)
        assert simulation.get_episode(simulation.observe("A tock")).t_tx_start == then


def test_a_recall_moves_no_time(db, clock):
    db.observe("Hello")
    clock.advance(hours=1)
    db.attention_trace(db.recall("hello", trace_attention=True).attention_trace.id)
    clock.advance(hours=-1)
    assert db.get_episode(db.observe("Again")).t_valid_start == START


def test_a_view_of_the_past_has_its_own_time(tmp_path):
    with opened(tmp_path, clock := Clock()) as db:
        db.learn("Ana", "lives_in", "Rome")
        clock.advance(seconds=-2)
        position = db.position()
        clock.advance(minutes=1)
        db.learn("Ana", "lives_in", "Paris")
        for point, expected in ((position, ["Rome"]), (START, ["Rome"]), (START - timedelta(seconds=1), [])):
            with db.at(point) as past:
                assert homes(past) == expected


@pytest.mark.parametrize("seed", [0, 2])
def test_an_unlearned_write_leaves_no_mark_on_later_times(tmp_path, seed):
    rng, clock = random.Random(seed), Clock()
    options = {"consolidation_interval": None, "snapshot_after_events": 10}
    with opened(tmp_path / "a", clock, **options) as db, opened(tmp_path / "b", clock, **options) as twin:
        for step in range(25):
            clock.advance(seconds=rng.choice([-90_000, -7, -2, 0, 1, 5, 80_000]))
            if rng.random() < 0.3:
                db.observe("A secret", source="secret")
                clock.advance(seconds=-1)
            city, many = rng.choice(["Rome", "Paris", "Oslo"]), rng.choice([1, 1, 1, 70])
            for one in db, twin:
                one.learn("Ana", "lives_in", city)
                one.observe_many([f"Bo lives in {city}."] * many)
                one.set_context("chat", "step", step)
        db.flush()
        twin.flush()
        before = db.state_digest()
        report = db.unlearn(UnlearnTarget.source("secret"), "asked")
        assert db.state_digest() == twin.state_digest()
        db.restore_within_window(report.audit_id)
        assert db.state_digest() == before
        report = db.unlearn(UnlearnTarget.source("secret"), "asked")
        expected = twin.state_digest()
    with opened(tmp_path / "a", clock, **options) as db:
        assert db.state_digest() == expected
        db.purge(report.audit_id)
        assert db.state_digest() == db.replay().state_digest == expected
