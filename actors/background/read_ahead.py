"""Having other processes run the rules over a long backlog, while this one stores and records.

The extraction job still takes each batch in its turn, and finds the results waiting. So nothing depends on
whether an episode was read ahead, or on the other processes staying alive.
"""

import weakref
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog import diagnostics, events
from mnemolog.projections.columns import Mask
from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.scope import Scope
from mnemolog.workers.batches import Failure
from mnemolog.workers.extraction.rules import RuleExtractor
from mnemolog.workers.extraction.worker import EpisodeText, ExtractionWorker
from mnemolog.workers.processes import Job, Processes, ProcessFailedError

BLOCK_ROWS = 512  # of one job
START_FROM_EPISODES = 8192  # a second's work, against half a second to start a process
_MAX_PROCESSES = 3  # this one could not record more than they find
_BLOCKS_AT_ONCE = 32  # a partition's lock is held meanwhile
_MAX_AHEAD_BYTES = 32 << 20  # of a scope's text

Found = list[events.Event] | Failure


class Started(NamedTuple):
    """An episode that another process has been given."""

    job: Job[list[Found]]
    place: int


class _Block(NamedTuple):
    rows: list[int]
    job: Job[list[Found]]


class ReadAhead:
    def __init__(self, is_wanted: bool, text_of: Callable[[Scope, int], EpisodeText]) -> None:
        self._text_of = text_of
        self._is_on = is_wanted and cpu_count() > 1
        self._processes = Processes(min(cpu_count(), _MAX_PROCESSES))
        # By their numbers. They go with the scope, which a purge drops.
        self._blocks: weakref.WeakKeyDictionary[Scope, dict[int, _Block]] = weakref.WeakKeyDictionary()

    def extend(self, scope: Scope) -> None:
        """Hand out more of a scope's backlog. The caller holds its partition's lock."""
        if scope.unread.count < BLOCK_ROWS or not self._is_on:
            if self._blocks:
                self._blocks.pop(scope, None)
            return
        waiting, offsets = scope.unread.mask, scope.episodes.texts.raw[1]
        first = int(waiting.argmax()) if waiting.any() else len(waiting)
        kept = self._blocks.get(scope, {})
        blocks = self._blocks[scope] = {one: kept[one] for one in kept if one >= first // BLOCK_ROWS}
        if not self._processes.are_running and np.count_nonzero(waiting) < START_FROM_EPISODES:
            return
        start = max(blocks, default=first // BLOCK_ROWS) + 1
        reach = int(offsets.searchsorted(offsets[first] + _MAX_AHEAD_BYTES, "right")) - 1
        for number in range(start, reach // BLOCK_ROWS)[:_BLOCKS_AT_ONCE]:
            blocks[number] = self._start(scope, waiting, number * BLOCK_ROWS)

    def _start(self, scope: Scope, waiting: Mask, first: int) -> _Block:
        rows = (first + np.flatnonzero(waiting[first : first + BLOCK_ROWS])).tolist()
        texts = [self._text_of(scope, row) for row in rows]
        return _Block(rows, self._processes.submit(ExtractionWorker(RuleExtractor()).read, texts))

    def started(self, scope: Scope, row: int) -> Started | None:
        block = self._blocks.get(scope, {}).get(row // BLOCK_ROWS) if self._is_on else None
        if block is None:
            return None
        place = bisect_left(block.rows, row)
        return Started(block.job, place) if block.rows[place : place + 1] == [row] else None

    def results(self, episodes: list[Started]) -> list[Found] | None:
        """None if a process has failed. No more are used then, and the episodes are still pending."""
        try:
            return [job.result()[place] for job, place in episodes]
        except ProcessFailedError as error:
            if self._is_on:
                diagnostics.warning("read_ahead_failed", error=str(error))
            self.close()
            return None

    def close(self) -> None:
        self._is_on = False
        self._processes.close()
