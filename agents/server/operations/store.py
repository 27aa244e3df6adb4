"""Scopes, teams, history and status."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from mnemolog import Belief, Changes, Episode, Fact, Goal, Stats, StoreStatus, VerifyReport
from mnemolog.server.access import Access, finish_work
from mnemolog.server.results import Done, Page
from mnemolog.server.table import (
    ADMINS,
    OFFICERS,
    READERS,
    WRITERS,
    Body,
    InScope,
    Paged,
    Reading,
    Text,
    operation,
)

T = TypeVar("T")


class ListScopes(Paged):
    contains: str = ""
    """Only names with this in them, in any letter case."""


class OfAgent(Body):
    scope: str | None = None


class ListTeams(OfAgent, Paged):
    pass


class Membership(OfAgent):
    team: Text


class Compare(InScope, Paged):
    a: Text
    """An ISO 8601 time."""
    b: Text | None = None
    """A later one; now if not given."""


class Verify(Body):
    anchor: Text | None = None
    """From an earlier report, to check that the store still has all that it had then."""


@dataclass(frozen=True, slots=True)
class Change(Generic[T]):
    """One memory at the two times. It is null where it did not exist."""

    before: T | None
    after: T | None


@dataclass(frozen=True, slots=True)
class Differences:
    """What differs between two times. `limit` and `offset` apply to each list."""

    episodes: Page[Change[Episode]]
    facts: Page[Change[Fact]]
    beliefs: Page[Change[Belief]]
    goals: Page[Change[Goal]]


@dataclass(frozen=True, slots=True)
class Now:
    """Where the store stands. A key for every scope can pass `position` as `at`."""

    position: str
    time: datetime


@operation(READERS)
def scopes(access: Access, body: ListScopes) -> Page[str]:
    """The names of the scopes that the key reaches, and that were ever written to."""
    wanted = body.contains.casefold()
    return body.page([name for name in access.scope_names() if wanted in name.casefold()])


@operation(READERS)
def stats(access: Access, body: Reading) -> Stats:
    """Counts of what the scope holds, and of its pending background work."""
    return access.memory(body).stats()


@operation(WRITERS, changes=True)
def flush(access: Access, body: InScope) -> Stats:
    """Wait for the scope's background work."""
    finish_work(memory := access.memory(body))
    return memory.stats()


@operation(READERS)
def teams(access: Access, body: ListTeams) -> Page[str]:
    """The teams that the scope belongs to."""
    return body.page(access.agent(body.scope).teams())


@operation(WRITERS, changes=True)
def join_team(access: Access, body: Membership) -> Done:
    """From now on the scope recalls the team's memories along with its own. It can be repeated."""
    access.agent(body.scope).join_team(access.require_team(body.team))
    return Done()


@operation(WRITERS, changes=True)
def leave_team(access: Access, body: Membership) -> Done:
    """Leave a team. What the scope gave it stays the team's."""
    access.agent(body.scope).leave_team(access.require_team(body.team))
    return Done()


def _listed(changes: Changes[T]) -> list[Change[T]]:
    return [
        *(Change(None, one) for one in changes.added),
        *(Change(*pair) for pair in changes.changed),
        *(Change(one, None) for one in changes.removed),
    ]


@operation(READERS)
def diff(access: Access, body: Compare) -> Differences:
    """What was added to the scope, changed and removed between two times."""
    found = access.memory(body).diff(access.point(body.a), body.b and access.point(body.b))
    return Differences(
        body.page(_listed(found.episodes)),
        body.page(_listed(found.facts)),
        body.page(_listed(found.beliefs)),
        body.page(_listed(found.goals)),
    )


@operation(READERS, whole_store=True)
def position(access: Access, body: Body) -> Now:
    """Where the whole store stands."""
    now = access.whole_store().position()
    return Now(str(now), now.time)


@operation(ADMINS, whole_store=True)
def status(access: Access, body: Body) -> StoreStatus:
    """The logs' heads, and each owner's partitions, memory, worker lag and failed jobs."""
    return access.whole_store().status()


@operation(OFFICERS, whole_store=True)
def verify(access: Access, body: Verify) -> VerifyReport:
    """Check every file and hash of the store."""
    return access.whole_store().verify(body.anchor)
