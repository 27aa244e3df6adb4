"""Segments: the Parquet file that one commit writes, named after its first sequence number.

Parquet's footer has no checksum and its page checksums skip the page headers, so a segment carries
the SHA-256 of its own bytes, taken while that field of its footer is still blank.
"""

import re
from collections.abc import Sequence
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq

from mnemolog.eventlog.chain import Head, chain_hash
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.rows import SCHEMA, Row, holds_events, to_rows, to_table

_NAME = re.compile(r"(\d{12})\.parquet")
_MARK = b"sha256:"
_BLANK = b"0" * 64
_COMPRESS_FROM_ROWS = 32  # below this, setting up the compressor costs more than it saves


def segment_name(first_seq: int) -> str:
    return f"{first_seq:012d}.parquet"


def segment_seq(name: str) -> int | None:
    """The first sequence number of the segment with this name; None for any other file."""
    match = _NAME.fullmatch(name)
    return int(match[1]) if match else None


def encode_segment(rows: Sequence[Row]) -> bytes:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="zstd" if len(rows) >= _COMPRESS_FROM_ROWS else "none",
        use_dictionary=False,
        write_statistics=False,  # they would repeat content in the footer
        store_schema=False,
    ) as writer:
        writer.write_table(to_table(rows))
        writer.add_key_value_metadata({b"mnemolog.checksum": _MARK + _BLANK})
    data = bytearray(sink.getvalue())
    data[_checksum_field(data)] = sha256(data).hexdigest().encode()
    return bytes(data)


def decode_segment(data: bytes, name: str, after: Head) -> list[Row]:
    """The rows of a segment, checked to be intact and to follow `after`."""
    rows = to_rows(segment_table(data, name))
    if rows[-1].seq != after.seq + len(rows) or chain_hash(after.hash, rows[0]) != rows[0].chain_hash:
        raise DamagedLogError(f"{name} is damaged or out of place: it does not continue the hash chain")
    return rows


def segment_table(data: bytes, name: str) -> pa.Table:
    """The events of a segment, checked to be intact."""
    blanked = bytearray(data)
    field = _checksum_field(blanked)
    blanked[field] = _BLANK
    if sha256(blanked).hexdigest().encode() != data[field]:
        raise DamagedLogError(f"{name} is damaged: its checksum does not match")
    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    except (pa.ArrowInvalid, OSError):
        raise DamagedLogError(f"{name} is damaged: it is not a Parquet file") from None
    if not holds_events(table):
        raise DamagedLogError(f"{name} is damaged: its rows are not events")
    return table


def _checksum_field(data: bytearray) -> slice:
    # The footer follows all content, so stored text that imitates the mark is never the last match.
    start = data.rfind(_MARK) + len(_MARK)
    return slice(start, start + len(_BLANK))
