"""LangGraph's items: JSON values under a namespace and a key, kept as episodes.

Each put is an episode, and an item's versions share a session that spells its address. So the newest
living episode of a session is the item, and unlearning the session takes every version.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.names import USER_OF

SOURCE = "langgraph"
_START = f"{SOURCE}:"

Namespace = tuple[str, ...]
ValueTest = Callable[[dict[str, Any]], bool]


class Address(NamedTuple):
    namespace: Namespace
    key: str

    @property
    def session(self) -> str:
        """A namespace's labels are not empty and have no dot, so the first two dots end it."""
        return f"{_prefix(self.namespace)}.{self.key}"

    @property
    def speaker(self) -> str:
        """Whom "I" and "the user" mean: each namespace is one person's."""
        return USER_OF + ".".join(self.namespace)

    @classmethod
    def of(cls, session: str) -> Address:
        namespace, _, key = session.removeprefix(_START).partition("..")
        return cls(tuple(namespace.split(".")), key)


class Current(NamedTuple):
    address: Address
    episode: int
    value: dict[str, Any]
    indexed: bool
    created_at: int
    updated_at: int


def metadata(address: Address, value: object, indexed: bool) -> dict[str, Any]:
    fields = {"namespace": ".".join(address.namespace), "key": address.key, "value": value}
    return fields if indexed else {**fields, "index": False}


def under(prefix: Namespace) -> dict[str, Any]:
    """A recall filter that passes the items under a prefix, and few others."""
    start = ".".join(prefix)
    return {"namespace": {"gte": start, "lt": f"{start}/"} if prefix else {"exists": True}}


def get(scope: Scope, now: int, address: Address) -> Current | None:
    episodes = scope.episodes
    same = episodes.sessions.equal_to(address.session) & episodes.sources.equal_to(SOURCE)
    rows = np.flatnonzero(same & episodes.alive)
    return _current(scope, address.session, int(rows[0]), int(rows[-1])) if len(rows) else None


def search(scope: Scope, now: int, prefix: Namespace, test: ValueTest, most: int | None) -> list[Current]:
    """Grouped by namespace. Namespaces, and the items in each, come in order of their first version."""
    found = (_current(scope, *item) for group in _items(scope, prefix) for item in group)
    return list(islice((item for item in found if test(item.value)), most))


def namespaces(scope: Scope, now: int) -> set[Namespace]:
    return {Address.of(group[0][0]).namespace for group in _items(scope, ())}


def _prefix(namespace: Namespace) -> str:
    return _START + "".join(f"{label}." for label in namespace)


def _items(scope: Scope, prefix: Namespace) -> Iterable[list[tuple[str, int, int]]]:
    """For each namespace under the prefix, its items' sessions with their first and their last rows."""
    episodes, start = scope.episodes, _prefix(prefix)
    sessions = episodes.sessions
    wanted = np.array([*(name.startswith(start) for name in sessions.distinct), False])
    rows = np.flatnonzero(wanted[sessions.codes] & episodes.sources.equal_to(SOURCE) & episodes.alive)
    codes, firsts = np.unique(sessions.codes[rows], return_index=True)
    lasts = len(rows) - 1 - np.unique(sessions.codes[rows[::-1]], return_index=True)[1]
    order, groups = np.argsort(firsts), defaultdict(list)
    names = (sessions.distinct[code] for code in codes[order].tolist())
    for item in zip(names, rows[firsts[order]].tolist(), rows[lasts[order]].tolist(), strict=True):
        groups[item[0].partition("..")[0]].append(item)
    return groups.values()


def _current(scope: Scope, session: str, first: int, last: int) -> Current:
    episodes = scope.episodes
    fields = episodes.metadata(last)
    return Current(
        Address.of(session),
        int(episodes.ids[last]),
        fields.get("value", {}),
        fields.get("index", True),
        int(episodes.tx_times[first]),
        int(episodes.tx_times[last]),
    )
