"""Back-pressure: a handle has only so many calls under way, and the rest wait their turn for a while."""

import contextlib
import threading
import weakref
from collections import deque
from collections.abc import AsyncIterator, Iterator
from typing import Any

from mnemolog.eventlog.errors import OverloadedError


class Admission:
    def __init__(self, max_calls: int, wait_seconds: float) -> None:
        self._max_calls, self._wait_seconds = max_calls, wait_seconds
        self._under_way = 0
        self._line: deque[object] = deque()  # so that small calls don't starve a large batch
        self._places: weakref.WeakKeyDictionary[object, Any] = weakref.WeakKeyDictionary()  # by event loop
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def of(self, calls: int) -> Iterator[None]:
        """Wait for room for these calls. A batch over the limit runs when no other call is under way."""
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

    @contextlib.asynccontextmanager
    async def of_coroutine(self) -> AsyncIterator[None]:
        """Coroutines would otherwise pile up, uncounted, in front of the threads that carry their calls."""
        import asyncio

        places = self._places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(self._max_calls))
        try:
            async with asyncio.timeout(self._wait_seconds if places.locked() else None):
                await places.acquire()
        except TimeoutError:
            raise self._overloaded() from None
        try:
            yield
        finally:
            places.release()

    def _overloaded(self) -> OverloadedError:
        return OverloadedError(
            f"max_pending_calls is {self._max_calls:,}, and no room came free in {self._wait_seconds:g} s; "
            "this call was not sent. Slow down, add partition_actors, or raise the limit"
        )

    def _has_room(self, calls: int) -> bool:
        return not self._under_way or self._under_way + calls <= self._max_calls

    def _wait(self, calls: int) -> None:
        self._line.append(place := object())
        try:
            if not self._changed.wait_for(
                lambda: self._line[0] is place and self._has_room(calls), self._wait_seconds
            ):
                raise self._overloaded()
        finally:
            self._line.remove(place)
            self._changed.notify_all()
