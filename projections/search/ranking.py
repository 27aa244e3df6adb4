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
from mnemolog.projections.search.index import TextIndex
from mnemolog.projections.search.lockstep import Steps
from mnemolog.projections.search.relations import Relations
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.signals import CueMeaning, CueWords
from mnemolog.projections.search.support import FRAMING, Asked, Support, support_of
from mnemolog.projections.search.threads import walk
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
_NOBODY = np.zeros(0, np.int64)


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
    dated: Mask  # from a period that the cue names
    by_identifier: bool  # some episode has an identifier of the cue
    by_answers: bool  # answer vectors have a say

    def signal(self, name: str) -> Array:
        """By its name in `Relevance`."""
        return self.signals[:, weights.Relevance._fields.index(name)]


class _Candidates(NamedTuple):
    """What is known of the rows to be scored, before their words are weighed."""

    rows: Array
    sampled: Array  # the places of those that statistics are taken over
    marks: Array
    centred: Array  # their cosines, without the scope's common theme
    answers: Array  # their answer vectors' best matches; NaN where those have no say
    nearness: Array  # to the periods that the cue names
    held: Array  # as `Asked.held_by` gives it


class _Turns(NamedTuple):
    """Columns over all of a scope's rows."""

    allowed: Mask
    links: Array
    threads: Array
    speakers: Array


class _Asking(NamedTuple):
    """The speakers that a cue bears on, by their codes, and what its wording asks for."""

    named: Array
    addressed: Array
    assistants: Array
    when: bool
    number: bool
    name: bool
    about_assistant: bool

    @classmethod
    def of(cls, index: TextIndex, cue_terms: list[int], wording: Wording) -> "_Asking":
        names = cue_terms, wording.roles, [] if wording.about_assistant else ASSISTANT
        codes = [np.array(one) if (one := index.speakers_named(terms)) else _NOBODY for terms in names]
        asks = wording.asks_when, wording.asks_number, wording.asks_name, wording.about_assistant
        return cls._make([*codes, *asks])


def rank(
    selection: Selection,
    cue: CueMeaning,
    question: Question | None,
    terms: Terms,
    periods: Array,
    also: Array,
) -> Steps[Ranking]:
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
    framing = np.array([wording.asks and term in FRAMING for term in cue_terms] + [False] * len(exact))
    rarities, mean_length, rare, least_coverage = _rarity(*found[:2], framing, count, lengths, sample)
    words = CueWords(*found, rarities, mean_length, lengths)
    if exact:
        rare, least_coverage = reduce(np.intersect1d, exact)[-_BY_WORDS:].astype(np.int64), 0.0
    rarity = dict(zip(cue_terms, rarities.tolist(), strict=False))
    rarity = {term: rarity[term] for term in terms.undated if term in rarity} or rarity
    yield None
    asked = Asked.of(selection, rarity, terms.names, wording, sample)
    yield None
    if whole:
        rows, sampled = sample, np.arange(count)
    else:
        also = np.concatenate([also, rare, asked.relations.best_rows(_BY_RELATION)])
        everything = search.exact or count <= 4 * search.k
        rows = (
            allowed.nonzero()[0]
            if everything
            else _shortlist(selection, cue.signature, words, periods, also, sample)
        )
        sampled = rows.searchsorted(sample)

    if len(periods):
        wording = wording._replace(asks_now=False, asks_earlier=False)
    marks = index.traits(rows)
    nearness = _nearness(episodes.local_starts(rows), marks, periods) if len(periods) else np.zeros(len(rows))
    cosines, centred = signals.by_meaning(scope.gists, cue, rows, sampled, weight.centring)
    odds = answers = cosines + np.nan if question is None else scope.answer_vectors.match(question, rows)
    by_answers = question is not None and not np.isnan(answers).all()  # all vectors may be unlearned
    if question is not None and by_answers:
        odds = answers + question.by_cosine * cosines
    scores, unit, coverage, table, supports, borne_out, questions = _scored(
        _Candidates(rows, sampled, marks, centred, answers, nearness, asked.held_by(index.keywords, rows)),
        _Turns(allowed, index.threads.links, index.threads.of_row, episodes.speakers.codes),
        _Asking.of(index, cue_terms, wording),
        words,
        asked.shares,
        asked.relations,
        count / (count + _BM25_FLOOR_ROWS),
        weight,
        weights.as_array(weights.READ_RELEVANCE if by_answers else weights.RELEVANCE),
    )
    support = Support._make([*supports, asked, borne_out])
    doubting = wording.asks and not exact
    singled_out = _singled_out(rows, rare, coverage, least_coverage, support.covered, scores, doubting)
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
        questions,
        table,
        support,
        asked.relations,
        nearness == 1,
        bool(exact),
        by_answers,
    )


