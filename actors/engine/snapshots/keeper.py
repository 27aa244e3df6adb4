"""When snapshots are written, and which one may be loaded. None is ever needed, so no failure is an error."""

import contextlib
import secrets
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.snapshots import images
from mnemolog.actors.engine.snapshots.folders import (
    Folder,
    PurgeStartedError,
    folder_of,
    head_seq,
    purges_known,
    scopes_with_folders,
)
from mnemolog.actors.engine.snapshots.images import BadSnapshotError, Image
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import seq_of
from mnemolog.eventlog.storage import ReadOnlyStorage, Storage, underlying
from mnemolog.projections import pages
from mnemolog.projections.columns import Array, State
from mnemolog.projections.control import Control
from mnemolog.projections.folding import fold
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.scope import Scope

_GROWTH_SHARE = 64  # a large scope is saved again once it has grown by this fraction
_PARTING_SHARE = 8  # a scope that leaves memory is saved this much sooner
_MAX_WAITING = 4
_MUCH_FREED_BYTES = 128 << 20
_THREAD = "mnemolog-snapshots"


class Snapshots:
    def __init__(self, storage: Storage, control_log: ControlLog, after_events: int | None) -> None:
        """Scopes of fewer than `after_events` events get none."""
        self._storage, self._control_log = underlying(storage), control_log
        self._after, self._saves = after_events, not isinstance(storage, ReadOnlyStorage)
        with contextlib.suppress(OSError):
            images.release()  # now, while the files on disk are the code that runs
        self._pool = ThreadPoolExecutor(1, _THREAD)
        self._writing: dict[str, Future[None]] = {}
        self._lock = threading.Lock()

    def load(
        self, scope_ids: Collection[str], log: Log, until: int, control: Control, kernels: Kernels
    ) -> Iterator[Scope]:
        """Load the scopes that have a valid snapshot, and replay each from there up to `until`."""
        if self._after is None or until < self._after:
            return
        for scope_id in self._writing.keys() & scope_ids:
            self._wait_for(scope_id)
        # A branch can start from the main line's snapshots, as far as the two share their events.
        line = control.line
        reach = [
            (line, until),
            *([(MAIN, line.shared[MAIN.tag].get(log.number, 0))] if line.is_branch else []),
        ]
        heads: defaultdict[str, list[tuple[Folder, str]]] = defaultdict(list)
        for owner, end in reach:
            for scope_id in _listed(self._storage, owner) & set(scope_ids):
                folder = folder_of(self._storage, scope_id, owner)
                heads[scope_id] += [(folder, head) for head in _heads(folder, min(end, until))]
        for scope_id in sorted(heads):
            for folder, head in heads[scope_id]:
                try:
                    scope = _restored(Scope(scope_id, control.encoder, kernels), folder, head, log, control)
                except (BadSnapshotError, OSError, StorageError, LookupError, TypeError, ValueError) as error:
                    cause = str(error) if isinstance(error, BadSnapshotError) else type(error).__name__
                    diagnostics.info("snapshot_ignored", scope=scope_id, cause=cause)
                    continue
                later = log.parts([scope_id], seq_of(int(scope.ledger.ids[-1])), until)
                fold(later, {scope_id: scope}.__getitem__)
                yield scope
                break

    def consider(self, scope: Scope, control: Control, parting: bool = False) -> None:
        """Call under the scope's lock after it was used, and with `parting` before it is dropped."""
        size = len(scope.ledger)
        if self._after is None or size < self._after or not self._saves:
            return
        due = max(self._after, size // _GROWTH_SHARE) // (_PARTING_SHARE if parting else 1)
        if size - scope.saved_events < max(due, 1):
            return
        if parting:
            self._wait_for(scope.id)
            if len(self._writing) >= _MAX_WAITING:
                self.wait()
        elif scope.id in self._writing or len(self._writing) >= _MAX_WAITING:
            return
        scope.saved_events = size  # also if this fails: a full disk is not tried again at every call
        if scope.holds_any_of(purged := control.purged):
            return
        scope.gists.leave_pool()  # a failure below must not leave other scopes' signatures half extended
        try:
            job = _Job(
                scope, folder_of(self._storage, scope.id, control.line), self._control_log, control, purged
            )
        except Exception as error:  # the call that has led here has succeeded, and must say so
            scope.saved_events = sys.maxsize  # its indexes may be half extended
            if threading.main_thread().is_alive():  # or else the kernels' threads are gone, as expected
                diagnostics.warning("snapshot_failed", scope=scope.id, error=type(error).__name__)
            return
        try:
            with self._lock:
                self._writing[scope.id] = self._pool.submit(self._write, scope.id, job)
        except RuntimeError:  # the interpreter is shutting down
            self._write(scope.id, job)

    def wait(self) -> None:
        for scope_id in list(self._writing):
            self._wait_for(scope_id)

    def close(self) -> None:
        self._after = None
        self._pool.shutdown()

    def _wait_for(self, scope_id: str) -> None:
        if (writing := self._writing.get(scope_id)) is not None:
            writing.result()

    def _write(self, scope_id: str, job: "_Job") -> None:
        try:
            job.run()
        except (PurgeStartedError, FileNotFoundError, FileExistsError):
            diagnostics.info("snapshot_given_up", scope=scope_id)  # for a purge, or another writer
        except Exception as error:
            diagnostics.warning("snapshot_failed", scope=scope_id, error=type(error).__name__)
        finally:
            with self._lock:
                self._writing.pop(scope_id, None)


class _Job:
    def __init__(
        self, scope: Scope, folder: Folder, control_log: ControlLog, control: Control, purged: Array
    ) -> None:
        self._scope, self._folder, self._control_log = scope, folder, control_log
        self._control, self._purged, self._purges = control, purged, _purges(control, scope.id)
        self._image, self._weight = Image(scope.save()), scope.weight
        self._head = f"{self._purges}-{seq_of(int(scope.ledger.ids[-1])):012d}-{secrets.token_hex(4)}.head"

    def run(self) -> None:
        folder, image = self._folder, self._image
        with folder.writing(self._purges):
            before = folder.names()
            present = set(before)
            try:
                image.write_blocks(folder, f"{self._purges}-", present, self._check)
                present.add(self._head)
                folder.write(self._head, image.head(), self._check)
                self._check()
                if not image.block_names <= folder.names():
                    raise FileNotFoundError("another writer has swept a block")
            except PurgeStartedError:
                # One that was there before may have been written again since the purge removed it.
                folder.delete([name for name in present if purges_known(name) <= self._purges])
                raise
            except BaseException:
                folder.delete(present - before)
                raise
            # Not what has come since the start: that is another writer's, who may still be at work.
            folder.delete(before - image.block_names)
        held = self._scope.nbytes
        self._scope.note_saved(self._weight, image.private_bytes)
        if held - self._scope.nbytes > _MUCH_FREED_BYTES:
            pages.give_back()

    def _check(self) -> None:
        if (now := self._control_log.checked_again()) is not self._control:
            if _purges(now, self._scope.id) != self._purges or not np.array_equal(now.purged, self._purged):
                raise PurgeStartedError
            self._control = now


def discard(storage: Storage, line: Line, scope_ids: Iterable[str]) -> None:
    """Delete these scopes' snapshots, once a purge has started."""
    for scope_id in sorted(scopes_with_folders(storage, line) & set(scope_ids)):
        folder_of(storage, scope_id, line).empty()


def outdated(storage: Storage, control: Control) -> list[str]:
    """The folders with a file that was written before a purge of their scope that has finished."""
    finished = Counter(
        scope
        for audit in control.audits.values()
        if audit.purged_at is not None
        for scope in set(audit.event.scopes)
    )
    folders = (
        (folder_of(storage, one, control.line), finished[one])
        for one in sorted(scopes_with_folders(storage, control.line) & finished.keys())
    )
    return [
        folder.path
        for folder, purges in folders
        if any(purges_known(name) < purges for name in folder.names())
    ]


def last_events(storage: Storage, line: Line, partition: int) -> dict[str, int]:
    """The sequence number at which the newest snapshot ends, for each of a partition's folders."""
    folders = (
        folder_of(storage, one, line) for one in _listed(storage, line) if one.startswith(f"{partition:04d}-")
    )
    return {one.path: max((head_seq(name) or 0 for name in one.names()), default=0) for one in folders}


def _purges(control: Control, scope_id: str) -> int:
    return sum(audit.purge_started_at is not None for audit in control.audits_of(scope_id))


def _listed(storage: Storage, line: Line) -> set[str]:
    try:
        return scopes_with_folders(storage, line)
    except StorageError:
        return set()


def _heads(folder: Folder, until: int) -> list[str]:
    """The newest first."""
    found = []
    with contextlib.suppress(StorageError):
        found = [(seq, name) for name in folder.names() if (seq := head_seq(name))]
    return [name for seq, name in sorted(found, reverse=True) if seq <= until]


def _restored(scope: Scope, folder: Folder, head: str, log: Log, control: Control) -> Scope:
    seq = int(head.split("-")[1])

    def accept(state: State) -> None:
        if state["encoder"] != control.encoder:
            raise BadSnapshotError("it is of another encoder")
        # The chain hash vouches for every event before it, so this is the log that was folded.
        last = [row.chain_hash.hex() for rows in log.rows([scope.id], seq - 1, seq) for row in rows]
        if last != [state["last_hash"]]:
            raise BadSnapshotError("it is not of this log")

    state, private_bytes = images.read(folder, head, accept)
    scope.restore(state)
    scope.note_saved(scope.weight, private_bytes)
    if purges_known(head) < _purges(control, scope.id) or scope.holds_any_of(control.purged):
        raise BadSnapshotError("it is from before a purge")
    return scope
