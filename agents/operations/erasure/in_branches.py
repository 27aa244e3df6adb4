"""What an unlearn of the main line selects among each branch's own events.

Shared events go with the main line's selection. A branch's own go if they derive from those, or if the target
selects them there.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from mnemolog.actors.requests.erasure import hiding
from mnemolog.actors.requests.erasure.hiding import ScopeMatches
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.operations.erasure import reach, selecting
from mnemolog.projections.erasure import selection
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.selection import Selected
from mnemolog.projections.erasure.targets import BY_ID, UnlearnTarget
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import StatementKey

Selections = dict[int, list[ScopeMatches]]  # by branch
# Given a client on a branch and the scopes that it has written to: what to take there, with its scope.
Finder = Callable[[ScopeClient, set[str]], Iterable[tuple[str, Selected]]]


def select(client: ScopeClient, main: list[ScopeMatches], find: Finder, explain: bool = False) -> Selections:
    chosen = {MAIN.id: main}

    def visit(there: ScopeClient) -> None:
        line, written = there.connection.store.line, reach.written_scopes(there)
        ids, suppressed = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for scope, selected in find(there, written) if written else ():
            ids[scope] += selected.events.tolist()
            suppressed[scope] += selected.suppressed.tolist()
        # Only an episode of a citing partition can derive from a scope that the branch has not written to.
        crosses = bool(written and there.connection.control().citing_partitions)
        for ancestor in line.ancestors:
            for part in chosen.get(ancestor.id, ()):
                if crosses or part.scope_id in written:
                    ids[part.scope_id] += line.inherited(ancestor.tag, part.selected.events.tolist())
        parts = {part.scope_id: part for part in selecting.by_id(there, ids, explain)}
        own = (_own(line, scope, parts.get(scope), suppressed[scope]) for scope in sorted(written))
        chosen[line.id] = [part for part in own if part is not None]

    reach.each_branch(client, visit)
    return {branch: parts for branch, parts in chosen.items() if parts and branch != MAIN.id}


def _own(line: Line, scope_id: str, part: ScopeMatches | None, suppressed: list[int]) -> ScopeMatches | None:
    ids, kept = (np.unique(np.array(line.own(one), np.int64)) for one in (_ids(part), suppressed))
    changes = [change for change in part.changes if line.own([change.id])] if part else []
    if not (len(ids) or len(kept) or changes):
        return None
    episodes = line.own(part.episodes) if part else []
    counts = hiding.counts_of(len(ids), len(episodes))
    return ScopeMatches(scope_id, Selected(ids, kept), ids, episodes, counts, changes)


def _ids(part: ScopeMatches | None) -> list[int]:
    return [] if part is None else part.selected.events.tolist()


def listed(ids: Mapping[int, Sequence[int]]) -> Finder:
    """Takes the events that are given for each branch."""

    def find(there: ScopeClient, written: set[str]) -> Iterable[tuple[str, Selected]]:
        own = np.array(ids.get(there.connection.store.line.id, ()), np.int64)
        return [(scope, Selected(own)) for scope in sorted(written) if len(own)]

    return find


def targeted(
    client: ScopeClient,
    target: UnlearnTarget,
    wanted: Mapping[str, Search | None],
    main: list[ScopeMatches],
    everywhere: bool,
) -> Finder:
    """Takes what the target selects in the `wanted` scopes; with `everywhere`, in a branch's new ones too."""

    def find(there: ScopeClient, written: set[str]) -> Iterable[tuple[str, Selected]]:
        if target.kind in (*BY_ID, "events"):
            asked = _counterparts(client, there, target, sorted(written & {one.scope_id for one in main}))
        else:
            scopes = sorted(written if everywhere else written.intersection(wanted))
            asked = _searches(there, target, wanted, scopes)
        return [(one.scope_id, one.selected) for part in asked for one in there.ask_each_scope(part) if one]

    return find


def _searches(
    there: ScopeClient, target: UnlearnTarget, wanted: Mapping[str, Search | None], scopes: Collection[str]
) -> list[dict[str, hiding.Select]]:
    if target.kind != "concept" or not scopes:
        return [{scope: hiding.Select(target, None, False) for scope in scopes}]
    # Each line may know aliases that the other does not.
    searches = [wanted]
    with contextlib.suppress(NotFoundError):  # a concept's id, which the branch has never met
        searches.append(reach.searches_for(there, target, list(dict.fromkeys([*wanted, *scopes]))))
    return [
        {one: hiding.Select(target, each[one], False) for one in scopes if one in each} for each in searches
    ]


def _counterparts(
    client: ScopeClient, there: ScopeClient, target: UnlearnTarget, scopes: Collection[str]
) -> list[dict[str, hiding.Select]]:
    """A fact, a belief or a link may have been stated again in the branch, under another id."""
    if target.kind == "link" and there.connection.store.line.inherited(MAIN.tag, [target.value]):
        return [dict.fromkeys(scopes, hiding.Select(target, None, False))]
    asked = {}
    for scope in scopes if target.kind in ("fact", "belief") else ():
        [wording] = client.ask_scopes(ReadFunction(_wording, (target.value,), {}, catch_up=False), [scope])
        if wording is not None:
            [same] = there.ask_scopes(ReadFunction(_saying, (wording,), {}, catch_up=True), [scope])
            if same is not None:
                asked[scope] = hiding.Select(UnlearnTarget(target.kind, same), None, False)
    return [asked]


def _wording(scope: Scope, now: int, event: int) -> StatementKey | str | None:
    return selection.wording_of(scope, event)


def _saying(scope: Scope, now: int, wording: StatementKey | str) -> int | None:
    return selection.saying(scope, wording)
