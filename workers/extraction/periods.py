"""The stretches of time that a cue names: "in May 2023", "last week", "before 3 June", "from May to July"."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array
from mnemolog.projections.semantic import english
from mnemolog.workers.extraction import dates
from mnemolog.workers.extraction.calendar_spans import MONTH, Mention, Span, mentions

NONE = np.zeros((0, 2), np.int64)
_MAX_CUE_CHARS = 1000
_MAY_NAME_ONE = re.compile(
    rf"\d\d\d\d|\d/\d|day|night|week|month|year|quarter|this |last |\b{MONTH}\b"
    "|spring|summer|autumn|fall|winter"
)
_DAWN, _DUSK = datetime.min.replace(tzinfo=UTC), times.to_datetime(times.LATEST)
_ON = r"(?: the)?(?: \w+day(?: ,)?)?(?: the)? $"
_NEAR = re.compile(rf"\b(\w*day|night|week|weekend|month)s? (before|after){_ON}")
_BOUND = re.compile(
    r"\b(?:(?P<until>until|till|up to|through|by|on or before|no later than|not after)"
    r"|(?P<since>since|starting(?: from| in| on)?|on or after|no earlier than|not before)"
    rf"|(?P<before>before|prior to|earlier than|ahead of)|(?P<after>after|later than|following)){_ON}"
)
_AROUND = re.compile(rf"\b(?:around|on or about|circa){_ON}")
_AROUND_DAYS = timedelta(3)
_ONWARDS = re.compile(r" (?:onwards?|or later|(?:to|until) (?:now|date)|on(?= \W|$))")
_TO = re.compile(r" (?:to|until|till|through|thru|[-–—]) (?:the )?")
_BETWEEN = re.compile(rf"\bbetween{_ON}")


def periods_in(cue: str, now: int) -> Array:
    """(start, end) rows, in microseconds. A month or a day without a year is that of any recent year."""
    text, today, found = _read(cue, now)
    spans: list[Span] = []
    while found:
        one, *found = found
        if found and _joined(text, one, found[0]):
            spans += _range(one, found.pop(0), today)
        else:
            spans += _bounded(text, one, today)
    edges = [[times.to_micros(edge, "a date") for edge in span] for span in spans if span[0] < span[1]]
    return np.array(edges, np.int64) if edges else NONE


def without_periods(cue: str, now: int) -> str:
    """The cue's other words."""
    text, _, found = _read(cue, now)
    for one in reversed(found):
        lead, onwards = text[: one.start], _ONWARDS.match(text, one.end)
        bound = _BOUND.search(lead) or _AROUND.search(lead)
        text = text[: bound.start() if bound else one.start] + text[onwards.end() if onwards else one.end :]
    return text


def _read(cue: str, now: int) -> tuple[str, datetime, list[Mention]]:
    today = dates.day_of(times.to_datetime(now))
    if len(cue) > _MAX_CUE_CHARS or not _MAY_NAME_ONE.search(lower := cue.lower()):
        return cue, today, []
    lower = re.sub(rf"\b({MONTH})\.(?= ?\d)", r"\1 ", lower.replace('"', " "))
    lower = re.sub(rf"\b({MONTH}) ['’](\d\d)\b", r"\1 20\2", lower)
    lower = re.sub(rf"\b(\d\d?)-({MONTH})-(\d{{4}})\b", r"\1 \2 \3", lower)
    lower = re.sub(rf"\b({MONTH})[-/](\d{{4}})\b", r"\1 \2", lower)
    lower = re.sub(rf"\b(mid|{MONTH})-(?={MONTH}\b|\d{{4}})", r"\1 - ", lower).replace("mid - ", "mid ")
    text = " ".join(english.tokens(lower)).lower()
    return text, today, mentions(text, today)


def _joined(text: str, first: Mention, second: Mention) -> bool:
    link = text[first.end : second.start]
    return bool(
        _TO.fullmatch(link) or (link in (" and ", " and the ") and _BETWEEN.search(text[: first.start]))
    )


def _range(first: Mention, last: Mention, today: datetime) -> list[Span]:
    """An end without a year takes it from the other: "November to February 2024" starts in 2023."""
    if len(first.spans) < len(last.spans):
        start = _latest(first, today)[0]
        return [(start, min((end for _, end in last.spans if end > start), default=start))]
    return [
        (max((start for start, _ in first.spans if start < end), default=end), end) for _, end in last.spans
    ]


def _bounded(text: str, one: Mention, today: datetime) -> list[Span]:
    lead, (start, end) = text[: one.start], _latest(one, today)
    if near := _NEAR.search(lead):
        reach = timedelta({"day": 1, "night": 1, "month": 31}.get(near[0].split()[0], 7))
        if near[2] == "after":
            return [(end, end + min(reach, _DUSK - end))]
        return [(start - min(reach, start - _DAWN), start if reach.days == 1 else end)]
    if _AROUND.search(lead):
        return [(a - min(_AROUND_DAYS, a - _DAWN), b + min(_AROUND_DAYS, _DUSK - b)) for a, b in one.spans]
    side = bound.lastgroup if (bound := _BOUND.search(lead)) else None
    if side == "since" or _ONWARDS.match(text, one.end):
        return [(start, _DUSK)]
    if side == "after":
        return [(end, _DUSK)]
    return one.spans if side is None else [(_DAWN, start if side == "before" else end)]


def _latest(one: Mention, today: datetime) -> Span:
    """Of the spans that it may mean, the last that has begun."""
    return max((span for span in one.spans if span[0] <= today), default=one.spans[0])
