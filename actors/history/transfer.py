"""Forking, exporting and importing. A new store is built and verified aside, then renamed into place."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from mnemolog.actors import files
from mnemolog.actors.client import Connection, storage_at
from mnemolog.actors.control_log import ControlLog
from mnemolog.actors.history import jsonl, positions
from mnemolog.actors.history.copies import Copy, CopyReport
from mnemolog.actors.history.positions import Position
from mnemolog.actors.verify import VerifyReport, verify
from mnemolog.eventlog import documents, events, loading
from mnemolog.eventlog.errors import DamagedLogError, InvalidInputError
from mnemolog.eventlog.rows import Row, log_of
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import HEADER, Store, contents_of
from mnemolog.workers import encoders

_NO_DATA = {events.StoreCreated.kind, events.EncoderChosen.kind}


@dataclass(frozen=True, slots=True)
class ImportReport:
    events: int
    erased_events: int  # those without content
    anchor: str  # as `verify` would report it


def fork(connection: Connection, path: object, position: Position) -> CopyReport:
    folder = files.outside(connection.open_store, path, "the fork")
    if contents_of(storage_at(folder)):
        raise InvalidInputError(f"{folder} is not empty; a fork needs a new folder")
    with _staging(folder) as staging:
        copy = Copy(connection, position, "fork", folder)
        _build(staging, copy.header, copy.batches())
        with files.reporting(folder):
            os.rename(staging / "log", folder / "log")
    return copy.report()


def export(connection: Connection, path: object) -> CopyReport:
    destination = files.outside(connection.open_store, path, "the export")
    with files.writing(destination, files.PRIVATE) as file:
        copy = Copy(connection, positions.current(connection.store, connection.now()), "export", destination)
        jsonl.write(file, copy.header, copy.batches())
    return copy.report()


def import_(connection: Connection, path: object) -> ImportReport:
    """The export's ids and keys depend on its header, so it replaces the empty store, header and all."""
    source, folder = files.path_of(path, "the export"), Path(connection.open_store.storage.location)
    _require_empty(connection.store, folder)
    with _staging(folder) as staging:
        with files.reading(source) as file:
            reader = jsonl.Reader(file, str(source))
            if connection.config.partitions not in (None, count := reader.header["partitions"]):
                raise InvalidInputError(
                    f"{source} has {count} partitions; open the store without that option"
                )
            report = _build(staging, reader.header, reader.batches())
        encoder = ControlLog(Store(LocalStorage(staging))).current().encoder
        if encoder is not None and connection.encoder is not None and connection.encoder.name != encoder:
            raise encoders.mismatch(encoder, connection.encoder.name)
        with connection.reopening(), files.reporting(folder):
            _swap(folder, staging)
    return ImportReport(report.events, report.erased_events, str(report.anchor))


def _swap(folder: Path, staging: Path) -> None:
    replaced = staging / "replaced"
    replaced.mkdir()
    os.rename(folder / "log", replaced / "log")
    try:
        _require_empty(Store(LocalStorage(replaced)), folder)  # another process may have written meanwhile
        os.rename(staging / "log", folder / "log")
    except BaseException:
        os.rename(replaced / "log", folder / "log")
        raise


def _require_empty(store: Store, folder: Path) -> None:
    for number in store.log_numbers:
        log = store.log(number)
        log.refresh()
        if any(row.kind not in _NO_DATA for rows in log.rows() for row in rows):
            raise InvalidInputError(f"the store at {folder} already has data; import into a new one")


def _build(staging: Path, header: dict[str, Any], batches: Iterable[Sequence[Row]]) -> VerifyReport:
    storage = LocalStorage(staging)
    storage.create(HEADER, documents.dump(header))
    store = Store(storage)
    for number, of_one_log in groupby(batches, lambda rows: log_of(rows[0].id)):
        loading.load(store.log(number), of_one_log)
    if not (report := verify(store)).ok:
        raise DamagedLogError(f"the copy does not verify, and was discarded: {report.problems[0]}")
    return report


@contextlib.contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    staging = folder / f"{files.STAGING_PREFIX}{secrets.token_hex(8)}"
    with files.reporting(folder):
        files.remove_staging(folder)
        staging.mkdir(parents=True)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for changed in folder, folder.parent:
        LocalStorage(changed).sync("")
