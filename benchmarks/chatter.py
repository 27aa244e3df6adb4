"""Seeded text with a Zipf vocabulary, for the benchmarks that need more than a data set holds."""

import functools
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VOCABULARY = 30_000
_TOPICS = 500


def sentences(count, seed=0):
    """8 to 30 words each. Half come from the whole vocabulary and half from the sentence's topic."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(_SYLLABLES, rng.integers(2, 4))) for _ in range(_VOCABULARY)])
    lengths = rng.integers(8, 31, count)
    topics = np.repeat(rng.integers(0, _TOPICS, count), lengths)
    ranks = rng.zipf(1.2, len(topics)) + np.where(rng.random(len(topics)) < 0.5, topics * 59, 0)
    drawn = words[ranks % _VOCABULARY].tolist()
    ends = np.cumsum(lengths).tolist()
    return [
        " ".join(drawn[end - length : end]) + "." for end, length in zip(ends, lengths.tolist(), strict=True)
    ]


_FUNCTION_WORDS = [
    "the",
    "and",
    "to",
    "a",
    "of",
    "it",
    "that",
    "in",
    "is",
    "for",
    "with",
    "was",
    "on",
    "so",
    "but",
]
_STATEMENTS = ["I live in {}.", "I work at {}.", "I like {}.", "My friend {} likes tea.", "I visited {}."]
_LEXICON = 200_000
_SUBJECTS = 5_000
_SUBJECT_WORDS = 150
_NAMES = 20_000
_SPEAKERS = 200
_SESSION_TURNS = 25
_BLOCK = 10_000
_START = datetime(2020, 1, 1, tzinfo=UTC)


@functools.cache
def _language():
    """The words in order of frequency, each subject's words, and the names."""
    rng = np.random.default_rng(0)
    syllables = np.array(_SYLLABLES)[rng.integers(0, len(_SYLLABLES), (2 * _LEXICON, 4))].tolist()
    sizes = rng.integers(2, 5, len(syllables)).tolist()
    words = list(dict.fromkeys("".join(parts[:size]) for parts, size in zip(syllables, sizes, strict=True)))
    subjects = _zipf(rng, _LEXICON, (_SUBJECTS, _SUBJECT_WORDS), flat=300)
    names = [word.capitalize() for word in words[_LEXICON : _LEXICON + _NAMES]]
    return np.array(words[:_LEXICON] + _FUNCTION_WORDS, object), subjects, names


def _zipf(rng, size, shape, flat=3):
    """Ranks below `size`, with a chance of about 1 / (rank + flat)."""
    return (flat * ((size + flat) / flat) ** rng.random(shape) - flat).astype(np.int64)


def turns(count, start=0, seed=0):
    """`observe_many`'s items number `start` to `start + count` of an endless run of conversations.

    A session is 25 turns of two of 200 speakers on one of 5,000 subjects. A turn has 4 to 120 words, about 22
    on average: 40% are English function words, 30% are the subject's and 30% come from all 200,000 made-up
    words, each by Zipf's law. One turn in four names someone, and one in twenty states a fact.
    """
    blocks = range(start // _BLOCK, (start + count - 1) // _BLOCK + 1)
    return [turn for block in blocks for turn in _block(block, seed)][start % _BLOCK :][:count]


@functools.lru_cache(2)
def _block(block, seed):
    words, subjects, names = _language()
    rng = np.random.default_rng([seed, block])
    sessions = _BLOCK // _SESSION_TURNS
    subject = np.repeat(_zipf(rng, _SUBJECTS, sessions, flat=50), _SESSION_TURNS)
    pairs = rng.integers(0, _SPEAKERS, (sessions, 2)).tolist()
    lengths = np.clip(rng.lognormal(2.9, 0.6, _BLOCK), 4, 120).astype(np.int64)
    total = int(lengths.sum())
    origin = rng.random(total)
    of_subject = subjects[np.repeat(subject, lengths), _zipf(rng, _SUBJECT_WORDS, total)]
    others = [_LEXICON + _zipf(rng, len(_FUNCTION_WORDS), total), of_subject]
    drawn = words[np.select([origin < 0.4, origin < 0.7], others, _zipf(rng, _LEXICON, total))].tolist()
    ends, chances = np.cumsum(lengths).tolist(), rng.random(_BLOCK).tolist()
    named, topics = _zipf(rng, _NAMES, _BLOCK).tolist(), (subject % 20).tolist()
    made = []
    for index, (begin, end) in enumerate(pairwise([0, *ends])):
        number, said, name = block * _BLOCK + index, drawn[begin:end], names[named[index]]
        if chances[index] < 0.2:
            said.insert(len(said) // 2, name)
        text = " ".join(said) + "."
        if chances[index] >= 0.95:
            text = f"{_STATEMENTS[number % len(_STATEMENTS)].format(name)} {text}"
        made.append(
            {
                "text": text[0].upper() + text[1:],
                "speaker": names[-1 - pairs[index // _SESSION_TURNS][index % 2]],
                "session": f"s{number // _SESSION_TURNS}",
                "source": "chat",
                "at": _START + timedelta(minutes=number),
                "metadata": {"topic": topics[index]},
            }
        )
    return made


def cues(count, among, seed=0):
    """Questions, each made of up to six words of one of the first `among` turns."""
    rng = np.random.default_rng([seed, among])
    blocks = rng.integers(0, max(among // _BLOCK, 1), 2).tolist()  # making a block takes a while
    asked = []
    for index in range(count):
        turn = _block(blocks[index % 2], seed)[rng.integers(min(among, _BLOCK))]
        asked.append(f"What about {' '.join(rng.permutation(turn['text'].replace('.', '').split())[:6])}?")
    return asked
