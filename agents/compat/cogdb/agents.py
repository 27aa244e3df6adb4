"""The store as CogDB sees it: agents' scopes, the conversation, and events' ids as UUIDs."""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mnemolog import Memory, NotFoundError, UnlearnTarget
from mnemolog.actors.requests.generic import Look
from mnemolog.compat import _shared
from mnemolog.compat.cogdb.utils.config import CogDBConfig
from mnemolog.eventlog import checks
from mnemolog.eventlog.rows import log_of
from mnemolog.operations.erasure import coordinator
from mnemolog.projections.scope import Scope

R = TypeVar("R")

SOURCE = "cogdb"
_CITATIONS = "cogdb/citations"  # the session of the episodes that stand in for shared ones
_BLANKS: dict[str, Any] = {"int": 0, "float": 0.0, "bool": False, "list": [], "dict": {}}
_ID_BITS = 62


def to_uuid(event: int) -> str:
    """The id is in the low bits. The rest are a hash of it, so that no other UUID passes for one."""
    high = int.from_bytes(hashlib.sha256(str(event).encode()).digest()[:8])
    return str(uuid.UUID(int=high << 64 | event, version=4))


def to_event(memory_id: object) -> int | None:
    text = checks.string(
        str(memory_id) if isinstance(memory_id, uuid.UUID) else memory_id, "the memory's id", 1000
    )
    try:
        parsed = uuid.UUID(text)
    except ValueError:
        return None
    return event if to_uuid(event := parsed.int % (1 << _ID_BITS)) == str(parsed) else None


class Agents:
    def __init__(self, memory: Memory, config: CogDBConfig) -> None:
        self.memory, self.config = memory, config
        self.session = f"cogdb/{uuid.uuid4().hex}"
        self.in_session: set[str] = set()  # the agents that have memories in it

    def name(self, agent_id: str | None) -> str:
        return self.config.default_agent_id if agent_id is None else checks.label(agent_id, "agent_id")

    def scope(self, agent_id: str | None) -> Memory:
        return self.memory.scope(self.name(agent_id))

    def scopes_near(self, event: int | None) -> list[str]:
        """The ids of the scopes that may hold an event."""
        return [] if event is None else coordinator.every_scope(self.memory._client, [log_of(event)])

    def look(self, scope_ids: Iterable[str] | None, function: Callable[..., R], *arguments: Any) -> list[R]:
        """`function(scope, now, ...)` of these scopes, or of all."""
        client = self.memory._client
        asked = coordinator.every_scope(client) if scope_ids is None else scope_ids
        return client.ask_scopes(Look(function, arguments, {}, settled=True), asked)

    def find(self, memory_id: str, function: Callable[..., R | None], *arguments: Any) -> R | None:
        """`function(scope, now, event, ...)`, from whichever scope holds the event."""
        event = to_event(memory_id)
        return next(filter(None, self.look(self.scopes_near(event), function, event, *arguments)), None)

    def holder(self, memory_id: str) -> tuple[int, str]:
        """The event behind an id, and its scope's id."""
        near = self.scopes_near(event := to_event(memory_id))
        for scope_id, holds in zip(near, self.look(near, _holds, event), strict=True):
            if holds and event is not None:
                return event, scope_id
        raise NotFoundError(f"there is nothing with the id {memory_id!r:.60}")

    def total(self, agent_id: str | None, function: Callable[..., int], *arguments: Any) -> int:
        scope_ids = None if agent_id is None else [self.scope(agent_id)._client.scope_id]
        return sum(self.look(scope_ids, function, *arguments))

    def delete(self, kind: str, memory_id: str) -> bool:
        event = to_event(memory_id)
        return _shared.delete(self.memory, UnlearnTarget(kind, event or 0), "forget", self.scopes_near(event))

    def evidence(self, db: Memory, source_episodes: Iterable[str] | None) -> list[int]:
        """Evidence must be the scope's own. A shared episode gets a stand-in, which is unlearned with it."""
        ids = []
        for memory_id in [] if source_episodes is None else checks.items(source_episodes, "source_episodes"):
            if (event := to_event(memory_id)) is None or db.get_episode(event) is None:
                raise NotFoundError(f"source episode {memory_id} is not a memory that this agent can read")
            ids.append(event)
        return [one if db._client.look(_holds, one) else _stand_in(db, one) for one in ids]


def _stand_in(db: Memory, shared: int) -> int:
    fields = schema.fields if (schema := db.get_schema()) else {}
    metadata = {name: _BLANKS.get(one.type, "") for name, one in fields.items() if one.required}
    return db.observe(
        "a shared memory", session=_CITATIONS, visibility="session", metadata=metadata, derived_from=[shared]
    )


def _holds(scope: Scope, now: int, event: int) -> bool:
    return scope.ledger.is_alive(event)


def cited(scope: Scope, evidence: Iterable[int]) -> list[str]:
    """The other way."""
    rows = ((one, scope.episodes.row(one)) for one in evidence)
    return [
        to_uuid(scope.ledger.sources_of(one)[0] if scope.episodes.sessions[row] == _CITATIONS else one)
        for one, row in rows
        if row is not None
    ]
