"""The episodes that tell what a question asks, but plainly of someone else.

They are as like the cue as an answer would be, and too rare for a fitted weight to outweigh that.
"""

import numpy as np

from mnemolog.projections.columns import Mask, positions, present
from mnemolog.projections.search.ranking import Ranking
from mnemolog.projections.search.relations import USER
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import terms
from mnemolog.projections.semantic import roles


def _words_for(role: str) -> list[int]:
    return terms(" ".join([role, *(word for word, usual in roles.OTHER_WORDS.items() if usual == role)]))


# Those of one group are easily taken for each other, and are never one and the same.
_GROUPS = [
    [_words_for(role) for role in group.split()]
    for group in ("mother father", "sister brother", "son daughter", "aunt uncle", "dog cat rabbit horse")
]
_RIVALS = {
    term: (words, [other for rival in group if rival is not words for other in rival])
    for group in _GROUPS
    for words in group
    for term in words
}


def among(selection: Selection, ranking: Ranking) -> Mask:
    """Of the ranking's candidates."""
    found, wording, relations = np.zeros(len(ranking.rows), np.bool_), ranking.wording, ranking.relations

    def holders(wanted: list[int]) -> Mask:
        return np.isin(ranking.rows, selection.scope.index.keywords.occurrences(wanted, selection.allowed)[1])

    # "Dad's birthday", where there is only ever talk of a mum.
    asked = ranking.support.asked.terms.tolist()
    for words, rivals in filter(None, map(_RIVALS.get, asked)):
        if set(rivals).isdisjoint(asked) and not holders(words).any():
            found |= holders(rivals)
    # "What is Ana allergic to?", and the user's own allergy.
    if wording.names and not wording.about_user and len(relations.rows):
        told = relations.rows[(relations.fit == 1) & ~relations.own & (relations.subjects == USER)]
        if len(places := present(positions(ranking.rows, told))):
            found[places] |= ~holders(list(wording.names))[places] & (ranking.support.mentions[places] == 0)
    return found
