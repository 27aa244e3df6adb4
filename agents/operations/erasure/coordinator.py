"""Planning, unlearning and restoring. They run at the caller, since one unlearn can span several owners."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mnemolog.actors.requests.erasure import audits, hiding
from mnemolog.actors.requests.erasure.hiding import ScopeMatches
from mnemolog.actors.requests.erasure.names import Explain
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import (
    already_stored,
)
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import partition_of
from mnemolog.operations.erasure import holds, in_branches, reach, selecting
from mnemolog.operations.erasure.reports import (
    RestoreReport,
    UnlearnPlan,
    UnlearnReport,
    report_of,
)
from mnemolog.operations.proof.receipts import SALT_BYTES, Receipt
from mnemolog.projections.erasure.aliases import Search
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.locations import names_target
from mnemolog.projections.scope import Scope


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
    reach.follow_latecomers(client, audit_id)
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


def _by_partition(scope_ids: Iterable[str]) -> defaultdict[int, list[str]]:
    grouped: defaultdict[int, list[str]] = defaultdict(list)
    for scope_id in scope_ids:
        grouped[partition_of(scope_id)].append(scope_id)
    return grouped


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
