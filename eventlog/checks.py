"""What may enter the log, and the size limits. Each check returns the value in its stored form."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mnemolog.eventlog.bulk import to_json
from mnemolog.eventlog.credentials import without_url_credentials
from mnemolog.eventlog.errors import InvalidInputError

MAX_TEXT_CHARS = 8_000_000
MAX_NAME_CHARS = 65_536
MAX_JSON_CHARS = 1_000_000
MAX_JSON_DEPTH = 32
MAX_TRIPLES_CHARS = 16_000_000
MAX_BATCH_ITEMS = 1_000_000
MAX_BATCH_CHARS = 256_000_000
_MAX_ID = 2**63 - 1

E = TypeVar("E", bound=StrEnum)
T = TypeVar("T")


def text(value: object, name: str, limit: int = MAX_TEXT_CHARS) -> str:
    checked = string(value, name, limit)
    if not checked or checked.isspace():
        raise InvalidInputError(f"{name} is empty")
    return checked


def label(value: object, name: str) -> str:
    """A short text that names something: a source, a session, a subject."""
    return text(value, name, MAX_NAME_CHARS)


def optional_label(value: object, name: str) -> str | None:
    return None if value is None else text(value, name, MAX_NAME_CHARS)


def scope_name(value: object) -> str:
    """Any string will do, even an empty one or one that is not valid Unicode: it only ever gets hashed."""
    string(
        value.encode(errors="replace").decode() if isinstance(value, str) else value, "scope", MAX_TEXT_CHARS
    )
    return str.__str__(value)


def string(value: object, name: str, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be a string, not {type(value).__name__}")
    if len(value) > limit:
        raise InvalidInputError(f"{name} has {len(value):,} characters; the limit is {limit:,}")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise InvalidInputError(
                f"{name} is not valid Unicode: it has a lone surrogate at position {error.start}"
            ) from None
    return value if type(value) is str else str.__str__(value)


def path_of(path: object, name: str) -> Path:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text.strip() or "\0" in text or "://" in text:
        shown = without_url_credentials(repr(path))
        raise InvalidInputError(f"{name} must be a path on a file system, not {shown:.60}")
    string(text, name, MAX_NAME_CHARS)
    return Path(os.path.abspath(os.path.expanduser(text)))


def number(value: object, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidInputError(f"{name} must be a number, not {type(value).__name__}")
    try:
        checked = float(value)
    except OverflowError:
        checked = math.inf
    if not math.isfinite(checked):
        raise InvalidInputError(f"{name} must be a finite number, not {checked}")
    if not low <= checked <= high:
        raise InvalidInputError(f"{name} must be from {low:g} to {high:g}, not {checked:g}")
    return checked


def fraction(value: object, name: str) -> float:
    return number(value, name, 0, 1)


def integer(value: object, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InvalidInputError(f"{name} must be an integer, not {type(value).__name__}")
    if not low <= int(value) <= high:
        raise InvalidInputError(f"{name} must be from {low:,} to {high:,}")
    return int(value)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InvalidInputError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def member(value: object, name: str, kind: type[E]) -> E:
    """A member of an enum, or its name or value in any letter case."""
    for option in kind:
        if isinstance(value, str) and value.lower() in (option.value.lower(), option.name.lower()):
            return option
    raise InvalidInputError(f"{name} must be one of {', '.join(kind)}")


def instance(value: object, name: str, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidInputError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def identifier(value: object, name: str) -> int:
    return integer(value, name, 0, _MAX_ID)


def identifiers(values: object, name: str) -> tuple[int, ...]:
    """Distinct ids in the order given; None is none."""
    if values is None:
        return ()
    return tuple(dict.fromkeys(identifier(value, f"an id in {name}") for value in items(values, name)))


def items(values: object, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InvalidInputError(f"{name} must be a list, not {type(values).__name__}")
    taken = list(islice(values, MAX_BATCH_ITEMS + 1))
    if len(taken) > MAX_BATCH_ITEMS:
        raise InvalidInputError(f"{name} has more than {MAX_BATCH_ITEMS:,} items; send them in several calls")
    return taken


def bounded(values: Iterable[T], name: str, size: Callable[[T], int], limit: int = MAX_JSON_CHARS) -> list[T]:
    """The values, unless their sizes add up to more than the limit. None is read past that point."""
    taken, room = [], limit
    for value in values:
        if (room := room - size(value)) < 0:
            raise InvalidInputError(f"the size of {name} is over the limit of {limit:,} characters in all")
        taken.append(value)
    return taken


def labels(values: object, name: str, each: str) -> list[str]:
    """A list of labels that together are no larger than a JSON value may be."""
    return bounded((label(value, each) for value in items(values, name)), name, len)


def json_object(value: object, name: str) -> dict[str, Any] | None:
    """A private copy of a mapping of JSON values; None if there is nothing in it."""
    if value is None:
        return None
    if type(value) is dict and _is_plain(value):
        return dict(value) or None
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{name} must be a dict, not {type(value).__name__}")
    return json_value(value, name) or None


def _is_plain(fields: dict[Any, Any]) -> bool:
    """The usual metadata, which needs no closer look: a few short ASCII strings and small integers."""
    for part in (*fields.values(), *fields):
        if not (
            len(part) < 1000 and part.isascii()
            if type(part) is str
            else type(part) is int and abs(part) < _MAX_ID
        ):
            return False
    return len(fields) < 100 and int not in map(type, fields)


def json_value(value: object, name: str) -> Any:
    return _JsonCopier(name).copy(value, 0)


def json_as_stored(value: object, name: str) -> Any:
    """As `json_value`, for what may have come from a log. In format 1, a number counted as one character."""
    return _JsonCopier(name, count_digits=False).copy(value, 0)


def json_size(value: object) -> int:
    return 0 if value is None else len(to_json(value))


def json_chars(value: object) -> int:
    """How much of the limit on a JSON value this one takes."""
    copier = _JsonCopier("a value")
    copier.copy(value, 0)
    return MAX_JSON_CHARS - copier.room


class _JsonCopier:
    def __init__(self, name: str, count_digits: bool = True) -> None:
        self._name, self._count_digits = name, count_digits
        self.room = MAX_JSON_CHARS

    def copy(self, value: object, depth: int) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        self._take(1 + (len(value) if isinstance(value, str) else 0))
        if isinstance(value, str):
            return string(value, f"a string in {self._name}", MAX_JSON_CHARS)
        if value is None or isinstance(value, int | float):
            if value is not None and not isinstance(value, bool):
                checked = number(value, f"a number in {self._name}")
                value = int(value) if isinstance(value, int) else checked
            self._take(len(repr(value)) * self._count_digits)
            return value
        if depth >= MAX_JSON_DEPTH:
            raise InvalidInputError(f"{self._name} is nested more than {MAX_JSON_DEPTH} levels deep")
        if isinstance(value, list | tuple):
            return [self.copy(item, depth + 1) for item in value]
        if not isinstance(value, Mapping):
            raise InvalidInputError(f"{self._name} holds a {type(value).__name__}, which is not a JSON value")
        if not all(isinstance(key, str) for key in value):
            raise InvalidInputError(f"the keys of {self._name} must be strings")
        return {self.copy(key, depth): self.copy(item, depth + 1) for key, item in value.items()}

    def _take(self, chars: int) -> None:
        self.room -= chars
        if self.room < 0:
            raise InvalidInputError(f"{self._name} is larger than the limit of {MAX_JSON_CHARS:,} characters")
