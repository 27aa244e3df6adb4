"""Anchors: short texts, kept outside a store, that vouch for all that its logs held at one moment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import InvalidInputError

_HASH = re.compile(r"[0-9a-f]{64}")
_ANCHOR = re.compile(r"anchor-([0-9a-f]{8})((?:-\d{1,4}\.\d{1,15}\.[0-9a-f]{8})*)-([0-9a-f]{64})", re.ASCII)
PREFIX_DIGITS = 8


@dataclass(frozen=True, slots=True)
class Anchor:
    """`head_hash` is the proof. The starts of the id and of each log's hash only say where a fault lies."""

    store: str | None  # None for a bare head hash, which says nothing of positions
    marks: Mapping[int, tuple[int, str]]  # by log: its last sequence number, and the start of its hash
    head_hash: str

    @property
    def seqs(self) -> dict[int, int]:
        return {number: seq for number, (seq, _) in self.marks.items()}

    def __str__(self) -> str:
        marks = (f"{number}.{seq}.{start}" for number, (seq, start) in self.marks.items())
        return "-".join(["anchor", self.store or "", *marks, self.head_hash])


def anchor_at(store_id: str, heads: Mapping[int, Head]) -> Anchor:
    """`heads` has every log, in the order of their numbers."""
    marks = {n: (head.seq, head.hash.hex()[:PREFIX_DIGITS]) for n, head in heads.items() if head.seq}
    combined = sha256(b"".join(head.hash for head in heads.values())).hexdigest()
    return Anchor(store_id[:PREFIX_DIGITS], marks, combined)


def parse_anchor(text: object) -> Anchor:
    given = text.strip().lower() if isinstance(text, str) else ""
    if _HASH.fullmatch(given):
        return Anchor(None, {}, given)
    if (match := _ANCHOR.fullmatch(given)) is None:
        raise InvalidInputError(f"{text!r:.60} is not an anchor or a head hash as verify reports them")
    marks = (mark.split(".") for mark in match[2].split("-")[1:])
    return Anchor(match[1], {int(number): (int(seq), start) for number, seq, start in marks}, match[3])
