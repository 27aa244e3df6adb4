"""A scope's episodes over time, for a reader who pages through more than can be sent at once."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic import Field

from mnemolog import Episode
from mnemolog.eventlog import times
from mnemolog.projections.columns import ABSENT, Array, Labels
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import roles
from mnemolog.server.access import Access
from mnemolog.server.results import Page
from mnemolog.server.table import MAX_ITEMS, READERS, Listing, Time, operation

_SECOND = 10**6


class GetTimeline(Listing):
    words: str = Field("", max_length=200)
    """Only episodes that have each of these in their text, speaker, source or session, in any letter case."""
    start: Time | None = None
    end: Time | None = None
    """Included. A date means that whole day."""
    columns: int = Field(100, ge=1, le=MAX_ITEMS)
    """The most periods to count in. None is shorter than a second."""


@dataclass(frozen=True, slots=True)
class Timeline:
    """`counts` has the episodes in each equal part of the time from `start` until just before `end`."""

    episodes: Page[Episode]
    start: datetime | None  # null if no episode passes
    end: datetime | None
    counts: list[int]


@operation(READERS)
def timeline(access: Access, body: GetTimeline) -> Timeline:
    """The scope's own episodes, the latest first, and how they are spread over time."""
    start = None if body.start is None else times.to_micros(body.start, "start")
    end = None if body.end is None else times.end_micros(body.end, "end")
    return access.memory(body).extension.read(_timeline, body, start, end)


@operation(READERS)
def speakers(access: Access, body: Listing) -> Page[str]:
    """The people who speak in the scope, by how often. Any of them can be the `name` of a profile."""
    return body.page(access.memory(body).extension.read(_speakers))


def _timeline(scope: Scope, now: int, body: GetTimeline, start: int | None, end: int | None) -> Timeline:
    episodes, limits = scope.episodes, np.iinfo(np.int64)
    rows = episodes.between(limits.min if start is None else start, limits.max if end is None else end, None)
    for word in set(body.words.casefold().split()):
        found = np.array([word in episodes.texts[row].casefold() for row in rows.tolist()], bool)
        for labels in episodes.speakers, episodes.sources, episodes.sessions:
            found |= _labelled(labels, rows, word)
        rows = rows[found]
    page = body.page_of(scope.episode_records(rows[::-1][body.offset :][: body.limit]), len(rows))
    if not len(rows):
        return Timeline(page, None, None, [])
    seconds = episodes.valid_starts[rows] // _SECOND
    first, span = int(seconds[0]), int(seconds[-1] - seconds[0]) + 1
    columns = min(body.columns, span)
    counts = np.bincount((seconds - first) * columns // span, minlength=columns).tolist()
    since, until = (times.to_datetime(one * _SECOND) for one in (first, first + span))
    return Timeline(page, since, until, counts)


def _labelled(labels: Labels[str], rows: Array, word: str) -> Array:
    codes = labels.codes[rows]
    used = np.unique(codes[codes != ABSENT]).tolist()
    return np.isin(codes, [code for code in used if word in labels.distinct[code].casefold()])


def _speakers(scope: Scope, now: int) -> list[str]:
    labels = scope.episodes.speakers
    codes = labels.codes[scope.episodes.visible_in(None)]
    used, turns = np.unique(codes[codes != ABSENT], return_counts=True)
    names = (labels.distinct[code] for code in used[np.argsort(-turns, kind="stable")].tolist())
    return [name for name in names if not roles.is_program(name)]
