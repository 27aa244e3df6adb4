"""CSV and TSV, as spreadsheets and people write them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mnemolog.ingest import columns
from mnemolog.ingest.blocks import FENCE
from mnemolog.ingest.records import MAX_KEYS, Hints, Reading, Record
from mnemolog.ingest.source import MAX_RECORD_CHARS, MAX_RECORD_LINES, TOO_LONG, TOO_MANY_LINES, Source

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN_LINES = 30
_TOO_WIDE = f"it has more than the limit of {MAX_KEYS:,} columns"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([/.-])\d\d?\1\d")


class Header(NamedTuple):
    lines_above: int
    delimiter: str
    cells: list[str]
    known: int


def find_header(lines: list[str], hints: Hints) -> Header | None:
    """The line that names a text column and the most other usual ones."""
    stated = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    found, written = [], [(index, line) for index, line in enumerate(lines) if line.strip()]
    for delimiter in hints.delimiter or (stated[1] if stated else _DELIMITERS):
        widest_above = 0
        for index, line in written:
            cells = _cells(line, delimiter)
            filled = sum(map(bool, cells))
            known = sum(columns.is_known(cell, hints) for cell in set(cells))
            # Above a header stand a title or pairs such as "Exported,today", not rows as full as it.
            fits = widest_above < max(filled, 2) or (widest_above == 2 and known > 1)
            if (
                fits
                and any(columns.is_text(cell, hints) for cell in cells)
                and (known > 1 or not _has_dates_over_dates(cells, lines[index + 1 : index + 2], delimiter))
            ):
                found.append(((known, filled > 1, -index, filled), Header(index, delimiter, cells, known)))
            widest_above = max(widest_above, filled)
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _has_dates_over_dates(cells: list[str], below: list[str], delimiter: str) -> bool:
    """Then it is a row of a table without a header, and only happens to have a cell such as "note"."""
    pairs = zip(cells, _cells("".join(below), delimiter), strict=False)
    return any(_DATE.match(upper) and _DATE.match(lower) for upper, lower in pairs)


def records(reading: Reading) -> Iterator[Record]:
    source, hints = reading.source, reading.hints
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    head = source.peek(_HEADER_WITHIN_LINES)
    if not (filled := [index for index, line in enumerate(head) if line.strip()]):
        if not any(line.strip() for _, line in source.lines()):
            return
        raise source.error(1, "it starts with too many blank lines")
    if hints.header is not None:
        delimiter = hints.delimiter or _commonest_delimiter(head[filled[0]])
        header = Header(-1, delimiter, list(hints.header), 0)
    elif (found := find_header(head, hints)) is None:
        raise source.error(filled[0] + 1, no_header(head[filled[0]], hints))
    else:
        header = found
    above = [line for line in head[: max(header.lines_above, 0)] if not _EXCEL_HINT.fullmatch(line)]
    if titles := sum(bool(line.strip(_DELIMITERS + ' "\n')) for line in above):
        reading.left_out["title line"] += titles
    # With one column there is nothing to separate, and so nothing that its writer had to quote.
    delimiter = _NO_DELIMITER if len(header.cells) == 1 else header.delimiter
    reading.format, reading.delimiter = "tsv" if delimiter == "\t" else "csv", delimiter
    names = names_of(header, reading)
    for line, cells in _rows(
        source, itertools.islice(source.lines(), header.lines_above + 1, None), delimiter
    ):
        is_header = len(cells) > 1 and cells == header.cells  # of a second file, joined to the first
        if is_header or not any(cells) or (len(cells) == 1 and FENCE.fullmatch(cells[0])):
            continue
        if any(cells[len(names) :]):
            cause = f"it has {len(cells)} cells under {len(names)} column names"
            reading.bad(line, f"{cause}; put quotes round a text with {delimiter!r} in it")
        else:
            if len(cells) == 1 and not columns.is_text(names[0], hints):
                cause = (
                    "it has one cell, and no text; if it goes on from the line before, put quotes round both"
                )
                reading.warn("a row of one cell", line, cause)
            yield Record(
                f"line {line}", dict(zip(names, cells + [""] * (len(names) - len(cells)), strict=False))
            )


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def _commonest_delimiter(line: str) -> str:
    return max(_DELIMITERS, key=lambda delimiter: len(_cells(line, delimiter)))


def no_header(line: str, hints: Hints, row: str = "the first row") -> str:
    cells = ", ".join(
        repr(cell[:30]) for cell in _cells(line, hints.delimiter or _commonest_delimiter(line))[:12]
    )
    if (given := hints.columns.get("text")) is not None:
        return f"there is no column {given!r}, which --text-column names; {row} has {cells}"
    return (
        f"no column is named text, content, message or the like; {row} has {cells}. "
        "Name it with --text-column, or if there is no header give one, as in --header at,speaker,text"
    )


def names_of(header: Header, reading: Reading) -> list[str]:
    """The column names in snake case, so that metadata keys do not depend on a header's style."""
    if len(header.cells) > MAX_KEYS:
        raise reading.source.error(header.lines_above + 1, _TOO_WIDE)
    names: dict[str, None] = {}
    for number, cell in enumerate(header.cells, 1):
        name = "_".join(cell.lower().split()) or f"column_{number}"
        if name in names and columns.is_known(name, reading.hints):
            cause = f"two columns are named {cell!r}; rename one"
            raise reading.source.error(max(header.lines_above + 1, 1), cause)
        names[f"{name}_{number}" if name in names else name] = None
    return list(names)


def _rows(
    source: Source, lines: Iterable[tuple[int, str]], delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    lines = iter(lines)
    for number, line in lines:
        if '"' not in line or (delimiter == "\t" and not _is_quoted_tsv(line)):
            cells = line.split(delimiter)
        else:
            try:
                cells = next(
                    csv.reader(
                        _continued(source, number, line, lines),
                        delimiter=delimiter,
                        skipinitialspace=True,
                        strict=True,
                    )
                )
            except csv.Error as error:
                cause = (
                    "a quote is never closed"
                    if "end of data" in str(error)
                    else "a quote inside a quoted cell is not doubled"
                )
                raise source.error(number, TOO_LONG if "field limit" in str(error) else cause) from None
        if len(cells) > MAX_KEYS:
            raise source.error(number, _TOO_WIDE)
        yield number, [cell.strip().rstrip("\0") for cell in cells]  # fixed-width exports pad with NULs


def _is_quoted_tsv(line: str) -> bool:
    """Spreadsheets quote cells of a TSV; most programs do not, and a cell may then start with a quotation."""
    try:
        next(csv.reader([line], delimiter="\t", strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _continued(source: Source, number: int, first: str, lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    yield first
    chars = len(first)
    for count, (_, line) in enumerate(lines):
        if (chars := chars + len(line)) > MAX_RECORD_CHARS or count >= MAX_RECORD_LINES:
            raise source.error(
                number,
                f"{TOO_LONG if chars > MAX_RECORD_CHARS else TOO_MANY_LINES}; is a quote never closed?",
            )
        yield line
