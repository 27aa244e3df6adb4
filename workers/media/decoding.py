"""Reading media with PyAV, a frame at a time, from an open file and from nothing else."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any, BinaryIO, Protocol

import numpy as np

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.extras import require
from mnemolog.projections.columns import Array
from mnemolog.projections.episodic.media.records import MediaInfo

MAX_SECONDS = 86_400
# No playlist or other format that names further files is here, and no protocol could open one.
_FORMATS = "mov,matroska,avi,mpegts,ogg,wav,aiff,flac,mp3,aac,gif,png_pipe,jpeg_pipe,mjpeg,webp_pipe,bmp_pipe"
_CONTAINER = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_DECODER = {"err_detect": "explode", "max_pixels": str(1 << 27)}
_MP3_JUNK_PACKETS = 2  # taggers leave bytes that are no sound at either end
_MISSING_SECONDS, _MISSING_SHARE = 0.5, 0.02  # how far a whole file may fall short of its header
_MAX_ASPECT = 8
_PIPED_WAV_BYTES = 0x7FFF0000  # a writer that cannot go back to its header states this much or more
_MP3_SUMMARY = re.compile(rb"\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)


class Source(Protocol):
    @property
    def label(self) -> str:
        """The source's name in error messages."""

    def open(self) -> contextlib.AbstractContextManager[BinaryIO]: ...


def pyav() -> ModuleType:
    return require("av", "multimodal")


def inspect(source: Source, modality: str) -> MediaInfo:
    """Decode the whole track, so that damage anywhere in it is found before anything is stored."""
    first, count, end = None, 0, 0.0
    for start, seconds, frame in frames(source, modality):
        first, count, end = first or frame, count + 1, max(end, start + seconds)
        if end > MAX_SECONDS:
            raise InvalidInputError(f"{source.label} lasts more than {MAX_SECONDS // 3600} hours; split it")
        if modality == "image" and count > 1:
            raise InvalidInputError(f"{source.label} has several frames; give it as a VideoClip")
    if first is None:
        raise InvalidInputError(f"{source.label} is damaged or empty: it has no {modality} to decode")
    duration_ms = max(round(end * 1000), 1)
    if modality == "audio":
        channels = first.layout.nb_channels
        return MediaInfo(modality, duration_ms, sample_rate=first.sample_rate, channels=channels)
    width, height = (first.height, first.width) if _turns(first) % 2 else (first.width, first.height)
    if modality == "image":
        return MediaInfo(modality, width=width, height=height)
    return MediaInfo(modality, duration_ms, count, round(count / end, 3), width, height)


def frames(source: Source, modality: str) -> Iterator[tuple[float, float, Any]]:
    """Each frame of the track, after its start and its length in seconds. The first starts at 0."""
    av = pyav()
    with source.open() as file:
        if not file.read(1):
            raise InvalidInputError(f"{source.label} is empty")
        if (size := file.seek(0, io.SEEK_END)) < (1 - _MISSING_SHARE) * (stated := _stated_size(file)):
            raise InvalidInputError(
                f"{source.label} is damaged: it is cut off at {size:,} of {stated:,} bytes"
            )
        file.seek(0)
        nameless = SimpleNamespace(read=file.read, seek=_lenient(file), tell=file.tell)  # only content counts
        try:
            with av.open(nameless, "r", container_options=_CONTAINER, metadata_errors="ignore") as container:
                stream = _track(container, modality, source.label)
                decoded = _decoded(container, stream, source.label)
                if modality == "image" and "jpeg" in container.format.name:
                    decoded = itertools.islice(decoded, 1)  # a phone appends depth maps, and more
                yield from _by_samples(decoded) if modality == "audio" else _by_timestamps(decoded, stream)
        except av.FFmpegError as error:
            raise InvalidInputError(
                f"{source.label} is damaged, or is not a media file of a supported format: {error.strerror}"
            ) from None


def pixels(frame: Any, shortest_edge: int | None = None) -> Array:
    """A frame as upright (height, width, 3) bytes, scaled if asked."""
    width, height = frame.width, frame.height
    if shortest_edge is not None:
        scale = shortest_edge / min(width, height)
        width, height = (min(round(side * scale), _MAX_ASPECT * shortest_edge) for side in (width, height))
    rgb: Array = frame.to_ndarray(width=width, height=height, format="rgb24")
    return np.rot90(rgb, _turns(frame))


