"""Lets an owner finish the calls that it has, and take no more, before it moves."""

import contextlib
import threading
import time
from collections.abc import Iterator


class Gate:
    def __init__(self) -> None:
        self._inside: dict[int, float] = {}  # when each thread came in
        self._closing = self._closed = False
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def passing(self) -> Iterator[bool]:
        """False if it is closed. While it is closing, this waits to see whether it does."""
        with self._changed:
            self._changed.wait_for(lambda: not self._closing)
            self._inside[threading.get_ident()], is_open = time.monotonic(), not self._closed
        try:
            yield is_open
        finally:
            with self._changed:
                del self._inside[threading.get_ident()]
                self._changed.notify_all()

    def close(self, seconds: float) -> bool:
        """Close for good once all have left. It stays open if one of them takes longer than `seconds`."""
        with self._changed:
            if not (self._closing or self._closed):
                self._closing, now = True, time.monotonic()
                left = min(self._inside.values(), default=now) + seconds - now
                self._closed = self._changed.wait_for(lambda: not self._inside, max(left, 0))
                self._closing = False
                self._changed.notify_all()
            return self._closed
