"""A surprise threshold that was fitted to brain data."""

from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np

from mnemolog.eventlog import checks, events, times

_WEAK_CORRELATION = 0.3  # below the usual bound of a medium effect
_WEAK_P_VALUE = 0.05


@dataclass(frozen=True, slots=True)
class BrainCalibration:
    """A surprise threshold fitted to brain data. The fields from `p_value` on are optional."""

    theta_brain: float
    fitted_at: datetime
    calibration_dataset: str  # names the ground truth
    neural_threshold_sigma: float
    pearson_correlation: float  # on the part that was held out
    p_value: float | None = None  # likewise
    fit_correlation: float | None = None  # on the part that it was fitted to, which flatters it
    encoder: str | None = None  # whose surprise scores it is a threshold for; None for any
    tribe_version: str | None = None
    tribe_weights_sha: str | None = None

    def __post_init__(self) -> None:
        checks.fraction(self.theta_brain, "theta_brain")

    def suits(self, encoder: str | None) -> bool:
        """Whether it is a threshold for this encoder's surprise scores."""
        return self.encoder in (None, encoder)

    @property
    def weak(self) -> bool:
        """Whether it did too badly on the part that was held out to be put to use."""
        return self.pearson_correlation < _WEAK_CORRELATION or (self.p_value or 0) >= _WEAK_P_VALUE

    def rescaled(self, surprise: float) -> float:
        """On a scale from 0 to 1 whose middle is `theta_brain`."""
        return float(np.interp(surprise, [0, self.theta_brain, 1], [0, 0.5, 1]))

    def to_event(self) -> events.BrainCalibrated:
        """The event that records this calibration in the log."""
        fields = asdict(self)
        del fields["fitted_at"]  # the envelope has it
        return events.BrainCalibrated(**fields)

    @classmethod
    def from_event(cls, event: events.BrainCalibrated, at: int) -> "BrainCalibration":
        """The calibration that an event recorded at `at`, in microseconds since 1970."""
        return cls(fitted_at=times.to_datetime(at), **asdict(event))
