"""The fused score of each candidate episode.

Signature similarity and BM25 are put on one scale by the scope's own mean and spread. Then a turn
gains from its conversation: an answer often shares no word with the cue while its question does.
Every statistic is taken over the allowed rows, in their order, so the result is that of a scope which
holds nothing else.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Mask, present
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.jit import kernel
from mnemolog.projections.search import identifiers, shortlist, signals, weights
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.wording import ASKS, DATED, ENDS_ASKING, PERSONAL, Wording, traits

SCORE_ALL_UP_TO = 4096  # past this many rows, only a shortlist is scored
_BY_WORDS, _BY_MEANING = 100, 32  # the shortlist's parts; the cost of the second grows with its size
_REACH = 2  # turns, before and after

# A rare word singles an episode out only if the episode has this much of the cue's words.
_RARE_SHARE_OF_HELD, _RARE_SHARE_OF_CUE = 0.6, 0.3

_PRIOR_COSINE_SPREAD = 0.12
_PRIOR_BM25_SPREAD = 1.0
# The spread of BM25 scores gets a floor that nears 1 from about this many rows. Without it, any rare
# word would outweigh all meaning in a large scope.
_BM25_FLOOR_ROWS = 128

# What happened is often told a little later.
_TOLD_LATER_SHARE = 0.5
_TOLD_LATER_MICROS = 7 * 86_400e6


class Ranking(NamedTuple):
    """Parallel arrays over the candidates, which are in ascending order of row."""

    rows: Array
    scores: Array
    cosines: Array  # NaN where the episode is not encoded yet
    coverage: Array
    unit: float  # the best score before any bonus, or 1 if that is more; bonuses are shares of it
    considered: int  # how many rows were allowed
    marks: Array  # the traits of each text
    wording: Wording  # of the cue; one that names a period does not ask about now
    singled_out: Mask  # has the cue's identifiers or alone has its rare word, and has the most of its words
    questions: Array  # the index of the question just before it, or ABSENT


def rank(selection: Selection, cue: Words, cue_terms: list[int], periods: Array, also: Array) -> Ranking:
    """Score the allowed rows, or a shortlist of them that includes the rows in `also`.

    `periods` are the (start, end) times that the cue names.
    """
    scope, search, allowed, weight = selection.scope, selection.search, selection.allowed, weights.DEFAULT
    index, episodes, count = scope.index, scope.episodes, int(np.count_nonzero(allowed))
    lengths, found = index.keywords.lengths, index.keywords.occurrences(cue_terms, allowed)
    exact = identifiers.holders(selection)
    if exact:  # each counts as one more word
        offsets = np.concatenate([found[0], found[0][-1] + np.cumsum(list(map(len, exact)))])
        holding = np.concatenate(exact)
        found = offsets, np.append(found[1], holding), np.append(found[2], np.ones(len(holding), np.uint8))
    whole = count <= SCORE_ALL_UP_TO
    sample = allowed.nonzero()[0] if whole else shortlist.sample_of(allowed, count)
    words = (*found, *signals.word_statistics(found[0], count, lengths, sample), lengths)
    rare, least_coverage = _sole_holders(found[0], found[1], words[3])
    if exact:
        rare, least_coverage = reduce(np.intersect1d, exact)[-_BY_WORDS:], 0.0
    if whole:
        rows, sampled = sample, np.arange(count)
    else:
        also = np.concatenate([also, rare])
        everything = search.exact or count <= 4 * search.k
        rows = (
            allowed.nonzero()[0] if everything else _shortlist(selection, cue, words, periods, also, sample)
        )
        sampled = rows.searchsorted(sample)

    around, sizes = _placed(rows, index.threads.around(rows, allowed, _REACH), lengths)
    bm25, coverage = signals.by_words(*words, rows, around, weight.borrowed_words)
    wording, marks = Wording.of(search.text), traits(*episodes.texts.raw, rows)
    bonuses = _bonuses(
        rows,
        marks,
        episodes.speakers.codes,
        np.array(index.speakers_named(cue_terms), np.int64),
        np.array(index.speakers_named(wording.roles), np.int64),
        weight.speaker,
        weight.role,
        weight.when * wording.asks_when,
        weight.statement * (not wording.about_assistant),
    )
    if len(periods):
        wording = wording._replace(asks_now=False, asks_earlier=False)
        bonuses += weight.period * _nearness(episodes.local_starts(rows), periods)
    floor = count / (count + _BM25_FLOOR_ROWS)
    by_words = signals.standardised(bm25, sizes, sampled, _PRIOR_BM25_SPREAD, floor, weight.length)

    cosines, centred = signals.by_meaning(scope.gists, cue, rows, sampled, weight.centring)
    by_gist = signals.standardised(centred, sizes, sampled, _PRIOR_COSINE_SPREAD, 0.0, weight.length)
    scores, unit = _in_context(
        weight.gist * by_gist + weight.words * by_words,
        bonuses,
        around,
        marks,
        index.threads.of_row[rows],
        weight.neighbour,
        weight.answer,
        weight.conversation,
    )
    singled_out = np.zeros(len(rows), np.bool_)
    if len(rare):
        places = rows.searchsorted(rare)
        singled_out[places] = coverage[places] >= max(coverage.max(), least_coverage)
    questions = np.where(marks[around[:, 0]] & ASKS, around[:, 0], ABSENT)
    return Ranking(rows, scores, cosines, coverage, unit, count, marks, wording, singled_out, questions)


@kernel
def _sole_holders(offsets: Array, postings: Array, rarity: Array) -> tuple[Array, float]:
    """The rows that alone have a term, and the coverage that is most of what any rows have between them."""
    rows, count, held, total = np.empty(len(rarity), np.int64), 0, 0.0, 0.0
    for term in range(len(rarity)):
        holding = offsets[term + 1] - offsets[term]
        held, total = held + rarity[term] * (holding > 0), total + rarity[term]
        if holding == 1:
            rows[count] = postings[offsets[term]]
            count += 1
    return rows[:count], max(_RARE_SHARE_OF_HELD * held / total, _RARE_SHARE_OF_CUE)


def _shortlist(
    selection: Selection,
    cue: Words,
    words: tuple[Array, Array, Array, Array, float, Array],
    periods: Array,
    also: Array,
    sample: Array,
) -> Array:
    """The best by words and by meaning, overall, in the periods and of the entity, with their neighbours."""
    scope, allowed, k = selection.scope, selection.allowed, selection.search.k
    masks = [allowed]
    if (
        len(periods)
        and (dated := shortlist.in_periods(scope.episodes.local_starts(), allowed, periods)).any()
    ):
        masks.append(dated)
    if selection.named is not None and (named := selection.named & allowed).any():
        masks.append(named)
        also = np.concatenate([also, shortlist.newest(named, k)])
    best = [shortlist.best_by_words(*words, mask, max(_BY_WORDS, 2 * k)) for mask in masks]
    best += [scope.gists.table.search(cue[None], max(_BY_MEANING, 2 * k), mask).labels[0] for mask in masks]
    seeds = np.concatenate([*best, also])
    neighbours = present(scope.index.threads.around(seeds, allowed, _REACH))
    # The newest make k even if nothing is encoded yet.
    rows = np.sort(np.concatenate([seeds, neighbours, sample, shortlist.newest(allowed, max(_BY_WORDS, k))]))
    distinct: Array = rows[np.append(True, rows[1:] != rows[:-1])]
    return distinct


@kernel
def _placed(rows: Array, around: Array, lengths: Array) -> tuple[Array, Array]:
    """Where each row's neighbours stand among the rows, the turn before it first; and its size."""
    places, sizes = np.full((len(rows), 2 * _REACH), ABSENT), np.empty(len(rows))
    for index, row in enumerate(rows):
        sizes[index] = np.log1p(np.float64(lengths[row]))
        for side in range(2):
            for step in range(_REACH):
                other, place = around[index, side, step], index + (2 * side - 1) * (step + 1)
                if other != ABSENT:
                    if not 0 <= place < len(rows) or rows[place] != other:
                        place = min(np.searchsorted(rows, other), len(rows) - 1)
                    if rows[place] == other:
                        places[index, side * _REACH + step] = place
    return places, sizes


