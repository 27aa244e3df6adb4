"""Reading and checking the labelled dialogues. README.md describes their format."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mnemolog.workers.extraction.reader.labels import LABELS, STATUSES

CONTEXT_TURNS = 2


class Labelled(NamedTuple):
    subject: str
    label: str
    key: str
    object: str
    status: str


class Turn(NamedTuple):
    speaker: str
    text: str
    statements: list[Labelled]


def occurrences(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where a phrase stands in a text as whole words, in any letter case."""
    return [found.span() for found in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE)]


def read(path: Path) -> Iterator[list[Turn]]:
    """The file's dialogues. Raises a `ValueError` at the end, which names every bad line."""
    turns: list[Turn] = []
    problems = []
    for number, line in enumerate([*path.read_text(encoding="utf-8").splitlines(), ""], 1):
        if not line.strip():
            if turns:
                yield turns
            turns = []
        elif line[:3] in ("A: ", "U: ", "V: "):
            turns.append(Turn(line[0], line[3:].strip(), []))
        else:
            try:
                statement = _statement(line, turns)
                turns[-1].statements.append(statement)
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}: {line}")
    if problems:
        raise ValueError("\n".join(problems))


def _statement(line: str, turns: list[Turn]) -> Labelled:
    parts = [part.strip() for part in line.removeprefix("- ").split("|")]
    if not line.startswith("- ") or len(parts) not in (3, 4) or not turns or turns[-1].speaker == "A":
        raise ValueError("neither a turn nor a statement of a person's turn")
    subject, wording, value, status = [*parts, "asserted"][:4]
    label, colon, key = wording.partition(":")
    if label + colon not in LABELS or status not in STATUSES or (colon and not key):
        raise ValueError("unknown label or status")
    named = "" if subject in ("me", "you", "?") else subject.removeprefix("my:")
    for phrase in filter(None, (named, key, value or "?")):
        if not any(occurrences(phrase, turn.text) for turn in turns[-CONTEXT_TURNS - 1 :]):
            raise ValueError(f"{phrase!r} is not in the turn or the two before it")
    return Labelled(subject, label + colon, key, value, status)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        try:
            read_turns = [turn for turns in read(Path(name)) for turn in turns if turn.speaker != "A"]
            print(
                name,
                len(read_turns),
                "turns,",
                sum(len(turn.statements) for turn in read_turns),
                "statements",
            )
        except ValueError as error:
            print(error)
