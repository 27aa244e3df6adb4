"""`RemoteMemory`: a handle on one scope of a server's store."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any, Self

from mnemolog.eventlog.errors import BatchError, InvalidInputError
from mnemolog.remote import calls, records
from mnemolog.remote.handle import awaited
from mnemolog.remote.transport import ServerError, Transport, error_of

Observation = Mapping[str, Any] | str


class RemoteMemory(calls.Calls):
    """A scope of the server at `url`. Threads may share it.

    `scope` may be left out if the key has just one. `timeout` is the longest silence, in seconds. A call
    that finds the server busy or away is sent again, up to `retries` times, and takes effect once.
    """

    def __init__(
        self,
        url: str,
        *,
        key: str | None = None,
        scope: str | None = None,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        super().__init__(Transport(url, key, timeout, retries), None if scope is None else _name(scope))
        self._owns_transport = True

    def __repr__(self) -> str:
        return f"RemoteMemory({self._transport.url!r}, scope={self._scope!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, which the handles from `scope` share. On one of those it does nothing."""
        if self._owns_transport:
            self._transport.close()

    def scope(self, name: str) -> Self:
        """A handle on another scope, with the same key and connections. It makes no request."""
        handle = copy.copy(self)
        handle._scope, handle._owns_transport = _name(name), False
        return handle

    @property
    def scope_name(self) -> str | None:
        """The name of this handle's scope, or None if it is left to the key."""
        return self._scope

    @property
    def privacy(self) -> calls.PrivacyCalls:
        """Privacy requests and rules, over all the scopes that the key reaches."""
        return calls.PrivacyCalls(self._transport, self._scope)

    @property
    def keys(self) -> calls.KeysCalls:
        """Adding, listing and revoking keys."""
        return calls.KeysCalls(self._transport, self._scope)

    def observe_many(
        self,
        observations: Iterable[Observation],
        *,
        team: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[int]:
        """Store texts, or dicts of `observe`'s keywords, in one commit: all or none. Ids are in order."""
        if isinstance(observations, str | Mapping):
            raise InvalidInputError("observations must be a list; put a single one in one")
        listed = list(map(_fields, observations))
        given = {"observations": listed, "team": team, "idempotency_key": idempotency_key}
        return self._call("observe_many", given, records.Observed).ids

    def observe_batch(
        self, observations: Iterable[tuple[str, Observation]], *, idempotency_key: str | None = None
    ) -> list[int]:
        """Store pairs of a scope's name and an observation. If some fail, `BatchError` has each outcome."""
        listed = [{**_fields(one), "scope": _name(scope)} for scope, one in observations]
        given = {"observations": listed, "idempotency_key": idempotency_key}
        return _outcomes(self._call("observe_batch", given, records.CreatedBatch), lambda result: result.id)

    def recall_batch(
        self, /, queries: Iterable[tuple[str, str]], k: int | None = None, **options: Any
    ) -> list[records.Recall]:
        """Recall for pairs of a scope's name and a cue. If some fail, `BatchError` has each outcome."""
        listed = [{**options, "k": k, "scope": _name(scope), "cue": cue} for scope, cue in queries]
        return _outcomes(
            self._call("recall_batch", {"queries": listed}, records.RecallBatch), lambda one: one
        )

    def ingest(
        self,
        /,
        file: str | os.PathLike[str] | IO[bytes],
        *,
        progress: Callable[[records.Imported], object] | None = None,
        **options: Any,
    ) -> records.Imported:
        """Upload a file or a ZIP archive, given by path or open in binary mode, and store its records.

        Keywords are the flags of `mnemolog ingest`. Sending it again stores nothing twice.
        """
        with contextlib.ExitStack() as stack:
            try:
                opened = (
                    stack.enter_context(open(file, "rb")) if isinstance(file, str | os.PathLike) else file
                )
            except OSError as error:
                raise InvalidInputError(f"cannot read {file}: {error.strerror}") from error
            part = os.path.basename(str(getattr(opened, "name", "upload"))), opened
            last = None
            for last in self._transport.upload(
                "ingest", self._arguments("ingest", options), part, records.Imported
            ):
                if progress is not None:
                    progress(last)
        if last is None or not last.done:
            raise ServerError("the import's reply was cut short; send the file again")
        return last


class AsyncRemoteMemory(calls.AsyncCalls):
    """`RemoteMemory`'s methods, awaited. Each runs on a thread, so the event loop never blocks."""

    _handle: RemoteMemory

    def __init__(
        self,
        url: str,
        *,
        key: str | None = None,
        scope: str | None = None,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        super().__init__(RemoteMemory(url, key=key, scope=scope, timeout=timeout, retries=retries))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def scope(self, name: str) -> Self:
        """A handle on another scope, with the same key and connections. It makes no request."""
        handle = copy.copy(self)
        handle._handle = self._handle.scope(name)
        return handle

    @property
    def privacy(self) -> calls.AsyncPrivacyCalls:
        """Privacy requests and rules, over all the scopes that the key reaches."""
        return calls.AsyncPrivacyCalls(self._handle.privacy)

    @property
    def keys(self) -> calls.AsyncKeysCalls:
        """Adding, listing and revoking keys."""
        return calls.AsyncKeysCalls(self._handle.keys)

    close = awaited(RemoteMemory.close)
    observe_many = awaited(RemoteMemory.observe_many)
    observe_batch = awaited(RemoteMemory.observe_batch)
    recall_batch = awaited(RemoteMemory.recall_batch)
    ingest = awaited(RemoteMemory.ingest)


def _name(scope: object) -> str:
    """A user's id that is None by mistake must not come to mean the key's own scope."""
    if not isinstance(scope, str) or not scope:
        raise InvalidInputError(f"a scope's name must be a string that is not empty, not {scope!r:.60}")
    return scope


def _fields(observation: Observation) -> Mapping[str, Any]:
    return observation if isinstance(observation, Mapping) else {"text": observation}


def _outcomes(batch: records.CreatedBatch | records.RecallBatch, value_of: Callable[[Any], Any]) -> list[Any]:
    outcomes = [
        error_of(one.error.type, one.error.message) if one.error else value_of(one.result)
        for one in batch.items
    ]
    if batch.failed:
        first = next(one for one in outcomes if isinstance(one, Exception))
        raise BatchError(f"{batch.failed} of {len(outcomes)} items failed, the first with: {first}", outcomes)
    return outcomes
