"""A store's header: its format version, its number of partitions and the key for its opaque ids."""

import copy
import re
import secrets
import sys
from collections.abc import Iterable, Mapping
from hashlib import blake2b, sha256
from typing import Any, Literal, Self

from mnemolog.eventlog import documents
from mnemolog.eventlog.branch_media import media_of
from mnemolog.eventlog.citations import Citations
from mnemolog.eventlog.errors import (
    ClosedError,
    DamagedLogError,
    InvalidInputError,
    NotFoundError,
    SchemaMismatchError,
)
from mnemolog.eventlog.lines import MAIN, Line
from mnemolog.eventlog.log import Base, Log
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE
from mnemolog.eventlog.rows import log_name as log_name
from mnemolog.eventlog.rows import partition_of as partition_of
from mnemolog.eventlog.storage import STAGING_PREFIX, TEMPORARY_PREFIX, ReadOnlyStorage, Storage

FORMAT_VERSION = 2
DEFAULT_PARTITIONS = 16
MAX_PARTITIONS = 4096
HEADER = "log/store.json"
BACKUP_MARKER = "backup-"  # starts the name of a file in `log` while a backup is changing the logs
_KEY = re.compile(r"[0-9a-f]{64}")
_CLUTTER = {".DS_Store", "Thumbs.db", "lost+found", ".gitkeep", ".gitignore"}

OpenMode = Literal["open_or_create", "open", "create", "open_unfinished"]


class Store:
    """A store, as one of its lines of history sees it."""

    def __init__(
        self, storage: Storage, mode: OpenMode = "open", partitions: int | None = None, line: Line = MAIN
    ) -> None:
        self.storage, self.line = storage, line
        header = _open_header(storage, mode, partitions or DEFAULT_PARTITIONS)
        self.format: int = header["format"]  # the one that it was created in
        self.partitions: int = header["partitions"]
        self._key = bytes.fromhex(header["key"])
        self.header = header
        self.citations = Citations()
        self._limits: Mapping[int, int] | None = None
        if partitions not in (None, self.partitions):
            raise InvalidInputError(
                f"the store has {self.partitions} partitions, not {partitions}; see `repartition`"
            )

    @property
    def id(self) -> str:
        """A branch has its own, since its positions and its owners are not the main line's."""
        return self.id_of(self.line)

    def id_of(self, line: Line) -> str:
        own: str = self.header["id"]
        return sha256(f"{own}/{line.id}".encode()).hexdigest()[: len(own)] if line.is_branch else own

    def on(self, line: Line) -> Self:
        """The same store, as another of its lines sees it."""
        if line.id == self.line.id:
            return self
        view = self.afresh()
        view.line, view._limits = line, None
        return view

    @property
    def media(self) -> Storage:
        """Where this line's media files are."""
        return media_of(self.storage, self.line)

    @property
    def partition_numbers(self) -> range:
        return range(1, self.partitions + 1)

    @property
    def log_numbers(self) -> range:
        return range(CONTROL, self.partitions + 1)

    def log(self, number: int) -> Log:
        """A new, independent reader and writer of one log."""
        limit = sys.maxsize if self._limits is None else self._limits.get(number, 0)
        # An import brings a header and a control manifest, and every read and write consults that log.
        check = self._require_same_header if number == CONTROL else None
        genesis, base = genesis_of(self.header, number), None
        if (parent := self.line.parent) is not None and number in self.line.starts:
            base = Base(self.line.starts[number], lambda: self.on(parent).log(number))
        return Log(self.storage, number, self._folder(number), genesis, self.citations, limit, check, base)

    def written_partitions(self) -> list[int]:
        """Those in which this line may have events of its own."""
        present = set(self.storage.list(self.line.folder))
        return [number for number in self.partition_numbers if log_name(number) in present]

    def scopes_past(self, seqs: Mapping[int, int]) -> set[str]:
        """The ids of the scopes that have events past a position."""
        found = set()
        for log in map(self.log, self.partition_numbers):
            log.refresh()
            for table in log.tables(after=seqs.get(log.number, 0)):
                found.update(table["scope"].unique().to_pylist())
        return found - {NO_SCOPE}

    def _folder(self, number: int) -> str:
        return f"{(MAIN if number == CONTROL else self.line).folder}/{log_name(number)}"

    def sync(self, numbers: Iterable[int]) -> None:
        """Make these logs durable before citing them: a segment can be read before it is synced."""
        for number in numbers:
            self.storage.sync(self._folder(number))

    def afresh(self) -> Self:
        """The same store, with nothing remembered of how far its logs have reached."""
        view = copy.copy(self)
        view.citations = Citations()
        return view

    @property
    def is_repartitioned(self) -> bool:
        """Whether it is, or is a copy of, a store whose events were given new ids."""
        return "layout" in self.header

    def until(self, seqs: Mapping[int, int]) -> Self:
        """A read-only view in which each log ends at its sequence number here, or else is empty."""
        view = copy.copy(self)
        view.storage, view._limits = ReadOnlyStorage(self.storage), dict(seqs)
        return view

    def header_for_copy(self) -> dict[str, Any]:
        """A copy has an id of its own. It keeps the key, so scope ids and idempotency keys still hold."""
        return {**self.header, "format": FORMAT_VERSION, "id": secrets.token_hex(16)}

    @property
    def origin(self) -> str:
        """The same for all stores in which an id means the same. It does not give the key away."""
        return self.keyed_hash(self.header.get("layout", "").encode())

    def keyed_hash(self, data: bytes) -> str:
        """A hash against which only those who hold the store, or a copy, can test a guess."""
        return blake2b(data, key=self._key, digest_size=16, person=b"ledger").hexdigest()

    def scope_id(self, name: str, space: str | None = None) -> str:
        """A scope's opaque id. It starts with the scope's partition, the same in every store.

        Shared scopes are named in a `space` of their own, which no agent's name can reach.
        """
        raw = name.encode("utf-8", "surrogatepass")
        if space is not None:
            raw = b"\xff%s\xff%s" % (space.encode(), raw)  # no encoded string has this byte
        slot = int.from_bytes(sha256(raw).digest()[:2], "little")
        keyed = blake2b(raw, key=self._key, digest_size=10, person=b"scope").hexdigest()
        return f"{slot % self.partitions + 1:04d}-{slot:04x}{keyed}"

    def key_hash(self, scope_id: str, key: str) -> bytes:
        """What an envelope keeps of a caller's idempotency key."""
        return blake2b(
            f"{scope_id[5:]}/{key}".encode(), key=self._key, digest_size=16, person=b"key"
        ).digest()

    def _require_same_header(self) -> None:
        data = self.storage.read(HEADER)
        if data is not None and documents.load(data, HEADER).get("id") != self.header["id"]:
            raise ClosedError("an import has replaced this store since it was opened; open it again")


