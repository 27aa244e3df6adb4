"""Seeded text with a Zipf vocabulary, for the benchmarks that need more than a data set holds."""

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VOCABULARY = 30_000
_TOPICS = 500


def sentences(count, seed=0):
    """8 to 30 words each. Half come from the whole vocabulary and half from the sentence's topic."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(_SYLLABLES, rng.integers(2, 4))) for _ in range(_VOCABULARY)])
    lengths = rng.integers(8, 31, count)
    topics = np.repeat(rng.integers(0, _TOPICS, count), lengths)
    ranks = rng.zipf(1.2, len(topics)) + np.where(rng.random(len(topics)) < 0.5, topics * 59, 0)
    drawn = words[ranks % _VOCABULARY].tolist()
    ends = np.cumsum(lengths).tolist()
    return [
        " ".join(drawn[end - length : end]) + "." for end, length in zip(ends, lengths.tolist(), strict=True)
    ]
