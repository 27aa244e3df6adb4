"""Results as JSON. Each schema is made from the dataclass that the library returns."""

import dataclasses
import functools
import operator
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, create_model

from mnemolog import HV, AttentionTrace, MultimodalSignatures

T = TypeVar("T")
_NOT_SENT = {HV, MultimodalSignatures, AttentionTrace, NoneType}  # a field of one of these types is left out


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """Part of a list. Pass `next_offset` as `offset` for the next part; it is null at the end."""

    items: list[T]
    total: int
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Created:
    """The id of what was stored."""

    id: int


@dataclass(frozen=True, slots=True)
class Done:
    """The change is stored."""

    ok: bool = True


@functools.cache
def model_of(kind: Any) -> type[BaseModel]:
    """The model that reads an instance of a dataclass, or of a generic one such as `Page[Fact]`."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    bound = dict(zip(getattr(origin, "__parameters__", ()), arguments, strict=True))
    hints = typing.get_type_hints(origin)
    fields: dict[str, Any] = {
        field.name: (_sent_as(hint, bound), ...)
        for field in dataclasses.fields(origin)
        if not _NOT_SENT.issuperset(_choices(hint := hints[field.name]))
    }
    config = ConfigDict(from_attributes=True)
    return create_model(_name(kind), __config__=config, __doc__=origin.__doc__, **fields)


def to_json(result: object, kind: Any) -> bytes:
    model = model_of(kind)
    return model.__pydantic_serializer__.to_json(model.model_validate(result))


def _name(kind: Any) -> str:
    """`Page[Fact]` is FactPage."""
    return "Name" if kind is str else "".join([*map(_name, get_args(kind)), kind.__name__])


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _sent_as(hint: Any, bound: Mapping[Any, Any]) -> Any:
    hint = bound.get(hint, hint) if isinstance(hint, TypeVar) else hint
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        # Some fields take a date, or text, for more than they ever give back.
        records = any(map(dataclasses.is_dataclass, arguments))
        narrowed = {date, str} if date in arguments and datetime in arguments else {str} if records else set()
        return functools.reduce(
            operator.or_, (_sent_as(one, bound) for one in arguments if one not in narrowed)
        )
    if dataclasses.is_dataclass(origin or hint):
        return model_of(origin[tuple(bound.get(one, one) for one in arguments)] if origin else hint)
    if origin in (list, tuple, dict, Sequence):
        parts = tuple(_sent_as(one, bound) for one in arguments)
        return (list if origin is Sequence else origin)[parts]
    return hint
