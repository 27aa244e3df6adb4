"""Letting each step of a reading do several records in a row.

When each record goes through all steps before the next starts, their code does not stay in the processor's
caches, and reading takes two thirds longer.
"""

from collections.abc import Iterator
from typing import TypeVar

from mnemolog.ingest.records import Record

T = TypeVar("T")
_RECORDS = 40
_LARGE_CHARS = 1 << 16


class ReadAhead:
    def __init__(self, is_on: bool) -> None:
        self._count = _RECORDS if is_on else 1

    def of_records(self, records: Iterator[Record]) -> Iterator[Record]:
        """For the first step. From a large record on no step reads ahead, so that few are held at once."""
        return self.of(map(self._measured, records))

    def of(self, items: Iterator[T]) -> Iterator[T]:
        """The same items. An error comes after those before it, as it would without this."""
        held: list[T] = []
        try:
            for item in items:
                held.append(item)
                if len(held) >= self._count:
                    yield from held
                    held.clear()
        except Exception:
            yield from held
            raise
        yield from held

    def _measured(self, record: Record) -> Record:
        try:
            if self._count > 1 and len(repr(record.values)) > _LARGE_CHARS:
                self._count = 1
        except RecursionError:  # a later step refuses it, by its line
            self._count = 1
        return record
