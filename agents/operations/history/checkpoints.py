"""Making, listing and dropping checkpoints: names for positions."""

from dataclasses import dataclass
from datetime import datetime

from mnemolog.client.connection import Connection
from mnemolog.eventlog import checks, events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE, log_name
from mnemolog.operations.history import positions
from mnemolog.operations.history.positions import Position
from mnemolog.projections.control import Control

_MAX_NAME_CHARS = 200


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A named position."""

    name: str
    time: datetime
    position: Position


def checked_name(name: object, what: str) -> str:
    """A name that cannot be mistaken for another kind of point."""
    text = checks.text(name, f"a {what}'s name", _MAX_NAME_CHARS)
    if positions.is_position(text) or positions.is_time(text):
        raise InvalidInputError(f"{text!r:.60} reads as a position or a time; give the {what} another name")
    return text


def make(connection: Connection, name: str) -> str:
    store, now = connection.open_store, connection.now()
    heads = positions.partition_heads(store, connection.control_log, None)
    made = events.CheckpointMade(
        name,
        {log_name(number): head.seq for number, head in heads.items()},
        {log_name(number): head.hash.hex() for number, head in heads.items()},
    )

    def decide(control: Control, _: int) -> list[Draft]:
        if name in control.checkpoints:
            raise InvalidInputError(
                f"there is already a checkpoint {name!r:.60}; choose another name, or drop that one first"
            )
        return [Draft(made, NO_SCOPE, now)]

    connection.control_log.commit(decide)
    return name


def listed(connection: Connection) -> list[Checkpoint]:
    logged = connection.control().checkpoints
    found = {name: positions.of_checkpoint(connection.store, one) for name, one in logged.items()}
    return [Checkpoint(name, position.time, position) for name, position in found.items()]


def drop(connection: Connection, name: str) -> None:
    now = connection.now()

    def decide(control: Control, _: int) -> list[Draft]:
        if name not in control.checkpoints:
            raise NotFoundError(f"there is no checkpoint {name!r:.60}")
        return [Draft(events.CheckpointDropped(control.checkpoints[name].id), NO_SCOPE, now)]

    connection.control_log.commit(decide)
