"""From labelled turns to windows with targets, varied anew in each epoch."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dialogues import CONTEXT_TURNS, Labelled, Turn, occurrences

from mnemolog.projections.semantic.roles import PEOPLE
from mnemolog.workers.extraction.reader.labels import LABELS, STATUSES, SUBJECTS
from mnemolog.workers.extraction.reader.windows import Window, windows

IGNORED = -100
# Any value of these labels fits where another does, so swapping them teaches the wording and not the value.
_SWAPPED = {"name", "goes_by", "lives_in", "comes_from", "works_at", "job", "studies_at", "drives", "takes"}
_SWAPPED |= {"allergic_to", "condition", "likes", "uses", "reading", "watching", "visited", "studies", "has:"}
_SWAPPED |= {"does", "plays", "speaks", "drinks", "diet", "lives_at", "has", "member_of", "goes_to"}
_SWAP_SHARE, _BARE_SHARE, _LOWER_SHARE, _SHORT_CONTEXT_SHARE, _JOINED_SHARE = 0.4, 0.1, 0.15, 0.5, 0.15
_RENAMED_SHARE, _MISTYPED_SHARE, _ORPHANED_SHARE, _FAR_SHARE = 0.5, 0.15, 0.5, 0.3
_SHORT_CONTEXT_CHARS = 60
_NAMED = ("name", "")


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
    for line in Path(__file__).with_name("values.txt").read_text(encoding="utf-8").splitlines():
        labels, _, listed = line.partition(": ")
        for label in labels.split():
            values[label, ""] += listed.split(", ") * 2
    for one in (one for turns in dialogues for turn in turns for one in turn.statements):
        if one.status != "ended-any":
            values[one.label, one.key.lower()].append(one.object)
        if _is_a_name(one.subject):
            values[_NAMED].append(one.subject)
    whole = [turn for turns in dialogues for turn in turns[:1] if turn.speaker != "A"]  # they need no context
    nobody = [turns[:CONTEXT_TURNS] for turns in dialogues if _is_of_nobody(turns[:CONTEXT_TURNS])]
    found = []
    for turns in dialogues:
        for index, turn in enumerate(turns):
            if turn.speaker != "A":
                seen = turns[max(index - CONTEXT_TURNS, 0) : index + 1]
                found += _of_turn(tokenizer, seen if vary is None else _varied(seen, values, whole, vary))
                if vary and _leans_on_context(turn):
                    for other in _with_other_context(_varied(seen, values, whole, vary), nobody, vary):
                        found += _of_turn(tokenizer, other)
    return found


def _varied(
    turns: list[Turn], values: dict[tuple[str, str], list[str]], whole: list[Turn], vary: random.Random
) -> list[Turn]:
    for one in turns[-1].statements:
        if one.label in _SWAPPED and one.status != "ended-any" and vary.random() < _SWAP_SHARE:
            kind = (
                _NAMED
                if one.key.lower() in PEOPLE and _is_a_name(one.object)
                else (one.label, one.key.lower())
            )
            turns = _swapped(turns, one.object, vary.choice(values[kind]))
    for name in dict.fromkeys(one.subject for one in turns[-1].statements):
        if _is_a_name(name) and vary.random() < _RENAMED_SHARE:
            turns = _swapped(turns, name, vary.choice(values[_NAMED]))
    *before, turn = turns
    if vary.random() < _JOINED_SHARE:  # people run on, and change the subject
        more = vary.choice(whole)
        turn = _joined(more, turn) if not before and vary.random() < 0.5 else _joined(turn, more)
    if vary.random() < _MISTYPED_SHARE:
        turn = _mistyped(turn, vary)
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


def _is_of_nobody(turns: list[Turn]) -> bool:
    """Whether an exchange with an assistant has no one in it whom "she" could mean."""
    said = [one for turn in turns for one in turn.statements]
    words = {word for turn in turns for word in re.findall(r"[a-z]+", turn.text.lower())}
    return (
        [turn.speaker for turn in turns] == ["U", "A"]
        and all(one.subject == "me" and one.label not in ("has:", "lives_with") for one in said)
        and words.isdisjoint({*PEOPLE, "he", "she", "him", "her", "his", "mum", "mom", "dad"})
    )


def _leans_on_context(turn: Turn) -> bool:
    """Whether it says "he" or "she" of someone whom only an earlier turn names."""
    return bool(re.search(r"\b(s?hes?|her|his)\b", turn.text, re.IGNORECASE)) and any(
        _named(one) and not occurrences(_named(one), turn.text) for one in turn.statements
    )


def _with_other_context(
    turns: list[Turn], nobody: list[list[Turn]], vary: random.Random
) -> Iterator[list[Turn]]:
    """With nobody in sight, so that no stray word is taken for the subject; and with the name far back."""
    *before, turn = turns
    if vary.random() < _ORPHANED_SHARE:
        yield [*vary.choice(nobody), turn]
    if before and vary.random() < _FAR_SHARE:
        yield [_joined(before[0], vary.choice(nobody)[0]), *before[1:], turn]


def _is_a_name(subject: str) -> bool:
    return subject.isalpha() and subject.istitle()


def _joined(first: Turn, second: Turn) -> Turn:
    if any(occurrences(one.object, first.text) for one in second.statements):
        return first
    text = f"{first.text}{'' if first.text[-1] in '.!?' else '.'} {second.text}"
    return first._replace(text=text, statements=[*first.statements, *second.statements])


def _mistyped(turn: Turn, vary: random.Random) -> Turn:
    """With one letter dropped, or two in the wrong order."""
    places = [found.start() for found in re.finditer(r"(?<=[a-z]{2})[a-z](?=[a-z])", turn.text)]
    if not places:
        return turn
    at = vary.choice(places)
    text = turn.text[:at] + turn.text[at + 1] + vary.choice(["", turn.text[at]]) + turn.text[at + 2 :]
    return turn._replace(text=text) if _has_all(turn, text) else turn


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
        for speaker, text, said, _ in turns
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
