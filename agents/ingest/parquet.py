"""Parquet, a few rows at a time."""

import contextlib
import math
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import source as sources
from mnemolog.ingest.records import Reading

_BATCH_ROWS = 1_000
_BATCH_BYTES = 1 << 22
_MAX_ROW_BYTES = 4 * sources.MAX_RECORD_CHARS


def values(reading: Reading) -> Iterator[tuple[str, Any]]:
    source, row = reading.source, 0
    try:
        table = pq.ParquetFile(source.seekable(), buffer_size=1 << 16, pre_buffer=False)
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            row_bytes = group.total_byte_size // max(group.num_rows, 1) + 1
            if row_bytes > _MAX_ROW_BYTES:
                raise source.error(f"row {row + 1}", sources.TOO_LONG)
            rows = min(_BATCH_BYTES // row_bytes + 1, _BATCH_ROWS)
            for batch in table.iter_batches(rows, [index], use_threads=False):
                for record in _in_microseconds(batch).to_pylist():
                    row += 1
                    source.parsed_share = row / table.metadata.num_rows
                    yield f"row {row}", _plain(record)
    except InvalidInputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise source.error(f"row {row + 1}", f"it cannot be read as Parquet: {error}") from None


def _in_microseconds(batch: Any) -> Any:
    """pandas writes nanoseconds, which a datetime cannot hold."""
    return batch.cast(pa.schema([_coarse(field) for field in batch.schema]), safe=False)


def _coarse(field: Any) -> Any:
    kind = field.type
    if pa.types.is_timestamp(kind):
        return field.with_type(pa.timestamp("us", kind.tz))
    if pa.types.is_duration(kind):
        return field.with_type(pa.duration("us"))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct([_coarse(inner) for inner in kind]))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_coarse(kind.value_field)))
    return field


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    match value:
        case None | str() | int():
            return value
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case [tuple(), *_]:  # a map
            return {str(key): _plain(item) for key, item in value}
        case list():
            return [_plain(item) for item in value]
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            with contextlib.suppress(UnicodeDecodeError):
                return value.decode()
            return value.hex()
    return str(value)
