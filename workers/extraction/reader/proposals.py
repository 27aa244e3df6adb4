"""The spans that the tags make plausible. The network then scores each as a whole."""

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.workers.extraction.reader.labels import BEGINS, INSIDE, OUTSIDE

MAX_WORDS = 6
_MAX_SPANS = 24
_LEAST_LIKELY = 0.003


def proposals(tags: Array) -> list[tuple[int, int]]:
    """The first and last word of each, likeliest first, from the probabilities of each word's tags."""
    in_span, found = 1 - tags[:, OUTSIDE], []
    begins = (tags[:, BEGINS] + tags[:, INSIDE] / 4).tolist()
    goes_on = (tags[:, INSIDE] + tags[:, BEGINS] / 4).tolist()
    ends = [*(1 - tags[1:, INSIDE] * 0.95).tolist(), 1.0]
    for first in np.flatnonzero(in_span > 0.03).tolist():
        likelihood = begins[first]
        for last in range(first, min(first + MAX_WORDS, len(tags))):
            if likelihood * ends[last] > _LEAST_LIKELY:
                found.append((-likelihood * ends[last], first, last))
            likelihood *= goes_on[last + 1] if last + 1 < len(tags) else 0
    return [(first, last) for _, first, last in sorted(found)[:_MAX_SPANS]]
