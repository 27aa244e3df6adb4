"""What an agent takes in at one moment, in several modalities."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.columns import Array
from mnemolog.workers.media.clips import AudioClip, Clip, ImageClip, VideoClip, as_clip


@dataclass(frozen=True, slots=True)
class InlineLatent:
    """A latent from `encoder.encode`, in place of its clip. `encoder` is the store encoder's `version`."""

    encoder: str
    latent: Sequence[float] | Array


Given = InlineLatent | str | os.PathLike[str] | bytes | None  # a path, or a file's content
Parts = dict[str, Clip | InlineLatent]


@dataclass(frozen=True, slots=True)
class MultimodalFrame:
    """The video, audio, image and text of one moment. Each is optional."""

    video: VideoClip | Given = None
    audio: AudioClip | Given = None
    text: str | None = None
    received_at: TimeLike | None = None
    image: ImageClip | Given = None
    source: str | None = None
    session: str | None = None
    speaker: str | None = None

    @classmethod
    def of(cls, value: Clip | MultimodalFrame) -> MultimodalFrame:
        """A frame that holds this clip. A frame is returned as it is."""
        return value if isinstance(value, MultimodalFrame) else cls(**{value.modality: value})  # type: ignore[arg-type]


def parts_of(frame: MultimodalFrame) -> Parts:
    """A frame's media, validated, by modality."""
    given = {"video": frame.video, "audio": frame.audio, "image": frame.image}
    parts: Parts = {
        modality: _checked(value) if isinstance(value, InlineLatent) else as_clip(value, modality)
        for modality, value in given.items()
        if value is not None
    }
    if not parts and frame.text is None:
        raise InvalidInputError("give at least one of video, audio, image and text")
    return parts


def stand_in(parts: Parts) -> str:
    """The text of an episode that was given none."""
    names = (part.file_name if isinstance(part, Clip) else None for part in parts.values())
    words = (f"{modality} {name}" if name else modality for modality, name in zip(parts, names, strict=True))
    return f"[{', '.join(words)}]".encode(errors="backslashreplace").decode()


def _checked(given: InlineLatent) -> InlineLatent:
    numbers = [checks.number(value, "a latent's value") for value in checks.items(given.latent, "the latent")]
    return InlineLatent(checks.label(given.encoder, "a latent's encoder"), np.array(numbers))
