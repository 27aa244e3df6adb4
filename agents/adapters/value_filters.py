"""LangGraph's filters on an item's value. Unlike recall's they nest, and "5" counts as a number."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.search.filters import branches_of

_Compare = Callable[[Any, Any], Any]
_EQUALITIES: dict[str, _Compare] = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS: dict[str, _Compare] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}

# Only with the "$": without it, each is a field, which LangGraph may compare with a list or a dict.
_CONNECTIVES: dict[str, Callable[[Iterable[bool]], bool]] = {
    "$and": all,
    "$or": any,
    "$not": lambda passed: not any(passed),
}


@dataclass(frozen=True, slots=True)
class ValueFilter:
    fields: dict[str, Any]

    @classmethod
    def of(cls, given: object) -> "ValueFilter":
        """A wrong filter is refused here, whether or not there are items to try it on."""
        fields = checks.json_object(given, "the filter") or {}
        _check_filter(fields, 0)
        return cls(fields)

    def __call__(self, value: Mapping[str, Any]) -> bool:
        return all(_passes(value, name, wanted) for name, wanted in self.fields.items())


def _check_filter(fields: dict[str, Any], depth: int) -> None:
    for name, wanted in fields.items():
        if name in _CONNECTIVES:
            for branch in branches_of(name, wanted, depth):
                _check_filter(branch, depth + 1)
        elif name.startswith("$") and not (isinstance(wanted, dict) and _has_operators(wanted)):
            raise InvalidInputError(
                f"unknown operator {name!r:.60} in the filter; use $and, $or or $not. "
                'For a field of that name, give an operator: {"$eq": ...}'
            )
        else:
            _check(wanted)


def _passes(value: Mapping[str, Any], name: str, wanted: Any) -> bool:
    if name not in _CONNECTIVES:
        return _fits(value.get(name), wanted)
    return _CONNECTIVES[name](ValueFilter(branch)(value) for branch in branches_of(name, wanted, 0))


def _has_operators(wanted: dict[str, Any]) -> bool:
    return any(name.startswith("$") for name in wanted)


def _check(wanted: object) -> None:
    if isinstance(wanted, dict) and _has_operators(wanted):
        for name, operand in wanted.items():
            if name not in _EQUALITIES and name not in _ORDERINGS:
                known = ", ".join([*_EQUALITIES, *_ORDERINGS])
                raise InvalidInputError(f"unknown operator {name!r:.60} in the filter; use one of {known}")
            if name in _ORDERINGS and _number(operand) is None:
                raise InvalidInputError(f"{name} in the filter needs a number, not {operand!r:.60}")
    elif isinstance(wanted, dict | list):
        for part in wanted.values() if isinstance(wanted, dict) else wanted:
            _check(part)


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if _has_operators(wanted):
        return all(_holds(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and ValueFilter(wanted)(value)


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](value, operand))
    return (number := _number(value)) is not None and _ORDERINGS[name](number, _number(operand))


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
