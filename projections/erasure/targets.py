"""What to unlearn, as the caller states it and as the log keeps it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.erasure.mentions import checked_expression
from mnemolog.projections.search import filters

BY_ID = ("episode", "fact", "belief", "goal", "procedure", "link")


@dataclass(frozen=True, slots=True)
class QueryPattern:
    """Conditions that must all hold. With `text` alone it reaches every kind of memory; else episodes."""

    text: str | None = None  # a regular expression, in any letter case
    speaker: str | None = None
    source: str | None = None
    session: str | None = None
    metadata: Mapping[str, Any] | None = None  # a filter, as for recall
    start: TimeLike | None = None  # of valid time, included
    end: TimeLike | None = None  # a date means that whole day


@dataclass(frozen=True, slots=True)
class UnlearnTarget:
    """Made with one of the class methods. Whatever was derived from the target goes with it."""

    kind: str
    value: Any

    def __post_init__(self) -> None:
        if not isinstance(self.kind, str) or self.kind not in _CHECKS:
            raise InvalidInputError(f"an unlearn target's kind must be one of {', '.join(_CHECKS)}")
        object.__setattr__(self, "value", _CHECKS[self.kind](self.value, f"the {self.kind} to unlearn"))

    @classmethod
    def episode(cls, id: int) -> UnlearnTarget:
        """Target one episode."""
        return cls("episode", id)

    @classmethod
    def fact(cls, id: int) -> UnlearnTarget:
        """Every assertion of the fact's statement. The episodes that it was read from stay."""
        return cls("fact", id)

    @classmethod
    def belief(cls, id: int) -> UnlearnTarget:
        """The belief and its history. Its evidence stays, and does not give rise to it again."""
        return cls("belief", id)

    @classmethod
    def goal(cls, id: int) -> UnlearnTarget:
        """The goal, and the subgoals that were set under it."""
        return cls("goal", id)

    @classmethod
    def procedure(cls, id: int) -> UnlearnTarget:
        """Target one procedure."""
        return cls("procedure", id)

    @classmethod
    def link(cls, id: int) -> UnlearnTarget:
        """The link alone. Its episodes stay."""
        return cls("link", id)

    @classmethod
    def concept(cls, concept: str | int) -> UnlearnTarget:
        """Everything that mentions the name or an alias as a whole word, in any field and any letter case."""
        return cls("concept", concept)

    @classmethod
    def source(cls, name: str) -> UnlearnTarget:
        """Everything with exactly this source."""
        return cls("source", name)

    @classmethod
    def session(cls, id: str) -> UnlearnTarget:
        """Everything of exactly this session."""
        return cls("session", id)

    @classmethod
    def pattern(cls, pattern: QueryPattern | str) -> UnlearnTarget:
        """A string is a regular expression, as in `QueryPattern(text=...)`."""
        return cls("pattern", pattern)

    @classmethod
    def scope(cls) -> UnlearnTarget:
        """All that the scope holds, and its name."""
        return cls("scope", True)


def as_logged(kind: str, value: Any) -> UnlearnTarget:
    """A past unlearn's target. It is not checked again, since the checks may have become stricter."""
    target = object.__new__(UnlearnTarget)
    object.__setattr__(target, "kind", kind)
    object.__setattr__(target, "value", copy.deepcopy(value))
    return target


def _whole_scope(value: object, name: str) -> bool:
    if value is not True:
        raise InvalidInputError("a whole scope is unlearned with UnlearnTarget.scope(), which takes no value")
    return True


def _pattern(value: object, name: str) -> dict[str, Any]:
    """As JSON, without what is not set."""
    if isinstance(value, str):
        value = QueryPattern(value)
    elif isinstance(value, Mapping) and value.keys() <= set(QueryPattern.__match_args__):
        value = QueryPattern(**value)
    pattern = checks.instance(value, name, QueryPattern)
    filters.parse(pattern.metadata)
    given = {
        key: checks.optional_label(getattr(pattern, key), f"the pattern's {key}")
        for key in ("text", "speaker", "source", "session")
    }
    bounds = {
        "start": times.optional_micros(pattern.start, "start"),
        "end": times.optional_end_micros(pattern.end, "end"),
    }
    fields = {
        **given,
        "metadata": checks.json_object(pattern.metadata, "metadata"),
        **{key: times.to_datetime(bound).isoformat() for key, bound in bounds.items() if bound is not None},
    }
    if pattern.text is not None:
        checked_expression(pattern.text)
    if not (fields := {key: field for key, field in fields.items() if field is not None}):
        raise InvalidInputError("the pattern is empty; to unlearn everything, use UnlearnTarget.scope()")
    return fields


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(BY_ID, checks.identifier),
    "concept": lambda value, name: (checks.label if isinstance(value, str) else checks.identifier)(
        value, name
    ),
    "source": checks.label,
    "session": checks.label,
    "pattern": _pattern,
    "scope": _whole_scope,
    "events": lambda value, name: list(checks.identifiers(value, name)),  # another store's erasures
}
