"""Copying a consistent cut of a store's logs while others write, compact and purge.

The logs are not read in the same instant. So the cut starts as their heads, and grows until it holds all that
its events cite. What they cite was committed before them, so it stops growing.
"""

from collections.abc import Mapping, Sequence

from mnemolog.actors.engine.control_log import ControlLog, cited_by_control
from mnemolog.eventlog import media_files
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import DamagedLogError, StorageError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import CONTROL, Row, event_id, log_of, seq_of
from mnemolog.eventlog.segments import encode_segment, segment_name
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows

_MAX_ROUNDS = 1000
_BUFFERED_ROWS = 8192
_BUFFERED_BYTES = 16 << 20


def copy(store: Store, held: Mapping[int, Head], target: Storage) -> dict[int, Head]:
    """Write the events past `held` to `target` as segments, with their media. Returns where each log ends."""
    return _Cut(store, held, target).run()


class _Cut:
    def __init__(self, store: Store, held: Mapping[int, Head], target: Storage) -> None:
        self._store, self._target = store, target
        self._control_log = ControlLog(store)
        self._control_log.current()  # raises if a log has lost an end that others cite
        self._logs = {number: store.log(number) for number in store.log_numbers}
        self._heads = {number: held[number] for number in store.log_numbers}
        self._needed = dict.fromkeys(store.log_numbers, 0)
        self._buffered: dict[int, list[Row]] = {}
        self._rows = self._bytes = 0
        self._media: set[str] = set()

    def run(self) -> dict[int, Head]:
        for log in self._logs.values():
            self._need_all_of(log)
        for _ in range(_MAX_ROUNDS):
            if not (behind := [n for n, head in self._heads.items() if head.seq < self._needed[n]]):
                self._flush()
                # A segment can be read before it is durable, and a backup must never be ahead of its store.
                self._store.sync(number for number, head in self._heads.items() if head.seq)
                return self._heads
            for number in behind:
                self._advance(self._logs[number])
        raise StorageError("the store is being purged faster than it can be copied; run the backup again")

    def _need_all_of(self, log: Log) -> None:
        log.refresh()
        self._need([event_id(log.number, log.head.seq)])

    def _need(self, events: Sequence[int]) -> None:
        for event in events:
            self._needed[log_of(event)] = max(self._needed[log_of(event)], seq_of(event))

    def _advance(self, log: Log) -> None:
        needed = self._needed[log.number]
        log.refresh()
        # No commit is split. One ends where a file does.
        ends = [*(pack.last_seq for pack in log.manifest.packs), *(one.rows[-1].seq for one in log.tail)]
        if (end := next((end for end in ends if end >= needed), None)) is None:
            raise DamagedLogError(f"{log.folder} is cut off: another log cites its event {needed}")
        saw_erased = False
        for rows in checked_rows(log, self._heads[log.number], end):
            self._heads[log.number] = Head(rows[-1].seq, rows[-1].chain_hash)
            self._need([event_id(CONTROL, rows[-1].control_seq), *(s for row in rows for s in row.sources)])
            if log.number == CONTROL:
                self._need(cited_by_control(self._store, rows))
            saw_erased |= any(row.erased for row in rows)
            self._copy_media(rows)
            self._buffer(log.number, rows)
        if saw_erased:  # the purge that erased them wrote to this log first, citing its start
            self._need_all_of(log)

    def _copy_media(self, rows: Sequence[Row]) -> None:
        for row in rows:
            try:
                media_files.copy(self._store.storage, [row], self._target.create, self._media)
            except DamagedLogError:
                control = self._control_log.checked_again()
                if row.sources[0] not in control.purged:
                    raise
                self._need([event_id(CONTROL, control.seq)])

    def _buffer(self, number: int, rows: Sequence[Row]) -> None:
        self._buffered.setdefault(number, []).extend(rows)
        self._rows += len(rows)
        self._bytes += sum(row.content_size for row in rows)
        if self._rows >= _BUFFERED_ROWS or self._bytes >= _BUFFERED_BYTES:
            self._flush()

    def _flush(self) -> None:
        for number, rows in self._buffered.items():
            self._target.create(
                f"{self._logs[number].folder}/{segment_name(rows[0].seq)}", encode_segment(rows)
            )
        self._buffered, self._rows, self._bytes = {}, 0, 0
