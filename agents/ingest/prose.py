"""Plain text and Markdown.

Where an episode ends depends only on the lines up to the next one, so a file that has grown is cut as before.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, dates
from mnemolog.ingest.blocks import Block, lines
from mnemolog.ingest.records import Conversation, Reading, Record

SPLITS = ("line", "paragraph", "section", "file")
_WRAPPED_CHARS = range(40, 121)
_SENTENCE_END = re.compile(r"""[.!?:…。！？]["'”’)\]]*$""")
_LOOSE_END = re.compile(r"(?:[,;]|\b(?:a|an|the|and|or|but|of|to|in|on|at|by|for|with|from|that))$")
_ITEM = re.compile(r" {0,1}(?:[-*+•]|\d{1,4}[.)])\s+")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.{0,999})")  # each episode under it repeats it
_CLOSING_MARKS = re.compile(r"(?:^|\s)#+$")  # but not the one of C#
_NUMBERING = re.compile(r"\d+|(?!\d\d\.\d\d\.\d\d$)\d\d?\.\d\d?\.\d\d?")  # of a version or a section
_UNDERLINE = re.compile(r"=+|-{2,}")
_RULE = re.compile(r"([-*_])(?: ?\1){2,}")
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,})")
_PROPERTY = re.compile(r"(\w[\w -]{0,40}):(?:\s+(.*))?")
_FRONT_MATTER_LINES = 200
_PAGE_KEYWORDS = ("at", "speaker", "source", "session", "tags")


def text(reading: Reading) -> Iterator[Record]:
    block, split = Block(reading), reading.hints.split
    for number, line in lines(reading):
        if split is None:
            goes_on = bool(block.lines and line) and _is_wrapped(block.lines, line)
        else:
            goes_on = split in ("section", "file") or (split == "paragraph" and bool(line))
        if not goes_on:
            yield from block.end({})
        if goes_on or not re.fullmatch(r"```\w*", line):  # the fence that it was copied with
            block.add(number, line)
    yield from block.end({})


def _is_wrapped(block: list[str], following: str) -> bool:
    """Whether a line break is only where an editor broke a paragraph."""
    last = block[-1]
    if len(last) not in _WRAPPED_CHARS or _ITEM.match(following):
        return False
    if len(block) > 1:
        return True
    return not _SENTENCE_END.search(last) and (
        following.lstrip()[0].islower() or bool(_LOOSE_END.search(last))
    )


def markdown(reading: Reading) -> Iterator[Record]:
    """A paragraph, a list's item or a block of code is an episode, with its heading as the first line."""
    page, fence, split = _Page(reading), None, reading.hints.split
    block, after_blank, in_item = page.block, False, False
    for number, line in lines(reading):
        if number <= page.front_matter_lines:
            continue
        opening = _FENCE.match(line)
        if fence is not None or split == "file":
            block.add(number, line)
            fence = None if fence and line.strip().startswith(fence) and not line.strip(" `~") else fence
        elif heading := _HEADING.fullmatch(line):
            yield from page.end()
            yield from page.enter(number, len(heading[1]), _CLOSING_MARKS.sub("", heading[2]).strip())
        elif len(block.lines) == 1 and not (in_item or after_blank) and _is_underlined(block.lines[0], line):
            yield from page.enter(number - 1, 1 if line[0] == "=" else 2, block.lines.pop().strip())
        elif _RULE.fullmatch(line.strip()):
            yield from page.end()
        elif line:
            item = _ITEM.match(line) if split is None else None
            nested = in_item and line[0].isspace() and item is None
            if split == "line" or (split != "section" and (item or after_blank) and not nested):
                yield from page.end()
                in_item = item is not None
            elif after_blank:
                block.add(number, "")
            block.add(number, line[item.end() :] if item else line)
            fence = opening[1] if opening else None
        after_blank = not line
    yield from page.end()
    yield from page.enter(0, 0, "")


def _is_underlined(title: str, line: str) -> bool:
    return bool(_UNDERLINE.fullmatch(line) and _HEADING.fullmatch(f"# {title}"))


class _Page:
    """What the episodes of a Markdown file inherit: its front matter and the headings above them."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.block = Block(reading)
        self._headings: dict[int, str] = {}  # by level
        self._bare: int | None = None  # the line of the last heading, while nothing is under it
        self.front_matter_lines, properties = _front_matter(reading)
        layout = columns.layout(
            [key for key in properties if not columns.is_text(key, reading.hints)], reading.hints
        )
        wanted = {keyword: key for keyword, key in layout.columns.items() if keyword in _PAGE_KEYWORDS}
        self._around = Conversation(
            {keyword: properties[key] for keyword, key in wanted.items() if properties[key]},
            {key: value for key, value in properties.items() if value and key not in wanted.values()},
        )
        self._values: dict[str, Any] = {}
        self._title: str | None = None

    def end(self) -> Iterator[Record]:
        for record in self.block.end(self._values, self._title):
            self._bare = None
            yield record._replace(around=self._around)

    def enter(self, number: int, level: int, title: str) -> Iterator[Record]:
        if self._bare is not None and self._title and level <= max(self._headings):
            yield Record(f"line {self._bare}", {**self._values, "text": self._title}, self._around)
        self._headings = {above: name for above, name in self._headings.items() if above < level} | {
            level: title
        }
        days = [name for name in self._headings.values() if self._is_date(name)]
        names = [name for name in self._headings.values() if name not in days]
        self._values = {"heading": " > ".join(self._headings.values())}
        self._values.update({"at": days[-1]} if days else {})
        self._title, self._bare = names[-1] if names else None, None if title in days else number

    def _is_date(self, heading: str) -> bool:
        with contextlib.suppress(InvalidInputError):
            return not _NUMBERING.fullmatch(heading) and bool(dates.read(heading, self._reading.hints))
        return False


def _front_matter(reading: Reading) -> tuple[int, dict[str, Any]]:
    """How many lines it has, and its `key: value` pairs and plain lists. Deeper YAML is kept as text."""
    if next(iter(reading.source.peek(1)), "").rstrip() != "---":
        return 0, {}
    properties: dict[str, Any] = {}
    key = None
    for number, line in enumerate(
        (line.rstrip() for line in reading.source.peek(_FRONT_MATTER_LINES)[1:]), 2
    ):
        if line in ("---", "..."):
            return number, properties
        if pair := _PROPERTY.fullmatch(line):
            key = pair[1]
            value = (pair[2] or "").strip()
            is_list = value.startswith("[") and value.endswith("]")
            properties[key] = (
                [_unquoted(one) for one in value[1:-1].split(",") if one.strip()]
                if is_list
                else _unquoted(value)
            )
        elif key is not None and line.lstrip().startswith("- ") and isinstance(properties[key] or [], list):
            properties[key] = [*properties[key], _unquoted(line.lstrip()[2:])]
        elif key is not None and line[:1].isspace():
            properties[key] = f"{properties[key]} {line.strip()}".lstrip(">|- ")
        elif line and not line.startswith("#"):
            break
    return 0, {}


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
