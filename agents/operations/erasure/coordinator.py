"""The order of the steps. It runs at the caller, since one unlearn can span several owners."""

import contextlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.snapshots.folders import scopes_with_folders
from mnemolog.actors.requests.erasure import audits, hiding, purging
from mnemolog.actors.requests.erasure.hiding import ScopeMatches
from mnemolog.actors.requests.erasure.names import Explain
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import backends, diagnostics, events
from mnemolog.eventlog.errors import (
    HeldError,
    InvalidInputError,
    MnemologError,
    OverloadedError,
    already_stored,
)
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import partition_of
from mnemolog.operations import sweeping
from mnemolog.operations.erasure import holds, in_branches, reach, selecting
from mnemolog.operations.erasure.reports import (
    PurgeReport,
    RestoreReport,
    UnlearnPlan,
    UnlearnReport,
    report_of,
)
from mnemolog.operations.proof.receipts import SALT_BYTES, Receipt
from mnemolog.projections.control import Control
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.locations import names_target
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import name_key

_START_ATTEMPTS = 50


def plan(
    client: ScopeClient, target: UnlearnTarget, scope_ids: Sequence[str], everywhere: bool = False
) -> UnlearnPlan:
    wanted = reach.searches_for(client, target, scope_ids)
    selections = selecting.by_target(client, target, wanted, explain=True)
    direct, nothing = {part.scope_id: part.direct for part in selections}, np.zeros(0, np.int64)
    explanations = client.ask_each_scope(
        {scope: Explain(search, direct.get(scope, nothing)) for scope, search in wanted.items() if search}
    )
    reasons = {event: why for part in explanations for event, why in part.reasons.items()}
    changes = [
        replace(change, why=reasons.get(change.id, change.why)) if change.action == "remove" else change
        for part in selections
        for change in part.changes
    ]
    going = {episode for part in selections for episode in part.episodes}
    left = [near for part in explanations for near in part.near if near.id not in going]
    find = in_branches.targeted(client, target, wanted, selections, everywhere)
    elsewhere = in_branches.select(client, selections, find, explain=True)
    branches = {
        logged.line.name: [change for part in elsewhere[branch] for change in part.changes]
        for branch, logged in client.connection.control().branches.items()
        if branch in elsewhere
    }
    return UnlearnPlan(changes, left, branches, **hiding.total(selections))


def unlearn(
    client: ScopeClient,
    target: UnlearnTarget,
    scope_ids: Sequence[str],
    reason: str,
    requested_by: str | None,
    copies: Iterable[int] = (),
    commitment: str | None = None,
    *,
    everywhere: bool = False,
    find: in_branches.Finder | None = None,
) -> UnlearnReport:
    """Hide a target everywhere in one commit. A racing write stays, unless it cites what is hidden.

    In a branch it takes what `find` does, or else what the target selects there: with `everywhere`, also in
    the scopes that only the branch has.
    """
    wanted = reach.searches_for(client, target, scope_ids)
    selections = selecting.by_target(client, target, wanted, explain=False)
    copies = sorted({*copies, *_copies_naming(client, target, wanted)})
    find = find or in_branches.targeted(client, target, wanted, selections, everywhere)
    return commit(client, target, selections, find, reason, requested_by, copies, commitment)


def commit(
    client: ScopeClient,
    target: UnlearnTarget,
    selections: list[ScopeMatches],
    find: in_branches.Finder,
    reason: str,
    requested_by: str | None,
    copies: list[int],
    commitment: str | None = None,
) -> UnlearnReport:
    """Log the unlearn of what was selected. Its purge also erases the locations of `copies`.

    A copy that repeats its original's unlearn gives that one's `commitment`.
    """
    connection = client.connection
    connection.save_policy()
    receipt = _receipt(client, target, selections)
    commitment = commitment if receipt is None else receipt.commitment
    branches = in_branches.select(client, selections, find)
    audit_id = client.ask(
        hiding.RecordUnlearn(
            target, selections, reason, requested_by, connection.clock_kind, copies, commitment, branches
        )
    )
    with already_stored(f"unlearn {audit_id}"):
        _settle(client, audit_id)
        reach.each_branch(client, lambda there: _settle(there, audit_id))
        report = report_of(connection.control().audits[audit_id], client.scope_id)
    diagnostics.info("unlearned", audit_id=audit_id, events=report.events_removed)
    return replace(report, receipt=receipt and replace(receipt, audit_id=audit_id))


def _settle(client: ScopeClient, audit_id: int) -> None:
    _follow_latecomers(client, audit_id)
    if client.connection.runtime.may_have_gpu():
        holders = _by_partition(client.connection.control().audits[audit_id].event.scopes)
        client.ask_partitions({number: hiding.EraseFromDevice(scopes) for number, scopes in holders.items()})


