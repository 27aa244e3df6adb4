"""The salted hash chain. It hashes logical values, so compaction and purge leave it intact.

docs/reference/log-format.md gives the byte layout, for anyone who checks a store with their own code.
"""

import os
import struct
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mnemolog.eventlog.events import Event, to_content
from mnemolog.eventlog.rows import CONTENT_COLUMNS, Row, event_id

SALT_BYTES = 16
_LENGTHS = struct.Struct("<3q").pack
_NUMBERS = struct.Struct("<9q").pack


class Head(NamedTuple):
    """A position in one log, with the hash that vouches for everything up to it."""

    seq: int
    hash: bytes


class Draft(NamedTuple):
    """An event that has no place in a log yet."""

    event: Event
    scope: str
    tx_time: int
    sources: Sequence[int] = ()
    key_hash: bytes | None = None


def content_hash(salt: bytes, text: str | None, payload: str | None, blob: bytes | None) -> bytes:
    first, second, third = text.encode() if text else b"", payload.encode() if payload else b"", blob or b""
    lengths = _LENGTHS(
        -1 if text is None else len(first),
        -1 if payload is None else len(second),
        -1 if blob is None else len(third),
    )
    return sha256(b"".join((salt, lengths, first, second, third))).digest()


def chain_hash(previous: bytes, envelope: Sequence[Any]) -> bytes:
    """Link a row, or just its fields before `chain_hash`, to the hash of the row before it."""
    event, seq, kind, version, scope, tx_time, control_seq, key_hash, sources, content = envelope[:10]
    kind, scope, key_hash = kind.encode(), scope.encode(), key_hash or b""
    numbers = _NUMBERS(
        event, seq, version, tx_time, control_seq, len(kind), len(scope), len(key_hash), len(sources)
    )
    cited = struct.pack(f"<{len(sources)}q", *sources) if sources else b""
    return sha256(b"".join((previous, numbers, kind, scope, key_hash, cited, content))).digest()


def all_hashes_hold(table: pa.Table, previous: bytes) -> bool:
    """The two functions above for a table in log order. It is quicker, but does not say what is wrong."""
    import pyarrow.compute as pc

    def numbers(*columns: Any) -> pa.Array:
        packed = np.column_stack([np.asarray(column) for column in columns]).astype("<i8")
        return _sliced(packed, np.arange(len(packed) + 1) * len(columns))

    def sizes(column: pa.Array, null: int) -> pa.Array:
        return pc.binary_length(column).fill_null(null)

    def hashed(*parts: pa.Array) -> list[bytes]:
        parts = tuple(part.cast(pa.large_binary()) for part in parts)
        joined = pc.binary_join_element_wise(
            *parts, pa.scalar(b"", pa.large_binary()), null_handling="replace"
        )
        return [sha256(message).digest() for message in joined.to_pylist()]

    column = {name: table[name].combine_chunks() for name in table.column_names}
    names, content = (
        [column[name] for name in part] for part in (("kind", "scope", "key_hash"), CONTENT_COLUMNS[1:])
    )
    counts = pc.list_value_length(column["sources"]).to_numpy()
    chain = column["chain_hash"].to_pylist()
    envelope = numbers(
        *(column[name].cast(pa.int64()) for name in ("id", "seq", "version", "tx_time", "control_seq")),
        *(sizes(name, 0) for name in names),
        counts,
    )
    cited = _sliced(column["sources"].flatten().to_numpy().astype("<i8"), np.append(0, np.cumsum(counts)))
    if hashed(pa.array([previous, *chain[:-1]]), envelope, *names, cited, column["content_hash"]) != chain:
        return False
    kept = column["salt"].is_valid()
    if any(pc.any(pc.and_not(part.is_valid(), kept)).as_py() for part in content):
        return False
    parts = column["salt"], numbers(*(sizes(part, -1) for part in content)), *content
    expected = column["content_hash"].filter(kept).to_pylist()
    return bool(
        hashed(*(part.filter(kept) if column["salt"].null_count else part for part in parts)) == expected
    )


def _sliced(numbers: NDArray[np.int64], offsets: NDArray[np.int64]) -> pa.Array:
    """Runs of 8-byte numbers, each as one value."""
    buffers = [None, pa.py_buffer(8 * offsets.astype(np.int64)), pa.py_buffer(numbers)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def with_event(row: Row, event: Event) -> Row:
    """The row with this event, in its current version, under a new salt. The caller renews the chain hash."""
    salt, (text, payload, blob) = os.urandom(SALT_BYTES), to_content(event)
    digest = content_hash(salt, text, payload, blob)
    return row._replace(
        kind=event.kind,
        version=event.version,
        salt=salt,
        content_hash=digest,
        text=text,
        payload=payload,
        blob=blob,
    )


def link(drafts: Sequence[Draft], log: int, head: Head, control_seq: int) -> list[Row]:
    """Turn drafts into the rows that follow `head`."""
    salts = os.urandom(SALT_BYTES * len(drafts))
    seq, previous = head
    rows = []
    for index, (event, scope, tx_time, sources, key_hash) in enumerate(drafts):
        seq += 1
        salt = salts[index * SALT_BYTES : (index + 1) * SALT_BYTES]
        content = to_content(event)
        envelope = (
            event_id(log, seq),
            seq,
            event.kind,
            event.version,
            scope,
            tx_time,
            control_seq,
            key_hash,
            sources,
            content_hash(salt, *content),
        )
        previous = chain_hash(previous, envelope)
        rows.append(Row(*envelope, previous, salt, *content))
    return rows
