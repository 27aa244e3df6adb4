"""How an engine gets a worker to run: in its own process, or wherever its runtime puts it."""

from typing import Protocol, TypeVar

W = TypeVar("W")


class Host(Protocol):
    def __call__(self, name: str, worker: W, /) -> W:
        """Something with the worker's methods. Workers of one name are interchangeable."""


def in_process(name: str, worker: W, /) -> W:
    return worker
