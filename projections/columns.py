"""Growable columns, from which the projections are built in place of an object for each row."""

import functools
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, ClassVar, Generic, Self, SupportsIndex, TypeVar, overload

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pydantic_core import from_json

from mnemolog.eventlog.bulk import to_json
from mnemolog.projections import pages

Array = NDArray[Any]
Mask = NDArray[np.bool_]
State = dict[str, Any]  # JSON values, with columns among them
ABSENT = -1
NO_OFFSETS = np.zeros(1, np.int64)
_FIRST_BYTES = 192
_SHARED_ROWS = 256
_MIN_RECENT = 256
_MAX_KEPT_LABELS = 50_000

T = TypeVar("T", bound=Hashable)
V = TypeVar("V")


class Column:
    """A numpy array that takes appends in amortised constant time. Rows may be vectors of `width`.

    `values` is a view, valid until the next append. Only a `changing` column may have rows written again:
    a snapshot reads the others while the scope goes on, and stores each row once.
    """

    __slots__ = ("_buffer", "blocks", "changing", "values")

    def __init__(self, dtype: type | np.dtype[Any], width: int | None = None, changing: bool = False) -> None:
        self.values = self._buffer = _empty(dtype, width)
        self.changing = changing
        self.blocks: Sequence[Any] = ()  # where the latest snapshot has it

    @classmethod
    def of(cls, values: Array) -> Self:
        """A column that takes over the array, or a copy of it that can be mapped."""
        column = cls(values.dtype, *values.shape[1:])
        if values.nbytes < pages.MAPPABLE_BYTES:
            column.values = column._buffer = values
        else:
            column.extend(values)
        return column

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: Sequence[Any] | Array) -> None:
        count, start = len(values), len(self.values)
        if count == 1 and start < len(buffer := self._buffer):  # as after most commits
            buffer[start], self.values = values[0], buffer[: start + 1]
        elif count:
            self.grow(count)[:] = values

    def pad(self, size: int, fill: ArrayLike) -> None:
        """Append `fill` until there are `size` rows."""
        if size > len(self.values):
            self.grow(size - len(self.values))[:] = fill

    def pad_alike(self, size: int, fill: int) -> None:
        """As `pad`, where every row so far is `fill` too. Small scopes then share one array."""
        if size <= _SHARED_ROWS and not len(self._buffer):
            self.values = _filled(self.values.dtype, size, fill)
        else:
            self.pad(size, fill)

    def grow(self, count: int) -> Array:
        """Append `count` rows, and return them for the caller to fill."""
        start = len(self.values)
        if (size := start + count) > len(self._buffer):
            self._enlarge(size)
        self.values = self._buffer if size == len(self._buffer) else self._buffer[:size]
        return self.values[start:]

    def take_over(self, other: "Column") -> None:
        self._buffer, self.values, self.blocks = other._buffer, other.values, other.blocks

    def _enlarge(self, size: int) -> None:
        old = self.values
        row_bytes = old.itemsize * (old.shape[1] if old.ndim > 1 else 1)
        if size * row_bytes >= pages.MAPPABLE_BYTES:
            room = 3 * size  # pages that are never touched cost nothing
        elif not len(old) or old is NO_OFFSETS:
            room = size  # a scope that is loaded to be read may never grow
        else:
            spare = size // (2 if row_bytes < _FIRST_BYTES else 6)  # signatures are most of a small scope
            room = max(size + spare, min(_FIRST_BYTES // row_bytes, 32))
        self._buffer = pages.allocate((room, *old.shape[1:]), old.dtype)
        if len(old):
            self._buffer[: len(old)] = old


@functools.cache
def _empty(dtype: Any, width: int | None) -> Array:
    return np.empty((0,) if width is None else (0, width), dtype)


@functools.cache
def _filled(dtype: Any, size: int, fill: int) -> Array:
    return np.full(size, fill, dtype)


class Saved:
    """What a snapshot keeps.

    `saved` names the attributes: columns, JSON values, signature tables, or more of these.
    """

    __slots__ = ()
    saved: ClassVar[tuple[str, ...]] = ()

    def save(self) -> State:
        state = {}
        for name in self.saved:
            if isinstance(part := getattr(self, name), Saved):
                state[name] = part.save()
            else:
                state[name] = part.columns() if hasattr(part, "columns") else part
        return state

    def restore(self, state: State) -> None:
        """Into a new object."""
        for name in self.saved:
            if isinstance(part := getattr(self, name), Saved):
                part.restore(state[name])
            elif hasattr(part, "columns"):
                for key, column in part.columns().items():
                    column.take_over(state[name][key])
            else:
                setattr(self, name, state[name])


class Strings(Saved):
    """Strings held end to end as UTF-8."""

    __slots__ = saved = ("_bytes", "_offsets")

    def __init__(self) -> None:
        self._bytes = Column(np.uint8)
        self._offsets = Column.of(NO_OFFSETS)

    def __len__(self) -> int:
        return len(self._offsets.values) - 1

    def __getitem__(self, row: int) -> str:
        offsets = self._offsets.values
        start, end = offsets.item(row), offsets.item(row + 1)
        return self._bytes.values[start:end].tobytes().decode() if start < end else ""

    @property
    def raw(self) -> tuple[Array, Array]:
        """The bytes, and where each string starts in them."""
        return self._bytes.values, self._offsets.values

    def extend(self, strings: Iterable[str]) -> None:
        encoded = list(map(str.encode, strings))
        self._offsets.extend(list(accumulate(map(len, encoded), initial=len(self._bytes.values)))[1:])
        if joined := b"".join(encoded):
            self._bytes.grow(len(joined)).data[:] = joined

    def distinct_between(self, start: int, end: int) -> tuple[list[str], Array]:
        """The different strings in these rows, and each row's place among them."""
        buffers = [None, pa.py_buffer(self._offsets.values), pa.py_buffer(self._bytes.values)]
        coded = pa.Array.from_buffers(pa.large_string(), len(self), buffers)[start:end].dictionary_encode()
        return coded.dictionary.to_pylist(), np.from_dlpack(coded.indices)  # `to_numpy` imports pandas

    def between(self, start: int, end: int) -> list[str]:
        offsets = self._offsets.values[start : end + 1].tolist()
        first = offsets[0]
        data = self._bytes.values[first : offsets[-1]].tobytes()
        return [data[low - first : high - first].decode() for low, high in pairwise(offsets)]


class Packed(Saved, Sequence[V]):
    """A list that takes appends. A snapshot packs its objects as text, and each is unpacked when used."""

    __slots__ = ("_items", "_pack", "_strings", "_unpack")

    def __init__(self, pack: Callable[[V], str], unpack: Callable[[str], V]) -> None:
        self._pack, self._unpack = pack, unpack
        self._items: list[Any] = []  # None where it is packed
        self._strings = _NO_STRINGS

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, row: SupportsIndex) -> V: ...
    @overload
    def __getitem__(self, row: slice) -> list[V]: ...
    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return list(map(self.peek, range(*row.indices(len(self._items)))))
        if (item := self._items[row]) is None:
            item = self._items[row] = self._unpack(self._strings[row % len(self._items)])
        return item

    def __iter__(self) -> Iterator[V]:
        return map(self.peek, range(len(self._items)))

    def peek(self, row: int) -> V:
        """Read an item without caching it, for a pass over many."""
        item: V | None = self._items[row]
        return self._unpack(self._strings[row]) if item is None else item

    def append(self, item: V) -> None:
        self._items.append(item)

    def save(self) -> State:
        if self._strings is _NO_STRINGS:
            self._strings = Strings()
        first = len(self._strings)
        self._strings.extend(map(self._pack, self._items[first:]))
        self._items[first:] = [None] * (len(self._items) - first)
        return self._strings.save()

    def restore(self, state: State) -> None:
        self._strings = Strings()
        self._strings.restore(state)
        self._items = [None] * len(self._strings)


_NO_STRINGS = Strings()


class Multimap(Saved):
    """Pairs of integers, found by their first. It is sorted when it is read, not on the write path."""

    __slots__ = ("_keys", "_pairs", "_recent", "_seen", "_values")
    saved = ("_pairs",)

    def __init__(self) -> None:
        self._pairs = Column(np.int64, 2)
        self._keys = self._values = _empty(np.int64, None)
        self._recent: dict[int, list[int]] = {}
        self._seen = 0

    def __len__(self) -> int:
        return len(self._pairs)

    def extend(self, pairs: Sequence[tuple[int, int]]) -> None:
        self._pairs.extend(pairs)

    def get(self, key: int) -> list[int]:
        """A key's values, in insertion order."""
        if self._seen < len(self._pairs):
            self._catch_up()
        found: list[int] = []
        if len(keys := self._keys):
            found = self._values[keys.searchsorted(key) : keys.searchsorted(key, "right")].tolist()
        return found + self._recent.get(key, [])

    def _catch_up(self) -> None:
        pairs = self._pairs.values
        if len(pairs) - len(self._keys) > max(_MIN_RECENT, len(self._keys) // 8):
            order = np.argsort(pairs[:, 0], kind="stable")
            self._keys, self._values, self._recent = pairs[order, 0], pairs[order, 1], {}
        else:
            for key, value in pairs[self._seen :].tolist():
                self._recent.setdefault(key, []).append(value)
        self._seen = len(pairs)


class Labels(Saved, Generic[T]):
    """Strings or tuples of them that repeat, such as sessions. Each is kept once; a row holds its code."""

    __slots__ = ("_by_hash", "_code_of", "_codes", "distinct")
    saved = ("_by_hash", "_codes", "distinct")

    def __init__(self) -> None:
        self.distinct: Packed[T] = Packed(to_json, _label)
        self._code_of: dict[T, int] = {}  # of those that are new, or were used lately
        self._by_hash = _NO_HASHES  # of those that are packed
        self._codes = Column(np.int32)

    def __len__(self) -> int:
        return len(self._codes.values)

    def __getitem__(self, row: int) -> T | None:
        code = self._codes.values.item(row)
        return None if code == ABSENT else self.distinct[code]

    @property
    def codes(self) -> Array:
        return self._codes.values

    def code(self, value: T | None) -> int | None:
        if value is None:
            return ABSENT
        code = self._code_of.get(value)
        if code is None and len(self._by_hash):
            code = next(
                (one for one in self._by_hash.get(label_hash(value)) if self.distinct[one] == value), None
            )
            if code is not None:
                self._code_of[value] = code
        return code

    def extend(self, values: Iterable[T | None]) -> None:
        known = self._code_of
        codes = [ABSENT if one is None else known[one] if one in known else self.add(one) for one in values]
        if known or len(self.distinct):
            self._codes.extend(codes)
        else:
            self._codes.pad_alike(len(self._codes.values) + len(codes), ABSENT)

    def equal_to(self, value: T) -> Mask:
        code = self.code(value)
        return np.zeros(len(self), np.bool_) if code is None else np.equal(self.codes, code)

    def save(self) -> State:
        if self._by_hash is _NO_HASHES:
            self._by_hash = Multimap()
        first = len(self._by_hash)
        self._by_hash.extend(
            [(label_hash(value), code) for code, value in enumerate(self.distinct[first:], first)]
        )
        if len(self._code_of) > _MAX_KEPT_LABELS:
            self._code_of = {}
        return super().save()

    def restore(self, state: State) -> None:
        self._by_hash = Multimap()
        super().restore(state)

    def add(self, value: Any) -> int:
        """The code of a value, which may be new. No row is added."""
        if (code := self.code(value)) is None:
            code = self._code_of[value] = len(self.distinct)
            self.distinct.append(value)
        return code


_NO_HASHES = Multimap()


def _label(packed: str) -> Any:
    value = from_json(packed)
    return tuple(value) if isinstance(value, list) else value


def label_hash(label: Any) -> int:
    return zlib.crc32((label if isinstance(label, str) else " ".join(label)).encode(errors="replace"))


def position(sorted_ids: Array, wanted: int) -> int | None:
    """Where an id stands in an ascending array, if it is there."""
    if len(sorted_ids) and sorted_ids.item(-1) == wanted:  # what was just stored is cited most
        return len(sorted_ids) - 1
    index = int(sorted_ids.searchsorted(wanted))
    return index if index < len(sorted_ids) and sorted_ids.item(index) == wanted else None


def present(rows: Array) -> Array:
    kept: Array = rows[rows != ABSENT]
    return kept


def positions(sorted_ids: Array, wanted: ArrayLike) -> Array:
    """As `position` for many ids, with ABSENT for those that are not there."""
    if isinstance(wanted, list) and len(wanted) == 1 and isinstance(wanted[0], int):  # as after most commits
        found = position(sorted_ids, wanted[0])
        return np.array([ABSENT if found is None else found], np.int64)
    ids = np.asarray(wanted, np.int64)
    if not len(sorted_ids):
        return np.full(ids.shape, ABSENT, np.int64)
    places = sorted_ids.searchsorted(ids)
    return np.where(sorted_ids.take(places, mode="clip") == ids, places, ABSENT)
