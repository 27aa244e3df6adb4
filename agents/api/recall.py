"""Recall, over the scope and all that is shared with it."""

import functools
import pickle
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Unpack

from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.recall import GetTrace, KeepTrace, Recalled, RecallQuery
from mnemolog.api.handle import Handle, name_of
from mnemolog.client import reranking
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, MnemologError
from mnemolog.eventlog.store import partition_of
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.mind.attention import after_merging
from mnemolog.projections.search.query import Query, QueryFilters, search_of
from mnemolog.projections.search.recall import merged
from mnemolog.projections.search.results import AttentionTrace, Recall
from mnemolog.projections.semantic.triples import TriplePattern, Value, named
from mnemolog.workers.encoding import rerankers
from mnemolog.workers.encoding.rerankers import Reranker
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.frames import MultimodalFrame

_SHORT_NAMES = {"session": "session_id", "as_of": "valid_as_of"}


class RecallOptions(QueryFilters, total=False):
    """`recall` also takes the names that `observe` and `query_knowledge` use."""

    session: str | None
    as_of: TimeLike | None


@dataclass(frozen=True, slots=True)
class NeurosymbolicQuery:
    """A triple with blanks says which facts count, and `cue` ranks the episodes behind them."""

    subject: str | int | None = None
    predicate: str | None = None
    object: Value | None = None
    cue: str | Query | None = None
    k: int | None = None


class RecallMethods(Handle):
    def recall(
        self,
        query: str | Query | Clip | MultimodalFrame,
        k: int | None = None,
        **options: Unpack[RecallOptions],
    ) -> Recall:
        """The episodes, facts and beliefs that best answer a cue. Keywords override a `Query`'s fields."""
        if isinstance(query, Clip | MultimodalFrame):
            from mnemolog.client import media

            by_words = functools.partial(self._recall, pattern=None)
            return media.recall(self._client, query, as_query(Query(), k, options), by_words)
        return self._recall(as_query(query, k, options), None)

    def neurosymbolic_query(self, q: NeurosymbolicQuery) -> Recall:
        """The facts that fit the pattern, as `semantic_atoms`, and their evidence, as `matches`."""
        checks.instance(q, "q", NeurosymbolicQuery)
        pattern = TriplePattern(self._name_of(q.subject), q.predicate, q.object).checked()
        if pattern == TriplePattern():
            raise InvalidInputError("a neurosymbolic query needs a subject, a predicate or an object")
        return self._recall(as_query(pattern.words if q.cue is None else q.cue, q.k), pattern)

    def attention_trace(self, recall_id: int) -> AttentionTrace | None:
        """The trace of an earlier recall with `trace_attention`, by its `attention_trace.id`."""
        return self._client.ask(GetTrace(checks.identifier(recall_id, "recall_id")))

    def _recall(self, query: Query, pattern: TriplePattern | None) -> Recall:
        (outcome,) = recall_all([(self._client, with_names(self._client, query))], pattern)
        if isinstance(outcome, MnemologError):
            raise outcome
        return outcome


def with_names(client: ScopeClient, query: Query) -> Query:
    """With a name in place of each concept's id in its triples."""
    if not (triples := search_of(query).extracted_triples):
        return query
    return query.replace(extracted_triples=named(triples, functools.partial(name_of, client)))


