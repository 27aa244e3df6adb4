"""Beliefs: asserted by a caller, stated in an episode, or promoted by consolidation.

Confidence is a function of the prior and of how many surviving episodes are for and against. It is
worked out on reading, so neither the order of the evidence nor what was unlearned leaves a mark.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from mnemolog.eventlog import events, times
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.journal import Entry, Journal
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.mind.belief_types import (
    BY_RULES,
    WITHDRAWN_BELOW,
    Belief,
    BeliefRevision,
    Stance,
    confidence_of,
)
from mnemolog.projections.records import Provenance, provenance_of
from mnemolog.projections.semantic.consolidation import Agreement, Consolidation
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Facts, Known, Statement
from mnemolog.projections.semantic.triples import StoredValue, in_words, name_key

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
    withdrawals: list[tuple[int, str]]  # the time and reason of each, also of those since reversed
    promoted_from: Statement | None = None
    says: Statement | None = None  # its triple, if it has one

    def copy(self) -> Held:
        """One that a caller may change, which the ones kept for later reads are not."""
        belief = self.belief
        own = replace(
            belief,
            evidence=list(belief.evidence),
            contradictions=list(belief.contradictions),
            revision_log=list(belief.revision_log),
            provenance=replace(belief.provenance, metadata=deepcopy(belief.provenance.metadata)),
        )
        return self._replace(belief=own)

    def holds_at(self, valid_time: int) -> bool:
        belief, moment = self.belief, times.to_datetime(valid_time)
        started = belief.t_valid_start is None or belief.t_valid_start <= moment
        return (
            started
            and belief.withdrawn_at is None
            and (belief.t_valid_end is None or moment < belief.t_valid_end)
        )


class _Kept(NamedTuple):
    version: object  # of all that it was worked out from, remarks apart
    remarks: int
    held: Held | None


class Beliefs(Journal):
    folds: ClassVar[tuple[type[events.Event], ...]] = (
        events.BeliefAsserted,
        events.EvidenceJudged,
        events.BeliefWithdrawn,
    )
    __slots__ = ("_by_claim", "_by_root", "_consolidation", "_epochs", "_facts", "_keys", "claims")

    def __init__(
        self, ledger: Ledger, episodes: Episodes, facts: Facts, epochs: Epochs, consolidation: Consolidation
    ) -> None:
        super().__init__(ledger, episodes)
        self.claims: list[int] = []  # the rows that assert
        self._facts, self._epochs, self._consolidation = facts, epochs, consolidation
        self._by_claim: defaultdict[str, list[int]] = defaultdict(list)
        self._keys: dict[int, str] = {}  # of each asserting event's claim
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
        """Assertions of one claim make one belief. The caller's latest sets its prior."""
        held = self._kept(claim_key(claim), self._facts.known_at(tx_time))
        return held and held.copy()

    def promoted(self, statement: Statement, tx_time: int | None = None) -> Held | None:
        held = self._kept(statement, self._facts.known_at(tx_time))
        return held and held.copy()

    def remarks_on(self, roots: Iterable[int]) -> list[int]:
        """The rows, alive or not, that judge or withdraw the belief with these roots."""
        return sorted({row for root in roots for row in self._by_root.get(root, ())})

    def gather(
        self, claims: Iterable[str], statements: Iterable[Statement], tx_time: int | None = None
    ) -> list[Held]:
        """These beliefs, each once. An asserted one stands for a promoted one that says the same."""
        return [held.copy() for held in self._gather(map(claim_key, claims), statements, tx_time)]

    def living_assertions(self) -> list[Entry]:
        return sorted(self.entries[row] for row in self.claims if self.alive[row])

    def records(self, now: int) -> dict[str, list[Any]]:
        """Every belief."""
        return {"beliefs": [held.belief for held in self.everything()]}

    def everything(self) -> list[Held]:
        return [held.copy() for held in self.current()]

    def current(self) -> list[Held]:
        """As `everything`, for a reader that changes none of them and hands none out."""
        touched = self._consolidation.touched(0, len(self._epochs) - 1) if len(self._epochs) else []
        return self._gather((self._keys[entry.id] for entry in self.living_assertions()), touched, None)

    def digest(self, digest: Digest) -> None:
        super().digest(digest)
        for held in self.current():
            digest.add(digest.ranks(held.roots), round(held.belief.confidence, 9), held.belief.withdrawn_at)

    def _index(self, row: int, entry: Entry) -> None:
        if isinstance(entry.event, events.BeliefAsserted):
            self.claims.append(row)
            key = self._keys[entry.id] = claim_key(entry.event.text)
            self._by_claim[key].append(row)
        else:
            for root in (
                entry.event.belief if isinstance(entry.event, events.EvidenceJudged) else entry.sources
            ):
                self._by_root[root].append(row)

    def _gather(
        self, keys: Iterable[str], statements: Iterable[Statement], tx_time: int | None
    ) -> list[Held]:
        known = self._facts.known_at(tx_time)
        held = list(filter(None, (self._kept(key, known) for key in dict.fromkeys(keys))))
        said = {one.says for one in held}
        unsaid = (statement for statement in dict.fromkeys(statements) if statement not in said)
        return held + list(filter(None, (self._kept(statement, known) for statement in unsaid)))

    def _kept(self, about: str | Statement, known: Known) -> Held | None:
        """The belief with this claim's key, or promoted from this statement. Only news has it redone."""
        version = (
            len(self._by_claim.get(about, ()))
            if isinstance(about, str)
            else self._consolidation.version(about.slot)
        )
        memo: dict[str | Statement, _Kept] = known.memo.setdefault(Beliefs, {})
        kept = memo.get(about)
        if kept is None or kept.version != version or kept.remarks != self._remarks(kept.held):
            held = self._asserted(about, known) if isinstance(about, str) else self._promoted(about, known)
            kept = memo[about] = _Kept(version, self._remarks(held), held)
        return kept.held

    def _remarks(self, held: Held | None) -> int:
        remarked = self._by_root
        return 0 if held is None else sum(len(remarked[root]) for root in remarked.keys() & held.roots)

    def _asserted(self, key: str, known: Known) -> Held | None:
        entries = sorted(self.entries[row] for row in self._by_claim.get(key, ()) if self.alive[row])
        entries = [entry for entry in entries if known.tx_time is None or entry.time <= known.tx_time]
        if not entries:
            return None
        # An opinion in a later episode is evidence. It sets no prior and takes back no withdrawal.
        leading = [entry for entry in entries if entry is entries[0] or entry.event.extractor is None]
        priors = {entry.id: entry.event.confidence for entry in leading}
        steps = [
            _Step(
                e.origin,
                e.time,
                "asserted again",
                dict.fromkeys(self._ledger.surviving(e.sources) if e.sources else (), Stance.Supports),
                priors.get(e.id),
            )
            for e in entries
        ]
        event: events.BeliefAsserted = leading[-1].event
        outline = Belief(
            claim=event.text,
            subject=event.subject,
            predicate=event.predicate,
            object=None if event.object is None else StoredValue(event.object, event.object_is_time).value,
            t_valid_start=times.to_datetime(min(entry.event.valid_from for entry in entries)),
            t_valid_end=times.optional_datetime(event.valid_until),
            provenance=provenance_of(event),
        )
        held = self._follow(outline, [entry.id for entry in entries], steps, known.tx_time)
        triple = outline.triple
        return held if triple is None else held._replace(says=self._facts.graph.statement(triple.key))

    def _promoted(self, statement: Statement, known: Known) -> Held | None:
        facts, agreement = self._facts, self._consolidation.agreement(statement, known)
        if not self._consolidation.is_over(agreement.belief_epoch, known):
            return None
        if self._ledger.suppresses(roots := facts.ids[agreement.rows]):
            return None
        periods = facts.timeline(statement.slot, known, [statement.object])
        period = next(period for period in periods if period.statement == statement and period.latest)
        wording = facts.wording(period)
        subject, predicate = wording.event.subject, wording.event.predicate
        outline = Belief(
            claim=in_words(subject, predicate, wording.value),
            subject=subject,
            predicate=predicate,
            object=wording.value,
            t_valid_start=times.to_datetime(period.start),
            t_valid_end=times.optional_datetime(period.end),
            provenance=Provenance("consolidation"),
        )
        held = self._follow(outline, roots.tolist(), self._epoch_steps(agreement, known), known.tx_time)
        return held._replace(promoted_from=statement, says=statement)

    def _epoch_steps(self, agreement: Agreement, known: Known) -> list[_Step]:
        """One step for the promotion, and one for each later epoch that brought evidence."""
        stances: defaultdict[int, dict[int, Stance]] = defaultdict(dict)
        against = self._consolidation.against(agreement.statement, known)
        for stance, side in ((Stance.Supports, agreement.support), (Stance.Contradicts, against)):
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
        withdrawals: list[tuple[int, str]] = []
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
            if withdrawal is not None and withdrawal not in withdrawals[-1:]:
                withdrawals.append(withdrawal)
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
        return Held(belief, roots, closed, first, by_event, withdrawals)


def _step_of(entry: Entry) -> _Step:
    event = entry.event
    if isinstance(event, events.BeliefWithdrawn):
        return _Step(entry.origin, entry.time, event.text, {}, withdraws=True, event=entry.id)
    # That the rules see no connection is no reason to drop what the episode already counts for.
    abstains = event.judge == BY_RULES and event.stance == Stance.Unrelated
    return _Step(
        entry.origin,
        entry.time,
        event.stance,
        {} if abstains else {entry.sources[0]: Stance(event.stance)},
        model=event.model,
        event=entry.id,
    )


def claim_key(claim: str) -> str:
    return name_key(claim).rstrip(".! ")
