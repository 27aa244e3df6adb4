"""What a runtime does: it carries calls to the engine that owns their partition."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from mnemolog.actors.engine.status import OwnerStatus
from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog.store import Store


class Runtime(Protocol):
    @property
    def one_partition_of_each_engine(self) -> Sequence[int]: ...

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result, or its `MnemologError` as a value."""

    def owners(self) -> list[OwnerStatus]: ...

    def avoided_hosts(self) -> dict[str, str]:
        """Why each gets no new actor, by hostname."""

    def may_have_gpu(self) -> bool:
        """False if no owner keeps signatures on a GPU."""

    def factory(self) -> Callable[[Store], "Runtime"]:
        """A picklable function that makes an equivalent runtime in another process."""

    def close(self) -> None:
        """Stop background work. What is left undone is found again from the log."""
