"""Runs the trained network: MiniLM with a low-rank update on onnxruntime, then small heads in numpy."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.semantic import english
from mnemolog.workers.extraction.reader import base_model, labels
from mnemolog.workers.extraction.reader.proposals import proposals
from mnemolog.workers.extraction.reader.windows import Window

WEIGHTS = Path(__file__).with_name("weights.npz")
_LEAST_SURENESS = 0.2
_MAX_PHRASE_WORDS = 4  # of a subject or a key


Place = tuple[int, int]  # a first and a last word


class Span(NamedTuple):
    """One object in a window, and what the network makes of it."""

    object: str
    in_context: bool
    label: str
    key: str
    subject_kind: str
    subject: str
    statuses: dict[str, float]
    sureness: float  # that there is such a span
    sureness_of_rest: float  # of its label, key and subject


class Network(base_model.Adapted):
    def words(self, window: Window) -> Array:
        """The state of each of its words."""
        return self._transformer.states(np.array(window.ids), np.array(window.types))[window.firsts]

    def spans(self, window: Window, words: Array) -> Iterator[Span]:
        tags = _softmax(self._dense("tags", words).reshape(len(words), 2, 3))
        for is_role in 0, 1:
            for place, sureness in self._objects(words, proposals(tags[:, is_role]), is_role):
                yield self._span(window, words, place, is_role, sureness)

    def _objects(self, words: Array, spans: list[Place], is_role: int) -> Iterator[tuple[Place, float]]:
        """The best of each group of overlapping spans, with the probability that one of them is an object."""
        if not spans:
            return
        edges = np.clip([(first - 1, first, last, last + 1) for first, last in spans], 0, len(words) - 1)
        means = [words[first : last + 1].mean(axis=0) for first, last in spans]
        parts = [words[edges].reshape(len(spans), -1), np.array(means), np.full((len(spans), 1), is_role)]
        logits = self._dense("score", np.maximum(self._dense("whole", np.hstack(parts, dtype=np.float32)), 0))
        left = sorted(
            zip((1 / (1 + np.exp(-logits[:, 0].clip(-30)))).tolist(), spans, strict=True), reverse=True
        )
        while left:
            first, last = best = left[0][1]
            sureness = sum(chance for chance, (start, end) in left if start <= last and end >= first)
            left = [one for one in left if one[1][0] > last or one[1][1] < first]
            if sureness > _LEAST_SURENESS:
                yield best, min(sureness, 1.0)

    def _span(self, window: Window, words: Array, place: Place, is_role: int, sureness: float) -> Span:
        first, last = place
        features = [words[first], words[last], words[first : last + 1].mean(axis=0), [is_role]]
        span = np.maximum(self._dense("span", np.concatenate(features, dtype=np.float32)), 0)
        label = _softmax(self._dense("label", span)[:-1])
        name = labels.ROLE if is_role else labels.LABELS[label.argmax()]
        kinds = _softmax(self._dense("subject", span))
        kind, sure_of_rest = labels.SUBJECTS[kinds.argmax()], 1.0 if is_role else float(label.max())
        sure_of_rest *= float(kinds.max())
        key = subject = ""
        if name.endswith(":") or kind in ("named", "my:"):
            pointers = self._pointers(words, span, first)
            pointers[:, first : last + 1] -= 200
            spelled = [window.phrase(place, place).lower() for place in range(len(words))]
            pointers[::2, [not word[0].isalnum() or word in english.FUNCTION_WORDS for word in spelled]] -= (
                100
            )
            subject, key = (window.whole(*_best_phrase(*pair)) for pair in (pointers[:2], pointers[2:]))
            for pointer, is_used in (0, kind in ("named", "my:")), (2, name.endswith(":")):
                chances = _softmax(pointers[pointer])  # a name may stand in the window twice
                same = [word == spelled[chances.argmax()] for word in spelled]
                sure_of_rest *= float(chances[same].sum()) if is_used else 1
        statuses = dict(zip(labels.STATUSES, _softmax(self._dense("status", span)).tolist(), strict=True))
        return Span(
            window.phrase(first, last),
            first < window.own,
            name,
            key,
            kind,
            subject,
            statuses,
            sureness,
            sure_of_rest,
        )

    def _pointers(self, words: Array, span: Array, first: int) -> Array:
        """(pointers, words): how well each word does as the start or the end of the subject or the key."""
        query = self._dense("query", span).reshape(len(labels.POINTERS), -1)
        # The keys' bias adds the same to every word, so it is left out.
        wanted = np.einsum("pd,pdi->pi", query, self._heads["key.weight"].reshape(*query.shape, -1))
        distances = np.clip(np.arange(len(words)) - first, -labels.REACH, labels.REACH) + labels.REACH
        scores: Array = np.einsum("pi,wi->pw", wanted, words) / query.shape[1] ** 0.5
        scores += self._heads["distance"][:, distances]
        return scores


def _softmax(logits: Array) -> Array:
    raised: Array = np.exp(logits - logits.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def _best_phrase(starts: Array, ends: Array) -> Place:
    lengths = np.arange(len(ends)) - np.arange(len(starts))[:, None]
    scores = np.where((lengths >= 0) & (lengths < _MAX_PHRASE_WORDS), starts[:, None] + ends, -np.inf)
    return divmod(int(scores.argmax()), len(ends))
