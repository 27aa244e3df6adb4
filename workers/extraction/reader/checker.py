"""A second network, which sees facts beside a turn and says of each whether the turn states it or ends it.

The reader asks the first of what it has just read, and the consolidator the second of what was known before.
It is a further update of the reader's network. training/train_checker.py makes its weights.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.search.terms import telling_terms
from mnemolog.workers.extraction.reader import base_model
from mnemolog.workers.extraction.reader.windows import Word, parts_of, words_of

WEIGHTS = Path(__file__).with_name("checker.npz")
TOKEN_TYPES = 8
FACTS_AT_ONCE = 8
STATES, ENDS = range(2)
_FACT_WORDS = 14


class FactWindow(NamedTuple):
    ids: list[int]
    types: list[int]  # as in the reader's windows, and 4 more where a word's stem is on both sides
    places: list[tuple[int, int]]  # where each fact's tokens start and end


def worded(subject: str, predicate: str, value: object, negated: bool, speaker: str) -> str:
    """A fact as the network is shown it, from the speaker's point of view."""
    owner, _, owned = subject.partition("'s ")
    if owner.lower() == speaker.lower():
        subject = f"my {owned}" if owned else "me"
    return f"{subject} {'not ' * negated}{predicate.replace('_', ' ')} : {value}"


def fact_window(tokenizer: Any, facts: Sequence[str], part: list[Word]) -> FactWindow:
    start, separator, mark = map(tokenizer.token_to_id, ("[CLS]", "[SEP]", "*"))
    listed = [words_of(tokenizer, fact)[:_FACT_WORDS] for fact in facts]
    shared = _stems(part) & _stems([word for words in listed for word in words])
    ids, types, places = list[int](), list[int](), []
    for opening, words, side in [(start, [], 0), *((mark, one, 0) for one in listed), (separator, part, 1)]:
        places.append((len(ids), len(ids) + 1 + sum(len(word.ids) for word in words)))
        ids.append(opening)
        types.append(0)
        for word in words:
            matches = 4 * (not shared.isdisjoint(_stems([word])))
            ids += word.ids
            types += [side + matches] * len(word.ids)
            types[-len(word.ids)] += 2 * word.text[word.start].isupper()
    return FactWindow([*ids, separator], [*types, 1], places[1:-1])


def _stems(words: list[Word]) -> set[int]:
    return set(telling_terms(" ".join(word.text[word.start : word.end] for word in words)))


class Checker(base_model.Adapted):
    def logits(self, tokenizer: Any, facts: Sequence[str], part: list[Word]) -> Array:
        """(facts, 2): that this part of a turn `STATES` each fact, and that it `ENDS` it."""
        features = []
        for first in range(0, len(facts), FACTS_AT_ONCE):
            window = fact_window(tokenizer, facts[first : first + FACTS_AT_ONCE], part)
            states = self._transformer.states(np.array(window.ids), np.array(window.types))
            features += [
                np.append(states[start], states[start:end].mean(axis=0)) for start, end in window.places
            ]
        return self._dense("answers", np.maximum(self._dense("hidden", np.array(features)), 0))


class TurnChecker:
    """Checks facts against one turn, or of a long one against the part that has some given words."""

    def __init__(self, checker: Checker, tokenizer: Any, text: str) -> None:
        self._checker, self._tokenizer, self._text = checker, tokenizer, text
        self._answered: dict[tuple[str, ...], Array] = {}  # a long turn may say one thing many times

    @functools.cached_property
    def _parts(self) -> dict[str, list[Word]]:
        parts = parts_of(self._tokenizer, self._text)
        return {" ".join(part[0].text[part[0].start : part[-1].end].lower().split()): part for part in parts}

    def logits(self, question: int, facts: Sequence[str], near: str) -> list[float]:
        said = next((one for one in self._parts if near.lower() in one), next(iter(self._parts), ""))
        if (asked := (said, *facts)) not in self._answered:
            self._answered[asked] = self._checker.logits(self._tokenizer, facts, self._parts.get(said, []))
        logits: list[float] = self._answered[asked][:, question].tolist()
        return logits
