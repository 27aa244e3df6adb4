"""Text to search terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.projections.columns import Strings
from mnemolog.projections.search import terms as terms_module
from mnemolog.projections.search.terms import STOP_BIT, Vocabulary, telling_terms, terms, words


def test_the_terms_never_change():
    assert terms("the oaks 树") == [3331141520948189791, 14329097412519084706, 1045573355649376366]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't stop_at 3.5km!", ["don", "t", "stop", "at", "3", "5km"]),
        ("图书馆", ["图", "图书", "书", "书馆", "馆"]),
        ("买iPad了。好", ["买", "ipad", "了", "好"]),
        ("किताब मेज़", ["किताब", "मेज़"]),
        ("zoo🦒", ["zoo", "🦒"]),
        ("hy\u00adphen", ["hyphen"]),
        ("a\0b", ["a", "b"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Running", "runs"),
        ("café", "CAFE\u0301"),
        ("Straße", "strasse"),
        ("ﬁn", "ＦＩＮ"),
        ("ΟΔΟΣ", "οδός"),
        ("ｶﾞ", "ガ"),
    ],
)
def test_spellings_of_one_word(one, other):
    assert terms(one) == terms(other)


@pytest.mark.parametrize(
    ("one", "other"), [("мой", "мои"), ("か", "が"), ("कल", "काल"), ("12", "21"), ("?", "!")]
)
def test_different_words(one, other):
    assert terms(one) != terms(other)


def test_stop_words_count_only_when_there_is_nothing_else():
    assert [term & STOP_BIT for term in terms("the ferry is not here")][:4] == [1, 0, 1, 0]
    assert telling_terms("the ferry and the ferries") == terms("ferry")
    assert telling_terms("to be or to be") == terms("to be or")


@given(st.text(min_size=1))
def test_any_text_has_terms_of_64_bits(text):
    assert terms(text)
    assert all(0 <= term < 2**64 for term in terms(text))


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_cut_the_same_beside_other_scripts(text):
    assert words(text + " ж") == [*words(text), "ж"]


@given(st.lists(st.text("aB z9_'.@[`{é渡", min_size=1), min_size=2))
def test_many_texts_at_once_give_the_terms_of_each(texts):
    strings = Strings()
    strings.extend(texts)
    found, counts = Vocabulary().terms_between(strings, 1, len(texts))
    assert found.tolist() == [term for text in texts[1:] for term in terms(text)]
    assert counts.tolist() == [len(terms(text)) for text in texts[1:]]


def test_a_vocabulary_stems_a_word_once_until_it_is_full(monkeypatch):
    texts = [f"the {number:x} {number // 2:x}" for number in range(400)]
    strings, vocabulary, stemmed = Strings(), Vocabulary(), []
    strings.extend(texts)
    expected = [term for text in texts for term in terms(text)]
    new_terms = terms_module._new_terms
    monkeypatch.setattr(terms_module, "_new_terms", lambda new: stemmed.extend(new) or new_terms(new))
    parts = [vocabulary.terms_between(strings, start, start + 8)[0] for start in range(0, 400, 8)]
    assert [term for part in parts for term in part.tolist()] == expected
    assert 1 < stemmed.count("the") < len(parts) / 2
