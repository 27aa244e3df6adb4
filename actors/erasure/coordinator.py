"""The order of the steps. It runs at the caller, since one unlearn can span several owners."""

from collections import Counter, defaultdict

from mnemolog.actors.client import Client
from mnemolog.actors.erasure import requests
from mnemolog.actors.erasure.reports import PurgeReport, RestoreReport, UnlearnReport
from mnemolog.actors.erasure.targets import UnlearnTarget
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.store import partition_of


def unlearn(client: Client, target: UnlearnTarget, reason: str, requested_by: str | None) -> UnlearnReport:
    """A write that lands between the two steps counts as later, unless it cites what is selected."""
    selection = client.ask(requests.Select(target))
    report = client.ask(requests.RecordUnlearn(target, [selection], reason, requested_by))
    diagnostics.info("unlearned", audit_id=report.audit_id, events=report.events_removed)
    return report


def restore(client: Client, audit_id: int) -> RestoreReport:
    counts: Counter[str] = Counter()
    for part in client.ask_scopes(
        requests.CountRestored(audit_id), client.ask(requests.RecordRestore(audit_id))
    ):
        counts.update(part)
    return RestoreReport(
        audit_id, counts["events_removed"], counts["episodes_removed"], counts["facts_removed"]
    )


def purge(client: Client, audit_id: int) -> PurgeReport:
    """Every step can be repeated, so running a purge again finishes one that was interrupted."""
    by_partition: defaultdict[int, list[str]] = defaultdict(list)
    for scope_id in client.ask(requests.StartPurge(audit_id)):
        by_partition[partition_of(scope_id)].append(scope_id)
    erased = client.ask_partitions(
        {number: requests.PurgePartition(audit_id, scopes) for number, scopes in by_partition.items()}
    )
    finished = client.ask(requests.FinishPurge(audit_id, sum(part.events for part in erased)))
    diagnostics.info("purged", audit_id=audit_id, events=finished.events)
    return PurgeReport(audit_id, finished.events, finished.files + sum(part.files for part in erased))
