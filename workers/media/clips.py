"""`VideoClip`, `AudioClip` and `ImageClip`: a validated media file, which is decoded on demand."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.events import MediaAttached
from mnemolog.eventlog.media_files import StoredFile
from mnemolog.eventlog.storage import Storage
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import MediaInfo, info_of
from mnemolog.workers.media import decoding
from mnemolog.workers.media.decoding import Source

_MAX_SENT_BYTES = 256 << 20
_MAX_CHANNELS = 64
_LEAST_FPS = 0.001


@dataclass(frozen=True, slots=True)
class _Bytes:
    data: bytes = field(repr=False)
    label: str = "the data"

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


@dataclass(frozen=True, slots=True)
class _File:
    label: str  # its absolute path
    size: int
    modified_ns: int

    @classmethod
    def at(cls, path: str) -> _File:
        try:
            status = os.stat(path)
        except OSError as error:
            raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInputError(f"{path} is not a regular file")
        return cls(path, status.st_size, status.st_mtime_ns)

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        self._require_unchanged()
        try:
            with open(self.label, "rb") as file:
                yield file
        except OSError as error:
            raise InvalidInputError(f"cannot read {self.label}: {error.strerror}") from None
        self._require_unchanged()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another node does not have the path, so the content travels."""
        if self.size > _MAX_SENT_BYTES:
            raise InvalidInputError(
                f"{self.label} is too large to send as a cue; the limit is {_MAX_SENT_BYTES >> 20} MiB"
            )
        with self.open() as file:
            return _Bytes, (file.read(), self.label)

    def _require_unchanged(self) -> None:
        if self != _File.at(self.label):
            raise InvalidInputError(f"{self.label} has changed since the clip was made; open it again")


class Clip:
    modality: ClassVar[str]
    source: Source
    info: MediaInfo

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """The file is decoded once, to check it. It must stay as it is while the clip is in use."""
        return cls.of(_File.at(str(checks.path_of(path, f"the {cls.modality} file"))))

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """A clip made from the content of a media file."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InvalidInputError(f"data must be bytes, not {type(data).__name__}")
        return cls.of(_Bytes(bytes(data)))

    @classmethod
    def of(cls, source: Source, info: MediaInfo | None = None) -> Self:
        """A clip that reads from `source`. Pass `info` if it is known already."""
        clip = object.__new__(cls)
        clip._take(source, info)
        return clip

    def to_bytes(self) -> bytes:
        """The content of its file."""
        with self.source.open() as file:
            return file.read()

    @property
    def file_name(self) -> str | None:
        """The name of the clip's file, or None if it was not made from a path."""
        return os.path.basename(self.source.label) if isinstance(self.source, _File) else None

    def require_whole(self) -> None:
        """Check one that is read from a store against its hash."""
        if isinstance(self.source, StoredFile):
            self.source.require_whole()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.source.label}>"

    def _take(self, source: Source, info: MediaInfo | None = None) -> None:
        self.source, self.info = source, info or decoding.inspect(source, self.modality)


class _Frames:
    """A video's frames as (height, width, 3) bytes. Each pass decodes the file again."""

    def __init__(self, clip: VideoClip) -> None:
        self._clip = clip

    def __len__(self) -> int:
        return self._clip.frame_count

    def __iter__(self) -> Iterator[Array]:
        return (decoding.pixels(frame) for _, _, frame in decoding.frames(self._clip.source, "video"))

    def __getitem__(self, index: int) -> Array:
        return next(itertools.islice(self, range(len(self))[index], None))


