"""What a command returns, and the only code that writes to standard output and standard error."""

import contextlib
import dataclasses
import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple, TextIO

import mnemolog
from mnemolog.cli import views
from mnemolog.eventlog.errors import IoError, MnemologError


class Result(NamedTuple):
    document: object  # for programs
    view: Sequence[views.Part]  # for people
    warning: str | None = None
    failure: MnemologError | None = None  # ends the program once the result is shown
    remarks: Sequence[str] = ()  # further warnings


def show(result: Result, as_json: bool) -> None:
    if as_json:
        write(json.dumps(plain(result.document), allow_nan=False) + "\n")
    else:
        write(views.render(result.view, sys.stdout))
    for warning in filter(None, [*result.remarks, result.warning]):
        tell(f"mnemolog: warning: {warning}")


def write(text: str) -> None:
    try:
        _put(sys.stdout, text)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise IoError(f"cannot write the output: {error.strerror}") from error


def tell(line: str) -> None:
    """One line on standard error."""
    with contextlib.suppress(OSError):  # there is nowhere left to say so
        _put(sys.stderr, views.visible(line) + "\n")


def prompt(text: str) -> None:
    """On standard error, and with no line ending. The caller has made it safe to show."""
    _put(sys.stderr, text)


def _put(stream: TextIO | None, text: str) -> None:
    if stream is None:  # the program was started with it closed
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Python would try the buffered rest again at exit, and print that failure too.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        raise


def plain(value: object) -> Any:
    """A value in JSON's own types. What JSON cannot hold exactly becomes text."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal() if value == int(value):
            return int(value)
        case Decimal() if Decimal(str(float(value))) == value:
            return float(value)
        case mnemolog.Position():
            return str(value)
        case bytes() | mnemolog.HV():
            return bytes(value).hex()
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case set() | frozenset():
            return sorted(map(plain, value))
        case list() | tuple():
            return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return str(value)
