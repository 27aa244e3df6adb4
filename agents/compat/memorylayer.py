"""MemoryLayer's async client, on a Mnemolog store. A workspace is a scope."""

from __future__ import annotations

import asyncio
import functools
import re
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, ParamSpec, Self, TypeVar

import mnemolog
from mnemolog import Episode, InvalidInputError, Link, NotFoundError, RecallMatch, UnlearnTarget
from mnemolog.api.opening import StorePath
from mnemolog.compat import _shared
from mnemolog.compat._shared import TYPE_KEY, LazyStore
from mnemolog.eventlog import checks
from mnemolog.projections.records import checked_tags
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import MAX_K

__all__ = [
    "Association",
    "Memory",
    "MemoryLayerClient",
    "MemorySubtype",
    "MemoryType",
    "RecallResult",
    "RelationshipType",
]

P = ParamSpec("P")
R = TypeVar("R")

_SUBTYPE_KEY, _EXPIRY_KEY = "_memory_subtype", "_expires_at"
_OWN_KEYS = dict.fromkeys([TYPE_KEY, _SUBTYPE_KEY, _EXPIRY_KEY])
_SOURCE = "memorylayer"
_SHARE_THAT_FADES = 0.5  # of an episodic memory's relevance
_MAX_SECONDS = 1e10


class MemoryType(StrEnum):
    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"
    WORKING = "working"


class MemorySubtype(StrEnum):
    SOLUTION = "solution"
    PROBLEM = "problem"
    CODE_PATTERN = "code_pattern"
    FIX = "fix"
    ERROR = "error"
    WORKFLOW = "workflow"
    PREFERENCE = "preference"
    DECISION = "decision"
    PROFILE = "profile"
    ENTITY = "entity"
    EVENT = "event"
    DIRECTIVE = "directive"


class RelationshipType(StrEnum):
    """Common ones. Any other word will do as well."""

    SOLVES = "solves"
    CAUSES = "causes"
    PREVENTS = "prevents"
    DEPENDS_ON = "depends_on"
    BUILDS_ON = "builds_on"
    CONTRADICTS = "contradicts"
    RELATED_TO = "related_to"


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    content: str
    type: MemoryType
    subtype: MemorySubtype | None
    importance: float
    tags: list[str]
    metadata: dict[str, Any]
    session_id: str | None
    created_at: datetime
    relevance_score: float | None = None  # in a recall's result


@dataclass(frozen=True, slots=True)
class Association:
    id: str
    source_id: str
    target_id: str
    relationship: str
    strength: float
    created_at: datetime


@dataclass(frozen=True, slots=True)
class RecallResult:
    memories: list[Memory]

    @property
    def total_count(self) -> int:
        return len(self.memories)

    def __iter__(self) -> Iterator[Memory]:
        return iter(self.memories)

    def __len__(self) -> int:
        return len(self.memories)


def _awaited(method: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, *args, **kwargs)

    return call


