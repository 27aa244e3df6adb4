"""Positions in a store's history: one sequence number for each log, and the time on the clock."""

import difflib
import re
import sys
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.eventlog import events, times
from mnemolog.eventlog.anchors import PREFIX_DIGITS
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.checks import MAX_NAME_CHARS
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import CONTROL, ID_STRIDE, log_of, seq_of
from mnemolog.eventlog.store import Store, log_name
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.control import Control
from mnemolog.projections.timeline import LoggedCheckpoint

_BY_CALLERS = [kind for kind, one in events.EVENT_TYPES.items() if issubclass(one, events.CallerEvent)]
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
    seqs = {number: _end(opened(store, number)) for number in reversed(store.log_numbers)}
    return of(store, now, seqs)


def resolve(store: Store, control: Control, point: object) -> Position:
    if isinstance(point, str) and point in control.checkpoints:
        return of_checkpoint(store, control.checkpoints[point])
    if isinstance(point, Position) or (isinstance(point, str) and is_position(point)):
        return _parse(store, str(point).strip())
    if isinstance(point, str) and not is_time(point):
        close = difflib.get_close_matches(point[:MAX_NAME_CHARS], control.checkpoints, 1)
        raise InvalidInputError(
            f"{point!r:.60} is not a checkpoint, a position or an ISO 8601 time such as 2025-03-01T19:00:00Z"
            + (f"; did you mean {close[0]!r}?" if close else "")
        )
    return _at_time(store, times.to_micros(point, "a point in history, unless a position,"))


def is_position(text: str) -> bool:
    """Whether it starts as a position does."""
    return text.strip().startswith("pos-")


def is_time(text: str) -> bool:
    try:
        datetime.fromisoformat(text.strip())
    except ValueError:
        return False
    return True


def of_checkpoint(store: Store, checkpoint: LoggedCheckpoint) -> Position:
    return of(store, checkpoint.at, checkpoint.seqs)


def without_loose_ends(store: Store, position: Position) -> Position:
    """The position, moved back so that no event cites one past it, whose id a copy would give out again.

    Logs are not read in the same instant, and their clocks need not agree.
    """
    logs = (opened(store, number) for number in store.partition_numbers)
    return Position(position.store, position.time, _tightened(list(logs), position.seqs))


def partition_heads(store: Store, control_log: ControlLog, position: Position | None) -> dict[int, Head]:
    """Where the partitions that have events end, at a position or now, without loose ends."""
    with control_log.unless_dropped():
        latest = {number: store.log(number).latest_head() for number in store.partition_numbers}
        seqs = {number: head.seq for number, head in latest.items()} if position is None else position.seqs
        seqs = _tightened([opened(store, number) for number in control_log.current().citing_partitions], seqs)
        return {
            number: latest[number] if seq == latest[number].seq else opened(store, number).head_at(seq)
            for number, seq in seqs.items()
            if number != CONTROL
        }


def _tightened(citing: list[Log], seqs: dict[int, int]) -> dict[int, int]:
    ends = np.zeros(ID_STRIDE, np.int64)
    ends[list(seqs)] = list(seqs.values())
    while loose := {log.number: seq for log in citing if (seq := _first_loose(log, ends))}:
        ends[list(loose)] = np.array(list(loose.values())) - 1
    return {number: int(ends[number]) for number in seqs if ends[number]}


def _first_loose(log: Log, ends: Array) -> int | None:
    """The first event within `ends` that cites one past them. Packs that cite none are not read."""
    after = 0
    for pack in log.manifest.packs:
        if pack.cites is None or any(log_of(one) and seq_of(one) > ends[log_of(one)] for one in pack.cites):
            break
        after = pack.last_seq
    for table in log.tables(after=after):
        sources = table["sources"].combine_chunks()
        cited, citing = sources.flatten().to_numpy(), pc.list_parent_indices(sources).to_numpy()
        seqs = table["seq"].to_numpy()[citing]
        if len(loose := seqs[(cited // ID_STRIDE > ends[cited % ID_STRIDE]) & (seqs <= ends[log.number])]):
            return int(loose.min())
    return None


def _at_time(store: Store, time: int) -> Position:
    """The position at a time: each log ends before its first later write. Times need not ascend.

    What a reader or a worker logged ends no log, since it may be stamped by another clock.
    """
    seqs, control_seen = dict.fromkeys(store.log_numbers, 0), 0
    for number in store.log_numbers:
        for table in opened(store, number).tables():
            seq, later = table["seq"].to_numpy(), table["tx_time"].cast(pa.int64()).to_numpy() > time
            ending = seq[later & (_counts_on(store.line, table) if number == CONTROL else _is_write(table))]
            kept = ~later & (seq < ending.min(initial=sys.maxsize))
            seqs[number] = int(seq[kept].max(initial=seqs[number]))
            control_seen = int(table["control_seq"].to_numpy()[kept].max(initial=control_seen))
            if len(ending):
                break
    return of(store, time, {**seqs, CONTROL: max(seqs[CONTROL], control_seen)})


def _counts_on(line: Line, table: pa.Table) -> Mask:
    """Which of these control events are the line's own, or shared. Other lines have times of their own."""
    ends = {tag: seqs[CONTROL] for tag, seqs in line.shared.items()}
    rows = zip(table["scope"].to_pylist(), table["seq"].to_pylist(), strict=True)
    return np.array([tag == line.tag or seq <= ends.get(tag, 0) for tag, seq in rows], np.bool_)


def _is_write(table: pa.Table) -> Mask:
    extracted = pc.match_substring(table["payload"], '"extractor":').fill_null(False)
    writes: Mask = pc.and_not(pc.is_in(table["kind"], pa.array(_BY_CALLERS)), extracted).to_numpy()
    return writes


def _parse(store: Store, text: str) -> Position:
    match = _TEXT.fullmatch(text)
    if match is None or not times.to_micros(datetime.min, "") <= int(match[2]) <= times.LATEST:  # noqa: DTZ901
        raise InvalidInputError(f"{text!r:.60} is not a position as position() gives it")
    seqs = {int(number): int(seq) for number, seq in (mark.split(".") for mark in match[3].split("-")[1:])}
    line = store.line
    if ancestor := next((one for one in line.ancestors if store.id_of(one).startswith(match[1])), None):
        if not line.covers(ancestor.tag, seqs):
            raise InvalidInputError(f"the position is of {ancestor.name!r:.60}, past what this branch shares")
    elif not store.id.startswith(match[1]):
        raise InvalidInputError(
            f"the position is of another store or branch, whose id starts with {match[1]}"
        )
    for number, seq in seqs.items():
        if number > store.partitions or seq > _end(opened(store, number)):
            raise InvalidInputError(f"the position lies past the end of log/{log_name(number)}")
    return of(store, int(match[2]), seqs)


def of(store: Store, time: int, seqs: dict[int, int]) -> Position:
    held = {number: seq for number, seq in sorted(seqs.items()) if seq}
    return Position(store.id[:PREFIX_DIGITS], times.to_datetime(time), held)


def opened(store: Store, number: int) -> Log:
    log = store.log(number)
    log.refresh()
    return log


def _end(log: Log) -> int:
    return min(log.head.seq, log.limit)
