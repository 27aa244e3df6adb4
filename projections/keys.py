"""Which event each idempotency key has made. It outlives unlearning, so a late retry stores nothing."""

import numpy as np

from mnemolog.projections.columns import Column, Saved, State

_MIN_RECENT = 256
_HASH = np.dtype("S16")


class Keys(Saved):
    """Keyed hashes in a sorted array, 24 bytes each, with the newest in a dictionary."""

    __slots__ = ("_events", "_hashes", "_recent")

    def __init__(self) -> None:
        self._hashes, self._events = Column(_HASH), Column(np.int64)
        self._recent: dict[bytes, int] = {}

    def event(self, key_hash: bytes) -> int | None:
        hashes = self._hashes.values
        if key_hash in self._recent or not len(hashes):
            return self._recent.get(key_hash)
        index = int(hashes.searchsorted(key_hash))
        return int(self._events.values[index]) if hashes[index : index + 1].tobytes() == key_hash else None

    def add(self, key_hash: bytes, event: int) -> None:
        self._recent[key_hash] = event
        if len(self._recent) > _MIN_RECENT and len(self._recent) > len(self._hashes) // 8:
            hashes, events = self._recent_columns()
            merged = np.concatenate([self._hashes.values, hashes.values])
            order = np.argsort(merged, kind="stable")
            self._events = Column.of(np.concatenate([self._events.values, events.values])[order])
            self._hashes, self._recent = Column.of(merged[order]), {}

    def save(self) -> State:
        return {"sorted": [self._hashes, self._events], "recent": self._recent_columns()}

    def restore(self, state: State) -> None:
        (self._hashes, self._events), (hashes, events) = state["sorted"], state["recent"]
        # As strings, numpy would drop their trailing zero bytes.
        self._recent = dict(zip(hashes.values.view("V16").tolist(), events.values.tolist(), strict=True))

    def _recent_columns(self) -> tuple[Column, Column]:
        recent = self._recent
        return Column.of(np.array(list(recent), _HASH)), Column.of(np.array(list(recent.values()), np.int64))
