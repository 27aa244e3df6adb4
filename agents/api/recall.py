"""Recall, over the scope and all that is shared with it."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass, replace
from typing import Unpack

from mnemolog.actors import sharing
from mnemolog.actors.requests.recall import GetTrace, KeepTrace, RecallQuery
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.mind.attention import after_merging
from mnemolog.projections.search.query import Query, QueryFilters, search_of
from mnemolog.projections.search.recall import merged
from mnemolog.projections.search.results import AttentionTrace, Recall
from mnemolog.projections.triples import TriplePattern, Value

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
    def recall(self, query: str | Query, k: int | None = None, **options: Unpack[RecallOptions]) -> Recall:
        """The episodes, facts and beliefs that best answer a cue. Keywords override a `Query`'s fields."""
        for short, name in _SHORT_NAMES.items():
            if short in options and name in options:
                raise InvalidInputError(f"{short} and {name} are the same option; give only one")
        changes = {_SHORT_NAMES.get(name, name): value for name, value in options.items()}
        return self._recall(as_query(query, k).replace(**changes), None)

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
        started, client, search = time.perf_counter(), self._client, search_of(query)
        search.require_text()
        now, shared = client.connection.now(), sharing.shared_scopes(client)
        request = RecallQuery(query, secrets.randbits(52), pattern, keep_trace=not shared)
        result, goals, wordings = client.ask(request, now)
        if shared:
            parts = client.ask_scopes(RecallQuery(query.trace_attention(False), 0, pattern, goals), shared)
            result = merged(result, [part.recall for part in parts], search.k)
            if result.attention_trace is not None:
                trace = after_merging(result.attention_trace, {match.episode_id for match in result.matches})
                client.ask(KeepTrace(trace, wordings), now)
                result = replace(result, attention_trace=trace)
        return replace(result, elapsed_ms=(time.perf_counter() - started) * 1000)


def as_query(query: str | Query, k: int | None) -> Query:
    asked = query if isinstance(query, Query) else Query.cue(query)
    return asked if k is None else asked.k(k)
