"""One table for the signatures of many small scopes, so that one kernel call can serve all their cues.

Rows are only appended. Those of a scope that leaves are zeroed at once, on the host and on the device, and
the others move to a new table when a quarter are vacant. The caller holds the lock of all these scopes,
and drops them all if a change is cut short.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.hdc.tables import Neighbours, SignatureTable

MAX_POOLED_ROWS = 256  # of one scope: a larger one is better off with its rows side by side


class SignaturePool:
    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        self.shared = kernels.table()  # each row's label is its slot
        self._members: dict[PooledTable, None] = {}
        self._vacant = 0

    def adopt(self, table: SignatureTable) -> "PooledTable":
        """A table to use in place of this one, which must not be empty."""
        member = PooledTable(self)
        member.append(table.read(0, len(table)), table.columns()["labels"].values)
        self._members[member] = None
        return member

    def add(self, signatures: Words) -> Array:
        """Returns their slots."""
        slots = np.arange(first := len(self.shared), first + len(signatures))
        self.shared.append(signatures, slots)
        return slots

    def evict(self, slots: Array) -> None:
        """Erase these rows from the device."""
        if len(slots):
            others = np.ones(len(self.shared), np.bool_)
            others[slots] = False
            self.shared.evict(others)

    def release(self, member: "PooledTable") -> None:
        del self._members[member]
        self.evict(member.slots)
        self.shared.erase(member.slots)
        self._vacant += len(member)
        if 4 * self._vacant > len(self.shared):
            old, self.shared, self._vacant = self.shared, self.kernels.table(), 0
            signatures = old.read(0, len(old))
            for other in self._members:
                other.slots[:] = self.add(signatures[other.slots])

    def cosines(self, tables: Sequence["PooledTable"], cues: Words, allowed: Sequence[Mask]) -> list[Array]:
        """Each cue's similarity to each signature of its table; NaN where the label is not allowed."""
        slots, sizes = np.concatenate([table.slots for table in tables]), list(map(len, tables))
        wanted = np.concatenate([mask[table.labels] for table, mask in zip(tables, allowed, strict=True)])
        askers, distances = np.repeat(np.arange(len(tables)), sizes), np.full(len(slots), -1)
        distances[wanted] = self.shared.distances(cues, askers[wanted], slots[wanted])
        cosines = bits.cosine(distances)
        return [cosines[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


class PooledTable:
    """What a scope needs of a `SignatureTable`, over rows in a pool. No run may span two appends."""

    __slots__ = ("_labels", "_pool", "_slots")

    def __init__(self, pool: SignaturePool) -> None:
        self._pool, self._slots, self._labels = pool, Column(np.int64, changing=True), Column(np.int32)

    def __len__(self) -> int:
        return len(self._slots.values)

    @property
    def slots(self) -> Array:
        """Where its rows are in the pool."""
        return self._slots.values

    @property
    def labels(self) -> Array:
        return self._labels.values

    def leave(self) -> SignatureTable:
        """Leave the pool. Returns the table to use in place of this one."""
        own = self._copy()
        self._pool.release(self)
        return own

    def append(self, signatures: Words, labels: Array) -> None:
        self._slots.extend(self._pool.add(signatures))
        self._labels.extend(labels)

    def evict(self, alive: Mask) -> None:
        self._pool.evict(self.slots[~alive[self.labels]])

    def read(self, start: int, end: int) -> Words:
        signatures: Words = self._pool.shared.read(0, len(self._pool.shared))[self.slots[start:end]]
        return signatures

    def count_bits(self, starts: Array, counts: Array) -> NDArray[np.int64]:
        return self._pool.shared.count_bits(self.slots[starts], counts)

    def closest_in_runs(self, query: Words, starts: Array, counts: Array) -> NDArray[np.int64]:
        return self._pool.shared.closest_in_runs(query, self.slots[starts], counts)

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        return self._copy().search(queries, k, allowed)

    def _copy(self) -> SignatureTable:
        table = self._pool.kernels.table()
        table.append(self.read(0, len(self)), self.labels)
        return table
