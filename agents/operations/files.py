"""The files that an operator names: certificates, keys, exports and forks. None may lie in the store."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from mnemolog.eventlog.checks import path_of as path_of
from mnemolog.eventlog.errors import InvalidInputError, IoError
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, LocalStorage
from mnemolog.eventlog.store import Store
from mnemolog.operations.proof import verifier

FilePath = str | os.PathLike[str]
PRIVATE, PUBLIC = 0o600, 0o666


def outside(store: Store, path: object, name: str) -> Path:
    checked = path_of(path, name)
    if Path(os.path.realpath(checked)).is_relative_to(os.path.realpath(store.storage.location)):
        raise InvalidInputError(f"{name} must lie outside the store, and {checked} is inside it")
    return checked


def unused(path: object, name: str) -> Path:
    if os.path.lexists(checked := path_of(path, name)):
        raise InvalidInputError(f"{checked} exists, and {name} is never overwritten")
    return checked


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is not a JSON object, or gives a field twice."""
    with reading(path) as file:
        data = file.read()
    try:
        document = verifier.parse(data)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


@contextlib.contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IoError(f"cannot write {path}: {error.strerror or error}") from error


@contextlib.contextmanager
def writing(path: Path, mode: int, replace: bool = True) -> Iterator[BinaryIO]:
    """The file appears whole and durable, or not at all."""
    with reporting(path):
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"{path} is not a regular file; name a file to write")
        temporary = path.parent / f"{TEMPORARY_PREFIX}{secrets.token_hex(8)}"
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            (os.replace if replace else os.link)(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
    LocalStorage(path.parent).sync("")
