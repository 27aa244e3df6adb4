"""The BM25 index against the plain formula."""

from itertools import pairwise
from math import log

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mnemolog.projections.search.keywords import K1, B, KeywordIndex, Postings

CUE = [2, 6, 40, 3, 2**64 - 2, 10**9]  # odd terms are stop words, and no text has the last


def corpus(seed, size=700):
    rng = np.random.default_rng(seed)
    texts = [(rng.zipf(1.3, rng.integers(1, 20)) % 300).tolist() for _ in range(size)]
    return [*texts, [3, 5], [2**64 - 2] * 3]


def index_of(texts, cuts=()):
    index = KeywordIndex()
    for start, end in pairwise([0, *cuts, len(texts)]):
        index.extend(Postings.of(texts[start:end], start))
    return index


def everything(texts):
    return np.ones(len(texts), np.bool_)


def plain_scores(texts, cue):
    lengths = [max(sum(term % 2 == 0 for term in text), 1) for text in texts]
    mean = sum(lengths) / len(texts)
    holding = {term: sum(term in text for text in texts) for term in cue}
    rarity = {term: log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for term, n in holding.items()}
    bm25 = [
        sum(
            rarity[t] * text.count(t) * (K1 + 1) / (text.count(t) + K1 * (1 - B + B * length / mean))
            for t in cue
        )
        for text, length in zip(texts, lengths, strict=True)
    ]
    return bm25, [sum(rarity[t] for t in cue if t in text) / sum(rarity.values()) for text in texts]


@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_the_formula(seed):
    texts = corpus(seed)
    assert_allclose(index_of(texts).score(CUE, everything(texts)), plain_scores(texts, CUE), rtol=1e-5)


@pytest.mark.parametrize(
    "cuts", [range(1, 702), range(97, 702, 97), [1], [701], [400, 600, 680, 700]], ids=str
)
def test_any_batching_gives_the_same_bits(cuts):
    texts = corpus(0)
    whole, batched = index_of(texts), index_of(texts, cuts)
    assert_array_equal(batched.score(CUE, everything(texts)), whole.score(CUE, everything(texts)))
    assert_array_equal(batched.fingerprints(), whole.fingerprints())


@pytest.mark.parametrize("share", [0, 0.05, 0.9])
def test_a_row_that_is_not_allowed_leaves_no_trace(share):
    texts = corpus(1)
    allowed = np.random.default_rng(2).random(len(texts)) < share
    kept = [text for text, keep in zip(texts, allowed, strict=True) if keep]
    twin = index_of(kept) if kept else KeywordIndex()
    scores = np.array(index_of(texts, [400, 600]).score(CUE, allowed))
    assert_array_equal(scores[:, allowed], twin.score(CUE, everything(kept)))
    assert not scores[:, ~allowed].any()


def test_a_count_past_a_byte_does_not_wrap():
    texts = [[2] * 256, [2] + [4] * 255, [6]]
    bm25 = index_of(texts).score([2], everything(texts)).bm25
    assert_allclose(bm25, plain_scores(texts, [2])[0], rtol=1e-2)


def test_telling_terms_keep_stop_words_only_in_a_text_of_nothing_else():
    terms, offsets = Postings.of([[1, 2, 2, 4], [3, 3, 5], [6]]).telling
    assert (terms.tolist(), offsets.tolist()) == ([2, 4, 3, 5, 6], [0, 2, 4, 5])


@pytest.mark.parametrize("cuts", [(), [400, 600, 680]], ids=str)
def test_occurrences_come_by_term_and_then_by_row(cuts):
    texts = corpus(2)
    allowed = np.arange(len(texts)) % 3 > 0
    offsets, rows, counts = index_of(texts, cuts).occurrences(CUE, allowed)
    for term, (start, end) in zip(CUE, pairwise(offsets), strict=True):
        expected = [
            (row, text.count(term)) for row, text in enumerate(texts) if allowed[row] and term in text
        ]
        assert list(zip(rows[start:end], counts[start:end], strict=True)) == expected


def test_strongest_finds_a_term_in_any_rows_however_far_apart():
    rng = np.random.default_rng(0)
    shares, terms = [0.9, 0.3, 0.01], np.array([2, 4, 6], np.uint64)
    has = rng.random((3, 1500)) < np.array(shares)[:, None]
    index = KeywordIndex()
    index.extend(Postings.of([terms[column].tolist() for column in has.T]))
    for share in shares:
        rows = np.flatnonzero(rng.random(1500) < share)
        assert (index.strongest(terms, np.arange(3), np.ones(3), 3, rows) == has[:, rows]).all()
