"""What an unlearn does to one scope: found by hiding its selection for a moment, and comparing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mnemolog.eventlog import events
from mnemolog.projections.columns import Array, position
from mnemolog.projections.erasure.selection import Selected
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.mind.self_vector import latest
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.gists import LEXICAL
from mnemolog.projections.semantic.facts import Period
from mnemolog.projections.semantic.triples import in_words

EXCERPT_CHARS = 200


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """What an unlearn would do to one memory, and why."""

    scope: str | None
    kind: str  # "episode", "fact", "belief", or an event kind of the log
    id: int
    action: Literal["remove", "recompute", "leave"]
    why: str
    excerpt: str | None  # None in a scope that the unlearn reaches only through `derived_from`


class Impact:
    def __init__(self, scope: Scope, selected: Selected) -> None:
        self._scope, self._selected = scope, selected
        ledger, facts = scope.ledger, scope.facts
        # Either may be long, and this runs for each of thousands of scopes. A stable sort only merges them.
        hidden = np.sort(np.concatenate([ledger.hidden, selected.events]), kind="stable")
        self._gone = ledger.alive & ~ledger.alive_without(hidden)
        self._episodes = scope.episodes.among(self._gone)
        self._assertions = facts.among(self._gone)
        touched = {
            *np.flatnonzero(self._assertions).tolist(),
            *facts.citing(scope.episodes.ids[self._episodes].tolist()),
        }
        self._periods = [
            period
            for period in facts.periods_of(map(facts.statement, touched), facts.known_at())
            if not touched.isdisjoint(period.rows) or (period.successor and self._is_gone(period.successor))
        ]
        self._beliefs: list[tuple[Belief, Belief | None]] = []
        if (self._gone.any() or len(selected.suppressed)) and (len(scope.beliefs) or len(scope.epochs)):
            self._compare_beliefs(hidden)

    def counts(self) -> Counter[str]:
        """Under the names of `UnlearnReport`'s fields."""
        scope, episodes = self._scope, self._episodes
        procedures = (
            scope.procedures.entries[row] for row in np.flatnonzero(scope.procedures.among(self._gone))
        )
        drift = 0
        if episodes.any() and len(scope.epochs):
            drift = latest(scope.self_snapshots()).hamming(
                latest(scope.self_vector.snapshots_if(scope.episodes.alive & ~episodes))
            )
        return Counter(
            events_removed=int(self._gone.sum()),
            episodes_removed=int(episodes.sum()),
            facts_removed=int(self._assertions.sum()),
            semantic_atoms_affected=len(self._periods),
            signatures_invalidated=int(
                (episodes if scope.encoder == LEXICAL else scope.gists.chunk_counts[episodes]).sum()
            )
            + scope.tracks.signature_count(episodes),
            beliefs_removed=sum(after is None for _, after in self._beliefs),
            beliefs_revised=sum(after is not None for _, after in self._beliefs),
            procedures_affected=len(
                {e.id if isinstance(e.event, events.ProcedureObserved) else e.sources[0] for e in procedures}
            ),
            self_vector_drift_hamming=drift,
        )

    def changes(self, direct: Array, excerpts: bool) -> list[PlannedChange]:
        """`direct` are the events that the target itself selects."""
        return [
            PlannedChange(
                self._scope.label,
                kind,
                event,
                "recompute" if why else "remove",
                why or self._why(event, direct),
                text[:EXCERPT_CHARS] if excerpts else None,
            )
            for kind, event, text, why in self._changed()
        ]

    def _changed(self) -> Iterator[tuple[str, int, str, str | None]]:
        scope = self._scope
        for row in np.flatnonzero(self._episodes).tolist():
            yield "episode", int(scope.episodes.ids[row]), scope.episodes.texts[row], None
        for period in self._periods:
            fact, ended = scope.facts.fact(period), period.successor and self._is_gone(period.successor)
            why = (
                None if self._is_gone(period) else "what superseded it goes" if ended else "it loses evidence"
            )
            yield "fact", fact.id, in_words(fact.subject, fact.predicate, fact.object), why
        for before, after in self._beliefs:
            why = (
                None
                if after is None
                else f"confidence {before.confidence:.2f} becomes {after.confidence:.2f}"
            )
            yield "belief", before.id or 0, before.claim, why
        for journal in scope.journals:
            for row in (
                np.flatnonzero(journal.among(self._gone)).tolist() if journal is not scope.beliefs else ()
            ):
                entry = journal.entries[row]
                yield entry.event.kind, entry.id, entry.event.excerpt(), None

    def _why(self, event: int, direct: Array) -> str:
        if position(direct, event) is not None or event in self._selected.suppressed:
            return "the target selects it"
        sources = self._scope.ledger.sources_of(event)
        return f"it derives from {', '.join(map(str, sources[:5]))}" if sources else "it rests on what goes"

    def _is_gone(self, period: Period) -> bool:
        return bool(self._assertions[period.rows].all())

    def _compare_beliefs(self, hidden: Array) -> None:
        scope, ledger = self._scope, self._scope.ledger
        gone, beliefs = set(ledger.ids[self._gone].tolist()), scope.beliefs
        lost = (entry for entry in beliefs.living() if entry.id in gone or not gone.isdisjoint(entry.sources))
        roots = {
            root
            for e in lost
            for root in (e.event.belief if isinstance(e.event, events.EvidenceJudged) else [e.id])
        }
        roots.update(self._selected.suppressed.tolist())
        facts = scope.facts
        slots = {period.statement.slot for period in self._periods}
        fewest = min(
            (scope.epochs[epoch].rules.belief_threshold for epoch in range(len(scope.epochs))), default=0
        )
        statements = [
            statement
            for slot in sorted(slots)
            for statement, rows in facts.statements(slot).items()
            if sum(len(facts.assertions[row].evidence) for row in rows) >= fewest
        ]
        found = (*map(beliefs.find, sorted(roots)), *map(beliefs.promoted, statements))
        if not (before := {held.roots[0]: held for held in found if held is not None}):
            return
        with ledger.supposing(hidden, np.union1d(ledger.suppressed, self._selected.suppressed)):
            for held in before.values():
                after = next(filter(None, map(beliefs.find, ledger.surviving(held.roots)[:1])), None)
                if after is None or after.belief != held.belief:
                    self._beliefs.append((held.belief, after and after.belief))
