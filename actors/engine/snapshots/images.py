"""A scope's saved state as files: one head, and blocks of the larger columns.

A block is named after its content, so the next snapshot shares all that has not changed, and costs about
as much as what is new. The head is written last: a checksum, one line of JSON, and the small columns.
Nothing in them is code, or names any.
"""

import functools
import json
import sys
import unicodedata
import zlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex
import Stemmer

from mnemolog import projections
from mnemolog.actors.engine.snapshots.folders import Folder
from mnemolog.eventlog import events
from mnemolog.projections import pages
from mnemolog.projections.columns import Array, Column, State
from mnemolog.projections.jit import in_slices

BLOCK_BYTES = 4 << 20  # a multiple of any page size
_INLINE_BYTES = 64 << 10
_CHECKSUM_BYTES = 32
_COLUMN = "$column"


class BadSnapshotError(Exception):
    """A snapshot is damaged, or belongs to another release or another log."""


class Block(NamedTuple):
    name: str
    length: int
    crc: int


class Image:
    """A state at one moment. Make it under the scope's lock; it needs none afterwards."""

    def __init__(self, state: State) -> None:
        self._columns: list[tuple[Column, Array]] = []
        self._state = json.dumps(state, default=self._take)

    @property
    def private_bytes(self) -> int:
        return sum(pages.private_bytes(column.values) for column, _ in self._columns)

    def write_blocks(self, folder: Folder, prefix: str, present: set[str], check: Callable[[], None]) -> None:
        """`present` has the names in the folder, and gets each new one before its file is written."""

        def stored(part: Array) -> Block:
            name = f"{prefix}{sha256(part.data).hexdigest()[:32]}.block"
            if name not in present or folder.read(name) != part.tobytes():
                folder.delete(present & {name})
                present.add(name)
                folder.write(name, part, check)
            return Block(name, len(part), zlib.crc32(part.data))

        for column, values in self._columns:
            data, blocks = _bytes_of(values), []
            earlier = {
                (index, block.length): block
                for index, block in enumerate(() if column.changing else column.blocks)
                if block.name in present and block.name.startswith(prefix)
            }
            for index, length in enumerate(_lengths(len(data)) if len(data) > _INLINE_BYTES else ()):
                start = index * BLOCK_BYTES
                blocks.append(earlier.get((index, length)) or stored(data[start : start + length]))
                if not column.changing:
                    folder.release(blocks[-1].name, data, start, length)
            column.blocks = blocks

    @property
    def block_names(self) -> set[str]:
        return {block.name for column, _ in self._columns for block in column.blocks}

    def head(self) -> Array:
        """Call after `write_blocks`."""
        columns = [
            (values.dtype.str, values.shape, column.changing, column.blocks)
            for column, values in self._columns
        ]
        line = json.dumps({"release": release(), "columns": columns, "state": self._state})
        inline = (_bytes_of(values).data for column, values in self._columns if not column.blocks)
        body = b"".join([line.encode(), b"\n", *inline])
        return np.frombuffer(sha256(body).digest() + body, np.uint8)

    def _take(self, column: Column) -> dict[str, int]:
        self._columns.append((column, column.values.copy() if column.changing else column.values))
        return {_COLUMN: len(self._columns) - 1}


def read(folder: Folder, head: str, accept: Callable[[State], None]) -> tuple[State, int]:
    """The state, with every byte checked, and the private memory that its columns take.

    `accept` sees it first, without its columns, and may raise.
    """
    data = folder.read(head) or b""
    if sha256(body := data[_CHECKSUM_BYTES:]).digest() != data[:_CHECKSUM_BYTES]:
        raise BadSnapshotError("its head is damaged")
    line, _, inline = body.partition(b"\n")
    fields = json.loads(line)
    if fields["release"] != release():
        raise BadSnapshotError("another release wrote it")
    accept(json.loads(fields["state"]))
    columns, wanted, used = [], [], 0
    for dtype, shape, changing, blocks in fields["columns"]:
        if np.dtype(dtype).kind not in "biufS":
            raise BadSnapshotError("a column is not of numbers or bytes")
        columns.append(column := Column(np.dtype(dtype), shape[1] if shape[1:] else None, changing))
        target, column.blocks = _bytes_of(column.grow(shape[0])), [Block(*block) for block in blocks]
        if not blocks:
            target.data[:], used = inline[used : used + len(target)], used + len(target)
        elif [block.length for block in column.blocks] != _lengths(len(target)):
            raise BadSnapshotError("a column's blocks do not make it up")
        wanted += [(block, target, index * BLOCK_BYTES) for index, block in enumerate(column.blocks)]

    def fill(first: int, last: int) -> None:
        for block, target, start in wanted[first:last]:
            folder.fill(block.name, target, start, block.length)
            if zlib.crc32(target[start : start + block.length].data) != block.crc:
                raise BadSnapshotError("a block is damaged")

    in_slices(fill, len(wanted), 4)
    state: State = json.loads(fields["state"], object_hook=lambda part: _column_or(part, columns))
    return state, sum(pages.private_bytes(column.values) for column in columns)


@functools.cache
def release() -> str:
    """Changes with anything that may change what is folded from a log: the code, the stemmer, Unicode."""
    versions = unicodedata.unidata_version, regex.__version__, Stemmer.version()
    digest = sha256(f"{sys.byteorder} {versions}".encode())
    root = Path(projections.__file__).parent
    for path in [*sorted(root.rglob("*.py")), Path(events.__file__), Path(__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _column_or(part: dict[str, Any], columns: list[Column]) -> Any:
    return columns[part[_COLUMN]] if _COLUMN in part else part


def _lengths(size: int) -> list[int]:
    return [min(BLOCK_BYTES, size - start) for start in range(0, size, BLOCK_BYTES)]


def _bytes_of(values: Array) -> Array:
    return values.reshape(-1).view(np.uint8)
