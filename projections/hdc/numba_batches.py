"""The exact scan for many queries at once, which does a fraction of the work of comparing each pair.

256 rows at a time are transposed, so that one vector, a plane, holds the same bit of all of them. A
distance is |row| + |query| - 2 |row & query|, and the last term is the sum of the planes where the
query has a 1, for all 256 rows at once, held as bit planes too.

Queries share that summing in groups of six (Liberty and Zucker's mailman algorithm). The six bits that
they have at a place put it in one of 64 classes. Each class's planes are summed once, with carry-save
adders, and a query's sum is that of the 32 classes where it has a 1.

The sums only tell which rows can enter a query's heap. Those few are then compared in the ordinary way.
"""

from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import BITS, WORDS
from mnemolog.projections.hdc.lanes import (
    LANES,
    LINE_WORDS,
    Lanes,
    add_three,
    aligned_vectors,
    compiled,
    has_vector_popcount,
    inlined,
    lane,
    load,
    lowest_bit,
    popcount,
    prefetch,
    spread,
    store,
    three_stages,
    transposed,
)
from mnemolog.projections.hdc.numba_scans import admits, distance, offer
from mnemolog.projections.hdc.tables import LABEL_BITS

MIN_QUERIES = 24 if has_vector_popcount() else 7  # from which transposing the rows pays
BLOCK_ROWS = 64 * LANES
_GROUP = 6
_CLASSES = 1 << _GROUP
_DEPTH = BITS.bit_length()  # planes in a sum
_SUM_WORDS = _DEPTH * LANES
_AT_ONCE = 16  # planes that go through one tree of adders
_STRIDE = 66  # vectors from one word's 64 planes to the next's: a power of two would thrash the cache
_ZERO_PLANE = 64 * LANES  # lies in the gap
_ALL = ~np.uint64(0)


class Plan(NamedTuple):
    planes: Array  # (groups, places): where each class's planes lie, filled up to whole trees with zeros
    bounds: Array  # (groups, 65): where each class starts in them
    ones: Array  # of each query


def plan(queries: Array) -> Plan:
    return Plan(*_plan(queries))


