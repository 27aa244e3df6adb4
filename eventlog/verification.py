"""Reading a log while recomputing every hash in it."""

from collections.abc import Iterator, Sequence

from mnemolog.eventlog.chain import Head, chain_hash, content_hash
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import Row, event_id, to_rows

_ROWS_AT_ONCE = 8192


def checked_rows(log: Log) -> Iterator[Sequence[Row]]:
    """All rows up to the head, in log order. Raises at the first that is changed, missing or misplaced."""
    expected, head = log.head, Head(0, log.genesis)
    for table in log.tables():
        table = table.sort_by("seq")
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = to_rows(table.slice(start, _ROWS_AT_ONCE))
            for row in rows:
                if problem := _problem(row, log.number, head):
                    raise DamagedLogError(f"{log.folder} is damaged: event {head.seq + 1} {problem}")
                head = Head(row.seq, row.chain_hash)
            yield rows
    if head != expected:
        raise DamagedLogError(f"{log.folder} is damaged: its events do not end where its manifest says")
    for pack in log.manifest.packs:
        if log.storage.read(f"{log.folder}/{pack.name}", pack.size_on_disk, 1):
            raise DamagedLogError(f"{log.folder}/{pack.name} is damaged: it is longer than it was written")


def _problem(row: Row, log: int, before: Head) -> str | None:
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
