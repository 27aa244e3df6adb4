"""Filling a new store in bulk. Nobody else may be using it."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from mnemolog.eventlog import manifests
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.compaction import MAX_MERGED_BYTES
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.manifests import Manifest
from mnemolog.eventlog.packs import Pack, encode_pack
from mnemolog.eventlog.rows import Row, log_of, to_table
from mnemolog.eventlog.store import Store

_WAITING_BYTES = 256 << 20  # over all logs


def load(store: Store, batches: Iterable[Sequence[Row]]) -> None:
    """Write batches as packs under first manifests. Each is of one log, and linked from its genesis on."""
    loaders: dict[int, _Loader] = {}
    for rows in batches:
        if (number := log_of(rows[0].id)) not in loaders:
            loaders[number] = _Loader(store.log(number))
        loaders[number].add(rows)
        if loaders[number].size >= MAX_MERGED_BYTES // 2:
            loaders[number].write_pack()
        if sum(loader.size for loader in loaders.values()) >= _WAITING_BYTES:
            max(loaders.values(), key=lambda loader: loader.size).write_pack()
    for loader in loaders.values():
        loader.finish()


class _Loader:
    def __init__(self, log: Log) -> None:
        self.size = 0
        self._log, self._head = log, log.head
        self._tables: list[pa.Table] = []
        self._packs: list[Pack] = []

    def add(self, rows: Sequence[Row]) -> None:
        self._tables.append(to_table(rows))
        self.size += self._tables[-1].nbytes
        self._head = Head(rows[-1].seq, rows[-1].chain_hash)

    def write_pack(self) -> None:
        pack, data = encode_pack(pa.concat_tables(self._tables), manifest=1)
        self._log.storage.create(f"{self._log.folder}/{pack.name}", data)
        self._packs.append(pack)
        self._tables, self.size = [], 0

    def finish(self) -> None:
        if self._tables:
            self.write_pack()
        manifests.publish(self._log.storage, self._log.folder, Manifest(1, self._head, tuple(self._packs)))
