"""Backing up a live store into a store of the same id, whose logs are prefixes of the original's.

A backup has two steps. The new events are copied aside, into a staging folder of the destination. Then a
marker is written, and `_finish` appends them and repeats the original's purges, from the destination's files
alone. So a backup that is cut short leaves either the last one whole, or all that this one needs.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from secrets import token_hex

from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.snapshots.folders import ROOT as SNAPSHOTS
from mnemolog.eventlog import (
    backends,
    branch_media,
    checks,
    compaction,
    documents,
    events,
    media_files,
    times,
)
from mnemolog.eventlog.anchors import anchor_at
from mnemolog.eventlog.chain import Draft, Head
from mnemolog.eventlog.errors import InvalidInputError, StorageError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE, Row, to_rows
from mnemolog.eventlog.segments import segment_name, segment_seq, segment_table
from mnemolog.eventlog.storage import STAGING_PREFIX, Storage
from mnemolog.eventlog.store import (
    BACKUP_MARKER,
    HEADER,
    Store,
    contents_of,
    partition_of,
)
from mnemolog.eventlog.verification import problem_with
from mnemolog.operations import files
from mnemolog.operations.history import cuts
from mnemolog.projections.control import Audit, Control
from mnemolog.projections.ledger import Ledger

_COMPACT_AFTER_SEGMENTS = 64
# What a store logs when it is only opened and read, apart from an extractor's findings.
_OF_READING = (
    events.AttentionTraced,
    events.EpisodesUsed,
    events.FactUsed,
    events.Encoded,
    events.MediaEncoded,
    events.Extracted,
    events.Read,
    events.Judged,
    events.Compared,
    events.PolicyChanged,
    events.EncoderChosen,
    events.BackupTaken,
)


@dataclass(frozen=True, slots=True)
class BackupReport:
    """What `backup` copied, and where to."""

    location: str
    events: int  # that the backup now has
    events_copied: int  # by this call
    events_erased: int  # that had content in the backup, and were purged in the store
    anchor: str  # it holds for the backup and for the store


def backup(
    store: files.FilePath,
    destination: files.FilePath,
    storage_options: object = None,
    *,
    principal: str | None = None,
) -> BackupReport:
    """Copy a store, which may be in use, to a folder or a URL. A later call copies only what is new.

    The copy is a store. To restore it, back it up to a new place. A `principal` is recorded in the store's
    trail; without one the store is only read.
    """
    principal = checks.optional_label(principal, "principal")
    source, target = (backends.storage_at(one, storage_options) for one in (store, destination))
    inner, outer = sorted((f"{_real(one)}/" for one in (source, target)), key=len, reverse=True)
    if inner.startswith(outer):
        raise InvalidInputError(f"a store and its backup must lie apart, and {inner} is within {outer}")
    if _markers(source) and not _finish(source).complete:
        raise StorageError(f"a backup into {source.location} was cut short; run that backup again")
    return copy_new(Store(source), target, principal)


def copy_new(store: Store, target: Storage, principal: str | None = None) -> BackupReport:
    erased = _finish(target).erased if _markers(target) else 0
    held, is_ahead = _heads_held(store, target)
    if is_ahead:  # it may be the store in use, named as the destination by mistake
        return _report(store, target, held, held, erased)
    backends.require_erasable(target)
    backends.remove_staging(target)
    folder = f"{STAGING_PREFIX}{token_hex(8)}"
    staged = backends.within(target, folder)
    try:
        heads = cuts.copy(store, held, staged)
        staged.create(HEADER, documents.dump(store.header))
        if principal is not None:
            _record(store, principal)
    except BaseException:
        backends.remove_folder(target, folder)
        raise
    ends = {name: head.seq for name, head in heads.items()}
    plan = {"staging": folder, "ends": ends, "control_from": held[store.log(CONTROL).folder].seq}
    target.create(f"log/{BACKUP_MARKER}{token_hex(8)}", documents.dump(plan))
    if not (finished := _finish(target)).complete:
        raise StorageError(f"another backup into {target.location} got in the way; run this one again")
    return _report(store, target, held, heads, erased + finished.erased)


def _record(store: Store, principal: str) -> None:
    """After the cut, so that a copy of a backup never has a record which that backup's next update drops."""
    control_log = ControlLog(store)
    if (now := control_log.at_open().simulated_time) is None:
        now = times.to_micros(datetime.now(UTC), "now")
    draft = Draft(events.BackupTaken(principal), NO_SCOPE, now)
    try:
        control_log.commit(lambda *_: [draft])
    except StorageError as error:
        error.add_note("no backup was made; to copy a store that cannot be written to, give no principal")
        raise


