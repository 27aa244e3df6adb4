"""Turns that open with a full name, such as "Hi, I'm Bo Chen". No extractor gives these as aliases."""

import re
from collections.abc import Iterator

import numpy as np
import regex

from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.semantic import names
from mnemolog.projections.semantic.triples import name_key

# What every such turn holds. Both `re` and Arrow can run it.
SIGN = r"(?:'m|’m| am|his is) [^a-z]"
_SIGN = re.compile(SIGN.encode())
_OPENING_CHARS = 200
_GREETING = r"(?i:hi|hello|hey|good (?:morning|afternoon|evening))(?: there)?[,.!]* +"
_WORD = r"(?:\p{Lu}['’])?\p{Lu}\p{Ll}+(?:-?\p{L}\p{Ll}+)?"
_PARTICLE = r"(?:de|del|la|da|di|van|von|der|bin|al) "
_NAME = rf"(?P<name>{_WORD}(?: (?:{_PARTICLE})*+(?>{_WORD})){{1,3}})"
# Without a greeting, "This is Bo Chen" more often presents someone else.
_OPENING = regex.compile(
    rf"\s*(?:(?:{_GREETING})?[Ii](?:['’]m| am) {_NAME}(?=[,.!;\n]|\Z| (?:and|from|[-–—]) )"
    rf"|{_GREETING}[Tt]his is {_NAME}(?=[.!\n]|\Z|,? (?:and I|speaking|calling|from)\b))"
)


def introductions(episodes: Episodes) -> Iterator[tuple[int, str]]:
    """The row of each such turn, hidden or not, and the key of the name that it gives."""
    data, offsets = episodes.texts.raw
    starts = [found.start() for found in _SIGN.finditer(data[: offsets[-1]].tobytes())]
    for row in np.unique(offsets.searchsorted(starts, side="right") - 1).tolist():
        if found := _OPENING.match(episodes.texts[row][:_OPENING_CHARS]):
            key = name_key(found["name"])
            if names.can_be_introduced(key):
                yield row, key
