"""Which of a scope's events a target selects.

Events that another unlearn hides are selected too, so that each unlearn can be restored or purged alone.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog import events, times
from mnemolog.projections.columns import Array, position, positions, present
from mnemolog.projections.erasure import labels, mentions
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.journal import Journal
from mnemolog.projections.ledger import Members
from mnemolog.projections.scope import Scope
from mnemolog.projections.search import filters
from mnemolog.projections.semantic import corrections
from mnemolog.projections.semantic.facts import Statement
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER
from mnemolog.projections.semantic.triples import StatementKey, name_key

_NONE = np.zeros(0, np.int64)


class Selected(NamedTuple):
    events: Array
    suppressed: Array = _NONE  # assertions that stay, but may give rise to no belief


def select(scope: Scope, target: UnlearnTarget, search: Search | None) -> Selected | None:
    """None if the target is an id that this scope never had. A concept goes by its `search`."""
    found = _SELECTORS[target.kind](scope, search if target.kind == "concept" else target.value)
    if found is None:
        return Selected(_NONE) if target.value in scope.fenced.values else None
    selected = found if isinstance(found, Selected) else Selected(found)
    same_words = scope.working_memory.committed_as(set(selected.events.tolist()))
    denials = np.union1d(
        corrections.denials_with(scope.facts, selected.events), _ids(_borrowing(scope, selected.events))
    )
    return selected._replace(events=np.union1d(selected.events, np.union1d(_ids(same_words), denials)))


def wording_of(scope: Scope, event: int) -> StatementKey | str | None:
    """What a fact or a belief says, in a form that holds on another line, where its id does not."""
    if asserted := _event(scope.beliefs, event, events.BeliefAsserted):
        return str(asserted.text)
    row = position(scope.facts.ids, event)
    return None if row is None else scope.facts.assertions[row].key


def saying(scope: Scope, wording: StatementKey | str) -> int | None:
    """The id of a fact or a belief with that wording."""
    if isinstance(wording, str):
        ids = scope.beliefs.ids[scope.beliefs.same_claim(wording)]
    else:
        ids = _assertions(scope, scope.facts.graph.statement(wording))
    return int(ids[0]) if len(ids) else None


def _borrowing(scope: Scope, selected: Array) -> Iterator[int]:
    """The corrections that repeat a name or a value which the reader took from one of these context turns."""
    facts, episodes = scope.facts, scope.episodes
    for row in np.flatnonzero(facts.stated).tolist() if scope.readings.in_use else ():
        event, evidence, *_ = facts.assertions[row]
        if event.attribute is None and event.change != corrections.CORRECTED:
            continue
        turns = present(positions(episodes.ids, evidence)).tolist()
        own = name_key(
            " ".join(f"{episodes.speakers[one] or DEFAULT_SPEAKER} {episodes.texts[one]}" for one in turns)
        )
        context = {one for turn in turns for one in scope.readings.context_of(turn)}
        going = name_key(" ".join(episodes.texts[one] for one in context if episodes.ids[one] in selected))
        repeated = [event.subject, *[str(event.object)] * (event.change == corrections.CORRECTED)]
        if any(key in going and key not in own for key in map(name_key, repeated)):
            yield int(facts.ids[row])


def _ids(ids: Iterable[int]) -> Array:
    return np.fromiter(ids, np.int64)


def _holders(scope: Scope) -> list[Members]:
    return [scope.episodes, scope.facts, *scope.journals]


def _event(journal: Journal, event_id: int, kind: type[events.Event]) -> Any:
    row = position(journal.ids, event_id)
    return (
        journal.entries[row].event
        if row is not None and isinstance(journal.entries[row].event, kind)
        else None
    )


def _episode(scope: Scope, episode: int) -> Array | None:
    return None if position(scope.episodes.ids, episode) is None else _ids([episode])


def _goal(scope: Scope, goal: int) -> Array | None:
    return _ids([goal]) if _event(scope.goals, goal, events.GoalSet) else None


def _procedure(scope: Scope, procedure: int) -> Array | None:
    return _ids([procedure]) if _event(scope.procedures, procedure, events.ProcedureObserved) else None


def _link(scope: Scope, link: int) -> Array | None:
    """With every other time that the same link was made."""
    notes = scope.notes
    if (event := _event(notes, link, events.Linked)) is None:
        return None
    ends = scope.ledger.sources_of(link)
    return _ids(
        entry.id
        for entry in notes.entries
        if getattr(entry.event, "relation", None) == event.relation and list(entry.sources) == ends
    )


def _assertions(scope: Scope, statement: Statement) -> Array:
    return scope.facts.ids[scope.facts.statements(statement.slot).get(statement, [])]


def _fact(scope: Scope, assertion: int) -> Array | None:
    row = position(scope.facts.ids, assertion)
    if row is None:
        return None
    statement = scope.facts.statement(row)
    return np.union1d(_assertions(scope, statement), corrections.denials_of(scope.facts, statement))


def _belief(scope: Scope, belief: int) -> Selected | None:
    beliefs, claims, basis = scope.beliefs, _NONE, _fact(scope, belief)
    if asserted := _event(beliefs, belief, events.BeliefAsserted):
        claims, basis = beliefs.ids[beliefs.same_claim(asserted.text)], _NONE
        if (held := beliefs.find(belief)) is not None and (triple := held.belief.triple) is not None:
            basis = _assertions(scope, scope.facts.graph.statement(triple.key))
    elif basis is None or (
        beliefs.find(belief) is None and scope.ledger.is_alive(belief) and not scope.ledger.suppresses(basis)
    ):
        return None
    remarks = beliefs.ids[beliefs.remarks_on([*claims.tolist(), *basis.tolist()])]
    return Selected(np.union1d(claims, remarks), basis)


def _concept(scope: Scope, search: Search) -> Array:
    found = [_NONE, *(_ids(labels.selected_by(scope, label)) for label in search.labels)]
    if search.names:
        test = mentions.name_test(search.names)
        found.append(scope.episodes.ids[mentions.episodes_passing(scope, test, search.names)])
        found.append(mentions.others_passing(scope, test))
    return np.unique(np.concatenate(found))


def _labelled(field: str, scope: Scope, name: str) -> Array:
    return np.concatenate([holder.labelled(field, name) for holder in _holders(scope)])


def _pattern(scope: Scope, pattern: dict[str, Any]) -> Array:
    episodes, others = scope.episodes, _NONE
    passing = np.ones(len(episodes), np.bool_)
    for key, column in (
        ("speaker", episodes.speakers),
        ("source", episodes.sources),
        ("session", episodes.sessions),
    ):
        if key in pattern:
            passing &= column.equal_to(pattern[key])
    for key, compare in (("start", np.greater_equal), ("end", np.less_equal)):
        if key in pattern:
            passing &= compare(episodes.valid_starts, times.to_micros(pattern[key], key))
    for condition in filters.parse(pattern.get("metadata")):
        passing &= scope.notes.matching(condition, scope.index.metadata)
    if "text" in pattern:
        test = mentions.expression_test(pattern["text"])
        passing &= mentions.episodes_passing(scope, test)
        others = mentions.others_passing(scope, test) if len(pattern) == 1 else _NONE
    return np.union1d(episodes.ids[passing], others)


def everything(scope: Scope) -> Array:
    """The ids of all the events that hold content."""
    return np.concatenate([_ids(scope.namings), *(holder.ids for holder in _holders(scope))])


def _events(scope: Scope, ids: list[int]) -> Array:
    """Those of them that hold content, or did until a purge."""
    return np.intersect1d(_ids(ids), np.concatenate([everything(scope), scope.fenced.values]))


_SELECTORS: dict[str, Callable[[Scope, Any], Array | Selected | None]] = {
    "episode": _episode,
    "fact": _fact,
    "belief": _belief,
    "goal": _goal,
    "procedure": _procedure,
    "link": _link,
    "concept": _concept,
    "source": partial(_labelled, "source"),
    "session": partial(_labelled, "session"),
    "pattern": _pattern,
    "scope": lambda scope, _: everything(scope),
    "events": _events,
}
