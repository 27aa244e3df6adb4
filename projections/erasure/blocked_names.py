"""Recognising a name in a text from its keyed hash alone.

The keys that are hashed are part of the log's format: to change them would silently lift every block.
"""

import unicodedata
import weakref
from collections.abc import Iterable, Iterator, Sequence

import regex

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.eventlog.store import Store
from mnemolog.projections.control import Control
from mnemolog.projections.erasure import escapes
from mnemolog.projections.erasure.mentions import strings_in
from mnemolog.projections.rules import LoggedRule
from mnemolog.projections.search.terms import UNSPACED
from mnemolog.projections.semantic.triples import name_key

Block = LoggedRule[events.NamesBlocked]

MAX_WORDS = 32
_NUMBER = 0  # in place of a count of words
_NUMBER_DIGITS = 9  # the last ones, so that a phone number matches with or without its country's code
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_WORD = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1)
_DIGIT_GROUPS = regex.compile(r"[0-9]+(?:[ ().\-]{1,2}[0-9]+)*")
_WITHOUT_ACCENTS = str.maketrans("øłđı", "oldi", "".join(map(chr, range(0x300, 0x370))))


def hashed(store: Store, names: Iterable[str]) -> list[tuple[int, str]]:
    """What the log keeps of these names: for each way to write one, its count of words and its hash."""
    keys = set()
    for name in names:
        words = _words(_plain(escapes.unescaped(name)))
        if not 0 < len(words) <= MAX_WORDS:
            raise InvalidInputError(f"a name to block must have 1 to {MAX_WORDS} words of letters or digits")
        joined = "".join(words)
        if joined.isascii() and joined.isdigit() and len(joined) >= _NUMBER_DIGITS:
            keys.add((_NUMBER, joined[-_NUMBER_DIGITS:]))
        else:
            keys.add((len(words), _key(words)))
            keys.update(() if _UNSPACED.search(joined) else [(1, joined)])
    return sorted((count, _hash(store, key)) for count, key in keys)


class BlockedNames:
    """The names of the blocks in force."""

    def __init__(self, store: Store, blocks: Sequence[Block]) -> None:
        self._store, self._blocks = store, dict[str, list[Block]]()
        self._counts = {count for block in blocks for count, _ in block.target}
        for block in blocks:
            for _, digest in block.target:
                self._blocks.setdefault(digest, []).append(block)

    def in_event(self, event: events.Event, scope_id: str) -> list[Block]:
        """The blocks of this scope that list a name which the event has in any field, oldest first."""
        texts = (
            one for text in strings_in(list(event.user_content().values())) for one in escapes.readings(text)
        )
        keys = {key for text in texts for key in self._keys(_plain(text))}
        found = (block for key in keys for block in self._blocks.get(_hash(self._store, key), ()))
        return [block for _, block in sorted({one.id: one for one in found if one.covers(scope_id)}.items())]

    def _keys(self, text: str) -> Iterator[str]:
        words = _words(text)
        without_initials = [word for word in words if len(word) > 1 or _UNSPACED.match(word)]
        for row in [words] if len(without_initials) == len(words) else [words, without_initials]:
            for count in self._counts - {_NUMBER}:
                yield from (_key(row[start : start + count]) for start in range(len(row) - count + 1))
        for run in _DIGIT_GROUPS.findall(text) if _NUMBER in self._counts else ():
            digits = ""
            for group in regex.findall("[0-9]+", run):  # another number may follow it
                yield (digits := (digits + group)[-_NUMBER_DIGITS:])


_INDEXES: weakref.WeakKeyDictionary[Control, BlockedNames | None] = weakref.WeakKeyDictionary()


def in_force(store: Store, control: Control) -> BlockedNames | None:
    """The index of a control state's blocks, which is made once. None if there are none."""
    if control not in _INDEXES:
        blocks = control.in_force(events.NamesBlocked)
        _INDEXES[control] = BlockedNames(store, blocks) if blocks else None
    return _INDEXES[control]


def _plain(text: str) -> str:
    key = name_key(text)
    return (
        key
        if key.isascii()
        else unicodedata.normalize("NFC", unicodedata.normalize("NFD", key).translate(_WITHOUT_ACCENTS))
    )


def _words(plain: str) -> list[str]:
    return _WORD.findall(plain)


def _key(words: list[str]) -> str:
    """Words in any order. A script without spaces has a word for each character, and keeps their order."""
    text = " ".join(words)
    return text if not text.isascii() and _UNSPACED.search(text) else " ".join(sorted(words))


def _hash(store: Store, key: str) -> str:
    return store.key_hash(NO_SCOPE, f"name/{key}").hex()
