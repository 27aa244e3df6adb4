"""Which episodes the reader has read, and with which turns before them.

A reading is an event that cites its episode and that context, and all that was found cites the reading. So
the findings go when any of those turns goes. An episode waits to be read for as long as the context of its
latest reading is not the one that the living episodes give it, and a new reading retires the last.
"""

from collections.abc import Sequence
from itertools import compress
from typing import ClassVar

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Observations
from mnemolog.projections.columns import ABSENT, Array, Column, Mask, Saved, position, positions, present
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger

CONTEXT_TURNS = 2
_MAX_PAUSE = 12 * 3600 * 10**6  # between a turn and one that is its context
_FINDINGS = frozenset(kind.kind for kind in (events.Learned, events.Mentioned, events.BeliefAsserted))
_UNWANTED, _WANTED = 0, 1  # in place of a reading's id


class Readings(Saved):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Read, events.ReadRequested)
    __slots__ = ("_episodes", "_generation", "_ids", "_last", "_latest", "_ledger", "_previous", "_waiting")
    saved = ("_ids", "_latest")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        self._ledger, self._episodes = ledger, episodes
        self._ids = Column(np.int64)  # of all readings
        # For each episode up to the last that is wanted: its latest reading, and that one's context.
        self._latest = Column(np.int64, 1 + CONTEXT_TURNS, changing=True)
        self._generation = -1

    @property
    def in_use(self) -> bool:
        return len(self._latest) > 0

    def attributed(self, rows: Sequence[Row]) -> Sequence[Row]:
        """The ledger's newest rows, with each finding citing its episode in place of its reading."""
        if readings := [row.id for row in rows if row.kind == events.Read.kind]:
            self._ids.extend(readings)
        if not len(self._ids):
            return rows
        return [
            row._replace(sources=[self.episode_of(row.sources[0])])
            if row.kind in _FINDINGS and len(row.sources) == 1
            else row
            for row in rows
        ]

    def episode_of(self, source: int) -> int:
        """The episode behind a finding's source, which is that episode or a reading of it."""
        return source if position(self._ids.values, source) is None else self._ledger.sources_of(source)[0]

    def observe(self, observations: Observations) -> None:
        if any(wanted := observations.each(lambda event: event.read_later)):
            self._change([(episode, [_WANTED]) for episode in compress(observations.ids, wanted)])

    def apply(self, batch: Sequence[tuple[Row, events.Read | events.ReadRequested]]) -> None:
        changes: list[tuple[int, Sequence[int]]] = []
        for row, event in batch:
            if isinstance(event, events.Read):
                changes.append((row.sources[0], [row.id, *row.sources[1:]]))
            else:
                changes += [(episode, [_WANTED]) for episode in event.episodes]
        if changes:
            self._change(changes)

    def _change(self, changes: Sequence[tuple[int, Sequence[int]]]) -> None:
        """Each is an episode, and what takes its latest reading's place."""
        self._latest.pad(len(self._episodes), _UNWANTED)
        rows, latest, retired = (
            positions(self._episodes.ids, [one for one, _ in changes]),
            self._latest.values,
            [],
        )
        for row, (_, (reading, *context)) in zip(rows.tolist(), changes, strict=True):
            if row == ABSENT:  # a purge may be under way
                continue
            if reading == _WANTED:  # no context is this one, and the last reading stands until the next
                latest[row, 1:], latest[row, 0] = ABSENT, max(latest[row, 0], _WANTED)
            else:
                retired += [int(latest[row, 0])] if latest[row, 0] > _WANTED else []
                latest[row] = [reading, *context, *[0] * (CONTEXT_TURNS - len(context))]
        self._ledger.retire(retired)
        if self._generation != self._ledger.generation:
            return
        if len(seen := present(rows[rows < len(self._previous)])):  # the others, when it catches up
            self._review(seen)

    def pending(self) -> Mask:
        """The living episodes that wait for the reader."""
        if not self.in_use:
            return np.zeros(len(self._episodes), np.bool_)
        self._catch_up()
        waiting: Mask = self._waiting.values & self._episodes.alive
        return waiting

    def context_of(self, row: int) -> list[int]:
        """The rows of the living turns before it in its session, the nearest first."""
        self._catch_up()
        return [one for one in self._contexts(np.array([row]))[0].tolist() if one != ABSENT]

    def digest(self, digest: Digest) -> None:
        if (waiting := self.pending()).any():
            digest.add_array(waiting[self._episodes.alive])

    def _catch_up(self) -> None:
        episodes = self._episodes
        if self._generation != self._ledger.generation:
            self._generation, self._last = self._ledger.generation, dict[int, int]()
            self._previous, self._waiting = Column(np.int64), Column(np.bool_, changing=True)
        if (first := len(self._previous)) == len(episodes):
            return
        rows = first + np.flatnonzero(episodes.alive[first:] & ~episodes.session_only[first:])
        rows = rows[np.argsort(episodes.sessions.codes[rows], kind="stable")]
        sessions, previous = episodes.sessions.codes[rows], np.roll(rows, 1)
        starts = np.flatnonzero(np.diff(sessions, prepend=sessions[:1] - 1))
        previous[starts] = [self._last.get(code, ABSENT) for code in sessions[starts].tolist()]
        self._last.update(
            zip(np.roll(sessions, 1)[starts].tolist(), np.roll(rows, 1)[starts].tolist(), strict=True)
        )
        near = np.abs(episodes.valid_starts[rows] - episodes.valid_starts[previous]) <= _MAX_PAUSE
        self._previous.pad(len(episodes), ABSENT)
        self._previous.values[rows] = np.where(near, previous, ABSENT)
        self._waiting.pad(len(episodes), False)
        self._review(np.arange(first, len(self._latest)))

    def _contexts(self, rows: Array) -> Array:
        turns = []
        for _ in range(CONTEXT_TURNS):
            turns.append(rows := np.where(rows == ABSENT, ABSENT, self._previous.values[rows]))
        return np.column_stack(turns)

    def _review(self, rows: Array) -> None:
        latest, contexts = self._latest.values[rows], self._contexts(rows)
        due = np.where(contexts == ABSENT, 0, self._episodes.ids[contexts])
        self._waiting.values[rows] = (latest[:, 0] != _UNWANTED) & (latest[:, 1:] != due).any(axis=1)
