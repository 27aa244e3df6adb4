"""Handles on the past, and differences between two points."""

import asyncio
from datetime import timedelta

import pytest
from answers import every_read, objects, scored, stored_texts
from raw_logs import files_under
from toy_encoders import toy_encoder

from mnemolog import (
    AsyncMemory,
    Belief,
    ClosedError,
    Goal,
    InvalidInputError,
    NotFoundError,
    UnlearnTarget,
)


def test_a_position_gives_back_the_state_of_its_moment(db, clock):
    steps = [
        lambda: db.observe("Ana lives in Oslo"),
        lambda: db.learn("Ana", "works_at", "Acme"),
        lambda: db.assert_belief(Belief("Ana is tidy")),
        lambda: db.learn("Ana", "works_at", "Initech"),
        lambda: db.set_goal("find Ana a flat"),
    ]
    moments = []
    for step in steps:
        clock.advance(hours=1)
        step()
        state = db.state_digest(), scored(db.recall("Ana")), objects(db.query_knowledge("Ana"))
        db.flush()
        moments.append((db.position(), state))
    db.compact()
    for position, state in moments:
        with db.at(str(position)) as past:
            assert (
                past.state_digest(),
                scored(past.recall("Ana")),
                objects(past.query_knowledge("Ana")),
            ) == state
            assert past.position() == position


def test_a_time_stops_each_log_and_the_clock(open_local, clock):
    db, start = open_local(extractor=None), clock.now
    db.observe("first")
    db.set_context("s", "step", 1)
    clock.advance(days=1)
    db.observe("second")
    db.scope("tom").observe("his")
    past = db.at(start)
    db.observe("third")
    db.compact()
    assert (stored_texts(past), past.scopes(), stored_texts(past.scope("tom"))) == (
        ["first"],
        ["default"],
        [],
    )
    assert past.sql("select text from episodes", all_scopes=True)["text"].to_pylist() == ["first"]
    assert past.replay().state_digest == past.state_digest()
    assert (past.session_context("s"), db.session_context("s")) == ({"step": 1}, {})
    assert stored_texts(db.at(start - timedelta(seconds=1))) == []
    assert stored_texts(past.at(clock.now)) == ["first", "second", "third"]


def test_a_time_never_shows_what_is_stamped_later(open_local, clock):
    db, start = open_local(extractor=None), clock.now
    for text, hours in ("early", 0), ("ahead", 2), ("behind", -1):
        clock.advance(hours=hours)
        db.observe(text)
    assert stored_texts(db.at(start + timedelta(hours=1))) == ["early"]


def test_the_past_hides_what_is_unlearned_later(db):
    secret = db.observe("Ana recommended Quuxly")
    db.learn("Ana", "likes", "Quuxly", source_episodes=[secret])
    db.flush()
    position = db.position()
    past = db.at(position)

    def shown(handle):
        return "Quuxly" in every_read(handle, "recommended", "Ana", secret)

    assert shown(past)
    audit_id = db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id
    assert not shown(past)
    db.restore_within_window(audit_id)
    assert shown(past)
    db.purge(db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    assert not shown(past)
    assert not shown(db.at(position))


def test_the_past_is_read_only(open_local, tmp_path):
    db = open_local(extractor=None)
    episode = db.observe("one", idempotency_key="k")
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe("two")), "asked").audit_id
    past, before = db.at(db.position()), files_under(tmp_path)
    for write in [
        lambda: past.observe("one", idempotency_key="k"),
        lambda: past.scope("tom").learn("a", "b", "c"),
        lambda: past.set_goal("goal"),
        lambda: past.unlearn(UnlearnTarget.episode(episode), "asked"),
        lambda: past.restore_within_window(audit_id),
        lambda: past.purge(audit_id),
        lambda: past.join_team("team"),
        lambda: past.migrate_encoders(toy_encoder()),
        lambda: past.fork(tmp_path / "fork"),
        lambda: past.export_jsonl(tmp_path / "export"),
        lambda: past.import_jsonl(tmp_path / "export"),
        lambda: past.apply_erasures(tmp_path / "fork"),
        past.consolidate,
        past.compact,
    ]:
        with pytest.raises(InvalidInputError, match="read-only"):
            write()
    assert past.recall("one", trace_attention=True).attention_trace is not None
    assert past.flush() == []
    assert past.verify() == db.verify()
    assert files_under(tmp_path) == before
    past.close()
    second = db.at(db.position())
    db.close()
    for closed in past, second:
        with pytest.raises(ClosedError):
            closed.stats()


def test_the_past_gives_no_access_that_a_scope_has_lost(open_local):
    db = open_local(extractor=None)
    db.join_team("cooks")
    db.team("cooks").observe("the recipe")
    past = db.at(db.position())
    team = past.team("cooks")
    assert len(past.recall("recipe").matches) == 1
    db.leave_team("cooks")
    assert past.recall("recipe").matches == []
    with pytest.raises(NotFoundError, match="not in team"):
        team.stats()


def test_the_past_and_its_fork_keep_the_encoder_of_their_time(open_local, tmp_path):
    db = open_local(extractor=None)
    db.observe("Tom recommended Bawri")
    digest, position = db.state_digest(), db.position()
    db.migrate_encoders(toy_encoder())
    db.fork(tmp_path / "fork", at=position)
    assert db.at(position).state_digest() == open_local("fork").state_digest() == digest != db.state_digest()


def test_a_diff_lists_what_was_added_changed_and_removed(db, clock):
    old = db.observe("door code 1111")
    fact, goal = db.learn("door", "code", 1111), db.set_goal(Goal("open the door"))
    db.observe("unchanged")
    db.flush()
    a = db.position()
    clock.advance(days=1)
    new, secret = db.observe_many(["door code 2222", "secret"])
    db.supersede(old, new)
    db.learn("door", "code", 2222)
    db.complete_goal(goal)
    db.assert_belief(Belief("the door is safe"))
    db.unlearn(UnlearnTarget.episode(secret), "asked")
    diff = db.diff(a)
    assert [episode.id for episode in diff.episodes.added] == [new]
    assert [(was.superseded_by, now.superseded_by) for was, now in diff.episodes.changed] == [(None, new)]
    assert objects(diff.facts.added) == [2222]
    assert [(was.id, was.t_valid_end, now.t_valid_end) for was, now in diff.facts.changed] == [
        (fact, None, clock.now)
    ]
    assert [(was.state, now.state) for was, now in diff.goals.changed] == [("active", "completed")]
    assert [belief.claim for belief in diff.beliefs.added] == ["the door is safe"]
    assert db.diff(diff.end, a).episodes.removed == diff.episodes.added
    assert not db.diff(a, a)


def test_bad_points_are_refused(open_local):
    db = open_local()
    for point, cause in [
        ("yesterday", "ISO 8601"),
        (17, "must be a datetime"),
        ("pos-1", "not a position"),
        (f"{db.position()}-3.99", "past the end of log/p0003"),
        (f"{db.position()}-99.1", "past the end of log/p0099"),
        (open_local("another").position(), "another store"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            db.at(point)


def test_the_past_can_be_awaited(open_local):
    async def story(db):
        position = await db.position()
        await db.observe("later")
        async with await db.at(position) as past:
            return (await past.stats()).episodes, (await db.stats()).episodes

    assert asyncio.run(story(AsyncMemory(open_local()))) == (0, 1)
