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
from mnemolog.eventlog.extras import require

R = TypeVar("R")

_PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_PATIENCE_SECONDS = 45.0  # no attempt starts later: each may wait 30 s for a server that hangs
_STATUS = re.compile(r"non-2xx status code: (\d{3})")
_CODE = re.compile(r"<Code>([A-Za-z.]{1,60})</Code>")
_HOST = re.compile(r"Error performing [A-Z]+ https?://(?:[^/\s]*@)?([\w.\[\]:-]+)")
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
        store_class = getattr(require("obstore.store", "cloud"), STORE_CLASSES[address.scheme])
        arguments = address.client_arguments()
        self._store = _caught(
            lambda: store_class(address.bucket, retry_config={"max_retries": 0}, **arguments)
        )
        if isinstance(self._store, BaseException):
            raise InvalidInputError(f"cannot use {address.url}: {_complaint(self._store, address)}")

    def attempt(self, request: Callable[[Any], R]) -> R | Failure:
        global _first_pid
        _first_pid = _first_pid or os.getpid()
        if _first_pid != os.getpid():  # the request would hang
            raise ClosedError(
                "a process that was forked after a bucket was used cannot use one; "
                'start it with multiprocessing\'s "spawn" method'
            )
        outcome = _caught(lambda: request(self._store))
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
    deadline = time.monotonic() + _PATIENCE_SECONDS
    yield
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
        status, code = int(match[1]), _CODE.search(text)
        reason = f"{host} answered {status}" + (f" {code[1]}" if code else "")
        if status in (401, 403):
            reason += "; check the credentials, and what they permit"
        elif status == 501:
            reason += "; a store needs a server with create-if-absent"
        broken = status >= 500 and status != 501
        return Failure(reason, status, passing=broken or status in (408, 429), unsure=broken)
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
