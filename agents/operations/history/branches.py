"""Making, listing and dropping branches."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests import upkeep
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import backends, events, times
from mnemolog.eventlog.chain import Draft, Head
from mnemolog.eventlog.errors import (
    BranchDroppedError,
    ClosedError,
    InvalidInputError,
    OverloadedError,
    already_stored,
)
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE, by_number, log_name, seq_of
from mnemolog.eventlog.store import Store
from mnemolog.operations.erasure import holds
from mnemolog.operations.history import positions
from mnemolog.operations.history.positions import Position
from mnemolog.projections.control import Control

_MAX_DEPTH = 64  # a read goes through every ancestor's log
_DROP_ATTEMPTS = 50


@dataclass(frozen=True, slots=True)
class Branch:
    """A line of history that goes on from a position of another."""

    name: str
    parent: str  # "main", or a branch's name
    start: Position  # on the parent
    made_at: datetime
    events: int  # its own, without those that it shares


def existing(connection: Connection, name: str, start: Position | None, create: bool) -> Line | None:
    """The line of that name, or None if it is to be made."""
    control = connection.control()
    if create and _named(control, name) is None:
        return None
    if create and not connection.config.read_only:
        connection.control_log.make_durable()  # this may be the retry of a call that failed before its sync
    return _checked(connection, control, control.line_named(name), start)


def make(connection: Connection, name: str, start: Position | None) -> Line:
    """If another caller has just made it, that one is returned."""
    if len(connection.store.line.ancestors) >= _MAX_DEPTH:
        raise InvalidInputError(f"branches go at most {_MAX_DEPTH} deep; fork this one into a new store")
    heads, now = _heads(connection, start), connection.now()
    seqs = {log_name(number): head.seq for number, head in heads.items()}
    hashes = {log_name(number): head.hash.hex() for number, head in heads.items()}

    def decide(control: Control, next_id: int) -> list[Draft]:
        if _named(control, name) is not None:
            return []
        shared = seq_of(next_id) if start is None else start.seqs.get(CONTROL, 0)
        at = now if start is None else times.to_micros(start.time, "the position's time")
        position = {log_name(CONTROL): shared, **seqs}
        return [
            Draft(events.BranchMade(name, position, hashes, at, connection.config.principal), NO_SCOPE, now)
        ]

    control = connection.control_log.commit(decide)
    return _checked(connection, control, control.line_named(name), start)


def _named(control: Control, name: str) -> Line | None:
    return next((line for line in control.lines.values() if line.name == name), None)


def _checked(connection: Connection, control: Control, line: Line, start: Position | None) -> Line:
    if start is None:
        return line
    if line.parent is None or line.parent.id != control.line.id or line.starts != _heads(connection, start):
        raise InvalidInputError(
            f"there is already a branch {line.name!r:.60}, from another point; leave the point out to "
            "open it, or drop it first"
        )
    return line


def _heads(connection: Connection, start: Position | None) -> dict[int, Head]:
    """A checkpoint has them, so that no partition is read."""
    for checkpoint in connection.control().checkpoints.values():
        if (
            start is not None
            and checkpoint.seqs == start.seqs
            and (hashes := checkpoint.event.hashes) is not None
        ):
            return {
                one: Head(start.seqs[one], bytes.fromhex(text)) for one, text in by_number(hashes).items()
            }
    return positions.partition_heads(connection.open_store, connection.control_log, start)


def listed(connection: Connection) -> list[Branch]:
    store, found = connection.open_store, []
    for logged in connection.control().branches.values():
        line, parent = logged.line, logged.line.ancestors[0]
        start = positions.of(store.on(parent), logged.at, line.seqs)
        made_at = times.to_datetime(logged.made_at)
        with contextlib.suppress(BranchDroppedError), ControlLog(own := store.on(line)).unless_dropped():
            found.append(Branch(line.name, parent.name, start, made_at, _own_events(own)))
    return found


def _own_events(store: Store) -> int:
    logs = [positions.opened(store, number) for number in store.written_partitions()]
    return sum(log.head.seq - log.start.seq for log in logs)


def drop(client: ScopeClient, name: str) -> None:
    connection = client.connection
    backends.require_erasable(connection.store.storage)
    dropped_branches.sweep(connection.store.storage, connection.control_log)  # finishes a drop cut short
    line = connection.control().line_named(name)
    if not line.is_branch:
        raise InvalidInputError("the main line cannot be dropped")
    if line.id == connection.store.line.id:
        raise InvalidInputError(
            f"this handle is on branch {name!r:.60}; drop it from a handle on another line"
        )
    if not any(_log_drop(client, line) for _ in range(_DROP_ATTEMPTS)):
        raise OverloadedError(f"holds kept overtaking the drop of branch {name!r:.60}; try again")
    with already_stored("the drop"):
        for shared in list(connection.shared.descendants()):
            if shared.store.line.id == line.id:
                shared.close(f"branch {name!r:.60} was dropped")
        dropped_branches.sweep(connection.store.storage, connection.control_log)


def _log_drop(client: ScopeClient, line: Line) -> bool:
    """False if the holds must be looked at again. This commit is where a drop and a hold are ordered."""
    connection, now = client.connection, client.connection.now()
    checked = connection.control().in_force(events.HoldPlaced)
    if checked:
        with contextlib.suppress(BranchDroppedError), connection.visiting(line) as there:
            holds.require_none_own(
                ScopeClient(there, client.scope_name), "it can be dropped after the release"
            )

    def decide(control: Control, _: int) -> list[Draft]:
        if children := [
            one.name for one in control.lines.values() if one.parent and one.parent.id == line.id
        ]:
            raise InvalidInputError(
                f"branch {children[0]!r:.60} goes on from {line.name!r:.60}, and must be dropped first"
            )
        standing = {hold.id for hold in control.in_force(events.HoldPlaced)}
        if line.id in control.dropped or not standing <= {hold.id for hold in checked}:
            return []
        return [Draft(events.BranchDropped(line.id, connection.config.principal), NO_SCOPE, now)]

    return line.id in connection.control_log.commit(decide).dropped


def finish_work(client: ScopeClient) -> None:
    """Wait for the background work of a connection, and of those that will close with it."""
    connection = client.connection
    others = (Connection(one, connection.config, None) for one in connection.shared.descendants())
    for one in (connection, *others):
        with contextlib.suppress(ClosedError):  # its branch was dropped
            ScopeClient(one, client.scope_name).ask_every_engine(upkeep.Flush(retry=False))
