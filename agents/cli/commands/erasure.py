"""Unlearning, restoring and purging."""

import shlex
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from mnemolog import (
    InvalidInputError,
    Memory,
    PlannedChange,
    PurgeReport,
    UnlearnPlan,
    UnlearnReport,
)
from mnemolog.cli import consent, output, progress, targets, views
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog.errors import already_stored
from mnemolog.eventlog.lines import MAIN
from mnemolog.operations import files

_CHANGES_ASKED_ABOUT = 10
ReceiptOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="Save the requester's receipt, which cannot be made later.")
]
AuditId = Annotated[int, typer.Argument(metavar="AUDIT_ID", help="As printed by unlearn.")]


def unlearn(
    common: Common,
    store: StoreArgument,
    everything: targets.EverythingOption = False,
    all_scopes: targets.AllScopesOption = False,
    dry_run: consent.DryRunOption = False,
    reason: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Kept for ever in the audit record, so leave the data out of it."),
    ] = None,
    requested_by: Annotated[str | None, typer.Option(metavar="NAME", help="Also kept for ever.")] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Remove the bytes too. Cannot be undone.")] = False,
    receipt: ReceiptOption = None,
    yes: consent.YesOption = False,
    **flags: list[Any] | None,
) -> Result:
    """Hide one target, and all that was derived from it.

    It is gone from every read at once. Until it is purged, its bytes stay on disk and it can be restored.

    \b
    Examples:
      mnemolog unlearn ./memory --session s1 --reason "test data"
      mnemolog unlearn ./memory --concept "Ana Ruiz" --all-scopes --dry-run
      mnemolog unlearn ./memory --source chat --reason "request 17" --requested-by legal --purge
    """
    target, scopes = targets.chosen(flags, everything), targets.scopes(common, all_scopes)
    if dry_run:
        with opened(store, common) as memory:
            return _planned(memory.plan_unlearn(target, scopes=scopes))
    if reason is None:
        raise InvalidInputError("--reason is required, for the audit record")
    consent.require_purgeable(common, purge)
    file = receipt_file(store, common, receipt)
    with opened(store, common) as memory:
        if purge:
            consent.require(yes, lambda: _stakes(memory.plan_unlearn(target, scopes=scopes)))
        report = memory.unlearn(target, reason, requested_by, scopes=scopes)
        result = finished(memory, store, common, without_receipt(report, file), purge)
    place = "any scope" if all_scopes else f"the scope {common.scope_name!r}"
    matched = report.events_removed or report.beliefs_removed or report.branch_events
    return result._replace(warning=None if matched else f"nothing visible in {place} matched")


def finished(memory: Memory, store: str, common: Common, report: UnlearnReport, purge: bool) -> Result:
    """Purges an unlearn that was just made, or else says how to."""
    scope = [] if common.scope is None else ["--scope", common.scope]
    is_what_if = memory.history.current_branch() != MAIN.name
    branch = ["--branch", str(common.branch)] if is_what_if else []
    arguments, purged = shlex.join([store, str(report.audit_id), *scope, *branch]), None
    if purge:
        try:
            with progress.bar("Purging"):
                purged = memory.purge(report.audit_id)
            report = replace(memory.unlearn_report(report.audit_id), arrived=report.arrived)
        except BaseException as error:
            error.add_note(f"it is unlearned; finish with: mnemolog purge {arguments}")
            raise
    view: list[views.Part] = [unlearned(report)]
    if purged is not None:
        view.append(erased(purged))
    elif is_what_if:
        view.append(f"It is a what-if, and no bytes go. To undo: mnemolog restore {arguments}")
    elif report.events_removed or report.branch_events:
        view.append(f"To remove the bytes: mnemolog purge {arguments}")
        view.append(f"To undo, until {report.tombstone_expiry.date()}: mnemolog restore {arguments}")
    return Result({**output.plain(report), "purge": purged}, view)


def receipt_file(store: str, common: Common, path: str | None) -> Path | None:
    """Checked before the unlearn, since a receipt that is not saved then is lost."""
    if path is None:
        return None
    file = files.unused(files.outside(bare_store(store, common), path, "the receipt"), "a receipt")
    with files.writing(file, files.PRIVATE, replace=False):
        pass
    file.unlink()
    return file


def without_receipt(report: UnlearnReport, file: Path | None) -> UnlearnReport:
    """Saves it, if there is a file. It is never printed, since output is often logged."""
    if file is not None and report.receipt is not None:
        with already_stored(f"unlearn {report.audit_id}"):
            report.receipt.save(file)
    return replace(report, receipt=None)


def _planned(plan: UnlearnPlan) -> Result:
    summary = f"This would unlearn {_amount(plan)}. Nothing was changed."
    view = _change_rows([*plan.changes, *plan.left])
    for name, changes in plan.branches.items():
        view += [views.Heading(f"In branch {name}"), *_change_rows(changes)]
    return Result(plan, [*view, summary])


def _stakes(plan: UnlearnPlan) -> list[views.Part]:
    more = len(plan.changes) - _CHANGES_ASKED_ABOUT
    rest = [f"... and {more:,} more, which --dry-run lists."] if more > 0 else []
    if plan.left:
        rest.append(f"It leaves {count(len(plan.left), 'episode')} with a near match, which --dry-run lists.")
    summary = f"This will unlearn and purge {_amount(plan)}."
    return [*_change_rows(plan.changes[:_CHANGES_ASKED_ABOUT]), *rest, summary]


