"""A BM25 index that takes appends and keeps no statistics.

Document frequencies and the mean length are counted at query time over the rows that are allowed, so
an unlearned episode leaves no trace in any score. Postings lie in sorted runs whose sizes at least
double from newest to oldest: an append adds a small run, and a posting is merged log(n) times.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.terms import STOP_BIT

K1 = 1.2
B = 0.75
_MIN_RUN_POSTINGS = 512  # smaller runs are always merged, which keeps a small scope at one run


class Postings(NamedTuple):
    """The distinct terms of a batch of texts, ordered by text."""

    terms: Array
    rows: Array
    counts: Array
    offsets: Array  # where each text's terms start

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]], first_row: int = 0) -> "Postings":
        offsets = np.cumsum([0, *map(len, texts)])
        terms = np.fromiter(chain.from_iterable(texts), np.uint64, offsets[-1])
        return cls(*_count_terms(terms, offsets, first_row))

    def telling(self) -> tuple[Array, Array]:
        """Each text's terms without the stop words, unless it has no others; and their offsets."""
        telling = (self.terms & STOP_BIT) == 0
        has_any = np.logical_or.reduceat(telling, self.offsets[:-1])
        telling |= np.repeat(~has_any, np.diff(self.offsets))
        return self.terms[telling], np.concatenate([[0], np.cumsum(telling)])[self.offsets]


class KeywordScores(NamedTuple):
    """For every row of the scope; zero where no term matches."""

    bm25: Array
    coverage: Array  # the share of the cue's terms that the row has, weighted by their rarity


class _Run(NamedTuple):
    terms: Array  # distinct, ascending
    offsets: Array
    rows: Array
    counts: Array

    @classmethod
    def of(cls, terms: Array, rows: Array, counts: Array) -> "_Run":
        order = np.argsort(terms, kind="stable")
        terms = terms[order]
        starts = np.flatnonzero(np.concatenate([[True], terms[1:] != terms[:-1]]))
        return cls(terms[starts], np.append(starts, len(terms)), rows[order], counts[order])


class KeywordIndex:
    __slots__ = ("_lengths", "_runs")

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._lengths = Column(np.int32)

    def __len__(self) -> int:
        return len(self._lengths)

    @property
    def lengths(self) -> Array:
        """Each row's number of terms that are not stop words."""
        return self._lengths.values

    def extend(self, postings: Postings) -> None:
        """Index the next rows."""
        telling_counts = np.where(postings.terms & STOP_BIT, 0, postings.counts)
        self._lengths.extend(
            np.maximum(np.add.reduceat(telling_counts, postings.offsets[:-1], dtype=np.int64), 1)
        )
        run = _Run.of(postings.terms, postings.rows, postings.counts)
        while self._runs and len(self._runs[-1].rows) <= max(2 * len(run.rows), _MIN_RUN_POSTINGS):
            run = _Run(*_merge(*self._runs.pop(), *run))
        self._runs.append(run)

    def score(self, cue_terms: Sequence[int], allowed: Mask) -> KeywordScores:
        terms = np.array(cue_terms, np.uint64)
        lengths = self._lengths.values
        documents, total_length = _measure(lengths, allowed)
        frequencies = np.zeros(len(terms), np.int64)
        for run in self._runs:
            _count_documents(run.terms, run.offsets, run.rows, terms, allowed, frequencies)
        rarity = np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))
        scores = KeywordScores(np.zeros(len(lengths), np.float32), np.zeros(len(lengths), np.float32))
        mean_length = total_length / max(documents, 1)
        for run in self._runs:
            _accumulate(*run, terms, rarity, allowed, lengths, mean_length, *scores)
        return scores

    def fingerprints(self) -> Array:
        """For each row, a number that depends on its length, its terms and their counts."""
        prints = self._lengths.values.astype(np.uint64)
        for run in self._runs:
            terms = np.repeat(run.terms, np.diff(run.offsets))
            np.add.at(prints, run.rows, terms * (2 * run.counts.astype(np.uint64) + 1))
        return prints


