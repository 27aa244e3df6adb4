"""A block of memories for a prompt."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any, NamedTuple, Unpack

from mnemolog.actors.config import Config
from mnemolog.actors.requests import notes
from mnemolog.actors.requests.calls import Call, Request, raising
from mnemolog.actors.requests.generic import ReadFunction, time_of
from mnemolog.actors.requests.procedures import RecallProcedure
from mnemolog.api.handle import Handle
from mnemolog.api.recall import RecallOptions, as_query, recall_all, with_names
from mnemolog.client.prompt_packing import Context, ContextItem, Offer, line_format, pack, within
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError, MnemologError
from mnemolog.eventlog.store import partition_of
from mnemolog.projections.mind.introspection import active_goals
from mnemolog.projections.mind.procedures import Procedure, ProcedureStep
from mnemolog.projections.records import Episode, Fact
from mnemolog.projections.search.answers import facts_asked
from mnemolog.projections.search.query import MAX_K, Query, to_json
from mnemolog.projections.search.results import Recall
from mnemolog.projections.semantic import profile
from mnemolog.projections.semantic.triples import in_words
from mnemolog.workers.encoding import tokens

_MAX_BUDGET = 100_000_000
_TOKENS_OF_A_SHORT_LINE = 25
_PROCEDURE_CONFIDENCE = 0.3  # the least, and also its place among the episodes
_LEAST_CONFIDENCE = 0.01  # below it, a match has nothing to do with the cue
_SURE_KNOWLEDGE = 0.5  # a fact or a belief with less has only a word or two of the cue
_PROFILE_PARTS = 2  # the profile takes up to one of them
_READ_FOR_FACTS, _LEADING_FACTS = 5, 2  # the best episodes, and the most facts taken from them
_NEED_A_CUE = {
    "min_confidence",
    "tier_floor",
    "goal_bias_weight",
    "trace_attention",
    "recency_window",
    "exact",
    "rerank",
}
_RANKING_ONLY = {*_NEED_A_CUE, "cue_text", "k", "importance_half_life"}
_ALSO_OF_SHARED_SCOPES = {"time", "episodes"}


class ContextMethods(Handle):
    def get_context(
        self,
        query: str | Query | None = None,
        token_budget: int = 1000,
        *,
        tokenizer: Any = None,
        k: int | None = None,
        compact: bool = False,
        **options: Unpack[RecallOptions],
    ) -> Context:
        """What recall finds, as a block of at most `token_budget` tokens, with ids to cite.

        Without a cue: the user's profile, the active goals, then the most important episodes.
        `compact` writes shorter lines than JSON objects.
        `tokenizer` is "bytes", the path of a tokenizer.json, an object with `encode`, or a function
        that returns a count or tokens. The default is the store's option of that name.
        """
        packing = Packing.of(self._client.connection.config, token_budget, tokenizer, compact)
        asked = context_query(self._client, query, packing, k, options)
        contexts: list[Context] = raising(contexts_of([(self._client, asked)], packing))
        return contexts[0]


class Packing(NamedTuple):
    budget: int
    count_tokens: tokens.Count
    compact: bool

    @classmethod
    def of(cls, config: Config, budget: object, tokenizer: Any, compact: object) -> Packing:
        return cls(
            checks.integer(budget, "token_budget", 1, _MAX_BUDGET),
            tokens.counter(config.tokenizer if tokenizer is None else tokenizer),
            checks.flag(compact, "compact"),
        )


def context_query(
    client: ScopeClient, cue: str | Query | None, packing: Packing, k: int | None, options: Mapping[str, Any]
) -> Query:
    """From `get_context`'s arguments."""
    query = Query() if cue is None else as_query(cue, None)
    if k is None and "k" not in to_json(query):
        k = min(max(packing.budget // _TOKENS_OF_A_SHORT_LINE, 10), MAX_K)
    query = as_query(query, k, options)
    if not _has_cue(query) and (unused := sorted(to_json(query).keys() & _NEED_A_CUE)):
        raise InvalidInputError(f"{unused[0]} needs a cue")
    return with_names(client, query)


def contexts_of(
    asked: Sequence[tuple[ScopeClient, Query]], packing: Packing
) -> list[Context | MnemologError]:
    """Each query's block, or its error as a value. All recalls go in one batch, and all else in a second."""
    if not asked:
        return []
    connection = asked[0][0].connection
    cued = {index: pair for index, pair in enumerate(asked) if _has_cue(pair[1])}
    outcomes: dict[int, Any] = dict(zip(cued, recall_all(list(cued.values())), strict=True))
    now, control = connection.now(), connection.control()
    calls: dict[int, dict[str, list[Call]]] = {}
    for index, (client, query) in enumerate(asked):
        if not isinstance(found := outcomes.get(index), MnemologError):
            reads = _reads_without_cue(query, packing) if found is None else _reads_with_cue(query, found)
            calls[index] = {name: [client.call(request, now)] for name, request in reads.items()}
            for scope in control.shared_with(client.scope_id) if client.space is None else ():
                for name in reads.keys() & _ALSO_OF_SHARED_SCOPES:
                    calls[index][name].append(Call(reads[name], partition_of(scope), scope, None, now))
    answers = iter(
        connection.send([call for one in calls.values() for part in one.values() for call in part])
    )
    for index, parts in calls.items():
        read, query = (
            {name: list(islice(answers, len(part))) for name, part in parts.items()},
            asked[index][1],
        )
        try:
            raising(list(chain.from_iterable(read.values())))
            if index in cued:
                outcomes[index] = _block_with_cue(query, outcomes[index], read, packing)
            else:
                outcomes[index] = _block_without_cue(query, read, packing, now)
        except MnemologError as error:
            outcomes[index] = error
    return [outcomes[index] for index in range(len(asked))]


def _has_cue(query: Query) -> bool:
    return bool(to_json(query).keys() & {"cue_text", "entity_name", "extracted_triples"})


def _is_unfiltered(query: Query) -> bool:
    return to_json(query).keys() <= _RANKING_ONLY


def _reads_with_cue(query: Query, found: Recall) -> dict[str, Request[Any]]:
    reads: dict[str, Request[Any]] = {}
    if _is_unfiltered(query):  # no filter applies to procedures
        floor = max(_PROCEDURE_CONFIDENCE, query.min_confidence)
        reads["procedures"] = RecallProcedure(Query(query.cue_text, k=1, min_confidence=floor))
    if query.valid_as_of is None:
        reads["time"] = ReadFunction(time_of, (), {}, catch_up=False)
    if episodes := [
        match.episode_id for match in found.matches[:_READ_FOR_FACTS] if not match.low_confidence
    ]:
        reads["facts"] = ReadFunction(facts_asked, (query, episodes), {}, catch_up=False)
    return reads


def _block_with_cue(query: Query, found: Recall, read: dict[str, list[Any]], packing: Packing) -> Context:
    procedures = _own(read, "procedures")
    # Now, by whichever of the scopes that a recall reads is furthest on.
    moment = query.valid_as_of or times.to_datetime(max(read["time"]))
    leading = [_fact(fact) for fact in _own(read, "facts")[:_LEADING_FACTS]]
    others = [offer for offer in _offers(found, procedures, moment) if offer not in leading]
    return pack(leading + others, *packing, not procedures and _is_doubtful(found))


def _reads_without_cue(query: Query, packing: Packing) -> dict[str, Request[Any]]:
    reads: dict[str, Request[Any]] = {}
    if _is_unfiltered(query):
        reads["profile"] = ReadFunction(
            profile.of_user, (packing.budget // _PROFILE_PARTS,), {}, catch_up=True
        )
        reads["goals"] = ReadFunction(active_goals, (), {}, catch_up=False)
    reads["episodes"] = ReadFunction(notes.listed, (query, "importance", 0, int(query.k)), {}, catch_up=False)
    return reads


def _block_without_cue(query: Query, read: dict[str, list[Any]], packing: Packing, now: int) -> Context:
    half_life, moment = query.importance_half_life, query.valid_as_of or times.to_datetime(now)

    def standing(one: Episode) -> tuple[float, datetime]:
        idle = max(moment - (one.last_used or one.t_valid_start), timedelta(0))
        return one.importance * (1 if half_life is None else 0.5 ** (idle / half_life)), one.t_valid_start

    facts = list(map(_fact, _own(read, "profile")))
    lines = map(line_format(packing.compact), facts)
    best = islice(heapq.merge(*read["episodes"], key=standing, reverse=True), int(query.k))
    offers = [
        *(facts[index] for index in within(lines, packing.budget // _PROFILE_PARTS, packing.count_tokens)[0]),
        *(Offer(ContextItem(goal.id or 0, "goal", goal.description), {}) for goal in _own(read, "goals")),
        *(_episode(one.id, one.text, one.speaker, one.t_valid_start) for one in best),
    ]
    return pack(offers, *packing)


def _own(read: dict[str, list[Any]], name: str) -> list[Any]:
    """The scope's own answer, or nothing if it was not asked."""
    return read[name][0] if name in read else []


def _is_doubtful(found: Recall) -> bool:
    knowledge = [*(m.confidence for m in found.semantic_atoms), *(m.confidence for m in found.beliefs)]
    return (
        all(match.low_confidence for match in found.matches) and max(knowledge, default=0) < _SURE_KNOWLEDGE
    )


def _episode(id: int, text: str, speaker: str | None, at: datetime, outdated: bool = False) -> Offer:
    details = {"date": at.date().isoformat(), "speaker": speaker, "outdated": outdated or None}
    return Offer(ContextItem(id, "episode", text), details)


def _fact(fact: Fact) -> Offer:
    return Offer(ContextItem(fact.id, "fact", in_words(fact.subject, fact.predicate, fact.object)), {})


def _offers(found: Recall, procedures: list[Procedure], moment: datetime) -> Iterator[Offer]:
    """Each kind in recall's order, and the kinds merged by confidence."""
    facts = (
        (m.confidence, _fact(f))
        for m in found.semantic_atoms
        if (f := m.atom).holds_at(moment)  # recall also returns what has been superseded
    )
    beliefs = (
        (
            m.confidence,
            Offer(ContextItem(m.belief_id, "belief", b.claim), {"confidence": round(b.confidence, 2)}),
        )
        for m in found.beliefs
        if (b := m.belief)
    )
    episodes = (
        (m.confidence, _episode(m.episode_id, m.text, m.speaker, m.t_valid_start, m.outdated))
        for m in found.matches
    )
    steps = (
        (_PROCEDURE_CONFIDENCE, Offer(ContextItem(one.id or 0, "procedure", _described(one)), {}))
        for one in procedures
    )
    ranked = heapq.merge(facts, beliefs, episodes, steps, key=lambda pair: -pair[0])
    return (offer for confidence, offer in ranked if confidence >= _LEAST_CONFIDENCE)


def _described(procedure: Procedure) -> str:
    steps = [(step.action, step.tool) for step in procedure.steps if isinstance(step, ProcedureStep)]
    return in_steps(procedure.name, procedure.description, steps)


def in_steps(name: str, description: str, steps: list[tuple[str, str | None]]) -> str:
    """A procedure on one line, from each step's action and tool."""
    numbered = (
        f"{n}. {action}" + (f" ({tool})" if tool else "") for n, (action, tool) in enumerate(steps, 1)
    )
    return " ".join(filter(None, [f"{name}:", description, *numbered]))
