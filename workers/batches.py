"""What all workers share: running a batch so that one bad item does not fail the others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Failure(NamedTuple):
    error_type: str
    message: str  # may quote the text, so it is shown to the caller and never logged

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(type(error).__name__, str(error))


def each_or_failure(work: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]) -> list[R | Failure]:
    """The whole batch at once or, if that fails, each item by itself."""
    try:
        return list(work(items))
    except Exception as error:
        if len(items) == 1:
            return [Failure.of(error)]
    return [result for item in items for result in each_or_failure(work, [item])]
