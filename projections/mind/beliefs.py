"""Beliefs: asserted by a caller, stated in an episode, or promoted by consolidation.

Confidence is a function of the prior and of the surviving episodes for and against. It is worked out on
reading, so what was unlearned leaves no mark.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

from mnemolog.eventlog import events, times
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.journal import Entry, Journal
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.mind.belief_types import BY_RULES, Belief, BeliefRevision, Stance
from mnemolog.projections.mind.evidence import Topic, fact_steps
from mnemolog.projections.mind.revisions import History, Step
from mnemolog.projections.records import Provenance, provenance_of
from mnemolog.projections.semantic.consolidation import Consolidation
from mnemolog.projections.semantic.epochs import Epochs
from mnemolog.projections.semantic.facts import Facts, Known, Statement
from mnemolog.projections.semantic.triples import StoredValue, in_words, name_key

_PROMOTED_PRIOR = 0.5
_ORIGIN = attrgetter("origin")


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


class _Claim(NamedTuple):
    """The known entries that assert one claim, in the order in which they count."""

    entries: list[Entry]
    # An opinion in a later episode is only evidence. It sets no prior and takes back no withdrawal.
    leading: list[Entry]
    roots: list[int]
    opinions: list[int]  # the episodes that voice it
    valid_from: int

    def extended(self, new: list[Entry]) -> _Claim:
        if new and self.entries and new[0] < self.entries[-1]:  # an episode was read late
            return _UNCLAIMED.extended(sorted(self.entries + new))
        entries = self.entries + new
        return _Claim(
            entries,
            self.leading + [entry for entry in new if entry is entries[0] or entry.event.extractor is None],
            self.roots + [entry.id for entry in new],
            self.opinions + [entry.origin for entry in new if entry.event.extractor is not None],
            min([self.valid_from, *(entry.event.valid_from for entry in new)]),
        )


_UNCLAIMED = _Claim([], [], [], [], times.NEVER)


class _Basis(NamedTuple):
    """What a belief rests on, before any judgement, withdrawal or later fact."""

    outline: Belief
    roots: list[int]
    topic: Topic | None
    version: object  # of the steps, but for the opinions that are added to their end
    steps: Callable[[int], list[Step]]  # from this one on
    opinions: Sequence[int] = ()  # the episodes that voice it
    size: int = 1  # how many steps it has


class _Kept(NamedTuple):
    version: object  # of all that it was worked out from
    held: Held | None = None
    history: History | None = None
    basis: object = None  # while this stays the same, the history can go on
    next_row: int = 0  # the first assertion that it has not seen
    next_step: int = 0  # and the first of its basis's steps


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
        remarked = self._by_root.keys() & roots if self._by_root else ()
        return sorted({row for root in remarked for row in self._by_root[root]})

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
        memo: dict[str | Statement, _Kept] = known.memo.setdefault(Beliefs, {})
        kept = memo.get(about)
        if kept is not None and kept.version == self._version(about, kept.held):
            return kept.held
        basis = self._asserted(about, known) if isinstance(about, str) else self._promoted(about, known)
        if basis is None:
            memo[about] = _Kept(self._version(about, None))
            return None
        remarks = self.remarks_on(basis.roots)
        version = basis.version, basis.topic, len(remarks)
        history = self._continued(kept, basis, known) if kept and kept.basis == version else None
        history = history or self._history(basis, remarks, known)
        held = Held(
            history.belief(basis.outline, basis.roots[0]),
            basis.roots,
            history.closed,
            history.first_confidence,
            history.by_event,
            list(history.withdrawals),
            None if isinstance(about, str) else about,
            basis.topic.statement if basis.topic else None,
        )
        memo[about] = _Kept(self._version(about, held), held, history, version, len(self._facts), basis.size)
        return held

    def _version(self, about: str | Statement, held: Held | None) -> object:
        if not isinstance(about, str):
            return self._consolidation.version(about.slot), self._remarks(held)
        newest = self._facts.graph.newest(held.says.slot) if held and held.says else None
        return len(self._by_claim.get(about, ())), newest, self._remarks(held)

    def _remarks(self, held: Held | None) -> int:
        return 0 if held is None else len(self.remarks_on(held.roots))

    def _claim(self, key: str, known: Known) -> _Claim:
        memo: dict[str, tuple[int, _Claim]] = known.memo.setdefault(_Claim, {})
        rows, (seen, claim) = self._by_claim.get(key, []), memo.get(key, (0, _UNCLAIMED))
        new = (self.entries[row] for row in rows[seen:] if self.alive[row])
        claim = claim.extended(
            sorted(one for one in new if known.tx_time is None or one.time <= known.tx_time)
        )
        memo[key] = len(rows), claim
        return claim

    def _asserted(self, key: str, known: Known) -> _Basis | None:
        entries, leading, roots, opinions, valid_from = self._claim(key, known)
        if not entries:
            return None
        priors = {entry.id: entry.event.confidence for entry in leading}

        def steps(start: int) -> list[Step]:
            return [
                Step(
                    e.origin,
                    e.time,
                    "asserted again",
                    dict.fromkeys(self._ledger.surviving(e.sources) if e.sources else (), Stance.Supports),
                    priors.get(e.id),
                )
                for e in entries[start:]
            ]

        event: events.BeliefAsserted = leading[-1].event
        if event.subject is None and len(entries) > 1 and entries[1].origin == leading[-1].origin:
            event = entries[1].event  # the reader has found the triple that the rules could not
        outline = Belief(
            claim=event.text,
            subject=event.subject,
            predicate=event.predicate,
            object=None if event.object is None else StoredValue(event.object, event.object_is_time).value,
            t_valid_start=times.to_datetime(valid_from),
            t_valid_end=times.optional_datetime(event.valid_until),
            provenance=provenance_of(event),
        )
        first, topic = entries[0], None
        if (triple := outline.triple) is not None:
            # A caller's belief starts when it is asserted, which says nothing of how long it has been so.
            since = -times.NEVER if first.event.extractor is None else first.event.valid_from
            until = times.NEVER if event.valid_until is None else event.valid_until
            topic = Topic(self._facts.graph.statement(triple.key), first.origin, since, until)
        return _Basis(outline, roots, topic, priors, steps, opinions, len(entries))

    def _promoted(self, statement: Statement, known: Known) -> _Basis | None:
        facts, agreement = self._facts, self._consolidation.agreement(statement, known)
        if not self._consolidation.is_over(agreement.belief_epoch, known):
            return None
        if self._ledger.suppresses(roots := facts.ids[agreement.rows]):
            return None
        periods = facts.timeline(statement.slot, known, [statement.object])
        own = [period for period in periods if period.statement == statement]
        period = own[-1]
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
        _, end, rules = self._epochs[agreement.belief_epoch or 0]
        count = bisect_left(agreement.support, end, key=lambda support: support.origin)

        def steps(start: int) -> list[Step]:
            episodes = (episode for _, episode in agreement.support[:count] if episode is not None)
            stances = dict.fromkeys(episodes, Stance.Supports)
            return [Step(end, rules.at, "consolidated", stances, _PROMOTED_PRIOR)][start:]

        return _Basis(outline, roots.tolist(), Topic(statement, end, own[0].start), (rules.at, count), steps)

    def _fact_steps(self, basis: _Basis, known: Known, first_row: int = 0) -> list[Step]:
        if basis.topic is None:
            return []
        return fact_steps(self._facts, self._episodes, basis.topic, known, first_row)

    def _continued(self, kept: _Kept, basis: _Basis, known: Known) -> History | None:
        """The kept history with the new opinions and facts, unless they change its past."""
        if basis.topic and (self._facts.origins[kept.next_row :] <= basis.topic.after).any():
            return None  # an episode from before the belief was read late
        again, found = basis.steps(kept.next_step), self._fact_steps(basis, known, kept.next_row)
        if (history := kept.history) is None or not all(map(history.can_take, again + found)):
            return None
        if any(step.stances.keys() != {step.origin} for step in again):
            return None  # it cites an earlier episode too
        for step in _in_order(again, found):
            history.take(step, step.stances)
        return history

    def _history(self, basis: _Basis, remarks: list[int], known: Known) -> History:
        given = [_step_of(self.entries[row]) for row in remarks if self.alive[row]]
        given = [step for step in given if known.tx_time is None or step.time <= known.tx_time]
        (first, *again), found = basis.steps(0), self._fact_steps(basis, known)
        worded = {*basis.opinions, *(episode for step in found for episode in step.stances)}
        if basis.topic is not None:
            worded.update(self._facts.evidence(self._stating(basis.topic, known)))
        subject = basis.topic.statement.subject if basis.topic else None
        history = History(self._consolidation.witnesses(subject), first, worded)
        for step in _in_order(again + given, found, first.stances):
            history.take(step, worded)
        return history

    def _stating(self, topic: Topic, known: Known) -> list[int]:
        """The rows that state or deny it, also from before it was believed."""
        statement, assertions = topic.statement, self._facts.assertions
        in_slot = self._facts.statements(statement.slot)
        rows = (*in_slot.get(statement, ()), *in_slot.get(statement.opposite, ()))
        return [row for row in rows if known.mask[row] and assertions[row].event.valid_from < topic.until]


def _in_order(given: list[Step], found: list[Step], cited: Iterable[int] = ()) -> list[Step]:
    """A judgement of an episode, or citing it as evidence, takes the place of what its facts say."""
    judged = {*cited, *(episode for step in given for episode in step.stances)}
    found = [
        step._replace(stances={one: step.stances[one] for one in step.stances if one not in judged})
        for step in found
    ]
    return sorted(given + found, key=_ORIGIN)


def _step_of(entry: Entry) -> Step:
    event = entry.event
    if isinstance(event, events.BeliefWithdrawn):
        return Step(entry.origin, entry.time, event.text, {}, withdraws=True, event=entry.id)
    # That the rules see no connection is no reason to drop what the episode already counts for.
    abstains = event.judge == BY_RULES and event.stance == Stance.Unrelated
    return Step(
        entry.origin,
        entry.time,
        event.stance,
        {} if abstains else {entry.sources[0]: Stance(event.stance)},
        model=event.model,
        event=entry.id,
    )


def claim_key(claim: str) -> str:
    return name_key(claim).rstrip(".! ")
