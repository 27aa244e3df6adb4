"""The worker that runs one media encoder, in the engine's process or in a pool's actor."""

import itertools
from collections.abc import Iterator

import numpy as np

from mnemolog.eventlog.errors import ClosedError
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import EncoderConfig
from mnemolog.workers.media.clips import Clip
from mnemolog.workers.media.encoders import MultimodalEncoder

Input = Clip | str | Array  # the last is a latent that the caller computed


class MediaWorker:
    def __init__(self, encoder: MultimodalEncoder) -> None:
        self._encoder = encoder
        self.stopped = False

    def load(self) -> None:
        """Nothing yet: a write needs only the model's identity, and should not wait for torch."""

    def identify(self) -> EncoderConfig:
        return self._encoder.config

    def try_out(self) -> None:
        self._encoder.load()

    def embed(self, input: Input, limit: int | None = None) -> Array:
        """The int8 vector of each window, or of the first `limit`."""
        if isinstance(input, np.ndarray):
            return self._encoder.vectors(input[None])
        if isinstance(input, Clip):
            input.require_whole()
        latents = itertools.islice(self._encoder.latents(input), limit)
        return np.concatenate(
            [self._encoder.vectors(latent[None]) for latent in self._until_stopped(latents)]
        )

    def _until_stopped(self, latents: Iterator[Array]) -> Iterator[Array]:
        for latent in latents:
            if self.stopped:
                raise ClosedError("the store was closed while the media was being encoded")
            yield latent
