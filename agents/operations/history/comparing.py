"""What differs between two lines. Once they part they reuse ids, so records go by what they say."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from mnemolog.actors.requests import upkeep
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.rows import log_of, seq_of
from mnemolog.operations.history import differences
from mnemolog.operations.history.differences import Changes, Diff
from mnemolog.operations.history.positions import Position

# By kind: what makes two records the same one, and what may then have changed.
_SAYING: dict[str, tuple[Callable[[Any], Hashable], Callable[[Any], Any]]] = {
    "episodes": (lambda one: (one.text, one.speaker), lambda one: one.superseded_by is None),
    "facts": (
        lambda one: (one.subject, one.predicate, one.object),
        lambda one: (one.confidence, one.t_valid_end is None),
    ),
    "beliefs": (lambda one: one.claim, lambda one: (one.confidence, one.withdrawn_at is None)),
    "goals": (lambda one: one.description, lambda one: (one.state, one.deadline)),
    "procedures": (lambda one: one.name, lambda one: (one.description, one.steps)),
}


def between(start: Position, end: Position, before: ScopeClient, after: ScopeClient) -> Diff:
    common = _common(before.connection.store.line, after.connection.store.line)
    old, new = before.read(differences.successors), after.read(differences.successors)
    differing = {episode for episode, _ in old.items() ^ new.items()}
    for episode, successor in (*old.items(), *new.items()):
        if not _is_within(common, successor or episode):
            differing.add(episode)
    first, last = (one.read(differences.records, sorted(differing)) for one in (before, after))
    changes = {kind: _changes(kind, first[kind], last[kind], common) for kind in first}
    return differences.assembled(start, end, changes)


def differing_scopes(ours: ScopeClient, theirs: ScopeClient) -> list[str]:
    """Only those are folded that either line has written to, or unlearned from, since the two parted."""
    common = _common(ours.connection.store.line, theirs.connection.store.line)
    names, touched = dict[str, str](), set[str]()
    for client in ours, theirs:
        store, control = client.connection.open_store, client.connection.control()
        for part in client.ask_every_partition(upkeep.ListScopes()):
            names |= {scope: named.text for scope, named in part.items() if named.space is None}
        touched |= store.scopes_past(common or {})
        touched.update(
            scope for one in control.audits.values() if one.is_what_if for scope in one.event.scopes
        )
    same_encoders = ours.connection.control().encoders == theirs.connection.control().encoders
    asked = sorted(touched & names.keys() if same_encoders else names)
    digests = (client.ask_scopes(upkeep.StateDigest(), asked) for client in (ours, theirs))
    return sorted(names[scope] for scope, one, other in zip(asked, *digests, strict=True) if one != other)


def _common(a: Line, b: Line) -> Mapping[int, int] | None:
    """How much of each log the two share. None if they are one line."""
    if a.id == b.id:
        return None
    tag = next(tag for tag in (a.tag, *a.shared) if tag in (b.tag, *b.shared))
    reaches = [line.shared[tag] for line in (a, b) if line.tag != tag]
    return {number: min(one.get(number, 0) for one in reaches) for number in reaches[0]}


def _is_within(common: Mapping[int, int] | None, event: int) -> bool:
    return common is None or seq_of(event) <= common.get(log_of(event), 0)


def _changes(
    kind: str, old: Mapping[int, Any], new: Mapping[int, Any], common: Mapping[int, int] | None
) -> Changes[Any]:
    identity, state = _SAYING.get(kind, (_without_ids, _without_ids))
    same = {key for key in old.keys() & new.keys() if _is_within(common, key)}
    pairs, added = [(old[key], new[key]) for key in sorted(same)], []
    waiting: defaultdict[Hashable, deque[Any]] = defaultdict(deque)
    for record in _in_order(old, same):
        waiting[identity(record)].append(record)
    for record in _in_order(new, same):
        if alike := waiting[identity(record)]:
            pairs.append((alike.popleft(), record))
        else:
            added.append(record)
    removed = sorted((record for alike in waiting.values() for record in alike), key=lambda one: one.id)
    return Changes(added, [(was, now) for was, now in pairs if state(was) != state(now)], removed)


def _in_order(records: Mapping[int, Any], left_out: set[int]) -> Iterable[Any]:
    return (records[key] for key in sorted(records.keys() - left_out))


def _without_ids(record: Any) -> Hashable:
    return repr(replace(record, id=0))
