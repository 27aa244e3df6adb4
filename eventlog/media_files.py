"""The files that hold media. They lie beside the logs, so that no scope's load or compaction reads them.

A file has a random key, and is stored in parts of 8 MiB under `log/media/SCOPE/`. It is written before the
event that gives its key, size and hash. Meanwhile a marker in `log/media/pending/` says where to look for
what a writer that dies leaves behind.
"""

from __future__ import annotations

import functools
import hashlib
import io
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.rows import Row, partition_of
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, Storage

PART_BYTES = 8 << 20
_ROOT = "log/media"
_PENDING = f"{_ROOT}/pending"
_SCOPE, _KEY = r"[0-9]{4}-[0-9a-f]{24}", r"[0-9a-f]{32}"
PART_NAME = re.compile(rf"{_ROOT}/{_SCOPE}/{_KEY}\.[0-9]{{1,9}}")

Sink = Callable[[str, bytes], object]  # takes a part's name and content


@dataclass(frozen=True, slots=True)
class StoredFile:
    storage: Storage
    scope_id: str
    key: str
    size: int
    sha256: str

    @classmethod
    def of(cls, storage: Storage, scope_id: str, event: events.MediaAttached) -> StoredFile | None:
        return None if event.file is None else cls(storage, scope_id, *event.file)

    @property
    def label(self) -> str:
        return f"{_ROOT}/{self.scope_id}/{self.key}"

    def parts(self) -> Iterator[tuple[str, bytes]]:
        """Raises at the end if they are not what was written."""
        digest = hashlib.sha256()
        for index in range(-(-self.size // PART_BYTES)):
            digest.update(data := self.part(index))
            yield f"{self.label}.{index}", data
        if digest.hexdigest() != self.sha256:
            raise DamagedLogError(f"{self.label}.* is damaged: it is not the media that was stored")

    def part(self, index: int) -> bytes:
        data = self.storage.read(name := f"{self.label}.{index}")
        if data is None or len(data) != min(PART_BYTES, self.size - index * PART_BYTES):
            raise DamagedLogError(f"{name}, a part of stored media, is missing or has another size")
        return data

    def require_whole(self) -> None:
        for _ in self.parts():
            pass

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Reader(self))


class _Reader(io.RawIOBase):
    def __init__(self, file: StoredFile) -> None:
        self._size, self._position = file.size, 0
        self._part = functools.lru_cache(2)(file.part)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise ValueError("a position before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        index, start = divmod(self._position, PART_BYTES)
        data = self._part(index)[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Upload:
    """The files of one write."""

    def __init__(self, storage: Storage, scope_id: str) -> None:
        self._storage, self._scope_id = storage, scope_id
        self._parts: dict[str, list[str]] = {}

    def add(self, source: BinaryIO) -> StoredFile:
        key, digest, size = secrets.token_hex(16), hashlib.sha256(), 0
        self._parts[key] = parts = list[str]()
        self._storage.create(f"{_PENDING}/{self._scope_id}.{key}", b"")
        while data := source.read(PART_BYTES):
            parts.append(f"{key}.{len(parts)}")
            self._storage.create(f"{_ROOT}/{self._scope_id}/{parts[-1]}", data)
            digest.update(data)
            size += len(data)
        return StoredFile(self._storage, self._scope_id, key, size, digest.hexdigest())

    def end(self, in_use: Collection[str] = ()) -> None:
        """Call only when it is known which of the keys an event names. The other files are deleted."""
        unused = [name for key, parts in self._parts.items() if key not in in_use for name in parts]
        self._storage.delete(f"{_ROOT}/{self._scope_id}", unused)
        unmark(self._storage, self._scope_id, self._parts)


def scopes_with_files(storage: Storage) -> list[str]:
    return [name for name in storage.list(_ROOT) if re.fullmatch(_SCOPE, name)]


def unfinished(storage: Storage) -> defaultdict[str, set[str]]:
    """The keys of the uploads that are under way or were cut short, by scope."""
    keys = defaultdict(set)
    for name in storage.list(_PENDING):
        if match := re.fullmatch(rf"({_SCOPE})\.({_KEY})", name):
            keys[match[1]].add(match[2])
    return keys


def listing(storage: Storage, scope_id: str) -> defaultdict[str, list[str]]:
    """The names in a scope's folder, by key. Unfinished writes have the key ""."""
    names = defaultdict(list)
    for name in storage.list(f"{_ROOT}/{scope_id}"):
        if name.startswith(TEMPORARY_PREFIX) or PART_NAME.fullmatch(f"{_ROOT}/{scope_id}/{name}"):
            names[name.partition(".")[0]].append(name)
    return names


def delete(storage: Storage, scope_id: str, names: list[str]) -> None:
    storage.delete(f"{_ROOT}/{scope_id}", names)


def unmark(storage: Storage, scope_id: str, keys: Iterable[str]) -> None:
    storage.delete(_PENDING, [f"{scope_id}.{key}" for key in keys])


def files_in(storage: Storage, rows: Iterable[Row]) -> dict[int, StoredFile]:
    """Those that the rows name, by the row's id. A video and its sound may name the same one."""
    attached = ((row, events.to_event(row)) for row in rows if row.kind == events.MediaAttached.kind)
    return {
        row.id: file
        for row, event in attached
        if isinstance(event, events.MediaAttached) and (file := StoredFile.of(storage, row.scope, event))
    }


class Inventory:
    """One partition's files against its events. Make it before the log is read: others may be writing."""

    def __init__(self, storage: Storage, partition: int) -> None:
        self._storage = storage
        scopes = [scope for scope in scopes_with_files(storage) if partition_of(scope) == partition]
        self._found = {(scope, key) for scope in scopes for key in listing(storage, scope) if key}
        for scope, keys in unfinished(storage).items() if scopes else ():
            self._found -= {(scope, key) for key in keys}
        self._named: dict[int, StoredFile] = {}

    def add(self, rows: Iterable[Row]) -> None:
        self._named.update(files_in(self._storage, rows))

    def damaged(self) -> dict[int, DamagedLogError]:
        """By the id of the event that names the file."""
        errors = {}
        for event, file in self._named.items():
            try:
                file.require_whole()
            except DamagedLogError as error:
                errors[event] = error
        return errors

    def strays(self) -> list[str]:
        """The files that no event names, and no writer is busy with."""
        unnamed = self._found - {(file.scope_id, file.key) for file in self._named.values()}
        return [f"{_ROOT}/{s}/{key}.*" for s, key in sorted(unnamed) if key in listing(self._storage, s)]


def moved(name: str, new_scope: Callable[[str], str]) -> str:
    """A part's name in a store where its scope has another id."""
    return re.sub(_SCOPE, lambda scope: new_scope(scope[0]), name, count=1)


def copy(storage: Storage, rows: Iterable[Row], sink: Sink, copied: set[str]) -> None:
    """Hand over the files that the rows name, unless their keys are among `copied`, which they join."""
    for file in files_in(storage, rows).values():
        if file.key not in copied:
            copied.add(file.key)
            for name, data in file.parts():
                sink(name, data)
