"""Text to search terms, in any script.

Words are case-folded, stripped of Latin and Greek accents, stemmed as English and hashed to 64 bits,
so an index holds no vocabulary. Scripts that don't separate words give each character and each pair
of neighbours. The lowest bit of a term says that it is a stop word.
"""

import functools
import re
import threading
from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain

import numpy as np
import regex
import Stemmer

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array, Strings
from mnemolog.projections.jit import kernel
from mnemolog.projections.unicode import normalize

STOP_BIT = 1
_CACHE_BYTES = 4 << 20
_PIECE_CHARS = 1 << 16
_LAST_SEPARATOR = regex.compile(r"(?r)[\s\p{P}]")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Letters that Unicode does not split into a base and an accent, as they are typed without them.
_PLAIN_LETTERS = str.maketrans(dict(zip("øłđðħŧıŋæœþ", [*"olddhtin", "ae", "oe", "th"], strict=True)))
_STOP_TEXT = """
    a about after again all also am an and any are as at be because been before being both but by can
    could d did do does doing during each for from had has have having he her here hers herself him
    himself his how i if in into is it its itself just ll m me more most my myself of on once only or
    other our ours out over re s same she should so some such t than that the their theirs them then
    there these they this those through to too until up us ve very was we were what when where which
    while who whom whose why will with would you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())
_NEGATION = re.compile(r"\b(?:not|no|never|none|nobody|nothing|neither|cannot)\b|n['’]t\b", re.IGNORECASE)


@functools.cache
def _patterns() -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    accents = r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|(?=\p{Mn})[\p{scx=Arabic}\p{scx=Hebrew}]|[\u00ad\ufe0f]"
    letter = r"[\p{L}\p{M}\p{N}]"
    token = rf"([{letter}&&[{UNSPACED}]]+)|([{letter}--[{UNSPACED}]]+|\p{{Extended_Pictographic}})"
    return regex.compile(accents), regex.compile(token, regex.V1)


def normalise(text: str) -> str:
    """The form in which two spellings of a word are equal."""
    if text.isascii():
        return text.lower()
    folded = normalize("NFKD", normalize("NFKC", text).casefold())
    return normalize("NFC", _patterns()[0].sub("", folded).translate(_PLAIN_LETTERS))


def words(text: str) -> list[str]:
    """A text's words in order, normalised."""
    return list(_each_word(text))


def _each_word(text: str) -> Iterator[str]:
    return iter(_words(text)) if len(text) <= _PIECE_CHARS else chain.from_iterable(_words_by_piece(text))


def _words_by_piece(text: str) -> Iterator[list[str]]:
    """A word takes many times its size as an object, so a long text is cut, between words if it has any."""
    start = 0
    while (end := start + _PIECE_CHARS) < len(text):
        separator = _LAST_SEPARATOR.search(text, start + 1, end + 1)
        end = separator.start() if separator else end
        yield _words(text[start:end])
        if not separator and len(around := _words(text[end - 1 : end + 1])) == 3:
            yield [pair for pair in around if pair == around[0] + around[2]]  # in an unspaced script
        start = end
    yield _words(text[start:])


