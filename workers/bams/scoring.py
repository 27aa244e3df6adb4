"""From a system's signatures to its score."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from mnemolog.eventlog.errors import BamsError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV
from mnemolog.workers.bams import datasets, statistics
from mnemolog.workers.bams.datasets import Movie
from mnemolog.workers.bams.records import BamsConfig, BamsScore, CorticalNetwork, NetworkScore
from mnemolog.workers.bams.stimulus import TOLERANCE

_LEAST_WINDOWS = 20  # with fewer shifts, no p-value can reach 0.05
_LEAST_PAIRS = 100

ByNetwork = dict[CorticalNetwork, Array]


class Target:
    """A movie's windows, and the brain's response to each."""

    def __init__(self, movie: Movie, config: BamsConfig) -> None:
        self.movie, self.stream = movie, movie.stream(config.window_seconds)
        gaps = np.abs(self.stream.ends - self.stream.ends[:, None])
        self._apart = (gaps >= config.min_gap_seconds - TOLERANCE) & (gaps > 0)
        present, rows = ~np.isnan(movie.responses[0, :, 0]), movie.samples_of(self.stream)
        counts = np.array([np.count_nonzero(present[own]) for own in rows], int)
        self._sampled = counts > 0
        self._pairs = np.triu(self._apart & self._sampled & self._sampled[:, None])
        if len(self.stream) < _LEAST_WINDOWS or self.pairs < _LEAST_PAIRS:
            raise BamsError(
                f"{movie.name} is too short to score: its stimulus and recording share {len(self.stream)} "
                f"windows, with {self.pairs} pairs at least {config.min_gap_seconds:g} s apart"
            )
        sums = np.stack([np.nansum(movie.responses[:, own], axis=1) for own in rows], axis=1)
        self._patterns = sums / np.maximum(counts, 1)[:, None].astype(np.float32)
        self.ceilings = {
            network: statistics.noise_ceiling(*(self._brain(network, half)[self._pairs] for half in (1, 2)))
            for network in (movie.parcels if len(movie.responses) > 1 else ())
        }

    @property
    def pairs(self) -> int:
        return int(np.count_nonzero(self._pairs))

    def correlations(self, system: str, signatures: object) -> ByNetwork:
        """Under every circular shift, starting with none."""
        distances, found = _distances(system, signatures, len(self.stream)), {}
        if not statistics.varies(distances[self._pairs]):
            raise BamsError(
                f"{system} puts all windows of {self.movie.name} equally far apart, so has no score"
            )
        for network in self.movie.parcels:
            if not statistics.varies((brain := self._brain(network))[self._pairs]):
                raise BamsError(f"the parcels of {network} in {self.movie.name} all have the same signal")
            found[network] = statistics.score_and_null(distances, brain, self._apart, self._sampled)
        return found

    def _brain(self, network: CorticalNetwork, group: int = 0) -> Array:
        return statistics.pattern_distances(self._patterns[group][:, self.movie.parcels[network]])


def score(
    targets: Sequence[Target],
    correlations: Sequence[ByNetwork],
    config: BamsConfig,
    version: str,
    now: datetime,
) -> BamsScore:
    """A network's score is the mean over the movies that have it, and the overall one the mean of those."""
    movies = [target.movie for target in targets]
    shifts = statistics.draws([len(target.stream) for target in targets], config.seed)
    drawn: ByNetwork = {}
    networks: dict[CorticalNetwork, NetworkScore] = {}
    for network in datasets.networks_of(config):
        if having := [index for index, movie in enumerate(movies) if network in movie.parcels]:
            drawn[network] = np.mean(
                [correlations[index][network][shifts[index]] for index in having], axis=0
            )
            networks[network] = _summary(drawn[network], [targets[i].ceilings.get(network) for i in having])
    overall = _summary(
        np.mean(list(drawn.values()), axis=0), [one.noise_ceiling for one in networks.values()]
    )
    return BamsScore(
        overall=overall.score,
        p_value=overall.p_value,
        null_interval=overall.null_interval,
        noise_ceiling=overall.noise_ceiling,
        per_network={network: one.score for network, one in networks.items()},
        per_movie={
            movie.name: {network: float(shifted[0]) for network, shifted in own.items()}
            for movie, own in zip(movies, correlations, strict=True)
        },
        networks=networks,
        absent_networks=[network for network in datasets.networks_of(config) if network not in networks],
        ground_truth=datasets.ground_truth(movies),
        tribe_version=datasets.joined([movie.tribe_version for movie in movies]),
        agidb_version=version,
        computed_at=now,
    )


def _summary(scores: Array, ceilings: list[float | None]) -> NetworkScore:
    ceiling = None if None in ceilings else float(np.mean(np.array(ceilings)))
    return NetworkScore(
        float(scores[0]), statistics.p_value(scores), statistics.null_interval(scores), ceiling
    )


def _distances(system: str, signatures: object, windows: int) -> Array:
    """Hamming's between hypervectors, the cosine's between vectors, and the difference between numbers."""
    if isinstance(signatures, Sequence) and signatures and all(isinstance(one, HV) for one in signatures):
        # Between vectors of 1 and -1, the cosine distance is twice the share of bits that differ.
        signatures = 2 * np.stack([bits.unpack(one.bits) for one in signatures]).astype(np.float32) - 1
    try:
        rows = np.asarray(signatures)
    except ValueError:
        rows = np.array(None)
    if rows.dtype.kind not in "fiub" or rows.ndim not in (1, 2) or not np.isfinite(rows).all():
        raise BamsError(f"{system} must return a list of hypervectors, or of finite vectors of one length")
    if len(rows) != windows:
        raise BamsError(f"{system} returned {len(rows)} signatures for {windows} windows")
    rows = rows.reshape(windows, -1).astype(np.float64)
    return np.abs(rows - rows.T) if rows.shape[1] == 1 else statistics.cosine_distances(rows)
