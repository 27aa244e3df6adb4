"""Which of the best episodes follow on from one another, so that the newer word comes before the older.

Each candidate is held against the first few. It is their sequel if the same speaker said it later, and the
more so if it tells of a change, resembles them or the cue, shares a rare word with them or has a fact of the
same kind. This serves where no verdict was given. It is a guess, so it marks nothing as outdated.
"""

import math
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.gists import QUOTED_COSINE
from mnemolog.projections.search.outdated import Standings
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.search.weights import Relevance, Succession
from mnemolog.projections.search.wording import CHANGED

HEAD = 24  # the places that it reorders
_ANCHORS = 3  # those that the others are held against
_JUDGED = 10
_BASELINE_ROWS = 32  # which tell how alike any two episodes are
_READ_CHARS = 400
_SAME_TALK_TURNS, _SAME_TALK_MICROS = 6, 3600 * 10**6
_RARE_HOLDERS, _RARE_ONE_IN = 4, 50
_SHORT_TERMS = 10
_MOST_BY_GIST = 3.0  # z-scores
_COVERED_SLACK, _BONUS_SLACK = 0.05, 0.005
_SIGNALS = len(Succession._fields)
_LATER_CHANGE, _LATER_SAME_KIND = map(Succession._fields.index, ("later_change", "later_same_kind"))
_GIST, _LONG_GIST, _SPEAKER = map(Relevance._fields.index, ("gist", "long_gist", "speaker"))


def applies(ranking: Ranking, best: int) -> bool:
    """Whether the cue asks how something is or was, and there is something to reorder."""
    wording, quoted = ranking.wording, ranking.cosines[best] >= QUOTED_COSINE
    return wording.asks and not wording.asks_advice and not quoted and len(ranking.rows) > 1


def is_sequel(signals: Array) -> bool:
    """From its row of `signals`: it is later, and tells of a change or has a fact of the same kind."""
    return signals[_LATER_CHANGE] + signals[_LATER_SAME_KIND] > 0  # type: ignore[no-any-return]


