"""The time at the start of a chat's line, as phones write it in each locale."""

import functools
import re
from difflib import SequenceMatcher
from typing import NamedTuple

# Each word for a part of the day, by the first of the twelve hours that it can mean. They are CLDR's.
_WORDS = {
    0: "am|vorm|morgens|vormittags|nachts|da manhã|da madrugada|de la mañana|de la madrugada"
    "|fm|ap|dop|de|дп|öö|πμ|pg|sa|pagi|ص|قظ|上午|凌晨|清晨|早上|午前|오전|새벽|सुबह",
    10: "mittags|del mediodía|meio-dia|siang|中午",
    12: "pm|nachm|nachmittags|da tarde|de la tarde|em|ip|odp|du|пп|ös|μμ|ptg|ch"
    "|sore|م|بظ|下午|午後|오후|दोपहर|शाम",
    16: "abends|da noite|de la noche|malam|晚上|傍晚|저녁|밤|रात",
}
_FIRST_HOURS = {word.replace(" ", ""): hour for hour, words in _WORDS.items() for word in words.split("|")}
_KOREAN = ("오전", "오후", "새벽", "저녁", "밤")
DIRECTION_MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
_S = rf"[ \xa0\u2009\u202f{DIRECTION_MARKS}]"
_M = f"[{DIRECTION_MARKS}]?"
_NOT_LETTERS = re.compile(rf"{_S}|\.")
_PERIOD = "|".join(rf"\.?{_S}?".join(word) + r"\.?" for word in sorted(_FIRST_HOURS, key=len, reverse=True))
_DATE = (
    rf"(?P<first>\d{{1,4}}){_M}(?P<mark>[/.-]) ?(?P<second>\d\d?){_M}[/.-] ?"
    rf"(?P<third>\d{{1,4}})\.?(?:{_S}(?:г\.|BE))?"
)
_CLOCK = (
    rf"(?:(?P<before>{_PERIOD}){_S}?)?(?P<hour>\d\d?)(?:[:.]|{_S}h{_S})(?P<minute>\d\d)"
    rf"(?:(?:[:.]|{_S}min{_S})(?P<seconds>\d\d)(?:{_S}s\b)?(?P<fraction>[.,]\d{{1,9}})?)?"
    rf"(?P<zone>Z|[+-]\d\d(?::?\d\d)?)?(?:{_S}(?:ч\.|น\.|Uhr))?(?:{_S}{{0,2}}(?P<after>{_PERIOD})(?![\w:]))?"
)
_BETWEEN = rf"(?:[,،]?{_S}{{1,3}}(?:(?:klo|kl\.|à|às|um|at){_S})?|[,T])"
_END = rf"(?:(?P<bracket>{_M}\])(?:{_S}{{1,3}}[-–—](?= ))?|(?P<dash>{_S}{{1,3}}[-–—]))?(?:{_S}|$)"
_HAS_DIGIT = re.compile(r".{0,24}\d")
_DIGIT = re.compile(r"\d")
_ALIKE = 0.85  # a date alone, as in a list of birthdays, comes to 0.8 at most
THAI_YEARS = range(2500, 2700)
SHORT_THAI_YEARS = range(52, 80)  # WhatsApp came in 2552
_THAI_LEAD_YEARS = 543


class Stamp(NamedTuple):
    written: str
    style: str  # "bracket" as on iOS, "dash" as on Android, "copied" from the app's window, or "bare"
    date: tuple[str, str, str]  # in the order written
    mark: str  # between those
    clock: str  # of 24 hours
    end: int  # in the line

    def spelled(self, is_year_last: bool) -> str:
        """In a form that `dates` reads. That decides between day and month, over the whole file."""
        first, second, third = self.date
        if is_year_last and len(first) <= 2 and len(third) == 2:
            third = f"20{third}"
        return f"{self.mark.join((first, second, third))} {self.clock}"

    def has_year_in(self, years: range) -> bool:
        return int(self.date[0]) in years or int(self.date[2]) in years

    def gregorian(self, may_be_short: bool) -> "Stamp":
        """With a year of Thailand's Buddhist era converted."""
        first, second, third = self.date
        return self._replace(date=(_gregorian(first, may_be_short), second, _gregorian(third, may_be_short)))

    def resembles(self, text: str) -> bool:
        """Whether the text is a time in this form, but for a character or two."""
        shapes = (_DIGIT.sub("0", one) for one in (self.written, text))
        return SequenceMatcher(None, next(shapes), next(shapes)).ratio() >= _ALIKE

    def shares_date_form(self, line: str) -> bool:
        """Whether the line starts with a date in this form, and the comma after it."""
        date, comma, _ = _DIGIT.sub("0", self.written).partition(",")
        return bool(comma) and _DIGIT.sub("0", line[:40]).lstrip("[").startswith(date + comma)


def _gregorian(part: str, may_be_short: bool) -> str:
    year = int(part) + 2500 * (may_be_short and int(part) in SHORT_THAI_YEARS)
    return str(year - _THAI_LEAD_YEARS) if year in THAI_YEARS else part


@functools.cache
def _stamps() -> list[re.Pattern[str]]:
    """They take a tenth of a second each to compile."""
    orders = _DATE + _BETWEEN + _CLOCK, _CLOCK + _BETWEEN + _DATE  # the second is of copied messages
    return [re.compile(rf"{_S}{{0,3}}\[?{_M}(?P<stamp>{order}){_END}", re.IGNORECASE) for order in orders]


def read(line: str) -> Stamp | None:
    if not _HAS_DIGIT.match(line) or not (found := _stamps()[0].match(line) or _stamps()[1].match(line)):
        return None
    hour, word = int(found["hour"]), _NOT_LETTERS.sub("", found["before"] or found["after"] or "").lower()
    if word and hour <= 12:
        if (start := _FIRST_HOURS.get(word)) is None:
            return None
        hour = (start + (hour - start) % 12) % 24
    clock = f"{hour:02}:{int(found['minute']):02}:{int(found['seconds'] or 0):02}"
    clock += (found["fraction"] or "") + (found["zone"] or "")
    first, second, third = (
        str(int(part)).zfill(len(part)) for part in found.group("first", "second", "third")
    )
    if word in _KOREAN and len(first) == 2 and found["mark"] == ".":
        first = f"20{first}"
    style = "bracket" if found["bracket"] else "dash" if found["dash"] else "bare"
    style = "copied" if found.re is _stamps()[1] else style
    return Stamp(found["stamp"], style, (first, second, third), found["mark"], clock, found.end())


class YearFinder:
    """Tells where a year of two digits stands. From one message to the next, it changes less than the day."""

    def __init__(self) -> None:
        self._last: Stamp | None = None
        self._lead = 0  # how much more often the first number has changed than the third
        self._is_possible = True

    def add(self, stamp: Stamp) -> None:
        first, _, third = stamp.date
        if self._last is not None:
            self._lead += (first != self._last.date[0]) - (third != self._last.date[2])
        if len(third) <= 2 and len(first) <= 2 and not 9 <= int(third) < 69:  # WhatsApp came in 2009
            self._is_possible = False
        self._last = stamp

    @property
    def is_year_last(self) -> bool:
        return self._is_possible and self._lead >= 0
