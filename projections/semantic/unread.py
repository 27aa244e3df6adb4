"""Which episodes still wait for the background extractor."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.batches import Observations
from mnemolog.projections.columns import Column, Mask, Saved, positions, present
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes


class Unread(Saved):
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Extracted,)
    __slots__ = ("_episodes", "_waiting", "count")
    saved = ("_waiting", "count")

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._waiting = Column(np.bool_, changing=True)
        self.count = 0  # alive or not

    @property
    def mask(self) -> Mask:
        waiting: Mask = self._waiting.values
        return waiting & self._episodes.alive

    def observe(self, observations: Observations) -> None:
        waiting = observations.each(lambda event: bool(event.extract_later))
        self._waiting.extend(waiting)
        self.count += sum(waiting)

    def apply(self, batch: Sequence[tuple[Row, events.Extracted]]) -> None:
        done = {one for _, event in batch for one in event.episodes}
        rows = present(positions(self._episodes.ids, list(done)))
        self.count -= int(np.count_nonzero(self._waiting.values[rows]))
        self._waiting.values[rows] = False

    def digest(self, digest: Digest) -> None:
        digest.add_array(self._waiting.values[self._episodes.alive])
