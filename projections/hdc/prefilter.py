"""Which signatures a search compares in full. Every backend follows this plan, and so agrees on the answer.

A prefix is a sample of a signature's bits, so a row that is as near as the k-th best found so far can
hardly have a prefix distance (its level) much above that distance's share. Rows are rescored in rounds,
the lowest levels first, until the next level is out of reach. A cue with clear neighbours stops early, and
a vague one looks further. Whole levels are taken, so neither the rows' order nor hidden rows matter.
"""

import math
from typing import Protocol

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.hdc.bits import BITS, PREFIX_BITS
from mnemolog.projections.hdc.tables import LABEL_BITS

HIDDEN = PREFIX_BITS + 1  # the level of a row that is not allowed
CHECK_WORDS = 32  # after which a candidate is looked at again

_FIRST_ROUND = 512
_GROWTH = 8
_ROUNDS = 3
# In standard deviations of a sample's distance.
_PREFIX_MARGIN = 2.5
_CHECK_MARGIN = 3.5


class Sieve(Protocol):
    """One query's levels in one table."""

    histogram: Array  # how many rows have each level

    def rescore(self, low: int, high: int, limit: int, k: int, rows: int) -> Array:
        """Keys that include the `k` least among the `rows` rows whose level is from `low` to `high`.

        A row is dropped if the distance of its first CHECK_WORDS words is above `limit`.
        """


def first_round(k: int) -> int:
    """How many rows are compared in full whatever their level. Up to this many, a search is exact."""
    return max(_FIRST_ROUND, 4 * k)


def sift(sieve: Sieve, k: int) -> Array:
    """The `k` least keys that the rounds find, in order."""
    up_to = np.cumsum(sieve.histogram[:HIDDEN])
    keys, low, done, reach, limit = np.zeros(0, np.int64), 0, 0, PREFIX_BITS, BITS
    for index in range(_ROUNDS):
        high = min(int(up_to.searchsorted(first_round(k) * _GROWTH**index)), reach)
        if (rows := int(up_to[high]) - done) <= 0:
            continue
        keys = np.sort(np.concatenate([keys, sieve.rescore(low, high, limit, k, rows)]))[:k]
        low, done, worst = high + 1, done + rows, int(keys[-1]) >> LABEL_BITS
        reach, limit = (
            _bound(worst, PREFIX_BITS, _PREFIX_MARGIN),
            _bound(worst, 64 * CHECK_WORDS, _CHECK_MARGIN),
        )
    return keys


def _bound(distance: int, sampled: int, margin: float) -> int:
    share = distance / BITS
    spread = math.sqrt(sampled * share * (1 - share) * (1 - sampled / BITS))
    return min(math.ceil(sampled * share + margin * spread), sampled)
