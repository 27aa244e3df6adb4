"""A scope's time, which does not step back when a caller's clock does.

The log holds each caller's clock as it read. A write counts as made at the time of the scope's latest
living write, if that is later by at most `MAX_SKEW`, and a reader's clock is moved up likewise. A larger
gap is another timeline, such as a simulation's beside the wall clock's, and moves nothing.

This is worked out in the fold and never logged, so an unlearned write leaves no mark on later ones.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.eventlog.event_fields import Role
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Observations
from mnemolog.projections.columns import Column, Saved, position
from mnemolog.projections.ledger import Ledger

MAX_SKEW = 86_400 * 10**6
_FEW = 16
_NO_WRITE = times.NEVER


class ScopeClock(Saved):
    """Moves up the times of a scope's events as they are folded, and those of its readers."""

    __slots__ = ("_heads", "_ledger", "_moved", "_moved_to", "_readings", "stale")
    saved = ("_heads", "_moved", "_moved_to", "_readings")

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._readings = Column(np.int64)  # for each of the ledger's entries
        self._heads: list[int] = []  # the latest time of each timeline, ascending
        self._moved, self._moved_to = Column(np.int64), Column(np.int64)  # events' ids, and their times
        self.stale = False  # the scope has to be folded again, since some event's time is now another

    def now(self, reading: int) -> int:
        """The scope's time, for a caller whose clock shows `reading`."""
        place = bisect_right(self._heads, reading + MAX_SKEW)
        return max(reading, self._heads[place - 1]) if place else reading

    def as_logged(self, event: int, time: int) -> int:
        """One of an event's times as the log has it, for whatever is logged on the strength of it."""
        move = self._move_of(event)
        return move[0] if move is not None and time == move[1] else time

    def stamp(
        self, observations: Observations | None, rows: Sequence[Row], contents: Sequence[events.Event | None]
    ) -> list[Row]:
        """Give each of the ledger's newest events the time at which it counts.

        The observations and the contents are changed in place, and the rows are returned.
        """
        first, stamped = len(self._readings), list(rows)
        readings = [
            row.tx_time if _is_write(event) else _NO_WRITE for row, event in zip(rows, contents, strict=True)
        ]
        if observations is not None and rows:
            by_id = dict(zip(observations.ids, observations.tx_times, strict=True))
            by_id.update(zip([row.id for row in rows], readings, strict=True))
            readings = list(map(by_id.__getitem__, self._ledger.ids[first:].tolist()))
        elif observations is not None:
            readings = observations.tx_times
        self._readings.extend(readings)
        moved, moved_to = self._advance(first)
        self._moved.extend(moved)
        self._moved_to.extend(moved_to)
        if len(self._moved):
            moves = dict(zip(moved, moved_to, strict=True))
            if observations is not None and moves:
                _move_episodes(observations, moves)
            for place, (row, event) in enumerate(zip(rows, contents, strict=True)):
                if row.id in moves:
                    stamped[place] = row._replace(tx_time=moves[row.id])
                    _move(event, row.tx_time, moves[row.id])
                elif _is_extracted(event) and (move := self._move_of(row.sources[0])):
                    _move(event, *move)
        return stamped

    def review(self) -> None:
        """After an unlearn or a restore: go by the writes that are alive now."""
        self._heads, ledger = [], self._ledger
        living = ledger.alive[ledger.ids.searchsorted(self._moved.values)]
        folded = self._moved.values[living].tolist(), self._moved_to.values[living].tolist()
        self.stale = self._advance(0) != folded

    def _advance(self, first: int) -> tuple[list[int], list[int]]:
        """Take in the ledger's entries from `first` on. Returns the events that move, and their times."""
        ids, readings, heads = self._ledger.ids[first:], self._readings.values[first:], self._heads
        if len(self._ledger.hidden):
            readings = np.where(self._ledger.alive[first:], readings, _NO_WRITE)
        if len(readings) > _FEW:
            ids, readings = ids[readings != _NO_WRITE], readings[readings != _NO_WRITE]
        if len(readings) > _FEW:
            latest = np.maximum.accumulate(np.maximum(readings, heads[-1]) if heads else readings)
            if max((latest - readings).max(), np.diff(latest).max()) <= MAX_SKEW:  # all on the last timeline
                heads[bisect_left(heads, latest[0] - MAX_SKEW) :] = [int(latest[-1])]
                return ids[latest > readings].tolist(), latest[latest > readings].tolist()
        moved, moved_to = [], []
        for event, reading in zip(ids.tolist(), readings.tolist(), strict=True):
            if reading == _NO_WRITE:
                continue
            if (time := self.now(reading)) > reading:
                moved.append(event)
                moved_to.append(time)
            else:
                heads[bisect_left(heads, time - MAX_SKEW) : bisect_right(heads, time)] = [time]
        return moved, moved_to

    def _move_of(self, event: int) -> tuple[int, int] | None:
        """The clock's reading and the time at which it counts, if the two differ."""
        if not len(self._moved) or (place := position(self._moved.values, event)) is None:
            return None
        entry = int(self._ledger.ids.searchsorted(event))
        return self._readings.values.item(entry), self._moved_to.values.item(place)


def _is_extracted(event: events.Event | None) -> bool:
    return isinstance(event, events.Learned | events.BeliefAsserted) and event.extractor is not None


def _is_write(event: Any) -> bool:
    if type(event) is events.Consolidated:
        return event.manual
    return isinstance(event, events.CallerEvent) and getattr(event, "extractor", None) is None


def _move_episodes(observations: Observations, moves: dict[int, int]) -> None:
    starts, tx_times = observations.starts, observations.tx_times
    for place, episode in enumerate(observations.ids):
        if episode in moves:
            if starts[place] == tx_times[place]:
                starts[place] = moves[episode]
            tx_times[place] = moves[episode]


def _move(event: Any, reading: int, time: int) -> None:
    """A time that the caller gave stays. So does a start that would pass the end that the caller gave."""
    if isinstance(event, events.ContextSet):
        event.expires_at += time - reading
    end = getattr(event, "valid_until", None)
    for field in event.fields_of(Role.NOW):
        if getattr(event, field) == reading and (end is None or time < end):
            setattr(event, field, time)
