"""Actor groups: the Ray actors that serve a store, named by their options so that drivers can find them.

Drivers share a group if they agree on the options that its engines use. One that differs gets a group of
its own, beside the other: that is correct on any store, and lets a store be resized while it is in use.
"""

import contextlib
import json
from hashlib import blake2b
from typing import Any, NamedTuple

import ray

from mnemolog.actors.config import Config, Role
from mnemolog.actors.runtimes.placement import balanced
from mnemolog.actors.runtimes.ray_actors import Settings, SharedActor
from mnemolog.actors.runtimes.ray_hosts import Hosts, pinned_to
from mnemolog.actors.runtimes.ray_links import Link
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
    "track_access",
    "actor_timeout",
)
_OWNER_CALLS_AT_ONCE = 64
_WORKER_CALLS_AT_ONCE = 4
_OWNER_ATTEMPTS = 5
_WORKER_ATTEMPTS = 3  # it may be the job that kills it


class ActorGroup(NamedTuple):
    hosts: Hosts
    name: str
    config: Config
    partitions: int

    @classmethod
    def of(cls, store: Store, config: Config, encoder: str) -> "ActorGroup":
        kind = _fingerprint(store, config, encoder)
        asked = {name: getattr(config, name) for name in _SIZES if name in config.model_fields_set}
        for name in running(store.id):
            their_kind, _, sizes = name.partition("/")
            theirs = dict(zip(_SIZES, json.loads(sizes), strict=True))
            if their_kind == kind and all(theirs[option] == value for option, value in asked.items()):
                return cls(Hosts.of(store.id), name, config.changed(**theirs), store.partitions)
        sizes = json.dumps([getattr(config, name) for name in _SIZES], separators=(",", ":"), sort_keys=True)
        return cls(Hosts.of(store.id), f"{kind}/{sizes}", config, store.partitions)

    @property
    def owners(self) -> int:
        return min(self.config.partition_actors, self.partitions)

    def link(self, kind: type[SharedActor], role: Role, index: int) -> Link:
        config = self.config
        settings = Settings(
            self.hosts,
            f"{self.name}/{role}-{index}",
            config.actor_timeout.total_seconds(),
            config.actor_idle_timeout.total_seconds(),
            hides_gpus=not uses_gpu(config, role),
        )
        attempts = _OWNER_ATTEMPTS if role == "partition" else _WORKER_ATTEMPTS
        return Link(kind, settings, lambda: self._options(role, index), attempts)

    def place_of_owner(self, index: int, keeping: str | None = None) -> str:
        """Its node. An owner that is well is `keeping` its own among the choices, though others avoid it."""
        nodes = self.hosts.usable("partition", keeping)
        return balanced(self.owners, nodes, self.hosts.places(self.name))[index]

    def _options(self, role: Role, index: int) -> dict[str, Any]:
        owner = role == "partition"
        options: dict[str, Any] = {
            "max_concurrency": _OWNER_CALLS_AT_ONCE if owner else _WORKER_CALLS_AT_ONCE
        }
        if gpus := self.config.worker_gpus.get(role):
            return options | self.hosts.wherever_free(gpus)
        return options | pinned_to(self.place_of_owner(index) if owner else self.hosts.nth(role, index))


def uses_gpu(config: Config, role: Role) -> bool:
    """Whether such an actor may use a GPU: one that it has reserved, or any if CUDA is asked for by name."""
    for_models = (
        role == "encoder" and config.gpu_acceleration is not None and config.gpu_acceleration.use_cuda
    )
    return bool(config.worker_gpus.get(role)) or config.device == "cuda" or for_models


def running(store_id: str) -> dict[str, list[str]]:
    """The names of the store's living actors, by group."""
    groups: dict[str, list[str]] = {}
    actors: Any = ray.util.list_named_actors(all_namespaces=True)
    namespace = Hosts.of(store_id).namespace
    for name in sorted(actor["name"] for actor in actors if actor["namespace"] == namespace):
        groups.setdefault(name.rpartition("/")[0], []).append(name)
    return groups


def actors_of(store_id: str, group: str) -> dict[str, Any]:
    found = {}
    for name in running(store_id).get(group, ()):
        with contextlib.suppress(ValueError):  # it has just ended
            found[name] = ray.get_actor(name, Hosts.of(store_id).namespace)
    return found


def resources() -> dict[str, float]:
    return dict(ray.cluster_resources())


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
