"""Requests that wrap a plain function of a scope, so that most operations need no class of their own.

The function must be defined at the top of a module, for a runtime to be able to pickle it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mnemolog.actors.requests.base import Command, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog.events import Event
from mnemolog.projections.scope import Scope

R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class ReadFunction(Read[R]):
    """`function(scope, now, ...)`. If `catch_up`, it first lets quick background work catch up."""

    function: Callable[..., R]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    catch_up: bool

    def prepare(self, owner: Owner, call: Call) -> None:
        if self.catch_up:
            owner.catch_up(call)
            owner.background.wait_briefly(call.scope_id, for_encoding=False)

    def answer(self, scope: Scope, call: Call, prepared: None) -> R:
        return self.function(scope, call.now, *self.arguments, **self.keywords)


class ReadSelfModel(ReadFunction[R]):
    """A read of the self-model, which also draws on signatures and on what recalls left behind."""

    __slots__ = ()

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.background.outbox.flush()
        owner.catch_up(call)
        owner.background.wait_briefly(call.scope_id, for_encoding=True)


@dataclass(frozen=True, slots=True)
class Write(Command[int]):
    """`function(scope, transaction, ...)`, which stages events and returns the id of one of them."""

    function: Callable[..., int]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def decide(self, scope: Scope, transaction: Transaction) -> int:
        key = transaction.call.key()
        if (earlier := transaction.earlier(key)) is not None:
            return earlier
        event = self.function(scope, transaction, *self.arguments, **self.keywords)
        transaction.put_key(event, key)
        return event


def time_of(scope: Scope, now: int) -> int:
    """The scope's time: the reader's clock, unless that is behind the scope's latest write."""
    return now


def append(scope: Scope, transaction: Transaction, event: Event, episodes: tuple[int, ...] = ()) -> int:
    """Stage an event whose only condition is that the episodes it cites are there."""
    transaction.require_episodes(episodes, "source episode")
    return transaction.add(event, episodes)
