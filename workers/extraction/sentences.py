"""Cutting text into sentences, and telling what in a sentence the speaker asserts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.projections.semantic import english

# Longer runs without a full stop are tables, logs or code. The limit also bounds the work on each sentence.
MAX_SENTENCE_CHARS = 1000

_MARKS = re.compile(r'["\n.!?\[\]](?:(?<=")[^"\n]*"|(?<=[.!?])[.!?]*)?')
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|vs|e\.g|i\.e|a\.k\.a|[A-HJ-Z]\.[A-Z]|J)\Z")
_TYPOGRAPHY = {
    "’": "'",
    "‘": "'",
    "“": '"',
    "”": '"',
    "„": '"',
    "«": '"',
    "»": '"',
    "：": ": ",
    "？": "?",
    "…": "...",
    "´": "'",
    "‐": "-",
    "‑": "-",
    "\u00ad": "",
}
_FENCE = re.compile(r'```|"""')
# A quotation over several lines, or one in single quotes.
_QUOTED = re.compile(
    r"""(?:"(?<!\S")(?=\w)([^"\n]*+\n[^"]*+)"|'(?<!\S')(?=[A-Z])((?:[^'\n]|(?<=\w)'(?=\w))*+)')(?!\w)"""
)
_SURROGATE = re.compile("[\ud800-\udfff]")

# One of these puts the whole sentence in doubt: "Tom likes jazz, Ana says".
_UNASSERTED = english.words(
    """? if unless suppose supposing imagine assuming assume pretend hypothetically whether maybe perhaps
    possibly probably hopefully ideally someday say says said saying claim claims claimed according
    allegedly apparently reportedly supposedly rumour rumor heard tells told mentioned insists insisted
    kidding joking dreamt dreamed untrue false"""
)
# One of these puts the rest of the sentence in doubt: "I hope that Tom calls and Ana likes him".
_EMBEDDING = english.words(
    """hope hopes hoped hoping wish wishes wished want wants wanted doubt doubts doubted wonder wondering
    think thinks thought believe believes believed guess reckon suspect suspects bet would could might
    should will deny denies denied ask asks asked tell let lie lied expect expects unsure seems"""
)
_ASKING = english.words("do does did is are can could would will should has who whom why how")
_OPINIONS = english.words("think believe reckon suspect guess")
_OPENERS = english.FILLERS | english.ADVERBS | {",", "and", "but", "so"}


@dataclass(slots=True)
class Sentence:
    text: str
    tokens: list[str]
    words: list[str]  # the tokens in lower case
    breaks: int = 0  # the line breaks before it, up to two


class Opinion(NamedTuple):
    claim: Sentence
    denied: bool  # "I don't think that ..."


def split(text: str) -> Iterator[Sentence]:
    """The sentences of a text, without its fenced code. A quotation stays in its sentence."""
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    breaks = 0
    for fenced in _FENCE.split(text)[::2]:
        prose, start = _QUOTED.sub(_on_one_line, fenced), 0
        for end in _ends(prose):
            if (piece := prose[start:end].strip()) and end - start <= MAX_SENTENCE_CHARS:
                yield sentence(piece, breaks)
                breaks = 0
            if breaks < 2 and prose.endswith("\n", start, end):
                breaks += 1
            start = end


def sentence(text: str, breaks: int = 0) -> Sentence:
    tokens, words = english.tokens_and_words(text)
    return Sentence(text, tokens, words, breaks)


def _on_one_line(quoted: re.Match[str]) -> str:
    return '"' + " ".join((quoted[1] or quoted[2]).replace('"', "").split()) + '"'


def _ends(prose: str) -> Iterator[int]:
    for match in _MARKS.finditer(prose):
        mark, (start, end) = match[0], match.span()
        if mark in "\n[]":
            yield end
        elif prose[end : end + 1].isspace():
            if mark[0] == '"':
                if mark.endswith(('."', '!"', '?"')) and prose[end + 1 : end + 2].isupper():
                    yield end
            elif mark != "." or not _ABBREVIATION.search(prose, max(start - 5, 0), start):
                yield end
    yield len(prose)


def is_unasserted(said: Sentence) -> bool:
    """Whether it is a question, a hypothetical or a report of what someone said."""
    words = said.words
    if not _UNASSERTED.isdisjoint(words):
        return True
    return words[0] in _ASKING and said.tokens[0] != "Will"


def asserted_length(said: Sentence) -> int:
    """How many of the first tokens may state facts."""
    if is_unasserted(said):
        return 0
    words = said.words
    if _EMBEDDING.isdisjoint(words):
        return len(words)
    first = next((i for i, word in enumerate(words) if word in _EMBEDDING and said.tokens[i] != "Will"), None)
    if first is None:
        return len(words)
    is_afterthought = not any(word.isalnum() for word in words[first + 1 :])  # "Tom likes jazz, I hope"
    return 0 if is_afterthought else first


def opinion(said: Sentence) -> Opinion | None:
    """The claim of "I think that ..." or "..., I believe"."""
    if _OPINIONS.isdisjoint(said.words) and "opinion" not in said.words:
        return None
    if is_unasserted(said):
        return None
    text = said.text.rstrip(".! ")
    if match := _CLOSING_OPINION.search(text):
        claim, denied = text[: match.start()], False
    elif (match := _OPENING_OPINION.search(text)) and _opens_clause(text[: match.start()]):
        claim, denied = text[match.end() :], bool(match["denied"])
    else:
        return None
    inner = sentence(claim.strip())
    if len(inner.words) < 3 or inner.words[0] in _NO_CLAIM:
        return None
    return Opinion(inner, denied)


_OPENING_OPINION = re.compile(
    r"\b(?:I (?:(?:really|truly|firmly|strongly|honestly|also|still|just|do) )?(?P<denied>(?:don't|do not) )?"
    rf"(?:{'|'.join(sorted(_OPINIONS))})(?: that)?|in my opinion,?) ",
    re.I,
)
_CLOSING_OPINION = re.compile(rf", (?:I (?:{'|'.join(sorted(_OPINIONS))})|in my opinion)\Z", re.I)
# "I believe in you" makes no claim, and "I think it is great" none that can be read later.
_NO_CLAIM = (
    english.PREPOSITIONS | english.AUXILIARIES | english.words("so it that this these those they you your")
)


def _opens_clause(before: str) -> bool:
    words = sentence(before).words
    return not words or ((words[-1] in _OPENERS or not words[-1].isalnum()) and _EMBEDDING.isdisjoint(words))
