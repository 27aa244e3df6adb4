"""How much of a text is news to a scope: 0 for a repeat, about 1 for something unrelated.

Near is not the same: one changed word or digit hardly moves an embedding. So distance only grades a
text, and its wording decides on which side of 0.5 it can fall. Keeping a rewording costs a few bytes,
while dropping news loses it, so doubt counts as news.
"""

import re
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.hdc import bits
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import affirmed_terms, is_negated, normalise, words

_NEIGHBOURS = 16
_NEWS = 0.5  # the least surprise of a text that says anything new
_FILLERS = frozenset({"a", "an", "the", "again", "also", "just", "really", "still", "um", "uh", "oh"})
_FIGURE = re.compile(r"((?<!\w)[-−]?\d+(?:[.,:]\d+)*%?|[$€£¥<>+#])")
_LETTER_A = re.compile(r"(?<=\w )A\b")  # a grade or a gate, not the article
_CONTRACTED_NOT = re.compile(r"n['’]t\b")
_NEGATIONS = frozenset({"not", "no", "never", "longer", "do", "does", "did"})  # with their helpers
_OPPOSITES = {
    "off": "on",
    "down": "up",
    "out": "in",
    "closed": "open",
    "shut": "open",
    "unlocked": "locked",
    "offline": "online",
    "disabled": "enabled",
    "false": "true",
}


class Surprise(NamedTuple):
    score: float
    repeats: int | None  # the episode that it is most like


class _Wording(NamedTuple):
    words: list[str]
    negated: bool
    question: bool

    @classmethod
    def of(cls, text: str) -> "_Wording":
        found: list[str] = []
        for index, part in enumerate(
            _FIGURE.split(_CONTRACTED_NOT.sub(" not", normalise(_LETTER_A.sub("letterA", text))))
        ):
            found += [part] if index % 2 else words(part)
        kept = [word for word in found if word not in _FILLERS] or found or [text.strip()]
        return cls(kept, is_negated(text), text.rstrip().endswith(("?", "？")))

    def is_within(self, other: "_Wording") -> bool:
        alike = (self.negated, self.question) == (other.negated, other.question)
        return alike and f" {' '.join(self.words)} " in f" {' '.join(other.words)} "

    def denies(self, other: "_Wording") -> bool:
        (topic, side), (other_topic, other_side) = self._claim(), other._claim()
        return topic == other_topic and side != other_side and not (self.question or other.question)

    def ends_differently(self, other: "_Wording") -> bool:
        """As two reports of one thing's state do. A final number may as well say which thing is meant."""
        alike = len(self.words) > 1 and self.words[:-1] == other.words[:-1]
        return alike and self.words != other.words and self.words[-1].isalpha()

    def _claim(self) -> tuple[set[int], bool]:
        plain = (_OPPOSITES.get(word, word) for word in self.words if word not in _NEGATIONS)
        flipped = sum(word in _OPPOSITES for word in self.words) % 2 == 1
        return affirmed_terms(" ".join(plain)), self.negated != flipped


def surprise(scope: Scope, text: str, signatures: bits.Words, speaker: str | None = None) -> Surprise:
    """Against the closest episode that still stands.

    `signatures` has one row for each chunk, and the most surprising chunk counts.
    """
    episodes, wording, wanted = scope.episodes, _Wording.of(text), affirmed_terms(text)
    current = episodes.visible_in(None)
    current[scope.supersessions.known_at().old] = False
    rows = _candidates(scope, wanted, signatures, current)
    cosines = np.min([scope.gists.cosines(signature, rows) for signature in signatures], axis=0)
    best, changed = Surprise(1.0, None), False
    for row, distance in zip(rows.tolist(), np.clip(1 - np.nan_to_num(cosines), 0, 1).tolist(), strict=True):
        stored = _Wording.of(episodes.texts[row])
        if wording.denies(stored):
            break  # what is older than a denial no longer stands
        same_voice = episodes.speakers[row] == speaker
        changed |= same_voice and wording.ends_differently(stored)
        if wording.is_within(stored) and same_voice and not (changed or _outdated(scope, row)):
            score = 0.0 if wording == stored else distance
        else:
            new_words = len(wanted - affirmed_terms(episodes.texts[row])) / len(wanted)
            score = _NEWS + (1 - _NEWS) * max(distance, new_words)
        if score < best.score:
            best = Surprise(score, int(episodes.ids[row]))
        if not score:
            break
    return best


def _candidates(scope: Scope, wanted: set[int], signatures: bits.Words, current: Mask) -> Array:
    """The nearest rows and the latest that have all the words, newest first."""
    coverage = scope.index.keywords.score(sorted(wanted), current).coverage
    nearest = scope.gists.table.search(signatures, _NEIGHBOURS, current).labels
    return np.union1d(nearest, np.flatnonzero(coverage > 0.999)[-_NEIGHBOURS:])[::-1]


def _outdated(scope: Scope, row: int) -> bool:
    """Whether a fact that was read from the episode has been replaced since."""
    facts = scope.facts
    cited = {index for index in facts.citing([int(scope.episodes.ids[row])]) if facts.alive[index]}
    periods = facts.periods_of(map(facts.statement, cited), facts.known_at()) if cited else ()
    return any(period.successor is not None and not cited.isdisjoint(period.rows) for period in periods)
