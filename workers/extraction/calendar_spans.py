"""The days, weeks, months, seasons and years that a text names, each as a start and an end."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from mnemolog.projections.semantic import english
from mnemolog.workers.extraction import dates

Span = tuple[datetime, datetime]

_MONTHS = [month[:3] for month in english.MONTHS]
MONTH = f"(?:{'|'.join([*english.MONTHS, 'sept', *_MONTHS])})"
_YEARS_BACK = 10
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_COUNTS = {"few": 4, "couple of": 2, **english.NUMBERS}
# Each one's month, first day and length. The first two are taken as seasons of a few days.
_HOLIDAYS = {
    "christmas": (12, 24, 3),
    "new year": (1, 0, 2),
    "christmas eve": (12, 24, 1),
    "christmas day": (12, 25, 1),
    "boxing day": (12, 26, 1),
    "new year 's eve": (12, 31, 1),
    "new year 's day": (1, 1, 1),
    "valentine 's day": (2, 14, 1),
    "halloween": (10, 31, 1),
}
_SHIFTS = {"last": -1, "this": 0, "next": 1}
_YEAR = r"(?:19|20)\d\d"
_OF_YEAR = rf"(?:(?: ,| of| in)? (?P<year>{_YEAR}|(?:last|this|next) year))?"
_TH = r"(?:st|nd|rd|th)?"
_TO = r"(?:-| (?:-|–|to|and|through|until) (?:the )?)"
# A bare month, season or year is a time only after one of these: "may", "fall" and "2000" have other uses.
_LEAD = re.compile(
    r"\b(?:in|during|before|after|since|until|till|through|throughout|between|from|by|of|around|over"
    r"|early|mid|late|(?:prior|up) to|(?:earlier|later) than)(?: the)? $"
)
_LINK = re.compile(r" (?:and|or|to|thru|[-–—,]) ")
_PART = re.compile(
    r"\b(?:(?P<week>first|second|third|last) week of|(?P<early>early|(?:start|beginning) of)"
    r"|(?P<mid>mid|middle of)|(?P<late>late|(?<!by the )end of)) $"
)


class Mention(NamedTuple):
    """Where a text names a time, and each span that it may mean."""

    start: int
    end: int
    spans: list[Span]


def mentions(text: str, today: datetime) -> list[Mention]:
    """In order. `text` is lower-case tokens with a space between them."""
    found: list[Mention] = []

    def is_free(start: int, end: int) -> bool:
        return all(end <= other.start or other.end <= start for other in found)

    for pattern, read, bare in _FORMS:
        for match in re.finditer(pattern, text):
            if is_free(*match.span()) and (not bare or _is_led(text, match, found)):
                spans = []
                for year in _years(match, today):
                    with suppress(ValueError, OverflowError):  # 30 February, or beyond the years 1 to 9999
                        spans += read(match, year, today)
                found.append(Mention(*match.span(), spans))
    found += [one for one in _relative(text, today) if is_free(one.start, one.end)]
    return sorted(_narrowed(text, one) for one in found if one.spans)


def _is_led(text: str, match: re.Match[str], found: list[Mention]) -> bool:
    start, end = match.span()
    linked = (_LINK.fullmatch(text, one.end, start) or _LINK.fullmatch(text, end, one.start) for one in found)
    return bool(match["year"] and not match[0].isdecimal()) or bool(_LEAD.search(text[:start])) or any(linked)


def _years(match: re.Match[str], today: datetime) -> range | list[int]:
    if "year" not in match.re.groupindex:
        return [today.year]
    if (year := match["year"]) is None:
        return range(today.year - _YEARS_BACK, today.year + 2)
    return [int(year) + 2000 * (len(year) == 2) if year.isdecimal() else today.year + _SHIFTS[year[:4]]]


def _months(year: int, first: int, count: int) -> Span:
    start, end = (divmod(year * 12 + month - 1, 12) for month in (first, first + count))
    return datetime(start[0], start[1] + 1, 1, tzinfo=UTC), datetime(end[0], end[1] + 1, 1, tzinfo=UTC)


def _month(match: re.Match[str]) -> int:
    return int(name) if (name := match["month"]).isdecimal() else _MONTHS.index(name[:3]) + 1


def _days(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    days = match["day"], match.groupdict().get("last") or match["day"]
    first, last = (datetime(year, _month(match), int(day), tzinfo=UTC) for day in days)
    return [(first, last + timedelta(1))]


def _either_order(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    """3/4/2025 is a day of March or of April, by the writer's country."""
    one, other = int(match["one"]), int(match["other"])
    readings = {(other, one)} if match["mark"] == "." else {(one, other), (other, one)}
    days = [datetime(year, month, day, tzinfo=UTC) for month, day in sorted(readings) if month <= 12]
    return [(day, day + timedelta(1)) for day in days]


