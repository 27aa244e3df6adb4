"""The stretches of time that a cue names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.eventlog import times
from mnemolog.workers.extraction.periods import periods_in, without_periods

NOW = times.to_micros("2024-03-13T15:00:00Z", "now")  # a Wednesday


def days(cue):
    return [" ".join(str(times.to_datetime(edge).date()) for edge in row) for row in periods_in(cue, NOW)]


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("What happened in December 2023?", ["2023-12-01 2024-01-01"]),
        ("on May 3rd, 2022", ["2022-05-03 2022-05-04"]),
        ("the log of 2023-07-04", ["2023-07-04 2023-07-05"]),
        ("trips in 2021", ["2021-01-01 2022-01-01"]),
        ("what was said yesterday", ["2024-03-12 2024-03-13"]),
        ("last week", ["2024-03-04 2024-03-11"]),
        ("last weekend", ["2024-03-09 2024-03-11"]),
        ("two months ago", ["2024-01-01 2024-02-01"]),
        ("last year", ["2023-01-01 2024-01-01"]),
        ("last June", ["2023-06-01 2023-07-01"]),
        ("this week", ["2024-03-11 2024-03-18"]),
        ("this month", ["2024-03-01 2024-04-01"]),
        ("last Christmas", ["2023-12-24 2023-12-27"]),
        ("last Halloween", ["2023-10-31 2023-11-01"]),
        ("on New Year's Eve 2021", ["2021-12-31 2022-01-01"]),
        ("my plans for Christmas", []),
        ("week 1 of 2021", ["2021-01-04 2021-01-11"]),
        ("in 2020-W53", ["2020-12-28 2021-01-04"]),
        ("week 3 of the course", []),
        ("last Monday", ["2024-03-11 2024-03-12"]),
        ("before March 2023", ["0001-01-01 2023-03-01"]),
        ("until Mar. 5, 2023", ["0001-01-01 2023-03-06"]),
        ("after June", ["2023-07-01 9999-12-31"]),
        ("since last Monday", ["2024-03-11 9999-12-31"]),
        ("from 2021 onwards", ["2021-01-01 9999-12-31"]),
        ("between November and February 2023", ["2022-11-01 2023-03-01"]),
        ("from 2019 to 2021", ["2019-01-01 2022-01-01"]),
        ("between 3 and 5 May 2023", ["2023-05-03 2023-05-06"]),
        ("May 3-5, 2023", ["2023-05-03 2023-05-06"]),
        ("on the 3rd of May last year", ["2023-05-03 2023-05-04"]),
        ("on 25/12/2023", ["2023-12-25 2023-12-26"]),
        ("on 3/4/23", ["2023-03-04 2023-03-05", "2023-04-03 2023-04-04"]),
        ("11.03.2023", ["2023-03-11 2023-03-12"]),
        ("11-Mar-2023", ["2023-03-11 2023-03-12"]),
        ("Oct-2023", ["2023-10-01 2023-11-01"]),
        ("Jan-2023 to Mar/2023", ["2023-01-01 2023-04-01"]),
        ("2023-07", ["2023-07-01 2023-08-01"]),
        ("Q3 2023", ["2023-07-01 2023-10-01"]),
        ("the first half of 2023", ["2023-01-01 2023-07-01"]),
        ("last summer", ["2023-06-01 2023-09-01"]),
        ("in early June 2023", ["2023-06-01 2023-06-11"]),
        ("the last week of June 2023", ["2023-06-24 2023-07-01"]),
        ("in the past 3 days", ["2024-03-10 2024-03-14"]),
        ("the day after 3 May 2023", ["2023-05-04 2023-05-05"]),
        ("release 2.1.3 of April's app may fall by 2000 points", []),
        ("may I have the march of 3000 ants", []),
        ("30 February 2023", []),
    ],
)
def test_a_cue_names_a_period(cue, expected):
    assert days(cue) == expected


def test_a_month_without_a_year_is_that_of_any_recent_year():
    assert {"2019-06-01 2019-07-01", "2023-06-01 2023-07-01"} <= set(days("what happened in June?"))


WORDS = [
    "in",
    "last",
    "next",
    "this",
    "29",
    "February",
    "may",
    "2024",
    "9999",
    "years",
    "year",
    "week",
    "ago",
    "9999-12-31",
]


@given(
    st.lists(st.sampled_from(WORDS) | st.text(max_size=3)).map(" ".join),
    st.sampled_from([0, NOW, times.LATEST]),
)
def test_any_cue_gives_periods_that_end_after_they_start(cue, now):
    periods = periods_in(cue, now)
    assert (periods[:, 0] < periods[:, 1]).all()


@pytest.mark.parametrize(
    ("cue", "plainly"),
    [("in March '24", "in March 2024"), ("around 5 April 2024", "from 2 April 2024 to 8 April 2024")],
)
def test_two_wordings_name_one_period(cue, plainly):
    assert periods_in(cue, 2 * 10**15).tolist() == periods_in(plainly, 2 * 10**15).tolist() != []


@pytest.mark.parametrize("when", ["prior to Feb 2024", "since May", "May 2021 onwards", "around 3 April"])
def test_the_words_of_a_bound_go_with_its_date(when):
    assert without_periods(f"ferry {when} plans", 2 * 10**15).split() == ["ferry", "plans"]
