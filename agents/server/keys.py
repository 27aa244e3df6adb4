"""API keys. Each is a file in the store's `keys` folder, with a hash in place of its secret.

They are kept beside the log and not in it, so that no fork, export or view of the past has one.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from mnemolog.eventlog import checks, documents
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError, StorageError
from mnemolog.eventlog.storage import TEMPORARY_PREFIX, Storage

EVERYTHING = "*"
TRUSTED_SECONDS = 2.0  # a key's file is read again after this long, so a revocation takes no longer
_FOLDER = "keys"
_ID = re.compile("[0-9a-f]{12}")
_SECRET = re.compile(rf"mnk_({_ID.pattern})_[0-9a-f]{{64}}")
_MAX_PATTERNS = 1000
_MAX_RATE = 10**9


class Role(StrEnum):
    """What a key may do. Every role may read, and `admin` may do all that the others may."""

    Read = "read"
    Write = "write"
    Privacy = "privacy"
    Admin = "admin"


@dataclass(frozen=True, slots=True)
class Key:
    """All about a key but its secret. A pattern is a name, or the start of names and then `*`."""

    id: str
    name: str | None
    role: Role
    scopes: list[str]
    teams: list[str]
    rate: int | None  # requests a second, if not the server's
    created_at: datetime | None
    revoked_at: datetime | None = None

    @property
    def is_unrestricted(self) -> bool:
        """Whether it reaches every scope, every team and the organisation."""
        return EVERYTHING in self.scopes

    @property
    def principal(self) -> str:
        """What the audit trail calls it."""
        return f"key {self.id}"

    def has_scope(self, name: str) -> bool:
        return _matches(self.scopes, name)

    def has_team(self, name: str) -> bool:
        return self.is_unrestricted or _matches(self.teams, name)

    def held_to(self, scope: str) -> "Key":
        """The same key for this scope alone, which cannot cite another or write to the organisation."""
        if not self.has_scope(scope):
            return self  # which is refused the scope
        return replace(self, scopes=[scope], teams=[EVERYTHING] if self.is_unrestricted else self.teams)

    def includes(self, scopes: Sequence[str], teams: Sequence[str]) -> bool:
        """Whether it reaches all that these patterns do."""
        # Read as a name, a pattern is matched only by a pattern that is as wide or wider.
        return all(map(self.has_scope, scopes)) and all(map(self.has_team, teams))


def _matches(patterns: Sequence[str], name: str) -> bool:
    return any(name.startswith(one[:-1]) if one.endswith("*") else name == one for one in patterns)


def checked_patterns(patterns: Sequence[str], what: str) -> list[str]:
    if len(patterns) > _MAX_PATTERNS:
        raise InvalidInputError(f"{what} has more than {_MAX_PATTERNS:,} patterns")
    for pattern in checks.labels(patterns, what, f"a pattern in {what}"):
        if "*" in pattern[:-1]:
            raise InvalidInputError(f"{pattern!r:.60}: a pattern may have * only at its end, as in acme/*")
    return list(dict.fromkeys(patterns))


class _Stored(NamedTuple):
    key: Key
    secret_hash: str
    read_at: float


class KeyRing:
    """A store's keys. Any number of processes may use them at once."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._trusted: dict[str, _Stored] = {}

    def add(
        self,
        role: Role | str,
        scopes: Sequence[str],
        teams: Sequence[str] = (),
        name: str | None = None,
        rate: int | None = None,
    ) -> tuple[Key, str]:
        """Make a key. Its secret is returned this once."""
        if not scopes:
            raise InvalidInputError("a key needs at least one pattern of scopes, such as acme/* or *")
        key = Key(
            secrets.token_hex(6),
            checks.optional_label(name, "name"),
            checks.member(role, "role", Role),
            checked_patterns(scopes, "scopes"),
            checked_patterns(teams, "teams"),
            None if rate is None else checks.integer(rate, "rate", 1, _MAX_RATE),
            datetime.now(UTC),
        )
        secret = f"mnk_{key.id}_{secrets.token_hex(32)}"
        if not self._write(f"{key.id}.json", key, _hashed(secret)):
            raise StorageError("the new key's id is taken; try again")
        return key, secret

    def get(self, key_id: str) -> Key:
        names = [f"{key_id}.json", f"{key_id}.revoked"] if _ID.fullmatch(key_id) else []
        if (stored := next(filter(None, map(self._read, names)), None)) is None:
            raise no_such_key()
        return stored.key

    def all(self) -> list[Key]:
        """Oldest first, with those that are revoked."""
        ids = {name.partition(".")[0] for name in self._storage.list(_FOLDER)}
        return sorted(map(self.get, filter(_ID.fullmatch, ids)), key=lambda key: str(key.created_at))

    def revoke(self, key_id: str) -> Key:
        """Its record stays, so that the store still needs a key. Its patterns go: they may name people."""
        record = replace(self.get(key_id), scopes=[], teams=[], revoked_at=datetime.now(UTC))
        self._write(f"{key_id}.revoked", record, "")
        self._storage.delete(_FOLDER, [f"{key_id}.json"])
        self._trusted.pop(key_id, None)
        return self.get(key_id)

    def is_empty(self) -> bool:
        """Whether the store has never had a key."""
        return all(name.startswith(TEMPORARY_PREFIX) for name in self._storage.list(_FOLDER))

    def trusted(self, secret: str) -> Key | None:
        """The key with this secret, if its file was read a moment ago. It does not wait for storage."""
        stored = self._trusted.get(secret[4:16])
        fresh = stored is not None and time.monotonic() - stored.read_at < TRUSTED_SECONDS
        return _unlocked(stored, secret) if fresh else None

    def verify(self, secret: str) -> Key | None:
        """The key with this secret, unless it is revoked."""
        if (shape := _SECRET.fullmatch(secret)) is None:
            return None
        if (stored := self._read(f"{shape[1]}.json")) is None:
            self._trusted.pop(shape[1], None)
        else:
            self._trusted[shape[1]] = stored
        return _unlocked(stored, secret)

    def _write(self, name: str, key: Key, secret_hash: str) -> bool:
        moments = {one: (at := getattr(key, one)) and at.isoformat() for one in ("created_at", "revoked_at")}
        fields = {**asdict(key), **moments, "secret_hash": secret_hash}
        return self._storage.create(f"{_FOLDER}/{name}", documents.dump(fields))

    def _read(self, name: str) -> _Stored | None:
        read_at, path = time.monotonic(), f"{_FOLDER}/{name}"
        if (data := self._storage.read(path)) is None:
            return None
        fields = documents.load(data, path)
        for one in "created_at", "revoked_at":
            fields[one] = fields[one] and datetime.fromisoformat(fields[one])
        secret_hash = fields.pop("secret_hash")
        return _Stored(Key(**{**fields, "role": Role(fields["role"])}), secret_hash, read_at)


def no_such_key() -> NotFoundError:
    """It does not quote the id, since a secret may have been given in its place."""
    return NotFoundError("there is no key with this id")


def _unlocked(stored: _Stored | None, secret: str) -> Key | None:
    return stored.key if stored and hmac.compare_digest(stored.secret_hash, _hashed(secret)) else None


def _hashed(secret: str) -> str:
    """A fast hash will do, since a secret has 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()
