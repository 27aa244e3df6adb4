"""Telling a file's format from its first bytes, its name or its first line, and choosing its reader."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import conversations, json_stream, jsonl, parquet, prose, tables
from mnemolog.ingest.records import Reading, Record

READERS: dict[str, Callable[[Reading], Iterator[Record]]] = {
    "jsonl": lambda reading: conversations.records(reading, jsonl.values(reading)),
    "json": lambda reading: conversations.records(reading, json_stream.values(reading)),
    "csv": tables.records,
    "tsv": tables.records,
    "parquet": lambda reading: conversations.records(reading, parquet.values(reading)),
    "text": prose.text,
    "markdown": prose.markdown,
    "chat": prose.chat,
}
_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".md": "markdown", ".markdown": "markdown"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
_FOREIGN = {  # by the first bytes
    b"PK\x03\x04": "a ZIP archive or an Office file; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an old Office file; save it as CSV or as text",
    b"%PDF-": "a PDF; extract its text first, as with pdftotext",
    b"SQLite for": "an SQLite database; export a table as CSV",
    b"\x28\xb5\x2f\xfd": "packed with zstd; pipe it in through zstdcat",
}
_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$))')
_TABLE_RULE = re.compile(r"[ :|-]{3,}+\n")  # under the header of a table in Markdown
_LINES_LOOKED_AT = 30


def records(reading: Reading) -> Iterator[Record]:
    reading.format = reading.hints.format or _detect(reading)
    return READERS[reading.format](reading)


def _detect(reading: Reading) -> str:
    source, hints = reading.source, reading.hints
    if source.head.startswith(b"PAR1"):
        return "parquet"
    for magic, advice in _FOREIGN.items():
        if source.head.startswith(magic):
            raise InvalidInputError(f"{source.name} is {advice}")
    path = PurePath(source.name.lower())
    suffix = (path.with_suffix("") if path.suffix in _PACKED_SUFFIXES else path).suffix
    if suffix == ".parquet" or suffix in _SUFFIXES:
        return _SUFFIXES.get(suffix, "parquet")
    if hints.header or hints.delimiter:
        return "csv"
    first = _first_line(reading)
    if suffix in _JSON_SUFFIXES or _JSON_START.match(first):
        return (
            "jsonl" if _is_one_value(first) or (suffix in _JSON_SUFFIXES[1:] and _is_cut(first)) else "json"
        )
    if prose.starts_a_chat(first):
        return "chat"
    lines = source.peek(_LINES_LOOKED_AT)
    header = tables.find_header(lines, hints)
    if header and header.delimiter == "|" and _TABLE_RULE.match("".join(lines[header.lines_above + 1 :])):
        header = None
    if hints.columns or (
        header
        and (
            header.known > 1
            or (header.lines_above == 0 and len(header.cells) > 1 and _is_table(lines, header))
        )
    ):
        return "csv"
    return "markdown" if not suffix and re.match(r"---\n|#{1,6} ", "".join(lines).lstrip()) else "text"


def _first_line(reading: Reading) -> str:
    """Reads no further, so that the first record of a slow pipe does not wait for the next ones."""
    for count in range(1, _LINES_LOOKED_AT):
        for line in reading.source.peek(count):
            if line.strip() and not line.lstrip().startswith(jsonl.ASIDES):
                return line
    return ""


def _is_one_value(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(jsonl.parse(line), dict)
    except InvalidInputError:
        return False


def _is_cut(line: str) -> bool:
    """A bad first line of JSON Lines, rather than the start of a list or of an indented object."""
    return line.endswith("\n") and line.strip() != "{" and not line.lstrip().startswith("[")


def _is_table(lines: list[str], header: tables.Header) -> bool:
    """The sentence "Note, the gate is shut" has a cell named like a text column too."""
    return all(len(cell.split()) <= 2 for cell in header.cells) and all(
        header.delimiter in line for line in lines[:2]
    )
