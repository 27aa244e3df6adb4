"""Structured diagnostics, sent through the standard `mnemolog` logger.

With no logging set up, Python prints warnings to stderr and drops the rest. Callers pass ids,
counts and class names only: an exception's message may quote what a user stored.
"""

import functools
import logging
from typing import Any

LOGGER = logging.getLogger("mnemolog")


@functools.cache
def _structured() -> Any:
    import structlog  # a tenth of a second to import, and most runs report nothing

    renderer = structlog.processors.LogfmtRenderer(key_order=["logger", "level", "event"])
    return structlog.wrap_logger(
        LOGGER,
        wrapper_class=structlog.stdlib.BoundLogger,
        processors=[structlog.stdlib.add_logger_name, structlog.stdlib.add_log_level, renderer],
    )


def info(event: str, **fields: object) -> None:
    if LOGGER.isEnabledFor(logging.INFO):
        _structured().info(event, **fields)


def warning(event: str, **fields: object) -> None:
    _structured().warning(event, **fields)
