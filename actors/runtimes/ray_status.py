"""Asking a cluster how a store's owners and hosts are. No actor is started."""

from dataclasses import replace
from typing import Any

import ray

from mnemolog.actors.engine.status import OwnerStatus
from mnemolog.actors.runtimes.ray_groups import actors_of, running
from mnemolog.actors.runtimes.ray_hosts import Hosts, hostname, whereabouts
from mnemolog.eventlog.store import Store


def owners_of(store: Store, seconds: float) -> list[OwnerStatus]:
    """The owners in every actor group that serves the store."""
    owners = {
        name: actor
        for group in running(store.id)
        for name, actor in actors_of(store.id, group).items()
        if "/partition-" in name
    }
    replies = [actor.status.remote() for actor in owners.values()]
    ray.wait(replies, num_returns=len(replies), timeout=seconds)
    hosts = Hosts.of(store.id)
    return [
        replace(if_ready(reply) or _silent(name, actor), replaced=hosts.last_end(name))
        for (name, actor), reply in zip(owners.items(), replies, strict=True)
    ]


def avoided_hosts_of(store: Store) -> dict[str, str]:
    return {hostname(node): reason for node, reason in Hosts.of(store.id).avoided().items()}


def if_ready(reply: Any) -> Any:
    try:
        return ray.get(reply, timeout=0)
    except ray.exceptions.RayError:
        return None


def _silent(name: str, actor: Any) -> OwnerStatus:
    node = whereabouts(actor).node
    host, short = hostname(node), f"{name[:8]}/{name.rpartition('/')[2]}"
    return OwnerStatus(short, answering=False, node=node[:8], host=host, problem=f"no answer from {host}")
