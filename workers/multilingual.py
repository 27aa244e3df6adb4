"""The built-in encoder for other languages than English. It runs on torch."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from mnemolog.eventlog.errors import EncoderError
from mnemolog.projections.columns import Array
from mnemolog.workers.media import models
from mnemolog.workers.onnx_encoder import inputs_for, pooled, split_by_tokens

MULTILINGUAL = "multilingual"
_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WINDOW_TOKENS = 128


class MultilingualEncoder:
    """Puts some fifty languages into one space, so that a cue in one finds an episode in another."""

    name = MULTILINGUAL
    huggingface_url = models.HUB + _REPOSITORY
    weight_sha = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
    d_input = 384

    def __init__(self) -> None:
        self._loaded: tuple[models.Network, Any] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return MultilingualEncoder, ()

    def load(self) -> tuple[models.Network, Any]:
        with self._lock:
            if self._loaded is None:
                files = models.find_for_torch(_REPOSITORY)
                if files.weight_sha() != self.weight_sha:
                    raise EncoderError(
                        f"{files.weights[0]} is damaged or has changed; delete it and fetch it again"
                    )
                self._loaded = models.network(files, None), models.tokenizer(files.folder / "tokenizer.json")
            return self._loaded

    def split(self, text: str) -> list[str]:
        return split_by_tokens(text, lambda: self.load()[1])

    def encode(self, texts: Sequence[str]) -> Array:
        # One text to a call, since padding changes the last bits of a vector.
        network, tokenizer = self.load()
        return np.stack([pooled(network(inputs_for(tokenizer, text, _WINDOW_TOKENS))) for text in texts])
