"""Reading and checking the labelled dialogues. README.md describes their format."""

import re
import sys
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

    @property
    def fact(self) -> tuple[str, ...]:
        return tuple(part.lower() for part in self[:4])


class Turn(NamedTuple):
    speaker: str
    text: str
    statements: list[Labelled]
    ends: tuple[Labelled, ...] = ()  # the earlier statements of this life that it makes untrue
    answers: tuple[str, ...] = ()  # questions
    near_misses: tuple[str, ...] = ()  # questions that it only seems to answer


def occurrences(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where a phrase stands in a text as whole words, in any letter case."""
    return [found.span() for found in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE)]


def lives(path: Path) -> list[list[list[Turn]]]:
    """The file's dialogues, by life. Raises a `ValueError` that names every bad line."""
    found: list[list[list[Turn]]] = [[[]]]
    problems = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        turns = found[-1][-1]
        try:
            if line.startswith("# "):
                found.append([[]])
            elif not line.strip():
                found[-1].append([])
            elif line[:3] in ("A: ", "U: ", "V: "):
                turns.append(Turn(line[0], line[3:].strip(), []))
            elif line[:2] not in ("- ", "x ", "? ", "! ") or not turns or turns[-1].speaker == "A":
                raise ValueError("neither a turn nor a label of a person's turn")
            elif line[0] == "?":
                turns[-1] = turns[-1]._replace(answers=(*turns[-1].answers, line[2:].strip()))
            elif line[0] == "!":
                turns[-1] = turns[-1]._replace(near_misses=(*turns[-1].near_misses, line[2:].strip()))
            elif line[0] == "x":
                turns[-1] = turns[-1]._replace(ends=(*turns[-1].ends, _earlier(_statement(line), found[-1])))
            else:
                turns[-1].statements.append(_in_sight(_statement(line), turns))
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}: {line}")
    if problems:
        raise ValueError("\n".join(problems))
    return [kept for life in found if (kept := [turns for turns in life if turns])]


def read(path: Path) -> list[list[Turn]]:
    return [turns for life in lives(path) for turns in life]


def under(folder: Path, patterns: list[str]) -> list[list[Turn]]:
    return [one for pattern in patterns for path in sorted(folder.glob(pattern)) for one in read(path)]


def _statement(line: str) -> Labelled:
    parts = [part.strip() for part in line[2:].split("|")]
    if len(parts) not in (3, 4):
        raise ValueError("a statement has three or four parts")
    subject, wording, value, status = [*parts, "asserted"][:4]
    label, colon, key = wording.partition(":")
    if label + colon not in LABELS or status not in STATUSES or (colon and not key):
        raise ValueError("unknown label or status")
    return Labelled(subject, label + colon, key, value, status)


def _in_sight(statement: Labelled, turns: list[Turn]) -> Labelled:
    named = "" if statement.subject in ("me", "you", "?") else statement.subject.removeprefix("my:")
    for phrase in filter(None, (named, statement.key, statement.object or "?")):
        if not any(occurrences(phrase, turn.text) for turn in turns[-CONTEXT_TURNS - 1 :]):
            raise ValueError(f"{phrase!r} is not in the turn or the two before it")
    return statement


def _earlier(statement: Labelled, life: list[list[Turn]]) -> Labelled:
    if not any(one.fact == statement.fact for turns in life for turn in turns for one in turn.statements):
        raise ValueError("no earlier statement of this life")
    return statement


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
