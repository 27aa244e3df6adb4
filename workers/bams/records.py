"""What a BAMS run takes and gives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import BamsError, InvalidInputError

Folder = str | os.PathLike[str]


class CorticalNetwork(StrEnum):
    """The brain networks that BAMS scores."""

    DefaultMode = "default_mode"
    Visual = "visual"
    Auditory = "auditory"
    Language = "language"
    DorsalAttention = "dorsal_attention"
    Frontoparietal = "frontoparietal"


@dataclass(frozen=True, slots=True)
class BamsConfig:
    """docs/guides/bams.md says what each field does."""

    stimulus_dataset_root: Folder
    movies: Sequence[str] | None = None
    networks: Sequence[CorticalNetwork | str] | None = None
    output_path: Folder | None = None
    window_seconds: float = 6.0
    lag_seconds: float | None = None
    min_gap_seconds: float = 30.0
    use_media: bool = True
    seed: int = 1
    tribe_weights_path: None = None

    def __post_init__(self) -> None:
        if self.tribe_weights_path is not None:
            raise BamsError("Mnemolog does not run TRIBE; save its predictions, and call import_tribe")
        checks.path_of(self.stimulus_dataset_root, "the data set")
        report = None if self.output_path is None else checks.path_of(self.output_path, "the report")
        if report is not None and report.suffix not in (".html", ".json"):
            raise InvalidInputError("the report's file name must end in .html or .json")
        for name in "movies", "networks":
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(checks.items(given, name)))
            if getattr(self, name) == ():
                raise InvalidInputError(f"{name} is empty; leave it out for all")
        for network in self.networks or ():
            checks.member(network, "a network", CorticalNetwork)
        checks.number(self.window_seconds, "window_seconds", 0.001, 3600)
        checks.number(0 if self.lag_seconds is None else self.lag_seconds, "lag_seconds", 0, 60)
        checks.number(self.min_gap_seconds, "min_gap_seconds", 0)
        checks.flag(self.use_media, "use_media")
        checks.integer(self.seed, "seed", 0, 2**63)


@dataclass(frozen=True, slots=True)
class CalibrationDataset:
    """The brain data that `recalibrate` fits the surprise threshold to."""

    path: Folder
    movies: Sequence[str] | None = None
    neural_threshold_sigma: float = 1.5
    lag_seconds: float | None = None
    use_media: bool = True

    def __post_init__(self) -> None:
        checks.number(self.neural_threshold_sigma, "neural_threshold_sigma", 0, 10)
        object.__setattr__(self, "movies", self.as_config().movies)

    def as_config(self) -> BamsConfig:
        """The `BamsConfig` that loads this data."""
        return BamsConfig(self.path, self.movies, lag_seconds=self.lag_seconds, use_media=self.use_media)


@dataclass(frozen=True, slots=True)
class NetworkScore:
    """The BAMS score for one brain network, with its statistics."""

    score: float
    p_value: float
    null_interval: tuple[float, float]  # of the middle 95% of the shifted scores
    noise_ceiling: float | None  # None unless the data set has two halves


@dataclass(frozen=True, slots=True)
class BamsScore:
    """How well one system's signatures align with the brain data, overall and by network."""

    overall: float
    p_value: float
    null_interval: tuple[float, float]
    noise_ceiling: float | None
    per_network: dict[CorticalNetwork, float]
    per_movie: dict[str, dict[CorticalNetwork, float]]
    networks: dict[CorticalNetwork, NetworkScore]  # `per_network`, with its statistics
    absent_networks: list[CorticalNetwork]
    ground_truth: str
    tribe_version: str | None  # None unless the ground truth is TRIBE's prediction
    agidb_version: str  # Mnemolog's
    computed_at: datetime


@dataclass(frozen=True, slots=True)
class BamsReport:
    """The scores of a benchmark run, by system, and what is needed to reproduce them."""

    version: str
    timestamp: datetime
    systems: dict[str, BamsScore]
    reproduction: dict[str, Any]  # the options, the encoder, and each movie's size and digest
