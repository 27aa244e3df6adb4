"""The fused score of each candidate episode.

Signature similarity and BM25 are put on one scale by the scope's own mean and spread. Then a turn
gains from its conversation: an answer often shares no word with the cue while its question does.
That, related words, the graph and the wording are the signals whose weighted sum is the score.
Every statistic is taken over the allowed rows, in their order, so the result is that of a scope which
holds nothing else.
"""

import math
from functools import reduce
from typing import Final, NamedTuple

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, Mask, present
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.jit import kernel
from mnemolog.projections.search import identifiers, shortlist, signals, weights
from mnemolog.projections.search.answer_vectors import Question
from mnemolog.projections.search.relations import Relations
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.support import FRAMING, Asked, Support
from mnemolog.projections.search.wording import (
    ASKS,
    ASSISTANT,
    DATED,
    ENDS_ASKING,
    NAMES,
    NUMBERED,
    PERSONAL,
    YESTERDAY,
    Wording,
    wording_of,
)

SCORE_ALL_UP_TO = 4096  # past this many rows, only a shortlist is scored
_BY_WORDS, _BY_MEANING = 100, 32  # the shortlist's parts; the cost of the second grows with its size
_BY_RELATION = 32
_REACH = 2  # turns, before and after

# A rare word singles an episode out only if the episode has this much of the cue's words.
_RARE_SHARE_OF_HELD, _RARE_SHARE_OF_CUE = 0.6, 0.3
_ALL_COVERED = 0.99
_LONG_FROM_SIZE = 3.2  # the mean logarithm of length, about 25 terms, past which texts stand by themselves

_PRIOR_COSINE_SPREAD = 0.12
_PRIOR_BM25_SPREAD = 1.0
_PRIOR_ODDS_SPREAD = 2.0
# The spread of BM25 scores gets a floor that nears 1 from about this many rows. Without it, any rare
# word would outweigh all meaning in a large scope.
_BM25_FLOOR_ROWS = 128

# What happened is often told a little later.
_DAY_MICROS = 86_400 * 10**6
_TOLD_LATER_MICROS = 7 * _DAY_MICROS
_SIGNALS = len(weights.Relevance._fields)
_SUPPORTS: Final = 9


class Terms(NamedTuple):
    """A cue's telling terms."""

    every: list[int]
    undated: list[int]  # without those of its dates
    names: list[int]  # with those of the other names of whoever it names


class Ranking(NamedTuple):
    """Parallel arrays over the candidates, which are in ascending order of row."""

    rows: Array
    scores: Array
    cosines: Array  # NaN where the episode is not encoded yet
    answer_odds: Array  # by the answer vectors, as a logarithm; NaN where they have no say
    coverage: Array
    unit: float  # the best score, or 1 if that is more; bonuses are shares of it. The mean score is 0
    considered: int  # how many rows were allowed
    marks: Array  # the traits of each text
    wording: Wording  # of the cue; one that names a period does not ask about now
    singled_out: Mask  # has the cue's identifiers or alone has its rare word, and has the most of its words
    questions: Array  # the index of the question just before it, or ABSENT
    signals: Array  # (candidates, the fields of `Relevance`)
    support: Support
    relations: Relations
    by_identifier: bool  # some episode has an identifier of the cue
    by_answers: bool  # answer vectors have a say

    @property
    def dated(self) -> Mask:
        """The candidates from a period that the cue names."""
        return self.signal("period") > 0

    def signal(self, name: str) -> Array:
        """By its name in `Relevance`."""
        return self.signals[:, weights.Relevance._fields.index(name)]


