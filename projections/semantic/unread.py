"""Which episodes still wait for the background extractor."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import Column, Mask, positions, present
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodes import Episodes


class Unread:
    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Observed, events.Extracted)
    __slots__ = ("_episodes", "_waiting")

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._waiting = Column(np.bool_)

    @property
    def mask(self) -> Mask:
        waiting: Mask = self._waiting.values
        return waiting & self._episodes.alive

    def apply(self, batch: Sequence[tuple[Row, Any]]) -> None:
        self._waiting.extend(
            [bool(event.extract_later) for _, event in batch if isinstance(event, events.Observed)]
        )
        done = [
            episode for _, event in batch if isinstance(event, events.Extracted) for episode in event.episodes
        ]
        if done:
            self._waiting.values[present(positions(self._episodes.ids, done))] = False

    def digest(self, digest: Digest) -> None:
        digest.add_array(self._waiting.values[self._episodes.alive])
