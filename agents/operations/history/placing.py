"""Putting a store that was built aside in its place. On disk that is a rename.

A bucket has no rename. There the files are copied and the header goes last, so that a copy which is cut
short never opens as a store.
"""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from mnemolog.eventlog import backends
from mnemolog.eventlog.errors import CommitUnknownError, StorageError
from mnemolog.eventlog.storage import STAGING_PREFIX, LocalStorage, Storage
from mnemolog.eventlog.store import HEADER, Store
from mnemolog.operations import files


@contextlib.contextmanager
def staging(target: Storage) -> Iterator[Storage]:
    """A place inside the target, where its purges reach whatever a killed process leaves."""
    folder = f"{STAGING_PREFIX}{secrets.token_hex(8)}"
    backends.remove_staging(target)
    backends.require_erasable(target)
    if isinstance(target, LocalStorage):
        with files.reporting(Path(target.location)):
            Path(target.location, folder).mkdir(parents=True)
    try:
        yield backends.within(target, folder)
    finally:
        with contextlib.suppress(StorageError):
            backends.remove_folder(target, folder)
    target.sync("")
    target.sync("..")


def move(staged: Storage, target: Storage) -> None:
    """Into a target that has no store."""
    if isinstance(target, LocalStorage):
        with files.reporting(Path(target.location)):
            os.rename(f"{staged.location}/log", f"{target.location}/log")
    else:
        _copy(staged, target)


def swap(staged: Storage, target: Storage, require_empty: Callable[[Store], None]) -> None:
    """Replace an empty store. Another process may have written meanwhile, so it is checked again."""
    replaced = backends.within(staged, "replaced")
    if isinstance(target, LocalStorage):
        with files.reporting(Path(target.location)):
            os.mkdir(replaced.location)
        move(target, replaced)
        try:
            require_empty(Store(replaced))
            move(staged, target)
        except BaseException:
            move(replaced, target)
            raise
        return
    names = _copy(target, replaced)
    require_empty(Store(replaced))
    try:
        target.delete("log", [Path(HEADER).name])
        backends.delete_files(target, names)
        _copy(staged, target)
    except BaseException:
        with contextlib.suppress(StorageError):
            if target.read(HEADER) is None:
                backends.delete_files(target, names)
                _copy(replaced, target, alone=False)
        raise


def _log_files(storage: Storage) -> list[str]:
    return sorted(name for name in backends.file_sizes(storage) if name.startswith("log/") and name != HEADER)


def _copy(source: Storage, target: Storage, alone: bool = True) -> list[str]:
    """Copy all the files or, if the target can still be reached, none. Returns their names."""
    names = _log_files(source)
    written: list[str] = []
    try:
        for name in (*names, HEADER):
            if (data := source.read(name)) is None:
                raise StorageError(f"{source.location}/{name} was removed while it was being copied")
            written.append(name)
            joined = alone and name == HEADER and _log_files(target) != names
            if joined or not target.create(name, data):
                written.pop()
                raise StorageError(f"another process is writing to {target.location}; the copy was discarded")
    except BaseException as error:
        # With its header the copy is a store, which may be in use already.
        if not (HEADER in written and isinstance(error, CommitUnknownError | KeyboardInterrupt)):
            with contextlib.suppress(StorageError):
                backends.delete_files(target, written)
        raise
    return written
