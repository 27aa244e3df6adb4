"""The files and the runtime of an open store, which all copies of a handle in one process share."""

import os
import secrets
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator

from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.runtimes.base import Runtime
from mnemolog.client.admission import Admission
from mnemolog.eventlog.errors import ClosedError
from mnemolog.eventlog.store import Store

_KEPT = 8
_CLOSED = "the store is closed"


class SharedConnection:
    def __init__(self, store: Store, control_log: ControlLog, runtime: Runtime, config: Config) -> None:
        self.store, self.control_log, self.runtime = store, control_log, runtime
        self.admission = Admission(config.max_pending_calls, config.overload_wait.total_seconds())
        self.followed_unlearns: set[int] = set()  # whose cascade is known to be complete
        self.held_unlearns: dict[int, list[int]] = {}  # with the holds that refused their automatic purge
        self.retention_applied: dict[int, int] = {}  # when each rule last was, automatically
        self.policy_unsaved = False  # whether the store has yet to be told of the options that were given
        self.opened_from_here: weakref.WeakSet[SharedConnection] = weakref.WeakSet()  # on other lines
        self._why_closed = _CLOSED
        self._key, self._pid = secrets.token_hex(16), os.getpid()
        self._finalizer = weakref.finalize(self, _close_abandoned, self._pid, runtime)

    @classmethod
    def find(cls, key: str, connect: Callable[[], "SharedConnection"]) -> "SharedConnection":
        """This process's open connection under a key from `register`, or else a new one."""
        with _lock:
            if (connection := _known.get(key)) is None or not connection.is_open:
                connection = _known[key] = connect()
                connection._key = key
                _recent.append(connection)
            return connection

    def register(self) -> str:
        """Returns the key by which a pickled handle finds this connection again."""
        _known[self._key] = self
        return self._key

    def descendants(self) -> Iterator["SharedConnection"]:
        """The open connections that came from this one, directly or not."""
        with _lock:
            children = [one for one in self.opened_from_here if one.is_open]
        for child in children:
            yield child
            yield from child.descendants()

    def adopt(self, other: "SharedConnection") -> None:
        """Close the other with this one."""
        with _lock:
            self.opened_from_here.add(other)

    @property
    def is_open(self) -> bool:
        return self._finalizer.alive and os.getpid() == self._pid

    def require_open(self) -> None:
        if not self._finalizer.alive:
            raise ClosedError(self._why_closed)
        if os.getpid() != self._pid:
            raise ClosedError("this handle was opened before a fork; open the store again in this process")

    def close(self, why: str = _CLOSED) -> None:
        self._why_closed = why if self._finalizer.alive else self._why_closed
        if self._finalizer.detach() and os.getpid() == self._pid:
            for other in list(self.descendants()):
                other.close()
            self.runtime.close()


_known: weakref.WeakValueDictionary[str, SharedConnection] = weakref.WeakValueDictionary()
_recent: deque[SharedConnection] = deque(maxlen=_KEPT)  # so that a run of Ray tasks connects once
_lock = threading.Lock()


def _close_abandoned(pid: int, runtime: Runtime) -> None:
    """The collector may call this in the middle of the runtime's own work, which closing waits for."""
    if os.getpid() != pid:
        return
    if threading.main_thread().is_alive():
        threading.Thread(target=runtime.close, name="mnemolog-close", daemon=False).start()
    else:  # the interpreter is exiting, and starts no more threads
        runtime.close()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
