"""The store as CogDB sees it: agents' scopes, the conversation, and events' ids as UUIDs."""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mnemolog import Memory, NotFoundError, UnlearnTarget
from mnemolog.compat import _shared
from mnemolog.compat.cogdb.utils.config import CogDBConfig
from mnemolog.eventlog import checks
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

    def read(self, agent_id: str | None, function: Callable[..., R], *arguments: Any) -> list[R]:
        """`function(scope, now, ...)` of an agent's scope, or of all."""
        extension = (self.memory if agent_id is None else self.scope(agent_id)).extension
        return extension.read_each(
            "all" if agent_id is None else "own", function, *arguments, wait_for="facts"
        )

    def look_readable(self, agent_id: str | None, function: Callable[..., R], *arguments: Any) -> list[R]:
        """As `look`, of an agent's scope and those shared with it."""
        return self.scope(agent_id).extension.read_each("readable", function, *arguments, wait_for="facts")

    def find(self, memory_id: str, function: Callable[..., R | None], *arguments: Any) -> R | None:
        """`function(scope, now, event, ...)`, from whichever scope holds the event."""
        if (event := to_event(memory_id)) is None:
            return None
        found = self.memory.extension.read_each(event, function, event, *arguments, wait_for="facts")
        return next(filter(None, found), None)

    def delete(self, kind: str, memory_id: str) -> bool:
        event = to_event(memory_id)
        return event is not None and _shared.delete(self.memory, UnlearnTarget(kind, event), "forget", "all")

    def evidence(self, db: Memory, source_episodes: Iterable[str] | None) -> list[int]:
        """Evidence must be the scope's own. A shared episode gets a stand-in, which is unlearned with it."""
        ids = []
        for memory_id in [] if source_episodes is None else checks.items(source_episodes, "source_episodes"):
            if (event := to_event(memory_id)) is None or db.get_episode(event) is None:
                raise NotFoundError(f"source episode {memory_id} is not a memory that this agent can read")
            ids.append(event)
        return [one if db.extension.read(_holds, one) else _stand_in(db, one) for one in ids]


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
