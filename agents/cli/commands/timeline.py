"""Checkpoints and branches."""

from typing import Annotated

import typer

from mnemolog.cli import consent, progress, views
from mnemolog.cli.commands.history import differences
from mnemolog.cli.opening import opened
from mnemolog.cli.options import AtOption, Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.eventlog.errors import InvalidInputError

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="It stays in the log for ever.")]


def checkpoint(
    common: Common,
    store: StoreArgument,
    name: NameArgument,
    drop: Annotated[bool, typer.Option("--drop", help="Free the name. No event is removed.")] = False,
) -> Result:
    """Name the present position, for --at, diff and branch.

    \b
    Example:
      mnemolog checkpoint ./memory dawn
    """
    with opened(store, common) as memory:
        if drop:
            memory.history.drop_checkpoint(name)
            return Result({"dropped": name}, [f"Dropped checkpoint {name}."])
        memory.checkpoint(name)
        made = next(one for one in memory.history.checkpoints() if one.name == name)
    return Result(made, [f"Made checkpoint {name}."])


def checkpoints(common: Common, store: StoreArgument) -> Result:
    """List the checkpoints.

    \b
    Example:
      mnemolog checkpoints ./memory
    """
    with opened(store, common) as memory:
        found = memory.history.checkpoints()
    rows = views.Rows(["Name", "Time"], [(one.name, one.time) for one in found])
    return Result({"checkpoints": found}, [rows if found else "There are no checkpoints."])


def branch(
    common: Common,
    store: StoreArgument,
    name: NameArgument,
    at: AtOption = None,
    drop: Annotated[bool, typer.Option("--drop", help="Delete it, with all that only it holds.")] = False,
    dry_run: consent.DryRunOption = False,
    yes: consent.YesOption = False,
) -> Result:
    """Start a line of history that shares the store's past.

    Other commands work on it with --branch NAME. Given here, --branch says which line to start from.

    \b
    Examples:
      mnemolog branch ./memory what-if --at dawn
      mnemolog observe ./memory "The well is dry" --branch what-if
      mnemolog branch ./memory what-if --drop
    """
    if (drop and at is not None) or (dry_run and not drop):
        raise InvalidInputError("--at goes with making a branch, and --dry-run with --drop")
    with opened(store, common) as memory:
        known = {one.name for one in memory.history.branches()}
        memory.branch(name, at, create=not drop).close(wait=False)
        found = next((one for one in memory.history.branches() if one.name == name), None)
        if found is None:
            raise InvalidInputError(f"{name!r} is the main line, which can be neither made nor dropped")
        if not drop:
            return Result(
                found, [f"Branch {name} exists already." if name in known else f"Made branch {name}."]
            )
        stakes = f"branch {name} and {views.count(found.events, 'event')} of its own"
        if dry_run:
            return Result({"would_drop": found}, [f"This would delete {stakes}. Nothing was changed."])
        consent.require(yes, lambda: [f"This will delete {stakes}."])
        memory.history.drop_branch(name)
    return Result({"dropped": name}, [f"Deleted {stakes}."])


def branches(common: Common, store: StoreArgument) -> Result:
    """List the branches.

    \b
    Example:
      mnemolog branches ./memory
    """
    with opened(store, common) as memory:
        found = memory.history.branches()
    rows = [(one.name, one.parent, one.start.time, one.events) for one in found]
    table = views.Rows(["Name", "From", "At", "Own events"], rows)
    return Result({"branches": found}, [table if found else "There are no branches."])


def compare(
    common: Common,
    store: StoreArgument,
    other: Annotated[str, typer.Argument(metavar="BRANCH", help="A branch's name, or 'main'.")],
    all_scopes: Annotated[
        bool, typer.Option("--all-scopes", help="Only list the scopes that differ.")
    ] = False,
) -> Result:
    """Show how a scope differs on a branch.

    \b
    Examples:
      mnemolog compare ./memory what-if --scope ana
      mnemolog compare ./memory what-if --all-scopes
    """
    with opened(store, common) as memory, progress.bar("Comparing"):
        if not all_scopes:
            return differences(
                memory.history.compare(other),
                f"Nothing differs in the scope {common.scope_name!r}. For the others, give --all-scopes.",
            )
        names = memory.history.differing_scopes(other)
    return Result({"scopes": names}, list(names) or ["No scope differs."])
