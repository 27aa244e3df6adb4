"""How an operation is declared. Its HTTP route, its OpenAPI schema and its MCP tool all come from that."""

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.server.keys import Key, Role
from mnemolog.server.results import Page

MAX_ITEMS = 1000  # of a page, a batch or a recall
_PROBLEMS_NAMED = 3

READERS = frozenset(Role)
WRITERS = frozenset({Role.Write, Role.Admin})
ERASERS = frozenset({Role.Write, Role.Privacy, Role.Admin})
OFFICERS = frozenset({Role.Privacy, Role.Admin})
ADMINS = frozenset({Role.Admin})

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Id = Annotated[int, Field(ge=0, lt=2**63)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1)]
Time = Annotated[
    str, Field(description="ISO 8601. Without a zone it is UTC.", examples=["2025-03-01T19:00Z"])
]
Some = Annotated[list[T], Field(max_length=MAX_ITEMS)]


class Body(BaseModel):
    """No arguments."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True, defer_build=True)

    def given(self, *shape: type[BaseModel]) -> dict[str, Any]:
        """Those fields of these base classes that the caller set, as keywords for the library."""
        return {
            name: value
            for name in self.model_fields_set
            if any(name in one.__pydantic_fields__ for one in shape)
            and (value := getattr(self, name)) is not None
        }


class InScope(Body):
    scope: str | None = None
    """Whose memory. It may be left out if the key has just one scope."""
    team: Text | None = None
    """Use the memory of this team, which the scope has joined, and not the scope's own."""


class Reading(InScope):
    at: Text | None = None
    """Read the memory as it stood at this ISO 8601 time. What is unlearned stays hidden."""


class Repeatable(Body):
    idempotency_key: Text | None = None
    """Repeating the call with the same key stores nothing twice."""


class Writing(InScope, Repeatable):
    pass


class Paged(Body):
    limit: int = Field(100, ge=1, le=MAX_ITEMS)
    offset: Id = 0
    """The `next_offset` of the page before."""

    def page(self, items: Sequence[T]) -> Page[T]:
        return self.page_of(list(items[self.offset : self.offset + self.limit]), len(items))

    def page_of(self, items: list[T], total: int) -> Page[T]:
        """For items that are already cut to the page."""
        end = self.offset + self.limit
        return Page(items, total, end if end < total else None)


class Listing(Reading, Paged):
    pass


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    function: Callable[[Any, Any], Any]  # of an `Access` and the body
    body: type[Body]
    result: Any  # a dataclass
    roles: frozenset[Role]
    whole_store: bool  # it needs a key for every scope
    changes: bool
    destroys: bool
    upload: bool  # it takes a file, and streams its progress
    tool: bool  # among the MCP tools that are offered by default

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def allows(self, key: Key) -> bool:
        return key.role in self.roles and (key.is_unrestricted or not self.whole_store)

    def parse(self, data: bytes) -> Body:
        try:
            return self.body.model_validate_json(data or b"{}")
        except ValidationError as error:
            problems = error.errors(include_url=False, include_input=False)[:_PROBLEMS_NAMED]
            raise InvalidInputError("; ".join(map(_in_words, problems))) from None


def _in_words(problem: Any) -> str:
    if "recursion limit" in problem["msg"]:
        return "the body is nested too deeply"
    place = ".".join(map(str, problem["loc"])) or "the body"
    return f"{place:.80}: {'unknown argument' if problem['type'] == 'extra_forbidden' else problem['msg']}"


OPERATIONS: dict[str, Operation] = {}


def operation(
    roles: frozenset[Role],
    *,
    whole_store: bool = False,
    changes: bool = False,
    destroys: bool = False,
    upload: bool = False,
    tool: bool = False,
) -> Callable[[F], F]:
    """Declare `function(access, body)`. Its name, docstring and annotations say all the rest."""

    def register(function: F) -> F:
        hints, name = typing.get_type_hints(function), function.__name__
        body, result = hints["body"], hints["return"]
        writes = changes or destroys or upload or issubclass(body, Repeatable)
        OPERATIONS[name] = Operation(
            name, function, body, result, roles, whole_store, writes, destroys, upload, tool
        )
        return function

    return register
