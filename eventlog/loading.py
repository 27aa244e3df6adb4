"""Filling a new log in bulk. Nobody else may be using its store."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from mnemolog.eventlog import manifests
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.compaction import MAX_MERGED_BYTES
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.manifests import Manifest
from mnemolog.eventlog.packs import Pack, encode_pack
from mnemolog.eventlog.rows import Row, to_table


def load(log: Log, batches: Iterable[Sequence[Row]]) -> None:
    """Write rows that are linked from the log's genesis on, as packs under its first manifest."""
    packs: list[Pack] = []
    tables: list[pa.Table] = []

    def write_pack() -> None:
        pack, data = encode_pack(pa.concat_tables(tables), manifest=1)
        log.storage.create(f"{log.folder}/{pack.name}", data)
        packs.append(pack)
        tables.clear()

    head = log.head
    for rows in batches:
        tables.append(to_table(rows))
        head = Head(rows[-1].seq, rows[-1].chain_hash)
        if sum(table.nbytes for table in tables) >= MAX_MERGED_BYTES // 2:
            write_pack()
    if tables:
        write_pack()
    if packs:
        manifests.publish(log.storage, log.folder, Manifest(1, head, tuple(packs)))
