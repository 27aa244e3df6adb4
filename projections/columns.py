"""Growable columns, from which the projections are built in place of an object for each row."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
ABSENT = -1
_CACHE_LINE_BYTES = 64
_ALIGN_FROM_BYTES = 1 << 16

T = TypeVar("T", bound=Hashable)


class Column:
    """A numpy array that takes appends in amortised constant time. Rows may be vectors of `width`."""

    __slots__ = ("_buffer", "_size")

    def __init__(self, dtype: DTypeLike, width: int | None = None) -> None:
        self._buffer = np.empty((0,) if width is None else (0, width), dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> Array:
        """A writable view, valid until the next append."""
        return self._buffer[: self._size]

    def extend(self, values: Sequence[Any] | Array) -> None:
        if len(values):
            self.grow(len(values))[:] = values

    def pad(self, size: int, fill: ArrayLike) -> None:
        """Append `fill` until there are `size` rows."""
        if size > self._size:
            self.grow(size - self._size)[:] = fill

    def grow(self, count: int) -> Array:
        """Append `count` rows, and return them for the caller to fill."""
        start, end = self._size, self._size + count
        if end > len(self._buffer):
            buffer = _allocate((max(end, start + start // 2), *self._buffer.shape[1:]), self._buffer.dtype)
            buffer[:start] = self._buffer[:start]
            self._buffer = buffer
        self._size = end
        return self._buffer[start:end]


def _allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if size < _ALIGN_FROM_BYTES:
        return np.empty(shape, dtype)
    # numpy aligns to 16 bytes, so each 64-byte vector load would straddle two cache lines.
    raw = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


class Strings:
    """Strings held end to end as UTF-8."""

    __slots__ = ("_bytes", "_offsets")

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._offsets = Column(np.int64)
        self._offsets.extend([0])

    def __getitem__(self, row: int) -> str:
        offsets = self._offsets.values
        return self._bytes[offsets[row] : offsets[row + 1]].decode()

    @property
    def raw(self) -> tuple[bytearray, Array]:
        """The bytes, and where each string starts in them."""
        return self._bytes, self._offsets.values

    def extend(self, strings: Iterable[str]) -> None:
        encoded = [string.encode() for string in strings]
        self._offsets.extend(list(accumulate(map(len, encoded), initial=len(self._bytes)))[1:])
        self._bytes += b"".join(encoded)

    def between(self, start: int, end: int) -> list[str]:
        offsets = self._offsets.values[start : end + 1].tolist()
        return [self._bytes[offsets[i] : offsets[i + 1]].decode() for i in range(len(offsets) - 1)]


class Labels(Generic[T]):
    """Values that repeat, such as sessions: each is kept once, and a row holds its code."""

    __slots__ = ("_code_of", "_codes", "distinct")

    def __init__(self) -> None:
        self.distinct: list[T] = []
        self._code_of: dict[T | None, int] = {None: ABSENT}
        self._codes = Column(np.int32)

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, row: int) -> T | None:
        code = int(self.codes[row])
        return None if code == ABSENT else self.distinct[code]

    @property
    def codes(self) -> Array:
        return self._codes.values

    def code(self, value: T) -> int | None:
        return self._code_of.get(value)

    def extend(self, values: Iterable[T | None]) -> None:
        codes = []
        for value in values:
            code = self._code_of.get(value)
            if code is None and value is not None:
                code = self._code_of[value] = len(self.distinct)
                self.distinct.append(value)
            codes.append(code)
        self._codes.extend(codes)

    def equal_to(self, value: T) -> Mask:
        code = self.code(value)
        return np.zeros(len(self), np.bool_) if code is None else np.equal(self.codes, code)


def position(sorted_ids: Array, wanted: int) -> int | None:
    """Where an id stands in an ascending array, if it is there."""
    index = int(sorted_ids.searchsorted(wanted))
    return index if index < len(sorted_ids) and sorted_ids[index] == wanted else None


def present(rows: Array) -> Array:
    kept: Array = rows[rows != ABSENT]
    return kept


def positions(sorted_ids: Array, wanted: ArrayLike) -> Array:
    """As `position` for many ids, with ABSENT for those that are not there."""
    ids = np.asarray(wanted, np.int64)
    if not len(sorted_ids):
        return np.full(ids.shape, ABSENT, np.int64)
    found = np.minimum(sorted_ids.searchsorted(ids), len(sorted_ids) - 1)
    return np.where(sorted_ids[found] == ids, found, ABSENT)
