"""An episode keeps its speaker's UTC offset."""

from datetime import UTC, datetime

import pytest


@pytest.mark.parametrize("at", ["2024-03-10T21:00:00-08:00", "2024-03-10T07:00:00+09:00"])
@pytest.mark.parametrize("padding", ["", " fog" * 9000], ids=["at once", "in the background"])
def test_yesterday_is_the_speakers_and_times_are_shown_as_they_were_given(db, at, padding):
    said = db.observe(f"Yesterday I moved to Lima. I like figs.{padding}", at=at)
    db.flush()
    episode, (match,) = db.get_episode(said), db.recall("figs").matches
    facts = {fact.object: fact.t_valid_start for fact in db.query_knowledge("user")}
    assert episode.dates == [facts["Lima"]] == [datetime(2024, 3, 9, tzinfo=UTC)]
    assert {one.isoformat() for one in (episode.t_valid_start, match.t_valid_start, facts["figs"])} == {at}
    assert episode.t_valid_start == datetime.fromisoformat(at).astimezone(UTC)
    assert '"date":"2024-03-10"' in db.get_context("figs").text


def test_a_day_in_a_cue_is_the_speakers(db):
    evening = db.observe("We had soup", at="2024-03-10T21:00-08:00")
    db.observe("We had soup", at="2024-03-11T07:00+09:00")
    assert db.recall("soup on 10 March 2024").matches[0].episode_id == evening


def test_the_last_minute_of_time_keeps_its_offset(db):
    at = "9999-12-31T23:59:00+14:00"
    assert db.get_episode(db.observe("Yesterday I moved to Lima", at=at)).t_valid_start.isoformat() == at
