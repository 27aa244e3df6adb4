"""A BM25 index that takes appends and keeps no statistics.

Document frequencies and the mean length are counted at query time over the rows that are allowed, so
an unlearned episode leaves no trace in any score. Postings lie in sorted runs whose sizes at least
double from newest to oldest: an append adds a small run, and a posting is merged log(n) times. Runs
stop growing at a fixed size, which bounds the time of one merge.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Column, Mask, Saved, State
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.terms import STOP_BIT

K1 = 1.2
B = 0.75
_MIN_RUN_POSTINGS = 2048  # smaller runs are always merged, which keeps a small scope at one run
_MAX_RUN_POSTINGS = 1 << 22

Run = tuple[Array, Array, Array, Array]  # distinct terms, ascending; their offsets; rows; counts


class Postings(NamedTuple):
    """A batch of texts, inverted."""

    run: Run
    lengths: Array
    # Each text's distinct terms without the stop words, unless it has no others; and their offsets.
    telling: tuple[Array, Array]

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]], first_row: int = 0) -> "Postings":
        offsets = list(accumulate(map(len, texts), initial=0))
        terms = np.fromiter(chain.from_iterable(texts), np.uint64, offsets[-1])
        return cls.of_terms(terms, np.array(offsets), first_row)

    @classmethod
    def of_terms(cls, terms: Array, offsets: Array, first_row: int) -> "Postings":
        """Build postings from all texts' terms end to end, and the offset of each text."""
        distinct, codes, lengths, telling, starts = _count_terms(terms, offsets)
        return cls(
            _invert(distinct, distinct.argsort(), codes, offsets, first_row), lengths, (telling, starts)
        )

    @classmethod
    def of_long_text(cls, text: Iterable[int], row: int) -> "Postings":
        """As `of` for one text, in a third of the memory: its terms are sorted in place and counted."""
        terms = np.fromiter(text, np.uint64)
        terms.sort()
        distinct, counts, length = _count_sorted(terms)
        del terms
        telling = distinct[distinct & np.uint64(STOP_BIT) == 0] if length else distinct
        run = distinct, np.arange(len(distinct) + 1), np.full(len(distinct), row, np.int32), counts
        return cls(run, np.array([max(length, 1)], np.int32), (telling, np.array([0, len(telling)])))


class KeywordScores(NamedTuple):
    """Keyword scores for every row of the scope; zero where no term matches."""

    bm25: Array
    coverage: Array  # the share of the cue's terms that the row has, weighted by their rarity


class KeywordIndex(Saved):
    __slots__ = ("_lengths", "_runs", "_saved_runs")

    def __init__(self) -> None:
        self._runs: list[Run] = []
        self._saved_runs: list[list[Column]] = []  # the oldest runs again, as a snapshot knows them
        self._lengths = Column(np.int32)

    def __len__(self) -> int:
        return len(self._lengths)

    @property
    def lengths(self) -> Array:
        """Each row's number of terms that are not stop words."""
        return self._lengths.values

    def extend(self, postings: Postings) -> None:
        """Index the next rows."""
        self._lengths.extend(postings.lengths)
        run, runs = postings.run, self._runs
        while runs and len(runs[-1][2]) <= min(
            max(2 * len(run[2]), _MIN_RUN_POSTINGS), _MAX_RUN_POSTINGS - len(run[2])
        ):
            run = _merge(*runs.pop(), *run)
        del self._saved_runs[len(runs) :]
        runs.append(run)

    def occurrences(self, terms: Sequence[int], allowed: Mask) -> tuple[Array, Array, Array]:
        """Each term's allowed rows, ascending, and its counts in them: (offsets, rows, counts)."""
        wanted = np.array(terms, np.uint64)
        if len(self._runs) == 1:
            return _gather(*self._runs[0], wanted, allowed)
        parts = [_gather(*run, wanted, allowed) for run in self._runs]
        offsets = sum((own for own, _, _ in parts), np.zeros(len(wanted) + 1, np.int64))
        found = np.flatnonzero(offsets[1:] != offsets[:-1]).tolist()
        spans = [(part, slice(part[0][term], part[0][term + 1])) for term in found for part in parts]
        return (
            offsets,
            np.concatenate([np.zeros(0, np.int32), *(part[1][span] for part, span in spans)]),
            np.concatenate([np.zeros(0, np.uint8), *(part[2][span] for part, span in spans)]),
        )

    def strongest(self, terms: Array, groups: Array, strengths: Array, count: int, rows: Array) -> Array:
        """(count, rows): the strength of each group's strongest term in each of these ascending rows."""
        held = np.zeros((count, len(rows)), np.float32)
        for run in self._runs if len(terms) else ():
            _raise_held(*run[:3], terms, groups, strengths, rows, held)
        return held

    def score(self, cue_terms: Sequence[int], allowed: Mask) -> KeywordScores:
        return KeywordScores(*_score(*self.occurrences(cue_terms, allowed), allowed, self._lengths.values))

    def fingerprints(self) -> Array:
        """For each row, a number that depends on its length, its terms and their counts."""
        prints = self._lengths.values.astype(np.uint64)
        for run in self._runs:
            _add_prints(*run, prints)
        return prints

    def save(self) -> State:
        runs = self._saved_runs + [list(map(Column.of, run)) for run in self._runs[len(self._saved_runs) :]]
        self.restore(state := {"lengths": self._lengths, "runs": runs})
        return state

    def restore(self, state: State) -> None:
        self._lengths, self._saved_runs = state["lengths"], state["runs"]
        self._runs = [(a.values, b.values, c.values, d.values) for a, b, c, d in self._saved_runs]


