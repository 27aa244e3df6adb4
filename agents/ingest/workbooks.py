"""Excel's workbooks: each visible sheet is a table, read a row at a time."""

import contextlib
import itertools
import sqlite3
import warnings
import weakref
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
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts that it would not save
    with parsing(source.name, "a workbook"):
        reader = openpyxl.reader.excel.ExcelReader(
            source.seekable(), read_only=True, data_only=True, keep_links=False
        )
        reader.shared_strings = texts = _SharedTexts()
        reader.read_strings = lambda: texts.load(reader, openpyxl)
        reader.read()
    book = reader.wb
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


class _SharedTexts:
    """Excel has all cells' texts in one list. openpyxl would hold it; SQLite spills to a nameless file."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("create table texts (text)")
        weakref.finalize(self, self._database.close)

    def load(self, reader: Any, openpyxl: Any) -> None:
        if (part := reader.package.find(openpyxl.xml.constants.SHARED_STRINGS)) is None:
            return
        with reader.archive.open(part.PartName[1:]) as file:
            events = openpyxl.xml.functions.iterparse(file, ("start", "end"))
            _, root = next(events)
            for event, node in events:
                if event == "end" and node.tag.endswith("}si"):
                    text = openpyxl.cell.text.Text.from_tree(node).content.replace("x005F_", "")
                    self._database.execute("insert into texts values (?)", [text])
                    root.clear()

    def __getitem__(self, index: int) -> str:
        if not (
            row := self._database.execute("select text from texts where rowid = ?", [index + 1]).fetchone()
        ):
            raise ValueError(f"a cell names the text {index}, which is missing")
        return str(row[0])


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
