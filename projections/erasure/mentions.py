"""Finding the events whose content mentions a name or matches a regular expression."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
import regex

from mnemolog.eventlog import events
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Array, Labels, Mask, Strings
from mnemolog.projections.erasure import escapes
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import UNSPACED
from mnemolog.projections.semantic.triples import name_key

Test = Callable[[str], bool]

_SECONDS_FOR_ONE_TEXT = 2
_JOINS_A_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_BETWEEN_WORDS = r"[\s_.+\-*>\\]+"  # also Markdown's emphasis, a quoted mail's margin, and a shell's escape
# For `bytes.translate`: 1 for a byte that starts an escape or a character outside ASCII.
_NOT_PLAIN = bytes(byte >= 0xC0 or chr(byte) in escapes.MARKERS for byte in range(256))


def name_test(names: Sequence[str]) -> Test:
    """Whole words in any letter case, so "Ana" is not in "banana". Unspaced scripts have no word ends."""
    options = []
    for key in map(_key, names):
        before, after = (regex.match(_JOINS_A_WORD, edge, regex.V1) for edge in (key[0], key[-1]))
        spelled = _BETWEEN_WORDS.join(map(regex.escape, regex.split(r"(?<=\w)[\s_\-]+(?=\w)", key)))
        options.append(
            (f"(?<!{_JOINS_A_WORD})" if before else "") + spelled + (f"(?!{_JOINS_A_WORD})" if after else "")
        )
    pattern = regex.compile("|".join(options), regex.V1, cache_pattern=False)
    return lambda text: any(pattern.search(name_key(reading)) for reading in escapes.readings(text))


def _key(name: str) -> str:
    return name_key(escapes.unescaped(name).strip() or name)


def checked_expression(expression: str) -> str:
    try:
        matches_nothing = regex.compile(expression, cache_pattern=False).search("") is not None
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InvalidInputError(f"the pattern is not a regular expression: {error}") from None
    if matches_nothing:
        raise InvalidInputError(
            "the pattern matches the empty text; to unlearn everything, use UnlearnTarget.scope()"
        )
    return expression


def expression_test(expression: str) -> Test:
    pattern = regex.compile(expression, regex.IGNORECASE, cache_pattern=False)

    def test(text: str) -> bool:
        try:
            return any(
                match.group()
                for reading in chain([text], filter(text.__ne__, escapes.readings(text)))
                for match in pattern.finditer(reading, timeout=_SECONDS_FOR_ONE_TEXT)
            )
        except TimeoutError:
            raise InvalidInputError("the pattern takes too long to match; nothing was unlearned") from None

    return test


def episodes_passing(scope: Scope, test: Test, names: Sequence[str] | None = None) -> Mask:
    """By text, speaker, source, session, trace id, metadata, subjects or tags. `names` spare most rows."""
    episodes = scope.episodes
    passing = np.zeros(len(episodes), np.bool_)
    for labels in (episodes.speakers, episodes.sources, episodes.sessions):
        passing |= _labels_passing(labels, test)
    for row in candidates(episodes.texts, names):
        passing[row] |= test(episodes.texts[row])
    for row in candidates(episodes.details, names):
        provenance = episodes.provenance(row)
        details = provenance.metadata, provenance.trace_id, provenance.subjects, episodes.marks(row)[1]
        passing[row] |= any(map(test, strings_in(details)))
    return passing


def others_passing(scope: Scope, test: Test) -> Array:
    """The ids of all other events whose content passes."""
    facts = scope.facts
    wordings = facts.wordings.distinct
    parts = set(filter(test, set(chain.from_iterable(wordings))))
    passing = np.isin(
        facts.wordings.codes, [code for code, key in enumerate(wordings) if not parts.isdisjoint(key)]
    )
    for row in np.flatnonzero(facts.stated).tolist():
        passing[row] |= _has(facts.assertions[row].event, test)
    journals = (journal for journal in scope.journals if journal is not scope.concepts)
    found = [entry.id for journal in journals for entry in journal.entries if _has(entry.event, test)]
    return np.concatenate([np.array(found, np.int64), facts.ids[passing], scope.concepts.naming(test)])


def _has(event: events.Event, test: Test) -> bool:
    return any(map(test, strings_in(list(event.user_content().values()))))


def strings_in(value: object) -> Iterator[str]:
    """Every string and number in a JSON value, with its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield str(value)
    elif isinstance(value, dict):
        yield from strings_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)


def _labels_passing(labels: Labels[str], test: Test) -> Mask:
    return np.array([*map(test, labels.distinct), False])[labels.codes]


def candidates(strings: Strings, names: Sequence[str] | None) -> list[int]:
    """The rows that may pass: those with a name's longest word, an escape, or more than ASCII."""
    data, offsets = strings.raw
    if names is None:
        return np.flatnonzero(np.diff(offsets)).tolist()
    lowered = data.tobytes().lower()
    filled = np.flatnonzero(np.diff(offsets))
    not_plain = np.frombuffer(lowered.translate(_NOT_PLAIN), np.bool_)[: offsets[-1]]
    starts = offsets[filled[np.logical_or.reduceat(not_plain, offsets[filled])]].tolist()
    for name in names:
        # JSON may escape the other characters, so only letters and digits are looked for.
        word = max(re.findall(r"[a-z0-9]+", _key(name)), key=len, default="").encode()
        if not word and _key(name).isascii():
            return np.flatnonzero(np.diff(offsets)).tolist()
        start = lowered.find(word) if word else -1
        while start >= 0:
            starts.append(start)
            start = lowered.find(word, start + 1)
    rows: list[int] = np.unique(offsets.searchsorted(starts, side="right") - 1).tolist()
    return rows
