"""From the records of any format to batches of checked observations that are safe to store again."""

import contextlib
import inspect
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from mnemolog.actors.requests.episodes import Observation
from mnemolog.cli.reading.source import Source
from mnemolog.eventlog.errors import InvalidInputError, IoError
from mnemolog.memory import Memory

BATCH_RECORDS = 2_000
_BATCH_CHARS = 4_000_000
_KEYWORDS = frozenset(inspect.signature(Memory.observe).parameters) - {"self"}


class Entry(NamedTuple):
    line: int
    observation: Observation


def batches(
    source: Source,
    records: Iterable[tuple[int, Mapping[str, Any]]],
    defaults: Mapping[str, Any],
    now: int,
) -> Iterator[list[Entry]]:
    """A bad record raises before any of its batch is given out."""
    batch: list[Entry] = []
    chars = 0
    with contextlib.closing(_Occurrences()) as occurrences:
        for line, record in records:
            try:
                fields = _fields(record, defaults)
                observation = Observation.of(fields, now)
            except InvalidInputError as error:
                raise InvalidInputError(source.problem(line, error)) from None
            # Stores remember these keys: a change to how they are made would store old files again.
            content = json.dumps(fields, sort_keys=True)
            if observation.idempotency_key is None:
                digest = blake2b(content.encode(), digest_size=16).digest()
                key = f"ingest/{digest.hex()}/{occurrences.add(digest)}"
                observation = observation._replace(idempotency_key=key)
            batch.append(Entry(line, observation))
            chars += len(content)
            if len(batch) >= BATCH_RECORDS or chars >= _BATCH_CHARS:
                yield batch
                batch, chars = [], 0
    if batch:
        yield batch


def _fields(record: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """`observe`'s keywords. Other keys go into the metadata, and an empty optional field is absent."""
    fields = {key: value for key, value in defaults.items() if value is not None}
    others = {}
    for key, value in record.items():
        if key not in _KEYWORDS:
            others[key] = value
        elif key == "text" or value not in (None, "", {}, []):
            fields[key] = value
    if others and isinstance(metadata := fields.get("metadata", {}), dict):
        for key in others.keys() & metadata.keys():
            if others[key] != metadata[key]:
                raise InvalidInputError(
                    f"{key!r:.60} has one value in the record and another in its metadata"
                )
        fields["metadata"] = {**others, **metadata}
    return fields


class _Occurrences:
    """How often each record has come. SQLite spills to a nameless file, which keeps memory flat."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("create table seen (digest blob primary key, times integer) without rowid")

    def add(self, digest: bytes) -> int:
        try:
            earlier = self._database.execute("select times from seen where digest = ?", [digest]).fetchone()
            times: int = 1 if earlier is None else earlier[0] + 1
            self._database.execute("replace into seen values (?, ?)", [digest, times])
        except sqlite3.OperationalError as error:
            raise IoError(f"cannot use a temporary file: {error}") from error
        return times

    def close(self) -> None:
        self._database.close()
