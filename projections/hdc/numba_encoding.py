"""The compiled forms of the `loops` that make signatures."""

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import (
    SPLITMIX_FIRST,
    SPLITMIX_SECOND,
    SPLITMIX_STEP,
    WORDS,
)
from mnemolog.projections.hdc.lanes import (
    LANES,
    Lanes,
    add_ints,
    aligned_vectors,
    compiled,
    inlined,
    lane,
    load,
    multiply_ints,
    spread,
    store,
    subtract_ints,
    three_stages,
)

_SIDE_BY_SIDE = 2 * LANES  # blocks of a projection, each in one 32-bit lane
_SIGN_BITS = np.uint64(0x8000000080000000)


@inlined
def _sum_and_difference(a: Lanes, b: Lanes, _gap: int) -> tuple[Lanes, Lanes]:
    return add_ints(a, b), subtract_ints(a, b)


_hadamard_stages = three_stages(_sum_and_difference)


@inlined
def _hadamard(cells: Array, size: int) -> None:
    gap = 1
    while 8 * gap <= size:
        _hadamard_stages(cells, 0, size, gap)
        gap *= 8
    while gap < size:
        for group in range(0, size, 2 * gap):
            for at in range(LANES * group, LANES * (group + gap), LANES):
                low, high = _sum_and_difference(load(cells, at), load(cells, at + LANES * gap), gap)
                store(cells, at, low)
                store(cells, at + LANES * gap, high)
        gap *= 2


@compiled
def project(vectors: Array, signs: Array, out: Array) -> None:
    groups, _, size, _ = signs.shape
    cells = aligned_vectors(size)
    for row in range(len(vectors)):
        for group in range(groups):
            first = 2 * group * size * _SIDE_BY_SIDE
            for cell in range(size):
                value = np.uint64(np.uint32(vectors[row, cell] if cell < vectors.shape[1] else 0))
                twice = spread(value << np.uint64(32) | value)
                store(cells, LANES * cell, multiply_ints(twice, load(signs, first + _SIDE_BY_SIDE * cell)))
            _hadamard(cells, size)
            for cell in range(size):
                second = load(signs, first + _SIDE_BY_SIDE * (size + cell))
                store(cells, LANES * cell, multiply_ints(load(cells, LANES * cell), second))
            _hadamard(cells, size)
            for half in range(size // 32):
                bits = spread(0)
                for cell in range(32):
                    positive = subtract_ints(spread(0), load(cells, LANES * (32 * half + cell))) & spread(
                        _SIGN_BITS
                    )
                    bits = (bits >> spread(1)) | positive
                for block in range(min(_SIDE_BY_SIDE, 64 * WORDS // size)):
                    at = (_SIDE_BY_SIDE * group + block) * (size // 32) + half
                    out[row, at] = lane(bits, block // 2) >> np.uint64(block % 2 * 32)


@inlined
def _add_to_counters(planes: Array, depth: int, carry: Array) -> None:
    for plane in range(depth):
        for word in range(WORDS):
            held = planes[plane, word]
            planes[plane, word] = held ^ carry[word]
            carry[word] &= held


@compiled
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
