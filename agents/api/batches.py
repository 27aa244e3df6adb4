"""A whole tick of a simulation in one call: observations or recalls for many scopes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar, Unpack

from mnemolog.actors.requests.episodes import Observation, Observe
from mnemolog.api.handle import Handle, name_of
from mnemolog.api.recall import RecallOptions, as_query, recall_all, with_names
from mnemolog.client import sharing
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.bulk import collector_paused
from mnemolog.eventlog.errors import BatchError, InvalidInputError, MnemologError, warn_of_schema
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.results import Recall

T = TypeVar("T")
ByScope = Mapping[str, T] | Iterable[tuple[str, T]]


class BatchMethods(Handle):
    @collector_paused()
    def observe_batch(self, observations: ByScope[Mapping[str, Any] | str]) -> list[int]:
        """Store one observation for each (scope, text or `observe`'s keywords). Ids are in order.

        It costs one commit for each partition. Each item stands alone: if some fail, the others are
        stored, and the `BatchError` has every item's id or error. A malformed item stores nothing at all.
        """
        connection = self._client.connection
        now = connection.now()
        items = by_scope(
            connection,
            observations,
            lambda client, item: Observation.of(
                {"text": item} if isinstance(item, str) else item, now, partial(name_of, client)
            ),
            Observation.size,
        )
        outcomes: list[Any] = [None] * len(items)
        calls = {}
        for index, (client, observation) in enumerate(items):
            try:
                destination = sharing.destination(client, *observation.audience)
                calls[index] = destination.call(Observe([observation]), now)
            except MnemologError as error:
                outcomes[index] = error
        for index, stored in zip(calls, connection.send(list(calls.values())), strict=True):
            outcomes[index] = stored if isinstance(stored, MnemologError) else stored.ids[0]
            if not isinstance(stored, MnemologError) and stored.warnings:
                warn_of_schema(stored.warnings, stacklevel=3)
        return all_or_error(outcomes)

    @collector_paused()
    def recall_batch(
        self, queries: ByScope[str | Query], k: int | None = None, **options: Unpack[RecallOptions]
    ) -> list[Recall]:
        """One recall for each (scope, cue or `Query`), in order. `k` and the keywords apply to all.

        If some fail, the `BatchError` has every item's result or error.
        """
        items = by_scope(
            self._client.connection,
            queries,
            lambda client, query: with_names(client, as_query(query, k, options)),
            query_size,
        )
        return all_or_error(recall_all(items))


def by_scope(
    connection: Connection, pairs: object, check: Callable[[ScopeClient, Any], T], size: Callable[[T], int]
) -> list[tuple[ScopeClient, T]]:
    """A batch's items, each checked, with a client on its scope."""
    checked, room = [], checks.MAX_BATCH_CHARS
    for index, pair in enumerate(
        checks.items(pairs.items() if isinstance(pairs, Mapping) else pairs, "the batch")
    ):
        try:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InvalidInputError("it must be a pair that starts with a scope's name")
            client = ScopeClient(connection, checks.scope_name(pair[0]))
            checked.append((client, check(client, pair[1])))
        except InvalidInputError as error:
            raise InvalidInputError(f"item {index}: {error}") from None
        if (room := room - len(pair[0]) - size(checked[-1][1])) < 0:
            raise InvalidInputError(
                f"the batch exceeds {checks.MAX_BATCH_CHARS:,} characters; split the call"
            )
    return checked


def query_size(query: Query) -> int:
    search = search_of(query)
    filters = len(repr(search.metadata)) if search.metadata else 0
    return len(search.text) + sum(map(len, search.tags + search.any_tags)) + filters


def all_or_error(outcomes: list[Any]) -> list[Any]:
    if failed := [index for index, outcome in enumerate(outcomes) if isinstance(outcome, MnemologError)]:
        summary = f"{len(failed):,} of {len(outcomes):,} items failed, and the rest were carried out"
        raise BatchError(f"{summary}. Item {failed[0]}: {outcomes[failed[0]]}", outcomes)
    return outcomes
