"""Following one belief through its evidence, step by step."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from mnemolog.eventlog import times
from mnemolog.projections.mind.belief_types import (
    WITHDRAWN_BELOW,
    Belief,
    BeliefRevision,
    Stance,
    confidence_of,
)
from mnemolog.projections.semantic.witnesses import AGAINST, FOR, NEITHER, Witnesses

_SIDES = {Stance.Supports: FOR, Stance.Contradicts: AGAINST, Stance.Unrelated: NEITHER}


class Step(NamedTuple):
    origin: int
    time: int
    reason: str
    stances: dict[int, Stance]
    prior: float | None = None
    withdraws: bool = False
    model: str | None = None
    event: int | None = None


class History:
    """A belief after the steps taken so far. A step costs the same however many came before it."""

    def __init__(self, witnesses: Witnesses, first: Step, worded: Container[int]) -> None:
        self.closed = False  # withdrawn by the caller, not by evidence
        self.withdrawals: list[tuple[int, str]] = []
        self.by_event: dict[int, BeliefRevision] = {}
        self._witnesses, self._began, self._reached = witnesses, first.time, first.origin
        self._stances: dict[int, Stance] = {}
        self._sides: dict[Stance, dict[int, None]] = {stance: {} for stance in Stance}  # nearly sorted
        self._prior = self._confidence = 0.0
        self._withdrawal: tuple[int, str] | None = None
        self._log: list[BeliefRevision] = []
        self._weigh(first, worded)
        self.first_confidence = self._confidence

    def can_take(self, step: Step) -> bool:
        """Whether it comes after all that was taken, and is about other episodes."""
        return step.origin > self._reached and self._stances.keys().isdisjoint(step.stances)

    def take(self, step: Step, worded: Container[int]) -> None:
        """`worded` has the episodes that themselves state or deny the claim."""
        previous, news = self._confidence, self._weigh(step, worded)
        revision = BeliefRevision(
            times.to_datetime(step.time),
            previous,
            self._confidence,
            next(iter(step.stances)) if len(step.stances) == 1 else None,
            f"withdrawn: {step.reason}" if step.withdraws else step.reason,
            step.model is not None,
            step.model,
            step.withdraws,
        )
        if step.event is not None:
            self.by_event[step.event] = revision
        if news or step.withdraws or self._confidence != previous:
            self._log.append(revision)

    def belief(self, outline: Belief, identifier: int) -> Belief:
        withdrawal = self._withdrawal
        return replace(
            outline,
            id=identifier,
            confidence=self._confidence,
            evidence=sorted(self._sides[Stance.Supports]),
            contradictions=sorted(self._sides[Stance.Contradicts]),
            revision_log=list(self._log),
            t_tx_start=times.to_datetime(self._began),
            withdrawn_at=None if withdrawal is None else times.to_datetime(withdrawal[0]),
            withdrawal_reason=None if withdrawal is None else withdrawal[1],
        )

    def _weigh(self, step: Step, worded: Container[int]) -> bool:
        """True if any episode has changed sides."""
        self._reached, news = max(self._reached, step.origin), False
        for episode, stance in step.stances.items():
            before, self._stances[episode] = self._stances.get(episode, Stance.Unrelated), stance
            if stance != before:
                news = True
                self._sides[before].pop(episode, None)
                self._sides[stance][episode] = None
                self._witnesses.take(episode, _SIDES[stance], episode in worded)
        if step.prior is not None:
            self._prior, self.closed = step.prior, False
        self._confidence = confidence_of(self._prior, *map(self._witnesses.weight, (FOR, AGAINST)))
        if step.withdraws:
            self.closed, self._withdrawal = True, (step.time, step.reason)
        elif not self.closed:
            refuted = self._confidence < min(WITHDRAWN_BELOW, self._prior)
            earlier = self._withdrawal
            self._withdrawal = (earlier or (step.time, "contradicted by the evidence")) if refuted else None
        if self._withdrawal is not None and self._withdrawal not in self.withdrawals[-1:]:
            self.withdrawals.append(self._withdrawal)
        return news
