"""What a scope asks of each of its projections."""

from typing import Any, ClassVar, Protocol

from mnemolog.eventlog.events import Event
from mnemolog.projections.columns import State
from mnemolog.projections.digest import Digest


class Projection(Protocol):
    folds: ClassVar[tuple[type[Event], ...]]

    def apply(self, batch: Any) -> None:
        """Take the next events of the types in `folds`, in log order, alive or not.

        They come as pairs of a row and its event. Only episodes come as `Observations`.
        """

    def digest(self, digest: Digest) -> None:
        """Add all state that is alive."""

    def save(self) -> State:
        """All that `apply` has built, for a snapshot. `Saved` and `Journal` provide this and `restore`."""

    def restore(self, state: State) -> None: ...
