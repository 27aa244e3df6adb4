"""What the wording of a cue asks for, and what that of an episode offers, beyond their subject.

The words are English. Text in another language has none of these traits, but for its question marks.
"""

import re
from typing import NamedTuple

import numpy as np

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.terms import telling_terms

PERSONAL, DATED, ASKS, ENDS_ASKING, CHANGED, NUMBERED, NAMES, YESTERDAY = 1, 2, 4, 8, 16, 32, 64, 128

_PERSONAL_WORDS = "i my me we our"
_TIME_WORDS = """
    today tonight tomorrow ago last next recently week weeks weekend month months year years
    monday tuesday wednesday thursday friday saturday sunday
    january february march april june july august september october november december
"""
_CHANGE_WORDS = """
    now nowadays new anymore longer instead actually correction update updated change changed switch switched
    switching swapped replaced replacing moved moving relocated migrated upgraded downgraded renamed became
    turned quit stopped dropped sold traded joined promoted raised lowered increased reduced rescheduled
    retired left leaving transferred settled finally started starting bought henceforth shifted postponed
    extended hired signed gave gone bumped upped pushed slipped renegotiated ditched cancelled canceled ended
    died divorced graduated resigned fired
"""
_READ_BYTES = 400  # of a text's start for its words, and of its end for a question
_KEY_LETTERS = 12  # of five bits each
_SLOTS = 1021
_CACHE_BYTES = 1 << 20

_ASKS_WHEN = re.compile(
    r"^\W*when (?!i\b|we\b|you\b)|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date)\b"
    r"|\bhow many (?:day|week|month|year)s\b"
)
_ASKS_NUMBER = re.compile(r"\bhow (?:many|much|long|old)\b|\bwhat (?:year|time|date|day)\b|^\W*when\b")
_ASKS_NAME = re.compile(r"^\W*(?:who|where|which)\b|\b(?:names?|called)\b")
_ASKS_JOB = re.compile(r"\bfor a living\b|\bdo for work\b|^\W*what does [\w' ]{1,40} do\W*$")
_QUESTION_WORD = re.compile(r"^\W*(who|when|where)\b|\bwh(?:at|ich) (?:day|time)\b")
_ASKS_ADVICE = re.compile(r"\b(?:should|could i|would|suggest|recommend)\b")
_CAPITALISED = re.compile(r"(?<=[^\s.?!] )[^\W\d_a-z]\w+")
_WE = re.compile(r"\b(?:me|we|our)\b")
_ASKS_EARLIER = re.compile(
    r"\b(?:before|used? to|previous(?:ly)?|former(?:ly)?|original(?:ly)?|initially|at first|prior to"
    r"|back then|in the past|(?:my|our|his|her|their|the|'s) (?:old|first|earlier))\b"
)
_QUESTION = re.compile(r"\?|\b(?:what|which|who|where|when|how|my|our)\b")
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|ever|ago|happened)\b")
_PRESENT = re.compile(r"\b(?:now|nowadays|current(?:ly)?|these days|latest|still|at the moment)\b")
_ABOUT_USER = re.compile(r"\b(?:i|my|mine|myself)\b")
_ABOUT_ASSISTANT = re.compile(
    r"\b(?:did|have|had) you\b|\byou(?:'ve| have| had)? (?:said|told|gave|wrote|made|\w+[^e]ed)\b"
    r"|\byour (?:advice|answer|recommendation|reply|response|suggestion)"
)
_ASKS_SUMMARY = re.compile(r"\b(?:summar(?:i[sz]e|y of)|recap|sum up|overview of)\b")
_JOB, _AGE = tuple(telling_terms("job living")), tuple(telling_terms("age old"))
_USER, ASSISTANT = telling_terms("user human"), telling_terms("assistant ai")


