"""Collecting what all partitions cite of other logs, from as few files as will do.

`control_seq` never falls along a log, so a partition's last file speaks for it. Even a stalled writer's
stray is a true witness: what it cites of other logs had been committed.
"""

import contextlib
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from mnemolog.eventlog import backends, manifests
from mnemolog.eventlog.citations import cited_by_envelopes
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.packs import parse_pack_name, read_pack
from mnemolog.eventlog.segments import segment_seq, segment_table
from mnemolog.eventlog.store import Store

_REQUESTS_AT_ONCE = 16


def survey(store: Store, citing: Collection[int], thorough: bool = False) -> None:
    """Add to `store.citations` from the files that are new since the last survey.

    Every segment is read of the partitions in `citing`, whose rows may have sources in other partitions.
    With `thorough`, a pack is read whole if its manifest does not say what it cites.
    """
    before, numbers = store.citations.surveyed or {}, store.written_partitions()

    def visit(number: int) -> frozenset[str]:
        log = store.log(number)
        names = frozenset(store.storage.list(log.folder))
        with contextlib.suppress(DamagedLogError):  # that partition's own readers report it
            _read_new(log, names, before.get(number, frozenset()), number in citing, thorough)
        return names

    if backends.is_url(store.storage.location) and threading.main_thread().is_alive():  # no pool at exit
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "mnemolog-survey") as pool:
            listings = list(pool.map(visit, numbers))
    else:
        listings = list(map(visit, numbers))
    store.citations.surveyed = dict(zip(numbers, listings, strict=True))


def _read_new(log: Log, names: frozenset[str], seen: frozenset[str], citing: bool, thorough: bool) -> None:
    packs = {name: parsed.last_seq for name in names if (parsed := parse_pack_name(name))}
    segments = sorted(name for name in names if segment_seq(name) is not None)
    ends_in_pack = not segments or (segment_seq(segments[-1]) or 0) <= max(packs.values(), default=0)
    read_packs = (citing or ends_in_pack) and not seen.issuperset(packs)
    for name in segments if citing else segments[-1:]:
        if name not in seen:
            if (data := log.storage.read(path := f"{log.folder}/{name}")) is None:
                read_packs = True  # it was compacted meanwhile
            else:
                log.note_cited(cited_by_envelopes(segment_table(data, path), log.number))
    if read_packs:
        manifest = manifests.newest(log.storage, log.folder, log.manifest)
        for pack in manifest.packs:
            if pack.cites is not None:
                log.note_cited(pack.cites)
            elif thorough or pack is manifest.packs[-1]:
                table = read_pack(log.storage, log.folder, pack, after=0 if thorough else pack.last_seq - 1)
                log.note_cited(cited_by_envelopes(table, log.number))
