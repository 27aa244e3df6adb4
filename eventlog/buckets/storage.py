"""`Storage` in a bucket. Objects appear whole and durable, and listings are strongly consistent.

Create-if-absent is the one guarantee that some S3-compatible servers lack, without saying so. It is
tried before a process's first write, so that a reader needs no more than permission to read.
"""

import contextlib
import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mnemolog.eventlog.buckets.address import Address
from mnemolog.eventlog.buckets.client import PAST_THE_END, Client, Failure, attempts
from mnemolog.eventlog.errors import CommitUnknownError, IoError, StorageError
from mnemolog.eventlog.storage import TEMPORARY_PREFIX

_WRITER = "writer"  # in an object's metadata: a random id of the `create` that wrote it
_TAKEN = (304, 409, 412)


class BucketStorage:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._client = Client(address)
        self._suitable = False
        self._checking = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Options travel with it. What came from the environment is read again where it arrives."""
        return type(self), (self._address,)

    def __repr__(self) -> str:
        return f"<BucketStorage {self.location}>"

    @property
    def location(self) -> str:
        return self._address.url

    def within(self, folder: str) -> "BucketStorage":
        return BucketStorage(replace(self._address, prefix=f"{self._address.prefix}/{folder}".lstrip("/")))

    def create(self, name: str, data: bytes) -> bool:
        with self._checking:
            if not self._suitable:
                self.require_suitable()
        return self._put_new(name, data) is not None

    def read(self, name: str, start: int = 0, length: int = -1) -> bytes | None:
        options: dict[str, Any] = {}
        if start or length >= 0:  # HTTP has no empty range
            options["range"] = {"offset": start} if length < 0 else (start, start + max(length, 1))
        outcome = self._client.retried(lambda store: bytes(store.get(name, options=options).bytes()))
        if not isinstance(outcome, Failure):
            return outcome if length else b""
        if outcome.absent:
            return None
        if outcome.status == PAST_THE_END:
            return b""
        raise self._client.refusal("read", name, outcome)

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Of every object below a folder, by its name in the store."""
        found = self._client.required("list", folder, lambda store: store.list(folder or None).collect())
        return {entry["path"]: entry["size"] for entry in found}

    def list(self, folder: str) -> list[str]:
        found = self._client.required("list", folder, lambda store: store.list_with_delimiter(folder or None))
        paths = [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
        # A console's "create folder" leaves an empty object under the folder's own name.
        return [path.rpartition("/")[2] for path in paths if path != folder]

    def delete(self, folder: str, names: Sequence[str]) -> None:
        paths = [f"{folder}/{name}".lstrip("/") for name in names]
        outcome = self._client.retried(lambda store: store.delete(paths)) if paths else None
        if not isinstance(outcome, Failure):
            return
        if not outcome.absent:
            raise self._client.refusal("delete from", folder, outcome)
        if len(names) > 1:  # GCS and Azure stop at a name that is already gone
            for name in names:
                self.delete(folder, [name])

    def sync(self, folder: str) -> None:
        pass

    def turn(self, folder: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def require_suitable(self) -> None:
        """Try, on an object of no content, that a taken name is refused and that what is deleted is gone."""
        name = f"{TEMPORARY_PREFIX}probe-{secrets.token_hex(8)}"
        try:
            first, second = self._put_new(name, b"1"), self._put_new(name, b"2")
        except CommitUnknownError as error:  # about the probe, while the caller's write was never sent
            raise IoError(str(error)) from None
        self.delete("", [name])
        if first is None or second is not None:
            raise StorageError(
                f"the server of {self.location} ignores create-if-absent, so writers would overwrite "
                "each other's commits; use one that honours If-None-Match"
            )
        if not self._address.allows_versioning and self._still_has(name, first):
            raise StorageError(
                f"the bucket of {self.location} has versioning on, so it would keep what a purge deletes; "
                "use a bucket without it, or expire old versions by a lifecycle rule and set the storage "
                "option allow_versioning"
            )
        self._suitable = True

    def _still_has(self, name: str, version: str) -> bool:
        if version in ("", "null"):
            return False
        # GCS numbers every object, versioning or not. Only "no such version" shows that none is kept.
        outcome = self._client.retried(lambda store: store.get(name, options={"version": version}).bytes())
        if isinstance(outcome, Failure) and outcome.passing:
            raise self._client.refusal("read", name, outcome)
        return not (isinstance(outcome, Failure) and outcome.absent)

    def _put_new(self, name: str, data: bytes) -> str | None:
        """The version that this call wrote ("" if it has no name), or None if the name is another's."""
        writer, unsure = secrets.token_hex(16), False

        def put(store: Any) -> Any:
            return store.put(name, data, mode="create", use_multipart=False, attributes={_WRITER: writer})

        def look(store: Any) -> Any:
            return store.get(name, options={"head": True})

        for _ in attempts():
            outcome = self._client.attempt(put, len(data))
            if not isinstance(outcome, Failure):
                return str(outcome["version"] or "")
            unsure |= outcome.unsure
            if outcome.status in _TAKEN:
                # It may be our own earlier attempt. It may also be nobody's: S3 answers 409 while
                # another write of the name is under way, and that one can still fail.
                found = self._client.retried(look)  # a refusal may have closed the connection
                if not isinstance(found, Failure):
                    return (
                        str(found.meta["version"] or "") if found.attributes.get(_WRITER) == writer else None
                    )
                if not (found.absent or found.passing):
                    outcome = found
                    break
            elif not outcome.passing:
                break
        refusal = self._client.refusal("write", name, outcome)
        raise CommitUnknownError(str(refusal)) if unsure else refusal