class VideoClip(Clip):
    """A file's video track, or else `frames`: arrays of (height, width, 3) bytes."""

    modality = "video"

    def __init__(self, frames: Iterable[ArrayLike], fps: float, duration_ms: int | None = None) -> None:
        if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
            raise InvalidInputError("frames must be a list of pictures; for a file, use VideoClip.from_file")
        rate = Fraction(checks.number(fps, "fps", _LEAST_FPS, 1000)).limit_denominator(1001)
        self._take(_written(map(_picture, frames), "matroska", "ffv1", "bgr0", rate))
        _check_duration(duration_ms, self.frame_count, float(rate), "frames")

    @property
    def frames(self) -> _Frames:
        """The frames, which are decoded when they are read."""
        return _Frames(self)

    @property
    def frame_count(self) -> int:
        """The number of frames."""
        return self.info.frame_count or 0

    @property
    def fps(self) -> float:
        """Frames per second."""
        return self.info.fps or 0.0

    @property
    def duration_ms(self) -> int:
        """The clip's length in milliseconds."""
        return self.info.duration_ms or 0

    def windows(self, seconds: float) -> Iterator[VideoClip]:
        """Consecutive clips of this length, without loss. The last may be shorter.

        One in which no frame begins has the frame that still shows.
        """
        length, done = checks.number(seconds, "seconds", 0.01), 0
        showing: list[Array] = []

        def pictures(run: Iterable[tuple[float, float, Any]]) -> Iterator[Array]:
            for _, _, frame in run:
                showing[:] = [decoding.pixels(frame)]
                yield showing[0]

        def stills(count: int) -> Iterator[VideoClip]:
            return (VideoClip(showing, max(1 / length, _LEAST_FPS)) for _ in range(count))

        timed = decoding.frames(self.source, "video")
        for index, run in itertools.groupby(timed, lambda one: int((one[0] + 1e-3) // length)):
            yield from stills(index - done)
            yield VideoClip(pictures(run), max(self.fps, _LEAST_FPS))
            done = max(done, index + 1)
        yield from stills(int((self.duration_ms / 1000 + 1e-3) // length) - done)


class AudioClip(Clip):
    """A file's audio track, or else `samples` from -1 to 1: one array, or (samples, channels)."""

    modality = "audio"

    def __init__(self, samples: ArrayLike, sample_rate: int, duration_ms: int | None = None) -> None:
        rate, av = checks.integer(sample_rate, "sample_rate", 1, 1_000_000), decoding.pyav()
        frame = av.AudioFrame.from_ndarray(_mono(samples)[None], format="flt", layout="mono")
        _check_duration(duration_ms, frame.samples, rate, "samples")
        frame.sample_rate = rate
        with av.open(file := io.BytesIO(), "w", "wav") as container:
            stream = container.add_stream("pcm_f32le", rate, layout="mono")
            container.mux([*stream.encode(frame), *stream.encode()])
        self._take(_Bytes(file.getvalue(), "the samples"))

    @property
    def samples(self) -> Array:
        """The whole track in memory, as float32 with its channels averaged."""
        return np.concatenate(list(decoding.sound(self.source, self.sample_rate)))

    @property
    def sample_rate(self) -> int:
        """Samples per second."""
        return self.info.sample_rate or 0

    @property
    def duration_ms(self) -> int:
        """The clip's length in milliseconds."""
        return self.info.duration_ms or 0

    def windows(self, seconds: float) -> Iterator[AudioClip]:
        """Consecutive clips of this length, in mono. The last may be shorter."""
        size = max(round(checks.number(seconds, "seconds", 0.01) * self.sample_rate), 1)
        for block in decoding.in_blocks(decoding.sound(self.source, self.sample_rate), size):
            yield AudioClip(block, self.sample_rate)


class ImageClip(Clip):
    """A still picture's file, or else its `pixels`: (height, width, 3) bytes."""

    modality = "image"

    def __init__(self, pixels: ArrayLike) -> None:
        self._take(_written([_picture(pixels)], "image2pipe", "png", "rgb24", Fraction(1)))

    @property
    def pixels(self) -> Array:
        """The decoded image, as an array of RGB pixels."""
        ((_, _, frame),) = decoding.frames(self.source, "image")
        return decoding.pixels(frame)


CLIPS: dict[str, type[Clip]] = {kind.modality: kind for kind in (VideoClip, AudioClip, ImageClip)}


def stored_clip(storage: Storage, scope_id: str, event: MediaAttached) -> Clip | None:
    """None for a track that has no file."""
    file = StoredFile.of(storage, scope_id, event)
    return None if file is None else CLIPS[event.modality].of(file, info_of(event))


def as_clip(value: object, modality: str) -> Clip:
    """A clip, a path or a file's content, as a clip."""
    kind = CLIPS[modality]
    if isinstance(value, str | os.PathLike):
        return kind.from_file(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return kind.from_bytes(value)
    return checks.instance(value, modality, kind)


def _check_duration(duration_ms: object, count: int, per_second: float, unit: str) -> None:
    """A given duration may be off by one frame or sample, and by rounding."""
    if duration_ms is None:
        return
    given, actual = checks.number(duration_ms, "duration_ms", 0), 1000 * count / per_second
    if abs(given - actual) > 1000 / per_second + 1:
        raise InvalidInputError(
            f"duration_ms is {given:,.0f}, but {count:,} {unit} at {per_second:g} a second "
            f"last {actual:,.0f} ms; correct it or leave it out"
        )


def _array(value: object, name: str) -> Array:
    try:
        return np.asarray(value)
    except ValueError:
        raise InvalidInputError(f"{name} must be a rectangular array") from None


def _picture(value: object) -> Array:
    array = _array(value, "a picture")
    array = np.stack([array] * 3, axis=-1) if array.ndim == 2 else array
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] not in (3, 4) or not array.size:
        raise InvalidInputError(
            f"a picture must be uint8 of shape (height, width, 3), not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array[..., :3])


def _mono(samples: object) -> Array:
    array = _array(samples, "samples")
    if array.dtype in (np.int16, np.int32):
        array = array / -float(np.iinfo(array.dtype).min)
    shaped = array.ndim == 1 or (array.ndim == 2 and array.shape[1] <= _MAX_CHANNELS)
    if array.dtype.kind != "f" or not shaped or not array.size:
        raise InvalidInputError(
            "samples must be floats or int16, of shape (samples,) or (samples, channels), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise InvalidInputError("samples must be finite")
    mono: Array = array.reshape(len(array), -1).mean(axis=1).astype(np.float32)
    return mono


def _written(pictures: Iterable[Array], form: str, codec: str, pixel_format: str, rate: Fraction) -> _Bytes:
    av, remaining = decoding.pyav(), iter(pictures)
    if (first := next(remaining, None)) is None:
        raise InvalidInputError("frames is empty")
    with av.open(file := io.BytesIO(), "w", form, container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, rate)
        stream.height, stream.width, stream.pix_fmt = *first.shape[:2], pixel_format
        for picture in itertools.chain([first], remaining):  # one of another size is scaled to the first's
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return _Bytes(file.getvalue(), "the pictures")
