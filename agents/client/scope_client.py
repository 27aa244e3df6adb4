"""A connection as one scope sees it: it addresses requests, and unwraps their results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from mnemolog.actors.requests.calls import Call, Request, raising
from mnemolog.actors.requests.generic import ReadFunction, Write
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.client.connection import Connection
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.projections.scope import Scope

P = ParamSpec("P")

R = TypeVar("R")


class ScopeClient:
    """A connection, seen from one scope."""

    def __init__(
        self, connection: Connection, scope: str, space: str | None = None, agent_id: str | None = None
    ) -> None:
        """A shared scope has a `space`, and is used on behalf of the agent's scope `agent_id`."""
        self.connection = connection
        self.scope_name = scope
        self.space = space
        self._agent_id = agent_id
        self._resolved: tuple[Store, str] | None = None

    def __reduce__(self) -> tuple[type[ScopeClient], tuple[Any, ...]]:
        return ScopeClient, (self.connection, self.scope_name, self.space, self._agent_id)

    @property
    def scope_id(self) -> str:
        store = self.connection.store  # an import replaces it, and with it the key to scope ids
        if self._resolved is None or self._resolved[0] is not store:
            self._resolved = store, store.scope_id(self.scope_name, self.space)
        return self._resolved[1]

    @property
    def agent_id(self) -> str:
        return self._agent_id or self.scope_id

    def through(self, connection: Connection) -> ScopeClient:
        """The same scope, on another line or at another point."""
        return ScopeClient(connection, self.scope_name, self.space, self._agent_id)

    def require_access(self) -> None:
        if self.space is not None and self.scope_id not in self.connection.control().shared_with(
            self.agent_id
        ):
            raise NotFoundError(f"this scope is not in team {self.scope_name!r:.60}; call join_team first")

    def read(
        self, function: Callable[Concatenate[Scope, int, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        return self.ask(ReadFunction(function, arguments, keywords, catch_up=False))

    def read_caught_up(
        self, function: Callable[Concatenate[Scope, int, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        """As `read`, but first waits briefly for extraction and consolidation."""
        return self.ask(ReadFunction(function, arguments, keywords, catch_up=True))

    def write(
        self,
        function: Callable[Concatenate[Scope, Transaction, P], int],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> int:
        return self.ask(Write(function, arguments, keywords))

    def call(self, request: Request[Any], now: int) -> Call:
        """The request, addressed to this scope. Many scopes' calls can be sent at once."""
        self.require_access()
        scope_id = self.scope_id
        return Call(request, partition_of(scope_id), scope_id, self.scope_name, now, None, self.space)

    def ask(self, request: Request[R], now: int | None = None) -> R:
        results: list[R] = self._send([self.call(request, self.connection.now() if now is None else now)])
        return results[0]

    def ask_scopes(self, request: Request[R], scope_ids: Iterable[str]) -> list[R]:
        return self.ask_each_scope(dict.fromkeys(scope_ids, request))

    def ask_each_scope(self, requests: Mapping[str, Request[R]]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, partition_of(scope), scope, None, now) for scope, request in requests.items()]
        )

    def ask_partitions(self, requests: Mapping[int, Request[R]]) -> list[R]:
        now = self.connection.now()
        return self._send(
            [Call(request, number, NO_SCOPE, None, now) for number, request in requests.items()]
        )

    def ask_every_partition(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(dict.fromkeys(self.connection.store.partition_numbers, request))

    def ask_every_engine(self, request: Request[R]) -> list[R]:
        return self.ask_partitions(
            dict.fromkeys(self.connection.runtime.one_partition_of_each_engine, request)
        )

    def _send(self, calls: list[Call]) -> list[R]:
        return raising(self.connection.send(calls)) if calls else []
