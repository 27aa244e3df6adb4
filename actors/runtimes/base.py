"""What a runtime does: it carries calls to the engine that owns their partition."""

from collections.abc import Sequence
from typing import Any, Protocol

from mnemolog.actors.requests.base import Call


class Runtime(Protocol):
    @property
    def one_partition_of_each_engine(self) -> Sequence[int]: ...

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value."""

    def close(self) -> None:
        """Stop background work. What is left undone is found again from the log."""
