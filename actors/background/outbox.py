"""Best-effort events that a read leaves behind: attention traces, and marks that an atom was used.

They are batched on a thread, so that no recall waits for the disk. A crash or a full queue loses some.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog import diagnostics

_CAPACITY = 10_000
_DELAY_SECONDS = 0.5


class Outbox:
    def __init__(self, send: Callable[[Sequence[Call]], list[Any]] | None) -> None:
        """Without `send`, reads leave nothing behind."""
        self._send = send
        self._calls: list[Call] = []
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._timer: threading.Timer | None = None

    def post(self, call: Call) -> None:
        if self._send is None:
            return
        with self._lock:
            if len(self._calls) < _CAPACITY:
                self._calls.append(call)
            if self._timer is None:
                self._timer = threading.Timer(_DELAY_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        if self._send is None:
            return
        with self._sending:
            with self._lock:
                calls, self._calls = self._calls, []
                if self._timer is not None:
                    self._timer.cancel()
                self._timer = None
            errors = [outcome for outcome in self._send(calls) if isinstance(outcome, Exception)]
        if errors or len(calls) == _CAPACITY:
            diagnostics.warning("traces_dropped", failed=len(errors), queue_was_full=len(calls) == _CAPACITY)
