"""How an engine gets a worker to run: in its own process, or wherever its runtime puts it."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

W = TypeVar("W")


class Host(Protocol):
    def __call__(self, name: str, worker: W, /) -> W:
        """Something with the worker's methods. Workers of one name are interchangeable."""


def in_process(name: str, worker: W, /) -> W:
    return worker


class Pooled:
    """What a host returns when there are several copies of the worker, in other processes."""

    def spread(self, method: str, items: Sequence[Any]) -> list[Any]:
        """Split the items among the worker's copies, and return the method's result for each item."""
        raise NotImplementedError

    def on(self, place: int, method: str, *arguments: Any) -> Any:
        """Call the copy that all calls with this `place` go to."""
        raise NotImplementedError


def spread(worker: object, method: str, items: Sequence[Any]) -> list[Any]:
    return worker.spread(method, items) if isinstance(worker, Pooled) else getattr(worker, method)(items)
