"""Output for people. All text passes through `visible`, and none of it is read as markup."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

CELL_CHARS = 200
_UNBROKEN_CELLS = 24  # ids and times stay on one line, to be copied
_GAP_CELLS = 2
_UNLIMITED_CELLS = 1_000_000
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
    buffer = io.StringIO()
    console = Console(file=buffer, force_terminal=on_terminal)
    width = console.width if on_terminal else _UNLIMITED_CELLS
    for part in parts:
        if isinstance(part, str):
            buffer.write(visible(part) + "\n")
        elif isinstance(part, Quotation):
            buffer.writelines(f"> {visible(line.expandtabs(4))}\n" for line in part.text.split("\n"))
        elif isinstance(part, Verbatim):
            buffer.write(part.text)
        elif isinstance(part, Heading):
            console.print(Text(visible(part.text), "bold"), soft_wrap=True)
        else:
            table, narrowest = _table(part if isinstance(part, Rows) else Rows([], list(part.items())))
            console.size = (max(width, narrowest), console.height)  # or Rich would drop columns
            console.print(table)
    return "".join(line.rstrip(" ") + "\n" for line in buffer.getvalue().splitlines())


def _table(part: Rows) -> tuple[Table, int]:
    """The table, and the least width in which it can be read."""
    headers = [_cell(header) for header in part.headers]
    rows = [[_cell(value) for value in row] for row in part.rows]
    table = Table(box=None, pad_edge=False, show_header=bool(headers), header_style="bold")
    narrowest = 0
    for index, column in enumerate(zip(*([headers] if headers else []), *rows, strict=True)):
        widest = max(cell_len(cell.plain) for cell in column)
        table.add_column(column[0] if headers else "", no_wrap=widest <= _UNBROKEN_CELLS, overflow="fold")
        narrowest += min(widest, _UNBROKEN_CELLS) + (_GAP_CELLS if index else 0)
    for row in rows:
        table.add_row(*row)
    return table, narrowest


def _cell(value: object) -> Text:
    text = _words(value)
    return Text(visible(text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…"))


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
