"""Which episode derives from which, across scopes. It is read from envelopes, and loads no scope.

A partition is indexed only once an episode in it is cited from another scope, or cites one.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import log_of
from mnemolog.eventlog.store import Store
from mnemolog.projections.columns import Column, position


class _Index:
    def __init__(self, log: Log) -> None:
        self.episodes = Column(np.int64)
        self.parents: dict[int, list[int]] = {}
        self.children: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)  # with their scopes
        self._log, self._seq = log, 0

    def catch_up(self) -> None:
        import pyarrow.compute as pc

        self._log.refresh()
        if (head := self._log.head.seq) == self._seq:
            return
        observed = pc.field("kind") == events.Observed.kind
        tables = [
            table.filter(observed).select(["id", "scope", "sources"])
            for table in self._log.tables(after=self._seq)
        ]
        for table in tables:
            self.episodes.extend(np.sort(table["id"].to_numpy()))
            for row in table.filter(pc.greater(pc.list_value_length(table["sources"]), 0)).to_pylist():
                self.parents[row["id"]] = row["sources"]
                for parent in row["sources"]:
                    self.children[parent].append((row["id"], row["scope"]))
        self._seq = head


class LineageIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes: dict[int, _Index] = {}
        self._lock = threading.Lock()

    def ancestry(self, episode: int) -> list[int] | None:
        """An episode of any scope, and all that it derives from. None if it is no episode."""
        if log_of(episode) not in self._store.partition_numbers:
            return None
        with self._lock:
            if position(self._holding(episode).episodes.values, episode) is None:
                return None
            found, waiting = {episode}, [episode]
            while waiting:
                parents = set(self._holding(child := waiting.pop()).parents.get(child, ())) - found
                found |= parents
                waiting += parents
            return sorted(found)

    def descendants(self, partition: int, episodes: Iterable[int]) -> dict[str, list[int]]:
        """This partition's episodes that derive from these, directly or through each other, by scope."""
        with self._lock:
            index = self._index(partition)
            index.catch_up()
            seen = set(episodes)
            waiting, found = list(seen), defaultdict[str, list[int]](list)
            while waiting:
                for child, scope_id in index.children.get(waiting.pop(), ()):
                    if child not in seen:
                        seen.add(child)
                        waiting.append(child)
                        found[scope_id].append(child)
            return dict(found)

    def clear(self) -> None:
        """Drop the indexes, whose logs keep recent events in memory. They are built again when needed."""
        with self._lock:
            self._indexes.clear()

    def _index(self, partition: int) -> _Index:
        if partition not in self._indexes:
            self._indexes[partition] = _Index(self._store.log(partition))
        return self._indexes[partition]

    def _holding(self, episode: int) -> _Index:
        index = self._index(log_of(episode))
        if not len(index.episodes) or index.episodes.values[-1] < episode:
            index.catch_up()
        return index
