"""Running several recalls a step at a time.

A recall in a small scope runs much code on little data. When many take each step in turn, that step's code
stays in the CPU's caches, and one kernel call compares all their cues with their scopes' signatures.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from mnemolog.eventlog.errors import MnemologError
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.hdc.pool import SignaturePool
from mnemolog.projections.search.gists import Gists

R = TypeVar("R")

_ROWS_AT_ONCE = 1 << 15  # a recall under way takes up to 1 KB for each of its scope's episodes
_OVERHEAD_ROWS = 48
_POOL_FROM_CUES = 8


class Comparison(NamedTuple):
    """A step yields this for the cue's similarity to each allowed chunk, and may get None instead."""

    gists: Gists
    cue: Words
    allowed: Mask


Steps: TypeAlias = Generator[Comparison | None, Array | None, R]


def run(
    recalls: Sequence[Steps[R]], sizes: Sequence[int], pool: Callable[[], SignaturePool]
) -> list[R | MnemologError]:
    """Each one's result, or its error as a value. `sizes` are their scopes' episodes, or chunks if more."""
    outcomes: dict[int, R | MnemologError] = {}
    for group in _groups(sizes):
        replies: dict[int, Array | None] = dict.fromkeys(group)
        while replies:
            asked = {}
            for index, reply in replies.items():
                try:
                    asked[index] = recalls[index].send(reply)
                except StopIteration as finished:
                    outcomes[index] = finished.value
                except MnemologError as error:
                    outcomes[index] = error
            replies = dict.fromkeys(asked) | _compared(asked, pool)
    return [outcomes[index] for index in range(len(recalls))]


def _groups(sizes: Sequence[int]) -> Iterator[range]:
    start = rows = 0
    for index, size in enumerate(sizes):
        if rows and rows + size > _ROWS_AT_ONCE:
            yield range(start, index)
            start, rows = index, 0
        rows += size + _OVERHEAD_ROWS
    yield range(start, len(sizes))


def _compared(asked: dict[int, Comparison | None], pool: Callable[[], SignaturePool]) -> dict[int, Array]:
    wanted = {index: one for index, one in asked.items() if one is not None}
    if len(wanted) < _POOL_FROM_CUES:
        return {}
    tables = {index: table for index, one in wanted.items() if (table := one.gists.join(pool()))}
    if not tables:
        return {}
    cues = np.array([wanted[index].cue for index in tables])
    cosines = pool().cosines(list(tables.values()), cues, [wanted[index].allowed for index in tables])
    return dict(zip(tables, cosines, strict=True))