@compiled
def _plan(queries: Array) -> tuple[Array, Array, Array]:
    groups = -(-len(queries) // _GROUP)
    planes = np.full((groups, BITS + _CLASSES * _AT_ONCE), _ZERO_PLANE, np.uint16)
    bounds, ones = np.zeros((groups, _CLASSES + 1), np.int64), np.zeros(len(queries), np.int64)
    for group in range(groups):
        classes, free = np.zeros(BITS, np.uint8), np.zeros(_CLASSES, np.int64)
        for query in range(_GROUP * group, min(_GROUP * (group + 1), len(queries))):
            for word in range(WORDS):
                ones[query] += popcount(queries[query, word])
                for bit in range(64):
                    classes[64 * word + bit] |= (np.int64(queries[query, word]) >> bit & 1) << query % _GROUP
        for place in range(BITS):
            free[classes[place]] += 1
        for kind in range(_CLASSES):
            bounds[group, kind + 1] = bounds[group, kind] + -(-free[kind] // _AT_ONCE) * _AT_ONCE
            free[kind] = bounds[group, kind]
        for place in range(BITS):
            planes[group, free[classes[place]]] = LANES * (place // 64 * _STRIDE + place % 64)
            free[classes[place]] += 1
    return planes, bounds, ones


@inlined
def _swap_bits(a: Lanes, b: Lanes, gap: int) -> tuple[Lanes, Lanes]:
    shift = spread(gap)
    differing = ((a >> shift) ^ b) & spread(_ALL // np.uint64((1 << gap) + 1))
    return a ^ (differing << shift), b ^ differing


_transposition_stages = three_stages(_swap_bits)


@inlined
def _transpose(matrix: Array, rows: Array, planes: Array) -> None:
    """Bit `i` of lane `j` of each plane comes from `rows[4 * i + j]`."""
    for first in range(0, 64, 2):  # two vectors make a cache line
        for start in range(0, WORDS, LINE_WORDS):
            for ahead in range(LANES * (first + 2), min(LANES * (first + 4), BLOCK_ROWS)):
                prefetch(matrix, rows[ahead] * WORDS + start)
            for bit in range(first, first + 2):
                a, b, c, d = rows[4 * bit], rows[4 * bit + 1], rows[4 * bit + 2], rows[4 * bit + 3]
                for word in range(start, start + LINE_WORDS, LANES):
                    words = transposed(
                        load(matrix, a * WORDS + word),
                        load(matrix, b * WORDS + word),
                        load(matrix, c * WORDS + word),
                        load(matrix, d * WORDS + word),
                    )
                    for index in range(LANES):
                        store(planes, LANES * ((word + index) * _STRIDE + bit), words[index])
    for word in range(WORDS):
        _transposition_stages(planes, word * _STRIDE, 64, 1)
        _transposition_stages(planes, word * _STRIDE, 64, 8)


@inlined
def _add_four(planes: Array, places: Array, at: int, ones: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    a, b = load(planes, places[np.uint64(at)]), load(planes, places[np.uint64(at + 1)])
    first, ones = add_three(ones, a, b)
    c, d = load(planes, places[np.uint64(at + 2)]), load(planes, places[np.uint64(at + 3)])
    second, ones = add_three(ones, c, d)
    carry, twos = add_three(twos, first, second)
    return carry, twos, ones


@inlined
def _sum_planes(planes: Array, places: Array, start: int, end: int, sums: Array, target: int) -> None:
    ones = twos = fours = eights = spread(0)
    for plane in range(4, _DEPTH):
        store(sums, target + LANES * plane, ones)
    top = target + LANES * 4
    for at in range(start, end, _AT_ONCE):
        a, twos, ones = _add_four(planes, places, at, ones, twos)
        b, twos, ones = _add_four(planes, places, at + 4, ones, twos)
        first, fours = add_three(fours, a, b)
        a, twos, ones = _add_four(planes, places, at + 8, ones, twos)
        b, twos, ones = _add_four(planes, places, at + 12, ones, twos)
        second, fours = add_three(fours, a, b)
        carry, eights = add_three(eights, first, second)
        added = at - start + _AT_ONCE
        top += LANES * (added & (added - 1) == 0)  # the sum may need another plane now
        for higher in range(target + LANES * 4, top, LANES):
            held = load(sums, higher)
            store(sums, higher, held ^ carry)
            carry = carry & held
    store(sums, target, ones)
    store(sums, target + LANES, twos)
    store(sums, target + 2 * LANES, fours)
    store(sums, target + 3 * LANES, eights)


@inlined
def _add_sums(sums: Array, target: int, source: int) -> None:
    carry = spread(0)
    for at in range(0, _SUM_WORDS, LANES):
        carry, low = add_three(
            carry, load(sums, _SUM_WORDS * target + at), load(sums, _SUM_WORDS * source + at)
        )
        store(sums, _SUM_WORDS * target + at, low)


@inlined
def _combine(sums: Array, queries: int) -> None:
    """From the classes' sums to query `j`'s in place `2**j`, and that of all planes in place 0."""
    for query in range(queries - 1, -1, -1):
        half = 1 << query
        for kind in range(half):
            _add_sums(sums, kind, half + kind)
            if kind:
                _add_sums(sums, half, half + kind)


@inlined
def _within_reach(sums: Array, shared: int, offset: int) -> Lanes:
    """The rows where |row| + offset - 2 * shared - 1 is negative, in two's complement of 16 bits."""
    zero, every = spread(0), spread(_ALL)
    first_carry = second_carry = bit = zero
    for plane in range(_DEPTH + 2):
        own = load(sums, LANES * plane) if plane < _DEPTH else zero
        twice = load(sums, _SUM_WORDS * shared + LANES * (plane - 1)) if 0 < plane <= _DEPTH else zero
        first_carry, bit = add_three(first_carry, own, spread(-(offset >> plane & 1)))
        second_carry, bit = add_three(second_carry, bit, twice ^ every)
    return bit


@compiled
def scan(
    matrix: Array,
    labels: Array,
    allowed: Array,
    queries: Array,
    heaps: Array,
    places: Array,
    bounds: Array,
    ones: Array,
) -> None:
    """As `scan_whole`. The last three are the queries' `Plan`."""
    planes, sums = aligned_vectors(WORDS * _STRIDE), aligned_vectors(_CLASSES * _DEPTH)
    rows = np.zeros(BLOCK_ROWS, np.int64)
    following = 0
    while following < len(matrix):
        count = 0
        while following < len(matrix) and count < BLOCK_ROWS:
            rows[count] = following
            count += admits(allowed, labels[following])
            following += 1
        _transpose(matrix, rows, planes)
        for group in range(len(places)):
            members, own = min(_GROUP, len(queries) - _GROUP * group), places[group]
            for kind in range(1 << members):
                _sum_planes(
                    planes, own, bounds[group, kind], bounds[group, kind + 1], sums, _SUM_WORDS * kind
                )
            _combine(sums, members)
            for member in range(members):
                query = _GROUP * group + member
                worst = min(heaps[query, 0] >> LABEL_BITS, BITS)
                reached = _within_reach(sums, 1 << member, ones[query] - worst)
                for index in range(LANES):
                    chosen = lane(reached, index)
                    while chosen:
                        at = LANES * lowest_bit(chosen) + index
                        if at < count:
                            row = rows[at]
                            offer(heaps, query, distance(matrix, row, queries, query, 0, WORDS), labels[row])
                        chosen &= chosen - np.uint64(1)
