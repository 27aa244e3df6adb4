"""The other ways to write a name: its accents, order, initials and parts, and slips of the pen."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import regex

from mnemolog.projections.erasure.findings import Rank
from mnemolog.projections.search.terms import normalise
from mnemolog.projections.semantic import english, names

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_INSIDE_A_NAME = regex.compile(r"[\s_.+\-*'’]{1,3}")
_COMMA = regex.compile(r"\s?,\s{0,2}")
_LIST_GOES_ON = regex.compile(r",|\s+(?:and|or|&)\s")
_PARTICLES = english.TITLES | english.words("de del la le da di van von der den bin al el jr sr")
_LONG_WORD = 6  # letters, for a word that is only near it to count alone
_NEAR_RATIO = 0.75
_MOST_MIDDLE_NAMES = 2


class Match(NamedTuple):
    """Reads as "`what` is in its text`doubt`"."""

    rank: Rank
    what: str
    doubt: str = ""


class _Text:
    def __init__(self, text: str) -> None:
        self.text, self.found = text, list(_WORD.finditer(text))
        self.words = [normalise(word[0]) for word in self.found]

    def gap(self, place: int) -> str:
        """What lies between a word and the next."""
        return self.text[self.found[place].end() : self.found[place + 1].start()]

    def run(self, first: int, length: int) -> list[str]:
        """These words, if nothing but a space or the like parts them."""
        if first < 0 or first + length > len(self.words):
            return []
        joined = all(_INSIDE_A_NAME.fullmatch(self.gap(place)) for place in range(first, first + length - 1))
        return self.words[first : first + length] if joined else []

    def quote(self, first: int, length: int) -> str:
        return repr(self.text[self.found[first].start() : self.found[first + length - 1].end()])

    def is_capital(self, place: int) -> bool:
        return not self.found[place][0][0].islower()

    def is_name_beside(self, place: int, step: int) -> bool:
        """Whether the word before or after could be more of a name."""
        if not 0 <= (other := place + step) < len(self.words):
            return False
        word = self.words[other]
        return (
            self.gap(min(place, other)) in (" ", "-")
            and self.found[other][0].istitle()
            and len(word) > 1
            and word not in _PARTICLES
            and names.can_be_nickname(word)
            and names.can_be_introduced(word)
        )


class Spellings:
    def __init__(self, name: str) -> None:
        self._name = name
        words = _Text(name).words
        self._words = [word for word in words if word not in english.TITLES] or words
        self.parts = [word for word in self._words if len(word) > 1 and word not in _PARTICLES]
        # One slip spoils at most one half of a word.
        long = [word for word in self.parts if len(word) >= _LONG_WORD]
        halves = [half for word in long for half in (word[: len(word) // 2], word[len(word) // 2 + 1 :])]
        self.hints = [*self.parts, *halves]  # every text that matches has one, once it is normalised

    def match(self, text: str) -> Match | None:
        if not self.parts:
            return None
        read = _Text(text)
        alike = {word for word in set(read.words) if any(_is_near(word, part) for part in self.parts)}
        particles = set(self._words) - alike  # "van der Berg, Anna" starts with one
        matches = [
            match for place, word in enumerate(read.words) if word in alike for match in self._at(read, place)
        ]
        if len(self._words) > 1:
            starts = (place for place, word in enumerate(read.words) if word in particles)
            matches += (match for place in starts for match in self._whole(read, place))
            matches += self._in_one_word(read)
        return min(matches, key=lambda match: match.rank, default=None)

    def _at(self, text: _Text, place: int) -> Iterator[Match]:
        word, quoted = text.words[place], text.quote(place, 1)
        if len(self._words) > 1:
            yield from self._whole(text, place)
        if word not in self.parts:
            if text.is_capital(place) and any(
                len(one) >= _LONG_WORD and _is_near(word, one) for one in self.parts
            ):
                yield Match(Rank.Faint, quoted, f", which is spelled nearly like {self._name!r}")
        elif len(self._words) == 1:
            yield Match(Rank.Likely, quoted, f", which is another spelling of {self._name!r}")
        elif text.is_capital(place) or (len(word) > 2 and names.can_be_nickname(word)):
            step = -1 if word == self._words[-1] else 1
            if text.is_name_beside(place, step):
                whole = text.quote(min(place, place + step), 2)
                yield Match(
                    Rank.Namesake, whole, f", which has part of {self._name!r} but may be someone else"
                )
            else:
                yield Match(Rank.Part, quoted, f", which is part of {self._name!r}")

    def _whole(self, text: _Text, place: int) -> Iterator[Match]:
        """The whole name, in the words from this one on."""
        name, size, of = self._words, len(self._words), repr(self._name)
        first, last, run = name[0], name[-1], text.run(place, size)
        if run == name:
            yield Match(Rank.Spelling, f"{text.quote(place, size)}, which is {of} in another spelling,")
        elif sorted(run) == sorted(name):
            yield Match(Rank.Likely, text.quote(place, size), f", which may be {of} in another order")
        elif run and all(map(_is_near, run, name)):
            yield Match(Rank.Likely, text.quote(place, size), f", which is spelled nearly like {of}")
        for cut in range(1, size):
            given, end = place + size - cut, place + size - 1
            if (text.run(place, size - cut), text.run(given, cut)) == (name[cut:], name[:cut]) and (
                _COMMA.fullmatch(text.gap(given - 1))
            ):
                # "Anna Kowalska, Marta Nowak" is two other people.
                if text.is_name_beside(end, 1) or (
                    text.is_name_beside(place, -1) and _LIST_GOES_ON.match(text.text, text.found[end].end())
                ):
                    yield Match(Rank.Faint, text.quote(place, size), ", but it may be two names in a list")
                else:
                    yield Match(Rank.Spelling, f"{text.quote(place, size)}, which is {of} in another order,")
        for length in range(2, 3 + _MOST_MIDDLE_NAMES):
            run = text.run(place, length)
            if run[:1] + run[-1:] == [first, last] and all(
                map(text.is_capital, range(place + 1, place + length - 1))
            ):
                if size == 2 and length == 3 and len(run[1]) == 1:
                    yield Match(Rank.Spelling, f"{text.quote(place, 3)}, which is {of} with an initial,")
                else:
                    yield Match(
                        Rank.Likely, text.quote(place, length), f", which is {of} but for a middle name"
                    )
        for start, short in ((place - 1, [first[0], last]), (place, [first, last[0]])):
            if text.run(start, 2) == short and text.gap(start) not in ("'", "’"):
                yield Match(Rank.Likely, text.quote(start, 2), f", which may be short for {of}")

    def _in_one_word(self, text: _Text) -> Iterator[Match]:
        """As in a handle or an address."""
        first, last = self._words[0], self._words[-1]
        whole, handles = "".join(self._words), {last + first, first[0] + last, last + first[0]}
        for place, word in enumerate(text.words):
            if word == whole and len(whole) > _LONG_WORD:
                yield Match(Rank.Spelling, f"{text.quote(place, 1)}, which is {self._name!r} in one word,")
            elif word == whole or (word in handles and len(word) >= _LONG_WORD):
                yield Match(Rank.Likely, text.quote(place, 1), f", which may be short for {self._name!r}")


def _is_near(word: str, part: str) -> bool:
    """Whether it is the same but for a slip or an ending: Kowlaska, Kowalskiej."""
    return word == part or (
        abs(len(word) - len(part)) <= 3
        and (word[0] == part[0] or word[-3:] == part[-3:])
        and SequenceMatcher(None, word, part).ratio() >= _NEAR_RATIO
    )
