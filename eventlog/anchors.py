"""Anchors: short texts, kept outside a store, that vouch for all that its logs held at one moment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256

from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import InvalidInputError

_HASH = re.compile(r"[0-9a-f]{64}")
_HEADS = r"((?:-\d{1,4}\.\d{1,15}\.[0-9a-f]{8})*)-([0-9a-f]{64})"
_MAIN_PART = re.compile(r"anchor-([0-9a-f]{8})" + _HEADS, re.ASCII)
_BRANCH_PART = re.compile(r"(\d{1,19})" + _HEADS, re.ASCII)
PREFIX_DIGITS = 8


@dataclass(frozen=True, slots=True)
class Anchor:
    """`head_hash` is the proof. The starts of the id and of each log's hash only say where a fault lies."""

    store: str | None  # None for a bare head hash, which says nothing of positions
    marks: Mapping[int, tuple[int, str]]  # by log: its last sequence number, and the start of its hash
    head_hash: str
    branches: Mapping[int, "Anchor"] = field(default_factory=dict)  # of the logs that each has written to

    @property
    def main_line(self) -> "Anchor":
        return replace(self, branches={})

    @property
    def seqs(self) -> dict[int, int]:
        return {number: seq for number, (seq, _) in self.marks.items()}

    def __str__(self) -> str:
        branches = (part._after(str(branch)) for branch, part in self.branches.items())
        return "_".join([self._after(f"anchor-{self.store or ''}"), *branches])

    def _after(self, name: str) -> str:
        marks = (f"{number}.{seq}.{start}" for number, (seq, start) in self.marks.items())
        return "-".join([name, *marks, self.head_hash])


def anchor_at(
    store_id: str, heads: Mapping[int, Head], branches: Mapping[int, Mapping[int, Head]] | None = None
) -> Anchor:
    """`heads` has every log, in the order of their numbers; a branch's, those with events of its own."""
    marks = {n: (head.seq, head.hash.hex()[:PREFIX_DIGITS]) for n, head in heads.items() if head.seq}
    combined = sha256(b"".join(head.hash for head in heads.values())).hexdigest()
    parts = {branch: anchor_at(store_id, own) for branch, own in (branches or {}).items() if own}
    return Anchor(store_id[:PREFIX_DIGITS], marks, combined, parts)


def parse_anchor(text: object) -> Anchor:
    given = text.strip().lower() if isinstance(text, str) else ""
    if _HASH.fullmatch(given):
        return Anchor(None, {}, given)
    first, *others = given.split("_")
    main, parts = _MAIN_PART.fullmatch(first), list(filter(None, map(_BRANCH_PART.fullmatch, others)))
    if main is None or len(parts) < len(others):
        raise InvalidInputError(f"{text!r:.60} is not an anchor or a head hash as verify reports them")
    branches = {int(part[1]): Anchor(main[1], _marks(part[2]), part[3]) for part in parts}
    return Anchor(main[1], _marks(main[2]), main[3], branches)


def _marks(text: str) -> dict[int, tuple[int, str]]:
    marks = (mark.split(".") for mark in text.split("-")[1:])
    return {int(number): (int(seq), start) for number, seq, start in marks}
