"""Where a store's files live. The log needs three guarantees from a backend:

1. `create` is atomic and exclusive: of all who race for a name, one wins, and no reader sees part
   of a file.
2. When `create` returns, the file under that name is durable, whoever wrote it.
3. `read` and `list` see every `create` and `delete` that has returned.

Files never change once created. Names are relative to the store and separated by `/`.
"""

import contextlib
import fcntl
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn, Protocol

from mnemolog.eventlog.errors import CommitUnknownError, InvalidInputError, IoError

TEMPORARY_PREFIX = ".tmp-"
STAGING_PREFIX = f"{TEMPORARY_PREFIX}copy-"  # of the folder in which a fork or an import is built
READ_ONLY = "this handle shows the past and is read-only; to write from there, fork the store at it"
OPENED_READ_ONLY = "the store was opened with read_only=True; open it without that to write"
_CREATE_ATTEMPTS = 20
_TURN_WAIT_SECONDS = 2.0
_TURN_POLL_SECONDS = 0.0002


class Storage(Protocol):
    @property
    def location(self) -> str:
        """The store's address, for messages and for opening it elsewhere."""

    def create(self, name: str, data: bytes) -> bool:
        """Write a file unless its name is taken, and say whether this call wrote it.

        Raises `CommitUnknownError` if the file may exist, another `StorageError` if it does not.
        """

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes | None:
        """A file's bytes, or a range of them. None if there is no such file."""

    def list(self, folder: str) -> list[str]:
        """The names directly in a folder, unfinished writes included. Empty if it is absent."""

    def delete(self, folder: str, names: Sequence[str]) -> None:
        """Remove files durably. A name that is already gone is no error."""

    def sync(self, folder: str) -> None:
        """Make durable every file that can be seen in a folder, even if its writer died in `create`."""

    def turn(self, folder: str) -> contextlib.AbstractContextManager[None]:
        """Ask other writers to hold off, so that a fast one does not starve a slow one.

        This is courtesy only. It may do nothing, and safety never rests on it.
        """


class LocalStorage:
    """A folder on a file system that has hard links."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        self._stalled: set[str] = set()

    @property
    def location(self) -> str:
        return self._root

    def create(self, name: str, data: bytes) -> bool:
        path = f"{self._root}/{name}"
        with _reporting("write", path):
            created = _link_new(path, data)
        try:
            _sync_folder(os.path.dirname(path))
        except OSError as error:
            raise CommitUnknownError(f"cannot make {path} durable: {error.strerror}") from error
        return created

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes | None:
        path = f"{self._root}/{name}"
        try:
            with open(path, "rb") as file:
                file.seek(start)
                return file.read(length)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise _refused("read", path, error) from error

    def list(self, folder: str) -> list[str]:
        path = f"{self._root}/{folder}"
        try:
            return os.listdir(path)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise _refused("list", path, error) from error

    def delete(self, folder: str, names: Sequence[str]) -> None:
        if not names:
            return
        with _reporting("delete from", f"{self._root}/{folder}"):
            for name in names:
                Path(self._root, folder, name).unlink(missing_ok=True)
        self.sync(folder)

    def sync(self, folder: str) -> None:
        path = f"{self._root}/{folder}"
        with _reporting("sync", path), contextlib.suppress(FileNotFoundError):
            _sync_folder(path)

    @contextlib.contextmanager
    def turn(self, folder: str) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # no folder yet, or a file system without locks
                descriptor = os.open(f"{self._root}/{folder}", os.O_RDONLY)
                stack.callback(os.close, descriptor)
                # A holder that outlasts the wait may be frozen: don't wait for it a second time.
                if _lock(descriptor, 0 if folder in self._stalled else _TURN_WAIT_SECONDS):
                    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                    self._stalled.discard(folder)
                else:
                    self._stalled.add(folder)
            yield


class ReadOnlyStorage:
    """A writer is stopped, with `refusal`, when it asks for its turn: before it decides anything."""

    def __init__(self, storage: Storage, refusal: str = READ_ONLY) -> None:
        self._storage, self._refusal = underlying(storage), refusal

    @property
    def location(self) -> str:
        return self._storage.location

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes | None:
        return self._storage.read(name, start, length)

    def list(self, folder: str) -> list[str]:
        return self._storage.list(folder)

    def create(self, name: str, data: bytes) -> NoReturn:
        self.turn(name)

    def delete(self, folder: str, names: Sequence[str]) -> NoReturn:
        self.turn(folder)

    def sync(self, folder: str) -> NoReturn:
        self.turn(folder)

    def turn(self, folder: str) -> NoReturn:
        raise InvalidInputError(self._refusal)


def underlying(storage: Storage) -> Storage:
    """The backend itself, for a read that only it offers."""
    return storage._storage if isinstance(storage, ReadOnlyStorage) else storage


def _lock(descriptor: int, wait_seconds: float) -> bool:
    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_TURN_POLL_SECONDS)
        else:
            return True


def _link_new(path: str, data: bytes) -> bool:
    folder = os.path.dirname(path)
    for _ in range(_CREATE_ATTEMPTS):
        temporary = f"{folder}/{TEMPORARY_PREFIX}{secrets.token_hex(8)}"
        try:
            with open(temporary, "xb") as file:
                file.write(data)
                file.flush()
                _sync(file.fileno())
            os.link(temporary, path)
        except FileExistsError:
            return False
        except FileNotFoundError:
            # The folder is new, or a sweep took our temporary file for a dead writer's.
            _make_folder(folder)
        else:
            return True
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
    raise IoError(f"cannot write {path}: its temporary file keeps being removed")


def _make_folder(folder: str) -> None:
    if os.path.isdir(folder):
        return
    parent = os.path.dirname(folder)
    _make_folder(parent)
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder)
    _sync_folder(parent)


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves the data in the drive's cache
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def _refused(action: str, path: str, error: OSError) -> IoError:
    return IoError(f"cannot {action} {path}: {error.strerror or error}")


@contextlib.contextmanager
def _reporting(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refused(action, path, error) from error
