"""The fused score of each candidate episode.

Signature similarity and BM25 are put on one scale by the scope's own mean and spread. Then a turn
gains from its conversation: an answer often shares no word with the cue while its question does.
Every statistic is taken over the allowed rows, in their order, so the result is that of a scope which
holds nothing else.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Mask, present
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.jit import kernel
from mnemolog.projections.scope import Scope

SCORE_ALL_UP_TO = 4096  # past this many rows, only a shortlist is scored
_SHORTLIST = 400
_SAMPLE = 1024

# What a few episodes can't tell about the spread of scores is filled in from typical values.
_PRIOR_ROWS = 16
_PRIOR_SIZE_VARIANCE = 0.1  # of the logarithm of length
_PRIOR_COSINE_SPREAD = 0.12
_PRIOR_BM25_SPREAD = 1.0

# How far a turn moves towards a better one that lies one or two places before, or after it. All are
# below 1, so that context never lifts a turn above the one it borrows from.
_NEIGHBOUR_PULL = np.array([[0.5, 0.3], [0.4, 0.3]])
_REACH = _NEIGHBOUR_PULL.shape[1]
_CONVERSATION_PULL = 0.25
_GIST_SHARE = 0.55
_SPEAKER_BONUS = 0.2  # as a share of the best score


class Ranking(NamedTuple):
    """Parallel arrays over the candidates, which are in ascending order of row."""

    rows: Array
    scores: Array
    cosines: Array  # NaN where the episode is not encoded yet
    coverage: Array
    unit: float  # the best score before any bonus; bonuses are shares of it


def rank(
    scope: Scope, cue: Callable[[], Words], cue_terms: list[int], allowed: Mask, k: int, also: Array
) -> Ranking:
    """Score the allowed rows, or a shortlist of them that includes the rows in `also`.

    The cue's signature is asked for last, since a model may still be working on it.
    """
    index = scope.index
    keywords, lengths = index.keywords.score(cue_terms, allowed), index.keywords.lengths
    rows = sampled = population = allowed.nonzero()[0]
    if len(population) > max(SCORE_ALL_UP_TO, 4 * k):
        rows = _shortlist(scope, cue(), keywords.bm25, allowed, max(_SHORTLIST, 2 * k), also)
        sampled = population[:: len(population) // _SAMPLE].copy()
    bm25 = keywords.bm25[rows]
    by_words = _standardised(bm25, rows, keywords.bm25[population], population, lengths, _PRIOR_BM25_SPREAD)
    around = index.threads.around(rows, allowed, _REACH)
    named = np.array(index.speakers_named(cue_terms), np.int64)

    signature = cue()
    cosines = scope.gists.cosines(signature, rows)
    sample = cosines if sampled is rows else scope.gists.cosines(signature, sampled)
    by_gist = _standardised(cosines, rows, sample, sampled, lengths, _PRIOR_COSINE_SPREAD)
    speakers = scope.episodes.speakers.codes
    scores, unit = _fused(by_gist, by_words, rows, around, index.threads.of_row, speakers, named)
    return Ranking(rows, scores, cosines, keywords.coverage[rows], unit)


def _shortlist(scope: Scope, cue: Words, bm25: Array, allowed: Mask, size: int, also: Array) -> Array:
    by_gist = scope.gists.table.nearest(cue[None], size, allowed, prefix=True).labels[0]
    by_words = np.flatnonzero(bm25)
    if len(by_words) > size:
        values = bm25[by_words]
        cut = np.partition(values, -size)[-size]
        by_words = np.concatenate([by_words[values > cut], by_words[values == cut][::-1]])[:size]
    newest = np.flatnonzero(allowed)[-size:]  # so that there are k even if nothing is encoded yet
    seeds = np.unique(np.concatenate([by_gist, by_words, also, newest]))
    return present(np.union1d(seeds, scope.index.threads.around(seeds, allowed, _REACH)))


@kernel
def _standardised(
    values: Array, rows: Array, sample: Array, sampled: Array, lengths: Array, prior_spread: float
) -> Array:
    """Z-scores against the sample's texts of like length. NaN, for not encoded yet, counts as average.

    A long text has more chances to resemble any cue, so what length alone explains is taken off.
    """
    count, mean, mean_size, squares, size_squares, products = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(len(sample)):
        if not np.isnan(sample[index]):
            value, size = np.float64(sample[index]), np.log1p(np.float64(lengths[sampled[index]]))
            count += 1
            step, size_step = value - mean, size - mean_size
            mean, mean_size = mean + step / count, mean_size + size_step / count
            squares += step * (value - mean)
            size_squares += size_step * (size - mean_size)
            products += step * (size - mean_size)
    # Where lengths hardly differ, or rows are few, a slope would only describe the true matches.
    slope = max(products, 0.0) / (size_squares + (_PRIOR_ROWS + count) * _PRIOR_SIZE_VARIANCE + _PRIOR_ROWS)
    residue = squares - 2 * slope * products + slope**2 * size_squares
    spread = np.sqrt((residue + _PRIOR_ROWS * prior_spread**2) / (count + _PRIOR_ROWS))
    scores = np.zeros(len(values))
    for index in range(len(values)):
        if count and not np.isnan(values[index]):
            size = np.log1p(np.float64(lengths[rows[index]]))
            scores[index] = (values[index] - mean - slope * (size - mean_size)) / spread
    return scores


@kernel
def _fused(
    by_gist: Array, by_words: Array, rows: Array, around: Array, threads: Array, speakers: Array, named: Array
) -> tuple[Array, float]:
    scores = _GIST_SHARE * by_gist + (1 - _GIST_SHARE) * by_words
    unit = max(scores.max(), 0.0)
    best = {threads[rows[0]]: scores[0]}
    for index in range(len(rows)):
        thread = threads[rows[index]]
        best[thread] = max(best[thread], scores[index]) if thread in best else scores[index]
    pulled = np.empty(len(rows))
    for index in range(len(rows)):
        lift = 0.0
        for side in range(2):
            for step in range(_REACH):
                other = np.searchsorted(rows, around[index, side, step])
                if other < len(rows) and rows[other] == around[index, side, step]:
                    lift = max(lift, _NEIGHBOUR_PULL[side, step] * (scores[other] - max(scores[index], 0.0)))
        lifted = scores[index] + lift
        pulled[index] = lifted + _CONVERSATION_PULL * (best[threads[rows[index]]] - lifted)
        if speakers[rows[index]] in named:
            pulled[index] += _SPEAKER_BONUS * unit
    return pulled, unit
