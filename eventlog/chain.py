"""The salted hash chain. It hashes logical values, so compaction and purge leave it intact.

docs/log-format.md gives the byte layout, for anyone who checks a store with their own code.
"""

import os
import struct
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from mnemolog.eventlog.events import Event, to_content
from mnemolog.eventlog.rows import Row, event_id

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
    parts = (None if text is None else text.encode(), None if payload is None else payload.encode(), blob)
    lengths = _LENGTHS(*[-1 if part is None else len(part) for part in parts])
    return sha256(b"".join([salt, lengths, *filter(None, parts)])).digest()


def chain_hash(previous: bytes, envelope: Sequence[Any]) -> bytes:
    """Link a row, or just its fields before `chain_hash`, to the hash of the row before it."""
    event, seq, kind, version, scope, tx_time, control_seq, key_hash, sources, content = envelope[:10]
    kind, scope, key_hash = kind.encode(), scope.encode(), key_hash or b""
    numbers = _NUMBERS(
        event, seq, version, tx_time, control_seq, len(kind), len(scope), len(key_hash), len(sources)
    )
    cited = struct.pack(f"<{len(sources)}q", *sources) if sources else b""
    return sha256(b"".join((previous, numbers, kind, scope, key_hash, cited, content))).digest()


def with_content(row: Row, content: tuple[str | None, str, bytes | None]) -> Row:
    """The row with other content under a new salt. Its chain hash is the caller's to renew."""
    salt, (text, payload, blob) = os.urandom(SALT_BYTES), content
    return row._replace(
        salt=salt, content_hash=content_hash(salt, *content), text=text, payload=payload, blob=blob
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
