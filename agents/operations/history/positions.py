"""Positions in a store's history: one sequence number for each log, and the time on the clock."""

import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.eventlog import times
from mnemolog.eventlog.anchors import PREFIX_DIGITS
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import CONTROL, ID_STRIDE
from mnemolog.eventlog.store import Store, log_name
from mnemolog.eventlog.times import TimeLike

_TEXT = re.compile(r"pos-([0-9a-f]{8})-t(-?\d{1,18})((?:-\d{1,4}\.\d{1,15})*)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Position:
    """A point in a store's history. Its `str` can be kept, and passed wherever a position can."""

    store: str  # the start of the store's id
    time: datetime
    seqs: dict[int, int]  # by the log's number; empty logs are left out

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        marks = (f"{number}.{seq}" for number, seq in sorted(self.seqs.items()))
        return "-".join(["pos", self.store, f"t{times.to_micros(self.time, 'the time')}", *marks])


Point = Position | TimeLike


def current(store: Store, now: int) -> Position:
    if store.citations.surveyed is None:
        ControlLog(store).current()  # raises if that log has lost its end
    # The control log last, so that the position has all that its events had read there.
    seqs = {number: _end(_opened(store, number)) for number in reversed(store.log_numbers)}
    return _position(store, now, seqs)


def resolve(store: Store, point: object) -> Position:
    if isinstance(point, Position) or (isinstance(point, str) and point.strip().startswith("pos")):
        return _parse(store, str(point).strip())
    return _at_time(store, times.to_micros(point, "a point in history, unless a position,"))


def without_loose_ends(store: Store, position: Position) -> Position:
    """The position, moved back so that no event cites one past it, whose id a copy would give out again.

    Logs are not read in the same instant, and their clocks need not agree.
    """
    ends = np.zeros(ID_STRIDE, np.int64)
    ends[list(position.seqs)] = list(position.seqs.values())
    moved = True
    while moved:
        moved = False
        for number in store.partition_numbers:
            for table in _opened(store.until({number: int(ends[number])}), number).tables():
                sources = table["sources"].combine_chunks()
                cited = sources.flatten().to_numpy()
                loose = cited // ID_STRIDE > ends[cited % ID_STRIDE]
                if loose.any():
                    citing = pc.list_parent_indices(sources).to_numpy()[loose]
                    ends[number], moved = table["seq"].to_numpy()[citing].min() - 1, True
                    break
    seqs = {number: int(ends[number]) for number in position.seqs if ends[number]}
    return Position(position.store, position.time, seqs)


def _at_time(store: Store, time: int) -> Position:
    """The position at a time: each log ends before its first later event. Times need not ascend."""
    seqs, control_seen = {}, 0
    for number in store.log_numbers:
        log = _opened(store, number)
        end = _end(log)
        for table in log.tables():
            seq, later = table["seq"].to_numpy(), table["tx_time"].cast(pa.int64()).to_numpy() > time
            end = int(seq[later].min(initial=end + 1)) - 1
            control_seen = int(table["control_seq"].to_numpy()[seq <= end].max(initial=control_seen))
            if later.any():
                break
        seqs[number] = end
    return _position(store, time, {**seqs, CONTROL: max(seqs[CONTROL], control_seen)})


def _parse(store: Store, text: str) -> Position:
    match = _TEXT.fullmatch(text)
    if match is None or not times.to_micros(datetime.min, "") <= int(match[2]) <= times.LATEST:  # noqa: DTZ901
        raise InvalidInputError(f"{text!r:.60} is not a position as position() gives it")
    seqs = {int(number): int(seq) for number, seq in (mark.split(".") for mark in match[3].split("-")[1:])}
    if not store.id.startswith(match[1]):
        raise InvalidInputError(f"the position is of another store, whose id starts with {match[1]}")
    for number, seq in seqs.items():
        if number > store.partitions or seq > _end(_opened(store, number)):
            raise InvalidInputError(f"the position lies past the end of log/{log_name(number)}")
    return _position(store, int(match[2]), seqs)


def _position(store: Store, time: int, seqs: dict[int, int]) -> Position:
    held = {number: seq for number, seq in sorted(seqs.items()) if seq}
    return Position(store.id[:PREFIX_DIGITS], times.to_datetime(time), held)


def _opened(store: Store, number: int) -> Log:
    log = store.log(number)
    log.refresh()
    return log


def _end(log: Log) -> int:
    return min(log.head.seq, log.limit)
