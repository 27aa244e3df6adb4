"""The hash behind `state_digest()`.

Only what is alive goes in, and an event stands in by its rank, not its id. A store that unlearned
something therefore has the digest of one that was never told.
"""

from collections.abc import Iterable
from hashlib import sha256
from itertools import count

import numpy as np

from mnemolog.eventlog.bulk import json_writer
from mnemolog.projections.columns import Array, Labels, Strings

_to_json = json_writer(sort_keys=True, default=str)


class Digest:
    def __init__(self) -> None:
        self._ranks: dict[int, int] = {}
        self._hash = sha256()

    def introduce(self, events: Iterable[int]) -> None:
        """Give the next ranks to events that later parts may refer to."""
        self._ranks.update(zip(events, count(len(self._ranks))))

    def ranks(self, events: Iterable[int]) -> list[int]:
        """Events that were not introduced, being dead or another scope's, are left out."""
        return [self._ranks[event] for event in events if event in self._ranks]

    def add(self, *values: object) -> None:
        self._hash.update(_to_json(values).encode(errors="surrogatepass"))

    def add_array(self, array: Array) -> None:
        self.add(array.shape)
        self._hash.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)

    def add_runs(self, array: Array, starts: Array, counts: Array) -> None:
        """Runs of an array's rows, end to end. Where they lie in it makes no difference."""
        starts, ends = starts[counts > 0], (starts + counts)[counts > 0]
        joined = np.flatnonzero(starts[1:] == ends[:-1])
        for start, end in zip(
            np.delete(starts, joined + 1).tolist(), np.delete(ends, joined).tolist(), strict=True
        ):
            self._hash.update(np.ascontiguousarray(array[start:end], array.dtype.newbyteorder("<")).data)

    def add_strings(self, strings: Strings, rows: Array) -> None:
        data, offsets = strings.raw
        self.add_array(lengths := np.diff(offsets)[rows])
        self.add_runs(data, offsets[rows], lengths)

    def add_labels(self, labels: Labels[str], rows: Array) -> None:
        """Numbered in the order in which they first occur among these rows."""
        _, firsts, places = np.unique(labels.codes[rows], return_index=True, return_inverse=True)
        self.add([labels[row] for row in rows[np.sort(firsts)].tolist()])
        self.add_array(firsts[places])

    def hex(self) -> str:
        return self._hash.hexdigest()
