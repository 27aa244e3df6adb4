"""Back-pressure: a handle has only so many calls under way, and the rest wait their turn for a while."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator

from mnemolog.eventlog.errors import OverloadedError


class Admission:
    def __init__(self, max_calls: int, wait_seconds: float) -> None:
        self._max_calls, self._wait_seconds = max_calls, wait_seconds
        self._under_way = 0
        self._line: deque[object] = deque()  # so that small calls don't starve a large batch
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def of(self, calls: int) -> Iterator[None]:
        """A batch that is larger than the limit gets in when it is alone."""
        with self._changed:
            if self._line or not self._has_room(calls):
                self._wait(calls)
            self._under_way += calls
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= calls
                self._changed.notify_all()

    def _has_room(self, calls: int) -> bool:
        return not self._under_way or self._under_way + calls <= self._max_calls

    def _wait(self, calls: int) -> None:
        self._line.append(place := object())
        try:
            if not self._changed.wait_for(
                lambda: self._line[0] is place and self._has_room(calls), self._wait_seconds
            ):
                raise OverloadedError(
                    f"{self._under_way:,} calls are under way, and no room came free in "
                    f"{self._wait_seconds:g} s; this call was not sent. Slow down, add partition_actors, "
                    f"or raise max_pending_calls, which is {self._max_calls:,}"
                )
        finally:
            self._line.remove(place)
            self._changed.notify_all()
