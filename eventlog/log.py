"""One ordered log: packs up to the manifest's floor, then a tail of segments.

Any number of `Log` objects, in any processes, may write at once. Storage picks one winner for each
segment name, and a loser catches up and decides again. One object is not for two threads at a time.

Compaction frees segment names, and a stalled writer can take a freed name. A name is only freed after
a manifest covers it, so everyone looks at the manifest *after* touching a segment, and disregards a
segment at or below the floor.
"""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from mnemolog.eventlog import manifests
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.citations import Citations
from mnemolog.eventlog.errors import CommitUnknownError, DamagedLogError, StorageError
from mnemolog.eventlog.manifests import Manifest
from mnemolog.eventlog.packs import PackMissingError, parse_pack_name, read_pack
from mnemolog.eventlog.rows import CONTROL, Row, event_id, to_rows, to_table
from mnemolog.eventlog.segments import (
    decode_segment,
    encode_segment,
    segment_name,
    segment_seq,
    segment_table,
)
from mnemolog.eventlog.storage import Storage

COMMIT_ATTEMPTS = 1000  # how often a writer that keeps losing the race decides again
_REFRESH_ATTEMPTS = 1000
_CREATE_ATTEMPTS = 3
_ROWS_AT_ONCE = 8192


class Segment(NamedTuple):
    rows: Sequence[Row]
    size_on_disk: int


class LogView(NamedTuple):
    """A log at one moment. It never changes, so another thread can compact from it."""

    storage: Storage
    folder: str
    manifest: Manifest
    tail: tuple[Segment, ...]


class Base(NamedTuple):
    """Where a branch's log goes on from its parent's."""

    head: Head
    open: Callable[[], "Log"]


