"""The default backend: numba loops, split over the cores when the work is large enough."""

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.hdc import numba_loops as loops
from mnemolog.projections.hdc.bits import BITS, PREFIX_WORDS, WORDS, Words, projection_signs
from mnemolog.projections.hdc.kernels import Neighbours, SignatureTable
from mnemolog.projections.jit import in_slices

# Handing work to a thread costs about as much as these amounts take to compute.
_MIN_SLICE_WORDS = 1 << 20
_MIN_SLICE_VECTORS = 64
_ALLOW_ALL = np.zeros(0, np.bool_)


class NumbaTable:
    __slots__ = ("_labels", "_prefixes", "_whole")

    def __init__(self) -> None:
        self._whole = Column(np.uint64, WORDS)
        self._prefixes = Column(np.uint64, PREFIX_WORDS)  # a copy, so that their scan is sequential
        self._labels = Column(np.int32)

    def __len__(self) -> int:
        return len(self._labels)

    def columns(self) -> dict[str, Column]:
        return {"signatures": self._whole, "prefixes": self._prefixes, "labels": self._labels}

    def append(self, signatures: Words, labels: Array) -> None:
        self._whole.extend(signatures)
        self._prefixes.extend(signatures[:, :PREFIX_WORDS])
        self._labels.extend(labels)

    def read(self, start: int, end: int) -> Words:
        return self._whole.values[start:end]

    def nearest(
        self, queries: Words, k: int, allowed: Mask | None = None, prefix: bool = False
    ) -> Neighbours:
        matrix, scan = (
            (self._prefixes.values, loops.scan_prefixes) if prefix else (self._whole.values, loops.scan_whole)
        )
        labels, queries = self._labels.values, np.array(queries, order="C")
        mask = _ALLOW_ALL if allowed is None else allowed

        def work(start: int, end: int) -> Array:
            heaps = np.full((len(queries), max(1, min(k, end - start))), loops.NO_KEY)
            scan(matrix[start:end], labels[start:end], mask, queries, heaps)
            return heaps

        min_slice = max(1, _MIN_SLICE_WORDS // (matrix.shape[1] * len(queries)))
        keys = np.sort(np.concatenate(in_slices(work, len(matrix), min_slice), axis=1), axis=1)[:, :k]
        return Neighbours.from_keys(keys[:, keys[0] != loops.NO_KEY])

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        return self.nearest(queries, k, allowed)

    def count_bits(self, starts: Array, counts: Array) -> NDArray[np.int64]:
        ones = np.zeros(BITS, np.int64)
        loops.count_bits(self._whole.values, starts, counts, ones)
        return ones

    def closest_in_runs(self, query: Words, starts: Array, counts: Array) -> NDArray[np.int64]:
        closest: Array = loops.closest_in_runs(self._whole.values, np.array(query, ndmin=2), starts, counts)
        return closest


class NumbaKernels:
    name = "numba"

    def table(self) -> SignatureTable:
        return NumbaTable()

    def project(self, vectors: NDArray[np.int8]) -> Words:
        vectors, signs = np.array(vectors, order="C"), projection_signs(vectors.shape[1])
        out = np.empty((len(vectors), WORDS), np.uint64)
        in_slices(lambda a, b: loops.project(vectors[a:b], signs, out[a:b]), len(out), _MIN_SLICE_VECTORS)
        return out

    def bundle_seeds(self, seeds: Words, offsets: Array) -> Words:
        out = np.empty((len(offsets) - 1, WORDS), np.uint64)
        in_slices(
            lambda a, b: loops.bundle_seeds(seeds, offsets[a : b + 1], out[a:b]), len(out), _MIN_SLICE_VECTORS
        )
        return out
