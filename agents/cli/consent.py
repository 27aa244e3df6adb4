"""Asking before what cannot be undone."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from mnemolog.cli import output, views
from mnemolog.cli.options import Common
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.lines import MAIN

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. A script must give this.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]


def require_purgeable(common: Common, purge: bool) -> None:
    """Before an unlearn that is to be purged, so that no half of the command is done."""
    if purge and common.branch not in (None, MAIN.name):
        raise InvalidInputError(
            "an unlearn in a branch is a what-if, and cannot be purged; nothing was changed"
        )


def require(yes: bool, stakes: Callable[[], Sequence[views.Part]]) -> None:
    """Returns only if the user agrees. The question goes to standard error, beside any JSON."""
    if yes:
        return
    if not all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        raise InvalidInputError(
            "this cannot be undone, and there is no terminal to ask on: give --yes, or see --dry-run first; "
            "nothing was changed"
        )
    output.prompt(views.render(stakes(), sys.stderr) + "This cannot be undone. Go on? [y/N] ")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InvalidInputError("not confirmed; nothing was changed")
