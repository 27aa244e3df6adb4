"""How likely each episode is to answer a question, by the vectors that the reader made of its words.

An episode has one for every few words, and its best one counts. So a fact that is told in passing is not
drowned by the rest of its turn, as it is in a gist.
"""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import ABSENT, Array, Column, Saved, positions
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger

WIDTH = 96


class Question(NamedTuple):
    """The log-odds of an answer are `scale` times its best product, plus the other two terms."""

    vector: Array  # of small whole numbers, so that a product is exact in whatever order it is summed
    scale: float
    by_cosine: float  # times that of the gists
    base: float


class AnswerVectors(Saved):
    """Those of each episode's latest reading, for as long as that is alive."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Read,)
    __slots__ = ("_episodes", "_latest", "_ledger", "_vectors")
    saved = ("_latest", "_vectors")

    def __init__(self, ledger: Ledger, episodes: Episodes) -> None:
        self._ledger, self._episodes = ledger, episodes
        self._vectors = Column(np.int8, WIDTH)
        self._latest = Column(np.int64, 3, changing=True)  # the reading, its first vector, and their count

    @property
    def in_use(self) -> bool:
        return len(self._vectors) > 0

    def apply(self, batch: Sequence[tuple[Row, events.Read]]) -> None:
        rows = positions(self._episodes.ids, [row.sources[0] for row, _ in batch]).tolist()
        for row, (reading, event) in zip(rows, batch, strict=True):
            if row != ABSENT and event.blob:
                vectors = np.frombuffer(event.blob, np.int8).reshape(-1, WIDTH)
                self._latest.pad(len(self._episodes), 0)
                self._latest.values[row] = reading.id, len(self._vectors), len(vectors)
                self._vectors.extend(vectors)

    def match(self, question: Question, rows: Array) -> Array:
        """Each row's log-odds, without the part of its gist; NaN where it has no vectors."""
        starts, counts = self._runs(rows)
        found, held = np.full(len(rows), np.nan), counts > 0
        if np.count_nonzero(held):
            firsts = np.cumsum(counts) - counts
            slots = np.repeat(starts - firsts, counts) + np.arange(firsts[-1] + counts[-1])
            products = np.einsum("vd,d->v", self._vectors.values.take(slots, axis=0), question.vector)
            found[held] = np.maximum.reduceat(products, firsts[held])
        odds: Array = found * question.scale + question.base
        return odds

    def digest(self, digest: Digest) -> None:
        if self.in_use:
            starts, counts = self._runs(np.flatnonzero(self._episodes.alive))
            if counts.any():
                digest.add_array(counts)
                digest.add_runs(self._vectors.values, starts, counts)

    def _runs(self, rows: Array) -> tuple[Array, Array]:
        self._latest.pad(len(self._episodes), 0)
        readings, starts, counts = self._latest.values[rows].T
        if len(self._ledger.hidden):
            counts = counts * self._ledger.alive[self._ledger.ids.searchsorted(readings)]
        return starts, counts
