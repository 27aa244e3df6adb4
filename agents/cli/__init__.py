"""The `mnemolog` command. It translates arguments into calls, and their results into tables or JSON."""

import atexit
import gc
import sys
from collections.abc import Sequence

_COLLECT_AFTER_OBJECTS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    if arguments is None:
        # Or Python spends a third of a short command searching the imported modules for garbage.
        gc.set_threshold(_COLLECT_AFTER_OBJECTS)
        atexit.register(gc.freeze)
    from mnemolog.cli import app

    return app.run(sys.argv[1:] if arguments is None else arguments)
