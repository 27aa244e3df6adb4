"""Beliefs: asserted by a caller, stated in an episode, or promoted by consolidation.

Confidence is a function of the prior and of how many surviving episodes are for and against. It is
worked out on reading, so neither the order of the evidence nor what was unlearned leaves a mark.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, NamedTuple

from mnemolog.eventlog import events, times
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodes import Episodes
from mnemolog.projections.journal import Entry, Journal
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.mind.belief_types import (
    WITHDRAWN_BELOW,
    Belief,
    BeliefRevision,
    Stance,
    confidence_of,
)
from mnemolog.projections.records import Provenance, provenance_of
from mnemolog.projections.semantic.consolidation import Agreement, Consolidation
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Facts, Statement
from mnemolog.projections.triples import StoredValue, in_words, name_key

_PROMOTED_PRIOR = 0.5


class _Step(NamedTuple):
    origin: int
    time: int
    reason: str
    stances: dict[int, Stance]
    prior: float | None = None
    withdraws: bool = False
    model: str | None = None
    event: int | None = None


class Held(NamedTuple):
    """A belief, with what commands and the learning log need to know besides."""

    belief: Belief
    roots: list[int]  # the events that give rise to it; any of them is its id
    closed: bool  # withdrawn by the caller, not by evidence
    first_confidence: float
    revision_by_event: dict[int, BeliefRevision]
    promoted_from: Statement | None = None

    def holds_at(self, valid_time: int) -> bool:
        belief, moment = self.belief, times.to_datetime(valid_time)
        started = belief.t_valid_start is None or belief.t_valid_start <= moment
        return (
            started
            and belief.withdrawn_at is None
            and (belief.t_valid_end is None or moment < belief.t_valid_end)
        )


class Beliefs(Journal):
    folds: ClassVar[tuple[type[events.Event], ...]] = (
        events.BeliefAsserted,
        events.EvidenceJudged,
        events.BeliefWithdrawn,
    )
    __slots__ = ("_by_claim", "_by_root", "_consolidation", "_epochs", "_facts", "claims")

    def __init__(
        self, ledger: Ledger, episodes: Episodes, facts: Facts, epochs: Epochs, consolidation: Consolidation
    ) -> None:
        super().__init__(ledger, episodes)
        self.claims: list[int] = []  # the rows that assert
        self._facts, self._epochs, self._consolidation = facts, epochs, consolidation
        self._by_claim: defaultdict[str, list[int]] = defaultdict(list)
        self._by_root: defaultdict[int, list[int]] = defaultdict(list)

    def find(self, belief_id: int) -> Held | None:
        entry, assertion = self.entry(belief_id), self._facts.row(belief_id)
        if entry is not None and isinstance(entry.event, events.BeliefAsserted):
            return self.asserted(entry.event.text)
        return None if assertion is None else self.promoted(self._facts.statement(assertion))

    def same_claim(self, claim: str) -> list[int]:
        """The rows, alive or not, that assert this claim."""
        return self._by_claim.get(claim_key(claim), [])

    def asserted(self, claim: str, tx_time: int | None = None) -> Held | None:
        """Assertions of one claim make one belief, and the latest sets its prior."""
        entries = sorted(self.entries[row] for row in self.same_claim(claim) if self.alive[row])
        entries = [entry for entry in entries if tx_time is None or entry.time <= tx_time]
        if not entries:
            return None
        steps = [
            _Step(
                e.origin,
                e.time,
                "asserted again",
                dict.fromkeys(self._ledger.surviving(e.sources), Stance.Supports),
                e.event.confidence,
            )
            for e in entries
        ]
        event: events.BeliefAsserted = entries[-1].event
        outline = Belief(
            claim=event.text,
            subject=event.subject,
            predicate=event.predicate,
            object=None if event.object is None else StoredValue(event.object, event.object_is_time).value,
            t_valid_start=times.to_datetime(min(entry.event.valid_from for entry in entries)),
            t_valid_end=times.optional_datetime(event.valid_until),
            provenance=provenance_of(event),
        )
        return self._follow(outline, [entry.id for entry in entries], steps, tx_time)

    def promoted(self, statement: Statement, tx_time: int | None = None) -> Held | None:
        facts = self._facts
        if not len(self._epochs):
            return None
        known = facts.known_at(tx_time)
        agreement = self._consolidation.agreement(statement, known)
        if agreement.belief_epoch is None or self._ledger.suppresses(facts.ids[agreement.rows]):
            return None
        if tx_time is not None and self._epochs[agreement.belief_epoch].rules.at > tx_time:
            return None
        periods = facts.timeline(statement.slot, known, [statement.object])
        fact = facts.fact(
            next(period for period in periods if period.statement == statement and period.latest)
        )
        outline = Belief(
            claim=in_words(fact.subject, fact.predicate, fact.object),
            subject=fact.subject,
            predicate=fact.predicate,
            object=fact.object,
            t_valid_start=fact.t_valid_start,
            t_valid_end=fact.t_valid_end,
            provenance=Provenance("consolidation"),
        )
        held = self._follow(
            outline, facts.ids[agreement.rows].tolist(), self._epoch_steps(agreement), tx_time
        )
        return held._replace(promoted_from=statement)

    def remarks_on(self, roots: Iterable[int]) -> list[int]:
        """The rows, alive or not, that judge or withdraw the belief with these roots."""
        return sorted({row for root in roots for row in self._by_root.get(root, ())})

    def gather(
        self, claims: Iterable[str], statements: Iterable[Statement], tx_time: int | None = None
    ) -> list[Held]:
        """These beliefs, each once. An asserted one stands for a promoted one that says the same."""
        held = list(
            filter(None, (self.asserted(key, tx_time) for key in dict.fromkeys(map(claim_key, claims))))
        )
        graph = self._facts.graph
        said = {graph.statement(triple.key) for one in held if (triple := one.belief.triple) is not None}
        return held + list(
            filter(None, (self.promoted(s, tx_time) for s in dict.fromkeys(statements) if s not in said))
        )

    def living_assertions(self) -> list[Entry]:
        return sorted(self.entries[row] for row in self.claims if self.alive[row])

    def everything(self) -> list[Held]:
        promoted = self._consolidation.findings(0, len(self._epochs) - 1).beliefs if len(self._epochs) else []
        return self.gather(
            (entry.event.text for entry in self.living_assertions()),
            (agreement.statement for agreement in promoted),
        )

    def digest(self, digest: Digest) -> None:
        super().digest(digest)
        for held in self.everything():
            digest.add(digest.ranks(held.roots), round(held.belief.confidence, 9), held.belief.withdrawn_at)

    def _index(self, row: int, entry: Entry) -> None:
        if isinstance(entry.event, events.BeliefAsserted):
            self.claims.append(row)
            self._by_claim[claim_key(entry.event.text)].append(row)
        else:
            for root in (
                entry.event.belief if isinstance(entry.event, events.EvidenceJudged) else entry.sources
            ):
                self._by_root[root].append(row)

    def _epoch_steps(self, agreement: Agreement) -> list[_Step]:
        """One step for the promotion, and one for each later epoch that brought evidence."""
        stances: defaultdict[int, dict[int, Stance]] = defaultdict(dict)
        for stance, side in ((Stance.Supports, agreement.support), (Stance.Contradicts, agreement.against)):
            for origin, episode in side:
                if episode is not None and (epoch := self._epochs.covering(origin)) is not None:
                    stances[max(epoch, agreement.belief_epoch or 0)][episode] = stance
        return [
            _Step(
                self._epochs[epoch].end,
                self._epochs[epoch].rules.at,
                "consolidated",
                stances[epoch],
                None if index else _PROMOTED_PRIOR,
            )
            for index, epoch in enumerate(sorted(stances))
        ]

    def _follow(self, outline: Belief, roots: list[int], steps: list[_Step], tx_time: int | None) -> Held:
        rows = [row for row in self.remarks_on(roots) if self.alive[row]]
        later = sorted(
            [*steps[1:], *(_step_of(self.entries[row]) for row in rows)], key=lambda step: step.origin
        )
        steps = [steps[0], *(step for step in later if tx_time is None or step.time <= tx_time)]
        stances: dict[int, Stance] = {}
        prior, first, closed = 0.0, 0.0, False
        confidence: float | None = None
        withdrawal: tuple[int, str] | None = None
        log: list[BeliefRevision] = []
        by_event: dict[int, BeliefRevision] = {}
        for step in steps:
            news = any(
                stances.get(episode, Stance.Unrelated) != stance for episode, stance in step.stances.items()
            )
            stances.update(step.stances)
            if step.prior is not None:
                prior, closed = step.prior, False
            counted = list(stances.values())
            previous, confidence = (
                confidence,
                confidence_of(prior, counted.count(Stance.Supports), counted.count(Stance.Contradicts)),
            )
            if step.withdraws:
                closed, withdrawal = True, (step.time, step.reason)
            elif not closed:
                refuted = confidence < min(WITHDRAWN_BELOW, prior)
                withdrawal = (withdrawal or (step.time, "contradicted by the evidence")) if refuted else None
            if previous is None:
                first = confidence
                continue
            trigger = next(iter(step.stances)) if len(step.stances) == 1 else None
            reason = f"withdrawn: {step.reason}" if step.withdraws else step.reason
            revision = BeliefRevision(
                times.to_datetime(step.time),
                previous,
                confidence,
                trigger,
                reason,
                step.model is not None,
                step.model,
                step.withdraws,
            )
            by_event[step.event or 0] = revision
            if news or step.withdraws or confidence != previous:
                log.append(revision)
        belief = replace(
            outline,
            id=roots[0],
            confidence=confidence or 0.0,
            evidence=sorted(episode for episode, stance in stances.items() if stance == Stance.Supports),
            contradictions=sorted(
                episode for episode, stance in stances.items() if stance == Stance.Contradicts
            ),
            revision_log=log,
            t_tx_start=times.to_datetime(steps[0].time),
            withdrawn_at=None if withdrawal is None else times.to_datetime(withdrawal[0]),
            withdrawal_reason=None if withdrawal is None else withdrawal[1],
        )
        return Held(belief, roots, closed, first, by_event)


def _step_of(entry: Entry) -> _Step:
    event = entry.event
    if isinstance(event, events.BeliefWithdrawn):
        return _Step(entry.origin, entry.time, event.text, {}, withdraws=True, event=entry.id)
    return _Step(
        entry.origin,
        entry.time,
        event.stance,
        {entry.sources[0]: Stance(event.stance)},
        model=event.model,
        event=entry.id,
    )


def claim_key(claim: str) -> str:
    return name_key(claim).rstrip(".! ")
