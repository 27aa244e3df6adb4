"""Placing a legal hold, and finding the holds that stand in the way of a purge."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from mnemolog.actors.requests.erasure import hiding, rules
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import HeldError, InvalidInputError, NotFoundError
from mnemolog.eventlog.store import partition_of
from mnemolog.operations.erasure import reach
from mnemolog.projections.columns import Array
from mnemolog.projections.control import Audit, Control
from mnemolog.projections.erasure.targets import BY_ID, UnlearnTarget, as_logged
from mnemolog.projections.rules import LoggedRule

LoggedHold = LoggedRule[events.HoldPlaced]


def place(client: ScopeClient, target: UnlearnTarget, scope_ids: list[str] | None, reason: str) -> int:
    """Log a hold on these scopes, or on all, and return its id."""
    wanted = reach.searches_for(client, target, reach.every_scope(client) if scope_ids is None else scope_ids)
    parts = client.ask_each_scope(
        {scope: rules.Cover(target, search, None) for scope, search in wanted.items()}
    )
    found = {scope: part.selected for scope, part in zip(wanted, parts, strict=True) if part}
    by_id = target.kind in (*BY_ID, "events")  # a repartition changes ids, so only `events` may have them
    if by_id and not (scope_ids := [scope for scope, ids in found.items() if len(ids)]):
        raise NotFoundError(f"there is no {target.kind} {target.value!s:.60} to hold")
    selected = [event for ids in found.values() for event in ids.tolist()]
    placed = events.HoldPlaced(target.kind, selected, reason, scope_ids, client.connection.config.principal)
    return client.ask(rules.Record(placed, None if by_id else target.value))


def blocking(client: ScopeClient, control: Control, *audits: Audit) -> list[LoggedHold]:
    """The holds that cover something, on any line, which these unlearns' purges would together remove."""
    ids = [audit.id for audit in audits if audit.status == "hidden"]
    if not ids or not (standing := control.in_force(events.HoldPlaced)):
        return []

    def in_branch(there: ScopeClient) -> list[LoggedHold]:
        theirs = there.connection.control()
        return _blocking(there, theirs, [theirs.audits[one] for one in ids])

    found = [_blocking(client, control, audits), *reach.each_branch(client, in_branch).values()]
    return [hold for hold in standing if any(hold.id == one.id for part in found for one in part)]


def _blocking(client: ScopeClient, control: Control, audits: Sequence[Audit]) -> list[LoggedHold]:
    by_scope = defaultdict(list)
    for audit in audits:
        if audit.status == "hidden" and (len(audit.selected) or audit.event.suppressed):
            for scope in audit.event.scopes:
                by_scope[scope].append(audit.id)
    found = []
    for hold in control.in_force(events.HoldPlaced) if by_scope else ():
        covered = _covered(client, control, hold, by_scope)
        asked = {one: rules.WouldLose(covered[one], ids) for one, ids in by_scope.items() if one in covered}
        if any(client.ask_each_scope(asked)):
            found.append(hold)
    return found


def require_none(client: ScopeClient, control: Control, audit: Audit) -> None:
    if holds := blocking(client, control, audit):
        raise HeldError(
            f"unlearn {audit.id} cannot be purged under {_named(holds)}; its data stays hidden until the "
            "release",
            [hold.id for hold in holds],
        )


def require_none_left_out(client: ScopeClient) -> None:
    """Before a copy that takes the store's place, and leaves out branches and all that is unlearned."""
    control = client.connection.control()
    if holds := blocking(client, control, *control.audits.values()):
        raise HeldError(
            f"the new store would lack unlearned data that is under {_named(holds)}; restore that data, or "
            "wait for the release",
            [hold.id for hold in holds],
        )
    if control.in_force(events.HoldPlaced):
        reach.each_branch(client, lambda there: require_none_own(there, "the new store would lack it"))


def require_none_own(client: ScopeClient, consequence: str) -> None:
    """Before a branch is dropped, or left behind."""
    control, written, holds = client.connection.control(), reach.written_scopes(client), []
    for hold in control.in_force(events.HoldPlaced) if written else ():
        covered = _covered(client, control, hold, written)
        held = client.ask_each_scope({scope: hiding.DoomedEpisodes(ids) for scope, ids in covered.items()})
        if any(map(control.line.own, held)):
            holds.append(hold)
    if holds:
        raise HeldError(
            f"branch {control.line.name!r:.60} has data of its own under {_named(holds)}; {consequence}",
            [hold.id for hold in holds],
        )


def _named(holds: list[LoggedHold]) -> str:
    return " and ".join(f"legal hold {hold.id} ({hold.event.reason!r:.200})" for hold in holds)


def to_keep(client: ScopeClient, scope_ids: Collection[str]) -> Array:
    """The events that an unlearn in these scopes must leave out, for no hold to refuse its purge."""
    control, parts = client.connection.control(), [np.zeros(0, np.int64)]
    for hold in control.in_force(events.HoldPlaced):
        # What is held in any scope may derive from these.
        covered = _covered(client, control, hold, None if control.citing_partitions else scope_ids)
        parts += client.ask_each_scope({scope: rules.ToKeep(ids) for scope, ids in covered.items()})
    return np.concatenate(parts)


def _covered(
    client: ScopeClient, control: Control, hold: LoggedHold, needed: Collection[str] | None
) -> dict[str, Array]:
    """By scope, what the hold selects and the episodes derived from that. Unneeded scopes may be left out."""
    scopes: Sequence[str] = hold.event.scopes or reach.every_scope(client)
    looked = set(scopes)
    if needed is not None and control.citing_partitions.isdisjoint(map(partition_of, needed)):
        looked.intersection_update(needed)
    if not looked:
        return {}
    target = None if hold.target_value is None else as_logged(hold.event.target_kind, hold.target_value)
    try:
        wanted = dict.fromkeys(scopes) if target is None else reach.searches_for(client, target, scopes)
        asked = {one: rules.Cover(target, wanted[one], hold.id) for one in scopes if one in looked}
        parts = {one: part for one, part in zip(asked, client.ask_each_scope(asked), strict=True) if part}
    except InvalidInputError as error:  # a label has become ambiguous, or a pattern too slow
        raise HeldError(f"cannot tell what legal hold {hold.id} covers: {error}", [hold.id]) from None
    covered = {one: part.selected for one, part in parts.items() if len(part.selected)}
    for one, ids in reach.descendants(
        client, [event for part in parts.values() for event in part.episodes]
    ).items():
        covered[one] = np.union1d(covered.get(one, ids), ids)
    return covered