def pictures_at(source: Source, modality: str, moments: Iterable[float], edge: int) -> Iterator[Array]:
    """The picture that shows at each of some ascending moments."""
    with contextlib.closing(frames(source, modality)) as upcoming:  # type: ignore[type-var]
        showing, following = next(upcoming), next(upcoming, None)
        for moment in moments:
            while following is not None and following[0] <= moment:
                showing, following = following, next(upcoming, None)
            yield pixels(showing[2], edge)


def sound(source: Source, rate: int) -> Iterator[Array]:
    """The track as runs of float32 samples at this rate, with its channels averaged."""
    decoded = (frame for _, _, frame in frames(source, "audio"))
    for _, run in itertools.groupby(decoded, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
        resampler = pyav().AudioResampler(format="flt", rate=rate)
        for frame in itertools.chain(run, [None]):
            for part in resampler.resample(frame):
                yield np.nan_to_num(part.to_ndarray().reshape(part.samples, -1).mean(axis=1))


def in_blocks(runs: Iterable[Array], size: int) -> Iterator[Array]:
    """The same samples in blocks of one size, and then the rest."""
    held: list[Array] = []
    count = 0
    for run in runs:
        held.append(run)
        if (count := count + len(run)) >= size:
            joined, whole = np.concatenate(held), count - count % size
            yield from joined[:whole].reshape(-1, size)
            held, count = [joined[whole:]], count - whole
    if count:
        yield np.concatenate(held)


def _stated_size(file: BinaryIO) -> int:
    """The size that a WAV or MP3 header states, or 0. FFmpeg reads a truncated one without complaint."""
    file.seek(0)
    head, start = file.read(12), 0
    if head[:4] == b"RIFF" and head[8:] == b"WAVE":
        size = int.from_bytes(head[4:8], "little")
        return 0 if size >= _PIPED_WAV_BYTES else size
    if head[:3] == b"ID3":
        start = 10 + sum(
            (byte & 0x7F) << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False)
        )
    file.seek(start)
    summary = _MP3_SUMMARY.match(file.read(64))
    return 0 if summary is None else int.from_bytes(summary[1], "big")


def _lenient(file: BinaryIO) -> Any:
    def seek(offset: int, whence: int = 0) -> int:
        try:
            return file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1  # a damaged index points anywhere, and FFmpeg knows what to do about that

    return seek


def _track(container: Any, modality: str, label: str) -> Any:
    cover = pyav().stream.Disposition.attached_pic
    streams = container.streams.audio if modality == "audio" else container.streams.video
    stream = next((one for one in streams if not one.disposition & cover), None)
    if stream is None:
        raise InvalidInputError(f"{label} has no {'audio' if modality == 'audio' else 'video'} track")
    if stream.codec_context is None:
        raise InvalidInputError(f"{label} has its {modality} in a codec that PyAV cannot decode")
    stream.codec_context.options = dict(_DECODER)
    return stream


def _decoded(container: Any, stream: Any, label: str) -> Iterator[Any]:
    av, is_mp3 = pyav(), container.format.name == "mp3"
    junk, end = 0, 0.0
    for packet in container.demux():
        if packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        if packet.is_corrupt and container.format.name not in ("mp3", "wav"):
            raise InvalidInputError(f"{label} is damaged: it is cut off or corrupt at {end:.1f} s")
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if not is_mp3 or (junk := junk + 1) > _MP3_JUNK_PACKETS:
                raise
    # Other formats only estimate their length.
    if container.format.name.split(",")[0] in ("mov", "matroska", "flac") and container.duration:
        stated = container.duration / av.time_base
        if stated - end > max(_MISSING_SECONDS, _MISSING_SHARE * stated):
            raise InvalidInputError(f"{label} is damaged: it is cut off at {end:.1f} s of {stated:.1f}")


def _by_samples(decoded: Iterable[Any]) -> Iterator[tuple[float, float, Any]]:
    start = 0.0
    for frame in decoded:
        yield start, (seconds := frame.samples / frame.sample_rate), frame
        start += seconds


def _by_timestamps(decoded: Iterable[Any], stream: Any) -> Iterator[tuple[float, float, Any]]:
    usual = 1 / float(stream.average_rate or stream.guessed_rate or 25)
    origin, end = None, 0.0
    for frame in decoded:
        origin = frame.time if origin is None else origin
        start = end if frame.time is None else frame.time - origin
        seconds = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else usual
        yield start, seconds, frame
        end = start + seconds


def _turns(frame: Any) -> int:
    """A phone records sideways, and notes how to turn the picture."""
    return round(float(frame.rotation) / 90) % 4
