"""The list of commands, and one run of the program."""

import contextlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import typer

from mnemolog import __version__
from mnemolog.cli import exits, options, output
from mnemolog.cli.commands import demo, episodes, erasure, history, ingest, proof, store
from mnemolog.cli.options import Common
from mnemolog.eventlog import diagnostics

Command = Callable[..., output.Result]

_COMMANDS: tuple[Command, ...] = (
    demo.demo,
    episodes.observe,
    ingest.ingest,
    episodes.recall,
    erasure.unlearn,
    erasure.restore,
    erasure.purge,
    store.stats,
    store.sql,
    proof.verify,
    proof.audit,
    store.replay,
    store.migrate,
    store.compact,
    history.position,
    history.diff,
    history.fork,
    history.export,
    history.import_,
    history.apply_erasures,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    given = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        program = typer.main.get_command(_application())
        with exits.interruptible(), program.make_context("mnemolog", options.command_first(given)) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except exits.EXPECTED as error:
        return exits.report(error)
    return 0


def _application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback()(_program)
    for command in _COMMANDS:
        application.command(command.__name__.strip("_").replace("_", "-"))(_runnable(command))
    return application


def _show_version(asked: bool) -> None:
    if asked:
        output.write(f"mnemolog {__version__}\n")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for AI agents, kept as a Parquet event log, with exact unlearning.

    A store is a folder. Every command takes --scope, --encoder, --json and --verbose, and has examples
    in its own --help.

    \b
    Examples:
      mnemolog demo
      mnemolog observe ./memory "Tom recommended Bawri for dinner" --source chat
      mnemolog recall ./memory "where to have dinner?"
      mnemolog unlearn ./memory --source chat --reason "request 17" --purge
    """


def _runnable(command: Command) -> Callable[..., None]:
    """The command as Typer sees it: with `Common`'s options in place of its first parameter."""
    shared = inspect.signature(Common).parameters

    def run(**arguments: Any) -> None:
        common = Common(**{name: arguments.pop(name) for name in shared})
        with _logging(common.verbose):
            result = command(common, **arguments)
        output.show(result, common.as_json)
        if result.failure is not None:
            raise result.failure

    run.__doc__ = command.__doc__
    _, *own = inspect.signature(command).parameters.values()
    options.declare(run, [*own, *shared.values()])
    return run


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.tell(record.getMessage())


@contextlib.contextmanager
def _logging(verbose: bool) -> Iterator[None]:
    logger, level = diagnostics.LOGGER, diagnostics.LOGGER.level
    handler = _LogLines() if verbose else logging.NullHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if verbose else level)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