def _receipt(client: ScopeClient, target: UnlearnTarget, selections: list[ScopeMatches]) -> Receipt | None:
    """Without its audit id. Events that a ledger or a rule chose have no requester to give one to."""
    if target.kind == "events":
        return None
    value, scopes = target.value, [part.scope_id for part in selections]
    if target.kind == "scope":
        value = sorted(client.ask_scopes(ReadFunction(_scope_name, (), {}, catch_up=False), scopes))
    return Receipt(0, target.kind, value, secrets.token_hex(SALT_BYTES))


def unlearn_events(
    client: ScopeClient,
    ids: Sequence[int],
    reason: str,
    requested_by: str | None,
    copies: Iterable[int] = (),
    commitment: str | None = None,
    find: in_branches.Finder | None = None,
) -> UnlearnReport:
    """Unlearn events by id, whichever scopes they are in. The purge also erases the locations of `copies`."""
    return unlearn(
        client,
        UnlearnTarget("events", ids),
        reach.every_scope(client, {log_of(event) for event in ids}),
        reason,
        requested_by,
        copies,
        commitment,
        find=find,
    )


def restore(client: ScopeClient, audit_id: int) -> RestoreReport:
    control, clock = client.connection.control(), client.connection.clock_kind
    audit = audits.find(control, audit_id, client.scope_id)
    held = audit.has_expired(client.connection.now(), clock) and bool(holds.blocking(client, control, audit))
    client.ask(hiding.RecordRestore(audit_id, clock, held))
    with already_stored("the restore"):
        control = client.connection.control()
        audit = control.audits[audit_id]
        if audit.event.target_kind in ("fact", "belief"):
            client.ask_scopes(hiding.RereadForRestored(audit.selected), audit.event.scopes)
        parts = client.ask_scopes(hiding.CountRestored(audit.selected), audit.event.scopes)
    counts = sum(parts, Counter[str]())
    purged = len(np.intersect1d(audit.selected, control.purged))
    return RestoreReport(
        audit_id, counts["events_removed"], counts["episodes_removed"], counts["facts_removed"], purged
    )


def purge(client: ScopeClient, audit_id: int) -> PurgeReport:
    """Every step can be repeated, so running a purge again finishes one that was interrupted."""
    if client.connection.store.line.is_branch:
        raise InvalidInputError(
            "nothing is purged from a branch, where an unlearn is a what-if; unlearn and purge on the main "
            "line, which reaches every branch, or drop the branch"
        )
    _begin(client, audit_id)
    return _finish(client, [audit_id])[0]


def _begin(client: ScopeClient, audit_id: int) -> None:
    idle = _idle_attempts(client.connection.control(), audit_id)
    backends.require_erasable(client.connection.store.storage)
    _start_purge(client, audit_id)
    for attempt in idle:
        purge(client, attempt)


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
            _follow_latecomers(client, audit_id)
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


def _by_partition(scope_ids: Iterable[str]) -> defaultdict[int, list[str]]:
    grouped: defaultdict[int, list[str]] = defaultdict(list)
    for scope_id in scope_ids:
        grouped[partition_of(scope_id)].append(scope_id)
    return grouped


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


def _copies_naming(
    client: ScopeClient, target: UnlearnTarget, wanted: Mapping[str, Search | None]
) -> list[int]:
    """Those whose location has a name that is hidden by the time of the purge: an alias, or a scope's."""
    copies = client.connection.control().copies
    if not copies or target.kind not in ("concept", "scope"):
        return []
    if target.kind == "concept":
        names = sorted({name for search in wanted.values() if search for name in search.names})
    else:
        names = client.ask_scopes(ReadFunction(_scope_name, (), {}, catch_up=False), wanted)
    return [copy_id for copy_id, copy in copies.items() if names_target(copy.location, target.kind, names)]


def _scope_name(scope: Scope, now: int) -> str:
    return scope.name or ""


def _follow_everywhere(client: ScopeClient, audit_ids: list[int]) -> None:
    def follow(there: ScopeClient) -> None:
        for audit_id in audit_ids:
            _follow_latecomers(there, audit_id)

    follow(client)
    reach.each_branch(client, follow)


def _follow_latecomers(client: ScopeClient, audit_id: int) -> None:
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
    for scope, ids in reach.descendants(client, [event for part in held for event in part]).items():
        late[scope] = late.get(scope, []) + ids
    if late:
        client.ask(hiding.RecordExtension(audit_id, late))
