"""Fitting the surprise threshold to neural surprise, on the first half of each movie."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from mnemolog.eventlog.errors import CalibrationError
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.mind.calibration import BrainCalibration
from mnemolog.workers.bams import datasets, statistics
from mnemolog.workers.bams.datasets import Movie
from mnemolog.workers.bams.records import CorticalNetwork

ASSOCIATIVE = (
    CorticalNetwork.DefaultMode,
    CorticalNetwork.Language,
    CorticalNetwork.DorsalAttention,
    CorticalNetwork.Frontoparietal,
)
_REACH = 5  # samples on either side
_THRESHOLDS = np.arange(1, 100) / 100
_LEAST_SAMPLES = 20


class _Part(NamedTuple):
    surprise: Array  # the memory's
    neural: Array


def neural_surprise(movie: Movie) -> Array:
    """Each sample's distance from the mean of those around it. NaN where one of them is missing."""
    columns = [movie.parcels[network] for network in ASSOCIATIVE if network in movie.parcels]
    if not columns:
        raise CalibrationError(f"{movie.name} has none of the associative networks: {', '.join(ASSOCIATIVE)}")
    rows = movie.responses[0][:, np.concatenate(columns)]
    padded = np.pad(rows, ((_REACH, _REACH), (0, 0)), constant_values=np.nan)
    around = sum(padded[start : start + len(rows)] for start in range(2 * _REACH + 1) if start != _REACH)
    distances: Array = np.linalg.norm(rows - around / (2 * _REACH), axis=1)
    return distances


def fit(
    movies: Sequence[Movie], surprises: Sequence[Array], sigma: float, encoder: str, now: datetime
) -> BrainCalibration:
    """`surprises` has the memory's score for each step of each movie, or NaN where nothing was shown."""
    halves = [_halves(movie, surprise, sigma) for movie, surprise in zip(movies, surprises, strict=True)]
    fitted, held_out = (
        _Part(*map(np.concatenate, zip(*own, strict=True))) for own in zip(*halves, strict=True)
    )
    if not statistics.varies(fitted.neural):
        raise CalibrationError(f"no sample's neural surprise is {sigma:g} standard deviations above the mean")
    candidates = [theta for theta in _THRESHOLDS if statistics.varies(_passing(fitted, theta))]
    if not candidates:
        raise CalibrationError("the memory finds every frame as surprising as the next, so no threshold fits")
    fits = np.array([statistics.pearson(_passing(fitted, theta), fitted.neural) for theta in candidates])
    best = np.flatnonzero(fits >= fits.max() - 1e-12)
    theta = float(candidates[best[len(best) // 2]])  # the middle of a run of equals leaves the most margin
    passing = _passing(held_out, theta)
    shifted = np.array(
        [statistics.pearson(np.roll(passing, by), held_out.neural) for by in range(len(passing))]
    )
    return BrainCalibration(
        theta_brain=theta,
        fitted_at=now,
        calibration_dataset=datasets.ground_truth(list(movies)),
        neural_threshold_sigma=float(sigma),
        pearson_correlation=float(shifted[0]),
        p_value=statistics.p_value(shifted),
        fit_correlation=float(fits.max()),
        encoder=encoder,
        tribe_version=datasets.joined([movie.tribe_version for movie in movies]),
        tribe_weights_sha=datasets.joined([movie.tribe_weights_sha for movie in movies]),
    )


def _passing(part: _Part, theta: float) -> Array:
    return (part.surprise >= theta).astype(np.float64)


def _halves(movie: Movie, surprise: Array, sigma: float) -> tuple[_Part, _Part]:
    """Their `neural` is 1 where the brain is surprised, by the first half's mean and spread."""
    neural = neural_surprise(movie)[[rows.start for rows in movie.samples_of(movie.stream(movie.tr))]]
    usable: Mask = ~np.isnan(surprise) & ~np.isnan(neural)
    # No sample of the recording enters both halves' sliding means.
    from_middle = np.arange(len(neural)) - len(neural) // 2
    first, second = usable & (from_middle < -_REACH), usable & (from_middle >= _REACH)
    if (least := min(np.count_nonzero(first), np.count_nonzero(second))) < _LEAST_SAMPLES:
        raise CalibrationError(
            f"{movie.name} is too short: each half needs {_LEAST_SAMPLES} samples with input, not {least}"
        )
    surprised = (neural > neural[first].mean() + sigma * neural[first].std()).astype(np.float64)
    return _Part(surprise[first], surprised[first]), _Part(surprise[second], surprised[second])