def _report(
    store: Store, target: Storage, before: dict[str, Head], after: dict[str, Head], erased: int
) -> BackupReport:
    logs = _logs(Store(target))
    had, has = (
        sum(heads.get(log.folder, log.start).seq - log.start.seq for log in logs) for heads in (before, after)
    )
    branches = {
        one.line.id: {
            log.number: after[log.folder]
            for log in map(one.log, one.partition_numbers)
            if after.get(log.folder, log.start).seq > log.start.seq
        }
        for one in _lines(Store(target))
        if one.line.is_branch
    }
    main = {number: after[store.log(number).folder] for number in store.log_numbers}
    anchor = anchor_at(store.id, main, branches)
    return BackupReport(target.location, has, has - had, erased, str(anchor))


def _lines(store: Store) -> list[Store]:
    """The store as each of its lines sees it, parents first."""
    return [store.on(line) for line in ControlLog(store.afresh()).at_open().lines.values()]


def _logs(store: Store) -> list[Log]:
    """Those of every line. The control log comes last, since the others cite it."""
    partitions = [one.log(number) for one in _lines(store) for number in store.partition_numbers]
    return [*partitions, store.log(CONTROL)]


def _real(storage: Storage) -> str:
    return (
        storage.location.rstrip("/")
        if backends.is_url(storage.location)
        else os.path.realpath(storage.location)
    )


def _markers(storage: Storage) -> list[str]:
    return sorted(name for name in storage.list("log") if name.startswith(BACKUP_MARKER))


def _heads_held(store: Store, target: Storage) -> tuple[dict[str, Head], bool]:
    """How much of each log the destination shares, and whether it has all of them and more.

    If it lacks something, what it logged only by being read is taken back.
    """
    if target.read(HEADER) is None:
        logs = [name for name in target.list("log") if not name.startswith((BACKUP_MARKER, "."))]
        if logs or contents_of(target) - {"log"}:
            raise InvalidInputError(f"{target.location} is not empty, and is no backup of this store")
        return {log.folder: log.start for log in map(store.log, store.log_numbers)}, False
    copy = Store(target, "open_unfinished")
    if copy.header != store.header:
        raise InvalidInputError(f"{target.location} holds another store; a backup needs a place of its own")
    heads, surplus, originals = {}, {}, {log.folder: log for log in _logs(store)}
    for theirs in _logs(copy):
        if (ours := originals.get(theirs.folder)) is None:  # of a branch that has been dropped since
            continue
        ours.refresh()
        theirs.refresh()
        head, own = theirs.head, list[str]()
        while not _holds(ours, head):
            rows = theirs.tail.pop().rows if theirs.tail else ()
            if not rows or not all(map(_is_of_reading, rows)):
                raise InvalidInputError(
                    f"{target.location} has events in {theirs.folder} that {store.storage.location} lacks: "
                    "it was written to, or is the newer of the two; nothing was changed, so use a new place"
                )
            own.append(segment_name(rows[0].seq))
            last = theirs.tail[-1].rows[-1] if theirs.tail else None
            head = theirs.manifest.floor if last is None else Head(last.seq, last.chain_hash)
        heads[theirs.folder], surplus[theirs.folder] = head, own
    if any(surplus.values()) and not any(_has_more(originals[one], heads[one]) for one in heads):
        return heads, True
    backends.remove_folder(target, SNAPSHOTS)
    for folder, names in surplus.items():
        for name in names:
            target.delete(folder, [name])
    return heads, False


def _has_more(log: Log, after: Head) -> bool:
    """A backup's record does not count, or a restore's would let the backup overwrite the store in use."""
    log.refresh()
    return any(row.kind != events.BackupTaken.kind for rows in log.rows(after=after.seq) for row in rows)


def _holds(log: Log, head: Head) -> bool:
    rows = chain.from_iterable(log.rows(after=head.seq - 1, until=head.seq))
    return head == log.start or any(row.chain_hash == head.hash for row in rows)


def _is_of_reading(row: Row) -> bool:
    event = events.to_event(row)
    timed = isinstance(event, events.Consolidated) and not event.manual
    return timed or isinstance(event, _OF_READING) or bool(getattr(event, "extractor", None))


