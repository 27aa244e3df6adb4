"""Asserting, revising and withdrawing beliefs."""

from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.actors.background.extraction import triples_in
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.projections.mind import stance
from mnemolog.projections.mind.belief_types import Belief, BeliefRevision, Stance
from mnemolog.projections.mind.beliefs import Held
from mnemolog.projections.records import provenance_fields
from mnemolog.projections.scope import Scope
from mnemolog.workers.extraction.worker import CALLER, triple_fields


@dataclass(frozen=True, slots=True)
class RevisionReport:
    """How `revise_belief` judged the evidence, and what that did to the belief."""

    belief_id: int
    stance: Stance
    judge: str  # "caller", "rules" or "llm"
    previous_confidence: float
    new_confidence: float
    withdrawn: bool


class Assertion(NamedTuple):
    event: events.BeliefAsserted
    evidence: tuple[int, ...]
    contradictions: tuple[int, ...]

    @classmethod
    def of(cls, belief: Belief, now: int) -> "Assertion":
        claim, triple = checks.text(belief.claim, "the claim"), belief.triple
        if triple is None and (belief.predicate is not None or belief.object is not None):
            raise InvalidInputError("a belief's predicate and object go together, with a subject")
        read = triples_in(claim, now) if triple is None and belief.subject is None else []
        triple = read[0] if len(read) == 1 else triple
        start = times.optional_micros(belief.t_valid_start, "t_valid_start")
        event = events.BeliefAsserted(
            text=claim,
            confidence=checks.fraction(belief.confidence, "confidence"),
            valid_from=now if start is None else start,
            valid_until=times.optional_micros(belief.t_valid_end, "t_valid_end"),
            **(
                {"subject": checks.optional_label(belief.subject, "subject")}
                if triple is None
                else triple_fields(triple)
            ),
            **provenance_fields(belief.provenance),
        )
        if event.valid_until is not None and event.valid_until <= event.valid_from:
            raise InvalidInputError(
                "t_valid_end must be after t_valid_start, which is now unless it is given"
            )
        evidence, against = (
            checks.identifiers(belief.evidence, "evidence"),
            checks.identifiers(belief.contradictions, "contradictions"),
        )
        if set(evidence) & set(against):
            raise InvalidInputError("an episode cannot be both evidence and a contradiction")
        return cls(event, evidence, against)


def assert_belief(scope: Scope, transaction: Transaction, assertion: Assertion) -> int:
    transaction.require_episodes(assertion.evidence + assertion.contradictions, "evidence")
    belief = transaction.add(assertion.event, assertion.evidence)
    for episode in assertion.contradictions:
        transaction.add(events.EvidenceJudged([belief], Stance.Contradicts.value, CALLER), [episode])
    return belief


class Case(NamedTuple):
    claim: str
    text: str
    speaker: str | None
    by_rules: Stance


def case(scope: Scope, now: int, belief_id: int, episode: int) -> Case:
    belief = _open(scope, belief_id).belief
    if (row := scope.episodes.row(episode)) is None:
        raise NotFoundError(f"evidence {episode} is not an episode of this scope, or was unlearned")
    return Case(
        belief.claim,
        scope.episodes.texts[row],
        scope.episodes.speakers[row],
        stance.judge(scope, belief, row),
    )


def revise(
    scope: Scope,
    transaction: Transaction,
    belief_id: int,
    episode: int,
    verdict: Stance,
    judge: str,
    model: str | None,
) -> int:
    roots = _open(scope, belief_id).roots
    transaction.require_episodes([episode], "evidence")
    return transaction.add(events.EvidenceJudged(roots, verdict.value, judge, model), [episode])


def revision_report(scope: Scope, now: int, belief_id: int, event: int) -> RevisionReport:
    held, entry = _held(scope, belief_id), scope.beliefs.entry(event)
    if entry is None or (revision := held.revision_by_event.get(event)) is None:
        raise NotFoundError("the evidence was unlearned while the belief was being revised")
    confidences = revision.previous_confidence, revision.new_confidence
    return RevisionReport(
        belief_id,
        Stance(entry.event.stance),
        entry.event.judge,
        *confidences,
        held.belief.withdrawn_at is not None,
    )


def withdraw(scope: Scope, transaction: Transaction, belief_id: int, reason: str) -> int:
    return transaction.add(events.BeliefWithdrawn(reason), _open(scope, belief_id).roots)


def get(scope: Scope, now: int, belief_id: int) -> Belief | None:
    held = scope.beliefs.find(belief_id)
    return None if held is None else held.belief


def history(scope: Scope, now: int, belief_id: int) -> list[BeliefRevision]:
    return _held(scope, belief_id).belief.revision_log


def _held(scope: Scope, belief_id: int) -> Held:
    if (held := scope.beliefs.find(belief_id)) is None:
        raise NotFoundError(f"there is no belief {belief_id} in this scope")
    return held


def _open(scope: Scope, belief_id: int) -> Held:
    if (held := _held(scope, belief_id)).closed:
        raise InvalidInputError(f"belief {belief_id} is withdrawn; assert it again to take it up")
    return held
