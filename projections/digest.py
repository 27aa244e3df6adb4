"""The hash behind `state_digest()`.

Only what is alive goes in, and an event stands in by its rank, not its id. A store that unlearned
something therefore has the digest of one that was never told.
"""

import json
from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from mnemolog.projections.columns import Array


class Digest:
    def __init__(self) -> None:
        self._ranks: dict[int, int] = {}
        self._hash = sha256()

    def introduce(self, events: Iterable[int]) -> None:
        """Give the next ranks to events that later parts may refer to."""
        for event in events:
            self._ranks[event] = len(self._ranks)

    def ranks(self, events: Iterable[int]) -> list[int]:
        """Events that were not introduced, being dead or another scope's, are left out."""
        return [self._ranks[event] for event in events if event in self._ranks]

    def add(self, *values: object) -> None:
        self._hash.update(json.dumps(values, sort_keys=True, default=str).encode())

    def add_array(self, array: Array) -> None:
        self.add(array.shape)
        self._hash.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).tobytes())

    def hex(self) -> str:
        return self._hash.hexdigest()
