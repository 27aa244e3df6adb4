"""Whether the path or URL of a copy names what an unlearn targets.

The match is looser than that of an episode, since file names drop spaces and accents, and a false match costs
only the record of where a copy went.
"""

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_REGEX_ESCAPE = re.compile(r"\\[A-Za-z]")
_SHORTEST_PART = 3  # letters, for one word of a name to count alone
_SHORTEST_INFIX = 6  # bytes of UTF-8, for a name to count inside a longer word


def names_target(location: str, kind: str, value: object) -> bool:
    """`value` is a target's value, or a list of its names."""
    plain = _without_accents(unquote(location))
    words = _words(_CASE_CHANGE.sub(" ", plain))
    present, spaced, joined = {*words, *_words(plain)}, f" {' '.join(words)} ", "".join(words)
    for name in _strings(value):
        parts = _words(_without_accents(_REGEX_ESCAPE.sub(" ", name) if kind == "pattern" else name))
        whole = "".join(parts)
        if whole in present or (parts and f" {' '.join(parts)} " in spaced):
            return True
        if len(whole.encode()) >= _SHORTEST_INFIX and whole in joined:
            return True
        if kind in ("concept", "person", "pattern") and any(
            len(part) >= _SHORTEST_PART and part.isalpha() and part in present for part in parts
        ):
            return True
    return False


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _without_accents(text: str) -> str:
    # One character at a time, since ordering a long run of marks takes quadratic time.
    decomposed = (part for character in text for part in unicodedata.normalize("NFKD", character))
    return "".join(part for part in decomposed if not unicodedata.combining(part))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
