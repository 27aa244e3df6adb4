"""Telling a speaker's own words from those that they pass on: a transcript, or a pasted text."""

from collections.abc import Iterable, Iterator

from mnemolog.projections.semantic import english
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER, label_of
from mnemolog.workers.extraction.sentences import Sentence

# Lead-ins after which the speaker goes on: "Quick update:", "For the record:", "One more thing:".
_OWN_HEADS = english.FILLERS | english.words(
    """note update news fact ps p.s reminder remember correction edit context background thing way record know
    me question important also actually"""
)
_OWN_WORDS = (_OWN_HEADS | english.ADVERBS | english.PRAISE) | english.words(
    "a the for by so you i have some one more another about quick small bad life side and but , . - * #"
)
_FIRST_PERSON = english.words("i my we")
_MAIL_HEADERS = (["From"], ["Subject"])
_NO_LEAD_IN = english.words(") ( / d p")  # after the colon of a smiley or a link
_LINE, _PARAGRAPH, _TEXT = 1, 2, 3  # passed-on words reach to so many line breaks, or to the end


def own_lengths(sentences: Iterable[Sentence], speaker: str) -> Iterator[tuple[Sentence, int]]:
    """Each sentence, with how many of its first tokens are the speaker's own."""
    reach = 0
    for said in sentences:
        words = said.words
        if reach != _TEXT and said.breaks >= reach:
            reach = 0
        own, start = 0 if reach else len(words), 0
        if words[0] == ">":
            own, reach = 0, reach or _LINE
        for colon in _colons(words):
            lead, rest = words[start:colon], words[colon + 1 :]
            if start == 0 and said.breaks and _names(lead, speaker):
                own, reach = len(words), 0  # their turn in a transcript
            elif not (_names(lead, speaker) or _is_own(lead)):
                own, reach = min(own, colon), max(reach, _reach(said.tokens[start:colon], rest))
                break
            start = colon + 1
        yield said, own


def _colons(words: list[str]) -> list[int]:
    if ":" not in words:
        return []
    return [i for i, word in enumerate(words) if word == ":" and _NO_LEAD_IN.isdisjoint(words[i + 1 : i + 2])]


def _names(lead: list[str], speaker: str) -> bool:
    label = label_of(speaker).lower()
    own = {*english.tokens(label), *(["human"] if label == DEFAULT_SPEAKER else [])}
    named = {word for word in lead if word[0].isalpha()}
    return bool(named) and named <= own


def _is_own(lead: list[str]) -> bool:
    named = [word for word in lead if word[0].isalpha()]
    return not lead or (bool(named) and named[-1] in _OWN_HEADS and _OWN_WORDS.issuperset(lead))


def _reach(lead: list[str], rest: list[str]) -> int:
    if lead in _MAIL_HEADERS or not any(word[0].isalnum() or word[0] == '"' for word in rest):
        return _TEXT
    if not _FIRST_PERSON.isdisjoint(rest):
        return _PARAGRAPH
    if rest[0][0] == '"' or not _FIRST_PERSON.isdisjoint(map(str.lower, lead)):
        return 0  # a quotation has its own end, and "I have two pets: a cat and a dog" is only a list
    return _PARAGRAPH if rest[-1] in (".", "!", "?", ",") else _LINE  # without a stop, a record's field
