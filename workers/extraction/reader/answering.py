"""Two small trained heads that put a turn's words and a question into one space.

The first reads the reader's word states, and the second the default encoder's vector of a cue.
training/train_answering.py makes their weights.
"""

import functools
from pathlib import Path

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.search.answer_vectors import Question
from mnemolog.workers.extraction.reader.base_model import dense, heads_in

WEIGHTS = Path(__file__).with_name("answering.npz")
WORDS_TO_A_VECTOR = 4
STEPS = 16  # of a stored number, to each unit of the head's output
CUE_LENGTH = 8


def vectors_of(words: Array) -> Array:
    """int8 vectors from the states of a window's own words."""
    each = dense(_heads(), "word", words)
    pooled = np.maximum.reduceat(each, np.arange(0, len(each), WORDS_TO_A_VECTOR))
    vectors: Array = np.rint(pooled * STEPS).clip(-127, 127).astype(np.int8)
    return vectors


def question_of(embedding: Array) -> Question:
    heads, cue = _heads(), embedding.astype(np.float32)
    cue *= CUE_LENGTH / np.sqrt(np.einsum("d,d->", cue, cue))
    found = dense(heads, "question", np.maximum(dense(heads, "hidden", cue), 0))
    vector, step = found[:-1], float(np.abs(found[:-1]).max()) / 127
    return Question(np.rint(vector / step), step / STEPS, float(heads["by_cosine"]), float(found[-1]))


@functools.cache
def _heads() -> dict[str, Array]:
    return heads_in(WEIGHTS)
