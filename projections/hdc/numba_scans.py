"""The compiled forms of the `loops` over stored signatures, a row at a time.

Each query has a max-heap of its least keys, which starts full of NO_KEY.
"""

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import PREFIX_WORDS, WORDS
from mnemolog.projections.hdc.lanes import (
    LANES,
    LINE_WORDS,
    Lanes,
    compiled,
    inlined,
    load,
    lowest_bit,
    popcounts,
    prefetch,
    spread,
    store,
    total,
    within,
)
from mnemolog.projections.hdc.prefilter import CHECK_WORDS, HIDDEN
from mnemolog.projections.hdc.tables import LABEL_BITS

_STREAMS = 4  # read side by side: one stream leaves a third of a core's bandwidth unused
_ROWS_AHEAD = 8  # of a random read, which is how long memory takes to answer
_CANDIDATES_AT_ONCE = 1024


@inlined
def _differing(matrix: Array, row: int, queries: Array, query: int, start: int, end: int) -> Lanes:
    counts, stored, cue = spread(0), row * matrix.shape[1], query * WORDS
    for word in range(start, end, LANES):
        counts = counts + popcounts(load(matrix, stored + word) ^ load(queries, cue + word))
    return counts


@inlined
def distance(matrix: Array, row: int, queries: Array, query: int, start: int, end: int) -> int:
    """Over the words from `start` to `end`."""
    found: int = total(_differing(matrix, row, queries, query, start, end))
    return found


@inlined
def _fetch(matrix: Array, row: int, start: int, end: int) -> None:
    for word in range(start, end, LINE_WORDS):
        prefetch(matrix, row * WORDS + word)


@inlined
def admits(allowed: Array, label: int) -> bool:
    return len(allowed) == 0 or allowed[np.uint32(label)]


@inlined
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


@inlined
def offer(heaps: Array, query: int, found: int, label: int) -> None:
    key = (found << LABEL_BITS) | label
    if key < heaps[query, 0]:
        _replace_worst(heaps, query, key)


@inlined
def _scan(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array, words: int) -> None:
    gap = -(-len(matrix) // _STREAMS)
    for step in range(gap):
        for stream in range(_STREAMS):
            row = step + stream * gap
            if row < len(matrix) and admits(allowed, labels[row]):
                for query in range(len(queries)):
                    offer(heaps, query, distance(matrix, row, queries, query, 0, words), labels[row])


@compiled
def scan_whole(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    _scan(matrix, labels, allowed, queries, heaps, WORDS)


@compiled
def scan_prefixes(matrix: Array, labels: Array, allowed: Array, queries: Array, heaps: Array) -> None:
    _scan(matrix, labels, allowed, queries, heaps, PREFIX_WORDS)


@inlined
def _note(row: int, level: int, labels: Array, allowed: Array, levels: Array, histogram: Array) -> None:
    # Unsigned, or numba tests each index for a minus sign.
    noted = np.uint64(level if admits(allowed, labels[np.uint64(row)]) else HIDDEN)
    levels[np.uint64(row)] = noted
    histogram[noted] += 1


@compiled
def measure_prefixes(prefixes: Array, labels: Array, allowed: Array, query: Array, levels: Array) -> Array:
    histogram = np.zeros(HIDDEN + 1, np.int64)
    gap = len(prefixes) // _STREAMS
    for step in range(gap):
        counts = spread(0)  # 16 bits for each stream, so that one sum across the lanes serves all
        for stream in range(_STREAMS):
            own = _differing(prefixes, step + stream * gap, query, 0, 0, PREFIX_WORDS)
            counts = counts + (own << spread(16 * stream))
        packed = total(counts)
        for stream in range(_STREAMS):
            _note(step + stream * gap, packed >> 16 * stream & 0xFFFF, labels, allowed, levels, histogram)
    for row in range(_STREAMS * gap, len(prefixes)):
        _note(row, distance(prefixes, row, query, 0, 0, PREFIX_WORDS), labels, allowed, levels, histogram)
    return histogram


@compiled
def rescore(
    matrix: Array, labels: Array, levels: Array, query: Array, low: int, high: int, limit: int, heaps: Array
) -> None:
    rows, partial = np.empty((2, _CANDIDATES_AT_ONCE + 64), np.int64)
    start = 0
    while start < len(matrix):
        count = 0
        while start < len(matrix) and count < _CANDIDATES_AT_ONCE:
            chosen = within(levels, start, low, high)
            while chosen:
                rows[count] = start + lowest_bit(chosen)
                count += rows[count] < len(matrix)
                chosen &= chosen - np.uint64(1)
            start += 64
        kept = 0
        for index in range(count):
            _fetch(matrix, rows[min(index + 2 * _ROWS_AHEAD, count - 1)], PREFIX_WORDS, CHECK_WORDS)
            row = rows[kept] = rows[index]
            partial[kept] = levels[row] + distance(matrix, row, query, 0, PREFIX_WORDS, CHECK_WORDS)
            kept += partial[kept] <= limit
        for index in range(kept):
            _fetch(matrix, rows[min(index + _ROWS_AHEAD // 2, kept - 1)], CHECK_WORDS, WORDS)
            rest = distance(matrix, rows[index], query, 0, CHECK_WORDS, WORDS)
            offer(heaps, 0, partial[index] + rest, labels[rows[index]])


@compiled
def closest_in_runs(matrix: Array, queries: Array, starts: Array, counts: Array) -> Array:
    closest = np.full(len(starts), -1, np.int64)
    for run in range(len(starts)):
        if run + 2 < len(starts):
            _fetch(matrix, starts[run + 2], 0, WORDS)
        for row in range(starts[run], starts[run] + counts[run]):
            found = distance(matrix, row, queries, 0, 0, WORDS)
            if closest[run] < 0 or found < closest[run]:
                closest[run] = found
    return closest


@compiled
def pair_distances(matrix: Array, queries: Array, askers: Array, slots: Array) -> Array:
    found = np.empty(len(slots), np.int64)
    for pair in range(len(slots)):
        _fetch(matrix, slots[min(pair + 2, len(slots) - 1)], 0, WORDS)
        found[pair] = distance(matrix, slots[pair], queries, askers[pair], 0, WORDS)
    return found


@compiled
def count_bits(matrix: Array, starts: Array, counts: Array) -> Array:
    ones = np.zeros((WORDS, 8, 8), np.int64)  # by word, byte and bit
    tallies = np.zeros((8, WORDS), np.uint64)  # eight counters of a byte each in a word, by bit
    left, held = counts.sum(), 0
    for run in range(len(starts)):
        for row in range(starts[run], starts[run] + counts[run]):
            for bit in range(8):
                for word in range(0, WORDS, LANES):
                    bits = (load(matrix, row * WORDS + word) >> spread(bit)) & spread(0x0101010101010101)
                    store(tallies, bit * WORDS + word, load(tallies, bit * WORDS + word) + bits)
            left, held = left - 1, held + 1
            if held == 255 or not left:
                for word in range(WORDS):
                    for byte in range(8):
                        for bit in range(8):
                            ones[word, byte, bit] += np.uint8(tallies[bit, word] >> np.uint64(8 * byte))
                tallies.fill(0)
                held = 0
    return ones.reshape(-1)
