"""From a source to batches of checked observations that are safe to store again."""

import json
import sqlite3
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from mnemolog.actors.requests.episodes import Observation
from mnemolog.eventlog.bulk import reused
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import chats, fields, formats
from mnemolog.ingest.read_ahead import ReadAhead
from mnemolog.ingest.records import Reading, scratch_database

BATCH_RECORDS = 2_000
_BATCH_CHARS = 4_000_000
_IDS = ("id", "uuid", "message_id")
_spelled = reused(json.JSONEncoder(sort_keys=True))


class Entry(NamedTuple):
    place: str
    observation: Observation


def batches(reading: Reading, now: int) -> Iterator[list[Entry]]:
    """Yield batches, each for one audience. A bad record raises before its batch is yielded."""
    ahead = ReadAhead(not reading.hints.skip_bad)  # what is skipped is named in the file's order
    records = ahead.of_records(formats.records(reading))
    checked = ahead.of(_checked(reading, ahead.of(fields.of(reading, records)), now))
    batch: list[Entry] = []
    chars = 0
    for entry in _keyed(checked):
        if batch and entry.observation.audience != batch[0].observation.audience:
            yield batch
            batch, chars = [], 0
        batch.append(entry)
        chars += entry.observation.size()
        if len(batch) >= BATCH_RECORDS or chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _checked(
    reading: Reading, records: Iterator[fields.Fields], now: int
) -> Iterator[tuple[fields.Fields, Observation]]:
    for record in records:
        try:
            yield record, Observation.of(_with_context(record), now)
        except InvalidInputError as error:
            reading.bad(record.place, error)


def _keyed(checked: Iterator[tuple[fields.Fields, Observation]]) -> Iterator[Entry]:
    with scratch_database("seen (digest blob primary key, times integer) without rowid") as database:
        seen = database.cursor()
        for record, (event, derived_from, key, read, audience) in checked:
            if key is None:
                digest = blake2b(_identity(record, event.at).encode(), digest_size=16).digest()
                key = f"ingest/{digest.hex()}/{_counted(seen, digest)}"
            yield Entry(record.place, Observation(event, derived_from, key, read, audience))


def _with_context(record: fields.Fields) -> dict[str, Any]:
    """What is added here may change as a file grows or is renamed, so it is no part of the key."""
    keywords, around = dict(record.keywords), record.around
    if around.name is not None:
        keywords.setdefault("session", around.name)
    if around.metadata and isinstance(metadata := keywords.get("metadata", {}), dict):
        keywords["metadata"] = {**around.metadata, **metadata}
    return keywords


def _identity(record: fields.Fields, at: int) -> str:
    """What makes a record the same one, however it is spelled.

    Stores remember the keys that are made of this: a change here would store old files again.
    """
    keywords = dict(record.keywords)
    if keywords.get("triples") == chats.NO_FACTS:
        del keywords["triples"]
    if "at" in keywords:
        keywords["at"] = at
        for name in _IDS:
            if name in (metadata := keywords.get("metadata", ())):
                keywords["metadata"] = str(metadata[name])  # its reactions may differ in the next export
                break
    if record.around.opening is not None and "session" not in keywords:
        keywords["opening"] = record.around.opening
    return _spelled(keywords)


def _counted(seen: sqlite3.Cursor, digest: bytes) -> int:
    """How often a record has come, with this time."""
    if seen.execute("insert or ignore into seen values (?, 1)", [digest]).rowcount:
        return 1
    seen.execute("update seen set times = times + 1 where digest = ?", [digest])
    return int(seen.execute("select times from seen where digest = ?", [digest]).fetchone()[0])
