"""What every format's reader is given, and what it yields."""

import contextlib
import pickle
import sqlite3
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any, Generic, NamedTuple, TypeVar

from mnemolog.eventlog.errors import IoError
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.source import Source

T = TypeVar("T")
MAX_KEYS = 20_000  # of one record; a spreadsheet has at most 16,384 columns
_SPOOL_MEMORY_BYTES = 1 << 20
_SKIPS_NAMED = 10
LINES_LOOKED_AT = 30
ASIDES = ("//", "#", "```")  # a line that starts so is a comment, or the fence that it was copied with


@dataclass(frozen=True, slots=True)
class Hints:
    """What the user said about the input. None is for the reader to find out."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # by `observe`'s keyword
    keep: frozenset[str] = frozenset()  # columns for the metadata, as written
    drop: frozenset[str] = frozenset()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    encoding: str | None = None
    header: tuple[str, ...] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    records_key: str | None = None
    split: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    zone: tzinfo = UTC
    skip_speakers: frozenset[str] = frozenset()
    skip_bad: bool = False


class Conversation(NamedTuple):
    """What a record inherits from the chat or the page that it is in."""

    fields: Mapping[str, Any] = {}  # `observe`'s keywords
    metadata: Mapping[str, Any] = {}  # such as a title, which may change while the message stays the same
    # For one that has no id: a name to use as its session, and a digest that stands for it in keys.
    name: str | None = None
    opening: str | None = None


class Record(NamedTuple):
    place: str  # "line 3"
    values: Mapping[str, Any]  # `observe`'s keywords, `triples` and `importance` too; the rest is metadata
    around: Conversation = Conversation()


@dataclass(slots=True)
class Reading:
    """One pass over one source, and what the user should hear about it afterwards."""

    source: Source
    hints: Hints
    folder: Folder | None = None  # that it lies in, unless it is a pipe
    is_listed: bool = False  # found in a folder or an archive, rather than named by the user
    format: str = ""
    delimiter: str | None = None  # of a table, whose cells are all text
    columns: dict[str, list[str]] = field(default_factory=dict)  # those that each keyword was read from
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: dict[str, str] = field(default_factory=dict)  # by subject, so that each is given once

    def first_line(self) -> str:
        """Reads no further, so that the first record of a slow pipe does not wait for the next ones."""
        for count in range(1, LINES_LOOKED_AT):
            for line in self.source.peek(count):
                if line.strip() and not line.lstrip().startswith(ASIDES):
                    return line
        return ""

    @contextlib.contextmanager
    def open(self, file: File) -> Iterator["Reading"]:
        """Another file that this one needs, such as a list of users. Its counts and warnings go here."""
        with file.open(self.hints.encoding) as source:
            yield Reading(source, self.hints, file.folder, left_out=self.left_out, warnings=self.warnings)

    def bad(self, place: object, cause: object) -> None:
        """Stop at a record that cannot be read, or with --skip-bad count it."""
        if not self.hints.skip_bad:
            raise self.source.error(place, cause) from None
        self.left_out["bad record"] += 1
        if self.left_out["bad record"] <= _SKIPS_NAMED:
            self.warn(str(place), place, f"skipped: {cause}")

    def warn(self, subject: str, place: object, cause: str) -> None:
        self.warnings.setdefault(subject, self.source.problem(place, cause))


class Spool(Generic[T]):
    """A list for what must wait until more is read. It spills to a nameless file, so memory stays flat."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._count = self.bytes = 0
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def append(self, item: T) -> None:
        try:
            self.bytes += self._file.write(pickle.dumps(item))
        except OSError as error:
            raise IoError(f"cannot use a temporary file: {error.strerror}") from error
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        """Only once all is appended."""
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(len(self)))


@contextlib.contextmanager
def scratch_database(table: str) -> Iterator[sqlite3.Connection]:
    """For what must be sorted or looked up. SQLite spills to a nameless file, so memory stays flat."""
    with contextlib.closing(sqlite3.connect("")) as database:
        try:
            database.execute(f"create table {table}")
            yield database
        except sqlite3.OperationalError as error:
            raise IoError(f"cannot use a temporary file: {error}") from error
