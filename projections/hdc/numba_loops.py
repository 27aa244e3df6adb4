"""The CPU's inner loops. They index 2-D arrays, the form in which LLVM finds the vector popcount."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import (
    PREFIX_WORDS,
    SPLITMIX_FIRST,
    SPLITMIX_SECOND,
    SPLITMIX_STEP,
    WORDS,
)
from mnemolog.projections.hdc.kernels import LABEL_BITS

NO_KEY = np.iinfo(np.int64).max
_BLOCK_ROWS = 4  # of each quarter: 16 KB, which stay in the L1 cache while a batch of queries passes

F = TypeVar("F", bound=Callable[..., Any])


def _compiled(function: F) -> F:
    return cast(F, njit(nogil=True, cache=True)(function))


def _inlined(function: F) -> F:
    return cast(F, njit(inline="always")(function))


def _popcount_signature(_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


_popcount = intrinsic(_popcount_signature)


@_inlined
def _distance(matrix: Array, row: int, queries: Array, query: int, words: int) -> int:
    total = 0
    for word in range(words):
        total += _popcount(matrix[row, word] ^ queries[query, word])
    return total


@_compiled
def _replace_worst(heaps: Array, query: int, key: int) -> None:
    size = heaps.shape[1]
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and heaps[query, child + 1] > heaps[query, child]:
            child += 1
        if heaps[query, child] <= key:
            break
        heaps[query, parent] = heaps[query, child]
        parent = child
    heaps[query, parent] = key


@_inlined
def _four_distances(
    matrix: Array, row: int, gap: int, queries: Array, query: int, words: int
) -> tuple[int, int, int, int]:
    a = b = c = d = 0
    for word in range(words):
        cue = queries[query, word]
        a += _popcount(matrix[row, word] ^ cue)
        b += _popcount(matrix[row + gap, word] ^ cue)
        c += _popcount(matrix[row + 2 * gap, word] ^ cue)
        d += _popcount(matrix[row + 3 * gap, word] ^ cue)
    return a, b, c, d


@_compiled
def _offer(heaps: Array, query: int, distance: int, label: int, allowed: Array) -> None:
    key = (distance << LABEL_BITS) | label
    if key < heaps[query, 0] and (len(allowed) == 0 or allowed[label]):
        _replace_worst(heaps, query, key)


@_inlined
def _scan(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array, words: int) -> None:
    # The four quarters are read side by side: one stream leaves a third of a core's bandwidth unused.
    gap = len(matrix) // 4
    for block in range(0, gap, _BLOCK_ROWS):
        for query in range(len(queries)):
            worst = heaps[query, 0] >> LABEL_BITS
            for row in range(block, min(block + _BLOCK_ROWS, gap)):
                distances = _four_distances(matrix, row, gap, queries, query, words)
                if min(distances) <= worst:
                    for quarter in range(4):
                        _offer(heaps, query, distances[quarter], labels[row + quarter * gap], allowed)
                    worst = heaps[query, 0] >> LABEL_BITS
    for row in range(4 * gap, len(matrix)):
        for query in range(len(queries)):
            _offer(heaps, query, _distance(matrix, row, queries, query, words), labels[row], allowed)


@_compiled
def scan_whole(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    """Keep the least keys of each query in its max-heap. An empty `allowed` allows all."""
    _scan(matrix, labels, allowed, queries, heaps, WORDS)


@_compiled
def scan_prefixes(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    _scan(matrix, labels, allowed, queries, heaps, PREFIX_WORDS)


@_compiled
def closest_in_runs(matrix: Array, queries: Array, starts: Array, counts: Array) -> Array:
    closest = np.full(len(starts), -1, np.int64)
    for run in range(len(starts)):
        for row in range(starts[run], starts[run] + counts[run]):
            distance = _distance(matrix, row, queries, 0, WORDS)
            if closest[run] < 0 or distance < closest[run]:
                closest[run] = distance
    return closest


@_compiled
def count_bits(matrix: Array, starts: Array, counts: Array, ones: Array) -> None:
    for run in range(len(starts)):
        for row in range(starts[run], starts[run] + counts[run]):
            for word in range(WORDS):
                for bit in range(64):
                    ones[64 * word + bit] += np.int64(matrix[row, word] >> np.uint64(bit)) & 1


@_inlined
def _hadamard(cells: Array, blocks: int) -> None:
    # The blocks are interleaved, so even the first butterflies work on whole vector registers.
    half = blocks
    while half < len(cells):
        for start in range(0, len(cells), 2 * half):
            low, high = cells[start : start + half], cells[start + half : start + 2 * half]
            for index in range(half):
                low[index], high[index] = low[index] + high[index], low[index] - high[index]
        half *= 2


@_compiled
def project(vectors: Array, signs: Array, out: Array) -> None:
    _, size, blocks = signs.shape
    grid = np.empty((size, blocks), np.int32)
    cells, second_signs = grid.reshape(-1), signs[1].reshape(-1)
    words = np.empty(blocks, np.uint64)
    for row in range(len(vectors)):
        for cell in range(size):
            value = np.int32(vectors[row, cell]) if cell < vectors.shape[1] else np.int32(0)
            for block in range(blocks):
                grid[cell, block] = value * signs[0, cell, block]
        _hadamard(cells, blocks)
        for cell in range(len(cells)):
            cells[cell] *= second_signs[cell]
        _hadamard(cells, blocks)
        for word in range(size // 64):
            words[:] = 0
            for bit in range(64):
                for block in range(blocks):
                    words[block] |= np.uint64(grid[64 * word + bit, block] > 0) << np.uint64(bit)
            for block in range(blocks):
                out[row, block * (size // 64) + word] = words[block]


@_inlined
def _add_to_counters(planes: Array, depth: int, carry: Array) -> None:
    for plane in range(depth):
        for word in range(WORDS):
            held = planes[plane, word]
            planes[plane, word] = held ^ carry[word]
            carry[word] &= held


@_compiled
def bundle_seeds(seeds: Array, offsets: Array, out: Array) -> None:
    # 8,192 counters are held as bit planes. Each starts at the value from which a majority just
    # carries into the top plane.
    planes = np.empty((64, WORDS), np.uint64)
    carry = np.empty(WORDS, np.uint64)
    for run in range(len(offsets) - 1):
        count = offsets[run + 1] - offsets[run]
        needed = count // 2 + 1
        top = 0
        while (1 << top) < needed:
            top += 1
        for plane in range(top + 1):
            planes[plane] = ~np.uint64(0) if ((1 << top) - needed) >> plane & 1 else np.uint64(0)
        total = np.uint64(0)
        for index in range(offsets[run], offsets[run] + (count | 1)):
            seed = seeds[index] if index < offsets[run + 1] else total
            total += seed
            for word in range(WORDS):
                mixed = seed + np.uint64(word + 1) * SPLITMIX_STEP
                mixed = (mixed ^ (mixed >> np.uint64(30))) * SPLITMIX_FIRST
                mixed = (mixed ^ (mixed >> np.uint64(27))) * SPLITMIX_SECOND
                carry[word] = mixed ^ (mixed >> np.uint64(31))
            _add_to_counters(planes, top + 1, carry)
        for word in range(WORDS):
            out[run, word] = planes[top, word]
