"""The three shapes of request."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from mnemolog.actors.requests.calls import Call, Request
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.lockstep import Steps

R = TypeVar("R")


class OwnerRequest(Request[R]):
    """The step that all three shapes begin with."""

    __slots__ = ()

    def prepare(self, owner: Owner, call: Call) -> Any:
        """Do whatever is slow and needs no lock. The result is passed on to the next step."""


class Read(OwnerRequest[R]):
    """Looks at one scope, which has caught up with the log."""

    __slots__ = ()

    def answer(self, scope: Scope, call: Call, prepared: Any) -> R:
        raise NotImplementedError


class StepwiseRead(Read[R]):
    """A read whose work can be interleaved with that of the others in its batch."""

    __slots__ = ()

    def steps(self, scope: Scope, call: Call, prepared: Any) -> Steps[Any]:
        """The result is passed on to `answer`, which is called in the batch's order."""
        raise NotImplementedError


class Command(OwnerRequest[R]):
    """Turns into events of one scope, all or none. It is decided again if another writer comes first."""

    __slots__ = ()
    # A blind command's decision can't depend on other commands' events, so it may share their commit.
    blind: ClassVar[bool] = False

    def decide(self, scope: Scope, transaction: Transaction) -> R:
        raise NotImplementedError


class Operation(OwnerRequest[R]):
    """Works on the engine, a whole partition or the control log. It must be safe to repeat."""

    __slots__ = ()
    # A portable operation only reads the store, and needs nothing that the partition's owner holds.
    portable: ClassVar[bool] = False

    def run(self, owner: Owner, call: Call) -> R:
        raise NotImplementedError


def is_portable(calls: Sequence[Call]) -> bool:
    """Whether they are all one portable operation."""
    first = calls[0].request
    return isinstance(first, Operation) and first.portable and all(call.request is first for call in calls)
