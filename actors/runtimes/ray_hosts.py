"""The cluster's nodes, and what a store's drivers and actors tell each other about them.

That lies in the key-value store of Ray's head. It only steers actors: no write depends on it.
"""

import json
from hashlib import blake2b
from typing import Any, NamedTuple

import ray
from ray._private import state
from ray.experimental import internal_kv
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_AVOIDED = "avoided/"


class Hosts(NamedTuple):
    """Nodes go by their ids. One that rejoins has a new id, and so no history."""

    namespace: str

    @classmethod
    def of(cls, store_id: str) -> "Hosts":
        return cls(f"mnemolog-{store_id}")

    def usable(self, purpose: str = "", keeping: str | None = None) -> list[str]:
        """The working nodes that are not avoided, if there are any. Each purpose starts at another."""
        nodes, avoided = working_nodes(), set(self._keys(_AVOIDED)) - {keeping}
        nodes = [node for node in nodes if node not in avoided] or nodes
        first = blake2b((self.namespace + purpose).encode(), digest_size=1).digest()[0] % len(nodes)
        return nodes[first:] + nodes[:first]

    def nth(self, purpose: str, index: int) -> str:
        """The usable nodes in turn."""
        nodes = self.usable(purpose)
        return nodes[index % len(nodes)]

    def wherever_free(self, gpus: float) -> dict[str, Any]:
        """Options for an actor with GPUs. An avoided node gets it only if no other has any."""
        options: dict[str, Any] = {"num_gpus": gpus, "scheduling_strategy": "SPREAD"}
        avoided = self.avoided()
        if avoided and any(
            one["Resources"].get("GPU") for node, one in _alive().items() if node not in avoided
        ):
            options["label_selector"] = {"ray.io/node-id": f"!in({','.join(avoided)})"}
        return options

    def avoided(self) -> dict[str, str]:
        """Why, for each living node that gets no new actor."""
        nodes = self._keys(_AVOIDED)
        reasons = {node: self.get(_AVOIDED + node) for node in _alive() if node in nodes} if nodes else {}
        return {node: reason for node, reason in reasons.items() if reason}

    def avoid(self, node: str, reason: str) -> None:
        self.put(_AVOIDED + node, reason)

    def trust(self, node: str) -> None:
        self.forget(_AVOIDED + node)

    def places(self, group: str) -> dict[int, str]:
        """The node on which each of the group's owners last started."""
        return {
            int(index): node for index, node in (key.split("/") for key in self._keys(f"{group}/places/"))
        }

    def settle(self, group: str, owner: int, node: str) -> None:
        self.forget(prefix := f"{group}/places/{owner}/")
        self.put(prefix + node, None)

    def note_end(self, name: str, actor: Any, reason: str) -> str:
        """The reason that stands, which is the first: later callers only find the actor dead."""
        identity, ended = actor._actor_id.hex(), self.get(f"{name}/ended")
        if ended and ended[0] == identity:
            return str(ended[1])
        self.put(f"{name}/ended", [identity, reason])
        return reason

    def last_end(self, name: str) -> str | None:
        return str(ended[1]) if (ended := self.get(f"{name}/ended")) else None

    def get(self, key: str) -> Any:
        return json.loads(internal_kv._internal_kv_get(key, namespace=self.namespace) or "null")

    def put(self, key: str, value: Any) -> None:
        internal_kv._internal_kv_put(key, json.dumps(value), namespace=self.namespace)

    def forget(self, prefix: str) -> None:
        internal_kv._internal_kv_del(prefix, del_by_prefix=True, namespace=self.namespace)

    def _keys(self, prefix: str) -> list[str]:
        keys = internal_kv._internal_kv_list(prefix, namespace=self.namespace)
        return [key.decode().removeprefix(prefix) for key in keys]


class Whereabouts(NamedTuple):
    node: str
    is_starting: bool


def whereabouts(actor: Any) -> Whereabouts:
    """As the head knows them, so the actor need not answer."""
    known = state.actors(actor._actor_id.hex())
    starting = known.get("State") in ("DEPENDENCIES_UNREADY", "PENDING_CREATION")
    return Whereabouts(known.get("Address", {}).get("NodeID", ""), starting)


def working_nodes() -> list[str]:
    """The nodes with CPUs, if there are any: a head node is often given none, to keep work off it."""
    alive = _alive()
    return sorted([node for node in alive if alive[node]["Resources"].get("CPU")] or alive)


def this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def hostname(node: str) -> str:
    named = (one["NodeManagerHostname"] for one in _nodes() if one["NodeID"] == node)
    return next(named, "an unknown host")


def pinned_to(node: str) -> dict[str, Any]:
    """Options for an actor or a task. Ray places what reserves no resources at random.

    It disregards a soft affinity too. Whoever meets a node that has died asks for a place again.
    """
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def _alive() -> dict[str, Any]:
    return {node["NodeID"]: node for node in _nodes() if node["Alive"]}


def _nodes() -> Any:
    return ray.nodes()  # type: ignore[no-untyped-call]
