"""Which rows of a large scope are worth scoring. The choice depends on the allowed rows alone."""

import heapq
from typing import Any

import numpy as np

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.keywords import K1, B
from mnemolog.projections.search.signals import CueWords

_SAMPLE = 512
_BLOCK = 1 << 14  # rows whose scores stay in the cache


def sample_of(allowed: Mask, count: int) -> Array:
    """Evenly spaced allowed rows. The stride is odd, or they might all be one speaker's of two."""
    return _spaced(allowed, count, count // _SAMPLE | 1)


@kernel
def _spaced(allowed: Mask, count: int, stride: int) -> Array:
    rows, flags = np.empty(-(-count // stride), np.int64), allowed.view(np.uint8)
    found = seen = 0
    for start in range(0, len(allowed), 256):
        block, inside = flags[start : start + 256], 0
        for place in range(len(block)):
            inside += int(block[place])
        if seen + inside <= found * stride:
            seen += inside
            continue
        for place in range(len(block)):
            if block[place] and seen == found * stride:
                rows[found] = start + place
                found += 1
            seen += int(block[place])
    return rows


@kernel
def newest(allowed: Mask, count: int) -> Array:
    rows, found, row = np.empty(count, np.int64), 0, len(allowed)
    while found < count and row:
        row -= 1
        rows[found] = row
        found += allowed[row]
    return rows[:found]


@kernel
def best_by_words(words: CueWords, within: Mask, size: int) -> Array:
    """The rows with the highest BM25 scores, the newer among equals. The cost is that of the postings."""
    offsets, postings, counts, rarity, mean_length, lengths = words
    best: list[tuple[Any, Any]] = [(np.float32(0), -1)] * size
    least, scores, ends = np.float32(0), np.zeros(_BLOCK, np.float32), offsets[1:].copy()
    firsts = np.empty_like(ends)
    flat, sloped = np.float32(K1 * (1 - B)), np.float32(K1 * B / mean_length)
    for base in range(len(lengths) // _BLOCK * _BLOCK, -1, -_BLOCK):
        for term in range(len(rarity)):
            firsts[term] = offsets[term] + np.searchsorted(postings[offsets[term] : ends[term]], base)
            weight = np.float32(rarity[term])
            for at in range(firsts[term], ends[term]):
                row, count = np.uint64(postings[at]), np.float32(counts[at])
                damping = flat + sloped * np.float32(lengths[row])
                scores[row % np.uint64(_BLOCK)] += weight * count / (count + damping)
        for term in range(len(rarity)):
            for at in range(ends[term] - 1, firsts[term] - 1, -1):
                slot = np.uint64(postings[at]) % np.uint64(_BLOCK)
                score, scores[slot] = scores[slot], 0
                if score >= least and score > 0 and within[postings[at]]:
                    heapq.heappushpop(best, (score, np.int64(postings[at])))
                    least = best[0][0]
            ends[term] = firsts[term]
    return np.array([row for score, row in best if score > 0], np.int64)


@kernel
def in_periods(times: Array, allowed: Mask, periods: Array) -> Mask:
    """The allowed rows whose time lies in one of the (start, end) periods."""
    inside = np.zeros(len(times), np.bool_)
    for start in range(0, len(times), _BLOCK):
        block, found = times[start : start + _BLOCK], inside[start : start + _BLOCK]
        for period in range(len(periods)):
            first, end = periods[period, 0], periods[period, 1]
            for place in range(len(block)):
                found[place] |= (block[place] >= first) & (block[place] < end)
    return inside & allowed
