"""The days that a sentence refers to, resolved against the time at which it was said."""

import calendar
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from mnemolog.projections.semantic import english

_MONTHS = {name: number for number, month in enumerate(english.MONTHS, 1) for name in (month, month[:3])}
_MONTHS["sept"] = 9
_WEEKDAYS = {name: number for number, name in enumerate(english.WEEKDAYS)}
_WEEKDAYS |= {"fri": 4, "tues": 1, "thurs": 3, "weekend": 5}
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_UNITS = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}  # days, months
_COUNTS = {"a": 1, "an": 1, **english.NUMBERS}
_DIRECTIONS = {"last": -1, "past": -1, "next": 1}
_CUES = frozenset({*_MONTHS, *_WEEKDAYS, *_NEAR_DAYS, "last", "next", "ago", "this", "in", "since"})
_ISO = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)(?:t[\d:.+z-]*)?", re.A)
_DAY = re.compile(r"(\d\d?)(?:st|nd|rd|th)?", re.A)
_YEAR = re.compile(r"(?:19|20)\d\d", re.A)
_FUTURE = english.words("will shall gonna going next plan planning")


class Dated(NamedTuple):
    start: int  # the tokens that name the day
    end: int
    day: datetime


def day_of(at: datetime | date) -> datetime:
    return datetime(at.year, at.month, at.day, 0, 0, 0, 0, UTC)


def find(words: Sequence[str], at: datetime) -> list[Dated]:
    """The dates among a sentence's lower-case tokens.

    "Last week" is the day a week before, and a named month or year is its first day. Where the year or
    the week is left out, the sentence's tense says whether to look back or ahead.
    """
    found: list[Dated] = []
    for i, word in enumerate(words):
        if (word not in _CUES and word[0] not in "12") or (found and i < found[-1].end):
            continue
        try:
            dated = _read(words, i, day_of(at))
        except (ValueError, OverflowError):  # "30 February", or a day beyond the years 1 to 9999
            continue
        if dated is not None:
            found.append(dated)
    return found


def _read(words: Sequence[str], i: int, today: datetime) -> Dated | None:
    word, before, after = words[i], _word(words, i - 1), _word(words, i + 1)
    if word in _NEAR_DAYS:
        further = _word(words, i - 2) == "day" and before in ("before", "after")
        days = _NEAR_DAYS[word] * (1 + further)
        return Dated(i - 2 * further, i + 1, today + timedelta(days))
    if word in ("in", "since"):
        if _YEAR.fullmatch(after) and not _word(words, i + 2).endswith("s"):
            return Dated(i + 1, i + 2, today.replace(int(after), 1, 1))
        count, unit = _count(after), _word(words, i + 2).removesuffix("s")
        if word == "in" and count and unit in _UNITS and not _is_past(words):
            return Dated(i, i + 3, _shift(today, unit, count))
        return None
    if word == "this":
        return Dated(i, i + 2, today) if after in ("morning", "afternoon", "evening") else None
    if word == "ago":
        count, unit = _count(_word(words, i - 2)), before.removesuffix("s")
        return Dated(i - 2, i + 1, _shift(today, unit, -count)) if count and unit in _UNITS else None
    if word in _DIRECTIONS:
        if before in ("the", "my", "our", "his", "her", "their"):
            return None
        if (word, after) == ("last", "night"):
            return Dated(i, i + 2, today - timedelta(1))
        return Dated(i, i + 2, _shift(today, after, _DIRECTIONS[word])) if after in _UNITS else None
    if word in _WEEKDAYS:
        return _weekday(words, i, today)
    if word in _MONTHS:
        return _calendar_day(words, i, today)
    if iso := _ISO.fullmatch(word):
        return Dated(i, i + 1, today.replace(int(iso[1]), int(iso[2]), int(iso[3])))
    return None


def _weekday(words: Sequence[str], i: int, today: datetime) -> Dated | None:
    before = _word(words, i - 1)
    if before not in ("last", "past", "next", "on", "this", "since"):
        return None
    if words[i] == "weekend" and before == "on":
        return None
    if any(word in _MONTHS for word in words[i + 1 : i + 4]):  # "on Friday, 5 May"
        return None
    direction = _direction(words, before)
    days = (_WEEKDAYS[words[i]] - today.weekday()) * direction % 7
    if before in _DIRECTIONS and (days == 0 or (words[i], days, direction) == ("weekend", 1, -1)):
        days += 7
    return Dated(i - 1, i + 1, today + timedelta(days * direction))


def _calendar_day(words: Sequence[str], i: int, today: datetime) -> Dated | None:
    start, end = i, i + 1
    lead = i - 1 - (_word(words, i - 1) == "of")
    if day := _DAY.fullmatch(_word(words, lead)):
        start = lead
    elif day := _DAY.fullmatch(_word(words, end)):
        end += 1
    before, month, number = _word(words, start - 1), _MONTHS[words[i]], int(day[1]) if day else 1
    year_at = end + (_word(words, end) == ",")
    if _YEAR.fullmatch(_word(words, year_at)):
        return Dated(start, year_at + 1, today.replace(int(words[year_at]), month, number))
    if day is None and (before not in ("in", "since", "last", "next") or words[i] not in english.MONTHS):
        return None
    could_be_verb = words[i] == "may" and words[start].isdigit() and _word(words, end).isalpha()
    if could_be_verb and before not in ("on", "since", "by", "until", "from"):  # "all 3 may fail"
        return None
    direction = _direction(words, before)
    ahead = ((month, number) > (today.month, today.day)) - ((month, number) < (today.month, today.day))
    if day is None and month == today.month:
        ahead = -direction if before in _DIRECTIONS else 0
    year = today.year + (direction if ahead == -direction else 0)
    if _word(words, end + 1) == "year" and words[end] in ("last", "this", "next"):
        year, end = today.year + _DIRECTIONS.get(words[end], 0), end + 2
    return Dated(start, end, today.replace(year, month, number))


def _direction(words: Sequence[str], before: str) -> int:
    return _DIRECTIONS.get(before) or (-1 if before == "since" or _is_past(words) else 1)


def _is_past(words: Sequence[str]) -> bool:
    return _FUTURE.isdisjoint(words) and any(
        word in english.PAST_FORMS
        or (word.endswith("ed") and not word.endswith("eed") and _word(words, i - 1) not in english.BE_NOW)
        for i, word in enumerate(words)
    )


def _shift(day: datetime, unit: str, count: int) -> datetime:
    days, months = _UNITS[unit]
    year, month = divmod(day.year * 12 + day.month - 1 + months * count, 12)
    last = calendar.monthrange(year, month + 1)[1]
    return day.replace(year, month + 1, min(day.day, last)) + timedelta(days * count)


def _count(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 5 else _COUNTS.get(word)


def _word(words: Sequence[str], i: int) -> str:
    return words[i] if 0 <= i < len(words) else ""
