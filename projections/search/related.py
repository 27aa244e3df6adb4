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


def related_to(terms: Array) -> Alternatives:
    return Alternatives(*_related(*_table(), terms))


@functools.cache
def _table() -> tuple[Array, Array, Array]:
    """The terms, ascending; for each, the places of its related terms; and their strengths, 0 for none."""
    with np.load(TABLE) as stored:
        return stored["terms"], stored["related"], stored["strengths"]


@kernel
def _related(known: Array, related: Array, strengths: Array, terms: Array) -> tuple[Array, Array, Array]:
    most, count = len(terms) * related.shape[1], 0
    found, stands_for, shares = np.empty(most, np.uint64), np.empty(most, np.int64), np.empty(most)
    for place, term in enumerate(terms):
        slot = np.searchsorted(known, term)
        for other in range(related.shape[1] if slot < len(known) and known[slot] == term else 0):
            if strengths[slot, other]:
                found[count], stands_for[count] = known[related[slot, other]], place
                shares[count] = strengths[slot, other] / FULL_STRENGTH
                count += 1
    return found[:count], stands_for[:count], shares[:count]
