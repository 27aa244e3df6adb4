"""Times as files spell them. A spelling that can mean two times is never guessed at."""

import contextlib
import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest.records import Hints

ORDERS = ("dmy", "mdy", "ymd")
UNITS = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9, "excel": 86_400.0}
ABSENT = frozenset(["", "-", "n/a", "na", "#n/a", "nan", "nat", "null", "none"])

_MAX_CHARS = 80
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = date(1899, 12, 30)
# From 1979 to 2100, a count's size tells its unit, and it cannot be mistaken for 202503011900.
_PLAUSIBLE_SECONDS = 3e8, 4.1e9
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
# Those that mean one thing the world over. CST, IST and BST do not.
_ZONE_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e\+?\d+)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(?:Z|[+-][\d:]+)?)?|\d{8}T\d{4,6}Z?")
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat |(?<![\d:]))(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?: ?(?!on\b|{'|'.join(month[:3] for month in _MONTHS)})(?P<zone>[a-z]{{1,4}})\b)?"
    rf"(?: ?{_OFFSET}(?![\d-]))?(?: \(.*\))?"
)
_WEEKDAY = re.compile(
    r"\b(?:mon|tue|tues|wed|wednes|thu|thur|thurs|fri|sat|satur|sun)(?:day)?\b\.?|\b(?:on|of)\b"
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([/.-]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_NAMED_DATES = [
    re.compile(pattern.replace("_", "[ ,./-]+").replace("DAY", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"))
    for pattern in (
        r"DAY_(?P<month>[a-z]{3,9})_(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})_DAY_(?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})_(?P<month>[a-z]{3,9})_DAY",
    )
]

Readings = dict[str, datetime]  # by the order of day, month and year that each assumes


def zone_named(name: str) -> tzinfo:
    with contextlib.suppress(ValueError, LookupError, OSError):
        if offset := re.fullmatch(rf"(?:UTC|GMT)?{_OFFSET}", name):
            return _offset(offset)
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    raise InvalidInputError(f"unknown --timezone {name!r:.60}; give one like Europe/Oslo or +05:30")


def read(value: object, hints: Hints) -> datetime | Readings:
    """The time; or for a date such as 03/04/2025, the time in each order in which it is one."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InvalidInputError(f"the time must be text or a number, not {type(value).__name__}")
    text = str(value).strip()
    try:
        if len(text) <= _MAX_CHARS and (found := _read(text, hints)):
            return found
    except InvalidInputError:
        raise
    except re.error:  # strptime makes a named group of each field
        raise InvalidInputError(f"--time-format {hints.time_format!r:.60} has a field twice") from None
    except (ValueError, OverflowError):
        pass
    if hints.time_format is not None:
        raise InvalidInputError(f"the time {text!r:.60} does not fit --time-format {hints.time_format!r}")
    raise InvalidInputError(
        f"{text!r:.60} is not a date that can be read; give a pattern such as --time-format '%d %m %Y', "
        "or leave the column to the metadata with --keep"
    )


def _read(text: str, hints: Hints) -> datetime | Readings | None:
    if hints.time_format is not None and hints.time_format not in UNITS:
        return _zoned(datetime.strptime(text, hints.time_format), hints)  # noqa: DTZ007
    if _ISO.fullmatch(text):
        return _zoned(datetime.fromisoformat(text), hints)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if _NUMBER.fullmatch(text):
        return _counted(text, hints)
    clock = _CLOCK.search(text)
    day = _WEEKDAY.sub(" ", text if clock is None else f"{text[: clock.start()]} {text[clock.end() :]}")
    days = _days(" ".join(day.split()).strip(" ,-"), hints)
    if isinstance(days, date):
        return _moment(days, clock, hints)
    return {order: _moment(one, clock, hints) for order, one in days.items()}


def _counted(text: str, hints: Hints) -> datetime:
    number, unit = float(text.replace(",", ".")), hints.time_format
    if unit is None:
        if re.fullmatch(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?", text):
            return _zoned(datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}"), hints)
        low, high = _PLAUSIBLE_SECONDS
        fitting = (
            name for name, seconds in UNITS.items() if name != "excel" and low <= number * seconds <= high
        )
        if (unit := next(fitting, None)) is None:
            raise InvalidInputError(
                f"the time {text} could count several things; give --time-format excel for a spreadsheet's "
                "days, or seconds or milliseconds since 1970, or leave the column to the metadata with --keep"
            )
    if unit == "excel":
        start = datetime.combine(_EXCEL_EPOCH, time(), hints.zone)
        return start + timedelta(seconds=round(number * UNITS[unit]))
    if text.isdigit():  # a float cannot hold nanoseconds since 1970
        elapsed = timedelta(microseconds=int(text) * round(UNITS[unit] * 1e9) // 1000)
    else:
        elapsed = timedelta(seconds=number * UNITS[unit])
    return (_EPOCH + elapsed).astimezone(hints.zone)


def _days(text: str, hints: Hints) -> date | dict[str, date]:
    if match := _EAST_ASIAN_DATE.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _NUMERIC_DATE.fullmatch(text):
        first, mark, second, third = match.groups()
        if len(first) == 4:
            return date(int(first), int(second), int(third))
        found = {}
        # Where dates are written with points, the day comes first.
        for order in ("dmy",) if mark == "." and hints.date_order is None else ORDERS:
            parts = dict(zip(order, (first, second, third), strict=True))
            with contextlib.suppress(ValueError):
                found[order] = date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
        return found
    for pattern in _NAMED_DATES:
        if match := pattern.fullmatch(text):
            for number, month in enumerate(_MONTHS, 1):
                if month.startswith(match["month"]):
                    return date(_year(match["year"]), number, int(match["day"]))
    return {}


def _year(text: str) -> int:
    """Two digits are a year from 1969 to 2068, as in POSIX."""
    if len(text) not in (2, 4):
        raise ValueError(text)
    return int(text) + (0 if len(text) == 4 else 1900 if int(text) >= 69 else 2000)


def _moment(day: date, clock: re.Match[str] | None, hints: Hints) -> datetime:
    if clock is None:
        return datetime.combine(day, time(), hints.zone)
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (clock["half"] == "p")
    micros = int((clock["fraction"] or "").ljust(6, "0")[:6])
    local = datetime.combine(day, time(hour, minute, second, micros), hints.zone)
    if clock["sign"]:
        return local.replace(tzinfo=_offset(clock))
    if (name := clock["zone"]) is None:
        return local
    for candidate in local, local.replace(fold=1):
        if name == (candidate.tzname() or "").lower():
            return candidate
    if name not in _ZONE_HOURS:
        raise InvalidInputError(
            f"the zone {name.upper()} is unknown or means several; name it, as in --timezone Asia/Kolkata"
        )
    return local.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[name])))


def _offset(match: re.Match[str]) -> tzinfo:
    length = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
    return timezone(-length if match["sign"] == "-" else length)


def _zoned(moment: datetime, hints: Hints) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=hints.zone)
