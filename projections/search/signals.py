"""What an episode's own words and meaning say about a cue, on a common scale."""

import math
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Mask
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.loops import rows_of_runs
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.gists import Gists
from mnemolog.projections.search.keywords import K1, B, KeywordIndex

_CENTRE_FROM_ROWS = 32  # fewer have no common theme to speak of
_CENTRE_ROWS = 256

# What a few episodes can't tell about the spread of scores is filled in from typical values.
_PRIOR_ROWS = 16
_PRIOR_SIZE_VARIANCE = 0.1  # of the logarithm of length


class Likenesses(NamedTuple):
    """The similarity of each row's best chunk to the cue; NaN where the row is not encoded yet."""

    cosines: Array
    centred: Array


class CueMeaning(NamedTuple):
    signature: bits.Words
    to_chunks: Array | None  # its cosine to each allowed chunk, by slot, if that is known already


class CueWords(NamedTuple):
    """Where a cue's terms occur, and the statistics of the allowed rows."""

    offsets: Array  # of each term's postings
    postings: Array
    counts: Array
    rarity: Array
    mean_length: float
    lengths: Array


def by_meaning(gists: Gists, cue: CueMeaning, rows: Array, sampled: Array, centring: float) -> Likenesses:
    """The turns of one chat all resemble each other and any cue about it, so that direction is taken off."""
    signature, to_chunks = cue
    if len(sampled) >= _CENTRE_FROM_ROWS:
        counts, starts = gists.chunk_counts[rows], gists.starts[rows]
        voters = sampled[counts[sampled] > 0]
        if len(voters) >= _CENTRE_FROM_ROWS:
            strength = centring * len(voters) / (len(voters) + _PRIOR_ROWS)
            voters = voters[:: len(voters) // _CENTRE_ROWS | 1]
            ones = gists.table.count_bits(starts[voters], np.ones(len(voters), counts.dtype))
            centre = bits.pack(2 * ones > len(voters))
            slots = rows_of_runs(starts, counts)
            each = np.ones(len(slots), counts.dtype)
            to_centre = bits.cosine(gists.table.closest_in_runs(centre, slots, each))
            if to_chunks is None:
                to_cue = bits.cosine(gists.table.closest_in_runs(signature, slots, each))
            else:
                to_cue = to_chunks[slots]
            shared = float(bits.cosine(int(np.bitwise_count(signature ^ centre).sum())))
            return Likenesses(*_best_chunks(to_cue, to_centre, counts, shared, strength))
    if to_chunks is None:
        cosines = gists.cosines(signature, rows)
    else:
        cosines = _best_in_runs(to_chunks, gists.starts, gists.chunk_counts, rows)
    return Likenesses(cosines, cosines)


@kernel
def _best_in_runs(to_chunks: Array, starts: Array, counts: Array, rows: Array) -> Array:
    cosines = np.full(len(rows), np.nan)
    for index, row in enumerate(rows):
        for slot in range(starts[row], starts[row] + counts[row]):
            cosines[index] = np.fmax(cosines[index], to_chunks[slot])
    return cosines


@kernel
def _best_chunks(
    to_cue: Array, to_centre: Array, counts: Array, shared: float, strength: float
) -> tuple[Array, Array]:
    cosines, centred = np.full(len(counts), np.nan), np.full(len(counts), np.nan)
    chunk = 0
    for index, count in enumerate(counts):
        for _ in range(count):
            cosine, common = to_cue[chunk], to_centre[chunk]
            rest = (cosine - strength * shared * common) / np.sqrt(1 - strength * (common * common))
            cosines[index], centred[index] = np.fmax(cosines[index], cosine), np.fmax(centred[index], rest)
            chunk += 1
    return cosines, centred


def coverage(keywords: KeywordIndex, terms: list[int], allowed: Mask, rows: Array) -> Array:
    """Each row's share of the terms, weighted by their rarity."""
    return _coverage(
        *keywords.occurrences(terms, allowed), int(np.count_nonzero(allowed)), keywords.lengths, rows
    )


@kernel
def _coverage(
    offsets: Array, postings: Array, counts: Array, documents: int, lengths: Array, rows: Array
) -> Array:
    rarity, mean_length = word_statistics(offsets, documents, lengths, rows)
    words = CueWords(offsets, postings, counts, rarity, mean_length, lengths)
    return by_words(words, rows, np.zeros((len(rows), 0), np.int64), 0.0)[1]


def word_statistics(offsets: Array, documents: int, lengths: Array, sample: Array) -> tuple[Array, float]:
    """Each term's rarity, and the mean length of the sampled rows."""
    rarity, total = np.empty(len(offsets) - 1), 0
    for term in range(len(rarity)):
        frequency = offsets[term + 1] - offsets[term]
        rarity[term] = math.log1p((documents - frequency + 0.5) / (frequency + 0.5))
    for row in sample:
        total += lengths[row]
    return rarity, total / len(sample)


def by_words(words: CueWords, rows: Array, around: Array, borrowed: float) -> tuple[Array, Array]:
    """Each row's BM25 score, with the words that it borrows, and its own share of the cue's rarity."""
    offsets, postings, counts, rarity, mean_length, lengths = words
    bm25, coverage, weights = np.zeros(len(rows)), np.zeros(len(rows)), np.empty(len(rows))
    total = 0.0
    for one in rarity:
        total += one
    for term in range(len(rarity)):
        at, end = offsets[term], offsets[term + 1]
        if at == end:
            continue
        for index, row in enumerate(rows):
            stride = 1 << 12 if end - at > 16 * len(rows) else 1
            while stride:
                while at + stride <= end and postings[at + stride - 1] < row:
                    at += stride
                stride >>= 3
            weights[index] = 0
            if at < end and postings[at] == row:
                damping = K1 * (1 - B + B * lengths[row] / mean_length)
                weights[index] = counts[at] * (K1 + 1) / (counts[at] + damping)
                coverage[index] += rarity[term] / total
        for index in range(len(rows)):
            weight = weights[index]
            for place in range(around.shape[1]):
                if around[index, place] != ABSENT:
                    weight = max(weight, borrowed * weights[around[index, place]])
            bm25[index] += rarity[term] * weight
    return bm25, coverage


def standardised(
    values: Array, sizes: Array, sampled: Array, prior_spread: float, least_spread: float, by_size: float
) -> Array:
    """Z-scores against the sampled values of like size. NaN, for not encoded yet, counts as average.

    A long text has more chances to resemble any cue, so what length alone explains is taken off.
    """
    count, mean, mean_size, squares, size_squares, products = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in sampled:
        value = values[index]
        if not np.isnan(value):
            count += 1
            step, size_step = value - mean, sizes[index] - mean_size
            mean, mean_size = mean + step / count, mean_size + size_step / count
            squares += step * (value - mean)
            size_squares += size_step * (sizes[index] - mean_size)
            products += step * (sizes[index] - mean_size)
    # Where lengths hardly differ, or rows are few, a slope would only describe the true matches.
    slope = by_size * products / (size_squares + (_PRIOR_ROWS + count) * _PRIOR_SIZE_VARIANCE + _PRIOR_ROWS)
    residue = squares - 2 * slope * products + slope * slope * size_squares
    spread = np.sqrt(
        (residue + _PRIOR_ROWS * (prior_spread * prior_spread)) / (count + _PRIOR_ROWS)
        + least_spread * least_spread
    )
    scores = np.zeros(len(values))
    for index, value in enumerate(values):
        if count and not np.isnan(value):
            scores[index] = (value - mean - slope * (sizes[index] - mean_size)) / spread
    return scores
