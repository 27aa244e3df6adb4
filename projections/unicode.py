"""Unicode normalisation whose time follows the length of the text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from io import StringIO
from itertools import chain, groupby
from typing import Literal

import regex

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_LONG_RUN = regex.compile(r"[\p{M}\uff9e\uff9f]{32,}")  # the two half-width signs decompose into marks


def normalize(form: Form, text: str) -> str:
    """The result of `unicodedata.normalize`.

    That puts combining marks in order with an insertion sort, which is quadratic on a long run of
    them. So such runs are put in order here first.
    """
    if text.isascii():
        return text
    decompose = partial(unicodedata.normalize, "NFKD" if "K" in form else "NFD")

    def in_order(run: regex.Match[str]) -> str:
        marks = run[0].translate({ord(mark): decompose(mark) for mark in set(run[0])})
        stretches = groupby(marks, lambda mark: unicodedata.combining(mark) > 0)
        return "".join(chain.from_iterable(_by_class(stretch) for _, stretch in stretches))

    return unicodedata.normalize(form, _LONG_RUN.sub(in_order, text))


def _by_class(marks: Iterable[str]) -> list[str]:
    """A stable bucket sort by combining class, which holds no object for each mark."""
    buckets: defaultdict[int, StringIO] = defaultdict(StringIO)
    for mark in marks:
        buckets[unicodedata.combining(mark)].write(mark)
    return [buckets[combining_class].getvalue() for combining_class in sorted(buckets)]
