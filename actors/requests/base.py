"""The three shapes of request, and the call that addresses one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine
    from mnemolog.actors.transaction import Transaction
    from mnemolog.projections.scope import Scope

R = TypeVar("R")


class Request(Generic[R]):
    """`R` is the type of its result."""

    __slots__ = ()

    def prepare(self, engine: Engine, call: Call) -> Any:
        """Do whatever is slow and needs no lock. The result is passed on to the next step."""


class Read(Request[R]):
    """Looks at one scope, which has caught up with the log."""

    __slots__ = ()

    def answer(self, scope: Scope, call: Call, prepared: Any) -> R:
        raise NotImplementedError


class Command(Request[R]):
    """Turns into events of one scope, all or none. It is decided again if another writer comes first."""

    __slots__ = ()
    # A blind command's decision can't depend on other commands' events, so it may share their commit.
    blind: ClassVar[bool] = False

    def decide(self, scope: Scope, transaction: Transaction) -> R:
        raise NotImplementedError


class Operation(Request[R]):
    """Works on the engine, a whole partition or the control log. It must be safe to repeat."""

    __slots__ = ()
    # A portable operation only reads the store, and needs nothing that the partition's owner holds.
    portable: ClassVar[bool] = False

    def run(self, engine: Engine, call: Call) -> R:
        raise NotImplementedError


class Call(NamedTuple):
    request: Request[Any]
    partition: int
    scope_id: str
    scope_name: str | None
    now: int  # the caller's clock: the engine has none
    # Random, from a runtime that may deliver a call twice. It keys events that have no key of the caller's.
    token: bytes | None = None
    space: str | None = None  # of a shared scope
    prepared: Any = None  # what a command's `prepare` returned

    def key(self, index: int = 0) -> bytes | None:
        return None if self.token is None else self.token + index.to_bytes(4, "little")
