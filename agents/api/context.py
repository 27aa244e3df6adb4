"""A block of memories for a prompt."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Unpack

from mnemolog.actors.requests import notes
from mnemolog.actors.requests.generic import ReadFunction, time_of
from mnemolog.api.goals import GoalMethods
from mnemolog.api.procedures import ProcedureMethods
from mnemolog.api.recall import RecallMethods, RecallOptions, as_query
from mnemolog.client import sharing
from mnemolog.client.prompt_packing import Context, ContextItem, Offer, line_format, pack, within
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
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


class ContextMethods(RecallMethods, GoalMethods, ProcedureMethods):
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
        budget = checks.integer(token_budget, "token_budget", 1, _MAX_BUDGET)
        count = tokens.counter(self._client.connection.config.tokenizer if tokenizer is None else tokenizer)
        compact = checks.flag(compact, "compact")
        asked = Query() if query is None else as_query(query, None)
        if k is None and "k" not in to_json(asked):
            k = min(max(budget // _TOKENS_OF_A_SHORT_LINE, 10), MAX_K)
        asked = as_query(asked, k, options)
        given = to_json(asked).keys()
        unfiltered = given <= _RANKING_ONLY
        if not given & {"cue_text", "entity_name", "extracted_triples"}:
            if unused := sorted(given & _NEED_A_CUE):
                raise InvalidInputError(f"{unused[0]} needs a cue")
            known = self._profile(budget // _PROFILE_PARTS, count, compact) if unfiltered else []
            return pack(known + self._foremost(asked, unfiltered), budget, count, compact)
        procedures = []
        if unfiltered:  # no filter applies to procedures
            floor = max(_PROCEDURE_CONFIDENCE, asked.min_confidence)
            procedures = self.recall_procedure(Query(asked.cue_text, k=1, min_confidence=floor))
        found = self.recall(asked)
        moment = asked.valid_as_of or self._latest_time()
        leading = [_fact(fact) for fact in self._facts_asked(asked, found)]
        others = [offer for offer in _offers(found, procedures, moment) if offer not in leading]
        return pack(leading + others, budget, count, compact, not procedures and _is_doubtful(found))

    def _profile(self, room: int, count: tokens.Count, compact: bool) -> list[Offer]:
        offers = list(map(_fact, self._client.read_caught_up(profile.of_user, room)))
        return [offers[index] for index in within(map(line_format(compact), offers), room, count)[0]]

    def _facts_asked(self, query: Query, found: Recall) -> list[Fact]:
        episodes = [match.episode_id for match in found.matches[:_READ_FOR_FACTS] if not match.low_confidence]
        request = ReadFunction(facts_asked, (query, episodes), {}, catch_up=False)
        return self._client.ask(request)[:_LEADING_FACTS] if episodes else []

    def _latest_time(self) -> datetime:
        """Now, by whichever of the scopes that a recall reads is furthest on."""
        client, request = self._client, ReadFunction(time_of, (), {}, catch_up=False)
        shared = client.ask_scopes(request, sharing.shared_scopes(client))
        return times.to_datetime(max([client.ask(request), *shared]))

    def _foremost(self, query: Query, with_goals: bool) -> list[Offer]:
        client, k = self._client, int(query.k)
        request = ReadFunction(notes.listed, (query, "importance", 0, k), {}, catch_up=False)
        parts = [client.ask(request), *client.ask_scopes(request, sharing.shared_scopes(client))]
        half_life, now = (
            query.importance_half_life,
            query.valid_as_of or times.to_datetime(client.connection.now()),
        )

        def standing(one: Episode) -> tuple[float, datetime]:
            idle = max(now - (one.last_used or one.t_valid_start), timedelta(0))
            return one.importance * (1 if half_life is None else 0.5 ** (idle / half_life)), one.t_valid_start

        best = heapq.merge(*parts, key=standing, reverse=True)
        goals = self.active_goals() if with_goals else []
        return [
            *(Offer(ContextItem(goal.id or 0, "goal", goal.description), {}) for goal in goals),
            *(_episode(one.id, one.text, one.speaker, one.t_valid_start) for one in list(best)[:k]),
        ]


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
