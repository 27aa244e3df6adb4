"""A file or standard input as text, in whichever Unicode encoding its byte-order mark names."""

import codecs
import contextlib
import io
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError

STANDARD_INPUT = "-"
MAX_LINE_CHARS = 2 * checks.MAX_TEXT_CHARS

_MARKS = {  # UTF-32 first: its little-endian mark starts with UTF-16's
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


class _Bytes(io.RawIOBase):
    """A stream whose first bytes can be looked at, even in a pipe, and which counts what is read."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = cast(io.BufferedIOBase, stream)
        self.head = stream.read(4)
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head[self.position : self.position + len(buffer)] or self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


class Source:
    def __init__(self, name: str, stream: BinaryIO, size_bytes: int | None) -> None:
        self.name, self.size_bytes = name, size_bytes
        with _reading(name):
            self._bytes = _Bytes(stream)
        self._encoding = next(
            (encoding for encoding, marks in _MARKS.items() if self._bytes.head.startswith(marks)),
            "utf-8-sig",
        )

    @property
    def bytes_read(self) -> int:
        return self._bytes.position

    def problem(self, line: int, cause: object) -> str:
        return f"{self.name}, line {line}: {cause}"

    def lines(self, newline: str | None = None) -> Iterator[tuple[int, str]]:
        """Each line with its number. `newline` is as for `open`."""
        # The decoder reads ahead. Bad bytes are let through as surrogates, to be blamed on the right line.
        errors = "surrogatepass" if self._encoding in _MARKS else "surrogateescape"
        text = io.TextIOWrapper(io.BufferedReader(self._bytes), self._encoding, errors, newline)
        number = 1
        try:
            with _reading(self.name):
                while line := text.readline(MAX_LINE_CHARS + 1):
                    if len(line) > MAX_LINE_CHARS:
                        cause = f"it is longer than the limit of {MAX_LINE_CHARS:,} characters"
                        raise InvalidInputError(self.problem(number, cause))
                    line.encode()
                    yield number, line
                    number += 1
        except UnicodeError:
            cause = f"it is not valid {self._encoding.removesuffix('-sig').upper()}; save the text as UTF-8"
            raise InvalidInputError(self.problem(number, cause)) from None

    def whole(self) -> str:
        """All the text, without its final line ending."""
        text = io.StringIO(newline="")
        for _, line in self.lines(newline=""):
            text.write(line)
            if text.tell() > checks.MAX_TEXT_CHARS + len("\r\n"):
                raise InvalidInputError(
                    f"{self.name} is longer than the limit of {checks.MAX_TEXT_CHARS:,} characters"
                )
        return text.getvalue().removesuffix("\n").removesuffix("\r")


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InvalidInputError("cannot read standard input: it is closed")
        yield Source("standard input", sys.stdin.buffer, None)
        return
    with contextlib.ExitStack() as stack:
        with _reading(path):
            file = stack.enter_context(open(path, "rb"))
            status = os.fstat(file.fileno())
        yield Source(path, file, status.st_size if stat.S_ISREG(status.st_mode) else None)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"cannot read {name}: {error.strerror or error}") from None
