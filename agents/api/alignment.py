"""Comparing the memory with brain data. A score and a calibration are the whole store's."""

from datetime import datetime
from functools import partial

from mnemolog.actors.config import Config
from mnemolog.actors.requests.alignment import Measure
from mnemolog.api.senses import Sensation, SenseMethods
from mnemolog.eventlog import diagnostics, events, times
from mnemolog.eventlog.errors import BamsError, CalibrationError, InvalidInputError
from mnemolog.projections.mind.calibration import BrainCalibration
from mnemolog.workers.bams import calibration, datasets
from mnemolog.workers.bams.datasets import Movie
from mnemolog.workers.bams.records import BamsConfig, BamsScore, CalibrationDataset, Folder
from mnemolog.workers.bams.scoring import Target

_NO_DATA = "there is no brain data: pass a data set's folder, or open the store with bams_dataset=FOLDER"


class AlignmentMethods(SenseMethods):
    def bams_self_score(self, dataset: BamsConfig | Folder | None = None) -> BamsScore:
        """Replay a data set into an empty memory that has this store's encoders. Only the score is logged."""
        connection = self._client.connection
        connection.require_writable()
        if (given := connection.config.bams_dataset if dataset is None else dataset) is None:
            raise BamsError(_NO_DATA)
        config = given if isinstance(given, BamsConfig) else BamsConfig(given)
        if config.output_path is not None:
            raise InvalidInputError("bams_self_score writes no report; use BamsBenchmark.run_full_suite")
        job = partial(_score, datasets.load(config), config, times.to_datetime(now := connection.now()))
        return self._client.ask(Measure(job), now)

    def recalibrate(self, dataset: CalibrationDataset | Folder | None = None) -> BrainCalibration:
        """Fit the surprise threshold to neural surprise. The gate takes it up unless the fit is `weak`."""
        connection = self._client.connection
        connection.require_writable()
        if (given := connection.config.bams_dataset if dataset is None else dataset) is None:
            raise CalibrationError(_NO_DATA)
        wanted = given if isinstance(given, CalibrationDataset) else CalibrationDataset(given)
        try:
            movies = datasets.load(wanted.as_config())
        except BamsError as error:
            raise CalibrationError(str(error)) from None
        job = partial(_fit, movies, wanted.neural_threshold_sigma, times.to_datetime(now := connection.now()))
        fitted: BrainCalibration = self._client.ask(Measure(job), now)
        if fitted.weak:
            diagnostics.warning(
                "weak_calibration_not_applied",
                r=round(fitted.pearson_correlation, 3),
                p=fitted.p_value and round(fitted.p_value, 3),
            )
        return fitted

    def brain_calibration(self) -> BrainCalibration:
        """The `brain_calibration` option if it is set, or else the store's latest calibration."""
        connection = self._client.connection
        control = connection.control()
        if (fitted := connection.config.brain_calibration or control.calibration) is None:
            raise CalibrationError("the store has no calibration; call recalibrate with a data set")
        if control.encoder is not None and not fitted.suits(control.encoder):
            raise CalibrationError(
                f"the calibration is for the encoder {fitted.encoder!r}, and the store has "
                f"{control.encoder!r}; call recalibrate again"
            )
        return fitted

    def surprise_score_brain_calibrated(self, frame: Sensation) -> float:
        """`surprise_score`, stretched so that the calibration's threshold is 0.5. Nothing is stored."""
        return self.brain_calibration().rescaled(self.surprise_score(frame))


def _score(
    movies: list[Movie], config: BamsConfig, now: datetime, memory: Config, encoder: str
) -> tuple[BamsScore, events.Event]:
    from mnemolog.bams import benchmark, systems  # slow to load, and seldom used

    score = benchmark.score(
        systems.Observing(memory), [Target(movie, config) for movie in movies], config, now
    )
    per_network = {network.value: value for network, value in score.per_network.items()}
    return score, events.BamsScored(score.overall, score.p_value, per_network, score.ground_truth, encoder)


def _fit(
    movies: list[Movie], sigma: float, now: datetime, memory: Config, encoder: str
) -> tuple[BrainCalibration, events.Event]:
    from mnemolog.bams import scratch

    surprises = [scratch.surprises(memory, movie.stream(movie.tr)) for movie in movies]
    fitted = calibration.fit(movies, surprises, sigma, encoder, now)
    return fitted, fitted.to_event()
