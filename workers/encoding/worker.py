"""The `Encoder` protocol, and the worker that turns texts into checked int8 embeddings with one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mnemolog.eventlog.errors import EncoderError
from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import BITS
from mnemolog.projections.semantic.names import label_of
from mnemolog.workers.batches import Failure, each_or_failure

_CHUNK_CHARS = 1000
_OVERLAP_CHARS = 150
_SPEAKER_CHARS = 64
_CHUNKS_AT_ONCE = 256
_CUE_CHUNKS = 256  # a longer cue is sampled evenly, since its caller waits


@runtime_checkable
class Encoder(Protocol):
    """Turns texts into vectors whose cosine says how alike they are.

    A text's vector must not depend on the others in its call, or unlearning is not exact. `encode` may
    be called from two threads at once. Two more methods are used where they exist: `load()`, before
    anything is stored, and `split(text) -> list[str]`, to cut a long text into chunks that fit the
    model. Without `split`, chunks are about 1,000 characters.
    """

    @property
    def name(self) -> str:
        """Kept in the store. It must change whenever the vectors would."""

    def encode(self, texts: Sequence[str], /) -> ArrayLike:
        """One vector for each text, of up to 8,192 dimensions."""


class Passage(NamedTuple):
    text: str
    speaker: str | None


class EncodingWorker:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._dimensions: int | None = None

    def load(self) -> None:
        try:
            getattr(self._encoder, "load", lambda: None)()
        except Exception as error:
            raise self._wrapped(error, "could not be loaded") from error

    def embed_cue(self, text: str) -> NDArray[np.int8]:
        try:
            chunks = self._split(text)
            vectors = np.concatenate(list(self._encode(chunks[:: -(-len(chunks) // _CUE_CHUNKS)])))
        except Exception as error:
            raise self._wrapped(error, "failed on the cue") from error
        quantised: NDArray[np.int8] = quantise(vectors.mean(axis=0, keepdims=True))[0]
        return quantised

    def embed(self, passages: Sequence[Passage]) -> list[NDArray[np.int8] | Failure]:
        """(chunks, dimensions) for each passage."""
        return each_or_failure(self._embed, passages)

    def _embed(self, passages: Sequence[Passage]) -> list[NDArray[np.int8]]:
        chunked = [self._chunks(passage) for passage in passages]
        batches = self._encode([chunk for chunks in chunked for chunk in chunks])
        vectors = np.concatenate([quantise(batch) for batch in batches])
        return list(np.split(vectors, np.cumsum([len(chunks) for chunks in chunked[:-1]], dtype=int)))

    def _chunks(self, passage: Passage) -> list[str]:
        prefix = "" if passage.speaker is None else f"{label_of(passage.speaker)[:_SPEAKER_CHARS]}: "
        return [prefix + chunk for chunk in self._split(passage.text)]

    def _split(self, text: str) -> list[str]:
        return list(getattr(self._encoder, "split", split_by_length)(text)) or [text]

    def _encode(self, texts: list[str]) -> Iterator[Array]:
        batches = (texts[start : start + _CHUNKS_AT_ONCE] for start in range(0, len(texts), _CHUNKS_AT_ONCE))
        return (self._checked(self._encoder.encode(batch), len(batch)) for batch in batches)

    def _checked(self, result: ArrayLike, count: int) -> Array:
        vectors = np.asarray(result, np.float64)
        name = self._encoder.name
        if vectors.ndim != 2 or len(vectors) != count or not 1 <= vectors.shape[1] <= BITS:
            raise EncoderError(
                f"encoder {name!r} returned shape {vectors.shape} for {count} texts; "
                f"it must return one vector of 1 to {BITS} numbers for each"
            )
        if not np.isfinite(vectors).all():
            raise EncoderError(f"encoder {name!r} returned NaN or infinity")
        if self._dimensions not in (None, vectors.shape[1]):
            raise EncoderError(
                f"encoder {name!r} returned {vectors.shape[1]} dimensions after {self._dimensions}"
            )
        self._dimensions = vectors.shape[1]
        return vectors

    def _wrapped(self, error: Exception, what: str) -> EncoderError:
        if isinstance(error, EncoderError):
            return EncoderError(str(error))
        return EncoderError(f"encoder {self._encoder.name!r} {what}: {type(error).__name__}: {error}")


def split_by_length(text: str, chars: int = _CHUNK_CHARS) -> list[str]:
    """Overlapping chunks that cover the text, ending at a space where there is one near."""
    chunks, start = [], 0
    while len(text) - start > chars:
        end = start + chars
        end = max(text.rfind(" ", end - _OVERLAP_CHARS, end), 0) or end
        chunks.append(text[start:end])
        start = text.find(" ", end - _OVERLAP_CHARS, end) + 1 or end - _OVERLAP_CHARS
    return [*chunks, text[start:]]


def quantise(vectors: Array) -> NDArray[np.int8]:
    # Only the direction matters to the sign projection, so each vector uses the whole range.
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    quantised: NDArray[np.int8] = np.rint(vectors / np.where(peaks > 0, peaks, 1) * 127).astype(np.int8)
    return quantised
