"""A timed stimulus, cut into the windows that a memory system is shown."""

import itertools
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.workers.media.clips import AudioClip, VideoClip

TOLERANCE = 1e-6  # for times that are multiples of a step, as floats


class Stimulus(NamedTuple):
    onsets: Sequence[float]  # ascending
    texts: Sequence[str]
    video: VideoClip | None = None
    audio: AudioClip | None = None

    @property
    def modalities(self) -> list[str]:
        parts = {"text": self.texts, "video": self.video, "audio": self.audio}
        return [name for name, part in parts.items() if part]

    @property
    def span(self) -> tuple[float, float]:
        """When its first and its last part begin."""
        ends = [clip.duration_ms / 1000 - 0.001 for clip in (self.video, self.audio) if clip is not None]
        return 0.0 if ends else self.onsets[0], max([*ends, *self.onsets[-1:]])


@dataclass(frozen=True, slots=True)
class StimulusWindow:
    """One time window of a stimulus."""

    start: float  # in seconds from the recording's first sample
    end: float
    text: str  # all that begins in the window; it may be empty
    video: VideoClip | None = None  # only the last step, which no earlier window had
    audio: AudioClip | None = None


class StimulusStream:
    """Windows in order of time. They overlap, and one ends at each sample of the brain's recording."""

    def __init__(
        self, movie: str, stimulus: Stimulus, step_seconds: float, window_seconds: float, until: float
    ) -> None:
        self.movie, self.step_seconds, self.window_seconds = movie, step_seconds, window_seconds
        self._stimulus = stimulus
        first, last = (math.floor(moment / step_seconds + TOLERANCE) for moment in stimulus.span)
        self.ends: Array = step_seconds * np.arange(
            first + 1, min(last + 1, math.floor(until / step_seconds + TOLERANCE)) + 1
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[StimulusWindow]:
        videos, sounds = map(self._steps, (self._stimulus.video, self._stimulus.audio))
        for end, text in zip(self.ends.tolist(), self.texts(), strict=True):
            yield StimulusWindow(max(end - self.window_seconds, 0), end, text, next(videos), next(sounds))

    def texts(self) -> list[str]:
        """Each window's text, without decoding any media."""
        onsets, texts = self._stimulus.onsets, self._stimulus.texts
        return [
            " ".join(texts[bisect_left(onsets, end - self.window_seconds) : bisect_left(onsets, end)])
            for end in (self.ends - TOLERANCE).tolist()
        ]

    def _steps(self, clip: VideoClip | AudioClip | None) -> Iterator[Any]:
        return itertools.chain(
            () if clip is None else clip.windows(self.step_seconds), itertools.repeat(None)
        )


class Recent:
    """What a system has made of the window's text, and of the media of each step within the window.

    A modality that falls silent keeps its last value, as the latest memory of it would.
    """

    def __init__(self, stream: StimulusStream) -> None:
        self._steps = max(round(stream.window_seconds / stream.step_seconds), 1)
        self.by_modality: dict[str, deque[Any]] = {}

    def add(self, modality: str, value: Any) -> None:
        length = 1 if modality == "text" else self._steps
        self.by_modality.setdefault(modality, deque(maxlen=length)).append(value)
