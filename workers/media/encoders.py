"""The encoders of video, sound and captions. Each averages a model's tokens over windows of its input."""

import contextlib
import hashlib
import itertools
import json
import os
import secrets
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import EncoderError, InvalidInputError, MnemologError
from mnemolog.eventlog.extras import require
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.kernels import default_kernels
from mnemolog.projections.hdc.vector import HV
from mnemolog.workers.encoding.worker import quantise, split_by_length
from mnemolog.workers.media import decoding, models, probes
from mnemolog.workers.media.clips import AudioClip, Clip, ImageClip, VideoClip
from mnemolog.workers.media.models import EncoderBackend, GpuConfig, ModelFiles, Network

_RECIPE = 2  # raise it when a change here, or to the probes, changes the signatures
_GRAIN = 12  # of 255
_NOISE_FLOOR = 0.05  # of the window's own level
_LEVEL = 0.05
_LEAST_SOUND_SECONDS = 0.1


class MultimodalEncoder:
    """A model by its name on the hub, its folder, or its ONNX file. Nothing is read until it is needed."""

    role: ClassVar[EncoderRole]
    default_source: ClassVar[str]
    _settings: ClassVar[str]  # the file that says how its input is prepared
    _model_type: ClassVar[str | None] = None
    _inputs: ClassVar[tuple[type, ...]]
    _torch_arguments: ClassVar[dict[str, Any]] = {}
    _window_seconds: float | None = None
    _frames_per_window: int | None = None

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        projection_seed: int = 0,
        backend: EncoderBackend | str = EncoderBackend.Onnx,
        gpu: GpuConfig | None = None,
    ) -> None:
        source = self.default_source if source is None else source
        on_hub = isinstance(source, str) and models.is_hub_name(source) and not os.path.exists(source)
        self._source = str(
            source if on_hub else checks.path_of(source, "the model, unless a name on the hub,")
        )
        self._seed = checks.integer(projection_seed, "projection_seed", 0, 2**64 - 1)
        self._backend = checks.member(backend, "backend", EncoderBackend)
        self._gpu = None if gpu is None else checks.instance(gpu, "gpu", GpuConfig)
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_held", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._held: dict[str, Any] = {}  # what this process has read or computed
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        given = {
            "projection_seed": self._seed,
            "window_seconds": self._window_seconds,
            "frames_per_window": self._frames_per_window,
            "backend": self._backend != EncoderBackend.Onnx and self._backend.value,
            "gpu": self._gpu,
        }
        options = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"{type(self).__name__}({self._source!r}{options})"

    @property
    def config(self) -> EncoderConfig:
        """Downloads the model if need be, and hashes it."""
        config: EncoderConfig = self._once(self._identify)
        return config

    @property
    def key(self) -> str:
        """A key that is equal for encoders that were made alike. Unlike `config`, it reads no file."""
        return hashlib.sha256(repr((type(self), self)).encode()).hexdigest()[:24]

    def load(self) -> None:
        """Do now what the first input would wait for."""
        self._once(self._network)
        self._once(self._frame)

    def encode(self, input: Any, /) -> Array:
        """The model's own latent, averaged over the input's windows."""
        latent: Array = np.mean(list(self.latents(input)), axis=0)
        return latent

    def encode_and_project(self, input: Any, /) -> HV:
        """The signature that a store with this encoder gives the input."""
        return HV(bits.majority(default_kernels().project(self.vectors(np.stack(list(self.latents(input)))))))

    def project(self, latent: Array, /) -> HV:
        """The signature of one latent."""
        return HV(default_kernels().project(self.vectors(np.atleast_2d(latent)))[0])

    def latents(self, input: Any, /) -> Iterator[Array]:
        """The input's latent vectors, one for each window."""
        if not isinstance(input, self._inputs):
            wanted = " or ".join(kind.__name__ for kind in self._inputs)
            raise InvalidInputError(f"{type(self).__name__} takes a {wanted}, not {type(input).__name__}")
        with self._reporting("failed"):
            yield from map(self._latent, self._windows(input))

    def vectors(self, latents: Array, /) -> NDArray[np.int8]:
        """What is logged of latents, and projected: each without the model's mean, under the seed's signs."""
        centre, scale = self._once(self._frame)
        if latents.shape[1:] != centre.shape or not np.isfinite(latents).all():
            raise InvalidInputError(f"a latent of {self.config.version} is {len(centre)} finite numbers")
        return quantise((latents - centre) * scale)

    def _windows(self, input: Any) -> Iterable[Any]:
        raise NotImplementedError

    def _probes(self) -> Iterable[Any]:
        """Windows of no particular content."""
        raise NotImplementedError

    def _feed(self, window: Any) -> dict[str, Array]:
        raise NotImplementedError

    def _once(self, make: Any) -> Any:
        if make.__name__ not in self._held:
            with self._lock, self._reporting("could not be loaded"):
                if make.__name__ not in self._held:
                    self._held[make.__name__] = make()
        return self._held[make.__name__]

    @contextlib.contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except MnemologError:
            raise
        except Exception as error:
            raise EncoderError(f"{self!r} {what}: {type(error).__name__}: {error}") from error

    def _files(self) -> ModelFiles:
        return models.find(self._source, self._backend, self._settings)

    def _identify(self) -> EncoderConfig:
        files: ModelFiles = self._once(self._files)
        model, weight_sha = files.settings("config.json"), files.weight_sha()
        if self._model_type not in (None, model.get("model_type")) or "hidden_size" not in model:
            raise EncoderError(f"the folder has a {model.get('model_type')!r} model, not one for {self!r}")
        rest = [_RECIPE, self._seed, self._window_seconds, self._frames_per_window, files.settings_sha()]
        return EncoderConfig(
            role=self.role,
            version=f"{self.role}-{weight_sha[:16]}-{hashlib.sha256(json.dumps(rest).encode()).hexdigest()[:8]}",
            weight_sha=weight_sha,
            projection_seed=self._seed,
            d_input=checks.integer(model["hidden_size"], "the model's hidden_size", 1, bits.BITS),
            huggingface_url=models.HUB + self._source if models.is_hub_name(self._source) else "",
            source=str(files.weights[0]) if files.is_export else self._source,
            window_seconds=self._window_seconds,
            frames_per_window=self._frames_per_window,
        )

    def _network(self) -> Network:
        return models.network(self._once(self._files), self._gpu, **self._torch_arguments)

    def _pooled(self, states: Array) -> Array:
        pooled: Array = states.mean(axis=0)
        return pooled

    def _latent(self, window: Any) -> Array:
        # One window to a call, so that no latent depends on another input.
        size, latent = self.config.d_input, self._pooled(self._once(self._network)(self._feed(window)))
        if latent.shape != (size,) or not np.isfinite(latent).all():
            raise EncoderError(f"{self!r} did not return {size} finite numbers for each token")
        return latent

    def _frame(self) -> tuple[Array, Array]:
        """The probes' mean, and a scale that keeps a few large dimensions from deciding every bit."""
        latents = self._probe_latents().astype(np.float64)
        variances = latents.var(axis=0)
        spread = np.sqrt(variances + np.median(variances)) + 1e-12
        return latents.mean(axis=0), probes.signs(self._seed, len(spread)) / spread

    def _probe_latents(self) -> Array:
        """The probes' latents. They are slow to compute, so they are cached beside the models."""
        from huggingface_hub import constants

        path = Path(constants.HF_ASSETS_CACHE, "mnemolog", f"{self.config.version}.npz")
        with contextlib.suppress(Exception), np.load(path) as saved:  # the archive has a checksum
            return np.array(saved["latents"])
        latents = np.stack([self._latent(window) for window in self._probes()])
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(temporary := path.with_name(f"{secrets.token_hex(8)}.npz"), latents=latents)
            temporary.replace(path)
        return latents

    def _window_count(self, clip: Clip) -> int:
        """Windows are of one length, as near to `window_seconds` as fills the clip."""
        return max(round((clip.info.duration_ms or 0) / 1000 / (self._window_seconds or 1)), 1)


