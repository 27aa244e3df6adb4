"""Copying a consistent cut of a store's logs while others write, compact and purge.

The logs are not read in the same instant. So the cut starts as their heads, and grows until it holds all that
its events cite. What they cite was committed before them, so it stops growing.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mnemolog.actors.engine.control_log import ControlLog, cited_by_control
from mnemolog.eventlog import media_files
from mnemolog.eventlog.branch_media import media_of
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import BranchDroppedError, DamagedLogError, StorageError
from mnemolog.eventlog.rows import CONTROL, Row, event_id, log_of, seq_of
from mnemolog.eventlog.segments import encode_segment, segment_name
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows

_MAX_ROUNDS = 1000
_BUFFERED_ROWS = 8192
_BUFFERED_BYTES = 16 << 20


def copy(store: Store, held: Mapping[str, Head], target: Storage) -> dict[str, Head]:
    """Write the events past `held` to `target` as segments, with their media.

    Returns where each log ends. Logs go by their folders, and the branches' are among them.
    """
    return _Cut(store, held, target).run()


class _Part:
    """One log's share of the cut."""

    def __init__(self, store: Store, number: int, held: Mapping[str, Head]) -> None:
        self.store, self.log = store, store.log(number)
        self.head, self.needed = held.get(self.log.folder, self.log.start), 0
        self.buffered: list[Row] = []


class _Cut:
    def __init__(self, store: Store, held: Mapping[str, Head], target: Storage) -> None:
        self._store, self._held, self._target = store, held, target
        self._control_log = ControlLog(store)
        self._control_log.current()  # raises if a log has lost an end that others cite
        self._control = _Part(store, CONTROL, held)
        self._lines: dict[str, dict[int, _Part]] = {}  # by tag and number
        self._rows = self._bytes = 0
        self._media: set[str] = set()

    def run(self) -> dict[str, Head]:
        self._follow_branches()
        for part in self._parts:
            with self._unless_dropped(part):
                self._need_all_of(part)
        for _ in range(_MAX_ROUNDS):
            if not (behind := [part for part in self._parts if part.head.seq < part.needed]):
                self._flush()
                # A segment can be read before it is durable, and a backup must never be ahead of its store.
                for part in self._parts:
                    part.store.sync([part.log.number] if part.head != part.log.start else [])
                return {part.log.folder: part.head for part in self._parts}
            for part in behind:
                with self._unless_dropped(part):
                    self._advance(part)
        raise StorageError("the store is being purged faster than it can be copied; run the backup again")

    @property
    def _parts(self) -> list[_Part]:
        """The control log last, so that it has the drop of any branch whose files were found gone."""
        return [*(part for parts in self._lines.values() for part in parts.values()), self._control]

    def _follow_branches(self) -> None:
        control = self._control_log.checked_again()
        for tag, line in control.lines.items():
            if tag not in self._lines:
                store = self._store.on(line)
                self._lines[tag] = {one: _Part(store, one, self._held) for one in store.partition_numbers}
        for tag in self._lines.keys() - control.lines.keys():
            del self._lines[tag]
        if control.dropped:  # its files may be gone, so the cut may not end while it lived
            self._control.needed = max(self._control.needed, control.seq)

    @contextlib.contextmanager
    def _unless_dropped(self, part: _Part) -> Iterator[None]:
        try:
            yield
        except (DamagedLogError, BranchDroppedError):
            self._follow_branches()
            if part.store.line.tag in self._lines:
                raise

    def _need_all_of(self, part: _Part) -> None:
        part.log.refresh()
        part.needed = max(part.needed, part.log.head.seq)

    def _need(self, tag: str, events: Iterable[int]) -> None:
        """What a branch shares needs no copy here: its making cites that of its parent."""
        parts = {CONTROL: self._control, **self._lines.get(tag, {})}
        for event in events:
            if part := parts.get(log_of(event)):
                part.needed = max(part.needed, seq_of(event))

    def _advance(self, part: _Part) -> None:
        log, needed = part.log, part.needed
        log.refresh()
        # No commit is split. One ends where a file does.
        ends = [*(pack.last_seq for pack in log.manifest.packs), *(one.rows[-1].seq for one in log.tail)]
        if (end := next((end for end in ends if end >= needed), None)) is None:
            raise DamagedLogError(f"{log.folder} is cut off: another log cites its event {needed}")
        saw_erased = False
        for rows in checked_rows(log, part.head, end):
            part.head = Head(rows[-1].seq, rows[-1].chain_hash)
            cited = [event_id(CONTROL, rows[-1].control_seq), *(s for row in rows for s in row.sources)]
            self._need(part.store.line.tag, cited)
            if part is self._control:
                self._need_what_control_cites(rows)
            saw_erased |= any(row.erased for row in rows)
            self._copy_media(part.store, rows)
            self._buffer(part, rows)
        if saw_erased:  # the purge that erased them wrote to this log first, citing its start
            self._need_all_of(part)

    def _need_what_control_cites(self, rows: Sequence[Row]) -> None:
        self._follow_branches()
        for tag in self._lines.keys() & {row.scope for row in rows}:
            self._need(tag, cited_by_control(self._lines[tag][1].store, rows))

    def _copy_media(self, store: Store, rows: Sequence[Row]) -> None:
        source, target = store.media, media_of(self._target, store.line)
        for row in rows:
            try:
                media_files.copy(source, [row], target.create, self._media)
            except DamagedLogError:
                control = ControlLog(store).at_open()
                if row.sources[0] not in control.purged:
                    raise
                self._control.needed = max(self._control.needed, control.seq)

    def _buffer(self, part: _Part, rows: Sequence[Row]) -> None:
        part.buffered += rows
        self._rows += len(rows)
        self._bytes += sum(row.content_size for row in rows)
        if self._rows >= _BUFFERED_ROWS or self._bytes >= _BUFFERED_BYTES:
            self._flush()

    def _flush(self) -> None:
        for part in self._parts:
            if rows := part.buffered:
                self._target.create(f"{part.log.folder}/{segment_name(rows[0].seq)}", encode_segment(rows))
                part.buffered = []
        self._rows = self._bytes = 0
