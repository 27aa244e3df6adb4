"""Chats as lines of text: transcripts and messengers' logs."""

import re
from collections.abc import Iterator
from typing import Any

from mnemolog.ingest.blocks import Block, lines
from mnemolog.ingest.records import Reading, Record

_STAMP = r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4},?[ T]\d\d?:\d\d[\d:.+Z-]{0,16}(?:\s?[AaPp]\.?[Mm]\.?)?"
_SPEAKER = r"\**(?P<speaker>[^\s:*][^:*]{0,39}?)\**:\**(?:\s+|$)"
_STAMPED_TURN = re.compile(rf"\u200e?\[?(?P<at>{_STAMP})\]?(?: -)? (?:{_SPEAKER})?")
_TURN = re.compile(_SPEAKER)
_OPENING_ROLES = ("user", "human", "assistant", "system")
_ROLES = (*_OPENING_ROLES, "ai", "bot", "chatbot", "agent", "chatgpt", "gpt", "claude", "gemini")
_MAX_NAME_WORDS = 3


def recognises(reading: Reading) -> bool:
    line = reading.first_line()
    if stamped := _STAMPED_TURN.match(line):
        return stamped["speaker"] is not None or " - " in stamped[0]
    turn = _TURN.match(line)
    return turn is not None and turn["speaker"].lower() in _OPENING_ROLES


def records(reading: Reading) -> Iterator[Record]:
    """`Name: words`, perhaps after a time. A line that starts no turn belongs to the one before."""
    block, values = Block(reading), dict[str, Any]()
    stamped = None  # whether turns start with a time, as the first one shows
    for number, line in lines(reading):
        turn = _STAMPED_TURN.match(line) if stamped is not False else None
        if turn is None and not stamped and (turn := _TURN.match(line)):
            name = turn["speaker"]
            # Unless it was asked for, a chat is one of roles, and "Note:" in an answer starts no turn.
            is_name = (
                name[0].isalpha()
                and len(name.split()) <= _MAX_NAME_WORDS
                and reading.hints.format is not None
            )
            turn = turn if is_name or name.lower() in _ROLES else None
        if turn is not None:
            yield from block.end(values)
            values, stamped, line = turn.groupdict(), turn.re is _STAMPED_TURN, line[turn.end() :]
        block.add(number, line)
    yield from block.end(values)
