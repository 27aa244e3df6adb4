"""Reading a log while recomputing every hash in it."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mnemolog.eventlog.chain import Head, all_hashes_hold, chain_hash, content_hash
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import ID_STRIDE, Row, event_id, holds_events, to_rows
from mnemolog.eventlog.segments import segment_seq
from mnemolog.eventlog.storage import TEMPORARY_PREFIX

_ROWS_AT_ONCE = 8192
_MANY_ROWS = 256


def checked_rows(log: Log, after: Head | None = None, until: int | None = None) -> Iterator[Sequence[Row]]:
    """The rows in log order, by default all. Raises at the first that is changed, missing or misplaced."""
    return map(to_rows, checked_tables(log, after, until))


def checked_tables(log: Log, after: Head | None = None, until: int | None = None) -> Iterator[pa.Table]:
    """As `checked_rows`, in columns."""
    expected, head = log.head, after or Head(0, log.genesis)
    for table in log.tables(after=head.seq):
        if until is not None:
            table = table.filter(pc.less_equal(table["seq"], until))
        if (np.diff(table["seq"]) < 0).any():  # a pack of several scopes
            table = table.sort_by("seq")
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.slice(start, _ROWS_AT_ONCE)
            for row in () if _all_follow(part, log.number, head) else to_rows(part):
                if problem := problem_with(row, log.number, head):
                    raise DamagedLogError(f"{log.folder} is damaged: event {head.seq + 1} {problem}")
                head = Head(row.seq, row.chain_hash)
            head = Head(part["seq"][-1].as_py(), part["chain_hash"][-1].as_py())
            yield part
        if head.seq == until:
            return
    if head != expected and head.seq != log.limit:
        raise DamagedLogError(f"{log.folder} is damaged: its events do not end where its manifest says")
    for pack in log.manifest.packs:
        # From its last byte, since servers differ on a range that starts at the end.
        if len(log.storage.read(f"{log.folder}/{pack.name}", pack.size_on_disk - 1, 2) or b"") > 1:
            raise DamagedLogError(f"{log.folder}/{pack.name} is damaged: it is longer than it was written")


def _all_follow(table: pa.Table, log: int, before: Head) -> bool:
    """The quick check of many rows. Where it says no, `problem_with` goes through them."""
    if len(table) < _MANY_ROWS or not holds_events(table):
        return False
    seqs = np.arange(len(table)) + before.seq + 1
    in_order = np.array_equal(table["seq"], seqs) and np.array_equal(table["id"], seqs * ID_STRIDE + log)
    return in_order and all_hashes_hold(table, before.hash)


def strays_holding(log: Log, content_hashes: Collection[bytes]) -> list[str]:
    """The files beside the log that hold the content of any of these events."""
    if not content_hashes:
        return []
    listed, wanted = {pack.name for pack in log.manifest.packs}, pa.array(list(content_hashes), pa.binary())
    found = []
    for name in sorted(set(log.storage.list(log.folder)) - listed):
        in_tail = (segment_seq(name) or 0) > log.manifest.floor.seq
        if not in_tail and (".parquet" in name or name.startswith(TEMPORARY_PREFIX)):
            path = f"{log.folder}/{name}"
            if _holds_any(log.storage.read(path) or b"", wanted):
                found.append(path)
    return found


def _holds_any(data: bytes, content_hashes: pa.Array) -> bool:
    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read(["content_hash", "salt"], use_threads=False)
        held = table["content_hash"].filter(pc.is_valid(table["salt"]))
    except (pa.ArrowException, OSError, KeyError):
        return False  # swept meanwhile, or still being written
    return bool(pc.any(pc.is_in(held, content_hashes)).as_py())


def problem_with(row: Row, log: int, before: Head) -> str | None:
    """Why a row cannot follow `before`, if it cannot."""
    if row.seq != before.seq + 1 or row.id != event_id(log, row.seq):
        return "is missing or out of order"
    if chain_hash(before.hash, row) != row.chain_hash:
        return "breaks the hash chain"
    if row.salt is None:
        return (
            None
            if (row.text, row.payload, row.blob) == (None, None, None)
            else "has content without its salt"
        )
    if content_hash(row.salt, row.text, row.payload, row.blob) != row.content_hash:
        return "does not have the content that was written"
    return None
