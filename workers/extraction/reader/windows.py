"""Cutting a turn into windows of tokens, each with the end of what was said before it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

TOKEN_TYPES = 4
MAX_CHARS = 20_000  # of a turn; the rest is not read
CONTEXT_CHARS = 400  # of each earlier turn's end
_TURN_TOKENS = 72
_CONTEXT_TOKENS = (28, 24)  # of the turn before, and of the one before that
_CONTEXT_TOKENS_FOR_A_PRONOUN = (44, 48)  # people are mostly named early in a turn
_PRONOUNS = frozenset(["he", "she", "him", "her", "his", "hes", "shes"])
_WORD_TOKENS = 6
_FENCED_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE_ENDS = frozenset(".!?")


class Word(NamedTuple):
    text: str  # the whole text that it is in
    start: int
    end: int
    ids: list[int]


class Window(NamedTuple):
    ids: list[int]
    types: list[int]  # 0 for the context and 1 for the turn; 2 more where the word has a capital
    words: list[Word]
    firsts: list[int]  # each word's first token
    own: int  # the first word that is not context

    def phrase(self, first: int, last: int) -> str:
        """The text from one word to another, as it was written."""
        words = [word for word in self.words[first : last + 1] if word.text is self.words[first].text]
        return " ".join(words[0].text[words[0].start : words[-1].end].split())

    def whole(self, first: int, last: int) -> str:
        """The same, taking in all of a compound that it cuts, such as "father-in-law"."""
        while first >= 2 and _are_hyphenated(self.words[first - 2], self.words[first]):
            first -= 2
        while last + 2 < len(self.words) and _are_hyphenated(self.words[last], self.words[last + 2]):
            last += 2
        return self.phrase(first, last)


def _are_hyphenated(left: Word, right: Word) -> bool:
    return left.text is right.text and left.text[left.end : right.start] == "-"


def windows(tokenizer: Any, text: str, context: Sequence[tuple[bool, str]]) -> Iterator[Window]:
    """`context` has the turns before, earliest first, each with whether it is the same speaker's."""
    before = [(same, words_of(tokenizer, said[-CONTEXT_CHARS:])) for same, said in context]
    for part in parts_of(tokenizer, text):
        yield _window(tokenizer, before, part)
        before = [(True, part)]


def parts_of(tokenizer: Any, text: str) -> Iterator[list[Word]]:
    """The words that are read of a turn, a window's worth at a time."""
    return _parts(words_of(tokenizer, _FENCED_CODE.sub(".", text[:MAX_CHARS])))


def words_of(tokenizer: Any, text: str) -> list[Word]:
    encoded = tokenizer.encode(text, add_special_tokens=False)
    owners, ids, offsets = encoded.word_ids, encoded.ids, encoded.offsets
    firsts = [at for at, owner in enumerate(owners) if not at or owner != owners[at - 1]]
    return [
        Word(text, offsets[first][0], offsets[end - 1][1], ids[first : min(end, first + _WORD_TOKENS)])
        for first, end in pairwise([*firsts, len(ids)])
    ]


def _parts(words: list[Word]) -> Iterator[list[Word]]:
    """Runs of whole sentences that fit a window. Only a sentence that is too long is cut."""
    start = sentence_start = tokens = 0
    for index, word in enumerate(words):
        if index and _ends_sentence(words[index - 1], word):
            sentence_start = index
        if (tokens := tokens + len(word.ids)) > _TURN_TOKENS:
            end = sentence_start if sentence_start > start else index
            yield words[start:end]
            start, tokens = end, sum(len(one.ids) for one in words[end : index + 1])
    if start < len(words):
        yield words[start:]


def _ends_sentence(word: Word, following: Word) -> bool:
    gap = word.text[word.end : following.start]
    return "\n" in gap or (bool(gap) and word.text[word.start] in _SENTENCE_ENDS)


def _window(tokenizer: Any, before: list[tuple[bool, list[Word]]], part: list[Word]) -> Window:
    start, separator, same_speaker, other_speaker = map(
        tokenizer.token_to_id, ("[CLS]", "[SEP]", "me", "you")
    )
    refers = any(word.text[word.start : word.end].lower() in _PRONOUNS for word in part)
    rooms = _CONTEXT_TOKENS_FOR_A_PRONOUN if refers else _CONTEXT_TOKENS
    runs = [
        (same_speaker if same else other_speaker, _tail(words, room))
        for (same, words), room in zip(reversed(before), rooms, strict=False)
    ][::-1]
    ids, words, firsts = [start], list[Word](), list[int]()
    for marker, run in [*runs, (separator, part)]:
        ids.append(marker)
        context_tokens = len(ids)
        for word in run:
            words.append(word)
            firsts.append(len(ids))
            ids += word.ids
    ids.append(separator)
    types = [0] * context_tokens + [1] * (len(ids) - context_tokens)
    for word, first in zip(words, firsts, strict=True):
        if word.text[word.start].isupper():
            types[first] += 2
    return Window(ids, types, words, firsts, len(words) - len(part))


def _tail(words: list[Word], tokens: int) -> list[Word]:
    start = len(words)
    while start and (tokens := tokens - len(words[start - 1].ids)) >= 0:
        start -= 1
    return words[start:]
