"""Managing keys. An admin sees, makes and revokes only keys that reach no further than its own."""

from dataclasses import dataclass

from pydantic import Field

from mnemolog.server.access import KEYLESS, Access
from mnemolog.server.errors import forbidden
from mnemolog.server.keys import Key, Role, no_such_key
from mnemolog.server.results import Page
from mnemolog.server.table import ADMINS, OPERATIONS, READERS, Body, Paged, Some, Text, operation


class AddKey(Body):
    role: Role
    scopes: Some[Text]
    """Names, or the start of names and then `*`."""
    teams: Some[Text] | None = None
    """The teams that it may join, write to and list, as patterns too."""
    name: Text | None = None
    rate: int | None = Field(None, ge=1, le=10**9)
    """Requests a second, if not the server's limit. Only a key for every scope may set it."""


class ByKey(Body):
    id: Text


@dataclass(frozen=True, slots=True)
class NewKey:
    """`key` is the secret to send as a bearer token. It is never shown again."""

    key: str
    record: Key


@dataclass(frozen=True, slots=True)
class Caller:
    """The caller's key, and the operations that it may call. `keyless` while the store has no key."""

    key: Key
    keyless: bool
    operations: list[str]


def _manages(access: Access, key: Key) -> bool:
    """A revoked key has no patterns left to tell whose it was."""
    return access.key.is_unrestricted or (
        key.revoked_at is None and access.key.includes(key.scopes, key.teams)
    )


@operation(READERS)
def whoami(access: Access, body: Body) -> Caller:
    """The caller's own key, and what it may call."""
    allowed = [name for name, one in OPERATIONS.items() if one.allows(access.key)]
    return Caller(access.key, access.key is KEYLESS, allowed)


@operation(ADMINS, changes=True)
def keys_add(access: Access, body: AddKey) -> NewKey:
    """Make a key. From a store's first key on, every request needs one."""
    if not access.key.includes(body.scopes, body.teams or ()):
        raise forbidden("a new key may reach no scope or team that this one does not")
    if body.rate is not None:
        access.whole_store("setting a rate")
    rate = body.rate if access.key.is_unrestricted else access.key.rate
    record, secret = access.ring.add(body.role, body.scopes, body.teams or (), body.name, rate)
    return NewKey(secret, record)


@operation(ADMINS)
def keys_list(access: Access, body: Paged) -> Page[Key]:
    """The keys, oldest first, without their secrets."""
    return body.page([one for one in access.ring.all() if _manages(access, one)])


@operation(ADMINS, destroys=True)
def keys_revoke(access: Access, body: ByKey) -> Key:
    """Revoke a key. Every replica refuses it within two seconds."""
    if not _manages(access, access.ring.get(body.id)):
        raise no_such_key()
    return access.ring.revoke(body.id)
