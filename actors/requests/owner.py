"""What a request may use of the engine that runs it."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

from mnemolog.actors.background.scheduler import Background
from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.lineage_index import LineageIndex
from mnemolog.actors.requests.calls import Call
from mnemolog.eventlog.store import Store
from mnemolog.projections.scope import Scope

R = TypeVar("R")


class Owner(Protocol):
    store: Store
    config: Config
    control_log: ControlLog
    background: Background
    lineage: LineageIndex

    def catch_up(self, call: Call) -> None:
        """Load the call's scope and bring it up to date, so that its background work is known."""

    def peek(self, call: Call, look: Callable[[Scope], R]) -> R:
        """Catch up, and look at the call's scope under its partition's lock."""

    def ask(self, *calls: Call) -> list[Any]:
        """Run further calls on this owner. The first error among their results is raised."""

    def ask_consolidator(self, call: Call) -> Any:
        """Run a call that only reads on a consolidation worker, or here if there is none."""

    def catch_up_loaded(self, partition: int, scope_ids: Iterable[str]) -> None:
        """Bring those of the scopes that are in memory up to date now, and not at their next use."""

    def unload(self, partition: int, scope_ids: Iterable[str] | None = None) -> None:
        """Drop these scopes from memory, or all that is held of the partition."""

    def wait_for_files(self) -> None:
        """Wait for the compactions and snapshots that are being written."""
