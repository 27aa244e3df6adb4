r"""The ways to read a text that may be escaped: JSON, source code, a URL, HTML, mail or terminal output.

Nothing says which of these a text is. `\u00e9` can only be an escape, and is always decoded. `\tom` may be a
tab or part of a path, so the text is read both ways. Every expression here takes linear time.
"""

import codecs
import html
import html.entities
from collections import deque
from collections.abc import Callable, Iterator
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from functools import partial

import regex

from mnemolog.projections.semantic.triples import INVISIBLE

Match = regex.Match[str]

MARKERS = "\\%&<=[\x1b"  # an ASCII text without any of these has one reading

_MAX_LAYERS = 6  # of different encodings; one that is applied to itself again counts once
_MAY_BE_ESCAPED = regex.compile(f"[{regex.escape(MARKERS)}]|{INVISIBLE.pattern}")
_WORD_JOINER = "\u2060"
_HEX = "[0-9A-Fa-f]"
_SLASHES = r"(?<!\\)\\++"  # each layer of JSON doubles them
_PERCENT = rf"%(?:25(?={_HEX}{{2}}))*+"
_AMPERSAND = "&(?:amp;)*"
_CONTROL = rf"(?:(?:\x1b|\^\[|{_SLASHES}(?:e|033))\[|\x9b)[0-?]*+"
_INLINE_TAG = (
    r"</?(?i:a|abbr|b|bdi|bdo|big|cite|code|del|em|font|i|ins|kbd|mark|s|small|span|strong|tt|u|wbr)"
    r"(?:\s[^<>]*+)?/?>"
)
_TAG = r"</?[A-Za-z][\w:\-]*+(?:\s[^<>]*+)?/?>|<!--[^<>]*+>"
_ENCODED_WORD = r"=\?[\w\-]{1,40}\?[BbQq]\?[!->@-~]{0,998}+\?="
_GAP = rf"(?:(?:{INVISIBLE.pattern})++|{_INLINE_TAG}|(?<=[^\n]{{60}})=\r?\n)"
_INSIDE_A_WORD = regex.compile(
    rf"(?<=[\p{{Ll}}\p{{Lu}}]){_GAP}(?=\p{{Ll}})|(?<=\p{{Lu}}){_GAP}(?=\p{{Lu}}(?!\p{{Ll}}))"
)


def readings(text: str) -> Iterator[str]:
    """The text without what can only be an escape, and then without each thing that may be one."""
    if not _MAY_BE_ESCAPED.search(text):
        yield text
        return
    recent: deque[str] = deque(maxlen=4)
    for reading in _stages(text):
        if reading not in recent:
            recent.append(reading)
            yield reading


def unescaped(text: str) -> str:
    """With all that can only be an escape decoded."""
    for _ in range(_MAX_LAYERS):
        before = text
        for decode in _CERTAIN:
            text = decode(text)
        if text == before:
            break
    return text


def _stages(text: str) -> Iterator[str]:
    for _ in range(_MAX_LAYERS):
        text = before = unescaped(text)
        yield from _displayed(text)
        for decode in _POSSIBLE:
            if (decoded := decode(text)) != text:
                yield from _displayed(text := unescaped(decoded))
        if text == before:
            return


def _displayed(text: str) -> Iterator[str]:
    """With its tags and without. What takes no room may part two words, unless it is plainly inside one."""
    dropped = "".join(gap for gap in _INSIDE_A_WORD.findall(text) if "=" in gap and "<" in gap)
    text = _INSIDE_A_WORD.sub("", text)
    joined = INVISIBLE.sub("", text)
    yield joined
    yield _without_tags(" ", _without_inline_tags("", joined))
    yield _without_tags(" ", spaced := INVISIBLE.sub(" ", text))
    yield spaced
    if dropped:  # a tag's attributes are content too
        yield INVISIBLE.sub("", dropped)


