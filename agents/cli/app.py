"""The list of commands, and one run of the program."""

import contextlib
import importlib
import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperGroup

from mnemolog import __version__
from mnemolog.cli import exits, options, output
from mnemolog.cli.options import Common
from mnemolog.eventlog import diagnostics

Command = Callable[..., output.Result]

# Each is a module of `commands` and a function in it, or a key of `GROUPS`. Only what runs is imported.
_SECTIONS = {
    "Getting started": [
        "demo.demo",
        "installation.doctor",
        "installation.config",
        "cluster.warm",
    ],
    "Remembering": [
        "episodes.observe",
        "conversation.observe_messages",
        "ingest.ingest",
        "knowledge.learn",
        "conversation.correct",
        "browsing.annotate",
        "knowledge.consolidate",
        "knowledge.reflect",
        "conversation.reread",
    ],
    "Reading": [
        "recall.recall",
        "recall.context",
        "conversation.profile",
        "browsing.episodes",
        "browsing.show",
        "knowledge.facts",
        "knowledge.concepts",
        "knowledge.beliefs",
        "knowledge.goals",
        "inspect.inspect",
        "store.sql",
        "trace.trace",
    ],
    "Forgetting": [
        "erasure.unlearn",
        "erasure.restore",
        "erasure.purge",
        "erasure.unlearns",
        "proof.audit",
        "proof.verifier",
        "privacy",
    ],
    "Looking after a store": [
        "store.stats",
        "cluster.status",
        "proof.verify",
        "store.replay",
        "store.flush",
        "store.time",
        "store.teams",
        "store.migrate",
        "store.compact",
    ],
    "History and copies": [
        "history.position",
        "timeline.checkpoint",
        "timeline.checkpoints",
        "history.diff",
        "timeline.branch",
        "timeline.branches",
        "timeline.compare",
        "history.fork",
        "cluster.repartition",
        "history.export",
        "history.import_",
        "history.backup",
        "history.erasures",
        "history.apply_erasures",
    ],
    "Serving and measuring": [
        "server.serve",
        "keys",
        "server.openapi",
        "mcp.mcp",
        "simulate.simulate",
        "bams.bams",
    ],
}


def _name(entry: str) -> str:
    return entry.rpartition(".")[2].strip("_").replace("_", "-")


COMMANDS = {_name(entry): entry for entries in _SECTIONS.values() for entry in entries}


class _Group(NamedTuple):
    """A command that has commands of its own."""

    help: str
    entries: list[str]

    @property
    def commands(self) -> dict[str, str]:
        return {_name(entry): entry for entry in self.entries}


GROUPS = {
    "keys": _Group(
        """Make, list and revoke the keys that the server asks for.

        \b
        Example:
          mnemolog keys add ./memory --scopes 'acme/*' --role write
        """,
        ["keys.add", "keys.list_", "keys.revoke"],
    ),
    "privacy": _Group(
        """Answer a privacy request: find a person, export and erase. Set holds and retention.

        \b
        Example:
          mnemolog privacy find ./memory "Marta Kowalska"
        """,
        [
            "privacy.find",
            "privacy.export",
            "privacy.erase",
            "rules.hold",
            "rules.retain",
            "rules.apply_retention",
            "rules.block",
            "rules.flagged",
            "rules.rules",
            "rules.release",
            "rules.trail",
        ],
    ),
}


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return the exit code."""
    given = options.command_first(list(arguments) or ["--help"])
    if given and given[0] in GROUPS:
        given[1:] = options.command_first(given[1:] or ["--help"])
    try:
        program = typer.main.get_command(_application(given[0] if given else None))
        with exits.interruptible(), program.make_context("mnemolog", given) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except exits.EXPECTED as error:
        return exits.report(error)
    return 0


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, entries in _SECTIONS.items():
            with formatter.section(title):
                names = map(_name, entries)
                formatter.write_dl([(name, self.commands[name].get_short_help_str(90)) for name in names])


def _application(wanted: str | None) -> typer.Typer:
    application = typer.Typer(
        cls=_Sections,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback()(_program)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        if name in GROUPS:
            group = typer.Typer(help=GROUPS[name].help, rich_markup_mode=None)
            for inner, entry in GROUPS[name].commands.items():
                group.command(inner)(_runnable(_imported(entry)))
            application.add_typer(group, name=name)
        else:
            application.command(name)(_runnable(_imported(COMMANDS[name])))
    return application


def _imported(entry: str) -> Command:
    module, function = entry.split(".")
    command: Command = getattr(importlib.import_module(f"mnemolog.cli.commands.{module}"), function)
    return command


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

    A store is a folder or a bucket's URL. Every command takes --scope, --encoder, --config, --set, --json
    and --verbose, and has examples in its own --help.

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