class Wording(NamedTuple):
    """The wording of a cue."""

    terms: tuple[int, ...]  # its telling ones
    asks_when: bool
    roles: list[int]  # the terms of the speakers that "I" and "you" stand for in a chat with an assistant
    about_assistant: bool
    asks: bool  # it is a question, or wants the latest, and is no mere list of words
    asks_earlier: bool  # for what held before a change
    asks_now: bool  # nothing in it points to the past
    about_user: bool
    asks_number: bool
    asks_name: bool
    asks_advice: bool
    implied: tuple[int, ...]  # a term that it means, as "how old" does "age", and the one that it has
    question_word: int  # the term of "who", "when" or "where", or 0
    names: frozenset[int]  # the terms of the words with a capital within a sentence

    @classmethod
    def of(cls, cue: str) -> "Wording":
        terms = tuple(telling_terms(cue))
        capitalised = [word for word in _CAPITALISED.findall(cue[:_READ_BYTES]) if word.istitle()]
        cue = cue[:_READ_BYTES].lower()
        about_assistant = "you" in cue and bool(_ABOUT_ASSISTANT.search(cue))
        first_person = bool(_ABOUT_USER.search(cue))
        roles = (_USER if first_person else []) + (ASSISTANT if about_assistant else [])
        if _ASKS_SUMMARY.search(cue):  # of what both sides have said
            roles, about_assistant = [], True
        present = bool(_PRESENT.search(cue))
        earlier = not present and bool(_ASKS_EARLIER.search(cue))
        now = present or not (earlier or _PAST_TENSE.search(cue))
        asks = present or bool(_QUESTION.search(cue))
        word = _QUESTION_WORD.search(cue)
        return cls(
            terms=terms,
            asks_when=bool(_ASKS_WHEN.search(cue)),
            roles=roles,
            about_assistant=about_assistant,
            asks=asks,
            asks_earlier=earlier,
            asks_now=now,
            about_user=first_person or bool(_WE.search(cue)),
            asks_number=bool(_ASKS_NUMBER.search(cue)),
            asks_name=bool(_ASKS_NAME.search(cue)),
            asks_advice=bool(_ASKS_ADVICE.search(cue)),
            implied=_JOB if _ASKS_JOB.search(cue) else _AGE if "how old" in cue else (),
            question_word=telling_terms(word[1] or "when")[0] if word else 0,
            names=frozenset(term for name in capitalised for term in telling_terms(name)),
        )


# A cue is put to every scope that is shared with the caller's, and in a crowd by many callers.
wording_of = TextCache(Wording.of, _CACHE_BYTES).__getitem__


def _table() -> Array:
    """Each word's key and trait, at its key's remainder or the next free slot."""
    table = np.zeros((_SLOTS + 64, 2), np.int64)
    lists = {
        PERSONAL: _PERSONAL_WORDS,
        DATED: _TIME_WORDS,
        CHANGED: _CHANGE_WORDS,
        DATED | YESTERDAY: "yesterday",
    }
    for trait, words in lists.items():
        for word in words.split():
            key = sum((ord(letter) & 31) << 5 * place for place, letter in enumerate(reversed(word)))
            slot = key % _SLOTS
            while table[slot, 0]:
                slot += 1
            table[slot] = key, trait
    return table


_WORDS = _table()


@kernel
def traits(text: Array, offsets: Array, rows: Array) -> Array:
    """The traits of these rows of UTF-8 texts, as bits."""
    found = np.zeros(len(rows), np.uint8)
    for index, row in enumerate(rows):
        start, end = offsets[row], offsets[row + 1]
        key = letters = bits = 0
        for place in range(start, min(end + 1, start + _READ_BYTES)):
            byte = int(text[place]) if place < end else 0
            bits |= NUMBERED * (48 <= byte <= 57)
            if 97 <= byte <= 122 and letters == 1 and place >= start + 3:  # a capital within a sentence
                bits |= NAMES * (text[place - 1] <= 90 and text[place - 2] == 32 and text[place - 3] >= 97)
            if 97 <= byte | 32 <= 122 or 0xC3 <= byte <= 0xC5:  # the latter start Latin letters
                key, letters = key << 5 | byte & 31, letters + (1 if byte < 128 else _KEY_LETTERS)
            elif letters and not 0x80 <= byte < 0xC0:
                if letters <= _KEY_LETTERS:
                    slot = key % _SLOTS
                    while _WORDS[slot, 0] and _WORDS[slot, 0] != key:
                        slot += 1
                    bits |= _WORDS[slot, 1]
                key = letters = 0
        for place in range(max(start, end - _READ_BYTES), end):
            wide = text[place] == 0x9F and place >= start + 2 and text[place - 1] == 0xBC  # as in Chinese
            if text[place] == ord("?") or (wide and text[place - 2] == 0xEF):
                bits |= ASKS | (ENDS_ASKING if place == end - 1 else 0)
        found[index] = bits
    return found
