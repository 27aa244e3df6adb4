"""English words of related meaning, such as "kitten" for "pets".

`benchmarks/related_words.py` makes the table. It owes nothing to any store, so it has no part in unlearning.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.jit import kernel

TABLE = Path(__file__).with_name("related_words.npz")
FULL_STRENGTH = 255


class Alternatives(NamedTuple):
    """Parallel arrays of terms that can stand for those of a cue."""

    terms: Array
    stands_for: Array  # the place of the cue's term
    strengths: Array  # up to 1


NO_ALTERNATIVES = Alternatives(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0))


@kernel
def with_own(
    own: Array, terms: Array, stands_for: Array, strengths: Array, share: float, shift: int
) -> tuple[Array, Array, Array]:
    """The arrays of `Alternatives`: `own`, each for itself, and then others, weakened and moved along."""
    return (
        np.concatenate((own, terms)),
        np.concatenate((np.arange(len(own)), stands_for + shift)),
        np.concatenate((np.ones(len(own)), share * strengths)),
    )


def related_to(terms: Array) -> Alternatives:
    return Alternatives(*_related(terms, *_table()))


@kernel
def _related(terms: Array, known: Array, related: Array, strengths: Array) -> tuple[Array, Array, Array]:
    most, size = len(terms) * related.shape[1], 0
    found, places, shares = np.empty(most, np.uint64), np.empty(most, np.int64), np.empty(most)
    for place, term in enumerate(terms):
        slot = np.searchsorted(known, term) % len(known)
        for other in range(related.shape[1] if known[slot] == term else 0):
            if strengths[slot, other]:
                found[size], places[size] = known[related[slot, other]], place
                shares[size] = int(strengths[slot, other]) / FULL_STRENGTH
                size += 1
    return found[:size], places[:size], shares[:size]


@functools.cache
def _table() -> tuple[Array, Array, Array]:
    """The terms, ascending; for each, the places of its related terms; and their strengths, 0 for none."""
    with np.load(TABLE) as stored:
        return stored["terms"], stored["related"], stored["strengths"]
