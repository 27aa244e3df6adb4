"""`Memory.extension`: what it takes to build another interface on a store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from mnemolog.actors.requests import notes
from mnemolog.actors.requests.episodes import Audience, Observation, Observe, Stored
from mnemolog.actors.requests.generic import ReadFunction, ReadSelfModel
from mnemolog.actors.requests.recall import RecallQuery
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.api import episodes
from mnemolog.client import sharing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.times import TimeLike
from mnemolog.operations.erasure import reach
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import Query
from mnemolog.projections.search.results import Recall
from mnemolog.workers.encoding import encoders

R = TypeVar("R")
Wait = Literal["facts", "signatures"] | None
Reach = Literal["own", "readable", "all"] | int


@dataclass(frozen=True, slots=True)
class _Replace(Observe):
    """Each episode supersedes the last of its source and session, in the same commit."""

    blind: ClassVar[bool] = False

    def decide(self, scope: Scope, transaction: Transaction) -> Stored:
        stored, held = Observe.decide(self, scope, transaction), scope.episodes
        if stored.new:  # or else this is a retry
            for (event, *_), episode in zip(self.observations, stored.ids, strict=True):
                same = held.sessions.equal_to(str(event.session)) & held.sources.equal_to(str(event.source))
                if len(rows := np.flatnonzero(same & held.alive)):
                    transaction.add(events.Superseded(), [int(held.ids[rows[-1]]), episode])
        return stored


class Extension:
    """Calls for the authors of adapters. They run the caller's code, so never offer them to a remote user."""

    def __init__(self, client: ScopeClient) -> None:
        self._client = client

    def is_shared(self) -> bool:
        """Whether the handle is on a team's scope or the organisation's."""
        return self._client.space is not None

    def text_model(self) -> Any:
        """The embedding model, which has `encode(texts)`. None if the encoder is lexical."""
        connection = self._client.connection
        return (connection.encoder or encoders.of_store(connection.control().encoder)).model

    def read(self, function: Callable[..., R], *arguments: Any, wait_for: Wait = None) -> R:
        """Return `function(scope, now, *arguments)`, run on one consistent state where the scope is held.

        The function must be importable and change nothing. `now` is in microseconds since 1970. The
        attributes of `scope` are the projections, which may change between releases. `wait_for` gives
        background work a bounded time to catch up.
        """
        return self._client.ask(_request(function, arguments, wait_for))

    def read_each(
        self, scopes: Reach, function: Callable[..., R], *arguments: Any, wait_for: Wait = None
    ) -> list[R]:
        """As `read`, with a result for each scope.

        `scopes` is "own", "readable" (this one, then those shared with it), "all", or an id, which
        stands for the scopes that may hold it.
        """
        return self._client.ask_scopes(_request(function, arguments, wait_for), self._scope_ids(scopes))

    def recall_each(self, scopes: Reach, query: Query) -> list[Recall]:
        """Each scope's own answer to a query: not merged, not reranked, and not counted as an access."""
        request = RecallQuery(checks.instance(query, "query", Query), 0)
        return [part.recall for part in self._client.ask_scopes(request, self._scope_ids(scopes))]

    def observe(
        self,
        observations: Iterable[Mapping[str, Any] | Observation],
        *,
        now: TimeLike | None = None,
        replace: bool = False,
    ) -> Stored:
        """As `observe_many`, at the time `now`. The result has the `ids`, and how many are `new`.

        With `replace`, each supersedes this scope's last episode that has its source and session.
        """
        at = self._client.connection.now() if now is None else times.to_micros(now, "now")
        checked = [one if isinstance(one, Observation) else Observation.of(one, at) for one in observations]
        if not replace:
            return episodes.store(self._client, checked, at)
        keys = {(one.event.source, one.event.session) for one in checked if one.audience == Audience()}
        if len(keys) < len(checked) or any(None in key for key in keys):
            raise InvalidInputError("to replace, each must be private and have its own source and session")
        return self._client.ask(_Replace(checked), at)

    def has_observed(self, idempotency_keys: Iterable[str]) -> list[bool]:
        """For each key, whether this scope stored an episode under it, even one that is now unlearned."""
        store, scope_id = self._client.connection.store, self._client.scope_id
        hashes = [store.key_hash(scope_id, f"{events.Observed.kind}/{key}") for key in idempotency_keys]
        return self.read(_has_keys, hashes)

    def annotate(self, changes: Mapping[int, Mapping[str, Any]], *, any_scope: bool = False) -> list[str]:
        """Change episodes of one scope in one commit, and return how they now break its schema.

        Each id has `annotate`'s keywords `importance`, `metadata` and `remove_metadata`. The scope is
        this one, or with `any_scope` whichever holds them.
        """
        edits = [(checks.identifier(id, "an id"), _annotated(**change)) for id, change in changes.items()]
        if not (any_scope and edits):
            return self._client.ask(notes.Annotate(edits))
        near = self._scope_ids(first := edits[0][0])
        held = self._client.ask_scopes(_request(notes.records, ([first],), None), near)
        if not (holders := [scope_id for scope_id, found in zip(near, held, strict=True) if found]):
            raise NotFoundError(f"id {first} is not an episode, or was unlearned")
        return self._client.ask_scopes(notes.Annotate(edits), holders)[0]

    def _scope_ids(self, scopes: Reach) -> list[str]:
        client = self._client
        client.require_access()
        if scopes in ("own", "readable"):
            return [client.scope_id, *(sharing.shared_scopes(client) if scopes == "readable" else ())]
        if scopes == "all":
            return reach.every_scope(client)
        event = checks.identifier(scopes, 'scopes, unless it is "own", "readable" or "all",')
        return reach.every_scope(client, [log_of(event)])


def _has_keys(scope: Scope, now: int, hashes: list[bytes]) -> list[bool]:
    return [scope.keys.event(key_hash) is not None for key_hash in hashes]


def _request(function: Callable[..., R], arguments: tuple[Any, ...], wait_for: Wait) -> ReadFunction[R]:
    if wait_for not in (None, "facts", "signatures"):
        raise InvalidInputError('wait_for must be "facts", "signatures" or None')
    return (ReadSelfModel if wait_for == "signatures" else ReadFunction)(
        function, arguments, {}, wait_for is not None
    )


def _annotated(
    importance: object = None, metadata: object = None, remove_metadata: object = ()
) -> events.Annotated:
    keys = checks.items(remove_metadata, "remove_metadata")
    return events.Annotated(
        importance=None if importance is None else checks.fraction(importance, "importance"),
        metadata=checks.json_object(metadata, "metadata") or None,
        remove_metadata=[checks.instance(key, "a key in remove_metadata", str) for key in keys] or None,
    )
