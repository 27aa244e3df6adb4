"""The stretches of time that a cue names: "in May 2023", "on 3 June", "last week"."""

import re
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array
from mnemolog.projections.semantic import english
from mnemolog.workers.extraction import dates

NONE = np.zeros((0, 2), np.int64)
_MAX_CUE_CHARS = 1000
_YEARS_BACK = 10
_MONTH_NAMES = "|".join(month[:3] for month in english.MONTHS)
_MAY_NAME_ONE = re.compile(rf"\d\d\d\d|day|night|week|month|year|this |\b(?:{_MONTH_NAMES})")
_CURRENT = {("this", unit) for unit in ("week", "month", "year")}
_MONTH = re.compile(rf"\b(?:{_MONTH_NAMES})")


def periods_in(cue: str, now: int) -> Array:
    """(start, end) rows, in microseconds. A month or a day without a year is that of any recent year."""
    if len(cue) > _MAX_CUE_CHARS or not _MAY_NAME_ONE.search(cue := cue.lower()):
        return NONE
    words, today, spans = english.tokens(cue), dates.day_of(times.to_datetime(now)), []
    current = [dates.Dated(at, at + 2, today) for at, pair in enumerate(pairwise(words)) if pair in _CURRENT]
    for start, end, day in [*dates.find(words, today), *current]:
        said = " ".join(words[start:end])
        yearless = _MONTH.search(said) and not re.search(r"\d\d\d\d|year|last|next", said)
        if yearless and start and words[start - 1] in ("last", "next"):
            yearless = False
        for year in range(day.year - _YEARS_BACK, day.year + 2) if yearless else [day.year]:
            try:
                spans.append([times.to_micros(edge, "a date") for edge in _span(said, day.replace(year))])
            except (ValueError, OverflowError):  # 29 February, or beyond the years 1 to 9999
                continue
    return np.array(spans, np.int64) if spans else NONE


def _span(said: str, day: datetime) -> tuple[datetime, datetime]:
    """The whole year, month, week or day that was named, given a day in it."""
    named_month = _MONTH.search(said)
    if not named_month and (said.isdecimal() or "year" in said):
        return day.replace(month=1, day=1), day.replace(day.year + 1, 1, 1)
    if "month" in said or (named_month and not re.search(r"\b\d\d?(?!\d)", said)):
        return day.replace(day=1), (day.replace(day=28) + timedelta(4)).replace(day=1)
    if "weekend" in said:
        return day, day + timedelta(2)
    if "week" in said:
        return (monday := day - timedelta(day.weekday())), monday + timedelta(7)
    return day, day + timedelta(1)
