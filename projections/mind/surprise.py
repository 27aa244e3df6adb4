"""How much of a text is news to a scope: 0 for a repeat, about 1 for something unrelated."""

from typing import NamedTuple

import numpy as np

from mnemolog.projections.hdc import bits
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import affirmed_terms, is_negated

_NEIGHBOURS = 8


class Surprise(NamedTuple):
    score: float
    repeats: int | None  # the episode that it is most like


def surprise(scope: Scope, text: str, signatures: bits.Words) -> Surprise:
    """Against the closest episode: the larger of the distance in meaning and the share of new words.

    Near is not the same, so a text that denies the latest episode with its words is wholly surprising.
    `signatures` has one row for each chunk, and the most surprising chunk counts.
    """
    episodes, visible = scope.episodes, scope.episodes.visible_in(None)
    wanted, negated = affirmed_terms(text), is_negated(text)
    coverage = scope.index.keywords.score(sorted(wanted), visible).coverage
    nearest = scope.gists.table.nearest(signatures, _NEIGHBOURS, visible).labels
    rows = np.union1d(nearest, np.flatnonzero(coverage > 0.999)[-_NEIGHBOURS:])[::-1]  # newest first
    cosines = np.min([scope.gists.cosines(signature, rows) for signature in signatures], axis=0)
    best = Surprise(1.0, None)
    for row, cosine in zip(rows.tolist(), np.nan_to_num(cosines).tolist(), strict=True):
        stored = episodes.texts[row]
        known = affirmed_terms(stored)
        if is_negated(stored) == negated:
            score = 0.0 if stored == text else max(1 - cosine, len(wanted - known) / len(wanted))
            best = Surprise(score, int(episodes.ids[row])) if score < best.score else best
        elif known == wanted:
            break  # what is older than a denial no longer stands
    return best
