"""Merges the calls that several threads make at once into few messages.

A lone caller's calls go at once. While messages are under way, later callers gather, and one of them
takes the next message for all. A slow message holds up the others only for a moment.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from mnemolog.eventlog.errors import CommitUnknownError

T = TypeVar("T")

_MESSAGES = 1  # under way, before callers gather
_MAX_MESSAGES = 16
_GATHER_SECONDS = 0.02
_MAX_MESSAGE_CALLS = 1000


@dataclass(slots=True)
class _Submission(Generic[T]):
    calls: Sequence[T]
    results: list[Any] | None = None
    taken: bool = False
    woken: threading.Event = field(default_factory=threading.Event)


class Batcher(Generic[T]):
    def __init__(self, send: Callable[[list[T], bool], list[Any]]) -> None:
        """`send` is told whether it has several callers' calls. It returns failures as values."""
        self._send = send
        self._waiting: list[_Submission[T]] = []  # each has a thread that waits for it
        self._under_way = 0
        self._lock = threading.Lock()

    def call(self, calls: Sequence[T]) -> list[Any]:
        submission, impatient_at = _Submission(calls), time.monotonic() + _GATHER_SECONDS
        with self._lock:
            self._waiting.append(submission)
        try:
            while submission.results is None:
                limit = _MESSAGES if time.monotonic() < impatient_at else _MAX_MESSAGES
                if group := self._take(submission, limit):
                    self._deliver(group)
                else:
                    submission.woken.wait(
                        None if submission.taken or limit == _MAX_MESSAGES else _GATHER_SECONDS
                    )
                    submission.woken.clear()
        except BaseException:
            with self._lock:
                self._waiting = [other for other in self._waiting if other is not submission]
            raise
        return submission.results

    def _take(self, own: _Submission[T], limit: int) -> list[_Submission[T]]:
        with self._lock:
            if own.taken or self._under_way >= limit:
                return []
            group, room, own.taken = [own], _MAX_MESSAGE_CALLS - len(own.calls), True
            for other in self._waiting:
                if not other.taken and len(other.calls) <= room:
                    group.append(other)
                    room, other.taken = room - len(other.calls), True
            self._waiting = [other for other in self._waiting if not other.taken]
            self._under_way += 1
            return group

    def _deliver(self, group: list[_Submission[T]]) -> None:
        calls = [call for submission in group for call in submission.calls]
        results: list[Any] = [CommitUnknownError("the thread that carried this call was interrupted")] * len(
            calls
        )
        try:
            results = self._send(calls, len(group) > 1)
        finally:
            start = 0
            for submission in group:
                submission.results, start = (
                    results[start : start + len(submission.calls)],
                    start + len(submission.calls),
                )
                submission.woken.set()
            with self._lock:
                self._under_way -= 1
                for submission in self._waiting:
                    submission.woken.set()
