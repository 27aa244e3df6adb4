"""The checker's examples: turns with facts that each states or does not, and ends or does not."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import dialogues

from mnemolog.workers.extraction.reader import labels
from mnemolog.workers.extraction.reader.checker import ENDS, STATES, worded
from mnemolog.workers.extraction.reader.reader import predicate_of

MARKS = {"+": (STATES, True), "?": (STATES, False), "x": (ENDS, True), "=": (ENDS, False)}
_OTHERS = 6  # facts of a life that are shown beside those that a turn ends


class Fact(NamedTuple):
    subject: str
    predicate: str
    object: str
    negated: bool = False

    def __str__(self) -> str:
        return worded(self.subject, self.predicate, self.object, self.negated, "me")


class Check(NamedTuple):
    text: str
    question: int  # STATES or ENDS
    answers: dict[Fact, bool]


def judged(path: Path) -> Iterator[Check]:
    """From a file in `judged/`. README.md describes its format."""
    for block in filter(str.strip, path.read_text(encoding="utf-8").split("\n\n")):
        turn, *lines = block.strip().splitlines()
        rows = [(line[0], *(part.strip() for part in line[1:].split("|"))) for line in lines]
        if (
            not turn.startswith("U: ")
            or not rows
            or any(len(one) != 4 or one[0] not in MARKS for one in rows)
        ):
            raise ValueError(f"{path}: not a turn with its facts: {block}")
        answers = {
            Fact(subject, predicate.removeprefix("not "), value, predicate.startswith("not ")): MARKS[mark][1]
            for mark, subject, predicate, value in rows
        }
        yield Check(turn[3:], MARKS[rows[0][0]][0], answers)


def fact_of(one: dialogues.Labelled) -> Fact:
    wording = predicate_of(one.label, one.key) or one.key
    return Fact(one.subject.replace("my:", "my "), wording, one.object, one.status in labels.DENYING)


def endings(life: list[list[dialogues.Turn]], vary: random.Random) -> Iterator[Check]:
    """Each turn that states something, with the facts that it ends and some of those that it leaves."""
    holding: dict[tuple[str, ...], Fact] = {}
    for turn in (turn for turns in life for turn in turns):
        ends = {one.fact for one in turn.ends} | {one.fact for one in turn.statements if fact_of(one).negated}
        if holding and (turn.statements or ends):
            said = {fact_of(one).predicate for one in turn.statements}
            left = sorted(
                (fact for key, fact in holding.items() if key not in ends),
                key=lambda fact: vary.random() - (fact.predicate in said or fact.object in turn.text) / 2,
            )
            ended = {holding.pop(key): True for key in sorted(ends & holding.keys())}
            yield Check(turn.text, ENDS, dict.fromkeys(left[: vary.randint(1, _OTHERS)], False) | ended)
        for one in turn.statements:
            if one.status in labels.HOLDING and one.subject != "?" and one.label not in labels.DEEDS:
                holding[one.fact] = fact_of(one)


def statements(turn: dialogues.Turn) -> Iterator[Check]:
    """A turn with its labelled statements, where it can be read alone. A plan or a joke is not stated."""
    answers = {
        fact_of(one): one.status in labels.HOLDING | labels.DENYING
        for one in turn.statements
        if one.status != "think"
        and dialogues.occurrences(one.object, turn.text)
        and (
            one.subject in ("me", "you") or dialogues.occurrences(one.subject.removeprefix("my:"), turn.text)
        )
    }
    if answers:
        yield Check(turn.text, STATES, answers)
