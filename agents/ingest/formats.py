"""Telling a file's format from its first bytes, its name or its first line, and choosing its reader."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import (
    chat_logs,
    chatgpt,
    claude,
    conversations,
    discord,
    generative_agents,
    html_pages,
    json_stream,
    jsonl,
    mail,
    markdown,
    mem0,
    messenger,
    parquet,
    pdf,
    prose,
    slack,
    subtitles,
    tables,
    telegram,
    workbooks,
)
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import LINES_LOOKED_AT, Reading, Record


class Format(NamedTuple):
    """A source of episodes. To add one, write its `read` and list it in `FORMATS`."""

    read: Callable[[Reading], Iterator[Record]]
    suffixes: tuple[str, ...] = ()
    magic: bytes | None = None  # its first bytes
    # Asked in the order of `FORMATS` when the name does not tell. It may only peek at the source.
    recognises: Callable[[Reading], bool] | None = None
    # If the folder is this source's export of an account: the files for `read`. The others are only counted.
    export: Callable[[Folder], list[File]] | None = None


def _json(reading: Reading) -> Iterator[Record]:
    return conversations.records(reading, json_stream.values(reading))


FORMATS = {
    "jsonl": Format(lambda reading: conversations.records(reading, jsonl.values(reading))),
    "json": Format(_json, (".af",)),
    "csv": Format(tables.records, (".csv",)),
    "tsv": Format(tables.records, (".tsv", ".tab")),
    "parquet": Format(
        lambda reading: conversations.records(reading, parquet.values(reading)), (".parquet",), b"PAR1"
    ),
    "text": Format(prose.text),
    "markdown": Format(markdown.records, (".md", ".markdown")),
    "html": Format(html_pages.records, (".html", ".htm", ".xhtml"), recognises=html_pages.recognises),
    "mail": Format(mail.records, (".eml", ".mbox"), recognises=mail.recognises),
    "subtitles": Format(subtitles.records, (".srt", ".vtt"), recognises=subtitles.recognises),
    "xlsx": Format(workbooks.records, (".xlsx", ".xlsm")),
    "pdf": Format(pdf.records, (".pdf",), b"%PDF-"),
    "chat": Format(chat_logs.records, recognises=chat_logs.recognises),
    "chatgpt": Format(_json, export=chatgpt.export),
    "claude": Format(_json, export=claude.export),
    "telegram": Format(_json, export=telegram.export),
    "slack": Format(_json, export=slack.export),
    "discord": Format(discord.package, export=discord.export),
    "messenger": Format(_json, export=messenger.export),
    "mem0": Format(
        lambda reading: mem0.blocks(reading) if mem0.is_markdown(reading) else _json(reading),
        export=mem0.export,
    ),
    "generative-agents": Format(_json, export=generative_agents.export),
}
_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = frozenset([*_BY_SUFFIX, *_JSON_SUFFIXES, ".txt", ".text", ".zip"])  # read in a folder
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
_FOREIGN = {  # by the first bytes
    b"\xd0\xcf\x11\xe0": "an old Office file; save it as xlsx, CSV or text",
    b"{\\rtf1": "rich text; save it as plain text, Markdown or HTML",
    b"SQLite for": "an SQLite database; export a table as CSV",
    b"\x28\xb5\x2f\xfd": "packed with zstd; pipe it in through zstdcat",
}
_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$))')
_TABLE_RULE = re.compile(r"[ :|-]{3,}+\n")  # under the header of a table in Markdown


def records(reading: Reading) -> Iterator[Record]:
    reading.format = reading.hints.format or reading.format or _detect(reading)
    if reading.hints.format is None and reading.format in ("text", "markdown"):
        chat_logs.warn_if_like_one(reading)
    return FORMATS[reading.format].read(reading)


def suffix_of(name: str) -> str:
    path = PurePath(name.lower())
    return (path.with_suffix("") if path.suffix in _PACKED_SUFFIXES else path).suffix


def _detect(reading: Reading) -> str:
    source, hints = reading.source, reading.hints
    for name, format in FORMATS.items():
        if format.magic is not None and source.head.startswith(format.magic):
            return name
    for magic, advice in _FOREIGN.items():
        if source.head.startswith(magic):
            raise InvalidInputError(f"{source.name} is {advice}")
    if mem0.is_markdown(reading):
        return "mem0"
    if (suffix := suffix_of(source.name)) in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if hints.header or hints.delimiter:
        return "csv"
    first = reading.first_line()
    if suffix in _JSON_SUFFIXES or _JSON_START.match(first):
        return (
            "jsonl" if _is_one_value(first) or (suffix in _JSON_SUFFIXES[1:] and _is_cut(first)) else "json"
        )
    for name, format in FORMATS.items():
        if format.recognises is not None and format.recognises(reading):
            return name
    lines = source.peek(LINES_LOOKED_AT)
    header = tables.find_header(lines, hints)
    if header and header.delimiter == "|" and _TABLE_RULE.match("".join(lines[header.lines_above + 1 :])):
        header = None
    if header and chat_logs.is_like_a_turn(lines[header.lines_above]):  # "Ida: bring tar, notes"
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
