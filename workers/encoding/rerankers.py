"""The `Reranker` protocol, and the cross-encoder that is built in."""

import functools
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mnemolog.eventlog.errors import EncoderError, InvalidInputError, MnemologError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.devices import onnx_providers
from mnemolog.workers.encoding.bert import Bert
from mnemolog.workers.encoding.onnx_encoder import side_by_side
from mnemolog.workers.media import models

MINILM = "minilm"
_REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_WINDOW_TOKENS = 256
_CUE_CHARS = 32 * _WINDOW_TOKENS  # more than the window holds, so that a huge cue is not tokenized whole


@runtime_checkable
class Reranker(Protocol):
    """Reads a cue together with each of a recall's best episodes. It runs in the caller's thread."""

    def score(self, cue: str, texts: Sequence[str], /) -> ArrayLike:
        """One number for each text, on any scale: the higher, the better it answers the cue."""


class CrossEncoder:
    """A BERT classifier from the hub or a folder. Nothing is fetched or loaded until it is needed."""

    def __init__(self, source: str, allow_cuda: bool = True) -> None:
        self._source, self._allow_cuda = source, allow_cuda
        self._loaded: Bert | None = None
        self._lock = threading.Lock()

    @functools.cached_property
    def on_cpu(self) -> "CrossEncoder":
        return CrossEncoder(self._source, allow_cuda=False)

    def score(self, cue: str, texts: Sequence[str]) -> Array:
        model = self._load()

        def logits(text: str) -> Array:
            pair = model.tokenizer.encode(cue[:_CUE_CHARS], text)
            return model.logits(np.array(pair.ids), np.array(pair.type_ids))

        return side_by_side(logits, texts)[:, -1]

    def _load(self) -> Bert:
        with self._lock:
            if self._loaded is None:
                files = models.find(self._source, models.EncoderBackend.Torch, "tokenizer.json")
                model = Bert(files, onnx_providers(self._allow_cuda))
                if not model.is_classifier:
                    raise EncoderError(
                        f"the model in {self._source} is no cross-encoder: it has no classifier"
                    )
                model.tokenizer.enable_truncation(_WINDOW_TOKENS)
                self._loaded = model
            return self._loaded


def choose(option: object) -> Reranker:
    """The reranker that the `reranker` option names."""
    if option == MINILM:
        return _cross_encoder(_REPOSITORY)
    if isinstance(option, str | os.PathLike):
        if not (folder := Path(option).expanduser()).is_dir():
            raise InvalidInputError(
                f"unknown reranker {str(option)!r:.200}; use {MINILM!r}, a model's folder "
                "or a Reranker object"
            )
        return _cross_encoder(str(folder.absolute()))
    if not isinstance(option, Reranker):
        raise InvalidInputError(
            f"a reranker needs `score(cue, texts)`, which a {type(option).__name__} lacks"
        )
    return option


def checked_scores(reranker: Reranker, cue: str, texts: Sequence[str]) -> Array:
    try:
        scores = np.asarray(reranker.score(cue, texts), np.float64)
    except MnemologError:
        raise
    except Exception as error:
        raise EncoderError(f"the reranker failed: {type(error).__name__}: {error}") from error
    if scores.shape != (len(texts),) or not np.isfinite(scores).all():
        raise EncoderError(f"the reranker must return one finite number for each of {len(texts)} texts")
    return scores


@functools.cache
def _cross_encoder(source: str) -> CrossEncoder:
    return CrossEncoder(source)  # one copy of the model serves every store in the process
