"""Where a target is looked for, and how far what derives from it reaches across scopes and branches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from mnemolog.actors.requests.erasure import hiding
from mnemolog.actors.requests.upkeep import FlushTraces, ListScopes
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import ClosedError, MnemologError
from mnemolog.eventlog.lines import Line
from mnemolog.operations.erasure import searches
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget

R = TypeVar("R")


def each_branch(client: ScopeClient, work: Callable[[ScopeClient], R], written: bool = True) -> dict[int, R]:
    """The results of `work` by branch, parents first. A client on a branch reaches no other.

    One that is dropped meanwhile is passed over. With `written`, so are those with no events of their own.
    """
    connection, results = client.connection.present, dict[int, R]()
    if connection.store.line.is_branch:
        return results
    for line in (one.line for one in connection.control().branches.values()):
        is_open = any(one.store.line.id == line.id for one in connection.shared.descendants())
        if written and not is_open and not connection.store.on(line).written_partitions():
            continue
        try:
            results[line.id] = _visit(connection, line, client.scope_name, work)
        except MnemologError as error:
            if line.id in connection.control().branches:
                error.add_note(f"in branch {line.name!r:.60}")
                raise
    return results


def _visit(connection: Connection, line: Line, scope: str, work: Callable[[ScopeClient], R]) -> R:
    while True:
        with connection.visiting(line) as there:
            try:
                return work(ScopeClient(there, scope))
            except ClosedError:
                if there.is_open:  # or else it was another handle's, which has just been closed
                    raise


def written_scopes(client: ScopeClient) -> set[str]:
    """The scopes in which a branch has events of its own."""
    client.ask_every_engine(FlushTraces())  # a traced cue may mention a target
    store = client.connection.open_store
    with client.connection.control_log.unless_dropped():
        return store.scopes_past(store.line.seqs)


def every_scope(client: ScopeClient, partitions: Iterable[int] | None = None) -> list[str]:
    numbers = set(client.connection.store.partition_numbers)
    numbers.intersection_update(numbers if partitions is None else partitions)
    return [
        scope
        for part in client.ask_partitions(dict.fromkeys(sorted(numbers), ListScopes(hidden=True)))
        for scope in part
    ]


def searches_for(
    client: ScopeClient, target: UnlearnTarget, scope_ids: Sequence[str]
) -> Mapping[str, Search | None]:
    """The scopes to look in, each with what it is searched for if the target is a concept."""
    client.require_access()
    if target.kind == "concept":
        return searches.for_concept(client, target.value, scope_ids)
    return dict.fromkeys(scope_ids)


def descendants(client: ScopeClient, episodes: list[int]) -> dict[str, list[int]]:
    """A cascade across scopes is complete only when a pass finds nothing new."""
    found: defaultdict[str, list[int]] = defaultdict(list)
    seen, partitions = set(episodes), sorted(client.connection.control().citing_partitions)
    while episodes and partitions:
        parts, episodes = client.ask_partitions(dict.fromkeys(partitions, hiding.Descendants(episodes))), []
        for scope_id, ids in (pair for part in parts for pair in part.items()):
            if new := [event for event in ids if event not in seen]:
                seen.update(new)
                found[scope_id] += new
                episodes += new
    return found


def follow_latecomers(client: ScopeClient, audit_id: int) -> None:
    """Add to an unlearn what was derived from its episodes while it was being made."""
    control = client.connection.control()
    if not control.citing_partitions:
        return
    audit = control.audits[audit_id]
    held = client.ask_scopes(hiding.DoomedEpisodes(audit.selected), audit.event.scopes)
    known = set(audit.selected.tolist())
    late = {
        scope: new
        for scope, ids in zip(audit.event.scopes, held, strict=True)
        if (new := [event for event in ids if event not in known])
    }
    for scope, ids in descendants(client, [event for part in held for event in part]).items():
        late[scope] = late.get(scope, []) + ids
    if late:
        client.ask(hiding.RecordExtension(audit_id, late))
