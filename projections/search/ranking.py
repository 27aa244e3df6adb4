"""The fused score of each candidate episode.

Signature similarity and BM25 are put on one scale by the scope's own mean and spread. Then a turn
gains from its conversation: an answer often shares no word with the cue while its question does.
Every statistic is taken over the allowed rows, in their order, so the result is that of a scope which
holds nothing else.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Mask, positions, present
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
    cosines: Array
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
    rows = sampled = population = np.flatnonzero(allowed)
    if len(population) > max(SCORE_ALL_UP_TO, 4 * k):
        rows = _shortlist(scope, cue(), keywords.bm25, allowed, max(_SHORTLIST, 2 * k), also)
        sampled = population[:: len(population) // _SAMPLE]
    by_words = _standardised(
        keywords.bm25[rows], lengths[rows], keywords.bm25[population], lengths[population], _PRIOR_BM25_SPREAD
    )
    around = positions(rows, index.threads.around(rows, allowed, _REACH))
    _, threads = np.unique(index.threads.of_row[rows], return_inverse=True)
    named = np.isin(scope.episodes.speakers.codes[rows], index.speakers_named(cue_terms))

    cosines = scope.gists.cosines(cue(), rows)
    sample = cosines if sampled is rows else scope.gists.cosines(cue(), sampled)
    by_gist = _standardised(cosines, lengths[rows], sample, lengths[sampled], _PRIOR_COSINE_SPREAD)
    scores = _GIST_SHARE * by_gist + (1 - _GIST_SHARE) * by_words
    unit = max(float(scores.max()), 0.0)
    scores = _with_context(scores, around, threads, _NEIGHBOUR_PULL) + _SPEAKER_BONUS * unit * named
    return Ranking(rows, scores, np.where(np.isnan(cosines), 0, cosines), keywords.coverage[rows], unit)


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


def _standardised(
    values: Array, lengths: Array, sample: Array, sample_lengths: Array, prior_spread: float
) -> Array:
    """Z-scores against the sample's texts of like length. NaN, for not encoded yet, counts as average.

    A long text has more chances to resemble any cue, so what length alone explains is taken off.
    """
    known = ~np.isnan(sample)
    sample, sizes = sample[known].astype(np.float64), np.log1p(sample_lengths[known], dtype=np.float64)
    if not (count := len(sample)):
        return np.zeros(len(values))
    mean, mean_size = sample.sum() / count, sizes.sum() / count
    sample, sizes = sample - mean, sizes - mean_size
    # Where lengths hardly differ, or rows are few, a slope would only describe the true matches.
    damping = (_PRIOR_ROWS + count) * _PRIOR_SIZE_VARIANCE + _PRIOR_ROWS
    slope = max(float((sample * sizes).sum()), 0) / (np.square(sizes).sum() + damping)
    variance = (np.square(sample - slope * sizes).sum() + _PRIOR_ROWS * prior_spread**2) / (
        count + _PRIOR_ROWS
    )
    scores: Array = (values - mean - slope * (np.log1p(lengths, dtype=np.float64) - mean_size)) / np.sqrt(
        variance
    )
    scores[np.isnan(scores)] = 0
    return scores


@kernel
def _with_context(scores: Array, around: Array, threads: Array, pulls: Array) -> Array:
    best = np.full(len(scores), -np.inf)
    for row in range(len(scores)):
        best[threads[row]] = max(best[threads[row]], scores[row])
    pulled = np.empty(len(scores))
    for row in range(len(scores)):
        lift = 0.0
        for side in range(2):
            for step in range(pulls.shape[1]):
                other = around[row, side, step]
                if other != ABSENT:
                    lift = max(lift, pulls[side, step] * (scores[other] - max(scores[row], 0.0)))
        lifted = scores[row] + lift
        pulled[row] = lifted + _CONVERSATION_PULL * (best[threads[row]] - lifted)
    return pulled
