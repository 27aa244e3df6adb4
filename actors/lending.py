"""A pickled handle's connection. All copies that reach one process share one set of files and links."""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mnemolog.actors.client import Connection

_KEPT = 8

_known: weakref.WeakValueDictionary[str, Connection] = weakref.WeakValueDictionary()
_recent: deque[Connection] = deque(maxlen=_KEPT)  # so that a run of Ray tasks connects once
_lock = threading.Lock()


def offer(key: str, connection: Connection) -> None:
    _known[key] = connection


def shared(key: str, connect: Callable[[], Connection]) -> Connection:
    with _lock:
        if (connection := _known.get(key)) is None or not connection.is_open:
            connection = _known[key] = connect()
            _recent.append(connection)
        return connection


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
