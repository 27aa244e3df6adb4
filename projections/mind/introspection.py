"""A scope's view of itself: what it believes, how its self-vector has moved, and a summary."""

import copy
from dataclasses import dataclass

from mnemolog.eventlog import times
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.control import Audit
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.mind import self_vector
from mnemolog.projections.mind.belief_types import Belief
from mnemolog.projections.mind.goals import Goal
from mnemolog.projections.mind.learning import learning_counts
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.results import SemanticMatch
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.semantic import graph
from mnemolog.projections.semantic.concepts import Concept
from mnemolog.projections.semantic.consolidation import Contradiction
from mnemolog.projections.semantic.graph import ConceptRef


@dataclass(frozen=True, slots=True)
class IntrospectionQuery:
    """What `introspect` is to summarise."""

    about: ConceptRef | None = None  # narrows the lists to one concept
    since: TimeLike | None = None  # where `learned` and `self_vector_drift` start
    limit: int = 10  # for each list


@dataclass(frozen=True, slots=True)
class IntrospectionResult:
    """A summary of what a scope knows, believes and wants."""

    learned: dict[str, int]  # how many learning events of each kind
    concepts: list[Concept]  # the most mentioned
    knowledge: list[SemanticMatch]  # about those concepts
    surest_beliefs: list[Belief]
    least_sure_beliefs: list[Belief]
    contradictions: list[Contradiction]  # the latest
    active_goals: list[Goal]
    self_vector_drift: int  # in bits


def what_do_i_believe(
    scope: Scope, now: int, about: ConceptRef | None, include_withdrawn: bool
) -> list[Belief]:
    """The surest first."""
    beliefs, facts = scope.beliefs, scope.facts
    if about is None:
        held = beliefs.everything()
    else:
        key = graph.key_of(scope, about)
        stated = [
            (e.event.text, f"{e.event.text} {e.event.subject or ''}") for e in beliefs.living_assertions()
        ]
        claims = [claim for claim, wording in stated if _names(scope, key, wording)]
        held = beliefs.gather(
            claims, (period.statement for period in facts.about(key, facts.known_at(), incoming=True))
        )
    kept = (one.belief for one in held if include_withdrawn or one.holds_at(now))
    return sorted(kept, key=lambda belief: -belief.confidence)


def active_goals(scope: Scope, now: int) -> list[Goal]:
    """The active goals, in the order in which they were set."""
    return [scope.goals.get(goal, now) for goal in sorted(scope.goals.state.active)]


def self_vector_history(scope: Scope, now: int, since: int | None) -> list[self_vector.SelfVectorSnapshot]:
    snapshots = scope.self_snapshots()
    return copy.deepcopy([s for s in snapshots if since is None or s.taken_at >= times.to_datetime(since)])


def self_vector_at(scope: Scope, now: int, time: int | None) -> HV:
    snapshots = scope.self_snapshots()
    if time is not None:
        snapshots = [snapshot for snapshot in snapshots if snapshot.taken_at <= times.to_datetime(time)]
    return self_vector.latest(snapshots)


def introspect(
    scope: Scope, now: int, about: ConceptRef | None, since: int | None, limit: int, audits: list[Audit]
) -> IntrospectionResult:
    named = graph.concepts(scope, now, limit) if about is None else [graph.get_concept(scope, now, about)]
    concepts = list(filter(None, named))
    knowledge = {
        m.atom_id: m for concept in concepts for m in graph.what_about(scope, now, concept.canonical_name)
    }
    beliefs, goals = what_do_i_believe(scope, now, about, False), active_goals(scope, now)
    if about is not None:
        goals = [goal for goal in goals if _names(scope, graph.key_of(scope, about), goal.description)]
    # Drift is counted from the vector before `since`, or from the first one there was.
    snapshots = scope.self_snapshots()
    earlier = [s for s in snapshots if since is not None and s.taken_at < times.to_datetime(since)]
    return IntrospectionResult(
        learned=learning_counts(scope, since, audits),
        concepts=concepts,
        knowledge=sorted(knowledge.values(), key=lambda match: -match.confidence)[:limit],
        surest_beliefs=beliefs[:limit],
        least_sure_beliefs=beliefs[::-1][:limit],
        contradictions=graph.contradictions(scope, now, about, limit),
        active_goals=goals[:limit],
        self_vector_drift=self_vector.latest(snapshots).hamming(self_vector.latest(earlier or snapshots[:1])),
    )


def _names(scope: Scope, key: str, text: str) -> bool:
    present = set(terms(text))
    return any(present.issuperset(telling_terms(name)) for name in scope.concepts.names_of(key))
