"""An event as it is stored: one row of one Parquet schema, whatever its kind."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import pyarrow as pa

from mnemolog.eventlog.bulk import collector_paused

T = TypeVar("T")

CONTROL = 0  # the control log's number; partitions count from 1
NO_SCOPE = ""
ID_STRIDE = 10_000


def event_id(log: int, seq: int) -> int:
    return seq * ID_STRIDE + log


def log_name(number: int) -> str:
    return "control" if number == CONTROL else f"p{number:04d}"


def by_number(by_name: Mapping[str, T]) -> dict[int, T]:
    """What an event keeps for each log, by the logs' numbers in place of their names."""
    return {CONTROL if name == "control" else int(name[1:]): value for name, value in by_name.items()}


def partition_of(scope_id: str) -> int:
    return int(scope_id[:4])


def log_of(event: int) -> int:
    return event % ID_STRIDE


def seq_of(event: int) -> int:
    return event // ID_STRIDE


class Row(NamedTuple):
    # The envelope stays for ever, so it holds no content and no unsalted hash of content.
    id: int
    seq: int
    kind: str
    version: int
    scope: str
    tx_time: int
    control_seq: int  # how much of the control log the writer had seen
    key_hash: bytes | None
    sources: Sequence[int]
    content_hash: bytes
    chain_hash: bytes
    # The content, which a purge sets to null.
    salt: bytes | None
    text: str | None
    payload: str | None
    blob: bytes | None

    @property
    def erased(self) -> bool:
        return self.salt is None

    def without_content(self) -> "Row":
        return self._replace(salt=None, text=None, payload=None, blob=None)

    @property
    def content_size(self) -> int:
        return len(self.text or "") + len(self.payload or "") + len(self.blob or b"")


SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("seq", pa.int64()),
        ("kind", pa.string()),
        ("version", pa.int32()),
        ("scope", pa.string()),
        ("tx_time", pa.timestamp("us", tz="UTC")),
        ("control_seq", pa.int64()),
        ("key_hash", pa.binary()),
        ("sources", pa.list_(pa.field("element", pa.int64()))),
        ("content_hash", pa.binary()),
        ("chain_hash", pa.binary()),
        ("salt", pa.binary()),
        ("text", pa.string()),
        ("payload", pa.string()),
        ("blob", pa.binary()),
    ]
)
CONTENT_COLUMNS = ("salt", "text", "payload", "blob")
_REQUIRED = [name for name in SCHEMA.names if name not in ("key_hash", *CONTENT_COLUMNS)]
_new_row = functools.partial(tuple.__new__, Row)  # `Row._make`, without a frame for each
_ROW_TYPE = pa.struct(list(SCHEMA))
_TX_TIME = SCHEMA.get_field_index("tx_time")


def to_table(rows: Sequence[Row]) -> pa.Table:
    # One conversion for all columns: each call into pyarrow costs more than a small commit's data.
    return pa.Table.from_struct_array(pa.array(rows, _ROW_TYPE))


def to_rows(table: pa.Table) -> list[Row]:
    columns = table.columns
    columns[_TX_TIME] = columns[_TX_TIME].combine_chunks().view(pa.int64())
    with collector_paused(len(table)):
        return list(map(_new_row, zip(*[column.to_pylist() for column in columns], strict=True)))


def holds_events(table: pa.Table) -> bool:
    """Whether a table has the log's columns, some rows, and whole envelopes."""
    return bool(
        len(table) and table.schema.equals(SCHEMA) and not any(table[name].null_count for name in _REQUIRED)
    )


def without_content(table: pa.Table, mask: pa.Array) -> pa.Table:
    """The same rows, with the content nulled where `mask` is true."""
    import pyarrow.compute as pc

    for name in CONTENT_COLUMNS:
        field = SCHEMA.field(name)
        column = pc.if_else(mask, pa.scalar(None, field.type), table[name])
        table = table.set_column(SCHEMA.get_field_index(name), field, column)
    return table
