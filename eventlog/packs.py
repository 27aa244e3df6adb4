"""Packs: Parquet files that hold a run of a log's events, sorted by scope.

The manifest lists each row group's byte range, scopes and digest. The groups and the footer tile the
file, so one scope is read, and checked, without touching the rest.
"""

import io
import re
import secrets
from bisect import bisect_left
from collections.abc import Collection
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.rows import SCHEMA
from mnemolog.eventlog.storage import Storage

_NAME = re.compile(r"\d{12}-(\d{12})\.m(\d+)-[0-9a-f]+\.parquet")
_GROUP_ROWS = 2048


class Span(NamedTuple):
    start: int
    length: int
    sha256: str


class Group(NamedTuple):
    first_scope: str
    last_scope: str
    last_seq: int
    span: Span


class Pack(NamedTuple):
    name: str
    first_seq: int
    last_seq: int
    size_in_memory: int
    groups: tuple[Group, ...]
    footer: Span

    @property
    def events(self) -> int:
        return self.last_seq - self.first_seq + 1

    @property
    def size_on_disk(self) -> int:
        return self.footer.start + self.footer.length


class PackName(NamedTuple):
    last_seq: int
    manifest: int  # the one that its writer meant to publish it in


class PackMissingError(DamagedLogError):
    """Damage only if the newest manifest still lists the pack."""


def parse_pack_name(name: str) -> PackName | None:
    match = _NAME.fullmatch(name)
    return PackName(int(match[1]), int(match[2])) if match else None


def encode_pack(table: pa.Table, manifest: int) -> tuple[Pack, bytes]:
    table = table.sort_by([("scope", "ascending"), ("seq", "ascending")])
    parts = [table.slice(start, _GROUP_ROWS) for start in range(0, len(table), _GROUP_ROWS)]
    sink = pa.BufferOutputStream()
    ends = []
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="zstd",
        use_dictionary=["kind", "version", "scope", "control_seq"],
        write_statistics=["id", "seq", "kind", "scope", "tx_time"],  # never content
        store_schema=False,
    ) as writer:
        for part in parts:
            writer.write_table(part)
            ends.append(sink.tell())
    data = sink.getvalue().to_pybytes()
    *spans, footer = [
        Span(start, end - start, sha256(memoryview(data)[start:end]).hexdigest())
        for start, end in pairwise([0, *ends, len(data)])
    ]
    groups = tuple(
        Group(part["scope"][0].as_py(), part["scope"][-1].as_py(), pc.max(part["seq"]).as_py(), span)
        for part, span in zip(parts, spans, strict=True)
    )
    first, last = pc.min(table["seq"]).as_py(), pc.max(table["seq"]).as_py()
    name = f"{first:012d}-{last:012d}.m{manifest}-{secrets.token_hex(4)}.parquet"
    return Pack(name, first, last, table.nbytes, groups, footer), data


def read_pack(
    storage: Storage, folder: str, pack: Pack, scopes: Collection[str] | None = None, after: int = 0
) -> pa.Table:
    """The pack's events past sequence number `after`, of the given scopes or of all."""
    wanted = None if scopes is None else sorted(scopes)
    indices = [
        index
        for index, group in enumerate(pack.groups)
        if group.last_seq > after and (wanted is None or _holds_any(group, wanted))
    ]
    if not indices:
        return SCHEMA.empty_table()
    path = f"{folder}/{pack.name}"
    metadata = pq.read_metadata(pa.BufferReader(_read_span(storage, path, pack.footer)))
    tables = []
    for index in indices:
        span = pack.groups[index].span
        window = _Window(_read_span(storage, path, span), span.start, pack.size_on_disk)
        file = pq.ParquetFile(window, metadata=metadata, pre_buffer=False)
        tables.append(file.read_row_group(index, use_threads=False))
    table = pa.concat_tables(tables)
    if wanted is not None:
        table = table.filter(pc.is_in(table["scope"], pa.array(wanted, pa.string())))
    return table.filter(pc.greater(table["seq"], after)) if after >= pack.first_seq else table


def _holds_any(group: Group, sorted_scopes: list[str]) -> bool:
    index = bisect_left(sorted_scopes, group.first_scope)
    return index < len(sorted_scopes) and sorted_scopes[index] <= group.last_scope


def _read_span(storage: Storage, path: str, span: Span) -> bytes:
    data = storage.read(path, span.start, span.length)
    if data is None:
        raise PackMissingError(f"{path} is missing, though the manifest lists it")
    if sha256(data).hexdigest() != span.sha256:
        raise DamagedLogError(f"{path} is damaged: its checksum does not match")
    return data


class _Window(io.BytesIO):
    """Checked bytes from the middle of a file, addressed by their offsets in the whole file."""

    def __init__(self, data: bytes, start: int, file_size: int) -> None:
        super().__init__(data)
        self._start, self._file_size = start, file_size

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        target = self._file_size + offset if whence == io.SEEK_END else offset
        return super().seek(max(target - self._start, 0)) + self._start

    def tell(self) -> int:
        return super().tell() + self._start
