"""The default backend: numba loops, split over the cores when the work is large enough."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.hdc import bits, loops, prefilter
from mnemolog.projections.hdc.bits import PREFIX_WORDS, WORDS, Words
from mnemolog.projections.hdc.tables import NO_KEY, Neighbours, SignatureTable
from mnemolog.projections.jit import in_slices

# Handing work to a thread costs about as much as these amounts take to compute.
_MIN_SLICE_WORDS = 1 << 19
_MIN_SLICE_CANDIDATES = 2048
_MIN_SLICE_VECTORS = 64
_MIN_SLICE_ROWS = 256

# From here on, transposing the rows pays.
_BATCH_ROWS = 4096

_ALLOW_ALL = np.zeros(0, np.bool_)


def _heaps(queries: int, k: int, rows: int) -> Array:
    return np.full((queries, max(1, min(k, rows))), NO_KEY)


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

    def evict(self, alive: Mask) -> None:
        """There is no device."""

    def erase(self, slots: Array) -> None:
        self._whole.values[slots] = self._prefixes.values[slots] = 0

    def read(self, start: int, end: int) -> Words:
        return self._whole.values[start:end]

    def nearest(
        self, queries: Words, k: int, allowed: Mask | None = None, prefix: bool = False
    ) -> Neighbours:
        matrix = (self._prefixes if prefix else self._whole).values
        labels, queries = self._labels.values, np.array(queries, order="C")
        mask = _ALLOW_ALL if allowed is None else allowed
        scan: Callable[..., None] = loops.scan_prefixes if prefix else loops.scan_whole
        plan: tuple[Array, ...] = ()
        if not prefix and len(matrix) >= _BATCH_ROWS:
            from mnemolog.projections.hdc import numba_batches

            if len(queries) >= numba_batches.MIN_QUERIES:
                scan, plan = numba_batches.scan, numba_batches.plan(queries)

        def work(start: int, end: int) -> Array:
            heaps = _heaps(len(queries), k, end - start)
            scan(matrix[start:end], labels[start:end], mask, queries, heaps, *plan)
            return heaps

        min_slice = max(_MIN_SLICE_ROWS, _MIN_SLICE_WORDS // (matrix.shape[1] * max(len(queries), 1)))
        return Neighbours.least(np.concatenate(in_slices(work, len(matrix), min_slice), axis=1), k)

    def search(self, queries: Words, k: int, allowed: Mask | None = None) -> Neighbours:
        if len(self) <= prefilter.first_round(k) or not (k and len(queries)):
            return self.nearest(queries, k, allowed)
        sieves = (self._sieve(np.array(query, ndmin=2), allowed) for query in queries)
        return Neighbours.least(np.stack([prefilter.sift(sieve, k) for sieve in sieves]), k)

    def _sieve(self, query: Words, allowed: Mask | None) -> prefilter.Sieve:
        mask = _ALLOW_ALL if allowed is None else allowed
        return _Sieve(self._whole.values, self._prefixes.values, self._labels.values, query, mask)

    def count_bits(self, starts: Array, counts: Array) -> NDArray[np.int64]:
        return loops.count_bits(self._whole.values, starts, counts)

    def closest_in_runs(self, query: Words, starts: Array, counts: Array) -> NDArray[np.int64]:
        return loops.closest_in_runs(self._whole.values, np.array(query, ndmin=2), starts, counts)

    def distances(self, queries: Words, askers: Array, slots: Array) -> NDArray[np.int64]:
        return loops.pair_distances(self._whole.values, np.array(queries, order="C"), askers, slots)


class _Sieve:
    def __init__(self, whole: Words, prefixes: Words, labels: Array, query: Words, allowed: Mask) -> None:
        self._whole, self._labels, self._query = whole, labels, query
        self._levels = levels = np.empty(len(labels) + 63, np.uint16)

        def work(start: int, end: int) -> Array:
            rows = slice(start, end)
            return loops.measure_prefixes(prefixes[rows], labels[rows], allowed, query, levels[rows])

        self.histogram: Array = np.sum(in_slices(work, len(labels), _MIN_SLICE_WORDS // PREFIX_WORDS), axis=0)

    def rescore(self, low: int, high: int, limit: int, k: int, rows: int) -> Array:
        def work(start: int, end: int) -> Array:
            heaps, stored = _heaps(1, k, rows), (self._whole[start:end], self._labels[start:end])
            loops.rescore(*stored, self._levels[start:], self._query, low, high, limit, heaps)
            keys: Array = heaps[heaps != NO_KEY]
            return keys

        size = len(self._labels)
        return np.concatenate(in_slices(work, size, size * _MIN_SLICE_CANDIDATES // rows))


class NumbaKernels:
    name = "numba"

    def table(self) -> SignatureTable:
        return NumbaTable()

    def project(self, vectors: NDArray[np.int8]) -> Words:
        vectors, signs = np.array(vectors, order="C"), loops.signs_in_lanes(vectors.shape[1])
        out = np.empty((len(vectors), 2 * WORDS), np.uint32)
        in_slices(lambda a, b: loops.project(vectors[a:b], signs, out[a:b]), len(out), _MIN_SLICE_VECTORS)
        return out.view(np.uint64)

    def bundle_seeds(self, seeds: Words, offsets: Array) -> Words:
        out = np.empty((len(offsets) - 1, WORDS), np.uint64)
        in_slices(
            lambda a, b: loops.bundle_seeds(seeds, offsets[a : b + 1], out[a:b]),
            len(out),
            _MIN_SLICE_VECTORS,
        )
        return out

    def bind(self, first: Words, second: Words) -> Words:
        return first ^ second

    def bundle(self, signatures: Words, offsets: Array) -> Words:
        runs = [bits.majority(signatures[start:end]) for start, end in pairwise(offsets.tolist())]
        return np.array(runs, np.uint64).reshape(-1, WORDS)
