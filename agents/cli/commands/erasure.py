"""Unlearning, restoring and purging."""

import inspect
import shlex
from typing import Annotated, Any, NamedTuple

import typer

from mnemolog import InvalidInputError, PurgeReport, UnlearnReport, UnlearnTarget
from mnemolog.cli import options, output, progress, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count

AuditId = Annotated[int, typer.Argument(metavar="AUDIT_ID", help="As printed by unlearn.")]


class _Flag(NamedTuple):
    values: Any  # a list, so that a flag given twice is refused and not half obeyed
    metavar: str
    help: str


_TARGETS = {  # by `UnlearnTarget.kind`
    "episode": _Flag(list[int], "ID", "This episode."),
    "source": _Flag(list[str], "NAME", "All that has this source."),
    "session": _Flag(list[str], "ID", "All of this session."),
}


def unlearn(
    common: Common,
    store: StoreArgument,
    reason: Annotated[
        str,
        typer.Option(metavar="TEXT", help="Kept for ever in the audit record, so leave the data out of it."),
    ],
    requested_by: Annotated[str | None, typer.Option(metavar="NAME", help="Also kept for ever.")] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Remove the bytes too. Cannot be undone.")] = False,
    **targets: list[Any] | None,
) -> Result:
    """Hide one target, and all that was derived from it.

    It is gone from every read at once. Until it is purged, its bytes stay on disk and it can be restored.

    \b
    Examples:
      mnemolog unlearn ./memory --session s1 --reason "test data"
      mnemolog unlearn ./memory --source chat --reason "request 17" --requested-by legal --purge
    """
    given = [UnlearnTarget(kind, value) for kind, values in targets.items() for value in values or ()]
    if len(given) != 1:
        raise InvalidInputError(f"give exactly one of {', '.join(f'--{kind}' for kind in _TARGETS)}")
    with opened(store, common) as (memory, _):
        report, purged = memory.unlearn(given[0], reason, requested_by), None
        scope = [] if common.scope is None else ["--scope", common.scope]
        arguments = shlex.join([store, str(report.audit_id), *scope])
        if purge:
            try:
                with progress.bar("Purging"):
                    purged = memory.purge(report.audit_id)
                report = memory.unlearn_report(report.audit_id)
            except BaseException as error:
                error.add_note(f"it is unlearned; finish with: mnemolog purge {arguments}")
                raise
    view: list[views.Part] = [unlearned(report)]
    if purged is not None:
        view.append(erased(purged))
    elif report.events_removed:
        view.append(f"To remove the bytes: mnemolog purge {arguments}")
        view.append(f"To undo, until {report.tombstone_expiry.date()}: mnemolog restore {arguments}")
    warning = None if report.events_removed else f"nothing visible in the scope {common.scope_name!r} matched"
    return Result({**output.plain(report), "purge": purged}, view, warning)


def _target_option(kind: str, flag: _Flag) -> inspect.Parameter:
    values = flag.values | None
    annotation: Any = Annotated[values, typer.Option(f"--{kind}", metavar=flag.metavar, help=flag.help)]
    return inspect.Parameter(kind, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_common, _store, *_named, _ = inspect.signature(unlearn).parameters.values()
options.declare(unlearn, [_common, _store, *(_target_option(*item) for item in _TARGETS.items()), *_named])


def restore(common: Common, store: StoreArgument, audit_id: AuditId) -> Result:
    """Undo an unlearn that is not purged or expired.

    \b
    Examples:
      mnemolog sql ./memory "select audit_id, reason from unlearns"
      mnemolog restore ./memory 3
    """
    with opened(store, common) as (memory, _):
        report = memory.restore_within_window(audit_id)
    restored = f"{count(report.episodes_restored, 'episode')} and {count(report.facts_restored, 'fact')}"
    return Result(report, [f"Restored {restored}."])


def purge(common: Common, store: StoreArgument, audit_id: AuditId) -> Result:
    """Remove what an unlearn hid from disk, for good.

    If it is interrupted, run it again.

    \b
    Example:
      mnemolog purge ./memory 3 --scope ana
    """
    with opened(store, common) as (memory, _), progress.bar("Purging"):
        report = memory.purge(audit_id)
    return Result(report, [erased(report)])


def unlearned(report: UnlearnReport) -> str:
    removed = f"{count(report.episodes_removed, 'episode')} and {count(report.facts_removed, 'fact')}"
    return f"Unlearned {removed}. The audit id is {report.audit_id}."


def erased(report: PurgeReport) -> str:
    return (
        f"Purged {count(report.events_erased, 'event')}, rewriting {count(report.files_rewritten, 'file')}."
    )
