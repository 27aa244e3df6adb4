"""Calls a function periodically on a thread, for upkeep that depends on the wall clock."""

import threading
import weakref
from collections.abc import Callable
from typing import TypeVar

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import ClosedError

T = TypeVar("T")
_FIRST_SECONDS = 1.0


class Timer:
    """It ends when stopped, or when nothing else holds `subject`."""

    def __init__(self, subject: T, tick: Callable[[T], object], seconds: float) -> None:
        self._stopped = threading.Event()
        arguments = (weakref.ref(subject), tick, seconds)
        self._thread = threading.Thread(target=self._run, args=arguments, name="mnemolog-timer", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self, reference: weakref.ref[T], tick: Callable[[T], object], seconds: float) -> None:
        wait = min(seconds, _FIRST_SECONDS)
        while not self._stopped.wait(wait) and (subject := reference()) is not None:
            try:
                tick(subject)
            except ClosedError:
                pass  # an import closes the store for a moment
            except Exception as error:  # what was due stays due
                diagnostics.warning("upkeep_failed", error=type(error).__name__)
            del subject
            wait = seconds
