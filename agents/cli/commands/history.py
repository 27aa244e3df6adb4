"""Time travel, and copies of a store."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import typer

import mnemolog
from mnemolog import CopyReport, Diff, Memory
from mnemolog.cli import consent, progress, views
from mnemolog.cli.commands.erasure import unlearn_rows
from mnemolog.cli.commands.proof import signing_key
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import POINT_HELP, AtOption, Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.operations import files
from mnemolog.operations.history import jsonl
from mnemolog.operations.history.erasures import is_ledger

_OF_FINDINGS = ("fact", "belief", "events")
_WORDING: dict[str, Callable[[Any], str]] = {  # by `Diff`'s field
    "episodes": lambda e: e.text + (f" (superseded by {e.superseded_by})" if e.superseded_by else ""),
    "facts": lambda f: f"{f.subject} {f.predicate} {f.object}{_until(f.t_valid_end)}",
    "beliefs": lambda b: f"{b.claim} ({'withdrawn' if b.withdrawn_at else f'{b.confidence:.2f}'})",
    "goals": lambda goal: f"{goal.description} ({goal.state})",
    "procedures": lambda procedure: procedure.name,
}


def _until(end: datetime | None) -> str:
    return "" if end is None else f" (until {end.date()})"


def position(common: Common, store: StoreArgument) -> Result:
    """Print where the store stands, for --at and diff.

    \b
    Example:
      mnemolog position ./memory > before
    """
    with opened(store, common) as memory:
        found = memory.position()
    return Result({"position": found, "time": found.time}, [str(found)])


def diff(
    common: Common,
    store: StoreArgument,
    start: Annotated[str, typer.Argument(metavar="FROM", help=POINT_HELP)],
    end: Annotated[str | None, typer.Argument(metavar="TO", help="Likewise; now, if not given.")] = None,
) -> Result:
    """Show what changed in a scope between two points.

    \b
    Example:
      mnemolog diff ./memory 2025-03-01 2025-04-01 --scope ana
    """
    with opened(store, common) as memory, progress.bar("Comparing"):
        return differences(memory.diff(start, end))


def differences(found: Diff, if_none: str = "Nothing differs.") -> Result:
    rows = []
    for kind, wording in _WORDING.items():
        changes = getattr(found, kind)
        lists = {
            "added": changes.added,
            "changed": [new for _, new in changes.changed],
            "removed": changes.removed,
        }
        rows += [(how, kind[:-1], item.id, wording(item)) for how, items in lists.items() for item in items]
    return Result(found, [views.Rows(["Change", "Kind", "Id", "What"], rows) if rows else if_none])


def fork(
    common: Common,
    store: StoreArgument,
    path: Annotated[str, typer.Argument(metavar="NEW_STORE", help="A new or empty folder, or a URL.")],
    at: AtOption = None,
) -> Result:
    """Copy the whole store, as it is or was, into a new one.

    Unlearned content is left out. Later unlearns reach the fork only through apply-erasures.

    \b
    Example:
      mnemolog fork ./memory ./what-if --at 2025-03-01T12:00:00Z
    """
    with opened(store, common) as memory, progress.bar("Forking"):
        return _copied(memory, memory.fork(path, at))


def backup(
    common: Common,
    store: StoreArgument,
    destination: Annotated[
        str, typer.Argument(metavar="DEST", help="A folder or a URL: empty, or an earlier backup.")
    ],
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Do not record the principal in STORE's trail.")
    ] = False,
) -> Result:
    """Copy a store that may be in use. A later run copies only what is new.

    It also removes from DEST what the store has purged. DEST is a store: to restore it, back it up to a
    new place, and run apply-erasures there.

    \b
    Examples:
      mnemolog backup ./memory s3://backups/memory
      mnemolog backup s3://backups/memory ./restored --read-only
    """
    config = common.config()
    principal = None if read_only else config.principal
    with progress.bar("Backing up"):
        report = mnemolog.backup(store, destination, config.storage_options, principal=principal)
    summary = (
        f"Copied {count(report.events_copied, 'event')} to {report.location}, which has {report.events:,}."
    )
    erased = [f"Erased {count(report.events_erased, 'purged event')} there."] if report.events_erased else []
    return Result(report, [summary, *erased, f"Anchor: {report.anchor}"])


def export(
    common: Common,
    store: StoreArgument,
    path: Annotated[str, typer.Argument(metavar="FILE", help="Replaced if it exists.")],
) -> Result:
    """Write the whole store as JSON Lines, without unlearned content.

    \b
    Example:
      mnemolog export ./memory memory.jsonl
    """
    with opened(store, common) as memory, progress.bar("Exporting"):
        return _copied(memory, memory.export_jsonl(path))


def _copied(memory: Memory, report: CopyReport) -> Result:
    summary = f"Copied {count(report.events, 'event')} to {report.location}"
    return Result(
        report, [f"{summary}, {report.erased_events:,} of them without content."], lines_left_out(memory)
    )


def lines_left_out(memory: Memory) -> str | None:
    """The warning of a command that copies one line."""
    if not memory.history.branches():
        return None
    line = memory.history.current_branch()
    return f"the copy has only the line {line!r:.60}; 'mnemolog backup' keeps the branches"


def import_(
    common: Common,
    store: StoreArgument,
    path: Annotated[str, typer.Argument(metavar="FILE", help="As export wrote it.")],
) -> Result:
    """Make a store from an export, all or nothing.

    \b
    Example:
      mnemolog import ./new-memory memory.jsonl
    """
    with files.reading(source := files.path_of(path, "the export")) as file:
        jsonl.Reader(file, path)  # a wrong file is refused before a store is made
    with opened(store, common, create=True) as memory, progress.bar("Importing"):
        report = memory.import_jsonl(source)
    return Result(report, [f"Imported {count(report.events, 'event')}."])


def erasures(
    common: Common,
    store: StoreArgument,
    out: Annotated[str, typer.Option(metavar="FILE", help="An earlier ledger there is replaced.")],
    key: Annotated[str | None, typer.Option(metavar="FILE", help="Sign with this private key.")] = None,
    new_key: Annotated[bool, typer.Option("--new-key", help="First create --key, and FILE.pub.")] = False,
) -> Result:
    """Write the ledger of all unlearns, which holds no content.

    Keep it apart from the store. With it alone, apply-erasures cleans a restored backup or a fork.

    \b
    Example:
      mnemolog erasures ./memory --out erasures.json --key ~/audit.key
    """
    whole = bare_store(store, common)
    private = signing_key(common, whole, key, new_key)
    with opened(store, common, enable_signed_audit=private is not None, audit_key=private) as memory:
        if private is not None and new_key:
            mnemolog.create_audit_key(private)
        with progress.bar("Reading"):
            report = memory.privacy.export_erasures(out)
    form = "signed" if report.signed else "unsigned"
    return Result(
        report, [f"Wrote the {form} ledger of {count(report.unlearns, 'unlearn')} to {report.location}."]
    )


def apply_erasures(
    common: Common,
    store: StoreArgument,
    original: Annotated[
        str, typer.Option("--from", metavar="ORIGINAL", help="The store that it is a copy of, or its ledger.")
    ],
    public_key: Annotated[
        str | None, typer.Option(metavar="FILE", help="For a signed ledger: the key that you trust.")
    ] = None,
    dry_run: consent.DryRunOption = False,
    yes: consent.YesOption = False,
) -> Result:
    """Purge from a fork or a backup what its original has unlearned.

    It also places the original's blocks, and drops the branches that it has dropped. It asks first. If it
    is interrupted, run it again.

    \b
    Examples:
      mnemolog apply-erasures ./what-if --from ./memory
      mnemolog apply-erasures ./restored --from erasures.json --public-key ~/audit.key.pub
    """
    with opened(store, common) as memory, progress.bar("Comparing"):
        left = memory.admin.plan_erasures(original, public_key=public_key)
        branches = memory.admin.plan_branch_drops(original, public_key=public_key)
    table: list[views.Part] = [unlearn_rows(left)] if left else []
    table += [
        f"Branch {name} goes with all that only it holds, since the original has dropped it."
        for name in branches
    ]
    amount = f"{count(len(left), 'unlearn')} of the original"
    if dry_run:
        return Result(
            {"would_apply": left, "would_drop": branches},
            [*table, f"This would apply {amount}. Nothing was changed."],
        )
    consent.require(yes, lambda: [*table, f"This will apply {amount}, and any block that it has added."])
    # A ledger cannot hand over what the original read from an episode, so the copy may have to read it.
    reads = is_ledger(original) and any(one.target_kind in _OF_FINDINGS for one in left)
    with opened(store, common, workers=reads) as memory, progress.bar("Erasing"):
        report = memory.apply_erasures(original, public_key=public_key)
    summary = (
        f"Applied {count(len(report.audit_ids), 'unlearn')}, erasing {count(report.events_erased, 'event')}."
    )
    ids = [f"Audit ids: {', '.join(map(str, report.audit_ids))}"] if report.audit_ids else []
    blocks = [f"Placed {count(len(report.block_ids), 'block')} of the original."] if report.block_ids else []
    dropped = [f"Dropped branch {name}." for name in report.branches_dropped]
    lacking = ", ".join(map(str, report.rules_not_carried))
    warning = (
        f"these holds or retention rules of the original are newer, and must be placed by hand: {lacking}"
    )
    return Result(report, [summary, *ids, *blocks, *dropped], warning if lacking else None)