def _change_rows(changes: list[PlannedChange]) -> list[views.Part]:
    rows = [[c.scope or "", c.action, c.kind, str(c.id), c.why, c.excerpt or ""] for c in changes]
    return [views.Rows(["Scope", "Action", "Kind", "Id", "Why", "Text"], rows)] if rows else []


def _amount(counts: UnlearnPlan | UnlearnReport) -> str:
    amount = f"{count(counts.episodes_removed, 'episode')} and {count(counts.facts_removed, 'fact')}"
    in_branches = counts.branches if isinstance(counts, UnlearnPlan) else counts.branch_events
    return f"{amount}, and more in branches" if in_branches else amount


targets.declare(unlearn)


def restore(common: Common, store: StoreArgument, audit_id: AuditId) -> Result:
    """Undo an unlearn that is not purged or expired.

    \b
    Examples:
      mnemolog unlearns ./memory
      mnemolog restore ./memory 30000
    """
    with opened(store, common) as memory:
        report = memory.restore_within_window(audit_id)
    restored = f"{count(report.episodes_restored, 'episode')} and {count(report.facts_restored, 'fact')}"
    return Result(report, [f"Restored {restored}."])


def purge(
    common: Common,
    store: StoreArgument,
    audit_id: Annotated[int | None, typer.Argument(metavar="AUDIT_ID", help="As printed by unlearn.")] = None,
    due: Annotated[
        bool, typer.Option("--due", help="Every unlearn whose window for restoring has ended.")
    ] = False,
    dry_run: consent.DryRunOption = False,
    yes: consent.YesOption = False,
) -> Result:
    """Remove what an unlearn hid from disk, for good.

    It asks first. If it is interrupted, run it again.

    \b
    Examples:
      mnemolog purge ./memory 30000 --dry-run
      mnemolog purge ./memory --due --yes
    """
    if due == (audit_id is not None):
        raise InvalidInputError("give an AUDIT_ID or --due")
    with opened(store, common) as memory:
        plan = memory.admin.plan_purge(audit_id)
        left = plan.unlearns
        table: list[views.Part] = [unlearn_rows(left)] if left else []
        amount = f"{count(sum(one.events_removed for one in left), 'event')} of {count(len(left), 'unlearn')}"
        held = [
            f"Unlearn {id} is due, but stays under legal hold {' and '.join(map(str, holds))}."
            for id, holds in plan.held.items()
        ]
        if dry_run:
            summary = f"This would purge {amount}. Nothing was changed."
            return Result({"would_purge": left, "held": plan.held}, [*table, *held, summary])
        if left:
            consent.require(yes, lambda: [*table, f"This will purge {amount}."])
        with progress.bar("Purging"):
            reports = memory.purge_due() if audit_id is None else [memory.purge(audit_id)]
        clocks = memory.admin.plan_purge().other_clocks if due else {}
    skipped = [
        f"Unlearn {id} was made on another clock ({one}); purge it by its id." for id, one in clocks.items()
    ]
    idle = list(map(str, plan.unmatched))
    warning = f"nothing matched unlearn {', '.join(idle)}, so only its target was erased" if idle else None
    lines: list[views.Part] = [
        f"Unlearn {report.audit_id}: {erased(report)}" if due else erased(report) for report in reports
    ]
    document = {"purged": reports, "held": plan.held} if due else reports[0]
    return Result(document, [*([*lines, *held] or ["Nothing is due."]), *skipped], warning)


def unlearns(common: Common, store: StoreArgument) -> Result:
    """List the audit trail. All scopes, unless --scope.

    \b
    Example:
      mnemolog unlearns ./memory --json
    """
    with opened(store, common) as memory:
        found = memory.admin.unlearns() if common.scope is None else memory.unlearn_history()
        real = memory.branch(MAIN.name).admin.unlearns() if common.branch else found
    what_ifs = {one.audit_id for one in found} - {one.audit_id for one in real}
    return Result(
        {"unlearns": found}, [unlearn_rows(found, what_ifs) if found else "Nothing has been unlearned."]
    )


def unlearn_rows(reports: list[UnlearnReport], what_ifs: Container[int] = ()) -> views.Rows:
    rows = [
        (
            r.audit_id,
            r.at,
            r.status,
            "never"
            if r.audit_id in what_ifs
            else r.tombstone_expiry.date()
            if r.status == "hidden"
            else None,
            r.target_kind,
            r.episodes_removed,
            r.facts_removed,
            r.requested_by,
            r.reason,
        )
        for r in reports
    ]
    return views.Rows(
        ["Audit id", "Made", "Status", "Purge due", "Target", "Episodes", "Facts", "By", "Reason"], rows
    )


def unlearned(report: UnlearnReport) -> str:
    return f"Unlearned {_amount(report)}. The audit id is {report.audit_id}."


def erased(report: PurgeReport) -> str:
    return (
        f"Purged {count(report.events_erased, 'event')}, rewriting {count(report.files_rewritten, 'file')}."
    )