class _Compared(NamedTuple):
    """What only a cue about the present, or about what held earlier, needs."""

    alike: Array  # (anchors, head and then a baseline): their cosines
    held: Array  # (the anchors' words, candidates)
    word_counts: Array  # of each anchor
    outdated: Array

    @classmethod
    def of(cls, selection: Selection, rows: Array, standings: Standings, head: Array) -> "_Compared":
        scope, own, outdated = selection.scope, rows[head], np.zeros(len(head))
        anchors = own[:_ANCHORS].tolist()
        compared = np.concatenate([own, rows[:: len(rows) // _BASELINE_ROWS | 1]])
        words = [telling_terms(scope.episodes.texts[row][:_READ_CHARS]) for row in anchors]
        terms = np.array([term for one in words for term in one], np.uint64)
        outdated[:_JUDGED] = [standings.of(row).outdated for row in own[:_JUDGED].tolist()]
        return cls(
            np.array([scope.gists.cosines_to(row, compared) for row in anchors]),
            scope.index.keywords.strongest(
                terms, np.arange(len(terms)), np.ones(len(terms)), len(terms), rows
            ),
            np.array([len(one) for one in words]),
            outdated,
        )


_UNCOMPARED = _Compared(
    np.zeros((_ANCHORS, HEAD)), np.zeros((0, 0), np.float32), np.zeros(_ANCHORS, np.int64), np.zeros(HEAD)
)


def signals(
    selection: Selection, ranking: Ranking, standings: Standings, head: Array, scores: Array
) -> Array:
    """(head, the fields of `Succession`). `head` lists the best candidates, the best first."""
    wording, rows, relations, support = ranking.wording, ranking.rows, ranking.relations, ranking.support
    episodes, index = selection.scope.episodes, selection.scope.index
    return _signals(
        head,
        scores,
        (rows, ranking.scores, ranking.marks, ranking.singled_out, ranking.signals, ranking.answer_odds),
        (support.covered, support.person, support.relation, support.changes),
        (episodes.valid_starts, episodes.speakers.codes, index.threads.of_row, index.keywords.lengths),
        (relations.rows, relations.subjects, relations.predicates),
        _Compared.of(selection, rows, standings, head)
        if wording.asks_now or wording.asks_earlier
        else _UNCOMPARED,
        wording.asks_now,
        wording.asks_earlier,
    )


def _followers(
    head: Array, bonuses: Array, marks: Array, singled_out: Mask, support: tuple[Array, ...], ranked_by: Array
) -> tuple[Mask, Mask, Mask, Array]:
    """Against the best: whether each tells of a change, may follow on, or restates it; and its likeness."""
    covered, person, relation, changes = support
    gist, long_gist, speaker = ranked_by[:, _GIST], ranked_by[:, _LONG_GIST], ranked_by[:, _SPEAKER]
    changed, may_follow, restates = (
        np.empty(len(head), np.bool_),
        np.empty(len(head), np.bool_),
        np.empty(len(head), np.bool_),
    )
    by_gist, best, asks_about_speaker = np.zeros(len(head)), head[0], False
    for index in head:
        asks_about_speaker |= speaker[index] != 0
    for place, index in enumerate(head):
        says_changed = marks[index] & CHANGED != 0
        # Without a word of change, nothing follows on from an episode that a goal or importance sets apart.
        may_follow[place] = says_changed or bonuses[index] >= bonuses[best] - _BONUS_SLACK
        if person[index] < person[best] and relation[index]:  # it says the same of someone else
            may_follow[place] = False
        changed[place] = says_changed or changes[index] > 0
        if place and changed[0] and singled_out[best]:  # "new" in both says nothing against a rare word
            changed[place] = False
        restates[place] = covered[index] >= covered[best] - _COVERED_SLACK
        # To be later and like the cue tells of a change only among short turns, and where no speaker is
        # asked about. Nor is it enough where the best bears out the whole cue.
        if not asks_about_speaker and (
            changed[place] or restates[place] or covered[best] < 1 - _COVERED_SLACK
        ):
            by_gist[place] = gist[index] - long_gist[index]
    return changed, may_follow, restates, by_gist


@kernel
def _signals(
    head: Array,
    scores: Array,
    ranked: tuple[Array, Array, Array, Mask, Array, Array],
    support: tuple[Array, ...],
    episodes: tuple[Array, Array, Array, Array],
    facts: tuple[Array, Array, Array],
    compared: _Compared,
    now: bool,
    earlier: bool,
) -> Array:
    rows, before_bonuses, marks, singled_out, ranked_by, answer_odds = ranked
    times, speakers, threads, lengths = episodes
    fact_rows, slots = facts[0], facts[1] + facts[2].astype(np.uint64)
    alike, held, word_counts, outdated = compared
    followers = _followers(head, scores - before_bonuses, marks, singled_out, support, ranked_by)
    changed, may_follow, restates, by_gist = followers
    size, found, total, first_word = len(head), np.zeros((len(head), _SIGNALS)), 0.0, 0
    for index in head:
        total += math.exp(scores[index] - scores[head[0]])
    for anchor, words in enumerate(word_counts[:size]):
        row, chance = rows[head[anchor]], math.exp(scores[head[anchor]] - scores[head[0]]) / total
        count, summed, squares = 1e-9, 0.0, 0.0
        for cosine in alike[anchor, size:]:
            if cosine < QUOTED_COSINE:  # which leaves out itself, and what is not encoded
                count, summed, squares = count + 1, summed + cosine, squares + cosine * cosine
        mean = summed / count
        spread = np.sqrt(max(squares / count - mean * mean, 0.0) + 0.003)

        shared, same_kind = np.zeros(size), np.zeros(size)
        for word in range(first_word, first_word + words):
            holders = 0.0
            for holds in held[word]:
                holders += np.float64(holds)
            for place in range(size if 1 < holders <= max(_RARE_HOLDERS, len(rows) // _RARE_ONE_IN) else 0):
                shared[place] += held[word, head[place]] / (holders - 1)
        first_word += words
        for at, told in enumerate(fact_rows):
            if told == row:
                others = 0
                for fact, slot in enumerate(slots):
                    others += slot == slots[at] and fact_rows[fact] != row
                for fact in range(len(slots) if others else 0):
                    for place in range(size if slots[fact] == slots[at] else 0):
                        if rows[head[place]] == fact_rows[fact]:
                            same_kind[place] = max(same_kind[place], others**-0.5)

        for place, index in enumerate(head):
            other, own = rows[index], found[place]
            same_talk = (
                threads[other] == threads[row]
                and abs(index - head[anchor]) <= _SAME_TALK_TURNS
                and abs(times[other] - times[row]) <= _SAME_TALK_MICROS
            )
            if same_talk or speakers[other] != speakers[row] or not may_follow[place]:
                continue
            cosine = alike[anchor, place]
            resembles = min((cosine - mean) / spread, 4.0) / 2 if cosine > mean else 0.0
            sizes = max(lengths[row], _SHORT_TERMS) * max(lengths[other], _SHORT_TERMS)
            shares = min(shared[place] * _SHORT_TERMS / np.sqrt(sizes), 1.5)
            later = times[other] > times[row] or (times[other] == times[row] and other > row)
            own[0] += chance * same_kind[place]
            if now and later:
                own[13] += chance * min(max(by_gist[place], 0.0), _MOST_BY_GIST)
                if by_gist[place] and not np.isnan(answer_odds[index]):
                    own[14] += chance / (1 + math.exp(-answer_odds[index]))
                if not (changed[place] or restates[place] or same_kind[place]):
                    continue  # a mere look-alike, which answers less of the cue
                own[1] += chance
                own[2] += chance * changed[place]
                own[3] += chance * resembles
                own[4] += chance * shares
                own[5] += chance * same_kind[place]
            elif now:
                own[6] -= chance * changed[anchor]
            elif earlier and not later:
                own[7] += chance
                own[8] += chance * (resembles + shares + same_kind[place])
    for place, index in enumerate(head):
        found[place, 9], found[place, 10] = -outdated[place] * now, outdated[place] * earlier
        found[place, 11] = -1.0 * (changed[place] and earlier)
        for other in head[: size * earlier]:
            found[place, 12] += (times[rows[other]] > times[rows[index]]) / size
    return found