def genesis_of(header: dict[str, Any], number: int) -> bytes:
    return sha256(f"{documents.checksum(header)}/{log_name(number)}".encode()).digest()


def contents_of(storage: Storage) -> set[str]:
    """What a store's folder holds, apart from clutter and unfinished work."""
    return {name for name in storage.list("") if not name.startswith(TEMPORARY_PREFIX)} - _CLUTTER


def rehomed(scope_id: str, partitions: int) -> str:
    """The scope's id in a store with that many partitions. Its slot says, even if its name is purged."""
    return f"{int(scope_id[5:9], 16) % partitions + 1:04d}{scope_id[4:]}"


def _open_header(storage: Storage, mode: OpenMode, partitions: int) -> dict[str, Any]:
    # Listed before the header is read: if another process is creating the store right now, whatever
    # it adds after the header is either not listed or comes with a header that we then find.
    entries = contents_of(storage)
    logs = [name for name in storage.list("log") if not name.startswith(TEMPORARY_PREFIX)]
    if mode != "open_unfinished" and any(name.startswith(BACKUP_MARKER) for name in logs):
        raise DamagedLogError(
            f"a backup into {storage.location} is under way or was cut short; run it again, or if the "
            "original is lost, restore from here with `mnemolog backup THIS NEW_STORE`"
        )
    data = storage.read(HEADER)
    if data is None:
        if logs and any(name.startswith(STAGING_PREFIX) for name in storage.list("")):
            raise DamagedLogError(
                f"a fork or an import into {storage.location} is under way or was cut short; "
                "if none is running, delete all that is there and run it again"
            )
        if "control" in logs or any(name[1:].isdigit() and name[0] == "p" for name in logs):
            raise DamagedLogError(f"{storage.location} is damaged: {HEADER} is missing")
        if logs or entries - {"log"}:
            raise InvalidInputError(f"{storage.location} is not a Mnemolog store, and is not empty")
        if mode in ("open", "open_unfinished"):
            raise NotFoundError(f"there is no Mnemolog store at {storage.location}")
        header = {
            "format": FORMAT_VERSION,
            "id": secrets.token_hex(16),
            "partitions": partitions,
            "key": secrets.token_hex(32),
        }
        if storage.create(HEADER, documents.dump(header)):
            return header
        data = storage.read(HEADER) or b""
    if mode == "create":
        raise InvalidInputError(f"there is already a store at {storage.location}")
    return decode_header(data, storage.location)


def decode_header(data: bytes, location: str) -> dict[str, Any]:
    version = documents.parse(data, HEADER).get("format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SchemaMismatchError(
            f"{location}/{HEADER} has format version {version}, newer than this release's "
            f"{FORMAT_VERSION}; upgrade Mnemolog"
        )
    match documents.load(data, HEADER):
        case {"format": int(), "id": str(), "partitions": int(count), "key": str(key)} as fields if (
            1 <= count <= MAX_PARTITIONS and _KEY.fullmatch(key)
        ):
            return fields
    raise DamagedLogError(f"{HEADER} is damaged: it is not a store's header")
