"""Many text-like signatures, with cues for them. Random bits would flatter a prefilter."""

import json

import chatter
import numpy as np

from mnemolog.projections.hdc.bits import WORDS
from mnemolog.projections.search.terms import telling_terms
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder

_AT_ONCE = 10_000
_BLENDED = 3


def _gathered(count, make):
    signatures = np.empty((count, WORDS), np.uint64)
    for start in range(0, count, _AT_ONCE):
        signatures[start : start + _AT_ONCE] = make(start, min(_AT_ONCE, count - start))
    return signatures


def lexical(kernels, count, cues):
    """The lexical signatures of generated conversations, and of questions made of a few words of a turn."""

    def bundled(texts):
        terms = [telling_terms(text) for text in texts]
        seeds = np.array([term for some in terms for term in some], np.uint64)
        return kernels.bundle_seeds(seeds, np.cumsum([0, *map(len, terms)]))

    stored = _gathered(
        count, lambda start, size: bundled(turn["text"] for turn in chatter.turns(size, start))
    )
    return stored, bundled(chatter.cues(cues, count))


def embedded(kernels, count, cues, folder):
    """Projections of blends of real turns' MiniLM embeddings, and of real questions about those turns.

    A blend is the mean embedding plus three random turns' offsets from it, under random weights whose squares
    add up to 1. So the blends have the mean and the covariance of the real embeddings.
    """
    rng, model = np.random.default_rng(0), OnnxEncoder()
    real = model.encode(_field(folder, "turns", "text"))
    asked = model.encode(rng.choice(_field(folder, "questions", "question"), cues).tolist())
    mean = real.mean(axis=0)
    offsets = real - mean

    def projected(vectors):
        return kernels.project(
            np.rint(vectors * (127 / abs(vectors).max(axis=1, keepdims=True))).astype(np.int8)
        )

    def blends(_start, size):
        weights = np.sqrt(rng.dirichlet(np.ones(_BLENDED), size)).astype(np.float32)
        parts = offsets[rng.integers(0, len(real), weights.shape)]
        return projected(mean + np.einsum("ij,ijk->ik", weights, parts))

    return _gathered(count, blends), projected(asked)


def _field(folder, kind, name):
    files = sorted(folder.glob(f"*.{kind}.jsonl"))
    if not files:
        raise SystemExit(f"{folder} holds no NAME.{kind}.jsonl")
    return [json.loads(line)[name] for file in files for line in file.read_text("utf-8").splitlines() if line]
