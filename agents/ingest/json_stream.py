"""JSON of any length and layout. The outermost list or object is read in steps; what is in it, whole."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import jsonl
from mnemolog.ingest.records import ASIDES, MAX_KEYS, Reading, Spool
from mnemolog.ingest.source import MAX_RECORD_CHARS, TOO_LONG, Source

S = TypeVar("S", bound=Spool[Any])
_SPACE = re.compile(r"[\s\ufeff]*")
_SECTION = re.compile(r'\{\s*"(?:about|list)"')
_NUMBERS = re.compile(r"\[\s*[-\d]")
_WINDOW_CHARS = 1 << 16
_SKIM_CHARS = 1 << 20
_SKIMMER = json.JSONDecoder(
    object_pairs_hook=len
)  # keeps no object, so it soon finds that a value is cut off
_MAX_SPOOLS = 64  # each may hold a file open
_LONGEST_WORD_CHARS = 16  # a word, an escape or a number that was cut off fails this near to the end
_MEMBERS_HELD = 1_000
CHAT_SECTIONS = ("chats", "left_chats")  # of Telegram's export of an account, which is one object
_MESSAGES_HELD = 200


class Members(Spool[tuple[int, str, Any]]):
    """An outermost object of very many objects, each with its line and its key."""


def values(reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each item of an outermost list, or each outermost object with its lists as `Spool`s, with its line."""
    stream = _Stream(reading.source)
    while first := stream.next_char():
        if first == "[":
            yield from stream.items()
        elif first == "{":
            yield stream.line, stream.object()
        else:
            yield stream.line, stream.value()
        stream.take(",")


