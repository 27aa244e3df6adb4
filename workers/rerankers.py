"""The `Reranker` protocol, and the cross-encoder that is built in."""

import functools
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mnemolog.eventlog.errors import EncoderError, InvalidInputError, MnemologError
from mnemolog.projections.columns import Array
from mnemolog.workers.media import models

MINILM = "minilm"
_REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_WINDOW_TOKENS = 256
_BATCH = 10


@runtime_checkable
class Reranker(Protocol):
    """Reads a cue together with each of a recall's best episodes. It runs in the caller's thread."""

    def score(self, cue: str, texts: Sequence[str], /) -> ArrayLike:
        """One number for each text, on any scale: the higher, the better it answers the cue."""


class CrossEncoder:
    """A sequence classifier from the hub or a folder. Nothing is fetched or loaded until it is needed."""

    def __init__(self, source: str) -> None:
        self._files = None if models.is_hub_name(source) else models.find(source, models.EncoderBackend.Onnx)
        self._source = source
        self._loaded: tuple[models.Network, Any] | None = None
        self._lock = threading.Lock()

    def score(self, cue: str, texts: Sequence[str]) -> Array:
        network, tokenizer = self._load()
        scores, by_length = np.empty(len(texts)), np.argsort(list(map(len, texts)), kind="stable")
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            pairs = tokenizer.encode_batch([(cue, texts[index]) for index in batch])
            inputs = {
                "input_ids": [pair.ids for pair in pairs],
                "attention_mask": [pair.attention_mask for pair in pairs],
                "token_type_ids": [pair.type_ids for pair in pairs],
            }
            scores[batch] = network({name: np.array(rows, np.int64) for name, rows in inputs.items()})[:, -1]
        return scores

    def _load(self) -> tuple[models.Network, Any]:
        with self._lock:
            if self._loaded is None:
                files = self._files or models.find_for_torch(self._source)
                tokenizer = models.tokenizer(files.folder / "tokenizer.json")
                tokenizer.enable_truncation(_WINDOW_TOKENS)
                tokenizer.enable_padding(pad_id=files.settings("config.json").get("pad_token_id") or 0)
                self._loaded = models.network(files, None, logits=True), tokenizer
            return self._loaded


def choose(option: object) -> Reranker:
    """From what a user passes as `reranker=`."""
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
