"""English words of related meaning, such as "kitten" for "pets".

`benchmarks/related_words.py` makes the table. It owes nothing to any store, so it has no part in unlearning.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array

TABLE = Path(__file__).with_name("related_words.npz")
FULL_STRENGTH = 255


class Alternatives(NamedTuple):
    """Parallel arrays of terms that can stand for those of a cue."""

    terms: Array
    stands_for: Array  # the place of the cue's term
    strengths: Array  # up to 1


NO_ALTERNATIVES = Alternatives(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0))


def with_own(own: Array, others: Alternatives, share: float, shift: int) -> Alternatives:
    """`own`, each for itself, and then the others, weakened and moved along."""
    return Alternatives(
        np.concatenate((own, others.terms)),
        np.concatenate((np.arange(len(own)), others.stands_for + shift)),
        np.concatenate((np.ones(len(own)), share * others.strengths)),
    )


def related_to(terms: Array) -> Alternatives:
    """Not a kernel: the table is large input to one, so the smallest scope would wait for numba."""
    known, related, strengths = _table()
    slots = known.searchsorted(terms) % len(known)
    places, others = (strengths[slots] * (known[slots] == terms)[:, None]).nonzero()
    found = slots[places], others
    return Alternatives(known[related[found]], places.copy(), strengths[found] / FULL_STRENGTH)


@functools.cache
def _table() -> tuple[Array, Array, Array]:
    """The terms, ascending; for each, the places of its related terms; and their strengths, 0 for none."""
    with np.load(TABLE) as stored:
        return stored["terms"], stored["related"], stored["strengths"]
