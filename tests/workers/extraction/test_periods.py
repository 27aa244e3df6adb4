"""The stretches of time that a cue names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.eventlog import times
from mnemolog.workers.extraction.periods import periods_in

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
        ("last Monday", ["2024-03-11 2024-03-12"]),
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