def rank(
    selection: Selection, cue: Words, question: Question | None, terms: Terms, periods: Array, also: Array
) -> Ranking:
    """Score the allowed rows, or a shortlist of them that includes the rows in `also`.

    `periods` are the (start, end) times that the cue names.
    """
    scope, search, allowed, weight = selection.scope, selection.search, selection.allowed, weights.FUSION
    cue_terms, wording = terms.every, wording_of(search.text)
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
    framing = np.array([wording.asks and term in FRAMING for term in cue_terms] + [False] * len(exact))
    rare, least_coverage = _sole_holders(found[0], found[1], words[3], framing)
    if exact:
        rare, least_coverage = reduce(np.intersect1d, exact)[-_BY_WORDS:], 0.0
    rarity = dict(zip(cue_terms, words[3].tolist(), strict=False))
    rarity = {term: rarity[term] for term in terms.undated if term in rarity} or rarity
    asked = Asked.of(selection, rarity, terms.names, wording, sample)
    if whole:
        rows, sampled = sample, np.arange(count)
    else:
        also = np.concatenate([also, rare, asked.relations.best_rows(_BY_RELATION)])
        everything = search.exact or count <= 4 * search.k
        rows = (
            allowed.nonzero()[0] if everything else _shortlist(selection, cue, words, periods, also, sample)
        )
        sampled = rows.searchsorted(sample)

    around, sizes = _placed(rows, index.threads.around(rows, allowed, _REACH), lengths)
    bm25, coverage = signals.by_words(*words, rows, around, weight.borrowed_words)
    marks = index.traits(rows)
    if len(periods):
        wording = wording._replace(asks_now=False, asks_earlier=False)
    floor = count / (count + _BM25_FLOOR_ROWS)
    by_words = signals.standardised(bm25, sizes, sampled, _PRIOR_BM25_SPREAD, floor, weight.length)

    cosines, centred = signals.by_meaning(scope.gists, cue, rows, sampled, weight.centring)
    by_gist = signals.standardised(centred, sizes, sampled, _PRIOR_COSINE_SPREAD, 0.0, weight.length)
    own = weight.gist * by_gist + weight.words * by_words
    context = index.threads.of_row[rows], weight.neighbour, weight.answer, weight.conversation
    odds, by_answer = np.full(len(rows), np.nan), np.zeros(len(rows))
    matches = odds if question is None else scope.answer_vectors.match(question, rows)
    by_answers = question is not None and not np.isnan(matches).all()  # all vectors may be unlearned
    if question is not None and by_answers:
        by_answer = signals.standardised(matches, sizes, sampled, _PRIOR_ODDS_SPREAD, 0.0, weight.length)
        odds = matches + question.by_cosine * cosines
    support = Support.of(selection, asked, rows, around)
    table = _signals(
        _in_context(own, around, marks, *context),
        own,
        by_gist,
        by_words,
        by_answer,
        support[:_SUPPORTS],
        around,
        marks,
        sizes,
        sampled,
        episodes.speakers.codes[rows],
        np.array(index.speakers_named(cue_terms), np.int64),
        np.array(index.speakers_named(wording.roles), np.int64),
        np.array([] if wording.about_assistant else index.speakers_named(ASSISTANT), np.int64),
        _nearness(episodes.local_starts(rows), marks, periods) if len(periods) else np.zeros(len(rows)),
        (wording.asks_when, wording.asks_number, wording.asks_name, wording.about_assistant),
    )
    scores = weights.weighted(table, np.array(weights.READ_RELEVANCE if by_answers else weights.RELEVANCE))
    scores -= np.add.reduce(scores[sampled]) / len(sampled)
    unit = max(scores.item(scores.argmax()), 1.0)
    singled_out = np.zeros(len(rows), np.bool_)
    if len(rare):
        places = rows.searchsorted(rare)
        singled_out[places] = coverage[places] >= max(coverage.item(coverage.argmax()), least_coverage)
        if wording.asks and not exact and np.count_nonzero(complete := support.covered > _ALL_COVERED):
            # The graph may have led to another that answers it all.
            singled_out &= complete & (scores >= scores[complete].max())
    return Ranking(
        rows,
        scores,
        cosines,
        odds,
        coverage,
        unit,
        count,
        marks,
        wording,
        singled_out,
        _questions(around, marks),
        table,
        support,
        asked.relations,
        bool(exact),
        by_answers,
    )


@kernel
def _questions(around: Array, marks: Array) -> Array:
    questions = np.full(len(marks), ABSENT)
    for index, before in enumerate(around[:, 0]):
        if marks[before] & ASKS:
            questions[index] = before
    return questions


