"""Chats as lines of text: WhatsApp's exports, logs with a time on each turn, and transcripts of roles."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple

from mnemolog.ingest import chat_times, chats, whatsapp
from mnemolog.ingest.blocks import FENCE, Block, lines, uncoloured
from mnemolog.ingest.chat_times import Stamp
from mnemolog.ingest.records import LINES_LOOKED_AT, Conversation, Reading, Record, Spool

_TURN = re.compile(r"\**(?P<speaker>[^\s:*][^:*]{0,39}?)\**:\**(?:\s+|$)")
_SENDER = re.compile(r"(?:\*\*)?(?P<speaker>[^:：]{1,100}?)(?:\*\*)?(?::(?:\*\*)?(?:\s+|$)|：)")
_OPENING_ROLES = ("user", "human", "assistant", "system")
_ROLES = (*_OPENING_ROLES, "ai", "bot", "chatbot", "agent", "chatgpt", "gpt", "claude", "gemini")
_MAX_NAME_WORDS = 3
_TURNS_AFTER_A_TITLE = 3
_HIJRI_YEARS = range(1300, 1500)  # Persian or Islamic
_THAI = re.compile("[\u0e01-\u0e5b]")
_DOUBTS_NAMED = 10
# Whatever stands where a time should, and the dash or the bracket after it.
_BEFORE_A_SENDER = re.compile(r"\u200e?\[?(?P<stamp>.{0,45}?)(?:\s[-–—]|\])\s")
_DATED = re.compile(r".{0,24}?\d[/.-] ?\d\d?[/.-] ?\d")
# A clock and then a name, in whatever layout.
_LIKE_A_TURN = re.compile(
    r".{0,40}?\d(?:[:.]|\sh\s)\d\d\b(?:[^:]{0,60}[^\W\d][^:]{0,30}: |.{0,12}<\S{1,30}> |\t[^\t]{1,40}\t)"
)


class _Turn(NamedTuple):
    stamp: Stamp
    speaker: str | None  # None for a notice
    has_attachment: bool


def recognises(reading: Reading) -> bool:
    first = uncoloured(reading.first_line())
    if opening := _stamped(first):
        if opening[0].speaker is not None or opening[0].stamp.style == "dash":
            return True
    elif (turn := _TURN.match(first)) and turn["speaker"].lower() in _OPENING_ROLES:
        return True
    ahead = _ahead(reading)
    spoken = sum(bool((found := _stamped(line)) and found[0].speaker) for line in ahead)
    if opening:
        return spoken > 0 or whatsapp.shows_in(first)
    return spoken >= _TURNS_AFTER_A_TITLE or 0 < len(ahead) <= 2 * spoken


def is_like_a_turn(line: str) -> bool:
    turn = _TURN.match(line)
    return bool(turn and _is_name(turn["speaker"]) and "," not in turn["speaker"]) or bool(_stamped(line))


def warn_if_like_one(reading: Reading) -> None:
    """For a file that is about to be read as prose."""
    ahead = _ahead(reading)
    names = Counter(
        turn["speaker"] for line in ahead if (turn := _TURN.match(line)) and _is_name(turn["speaker"])
    )
    recurring = [count for count in names.values() if count > 1]
    named = sum(recurring) if len(names) > 1 else 0
    timed = sum(bool(_LIKE_A_TURN.match(line)) for line in ahead)
    if ahead and (2 * max(named, timed) >= len(ahead) or (len(recurring) > 1 and 3 * named >= len(ahead))):
        reading.warn(
            "chat",
            1,
            f"it looks like a chat, but is read as {reading.format}, without speakers or times; "
            "--format chat reads lines such as 'Ida: words' or '25/03/2025, 12:05 - Ida: words'",
        )


def _ahead(reading: Reading) -> list[str]:
    return [uncoloured(line) for line in reading.source.peek(LINES_LOOKED_AT) if not line.isspace()]


def _lines(reading: Reading) -> Iterator[tuple[int, str]]:
    """Without a terminal's colours, or a fence round the whole chat."""
    is_fenced = any(map(FENCE.fullmatch, _ahead(reading)[:1]))
    numbered = ((number, uncoloured(line)) for number, line in lines(reading))
    if not is_fenced:
        yield from numbered
        return
    next(pair for pair in numbered if FENCE.fullmatch(pair[1]))
    closing = None  # until more text follows it
    for number, line in numbered:
        if closing and line:
            yield closing
            closing = None
        if line == "```":
            closing = number, line
        elif not closing:
            yield number, line


