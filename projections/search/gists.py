"""Gist signatures: one for each chunk of each episode, from logged embeddings or from its own terms."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import EncoderVersionMismatchError
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import ABSENT, Array, Column, positions
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodes import Episodes
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.jit import kernel

LEXICAL = "lexical"


class Gists:
    """An embedding is alive exactly when its episode is, so the episodes' mask serves both."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Encoded,)
    __slots__ = ("_counts", "_encoder", "_episodes", "_kernels", "_starts", "dimensions", "table")

    def __init__(self, episodes: Episodes, encoder: str | None, kernels: Kernels) -> None:
        self.table = kernels.table()  # labelled by episode row
        self.dimensions: int | None = None
        self._episodes, self._encoder, self._kernels = episodes, encoder, kernels
        self._starts = Column(np.int64)
        self._counts = Column(np.int32)

    @property
    def chunk_counts(self) -> Array:
        """For each episode; 0 until it is encoded."""
        self._starts.pad(len(self._episodes), 0)
        self._counts.pad(len(self._episodes), 0)
        return self._counts.values

    def apply(self, batch: Sequence[tuple[Row, events.Encoded]]) -> None:
        rows = positions(self._episodes.ids, [row.sources[0] for row, _ in batch]).tolist()
        usable = [
            (row, event)
            for row, (_, event) in zip(rows, batch, strict=True)
            if row != ABSENT and event.encoder == self._encoder
        ]
        for dimensions, group in groupby(usable, lambda pair: pair[1].dimensions):
            owners, encoded = zip(*group, strict=True)
            vectors = np.frombuffer(b"".join(event.blob for event in encoded), np.int8).reshape(
                -1, dimensions
            )
            counts = [len(event.blob) // dimensions for event in encoded]
            self.add(np.array(owners), np.array(counts), self._kernels.project(vectors))
            self.dimensions = dimensions

    def add(self, rows: Array, counts: Array, signatures: bits.Words) -> None:
        self.chunk_counts[rows] = counts
        self._starts.values[rows] = len(self.table) + np.cumsum(counts) - counts
        self.table.append(signatures, np.repeat(rows, counts))

    def cosines(self, cue: bits.Words, rows: Array) -> Array:
        """The similarity of each row's best chunk to the cue; NaN where it is not encoded yet."""
        counts = self.chunk_counts[rows]
        distances = self.table.closest_in_runs(cue, self._starts.values[rows], counts)
        return np.where(counts > 0, bits.cosine(distances), np.nan)

    def count_bits(self, rows: Array) -> Array:
        """For each bit, how many of these rows' chunks have it set."""
        ones = np.zeros(bits.BITS, np.int64)
        if len(rows):
            counts = self.chunk_counts[rows]
            starts = self._starts.values[rows]
            first = int(starts.min())
            _count_bits(self.table.read(first, int((starts + counts).max())), starts - first, counts, ones)
        return ones

    def require_dimensions(self, dimensions: int) -> None:
        if self.dimensions not in (None, dimensions):
            raise EncoderVersionMismatchError(
                f"encoder {self._encoder!r} now returns {dimensions} dimensions, "
                f"but stored {self.dimensions}; rename it and call migrate_encoders()"
            )

    def signature(self, row: int) -> HV | None:
        chunks = self._chunks(row)
        return None if not len(chunks) else HV(chunks[0] if len(chunks) == 1 else bits.majority(chunks))

    def digest(self, digest: Digest) -> None:
        for row in np.flatnonzero(self._episodes.alive).tolist():
            digest.add_array(self._chunks(row))

    def _chunks(self, row: int) -> bits.Words:
        count = int(self.chunk_counts[row])
        start = int(self._starts.values[row])
        return self.table.read(start, start + count)


@kernel
def _count_bits(signatures: Array, starts: Array, counts: Array, ones: Array) -> None:
    for run in range(len(starts)):
        for slot in range(starts[run], starts[run] + counts[run]):
            for word in range(signatures.shape[1]):
                for bit in range(64):
                    ones[64 * word + bit] += np.int64(signatures[slot, word] >> np.uint64(bit)) & 1
