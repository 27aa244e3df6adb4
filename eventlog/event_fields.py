"""What a field of an event holds. Each field is annotated with one of these: `name: Title[str]`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, TypeVar

T = TypeVar("T")
Json = dict[str, Any]


class Role(Enum):
    """How erasure, the digest, copies and the scope's clock treat a field."""

    CONTENT = auto()  # a user's words or values, which an unlearn searches
    TITLE = auto()  # content that a plan quotes as the event's excerpt
    SYSTEM = auto()  # a figure, a flag or one of Mnemolog's own words
    NOW = auto()  # a time that defaults to the clock's reading
    EVENT_IDS = auto()  # of events that are not its sources
    TARGET_IDS = auto()  # of the events that it is about; without them it leaves the digest
    SCOPE_IDS = auto()


@dataclass(frozen=True)
class Nested:
    """Marks a field that mixes content with other values. `content` picks out the content."""

    content: Callable[[Any], list[Any]]


def _step(step: Mapping[str, Any]) -> list[Any]:
    return [
        _step(value) if key == "fallback" and isinstance(value, dict) else value
        for key, value in step.items()
        if key != "duration_ms"
    ]


def _schema_part(part: Mapping[str, Any]) -> list[Any]:
    return [
        _schema_part(value) if key == "new_schema" and value else value
        for key, value in part.items()
        if key not in ("type", "operation")
    ]


QUERY_CONTENT = ("cue_text", "entity_name", "extracted_triples", "metadata", "tags", "any_tags", "relation")

Content = Annotated[T, Role.CONTENT]
Title = Annotated[T, Role.TITLE]
System = Annotated[T, Role.SYSTEM]
Now = Annotated[int, Role.NOW]
EventIds = Annotated[T, Role.EVENT_IDS]
TargetIds = Annotated[T, Role.TARGET_IDS]
ScopeIds = Annotated[T, Role.SCOPE_IDS]
Steps = Annotated[list[Json], Nested(lambda steps: list(map(_step, steps)))]
SchemaParts = Annotated[list[Json], Nested(lambda parts: list(map(_schema_part, parts)))]
QueryFields = Annotated[Json, Nested(lambda query: list(map(query.get, QUERY_CONTENT)))]
Names = Annotated[  # name, type, aliases
    list[tuple[str, str, list[str]]], Nested(lambda named: [(name, aliases) for name, _, aliases in named])
]