def records(reading: Reading) -> Iterator[Record]:
    """`Name: words`, perhaps after a time. A line that starts no turn belongs to the one before."""
    block, rest = Block(reading), _lines(reading)
    values: dict[str, Any] = {}
    is_timed = _has_times(reading)
    for number, line in rest:
        if not values and _stamped(line):
            yield from block.end(values)
            yield from _timed(reading, chain([(number, line)], rest))
            return
        # Unless it was asked for, a chat is one of roles, and "Note:" in an answer starts no turn.
        if not is_timed and (turn := _TURN.match(line)):
            name = turn["speaker"]
            if name.lower() in _ROLES or (_is_name(name) and reading.hints.format is not None):
                yield from block.end(values)
                values, line = {"speaker": name}, line[turn.end() :]
        if not values and _is_dated(line):
            _doubt(reading, number, "it looks like a message whose time cannot be read, and has no speaker")
        block.add(number, line)
    yield from block.end(values)


def _has_times(reading: Reading) -> bool:
    """Whether lines such as "Group: Allotment" are only a title above turns with times."""
    if (turn := _TURN.match(uncoloured(reading.first_line()))) and turn["speaker"].lower() in _ROLES:
        return False
    return any(map(_stamped, _ahead(reading)))


def _is_name(text: str) -> bool:
    return text[0].isalpha() and len(text.split()) <= _MAX_NAME_WORDS


def _stamped(line: str) -> tuple[_Turn, str] | None:
    """The turn that a line starts, and its first words."""
    if (stamp := chat_times.read(line)) is None:
        return None
    return _after(stamp, line)


def _after(stamp: Stamp, line: str) -> tuple[_Turn, str] | None:
    rest, speaker = line[stamp.end :], None
    if sender := _SENDER.match(rest):
        name = whatsapp.unmarked(sender["speaker"]).removeprefix("~").strip()
        if stamp.style == "bare" and re.search(r"\s[-–—]\s", name):
            return None  # the word before the dash belongs to the clock, and is not known
        # In 'Ida named the group "Re: boats"', the colon is within the quotes.
        if name.count('"') % 2 == 0 and sum(map(name.count, "“”„«»")) % 2 == 0:
            rest, speaker = rest[sender.end() :], name or sender["speaker"]
    return _Turn(stamp, speaker, line.startswith("\u200e[")), rest


def _timed(reading: Reading, numbered: Iterable[tuple[int, str]]) -> Iterator[Record]:
    """All turns wait in a spool: only the whole file tells where its year stands, and what is a notice."""
    turns: Spool[tuple[_Turn, str, str]] = Spool()
    years, spoken, has_thai = chat_times.YearFinder(), 0, False
    is_marked = whatsapp.shows_in(PurePath(reading.source.name).name)
    for turn, place, text in _turns(reading, numbered):
        turns.append((turn, place, text))
        years.add(turn.stamp)
        spoken += turn.speaker is not None
        has_thai = has_thai or bool(_THAI.search(f"{turn.speaker}{text}"))
        is_marked = is_marked or (whatsapp.shows_in(text) and (turn.speaker is None or text[0] == "\u200e"))
    is_chat = is_marked or 2 * spoken >= len(turns)  # and not a diary, whose lines have no speaker
    hints, around = reading.hints, Conversation(name=_session(reading))
    for turn, place, text in turns:
        is_apps = is_chat and turn.stamp.style != "bare" and not hints.time_format
        stamp = turn.stamp if hints.time_format else turn.stamp.gregorian(is_apps and (is_marked or has_thai))
        if stamp.has_year_in(_HIJRI_YEARS) or stamp.has_year_in(chat_times.THAI_YEARS):
            reading.bad(place, f"the year of {stamp.written!r} is not of the Gregorian calendar")
            continue
        if is_apps and stamp.has_year_in(chat_times.SHORT_THAI_YEARS):
            cause = f"the year of {stamp.written!r} may be a Thai one; write it with four digits"
            reading.bad(place, f"{cause}, or if it is Gregorian give --time-format")
            continue
        if stamp.style != "bare":
            is_notice = turn.speaker is None or (
                stamp.style == "bracket" and not turn.has_attachment and whatsapp.is_notice(text)
            )
            if is_chat and is_notice:
                reading.left_out[chats.NOTICE] += 1
                if not (text := text.partition("\n")[2]):  # a notice has one line
                    continue
            text = whatsapp.words(text, turn.has_attachment)
        is_year_last = hints.date_order is None and stamp.style != "bare" and years.is_year_last
        at = stamp.written if hints.time_format else stamp.spelled(is_year_last)
        yield from chats.said(
            reading, Record(place, {"at": at, "speaker": turn.speaker, "text": text}, around), text
        )


