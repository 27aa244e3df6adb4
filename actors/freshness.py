"""Lets a batch of calls share one check of a log's head.

A call must see all that was acknowledged before it was made. A check that its thread made after taking
up the batch is therefore as good as a new one, for every call in that batch. Checks go by the `Log`
object, so one that a reload has just made counts as unchecked.
"""

import contextlib
import threading
from collections.abc import Iterator


class _Checks(threading.local):
    made: set[object] | None = None


_checks = _Checks()


@contextlib.contextmanager
def sharing_checks(share: bool = True) -> Iterator[None]:
    before, _checks.made = _checks.made, set() if share else None
    try:
        yield
    finally:
        _checks.made = before


def was_checked(log: object) -> bool:
    return _checks.made is not None and log in _checks.made


def note_check(log: object) -> None:
    if _checks.made is not None:
        _checks.made.add(log)


def forget_checks() -> None:
    if _checks.made is not None:
        _checks.made.clear()


def forget_check(log: object) -> None:
    if _checks.made is not None:
        _checks.made.discard(log)
