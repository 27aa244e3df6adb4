"""`Memory.population`: beliefs, facts and context for many scopes in one call, and the spread of a rumour."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast

from mnemolog.actors.requests.beliefs import Assertion, assert_belief
from mnemolog.actors.requests.calls import Request
from mnemolog.actors.requests.facts import Learn
from mnemolog.actors.requests.generic import Write
from mnemolog.api import context
from mnemolog.api.batches import ByScope, all_or_error, by_scope, query_size
from mnemolog.api.beliefs import BeliefMethods, assertion_of
from mnemolog.api.knowledge import KnowledgeMethods
from mnemolog.api.recall import RecallOptions
from mnemolog.api.store import StoreMethods
from mnemolog.client.prompt_packing import Context
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.operations import spread
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.records import Fact
from mnemolog.projections.search.query import Query
from mnemolog.projections.semantic.triples import Value

R = TypeVar("R")
_LEARN = inspect.signature(KnowledgeMethods.learn)


class _Unsent(ScopeClient):
    """Hands a request back in place of its answer, so that a batch checks an item as the single call does."""

    def ask(self, request: Request[R], now: int | None = None) -> R:
        return cast(R, request)


class _Calls(KnowledgeMethods, BeliefMethods, StoreMethods):
    def __init__(self, client: ScopeClient) -> None:
        self._client = client


class Population:
    """Calls on many agents' scopes at once, whichever scope the handle is on. Do not offer them to an agent.

    A batch is a dict by scope, or a list of pairs that start with one. Each item stands alone: if some fail,
    the `BatchError` has every item's result or error. A malformed item stops the call before it starts.
    """

    def __init__(self, client: ScopeClient) -> None:
        self._client = client
        self._request_for: Any = _Calls(_Unsent(client.connection, client.scope_name))

    @collector_paused()
    def assert_beliefs(self, beliefs: ByScope[Belief | str]) -> list[int]:
        """`assert_belief` for each (scope, belief or claim). Ids are in order."""
        now = self._client.connection.now()
        items = by_scope(
            self._client.connection, beliefs, lambda client, one: assertion_of(client, one, now), _belief_size
        )
        return self._send([(client, Write(assert_belief, (one,), {})) for client, one in items], now)

    @collector_paused()
    def learn(self, facts: ByScope[tuple[str, str, Value] | Mapping[str, Any]]) -> list[int]:
        """`learn` for each (scope, triple or `learn`'s keywords). Ids are in order."""
        items = by_scope(self._client.connection, facts, self._learning, lambda request: len(repr(request)))
        return self._send(items, self._client.connection.now())

    def beliefs(
        self,
        about: str | None = None,
        *,
        scopes: Iterable[str] | None = None,
        include_withdrawn: bool = False,
    ) -> dict[str, list[Belief]]:
        """`what_do_i_believe` for these scopes, or for every agent's."""
        request = self._request_for.what_do_i_believe(about, include_withdrawn=include_withdrawn)
        return self._ask_each(request, scopes)

    def facts(
        self,
        entity: str,
        as_of: TimeLike | None = None,
        *,
        scopes: Iterable[str] | None = None,
        predicate: str | None = None,
        incoming: bool = False,
        history: bool = False,
    ) -> dict[str, list[Fact]]:
        """`query_knowledge` for these scopes, or for every agent's."""
        request = self._request_for.query_knowledge(
            entity, as_of, predicate=predicate, incoming=incoming, history=history
        )
        return self._ask_each(request, scopes)

    @collector_paused()
    def contexts(
        self,
        queries: ByScope[str | Query | None],
        token_budget: int = 1000,
        *,
        tokenizer: Any = None,
        k: int | None = None,
        compact: bool = False,
        **options: Unpack[RecallOptions],
    ) -> list[Context]:
        """`get_context` for each (scope, cue or `Query` or None), in order. The rest applies to each."""
        connection = self._client.connection
        packing = context.Packing.of(connection.config, token_budget, tokenizer, compact)
        items = by_scope(
            connection,
            queries,
            lambda client, cue: context.context_query(client, cue, packing, k, options),
            query_size,
        )
        return all_or_error(context.contexts_of(items, packing))

    def trace(self, origin: int | str) -> spread.Spread:
        """Who had something from whom, and when: an episode and all that is `derived_from` it, in any scope.

        Given text, it starts from the episodes that contain it, in any case.
        """
        return spread.trace(self._client, origin)

    def _learning(self, _: ScopeClient, item: object) -> Learn:
        if not isinstance(item, tuple | list | Mapping):
            raise InvalidInputError(
                "a fact must be (subject, predicate, object), or a dict of learn's keywords"
            )
        try:
            bound = (
                _LEARN.bind(self._request_for, **item)
                if isinstance(item, Mapping)
                else _LEARN.bind(self._request_for, *item)
            )
        except TypeError as error:
            raise InvalidInputError(f"the fact does not fit learn: {error}") from None
        return cast(Learn, KnowledgeMethods.learn(*bound.args, **bound.kwargs))

    def _ask_each(self, request: Request[R], scopes: Iterable[str] | None) -> dict[str, R]:
        connection = self._client.connection
        given = _Calls(self._client).scopes() if scopes is None else checks.items(scopes, "scopes")
        names = dict.fromkeys(map(checks.scope_name, given))
        answers = self._send([(ScopeClient(connection, name), request) for name in names], connection.now())
        return dict(zip(names, answers, strict=True))

    def _send(self, requests: Sequence[tuple[ScopeClient, Request[R]]], now: int) -> list[R]:
        calls = [client.call(request, now) for client, request in requests]
        return all_or_error(self._client.connection.send(calls))


def _belief_size(assertion: Assertion) -> int:
    return len(repr(assertion))
