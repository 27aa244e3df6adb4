"""A date as the end of a range, and what a recall about the past leaves out."""

from datetime import UTC, date, datetime

import pytest
from clocks import START, Clock

from mnemolog import Goal, GoalPatch, Memory, QueryPattern, UnlearnTarget

TIMES = ["2025-08-05T00:00:00", "2025-08-05T10:00:00", "2025-08-05T23:59:59.999999", "2025-08-06T00:00:00"]


@pytest.mark.parametrize(
    ("end", "count"),
    [
        (date(2025, 8, 5), 3),
        (" 2025-08-05 ", 3),
        ("20250805", 3),
        (date.max, 4),
        (datetime(2025, 8, 5, tzinfo=UTC), 1),
        ("2025-08-05T00:00", 1),
    ],
)
def test_a_date_as_the_end_is_that_whole_day(db, end, count):
    ids = [db.observe("A visit", at=at) for at in TIMES]
    assert [one.id for one in db.between(date(2025, 8, 5), end)] == ids[:count]
    db.unlearn(UnlearnTarget.pattern(QueryPattern(start="2025-08-05", end=end)), "asked")
    assert [one.id for one in db.episodes(order="oldest")] == ids[count:]


def test_a_diff_takes_in_its_last_day(tmp_path):
    with Memory.open(tmp_path, encoder="lexical", clock=(clock := Clock())) as db:
        clock.advance(hours=10)
        visit = db.observe("A visit")
        assert [one.id for one in db.diff(START.date(), START.date()).episodes.added] == [visit]


@pytest.mark.parametrize("option", ["transaction_as_of", "as_of"])
def test_a_recall_about_the_past_has_the_goals_of_then(db, clock, option):
    db.observe_many(["The trip needs a ferry ticket", "The trip needs a warm coat"])
    first = db.set_goal(Goal("Buy a ferry ticket"))
    then = db.recall("trip", trace_attention=True)
    clock.advance(hours=1)
    db.revise_goal(first, GoalPatch(description="Sleep", state="paused"))
    second = db.set_goal(Goal("Find a warm coat"))
    past = db.recall("trip", trace_attention=True, **{option: START})
    assert past.active_goals == [first]
    assert [(m.episode_id, m.goal_bias) for m in past.matches] == [
        (m.episode_id, m.goal_bias) for m in then.matches
    ]
    assert db.attention_trace(past.attention_trace.id).goal_signature == then.attention_trace.goal_signature
    assert db.recall("trip").active_goals == [second]


def test_a_recall_about_the_past_has_the_notes_of_then(db, clock):
    fault = db.observe("The lift stops", tags=["open"], importance=0.4, metadata={"floor": 1})
    clock.advance(hours=1)
    db.annotate(fault, importance=0.9, tags=["done"], remove_tags=["open"], metadata={"floor": 2})
    (match,) = db.recall("lift", transaction_as_of=START, tags=["open"], metadata={"floor": 1}).matches
    assert (match.importance, match.provenance.metadata) == (pytest.approx(0.4), {"floor": 1})
    assert not db.recall("lift", transaction_as_of=START, tags=["done"]).matches
    assert [list(one.tags) for one in db.episodes(metadata={"floor": 2})] == [["done"]]
