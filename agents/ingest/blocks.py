"""Lines of text, and the blocks that they are gathered into."""

import re
from collections.abc import Iterator
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.ingest.records import Reading, Record
from mnemolog.ingest.source import MAX_RECORD_LINES, TOO_MANY_LINES

FENCE = re.compile(r"```\w*")  # that a text was copied with
_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}m")


class Block:
    """The lines of one episode so far."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.lines: list[str] = []
        self._first = self._chars = 0

    def add(self, number: int, line: str) -> None:
        if not self.lines:
            if not line:
                return
            self._first, self._chars = number, 0
        self.lines.append(line)
        self._chars += len(line) + 1
        if self._chars > checks.MAX_TEXT_CHARS + 1 or len(self.lines) > MAX_RECORD_LINES:
            too_long = f"it is longer than the limit of {checks.MAX_TEXT_CHARS:,} characters"
            cause = TOO_MANY_LINES if len(self.lines) > MAX_RECORD_LINES else too_long
            raise self._reading.source.error(self._first, f"{cause}; see --split")

    def end(self, values: dict[str, Any], heading: str | None = None) -> Iterator[Record]:
        text, self.lines = "\n".join(self.lines).strip(), []
        if text:
            whole = text if heading is None else f"{heading}\n{text}"
            yield Record(f"line {self._first}", {**values, "text": whole})


def lines(reading: Reading) -> Iterator[tuple[int, str]]:
    for number, line in reading.source.lines():
        if "\0" in line.rstrip("\0\n") and reading.hints.format is None:
            cause = "it has NUL bytes, as a binary file does; if it is text, give --format or --encoding"
            raise reading.source.error(number, cause)
        yield number, line.rstrip().rstrip("\0")


def uncoloured(line: str) -> str:
    """For a transcript that was saved from a terminal."""
    return _COLOUR.sub("", line).rstrip()
