"""A scope's folder of snapshot files, and how a purge keeps content from coming back into it.

A writer may hold content that a purge in another process is about to erase. So it first shows itself in
the folder, then checks that no purge has started, and only then writes. The purge logs its start, and
then empties the folder. One of the two must see the other:

- On a file system the writer shows itself by opening the empty file. If the purge unlinks that, the
  bytes go to a file that no longer has a name, however long the writer was frozen.
- On object storage it leaves a marker, which the purge waits for. A writer that outlasts the wait
  checks again after each file, and takes back what it wrote.

Every name starts with the number of the scope's purges that its writer knew of.
"""

import contextlib
import os
import re
import secrets
import time
from collections.abc import Callable, Collection, Iterator

from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.storage import LocalStorage, Storage
from mnemolog.projections import pages
from mnemolog.projections.columns import Array

ROOT = "snapshots"
_HEAD = re.compile(r"\d+-(\d{12})-[0-9a-f]+\.head")
_MARKER = ".writing"
_WRITER_WAIT_SECONDS = 10.0
_WRITER_POLL_SECONDS = 0.05


class PurgeStartedError(Exception):
    """What was captured may hold content that is being erased."""


class Folder:
    """On any storage. Files are read into private memory."""

    def __init__(self, storage: Storage, name: str) -> None:
        self.storage, self.path = storage, f"{ROOT}/{name}"

    def names(self) -> set[str]:
        return {name for name in self.storage.list(self.path) if name.endswith((".block", ".head"))}

    def read(self, name: str) -> bytes | None:
        return self.storage.read(f"{self.path}/{name}")

    def delete(self, names: Collection[str]) -> None:
        self.storage.delete(self.path, sorted(names))

    @contextlib.contextmanager
    def writing(self, purges: int) -> Iterator[None]:
        marker = f"{purges}-{secrets.token_hex(8)}{_MARKER}"
        try:
            self.storage.create(f"{self.path}/{marker}", b"")
            yield
        finally:
            self.delete([marker])

    def write(self, name: str, data: Array, check: Callable[[], None]) -> None:
        """`check` raises if a purge has started. The caller then deletes what it wrote."""
        check()
        self.storage.create(f"{self.path}/{name}", data.tobytes())

    def fill(self, name: str, target: Array, offset: int, length: int) -> None:
        """Put a file's bytes at an offset of a column's. FileNotFoundError if it is gone or cut short."""
        data = self.read(name)
        if data is None or len(data) != length:
            raise FileNotFoundError(name)
        target[offset : offset + length].data[:] = data

    def release(self, name: str, target: Array, offset: int, length: int) -> None:
        """Free the private memory of a column's bytes that the file holds too, if that can be done."""

    def empty(self) -> None:
        """Call once a purge's start is in the control log."""
        deadline = time.monotonic() + _WRITER_WAIT_SECONDS
        while any(name.endswith(_MARKER) for name in self.storage.list(self.path)):
            if time.monotonic() >= deadline:
                break  # its writer is dead or frozen
            time.sleep(_WRITER_POLL_SECONDS)
        self.delete(self.storage.list(self.path))


class LocalFolder(Folder):
    """Files are mapped, and never synced: one that a crash has torn fails its checksum."""

    @property
    def _place(self) -> str:
        return f"{self.storage.location}/{self.path}"

    @contextlib.contextmanager
    def writing(self, purges: int) -> Iterator[None]:
        for folder in (os.path.dirname(self._place), self._place):  # but never a store that was removed
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder)
        with self.storage.turn(self.path):
            yield

    def write(self, name: str, data: Array, check: Callable[[], None]) -> None:
        with contextlib.suppress(FileNotFoundError):  # another writer may have begun the same block
            os.unlink(f"{self._place}/{name}")
        with open(f"{self._place}/{name}", "xb") as file:
            check()
            file.write(data.data)

    def fill(self, name: str, target: Array, offset: int, length: int) -> None:
        with open(f"{self._place}/{name}", "rb") as file:
            done = _map(file.fileno(), target, offset, length)
            file.seek(done)
            if file.readinto(target[offset + done : offset + length].data) != length - done:
                raise FileNotFoundError(name)

    def release(self, name: str, target: Array, offset: int, length: int) -> None:
        region = pages.region_of(target)
        if region is not None and region.mapped.get(offset, 0) < pages.whole_pages(length):
            with open(f"{self._place}/{name}", "rb") as file:
                # This is live state, and another writer may have put an unfinished file under the name.
                if file.read() == target[offset : offset + length].tobytes():
                    _map(file.fileno(), target, offset, length)


def _map(descriptor: int, target: Array, offset: int, length: int) -> int:
    """Returns how many bytes were mapped. To read a page past a file's end would kill the process."""
    region, whole = pages.region_of(target), pages.whole_pages(length)
    if region is None or not whole or os.fstat(descriptor).st_size != length:
        return 0
    try:
        pages.map_file(region, offset, descriptor, whole)
    except OSError:  # a file system without mmap
        return 0
    return whole


def folder_of(storage: Storage, scope_id: str, line: Line) -> Folder:
    name = f"{scope_id}@{line.tag}" if line.is_branch else scope_id
    return (LocalFolder if isinstance(storage, LocalStorage) else Folder)(storage, name)


def scopes_with_folders(storage: Storage, line: Line) -> set[str]:
    names = (name.partition("@") for name in storage.list(ROOT))
    return {scope_id for scope_id, _, tag in names if tag == line.tag}


def of_lines(storage: Storage, tags: Collection[str]) -> list[str]:
    """The paths of these lines' folders."""
    return [f"{ROOT}/{name}" for name in sorted(storage.list(ROOT)) if name.partition("@")[2] in tags]


def head_seq(name: str) -> int | None:
    """The sequence number of the last event in the snapshot with this head; None for any other file."""
    match = _HEAD.fullmatch(name)
    return int(match[1]) if match else None


def purges_known(name: str) -> int:
    """How many purges of its scope the writer of this file knew of."""
    first = name.partition("-")[0]
    return int(first) if first.isascii() and first.isdigit() else 0
