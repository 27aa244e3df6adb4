"""Choosing the store's media encoders, and the background job that runs them."""

import inspect
import threading
from collections.abc import Sequence
from typing import NamedTuple

from mnemolog.actors.background.hosting import Host
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import EncoderVersionMismatchError, InvalidInputError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.storage import Storage
from mnemolog.projections.columns import Mask
from mnemolog.projections.control import Control
from mnemolog.projections.episodic.media.matching import MediaEmbedding
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole, choice_of
from mnemolog.projections.episodic.media.tracks import Encoders
from mnemolog.projections.scope import Scope
from mnemolog.workers.batches import Failure, each_or_failure
from mnemolog.workers.media.clips import stored_clip
from mnemolog.workers.media.encoders import KINDS, MultimodalEncoder
from mnemolog.workers.media.models import HUB, EncoderBackend, GpuConfig
from mnemolog.workers.media.worker import Input, MediaWorker

OPTIONS = {
    EncoderRole.VJepa2: "video_encoder",
    EncoderRole.Wav2VecBert: "audio_encoder",
    EncoderRole.LlamaText: "text_encoder",
}


class Job(NamedTuple):
    track: int
    encoder: EncoderConfig
    input: Input


def named_encoders(config: Config) -> dict[EncoderRole, MultimodalEncoder]:
    """The media encoders that the options name. No file is read."""
    named = {}
    for role, name in OPTIONS.items():
        if isinstance(option := getattr(config, name), MultimodalEncoder):
            if option.role != role:
                raise InvalidInputError(f"{name} must be a {KINDS[role].__name__}, not {option!r}")
            named[role] = option
        elif option is not None:
            try:
                named[role] = KINDS[role](option, backend=config.backend, gpu=_gpu(config))
            except InvalidInputError as error:
                raise InvalidInputError(f"option {name}: {error}") from None
    return named


def described_by(wanted: EncoderConfig, config: Config, backend: EncoderBackend) -> MultimodalEncoder:
    windows = {name: getattr(wanted, name) for name in ("window_seconds", "frames_per_window")}
    for name, value in windows.items():
        if value is not None and name not in inspect.signature(KINDS[wanted.role]).parameters:
            raise InvalidInputError(f"{name} does not apply to a {KINDS[wanted.role].__name__}")
    return KINDS[wanted.role](
        wanted.source or wanted.huggingface_url.removeprefix(HUB) or None,
        projection_seed=wanted.projection_seed,
        backend=backend,
        gpu=_gpu(config),
        **{name: value for name, value in windows.items() if value is not None},
    )


def _gpu(config: Config) -> GpuConfig | None:
    if config.gpu_acceleration is not None or config.device == "auto":
        return config.gpu_acceleration
    return GpuConfig(use_cuda=config.device == "cuda")


class MediaJob:
    name = "media"
    batch = 1

    def __init__(self, control_log: ControlLog, storage: Storage, config: Config, host: Host) -> None:
        self._control_log, self._storage, self._config, self._host = control_log, storage, config, host
        self._named = named_encoders(config)
        self._hosted: dict[str, tuple[MediaWorker, MediaWorker]] = {}  # each worker, and the host's stand-in
        self._by_version: dict[str, MediaWorker] = {}
        self._lock = threading.Lock()

    def adopt(self, encoder: MultimodalEncoder) -> EncoderConfig:
        """Find an encoder's identity, and be ready to run it."""
        with self._lock:
            if encoder.key not in self._hosted:
                worker = MediaWorker(encoder)
                self._hosted[encoder.key] = worker, self._host(f"encoder/{encoder.key}", worker)
            _, hosted = self._hosted[encoder.key]
        identity = hosted.identify()
        self._by_version[identity.version] = hosted
        return identity

    def worker(self, stored: EncoderConfig) -> MediaWorker:
        if stored.version not in self._by_version:
            # An export is recorded by its own file, so a folder here means torch.
            encoder = self._named.get(stored.role) or described_by(stored, self._config, EncoderBackend.Torch)
            if (found := self.adopt(encoder)).version != stored.version:
                raise EncoderVersionMismatchError(
                    f"the store's {OPTIONS[stored.role]} is {stored.version}, from {stored.source}, but "
                    f"{encoder!r} is {found.version}. Open it with its own, or call migrate_encoders(new)"
                )
        return self._by_version[stored.version]

    def ensure_encoder(self, role: EncoderRole, now: int) -> None:
        """Before a track is stored: find its model, then record it if the store has none."""
        stored, named = self._control_log.current().encoders.get(role), self._named.get(role)
        if stored is None and (named is not None or role != EncoderRole.LlamaText):
            default = described_by(EncoderConfig(role), self._config, self._config.backend)
            stored = self.choose(self.adopt(named or default), now, replace=False)
        if stored is not None and named is not None:
            self.worker(stored)

    def choose(self, encoder: EncoderConfig, now: int, replace: bool) -> EncoderConfig:
        """Record an encoder. Returns the store's encoder, which another process may have set first."""

        def decide(control: Control, _: int) -> list[Draft]:
            stored = control.encoders.get(encoder.role)
            stays = stored is not None and (not replace or choice_of(stored) == choice_of(encoder))
            return [] if stays else [Draft(choice_of(encoder), NO_SCOPE, now)]

        return self._control_log.commit(decide).encoders[encoder.role]

    def perceive(self, encoder: EncoderConfig, input: Input, limit: int | None = None) -> MediaEmbedding:
        return MediaEmbedding(encoder.role, encoder.version, self.worker(encoder).embed(input, limit))

    def close(self) -> None:
        for worker, _ in list(self._hosted.values()):
            worker.stopped = True  # in this process only: a pool's copy may serve others

    def pending(self, scope: Scope) -> Mask:
        return scope.tracks.pending()

    def item(self, scope: Scope, row: int, encoders: Encoders | None = None) -> list[Job]:
        encoders, jobs = encoders or scope.tracks.encoders, []
        for track in scope.tracks.due(row, encoders):
            input = stored_clip(self._storage, scope.id, track.event) or scope.episodes.texts[row]
            jobs.append(Job(track.id, encoders[track.role], input))
        return jobs

    def compute(self, items: Sequence[list[Job]]) -> list[dict[int, MediaEmbedding] | Failure]:
        def perceived(one: Sequence[list[Job]]) -> list[dict[int, MediaEmbedding]]:
            return [{job.track: self.perceive(job.encoder, job.input) for job in one[0]}]

        return [result for jobs in items for result in each_or_failure(perceived, [jobs])]

    def gentle_batch(self) -> int | None:
        return None

    def record(self, transaction: Transaction, results: dict[int, dict[int, MediaEmbedding]]) -> None:
        for embeddings in results.values():
            for track, embedded in embeddings.items():
                transaction.add(encoded(embedded), [track])


def encoded(embedded: MediaEmbedding) -> events.MediaEncoded:
    return events.MediaEncoded(embedded.encoder, embedded.vectors.shape[1], embedded.vectors.tobytes())
