"""Where a table's signatures lie on the host: in adopted parts, such as mapped files, and a growing tail."""

from collections.abc import Sequence

import numpy as np

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import BYTES, PREFIX_WORDS, WORDS, Words
from mnemolog.projections.hdc.kernels import Part

_PREFIX_BYTES = 8 * PREFIX_WORDS
_SLOT_BYTES = BYTES + _PREFIX_BYTES + 4
_CACHE_LINE_BYTES = 64
_ALIGN_FROM_SLOTS = 64


def _allocate(capacity: int) -> Part:
    """The three arrays in one block, which keeps a small table small."""
    size = capacity * _SLOT_BYTES
    if capacity < _ALIGN_FROM_SLOTS:
        block, start = np.empty(size, np.uint8), 0
    else:  # numpy aligns to 16 bytes, so vector loads would straddle cache lines
        block = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
        start = -block.ctypes.data % _CACHE_LINE_BYTES
    return Part(
        np.ndarray((capacity, WORDS), np.uint64, block, start),
        np.ndarray((capacity, PREFIX_WORDS), np.uint64, block, start + capacity * BYTES),
        np.ndarray(capacity, np.int32, block, start + capacity * (BYTES + _PREFIX_BYTES)),
    )


_EMPTY = _allocate(0)


def _checked(part: Part) -> Part:
    """The loops check no bounds, so a wrong shape must not reach them."""
    for name, array in part._asdict().items():
        model = getattr(_EMPTY, name)
        shape = (len(part.signatures), *model.shape[1:])
        if array.shape != shape or array.dtype != model.dtype or not array.flags.c_contiguous:
            raise InvalidInputError(f"a table's {name} must be a contiguous {model.dtype} array of {shape}")
    return Part(*map(np.asarray, part))  # slicing an np.memmap is many times slower


def _cut(part: Part, start: int, end: int) -> Part:
    return Part(part.signatures[start:end], part.prefixes[start:end], part.labels[start:end])


class Slots:
    """The storing half of a `SignatureTable`. What it has handed out stays valid after an append."""

    __slots__ = ("_adopted", "_size", "_tail", "_tail_start")

    def __init__(self, adopted: Sequence[Part] = ()) -> None:
        self._adopted = tuple(part for part in map(_checked, adopted) if len(part.labels))
        self._size = self._tail_start = sum(len(part.labels) for part in self._adopted)
        self._tail = _EMPTY

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return len(self._tail.labels) * _SLOT_BYTES

    def parts(self) -> list[Part]:
        return [part for _, part in self.between(0, self._size)]

    def between(self, start: int, end: int) -> list[tuple[int, Part]]:
        """The pieces of a range of slots, each with the number of its first slot."""
        pieces, first, end = [], 0, min(end, self._size)
        for part in (*self._adopted, self._tail):
            low, high = max(start, first), min(end, first + len(part.labels))
            if low < high:
                pieces.append((low, _cut(part, low - first, high - first)))
            first += len(part.labels)
        return pieces

    def append(self, signatures: Words, labels: Array) -> None:
        tail, start = self._tail, self._size - self._tail_start
        end = start + len(signatures)
        if end > len(tail.labels):
            old, tail = _cut(tail, 0, start), _allocate(max(end, start + start // 2))
            tail.signatures[:start], tail.prefixes[:start], tail.labels[:start] = old
        tail.signatures[start:end] = signatures
        tail.prefixes[start:end] = signatures[:, :PREFIX_WORDS]
        tail.labels[start:end] = labels
        self._tail, self._size = tail, self._tail_start + end

    def read(self, start: int, end: int) -> Words:
        if start >= self._tail_start:
            return self._tail.signatures[start - self._tail_start : min(end, self._size) - self._tail_start]
        pieces = [part.signatures for _, part in self.between(start, end)]
        return pieces[0] if len(pieces) == 1 else np.concatenate([_EMPTY.signatures, *pieces])
