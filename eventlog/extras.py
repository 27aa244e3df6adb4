"""Importing what an optional extra installs."""

import importlib
import re
from types import ModuleType

from mnemolog.eventlog.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """The module, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise _missing(f"{module}, which could not be imported ({error})", extra) from error


def require_version(package: str, extra: str, oldest: str) -> None:
    """For a package whose older releases do harm. pip checks an extra's bounds only when asked for it."""
    installed = require(package, extra).__version__
    if _numbers(installed) < _numbers(oldest):
        raise _missing(f"{package} {oldest} or later, and {installed} is installed", extra)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _missing(what: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f'this needs {what}. In Mnemolog\'s source folder, run: pip install ".[{extra}]"'
    )
