"""What an unlearn selects on one line of history."""

from collections.abc import Mapping

from mnemolog.actors.requests.erasure import hiding
from mnemolog.actors.requests.erasure.hiding import ScopeMatches
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.operations.erasure import reach
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget, as_logged


def by_id(client: ScopeClient, ids: Mapping[str, list[int]], explain: bool = False) -> list[ScopeMatches]:
    """What would go with these events, which are given by scope."""
    requests = {scope: hiding.Select(as_logged("events", own), None, explain) for scope, own in ids.items()}
    return _with_descendants(client, _matches(client, requests), explain)


def by_target(
    client: ScopeClient, target: UnlearnTarget, wanted: Mapping[str, Search | None], explain: bool
) -> list[ScopeMatches]:
    requests = {scope: hiding.Select(target, search, explain) for scope, search in wanted.items()}
    found = _matches(client, requests)
    if not found and isinstance(target.value, int) and target.kind != "scope":
        raise NotFoundError(f"there is no {target.kind} {target.value} in this scope")
    return _with_descendants(client, found, explain)


def _matches(client: ScopeClient, requests: Mapping[str, hiding.Select]) -> dict[str, ScopeMatches]:
    return {part.scope_id: part for part in client.ask_each_scope(requests) if part}


def _with_descendants(
    client: ScopeClient, found: dict[str, ScopeMatches], explain: bool
) -> list[ScopeMatches]:
    derived = reach.descendants(client, [event for part in found.values() for event in part.episodes])
    again = {scope: hiding.Reselect(ids, found.get(scope), explain) for scope, ids in derived.items()}
    found.update(zip(again, client.ask_each_scope(again), strict=True))
    return [part for part in found.values() if len(part.selected.events) or len(part.selected.suppressed)]
