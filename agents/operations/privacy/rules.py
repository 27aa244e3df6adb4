"""What the caller is told of holds, retention rules and blocks, and of the writes that a block flagged."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from mnemolog.actors.requests.erasure.rules import ListFlags
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.actors.requests.upkeep import ListScopes
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import Row
from mnemolog.eventlog.store import partition_of
from mnemolog.projections.erasure.mentions import strings_in
from mnemolog.projections.erasure.targets import UnlearnTarget, as_logged
from mnemolog.projections.rules import LoggedRule
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """What a `Hold`, a `RetentionRule` and a `Block` have in common."""

    id: int
    kind: str  # "hold", "retention" or "block"
    reason: str
    principal: str | None
    at: datetime
    scopes: list[str] | None  # None is all. One that is empty or erased has no name, and shows its opaque id
    released_at: datetime | None
    released_by: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Hold(Rule):
    """A legal hold. What it covers can be unlearned, but not purged."""

    target_kind: str
    target: UnlearnTarget | None  # None for an id, and once it is released
    events_held: int  # those that the target selected on the main line when the hold was placed
    purges_under_way: list[int]  # audit ids of purges that had started before it, which it cannot stop


@dataclass(frozen=True, slots=True, kw_only=True)
class RetentionRule(Rule):
    """What is older than `max_age` is unlearned."""

    max_age: timedelta
    source: str | None  # None is any, and so it shows once it is released
    age_from: str
    purge: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Block(Rule):
    """Names that may not be stored again. The store has only their keyed hashes."""

    action: str  # "refuse" or "flag"
    audit_id: int | None  # of the erasure that left it


@dataclass(frozen=True, slots=True)
class FlaggedWrite:
    """A write that has a name which a block lists."""

    id: int
    block_id: int
    scope: str | None
    at: datetime
    kind: str  # of its event, such as "observed" or "learned"
    text: str


def described(client: ScopeClient, logged: list[LoggedRule[Any]]) -> list[Any]:
    """A `Hold`, a `RetentionRule` or a `Block` for each."""
    partitions = sorted({partition_of(one) for rule in logged for one in rule.event.scopes or ()})
    parts = client.ask_partitions(dict.fromkeys(partitions, ListScopes()))
    names = {one: named.text for part in parts for one, named in part.items()}
    return [_described(rule, names) for rule in logged]


def _described(rule: LoggedRule[Any], names: dict[str, str]) -> Rule:
    event, value = rule.event, rule.target_value
    common: dict[str, Any] = {
        "id": rule.id,
        "reason": event.reason,
        "principal": event.principal,
        "at": times.to_datetime(rule.at),
        "scopes": event.scopes and [names.get(one, one) for one in event.scopes],
        "released_at": times.optional_datetime(rule.released_at),
        "released_by": rule.released_by,
    }
    if isinstance(event, events.HoldPlaced):
        return Hold(
            kind="hold",
            target_kind=event.target_kind,
            target=None if value is None else as_logged(event.target_kind, value),
            events_held=len(rule.selected),
            purges_under_way=list(rule.purges_under_way),
            **common,
        )
    if isinstance(event, events.RetentionSet):
        age = timedelta(microseconds=event.max_age)
        return RetentionRule(
            kind="retention",
            max_age=age,
            source=value and value["source"],
            age_from=event.age_from,
            purge=event.purge,
            **common,
        )
    return Block(kind="block", action=event.action, audit_id=event.audit_id, **common)


def flagged(client: ScopeClient) -> list[FlaggedWrite]:
    by_scope = defaultdict(list)
    for flag, write in (pair for part in client.ask_every_partition(ListFlags()) for pair in part):
        by_scope[flag.scope].append((flag, write))
    parts = client.ask_each_scope(
        {one: ReadFunction(_visible, (flags,), {}, catch_up=False) for one, flags in by_scope.items()}
    )
    return sorted((one for part in parts for one in part), key=lambda one: (one.at, one.id))


def _visible(scope: Scope, now: int, flags: list[tuple[Row, Row]]) -> list[FlaggedWrite]:
    found = []
    for row, write in flags:
        flag, event = events.to_event(row), events.to_event(write)
        if scope.ledger.is_alive(row.id) and isinstance(flag, events.Flagged) and event is not None:
            text = event.excerpt() or " ".join(strings_in(list(event.user_content().values())))
            at = times.to_datetime(write.tx_time)
            found.append(FlaggedWrite(write.id, flag.rule, scope.label, at, write.kind, text))
    return found
