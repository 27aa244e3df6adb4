"""A memory for one replay. It is a store of its own, so no stimulus ever enters the caller's log."""

import contextlib
import math
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from mnemolog.actors.config import Config
from mnemolog.api.episodes import EpisodeMethods
from mnemolog.api.media import MediaMethods
from mnemolog.api.recall import RecallMethods
from mnemolog.api.senses import SenseMethods
from mnemolog.api.store import StoreMethods
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import BamsError
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.projections.columns import Array
from mnemolog.workers.bams.stimulus import StimulusStream, StimulusWindow
from mnemolog.workers.media.frames import MultimodalFrame

_START = 1_700_000_000  # any fixed moment: the same replay must read the same dates from a text


class Scratch(EpisodeMethods, MediaMethods, RecallMethods, SenseMethods, StoreMethods):
    """A temporary memory whose clock follows the stimulus."""

    def __init__(self, config: Config, stack: contextlib.ExitStack, **options: Any) -> None:
        self._seconds = 0.0
        own = {"runtime": "local", "ray_address": None, "partitions": 1, "consolidation_workers": 0}
        quiet = {"background": True, "track_access": False, "extractor": "rules", "llm": None}
        config = config.changed(**own, **quiet, **options, clock=lambda: _START + self._seconds)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemolog-bams-"))
        connection = stack.enter_context(
            contextlib.closing(Connection.open(LocalStorage(folder), config, "create"))
        )
        self._client = ScopeClient(connection, "bams")

    def frame(self, window: StimulusWindow) -> MultimodalFrame | None:
        """Moves the clock to the window's end. None if the window is empty."""
        self._seconds = window.end
        shown = window.text or window.video or window.audio
        return MultimodalFrame(window.video, window.audio, window.text or None) if shown else None

    def wait_until_encoded(self) -> None:
        if failed := self.flush():
            raise BamsError(f"the stimulus could not be encoded: {failed[0]}")


@contextlib.contextmanager
def scratch(config: Config, **options: Any) -> Iterator[Scratch]:
    with contextlib.ExitStack() as stack:
        yield Scratch(config, stack, **options)


def surprises(config: Config, stream: StimulusStream) -> Array:
    """The gate's score for each window, given all before it; NaN for an empty one."""
    scores = []
    # With no threshold every frame is kept, so that the scores do not depend on what is being fitted.
    with scratch(config, surprise_threshold=0.0, sensory_buffer_capacity=1) as replay:
        for window in stream:
            if (frame := replay.frame(window)) is not None:
                replay.observe_sensory(frame)
            scores.append(math.nan if frame is None else replay.working_state().frames[-1].surprise_score)
    return np.array(scores, np.float64)