def _part_of_year(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    size = 3 if (match["letter"] or match["part"]).startswith("q") else 6
    number = int(match["number"] or _ORDINALS.get(match["ordinal"], 12 // size))
    return [_months(year, (number - 1) * size + 1, size)]


def _season(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    first = _SEASONS[match["season"]]
    return [_months(one, first, 3) for one in ((year - 1, year) if first == 12 else (year,))]


def _near(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    """ "Last June" is the last one that is over, and "this June" is this year's."""
    name, shift = match["name"], _SHIFTS[match["shift"]]
    if name == "quarter":
        return [_months(year, (today.month - 1) // 3 * 3 + 1 + 3 * shift, 3)]
    first, count = (_SEASONS[name], 3) if name in _SEASONS else (_MONTHS.index(name[:3]) + 1, 1)
    spans = [_months(one, first, count) for one in range(year - 2, year + 2)]
    if shift:
        return (
            [s for s in spans if s[1] <= today][-1:] if shift < 0 else [s for s in spans if s[0] > today][:1]
        )
    return [span for span in spans if span[0] <= today < span[1]] or [spans[2]]


def _holiday(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    """ "Last Christmas" is the last one that is over."""
    month, day, days = _HOLIDAYS[match["holiday"]]
    years = [year] if "year" in match.re.groupindex else [year - 2, year - 1, year]
    starts = [_months(one, month, 1)[0] + timedelta(day - 1) for one in years]
    spans = [(start, start + timedelta(days)) for start in starts]
    return [span for span in spans if len(spans) == 1 or span[1] <= today][-1:]


def _week(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    monday = datetime.fromisocalendar(year, int(match["week"]), 1).replace(tzinfo=UTC)
    return [(monday, monday + timedelta(7))]


def _recent(match: re.Match[str], year: int, today: datetime) -> list[Span]:
    count = match["count"] or "1"
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[match["unit"]] * (_COUNTS.get(count) or int(count))
    return [(today - timedelta(days), today + timedelta(1))]


_Read = Callable[[re.Match[str], int, datetime], list[Span]]


def _form(pattern: str, read: _Read, bare: bool = False) -> tuple[str, _Read, bool]:
    return rf"(?<!\S){pattern}(?!\S)", read, bare  # compiled at its first use: most cues name no time


_DAYS = rf"(?P<day>\d\d?){_TH}(?:{_TO}(?P<last>\d\d?){_TH})?"
_SEASON = "|".join(_SEASONS)
_HOLIDAY = rf"(?P<holiday>{'|'.join(sorted(_HOLIDAYS, key=len, reverse=True))})"
_OF_A_YEAR = _OF_YEAR.removesuffix("?")
# The first form to match a stretch of text has it.
_FORMS = [
    _form(rf"(?P<year>{_YEAR})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t\S*)?", _days),
    _form(
        rf"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>{_YEAR}|(?<=/)\d\d)", _either_order
    ),
    _form(rf"(?P<year>{_YEAR})[-/](?P<month>0\d|1[012])", lambda m, year, _: [_months(year, _month(m), 1)]),
    _form(rf"(?P<month>0?\d|1[012])/(?P<year>{_YEAR})", lambda m, year, _: [_months(year, _month(m), 1)]),
    _form(
        rf"(?P<year>{_YEAR})-(?P<last>{_YEAR})",
        lambda m, y, _: [_months(y, 1, 12 * (int(m["last"]) - y + 1))],
    ),
    _form(rf"(?P<month>{MONTH}) (?:the )?{_DAYS}(?! (?:of )?{MONTH}\b){_OF_YEAR}", _days),
    _form(rf"{_DAYS} (?:of )?(?P<month>{MONTH})(?<!\d may(?= (?:be|not|have)\b)){_OF_YEAR}", _days),
    # Without a year these are more often a subject than a time: "plans for Christmas", "week 3 of my course".
    _form(rf"{_HOLIDAY}{_OF_A_YEAR}", _holiday),
    _form(rf"last {_HOLIDAY}", _holiday),
    _form(rf"week (?P<week>\d\d?){_OF_A_YEAR}", _week),
    _form(rf"(?P<year>{_YEAR})-w(?P<week>\d\d)", _week),
    _form(
        r"(?:(?P<letter>q|h(?=[12] \d))(?P<number>[1-4])"
        rf"|(?P<ordinal>{'|'.join(_ORDINALS)}|last(?= \w+ of))"
        rf" (?P<part>quarter|half(?= of (?:\d|\w+ year)))){_OF_YEAR}",
        _part_of_year,
        bare=True,
    ),
    _form(rf"(?<!the )(?P<shift>last|this|next) (?P<name>quarter|{_SEASON}|{MONTH}(?<!this may))", _near),
    _form(
        r"(?:the (?:last|past)|past|last(?! (?:day|week|month|year)))"
        rf"(?: (?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}))?"
        r" (?P<unit>day|week|month|year)s?(?! of| before)",
        _recent,
    ),
    _form(
        rf"(?P<month>{MONTH}){_OF_YEAR}(?! 's)", lambda m, year, _: [_months(year, _month(m), 1)], bare=True
    ),
    _form(rf"(?P<season>{_SEASON}){_OF_YEAR}", _season, bare=True),
    _form(
        rf"(?P<year>{_YEAR})(?! (?!was\b|is\b|onwards)[a-z]+s\b)",
        lambda _, year, __: [_months(year, 1, 12)],
        bare=True,
    ),
    _form(r"the (?P<year>(?:19|20)\d0)s", lambda _, year, __: [_months(year, 1, 120)]),
]


def _relative(text: str, today: datetime) -> Iterator[Mention]:
    """ "Yesterday", "last week", "two months ago", "on Monday"."""
    words = text.split(" ")
    offsets = list(accumulate((len(word) + 1 for word in words), initial=0))
    found = [(offsets[start], offsets[end] - 1, day) for start, end, day in dates.find(words, today)]
    found += [(*match.span(), today) for match in re.finditer(r"\bthis (?:week|month|year)\b", text)]
    for start, end, day in found:
        said = text[start:end]
        with suppress(ValueError, OverflowError):
            if "year" in said or "month" in said:
                span = _months(day.year, 1, 12) if "year" in said else _months(day.year, day.month, 1)
            elif "week" in said and "weekend" not in said:
                span = (monday := day - timedelta(day.weekday())), monday + timedelta(7)
            else:
                span = day, day + timedelta(1 + ("weekend" in said))
            yield Mention(start + len("since ") * said.startswith("since "), end, [span])


def _narrowed(text: str, one: Mention) -> Mention:
    """With the "early" or "last week of" that stands before it."""
    if (part := _PART.search(text[: one.start])) is None:
        return one

    def narrow(start: datetime, end: datetime) -> Span:
        if part["week"]:
            week = min(timedelta(7), end - start)
            first = end - week if part["week"] == "last" else start + week * (_ORDINALS[part["week"]] - 1)
            return min(first, end - week), min(first, end - week) + week
        third, place = (end - start) / 3, ("early", "mid", "late").index(str(part.lastgroup))
        return start + third * place, start + third * (place + 1)

    return Mention(part.start(), one.end, [narrow(*span) for span in one.spans])
