"""Where a target is looked for, and how far what derives from it reaches across scopes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mnemolog.actors.requests.erasure import hiding
from mnemolog.actors.requests.upkeep import ListScopes
from mnemolog.client.scope_client import ScopeClient
from mnemolog.operations.erasure import searches
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget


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
