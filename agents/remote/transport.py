"""Sending a call to a server, sending it again where that is safe, and raising its errors."""

import dataclasses
import functools
import json
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import IO, Any, TypeVar

import httpx2 as httpx
from pydantic import TypeAdapter, ValidationError

from mnemolog.eventlog import errors
from mnemolog.eventlog.errors import InvalidInputError, MnemologError
from mnemolog.remote.routes import ROUTES

R = TypeVar("R")
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 8
_NOT_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout
_GATEWAY_STATUSES = 502, 503, 504


class AccessError(MnemologError):
    """The key is missing or revoked, or does not reach this scope or call. Use another key."""


class ServerError(MnemologError):
    """The server could not be reached, or failed. A write that may be stored raises `CommitUnknownError`."""


_ERRORS: dict[str, type[MnemologError]] = {
    "invalid_input": InvalidInputError,
    "too_large": InvalidInputError,
    "unauthenticated": AccessError,
    "forbidden": AccessError,
    "not_found": errors.NotFoundError,
    "held": errors.HeldError,
    "blocked": errors.BlockedError,
    "rate_limited": errors.OverloadedError,
    "overloaded": errors.OverloadedError,
    "commit_unknown": errors.CommitUnknownError,
    "damaged": errors.DamagedLogError,
}


def error_of(type: str, message: str) -> MnemologError:
    return _ERRORS.get(type, ServerError)(message)


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        try:
            base = httpx.URL(url)
        except (httpx.InvalidURL, TypeError):
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
            raise InvalidInputError("url must be like http://localhost:8700, with no password or query")
        if key is not None and not (
            isinstance(key, str) and key.isascii() and key.isprintable() and key.strip()
        ):
            raise InvalidInputError("key must be what `mnemolog keys add` showed, with no line break")
        if not isinstance(retries, int) or retries < 0:
            raise InvalidInputError("retries must be a whole number, 0 or more")
        headers = {} if key is None else {"Authorization": f"Bearer {key.strip()}"}
        self.url, self._retries = url, retries
        self._http = httpx.Client(base_url=base, headers=headers, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def call(self, name: str, arguments: dict[str, Any], result: type[R]) -> R:
        retry = ROUTES[name].retry
        if retry == "with_key":
            arguments = {"idempotency_key": uuid.uuid4().hex, **arguments}
        content, in_doubt = _encoded(arguments), False
        for attempt in range(self._retries + 1):
            wait = min(_FIRST_WAIT_SECONDS * 2**attempt, _LONGEST_WAIT_SECONDS)
            try:
                response = self._open().post(
                    f"v1/{name}", content=content, headers={"Content-Type": "application/json"}
                )
            except httpx.RequestError as failure:
                error, may_have_run = self._unreachable(failure), not isinstance(failure, _NOT_SENT)
            else:
                if response.is_success:
                    return self._decoded(response.content, result)
                error = self._refusal(response)
                may_have_run = response.status_code >= 500 and not isinstance(error, errors.OverloadedError)
                if response.status_code not in (429, *_GATEWAY_STATUSES):
                    in_doubt = may_have_run and retry != "always" and isinstance(error, ServerError)
                    break
                if (advised := response.headers.get("Retry-After", "")).isdecimal():
                    wait = min(max(wait, int(advised)), _LONGEST_WAIT_SECONDS)
            in_doubt |= may_have_run and retry != "always"
            if attempt == self._retries or (in_doubt and retry == "never"):
                break
            time.sleep(wait)
        if in_doubt:
            key = arguments.get("idempotency_key")
            advice = f". Repeat it with idempotency_key={key!r}" if key else ""
            raise errors.CommitUnknownError(f"{name} may have taken effect: {error}{advice}") from error
        raise error

    def upload(
        self, name: str, arguments: dict[str, Any], file: tuple[str, IO[bytes]], result: type[R]
    ) -> Iterator[R]:
        """Each report of an operation that takes a file."""
        parts: dict[str, Any] = {"data": {"arguments": _encoded(arguments).decode()}, "files": {"file": file}}
        try:
            with self._open().stream("POST", f"v1/{name}", **parts) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                for line in _lines(response.iter_bytes()):
                    if (error := _error_in(line)) is not None:
                        raise error
                    yield self._decoded(line, result)
        except httpx.RequestError as failure:
            raise self._unreachable(failure) from failure

    def _open(self) -> httpx.Client:
        if self._http.is_closed:
            raise errors.ClosedError("this client is closed")
        return self._http

    def _unreachable(self, failure: httpx.RequestError) -> MnemologError:
        return ServerError(f"no reply from {self.url}: {type(failure).__name__}: {failure}")

    def _refusal(self, response: httpx.Response) -> MnemologError:
        error = _error_in(response.content)
        if error is None or (response.status_code == 404 and "no such route" in str(error)):
            where = f"{response.request.url} answered {response.status_code}"
            return ServerError(f"{where}, and not as a Mnemolog server of this release would")
        return error

    def _decoded(self, content: bytes, result: type[R]) -> R:
        try:
            decoded: R = _adapter(result).validate_json(content)  # type: ignore[arg-type]
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            raise ServerError(
                f"the reply of {self.url} is no {result.__name__} ({problem['msg']} at {problem['loc']}); "
                "is it a Mnemolog server of this release?"
            ) from None
        return decoded


_adapter = functools.cache(TypeAdapter)


def _error_in(content: bytes) -> MnemologError | None:
    try:
        return error_of(**json.loads(content)["error"])
    except (ValueError, LookupError, TypeError):
        return None


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """`iter_lines` would also break at U+2028, which JSON leaves as it is."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


def _encoded(arguments: dict[str, Any]) -> bytes:
    try:
        return json.dumps(arguments, default=_plain, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"the arguments cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # a message of a chat API's SDK
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"they hold a {type(value).__name__}")
