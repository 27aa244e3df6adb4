"""Forking, exporting and importing. A new store is built and verified aside, then moved into place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.client.connection import Connection
from mnemolog.eventlog import backends, documents, events, loading
from mnemolog.eventlog.errors import DamagedLogError, InvalidInputError
from mnemolog.eventlog.rows import Row
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import HEADER, Store, contents_of
from mnemolog.operations import files
from mnemolog.operations.history import jsonl, placing, positions
from mnemolog.operations.history.copies import Copy, CopyReport
from mnemolog.operations.history.positions import Position
from mnemolog.operations.history.repartitioning import Repartitioning, RepartitionReport
from mnemolog.operations.proof.verify import VerifyReport, verify
from mnemolog.workers.encoding import encoders

_NO_DATA = {
    events.StoreCreated.kind,
    events.ClockSet.kind,
    events.PolicyChanged.kind,
    events.EncoderChosen.kind,
}


@dataclass(frozen=True, slots=True)
class ImportReport:
    """What `import_jsonl` stored."""

    events: int
    erased_events: int  # those without content
    anchor: str  # as `verify` would report it


def fork(connection: Connection, path: object, position: Position) -> CopyReport:
    target = _empty_place(connection, path)
    with placing.staging(target) as staged:
        copy = Copy(connection, position, "fork", target.location)
        _build(staged, copy.header, copy.batches(staged.create))
        placing.move(staged, target)
    return copy.report()


def repartition(
    connection: Connection, path: object, partitions: int, position: Position
) -> RepartitionReport:
    target = _empty_place(connection, path)
    with placing.staging(target) as staged:
        copy = Repartitioning(
            connection.store, Copy(connection, position, "fork", target.location), partitions
        )
        _build(staged, copy.header, copy.batches(staged.create))
        placing.move(staged, target)
    return copy.report()


def _empty_place(connection: Connection, path: object) -> Storage:
    original = connection.open_store
    if not backends.is_url(path):
        path = files.outside(original, path, "the fork")
    target = backends.storage_at(path, connection.config.storage_options)
    if target.location.startswith(f"{original.storage.location}/"):
        raise InvalidInputError(f"the fork must lie outside the store, and {target.location} is inside it")
    if contents_of(target):
        raise InvalidInputError(f"{target.location} is not empty; a fork needs a new folder")
    return target


def export(connection: Connection, path: object) -> CopyReport:
    destination = files.outside(connection.open_store, path, "the export")
    with files.writing(destination, files.PRIVATE) as file:
        position = positions.current(connection.store, connection.now())
        copy = Copy(connection, position, "export", str(destination))
        jsonl.write(file, copy.header, copy.batches(jsonl.media_sink(file)))
    return copy.report()


def import_(connection: Connection, path: object) -> ImportReport:
    """The export's ids and keys depend on its header, so it replaces the empty store, header and all."""
    source, target = files.path_of(path, "the export"), connection.open_store.storage
    _require_empty(connection.store, target.location)
    with placing.staging(target) as staged:
        with files.reading(source) as file:
            reader = jsonl.Reader(file, str(source))
            if connection.config.partitions not in (None, count := reader.header["partitions"]):
                raise InvalidInputError(
                    f"{source} has {count} partitions; open the store without that option"
                )
            report = _build(staged, reader.header, reader.batches(staged.create))
        encoder = ControlLog(Store(staged)).current().encoder
        if encoder is not None and connection.encoder is not None and connection.encoder.name != encoder:
            raise encoders.mismatch(encoder, connection.encoder.name)
        with connection.reopening():
            placing.swap(staged, target, lambda store: _require_empty(store, target.location))
    connection.save_policy()
    return ImportReport(report.events, report.erased_events, str(report.anchor))


def _require_empty(store: Store, location: str) -> None:
    for number in store.log_numbers:
        log = store.log(number)
        log.refresh()
        if any(row.kind not in _NO_DATA for rows in log.rows() for row in rows):
            raise InvalidInputError(f"the store at {location} already has data; import into a new one")


def _build(storage: Storage, header: dict[str, Any], batches: Iterable[Sequence[Row]]) -> VerifyReport:
    storage.create(HEADER, documents.dump(header))
    store = Store(storage)
    loading.load(store, batches)
    if not (report := verify(store)).ok:
        raise DamagedLogError(f"the copy does not verify, and was discarded: {report.problems[0]}")
    return report
