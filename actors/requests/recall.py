"""Recall: all that needs a model or a wait is done before the scope is locked."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

from mnemolog.actors.background.extraction import triples_in
from mnemolog.actors.requests.base import Command, Read, StepwiseRead
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events, times
from mnemolog.eventlog.bulk import PickledAsFields
from mnemolog.projections.mind import attention
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.gists import LEXICAL
from mnemolog.projections.search.lockstep import Steps
from mnemolog.projections.search.query import Query, search_of
from mnemolog.projections.search.recall import Cue, recall
from mnemolog.projections.search.results import AttentionTrace, Recall
from mnemolog.projections.search.scoring import Thresholds
from mnemolog.projections.semantic.triples import TriplePattern
from mnemolog.workers.encoding import encoders
from mnemolog.workers.encoding.onnx_encoder import MINILM
from mnemolog.workers.extraction.periods import periods_in, without_periods
from mnemolog.workers.extraction.reader import answering

_BIASING_GOALS = 8  # the newest
_DAY = 86_400 * 10**6


class Recalled(NamedTuple):
    recall: Recall
    goals: list[str]  # those that biased it, for the shared scopes to use too
    wordings: list[int]  # of the active goals, for its trace


class _Prepared(NamedTuple):
    owner: Owner
    encoder: str | None
    cue: Cue


@dataclass(slots=True)
class RecallQuery(StepwiseRead[Recalled], PickledAsFields):
    query: Query
    recall_id: int
    pattern: TriplePattern | None = None
    goals: list[str] | None = None  # if not the scope's own
    keep_trace: bool = True  # or else the caller will, with `KeepTrace`
    depth: int = 0

    def prepare(self, owner: Owner, call: Call) -> _Prepared:
        config, search = owner.config, search_of(self.query)
        encoder, own_goals = owner.peek(call, lambda scope: _encoder_and_goals(scope, search.goals_as_of))
        # A store without an encoder has no episodes, and needs no model to say so.
        vector = None if encoder is None else owner.background.encoding.vector(encoder, search.text)
        owner.background.wait_briefly(call.scope_id, for_encoding=encoder != LEXICAL)
        weight = (
            config.default_goal_bias_weight if search.goal_bias_weight is None else search.goal_bias_weight
        )
        goals = [] if not weight else own_goals if self.goals is None else self.goals
        to_read = search.cue_text if owner.background.extraction.is_on else None
        limits = (
            config.similarity_threshold_tier_b,
            config.similarity_threshold_tier_c,
            config.similarity_threshold_tier_d,
        )
        moment = call.now if search.valid_as_of is None else search.valid_as_of
        periods = periods_in(search.text, moment)
        cue = Cue(
            query=self.query,
            vector=vector,
            triples=lambda: search.extracted_triples or (triples_in(to_read, call.now) if to_read else ()),
            periods=periods,
            undated=without_periods(search.text, moment) if len(periods) else search.text,
            goals=[
                (goal, None if encoder is None else owner.background.encoding.vector(encoder, goal))
                for goal in goals
            ],
            goal_weight=weight,
            thresholds=Thresholds(*limits),
            recall_id=self.recall_id,
            pattern=self.pattern,
            depth=self.depth,
            question=partial(answering.question_of, vector)
            if vector is not None and encoder == MINILM
            else None,
        )
        return _Prepared(owner, encoder, cue)

    def steps(self, scope: Scope, call: Call, prepared: _Prepared) -> Steps[tuple[_Prepared, Recall]]:
        if prepared.encoder not in (None, scope.encoder):
            raise encoders.mismatch(str(scope.encoder), str(prepared.encoder))
        return prepared, (yield from recall(scope, prepared.cue, call.now))

    def answer(self, scope: Scope, call: Call, found: tuple[_Prepared, Recall]) -> Recalled:
        (owner, _, cue), result = found
        notes = _uses(result, call.now) if result.semantic_atoms and call.track_access else []
        trace, wordings = result.attention_trace, list[int]()
        if trace is not None:
            goals = scope.goals.known_at(search_of(self.query).goals_as_of)
            wordings = attention.wordings(goals, result.active_goals)
            notes += [_Note(*attention.event_of(trace, wordings))] if self.keep_trace else []
        for note in notes:
            owner.background.outbox.post(call._replace(request=note))
        return Recalled(result, [goal for goal, _ in cue.goals], wordings)


def _encoder_and_goals(scope: Scope, as_of: int | None) -> tuple[str | None, list[str]]:
    goals = scope.goals.known_at(as_of)
    return scope.encoder, [goals.state.goals[goal].description for goal in goals.active()[-_BIASING_GOALS:]]


@dataclass(frozen=True, slots=True)
class _Note(Command[None]):
    """Dropped if anything that it cites has been unlearned since the recall."""

    blind: ClassVar[bool] = True
    event: events.AttentionTraced | events.FactUsed
    sources: list[int]

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        # A recall that is delivered twice leaves two notes.
        mark = self.event.recall_id if isinstance(self.event, events.AttentionTraced) else self.event.day
        key = transaction.key_hash(self.event.kind, f"{mark}/{self.sources}")
        if transaction.earlier(key) is None and len(scope.ledger.surviving(self.sources)) == len(
            self.sources
        ):
            transaction.add(self.event, self.sources, key)


def _uses(result: Recall, now: int) -> list[_Note]:
    today = now - now % _DAY
    return [
        _Note(events.FactUsed(today), match.atom.assertions)
        for match in result.semantic_atoms
        if match.atom.consolidated and match.atom.last_referenced < times.to_datetime(today)
    ]


@dataclass(frozen=True, slots=True)
class KeepTrace(Read[None]):
    """Hands the outbox a trace that could only be finished once the shared scopes had answered."""

    trace: AttentionTrace
    wordings: list[int]

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.background.outbox.post(
            call._replace(request=_Note(*attention.event_of(self.trace, self.wordings)))
        )

    def answer(self, scope: Scope, call: Call, prepared: None) -> None:
        pass


@dataclass(frozen=True, slots=True)
class GetTrace(Read[AttentionTrace | None]):
    recall_id: int

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.background.outbox.flush()

    def answer(self, scope: Scope, call: Call, prepared: None) -> AttentionTrace | None:
        return scope.attention.trace(self.recall_id, scope.goals)
