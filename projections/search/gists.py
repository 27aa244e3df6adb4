"""Gist signatures: one for each chunk of each episode, from logged embeddings or from its own terms."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

import numpy as np

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import EncoderVersionMismatchError
from mnemolog.eventlog.rows import Row
from mnemolog.projections.columns import ABSENT, Array, Column, Saved, positions
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.hdc.pool import MAX_POOLED_ROWS, PooledTable, SignaturePool
from mnemolog.projections.hdc.tables import SignatureTable
from mnemolog.projections.hdc.vector import HV

LEXICAL = "lexical"
QUOTED_COSINE = 0.9  # a cue so like an episode asks for that very one


class Gists(Saved):
    """An embedding is alive exactly when its episode is, so the episodes' mask serves both."""

    folds: ClassVar[tuple[type[events.Event], ...]] = (events.Encoded,)
    __slots__ = ("_counts", "_encoder", "_episodes", "_kernels", "_starts", "dimensions", "done", "table")
    saved = ("_counts", "_starts", "dimensions", "done", "table")

    def __init__(self, episodes: Episodes, encoder: str | None, kernels: Kernels) -> None:
        self.table: SignatureTable | PooledTable = kernels.table()  # labelled by episode row
        self.dimensions: int | None = None
        self._episodes, self._encoder, self._kernels = episodes, encoder, kernels
        self.done = 0  # how many episodes, alive or not, have their signatures
        self._starts = Column(np.int64, changing=True)
        self._counts = Column(np.int32, changing=True)

    @property
    def chunk_counts(self) -> Array:
        """The number of chunks in each episode; 0 until it is encoded."""
        self._counts.pad(len(self._episodes), 0)
        return self._counts.values

    @property
    def starts(self) -> Array:
        """Each episode's first slot in the table."""
        self._starts.pad(len(self._episodes), 0)
        return self._starts.values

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
        self.done += len(set(rows[self.chunk_counts[rows] == 0].tolist()))
        self.chunk_counts[rows] = counts
        self.starts[rows] = len(self.table) + np.cumsum(counts) - counts
        self._append(signatures, np.repeat(rows, counts))

    def add_next(self, signatures: bits.Words) -> None:
        """Lexical ones: they come in the order of the rows, one for each."""
        first, self.done = self.done, self.done + len(signatures)
        rows = np.arange(first, self.done)
        if len(self._counts.values) == len(self._starts.values) == first:
            self._counts.pad(self.done, 1)
            self._starts.extend(rows)
        else:  # a reader has padded them
            self.chunk_counts[first : self.done], self.starts[first : self.done] = 1, rows
        self._append(signatures, rows)

    def join(self, pool: SignaturePool) -> PooledTable | None:
        """Keep the signatures in a pool, unless they are too many or none."""
        if not isinstance(self.table, PooledTable):
            if not 0 < len(self.table) <= MAX_POOLED_ROWS:
                return None
            self.table = pool.adopt(self.table)
        return self.table

    def leave_pool(self) -> None:
        if isinstance(self.table, PooledTable):
            self.table = self.table.leave()

    def cosines(self, cue: bits.Words, rows: Array) -> Array:
        """The similarity of each row's best chunk to the cue; NaN where it is not encoded yet."""
        return bits.cosine(self.table.closest_in_runs(cue, self.starts[rows], self.chunk_counts[rows]))

    def cosines_to(self, row: int, others: Array) -> Array:
        """As `cosines`, with one row's first chunk for the cue."""
        chunks = self._chunks(row)
        return self.cosines(chunks[0], others) if len(chunks) else np.full(len(others), np.nan)

    def count_bits(self, rows: Array) -> Array:
        """For each bit, how many of these rows' chunks have it set."""
        counts = self.chunk_counts[rows]
        return self.table.count_bits(self.starts[rows], counts)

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
        counts = self.chunk_counts[self._episodes.alive]
        digest.add_array(counts)
        digest.add_runs(self.table.read(0, len(self.table)), self.starts[self._episodes.alive], counts)

    def _append(self, signatures: bits.Words, rows: Array) -> None:
        if len(self.table) + len(signatures) > MAX_POOLED_ROWS:
            self.leave_pool()
        self.table.append(signatures, rows)

    def _chunks(self, row: int) -> bits.Words:
        count = int(self.chunk_counts[row])
        start = int(self.starts[row])
        return self.table.read(start, start + count)
