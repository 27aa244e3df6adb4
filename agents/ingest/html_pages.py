"""The words of an HTML page, as blocks under their headings."""

import itertools
import re
from collections.abc import Iterator
from html.parser import HTMLParser

from w3lib.encoding import html_body_declared_encoding

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import outline
from mnemolog.ingest.outline import Line
from mnemolog.ingest.records import Conversation, Reading, Record
from mnemolog.ingest.source import MAX_RECORD_CHARS, PIECE_CHARS, TOO_LONG

_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html[\s>])", re.IGNORECASE)
_UNSEEN = frozenset(["script", "style", "template", "noscript", "svg", "nav", "select", "title", "iframe"])
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(_HEADINGS).union(
    ["address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt"],
    ["figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section"],
    ["summary", "table", "tr", "ul"],
)
_META = {"author": "speaker", "date": "at", "article:published_time": "at", "created": "at"}
_SPACES = re.compile(r"\s+")


def recognises(reading: Reading) -> bool:
    first = reading.first_line()
    return first.lstrip().startswith("<") and bool(_START.match("".join(reading.source.peek(3))))


def records(reading: Reading) -> Iterator[Record]:
    reading.source.decode_as_declared(html_body_declared_encoding)
    parser = _Parser()
    lines = _lines(reading, parser)
    first = list(itertools.islice(lines, 1))  # by then the head is read
    fields = {
        key: value for key, value in parser.fields.items() if key != "at" or outline.is_date(value, reading)
    }
    title = " ".join(parser.title.split())
    around = Conversation(fields, {"title": title} if title else {})
    yield from outline.records(reading, itertools.chain(first, lines), around)
    if parser.menus:
        reading.left_out["navigation menu"] += parser.menus


def text_of(html: str) -> str:
    """For a mail's body. Quoted lines start with ">", as in plain mail."""
    parser = _Parser(quote="> ")
    parser.take(html)
    parser.take("")
    return "\n".join(line.text for line in parser.lines)


def _lines(reading: Reading, parser: "_Parser") -> Iterator[Line]:
    while True:
        # The parser scans an unfinished tag again at each step, so the steps grow with it.
        text = reading.source.read(max(PIECE_CHARS, len(parser.rawdata)))
        try:
            parser.take(text)
        except InvalidInputError as error:
            raise reading.source.error(parser.getpos()[0], error) from None
        yield from parser.lines
        parser.lines.clear()
        if not text:
            break
    if parser.unseen:
        reading.warn(
            "unclosed",
            parser.getpos()[0],
            f"a <{parser.unseen[0]}> is never closed; all after it is left out",
        )


class _Parser(HTMLParser):
    def __init__(self, quote: str = "") -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.fields: dict[str, str] = {}
        self.title, self.menus = "", 0
        self.unseen: list[str] = []  # the element being skipped, once for each that is open
        self._quote, self._quotes = quote, 0
        self._parts: list[str] = []
        self._chars = self._first = self._level = 0
        self._is_verbatim = False

    def take(self, text: str) -> None:
        """An empty text is the end."""
        try:
            if text:
                self.feed(text)
            else:
                self.close()
                self._end_block()
        except (AssertionError, ValueError) as error:  # at <![...]>, and at a number of endless digits
            raise InvalidInputError(f"it cannot be read as HTML: {error!s:.100}") from None
        if max(len(self.rawdata), self._chars) > MAX_RECORD_CHARS:
            raise InvalidInputError(TOO_LONG)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in (self.unseen[:1] or _UNSEEN):
            self.menus += tag == "nav"
            self.unseen.append(tag)
        elif self.unseen:
            return
        elif tag in _BLOCKS:
            self._end_block()
            self._level = _HEADINGS.get(tag, 0)
            self._is_verbatim |= tag == "pre"
            self._quotes += tag == "blockquote"
        elif self._parts and tag in ("br", "td", "th"):
            self._add("\n" if tag == "br" else " | ")
        elif tag == "meta":
            given = dict(attrs)
            keyword = _META.get((given.get("name") or given.get("property") or "").lower())
            if keyword and (content := (given.get("content") or "").strip()):
                self.fields.setdefault(keyword, content[:200])

    def handle_endtag(self, tag: str) -> None:
        if self.unseen:
            if tag == self.unseen[0]:
                self.unseen.pop()
        elif tag in _BLOCKS:
            self._end_block()
            self._level = 0
            self._is_verbatim &= tag != "pre"
            self._quotes -= tag == "blockquote" and self._quotes > 0

    def handle_data(self, data: str) -> None:
        if self.unseen == ["title"]:
            self.title = (self.title + data)[: outline.MAX_HEADING_CHARS]
        elif not self.unseen and (self._parts or data.strip()):
            if not self._parts:
                self._first = self.getpos()[0]
            self._add(data if self._is_verbatim else _SPACES.sub(" ", data))

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self._chars += len(text)

    def _end_block(self) -> None:
        text, self._parts, self._chars = "".join(self._parts).strip("\n"), [], 0
        if self._level and text and len(text) <= outline.MAX_HEADING_CHARS:
            self.lines.append(Line(self._first, " ".join(text.split()), "heading", self._level))
            return
        prefix, opens = self._quote if self._quotes else "", True
        for line in text.splitlines():
            line = line.rstrip() if self._is_verbatim else " ".join(line.split())
            if line or self._is_verbatim:
                self.lines.append(Line(self._first, prefix + line, "start" if opens else "more"))
            opens = not line and not self._is_verbatim  # two <br> part paragraphs
