"""Runs compactions beside the writers, one at a time."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from mnemolog.eventlog import compaction, diagnostics
from mnemolog.eventlog.log import Log, LogView

_OVERDUE_FACTOR = 8
_TAIL_EVENTS = 48_000  # over all the logs that an engine writes to, since it holds their tails in memory
_MIN_TAIL_EVENTS = 1000


class Compactor:
    def __init__(self, max_segments: int) -> None:
        self._max_segments = max_segments
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="mnemolog-compactor")
        self._running: dict[int, Future[None]] = {}
        self._retry_at_seq: dict[int, int] = {}
        self._written: set[int] = set()
        self._lock = threading.Lock()

    def consider(self, log: Log) -> None:
        """Call after a commit. A writer that has far outrun the compactor is held here."""
        running = self._running.get(log.number)
        if running is not None and not running.done():
            if compaction.is_due(log, self._max_segments, _OVERDUE_FACTOR):
                running.result()
        elif self._is_due(log) and log.head.seq >= self._retry_at_seq.get(log.number, 0):
            with self._lock:
                try:
                    self._running[log.number] = self._pool.submit(self._compact, log.number, log.view())
                except RuntimeError:  # shutting down; the next writer compacts
                    return

    def wait(self) -> None:
        with self._lock:
            running = list(self._running.values())
        for future in running:
            future.result()

    def close(self) -> None:
        self._pool.shutdown()

    def _is_due(self, log: Log) -> bool:
        self._written.add(log.number)
        share = max(_TAIL_EVENTS // len(self._written), _MIN_TAIL_EVENTS)
        return log.head.seq - log.manifest.floor.seq >= share or compaction.is_due(log, self._max_segments)

    def _compact(self, number: int, view: LogView) -> None:
        try:
            compaction.compact(view)
            pa.default_memory_pool().release_unused()  # or it keeps the peak of the largest merge
        except Exception as error:
            # The segments are untouched, so nothing is lost. Try again some commits later.
            self._retry_at_seq[number] = view.tail[-1].rows[-1].seq + self._max_segments
            diagnostics.warning("compaction_failed", log=view.folder, error=type(error).__name__)
