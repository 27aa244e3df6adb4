"""How something went from scope to scope, by the lineage of episodes."""

from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.operations import sql

_CANDIDATES = """
with shared as (select scope, payload ->> 'space' as space from events where kind = 'scope_named'),
    chosen as (select *, {} as matches from episodes where matches or len(derived_from) > 0)
select id, chosen.text, speaker, valid_time, derived_from, matches,
    coalesce(rtrim('[' || space || '] ' || chosen.scope), chosen.scope, events.scope) as name
from chosen join events using (id) left join shared on shared.scope = events.scope and space is not null
order by valid_time, name, id
"""


@dataclass(frozen=True, slots=True)
class Hearing:
    """One episode in a spread. At an origin, `hops` is 0 and there is nobody that it came from."""

    episode_id: int
    scope: str  # its name; "[team] NAME" for a team's
    at: datetime  # the episode's valid time
    text: str
    speaker: str | None
    from_episode: int | None
    from_scope: str | None
    hops: int  # the fewest steps from an origin


@dataclass(frozen=True)
class Spread:
    """Every episode that has something, with where it came from."""

    hearings: list[Hearing]  # in order of time

    @cached_property
    def first(self) -> dict[str, Hearing]:
        """Each scope's first hearing, in order of time."""
        found: dict[str, Hearing] = {}
        for hearing in self.hearings:
            found.setdefault(hearing.scope, hearing)
        return found

    def path_to(self, scope: str) -> list[Hearing]:
        """The hearings from an origin to a scope's first. Empty if it never heard."""
        path, hearing = [], self.first.get(scope)
        while hearing is not None:
            path.append(hearing)
            hearing = self._by_episode.get(hearing.from_episode)
        return path[::-1]

    @cached_property
    def _by_episode(self) -> dict[int | None, Hearing]:
        return {hearing.episode_id: hearing for hearing in self.hearings}


def trace(client: ScopeClient, origin: object) -> Spread:
    """From an episode's id, or from words that episodes contain."""
    by_words = isinstance(origin, str)
    test, value = (
        ("contains(lower(text), lower(?))", checks.label(origin, "the words to trace"))
        if by_words
        else ("id = ?", checks.identifier(origin, "the origin, unless it is text,"))
    )
    rows = {row["id"]: row for row in sql.query(client, _CANDIDATES.format(test), True, [value]).to_pylist()}
    matching = [episode for episode, row in rows.items() if row["matches"]]
    if not matching and not by_words:
        raise NotFoundError(f"id {origin} is not an episode, or was unlearned")
    children = defaultdict(list)
    for episode, row in rows.items():
        for parent in row["derived_from"]:
            children[parent].append(episode)
    retold = _descendants(matching, children)
    found = {episode: _hearing(rows[episode], None) for episode in matching if episode not in retold}
    for episode, parent in _descendants(list(found), children).items():
        found[episode] = _hearing(rows[episode], found[parent])
    return Spread(sorted(found.values(), key=lambda one: (one.at, one.hops, one.scope, one.episode_id)))


def _descendants(episodes: list[int], children: dict[int, list[int]]) -> dict[int, int]:
    """Breadth first, each with the parent through which it was reached."""
    parents, waiting = dict[int, int](), deque(episodes)
    while waiting:
        for child in children.get(parent := waiting.popleft(), ()):
            if child not in parents:
                parents[child] = parent
                waiting.append(child)
    return parents


def _hearing(row: dict[str, Any], source: Hearing | None) -> Hearing:
    came_from = (None, None, 0) if source is None else (source.episode_id, source.scope, source.hops + 1)
    return Hearing(row["id"], row["name"], row["valid_time"], row["text"], row["speaker"], *came_from)
