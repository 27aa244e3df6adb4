"""JSON Lines, and the strict decoding that all JSON input shares."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest.records import ASIDES, Reading

TOO_DEEP = f"it is nested more than {checks.MAX_JSON_DEPTH} levels deep"


def values(reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each line's value, with its number."""
    for number, line in reading.source.lines():
        if (content := line.strip()) and not content.startswith(ASIDES):
            try:
                value = parse(line.rstrip().removesuffix(","))
            except InvalidInputError as error:
                reading.bad(number, f"{error}{_advice(content)}")
            else:
                yield number, value


def parse(text: str) -> Any:
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(explain(error)) from None


def parse_object(text: str) -> dict[str, Any]:
    if not isinstance(value := parse(text), dict):
        raise InvalidInputError("it is not a JSON object")
    return value


def explain(error: ValueError | RecursionError, column: int | None = None) -> str:
    match error:
        case InvalidInputError():
            return str(error)
        case json.JSONDecodeError():
            return f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {column or error.colno})"
        case RecursionError():
            return TOO_DEEP
    return "it holds a number with too many digits"


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInputError(f"it has the key {key!r:.60} twice")
    return record


# Python and pandas write a missing number as NaN.
DECODER = json.JSONDecoder(
    object_pairs_hook=without_repeats, parse_constant=lambda word: None if word == "NaN" else word
)


def _advice(line: str) -> str:
    if "\0" in line:
        return "; it has NUL bytes, as a binary file does"
    if not (line.startswith("{") and line.endswith("}")):
        return '; each line must be one whole object, such as {"text": "..."}, or else give --format json'
    return ""