def _turns(reading: Reading, numbered: Iterable[tuple[int, str]]) -> Iterator[tuple[_Turn, str, str]]:
    """Each with its place and its text. The first line starts one, and sets the style of the others."""
    block, start = Block(reading), 0
    turn: _Turn | None = None
    speakers: set[str | None] = set()

    def ended(last: _Turn) -> tuple[_Turn, str, str]:
        return last, f"line {start}", "".join(record.values["text"] for record in block.end({}))

    for number, line in numbered:
        found = _stamped(line)
        if not found and turn is not None and (found := _damaged(line, turn.stamp)):
            _doubt(reading, number, "its time cannot be read, so it gets that of the message before it")
        if found and (turn is None or found[0].stamp.style == turn.stamp.style):
            if turn is not None:
                yield ended(turn)
            (turn, line), start = found, number
            speakers.add(turn.speaker)
        elif turn and (_is_dated(line) or turn.stamp.shares_date_form(line) or _names_one_of(line, speakers)):
            cause = "it looks like a message with another form of time, and is joined to the text before it"
            _doubt(reading, number, cause)
        block.add(number, line)
    if turn is not None:
        yield ended(turn)


def _loosely(line: str) -> tuple[re.Match[str], str] | None:
    """What stands in a time's place, whether or not it is one, and the speaker after it."""
    start = _BEFORE_A_SENDER.match(line)
    if start and (sender := _SENDER.match(line, start.end())):
        return start, sender["speaker"]
    return None


def _damaged(line: str, last: Stamp) -> tuple[_Turn, str] | None:
    """A turn whose time is nearly in the form of the last one's, which stands in for it."""
    if (found := _loosely(line)) and last.resembles(found[0]["stamp"]):
        return _after(last._replace(end=found[0].end()), line)
    return None


def _names_one_of(line: str, speakers: set[str | None]) -> bool:
    return (found := _loosely(line)) is not None and found[1] in speakers


def _is_dated(line: str) -> bool:
    plain = whatsapp.unmarked(line[:200])
    if found := _loosely(plain):
        stamp = found[0]["stamp"]
        return bool(_DATED.match(plain) or _LIKE_A_TURN.match(plain)) and _has_date_and_clock(stamp)
    return bool(_DATED.match(plain) and _LIKE_A_TURN.match(plain))


def _has_date_and_clock(text: str) -> bool:
    return len(re.findall(r"\d+", text)) >= 4


def _doubt(reading: Reading, number: int, cause: str) -> None:
    if len(reading.warnings) < _DOUBTS_NAMED:
        reading.warn(f"line {number}", number, cause)
    else:
        reading.warn("chat", number, f"{cause}; further such lines are not named")


def _session(reading: Reading) -> str | None:
    """iOS names every chat `_chat.txt`, and its archive after the chat."""
    if reading.folder is None:
        return None
    stem = PurePath(reading.source.name).stem
    return reading.folder.name.removesuffix(".zip") or stem if stem == "_chat" else stem