class Log:
    def __init__(
        self,
        storage: Storage,
        number: int,
        folder: str,
        genesis: bytes,
        citations: Citations,
        limit: int = sys.maxsize,
        before_first_manifest: Callable[[], None] | None = None,
        base: Base | None = None,
    ) -> None:
        """No row past `limit` is read, though `head` follows the log."""
        self.storage = storage
        self.number = number
        self.folder = folder
        self.genesis = genesis
        self.limit = limit
        self._citations = citations
        self._before_first_manifest = before_first_manifest
        self.start = self.head = Head(0, genesis) if base is None else base.head
        self._base = base
        self._parent: Log | None = None
        self.manifest = Manifest(0, self.head, ())
        self.tail: list[Segment] = []
        self._tail_by_scope: defaultdict[str, list[Row]] = defaultdict(list)
        self._checked_for_gaps = False
        self._durable_seq = 0

    def view(self) -> LogView:
        return LogView(self.storage, self.folder, self.manifest, tuple(self.tail))

    @property
    def is_behind(self) -> bool:
        """Whether an event past `head` is known of. A `refresh` then finds it, or raises."""
        return self.head.seq < self._citations.of(self.number).seq

    def note_cited(self, ids: Iterable[int]) -> None:
        """Record that this log cites these events of other logs."""
        self._citations.note(ids, f"{self.folder} cites")

    def refresh(self) -> None:
        """Catch up with every commit that was acknowledged before this call."""
        cited = self._citations.of(self.number)
        if self._checked_for_gaps:
            self._catch_up()
        else:
            self._catch_up_first_time()
        if self.head.seq < cited.seq:
            raise DamagedLogError(
                f"{self.folder} is cut off: it has {self.head.seq} events, though {cited.witness} its event "
                f"{cited.seq}; put back its missing files, or restore the whole store from a backup"
            )
        self._note_head()

    def _note_head(self) -> None:
        self._citations.note([event_id(self.number, self.head.seq)], "this process has seen")

    def _catch_up_first_time(self) -> None:
        # Following names from the floor would mistake a lost file for the end of the log.
        listed = self.storage.list(self.folder)
        self._adopt(manifests.newest(self.storage, self.folder, self.manifest))
        self._catch_up()
        for name in listed:
            pack = parse_pack_name(name)
            if (pack.last_seq if pack else segment_seq(name) or 0) > self.head.seq:
                lost = f"{self.folder}/{segment_name(self.head.seq + 1)}"
                if pack or self.manifest.number:
                    lost += f" or {manifests.manifest_path(self.folder, self.manifest.number + 1)}"
                raise DamagedLogError(f"{self.folder} is damaged: {lost} is missing, though {name} exists")
        self._checked_for_gaps = True

    def append(
        self,
        rows: Sequence[Row],
        waiting: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> bool:
        """Commit rows linked to `head`, all or none. False if another writer came first.

        The wait for the disk happens inside `waiting()`, during which another thread may read this object.
        """
        name = segment_name(rows[0].seq)
        with waiting():
            data = encode_segment(rows)
            created = self._create(name, data)
        try:
            if created and self.head.seq < rows[0].seq:
                manifest = manifests.newest(self.storage, self.folder, self.manifest)
                if manifest.floor.seq < rows[0].seq:
                    self._adopt(manifest)
                    self._extend(Segment(rows, len(data)))
                    self._durable_seq = self.head.seq
                    self._note_head()
                    return True
            # A taken name may be our own retried write, and a floor past our segment may mean that
            # it was compacted already. Salts make the chain hash unique to this attempt.
            self._catch_up()
            committed = self._holds(rows[-1])
        except DamagedLogError:
            raise
        except StorageError as error:
            raise CommitUnknownError(f"cannot tell whether the write was stored: {error}") from error
        if rows[0].seq <= self.manifest.floor.seq:
            # We may have taken a freed name, even with a write that is stored: a retry puts back
            # content that a purge has since removed. If this fails, the next sweep does it.
            with contextlib.suppress(StorageError):
                manifests.make_durable(self.storage, self.folder)
                self.storage.delete(self.folder, [name])
        return committed

    def sync(self) -> None:
        """Make all up to `head` durable. Call before acknowledging a write that is found already stored.

        A segment can be read before its writer has synced the folder, and that writer may have failed.
        """
        if self._durable_seq < self.head.seq:
            self.storage.sync(self.folder)
            self._durable_seq = self.head.seq

    def parts(
        self, scopes: Collection[str] | None = None, after: int = 0, until: int | None = None
    ) -> Iterator[pa.Table | Sequence[Row]]:
        """The events past `after` and up to `until` or `head`: a table for each pack, then the tail's rows.

        Each scope's come in order, and each part's lie past those of the one before. `head` moves on if a
        pack turns out to have been replaced.
        """
        until = min(self.head.seq, self.limit, sys.maxsize if until is None else until)
        if after < min(self.start.seq, until):
            yield from self._shared().parts(scopes, after, min(self.start.seq, until))
        yield from self._packed(scopes, after, until)
        yield [row for row in self._unpacked(scopes, after) if row.seq <= until]

    def rows(
        self, scopes: Collection[str] | None = None, after: int = 0, until: int | None = None
    ) -> Iterator[Sequence[Row]]:
        """As `parts`, in batches of rows."""
        for part in self.parts(scopes, after, until):
            if isinstance(part, pa.Table):
                for start in range(0, len(part), _ROWS_AT_ONCE):
                    yield to_rows(part.slice(start, _ROWS_AT_ONCE))
            else:
                yield part

    def tables(
        self, scopes: Collection[str] | None = None, after: int = 0, until: int | None = None
    ) -> Iterator[pa.Table]:
        """As `parts`, in columns."""
        for part in self.parts(scopes, after, until):
            yield part if isinstance(part, pa.Table) else to_table(part)

    def latest_head(self) -> Head:
        """What `head` would be after a `refresh`, from the last segment alone."""
        cited = self._citations.of(self.number)
        last = max(filter(None, map(segment_seq, self.storage.list(self.folder))), default=0)
        data = self.storage.read(path := f"{self.folder}/{segment_name(last)}") if last else None
        head = manifests.newest(self.storage, self.folder, self.manifest).floor
        if data is not None and last > head.seq:
            [row] = to_rows((table := segment_table(data, path)).slice(len(table) - 1))
            head = Head(row.seq, row.chain_hash)
        if head.seq < cited.seq:
            self.refresh()  # which reports the loss
            return self.head
        return head

    def head_at(self, seq: int) -> Head:
        """An earlier head, or the present one."""
        if seq == self.head.seq:
            return self.head
        for rows in self.rows(after=seq - 1, until=min(seq, self.head.seq)):
            for row in rows:
                return Head(seq, row.chain_hash)
        raise DamagedLogError(f"{self.folder} is cut off: it has {self.head.seq} events, and had {seq}")

    def forget_shared(self) -> None:
        """Let go of the parent's segments, which a purge may have replaced."""
        self._parent = None

    def _shared(self) -> "Log":
        assert self._base is not None
        parent = self._parent = self._parent or self._base.open()
        parent.refresh()
        if parent.head.seq < self.start.seq:
            raise DamagedLogError(
                f"{parent.folder} is cut off: it has {parent.head.seq} events, though {self.folder} goes on "
                f"from its event {self.start.seq}; put back its missing files, or restore a backup"
            )
        return parent

    def _packed(self, scopes: Collection[str] | None, after: int, until: int) -> Iterator[pa.Table]:
        after = max(after, self.start.seq)
        while after < min(self.manifest.floor.seq, until):
            manifest = self.manifest
            pack = next(pack for pack in manifest.packs if pack.last_seq > after)
            try:
                table = read_pack(self.storage, self.folder, pack, scopes, after)
            except PackMissingError:
                self._catch_up()
                if self.manifest is manifest:
                    raise
                continue
            yield table.filter(table["seq"].to_numpy() <= until) if pack.last_seq > until else table
            after = pack.last_seq

    def _unpacked(self, scopes: Collection[str] | None, after: int) -> list[Row]:
        if scopes is not None and after == 0:
            return [row for scope in scopes for row in self._tail_by_scope.get(scope, ())]
        first = len(self.tail)
        while first and self.tail[first - 1].rows[-1].seq > after:
            first -= 1
        rows = (row for segment in self.tail[first:] for row in segment.rows)
        return [row for row in rows if row.seq > after and (scopes is None or row.scope in scopes)]

    def _holds(self, ours: Row) -> bool:
        batches = self.rows([ours.scope], after=ours.seq - 1)
        return any(row.chain_hash == ours.chain_hash for batch in batches for row in batch)

    def _create(self, name: str, data: bytes) -> bool:
        unknown: CommitUnknownError | None = None
        for _ in range(_CREATE_ATTEMPTS):
            try:
                return self.storage.create(f"{self.folder}/{name}", data)
            except CommitUnknownError as error:
                unknown = error
            except StorageError:
                if unknown is None:
                    raise
        raise CommitUnknownError(f"cannot tell whether the write was stored: {unknown}") from unknown

    def _catch_up(self) -> None:
        for _ in range(_REFRESH_ATTEMPTS):
            segments, damage = self._read_ahead()
            manifest = manifests.newest(self.storage, self.folder, self.manifest)
            overtaken = manifest.floor.seq > self.head.seq
            self._adopt(manifest)
            if overtaken:
                continue  # what we read may lie under freed names
            if damage:
                raise damage
            for segment in segments:
                self._extend(segment)
            return
        raise StorageError(f"{self.folder} is being compacted faster than it can be read")

    def _read_ahead(self) -> tuple[list[Segment], DamagedLogError | None]:
        segments: list[Segment] = []
        head = self.head
        while (data := self.storage.read(path := f"{self.folder}/{segment_name(head.seq + 1)}")) is not None:
            try:
                rows = decode_segment(data, path, head)
            except DamagedLogError as damage:
                return segments, damage
            segments.append(Segment(rows, len(data)))
            head = Head(rows[-1].seq, rows[-1].chain_hash)
        return segments, None

    def _extend(self, segment: Segment) -> None:
        self.tail.append(segment)
        for row in segment.rows:
            self._tail_by_scope[row.scope].append(row)
        self.head = Head(segment.rows[-1].seq, segment.rows[-1].chain_hash)
        self.note_cited([event_id(CONTROL, segment.rows[-1].control_seq)])

    def _adopt(self, manifest: Manifest) -> None:
        if manifest is self.manifest:
            return
        if not self.manifest.number and self._before_first_manifest is not None:
            self._before_first_manifest()
        remaining = [segment for segment in self.tail if segment.rows[0].seq > manifest.floor.seq]
        self.manifest, self.head = manifest, manifest.floor
        self.note_cited(event for pack in manifest.packs for event in pack.cites or ())
        self.tail, self._tail_by_scope = [], defaultdict(list)
        for segment in remaining:
            self._extend(segment)