@kernel
def _scored(
    candidates: _Candidates,
    turns: _Turns,
    asking: _Asking,
    words: CueWords,
    shares: Array,
    relations: Relations,
    least_spread: float,
    weight: weights.Fusion,
    relevance: Array,
) -> tuple[Array, float, Array, Array, Array, Array, Array]:
    """The scores, their unit, the coverage, the signals, what `support_of` gives, and the questions."""
    rows, sampled, marks, centred, answers, _, held = candidates
    around, sizes = _placed(rows, walk(turns.links, rows, turns.allowed, _REACH), words.lengths)
    bm25, coverage = signals.by_words(words, rows, around, weight.borrowed_words)
    by_words = signals.standardised(bm25, sizes, sampled, _PRIOR_BM25_SPREAD, least_spread, weight.length)
    by_gist = signals.standardised(centred, sizes, sampled, _PRIOR_COSINE_SPREAD, 0.0, weight.length)
    by_answer = signals.standardised(answers, sizes, sampled, _PRIOR_ODDS_SPREAD, 0.0, weight.length)
    own = weight.gist * by_gist + weight.words * by_words
    fused = _in_context(own, around, marks, turns.threads[rows], weight)
    supports, borne_out = support_of(held, shares, relations, rows, around, words.lengths)
    evidence = fused, own, by_gist, by_words, by_answer
    table = _signals(evidence, supports, around, sizes, candidates, turns.speakers, asking)
    scores, total = weights.weighted(table, relevance), 0.0
    for index in sampled:
        total += scores[index]
    scores -= total / len(sampled)
    return scores, max(scores.max(), 1.0), coverage, table, supports, borne_out, _questions(around, marks)


@kernel
def _singled_out(
    rows: Array, rare: Array, coverage: Array, least: float, covered: Array, scores: Array, doubting: bool
) -> Mask:
    singled_out, least, rival = np.zeros(len(rows), np.bool_), max(coverage.max(), least), -np.inf
    for index in range(len(rows) if doubting else 0):
        if covered[index] > _ALL_COVERED:  # the graph may have led to another that answers it all
            rival = max(rival, scores[index])
    for row in rare:
        index = np.searchsorted(rows, row)
        unrivalled = rival == -np.inf or (covered[index] > _ALL_COVERED and scores[index] >= rival)
        singled_out[index] = coverage[index] >= least and unrivalled
    return singled_out


def _questions(around: Array, marks: Array) -> Array:
    questions = np.full(len(marks), ABSENT)
    for index, before in enumerate(around[:, 0]):
        if marks[before] & ASKS:
            questions[index] = before
    return questions


@kernel
def _rarity(
    offsets: Array, postings: Array, framing: Mask, documents: int, lengths: Array, sample: Array
) -> tuple[Array, float, Array, float]:
    """The words' statistics, the rows that alone have a term, and the coverage that is most of all rows'."""
    rarity, mean_length = signals.word_statistics(offsets, documents, lengths, sample)
    rows, count, held, total = np.empty(len(rarity), np.int64), 0, 0.0, 0.0
    for term in range(len(rarity)):
        holding = offsets[term + 1] - offsets[term]
        held, total = held + rarity[term] * (holding > 0), total + rarity[term]
        if holding == 1 and not framing[term]:
            rows[count] = postings[offsets[term]]
            count += 1
    return rarity, mean_length, rows[:count], max(_RARE_SHARE_OF_HELD * held / total, _RARE_SHARE_OF_CUE)


def _shortlist(
    selection: Selection,
    cue: Words,
    words: CueWords,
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
    best = [shortlist.best_by_words(words, mask, max(_BY_WORDS, 2 * k)) for mask in masks]
    best += [scope.gists.table.search(cue[None], max(_BY_MEANING, 2 * k), mask).labels[0] for mask in masks]
    seeds = np.concatenate([*best, also])
    neighbours = present(scope.index.threads.around(seeds, allowed, _REACH))
    # The newest make k even if nothing is encoded yet.
    rows = np.sort(np.concatenate([seeds, neighbours, sample, shortlist.newest(allowed, max(_BY_WORDS, k))]))
    distinct: Array = rows[np.append(True, rows[1:] != rows[:-1])]
    return distinct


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


def _signals(
    evidence: tuple[Array, Array, Array, Array, Array],
    supports: Array,
    around: Array,
    sizes: Array,
    candidates: _Candidates,
    speakers: Array,
    asking: _Asking,
) -> Array:
    """In the order of the fields of `Relevance`. More is better in each."""
    fused, own, by_gist, by_words, by_answer = evidence
    rows, sampled, marks, _, _, nearness, _ = candidates
    named, addressed, assistants, asks_when, asks_number, asks_name, about_assistant = asking
    table, best, mean_size = np.zeros((len(fused), _SIGNALS)), 1.0, 0.0
    for score in own:
        best = max(best, score)
    for index in sampled:
        mean_size += sizes[index] / len(sampled)
    long = min(max(mean_size - _LONG_FROM_SIZE, 0.0), 1.0)
    for index, mark in enumerate(marks):
        row, words, speaker = table[index], by_words[index], speakers[rows[index]]
        row[0], row[1], row[2], row[3] = fused[index], fused[index] / best, by_gist[index], words
        row[4] = -np.sign(words) * math.log1p(abs(words))
        for column in range(_SUPPORTS):
            row[5 + column] = supports[column, index]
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


def _in_context(scores: Array, around: Array, marks: Array, threads: Array, weight: weights.Fusion) -> Array:
    neighbour, answer, conversation = weight.neighbour, weight.answer, weight.conversation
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
