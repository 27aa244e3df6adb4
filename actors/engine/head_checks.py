"""Lets a batch of calls share one check of a log's head.

A call must see all that was acknowledged before it was made. A check that its thread made after taking
up the batch is therefore as good as a new one, for every call in that batch. Checks go by the `Log`
object, so one that a reload has just made counts as unchecked.
"""

import contextlib
import threading
from collections.abc import Iterator


class HeadChecks(threading.local):
    """The logs whose heads this thread has checked during its current batch."""

    _made: set[object] | None = None

    @contextlib.contextmanager
    def sharing(self, share: bool = True) -> Iterator[None]:
        before, self._made = self._made, set() if share else None
        try:
            yield
        finally:
            self._made = before

    def __contains__(self, log: object) -> bool:
        return self._made is not None and log in self._made

    def note(self, log: object) -> None:
        if self._made is not None:
            self._made.add(log)

    def forget(self, log: object) -> None:
        if self._made is not None:
            self._made.discard(log)

    def forget_all(self) -> None:
        if self._made is not None:
            self._made.clear()