@kernel
def _sole_holders(offsets: Array, postings: Array, rarity: Array, framing: Mask) -> tuple[Array, float]:
    """The rows that alone have a term, and the coverage that is most of what any rows have between them."""
    rows, count, held, total = np.empty(len(rarity), np.int64), 0, 0.0, 0.0
    for term in range(len(rarity)):
        holding = offsets[term + 1] - offsets[term]
        held, total = held + rarity[term] * (holding > 0), total + rarity[term]
        if holding == 1 and not framing[term]:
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
        sizes[index] = math.log1p(lengths[row])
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
def _signals(
    fused: Array,
    own: Array,
    by_gist: Array,
    by_words: Array,
    by_answer: Array,
    supports: tuple[Array, ...],
    around: Array,
    marks: Array,
    sizes: Array,
    sampled: Array,
    speakers: Array,
    named: Array,
    addressed: Array,
    assistants: Array,
    nearness: Array,
    asks: tuple[bool, bool, bool, bool],
) -> Array:
    """In the order of the fields of `Relevance`. More is better in each."""
    table, best, mean_size = np.zeros((len(fused), _SIGNALS)), 1.0, 0.0
    for score in own:
        best = max(best, score)
    for index in sampled:
        mean_size += sizes[index] / len(sampled)
    asks_when, asks_number, asks_name, about_assistant = asks
    long = min(max(mean_size - _LONG_FROM_SIZE, 0.0), 1.0)
    for index, mark in enumerate(marks):
        row, words, speaker = table[index], by_words[index], speakers[index]
        row[0], row[1], row[2], row[3] = fused[index], fused[index] / best, by_gist[index], words
        row[4] = -np.sign(words) * math.log1p(abs(words))
        for column in range(_SUPPORTS):
            row[5 + column] = supports[column][index]
        for place in range(3):
            other = around[index, place]
            if other != ABSENT:
                row[15 + place] = own[other]
                row[14] += own[other] * (place == 0 and marks[other] & ASKS != 0)
        for code in named:
            row[18] = max(row[18], speaker == code)
        for code in addressed:
            row[19] = max(row[19], speaker == code)
        for code in assistants:
            row[20] -= speaker == code
        row[21], row[22] = nearness[index] == 1, nearness[index] % 1
        row[23], row[24] = asks_when and mark & DATED != 0, asks_number and mark & NUMBERED != 0
        row[25] = asks_name and mark & NAMES != 0
        if speaker != ABSENT and not about_assistant:
            row[26], row[27], row[28] = (
                mark & PERSONAL != 0,
                mark & DATED != 0,
                -1.0 * (mark & ENDS_ASKING > 0),
            )
            row[29] = around[index, 0] == ABSENT and around[index, _REACH + 1] != ABSENT
            row[30] = min(sizes[index] - mean_size, 1.0) * (1 + row[20])
        for column in (14, 15, 16, 17, 27, 28, 29, 30):
            row[column] *= 1 - long
        row[31], row[32] = long * row[2], long * row[19]
        row[33], row[34] = row[22] * (mark & DATED != 0), row[18] * row[6]
        row[35], row[36] = by_answer[index] * (1 - long), by_answer[index] * long
        row[37] = row[35] * (len(named) == 0)
    return table


@kernel
def _nearness(times: Array, marks: Array, periods: Array) -> Array:
    """1 within a period, or if it says "yesterday" on the day after; later, a fading share of that."""
    nearness = np.zeros(len(times))
    for index, time in enumerate(times):
        since = np.inf
        for period in range(len(periods)):
            if time >= periods[period, 0]:
                since = min(since, time - periods[period, 1])
        nearness[index] = (
            1
            if since < _DAY_MICROS * (marks[index] & YESTERDAY != 0)
            else math.exp(-(since + 1) / _TOLD_LATER_MICROS)
        )
    return nearness


@kernel
def _in_context(
    scores: Array,
    around: Array,
    marks: Array,
    threads: Array,
    neighbour: float,
    answer: float,
    conversation: float,
) -> Array:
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
        pulled[index] = lifted + conversation * (best[slots[index]] - lifted)
    return pulled
