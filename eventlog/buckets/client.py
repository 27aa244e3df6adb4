"""Requests to a bucket through obstore: their retries, and what their errors mean.

obstore's own retries are off, since they hide whether an earlier attempt at a write may have arrived.
Its messages are never passed on, not even as a cause: they can quote a signed URL or a session token.
"""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from mnemolog.eventlog.buckets.address import STORE_CLASSES, Address
from mnemolog.eventlog.errors import ClosedError, InvalidInputError, IoError
from mnemolog.eventlog.extras import require, require_version

R = TypeVar("R")

PAST_THE_END = 416
_PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_PATIENCE_SECONDS = 25.0  # for retries, from the first failure: each may wait 30 s for a server that hangs
_OLDEST_OBSTORE = "0.11"  # 0.9 leaves the prefix out of deletes, and so deletes another store's files
# obstore counts an upload as waiting for the reply, and reports no progress. So an upload gets a
# timeout for each MiB, rounded up to one of these. A client's timeout is fixed when it is made.
_UPLOAD_TIMEOUTS = (1, 8, 64)
_BYTES_PER_TIMEOUT = 1 << 20
_STATUS = re.compile(r"non-2xx status code: (\d{3})")
_CODE = re.compile(r"<Code>([A-Za-z.]{1,60})</Code>")
_HOST = re.compile(r"Error performing [A-Z]+ https?://(?:[^/\s]*@)?([\w.\[\]:-]+)")
# A bulk delete succeeds as a request, and reports on each key: S3 with a code, Azure with a status.
_KEY_CODE = re.compile(r"(?:DeleteObjects|Bulk delete) request failed .*?\(code: (\w{1,60})\)", re.DOTALL)
_KEY_STATUSES = {
    "AccessDenied": 403,
    "NoSuchKey": 404,
    "InternalError": 500,
    "ServiceUnavailable": 503,
    "SlowDown": 503,
}
# Azurite answers a range that starts at an object's end with an empty one, which obstore rejects.
_EMPTY_RANGE = re.compile(r'Wanted range starting at \d+, but object was only|"bytes 0--1/0"')
_CREDENTIAL_HOSTS = ("169.254.", "metadata.google.internal")
_NO_BUCKET = ("NoSuchBucket", "ContainerNotFound")
_first_pid: int | None = None  # the process in which obstore started its threads


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str  # safe to show
    status: int = 0  # of the reply, if there was one
    passing: bool = False  # another attempt may succeed
    unsure: bool = False  # the server may have carried the request out

    @property
    def absent(self) -> bool:
        return self.status == 404 and not any(code in self.reason for code in _NO_BUCKET)


class Client:
    def __init__(self, address: Address) -> None:
        self._address = address
        require_version("obstore", "cloud", _OLDEST_OBSTORE)
        # All are made now, so that all see the same environment.
        self._stores = {timeouts: _connect(address, timeouts) for timeouts in _UPLOAD_TIMEOUTS}

    def attempt(self, request: Callable[[Any], R], upload_bytes: int = 0) -> R | Failure:
        global _first_pid
        _first_pid = _first_pid or os.getpid()
        if _first_pid != os.getpid():  # the request would hang
            raise ClosedError(
                "a process that was forked after a bucket was used cannot use one; "
                'start it with multiprocessing\'s "spawn" method'
            )
        enough = (timeouts for timeouts in self._stores if upload_bytes <= timeouts * _BYTES_PER_TIMEOUT)
        store = self._stores[next(enough, _UPLOAD_TIMEOUTS[-1])]
        outcome = _caught(lambda: request(store))
        return failure_of(outcome) if isinstance(outcome, BaseException) else outcome

    def retried(self, request: Callable[[Any], R]) -> R | Failure:
        """For a request that may be repeated."""
        for _ in attempts():
            outcome = self.attempt(request)
            if not (isinstance(outcome, Failure) and outcome.passing):
                break
        return outcome

    def required(self, action: str, name: str, request: Callable[[Any], R]) -> R:
        if isinstance(outcome := self.retried(request), Failure):
            raise self.refusal(action, name, outcome)
        return outcome

    def refusal(self, action: str, name: str, failure: Failure) -> IoError:
        return IoError(f"cannot {action} {self._address.url}/{name}: {failure.reason}")


