"""Running an operation for a caller, whether it came by HTTP or by MCP."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic, perf_counter
from typing import Any, TypeVar

from mnemolog import Memory
from mnemolog.eventlog import diagnostics
from mnemolog.server import results
from mnemolog.server.access import Access, Upload, key_ring_of
from mnemolog.server.errors import ErrorType, Refusal, forbidden
from mnemolog.server.keys import Key
from mnemolog.server.metrics import Metrics
from mnemolog.server.settings import Settings
from mnemolog.server.table import Operation

R = TypeVar("R")


class Service:
    """Only `execute` is called from threads; all else stays on the event loop, and so needs no lock."""

    def __init__(self, memory: Memory, settings: Settings) -> None:
        self.memory, self.settings = memory, settings
        self.ring = key_ring_of(memory)
        self.metrics = Metrics(memory, settings.replica)
        self.metrics.waiting.set_function(lambda: self._waiting)
        self._threads = ThreadPoolExecutor(settings.threads, "mnemolog-server")
        self._waiting = 0
        self._allowances: dict[str, tuple[float, float]] = {}  # by key: the requests left, and as of when

    def charge(self, key: Key) -> None:
        """Count a request against the key's rate. A key may spend one second's requests at once."""
        rate, now = key.rate or self.settings.rate, monotonic()
        left, since = self._allowances.get(key.id, (rate, now))
        if (left := min(rate, left + (now - since) * rate)) < 1:
            raise Refusal(ErrorType.RateLimited, f"this key may make {rate:,} requests a second; slow down")
        self._allowances[key.id] = left - 1, now

    def permit(self, operation: Operation, key: Key) -> None:
        if not operation.allows(key):
            roles = " or ".join(sorted(operation.roles, reverse=True))
            reach = " and the pattern *" * operation.whole_store
            raise forbidden(f"{operation.name} needs a key with the role {roles}{reach}")

    async def in_thread(self, function: Callable[..., R], *arguments: Any) -> R:
        if self._waiting >= self.settings.max_waiting:
            raise Refusal(ErrorType.Overloaded, "too many calls are waiting; this one was not carried out")
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
        finally:
            self._waiting -= 1

    def execute(self, operation: Operation, key: Key, data: bytes, upload: Upload | None = None) -> bytes:
        """From the arguments' JSON to the result's."""
        self.permit(operation, key)
        store = self.memory.scope(self.memory.scope_name, principal=key.principal)
        access = Access(key, self.ring, operation.name, store, upload=upload)
        with access.cleanup:
            return results.to_json(operation.function(access, operation.parse(data)), operation.result)

    def record(self, operation: str, key: Key | None, status: int, started: float) -> None:
        seconds = perf_counter() - started
        self.metrics.requests.labels(operation, status).inc()
        self.metrics.seconds.labels(operation).observe(seconds)
        milliseconds = round(seconds * 1000, 1)
        diagnostics.info("request", operation=operation, key=key and key.id, status=status, ms=milliseconds)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
