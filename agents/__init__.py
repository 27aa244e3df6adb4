"""Long-term memory for AI agents, kept as a Parquet event log, with exact unlearning."""

import ast
import functools
import importlib
import importlib.util
import pkgutil
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Add a public name to exports.py. Each is imported at its first use, so a program loads only what it needs.
if TYPE_CHECKING:
    from mnemolog.exports import *  # noqa: F403
else:

    @functools.cache
    def _modules() -> dict[str, str]:
        """Where exports.py imports each name from. It is read and not run, which would import them all."""
        statements = ast.parse(pkgutil.get_data(__name__, "exports.py")).body
        imports = [one for one in statements if isinstance(one, ast.ImportFrom)]
        return {alias.name: one.module for one in imports for alias in one.names}

    def __getattr__(name: str) -> object:
        if name == "__all__" or (name.isidentifier() and not name.startswith("_")):
            if importlib.util.find_spec(f"{__name__}.{name}"):
                return importlib.import_module(f"{__name__}.{name}")
            module = importlib.import_module(_modules().get(name, f"{__name__}.exports"))
            if hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
