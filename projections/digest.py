"""The hash behind `state_digest()`.

Only what is alive goes in, and an episode stands in by its rank, not its id. A store that unlearned
something therefore has the digest of one that was never told.
"""

import json
from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, positions


class Digest:
    def __init__(self, episode_ids: Array) -> None:
        self._episode_ids = episode_ids
        self._hash = sha256()

    def ranks(self, episodes: Iterable[int]) -> list[int]:
        """Where these stand among the scope's episodes. Those that are not alive there are left out."""
        ids = list(episodes)
        return [rank for rank in positions(self._episode_ids, ids).tolist() if rank != ABSENT] if ids else []

    def add(self, *values: object) -> None:
        self._hash.update(json.dumps(values, sort_keys=True, default=str).encode())

    def add_array(self, array: Array) -> None:
        self.add(array.shape)
        self._hash.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).tobytes())

    def hex(self) -> str:
        return self._hash.hexdigest()