@kernel
def _count_terms(terms: Array, offsets: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The distinct terms, each term's place among them, and the texts' lengths and telling terms."""
    size = 16
    while size < 2 * len(terms):
        size *= 2
    slots = np.full(size, -1, np.int32)  # an open-addressed set; the terms are hashes already
    distinct, codes = np.empty(len(terms), np.uint64), np.empty(len(terms), np.int32)
    last_text = np.full(len(terms), -1, np.int32)
    lengths = np.empty(len(offsets) - 1, np.int32)
    telling, starts = np.empty(len(terms), np.uint64), np.zeros(len(offsets), np.int64)
    found = told = 0
    for text in range(len(lengths)):
        length = 0
        for index in range(offsets[text], offsets[text + 1]):
            length += not terms[index] & np.uint64(STOP_BIT)
        for index in range(offsets[text], offsets[text + 1]):
            term = terms[index]
            slot = np.int64(term >> np.uint64(1)) & (size - 1)
            while slots[slot] >= 0 and distinct[slots[slot]] != term:
                slot = (slot + 1) & (size - 1)
            if slots[slot] < 0:
                slots[slot], distinct[found] = found, term
                found += 1
            codes[index] = code = slots[slot]
            if last_text[code] != text and not (length and term & np.uint64(STOP_BIT)):
                telling[told] = term
                told += 1
            last_text[code] = text
        lengths[text], starts[text + 1] = max(length, 1), told
    return distinct[:found], codes, lengths, telling[:told], starts


@kernel
def _count_sorted(terms: Array) -> tuple[Array, Array, int]:
    """The distinct terms, their counts, and how many terms are not stop words. It overwrites `terms`."""
    counts = np.zeros(len(terms), np.uint8)
    found = length = 0
    for term in terms:
        if not found or terms[found - 1] != term:
            terms[found] = term
            found += 1
        counts[found - 1] += counts[found - 1] < 255
        length += not term & np.uint64(STOP_BIT)
    return terms[:found].copy(), counts[:found].copy(), length


@kernel
def _invert(distinct: Array, order: Array, codes: Array, offsets: Array, first_row: int) -> Run:
    cursors, last_text = np.zeros(len(distinct), np.int64), np.full(len(distinct), -1, np.int32)
    for text in range(len(offsets) - 1):
        for code in codes[offsets[text] : offsets[text + 1]]:
            cursors[code] += last_text[code] != text
            last_text[code] = text
    terms, starts = np.empty(len(distinct), np.uint64), np.zeros(len(distinct) + 1, np.int64)
    for rank, code in enumerate(order):
        terms[rank], starts[rank + 1] = distinct[code], starts[rank] + cursors[code]
        cursors[code], last_text[code] = starts[rank] - 1, -1
    rows, counts = np.empty(starts[-1], np.int32), np.zeros(starts[-1], np.uint8)
    for text in range(len(offsets) - 1):
        for code in codes[offsets[text] : offsets[text + 1]]:
            cursors[code] += last_text[code] != text
            last_text[code], rows[cursors[code]] = text, first_row + text
            counts[cursors[code]] += counts[cursors[code]] < 255  # BM25 saturates long before
    return terms, starts, rows, counts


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
def _gather(
    run_terms: Array, run_offsets: Array, run_rows: Array, run_counts: Array, terms: Array, allowed: Array
) -> tuple[Array, Array, Array]:
    spans, most = np.zeros((len(terms), 2), np.int64), 0
    for index, term in enumerate(terms):
        slot = np.searchsorted(run_terms, term)
        if slot < len(run_terms) and run_terms[slot] == term:
            spans[index, 0], spans[index, 1] = run_offsets[slot], run_offsets[slot + 1]
            most += spans[index, 1] - spans[index, 0]
    offsets = np.zeros(len(terms) + 1, np.int64)
    rows, counts, size = np.empty(most, np.int32), np.empty(most, np.uint8), 0
    for index in range(len(terms)):
        for posting in range(spans[index, 0], spans[index, 1]):
            rows[size], counts[size] = run_rows[posting], run_counts[posting]
            size += allowed[run_rows[posting]]
        offsets[index + 1] = size
    return offsets, rows[:size], counts[:size]


def _gallop(values: Array, below: int, end: int, wanted: int) -> int:
    """The first place past `below`, and at most `end`, whose value is at least `wanted`."""
    step = 1
    while below + step < end and values[below + step] < wanted:
        below, step = below + step, 2 * step
    while step > 1:
        step //= 2
        if below + step < end and values[below + step] < wanted:
            below += step
    return below + 1


@kernel
def _raise_held(
    run_terms: Array,
    run_offsets: Array,
    run_rows: Array,
    terms: Array,
    groups: Array,
    strengths: Array,
    rows: Array,
    held: Array,
) -> None:
    for index, term in enumerate(terms):
        slot = np.searchsorted(run_terms, term)
        if slot < len(run_terms) and run_terms[slot] == term:
            at, end, place = run_offsets[slot], run_offsets[slot + 1], 0
            while at < end and place < len(rows):  # whichever list is behind leaps to the other
                if run_rows[at] < rows[place]:
                    at = _gallop(run_rows, at, end, rows[place])
                elif run_rows[at] > rows[place]:
                    place = _gallop(rows, place, len(rows), run_rows[at])
                else:
                    held[groups[index], place] = max(held[groups[index], place], strengths[index])
                    at, place = at + 1, place + 1


@kernel
def _score(offsets: Array, rows: Array, counts: Array, allowed: Array, lengths: Array) -> tuple[Array, Array]:
    documents = total = 0
    for row in range(len(lengths)):
        documents += allowed[row]
        total += lengths[row] * allowed[row]
    mean_length, rarity, total_rarity = total / max(documents, 1), np.empty(len(offsets) - 1), 0.0
    for index in range(len(rarity)):
        holding = offsets[index + 1] - offsets[index]
        rarity[index] = math.log1p((documents - holding + 0.5) / (holding + 0.5))
        total_rarity += rarity[index]
    bm25, coverage = np.zeros(len(lengths), np.float32), np.zeros(len(lengths), np.float32)
    # A row gets its terms in the cue's order, so its sum has the same bits however the runs were cut.
    for index in range(len(rarity)):
        for posting in range(offsets[index], offsets[index + 1]):
            row, count = rows[posting], counts[posting]
            damping = K1 * (1 - B + B * lengths[row] / mean_length)
            bm25[row] += rarity[index] * count * (K1 + 1) / (count + damping)
            coverage[row] += rarity[index] / total_rarity
    return bm25, coverage


@kernel
def _add_prints(terms: Array, offsets: Array, rows: Array, counts: Array, prints: Array) -> None:
    for index, term in enumerate(terms):
        for posting in range(offsets[index], offsets[index + 1]):
            prints[rows[posting]] += term * np.uint64(2 * np.int64(counts[posting]) + 1)
