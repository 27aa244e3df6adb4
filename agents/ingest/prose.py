"""Plain text.

Where an episode ends depends only on the lines up to the next one, so a file that has grown is cut as before.
"""

import re
from collections.abc import Iterator

from mnemolog.ingest.blocks import FENCE, Block, lines
from mnemolog.ingest.records import Reading, Record

_WRAPPED_CHARS = range(40, 121)
_SENTENCE_END = re.compile(r"""[.!?:…。！？]["'”’)\]]*$""")
_LOOSE_END = re.compile(r"(?:[,;]|\b(?:a|an|the|and|or|but|of|to|in|on|at|by|for|with|from|that))$")
_ITEM = re.compile(r" {0,1}(?:[-*+•]|\d{1,4}[.)])\s+")
_WIDE_CHARS = 60
_PUNCTUATED = re.compile(r"[.!?](?:\s|$)")


def text(reading: Reading) -> Iterator[Record]:
    block, split = Block(reading), reading.hints.split
    for number, line in lines(reading):
        if split is None:
            goes_on = bool(block.lines and line) and _is_wrapped(block.lines, line)
        else:
            goes_on = split in ("section", "file") or (split == "paragraph" and bool(line))
        if not goes_on:
            yield from block.end({})
        if goes_on or not FENCE.fullmatch(line):
            block.add(number, line)
    yield from block.end({})


def _is_wrapped(block: list[str], following: str) -> bool:
    """Whether a line break is only where an editor broke a paragraph."""
    last = block[-1]
    if len(last) not in _WRAPPED_CHARS or _ITEM.match(following):
        return False
    if len(block) > 1:
        return True
    if _SENTENCE_END.search(last):
        return False
    if following.lstrip()[0].islower() or _LOOSE_END.search(last):
        return True
    # Before a capital: the line is full, as the next word had no room, and this writer ends sentences.
    is_full = len(last) >= _WIDE_CHARS and len(f"{last} {following.split()[0]}") > len(following)
    return is_full and not _ITEM.match(last) and bool(_PUNCTUATED.search(f"{last} {following}"))
