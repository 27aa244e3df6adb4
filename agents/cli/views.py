"""Output for people. All text passes through `visible`, and none of it is read as markup."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TextIO

from rich.cells import cell_len

from mnemolog import Fact

CELL_CHARS = 200
_UNBROKEN_CELLS = 24  # ids and times stay on one line, to be copied
_GAP_CELLS = 2
# Controls, line separators, lone surrogates, and what hides or reorders text. Joiners are part of scripts.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb"
    r"\U000e0000-\U000e007f]"
)


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Rows:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True, slots=True)
class Quotation:
    """Stored text in full and with its lines. A margin keeps them from passing for the program's own."""

    text: str


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A file of the program's own, never stored text."""

    text: str


# A mapping is shown as names and values.
Part = str | Heading | Quotation | Verbatim | Rows | Mapping[str, object]


def visible(text: str) -> str:
    """The text on one line, with all that a terminal would act on spelled as an escape."""
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(
    what: str, headers: Sequence[str], rows: Sequence[Sequence[object]], total: int, scope: str
) -> list[Part]:
    if not total:
        return [f"No {what} were found in the scope {scope!r}."]
    more = [f"These are {len(rows):,} of {total:,}; see --limit."] if len(rows) < total else []
    return [Rows(headers, rows), *more]


def render(parts: Sequence[Part], destination: TextIO | None) -> str:
    """Styled and wrapped for a terminal. Anywhere else a row is one line, so that grep finds it."""
    on_terminal = destination is not None and destination.isatty()
    lines = []
    for part in parts:
        if isinstance(part, str):
            lines.append(visible(part))
        elif isinstance(part, Quotation):
            lines += [f"> {visible(line.expandtabs(4))}" for line in part.text.split("\n")]
        elif isinstance(part, Verbatim):
            lines += part.text.splitlines()
        elif isinstance(part, Heading):
            lines += _styled(visible(part.text)) if on_terminal else [visible(part.text)]
        else:
            table = part if isinstance(part, Rows) else Rows([], list(part.items()))
            rows = [list(map(_cell, row)) for row in [table.headers] * bool(table.headers) + list(table.rows)]
            widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
            lines += _wrapped(rows, widths, bool(table.headers)) if on_terminal else _aligned(rows, widths)
    return "".join(line.rstrip(" ") + "\n" for line in lines)


def _aligned(rows: list[list[str]], widths: list[int]) -> list[str]:
    return [
        "".join(
            cell + " " * (width - cell_len(cell) + _GAP_CELLS)
            for cell, width in zip(row, widths, strict=True)
        )
        for row in rows or [[]]  # as Rich leaves a blank line for an empty table
    ]


def _styled(heading: str) -> list[str]:
    from rich.console import Console  # slow to load, and only a terminal needs it
    from rich.text import Text

    Console(file=(buffer := io.StringIO()), force_terminal=True).print(Text(heading, "bold"), soft_wrap=True)
    return buffer.getvalue().splitlines()


def _wrapped(rows: list[list[str]], widths: list[int], has_header: bool) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=has_header, header_style="bold")
    for index, width in enumerate(widths):
        table.add_column(Text(rows[0][index]), no_wrap=width <= _UNBROKEN_CELLS, overflow="fold")
    for row in rows[has_header:]:
        table.add_row(*map(Text, row))
    console = Console(file=(buffer := io.StringIO()), force_terminal=True)
    narrowest = sum(min(width, _UNBROKEN_CELLS) + _GAP_CELLS for width in widths) - _GAP_CELLS
    console.size = (max(console.width, narrowest), console.height)  # or Rich would drop columns
    console.print(table)
    return buffer.getvalue().splitlines()


def _cell(value: object) -> str:
    text = _words(value)
    return visible(text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…")


def _words(value: object) -> str:
    match value:
        case None:
            return "-"
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix("+00:00")
        case bool():
            return str(value).lower()
        case bytes():
            return value.hex()
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=_words)
    return str(value)


def spoken(speaker: str | None, text: str) -> str:
    return text if speaker is None else f"{speaker}: {text}"


def fact_rows(facts: Sequence[Fact]) -> Rows:
    rows = [
        (
            fact.id,
            f"{fact.subject} {fact.predicate} {fact.object}",
            fact.t_valid_start.date(),
            fact.t_valid_end and fact.t_valid_end.date(),
            f"{fact.confidence:.2f}",
        )
        for fact in facts
    ]
    return Rows(["Fact", "Statement", "From", "Until", "Confidence"], rows)