def recall_all(
    asked: Sequence[tuple[ScopeClient, Query]], pattern: TriplePattern | None = None
) -> list[Recall | MnemologError]:
    """Each query's recall, or its error as a value. The clients share a connection.

    The scopes' own calls go in one batch, and those to the scopes shared with them in a second.
    """
    if not asked:
        return []
    started, connection = time.perf_counter(), asked[0][0].connection
    now, control = connection.now(), connection.control()
    outcomes: dict[int, Any] = {}
    option = connection.config.reranker
    reranker = None if option is None else connection.config.compute.placed(rerankers.choose(option))
    calls = {}
    unfinished: dict[int, tuple[list[str], int]] = {}  # the shared scopes to ask, and the depth to rerank
    for index, (client, query) in enumerate(asked):
        try:
            (search := search_of(query)).require_text()
            scopes = control.shared_with(client.scope_id) if client.space is None else []
            depth = reranking.DEPTH if reranker is not None and search.rerank else 0
            if scopes or depth:
                unfinished[index] = scopes, depth
            recall_id = secrets.randbits(52) if search.trace_attention else 0
            request = RecallQuery(query, recall_id, pattern, None, index not in unfinished, depth)
            calls[index] = client.call(request, now)
        except MnemologError as error:
            outcomes[index] = error
    outcomes.update(zip(calls, connection.send(list(calls.values())), strict=True))

    unfinished = {index: rest for index, rest in unfinished.items() if isinstance(outcomes[index], Recalled)}
    further = []
    for index, (scopes, depth) in unfinished.items():
        if search_of(query := asked[index][1]).trace_attention:
            query = query.trace_attention(False)
        request = RecallQuery(query, 0, pattern, outcomes[index].goals, depth=depth)
        further += [Call(request, partition_of(scope), scope, None, now) for scope in scopes]
    answers = iter(_each_once(connection, further))
    for index, (scopes, depth) in unfinished.items():
        try:
            parts = [outcomes[index], *islice(answers, len(scopes))]
            outcomes[index] = _combined(*asked[index], parts, reranker if depth else None, now)
        except MnemologError as error:
            outcomes[index] = error

    elapsed_ms = (time.perf_counter() - started) * 1000
    return [_finished(outcomes[index], elapsed_ms) for index in range(len(asked))]


def _each_once(connection: Connection, calls: list[Call]) -> list[Any]:
    """Agents who ask a shared scope the same thing cost it one recall. Each gets a copy of its own."""
    keys = [(call.scope_id, pickle.dumps(call.request)) for call in calls]
    distinct = dict(zip(keys, calls, strict=True))
    outcomes = connection.send(list(distinct.values())) if distinct else []
    if len(distinct) == len(calls):
        return outcomes
    packed = dict(zip(distinct, map(pickle.dumps, outcomes), strict=True))
    return [pickle.loads(packed[key]) for key in keys]


def _combined(
    client: ScopeClient, query: Query, parts: list[Any], reranker: Reranker | None, now: int
) -> Recalled:
    """From the scope's own answer and the shared scopes'. The reranker runs here, under no lock."""
    for part in parts:
        if isinstance(part, MnemologError):
            raise part
    own, search = parts[0], search_of(query)
    depth = 0 if reranker is None else reranking.DEPTH
    result = merged(own.recall, [part.recall for part in parts[1:]], search.k, depth, search.text)
    result = _retraced(result, "outranked by shared memories")
    if reranker is not None:
        least_sure = client.connection.config.similarity_threshold_tier_c
        result = _retraced(
            reranking.reranked(result, search.text, search.k, reranker, least_sure), "beyond k"
        )
    if result.attention_trace is not None:
        client.ask(KeepTrace(result.attention_trace, own.wordings), now)
    return Recalled(result, own.goals, own.wordings)


def _retraced(result: Recall, reason: str) -> Recall:
    if result.attention_trace is None:
        return result
    shown = {match.episode_id for match in result.matches}
    return replace(result, attention_trace=after_merging(result.attention_trace, shown, reason))


def _finished(outcome: Recalled | MnemologError, elapsed_ms: float) -> Recall | MnemologError:
    if isinstance(outcome, MnemologError):
        return outcome
    object.__setattr__(outcome.recall, "elapsed_ms", elapsed_ms)  # nobody else has seen it yet
    return outcome.recall


def as_query(query: str | Query, k: int | None, options: Mapping[str, Any] | None = None) -> Query:
    """From `recall`'s arguments."""
    changes: dict[str, Any] = {} if k is None else {"k": k}
    for name, value in (options or {}).items():
        if (long_name := _SHORT_NAMES.get(name)) and options and long_name in options:
            raise InvalidInputError(f"{name} and {long_name} are the same option; give only one")
        changes[long_name or name] = value
    if not isinstance(query, Query):
        return Query(**{"cue_text": checks.text(query, "the cue"), **changes})
    return query.replace(**changes) if changes else query
