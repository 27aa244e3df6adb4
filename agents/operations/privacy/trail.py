"""Who did what, as the control log has it."""

from dataclasses import dataclass
from datetime import datetime

from mnemolog.actors.requests.erasure.rules import Record
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import events, times
from mnemolog.eventlog.rows import CONTROL

_ACTIONS = {
    events.Unlearned.kind: "unlearn",
    events.Restored.kind: "restore",
    events.PurgeStarted.kind: "purge",
    events.Disclosed.kind: "privacy export",
    events.BackupTaken.kind: "backup",
    events.HoldPlaced.kind: "hold",
    events.RetentionSet.kind: "retain",
    events.NamesBlocked.kind: "block",
    events.RuleReleased.kind: "release",
    events.BranchMade.kind: "branch",
    events.BranchDropped.kind: "drop branch",
}


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """One line of the audit trail. It never says what the data was."""

    id: int  # an unlearn's is its audit id, and a rule's is the rule's
    at: datetime
    action: str  # unlearn, restore, purge, hold, retain, block, release, privacy export, backup, fork, ...
    principal: str | None
    about: int | None = None  # the unlearn, the rule or the branch that it concerns
    reason: str | None = None


def record_export(client: ScopeClient, items: int) -> None:
    """Call it before the data is handed over. An export from a view of the past is logged in the present."""
    disclosed = events.Disclosed(items, client.connection.config.principal)
    ScopeClient(client.connection.present, client.scope_name).ask(Record(disclosed))


def read(connection: Connection) -> list[AuditEntry]:
    log = connection.open_store.log(CONTROL)
    log.refresh()
    rows = sorted(row for batch in log.rows() for row in batch)
    redactions, entries = connection.control().redactions, []
    for row in rows:
        listed = row.kind == events.CopyTaken.kind or row.kind in _ACTIONS
        if not listed or not connection.store.line.sees(row.scope, row.kind, row.seq):
            continue
        event, at = redactions.get(row.id) or events.to_event(row), times.to_datetime(row.tx_time)
        if isinstance(event, events.CopyRedacted):
            entries.append(AuditEntry(row.id, at, event.form, event.taken_by))
        elif isinstance(event, events.CopyTaken):
            entries.append(AuditEntry(row.id, at, event.form, event.principal))
        else:
            principal, audit_id, rule, branch, reason = (
                getattr(event, name, None) for name in ("principal", "audit_id", "rule", "branch", "reason")
            )
            entries.append(
                AuditEntry(row.id, at, _ACTIONS[row.kind], principal, audit_id or rule or branch, reason)
            )
    return entries
