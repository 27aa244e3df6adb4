"""SubRip and WebVTT. Cues are cut to fit a screen, so those of one sentence are joined again."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from mnemolog.ingest import blocks
from mnemolog.ingest.records import Reading, Record

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3})\d*)?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_ASIDE = re.compile(r"WEBVTT|(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_NAMED = re.compile(r"((?:[^\W\d_][\w.'’-]* ){1,3}[^\W\d_][\w.'’-]*): ")  # as Zoom writes a speaker
_WORD_TIME = re.compile(r"<\d[\d:.]+>")
_MARKUP = re.compile(
    r"</?(?:[biuvc]|font|ruby|rt|lang|span)(?:[.\s][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{1,30};")
_SENTENCE_END = re.compile(r"""[.!?。！？♪]["'”’)\]]*$""")
_JOINED_CHARS = 400
_JOINED_WITHIN_SECONDS = 3


class _Cue(NamedTuple):
    line: int
    start: float
    end: float
    text: str = ""
    speaker: str | None = None


def recognises(reading: Reading) -> bool:
    first = reading.first_line().strip()
    if first.isdigit():
        return any(map(_TIMING.match, reading.source.peek(2)))
    return first.startswith("WEBVTT") or bool(_TIMING.match(first))


def records(reading: Reading) -> Iterator[Record]:
    held: _Cue | None = None
    for cue in _spoken(reading):
        if held is not None and _goes_on(held, cue):
            held = held._replace(end=cue.end, text=f"{held.text} {cue.text}")
            continue
        if held is not None:
            yield _record(held)
        held = cue
    if held is not None:
        yield _record(held)


def _record(cue: _Cue) -> Record:
    return Record(f"line {cue.line}", {"text": cue.text, "speaker": cue.speaker, "start_seconds": cue.start})


def _goes_on(held: _Cue, cue: _Cue) -> bool:
    return (
        cue.speaker == held.speaker
        and len(held.text) < _JOINED_CHARS
        and cue.start - held.end <= _JOINED_WITHIN_SECONDS
        and not _SENTENCE_END.search(held.text[-8:])
        and (cue.text[0].islower() or held.text.endswith(","))
    )


def _spoken(reading: Reading) -> Iterator[_Cue]:
    """Each voice's words in each cue, without markup."""
    rolls, last = False, ""
    for cue in _cues(reading):
        # Automatic captions time each word, and show the line before again above each new one.
        rolls = rolls or bool(_WORD_TIME.search(cue.text))
        pieces, has_words = [None, *_VOICE.split(cue.text)], False
        for voice, marked in zip(pieces[::2], pieces[1::2], strict=True):
            plain = _ENTITY.sub(lambda found: html.unescape(found[0]), _MARKUP.sub("", marked or ""))
            if not (lines := [line.strip() for line in plain.split("\n") if line.strip()]):
                continue
            has_words, repeats, last = True, rolls and lines[0] == last, lines[-1]
            text = " ".join(" ".join(lines[repeats:]).split())
            if voice is None and (named := _NAMED.match(text[:100])) and named[1].istitle():
                voice, text = named[1], text[named.end() :]
            if text:
                yield cue._replace(text=text, speaker=voice)
        if not has_words:
            reading.left_out["empty cue"] += 1


def _cues(reading: Reading) -> Iterator[_Cue]:
    """A timing line opens a cue. Blank lines are often missing or doubled, so they are not relied on."""
    cue: _Cue | None = None
    block, is_vtt, in_aside = blocks.Block(reading), False, False

    def ended() -> Iterator[_Cue]:
        text = "".join(record.values["text"] for record in block.end({}))
        if cue is not None:
            yield cue._replace(text=text)
        elif text:
            reading.bad(1, "it has text before any timing such as 00:00:01,000 --> 00:00:03,000")

    for number, written in blocks.lines(reading):
        line = blocks.uncoloured(written)
        if timing := _TIMING.match(line):
            above = block.lines
            if above and (above[-1].strip().isdigit() or (is_vtt and (above[-2:-1] == [""] or cue is None))):
                above.pop()  # the cue's number or name
            yield from ended()
            cue, in_aside = (
                _Cue(number, _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])),
                False,
            )
        elif in_aside:
            in_aside = bool(line)
        elif _ASIDE.match(line) and (is_vtt or line.startswith("WEBVTT")) and _is_between(block, cue, number):
            is_vtt = in_aside = True
        elif "-->" in line and line.lstrip()[0] in "-0123456789":
            reading.bad(number, f"{line!r:.60} is not a timing such as 00:00:01,000 --> 00:00:03,000")
        elif line or block.lines[-1:] != [""]:
            block.add(number, line)
    yield from ended()


def _is_between(block: blocks.Block, cue: _Cue | None, number: int) -> bool:
    return not block.lines[-1] if block.lines else cue is None or number > cue.line + 1


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction or 0}")
