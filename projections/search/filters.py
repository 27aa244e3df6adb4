"""Metadata filters: `{"topic": "food", "price": {"gte": 10, "lte": 20}}`. Every condition must hold.

`and`, `or` and `not` combine filters: `{"or": [{"topic": "food"}, {"not": {"price": 0}}]}`.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from mnemolog.eventlog import checks
from mnemolog.eventlog.bulk import json_writer
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import ABSENT, Array, Column, Mask
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.jit import kernel

_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("eq", "ne", *_ORDERINGS, "in", "nin", "contains", "exists")
CONNECTIVES = ("and", "or", "not")
MAX_NESTING = 8
MAX_GROUPED = 1000
_CACHED_KEYS = 32
_MANY_ROWS = 256
_ROWS_AT_ONCE = 32_768
_sorted_json = json_writer(sort_keys=True)


class Condition(NamedTuple):
    key: str
    operator: str
    operand: Any


class Group(NamedTuple):
    """Filters of which all ("and"), any ("or") or none ("not") must hold."""

    name: str  # as given, with or without its "$"
    branches: tuple["Filter", ...]


Filter = tuple[Condition | Group, ...]  # all must hold


def parse(filters: object) -> Filter:
    """A caller's filter, checked."""
    parsed = _parsed(checks.json_object(filters, "the metadata filter") or {}, 0)
    if sum(_size(part) for part in parsed if isinstance(part, Group)) > MAX_GROUPED:
        raise InvalidInputError(f"a filter's and, or and not hold more than {MAX_GROUPED:,} conditions")
    return parsed


def to_json(parsed: Filter) -> dict[str, Any]:
    """What `parse` takes back."""
    fields: dict[str, Any] = {}
    for part in parsed:
        if isinstance(part, Condition):
            fields.setdefault(part.key, {})[part.operator] = part.operand
        else:
            fields[part.name] = list(map(to_json, part.branches))
    return fields


def passing(part: Condition | Group, matching: Callable[[Condition], Mask]) -> Mask:
    """The rows that pass, given those that pass each single condition."""
    if isinstance(part, Condition):
        return matching(part)
    branches = (reduce(operator.and_, (passing(one, matching) for one in branch)) for branch in part.branches)
    connective = _connective(part.name)
    found: Mask = reduce(operator.and_ if connective == "and" else operator.or_, branches)
    return ~found if connective == "not" else found


def passes_without_metadata(parsed: Filter) -> bool:
    def matching(condition: Condition) -> Mask:
        _, name, operand = condition
        return np.array([not operand if name == "exists" else name in ("ne", "nin")])

    return all(passing(part, matching)[0] for part in parsed)


def branches_of(name: str, given: object, depth: int) -> list[dict[str, Any]]:
    """The filters under an and, an or or a not, which lies within `depth` others."""
    if depth >= MAX_NESTING:
        raise InvalidInputError(f"a filter's and, or and not are nested more than {MAX_NESTING} levels deep")
    negates = _connective(name) == "not"
    branches = [given] if negates and isinstance(given, dict) else given
    if not (isinstance(branches, list) and branches and all(isinstance(b, dict) and b for b in branches)):
        wanted = "a filter or a list of filters" if negates else "a list of filters"
        raise InvalidInputError(f"{name!r} needs {wanted}, and none of them may be empty")
    return branches


def _parsed(fields: dict[str, Any], depth: int) -> Filter:
    parts: list[Condition | Group] = []
    for key, wanted in fields.items():
        if _is_group(key, wanted):
            branches = (_parsed(branch, depth + 1) for branch in branches_of(key, wanted, depth))
            parts.append(Group(key, tuple(branches)))
        elif key.startswith("$") and not _is_operators(wanted):
            raise InvalidInputError(
                f"unknown operator {key!r:.60} in the filter; use $and, $or or $not. "
                'For a metadata key of that name, give an operator: {"eq": ...}'
            )
        elif wanted == {}:
            raise InvalidInputError(
                f"the filter on {key!r} has no operator; use one of {', '.join(OPERATORS)}"
            )
        else:
            for name, operand in wanted.items() if isinstance(wanted, dict) else [("eq", wanted)]:
                parts.append(_checked(Condition(key, name.removeprefix("$"), operand)))
    return tuple(parts)


def _is_group(key: str, wanted: object) -> bool:
    """Metadata may have a key called "or". A plain value, or operators, make a condition on that key."""
    if _connective(key) not in CONNECTIVES or _is_operators(wanted):
        return False
    return (
        key.startswith("$")
        or isinstance(wanted, dict)
        or (isinstance(wanted, list) and any(isinstance(one, dict) for one in wanted))
    )


def _connective(name: str) -> str:
    return name.removeprefix("$").lower()


def _is_operators(wanted: object) -> bool:
    return isinstance(wanted, dict) and bool(wanted) and all(n.removeprefix("$") in OPERATORS for n in wanted)


def _size(part: Condition | Group) -> int:
    return 1 if isinstance(part, Condition) else sum(_size(one) for branch in part.branches for one in branch)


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
