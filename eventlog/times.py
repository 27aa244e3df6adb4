"""Times. The log and the projections hold whole microseconds since 1970, in UTC."""

import contextlib
from datetime import UTC, date, datetime, timedelta, timezone

from mnemolog.eventlog.errors import InvalidInputError

TimeLike = datetime | date | str

NEVER = 2**63 - 1
LATEST = 253_402_300_799_999_999  # the end of the year 9999
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86_400 * 10**6
_MICROSECOND = timedelta(microseconds=1)
_MINUTE = timedelta(minutes=1)


def _read(value: object, name: str) -> datetime:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise InvalidInputError(
                f"{name} is not an ISO 8601 time such as 2025-03-01T19:00:00Z: {value!r:.60}"
            ) from None
    if not isinstance(value, date):
        raise InvalidInputError(f"{name} must be a datetime or ISO 8601 text, not {type(value).__name__}")
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day, tzinfo=UTC)


def to_micros(value: object, name: str) -> int:
    """Read a datetime, a date or ISO 8601 text. A time without a zone is UTC, on every machine."""
    moment = _read(value, name)
    try:
        moment = moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment.astimezone(UTC)
    except (OverflowError, ValueError):
        raise InvalidInputError(f"{name} is not a time within the years 1 to 9999 in UTC") from None
    return (moment - _EPOCH) // _MICROSECOND


def offset_minutes(value: object, name: str) -> int:
    """How far ahead of UTC a time was given, in whole minutes."""
    offset = _read(value, name).utcoffset()
    return int(offset / _MINUTE) if offset else 0


def optional_micros(value: object, name: str) -> int | None:
    return None if value is None else to_micros(value, name)


def end_micros(value: object, name: str) -> int:
    """As `to_micros`, for the included end of a range: a date, also as text, means that whole day."""
    micros = to_micros(value, name)
    return micros + _DAY - 1 if is_date(value) else micros


def optional_end_micros(value: object, name: str) -> int | None:
    return None if value is None else end_micros(value, name)


def is_date(value: object) -> bool:
    """Whether it is a date, or ISO 8601 text for one, with no time of day."""
    if not isinstance(value, str):
        return isinstance(value, date) and not isinstance(value, datetime)
    try:
        date.fromisoformat(value.strip())
    except ValueError:
        return False
    return True


def to_datetime(micros: int, offset_minutes: int | None = None) -> datetime:
    moment = _EPOCH + timedelta(0, 0, int(micros))
    if offset_minutes:
        with contextlib.suppress(OverflowError):  # within a day of the years 1 and 9999, only UTC may have it
            return moment.astimezone(timezone(offset_minutes * _MINUTE))
    return moment


def optional_datetime(micros: int | None) -> datetime | None:
    return None if micros is None or micros == NEVER else to_datetime(micros)


def duration_micros(duration: timedelta) -> int:
    return duration // _MICROSECOND
