"""Reading names and noun phrases from a sentence's tokens."""

from typing import NamedTuple

from mnemolog.projections.semantic import english
from mnemolog.workers.extraction import vocabulary
from mnemolog.workers.extraction.sentences import Sentence

_MAX_WORDS = 5
_PADDING = [""] * 12
_TITLES = english.words("mr mrs ms dr prof st mt")
_NAME_JOINERS = english.words("of de van von da del la &")
_NEVER_NAMES = english.FUNCTION_WORDS - english.words("will best")
_PARTICLES = english.words("up out off down more how what that it them my your our")
_COMPLETERS = english.DETERMINERS | english.words("for on into about")
_AMOUNTS = english.words("some any another several many few lots")
_PLAIN_NOUNS = english.words(
    """family italy july assembly rally jelly butterfly lily belly ally supply bed shed seed speed weed
    sled red"""
)


class Phrase(NamedTuple):
    text: str
    end: int
    is_name: bool = False
    head: str = ""  # the main noun in lower case, unless it is a name
    determiner: str = ""


class Reader:
    """One sentence, padded so that a rule may look a few tokens past its end."""

    __slots__ = ("length", "speaker", "tokens", "words")

    def __init__(self, said: Sentence, speaker: str) -> None:
        self.speaker = speaker
        self.length = len(said.tokens)
        self.tokens = said.tokens + _PADDING
        self.words = said.words + _PADDING

    def skip(self, i: int, skipped: frozenset[str]) -> int:
        while self.words[i] in skipped:
            i += 1
        return i

    def name(self, i: int) -> Phrase | None:
        """A run of capitalised words: "Ana", "Dr. Lee", "Bank of Peru", "Python 3.11"."""
        tokens, words, end = self.tokens, self.words, i
        if tokens[i] == words[i]:
            return None
        while end - i <= _MAX_WORDS and self._is_capitalised(end):
            end += 1
            joined = words[end] in _NAME_JOINERS or (words[end] == "." and words[end - 1] in _TITLES)
            if joined and self._is_capitalised(end + 1):
                end += 1
        if end == i or end - i > _MAX_WORDS:
            return None
        if words[end][:1].isdigit() and not self._is_content(end + 1):
            end += 1
        return Phrase(" ".join(tokens[i:end]).replace(" .", "."), end, is_name=True)

    def _is_capitalised(self, i: int) -> bool:
        token, word = self.tokens[i], self.words[i]
        return token != word and token[0].isalpha() and (word not in _NEVER_NAMES or token in ("US", "May"))

    def noun_phrase(self, i: int) -> Phrase | None:
        """A phrase that can be understood by itself, without its article and its words of praise."""
        words, determiner = self.words, ""
        if words[i : i + 3] in (["a", "lot", "of"], ["a", "couple", "of"]):
            i += 3
        elif words[i : i + 2] in (["a", "few"], ["lots", "of"]):
            i += 2
        elif words[i] in english.ARTICLES or words[i] in _AMOUNTS or words[i] in ("my", "our"):
            determiner, i = words[i], i + 1
        if words[i][:1] == '"':
            title = self.tokens[i].strip('"').strip().rstrip(".,!")
            is_title = title[:1].isupper() and title.count(" ") <= _MAX_WORDS
            return Phrase(title, i + 1, is_name=True) if is_title else None
        while self.tokens[i] in english.PRAISE and self._is_content(self.skip(i + 1, english.PRAISE)):
            i += 1
        phrase = self._nouns(i)
        if phrase is None:
            return None
        if determiner in ("my", "our") and not phrase.is_name:
            return Phrase(self.owned(self.speaker, phrase.text), phrase.end, False, phrase.head, "my")
        return phrase._replace(determiner=determiner)

    @staticmethod
    def owned(owner: str, noun: str) -> str:
        return f"{owner}'s {vocabulary.relation(noun)}"

    def _nouns(self, i: int) -> Phrase | None:
        words, name = self.words, self.name(i)
        end = name.end if name else i
        if name and words[end] == "'s" and self._is_content(end + 1):
            if (rest := self.name(end + 1)) and not self._is_content(rest.end):  # "King's College"
                return Phrase(f"{name.text}'s {rest.text}", rest.end, is_name=True)
            end += 1
        while end - i <= _MAX_WORDS and self._is_content(end):
            if end > i and self._ends_nouns(end):
                break
            end += 1
            if end == i + 1 and words[i].endswith("ing") and words[end] in english.ARTICLES:
                inner = self._nouns(end + 1) if self._takes_object(i) else None  # "playing the oboe"
                if inner and words[inner.end] == ",":  # perhaps an adjective: "making a safe, warm place"
                    return None
                return inner and Phrase(f"{words[i]} {inner.text}", inner.end, head=words[i])
        if name and end == name.end:
            return None if words[i] in english.MONTHS else name
        if not 0 < end - i <= _MAX_WORDS:
            return None
        head = words[end - 1]
        if head in english.VAGUE or head in english.PRAISE or not any(map(str.isalpha, head)):
            return None
        if words[i] in english.VAGUE and words[i].endswith("ing"):
            return None
        lacks_object = words[end] in _COMPLETERS or words[end][:1] == '"'  # "caring for", "writing another"
        if end == i + 1 and head.endswith("ing") and lacks_object:
            return None
        if words[end] == "'" or (head.endswith("ing") and words[end] in _PARTICLES):
            return None
        text = " ".join(self.tokens[i:end]).replace(" 's", "'s")
        if words[end] != "of":
            return Phrase(text, end, head=head)
        rest = self.noun_phrase(end + 1) if words[max(i - 2, 0) : i].count("of") == 0 else None
        return rest and Phrase(f"{text} of {rest.text}", rest.end, head=head)

    def _takes_object(self, i: int) -> bool:
        is_nested = self.words[i - 1] in english.ARTICLES and self.words[i - 2].endswith("ing")
        return self.words[i] not in english.VAGUE and not is_nested

    def _is_content(self, i: int) -> bool:
        word = self.words[i]
        return word[:1].isalnum() and word not in english.FUNCTION_WORDS

    def _ends_nouns(self, i: int) -> bool:
        word = self.words[i]
        if self.tokens[i] != word:
            return self.words[i - 1] in english.RELATIONS  # "my sister Ana"
        if word in english.NUMBERS or word.isdigit() or (word in english.VAGUE and word.endswith("ing")):
            return True
        if word.endswith("ed") and self._is_content(i + 1):
            return False
        return word.endswith(("ly", "ed")) and word not in _PLAIN_NOUNS
