"""Which episodes are turns of one conversation, and which turn follows which.

A conversation is a session. Episodes without a session form one for each source if they name a
speaker; the rest are separate notes, and lend each other no context.
"""

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Column, Mask
from mnemolog.projections.episodes import Episodes
from mnemolog.projections.jit import kernel


class Threads:
    __slots__ = ("_latest", "_links", "_threads")

    def __init__(self) -> None:
        self._threads = Column(np.int32)  # named after their first row
        self._links = Column(np.int32, 2)  # the row before and the row after
        self._latest: dict[tuple[int, int], int] = {}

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
        first = len(self)
        self._links.pad(len(episodes), ABSENT)
        self._threads.extend(np.arange(first, len(episodes)))
        links, threads = self._links.values, self._threads.values
        columns = (
            labels.codes[first:].tolist()
            for labels in (episodes.sessions, episodes.sources, episodes.speakers)
        )
        for row, (session, source, speaker) in enumerate(zip(*columns, strict=True), first):
            if session == ABSENT and speaker == ABSENT:
                continue
            key = session, source if session == ABSENT else ABSENT
            if (before := self._latest.get(key)) is not None:
                links[row, 0], links[before, 1], threads[row] = before, row, threads[before]
            self._latest[key] = row

    def around(self, rows: Array, allowed: Mask, reach: int) -> Array:
        """(rows, 2, reach): the nearest allowed turns before and after each row, or ABSENT."""
        return _walk(self._links.values, rows, allowed, reach)


@kernel
def _walk(links: Array, rows: Array, allowed: Array, reach: int) -> Array:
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
