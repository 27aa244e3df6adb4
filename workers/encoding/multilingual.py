"""The built-in encoder for other languages than English."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from mnemolog.eventlog.errors import EncoderError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.devices import onnx_providers
from mnemolog.workers.encoding.bert import Bert
from mnemolog.workers.encoding.onnx_encoder import pooled, side_by_side, split_by_tokens, token_ids
from mnemolog.workers.media import models

MULTILINGUAL = "multilingual"
_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WINDOW_TOKENS = 128


class MultilingualEncoder:
    """Puts some fifty languages into one space, so that a cue in one finds an episode in another."""

    name = MULTILINGUAL
    huggingface_url = models.HUB + _REPOSITORY
    weight_sha = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
    d_input = 384

    def __init__(self, allow_cuda: bool = True) -> None:
        self._allow_cuda = allow_cuda
        self._loaded: Bert | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return MultilingualEncoder, (self._allow_cuda,)

    @functools.cached_property
    def on_cpu(self) -> "MultilingualEncoder":
        return MultilingualEncoder(allow_cuda=False)

    def load(self) -> Bert:
        with self._lock:
            if self._loaded is None:
                files = models.find(_REPOSITORY, models.EncoderBackend.Torch, "tokenizer.json")
                if files.weight_sha() != self.weight_sha:
                    raise EncoderError(
                        f"{files.weights[0]} is damaged or has changed; delete it and fetch it again"
                    )
                self._loaded = Bert(files, onnx_providers(self._allow_cuda))
            return self._loaded

    def split(self, text: str) -> list[str]:
        return split_by_tokens(text, lambda: self.load().tokenizer)

    def encode(self, texts: Sequence[str]) -> Array:
        return side_by_side(self._encode_one, texts)

    def _encode_one(self, text: str) -> Array:
        model = self.load()
        ids = token_ids(model.tokenizer, text, _WINDOW_TOKENS)
        return pooled(model.states(ids, np.zeros_like(ids)))