def attempts() -> Iterator[None]:
    """Yields once for each attempt, after a pause that grows. The jitter parts writers that collided."""
    yield
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for seconds in _PAUSES_SECONDS:
        if time.monotonic() >= deadline:
            return
        time.sleep(seconds * secrets.SystemRandom().uniform(0.5, 1))
        yield


def failure_of(error: BaseException) -> Failure:
    text = str(error)
    host = match[1] if (match := _HOST.search(text)) else "the server"
    if host.startswith(_CREDENTIAL_HOSTS):
        return Failure("no credentials were given, and this machine offered none", passing=True)
    if match := _STATUS.search(text):
        code = found[1] if (found := _CODE.search(text)) else ""
        return _answered(f"{host} answered {match[1]} {code}".rstrip(), int(match[1]), code)
    if match := _KEY_CODE.search(text):
        code = match[1]
        status = int(code) if code.isdecimal() else _KEY_STATUSES.get(code, 400)
        return _answered(f"{host} refused to delete an object, with {code}", status, code)
    if _EMPTY_RANGE.search(text):
        return Failure("the range starts past the object's end", PAST_THE_END)
    if isinstance(error, FileNotFoundError):
        return Failure("there is no such object", 404)
    if isinstance(error, NotImplementedError):
        return Failure("the options turn off create-if-absent, which a store needs")
    if "without LOCATION" in text:
        return Failure("the bucket is in another region; set the option region, or AWS_REGION")
    if "kind: Builder" in text or not isinstance(error, Exception):
        return Failure("the request is malformed; check the endpoint, and the keys for stray characters")
    if "kind: Connect" in text:
        trusted = "InvalidCertificate" not in text
        reason = f"cannot connect to {host}" if trusted else f"the certificate of {host} is not trusted"
        return Failure(reason, passing=trusted)
    return Failure(f"{host} gave no complete reply", passing=True, unsure=True)


def _answered(reason: str, status: int, code: str) -> Failure:
    if code == "RequestTimeTooSkewed":
        reason += "; this machine's clock is wrong"
    elif status in (401, 403):
        reason += "; check the credentials, and what they permit"
    elif status == 501:
        reason += "; a store needs a server with create-if-absent"
    broken = status >= 500 and status != 501
    passing = broken or status in (408, 429) or code == "RequestTimeout"  # which S3 sends with 400
    return Failure(reason, status, passing=passing, unsure=broken)


def _connect(address: Address, timeouts: int) -> Any:
    store_class = getattr(require("obstore.store", "cloud"), STORE_CLASSES[address.scheme])
    arguments = address.client_arguments(timeouts)
    store = _caught(lambda: store_class(address.bucket, retry_config={"max_retries": 0}, **arguments))
    if isinstance(store, BaseException):
        raise InvalidInputError(f"cannot use {address.url}: {_complaint(store, address)}")
    return store


def _caught(function: Callable[[], R]) -> R | BaseException:
    try:
        return function()
    except BaseException as error:
        # obstore panics on some bad values, and a panic is no `Exception`.
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            # Its traceback would make a cycle that keeps every caller's frame, and so whole batches.
            return error.with_traceback(None)
        raise


def _complaint(error: BaseException, address: Address) -> str:
    text = str(error)
    if match := re.search(r"key: '(\w{1,60})' is not valid", text):
        return f"{match[1]!r} is not a storage option for {address.scheme}://"
    if "Account must be specified" in text:
        return "name the account, with the option account_name or AZURE_STORAGE_ACCOUNT_NAME"
    return f"a value in the environment or in storage_options ({', '.join(address.options)}) is not valid"
