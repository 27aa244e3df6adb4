"""What several of the interfaces need: a store, the clock, deleting, and the types of memory."""

from __future__ import annotations

import contextlib
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemolog import InvalidInputError, Memory, NotFoundError, RecallMatch, UnlearnTarget, Visibility
from mnemolog.actors.requests.notes import records as records_of
from mnemolog.api.erasure import Scopes
from mnemolog.api.opening import StorePath
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import ClosedError
from mnemolog.projections.records import Episode
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import MAX_K

TYPE_KEY = "_memory_type"  # in metadata; an episode without it is episodic
EPISODIC = "episodic"


class LazyStore:
    """A folder that is opened at first use, or a handle that stays its caller's to close."""

    def __init__(self, storage: StorePath | Memory, options: Mapping[str, Any]) -> None:
        if isinstance(storage, Memory) and options:
            raise InvalidInputError(f"the store is open already, so {next(iter(options))} cannot be set")
        self._storage, self._options = storage, dict(options)
        self._opened: Memory | None = None
        self._closed = False
        self._lock = threading.Lock()

    @property
    def memory(self) -> Memory:
        with self._lock:
            if self._closed:
                raise ClosedError("the store is closed")
            if isinstance(self._storage, Memory):
                return self._storage
            self._opened = self._opened or self._open(self._storage, self._options)
            return self._opened

    def _open(self, path: StorePath, options: Mapping[str, Any]) -> Memory:
        return Memory.open(path, **options)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._opened is not None:
            self._opened.close()


def now(memory: Memory) -> datetime:
    """By the store's clock, as the scope counts it."""
    return times.to_datetime(memory.extension.read(_time))


def _time(scope: Scope, now: int) -> int:
    return now


def faded(since: datetime, until: datetime, half_life_seconds: float) -> float:
    """From 1 towards 0. A time in the future counts as now."""
    return float(0.5 ** (max((until - since).total_seconds(), 0) / half_life_seconds))


def widening(k: int) -> Iterator[int]:
    """How many to ask recall for, try after try, where some of what it returns is dropped or moved down."""
    while (k := 3 * k) < MAX_K:
        yield k
    yield MAX_K


def records(memory: Memory, ids: Sequence[int]) -> dict[int, Episode]:
    """Episodes that recall returned, whichever scope shares them. Those unlearned since are left out."""
    parts = memory.extension.read_each("readable", records_of, ids) if ids else []
    return {episode.id: episode for part in parts for episode in part}


def mark_used(memory: Memory, matches: Iterable[RecallMatch]) -> None:
    """With one event in each scope that the matches came from."""
    by_scope = defaultdict[tuple[bool, str | None], list[int]](list)
    for match in matches:
        by_scope[match.visibility == Visibility.Organisation, match.team].append(match.episode_id)
    for ids in by_scope.values() if memory.admin.info().config.track_access else ():
        with contextlib.suppress(NotFoundError):  # one of them was unlearned since the recall
            memory.mark_used(ids)


def delete(memory: Memory, target: UnlearnTarget, reason: str, scopes: Scopes) -> bool:
    """Unlearn, unless there is nothing to: that leaves no audit record, and returns False."""
    try:
        if not memory.plan_unlearn(target, scopes=scopes).events_removed:
            return False
    except NotFoundError:
        return False
    memory.unlearn(target, reason, scopes=scopes)
    return True


def delete_events(memory: Memory, ids: Sequence[int], reason: str) -> None:
    """Of this scope, under one audit record."""
    if ids:
        memory.unlearn(UnlearnTarget("events", ids), reason)


def type_filter(wanted: Collection[str], every: Collection[str]) -> dict[str, Any]:
    """The metadata filter for some types of memory."""
    if EPISODIC not in wanted:
        return {TYPE_KEY: {"in": list(wanted)}}
    return {TYPE_KEY: {"nin": others}} if (others := [one for one in every if one not in wanted]) else {}


def with_own_keys(metadata: object, own: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's metadata, with those of the interface's keys that have a value."""
    given = checks.json_object(metadata, "metadata") or {}
    if taken := sorted(given.keys() & own.keys()):
        raise InvalidInputError(f"the metadata key {taken[0]!r} is reserved")
    return given | {key: value for key, value in own.items() if value is not None}
