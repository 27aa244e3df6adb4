"""A model and its tokenizer get a long text in bounded parts."""

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from mnemolog.workers.encoding.onnx_encoder import split_by_tokens
from mnemolog.workers.encoding.worker import EncodingWorker


class Recorder:
    name = "recorder"

    def __init__(self, encode):
        self._encode, self.sizes = encode, []

    def encode(self, given, **options):
        self.sizes.append(len(given))
        return self._encode(given, **options)


def test_a_tokenizer_gets_sections_whose_chunks_cover_the_text():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    recorder, words = Recorder(tokenizer.encode), [f"word{number}" for number in range(20_000)]
    chunks = [chunk.split() for chunk in split_by_tokens(" ".join(words), lambda: recorder)]
    assert max(recorder.sizes) < 40_000
    assert {word for chunk in chunks for word in chunk} == set(words)
    assert max(map(len, chunks)) <= 96


def test_a_huge_cue_is_encoded_from_a_bounded_sample():
    encoder = Recorder(lambda texts: np.ones((len(texts), 4)))
    assert EncodingWorker(encoder).embed_cue("word " * 400_000).tolist() == [127] * 4
    assert 128 <= sum(encoder.sizes) <= 256
