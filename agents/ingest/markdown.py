"""Markdown and Obsidian's notes. markdown-it finds the blocks, and their text is kept as it was written."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import PurePath

from markdown_it import MarkdownIt

from mnemolog.ingest import blocks, front_matter, outline
from mnemolog.ingest.outline import Line
from mnemolog.ingest.records import Conversation, Reading, Record
from mnemolog.ingest.source import MAX_RECORD_CHARS, MAX_RECORD_LINES, TOO_LONG, TOO_MANY_LINES

_PARSER = MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "html_block"])
_WINDOW_CHARS = 1 << 14
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./ ]?)(\d\d)\2(\d\d)(?:(?!\d)|(?=\d{4}(?:\d\d)?(?!\d)))")


def records(reading: Reading) -> Iterator[Record]:
    skipped, around = front_matter.read(reading)
    path = PurePath(reading.source.name)
    if "at" not in around.fields and (day := _day(path, reading)) is not None:
        around = around._replace(fields={**around.fields, "at": day})
    if reading.is_listed:  # in a vault, the file's name is the title
        around = Conversation(around.fields, {"title": path.stem, **around.metadata})
    lines: Iterable[tuple[int, str]] = itertools.islice(blocks.lines(reading), skipped, None)
    whole = reading.hints.split == "file"
    return outline.records(
        reading, itertools.starmap(Line, lines) if whole else _marked(reading, lines), around
    )


def _day(path: PurePath, reading: Reading) -> datetime | str | None:
    """Of a daily note: 2025-03-25 Tuesday.md, 2025/03/25.md or March 25th, 2025.md."""
    if found := _DAY.search(path.stem) or _DAY.fullmatch("/".join([*path.parts[-3:-1], path.stem])):
        with contextlib.suppress(ValueError):
            return datetime(int(found[1]), int(found[3]), int(found[4]), tzinfo=reading.hints.zone)
    return path.stem if outline.is_date(path.stem, reading) else None


def _marked(reading: Reading, lines: Iterable[tuple[int, str]]) -> Iterator[Line]:
    """Parses a window at a time. Its last block may not be whole, so that starts the next window."""
    window: list[tuple[int, str]] = []
    chars, enough, follows_blank = 0, _WINDOW_CHARS, True
    for number, line in lines:
        window.append((number, line))
        chars += len(line) + 1
        if chars < enough and len(window) <= MAX_RECORD_LINES:
            continue
        marked, last = _parsed(window, reading, follows_blank)
        yield from (one for one in marked if one.number < window[0][0] + last)
        follows_blank = not window[last - 1][1] if last else follows_blank
        window = window[last:]
        chars = sum(len(text) + 1 for _, text in window)
        if chars > MAX_RECORD_CHARS or len(window) > MAX_RECORD_LINES:
            raise reading.source.error(window[0][0], TOO_LONG if chars > MAX_RECORD_CHARS else TOO_MANY_LINES)
        enough = min(max(4 * chars, _WINDOW_CHARS), MAX_RECORD_CHARS + 1)
    yield from _parsed(window, reading, follows_blank)[0]


def _parsed(window: list[tuple[int, str]], reading: Reading, follows_blank: bool) -> tuple[list[Line], int]:
    """The marked lines, and the index of the one that starts the last block."""
    texts = [f"-{text[1:]}" if text.startswith("• ") else text for _, text in window]
    marked = dict(enumerate(itertools.starmap(Line, window)))
    tokens, last = _PARSER.parse("\n".join(texts) + "\n"), len(window)
    for index, token in enumerate(tokens):
        if token.map is None or token.type.endswith("_list_open"):
            continue
        start, end = token.map
        if token.type == "fence":
            marked |= {at: Line(*window[at], "verbatim") for at in range(start + 1, end) if at in marked}
        is_item = token.type == "list_item_open" and token.level == 1
        if token.level and not is_item:
            continue
        last, (number, text) = start, window[start]
        title = tokens[index + 1].content if token.type == "heading_open" else None
        if title is not None and len(title) <= outline.MAX_HEADING_CHARS and "\n" not in title:
            marked[start] = Line(number, title, "heading", int(token.tag[1]))
            if end - start > 1:  # its underline
                del marked[start + 1]
        elif token.type == "hr":
            marked[start] = Line(number, "", "rule")
        elif is_item and reading.hints.split is None:
            marked[start] = Line(number, text.lstrip()[len(token.info) + 1 :].lstrip(), "start")
        elif not texts[start - 1] if start else follows_blank:
            marked[start] = Line(number, text, "start")
        if title is not None and "\n" in title:  # a writer means a rule under a paragraph
            marked[end - 1] = Line(window[end - 1][0], "", "rule")
    kept = (
        line for at, line in marked.items() if line.text or line.kind != "more" or not at or texts[at - 1]
    )
    return list(kept), last
