"""Every error that Mnemolog raises. Each class stands for one thing that the caller can do next."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any


class MnemologError(Exception):
    """The base of all Mnemolog's errors."""


class InvalidInputError(MnemologError, ValueError):
    """An argument or option is wrong. Nothing was stored; correct it and call again."""


class SchemaValidationError(InvalidInputError):
    """Metadata does not fit the scope's schema. `errors` has a line for each field."""

    def __init__(self, errors: list[str]) -> None:
        super().__init__(errors)
        self.errors = errors

    def __str__(self) -> str:
        return f"the metadata does not fit the schema: {'; '.join(self.errors)}"


class HeldError(InvalidInputError):
    """A legal hold refuses the purge, and nothing was removed. `holds` has the ids to release."""

    def __init__(self, message: str, holds: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.holds = list(holds)


class BlockedError(InvalidInputError):
    """The write has a name that may not be stored again. Leave the name out, or release the block."""


class SchemaWarning(UserWarning):
    """The same, without `strict_metadata`: the write was stored."""


class DuplicateWarning(UserWarning):
    """`ingest` is about to store again what an import with other options stored."""


class NotFoundError(MnemologError, LookupError):
    """The id or store does not exist, belongs to another scope, or was unlearned."""


class ClosedError(MnemologError):
    """The handle can no longer be used. Open the store again."""


class BranchDroppedError(ClosedError):
    """The handle's branch no longer exists."""


class StorageError(MnemologError):
    """The store could not be used. Unless this is a `CommitUnknownError`, nothing was stored."""


class IoError(StorageError):
    """The operating system refused a read or a write: a full disk, a missing permission."""


class CommitUnknownError(StorageError):
    """The write may or may not be stored. Repeating it under the same idempotency key is safe."""


class DamagedLogError(StorageError):
    """A file of the log is missing or is not what was written. Restore it from a backup."""


class SchemaMismatchError(MnemologError):
    """A newer release wrote this store. Upgrade Mnemolog."""


class EncoderError(MnemologError):
    """The encoder could not be loaded, failed, or returned something that is not a vector."""


class EncoderVersionMismatchError(EncoderError):
    """The store was written with another encoder. Use that one, or migrate the store."""


class ExtractionError(MnemologError):
    """Concepts and triples could not be extracted from a text."""


class LlmError(MnemologError):
    """A language model's endpoint failed or gave an unusable reply."""


class CalibrationError(MnemologError):
    """The surprise threshold could not be fitted to brain data."""


class BamsError(MnemologError):
    """A brain-aligned memory similarity score could not be computed."""


class ClusterError(MnemologError):
    """Ray could not be started or reached, or an actor stayed unavailable."""


class OverloadedError(ClusterError):
    """Too many calls were waiting, for too long. Nothing was stored; slow down and call again."""


class BatchError(MnemologError):
    """Some items of a batch failed, and the others took effect. `results` has each one's result or error."""

    def __init__(self, message: str, results: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


class DeviceError(MnemologError):
    """The GPU is missing, or failed. Open the store with `device="cpu"` or `fallback_to_cpu=True`."""


class MissingExtraError(MnemologError, ImportError):
    """An optional package is not installed. The message has the command that installs it."""


@contextlib.contextmanager
def already_stored(what: str) -> Iterator[None]:
    """For the steps after a commit, whose errors must not promise that nothing was stored."""
    try:
        yield
    except (StorageError, ClusterError) as error:
        raise CommitUnknownError(f"{what} was stored, but the call could not finish: {error}") from error


def warn_of_schema(problems: Sequence[str], stacklevel: int) -> None:
    """At the caller, since the owner of the scope may be another process."""
    if problems:
        message = f"stored, but the metadata does not fit the schema: {'; '.join(problems)}"
        warnings.warn(message, SchemaWarning, stacklevel + 1)
