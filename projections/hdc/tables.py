"""A table of signatures, and what a search of it returns. Every backend has its own table."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.hdc.bits import Words

LABEL_BITS = 32
NO_KEY = np.iinfo(np.int64).max


class Neighbours(NamedTuple):
    """Both are (queries, found): nearest first, and the lower label first among equals."""

    labels: NDArray[np.int64]
    distances: NDArray[np.int64]

    @classmethod
    def least(cls, keys: NDArray[np.int64], k: int) -> "Neighbours":
        """From each query's keys, `distance << 32 | label`. All queries have NO_KEY equally often."""
        keys = np.sort(keys, axis=1)[:, :k]
        keys = keys[:, : int(keys[0].searchsorted(NO_KEY)) if len(keys) else 0]
        return cls(keys & ((1 << LABEL_BITS) - 1), keys >> LABEL_BITS)


class SignatureTable(Protocol):
    """Signatures in order of arrival, each under a label. The chunks of one text share a label."""

    def __len__(self) -> int: ...

    def columns(self) -> dict[str, Column]:
        """All that the table stores. A snapshot may fill or re-map them, but never changes a row."""

    def append(self, signatures: Words, labels: Array) -> None:
        """Add (n, 128) signatures."""

    def evict(self, alive: Mask) -> None:
        """Erase from the device the signatures whose labels are not alive. No answer changes.

        A signature goes to the device, or back to it, only when a call allows its label.
        """

    def erase(self, slots: Array) -> None:
        """Overwrite the host's signatures in these slots with zeros. The table must be in no snapshot."""

    def read(self, start: int, end: int) -> Words:
        """The signatures in a range of slots."""

    def nearest(
        self, queries: Words, k: int, allowed: Mask | None = None, prefix: bool = False
    ) -> Neighbours:
        """The `k` signatures nearest to each of (q, 128) queries, among the labels that are `allowed`.

        With `prefix`, only the first 512 bits are compared.
        """

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        """Nearly always what `nearest` gives, from a scan of the prefixes and a rescoring of the best.

        The distances are exact. The answer depends on the allowed signatures and their labels alone.
        """

    def count_bits(self, starts: Array, counts: Array) -> NDArray[np.int64]:
        """For each of the 8,192 bits, how many signatures in these runs of slots have it set."""

    def closest_in_runs(self, query: Words, starts: Array, counts: Array) -> NDArray[np.int64]:
        """For each run of slots, the least distance to the query; -1 for an empty run."""

    def distances(self, queries: Words, askers: Array, slots: Array) -> NDArray[np.int64]:
        """For each i, the distance from `queries[askers[i]]` to the signature in `slots[i]`."""
