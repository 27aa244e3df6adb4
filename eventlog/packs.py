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
import pyarrow.parquet as pq

from mnemolog.eventlog.citations import cited_by_envelopes
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.rows import SCHEMA, log_of
from mnemolog.eventlog.storage import Storage

_NAME = re.compile(r"\d{12}-(\d{12})\.m(\d+)-[0-9a-f]+\.parquet")
_MIN_GROUP_ROWS = 256  # a group ends with the scope that takes it past this,
_MAX_GROUP_ROWS = 4096  # or here
_MAX_GAP_BYTES = 256 << 10  # groups this close together are fetched in one read
_CACHED_GROUPS = 4096  # a parsed footer takes about 10 KB for each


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
    cites: tuple[int, ...] | None = None  # the last id in each other log, if its manifest says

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
    import pyarrow.compute as pc

    table = table.sort_by([("scope", "ascending"), ("seq", "ascending")])
    parts = [table.slice(start, end - start) for start, end in pairwise(_cuts(table["scope"]))]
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
    cites = cited_by_envelopes(table, log_of(table["id"][0].as_py()))
    return Pack(name, first, last, table.nbytes, groups, footer, cites), data


def _cuts(scopes: pa.ChunkedArray) -> list[int]:
    """Small groups for small scopes, so that loading one decodes little else."""
    import pyarrow.compute as pc

    cuts = [0]
    for end in pc.run_end_encode(scopes.combine_chunks()).run_ends.to_pylist():
        cuts += range(cuts[-1] + _MAX_GROUP_ROWS, end, _MAX_GROUP_ROWS)
        if end - cuts[-1] >= _MIN_GROUP_ROWS or end == len(scopes):
            cuts.append(end)
    return cuts


def read_pack(
    storage: Storage, folder: str, pack: Pack, scopes: Collection[str] | None = None, after: int = 0
) -> pa.Table:
    """The pack's events past sequence number `after`, of the given scopes or of all."""
    import pyarrow.compute as pc

    wanted = None if scopes is None else sorted(scopes)
    indices = [
        index
        for index, group in enumerate(pack.groups)
        if group.last_seq > after and (wanted is None or _holds_any(group, wanted))
    ]
    if not indices:
        return SCHEMA.empty_table()
    path = f"{folder}/{pack.name}"
    metadata, tables = _FOOTERS.of(storage, path, pack, cached=wanted is not None), []
    for run in _nearby(pack, indices):
        data = _read_spans(storage, path, [pack.groups[index].span for index in run])
        tables.append(_decode_groups(data, pack, run, metadata))
    table = pa.concat_tables(tables)
    if wanted is not None:
        table = table.filter(pc.is_in(table["scope"], pa.array(wanted, pa.string())))
    return table.filter(pc.greater(table["seq"], after)) if after >= pack.first_seq else table


def _decode_groups(data: bytes, pack: Pack, indices: list[int], metadata: pq.FileMetaData) -> pa.Table:
    window = _Window(data, pack.groups[indices[0]].span.start, pack.size_on_disk)
    file = pq.ParquetFile(window, metadata=metadata, pre_buffer=False)
    return file.read_row_groups(indices, use_threads=False)


def _decode_footer(data: bytes) -> pq.FileMetaData:
    return pq.read_metadata(pa.BufferReader(data))


def _holds_any(group: Group, sorted_scopes: list[str]) -> bool:
    index = bisect_left(sorted_scopes, group.first_scope)
    return index < len(sorted_scopes) and sorted_scopes[index] <= group.last_scope


def _nearby(pack: Pack, indices: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    end = -_MAX_GAP_BYTES
    for index in indices:
        start, length, _ = pack.groups[index].span
        if start - end >= _MAX_GAP_BYTES:
            runs.append([])
        runs[-1].append(index)
        end = start + length
    return runs


def _read_spans(storage: Storage, path: str, spans: list[Span]) -> bytes:
    """From the first span to the last. What lies between them is not checked."""
    first = spans[0].start
    data = storage.read(path, first, spans[-1].start + spans[-1].length - first)
    if data is None:
        raise PackMissingError(f"{path} is missing, though the manifest lists it")
    for start, length, digest in spans:
        if sha256(memoryview(data)[start - first : start - first + length]).hexdigest() != digest:
            raise DamagedLogError(f"{path} is damaged: its checksum does not match")
    return data


class _Footers:
    """The footers that were read lately, by their checksums. They hold no content."""

    def __init__(self) -> None:
        self._parsed: dict[str, pq.FileMetaData] = {}

    def of(self, storage: Storage, path: str, pack: Pack, cached: bool) -> pq.FileMetaData:
        if cached and (metadata := self._parsed.get(pack.footer.sha256)) is not None:
            return metadata
        metadata = _decode_footer(_read_spans(storage, path, [pack.footer]))
        if cached:
            # Replaced and not changed, so that threads need no lock.
            kept, room = {pack.footer.sha256: metadata}, _CACHED_GROUPS - metadata.num_row_groups
            for digest, older in self._parsed.items():
                if (room := room - older.num_row_groups) >= 0:
                    kept[digest] = older
            self._parsed = kept
        return metadata


_FOOTERS = _Footers()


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