def _text_of(data: bytes) -> str:
    """Escaped bytes do not name their character set. Those that are not UTF-8 are mostly Windows-1252."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _code_units(match: Match) -> str:
    return bytes.fromhex("".join(match.captures(1))).decode("utf-16-be", "replace")


def _code_point(match: Match) -> str:
    return chr(point) if (point := int(match[1], 16)) <= 0x10FFFF else match[0]


def _hex_bytes(match: Match) -> str:
    return _text_of(bytes.fromhex("".join(match.captures(1))))


def _python_escapes(match: Match) -> str:
    try:
        return codecs.decode("\\" + match[1], "unicode_escape")
    except UnicodeDecodeError:  # no character has this name
        return match[0]


def _octal_bytes(match: Match) -> str:
    return _text_of(bytes(int(digits, 8) for digits in match.captures(1)))


def _entity(match: Match) -> str:
    known = match[1].startswith("#") or match[1] in html.entities.html5
    return html.unescape("&" + match[1]) if known else match[0]


def _mail_header(match: Match) -> str:
    try:
        return str(make_header(decode_header(" ".join(match.captures(1)))))
    except (HeaderParseError, LookupError, ValueError):  # it only looks like one
        return match[0]


def _quoted_line_ends(text: str) -> str:
    r"""Between quotes, "\nAna" is a new line and not "Nana"."""
    return _before_a_capital(text) if '"' in text or "'" in text else text


def _replacing(pattern: str, replacement: str | Callable[[Match], str]) -> Callable[[str], str]:
    return partial(regex.compile(pattern).sub, replacement)


_without_tags = regex.compile(_TAG).sub
_without_inline_tags = regex.compile(_INLINE_TAG).sub
_before_a_capital = _replacing(rf"(?:{_SLASHES}[nrt])(?=\p{{Lu}})", "\n")

_CERTAIN = (
    _replacing(
        r"=(?<=[^\n]{60}=)(?<=[\\%&=]#?\w{0,9}=)\r?\n", ""
    ),  # mail breaks a long line inside an escape
    _replacing(rf"(?:(?:{_SLASHES}|%)u({_HEX}{{4}}))++", _code_units),
    _replacing(rf"{_SLASHES}(?|U(00{_HEX}{{6}})|[ux]\{{({_HEX}{{1,6}})\}})", _code_point),
    _replacing(rf"(?:{_SLASHES}x({_HEX}{{2}}))++", _hex_bytes),
    _replacing(rf"{_SLASHES}(N\{{[A-Za-z0-9 \-]{{1,90}}\}})", _python_escapes),
    _quoted_line_ends,
    _replacing(rf"(?:({_ENCODED_WORD})(?:\s++(?={_ENCODED_WORD}))?){{1,20}}", _mail_header),
    *(
        _replacing(rf"{mark}(?P<byte>[C-Fc-f]{_HEX})(?:{mark}(?P<byte>[89ABab]{_HEX})){{1,3}}", _hex_bytes)
        for mark in (_PERCENT, "=")
    ),
    _replacing(rf"{_AMPERSAND}(#[0-9]{{1,8}};|#[Xx]{_HEX}{{1,8}};|[A-Za-z][A-Za-z0-9]{{1,31}};)", _entity),
    _replacing(rf"{_CONTROL}[mK]|\x1b\(B", _WORD_JOINER),  # colours take no room
    _replacing(rf"{_CONTROL}[@-~]", " "),  # the cursor moves
)
# Each may spoil what it misreads, as in "user=ADA", so the least likely come last.
_POSSIBLE = (
    _replacing(r"=\r?\n", ""),
    _replacing(rf"(?:{_PERCENT}({_HEX}{{2}}))++", _hex_bytes),
    _replacing(r"&#?[A-Za-z0-9]{1,32};?", lambda match: html.unescape(match[0])),
    _replacing(rf"{_SLASHES}([^\w\\])", r"\1"),
    _replacing(rf"(?:{_SLASHES}([0-3][0-7]{{2}}))++", _octal_bytes),
    _replacing(rf"{_SLASHES}([nrt])", _python_escapes),
    _replacing(rf"{_SLASHES}[0abfv]", " "),
    _replacing(r"\[[0-9;]{1,40}m", _WORD_JOINER),  # a colour whose escape character was dropped
    _replacing(r"(?:=([0-9A-F]{2}))++", _hex_bytes),
)
