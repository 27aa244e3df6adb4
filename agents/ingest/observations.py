"""From a source to batches of checked observations that are safe to store again."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from mnemolog.actors.requests.episodes import Observation
from mnemolog.eventlog import times
from mnemolog.eventlog.errors import InvalidInputError, IoError
from mnemolog.ingest import chats, fields, formats
from mnemolog.ingest.records import Reading

BATCH_RECORDS = 2_000
_BATCH_CHARS = 4_000_000
_IDS = ("id", "uuid", "message_id")


class Entry(NamedTuple):
    place: str
    observation: Observation


def batches(reading: Reading, now: int) -> Iterator[list[Entry]]:
    """Yield batches, each for one audience. A bad record raises before its batch is yielded."""
    batch: list[Entry] = []
    chars = 0
    with contextlib.closing(_Occurrences()) as occurrences:
        for record in fields.of(reading, formats.records(reading)):
            try:
                observation = Observation.of(_with_context(record), now)
            except InvalidInputError as error:
                reading.bad(record.place, error)
                continue
            content = _identity(record)
            if observation.idempotency_key is None:
                digest = blake2b(content.encode(), digest_size=16).digest()
                key = f"ingest/{digest.hex()}/{occurrences.add(digest)}"
                observation = observation._replace(idempotency_key=key)
            if batch and observation.audience != batch[0].observation.audience:
                yield batch
                batch, chars = [], 0
            batch.append(Entry(record.place, observation))
            chars += observation.size()
            if len(batch) >= BATCH_RECORDS or chars >= _BATCH_CHARS:
                yield batch
                batch, chars = [], 0
    if batch:
        yield batch


def _with_context(record: fields.Fields) -> dict[str, Any]:
    """What is added here may change as a file grows or is renamed, so it is no part of the key."""
    keywords, around = dict(record.keywords), record.around
    if around.name is not None:
        keywords.setdefault("session", around.name)
    if around.metadata and isinstance(metadata := keywords.get("metadata", {}), dict):
        keywords["metadata"] = {**around.metadata, **metadata}
    return keywords


def _identity(record: fields.Fields) -> str:
    """What makes a record the same one, however it is spelled.

    Stores remember the keys that are made of this: a change here would store old files again.
    """
    keywords = dict(record.keywords)
    if keywords.get("triples") == chats.NO_FACTS:
        del keywords["triples"]
    metadata = keywords.get("metadata", {})
    if "at" in keywords and (own := next((name for name in _IDS if name in metadata), None)):
        keywords["metadata"] = str(metadata[own])  # its reactions and counts may differ in the next export
    if record.around.opening is not None and "session" not in keywords:
        keywords["opening"] = record.around.opening
    return _ENCODER.encode(keywords)


def _micros(moment: datetime) -> int:
    return times.to_micros(moment, "at")


_ENCODER = json.JSONEncoder(sort_keys=True, default=_micros)


class _Occurrences:
    """How often each record has come. SQLite spills to a nameless file, which keeps memory flat."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("create table seen (digest blob primary key, times integer) without rowid")

    def add(self, digest: bytes) -> int:
        try:
            if self._database.execute("insert or ignore into seen values (?, 1)", [digest]).rowcount:
                return 1
            self._database.execute("update seen set times = times + 1 where digest = ?", [digest])
            times: int = self._database.execute(
                "select times from seen where digest = ?", [digest]
            ).fetchone()[0]
        except sqlite3.OperationalError as error:
            raise IoError(f"cannot use a temporary file: {error}") from error
        return times

    def close(self) -> None:
        self._database.close()
