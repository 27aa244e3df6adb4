"""From labelled turns to windows with targets, varied anew in each epoch."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from dialogues import CONTEXT_TURNS, Labelled, Turn, occurrences

from mnemolog.workers.extraction.reader.labels import LABELS, STATUSES, SUBJECTS
from mnemolog.workers.extraction.reader.windows import Window, windows

IGNORED = -100
# Any value of these labels fits where another does, so swapping them teaches the wording and not the value.
_SWAPPED = {"name", "goes_by", "lives_in", "comes_from", "works_at", "job", "studies_at", "drives", "takes"}
_SWAPPED |= {"allergic_to", "condition", "likes", "uses", "reading", "watching", "visited", "studies", "has:"}
_SWAPPED |= {"does", "plays", "speaks", "drinks", "diet", "lives_at", "has", "member_of", "goes_to"}
_SWAP_SHARE, _BARE_SHARE, _LOWER_SHARE, _SHORT_CONTEXT_SHARE, _JOINED_SHARE = 0.3, 0.1, 0.15, 0.5, 0.15
_SHORT_CONTEXT_CHARS = 60


class Target(NamedTuple):
    first: int
    last: int
    label: int
    status: int
    subject: int
    pointers: list[int]


class Example(NamedTuple):
    window: Window
    targets: list[Target]


def examples(tokenizer: Any, dialogues: list[list[Turn]], vary: random.Random | None) -> list[Example]:
    values = defaultdict(list)
    for one in (one for turns in dialogues for turn in turns for one in turn.statements):
        if one.status != "ended-any":
            values[one.label, one.key.lower()].append(one.object)
    whole = [turn for turns in dialogues for turn in turns[:1] if turn.speaker != "A"]  # they need no context
    found = []
    for turns in dialogues:
        for index, turn in enumerate(turns):
            if turn.speaker != "A":
                seen = turns[max(index - CONTEXT_TURNS, 0) : index + 1]
                found += _of_turn(tokenizer, seen if vary is None else _varied(seen, values, whole, vary))
    return found


def _varied(
    turns: list[Turn], values: dict[tuple[str, str], list[str]], whole: list[Turn], vary: random.Random
) -> list[Turn]:
    for one in turns[-1].statements:
        if one.label in _SWAPPED and one.status != "ended-any" and vary.random() < _SWAP_SHARE:
            turns = _swapped(turns, one.object, vary.choice(values[one.label, one.key.lower()]))
    *before, turn = turns
    if vary.random() < _JOINED_SHARE:  # people run on, and change the subject
        more = vary.choice(whole)
        text = f"{turn.text}{'' if turn.text[-1] in '.!?' else '.'} {more.text}"
        if not any(occurrences(one.object, turn.text) for one in more.statements):
            turn = turn._replace(text=text, statements=[*turn.statements, *more.statements])
    if vary.random() < _LOWER_SHARE:
        *before, turn = (
            one._replace(text=one.text.lower()) if one.speaker == turn.speaker else one
            for one in [*before, turn]
        )
    if vary.random() < _BARE_SHARE:  # as people type in a hurry
        bare = re.sub(r"[.,!]+(?=\s|$)|(?<=n)['’](?=t\b)|(?<=\b[Ii])['’](?=m\b|ve\b)", "", turn.text)
        turn = turn._replace(text=bare) if _has_all(turn, bare) else turn
    if _has_all(turn, turn.text) and vary.random() < _SHORT_CONTEXT_SHARE:
        before = [
            one._replace(text=one.text[-_SHORT_CONTEXT_CHARS:].partition(" ")[2])
            if len(one.text) > _SHORT_CONTEXT_CHARS
            else one
            for one in before[-1:]
        ]
    return [*before, turn]


def _has_all(turn: Turn, text: str) -> bool:
    phrases = (phrase for one in turn.statements for phrase in (_named(one), one.key, one.object))
    return all(occurrences(phrase, text) for phrase in phrases if phrase)


def _swapped(turns: list[Turn], old: str, new: str) -> list[Turn]:
    pattern = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)", re.IGNORECASE)

    def swap(text: str) -> str:
        return pattern.sub(lambda _: new, text)

    return [
        Turn(
            speaker,
            swap(text),
            [s._replace(subject=swap(s.subject), key=swap(s.key), object=swap(s.object)) for s in said],
        )
        for speaker, text, said in turns
    ]


def _named(statement: Labelled) -> str:
    return "" if statement.subject in SUBJECTS else statement.subject.removeprefix("my:")


def _of_turn(tokenizer: Any, turns: list[Turn]) -> Iterator[Example]:
    *before, turn = turns
    context = [(one.speaker == turn.speaker, one.text) for one in before]
    cut = list(windows(tokenizer, turn.text, context))
    targets: list[list[Target]] = [[] for _ in cut]
    for statement in turn.statements:
        places = [
            (index, span) for index, window in enumerate(cut) for span in _spans(window, statement.object)
        ]
        own = [(index, span) for index, span in places if span[0] >= cut[index].own]
        for index, span in own[:1] or places[-1:]:
            targets[index].append(_target(cut[index], span, statement))
    return map(Example, cut, targets)


def _target(window: Window, span: tuple[int, int], statement: Labelled) -> Target:
    def nearest(phrase: str) -> tuple[int, int]:
        found = _spans(window, phrase) if phrase else []
        return min(found, key=lambda one: abs(one[0] - span[0]), default=(IGNORED, IGNORED))

    subject, kind = nearest(_named(statement)), statement.subject
    if kind not in SUBJECTS:
        kind = "?" if subject[0] == IGNORED else "my:" if kind.startswith("my:") else "named"
    classes = LABELS.index(statement.label), STATUSES.index(statement.status), SUBJECTS.index(kind)
    return Target(*span, *classes, [*subject, *nearest(statement.key)])


def _spans(window: Window, phrase: str) -> list[tuple[int, int]]:
    """The first and last word of each place where the window has the phrase."""
    starts = {(word.text, word.start): index for index, word in enumerate(window.words)}
    ends = {(word.text, word.end): index for index, word in enumerate(window.words)}
    return [
        (starts[text, start], ends[text, end])
        for text in dict.fromkeys(word.text for word in window.words)
        for start, end in occurrences(phrase, text)
        if (text, start) in starts and (text, end) in ends and starts[text, start] <= ends[text, end]
    ]
