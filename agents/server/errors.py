"""The server's own refusals, and the status and type under which any error is sent."""

import traceback
from dataclasses import dataclass
from enum import StrEnum

from mnemolog.eventlog import diagnostics, errors
from mnemolog.eventlog.credentials import without_url_credentials


class ErrorType(StrEnum):
    """Each stands for one thing that the caller can do next."""

    InvalidInput = "invalid_input"
    Unauthenticated = "unauthenticated"
    Forbidden = "forbidden"
    NotFound = "not_found"
    MethodNotAllowed = "method_not_allowed"
    Timeout = "timeout"
    Held = "held"
    Blocked = "blocked"
    TooLarge = "too_large"
    RateLimited = "rate_limited"
    Internal = "internal"
    Damaged = "damaged"
    Overloaded = "overloaded"
    CommitUnknown = "commit_unknown"
    Unavailable = "unavailable"


STATUS = {
    ErrorType.InvalidInput: 400,
    ErrorType.Unauthenticated: 401,
    ErrorType.Forbidden: 403,
    ErrorType.NotFound: 404,
    ErrorType.MethodNotAllowed: 405,
    ErrorType.Timeout: 408,
    ErrorType.Held: 409,
    ErrorType.Blocked: 409,
    ErrorType.TooLarge: 413,
    ErrorType.RateLimited: 429,
    ErrorType.Internal: 500,
    ErrorType.Damaged: 500,
    ErrorType.Overloaded: 503,
    ErrorType.CommitUnknown: 503,
    ErrorType.Unavailable: 503,
}
_TYPES: dict[type[BaseException], ErrorType] = {  # the first that fits
    errors.HeldError: ErrorType.Held,
    errors.BlockedError: ErrorType.Blocked,
    errors.InvalidInputError: ErrorType.InvalidInput,
    errors.MissingExtraError: ErrorType.InvalidInput,
    errors.NotFoundError: ErrorType.NotFound,
    errors.DamagedLogError: ErrorType.Damaged,
    errors.OverloadedError: ErrorType.Overloaded,
    errors.CommitUnknownError: ErrorType.CommitUnknown,
    errors.MnemologError: ErrorType.Unavailable,
}


class Refusal(errors.MnemologError):
    """A request that the server turns away before the store sees it."""

    def __init__(self, type: ErrorType, message: str) -> None:
        super().__init__(message)
        self.type = type


def forbidden(message: str) -> Refusal:
    return Refusal(ErrorType.Forbidden, message)


@dataclass(frozen=True, slots=True)
class Error:
    """Why a call failed."""

    type: ErrorType
    message: str


@dataclass(frozen=True, slots=True)
class Failure:
    """The body of every reply whose status is 400 or above."""

    error: Error


def described(error: BaseException, in_full: bool) -> Error:
    """The error as it is sent. A fault of the store may name files and other scopes, so needs `in_full`."""
    if isinstance(error, Refusal):
        return Error(error.type, str(error))
    kind = next((kind for cause, kind in _TYPES.items() if isinstance(error, cause)), ErrorType.Internal)
    name = type(error).__name__
    if STATUS[kind] >= 500:
        frames = traceback.extract_tb(error.__traceback__)[-4:]
        places = " ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
        diagnostics.warning("call_failed", error=name, at=places)
        if kind is ErrorType.Internal or not in_full:
            return Error(kind, f"the server met a {name}; its log has the place")
    if isinstance(error, errors.HeldError) and not in_full:  # a hold's reason may be another tenant's
        return Error(kind, f"legal hold {' and '.join(map(str, error.holds))} refuses the purge")
    message = "; ".join([str(error), *getattr(error, "__notes__", [])])
    return Error(kind, without_url_credentials(message).encode(errors="backslashreplace").decode())
