"""Writing to a log with no engine, and looking into its files."""

import contextlib
import functools

import pyarrow as pa
import pyarrow.parquet as pq

from mnemolog.eventlog import compaction
from mnemolog.eventlog.chain import Draft, link
from mnemolog.eventlog.events import Observed
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows

FOLDER = "log/p0001"


def open_log(storage):
    """The log of a store with one partition, caught up."""
    log = Store(storage, "open_or_create", 1).log(1)
    log.refresh()
    return log


def next_rows(log, *texts, scope="a"):
    return link([Draft(Observed(text, 0), scope, 0) for text in texts], log.number, log.head, 0)


def write(log, *texts, scope="a"):
    """Commit the texts as one segment, and return their rows."""
    while not log.append(rows := next_rows(log, *texts, scope=scope)):
        pass
    return rows


def compact(log):
    log.refresh()
    compaction.compact(log.view())
    log.refresh()


def stored_texts(storage):
    """What a new reader finds, with every hash checked. None stands for an erased event."""
    return [row.text for rows in checked_rows(open_log(storage)) for row in rows]


def files_under(root):
    """The bytes of each file by its name. The walk starts again if background work moves a file meanwhile."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return {
                str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
            }


def holding(files, marker):
    """The names of the files that have the marker in their bytes or in their decompressed values."""
    return [name for name, data in files.items() if marker.encode() in _searchable(data)]


@functools.lru_cache(256)
def _searchable(data):
    if not (data.startswith(b"PAR1") and data.endswith(b"PAR1")):  # a temporary file may be half written
        return data
    table = pq.ParquetFile(pa.BufferReader(data)).read(["text", "payload", "blob"], use_threads=False)
    return data + repr(table.to_pydict()).encode()
