"""Actor groups: the Ray actors that serve a store, named by their options so that drivers can find them.

Drivers share a group if they agree on the options that its engines use. One that differs gets a group of
its own, beside the other: that is correct on any store, and lets a store be resized while it is in use.
"""

import json
from hashlib import blake2b
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mnemolog.actors.config import Config, Role
from mnemolog.actors.runtimes.ray_links import Link, SharedActor
from mnemolog.eventlog.store import Store
from mnemolog.workers.llm import LlmProvider

# A driver that does not set these takes them from the group that is running.
_SIZES = (
    "partition_actors",
    "encoder_workers",
    "extraction_workers",
    "consolidation_workers",
    "bams_workers",
    "worker_gpus",
    "memory_budget",
)
_CALLERS_OWN = (
    "ray_address",
    "storage_options",
    "partitions",
    "max_pending_calls",
    "overload_wait",
    "actor_timeout",
)
_OWNER_CALLS_AT_ONCE = 64
_WORKER_CALLS_AT_ONCE = 4
_OWNER_ATTEMPTS = 5
_WORKER_ATTEMPTS = 3  # it may be the job that kills it


class ActorGroup(NamedTuple):
    namespace: str
    name: str
    config: Config

    @classmethod
    def of(cls, store: Store, config: Config, encoder: str) -> "ActorGroup":
        kind = _fingerprint(store, config, encoder)
        asked = {name: getattr(config, name) for name in _SIZES if name in config.model_fields_set}
        for name in running(store.id):
            their_kind, _, sizes = name.partition("/")
            theirs = dict(zip(_SIZES, json.loads(sizes), strict=True))
            if their_kind == kind and all(theirs[option] == value for option, value in asked.items()):
                return cls(namespace_of(store.id), name, config.changed(**theirs))
        sizes = json.dumps([getattr(config, name) for name in _SIZES], separators=(",", ":"), sort_keys=True)
        return cls(namespace_of(store.id), f"{kind}/{sizes}", config)

    def link(self, kind: type[SharedActor], role: Role, index: int) -> Link:
        config, owner = self.config, role == "partition"

        def options() -> dict[str, Any]:
            gpus = config.worker_gpus.get(role, 0)
            return {
                "max_concurrency": _OWNER_CALLS_AT_ONCE if owner else _WORKER_CALLS_AT_ONCE,
                "num_gpus": gpus,
                "scheduling_strategy": "SPREAD" if gpus else near(self.namespace + role, index),
            }

        return Link(
            kind,
            (self.namespace, f"{self.name}/{role}-{index}"),
            options,
            (config.actor_timeout.total_seconds(), config.actor_idle_timeout.total_seconds()),
            _OWNER_ATTEMPTS if owner else _WORKER_ATTEMPTS,
        )


def namespace_of(store_id: str) -> str:
    return f"mnemolog-{store_id}"


def running(store_id: str) -> dict[str, list[str]]:
    """The names of the store's living actors, by group."""
    groups: dict[str, list[str]] = {}
    actors: Any = ray.util.list_named_actors(all_namespaces=True)
    for name in sorted(actor["name"] for actor in actors if actor["namespace"] == namespace_of(store_id)):
        groups.setdefault(name.rpartition("/")[0], []).append(name)
    return groups


def resources() -> dict[str, float]:
    return dict(ray.cluster_resources())


def working_nodes() -> list[str]:
    """The nodes with CPUs, if there are any: a head node is often given none, to keep work off it."""
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return sorted(node["NodeID"] for node in [one for one in alive if one["Resources"].get("CPU")] or alive)


def near(group: str, index: int) -> NodeAffinitySchedulingStrategy:
    """Ray places what reserves no resources at random, so actors are assigned to nodes here.

    It disregards a soft affinity too. Whoever meets a node that has died asks for a place again.
    """
    nodes, first = working_nodes(), blake2b(group.encode(), digest_size=1).digest()[0]
    return NodeAffinitySchedulingStrategy(nodes[(first + index) % len(nodes)], soft=False)


def _fingerprint(store: Store, config: Config, encoder: str) -> str:
    options = [name for name in Config.model_fields if name not in (*_SIZES, *_CALLERS_OWN)]
    described = [store.storage.location, encoder, *(_described(getattr(config, name)) for name in options)]
    described.append(str("surprise_threshold" in config.model_fields_set))  # if given, it beats a calibration
    return blake2b(repr(described).encode(), digest_size=8, key=store.id.encode()[:64]).hexdigest()


def _described(value: Any) -> str:
    """A description that is the same in every process. A caller's own model goes by its name."""
    if isinstance(value, frozenset):
        return repr(sorted(value))
    if isinstance(value, LlmProvider):
        return repr(sorted(vars(value).items()))
    return repr(value) if hasattr(value, "__fspath__") else repr(getattr(value, "name", value))
