"""Which store a mem0 config means."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mnemolog
from mnemolog.adapters import handles
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.remote import RemoteMemory

_SECTION = "mnemolog"


def open_store(config: Mapping[str, Any] | None) -> handles.AnyMemory:
    """The one in the config's own section; else the server at MNEMOLOG_URL; else a folder in mem0's."""
    if not isinstance(config, Mapping | None):
        raise InvalidInputError(f"config must be a dict, not {type(config).__name__}")
    if unused := sorted((config or {}).keys() - {_SECTION, "version"}):
        warnings.warn(f"Mnemolog does not use these parts of the config: {', '.join(unused)}", stacklevel=4)
    options = dict((config or {}).get(_SECTION, {}))
    if "path" not in options and (url := options.pop("url", os.environ.get("MNEMOLOG_URL"))):
        return RemoteMemory(url, **{"key": os.environ.get("MNEMOLOG_KEY") or None, **options})
    folder = Path(os.environ.get("MEM0_DIR") or Path.home() / ".mem0")
    return mnemolog.Memory.open(options.pop("path", folder / "mnemolog"), **options)