@dataclass(frozen=True, slots=True)
class _Finished:
    complete: bool  # false if staged files are gone, so that only the original can finish it
    erased: int = 0


def _finish(target: Storage) -> _Finished:
    """Carry out what the markers say. Every step can be repeated."""
    names = _markers(target)
    plans = [documents.load(data, name) for name in names if (data := target.read(f"log/{name}"))]
    stagings = [backends.within(target, plan["staging"]) for plan in plans]
    for staged in stagings:
        for name in backends.file_sizes(staged):
            wanted = name == HEADER or branch_media.is_part(name)
            if wanted and (data := staged.read(name)) is not None:
                target.create(name, data)
    if target.read(HEADER) is None:
        return _Finished(False)
    store = Store(target, "open_unfinished")

    def extended(log: Log) -> bool:
        for staged in stagings:
            _append(log, _staged_rows(staged, log.folder))
        log.refresh()
        log.sync()
        return all(log.head.seq >= plan["ends"].get(log.folder, 0) for plan in plans)

    if not extended(store.afresh().log(CONTROL)):  # first, since it says which branches there are
        return _Finished(False)
    if not all(
        extended(one.afresh().log(number)) for one in _lines(store) for number in store.partition_numbers
    ):
        return _Finished(False)
    erased = _repeat_purges(store, min((plan["control_from"] for plan in plans), default=0))
    dropped_branches.sweep(target, ControlLog(store))
    backends.remove_folder(target, SNAPSHOTS)
    target.delete("log", names)
    for plan in plans:
        backends.remove_folder(target, plan["staging"])
    return _Finished(True, erased)


def _staged_rows(staged: Storage, folder: str) -> Iterator[list[Row]]:
    for name in sorted(filter(segment_seq, staged.list(folder))):
        if (data := staged.read(f"{folder}/{name}")) is not None:
            yield to_rows(segment_table(data, f"{staged.location}/{folder}/{name}"))


def _append(log: Log, batches: Iterator[list[Row]]) -> None:
    for rows in batches:
        log.refresh()
        while rows[0].seq - 1 <= log.head.seq < rows[-1].seq:
            rest = rows[log.head.seq + 1 - rows[0].seq :]
            if problem_with(rest[0], log.number, log.head):
                return
            log.append(rest)
        if compaction.is_due(log, _COMPACT_AFTER_SEGMENTS):
            compaction.compact(log.view())


def _repeat_purges(store: Store, control_from: int) -> int:
    """Erase released rules' targets, and what the purges erase that had not finished by that event."""
    control_log = store.log(CONTROL)
    control_log.refresh()
    later = (row for rows in control_log.rows(after=control_from) for row in rows)
    ends = (events.to_event(row) for row in later if row.kind == events.PurgeFinished.kind)
    ended = {event.audit_id for event in ends if isinstance(event, events.PurgeFinished)}
    control = ControlLog(store).current()
    audits = [one for one in control.audits.values() if one.id in ended or one.status == "purging"]
    if control.released_targets:
        compaction.erase(control_log, control.released_targets)
    if not audits:
        return 0
    erased = 0
    for line in _lines(store):
        theirs = ControlLog(line).current()
        same = [theirs.audits[one.id] for one in audits]
        erased += sum(_erase(line, number, theirs, same) for number in line.written_partitions())
    restored = [one for one in control.audits.values() if one.status == "restored"]
    compaction.erase(control_log, control.erasable_with([*audits, *restored]))
    return erased


def _erase(store: Store, number: int, control: Control, audits: Sequence[Audit]) -> int:
    log = store.log(number)
    log.refresh()
    scopes = {scope for one in audits for scope in one.event.scopes if partition_of(scope) == log.number}
    doomed: list[int] = []
    for scope in sorted(scopes):
        ledger, with_content, media = Ledger(), set[int](), dict[int, media_files.StoredFile]()
        for rows in filter(None, log.rows([scope])):
            ledger.extend(rows)
            with_content.update(row.id for row in rows if not row.erased)
            media |= media_files.files_in(store.media, rows)
        going = with_content.intersection(ledger.ids[~ledger.alive_without(control.purged)].tolist())
        kept = {file.key for event, file in media.items() if event not in going}
        for key, names in media_files.listing(store.media, scope).items():
            if key not in kept:
                media_files.delete(store.media, scope, names)
        doomed += store.line.own(going)
    compaction.erase(log, doomed)  # with none, it still sweeps what an interrupted call left
    return len(doomed)