class MemoryLayerClient:
    """`path` is a store's folder or an open `mnemolog.Memory`. Further keywords are `Memory.open`'s."""

    def __init__(
        self,
        path: StorePath | mnemolog.Memory = "./memory",
        workspace_id: str | None = None,
        *,
        episodic_half_life_days: float = 30.0,
        **options: Any,
    ) -> None:
        if remote := sorted(options.keys() & {"base_url", "api_key"}):
            raise InvalidInputError(f"there is no server, so no {remote[0]}; pass the store's folder as path")
        self._store, self._workspace = LazyStore(path, options), workspace_id
        self._half_life = 86_400 * checks.number(episodic_half_life_days, "episodic_half_life_days", 1e-6)
        self._expiring = threading.Lock()  # so that calls at one time leave one audit record

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(lambda: self.memory)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @_awaited
    def close(self) -> None:
        self._store.close()

    @property
    def memory(self) -> mnemolog.Memory:
        """The native handle on the workspace. `mem_123` is its episode 123."""
        return self._store.memory if self._workspace is None else self._store.memory.scope(self._workspace)

    @_awaited
    def remember(
        self,
        content: str,
        type: MemoryType | str = MemoryType.EPISODIC,
        subtype: MemorySubtype | str | None = None,
        importance: float = 0.5,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        session_id: str | None = None,
        ttl_seconds: float | None = None,
    ) -> Memory:
        """A working memory lasts for `ttl_seconds`, or until its session ends or is committed."""
        db, kind = self._current(), checks.member(type, "type", MemoryType)
        own: dict[str, Any] = _OWN_KEYS | {
            TYPE_KEY: kind.value,
            _SUBTYPE_KEY: None if subtype is None else checks.member(subtype, "subtype", MemorySubtype).value,
        }
        if kind == MemoryType.WORKING:
            ttl = db.admin.policy().working_memory_ttl if ttl_seconds is None else _ttl(ttl_seconds)
            own[_EXPIRY_KEY] = _shared.now(db).timestamp() + ttl.total_seconds()
        elif ttl_seconds is not None:
            raise InvalidInputError("only a working memory takes ttl_seconds")
        episode = db.observe(
            content,
            source=_SOURCE,
            session=session_id,
            metadata=_shared.with_own_keys(metadata, own),
            importance=checks.fraction(importance, "importance"),
            tags=tags,
        )
        return _memory(_episode(db, episode))

    @_awaited
    def recall(
        self,
        query: str,
        types: Iterable[MemoryType | str] | None = None,
        subtypes: Iterable[MemorySubtype | str] | None = None,
        tags: Iterable[str] | None = None,
        limit: int = 10,
        *,
        min_importance: float = 0.0,
        min_relevance: float = 0.0,
        relationship: RelationshipType | str | None = None,
        target_id: str | None = None,
        session_id: str | None = None,
    ) -> RecallResult:
        """Any of the types and subtypes, and all of the tags. `relationship` and `target_id` keep to the
        memories that such a link leads from."""
        db, limit = self._current(), checks.integer(limit, "limit", 1, MAX_K)
        least = checks.fraction(min_relevance, "min_relevance")
        conditions = _shared.type_filter(
            _values(types, "types", MemoryType) or list(MemoryType), list(MemoryType)
        )
        if wanted := _values(subtypes, "subtypes", MemorySubtype):
            conditions[_SUBTYPE_KEY] = {"in": wanted}
        recall = functools.partial(
            db.recall,
            query,
            metadata=conditions,
            tags=checked_tags(tags or (), "tags"),
            min_importance=min_importance,
            relation=relationship,
            linked_to=None if target_id is None else _number(target_id),
            session=session_id,
        )
        best: list[Memory] = []
        for fetched in _shared.widening(limit):
            best = self._with_fading(db, matches := recall(fetched).matches, least)[:limit]
            to_beat = (best[-1].relevance_score or 0) if len(best) == limit else least
            if len(matches) < fetched or matches[-1].confidence <= to_beat:  # the rest are less sure still
                break
        return RecallResult(best)

    def _with_fading(self, db: mnemolog.Memory, matches: list[RecallMatch], least: float) -> list[Memory]:
        """Those that are still this relevant, best first."""
        episodes, now, found = _shared.records(db, [m.episode_id for m in matches]), _shared.now(db), []
        for match in (match for match in matches if match.episode_id in episodes):
            memory, relevance = _memory(episodes[match.episode_id]), match.confidence
            if memory.type == MemoryType.EPISODIC:
                # By whole hours, so that moments between two writes do not undo recall's order.
                age = timedelta(hours=(now - memory.created_at) // timedelta(hours=1))
                relevance *= 1 - _SHARE_THAT_FADES * (1 - _shared.faded(now - age, now, self._half_life))
            if relevance >= least:
                found.append(replace(memory, relevance_score=relevance))
        return sorted(found, key=lambda memory: -(memory.relevance_score or 0))

    @_awaited
    def get_memory(self, memory_id: str) -> Memory:
        return _memory(_episode(self._current(), _number(memory_id)))

    @_awaited
    def update_memory(
        self,
        memory_id: str,
        *,
        importance: float | None = None,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Memory:
        """`tags` replace the memory's, and `metadata` is merged into its own."""
        db = self._current()
        episode = _episode(db, _number(memory_id))
        db.annotate(
            episode.id,
            importance=importance,
            tags=tags or (),
            remove_tags=() if tags is None else episode.tags,
            metadata=_shared.with_own_keys(metadata, _OWN_KEYS),
        )
        return _memory(_episode(db, episode.id))

    @_awaited
    def supersede(self, old_id: str, new_id: str) -> None:
        """Recall no longer returns the old memory. `get_memory` still does."""
        self._current().supersede(_number(old_id), _number(new_id))

    @_awaited
    def decay(self, memory_id: str, decay_rate: float = 0.1) -> Memory:
        """Take this share off the importance."""
        (db := self._current()).decay(
            episode := _number(memory_id), checks.fraction(decay_rate, "decay_rate")
        )
        return _memory(_episode(db, episode))

    @_awaited
    def forget(self, memory_id: str, hard: bool = False) -> bool:
        """Unlearn it, with its links. `hard` also purges it now. False if there was no such memory."""
        db, hard = self._current(), checks.flag(hard, "hard")
        if db.get_episode(episode := _number(memory_id)) is None:
            return False
        report = db.unlearn(UnlearnTarget.episode(episode), "forget")
        if hard:
            db.purge(report.audit_id)
        return True

    @_awaited
    def associate(
        self, source_id: str, target_id: str, relationship: RelationshipType | str, strength: float = 1.0
    ) -> Association:
        db, source = self._current(), _number(source_id)
        made = db.link(source, relationship, target := _number(target_id), strength)
        same = (link for link in db.links(source, relationship) if link.id >= made and link.to_id == target)
        if (link := next(same, None)) is None:
            raise NotFoundError("the link was unlearned as soon as it was made")
        return _association(link)

    @_awaited
    def get_associations(
        self, memory_id: str, relationship: RelationshipType | str | None = None
    ) -> list[Association]:
        """From and to the memory."""
        return list(map(_association, self._current().links(_number(memory_id), relationship)))

    @_awaited
    def set_context(self, session_id: str, key: str, value: Any, ttl_seconds: float | None = None) -> None:
        self.memory.set_context(session_id, key, value, None if ttl_seconds is None else _ttl(ttl_seconds))

    @_awaited
    def get_context(self, session_id: str, key: str | None = None) -> Any:
        """One value, or None; without a key, a dict of all that have not expired."""
        values = self.memory.session_context(session_id)
        return values if key is None else values.get(checks.label(key, "key"))

    @_awaited
    def commit_session(self, session_id: str, type: MemoryType | str = MemoryType.EPISODIC) -> list[Memory]:
        """Make the session's context and working memories long-term ones of this type, and return them."""
        if (kind := checks.member(type, "type", MemoryType)) == MemoryType.WORKING:
            raise InvalidInputError("a session is committed to a long-term type, which working is not")
        db = self._current()
        committed = _working(db, session_id)
        retyped = list(committed)
        committed += (made := db.commit_session(session_id))
        for episode in retyped + (made if kind != MemoryType.EPISODIC else []):
            db.annotate(episode, metadata={TYPE_KEY: kind.value}, remove_metadata=[_EXPIRY_KEY])
        return [_memory(_episode(db, episode)) for episode in committed]

    @_awaited
    def end_session(self, session_id: str) -> None:
        """Unlearn the session's context and working memories. What was committed stays."""
        db = self.memory
        ids = _working(db, session_id) + db.extension.read(_context_events, session_id)
        _shared.delete_events(db, ids, "the session ended")

    def _current(self) -> mnemolog.Memory:
        """The workspace, without the working memories that have expired."""
        db = self.memory
        due = {_EXPIRY_KEY: {"lte": _shared.now(db).timestamp()}}
        if db.count_episodes(metadata=due, include_superseded=True):
            with self._expiring:
                expired = db.episodes(metadata=due, include_superseded=True)
                _shared.delete_events(db, [episode.id for episode in expired], "working memory expired")
        return db


def _working(db: mnemolog.Memory, session_id: str) -> list[int]:
    session, working = checks.label(session_id, "session_id"), {TYPE_KEY: MemoryType.WORKING.value}
    return [episode.id for episode in db.episodes(session=session, metadata=working, include_superseded=True)]


def _context_events(scope: Scope, now: int, session: str) -> list[int]:
    return scope.ledger.surviving(scope.working_memory.labelled("session", session).tolist())


def _ttl(seconds: object) -> timedelta:
    return timedelta(seconds=checks.number(seconds, "ttl_seconds", 1e-6, _MAX_SECONDS))


def _values(given: object, name: str, kind: type[StrEnum]) -> list[str]:
    return [
        checks.member(one, name, kind).value for one in ([] if given is None else checks.items(given, name))
    ]


def _number(memory_id: object) -> int:
    if not (found := re.fullmatch("mem_([0-9]{1,18})", checks.label(memory_id, "the memory's id"))):
        raise InvalidInputError(f"a memory's id looks like mem_123, not {memory_id!r:.60}")
    return int(found[1])


def _episode(db: mnemolog.Memory, id: int) -> Episode:
    if (episode := db.get_episode(id)) is None:
        raise NotFoundError(f"there is no memory mem_{id} in this workspace")
    return episode


def _memory(episode: Episode) -> Memory:
    metadata = episode.provenance.metadata
    return Memory(
        id=f"mem_{episode.id}",
        content=episode.text,
        type=next((one for one in MemoryType if one == metadata.get(TYPE_KEY)), MemoryType.EPISODIC),
        subtype=next((one for one in MemorySubtype if one == metadata.get(_SUBTYPE_KEY)), None),
        importance=episode.importance,
        tags=episode.tags,
        metadata={key: value for key, value in metadata.items() if key not in _OWN_KEYS},
        session_id=episode.session_id,
        created_at=episode.t_valid_start,
    )


def _association(link: Link) -> Association:
    return Association(
        f"assoc_{link.id}", f"mem_{link.from_id}", f"mem_{link.to_id}", link.relation, link.strength, link.at
    )