@kernel
def _bonuses(
    rows: Array,
    marks: Array,
    speakers: Array,
    named: Array,
    addressed: Array,
    speaker: float,
    role: float,
    when: float,
    statement: float,
) -> Array:
    bonuses = np.empty(len(rows))
    for index, row in enumerate(rows):
        dated, bonus = marks[index] & DATED != 0, 0.0
        for code in addressed:
            bonus = role if speakers[row] == code else bonus
        for code in named:
            bonus = speaker if speakers[row] == code else bonus
        if speakers[row] != ABSENT:  # in talk, what is worth keeping is mostly what people tell of themselves
            bonus += statement * (
                2 * (marks[index] & PERSONAL != 0) + dated - (marks[index] & ENDS_ASKING != 0)
            )
        bonuses[index] = bonus + when * dated
    return bonuses


@kernel
def _nearness(times: Array, periods: Array) -> Array:
    """1 within a period, and a fading share of that after it."""
    nearness = np.zeros(len(times))
    for index, time in enumerate(times):
        since = np.inf
        for period in range(len(periods)):
            if time >= periods[period, 0]:
                since = min(since, time - periods[period, 1])
        nearness[index] = 1 if since < 0 else _TOLD_LATER_SHARE * np.exp(-since / _TOLD_LATER_MICROS)
    return nearness


@kernel
def _in_context(
    scores: Array,
    bonuses: Array,
    around: Array,
    marks: Array,
    threads: Array,
    neighbour: float,
    answer: float,
    conversation: float,
) -> tuple[Array, float]:
    unit = max(scores.max(), 1.0)
    # Each conversation's best score, in an open-addressed table.
    keys, best = np.full(2 * len(scores) + 1, ABSENT), np.full(2 * len(scores) + 1, -np.inf)
    slots = np.empty(len(scores), np.int64)
    for index, thread in enumerate(threads):
        slot = np.int64(thread) * 40_503 % len(keys)
        while keys[slot] != ABSENT and keys[slot] != thread:
            slot = (slot + 1) % len(keys)
        slots[index], keys[slot], best[slot] = slot, thread, max(best[slot], scores[index])
    pulled = np.empty(len(scores))
    for index, score in enumerate(scores):
        lift = 0.0
        for place in range(around.shape[1]):
            other = around[index, place]
            if other != ABSENT:
                pull = max(answer, neighbour) if place == 0 and marks[other] & ASKS else neighbour
                lift = max(lift, pull * (scores[other] - max(score, 0.0)))
        lifted = score + lift
        pulled[index] = lifted + conversation * (best[slots[index]] - lifted) + unit * bonuses[index]
    return pulled, unit