@kernel
def _count_terms(terms: Array, offsets: Array, first_row: int) -> tuple[Array, Array, Array, Array]:
    distinct = np.empty(len(terms), np.uint64)
    rows = np.empty(len(terms), np.int32)
    counts = np.empty(len(terms), np.uint8)  # BM25 saturates long before 255
    starts = np.zeros(len(offsets), np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        own = terms[offsets[text] : offsets[text + 1]]
        # An open-addressed set of this text's terms; they are hashes already.
        slots = np.full(2 * len(own) + 1, -1, np.int64)
        for term in own:
            slot = np.int64(term % np.uint64(len(slots)))
            while slots[slot] >= 0 and distinct[slots[slot]] != term:
                slot = (slot + 1) % len(slots)
            if slots[slot] < 0:
                slots[slot] = size
                distinct[size], rows[size], counts[size] = term, first_row + text, 1
                size += 1
            elif counts[slots[slot]] < 255:
                counts[slots[slot]] += 1
        starts[text + 1] = size
    return distinct[:size], rows[:size], counts[:size], starts


@kernel
def _merge(
    old_terms: Array,
    old_offsets: Array,
    old_rows: Array,
    old_counts: Array,
    new_terms: Array,
    new_offsets: Array,
    new_rows: Array,
    new_counts: Array,
) -> tuple[Array, Array, Array, Array]:
    terms = np.empty(len(old_terms) + len(new_terms), np.uint64)
    offsets = np.zeros(len(terms) + 1, np.int64)
    rows = np.empty(len(old_rows) + len(new_rows), np.int32)
    counts = np.empty(len(rows), np.uint8)
    old = new = distinct = size = 0
    while old < len(old_terms) or new < len(new_terms):
        from_old = new == len(new_terms) or (old < len(old_terms) and old_terms[old] <= new_terms[new])
        terms[distinct] = old_terms[old] if from_old else new_terms[new]
        if from_old:
            for posting in range(old_offsets[old], old_offsets[old + 1]):
                rows[size], counts[size] = old_rows[posting], old_counts[posting]
                size += 1
            old += 1
        if new < len(new_terms) and new_terms[new] == terms[distinct]:
            for posting in range(new_offsets[new], new_offsets[new + 1]):
                rows[size], counts[size] = new_rows[posting], new_counts[posting]
                size += 1
            new += 1
        distinct += 1
        offsets[distinct] = size
    return terms[:distinct].copy(), offsets[: distinct + 1].copy(), rows, counts


@kernel
def _measure(lengths: Array, allowed: Array) -> tuple[int, int]:
    documents = total = 0
    for row in range(len(lengths)):
        documents += allowed[row]
        total += lengths[row] * allowed[row]
    return documents, total


@kernel
def _count_documents(
    run_terms: Array, offsets: Array, rows: Array, terms: Array, allowed: Array, frequencies: Array
) -> None:
    for index, term in enumerate(terms):
        slot = np.searchsorted(run_terms, term)
        if slot < len(run_terms) and run_terms[slot] == term:
            for posting in range(offsets[slot], offsets[slot + 1]):
                frequencies[index] += allowed[rows[posting]]


@kernel
def _accumulate(
    run_terms: Array,
    offsets: Array,
    rows: Array,
    counts: Array,
    terms: Array,
    rarity: Array,
    allowed: Array,
    lengths: Array,
    mean_length: float,
    bm25: Array,
    coverage: Array,
) -> None:
    # A row lies in one run and gets its terms in the cue's order, so its sum is the same to the last
    # bit however the runs were cut.
    total_rarity = rarity.sum()
    for index, term in enumerate(terms):
        slot = np.searchsorted(run_terms, term)
        if slot < len(run_terms) and run_terms[slot] == term:
            for posting in range(offsets[slot], offsets[slot + 1]):
                row, count = rows[posting], counts[posting]
                if allowed[row]:
                    damping = K1 * (1 - B + B * lengths[row] / mean_length)
                    bm25[row] += rarity[index] * count * (K1 + 1) / (count + damping)
                    coverage[row] += rarity[index] / total_rarity
