"""What keeps the cost of each event low when there are many."""

import contextlib
import functools
import gc
import json
import operator
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

_MANY = 1000


def json_writer(sort_keys: bool = False, default: Callable[[Any], Any] | None = None) -> Callable[[Any], str]:
    """Compact JSON, as `json.dumps` gives it.

    pydantic's writer is faster, but lets NaN through and spells some floats otherwise, which changes digests.
    """
    return reused(
        json.JSONEncoder(
            ensure_ascii=False,
            allow_nan=default is not None,
            sort_keys=sort_keys,
            separators=(",", ":"),
            default=default,
        )
    )


def reused(encoder: json.JSONEncoder) -> Callable[[Any], str]:
    """`encoder.encode` in half the time: that builds an encoder for each value."""
    try:
        chunks = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
            None,
            encoder.default,
            json.encoder.encode_basestring_ascii if encoder.ensure_ascii else json.encoder.encode_basestring,
            None,
            encoder.key_separator,
            encoder.item_separator,
            encoder.sort_keys,
            False,
            encoder.allow_nan,
        )
    except (AttributeError, TypeError):  # it is no documented part of Python
        return encoder.encode
    return lambda value: "".join(chunks(value, 0))


to_json = json_writer()


@contextlib.contextmanager
def collector_paused(items: int = _MANY) -> Iterator[None]:
    """For making many small objects without cycles, which the collector would walk again and again."""
    pausing = items >= _MANY and gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()


class PickledAsFields:
    """For a dataclass with slots, whose own way of pickling takes several times as long."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        kind: Any = type(self)
        return kind, _values_of(kind)(self)


@functools.cache
def _values_of(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    names = [part.name for part in fields(kind)]
    if len(names) > 1:
        return operator.attrgetter(*names)
    return lambda record: tuple(getattr(record, name) for name in names)
