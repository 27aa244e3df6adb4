"""Metadata filters: `{"topic": "food", "price": {"gte": 10, "lte": 20}}`. Every condition must hold."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from mnemolog.eventlog import checks
from mnemolog.eventlog.bulk import json_writer
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import ABSENT, Array, Column, Mask
from mnemolog.projections.episodes import Episodes
from mnemolog.projections.jit import kernel

_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("eq", "ne", *_ORDERINGS, "in", "nin", "contains", "exists")
_CACHED_KEYS = 32
_MANY_ROWS = 256
_ROWS_AT_ONCE = 32_768
_sorted_json = json_writer(sort_keys=True)


class Condition(NamedTuple):
    key: str
    operator: str
    operand: Any


def parse(filters: object) -> tuple[Condition, ...]:
    conditions = []
    for key, wanted in (checks.json_object(filters, "the metadata filter") or {}).items():
        if wanted == {}:
            raise InvalidInputError(
                f"the filter on {key!r} has no operator; use one of {', '.join(OPERATORS)}"
            )
        for name, operand in wanted.items() if isinstance(wanted, dict) else [("eq", wanted)]:
            conditions.append(_checked(Condition(key, name.removeprefix("$"), operand)))
    return tuple(conditions)


def _checked(condition: Condition) -> Condition:
    key, name, operand = condition
    if name not in OPERATORS:
        raise InvalidInputError(
            f"unknown operator {name!r} in the filter on {key!r}; use one of {', '.join(OPERATORS)}"
        )
    if name in _ORDERINGS and not (_is_number(operand) or isinstance(operand, str)):
        raise InvalidInputError(f"{name!r} in the filter on {key!r} needs a number or a string")
    if name in ("in", "nin") and not isinstance(operand, list):
        raise InvalidInputError(f"{name!r} in the filter on {key!r} needs a list")
    if name == "exists" and not isinstance(operand, bool):
        raise InvalidInputError(f"'exists' in the filter on {key!r} needs true or false")
    return condition


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _identity(value: Any) -> str:
    """Equal for equal JSON values: 5 and 5.0 are one, 1 and true are two."""
    return _sorted_json(_whole_numbers(value))


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


class MetadataRows(Protocol):
    def __len__(self) -> int: ...

    def metadata(self, row: int) -> dict[str, Any]: ...


class _KeyColumn:
    """One metadata key over all episodes. A condition is tested once for each distinct value."""

    def __init__(self) -> None:
        self.codes = Column(np.int32)
        self._code_of: dict[str, int] = {}
        self._values: list[Any] = []
        self._numbers = Column(np.float64)  # NaN where the value is no number

    def code(self, metadata: dict[str, Any], key: str) -> int:
        if key not in metadata:
            return ABSENT
        code = self._code_of.setdefault(_identity(metadata[key]), len(self._values))
        if code == len(self._values):
            self._values.append(metadata[key])
        return code

    def catch_up(self, episodes: MetadataRows, key: str) -> None:
        while isinstance(episodes, Episodes) and len(episodes) - (start := len(self.codes)) >= _MANY_ROWS:
            distinct, places = episodes.distinct_metadata(start, min(start + _ROWS_AT_ONCE, len(episodes)))
            self.codes.extend(np.array([self.code(metadata, key) for metadata in distinct])[places])
        rows = range(len(self.codes), len(episodes))
        self.codes.extend([self.code(episodes.metadata(row), key) for row in rows])
        added = self._values[len(self._numbers) :]
        self._numbers.extend([float(value) if _is_number(value) else np.nan for value in added])

    def matching(self, name: str, operand: Any) -> Mask:
        # One more place at the end, where the code of a missing key points.
        passing = np.zeros(len(self._values) + 1, np.bool_)
        if name == "exists":
            passing[:-1], passing[-1] = operand, not operand
        elif name == "contains":
            passing[:-1] = [_contains(value, operand) for value in self._values]
        elif name in _ORDERINGS:
            passing[:-1] = self._ordered(_ORDERINGS[name], operand)
        else:
            codes = (
                self._code_of.get(_identity(value)) for value in (operand if "in" in name else [operand])
            )
            passing[[code for code in codes if code is not None]] = True
            if name in ("ne", "nin"):
                passing = ~passing
        return _looked_up(passing, self.codes.values)

    def _ordered(self, compare: Callable[[Any, Any], Any], bound: str | float) -> Mask:
        if isinstance(bound, str):
            return np.array(
                [isinstance(value, str) and compare(value, bound) for value in self._values], np.bool_
            )
        passing: Mask = compare(self._numbers.values, float(bound))
        for code in np.flatnonzero(self._numbers.values == float(bound)):
            passing[code] = compare(self._values[code], bound)  # large integers can share one float
        return passing


@kernel
def _looked_up(passing: Array, codes: Array) -> Mask:
    """`passing[codes]`, without numpy's widening of every code first."""
    found = np.empty(len(codes), np.bool_)
    for row in range(len(codes)):
        found[row] = passing[codes[row]]
    return found


def _contains(value: Any, part: Any) -> bool:
    if isinstance(value, list):
        return _identity(part) in map(_identity, value)
    return isinstance(value, str) and isinstance(part, str) and part in value


class MetadataIndex:
    """Columns for the keys that were filtered on lately. Each is built once, then only extended."""

    __slots__ = ("_columns", "_episodes")

    def __init__(self, episodes: MetadataRows) -> None:
        self._episodes = episodes
        self._columns: dict[str, _KeyColumn] = {}

    def refresh(self, row: int) -> None:
        """Read a row again, whose metadata has changed."""
        for key, column in self._columns.items():
            if row < len(column.codes):
                column.codes.values[row] = column.code(self._episodes.metadata(row), key)

    def matching(self, condition: Condition) -> Mask:
        column = self._columns.pop(condition.key, None)
        self._columns[condition.key] = column = column or _KeyColumn()
        if len(self._columns) > _CACHED_KEYS:
            del self._columns[next(iter(self._columns))]
        column.catch_up(self._episodes, condition.key)
        return column.matching(condition.operator, condition.operand)