class _Stream:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text, self._at = "", 0
        self._dropped = 0  # characters before `_text`
        self._line_start = 0  # counted from the start of the input
        self.line = 1

    def next_char(self) -> str:
        """The next that is no space and in no comment; empty at the end."""
        while True:
            spaces = _SPACE.match(self._text, self._at)
            assert spaces is not None
            self._advance(spaces.end())
            if len(self._text) - self._at < _LONGEST_WORD_CHARS and self._fill(_WINDOW_CHARS):
                continue
            if not self._text.startswith(ASIDES, self._at):
                return self._text[self._at : self._at + 1]
            while (end := self._text.find("\n", self._at)) < 0:
                self._advance(len(self._text))
                if not self._fill(_WINDOW_CHARS):
                    return ""
            self._advance(end)

    def take(self, char: str) -> bool:
        if found := self.next_char() == char:
            self._at += 1
        return found

    def value(self) -> Any:
        self.next_char()
        while True:
            try:
                if len(self._text) - self._at > _SKIM_CHARS:
                    _SKIMMER.raw_decode(self._text, self._at)
                value, end = jsonl.DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                near_end = len(self._text) - error.pos < _LONGEST_WORD_CHARS
                if (near_end or error.msg.startswith("Unterminated string")) and self._grow():
                    continue
                self._advance(error.pos)
                raise self._source.error(self.line, jsonl.explain(error, self._column())) from None
            except (ValueError, RecursionError) as error:
                raise self._source.error(self.line, jsonl.explain(error)) from None
            if (
                isinstance(value, int | float)
                and len(self._text) - end < _LONGEST_WORD_CHARS
                and self._grow()
            ):
                continue
            if end - self._at > MAX_RECORD_CHARS:
                raise self._source.error(self.line, TOO_LONG)
            self._advance(end)
            return value

    def items(self) -> Iterator[tuple[int, Any]]:
        for _ in self._members("]"):
            yield self.line, self.value()

    def object(self, within: str | None = None) -> dict[str, Any] | Members:
        """Lists wait in spools, since what they are may depend on a key that comes after them."""
        line, room = self.line, MAX_RECORD_CHARS
        pairs: list[tuple[str, Any]] = []
        lines, start = [], self._dropped + self._at
        for key in (keys := self._keys()):
            lines.append(self.line)
            if within is None and key in CHAT_SECTIONS and self._opens_a_section():
                pairs.append((key, self.object(key)))
            elif within in CHAT_SECTIONS and key == "list" and self.next_char() == "[":
                pairs.append((key, self._spooled(self._chats())))
            elif (
                self.next_char() == "["
                and len(pairs) < _MAX_SPOOLS
                and not _NUMBERS.match(self._text, self._at)
            ):
                room -= self._dropped + self._at - start
                pairs.append((key, self._spooled(self.items())))
            else:
                pairs.append((key, self.value()))
                room -= self._dropped + self._at - start
            start = self._dropped + self._at
            if (
                within is None
                and len(pairs) == _MEMBERS_HELD
                and all(type(item) is dict for _, item in pairs)
            ):
                held = ((number, *pair) for number, pair in zip(lines, pairs, strict=True))
                rest = ((self.line, key, self.value()) for key in keys)
                return self._filled(Members(), chain(held, rest))
            if room < 0:
                raise self._source.error(line, TOO_LONG)
            if len(pairs) > MAX_KEYS:
                raise self._source.error(line, f"it has more than the limit of {MAX_KEYS:,} keys")
        try:
            return jsonl.without_repeats(pairs)
        except InvalidInputError as error:
            raise self._source.error(line, error) from None

    def _opens_a_section(self) -> bool:
        self.next_char()
        self._fill(_WINDOW_CHARS)
        return _SECTION.match(self._text, self._at) is not None

    def _keys(self) -> Iterator[str]:
        """Stops before each value of an object."""
        for _ in self._members("}"):
            if self.next_char() != '"':
                raise self._expected("a key in double quotes")
            key = self.value()
            if not self.take(":"):
                raise self._expected("':'")
            yield key

    def _chats(self) -> Iterator[tuple[int, Any]]:
        """A chat may have any length, so it comes as several, each with a part of its messages."""
        for _ in self._members("]"):
            line = self.line
            chat = self.object("list") if self.next_char() == "{" else self.value()
            if not isinstance(chat, dict):
                yield line, chat
                continue
            lists = {key: (one for _, one in item) for key, item in chat.items() if isinstance(item, Spool)}
            messages = lists.pop("messages", None)
            chat |= {key: list(item) for key, item in lists.items()}
            if messages is None:
                yield line, chat
            while messages and (part := list(islice(messages, _MESSAGES_HELD))):
                yield line, {**chat, "messages": part}

    def _spooled(self, items: Iterator[tuple[int, Any]]) -> Spool[tuple[int, Any]]:
        return self._filled(Spool[tuple[int, Any]](), items)

    def _filled(self, spool: S, items: Iterator[Any]) -> S:
        try:
            for item in items:
                spool.append(item)
        except RecursionError:
            raise self._source.error(self.line, jsonl.TOO_DEEP) from None
        return spool

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each member. A comma after the last is let pass."""
        self._at += 1
        while not self.take(closing):
            if not self.next_char():
                raise self._expected(repr(closing))
            yield
            if not self.take(",") and self.next_char() != closing:
                raise self._expected(f"',' or {closing!r}")

    def _expected(self, what: str) -> InvalidInputError:
        where = f"at column {self._column()}" if self.next_char() else "before the end; is it cut short?"
        return self._source.error(self.line, f"it is not valid JSON (expecting {what} {where})")

    def _column(self) -> int:
        return self._dropped + self._at - self._line_start + 1

    def _advance(self, to: int) -> None:
        if breaks := self._text.count("\n", self._at, to):
            self.line += breaks
            self._line_start = self._dropped + self._text.rindex("\n", self._at, to) + 1
        self._at = to

    def _grow(self) -> bool:
        """Each attempt at a long value sees several times as much, so that all of them cost linear time."""
        held = len(self._text) - self._at
        if held > MAX_RECORD_CHARS:
            raise self._source.error(self.line, TOO_LONG)
        return self._fill(min(max(7 * held, _WINDOW_CHARS), MAX_RECORD_CHARS + 1 - held))

    def _fill(self, chars: int) -> bool:
        if not (more := self._source.read(chars)):
            return False
        self._dropped += self._at
        self._text, self._at = self._text[self._at :] + more, 0
        return True
