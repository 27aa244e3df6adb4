"""A file or standard input as bytes and as text: unpacked, decoded, and open to a look ahead."""

import bz2
import codecs
import contextlib
import gzip
import io
import json
import lzma
import os
import re
import stat
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError

STANDARD_INPUT = "-"
MAX_RECORD_CHARS = 2 * checks.MAX_TEXT_CHARS
TOO_LONG = f"it is longer than the limit of {MAX_RECORD_CHARS:,} characters"
MAX_RECORD_LINES = 100_000
TOO_MANY_LINES = f"it is longer than the limit of {MAX_RECORD_LINES:,} lines"
MAX_UNPACKED_BYTES = 4 << 30
TOO_LARGE = f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB; unpack it first"
PIECE_CHARS = 1 << 18
_HEAD_BYTES = 10

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_UNDECODABLE = re.compile("[\ud800-\udfff]")


class _Bytes(io.RawIOBase):
    """A stream whose first bytes can be looked at, even in a pipe, and which counts what is read."""

    def __init__(self, stream: Any) -> None:
        self._read = getattr(stream, "read1", stream.read)  # which does not wait for a pipe to fill
        self.head: bytes = stream.read(_HEAD_BYTES)
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head[self.position : self.position + len(buffer)] or self._read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


class Source:
    def __init__(
        self, name: str, stream: IO[bytes], size_bytes: int | None, encoding: str | None, newline: str | None
    ) -> None:
        self.name, self.size_bytes = name, size_bytes
        with reading(name):
            self._packed = unpacked = _Bytes(stream)
            for magic, unpack in _UNPACKERS.items():
                if re.match(magic, self._packed.head):
                    unpacked = _Bytes(unpack(io.BufferedReader(self._packed)))
        self.head = unpacked.head
        self.binary = io.BufferedReader(unpacked)
        self.is_packed = unpacked is not self._packed
        self._file = None if size_bytes is None or self.is_packed else stream  # can seek
        unicode = json.detect_encoding(self.head)  # by a byte-order mark; it has nothing to do with JSON
        self._encoding = encoding if encoding and unicode == "utf-8" else unicode
        self._is_encoding_known = encoding is not None or unicode != "utf-8"
        self._decoder: codecs.IncrementalDecoder | None = None
        self.passes_bad_bytes = False  # as surrogates, for a reader that decodes them itself
        try:  # the decoder reads ahead, so bad bytes are let through, to be blamed on the right line
            self._text = io.TextIOWrapper(self.binary, self._encoding, "surrogateescape", newline)
        except (LookupError, ValueError):
            raise InvalidInputError(f"unknown --encoding {encoding!r}; try cp1252 or shift_jis") from None
        self._ahead: deque[tuple[int, str]] = deque()
        self._line = 1
        self.parsed_share: float | None = None  # set by a reader that seeks

    @property
    def bytes_read(self) -> int:
        if self.parsed_share is None or self.size_bytes is None:
            return self._packed.position
        return round(self.parsed_share * self.size_bytes)

    def seekable(self) -> IO[bytes]:
        """For a format whose index is at its end. A stream is copied to a nameless file."""
        self._file = self._file or self.copy(iter(lambda: self.binary.read(PIECE_CHARS), b""))
        self._file.seek(0)
        return self._file

    def copy(self, pieces: Iterable[bytes]) -> IO[bytes]:
        """A nameless file of these pieces of the source, which lasts as long as the source does."""
        with reading(self.name):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, file.close)
            size_bytes = 0
            for piece in pieces:
                if (size_bytes := size_bytes + file.write(piece)) > MAX_UNPACKED_BYTES and self.is_packed:
                    raise InvalidInputError(f"{self.name} {TOO_LARGE}")
            file.seek(0)
        return file

    def problem(self, place: object, cause: object) -> str:
        return f"{self.name}, {f'line {place}' if isinstance(place, int) else place}: {cause}"

    def error(self, place: object, cause: object) -> InvalidInputError:
        return InvalidInputError(self.problem(place, cause))

    def peek(self, count: int) -> list[str]:
        """The next lines up to the `count`th that is not blank, or as much of them as is quick to read."""
        chars = sum(len(text) for _, text in self._ahead)
        filled = sum(not text.isspace() for _, text in self._ahead)
        while filled < count and chars < PIECE_CHARS and (piece := self._read()):
            self._ahead.append(piece)
            chars, filled = chars + len(piece[1]), filled + (not piece[1].isspace())
        return [text for _, text in self._ahead]

    def decode_as_declared(self, declared: Callable[[bytes], str | None]) -> None:
        """Use the encoding that the first bytes name, unless a byte-order mark or the caller named one."""
        if self._is_encoding_known:
            return
        self.passes_bad_bytes = True
        encoding = declared("".join(self.peek(PIECE_CHARS)).encode("utf-8", "surrogateescape")) or "utf-8"
        self._encoding, self.passes_bad_bytes = encoding, False
        if encoding != "utf-8":
            self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        self._ahead = deque((number, self._checked(number, text)) for number, text in self._ahead)

    def piece(self) -> tuple[int, str] | None:
        """The next line with its number, or the next part of a long one."""
        return self._ahead.popleft() if self._ahead else self._read()

    def read(self, chars: int) -> str:
        """About so many characters, whatever the lines."""
        piece = self._ahead.popleft() if self._ahead else self._read(chars)
        return "" if piece is None else piece[1]

    def lines(self) -> Iterator[tuple[int, str]]:
        while piece := self.piece():
            number, line = piece
            if len(line) == PIECE_CHARS:
                parts, chars = [line], len(line)
                while not parts[-1].endswith("\n") and (piece := self.piece()):
                    parts.append(piece[1])
                    if (chars := chars + len(piece[1])) > MAX_RECORD_CHARS:
                        raise self.error(number, TOO_LONG)
                line = "".join(parts)
            yield number, line.removeprefix("\ufeff")  # files that were joined end to end keep their marks

    def whole(self) -> str:
        """All the text, without its final line ending."""
        text = io.StringIO(newline="")
        while piece := self.piece():
            text.write(piece[1])
            if text.tell() > checks.MAX_TEXT_CHARS + len("\r\n"):
                raise InvalidInputError(
                    f"{self.name} is longer than the limit of {checks.MAX_TEXT_CHARS:,} characters"
                )
        return text.getvalue().removesuffix("\n").removesuffix("\r")

    def _read(self, chars: int | None = None) -> tuple[int, str] | None:
        number = self._line
        try:
            text = self._text.readline(PIECE_CHARS) if chars is None else self._text.read(chars)
        except _READ_ERRORS as error:
            raise _unreadable(self.name, error) from None
        self._line += text.count("\n")
        return (number, text) if (text := self._checked(number, text)) else None

    def _checked(self, number: int, text: str) -> str:
        if self._decoder is not None:
            with reading(self.name):
                text = self._decoder.decode(text.encode("utf-8", "surrogateescape"), final=not text)
        if not (text.isascii() or self.passes_bad_bytes) and (bad := _UNDECODABLE.search(text)):
            raise self.error(number + text.count("\n", 0, bad.start()), self._undecodable(ord(bad[0]) & 0xFF))
        return text

    def _undecodable(self, byte: int) -> str:
        cause = f"it is not valid {self._encoding.removesuffix('-sig').upper()} (byte 0x{byte:02X})"
        if self._encoding != "utf-8":
            return f"{cause}; name its encoding with --encoding" if self._decoder else cause
        letter = bytes([byte]).decode("cp1252", "replace")
        return (
            f"{cause}. If that stands for {letter!r}, as in Excel's and Windows' Western encoding, "
            "ingest it with --encoding cp1252; else name its encoding, or save it as UTF-8"
        )


@contextlib.contextmanager
def open_source(path: str, encoding: str | None = None, newline: str | None = None) -> Iterator[Source]:
    """`encoding` is for a file without a byte-order mark. `newline` is as for `open`."""
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InvalidInputError("cannot read standard input: it is closed")
        yield Source("standard input", sys.stdin.buffer, None, encoding, newline)
        return
    if os.path.isdir(path):
        raise InvalidInputError(f"cannot read {path}: it is a folder")
    with contextlib.ExitStack() as stack:
        with reading(path):
            file = stack.enter_context(open(path, "rb"))
            status = os.fstat(file.fileno())
        yield Source(path, file, status.st_size if stat.S_ISREG(status.st_mode) else None, encoding, newline)


_READ_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
)


def _unreadable(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}")


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        raise _unreadable(name, error) from None


@contextlib.contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Round a library's parser, which at a damaged file may raise anything."""
    try:
        yield
    except Exception as error:
        raise InvalidInputError(f"{name} cannot be read as {kind}: {error!s:.200}") from None
