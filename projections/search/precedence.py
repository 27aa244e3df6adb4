"""Rules that reorder the best candidates where scores alone would not make plain sense.

Each takes an order, which lists indices into the ranking's arrays, and returns another.
"""

from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Mask, position
from mnemolog.projections.jit import kernel
from mnemolog.projections.search import shortlist, signals
from mnemolog.projections.search.outdated import Standings
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.selection import Selection

_CENTURY_MICROS = 36_525 * 86_400 * 10**6
_JUDGED = 10  # the first places, in which an outdated episode yields to its successor
_NO_ANSWER, _FAR_SURER = 0.1, 4
_ALIKE_COSINE = 0.25  # how much less like the cue an episode may be, and count as otherwise alike
_ALIKE_COVERED = 0.1  # and how much less of the cue it may bear out
_SPELLS_DATE = 0.99  # the coverage of an episode whose own text has the date too


class Dates(NamedTuple):
    """The times that a cue names."""

    periods: Array  # (start, end) rows
    other_terms: list[int]  # of the rest of the cue, without stop words

    @property
    def is_open(self) -> bool:
        """Whether it only has a bound, as "before March" does."""
        return bool((self.periods[:, 1] - self.periods[:, 0]).max() > _CENTURY_MICROS)


def first(order: Array, chosen: Mask) -> Array:
    """The chosen candidates, then the others."""
    ahead = chosen[order]
    return np.concatenate((order[ahead], order[~ahead]))


@kernel
def surest_first(
    order: Array, sure: Array, least: float, dated: Mask, singled_out: Mask, doubting: bool
) -> Array:
    """The singled out come first. Among the first places, a mere guess goes after those twice as sure.

    One that is `dated`, from a period that the cue names, is no mere guess. With `doubting`, a word singles
    out nothing that is no answer: "Follow your label" alone has a word of "Do I follow any diet?".
    """
    best = sure[order[:_JUDGED]].max()
    head = first(order[:_JUDGED], (sure >= min(least, best / 2)) | dated)
    likely = sure >= min(_NO_ANSWER, best / _FAR_SURER) * doubting
    return first(np.concatenate((head, order[_JUDGED:])), singled_out & likely)


def alike_in_period(selection: Selection, ranking: Ranking, best: int, dates: Dates) -> tuple[Mask, Array]:
    """The candidates of the named periods that answer the rest of the cue as well as the best one does.

    Also returns each candidate's coverage of that rest.
    """
    scope, rows = selection.scope, ranking.rows
    coverage = signals.coverage(scope.index.keywords, dates.other_terms, selection.allowed, rows)
    alike = (coverage >= coverage[best]) & ~(ranking.cosines < ranking.cosines[best] - _ALIKE_COSINE)
    if dates.other_terms:
        alike &= ranking.support.covered >= ranking.support.covered[best] - _ALIKE_COVERED
    if ranking.coverage[best] > _SPELLS_DATE and not dates.is_open:
        alike &= ranking.coverage >= ranking.coverage[best]
    return shortlist.in_periods(scope.episodes.local_starts(rows), alike, dates.periods), coverage


def current_first(standings: Standings, rows: Array, order: Array, sure: Array) -> tuple[Array, list[int]]:
    """Put what holds before what it replaced. Also returns the successors that are not among `rows`.

    A successor answers the cue as surely as what it replaced, so `sure` is raised for it.
    """
    moved: dict[int, None] = {}
    missing = []
    for index in order[:_JUDGED].tolist():
        standing = standings.of(rows.item(index))
        for row in () if standing.named else standing.successors:
            if (successor := position(rows, row)) is None:
                missing.append(row)
            else:
                moved[successor] = None
                sure[successor] = max(sure[successor], sure[index])
        moved[index] = None
    if list(moved) == order[:_JUDGED].tolist():
        return order, missing
    rest = np.ones(len(rows), np.bool_)
    rest[list(moved)] = False
    return np.concatenate([list(moved), order[rest[order]]]), missing


def replaced_first(standings: Standings, rows: Array, order: Array) -> Array:
    """Put an outdated episode before its successor, for a cue that asks what held earlier."""
    head = order[:_JUDGED].tolist()
    for index in list(head):
        successors = standings.of(rows.item(index)).successors
        above = (place for place, one in enumerate(head[: head.index(index)]) if rows.item(one) in successors)
        if successors and (place := next(above, None)) is not None:
            head.remove(index)
            head.insert(place, index)
    return np.concatenate([head, order[len(head) :]])
