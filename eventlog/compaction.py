"""Rewriting a log's files: merging segments into packs, and erasing content from them.

Both write new packs, offer the next manifest and sweep. A rewrite that loses the manifest has changed
nothing, and the sweep removes its output.
"""

import contextlib
from collections.abc import Collection, Sequence
from typing import Self

import pyarrow as pa

from mnemolog.eventlog import diagnostics, manifests
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import CommitUnknownError, StorageError
from mnemolog.eventlog.log import Log, LogView, Segment
from mnemolog.eventlog.manifests import Manifest, manifest_folder, manifest_number
from mnemolog.eventlog.packs import Pack, PackMissingError, encode_pack, parse_pack_name, read_pack
from mnemolog.eventlog.rows import seq_of, to_table, without_content
from mnemolog.eventlog.segments import segment_seq
from mnemolog.eventlog.storage import TEMPORARY_PREFIX

MAX_TAIL_EVENTS = 20_000  # every open log holds its tail in memory
MAX_TAIL_BYTES = 16 << 20
MAX_MERGED_BYTES = 64 << 20  # bounds a merge's memory, and what a purge of one event rewrites
_REWRITE_ATTEMPTS = 100


def is_due(log: Log, max_segments: int, factor: int = 1) -> bool:
    """Whether the tail has reached `factor` times any of its limits."""
    return (
        len(log.tail) >= factor * max_segments
        or log.head.seq - log.manifest.floor.seq >= factor * MAX_TAIL_EVENTS
        or sum(segment.size_on_disk for segment in log.tail) >= factor * MAX_TAIL_BYTES
    )


def compact(view: LogView) -> None:
    """Pack the tail, together with the newest packs that are not much larger than it.

    Sizes then at least double from one pack to the next older, so a log keeps a logarithmic number
    of small packs and an event is rewritten a logarithmic number of times.
    """
    if not view.tail or _is_outdated(view):
        return
    packs = list(view.manifest.packs)
    tables = [_tail_table(view.tail)]
    size = tables[0].nbytes
    try:
        while packs and packs[-1].size_in_memory <= min(2 * size, MAX_MERGED_BYTES - size):
            size += packs[-1].size_in_memory
            tables.append(read_pack(view.storage, view.folder, packs.pop()))
    except PackMissingError:
        if _is_outdated(view):
            return
        raise
    with _Rewrite(view) as rewrite:
        packs.append(rewrite.write(pa.concat_tables(tables)))
        rewrite.publish(packs)
    sweep(view)
    diagnostics.info("compacted", log=view.folder, segments=len(view.tail), packs=len(packs))


def compact_fully(log: Log) -> None:
    """Pack all that the log has read, and sweep."""
    end = log.head.seq
    for _ in range(_REWRITE_ATTEMPTS):
        if log.manifest.floor.seq >= end:
            return sweep(log.view())
        compact(log.view())
        log.refresh()
    raise StorageError(f"cannot compact {log.folder}: other rewrites keep coming first")


def erase(log: Log, events: Collection[int]) -> int:
    """Remove these events' content from every file of the log. Returns how many files held some."""
    wanted = pa.array(sorted(events), pa.int64())
    rewritten = 0
    for _ in range(_REWRITE_ATTEMPTS):
        log.refresh()
        view = log.view()
        try:
            with _Rewrite(view) as rewrite:
                changed = _erase_once(view, rewrite, wanted)
        except PackMissingError:
            if _is_outdated(view):
                continue
            raise
        # Done only when a pass finds nothing, which also shows that our manifest won. A rewrite
        # that starts from here on is clean, and the sweep takes the output of any older one.
        if not changed:
            sweep(view)
            return rewritten
        rewritten = changed
    raise StorageError(f"cannot purge {log.folder}: other compactions keep coming first; run the purge again")


def sweep(view: LogView) -> None:
    """Delete every file that is no part of the log and can never become one."""
    storage, folder = view.storage, view.folder
    manifest = manifests.newest(storage, folder, view.manifest)
    manifests.make_durable(storage, folder)
    storage.delete(folder, [name for name in storage.list(folder) if is_stray(name, manifest)])
    # One earlier manifest stays, so that a listing which races with a publication still finds one.
    stale = [
        name
        for name in storage.list(manifest_folder(folder))
        if (manifest_number(name) or manifest.number) < manifest.number - 1
        or name.startswith(TEMPORARY_PREFIX)
    ]
    storage.delete(manifest_folder(folder), stale)


def is_stray(name: str, manifest: Manifest) -> bool:
    if (first_seq := segment_seq(name)) is not None:
        return first_seq <= manifest.floor.seq
    if (pack := parse_pack_name(name)) is not None:
        return pack.manifest <= manifest.number and all(name != listed.name for listed in manifest.packs)
    return name.startswith(TEMPORARY_PREFIX)  # a live writer notices, and writes it again


class _Rewrite:
    """New packs and the manifest that lists them. One that fails takes its packs away again.

    A sweep cannot, since it can't tell them from those of a rewrite under way. On a full disk each
    attempt would leave more.
    """

    def __init__(self, view: LogView) -> None:
        self.view = view
        self._number = view.manifest.number + 1
        self._unlisted: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(StorageError):
            self.view.storage.delete(self.view.folder, self._unlisted)

    def write(self, table: pa.Table) -> Pack:
        pack, data = encode_pack(table, self._number)
        self._unlisted.append(pack.name)
        self.view.storage.create(f"{self.view.folder}/{pack.name}", data)
        return pack

    def publish(self, packs: Sequence[Pack]) -> None:
        storage, folder, manifest, tail = self.view
        floor = manifest.floor
        if packs[-1].last_seq > floor.seq:
            floor = Head(tail[-1].rows[-1].seq, tail[-1].rows[-1].chain_hash)
        # The packs stay unless it is certain that the manifest was not written.
        written, self._unlisted = self._unlisted, []
        try:
            manifests.publish(storage, folder, Manifest(self._number, floor, tuple(packs)))
        except StorageError as error:
            if not isinstance(error, CommitUnknownError):
                self._unlisted = written
            raise


def _is_outdated(view: LogView) -> bool:
    return manifests.newest(view.storage, view.folder, view.manifest) is not view.manifest


def _erase_once(view: LogView, rewrite: _Rewrite, wanted: pa.Array) -> int:
    import pyarrow.compute as pc

    seqs = {seq_of(event) for event in wanted.to_pylist()}
    packs = list(view.manifest.packs)
    changed = 0
    for index, pack in enumerate(packs):
        if any(pack.first_seq <= seq <= pack.last_seq for seq in seqs):
            table = read_pack(view.storage, view.folder, pack)
            mask = pc.and_(pc.is_in(table["id"], wanted), pc.is_valid(table["salt"]))
            if pc.any(mask).as_py():
                packs[index] = rewrite.write(without_content(table, mask))
                changed += 1
    segments = sum(any(row.seq in seqs for row in segment.rows) for segment in view.tail)
    if segments:
        table = _tail_table(view.tail)
        packs.append(rewrite.write(without_content(table, pc.is_in(table["id"], wanted))))
    if changed or segments:
        rewrite.publish(packs)
    return changed + segments


def _tail_table(tail: Sequence[Segment]) -> pa.Table:
    return to_table([row for segment in tail for row in segment.rows])
