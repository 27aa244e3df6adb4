"""A read-only connection to a past position. It folds in the caller's process, on either runtime."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.runtimes.local import LocalRuntime
from mnemolog.client.connection import Connection
from mnemolog.client.shared_connection import SharedConnection
from mnemolog.eventlog import times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.rows import CONTROL
from mnemolog.eventlog.storage import READ_ONLY
from mnemolog.eventlog.store import Store
from mnemolog.operations.history import positions
from mnemolog.operations.history.positions import Position
from mnemolog.projections.control import Control


def control_at(store: Store, position: Position) -> Control:
    log = store.until(position.seqs).log(CONTROL)
    log.refresh()
    return Control(store.line).after(row for rows in log.rows() for row in rows)


class PastConnection(Connection):
    def __init__(self, view: Connection, present: Connection, position: Position) -> None:
        super().__init__(view.shared, view.config, view.encoder)
        self._present, self.position = present, position

    @classmethod
    def at(cls, present: Connection, position: Position) -> "PastConnection":
        then = control_at(present.open_store, position)
        config = present.config.changed(
            background=False, track_access=False, auto_purge=False, snapshot_after_events=None
        )
        encoder = present.encoder if present.encoder and present.encoder.name == then.encoder else None
        store = present.store.until({**position.seqs, CONTROL: sys.maxsize})
        engine = _PastEngine(store, config, encoder, _PastControlLog(store, then))
        shared = SharedConnection(store, engine.control_log, engine, config)
        return cls(Connection(shared, config, encoder), present, position)

    def acting_as(self, principal: str) -> Connection:
        return PastConnection(super().acting_as(principal), self._present.acting_as(principal), self.position)

    def __reduce__(self) -> tuple[Callable[..., Connection], tuple[Any, ...]]:
        return PastConnection.at, (self.present, self.position)

    @property
    def present(self) -> Connection:
        self._require_open()
        return self._present

    @property
    def is_open(self) -> bool:
        return super().is_open and self._present.is_open

    def now(self) -> int:
        return times.to_micros(self.position.time, "the position's time")

    def require_writable(self) -> None:
        raise InvalidInputError(READ_ONLY)

    def _require_open(self) -> None:
        self._present._require_open()
        super()._require_open()


def position_of(connection: Connection) -> Position:
    if isinstance(connection, PastConnection):
        return connection.position
    return positions.current(connection.open_store, connection.now())


class _PastControlLog(ControlLog):
    """The unlearns of the present, the encoder of the past, and only access that both give."""

    def __init__(self, store: Store, then: Control) -> None:
        super().__init__(store)
        self._then, self._view = then, Control()

    def at_open(self) -> Control:
        with self._lock:
            now = super().at_open()
            if now.seq != self._view.seq:
                self._view = now.after(())
                self._view.encoder = self._then.encoder
                self._view.encoders = self._then.encoders
                self._view.memberships = {
                    member: held & now.memberships.get(member, frozenset())
                    for member, held in self._then.memberships.items()
                }
            return self._view


class _PastEngine(LocalRuntime):
    def call(self, calls: Sequence[Call]) -> list[Any]:
        # Its storage would refuse too, but only after a model had been loaded for the write.
        if any(isinstance(call.request, Command) for call in calls):
            raise InvalidInputError(READ_ONLY)
        return super().call(calls)
