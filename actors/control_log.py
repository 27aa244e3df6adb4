"""The control log and its state, shared by all the partitions of one engine."""

import threading
from collections.abc import Callable, Sequence
from itertools import chain

from mnemolog.actors.compactor import Compactor
from mnemolog.actors.freshness import Checks
from mnemolog.eventlog.chain import Draft, link
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.log import COMMIT_ATTEMPTS, Log
from mnemolog.eventlog.rows import CONTROL, event_id
from mnemolog.eventlog.store import Store
from mnemolog.projections.control import Control


class ControlLog:
    def __init__(self, store: Store, compactor: Compactor | None = None) -> None:
        self.checks = Checks()
        self._store, self._compactor = store, compactor
        self._log: Log = store.log(CONTROL)
        self._state = Control()
        self._lock = threading.RLock()

    def current(self) -> Control:
        """The state after every control event that was acknowledged before this call."""
        with self._lock:
            if self._log not in self.checks:
                self._log.refresh()
                self.checks.note(self._log)
            if self._log.head.seq > self._state.seq:
                self._state = self._state.after(chain.from_iterable(self._log.rows(after=self._state.seq)))
            return self._state

    def checked_again(self) -> Control:
        """As `current`, whatever check this batch has made already."""
        with self._lock:
            self.checks.forget(self._log)
            return self.current()

    def commit(self, decide: Callable[[Control, int], Sequence[Draft]]) -> Control:
        """Append what `decide` makes of the state and the next id. It may be asked more than once."""
        with self._lock, self._store.storage.turn(self._log.folder), self.checks.sharing(False):
            for _ in range(COMMIT_ATTEMPTS):
                state = self.current()
                if state.seq < self._log.head.seq:
                    continue
                drafts = decide(state, event_id(CONTROL, state.seq + 1))
                if not drafts:
                    self._log.sync()
                    return state
                rows = link(drafts, CONTROL, self._log.head, state.seq)
                if self._log.append(rows):
                    # Without reading again: an error from here on would say that nothing was stored.
                    self._state = state.after(rows)
                    if self._compactor is not None:
                        self._compactor.consider(self._log)
                    return self._state
        raise StorageError("other writers keep coming first on the control log; nothing was stored")

    def make_durable(self) -> None:
        """All that has been read of it."""
        with self._lock:
            self._log.refresh()
            self._log.sync()

    def reload(self) -> None:
        with self._lock:
            self._log, self._state = self._store.log(CONTROL), Control()
