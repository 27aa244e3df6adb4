"""Caches whose keys are users' text. Each is bounded in bytes, and a purge empties them all."""

import re
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import regex

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_SLOT_BYTES = 72  # of a dict's table for each entry, just after it has grown
_LARGEST_SHARE = 64  # no entry takes more than this part of a cache

_CACHES: "weakref.WeakValueDictionary[int, TextCache[Any, Any]]" = weakref.WeakValueDictionary()
_LOCK = threading.RLock()


class TextCache(dict[K, V]):
    """The results of a function: `cache[key]` computes one that is missing. A full cache starts afresh."""

    def __init__(self, compute: Callable[[K], V], max_bytes: int) -> None:
        self._compute, self._max_bytes = compute, max_bytes
        self._bytes = self._purges = 0
        with _LOCK:
            _CACHES[id(self)] = self

    def __missing__(self, key: K) -> V:
        purges = self._purges
        value = self._compute(key)
        size = _SLOT_BYTES + _bytes_of(key) + _bytes_of(value)
        with _LOCK:
            if purges == self._purges and size * _LARGEST_SHARE <= self._max_bytes:
                if self._bytes + size > self._max_bytes:
                    self._empty()
                self[key] = value
                self._bytes += size
        return value

    def _empty(self) -> None:
        self.clear()
        self._bytes = 0


def forget_text() -> None:
    """Empty every cache of this process. A result that is being computed is not kept either."""
    with _LOCK:
        for cache in list(_CACHES.values()):
            cache._purges += 1
            cache._empty()
    regex.purge()  # the patterns of erased names
    re.purge()  # those of aliases, and of the addresses and other identifiers in cues


def _bytes_of(value: object) -> int:
    size = sys.getsizeof(value)
    if isinstance(value, tuple):
        return size + sum(map(_bytes_of, value))
    return size + value.nbytes if isinstance(value, np.ndarray) and value.base is not None else size
