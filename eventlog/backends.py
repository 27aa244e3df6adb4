"""Choosing a backend by a store's address, and the few things that `Storage` leaves to each."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from itertools import groupby

from mnemolog.eventlog import checks
from mnemolog.eventlog.buckets.address import STORE_CLASSES, Address, checked_options
from mnemolog.eventlog.buckets.storage import BucketStorage
from mnemolog.eventlog.errors import InvalidInputError, IoError
from mnemolog.eventlog.storage import STAGING_PREFIX, LocalStorage, Storage


def storage_at(path: object, options: object = None) -> Storage:
    """`options` apply to a URL. A store in a folder may have them too, for a fork into a bucket."""
    location = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(location, str) or not location.strip() or "\0" in location:
        raise InvalidInputError(f"a store's path must name a folder or a URL, not {path!r:.60}")
    checks.string(location, "a store's path", checks.MAX_NAME_CHARS)
    if is_url(location):
        return BucketStorage(Address.parse(location, options))
    checked_options(options)
    if location.startswith(tuple(f"{scheme}:/" for scheme in STORE_CLASSES)):
        raise InvalidInputError("a store's URL needs two slashes; pass it as text, since Path drops one")
    if os.path.isfile(location):
        raise InvalidInputError(f"{location} is a file; a store is a folder")
    return LocalStorage(location)


def is_url(path: object) -> bool:
    return isinstance(path, str) and "://" in path


def within(storage: Storage, folder: str) -> Storage:
    """A folder of a store, as a place for another."""
    if isinstance(storage, BucketStorage):
        return storage.within(folder)
    return LocalStorage(f"{storage.location}/{folder}")


def file_sizes(storage: Storage) -> dict[str, int]:
    """Of every file of a store, by name."""
    if isinstance(storage, BucketStorage):
        return storage.sizes()
    sizes = {}
    for folder, _, names in os.walk(storage.location):
        for path in (os.path.join(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # another process is compacting
                sizes[os.path.relpath(path, storage.location)] = os.path.getsize(path)
    return sizes


def delete_files(storage: Storage, names: Iterable[str]) -> None:
    for folder, parts in groupby(sorted(name.rpartition("/") for name in names), lambda part: part[0]):
        storage.delete(folder, [name for _, _, name in parts])


def remove_folder(storage: Storage, folder: str) -> None:
    if isinstance(storage, BucketStorage):
        delete_files(storage, storage.sizes(folder))
        return
    try:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(f"{storage.location}/{folder}")
    except OSError as error:
        raise IoError(f"cannot remove {storage.location}/{folder}: {error.strerror or error}") from error


def remove_staging(storage: Storage) -> None:
    """What a fork or an import that was killed has left in a store."""
    for name in storage.list(""):
        if name.startswith(STAGING_PREFIX):
            remove_folder(storage, name)


def require_erasable(storage: Storage) -> None:
    """Before a purge: a bucket's versioning may have been turned on since the store was opened."""
    if isinstance(storage, BucketStorage):
        storage.require_suitable()
