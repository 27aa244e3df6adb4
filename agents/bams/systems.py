"""The built-in systems. Each turns a stimulus into one signature for each window."""

import functools
from collections import Counter
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mnemolog.actors.background.media import described_by, named_encoders
from mnemolog.actors.config import Config
from mnemolog.bams.scratch import scratch
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole, MultimodalSignatures
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.vector import HV, bundle
from mnemolog.projections.records import Episode
from mnemolog.projections.search.terms import telling_terms
from mnemolog.workers.bams.stimulus import Recent, StimulusStream
from mnemolog.workers.encoding import encoders
from mnemolog.workers.encoding.worker import EncodingWorker
from mnemolog.workers.media.encoders import MultimodalEncoder

Signatures = Sequence[HV] | ArrayLike

_RECALLED = 5
_WALK_DIMENSIONS = 384  # as many as the default encoder has


@runtime_checkable
class AgentMemorySystem(Protocol):
    """A memory system that BAMS can score."""

    @property
    def name(self) -> str:
        """The system's name in the report."""

    def replay_stimulus(self, stream: StimulusStream, /) -> Signatures | Awaitable[Signatures]:
        """Start empty, and return a hypervector, a vector or a number for each window. It may be async."""


@dataclass(frozen=True, slots=True)
class Observing:
    """Every window is observed, and its signatures are read back from the log."""

    name: ClassVar[str] = "mnemolog"
    config: Config

    def replay_stimulus(self, stream: StimulusStream) -> list[HV]:
        with scratch(self.config) as memory:
            ids: list[int | None] = []
            for window in stream:
                frame = memory.frame(window)
                ids.append(
                    None if frame is None else memory.observe_multimodal(frame.video, frame.audio, frame.text)
                )
            memory.wait_until_encoded()
            recent, signatures = Recent(stream), []
            for episode in (None if one is None else memory.get_episode(one) for one in ids):
                for modality, signature in _by_modality(episode).items():
                    recent.add(modality, signature)
                signatures.append(_bound({name: bundle(own) for name, own in recent.by_modality.items()}))
        return signatures


@dataclass(frozen=True, slots=True)
class Remembering:
    """What comes to mind: each window meets the gate, and then cues a recall of all that has passed it."""

    name: ClassVar[str] = "mnemolog-state"
    config: Config

    def replay_stimulus(self, stream: StimulusStream) -> list[HV]:
        state, states = HV.zero(), []
        with scratch(self.config) as memory:
            signature_of = functools.cache(lambda episode: _bound(_by_modality(memory.get_episode(episode))))
            for window in stream:
                if (frame := memory.frame(window)) is not None:
                    memory.observe_sensory(frame)
                    memory.wait_until_encoded()
                    cue = frame if frame.video or frame.audio else window.text
                    if matches := memory.recall(cue, k=_RECALLED).matches:
                        state = _blend([(signature_of(one.episode_id), one.confidence) for one in matches])
                states.append(state)
        return states


@dataclass(frozen=True, slots=True)
class Raw:
    """The encoders' own vectors, side by side and each of length 1. For `lexical`, counts of terms."""

    name: ClassVar[str] = "raw"
    config: Config

    def replay_stimulus(self, stream: StimulusStream) -> Array:
        video, audio = (self._encoder(role) for role in (EncoderRole.VJepa2, EncoderRole.Wav2VecBert))
        of_texts, recent = self._text_vectors([text for text in stream.texts() if text]), Recent(stream)
        pooled: list[dict[str, Array]] = []
        for window in stream:
            if window.text:
                recent.add("text", next(of_texts))
            for modality, encoder, clip in ("video", video, window.video), ("audio", audio, window.audio):
                if clip is not None:
                    recent.add(modality, encoder.encode(clip))
            pooled.append({name: np.mean(own, axis=0) for name, own in recent.by_modality.items()})
        return np.hstack([self._columns(name, [parts.get(name) for parts in pooled]) for name in pooled[-1]])

    def _columns(self, modality: str, vectors: list[Array | None]) -> Array:
        """Zeros until the modality begins. Multimodal latents share a mean that would drown the rest."""
        mean = np.mean([vector for vector in vectors if vector is not None], axis=0)
        centre = 0 if modality == "text" and self.config.text_encoder is None else mean
        return np.stack([np.zeros_like(mean) if one is None else _unit(one - centre) for one in vectors])

    def _encoder(self, role: EncoderRole) -> MultimodalEncoder:
        config = self.config
        return named_encoders(config).get(role) or described_by(EncoderConfig(role), config, config.backend)

    def _text_vectors(self, texts: list[str]) -> Iterator[Array]:
        option = self.config.encoder
        model = (encoders.of_store(None) if option is None else encoders.choose(option)).model
        if self.config.text_encoder is not None:
            yield from map(self._encoder(EncoderRole.LlamaText).encode, texts)
        elif model is not None:
            (worker := EncodingWorker(model)).load()
            yield from map(worker.embed_cue, texts)
        else:
            counts = [Counter(telling_terms(text)) for text in texts]
            terms = sorted({term for own in counts for term in own})
            yield from (np.array([own[term] for term in terms], np.float64) for own in counts)


@dataclass(frozen=True, slots=True)
class Chance:
    """A control that draws its signatures. Up to one seed in twenty is significant."""

    seed: int

    def _generator(self, stream: StimulusStream) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream.movie.encode()])


class Random(Chance):
    name: ClassVar[str] = "random"

    def replay_stimulus(self, stream: StimulusStream) -> list[HV]:
        rng = self._generator(stream)
        return [HV.random(rng) for _ in range(len(stream))]


class Drift(Chance):
    """A random walk. It never sees the stimulus, and knows only how much time has passed."""

    name: ClassVar[str] = "drift"

    def replay_stimulus(self, stream: StimulusStream) -> Array:
        return self._generator(stream).normal(size=(len(stream), _WALK_DIMENSIONS)).cumsum(axis=0)


class WordCount:
    name: ClassVar[str] = "wordcount"

    def replay_stimulus(self, stream: StimulusStream) -> list[int]:
        return [len(text.split()) for text in stream.texts()]


def built_in(config: Config, seed: int) -> dict[str, AgentMemorySystem]:
    systems: list[AgentMemorySystem] = [Observing(config), Remembering(config), Raw(config)]
    systems += [Random(seed), Drift(seed), WordCount()]
    return {system.name: system for system in systems}


def _by_modality(episode: Episode | None) -> dict[str, HV]:
    if episode is None:
        return {}
    own = episode.modality_signatures or MultimodalSignatures(text=episode.gist_signature)
    named = {"text": own.text, "video": own.video, "audio": own.audio}
    return {modality: signature for modality, signature in named.items() if signature is not None}


def _bound(signatures: dict[str, HV]) -> HV:
    return MultimodalSignatures(**signatures).bound() or HV.zero()


def _blend(weighted: list[tuple[HV, float]]) -> HV:
    """A majority by weight, since a recall also returns what is merely the nearest. The first breaks ties."""
    signs = 2.0 * bits.unpack(np.stack([signature.bits for signature, _ in weighted])) - 1
    votes = np.array([weight for _, weight in weighted]) @ signs
    return HV(bits.pack(np.where(votes == 0, signs[0], votes) > 0))


def _unit(vector: Array) -> Array:
    return np.asarray(vector / (np.linalg.norm(vector) or 1))
