"""A table's cells as the numbers and truth values that they spell, so that filters can compare them."""

import math
import re

_MAX_DIGITS = 15  # more than a float holds: a card or an account number
_MISSING = ("NaN", "NULL", "n/a", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")
_WORDS = {"true": True, "false": False, **dict.fromkeys(map(str.lower, _MISSING))}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，", "0123456789.,")
_WHOLE = re.compile(rf"0|[1-9][0-9]{{0,{_MAX_DIGITS - 1}}}")  # the usual case, which reads one way only
_PATTERNS = {
    point: re.compile(
        rf"(-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}\xa0\u202f']\d{{3}})+))(?:[{point}](\d+))?([eE][+-]\d{{1,3}})?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}


class AmbiguousNumberError(Exception):
    """1,234 is a thousand in one country and a little over one in another."""


def cell_value(cell: str, decimal: str | None, comma_separated: bool) -> object:
    """What does not read back as written, such as 007, stays text. A missing value is None."""
    if len(cell) > 2 * _MAX_DIGITS:
        return cell
    if not (cell[:1].isdigit() or cell.startswith("-")):
        return _WORDS.get(cell.lower(), cell)
    if _WHOLE.fullmatch(cell):
        return int(cell)
    readings = {point: _number(cell.translate(_FULL_WIDTH), point) for point in decimal or ".,"}
    found = {number for number in readings.values() if number is not None}
    # Where the comma is the decimal mark, spreadsheets separate cells with something else.
    if decimal is None and comma_separated and "," not in cell:
        found = {readings["."]} - {None} or found  # type: ignore[assignment]
    if len(found) > 1:
        raise AmbiguousNumberError
    return found.pop() if found else cell


def _number(cell: str, point: str) -> int | float | None:
    if not (match := _PATTERNS[point].fullmatch(cell)):
        return None
    whole, fraction = re.sub(r"[^-\d]", "", match[1]), match[2] or "0"
    if len(whole.lstrip("-")) > _MAX_DIGITS:
        return None
    number = float(f"{whole}.{fraction}{match[3] or ''}")
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 10**_MAX_DIGITS else number
