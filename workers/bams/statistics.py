"""Representational similarity: distances between windows, and their correlation under circular shifts."""

import numpy as np

from mnemolog.projections.columns import Array, Mask

_DIAGONALS_AT_ONCE = 256
_NULL_DRAWS = 9_999
_FLAT = 1e-9


def cosine_distances(rows: Array) -> Array:
    """A row of zeros is at distance 1 from all."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit = rows / np.where(lengths > 0, lengths, 1)
    distances: Array = 1 - unit @ unit.T
    return distances


def pattern_distances(patterns: Array) -> Array:
    """1 - Pearson's r between rows."""
    centred = patterns - patterns.mean(axis=1, keepdims=True, dtype=np.float64)
    # Of a constant row only rounding is left, which would count as a pattern.
    return cosine_distances(np.where(np.ptp(patterns, axis=1, keepdims=True) > 0, centred, 0))


def pearson(a: Array, b: Array) -> float:
    """0 if either is constant."""
    return 1 - float(pattern_distances(np.stack([a, b]).astype(np.float64))[0, 1])


def shifted_correlations(system: Array, brain: Array, apart: Mask, sampled: Mask) -> Array:
    """Pearson's r between two matrices of distances, with the system's moved by 0, 1, 2 ... windows.

    A pair counts if it is `apart` both where it came from and where it lands, and the brain was `sampled`
    at both ends. A shift moves each wrapped diagonal along itself, so the six sums that r needs are
    circular cross-correlations, and all n shifts together cost n^2 log n.
    """
    size = len(system)
    counted = apart & sampled & sampled[:, None]
    system, brain = _standardised(system, apart), _standardised(brain, counted)
    rows, spectra = np.arange(size), np.zeros((6, size // 2 + 1), np.complex128)
    for first in range(1, size, _DIAGONALS_AT_ONCE):
        diagonals = rows, (rows + np.arange(first, min(first + _DIAGONALS_AT_ONCE, size))[:, None]) % size
        x = [np.fft.rfft(apart[diagonals] * system[diagonals] ** power).conj() for power in range(3)]
        y = [np.fft.rfft(counted[diagonals] * brain[diagonals] ** power) for power in range(3)]
        for index, (of_x, of_y) in enumerate([(0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)]):
            spectra[index] += (x[of_x] * y[of_y]).sum(axis=0)
    sums = np.fft.irfft(spectra, size)
    mean_x, mean_y, xx, yy, xy = sums[1:] / np.maximum(sums[0], 1)
    variances = np.maximum(xx - mean_x**2, 0) * np.maximum(yy - mean_y**2, 0)
    return np.where(variances > _FLAT, (xy - mean_x * mean_y) / np.sqrt(np.maximum(variances, _FLAT)), 0)


def score_and_null(system: Array, brain: Array, apart: Mask, sampled: Mask) -> Array:
    """Pearson's r, and then what it would be under each shift if the part that time explains stayed put.

    A recording is no circle: its mean distance depends on the time between two windows, and a shift pairs
    that with the wrong times. Whatever tracks the clock would then beat its shifts. So only the rest of the
    brain's distances is correlated with the shifted system.
    """
    counted, rows = apart & sampled & sampled[:, None], np.arange(len(brain))
    gaps = np.abs(rows - rows[:, None])
    sums, counts = (np.bincount(gaps[counted], weights, len(rows)) for weights in (brain[counted], None))
    rest = brain - (sums / np.maximum(counts, 1))[gaps]
    shifted = shifted_correlations(system, rest, apart, sampled) * rest[counted].std() / brain[counted].std()
    scores: Array = pearson(system[counted], brain[counted]) + (shifted - shifted[0])
    return scores


def noise_ceiling(first_half: Array, second_half: Array) -> float:
    """What a perfect model could reach against the mean of both: the root of Spearman-Brown's reliability."""
    r = max(pearson(first_half, second_half), 0)
    return float(np.sqrt(2 * r / (1 + r)))


def draws(sizes: list[int], seed: int) -> Array:
    """A shift for each movie (rows) in each draw of the null. The first draw shifts nothing.

    One movie gets every shift. The small ones carry some of a real effect, which errs on the safe side,
    and only with all of them is every rank equally likely under the null.
    """
    if len(sizes) == 1:
        return np.arange(sizes[0])[None]
    rng = np.random.default_rng(seed)
    return np.stack([np.concatenate([[0], rng.integers(size, size=_NULL_DRAWS)]) for size in sizes])


def p_value(scores: Array) -> float:
    """One-sided, for the first score among all."""
    return float(np.mean(scores >= scores[0] - _FLAT))


def null_interval(scores: Array) -> tuple[float, float]:
    low, high = np.percentile(scores[1:], [2.5, 97.5]).tolist()
    return low, high


def varies(values: Array) -> bool:
    return bool(np.ptp(values) > 1e-6 * np.abs(values).max() + _FLAT)


def _standardised(distances: Array, counted: Mask) -> Array:
    values = distances[counted].astype(np.float64)
    return np.asarray((distances - values.mean()) / (values.std() or 1), np.float64)
