"""The owner of one partition: its log, the scopes loaded from it, and group commit.

Storage decides who may write, so any number of owners of one partition can be alive. Each catches up
with the log and then the control log before it reads or decides anything.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mnemolog.actors.config import Config
from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.compactor import Compactor
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.scope_cache import ScopeCache
from mnemolog.actors.engine.snapshots.keeper import Snapshots
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.chain import link
from mnemolog.eventlog.errors import CommitUnknownError, MnemologError, StorageError
from mnemolog.eventlog.log import COMMIT_ATTEMPTS
from mnemolog.eventlog.rows import NO_SCOPE, Row, log_of
from mnemolog.eventlog.store import Store
from mnemolog.projections.control import Control
from mnemolog.projections.folding import fold
from mnemolog.projections.hdc.pool import SignaturePool
from mnemolog.projections.scope import Scope


@dataclass(slots=True)
class _PendingCommand:
    call: Call
    outcome: Any = None  # the result, or the error
    done: bool = False


class Partition:
    def __init__(
        self,
        number: int,
        store: Store,
        config: Config,
        control_log: ControlLog,
        compactor: Compactor,
        scope_cache: ScopeCache,
        on_change: Callable[[Scope], None],
        snapshots: Snapshots,
    ) -> None:
        self.number = number
        self._store, self._config, self._control_log = store, config, control_log
        self._compactor, self._scope_cache, self._on_change = compactor, scope_cache, on_change
        self._snapshots = snapshots
        self._scopes: dict[str, Scope] = {}
        self._used: set[str] = set()  # since their sizes were last taken
        self._writing = threading.Lock()  # taken before `_lock`, and kept while a commit waits for the disk
        self._lock = threading.RLock()
        self._pool: SignaturePool | None = None
        self._queue: deque[_PendingCommand] = deque()  # bounded by its callers, each of whom waits
        self.reload()

    def reload(self) -> None:
        """Forget all that is in memory. Scopes are folded again as they are used."""
        with self._lock:
            self._log = self._store.log(self.number)
            self._unload_all()
            self._applied_seq = 0
            self._control = Control()

    def unload(self, scope_id: str) -> None:
        with self._holding():
            if (scope := self._scopes.pop(scope_id, None)) is not None:
                scope.gists.leave_pool()
                self._snapshots.consider(scope, self._control, parting=True)
            self._scope_cache.forget([scope_id])

    @property
    def control(self) -> Control:
        """The control log's state when this last caught up."""
        return self._control

    def signature_pool(self) -> SignaturePool:
        """Where the small scopes that are read in batches keep their signatures. Call while `reading`."""
        self._pool = self._pool or SignaturePool(self._config.compute.kernels())
        return self._pool

    def drop(self, is_outdated: Callable[[Scope], bool]) -> None:
        """Unload some scopes without saving them."""
        with self._holding():
            outdated = [scope.id for scope in self._scopes.values() if is_outdated(scope)]
            for scope_id in outdated:
                self._scopes.pop(scope_id).gists.leave_pool()
            self._scope_cache.forget(outdated)
            self._log.forget_shared()

    def save(self) -> None:
        """Start snapshots of the scopes that the next owner would otherwise have to replay."""
        with self._holding():
            for scope in self._scopes.values():
                self._snapshots.consider(scope, self._control, parting=True)

    def load(self, scope_ids: Iterable[str]) -> None:
        """Catch up, and read these scopes in one pass over the files."""
        with self._lock:
            self._catch_up()
            self._load(scope_ids)

    def account(self) -> list[str]:
        """Charge the used scopes to the budget, and save those that are due. Returns those to evict."""
        with self._holding():
            used, self._used = (
                [self._scopes[one] for one in sorted(self._used - {NO_SCOPE}) if one in self._scopes],
                set(),
            )
            for scope in used:
                self._snapshots.consider(scope, self._control)
            return self._scope_cache.used({scope.id: scope.nbytes for scope in used})

    @contextlib.contextmanager
    def reading(self) -> Iterator[Callable[[str], Scope]]:
        """Catch up, and hold off writers while the caller looks at scopes."""
        with self._holding():
            self._catch_up()
            yield self._scope

    @contextlib.contextmanager
    def _holding(self) -> Iterator[None]:
        """Hold the lock. An interrupt may leave an index half extended; it is then not used or saved."""
        with self._lock:
            try:
                yield
            except BaseException as error:
                if isinstance(error, MemoryError) or not isinstance(error, Exception):
                    self._unload_all()
                raise

    def submit(self, calls: Sequence[Call]) -> list[Any]:
        """Each command's result or error. Whoever gets the lock commits for all who are waiting."""
        queued = [_PendingCommand(call) for call in calls]
        self._queue.extend(queued)
        with self._writing, self._lock:
            while not queued[-1].done:
                self._commit_waiting()
        dropped_branches.sweep_if_own(self._store, self._control_log)
        return [pending.outcome for pending in queued]

    def _commit_waiting(self) -> None:
        waiting = [self._queue.popleft() for _ in range(len(self._queue))]
        group: list[_PendingCommand] = []
        try:
            with self._store.storage.turn(self._log.folder), self._control_log.head_checks.sharing(False):
                self._commit(waiting, group)
        except MnemologError as error:
            group = group or waiting
            for pending in group:
                pending.outcome = type(error)(*error.args)
        except BaseException as error:
            # An interrupt can strike anywhere, so memory is no longer to be trusted.
            self.reload()
            group = waiting
            for pending in group:
                pending.outcome = CommitUnknownError(f"the commit was cut short by {type(error).__name__}")
            raise
        finally:
            for pending in group:
                pending.done = True
            self._queue.extendleft(reversed(waiting[len(group) :]))

    def _commit(self, waiting: list[_PendingCommand], group: list[_PendingCommand]) -> None:
        for _ in range(COMMIT_ATTEMPTS):
            group.clear()
            self._catch_up()
            self._load(pending.call.scope_id for pending in waiting)
            for pending in waiting:
                self._scope(pending.call.scope_id)
            if self._applied_seq < self._log.head.seq or self._log.is_behind:
                continue  # loading ran into a compaction, or another log tells of later events
            transaction = Transaction(self._store, self._log, self._control, self._config)
            self._decide(transaction, waiting, group)
            if not transaction.drafts:
                self._log.sync()  # a retry may be answered from a commit whose writer died before syncing
                return
            with collector_paused(len(transaction.drafts)):
                rows = link(transaction.drafts, self.number, self._log.head, self._control.seq)
            self._sync_cited(rows)
            if self._log.append(rows, self._letting_readers_in):
                # The write is durable. If folding it fails, the next read fails the same way and says so.
                with contextlib.suppress(MnemologError):
                    self._apply_new_rows()
                self._compactor.consider(self._log)
                return
        raise StorageError("other writers keep coming first; nothing was stored")

    def _sync_cited(self, rows: Sequence[Row]) -> None:
        """No crash may keep a row and lose what it cites, for that would read as damage."""
        self._control_log.sync()
        if self.number in self._control.citing_partitions:
            self._store.sync(sorted({log_of(one) for row in rows for one in row.sources} - {self.number}))

    @contextlib.contextmanager
    def _letting_readers_in(self) -> Iterator[None]:
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()

    def _decide(
        self, transaction: Transaction, waiting: list[_PendingCommand], group: list[_PendingCommand]
    ) -> None:
        for pending in waiting:
            command, scope_id = pending.call.request, pending.call.scope_id
            assert isinstance(command, Command)
            if not transaction.admits(command.blind, scope_id):
                return
            group.append(pending)
            try:
                pending.outcome = transaction.decide(command.decide, self._scopes[scope_id], pending.call)
            except MnemologError as error:
                pending.outcome = error

    def _catch_up(self) -> None:
        if self._log not in self._control_log.head_checks or self._applied_seq < self._log.head.seq:
            control = self._refresh()
        else:
            control = self._control_log.current()
        if self._log.is_behind:  # a writer has come in between, or else this raises
            control = self._refresh()
        if control.encoder != self._control.encoder:
            self._unload_all()
        self._control = control
        self._apply_new_rows()

    def _refresh(self) -> Control:
        # In this order: whoever has read a purge's fence then also knows of its unlearn.
        self._log.refresh()
        control = self._control_log.checked_again()
        self._control_log.head_checks.note(self._log)
        return control

    def _apply_new_rows(self) -> None:
        after, self._applied_seq = self._applied_seq, self._log.head.seq
        if after == self._applied_seq or not self._scopes:
            return
        try:
            changed = fold(self._log.parts(self._scopes, after, self._applied_seq), self._scopes.__getitem__)
        except BaseException:
            self._unload_all()
            raise
        for scope in changed:
            self._used.add(scope.id)
            scope.follow(self._control)
            self._on_change(scope)

    def _scope(self, scope_id: str) -> Scope:
        if scope_id not in self._scopes:
            self._load([scope_id])
        scope = self._scopes[scope_id]
        self._used.add(scope_id)
        if scope.follow(self._control):
            self._on_change(scope)
        return self._folded_again(scope) if scope.clock.stale else scope

    def _folded_again(self, stale: Scope) -> Scope:
        scope = Scope.knowing(stale.id, self._control, stale.kernels)
        fold(self._log.parts([scope.id], 0, self._applied_seq), lambda _: scope)
        scope.follow(self._control)
        self._scopes[scope.id] = scope
        stale.gists.leave_pool()
        self._on_change(scope)
        return scope

    def _load(self, scope_ids: Iterable[str]) -> None:
        missing = dict.fromkeys(scope_id for scope_id in scope_ids if scope_id not in self._scopes)
        if not missing:
            return
        control, kernels = self._control, self._config.compute.kernels()
        saved = self._snapshots.load(missing, self._log, self._applied_seq, control, kernels)
        scopes = {scope.id: scope for scope in saved}
        if new := {one: Scope(one, control.encoder, kernels) for one in missing if one not in scopes}:
            fold(self._log.parts(new, 0, self._applied_seq), new.__getitem__)
            scopes |= new
        self._scopes.update(scopes)
        self._used.update(scopes)
        for scope in scopes.values():
            scope.follow(self._control)
            self._on_change(scope)

    def _unload_all(self) -> None:
        self._scope_cache.forget(self._scopes)
        self._scopes.clear()
        self._pool = None
