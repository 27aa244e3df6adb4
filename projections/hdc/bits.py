"""The layout of a signature, and the fixed bit patterns that every backend shares.

Bit `i` is bit `i % 64` of word `i // 64`, and words are little-endian. The patterns come from
SHAKE-256 and SplitMix64, never from a library's generator, so they are the same on every machine.
"""

import functools
from hashlib import shake_256

import numpy as np
from numpy.typing import NDArray

BITS = 8192
WORDS = BITS // 64
BYTES = BITS // 8
PREFIX_BITS = 512
PREFIX_WORDS = PREFIX_BITS // 64

SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)
SPLITMIX_FIRST = np.uint64(0xBF58476D1CE4E5B9)
SPLITMIX_SECOND = np.uint64(0x94D049BB133111EB)

Words = NDArray[np.uint64]
_COSINES = np.append(np.cos(np.arange(BITS + 1) * (np.pi / BITS)), np.nan)


def expand(seed: bytes) -> Words:
    """The signature that a seed stands for."""
    return np.frombuffer(shake_256(seed).digest(BYTES), "<u8").astype(np.uint64)


def unpack(words: Words) -> NDArray[np.uint8]:
    """(..., 128) words to (..., 8192) zeros and ones."""
    return np.unpackbits(np.ascontiguousarray(words, "<u8").view(np.uint8), axis=-1, bitorder="little")


def pack(bits: NDArray[np.bool_] | NDArray[np.uint8]) -> Words:
    return np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little")).view("<u8").astype(np.uint64)


TIE_BREAK = expand(b"mnemolog/tie-break")


def majority(signatures: Words) -> Words:
    """The per-bit majority of (n, 128) signatures. A tied bit is TIE_BREAK's."""
    twice_ones = 2 * unpack(signatures).sum(axis=0, dtype=np.int64)
    return pack(twice_ones + unpack(TIE_BREAK) > len(signatures))


@functools.cache
def projection_signs(dimensions: int) -> NDArray[np.int32]:
    """The signs of both rounds of the sign projection, as (2, block size, blocks).

    A block is the smallest power of two, from 512 up, that holds the vector.
    """
    size = max(PREFIX_BITS, 1 << (dimensions - 1).bit_length())
    rounds = np.stack([unpack(expand(b"mnemolog/projection/%d" % index)) for index in range(2)])
    signs = 1 - 2 * rounds.astype(np.int32)
    return np.ascontiguousarray(signs.reshape(2, BITS // size, size).transpose(0, 2, 1))


def cosine(distance: NDArray[np.integer] | int) -> NDArray[np.float64]:
    """The cosine that a Hamming distance estimates: about 0 for unrelated vectors, 1 for equal ones.

    -1, which stands for no distance, gives NaN.
    """
    cosines: NDArray[np.float64] = _COSINES[distance]
    return cosines
