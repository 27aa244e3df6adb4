"""Long and odd texts give the same terms as short ones, in bounded steps."""

import random
import sys
import tracemalloc
import unicodedata
from itertools import groupby, pairwise

import numpy as np
import pytest

from mnemolog import Memory
from mnemolog.projections import unicode
from mnemolog.projections.erasure.mentions import name_test
from mnemolog.projections.search import index, terms
from mnemolog.projections.search.keywords import Postings
from mnemolog.projections.semantic import triples

MARKS = "\u0301\u0316\u0327\u0344\u0345\u05b0\u064e\u093e\u0f71\u0f73\u3099\uff9e\u034f\u0bbe\u0bd7"


def han(count, seed=0):
    return "".join(map(chr, random.Random(seed).choices(range(0x4E00, 0x9FFF), k=count)))


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normalize_agrees_with_the_standard_library(form):
    rng = random.Random(0)
    for _ in range(200):
        runs = (rng.choices(MARKS, k=rng.choice([1, 31, 32, 90])) for _ in range(3))
        text = "".join(rng.choice("aᾷかｶ\u0bc6 ") + "".join(run) for run in runs)
        assert unicode.normalize(form, text) == unicodedata.normalize(form, text)


def test_all_that_decomposes_into_a_mark_counts_toward_a_run():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]):
            assert unicode._LONG_RUN.fullmatch(character * 32), hex(ord(character))


@pytest.mark.parametrize("unit", ["\u0301\u0316", "\u0301\u0316\u00ad", "\u0301\uff9e", "\u0f73"])
@pytest.mark.parametrize("function", [terms.terms, triples.name_key, lambda text: name_test(["Ana"])(text)])
def test_the_insertion_sort_never_gets_a_long_run_out_of_order(function, unit, monkeypatch):
    real, seen = unicodedata.normalize, []

    def spy(form, text):
        classes = [unicodedata.combining(part) for one in text for part in real("NFKD", one)]
        for _, run in groupby(classes, bool):
            seen.append(sum(first > second for first, second in pairwise(run)))
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", spy)
    function("ж" + unit * 300)
    assert max(seen) <= 1


def test_a_run_of_accents_is_removed_in_one_match():
    assert terms._patterns()[0].subn("", "x" + "\u0301" * 500) == ("x", 1)


@pytest.mark.parametrize("text", [han(500), "Café, naïve; 東京タワー running  🙂 ﬁsh_and-chips. " * 30])
def test_a_text_read_in_pieces_has_the_same_terms(text, monkeypatch):
    whole = terms.terms(text)
    monkeypatch.setattr(terms, "_PIECE_CHARS", 23)
    assert terms.terms(text) == whole


def test_a_long_text_is_never_held_as_words(monkeypatch):
    monkeypatch.setattr(terms, "_PIECE_CHARS", 500)
    text = han(20_000)
    terms.terms("你好")
    tracemalloc.start()
    try:
        assert sum(1 for _ in terms.each_term(text)) == 2 * len(text) - 1
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("text", [han(300), "the cat and the hat " * 300, "to be", "?!"])
def test_long_postings_equal_the_usual_ones(text):
    usual, long = Postings.of([terms.terms(text)], 7), Postings.of_long_text(terms.each_term(text), 7)
    for ours, theirs in zip((*long.run, long.lengths), (*usual.run, usual.lengths), strict=True):
        assert ours.dtype == theirs.dtype
        assert np.array_equal(ours, theirs)
    assert sorted(long.telling[0]) == sorted(usual.telling[0])


def test_recall_is_the_same_however_the_rows_were_batched(tmp_path, monkeypatch):
    texts = [han(size, seed) for seed, size in enumerate([5, 400, 30, 30, 30, 900, 2] * 12)]

    def answers(name):
        with Memory.open(tmp_path / name, runtime="local", encoder="lexical") as db:
            db.observe_many([{"text": text, "speaker": "Mei", "at": "2024-01-01"} for text in texts])
            return [[(m.text, m.confidence) for m in db.recall(text[-4:]).matches] for text in texts[:7]]

    usual = answers("usual")
    monkeypatch.setattr(index, "_BYTES_AT_ONCE", 200)
    assert answers("small") == usual
    assert [found[0][0] for found in usual] == texts[:7]
