"""A copy with another number of partitions.

An id holds its partition's number, so every event of a scope gets a new one, and all that cites it is
rewritten. Each scope's events keep their order, and so its state. Audit ids stay.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from mnemolog.eventlog import events, media_files
from mnemolog.eventlog.chain import Draft, Head, chain_hash, link, with_event
from mnemolog.eventlog.event_fields import Role
from mnemolog.eventlog.rows import CONTROL, ID_STRIDE, NO_SCOPE, Row, log_of, seq_of
from mnemolog.eventlog.store import Store, genesis_of, partition_of, rehomed
from mnemolog.operations.history.copies import Copy
from mnemolog.projections.columns import Array


@dataclass(frozen=True, slots=True)
class RepartitionReport:
    """What `repartition` copied, and the ids that the events now have."""

    location: str
    events: int
    erased_events: int  # those without content
    ids: pa.Table  # `old` and `new`, for every event outside the control log


class Repartitioning:
    def __init__(self, store: Store, copy: Copy, partitions: int) -> None:
        # `layout` tells it from a fork, whose ids mean the same as the original's.
        self.header = {**copy.header, "partitions": partitions, "layout": secrets.token_hex(16)}
        self._copy, self._partitions = copy, partitions
        self._heads = [Head(0, genesis_of(self.header, number)) for number in range(partitions + 1)]
        self._new_ids: dict[int, Array] = {}  # for each old log, by sequence number
        self._shares_lineage = False
        filled = np.zeros(partitions + 1, np.int64)
        for number in store.partition_numbers:
            homes = self._homes(store.until(copy.seqs), number)
            ids = np.zeros(len(homes) + 1, np.int64)
            for home in np.unique(homes).tolist():
                seqs = np.flatnonzero(homes == home) + 1
                ids[seqs] = (filled[home] + 1 + np.arange(len(seqs))) * ID_STRIDE + home
                filled[home] += len(seqs)
            self._new_ids[number] = ids

    def batches(self, media: media_files.Sink) -> Iterator[Sequence[Row]]:
        """Each is of one log, and follows the one before it of that log."""
        for rows in self._copy.batches(lambda name, data: media(media_files.moved(name, self._scope), data)):
            by_log: defaultdict[int, list[Row]] = defaultdict(list)
            for row in map(self._moved, rows):
                by_log[log_of(row.id)].append(row)
            yield from by_log.values()
        if self._shares_lineage:
            head, last = self._heads[CONTROL], rows[-1]
            notices = map(events.LineageShared, range(1, self._partitions + 1))
            yield link([Draft(notice, NO_SCOPE, last.tx_time) for notice in notices], CONTROL, head, head.seq)

    def report(self) -> RepartitionReport:
        copied = self._copy.report()
        old = [np.arange(1, len(ids)) * ID_STRIDE + number for number, ids in self._new_ids.items()]
        new = [ids[1:] for ids in self._new_ids.values()]
        table = pa.table({"old": np.concatenate(old), "new": np.concatenate(new)})
        return RepartitionReport(copied.location, copied.events, copied.erased_events, table)

    def _homes(self, store: Store, number: int) -> Array:
        """The new partition of each of an old log's events, in order."""
        log = store.log(number)
        log.refresh()
        homes = np.zeros(min(log.head.seq, log.limit), np.int64)
        for table in log.tables():
            scopes = table["scope"].combine_chunks().dictionary_encode()
            # A purge's fences belong to no scope, and may lie anywhere.
            known = [partition_of(self._scope(one)) if one else 1 for one in scopes.dictionary.to_pylist()]
            homes[table["seq"].to_numpy() - 1] = np.array(known, np.int64)[scopes.indices.to_numpy()]
        return homes

    def _moved(self, row: Row) -> Row:
        event = events.to_event(row)
        if isinstance(event, events.CheckpointMade):  # no position here has the same events
            row = with_event(row, events.LeftOut())
        elif event is not None and (changes := self._changes(event)):
            row = with_event(row, replace(event, **changes))  # type: ignore[type-var]
        number, seq = log_of(moved := self._id(row.id)), seq_of(moved)
        row = row._replace(
            id=moved, seq=seq, scope=self._scope(row.scope), sources=self._id(list(row.sources))
        )
        self._heads[number] = Head(seq, chain_hash(self._heads[number].hash, row))
        return row._replace(chain_hash=self._heads[number].hash)

    def _changes(self, event: events.Event) -> dict[str, Any]:
        changes = {name: self._id(value) for name in event.references if (value := getattr(event, name))}
        for name in event.fields_of(Role.SCOPE_IDS):
            old = getattr(event, name)
            changes[name] = list(map(self._scope, old)) if isinstance(old, list) else self._scope(old)
        if isinstance(event, events.LineageShared):
            self._shares_lineage, changes["partition"] = True, 1
        return changes

    def _id(self, old: Any) -> Any:
        if isinstance(old, list):
            return list(map(self._id, old))
        return old if log_of(old) == CONTROL else int(self._new_ids[log_of(old)][seq_of(old)])

    def _scope(self, scope_id: str) -> str:
        return scope_id and rehomed(scope_id, self._partitions)
