"""Applying retention rules, and the upkeep that a handle does without being asked."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from mnemolog.actors.requests.erasure import rules
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import HeldError
from mnemolog.eventlog.lines import MAIN
from mnemolog.operations.erasure import coordinator, holds, in_branches, purges, reach
from mnemolog.operations.erasure.reports import UnlearnReport, report_of
from mnemolog.projections.columns import Array
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.rules import LoggedRule

AUTOMATIC = "(automatic)"  # the principal of what nobody asked for at that moment
_AUDIT_SCOPE = "default"  # only the scope that made an unlearn can restore it, so that must not vary
_MAX_INTERVAL_MICROS = times.duration_micros(timedelta(hours=1))
_PASSES_PER_AGE = 20
_EVENTS_PER_UNLEARN = checks.MAX_BATCH_ITEMS
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class RetentionReport:
    """What one retention rule found. The counts are of items that callers wrote, without what was derived."""

    rule_id: int  # 0 in the plan of a rule that is not made
    expired: int  # those that were unlearned, or in a dry run would be
    held: int  # those that stay for a legal hold's sake
    unlearns: list[UnlearnReport]  # the audit records
    skipped: bool = False  # the rule was made on another kind of clock


def upkeep(client: ScopeClient) -> None:
    """Apply the retention rules whose turn has come and purge what is due, as far as the options allow."""
    if client.connection.store.line.is_branch:  # the main line's upkeep reaches it
        return
    connection = client.connection.acting_as(AUTOMATIC)
    client, policy = ScopeClient(connection, _AUDIT_SCOPE), connection.policy()
    now, applied = connection.now(), connection.shared.retention_applied
    try:
        for rule in connection.control().in_force(events.RetentionSet) if policy.background else ():
            # A pass reads the whole log, and leaves an audit record.
            interval = min(rule.event.max_age // _PASSES_PER_AGE, _MAX_INTERVAL_MICROS)
            if rule.id not in applied or abs(now - applied[rule.id]) >= interval:
                apply(client, [rule], dry_run=False)
                applied[rule.id] = now
    finally:
        if policy.purges_when_due:
            purges.purge_due(client, connection.shared.held_unlearns)


def apply(
    client: ScopeClient, wanted: Iterable[LoggedRule[events.RetentionSet]], dry_run: bool
) -> list[RetentionReport]:
    client = ScopeClient(client.connection, _AUDIT_SCOPE)
    return [_apply(client, rule, dry_run) for rule in wanted]


def plan(client: ScopeClient, event: events.RetentionSet, target: dict[str, str | None]) -> RetentionReport:
    """What a rule would find, if it were made now."""
    return _apply(client, LoggedRule(0, 0, event, np.zeros(0, np.int64), [], target), dry_run=True)


def _apply(client: ScopeClient, rule: LoggedRule[events.RetentionSet], dry_run: bool) -> RetentionReport:
    connection, event = client.connection, rule.event
    if event.clock != connection.clock_kind:  # to the wall clock, all of a simulation's data may be old
        return RetentionReport(rule.id, 0, 0, [], skipped=True)
    cutoff = connection.now() - event.max_age
    found = _expired(client, rule, cutoff)
    branches = reach.each_branch(client, lambda there: _in_branch(there, rule, cutoff, found))
    every = np.concatenate([_NONE, *found.values()])
    kept = [
        holds.to_keep(client, found) if found else _NONE,
        *(one.kept_on_main for one in branches.values()),
    ]
    going = np.setdiff1d(every, np.concatenate(kept)).tolist()
    elsewhere = {branch: one.going for branch, one in branches.items() if one.going}
    reason, reports = f"retention rule {rule.id}: {event.reason}"[: checks.MAX_NAME_CHARS], []
    for start in range(0, 0 if dry_run else max(len(going), bool(elsewhere)), _EVENTS_PER_UNLEARN):
        target = UnlearnTarget("events", going[start : start + _EVENTS_PER_UNLEARN])
        find = in_branches.listed({} if start else elsewhere)
        audit_id = coordinator.unlearn(
            client, target, list(found), reason, event.principal, find=find
        ).audit_id
        with contextlib.suppress(HeldError):  # a hold has just come, and the record says "hidden"
            if event.purge:
                purges.purge(client, audit_id)
        reports.append(report_of(connection.control().audits[audit_id]))
    expired = len(going) + sum(map(len, elsewhere.values()))
    held = len(every) - len(going) + sum(one.held for one in branches.values())
    return RetentionReport(rule.id, expired, held, reports)


class _InBranch(NamedTuple):
    going: list[int]  # of its own events
    held: int
    kept_on_main: Array  # the shared events that what is held here derives from


def _in_branch(
    client: ScopeClient, rule: LoggedRule[events.RetentionSet], cutoff: int, on_main: Iterable[str]
) -> _InBranch:
    """Age goes by the main line's clock. What only a what-if hides expires too, or it would stay for ever."""
    line, found = client.connection.store.line, _expired(client, rule, cutoff)
    own = line.own(event for ids in found.values() for event in ids.tolist())
    kept = holds.to_keep(client, {*found, *on_main}) if own or on_main else _NONE
    going = np.setdiff1d(np.array(own, np.int64), kept).tolist()
    return _InBranch(
        going, len(own) - len(going), np.array(line.inherited(MAIN.tag, kept.tolist()), np.int64)
    )


def _expired(client: ScopeClient, rule: LoggedRule[events.RetentionSet], cutoff: int) -> dict[str, Array]:
    old = {
        one: ids
        for part in client.ask_every_partition(rules.StoredBefore(cutoff))
        for one, ids in part.items()
    }
    by_own_time = rule.event.age_from == "at"
    asked = {
        one: rules.Expired(old.get(one, []), rule.target["source"], cutoff if by_own_time else None)
        for one in filter(rule.covers, reach.every_scope(client) if by_own_time else old)
    }
    return {one: ids for one, ids in zip(asked, client.ask_each_scope(asked), strict=True) if len(ids)}
