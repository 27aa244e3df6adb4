"""Importing what an optional extra installs."""

import importlib
from types import ModuleType

from mnemolog.eventlog.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which could not be imported ({error}). "
            f'In Mnemolog\'s source folder, run: pip install ".[{extra}]"'
        ) from error
