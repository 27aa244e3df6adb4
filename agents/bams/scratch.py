"""A memory for one replay. It is a store of its own, so no stimulus ever enters the caller's log."""

from __future__ import annotations

import contextlib
import math
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mnemolog.actors.config import Config
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import BamsError
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.projections.columns import Array
from mnemolog.workers.bams.stimulus import StimulusStream, StimulusWindow
from mnemolog.workers.media.frames import MultimodalFrame

if TYPE_CHECKING:
    from mnemolog.memory import Memory

_START = 1_700_000_000  # any fixed moment: the same replay must read the same dates from a text


class Scratch:
    """Its clock follows the stimulus."""

    def __init__(self, config: Config, stack: contextlib.ExitStack, **options: Any) -> None:
        from mnemolog.memory import Memory  # whose methods use this module

        self._seconds = 0.0
        own = {"runtime": "local", "ray_address": None, "partitions": 1, "consolidation_workers": 0}
        quiet = {"background": True, "track_access": False, "extractor": "rules", "llm": None}
        config = config.changed(**own, **quiet, **options, clock=lambda: _START + self._seconds)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemolog-bams-"))
        connection = stack.enter_context(
            contextlib.closing(Connection.open(LocalStorage(folder), config, "create"))
        )
        self.memory: Memory = Memory(ScopeClient(connection, "bams"), owns_connection=False)

    def frame(self, window: StimulusWindow) -> MultimodalFrame | None:
        """Moves the clock to the window's end. None if the window is empty."""
        self._seconds = window.end
        shown = window.text or window.video or window.audio
        return MultimodalFrame(window.video, window.audio, window.text or None) if shown else None

    def settle(self) -> None:
        if failed := self.memory.flush():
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
                replay.memory.observe_sensory(frame)
            scores.append(
                math.nan if frame is None else replay.memory.working_state().frames[-1].surprise_score
            )
    return np.array(scores, np.float64)
