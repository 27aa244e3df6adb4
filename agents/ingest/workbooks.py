"""Excel's workbooks: each visible sheet is a table, read a row at a time."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from mnemolog.eventlog import extras
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import archives, tables
from mnemolog.ingest.records import LINES_LOOKED_AT, Reading, Record
from mnemolog.ingest.source import parsing

MEMBER = "xl/workbook.xml"
MAX_UNPACKED_BYTES = 1 << 30
MAX_SHARED_TEXT_BYTES = 128 << 20  # Excel has each distinct text in one list, which openpyxl holds in memory
_MAX_ROWS = 1 << 20  # Excel's own


def records(reading: Reading) -> Iterator[Record]:
    source, openpyxl = reading.source, extras.require("openpyxl", "documents")
    members = archives.opened(source.seekable(), source.name).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InvalidInputError(
            f"{source.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes"
        )
    for member in members:
        archives.require_readable(member, source.name)
        if member.filename.lower().endswith("sharedstrings.xml") and member.file_size > MAX_SHARED_TEXT_BYTES:
            raise InvalidInputError(
                f"{source.name} has more than the limit of {MAX_SHARED_TEXT_BYTES:,} bytes of text; "
                "save its sheets as CSV"
            )
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts that it would not save
    with parsing(source.name, "a workbook"):
        book = openpyxl.load_workbook(source.seekable(), read_only=True, data_only=True, keep_links=False)
    unread, has_table = dict[str, str](), False
    with contextlib.closing(book):
        for index, sheet in enumerate(book.worksheets):
            source.parsed_share = index / len(book.worksheets)
            if sheet.sheet_state != "visible":
                reading.left_out["hidden sheet"] += 1
                continue
            rows = _rows(sheet, source.name)
            if not (head := list(itertools.islice(rows, LINES_LOOKED_AT))):
                continue
            lines = ["\t".join(" ".join(str(cell).split()) for cell in cells) for _, cells in head]
            hints = replace(reading.hints, delimiter="\t")
            header = (
                tables.Header(-1, "\t", list(hints.header), 0)
                if hints.header
                else tables.find_header(lines, hints)
            )
            if header is None:
                # A title often stands above the header, which is the first of the fullest rows.
                fullest = max(range(len(head)), key=lambda at: sum(cell != "" for cell in head[at][1]))
                row = f"row {head[fullest][0]}"
                unread[f"sheet {sheet.title!r}"] = tables.no_header(lines[fullest], hints, row)
                continue
            has_table = True
            if header.lines_above > 0:
                reading.left_out["title line"] += header.lines_above
            names = tables.names_of(header, reading)
            for number, cells in itertools.chain(head[header.lines_above + 1 :], rows):
                more = (f"column_{at + 1}" for at in range(len(names), len(cells)))
                values = dict(itertools.zip_longest([*names, *more], cells, fillvalue=""))
                yield Record(f"sheet {sheet.title!r}, row {number}", values)
    for place, cause in unread.items():
        if not has_table:
            raise source.error(place, cause)
        reading.warn(place, place, f"left out: {cause}")


def _rows(sheet: Any, name: str) -> Iterator[tuple[int, list[Any]]]:
    """Those that are not empty, with their numbers."""
    with parsing(name, "a workbook"):
        sheet.reset_dimensions()  # some programs state them wrongly
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > _MAX_ROWS:
                raise ValueError(f"a sheet has more than the limit of {_MAX_ROWS:,} rows")
            cells = list(map(_plain, row))
            if any(cell != "" for cell in cells):
                yield number, cells


def _plain(cell: Any) -> Any:
    match cell:
        case None | "#N/A":
            return ""
        case str():
            return cell.strip()
        case datetime() if cell.time() == time():  # a day, whose time may be in the next column
            return cell.date().isoformat()
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return cell.total_seconds()
    return cell
