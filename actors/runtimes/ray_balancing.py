"""Spreading a group's owners out again, after a host has joined or has got the store back."""

import contextlib
import time

import ray

from mnemolog.actors.runtimes.ray_actors import START_SECONDS
from mnemolog.actors.runtimes.ray_groups import ActorGroup, running
from mnemolog.actors.runtimes.ray_hosts import hostname, this_node
from mnemolog.actors.runtimes.ray_store_probe import probing, problems_on
from mnemolog.actors.runtimes.store_watch import Move
from mnemolog.eventlog.errors import MnemologError
from mnemolog.eventlog.store import Store


class Balancer:
    """One owner's part in it: every `actor_timeout`, it looks whether it belongs on another host."""

    def __init__(self, store: Store, group: ActorGroup, owner: int) -> None:
        self._wish: Move | None = None
        self._store, self._group, self._owner = store, group, owner
        self._timeout = group.config.actor_timeout.total_seconds()

    def run(self) -> None:
        while True:
            time.sleep(self._timeout)
            wish = None
            # Without the head or the store, the owner stays. Its callers hear of either.
            with contextlib.suppress(MnemologError, ray.exceptions.RayError):
                self._try_avoided_hosts()
                wish = self._better_place()
            self._wish = wish

    def take_wish(self) -> Move | None:
        """The move that the last look asked for, once."""
        wish, self._wish = self._wish, None
        return wish

    def _try_avoided_hosts(self) -> None:
        if avoided := list(self._group.hosts.avoided()):
            owners = [name for name in running(self._store.id)[self._group.name] if "/partition-" in name]
            if owners[0].endswith(f"/partition-{self._owner}"):  # one asks for all
                self._passing(avoided)

    def _better_place(self) -> Move | None:
        if self._group.config.worker_gpus.get("partition"):  # Ray places those, where a GPU is free
            return None
        here = this_node()
        place = self._group.place_of_owner(self._owner, keeping=here)
        if place == here or not self._passing([place]):
            return None
        return Move(f"it left {hostname(here)} for {hostname(place)}, to spread the owners evenly")

    def _passing(self, nodes: list[str]) -> list[str]:
        """Those that reach the store. The others are avoided."""
        hosts, passing = self._group.hosts, []
        with probing(self._store) as seen:
            for node, problem in problems_on(nodes, seen, self._timeout / 3, START_SECONDS):
                if problem is None:
                    hosts.trust(node)
                    passing.append(node)
                else:
                    hosts.avoid(node, problem)
        return passing
