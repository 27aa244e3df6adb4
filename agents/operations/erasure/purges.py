"""Purging unlearns. It runs at the caller, since one purge can span several owners."""

import contextlib
from collections import Counter, defaultdict

from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.snapshots.folders import scopes_with_folders
from mnemolog.actors.requests.erasure import audits, purging
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import backends, diagnostics, events
from mnemolog.eventlog.errors import (
    HeldError,
    InvalidInputError,
    MnemologError,
    OverloadedError,
)
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import partition_of
from mnemolog.operations import sweeping
from mnemolog.operations.erasure import holds, reach
from mnemolog.operations.erasure.reports import (
    PurgeReport,
)
from mnemolog.projections.control import Control
from mnemolog.projections.semantic.triples import name_key

_START_ATTEMPTS = 50


def purge(client: ScopeClient, audit_id: int) -> PurgeReport:
    """Every step can be repeated, so running a purge again finishes one that was interrupted."""
    if client.connection.store.line.is_branch:
        raise InvalidInputError(
            "nothing is purged from a branch, where an unlearn is a what-if; unlearn and purge on the main "
            "line, which reaches every branch, or drop the branch"
        )
    _begin(client, audit_id)
    # This unlearn could not select what an earlier purge had erased, nor follow that to what derives from it.
    earlier = (one for one in client.connection.control().audits.values() if one.id < audit_id)
    if unfinished := [one.id for one in earlier if one.status == "purging"]:
        for one in unfinished:
            _start_purge(client, one)  # which makes another writer's start durable
        _finish(client, unfinished)
    return _finish(client, [audit_id])[0]


def purge_due(client: ScopeClient, refused: dict[int, list[int]]) -> list[PurgeReport]:
    """Purge unlearns whose window has ended on the caller's kind of clock, and resume unfinished purges.

    Those under a hold are left, and put in `refused` with the holds' ids. They are not tried again while
    those all stand.
    """
    connection = client.connection
    if connection.store.line.is_branch:  # where no unlearn is ever due
        return []
    now, clock = connection.now(), connection.clock_kind
    hidden = [audit for audit in connection.control().audits.values() if audit.status == "hidden"]
    if new := [audit.id for audit in hidden if audit.id not in connection.shared.followed_unlearns]:
        _follow_everywhere(client, new)  # their makers may have died right after the commit
        connection.shared.followed_unlearns.update(new)
    for audit in hidden:
        if (audit.event.clock, clock) == (events.UNKNOWN_CLOCK, events.WALL_CLOCK):
            client.ask(purging.RestartWindow(audit.id))
    control, begun = connection.control(), []
    standing = {hold.id for hold in control.in_force(events.HoldPlaced)}
    for audit in control.audits.values():
        if not audit.is_due(now, clock) or (audit.id in refused and standing.issuperset(refused[audit.id])):
            continue
        try:
            _begin(client, audit.id)
            begun.append(audit.id)
        except HeldError as error:
            refused[audit.id] = error.holds
            diagnostics.info("purge held", audit_id=audit.id, holds=error.holds)
    return _finish(client, begun) if begun else []


def _begin(client: ScopeClient, audit_id: int) -> None:
    idle = _idle_attempts(client.connection.control(), audit_id)
    backends.require_erasable(client.connection.store.storage)
    _start_purge(client, audit_id)
    for attempt in idle:
        _begin(client, attempt)
        _finish(client, [attempt])


def _finish(client: ScopeClient, audit_ids: list[int]) -> list[PurgeReport]:
    """Carry out purges that have begun, in one pass over the files. The first report counts those."""
    connection, own = client.connection, _erase(client, audit_ids)
    # A branch that is made from here on knows of the purge before it writes anything.
    elsewhere = reach.each_branch(client, lambda there: _erase(there, audit_ids), written=False)
    erased = purging.Erasure.total([own, *elsewhere.values()])
    dropped_branches.sweep(connection.store.storage, connection.control_log)
    backends.remove_staging(connection.store.storage)
    finished = client.ask(purging.FinishPurge({one: erased.events[one] for one in audit_ids}))
    for audit_id in audit_ids:
        diagnostics.info("purged", audit_id=audit_id, events=finished.events[audit_id])
    _load_again(client, audit_ids)
    files = erased.files + finished.files
    return [PurgeReport(one, finished.events[one], files if one == audit_ids[0] else 0) for one in audit_ids]


def _load_again(client: ScopeClient, audit_ids: list[int]) -> None:
    """Fold the scopes that have lost their snapshots, which writes new ones, so that no read waits for it."""
    store, audits = client.connection.store, client.connection.control().audits
    concerned = {scope for one in audit_ids for scope in audits[one].event.scopes}
    with contextlib.suppress(MnemologError):  # the purge is done; whoever uses the scope meets the same error
        large = concerned & scopes_with_folders(store.storage, store.line)
        client.ask_scopes(purging.LoadAgain(), sorted(large))


def _erase(client: ScopeClient, audit_ids: list[int]) -> purging.Erasure:
    """From the files of the client's line."""
    control = client.connection.control()
    if unfinished := [one for one in audit_ids if control.audits[one].purged_at is None]:
        # After these fences nobody can still derive an episode from what goes, so one more pass finds all.
        client.ask_partitions(
            dict.fromkeys(sorted(control.citing_partitions), purging.FencePartition(unfinished[-1]))
        )
        for audit_id in unfinished:
            reach.follow_latecomers(client, audit_id)
    control = client.connection.control()
    media_files = sweeping.sweep(client, [s for one in audit_ids for s in control.audits[one].event.scopes])
    losers: defaultdict[int, dict[str, list[int]]] = defaultdict(dict)
    for audit in (control.audits[one] for one in audit_ids):
        holding = set(map(log_of, audit.selected.tolist()))
        for scope in audit.event.scopes:
            if (number := partition_of(scope)) in holding:
                losers[number].setdefault(scope, []).append(audit.id)
    erased = client.ask_partitions(
        {
            number: purging.PurgePartition(audit_ids, losers[number])
            for number in client.connection.store.partition_numbers
        }
    )
    return purging.Erasure.total([purging.Erasure(Counter(), media_files), *erased])


def _start_purge(client: ScopeClient, audit_id: int) -> None:
    """Every route to a purge comes through here. It raises `HeldError` if a legal hold is in the way."""
    for _ in range(_START_ATTEMPTS):
        control = client.connection.control()
        if audits.find(control, audit_id, None).status == "hidden" and control.in_force(events.HoldPlaced):
            _follow_everywhere(client, [audit_id])
            control = client.connection.control()
            holds.require_none(client, control, control.audits[audit_id])
        if client.ask(purging.StartPurge(audit_id, control.holds_revision)):
            return
    raise OverloadedError(f"holds or other purges kept overtaking the purge of unlearn {audit_id}; try again")


def _idle_attempts(control: Control, audit_id: int) -> list[int]:
    """Earlier unlearns that spelled out the same target and found nothing, so have nothing to restore."""
    if (audit := control.audits.get(audit_id)) is None or audit.status != "hidden":
        return []
    empty = (one for one in control.audits.values() if not one.has_matched)
    spelled = name_key(str(audit.target_value))
    return [
        one.id
        for one in empty
        if one.id < audit_id and one.status == "hidden" and name_key(str(one.target_value)) == spelled
    ]


def _follow_everywhere(client: ScopeClient, audit_ids: list[int]) -> None:
    def follow(there: ScopeClient) -> None:
        for audit_id in audit_ids:
            reach.follow_latecomers(there, audit_id)

    follow(client)
    reach.each_branch(client, follow)
