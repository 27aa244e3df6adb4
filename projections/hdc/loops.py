"""The CPU's loops over signatures, in numpy. Each has a compiled form for large or frequent work.

A scan leaves each query's least keys in its row of `heaps`, in any order. An empty `allowed` allows all.
"""

import functools
from itertools import accumulate, pairwise

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.bits import BITS, PREFIX_WORDS, WORDS
from mnemolog.projections.hdc.prefilter import CHECK_WORDS, HIDDEN
from mnemolog.projections.hdc.tables import LABEL_BITS
from mnemolog.projections.jit import compiled_in

_SCANS = "mnemolog.projections.hdc.numba_scans"
_scan = compiled_in(_SCANS)
# A matrix may be that of many scopes, so these go by how many of its rows they read.
_over_runs = compiled_in(_SCANS, lambda arguments: arguments[-1].sum() <= 2048)
_over_pairs = compiled_in(_SCANS, lambda arguments: len(arguments[-1]) <= 1 << 15)
_encoding = compiled_in("mnemolog.projections.hdc.numba_encoding")

_SEEDS_AT_ONCE = 255  # so that a bit's count fits in a byte


def _distances(matrix: Array, query: Array, words: int = WORDS) -> Array:
    found: Array = np.bitwise_count(matrix[:, :words] ^ query[:words]).sum(axis=1, dtype=np.int64)
    return found


def _offer(heap: Array, distances: Array, labels: Array) -> None:
    least = np.sort(distances << LABEL_BITS | labels)[: len(heap)]
    heap[: len(least)] = least


@_scan
def scan_whole(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    rows = allowed[labels] if len(allowed) else slice(None)
    for query, heap in zip(queries, heaps, strict=True):
        _offer(heap, _distances(matrix, query, matrix.shape[1])[rows], labels[rows])


@_scan
def scan_prefixes(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    scan_whole.plain(matrix, labels, allowed, queries, heaps)


@_scan
def measure_prefixes(prefixes: Array, labels: Array, allowed: Array, query: Array, levels: Array) -> Array:
    """Write each row's prefix distance, or HIDDEN, to `levels`, and return their histogram."""
    admitted = allowed[labels] if len(allowed) else True
    levels[:] = np.where(admitted, _distances(prefixes, query[0], PREFIX_WORDS), HIDDEN)
    return np.bincount(levels, minlength=HIDDEN + 1)


@_scan
def rescore(
    matrix: Array, labels: Array, levels: Array, query: Array, low: int, high: int, limit: int, heaps: Array
) -> None:
    """As `prefilter.Sieve.rescore`. `levels` goes on for 63 entries past the matrix's last row."""
    rows = np.flatnonzero(((low <= levels) & (levels <= high))[: len(matrix)])
    rows = rows[_distances(matrix[rows], query[0], CHECK_WORDS) <= limit]
    _offer(heaps[0], _distances(matrix[rows], query[0]), labels[rows])


def rows_of_runs(starts: Array, counts: Array) -> Array:
    rows: Array = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return rows


@_over_runs
def closest_in_runs(matrix: Array, queries: Array, starts: Array, counts: Array) -> Array:
    distances = _distances(matrix[rows_of_runs(starts, counts)], queries[0]).tolist()
    runs = pairwise(accumulate(counts.tolist(), initial=0))
    return np.array([min(distances[start:end], default=-1) for start, end in runs], np.int64)


@_over_pairs
def pair_distances(matrix: Array, queries: Array, askers: Array, slots: Array) -> Array:
    found: Array = np.bitwise_count(matrix[slots] ^ queries[askers]).sum(axis=1, dtype=np.int64)
    return found


@_over_runs
def count_bits(matrix: Array, starts: Array, counts: Array) -> Array:
    """For each run of rows together, how many have each bit set."""
    ones: Array = bits.unpack(matrix[rows_of_runs(starts, counts)]).sum(axis=0, dtype=np.int64)
    return ones


@functools.cache
def signs_in_lanes(dimensions: int) -> Array:
    """`projection_signs` as (groups of 8 blocks, 2, block size, 8), with zeros where blocks are fewer."""
    signs = bits.projection_signs(dimensions)
    signs = np.pad(signs, [(0, 0), (0, 0), (0, -signs.shape[2] % 8)])
    return np.ascontiguousarray(signs.reshape(*signs.shape[:2], -1, 8).transpose(2, 0, 1, 3))


def _hadamard(cells: Array) -> Array:
    """Along the first axis."""
    for _ in range(len(cells).bit_length() - 1):
        even, odd = cells[::2], cells[1::2]
        cells = np.concatenate([even + odd, even - odd])
    return cells


@_encoding
def project(vectors: Array, signs: Array, out: Array) -> None:
    """`signs` is from `signs_in_lanes`, and `out` is the signatures, seen as (n, 256) uint32."""
    first, second = np.concatenate(list(signs), axis=-1)
    for vector, signature in zip(vectors, out, strict=True):
        padded = np.pad(vector, (0, len(first) - len(vector)))
        cells = _hadamard(_hadamard(padded[:, None] * first) * second)
        signature[:] = bits.pack(cells.T.reshape(-1)[:BITS] > 0).view(np.uint32)


@_encoding
def bundle_seeds(seeds: Array, offsets: Array, out: Array) -> None:
    steps = np.arange(1, WORDS + 1, dtype=np.uint64) * bits.SPLITMIX_STEP
    for signature, (start, end) in zip(out, pairwise(offsets.tolist()), strict=True):
        run, ones = seeds[start:end], np.zeros(BITS, np.int32)
        run = run if len(run) % 2 else np.append(run, run.sum())
        for first in range(0, len(run), _SEEDS_AT_ONCE):
            mixed = run[first : first + _SEEDS_AT_ONCE, None] + steps
            mixed = (mixed ^ (mixed >> 30)) * bits.SPLITMIX_FIRST
            mixed = (mixed ^ (mixed >> 27)) * bits.SPLITMIX_SECOND
            ones += bits.unpack(mixed ^ (mixed >> 31)).sum(axis=0, dtype=np.uint8)
        signature[:] = bits.pack(2 * ones > len(run))
