"""Which event each idempotency key has made. It outlives unlearning, so a late retry stores nothing."""

import numpy as np

_MIN_RECENT = 256


class Keys:
    """Keyed hashes in a sorted array, 24 bytes each, with the newest in a dictionary."""

    __slots__ = ("_events", "_hashes", "_recent")

    def __init__(self) -> None:
        self._hashes = np.zeros(0, "S16")
        self._events = np.zeros(0, np.int64)
        self._recent: dict[bytes, int] = {}

    def event(self, key_hash: bytes) -> int | None:
        if key_hash in self._recent or not len(self._hashes):
            return self._recent.get(key_hash)
        index = int(self._hashes.searchsorted(key_hash))
        return int(self._events[index]) if self._hashes[index : index + 1].tobytes() == key_hash else None

    def add(self, key_hash: bytes, event: int) -> None:
        self._recent[key_hash] = event
        if len(self._recent) > max(_MIN_RECENT, len(self._hashes) // 8):
            hashes = np.concatenate([self._hashes, np.array(list(self._recent), "S16")])
            events = np.concatenate([self._events, list(self._recent.values())])
            order = np.argsort(hashes, kind="stable")
            self._hashes, self._events, self._recent = hashes[order], events[order], {}
