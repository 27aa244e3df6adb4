"""The options that name an `UnlearnTarget`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import typer

from mnemolog import InvalidInputError, UnlearnTarget
from mnemolog.api.erasure import Scopes
from mnemolog.cli import options

EverythingOption = Annotated[bool, typer.Option("--everything", help="All of the scope, and its name.")]
AllScopesOption = Annotated[bool, typer.Option("--all-scopes", help="Look for the target in every scope.")]


class _Flag(NamedTuple):
    values: Any  # a list, so that a flag given twice is refused and not half obeyed
    metavar: str
    help: str


_TARGETS = {  # by `UnlearnTarget.kind`
    "episode": _Flag(list[int], "ID", "This episode."),
    "fact": _Flag(list[int], "ID", "This fact, wherever it was asserted."),
    "belief": _Flag(list[int], "ID", "This belief."),
    "goal": _Flag(list[int], "ID", "This goal and its subgoals."),
    "procedure": _Flag(list[int], "ID", "This procedure."),
    "link": _Flag(list[int], "ID", "This link between episodes."),
    "concept": _Flag(list[str], "NAME", "All that mentions this name or an alias."),
    "pattern": _Flag(list[str], "REGEX", "All that matches, in any letter case."),
    "source": _Flag(list[str], "NAME", "All that has this source."),
    "session": _Flag(list[str], "ID", "All of this session."),
}


def declare(command: Callable[..., Any]) -> None:
    """Give an option for each kind of target to a command of `(common, store, ..., **targets)`."""
    common, store, *named, _ = inspect.signature(command).parameters.values()
    options.declare(command, [common, store, *(_target_option(*item) for item in _TARGETS.items()), *named])


def chosen(flags: Mapping[str, list[Any] | None], everything: bool) -> UnlearnTarget:
    given = [UnlearnTarget(kind, value) for kind, values in flags.items() for value in values or ()]
    given += [UnlearnTarget.scope()] * everything
    if len(given) != 1:
        raise InvalidInputError(
            f"give exactly one of {', '.join(f'--{kind}' for kind in _TARGETS)}, --everything"
        )
    return given[0]


def scopes(common: options.Common, all_scopes: bool) -> Scopes:
    if all_scopes and common.scope is not None:
        raise InvalidInputError("give --scope or --all-scopes, not both")
    return "all" if all_scopes else None


def _target_option(kind: str, flag: _Flag) -> inspect.Parameter:
    values = flag.values | None
    annotation: Any = Annotated[values, typer.Option(f"--{kind}", metavar=flag.metavar, help=flag.help)]
    return inspect.Parameter(kind, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
