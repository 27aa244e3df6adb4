"""How an engine gets a worker to run: in its own process, or wherever its runtime puts it."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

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


class LazyWorker:
    """A worker that is hosted and loaded when it is first needed."""

    def __init__(self, host: Host) -> None:
        self._host, self._lock = host, threading.Lock()
        self._loaded: dict[str, Any] = {}

    def get(self, name: str, make: Callable[[], W]) -> W:
        with self._lock:
            if name not in self._loaded:
                worker: Any = self._host(name, make())
                worker.load()
                self._loaded[name] = worker
            return cast(W, self._loaded[name])
