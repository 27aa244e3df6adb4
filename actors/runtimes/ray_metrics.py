"""An owner's metrics, for Ray's Prometheus export. They name no scope and hold no content."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ray.util import metrics

from mnemolog.actors.engine.status import OwnerStatus
from mnemolog.actors.requests.base import Command, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog.errors import MnemologError

_SECONDS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]


class Metrics:
    def __init__(self, store_id: str, owner: int) -> None:
        tags = {"store": store_id, "owner": str(owner)}

        def metric(kind: Any, name: str, description: str, *keys: str, **options: Any) -> Any:
            return kind(f"mnemolog_{name}", description, tag_keys=(*tags, *keys), **options).set_default_tags(
                tags
            )

        self._calls = metric(metrics.Counter, "calls", "Calls answered", "kind")
        self._errors = metric(metrics.Counter, "errors", "Calls that ended in an error", "error")
        self._seconds = metric(metrics.Histogram, "batch_seconds", "Time for a batch", boundaries=_SECONDS)
        self._scopes = metric(metrics.Gauge, "scopes_loaded", "Scopes in memory")
        self._bytes = metric(metrics.Gauge, "memory_bytes", "What counts against the memory budget")
        self._evictions = metric(metrics.Gauge, "evictions", "Scopes evicted since the actor started")
        self._lag = metric(metrics.Gauge, "worker_lag", "Episodes that wait for a worker", "job")
        self._failed = metric(metrics.Gauge, "failed_jobs", "Jobs that are set aside")

    def count(self, calls: Sequence[Call], outcomes: Sequence[Any], seconds: float) -> None:
        for kind, count in Counter(map(_kind, calls)).items():
            self._calls.inc(count, {"kind": kind})
        failed = Counter(type(outcome).__name__ for outcome in outcomes if isinstance(outcome, MnemologError))
        for error, count in failed.items():
            self._errors.inc(count, {"error": error})
        self._seconds.observe(seconds)

    def gauge(self, status: OwnerStatus) -> None:
        self._scopes.set(status.scopes_loaded)
        self._bytes.set(status.memory_bytes)
        self._evictions.set(status.evictions)
        self._failed.set(len(status.failed))
        for job, episodes in status.lag.items():
            self._lag.set(episodes, {"job": job})


def _kind(call: Call) -> str:
    return (
        "write"
        if isinstance(call.request, Command)
        else "read"
        if isinstance(call.request, Read)
        else "upkeep"
    )
