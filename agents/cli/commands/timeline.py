"""Checkpoints."""

from typing import Annotated

import typer

from mnemolog.cli import views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="It stays in the log for ever.")]


def checkpoint(
    common: Common,
    store: StoreArgument,
    name: NameArgument,
    drop: Annotated[bool, typer.Option("--drop", help="Free the name. No event is removed.")] = False,
) -> Result:
    """Name the present position, for --at and diff.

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
