"""How a failure ends the program: one line on standard error, and a code that scripts can rely on."""

import contextlib
import re
import signal
import threading
from collections.abc import Iterator
from typing import NoReturn

import typer

from mnemolog.cli import output
from mnemolog.eventlog import errors
from mnemolog.eventlog.credentials import without_url_credentials

# Typer does not export this class, and depending on its version it is Click's or its own.
_UsageError: type[Exception] = typer.BadParameter.__mro__[1]

_CODES: dict[type[BaseException], int] = {  # the first that fits
    errors.DamagedLogError: 1,
    _UsageError: 2,
    errors.InvalidInputError: 2,
    errors.NotFoundError: 3,
    errors.EncoderError: 4,
    KeyboardInterrupt: 130,
    BrokenPipeError: 141,
    errors.MnemologError: 5,
    OSError: 5,
}
EXPECTED = tuple(_CODES)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C, any error counts as the interrupt: DuckDB and others replace it with their own."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = False

    def on_signal(*_: object) -> NoReturn:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    except Exception as error:
        if not pressed:
            raise
        interrupt = KeyboardInterrupt()
        interrupt.__notes__ = getattr(error, "__notes__", [])
        raise interrupt from error
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def report(error: BaseException) -> int:
    """Say what went wrong, with the notes that commands added on the way up, and return the exit code."""
    parts = [_cause(error), *getattr(error, "__notes__", [])]
    output.tell("mnemolog: " + without_url_credentials("; ".join(part.removesuffix(".") for part in parts)))
    return next(code for kind, code in _CODES.items() if isinstance(error, kind))


def _cause(error: BaseException) -> str:
    match error:
        case KeyboardInterrupt():
            return "interrupted"
        case BrokenPipeError():
            return "the output was closed before all of it was written"
        case errors.EncoderError() | errors.DeviceError():  # their advice names keywords of the Python API
            flags = re.sub(r'\bencoder="(\w+)"', r"--encoder \1", str(error))
            return re.sub(r'\b(device|fallback_to_cpu|reranker|\w+_encoder)="?(\w+)"?', r"--set \1=\2", flags)
        case _UsageError():
            usage: typer.BadParameter = error  # type: ignore[assignment]
            command = "mnemolog" if usage.ctx is None else usage.ctx.command_path
            return f"{usage.format_message().removesuffix('.')} (see '{command} --help')"
    return str(error)
