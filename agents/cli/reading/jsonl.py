"""JSON Lines: one object to a line."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mnemolog.cli.reading.source import Source
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError


def records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number."""
    for number, line in source.lines():
        # Files that were joined end to end keep their byte-order marks.
        if content := line.removeprefix("\ufeff").rstrip():
            try:
                record = parse_object(content)
            except InvalidInputError as error:
                raise InvalidInputError(source.problem(number, f"{error}{_advice(content)}")) from None
            yield number, record


def parse_object(text: str) -> dict[str, Any]:
    try:
        value = _DECODER.decode(text)
    except InvalidInputError:
        raise
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        ) from None
    except RecursionError:
        raise InvalidInputError(f"it is nested more than {checks.MAX_JSON_DEPTH} levels deep") from None
    except ValueError:
        raise InvalidInputError("it holds a number with too many digits") from None
    if not isinstance(value, dict):
        raise InvalidInputError("it is not a JSON object")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInputError(f"it has the key {key!r:.60} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _advice(line: str) -> str:
    if "\0" in line:
        return "; it has NUL bytes, as binary files and UTF-16 without a byte-order mark do"
    if not (line.lstrip().startswith("{") and line.endswith("}")):
        return '; each line must be one whole object, such as {"text": "..."}'
    return ""
