"""The public hypervector type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from hashlib import shake_256
from numbers import Integral, Real
from typing import Protocol

import numpy as np

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.bits import BITS, BYTES, WORDS, Words

_SEED_BYTES = 32


class _PythonRandom(Protocol):
    def randbytes(self, n: int, /) -> bytes: ...


class HV:
    """8,192 bits. `bytes(hv)` gives its 1,024 bytes, and `HV(data)` takes them back."""

    __slots__ = ("bits",)
    bits: Words  # 128 words; bit `i` is bit `i % 64` of word `i // 64`

    def __init__(self, bits: bytes | Words) -> None:
        if isinstance(bits, bytes | bytearray) and len(bits) == BYTES:
            self.bits = np.frombuffer(bits, "<u8").astype(np.uint64)
        elif isinstance(bits, np.ndarray) and bits.shape == (WORDS,) and bits.dtype == np.uint64:
            self.bits = bits.copy()
        else:
            raise InvalidInputError(f"a hypervector is {BYTES} bytes, or an array of {WORDS} uint64 words")

    def __reduce__(self) -> tuple[type[HV], tuple[bytes]]:
        return HV, (bytes(self),)  # Ray hands arrays back read-only

    @classmethod
    def zero(cls) -> HV:
        """The hypervector with no bit set."""
        return cls(bytes(BYTES))

    @classmethod
    def from_seed(cls, seed: bytes) -> HV:
        """A pseudo-random hypervector, always the same for the same 32 bytes."""
        if not isinstance(seed, bytes | bytearray) or len(seed) != _SEED_BYTES:
            raise InvalidInputError(f"a seed is {_SEED_BYTES} bytes")
        return cls(bits.expand(b"seed/" + seed))

    @classmethod
    def from_name(cls, name: str) -> HV:
        """A pseudo-random hypervector, always the same for the same name."""
        if not isinstance(name, str):
            raise InvalidInputError(f"name must be a string, not {type(name).__name__}")
        return cls(bits.expand(b"name/" + name.encode("utf-8", "surrogatepass")))

    @classmethod
    def random(cls, rng: np.random.Generator | _PythonRandom | None = None) -> HV:
        """Bits drawn from a numpy `Generator` or a `random.Random`; without one, from the system."""
        if rng is None or isinstance(rng, np.random.Generator):
            return cls(np.random.default_rng(rng).bytes(BYTES))
        if not hasattr(rng, "randbytes"):
            raise InvalidInputError("rng must be a numpy Generator or a random.Random")
        return cls(rng.randbytes(BYTES))

    def bind(self, other: HV) -> HV:
        """XOR, which is its own inverse."""
        return HV(self.bits ^ _words(other))

    def hamming(self, other: HV) -> int:
        """The number of bits in which the two differ."""
        return int(np.bitwise_count(self.bits ^ _words(other)).sum())

    def similarity(self, other: HV) -> float:
        """The share of equal bits. Unrelated vectors score 0.5."""
        return 1.0 - self.hamming(other) / BITS

    def active_dims(self) -> int:
        """The number of bits that are set."""
        return int(np.bitwise_count(self.bits).sum())

    def set_bit(self, idx: int) -> None:
        """Set bit `idx` to 1, in place."""
        word, mask = _locate(idx)
        self.bits[word] |= mask

    def clear_bit(self, idx: int) -> None:
        """Set bit `idx` to 0, in place."""
        word, mask = _locate(idx)
        self.bits[word] &= ~mask

    def get_bit(self, idx: int) -> bool:
        """Whether bit `idx` is set."""
        word, mask = _locate(idx)
        return bool(self.bits[word] & mask)

    def set_bits(self) -> Iterator[int]:
        """The indices of the bits that are set, in ascending order."""
        return iter(np.flatnonzero(bits.unpack(self.bits)).tolist())

    def subtract(self, other: HV, alpha: float) -> HV:
        """Move away from `other`, by flipping the share `alpha` of the bits that the two have in common.

        The bits are taken in a fixed order. This does not undo a `bundle`, which loses information.
        """
        if not isinstance(alpha, Real) or not 0 <= alpha <= 1:
            raise InvalidInputError(f"alpha must be a number from 0 to 1, not {alpha!r}")
        order = _subtraction_order()
        shared = order[bits.unpack(self.bits ^ _words(other))[order] == 0]
        flips = np.zeros(BITS, np.uint8)
        flips[shared[: round(alpha * len(shared))]] = 1
        return HV(self.bits ^ bits.pack(flips))

    def __bytes__(self) -> bytes:
        return self.bits.astype("<u8").tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HV) and bytes(self) == bytes(other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __repr__(self) -> str:
        return f"HV({bytes(self)[:8].hex()}…)"


def bundle(hvs: Iterable[HV]) -> HV:
    """The per-bit majority, which stays similar to each input. A fixed vector breaks ties."""
    words = [_words(hv) for hv in hvs] if isinstance(hvs, Iterable) else []
    if not words:
        raise InvalidInputError("bundle needs a list of at least one hypervector")
    return HV(bits.majority(np.stack(words)))


def bind_pair(a: HV, b: HV) -> HV:
    """Bind two hypervectors by XOR. Binding the result with either gives back the other."""
    return HV(_words(a) ^ _words(b))


def _words(hv: HV) -> Words:
    if not isinstance(hv, HV):
        raise InvalidInputError(f"expected a hypervector, not {type(hv).__name__}")
    return hv.bits


def _locate(idx: int) -> tuple[int, np.uint64]:
    if not isinstance(idx, Integral) or not 0 <= idx < BITS:
        raise InvalidInputError(f"a bit index is an integer from 0 to {BITS - 1}, not {idx!r}")
    return idx // 64, np.uint64(1 << int(idx) % 64)


def _subtraction_order() -> np.typing.NDArray[np.intp]:
    return np.argsort(np.frombuffer(shake_256(b"mnemolog/subtract").digest(4 * BITS), "<u4"), kind="stable")
