"""Fixed, made-up inputs of many kinds. Their mean latent is subtracted before projection.

A model's latents share a large mean, which would give every input nearly the same signature. Measuring
that mean on stored data would make one memory's signature depend on others, and unlearning inexact.
"""

import math
from collections.abc import Iterator
from hashlib import shake_256

import numpy as np

from mnemolog.projections.columns import Array

_COUNT = 8
_LEAVES = (12, 60, 400, 1500)

TEXTS = (
    "The train was late again, so we walked to the office.",
    "Mix the flour with two eggs and leave the dough to rest.",
    "Could you send me the figures for last quarter?",
    "A cold front will bring rain to the coast by evening.",
    "She has played the cello since she was six",
    "error: connection refused on port 5432",
    "The court ruled that the contract was void.",
    "I really loved that film, especially the ending!",
    "Cells divide faster when the temperature rises",
    "Our team lost two to one in extra time.",
    "thanks, see you tomorrow",
    "The old bridge was built of stone in 1840, and still carries the main road into town.",
)


def videos(frames: int, size: int) -> Iterator[Array]:
    """Pans over heaps of shaded discs, which have the statistics of photographs: (frames, size, size, 3)."""
    y, x = np.mgrid[: 2 * size, : 2 * size] / (2 * size)
    for number in range(_COUNT):
        leaves = _uniform(f"leaves/{number}", _LEAVES[number % len(_LEAVES)], 9)
        colourful, grain, across, down = _uniform(f"scene/{number}", 4)
        canvas = np.broadcast_to(leaves[0, 3:6], (*x.shape, 3)).copy()
        for rank, (left, top, tall, *colour, grey, slope_x, slope_y) in enumerate(leaves):
            inside = np.hypot(x - left, (y - top) * (0.4 + 2 * tall)) < 0.6 / np.sqrt(1 + rank)
            shade = (slope_x - 0.5) * (x[inside] - left) + (slope_y - 0.5) * (y[inside] - top)
            canvas[inside] = colourful * np.array(colour) + (1 - colourful) * grey + shade[:, None]
        canvas += 0.2 * grain**2 * (_uniform(f"grain/{number}", *x.shape, 1) - 0.5)
        picture = (255 * canvas.clip(0, 1)).astype(np.uint8)
        steps = np.arange(frames) / frames * size * (number % 3) / 4  # a third of them stand still
        yield np.stack([picture[int(s * down) :, int(s * across) :][:size, :size] for s in steps])


def sounds(rate: int) -> Iterator[Array]:
    """Two seconds each of syllables: a gliding buzz or a hiss, through three resonances."""
    for number in range(_COUNT):
        pace, pitch, hissing = _uniform(f"voice/{number}", 3)
        syllables = _uniform(f"syllables/{number}", 3 + int(12 * pace), 7)
        length = 2 * rate // len(syllables)
        along, hertz = np.linspace(0, 1, length), np.fft.rfftfreq(length, 1 / rate)
        parts = []
        for index, (kind, glide, loud, decay, *resonances) in enumerate(syllables):
            cycles = np.cumsum(80 * 5**pitch * (1 + (glide - 0.5) * along)) / rate
            raw = _uniform(f"hiss/{number}/{index}", length) if kind < 0.7 * hissing else cycles % 1
            peaks = np.array([250, 900, 2200]) * (1 + 1.8 * np.array(resonances))
            gain = (1 / (1 + ((hertz[:, None] - peaks) / (0.1 * peaks)) ** 2)).sum(axis=1)
            shaped = np.fft.irfft(np.fft.rfft(raw - 0.5) * gain, length)
            parts.append(shaped * (0.2 + loud) * np.sin(np.pi * along ** (0.2 + decay)) ** 2)
        yield np.concatenate(parts).astype(np.float32)


def hiss(length: int) -> Array:
    """White noise of unit power."""
    return (_uniform("floor", length) - 0.5) * math.sqrt(12)


def signs(seed: int, length: int) -> Array:
    return np.where(_uniform(f"signs/{seed}", length) < 0.5, -1, 1)


def _uniform(name: str, *shape: int) -> Array:
    """Uniform numbers from 0 to 1, the same on every machine and in every release of numpy."""
    stream = shake_256(f"mnemolog/probe/{name}".encode()).digest(4 * math.prod(shape))
    uniform: Array = np.frombuffer(stream, "<u4").reshape(shape) / 2**32
    return uniform
