"""Prometheus metrics. No label holds a scope, a key or anything else that a caller chose."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from mnemolog import Memory

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_OF_OWNERS = {
    "answering": "Whether the owner answers",
    "scopes_loaded": "Scopes in memory",
    "memory_bytes": "The size of the scopes in memory",
    "evictions": "Scopes dropped from memory since the owner started",
}


class Metrics(Collector):
    """Behind a proxy any replica may answer a scrape, so each labels its series as its own."""

    def __init__(self, memory: Memory, replica: str | None) -> None:
        self._labels = {} if replica is None else {"replica": replica}
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "mnemolog_requests", "Requests, by how they ended", ["operation", "status"], registry=registry
        )
        self.seconds = Histogram(
            "mnemolog_request_seconds", "Time to answer", ["operation"], buckets=_BUCKETS, registry=registry
        )
        self.waiting = Gauge("mnemolog_calls_waiting", "Calls under way or in line", registry=registry)
        ProcessCollector(registry=registry)
        registry.register(_Owners(memory))

    def collect(self) -> Iterator[Metric]:
        for family in self._registry.collect():
            family.samples = [one._replace(labels=one.labels | self._labels) for one in family.samples]
            yield family


class _Owners(Collector):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def collect(self) -> Iterator[GaugeMetricFamily]:
        owners = self._memory.status().owners
        for field, meaning in _OF_OWNERS.items():
            family = GaugeMetricFamily(f"mnemolog_owner_{field}", meaning, labels=["owner"])
            for owner in owners:
                family.add_metric([owner.name], getattr(owner, field))
            yield family
        lag = GaugeMetricFamily(
            "mnemolog_worker_lag", "Episodes that wait for a job", labels=["owner", "job"]
        )
        failed = GaugeMetricFamily("mnemolog_failed_jobs", "Background jobs that failed", labels=["owner"])
        for owner in owners:
            failed.add_metric([owner.name], len(owner.failed))
            for job, episodes in owner.lag.items():
                lag.add_metric([owner.name, job], episodes)
        yield from (lag, failed)
