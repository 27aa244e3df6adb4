"""The arguments that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from mnemolog import Config
from mnemolog.api.opening import DEFAULT_SCOPE
from mnemolog.client import settings
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.workers.media.clips import CLIPS

StoreArgument = Annotated[
    str, typer.Argument(metavar="STORE", help="A folder, or an s3://, gs:// or az:// URL.")
]
POINT_HELP = "A checkpoint, a position as 'mnemolog position' prints it, or an ISO 8601 time."
AtOption = Annotated[str | None, typer.Option("--at", metavar="POINT", help=POINT_HELP)]
LimitOption = Annotated[int, typer.Option("--limit", metavar="N", min=1, help="The most to list.")]
SubjectOption = Annotated[
    list[str] | None, typer.Option("--subject", metavar="NAME", help="Whom it is about. Repeatable.")
]
TagOption = Annotated[list[str] | None, typer.Option("--tag", metavar="NAME", help="Repeatable.")]
ImportanceOption = Annotated[float | None, typer.Option(metavar="0..1", help="How much it matters.")]
ImageOption = Annotated[str | None, typer.Option(metavar="FILE", help="A picture, with or without words.")]
AudioOption = Annotated[str | None, typer.Option(metavar="FILE", help="A recording, or a film's sound.")]
VideoOption = Annotated[str | None, typer.Option(metavar="FILE", help="A film's pictures.")]
SessionFilter = Annotated[str | None, typer.Option(metavar="ID", help="Only this session.")]
MetadataFilter = Annotated[str | None, typer.Option(metavar="JSON", help="Conditions on the metadata.")]
TagFilter = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only with this tag. Repeatable.")]
ImportanceFilter = Annotated[
    float | None, typer.Option(metavar="0..1", help="Only those that matter so much.")
]


@dataclass(frozen=True, slots=True)
class Common:
    """Every command takes these, so that a script can pass the same ones to all."""

    scope: Annotated[
        str | None,
        typer.Option("--scope", metavar="NAME", help=f"Whose memory; '{DEFAULT_SCOPE}' if not given."),
    ] = None
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="Which branch; the main line if not given.")
    ] = None
    encoder: Annotated[
        str | None,
        typer.Option(
            "--encoder",
            metavar="NAME",
            help="minilm, multilingual, lexical (needs no model) or a model's folder. A store keeps the one "
            "that it was first written with, minilm by default.",
        ),
    ] = None
    config_file: Annotated[
        str | None,
        typer.Option("--config", metavar="FILE", help="Options, as TOML. MNEMOLOG_CONFIG if not given."),
    ] = None
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="One option; see 'mnemolog config'. Repeatable."),
    ] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log to standard error.")] = False

    @property
    def scope_name(self) -> str:
        return DEFAULT_SCOPE if self.scope is None else self.scope

    def settings(self) -> list[settings.Setting]:
        """Weakest first."""
        named = [] if self.encoder is None else [settings.Setting("encoder", self.encoder, "--encoder")]
        return [*settings.gather(self.config_file, self.assignments or ()), *named]

    def config(self, **fixed: Any) -> Config:
        """From the file, the environment and the flags. `fixed` is what the command itself depends on."""
        return settings.build(self.settings(), fixed)


_WORDS_TAKEN = {
    **dict.fromkeys(["--scope", "--branch", "--encoder", "--config", "--set"], 2),
    **dict.fromkeys(["--json", "--verbose", "-v"], 1),
}


def command_first(arguments: list[str]) -> list[str]:
    """Move the command's name ahead of any common options that were given before it."""
    index = 0
    while index < len(arguments) and arguments[index].partition("=")[0] in _WORDS_TAKEN:
        index += _WORDS_TAKEN.get(arguments[index], 1)
    if index >= len(arguments):
        return []  # so that the complaint is about the missing command
    return [arguments[index], *arguments[:index], *arguments[index + 1 :]]


def declare(function: Callable[..., Any], parameters: Iterable[inspect.Parameter]) -> None:
    """Tell Typer the parameters of a function that takes them as `**keywords`."""
    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    function.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in named}


def metadata(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    from mnemolog.ingest import jsonl

    try:
        return jsonl.parse_object(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"""--metadata takes JSON such as '{{"topic": "food"}}': {error}""") from None


def filters(
    session: str | None, conditions: str | None, tags: list[str] | None, min_importance: float | None
) -> dict[str, Any]:
    """The keywords that `recall`, `get_context` and `episodes` share."""
    given = {
        "session": session,
        "metadata": metadata(conditions),
        "tags": tags,
        "min_importance": min_importance,
    }
    return {name: value for name, value in given.items() if value is not None}


def clips(words: str | None, name: str, **files: str | None) -> dict[str, Any]:
    if words is None and not any(files.values()):
        raise InvalidInputError(f"give a {name}, or --image, --audio or --video")
    return {kind: CLIPS[kind].from_file(path) for kind, path in files.items() if path}