def _words(text: str) -> list[str]:
    text = normalise(text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    found: list[str] = []
    for run, word in _patterns()[1].findall(text):
        if word:
            found.append(word)
        for index, character in enumerate(run):
            found += (run[index - 1 : index + 1], character) if index else (character,)
    return found


_STEMMER = Stemmer.Stemmer("english", 0)  # without a cache of its own
_STEMMER_LOCK = threading.Lock()  # a stemmer has state
_NO_BYTES_HASHED = blake2b(digest_size=8)


def _new_term(word: str) -> int:
    with _STEMMER_LOCK:
        stem = _STEMMER.stemWord(word)
    return int.from_bytes(_hashed(stem), "little") & ~STOP_BIT | (word in STOP_WORDS)


def _new_terms(words: list[str]) -> Array:
    """As `_new_term` for each."""
    with _STEMMER_LOCK:
        stems = _STEMMER.stemWords(words)
    stops = np.fromiter(map(STOP_WORDS.__contains__, words), np.uint64, len(words))
    found: Array = np.frombuffer(b"".join(map(_hashed, stems)), "<u8") & ~np.uint64(STOP_BIT) | stops
    return found


def _hashed(stem: str) -> bytes:
    state = _NO_BYTES_HASHED.copy()  # in half the time that a new one takes
    state.update(stem.encode())
    return state.digest()


_term_of = TextCache(_new_term, _CACHE_BYTES).__getitem__


def each_term(text: str) -> Iterator[int]:
    """A text's terms in order. Text that is all punctuation is one term, so it can still be found."""
    found = _each_word(text)
    first = next(found, None) or text.strip()
    # The many rare words of a long text would only push the common ones out of the cache.
    return map(_term_of if len(text) <= _PIECE_CHARS else _new_term, chain([first], found))


def terms(text: str) -> list[int]:
    """As `each_term`, in a list."""
    return list(each_term(text))


# A hash table's slots, where each word starts, and the words, each followed by a space.
_WordTable = tuple[Array, Array, Array]
_NO_WORDS = np.zeros(0, np.int32), np.zeros(1, np.int32), np.zeros(0, np.uint8)
_NO_TERMS = np.zeros(0, np.uint64)


class Vocabulary:
    """For one pass over many texts. A kernel splits those in ASCII, whose words are each stemmed once."""

    def __init__(self) -> None:
        self._table, self._terms = _NO_WORDS, _NO_TERMS

    def terms_between(self, texts: Strings, start: int, end: int) -> tuple[Array, Array]:
        """As `terms` for these rows: all terms end to end, and each text's count of them."""
        data, offsets = texts.raw
        self._table, kept, new, codes, counts = _split_ascii(
            data, offsets[start : end + 1], self._table, len(self._terms)
        )
        self._terms = np.append(self._terms[:kept], _new_terms(new.tobytes().decode().split()))
        found = self._terms[codes]
        if len(others := np.flatnonzero(counts == 0)):
            theirs = [terms(texts[start + index]) for index in others.tolist()]
            sizes = list(map(len, theirs))
            places = np.repeat(np.cumsum(counts)[others], sizes)
            found = np.insert(found, places, np.fromiter(chain.from_iterable(theirs), np.uint64, len(places)))
            counts[others] = sizes
        return found, counts


@kernel
def _split_ascii(
    data: Array, offsets: Array, table: _WordTable, kept: int
) -> tuple[_WordTable, int, Array, Array, Array]:
    """Add the texts' words to a table that has `kept` words, or to an empty one if they might not fit.

    Returns the table, how many words it kept, its new words, each word's place in it, and each text's count.
    """
    most = (offsets[-1] - offsets[0] + len(offsets)) // 2
    slots, starts, vocabulary = table
    if starts[kept] + 2 * most + 2 > len(vocabulary):  # a word takes two bytes, so the slots last as long
        size, kept = 16, 0
        while size < most + most // 2:
            size *= 2
        slots, starts = np.zeros(size, np.int32), np.zeros(size, np.int32)
        vocabulary = np.zeros(2 * size, np.uint8)
    codes, counts = np.empty(most, np.int32), np.zeros(len(offsets) - 1, np.int64)
    size, distinct, found = len(slots), kept, 0
    for text in range(len(counts)):
        own, highest = data[offsets[text] : offsets[text + 1]], 0
        for byte in own:
            highest |= byte
        start, length, hashed = starts[distinct], 0, np.uint64(0)
        for index in range(len(own) + 1 if highest < 128 else 0):
            byte = np.int64(own[index]) if index < len(own) else 0
            if 97 <= byte | 32 <= 122 or 48 <= byte <= 57:
                vocabulary[start + length] = byte | 32  # which leaves a digit as it is
                hashed = (hashed + np.uint64(byte | 32)) * np.uint64(0x9E3779B97F4A7C15)
                length += 1
            elif length:
                vocabulary[start + length] = 32
                slot = np.int64(hashed >> np.uint64(32)) & (size - 1)
                while slots[slot]:
                    other, same = starts[slots[slot] - 1], 0
                    while same <= length and vocabulary[other + same] == vocabulary[start + same]:
                        same += 1
                    if same > length:
                        break
                    slot = (slot + 1) & (size - 1)
                if not slots[slot]:
                    distinct += 1
                    start += length + 1
                    slots[slot], starts[distinct] = distinct, start
                codes[found] = slots[slot] - 1
                found, length, hashed = found + 1, 0, np.uint64(0)
                counts[text] += 1
    new = vocabulary[starts[kept] : starts[distinct]]
    return (slots, starts, vocabulary), kept, new, codes[:found], counts


def is_negated(text: str) -> bool:
    """Whether an English text has an odd number of negations."""
    return len(_NEGATION.findall(text)) % 2 == 1


def affirmed_terms(text: str) -> set[int]:
    """The telling terms, leaving aside any negation."""
    return set(telling_terms(_NEGATION.sub(" ", text)))


def telling_terms(text: str) -> list[int]:
    """The distinct terms without the stop words, or with them if there is nothing else."""
    distinct = list(dict.fromkeys(each_term(text)))
    return [term for term in distinct if not term & STOP_BIT] or distinct
