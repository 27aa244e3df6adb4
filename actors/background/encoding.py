"""Choosing the store's text encoder, and the background job that runs it."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mnemolog.actors.background.hosting import Host, Pooled, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import EncoderError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.control import Control
from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.episodic.media.records import choice_of
from mnemolog.projections.hdc.devices import Device
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.gists import LEXICAL
from mnemolog.workers.batches import Failure
from mnemolog.workers.encoding import encoders
from mnemolog.workers.encoding.encoders import EncoderChoice
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.encoding.worker import EncodingWorker, Passage

_CACHE_BYTES = 4 << 20


class Embedding(NamedTuple):
    encoder: str
    vectors: Array

    def stage(self, transaction: Transaction, episode: int) -> None:
        """Stage the embedding. If the store has changed encoder meanwhile, the episode stays pending."""
        if self.encoder == transaction.control.encoder:
            transaction.scope.gists.require_dimensions(self.vectors.shape[1])
            transaction.add(
                events.Encoded(self.encoder, self.vectors.shape[1], self.vectors.tobytes()), [episode]
            )


class EncodingJob:
    name = "encoding"
    batch = BATCH_EPISODES

    def __init__(
        self, control_log: ControlLog, named: EncoderChoice | None, host: Host, device: Device
    ) -> None:
        self._control_log, self.named, self._host, self._device = control_log, named, host, device
        self._embedders: dict[str, EncodingWorker] = {}
        self._vectors = TextCache(self._vector, _CACHE_BYTES)
        self._lock = threading.Lock()

    def choice(self, stored: str | None) -> EncoderChoice:
        """The encoder to use with a store that has this one, or has none yet."""
        if self.named is None:
            return encoders.of_store(stored)
        if stored not in (None, self.named.name):
            raise encoders.mismatch(str(stored), self.named.name)
        return self.named

    def embedder(self, choice: EncoderChoice) -> EncodingWorker | None:
        """The loaded worker for an encoder; None for lexical."""
        if choice.name == LEXICAL:
            return None
        if choice.model is None:
            raise EncoderError(
                f"the store is encoded with {choice.name!r}, which is not built in; open it with that encoder"
            )
        with self._lock:
            if choice.name not in self._embedders:
                embedder = self._host(
                    f"encoder/{choice.name}", EncodingWorker(self._device.placed(choice.model))
                )
                embedder.load()
                self._embedders[choice.name] = embedder
            return self._embedders[choice.name]

    def vector(self, stored: str | None, text: str) -> Array | None:
        """The embedding of a cue, a goal or a procedure, which is never logged; None for lexical."""
        return self._vectors[stored, text]

    def embedding(self, passage: Passage) -> Embedding | None:
        """What the background would log for an episode, made at once; None for lexical."""
        for result in self.compute([passage]):
            if isinstance(result, Failure):
                raise EncoderError(f"the encoder failed on the frame: {result.error_type}: {result.message}")
            return result
        return None

    def _vector(self, key: tuple[str | None, str]) -> Array | None:
        stored, text = key
        embedder = self.embedder(self.choice(stored))
        return None if embedder is None else embedder.embed_cue(text)

    def ensure_encoder(self, now: int) -> None:
        """Before an episode is stored: load the encoder, then record it if the store has none.

        So a first run without a network leaves a store that still takes `encoder="lexical"`.
        """
        stored = self._control_log.current().encoder
        choice = self.choice(stored)
        self.embedder(choice)
        if stored is None:
            self._control_log.commit(lambda control, _: [] if control.encoder else _chosen(choice, now))
            self.ensure_encoder(now)

    def migrate(self, choice: EncoderChoice, now: int) -> None:
        self.embedder(choice)

        def decide(control: Control, _: int) -> list[Draft]:
            return [] if control.encoder == choice.name else _chosen(choice, now)

        self._control_log.commit(decide)
        self.named = choice

    def pending(self, scope: Scope) -> Mask:
        choice = self.named or encoders.of_store(scope.encoder)
        usable = choice.name == scope.encoder and choice.model is not None
        return scope.unencoded() if usable else np.zeros(len(scope.episodes), np.bool_)

    def item(self, scope: Scope, row: int) -> Passage:
        return Passage(scope.episodes.texts[row], scope.episodes.speakers[row])

    def compute(self, items: Sequence[Passage]) -> list[Embedding | Failure]:
        choice = self.choice(self._control_log.current().encoder)
        embedder = self.embedder(choice)
        results: Sequence[Any] = [] if embedder is None else spread(embedder, "embed", items)
        return [
            result if isinstance(result, Failure) else Embedding(choice.name, result) for result in results
        ]

    def gentle_batch(self) -> int | None:
        choice = self.named or encoders.of_store(None)
        here = isinstance(choice.model, OnnxEncoder) and not isinstance(
            self._embedders.get(choice.name), Pooled
        )
        return max(cpu_count() - 1, 1) if here else None  # it takes a core a text

    def record(self, transaction: Transaction, results: dict[int, Embedding]) -> None:
        for episode, embedding in results.items():
            embedding.stage(transaction, episode)


def _chosen(choice: EncoderChoice, now: int) -> list[Draft]:
    return [Draft(choice_of(choice.config), NO_SCOPE, now)]