class VJepa2Encoder(MultimodalEncoder):
    """Video, and an image as a window in which nothing moves."""

    role, default_source = EncoderRole.VJepa2, "facebook/vjepa2-vitl-fpc64-256"
    _model_type, _inputs = "vjepa2", (VideoClip, ImageClip)
    _settings = "video_preprocessor_config.json"
    _torch_arguments: ClassVar[dict[str, Any]] = {"skip_predictor": True}
    _frames_per_window: int

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        window_seconds: float = 2.0,
        frames_per_window: int = 4,
        **options: Any,
    ) -> None:
        super().__init__(source, **options)
        self._window_seconds = checks.number(window_seconds, "window_seconds", 0.1, 600)
        self._frames_per_window = checks.integer(frames_per_window, "frames_per_window", 2, 256)
        if frames_per_window % 2:
            raise InvalidInputError("frames_per_window must be even: the model takes frames in pairs")

    def _preprocessing(self) -> tuple[int, int, Array, Array]:
        settings = self._once(self._files).settings(self._settings)
        mean, spread = (255 * np.array(settings[name], np.float32) for name in ("image_mean", "image_std"))
        return settings["size"]["shortest_edge"], settings["crop_size"]["height"], mean, spread

    def _windows(self, input: Clip) -> Iterator[Array]:
        edge, size, _, _ = self._once(self._preprocessing)
        count = self._window_count(input) * self._frames_per_window
        moments = (np.arange(count) + 0.5) * (input.info.duration_ms or 0) / 1000 / count
        pictures = decoding.pictures_at(input.source, input.modality, moments, edge)
        while window := list(itertools.islice(pictures, self._frames_per_window)):
            yield np.stack(
                [p[(len(p) - size) // 2 :, (p.shape[1] - size) // 2 :][:size, :size] for p in window]
            )

    def _probes(self) -> Iterator[Array]:
        return probes.videos(self._frames_per_window, self._once(self._preprocessing)[1])

    def _feed(self, window: Array) -> dict[str, Array]:
        # In a flat area the model would see mostly what a codec left. A faint, fixed grain covers that.
        _, _, mean, spread = self._once(self._preprocessing)
        grain = _GRAIN * probes.hiss(window.size // 3).reshape(*window.shape[:3], 1)
        window = (window + grain).astype(np.float32)
        return {
            "pixel_values_videos": np.ascontiguousarray(((window - mean) / spread).transpose(0, 3, 1, 2))[
                None
            ]
        }


class Wav2VecBertEncoder(MultimodalEncoder):
    """The audio encoder, Wav2Vec2-BERT."""

    role, default_source = EncoderRole.Wav2VecBert, "facebook/w2v-bert-2.0"
    _model_type, _inputs = "wav2vec2-bert", (AudioClip,)
    _settings = "preprocessor_config.json"

    def __init__(
        self, source: str | os.PathLike[str] | None = None, *, window_seconds: float = 3.0, **options: Any
    ) -> None:
        super().__init__(source, **options)
        self._window_seconds = checks.number(window_seconds, "window_seconds", 0.1, 600)

    def _extractor(self) -> Any:
        settings = self._once(self._files).settings(self._settings)
        return require("transformers", "multimodal").SeamlessM4TFeatureExtractor.from_dict(settings)

    def _rate(self) -> int:
        return int(self._once(self._files).settings(self._settings)["sampling_rate"])

    def _windows(self, input: AudioClip) -> Iterator[Array]:
        rate, count = self._once(self._rate), self._window_count(input)
        size = max(input.duration_ms * rate // 1000 // count, 1)
        blocks = decoding.in_blocks(decoding.sound(input.source, rate), size)
        # A few samples may be lost in resampling, and they may be all that there are.
        return itertools.islice(itertools.chain(blocks, [np.zeros(size, np.float32)]), count)

    def _probes(self) -> Iterator[Array]:
        return probes.sounds(self._once(self._rate))

    def _feed(self, window: Array) -> dict[str, Array]:
        # The model's features stretch every band to one loudness, so a band that is silent would show
        # only what a codec left in it. A faint, fixed hiss covers that.
        rate = self._once(self._rate)
        samples = np.pad(
            window.astype(np.float64), (0, max(int(_LEAST_SOUND_SECONDS * rate) - len(window), 0))
        )
        samples = samples / (samples.std() or 1) + _NOISE_FLOOR * probes.hiss(len(samples))
        features = self._once(self._extractor)(_LEVEL * samples, sampling_rate=rate, return_tensors="np")
        return {
            "input_features": features["input_features"].astype(np.float32),
            "attention_mask": features["attention_mask"].astype(np.int64),
        }


class LlamaTextEncoder(MultimodalEncoder):
    """Any causal language model that transformers knows, with a `tokenizer.json`."""

    role, default_source = EncoderRole.LlamaText, "meta-llama/Llama-3.2-3B"
    _inputs, _settings = (str,), "tokenizer.json"
    _torch_arguments: ClassVar[dict[str, Any]] = {"use_cache": False}

    def _tokenizer(self) -> Any:
        tokenizer = models.tokenizer(self._once(self._files).folder / self._settings)
        tokenizer.enable_truncation(
            self._once(self._files).settings("config.json")["max_position_embeddings"]
        )
        return tokenizer

    def _windows(self, input: str) -> list[str]:
        return split_by_length(checks.text(input, "text"))

    def _probes(self) -> Iterable[str]:
        return probes.TEXTS

    def _feed(self, window: str) -> dict[str, Array]:
        ids = np.array([self._once(self._tokenizer).encode(window).ids], np.int64)
        positions = np.arange(ids.shape[1], dtype=np.int64)[None]
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": positions}

    def _pooled(self, states: Array) -> Array:
        return super()._pooled(states[1:] if len(states) > 1 else states)  # the first has seen no context


KINDS: dict[EncoderRole, type[MultimodalEncoder]] = {
    kind.role: kind for kind in (VJepa2Encoder, Wav2VecBertEncoder, LlamaTextEncoder)
}
