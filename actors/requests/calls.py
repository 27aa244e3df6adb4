"""A request, and the call that addresses it to a scope."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from mnemolog.eventlog.errors import MnemologError

R = TypeVar("R")


class Request(Generic[R]):
    """Plain data that an owner answers with an `R`: a `Read`, a `Command` or an `Operation`."""

    __slots__ = ()


class Call(NamedTuple):
    request: Request[Any]
    partition: int
    scope_id: str
    scope_name: str | None
    now: int  # the caller's clock: the engine has none
    # Random, from a runtime that may deliver a call twice. It keys events that have no key of the caller's.
    token: bytes | None = None
    space: str | None = None  # of a shared scope
    prepared: Any = None  # what a command's `prepare` returned
    timed_consolidation: bool = True  # false if the caller consolidates by a rule of its own
    principal: str | None = None  # who is calling, for the audit trail
    track_access: bool = True  # false if the caller's recalls count as no use of a fact

    def key(self, index: int = 0) -> bytes | None:
        return None if self.token is None else self.token + index.to_bytes(4, "little")


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, or its `MnemologError` as a value."""
    try:
        return function(*arguments)
    except MnemologError as error:
        return error


def raising(outcomes: list[Any]) -> list[Any]:
    """The results of some calls, unless one is an error, which is then raised."""
    for outcome in outcomes:
        if isinstance(outcome, MnemologError):
            raise outcome
    return outcomes
