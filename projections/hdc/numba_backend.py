"""The default backend: numba loops, split over the cores when the work is large enough."""

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.hdc import numba_loops as loops
from mnemolog.projections.hdc.bits import BITS, PREFIX_WORDS, WORDS, Words, projection_signs
from mnemolog.projections.hdc.kernels import Neighbours, Part, SignatureTable
from mnemolog.projections.hdc.slots import Slots
from mnemolog.projections.jit import in_slices

# Handing work to a thread costs about as much as these amounts take to compute.
_MIN_SLICE_WORDS = 1 << 20
_MIN_SLICE_VECTORS = 64
_ALLOW_ALL = np.zeros(0, np.bool_)


class NumbaTable(Slots):
    __slots__ = ()

    def nearest(
        self, queries: Words, k: int, allowed: Mask | None = None, prefix: bool = False
    ) -> Neighbours:
        scan, queries = loops.scan_prefixes if prefix else loops.scan_whole, np.array(queries, order="C")
        mask = _ALLOW_ALL if allowed is None else allowed
        min_slice = max(1, _MIN_SLICE_WORDS // ((PREFIX_WORDS if prefix else WORDS) * len(queries)))

        def work(first: int, last: int) -> Array:
            heaps = np.full((len(queries), max(1, min(k, last - first))), loops.NO_KEY)
            for _, part in self.between(first, last):
                scan(part.prefixes if prefix else part.signatures, part.labels, mask, queries, heaps)
            return heaps

        keys = np.sort(np.concatenate(in_slices(work, len(self), min_slice), axis=1), axis=1)[:, :k]
        return Neighbours.from_keys(keys[:, keys[0] != loops.NO_KEY])

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        return self.nearest(queries, k, allowed)

    def count_bits(self, starts: Array, counts: Array) -> NDArray[np.int64]:
        ones = np.zeros(BITS, np.int64)
        for first, part in self.between(0, len(self)):
            loops.count_bits(part.signatures, first, starts, counts, ones)
        return ones

    def closest_in_runs(self, query: Words, starts: Array, counts: Array) -> NDArray[np.int64]:
        closest, queries = np.full(len(starts), -1, np.int64), np.array(query, ndmin=2)
        for first, part in self.between(0, len(self)):
            loops.closest_in_runs(part.signatures, first, queries, starts, counts, closest)
        return closest


class NumbaKernels:
    name = "numba"

    def table(self, *adopted: Part) -> SignatureTable:
        return NumbaTable(adopted)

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
