"""A server's limits and options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict

MEBIBYTE = 2**20


@dataclass(frozen=True, slots=True)
class Settings:
    """docs/guides/server.md describes each as a flag of `mnemolog serve`."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    keyless: bool = False  # serve this machine without a key, for as long as the store has none
    origins: Sequence[str] = ()  # other sites whose pages may call
    tools: Sequence[str] | None = None  # the operations that `/mcp` offers, if not the default ones
    rate: int = 1000  # requests a second, for each key
    max_body_bytes: int = 4 * MEBIBYTE
    max_upload_bytes: int = 256 * MEBIBYTE
    body_seconds: float = 30  # the longest wait for the next part of a body
    threads: int = 16
    max_waiting: int = 1024  # calls that are under way or wait for a thread
    max_imports: int = 2
    replica: str | None = None  # a label for its metrics
    tracer_provider: Any = None  # OpenTelemetry's
