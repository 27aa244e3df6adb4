"""A table's copy on the device."""

import contextlib
import weakref
from types import ModuleType

import numpy as np

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.hdc.bits import PREFIX_WORDS, WORDS, Words
from mnemolog.projections.hdc.cuda.gpu import DeviceArray, Scratch

_UPLOAD_ROWS = 1 << 16


def _wipe(arrays: list[DeviceArray]) -> None:
    with contextlib.suppress(RuntimeError):  # a device that has failed can't be written to
        for array in arrays:
            array.fill(0)
    arrays.clear()


class Mirror:
    """Each slot has a row here, which is zero until a call allows its label, and again once it is evicted.

    So a signature that was unlearned before its scope was loaded never reaches the device.
    """

    def __init__(self, cupy: ModuleType) -> None:
        self._cupy = cupy
        self._arrays: list[DeviceArray] = []
        self._absent = np.zeros(0, np.int64)  # ascending
        self.size = 0
        weakref.finalize(self, _wipe, self._arrays).atexit = False

    @property
    def whole(self) -> DeviceArray:
        return self._arrays[0]

    @property
    def prefixes(self) -> DeviceArray:
        return self._arrays[1]

    @property
    def labels(self) -> DeviceArray:
        return self._arrays[2]

    def catch_up(self, scratch: Scratch, signatures: Words, labels: Array, allowed: Mask | None) -> None:
        """Copy the allowed signatures that are not here yet."""
        if not self._arrays or len(labels) > len(self.labels):
            self._grow(len(labels) + len(labels) // 4)
        if len(labels) > self.size:
            self.labels[self.size : len(labels)] = scratch.upload(labels[self.size :], np.int32)
            self._absent = np.concatenate([self._absent, np.arange(self.size, len(labels))])
            self.size = len(labels)
        wanted = self._absent if allowed is None else self._absent[allowed[labels[self._absent]]]
        if not len(wanted):
            return
        for start in range(0, len(wanted), _UPLOAD_ROWS):
            slots = wanted[start : start + _UPLOAD_ROWS]
            staged, places = scratch.upload(signatures[slots], np.uint64), scratch.upload(slots, np.int64)
            try:
                self.whole[places] = staged
                self.prefixes[places] = staged[:, :PREFIX_WORDS]
            finally:
                staged.fill(0)
        self._absent = np.setdiff1d(self._absent, wanted, assume_unique=True)

    def evict(self, scratch: Scratch, labels: Array, alive: Mask) -> None:
        dead = np.flatnonzero(~alive[labels[: self.size]])
        if len(dead):
            self._absent, places = np.union1d(self._absent, dead), scratch.upload(dead, np.int64)
            self.whole[places] = 0
            self.prefixes[places] = 0

    def _grow(self, capacity: int) -> None:
        # The old arrays go first: the device may not hold both, and the host has every row.
        _wipe(self._arrays)
        self._cupy.get_default_memory_pool().free_all_blocks()
        self._absent, self.size = np.zeros(0, np.int64), 0
        shapes = ((capacity, WORDS), np.uint64), ((capacity, PREFIX_WORDS), np.uint64), (capacity, np.int32)
        self._arrays.extend([self._cupy.zeros(*shape) for shape in shapes])
