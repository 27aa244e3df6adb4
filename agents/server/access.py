"""What one request may reach. Operations get their handles here, and nowhere else."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from mnemolog import Memory, UnlearnReport, Visibility
from mnemolog.actors.requests import notes, upkeep
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.episodes import Observation
from mnemolog.actors.requests.erasure.hiding import RecordUnlearn
from mnemolog.api.opening import DEFAULT_SCOPE
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.store import partition_of
from mnemolog.server.errors import forbidden
from mnemolog.server.keys import EVERYTHING, Key, KeyRing, Role
from mnemolog.server.table import Body, InScope, Reading, Repeatable

KEYLESS = Key("local", None, Role.Admin, [EVERYTHING], [], None, None)  # on loopback, until there is a key
_TOKEN_BYTES = 12
_TEAM_LABEL, _ORGANISATION_LABEL = "[team] ", "[organisation]"


class Upload(NamedTuple):
    file: IO[bytes]
    progress: Callable[[Any], None]  # sends an unfinished result


class _RepeatableConnection(Connection):
    """Its calls carry tokens made from the caller's idempotency key, so the log itself knows a retry."""

    def __init__(self, connection: Connection, key: str) -> None:
        super().__init__(connection.shared, connection.config, connection.encoder)
        self._tie_to(connection)
        self._key = key

    def token(self, scope_id: str, request: type) -> bytes:
        return self.store.key_hash(scope_id, f"{request.__name__}/{self._key}")[:_TOKEN_BYTES]

    def send(self, calls: Sequence[Call]) -> list[Any]:
        return super().send(
            [one._replace(token=self.token(one.scope_id, type(one.request))) for one in calls]
        )


class _ScopeById(ScopeClient):
    """For a scope whose name is not known: it may be erased, or the scope may never have been written to."""

    def __init__(self, connection: Connection, scope_id: str) -> None:
        super().__init__(connection, DEFAULT_SCOPE)
        self._id = scope_id

    @property
    def scope_id(self) -> str:
        return self._id


class Reach(NamedTuple):
    """Of an unlearn's scopes, whether a key reaches the one that made it, any, and all."""

    maker: bool
    some: bool
    all: bool


@dataclass(slots=True)
class Access:
    key: Key
    ring: KeyRing
    operation: str
    _store: Memory
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    upload: Upload | None = None
    _named: set[str] = field(default_factory=set)  # the scopes that the request has named
    _listed: dict[int, dict[str, Any]] = field(default_factory=dict)  # by partition, each scope's name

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
        self._named.add(checks.string(given, "scope", checks.MAX_NAME_CHARS))
        return given

    def scope_names(self) -> list[str]:
        """Those of the store's scopes that the key reaches."""
        return list(filter(self.key.has_scope, self._store.scopes()))

    def within(self, names: Sequence[str] | None) -> list[str] | None:
        """These scopes, or else all that the key reaches. None is the whole store."""
        if names is not None:
            return list(map(self.scope_name, names))
        return None if self.key.is_unrestricted else self.scope_names() or self._homes()

    def require_team(self, name: str) -> str:
        if not self.key.has_team(name):
            raise forbidden(f"this key does not reach the team {name!r:.60}")
        return name

    def agent(self, scope: str | None) -> Memory:
        """A handle on the scope itself, in the present."""
        return self._store.scope(self.scope_name(scope))

    def home(self, body: Body) -> Memory:
        """The handle for a call that spans scopes. Keys with the same first pattern get the same one."""
        return self._repeatable(self._store.scope(self._homes()[0]), body)

    def maker(self, audit_id: int, body: Body) -> Memory:
        """A handle on the scope that made an unlearn."""
        connection = self._store._client.connection
        if (audit := connection.control().audits.get(audit_id)) is None or not self.reaches_unlearn(
            audit_id
        ).maker:
            raise NotFoundError(f"there is no unlearn {audit_id}")
        connection = self._repeatable(self._store, body)._client.connection
        return Memory(_ScopeById(connection, audit.event.scopes[0]), owns_connection=False)

    def memory(self, body: InScope) -> Memory:
        """The handle that the body asks for: on its scope or team, at its time, under its idempotency key."""
        memory = self._repeatable(self.agent(body.scope), body)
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

    def unlearns(self) -> list[UnlearnReport]:
        """Those that were made in a scope which the key reaches."""
        return [one for one in self._store.admin.unlearns() if self.reaches_unlearn(one.audit_id).maker]

    def reaches_unlearn(self, audit_id: int) -> Reach:
        reached = self._reached(self._store._client.connection.control().audits[audit_id].event.scopes)
        return Reach(reached[0], any(reached), all(reached))

    def reaches_rule(self, rule_id: int) -> bool:
        """Whether there is such a rule, and the key made it or reaches all that it covers."""
        if (rule := self._store._client.connection.control().rules.get(rule_id)) is None:
            return False
        if self.key.is_unrestricted or rule.event.principal == self.key.principal:
            return True
        return rule.event.scopes is not None and all(self._reached(rule.event.scopes))

    def reaches_label(self, label: str | None) -> bool:
        """Whether the key reaches the scope that a report calls so."""
        if self.key.is_unrestricted or label is None:
            return self.key.is_unrestricted
        if label.startswith(_TEAM_LABEL):
            return self.key.has_team(label.removeprefix(_TEAM_LABEL))
        return label != _ORGANISATION_LABEL and self.key.has_scope(label)

    def _homes(self) -> list[str]:
        """A name that fits each pattern."""
        return [DEFAULT_SCOPE] if self.key.is_unrestricted else [one.rstrip("*") for one in self.key.scopes]

    def _repeatable(self, memory: Memory, body: Body) -> Memory:
        if not isinstance(body, Repeatable) or body.idempotency_key is None:
            return memory
        key = f"{self.operation}/{getattr(body, 'id', '')}/{body.idempotency_key}"
        connection = _RepeatableConnection(memory._client.connection, key)
        return Memory(ScopeClient(connection, memory.scope_name), owns_connection=False)

    def _reached(self, scope_ids: Sequence[str]) -> list[bool]:
        if self.key.is_unrestricted:
            return [True] * len(scope_ids)
        client = self._store._client
        known = set(map(client.connection.store.scope_id, {*self._homes(), *self._named}))
        numbers = {partition_of(one) for one in scope_ids if one not in known} - self._listed.keys()
        asked = dict.fromkeys(numbers, upkeep.ListScopes(hidden=True))
        self._listed.update(zip(asked, client.ask_partitions(asked), strict=True))
        return [one in known or self._reaches(self._listed[partition_of(one)].get(one)) for one in scope_ids]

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
