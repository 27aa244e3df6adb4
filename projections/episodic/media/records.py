"""What a caller gets back about media and its encoders."""

from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

from mnemolog.eventlog import events, times
from mnemolog.projections.hdc.bits import BITS
from mnemolog.projections.hdc.vector import HV, bundle


class EncoderRole(StrEnum):
    """Which kind of input an encoder is for."""

    VJepa2 = "vjepa2"  # video and images
    Wav2VecBert = "wav2vec_bert"
    LlamaText = "llama_text"  # the words of multimodal episodes
    Gliner = "gliner"  # agidb's extractor; no store has one
    Gist = "gist"  # the store's `encoder`, for the text of every episode


ROLES = {
    "video": EncoderRole.VJepa2,
    "image": EncoderRole.VJepa2,
    "audio": EncoderRole.Wav2VecBert,
    "text": EncoderRole.LlamaText,
}
_KEYS = {modality: HV.from_name(f"modality/{modality}") for modality in ROLES}


@dataclass(frozen=True, slots=True)
class EncoderConfig:
    """An encoder's identity. For `migrate_encoders`, a role and a `source` or `huggingface_url` will do."""

    role: EncoderRole
    version: str = ""  # changes whenever the signatures would
    weight_sha: str = ""  # SHA-256; empty if the encoder has no weights, or does not tell
    projection_seed: int = 0
    d_input: int = 0
    d_output: int = BITS
    huggingface_url: str = ""
    registered_at: datetime | None = None
    source: str = ""  # a model's name on the hub, its folder, or its ONNX file
    window_seconds: float | None = None
    frames_per_window: int | None = None


def choice_of(encoder: EncoderConfig) -> events.EncoderChosen:
    """The event that makes an encoder the store's."""
    details = {
        name: value
        for name, value in asdict(encoder).items()
        if value and name not in ("role", "version", "d_output", "registered_at")
    }
    role = None if encoder.role == EncoderRole.Gist else encoder.role.value
    return events.EncoderChosen(encoder.version, role, details or None)


def chosen_by(event: events.EncoderChosen, time: int) -> EncoderConfig:
    role, details = EncoderRole(event.role or EncoderRole.Gist), event.details or {}
    return EncoderConfig(role, event.name, registered_at=times.to_datetime(time), **details)


@dataclass(frozen=True, slots=True)
class MediaInfo:
    """What decoding a file found. The fields that its modality lacks are None."""

    modality: str
    duration_ms: int | None = None
    frame_count: int | None = None
    fps: float | None = None
    width: int | None = None
    height: int | None = None
    sample_rate: int | None = None
    channels: int | None = None


def info_of(event: events.MediaAttached) -> MediaInfo:
    return MediaInfo(event.modality, **(event.info or {}))


@dataclass(frozen=True, slots=True)
class MultimodalSignatures:
    """An episode's signature for each modality; None if it lacks that one, or until it is encoded."""

    video: HV | None = None
    audio: HV | None = None
    text: HV | None = None
    image: HV | None = None

    def bound(self) -> HV | None:
        """The majority of the signatures, each bound to `HV.from_name("modality/NAME")`."""
        pairs = [key.bind(own) for name, key in _KEYS.items() if (own := getattr(self, name)) is not None]
        return bundle(pairs) if pairs else None
