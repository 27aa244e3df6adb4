"""Versions, ticket numbers, addresses and the like, which the keyword index holds only in parts."""

import re

import numpy as np

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import normalise, terms

_JOINED = re.compile(r"(?<![^\W_])[^\W_]+(?:(?:[-._/:@+]{1,3}[^\W_]+)+|(?:\+\+|#)(?!\w))")
_HYPHENATED_WORDS = re.compile(r"[^\W\d_]+(?:[-/][^\W\d_]+)+|(?:\w\.)+[^\W\d]")  # "well-known", "e.g"
_VERSION = re.compile(r"v?(\d+)(\.\d.*)")
_MAX_CUE_CHARS, _MAX_IDENTIFIERS = 1000, 4
_CACHE_BYTES = 1 << 18
_MAX_READ = 1024  # of the episodes that have all of an identifier's parts, the newest


def holders(selection: Selection) -> list[Array]:
    """For each identifier of the cue that some allowed episode has whole: those rows, ascending."""
    return [rows for name in _IN_CUE[selection.search.text] if len(rows := _holding(selection, name))]


def _in_cue(cue: str) -> tuple[str, ...]:
    found = dict.fromkeys(_JOINED.findall(normalise(cue))) if len(cue) <= _MAX_CUE_CHARS else {}
    return tuple(name for name in found if not _HYPHENATED_WORDS.fullmatch(name))[:_MAX_IDENTIFIERS]


_IN_CUE = TextCache(_in_cue, _CACHE_BYTES)


def _holding(selection: Selection, name: str) -> Array:
    whole, parts = re.escape(name), name
    if version := _VERSION.fullmatch(name):  # with or without a "v", which the index joins to the first part
        whole, parts = "v?" + re.escape(version[1] + version[2]), version[2]
    wanted, scope = list(set(terms(parts))), selection.scope
    rows, counts = np.unique(
        scope.index.keywords.occurrences(wanted, selection.allowed)[1], return_counts=True
    )
    pattern = re.compile(rf"(?<![^\W_])(?<!\d\.){whole}(?![^\W_]|\.\d)")
    read = rows[counts == len(wanted)][-_MAX_READ:].tolist()
    return np.array([row for row in read if pattern.search(normalise(scope.episodes.texts[row]))], np.int32)
