"""Chunking, and the worker that turns chunks into int8 vectors."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from toy_encoders import toy_encoder

from mnemolog import EncoderError
from mnemolog.workers.batches import Failure
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.encoding.worker import EncodingWorker, Passage, split_by_length

# No stretch of these comes twice, so a chunk has one place in its text.
TEXTS = {
    "short": "one short line",
    "words": " ".join(f"word{n}" for n in range(3000)),
    "lines": "\n".join(f"é{n}" for n in range(2000)),
    "no spaces": "".join(chr(0x4E00 + n) for n in range(3000)),
    "rare spaces": " ".join("-".join(map(str, range(n, n + 180))) for n in range(1000, 2800, 180)),
    "long words": " ".join(f"antidisestablishment{n}arianism" for n in range(300)),
    **{f"{count} words": " ".join(map(str, range(count))) for count in (231, 232, 233, 277, 278, 279)},
}


@pytest.fixture(scope="module")
def minilm():
    return OnnxEncoder()


def assert_covered(text, chunks):
    covered = 0
    for chunk in chunks:
        start = text.index(chunk)
        assert not text[covered:start].strip()
        covered = max(covered, start + len(chunk))
    assert covered == len(text)
    assert sum(map(len, chunks)) < 1.5 * len(text)


def returning(vectors_of):
    return EncodingWorker(SimpleNamespace(name="fixed", encode=vectors_of))


@pytest.mark.parametrize("name", TEXTS)
def test_chunks_by_length_cover_the_text(name):
    chunks = split_by_length(TEXTS[name])
    assert_covered(TEXTS[name], chunks)
    assert all(0 < len(chunk) <= 1000 for chunk in chunks)


@pytest.mark.parametrize("name", TEXTS)
def test_the_models_chunks_cover_the_text_and_fit_its_window(minilm, name):
    chunks = minilm.split(TEXTS[name])
    assert_covered(TEXTS[name], chunks)
    assert max(len(minilm.load().tokenizer.encode(f"Ines Marsh: {chunk}").ids) for chunk in chunks) <= 256


@pytest.mark.parametrize("text", ["\0" * 500, "x" * 5000, "🦒" * 500], ids=["nuls", "one word", "emoji"])
def test_a_text_with_hardly_a_token_still_gets_a_vector(minilm, text):
    (vectors,) = EncodingWorker(minilm).embed([Passage(text, "y " * 5000)])
    assert (vectors.shape, vectors.dtype) == ((1, 384), np.int8)


def test_a_vector_does_not_depend_on_its_batch_mates(minilm):
    worker = EncodingWorker(minilm)
    passages = [Passage(TEXTS[name], "Ines") for name in ("short", "279 words", "231 words")]
    passages += [Passage("Fog!", None), Passage("明天下雨", None)]
    for passage, together in zip(passages, worker.embed(passages), strict=True):
        assert_array_equal(together, worker.embed([passage])[0], strict=True)


def test_each_passage_gets_its_own_chunks_across_batches():
    worker = EncodingWorker(toy_encoder())
    passages = [Passage(f"note {n} " * (400 if n % 50 == 0 else 1), None) for n in range(300)]
    for passage, vectors in zip(passages, worker.embed(passages), strict=True):
        assert len(vectors) == len(split_by_length(passage.text))
        assert_array_equal(vectors, worker.embed([passage])[0])


@pytest.mark.parametrize(
    ("scale", "expected"), [(1, [32, -127]), (1e-300, [32, -127]), (1e300, [32, -127]), (0, [0, 0])]
)
def test_only_a_vectors_direction_is_kept(scale, expected):
    worker = returning(lambda texts: [[scale, -4 * scale]] * len(texts))
    assert worker.embed([Passage("a", None)])[0].tolist() == [expected] == [worker.embed_cue("a").tolist()]


@pytest.mark.parametrize("result", [None, [[]], [[np.inf]], [[0.0] * 8193], [[[1.0]]], [[1.0], [2.0]]])
def test_what_is_no_vector_is_a_failure(result):
    worker = returning(lambda _: result)
    assert [type(outcome) for outcome in worker.embed([Passage("a", None)])] == [Failure]
    with pytest.raises(EncoderError, match="'fixed'"):
        worker.embed_cue("a")


def test_the_number_of_dimensions_may_not_change():
    worker = returning(lambda texts: np.ones((len(texts), len(texts[0]))))
    worker.embed_cue("ab")
    with pytest.raises(EncoderError, match="3 dimensions after 2"):
        worker.embed_cue("abc")
