"""What one request may reach. Operations get their handles here, and nowhere else."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from mnemolog import Memory, Visibility
from mnemolog.actors.requests import notes, upkeep
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.episodes import Observation
from mnemolog.actors.requests.erasure.hiding import RecordUnlearn
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.store import partition_of
from mnemolog.memory import DEFAULT_SCOPE
from mnemolog.server.errors import forbidden
from mnemolog.server.keys import EVERYTHING, Key, KeyRing, Role
from mnemolog.server.table import InScope, Reading, Repeatable

KEYLESS = Key("local", None, Role.Admin, [EVERYTHING], [], None, None)  # on loopback, until there is a key
_TOKEN_BYTES = 12
_TEAM_LABEL, _ORGANISATION_LABEL = "[team] ", "[organisation]"


class Upload(NamedTuple):
    file: IO[bytes]
    progress: Callable[[Any], None]  # sends an unfinished result


class _RepeatableConnection(Connection):
    """Its calls carry tokens made from the caller's idempotency key, so the log itself knows a retry."""

    def __init__(self, connection: Connection, key: str) -> None:
        vars(self).update(vars(connection))
        self._key = key

    def token(self, scope_id: str, request: type) -> bytes:
        return self.store.key_hash(scope_id, f"{request.__name__}/{self._key}")[:_TOKEN_BYTES]

    def send(self, calls: Sequence[Call]) -> list[Any]:
        return super().send(
            [one._replace(token=self.token(one.scope_id, type(one.request))) for one in calls]
        )


@dataclass(slots=True)
class Access:
    key: Key
    ring: KeyRing
    operation: str
    _store: Memory
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    upload: Upload | None = None

    def whole_store(self, purpose: str | None = None) -> Memory:
        if not self.key.is_unrestricted:
            raise forbidden(f"{purpose or self.operation} needs a key for every scope, with the pattern *")
        return self._store

    def scope_name(self, given: str | None) -> str:
        if given is None:
            if self.key is KEYLESS:
                return DEFAULT_SCOPE
            if len(self.key.scopes) > 1 or self.key.scopes[0].endswith("*"):
                raise InvalidInputError("scope is missing, and this key has more than one")
            return self.key.scopes[0]
        if not self.key.has_scope(given):
            raise forbidden(f"this key does not reach the scope {given!r:.60}")
        return checks.string(given, "scope", checks.MAX_NAME_CHARS)

    def scope_names(self) -> list[str]:
        """Those of the store's scopes that the key reaches."""
        return list(filter(self.key.has_scope, self._store.scopes()))

    def require_team(self, name: str) -> str:
        if not self.key.has_team(name):
            raise forbidden(f"this key does not reach the team {name!r:.60}")
        return name

    def agent(self, scope: str | None) -> Memory:
        """A handle on the scope itself, in the present."""
        return self._store.scope(self.scope_name(scope))

    def memory(self, body: InScope) -> Memory:
        """The handle that the body asks for: on its scope or team, at its time, under its idempotency key."""
        memory = self.agent(body.scope)
        if isinstance(body, Repeatable) and body.idempotency_key is not None:
            key = f"{self.operation}/{getattr(body, 'id', '')}/{body.idempotency_key}"
            connection = _RepeatableConnection(memory._client.connection, key)
            memory = Memory(ScopeClient(connection, memory.scope_name), owns_connection=False)
        if body.team is not None:
            memory = memory.team(self.require_team(body.team))
        if isinstance(body, Reading) and body.at is not None:
            memory = memory.at(self.point(body.at))
            self.cleanup.callback(memory.close, wait=False)
        return memory

    def point(self, given: str) -> str:
        """A position tells how much every scope has written, so a restricted key may give only a time."""
        if not self.key.is_unrestricted:
            times.to_micros(given, "a point in history")
        return given

    def check_observations(self, scope: str | None, observations: Iterable[Observation]) -> None:
        """The library lets any scope cite any episode, and write to the organisation."""
        if self.key.is_unrestricted:
            return
        cited: set[int] = set()
        for one in observations:
            cited.update(one.derived_from)
            if one.audience.team is not None:
                self.require_team(one.audience.team)
            elif one.audience.visibility == Visibility.Organisation:
                self.whole_store("writing to the organisation")
        if cited:
            parts = self.agent(scope).extension.read_each("readable", notes.records, sorted(cited))
            if missing := cited - {episode.id for part in parts for episode in part}:
                raise _no_episode("derived_from", min(missing))

    def require_own(self, memory: Memory, episode: int) -> None:
        """Given an id, the library would go on to the scope's teams and the organisation."""
        if not self.key.is_unrestricted and not memory.extension.read(notes.records, [episode]):
            raise _no_episode("id", episode)

    def reaches_unlearn(self, memory: Memory, audit_id: int) -> tuple[bool, bool]:
        """Whether the key reaches the scope that made an unlearn, and whether it reaches all that it did."""
        if self.key.is_unrestricted:
            return True, True
        client = memory._client
        scopes = client.connection.control().audits[audit_id].event.scopes
        reached = {client.scope_id}
        numbers = {partition_of(one) for one in scopes if one not in reached}
        for part in client.ask_partitions(dict.fromkeys(numbers, upkeep.ListScopes(hidden=True))):
            reached.update(one for one in scopes if self._reaches(part.get(one)))
        return scopes[0] in reached, reached.issuperset(scopes)

    def reaches_label(self, label: str | None) -> bool:
        """Whether the key reaches the scope that a report calls so."""
        if self.key.is_unrestricted or label is None:
            return self.key.is_unrestricted
        if label.startswith(_TEAM_LABEL):
            return self.key.has_team(label.removeprefix(_TEAM_LABEL))
        return label != _ORGANISATION_LABEL and self.key.has_scope(label)

    def _reaches(self, named: object) -> bool:
        if (name := getattr(named, "text", None)) is None:  # purged
            return False
        space = getattr(named, "space", None)
        return self.key.has_scope(name) if space is None else space == "team" and self.key.has_team(name)


def earlier_unlearn(memory: Memory) -> int | None:
    """The unlearn that was made under this handle's idempotency key. Its target can't be found again."""
    client = memory._client
    if not isinstance(connection := client.connection, _RepeatableConnection):
        return None
    call = client.call(upkeep.FlushScope(), 0)._replace(
        token=connection.token(client.scope_id, RecordUnlearn)
    )
    return connection.control().keys.get(call.key() or b"")


def finish_work(memory: Memory) -> None:
    """As `flush`, for this scope alone."""
    memory._client.ask(upkeep.FlushScope())


def key_ring_of(memory: Memory) -> KeyRing:
    return KeyRing(memory._client.connection.store.storage)


def _no_episode(role: str, episode: int) -> NotFoundError:
    return NotFoundError(f"{role} {episode} is not an episode of this scope, or was unlearned")
