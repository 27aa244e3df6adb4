"""The ranking's kernels, each against the plain formula."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.projections.columns import Strings
from mnemolog.projections.search import shortlist, signals, wording
from mnemolog.projections.search.keywords import KeywordIndex, Postings

PARTS = [
    "I",
    "my",
    "MY",
    "myth",
    "ago",
    "Chicago",
    "September",
    "a" * 14 + "ago",
    "?",
    "？",
    " ",
    "'",
    "7",
    "é",
    "’",
    "日",
]


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=8).map("".join), min_size=1, max_size=4))
def test_traits_are_those_that_patterns_find(texts):
    def expected(text):
        words = set(re.findall("[a-zé]+", text.lower()))
        return (
            wording.PERSONAL * bool(words & {"i", "my"})
            | wording.DATED * bool(words & {"ago", "september"})
            | wording.ASKS * bool(re.search("[?？]", text))
            | wording.ENDS_ASKING * text.endswith(("?", "？"))
            | wording.NUMBERED * ("7" in text)
            | wording.NAMES * bool(re.search("[a-zé’日？] [A-Z][a-z]", text))
        )

    strings = Strings()
    strings.extend([*texts, "x"])
    assert wording.traits(*strings.raw, np.arange(len(texts))).tolist() == list(map(expected, texts))


@pytest.mark.parametrize("share", [0.03, 0.5, 1.0])
def test_the_sample_and_the_newest_go_by_the_allowed_rows(share):
    allowed = np.random.default_rng(0).random(50_000) < share
    rows = np.flatnonzero(allowed)
    assert shortlist.sample_of(allowed, len(rows)).tolist() == rows[:: len(rows) // 512 | 1].tolist()
    assert shortlist.newest(allowed, 70).tolist() == rows[::-1][:70].tolist()


def test_sparse_keyword_scores_are_those_of_the_whole_index():
    rng, index = np.random.default_rng(0), KeywordIndex()
    offsets = np.concatenate([[0], np.cumsum(rng.integers(1, 9, 40_000))])
    index.extend(Postings.of_terms(2 * rng.zipf(1.3, offsets[-1]).astype(np.uint64), offsets, 0))
    allowed, cue, lengths = rng.random(40_000) < 0.8, [2, 10, 60, 900, 1], index.lengths
    wanted, found = index.score(cue, allowed), index.occurrences(cue, allowed)
    words = signals.CueWords(
        *found,
        *signals.word_statistics(found[0], allowed.sum(), lengths, allowed.nonzero()[0]),
        lengths,
    )
    for rows in (allowed.nonzero()[0], allowed.nonzero()[0][::400].copy()):
        bm25, coverage = signals.by_words(words, rows, np.zeros((len(rows), 0), int), 0.0)
        np.testing.assert_allclose(bm25, wanted.bm25[rows], rtol=1e-5)
        np.testing.assert_allclose(coverage, wanted.coverage[rows], rtol=1e-5)
    best = shortlist.best_by_words(words, allowed, 100)
    np.testing.assert_allclose(np.sort(wanted.bm25[best]), np.sort(wanted.bm25)[-100:], rtol=1e-5)
