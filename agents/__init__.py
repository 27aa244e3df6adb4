"""Long-term memory for AI agents, kept as a Parquet event log, with exact unlearning."""

import importlib
import importlib.util
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Add a public name to exports.py. That loads the engine, which a caller of `mnemolog.remote` has no use for.
if TYPE_CHECKING:
    from mnemolog.exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name == "__all__" or (name.isidentifier() and not name.startswith("_")):
            if importlib.util.find_spec(f"{__name__}.{name}"):
                return importlib.import_module(f"{__name__}.{name}")
            is_error = name.endswith(("Error", "Warning"))
            for source in ["eventlog.errors"] * is_error + ["exports"]:
                if name in (names := vars(importlib.import_module(f"{__name__}.{source}"))):
                    return globals().setdefault(name, names[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
