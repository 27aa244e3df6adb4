"""From the marked lines of a page, in Markdown or HTML, to episodes under their headings."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import dates
from mnemolog.ingest.blocks import Block
from mnemolog.ingest.records import Conversation, Reading, Record

MAX_HEADING_CHARS = 1_000  # each episode under it repeats it
_NUMBERING = re.compile(r"\d+|(?!\d\d\.\d\d\.\d\d$)\d\d?\.\d\d?\.\d\d?")  # of a version or a section


class Line(NamedTuple):
    number: int
    text: str
    # "start" opens a block and "more" goes on with one. "verbatim" goes on even with --split line.
    kind: Literal["start", "more", "verbatim", "heading", "rule"] = "more"
    level: int = 0  # of a heading


def records(reading: Reading, lines: Iterable[Line], around: Conversation) -> Iterator[Record]:
    """A block is an episode, with its heading as the first line."""
    page, split = _Page(reading, around), reading.hints.split
    cuts = {"section": (), "file": (), "line": ("start", "more")}.get(split or "", ("start",))
    for line in lines:
        if split != "file" and line.kind in ("heading", "rule"):
            yield from page.end()
            if line.kind == "heading":
                yield from page.enter(line.number, line.level, line.text)
            continue
        if line.kind in cuts:
            yield from page.end()
        page.block.add(line.number, line.text)
    yield from page.end()
    yield from page.enter(0, 0, "")


def is_date(name: str, reading: Reading) -> bool:
    with contextlib.suppress(InvalidInputError):
        return not _NUMBERING.fullmatch(name) and bool(dates.read(name, reading.hints))
    return False


class _Page:
    def __init__(self, reading: Reading, around: Conversation) -> None:
        self._reading, self._around = reading, around
        self.block = Block(reading)
        self._headings: dict[int, str] = {}  # by level
        self._bare: int | None = None  # the line of the last heading, while nothing is under it
        self._values: dict[str, Any] = {}
        self._title: str | None = None

    def end(self) -> Iterator[Record]:
        for record in self.block.end(self._values, self._title):
            self._bare = None
            yield record._replace(around=self._around)

    def enter(self, number: int, level: int, title: str) -> Iterator[Record]:
        if self._bare is not None and self._title and level <= max(self._headings):
            yield Record(f"line {self._bare}", {**self._values, "text": self._title}, self._around)
        self._headings = {above: name for above, name in self._headings.items() if above < level}
        self._headings[level] = title
        days = [name for name in self._headings.values() if is_date(name, self._reading)]
        names = [name for name in self._headings.values() if name not in days]
        self._values = {"heading": " > ".join(self._headings.values())}
        self._values.update({"at": days[-1]} if days else {})
        self._title, self._bare = names[-1] if names else None, None if title in days else number
