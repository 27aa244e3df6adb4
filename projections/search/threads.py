"""Which episodes are turns of one conversation, and which turn follows which.

A conversation is a session. Episodes without a session form one for each source if they name a
speaker; the rest are separate notes, and lend each other no context.
"""

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Column, Mask, Saved
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.jit import kernel


class Threads(Saved):
    __slots__ = saved = ("_latest", "_links", "_threads")

    def __init__(self) -> None:
        self._threads = Column(np.int32)  # named after their first row
        self._links = Column(np.int32, 2, changing=True)  # the row before and the row after
        self._latest = Column(np.int32, 2, changing=True)  # of each session, and of each source after none

    def __len__(self) -> int:
        return len(self._threads)

    @property
    def of_row(self) -> Array:
        return self._threads.values

    @property
    def links(self) -> Array:
        """(rows, 2): the turn before each row and the turn after it, or ABSENT."""
        return self._links.values

    def catch_up(self, episodes: Episodes) -> None:
        first, sessions, sources = len(self), episodes.sessions, episodes.sources
        self._links.grow(len(episodes) - first)
        self._threads.grow(len(episodes) - first)
        self._latest.pad(max(len(sessions.distinct), len(sources.distinct) + 1), ABSENT)
        columns = self._latest.values, self._links.values, self._threads.values
        _link(sessions.codes, sources.codes, episodes.speakers.codes, first, *columns)

    def around(self, rows: Array, allowed: Mask, reach: int) -> Array:
        """(rows, 2, reach): the nearest allowed turns before and after each row, or ABSENT."""
        return _around(self._links.values, rows, allowed, reach)


@kernel
def _link(
    sessions: Array, sources: Array, speakers: Array, first: int, latest: Array, links: Array, threads: Array
) -> None:
    for row in range(first, len(threads)):
        links[row, 0], links[row, 1], threads[row] = ABSENT, ABSENT, row
        if sessions[row] != ABSENT or speakers[row] != ABSENT:
            key, side = (sources[row] + 1, 1) if sessions[row] == ABSENT else (np.int64(sessions[row]), 0)
            before = latest[key, side]
            if before != ABSENT:
                links[row, 0], links[before, 1], threads[row] = before, row, threads[before]
            latest[key, side] = row


@kernel
def _around(links: Array, rows: Array, allowed: Array, reach: int) -> Array:
    return walk(links, rows, allowed, reach)


def walk(links: Array, rows: Array, allowed: Array, reach: int) -> Array:
    found = np.full((len(rows), 2, reach), ABSENT, np.int64)
    for index in range(len(rows)):
        for side in range(2):
            row, steps = links[rows[index], side], 0
            while row != ABSENT and steps < reach:
                if allowed[row]:
                    found[index, side, steps] = row
                    steps += 1
                row = links[row, side]
    return found
