"""Checking a whole store straight from its files, with no engine."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mnemolog.actors.engine import dropped_branches
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.snapshots import keeper
from mnemolog.eventlog.anchors import Anchor, anchor_at
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import BranchDroppedError, DamagedLogError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.media_files import Inventory
from mnemolog.eventlog.rows import CONTROL
from mnemolog.eventlog.store import Store, log_name
from mnemolog.eventlog.survey import survey
from mnemolog.eventlog.verification import checked_rows, strays_holding
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.ledger import Ledger


@dataclass(frozen=True, slots=True)
class VerifyReport:
    """What `verify` found."""

    problems: list[str]  # the first that was found in each damaged log, then what contradicts the anchor
    events: int
    erased_events: int
    head_hash: str  # of the heads of the main line's logs; it changes with every event there
    anchor: str | None = None  # to keep elsewhere, for a later `verify`; None if there are problems

    @property
    def ok(self) -> bool:
        """Whether no problem was found."""
        return not self.problems


class CheckedLog(NamedTuple):
    store: Store  # on the log's line
    number: int
    ledger: Ledger
    erased: Mask  # over the ledger's entries
    head: Head
    anchored: Head  # at the anchor's position, or the last before it


@dataclass(slots=True)
class _CheckedBranch:
    problems: list[str] = field(default_factory=list)
    heads: dict[int, Head] = field(default_factory=dict)  # of the logs in which it has events of its own
    erased: int = 0  # of those events


def verify(
    store: Store, anchor: Anchor | None = None, on_log: Callable[[CheckedLog], None] | None = None
) -> VerifyReport:
    """Check every file, every hash, and that content is missing exactly where a purge says so."""
    store = store.afresh()
    survey(store, store.partition_numbers, thorough=True)
    problems, erased, heads, anchored = [], 0, {}, {}
    seqs = {} if anchor is None else anchor.seqs
    for number in store.log_numbers:
        log = store.log(number)
        try:
            checked = _verify_log(store, log, seqs.get(number, 0))
        except DamagedLogError as error:
            heads[number] = log.head
            if str(error) not in problems:  # a damaged control log stops every partition's check
                problems.append(str(error))
            continue
        heads[number], anchored[number] = checked.head, checked.anchored
        erased += int(checked.erased.sum())
        if on_log is not None:
            on_log(checked)
    total, branch_heads = sum(head.seq for head in heads.values()), dict[int, dict[int, Head]]()
    vouched = anchor.branches if anchor and anchor.store and store.id.startswith(anchor.store) else {}
    with contextlib.suppress(DamagedLogError):  # it is among the problems already
        problems += _stale_snapshots(store)
        control_log = ControlLog(store)
        for line in (branch.line for branch in control_log.current().branches.values()):
            found = _verify_branch(store.on(line), vouched.get(line.id), on_log)
            if line.id in control_log.current().branches:  # or its files were being deleted
                problems += [problem for problem in found.problems if problem not in problems]
                branch_heads[line.id] = found.heads
                total += sum(head.seq - line.seqs.get(number, 0) for number, head in found.heads.items())
                erased += found.erased
        known = control_log.current()
        for branch in sorted(vouched.keys() - known.branches.keys() - known.dropped):
            problems.append(f"the anchor has a branch {branch}, of which the store has no record")
        for folder in dropped_branches.left_over(store.storage, control_log.current()):
            problems.append(f"{folder} is left of a dropped branch; compact the store to delete it")
    now = anchor_at(store.id, heads, branch_heads)
    if anchor is not None:
        problems += _contradictions(anchor, now, store, anchored)
    return VerifyReport(problems, total, erased, now.head_hash, None if problems else str(now))


def _verify_branch(
    store: Store, anchor: Anchor | None, on_log: Callable[[CheckedLog], None] | None
) -> _CheckedBranch:
    """A log that the branch has written to is checked whole, to see that it goes on from its parent's."""
    found, anchored = _CheckedBranch(), {}
    seqs = {} if anchor is None else anchor.seqs
    with contextlib.suppress(BranchDroppedError):
        survey(store, store.partition_numbers, thorough=True)
        try:
            ControlLog(store).current()
        except DamagedLogError as error:
            return _CheckedBranch([str(error)])
        written = store.written_partitions()
        for log in map(store.log, store.partition_numbers):
            if log.number not in written and log.number not in seqs and not log.is_behind:
                continue
            try:
                checked = _verify_log(store, log, seqs.get(log.number, 0))
            except DamagedLogError as error:
                found.problems.append(str(error))
                continue
            if log.number in seqs:
                anchored[log.number] = checked.anchored
            if checked.head.seq > log.start.seq:
                found.heads[log.number] = checked.head
                found.erased += len(store.line.own(checked.ledger.ids[checked.erased].tolist()))
            if on_log is not None:
                on_log(checked)
        if anchor is not None:
            found.problems += _departures(anchor, store, anchored, all_read=not found.problems)
        found.problems += _stale_snapshots(store)
    return found


def _stale_snapshots(store: Store) -> list[str]:
    folders = keeper.outdated(store.storage, ControlLog(store).current())
    return [f"purged content may remain in {folder}, which is only a cache; delete it" for folder in folders]


def _contradictions(anchor: Anchor, now: Anchor, store: Store, anchored: dict[int, Head]) -> list[str]:
    if anchor.store is None:
        changed = (
            "the head hash differs: the store has grown, or was cut off or rewritten; "
            "only an anchor tells these apart"
        )
        return [] if anchor.head_hash == now.head_hash else [changed]
    if anchor.store != now.store or max(anchor.marks, default=0) > store.partitions:
        return [
            f"the anchor is of another store: its id starts with {anchor.store}, this one's is {store.id}"
        ]
    return _departures(anchor, store, anchored, all_read=len(anchored) == len(store.log_numbers))


def _departures(anchor: Anchor, store: Store, anchored: dict[int, Head], all_read: bool) -> list[str]:
    """Where one line's logs are not what its part of an anchor says."""
    problems = []
    for number, head in anchored.items():
        seq, start = anchor.marks.get(number, (0, ""))
        folder = f"{store.line.folder}/{log_name(number)}"
        if head.seq < seq:
            problems.append(f"{folder} is cut off: it has {head.seq} events, and had {seq}")
        elif not head.hash.hex().startswith(start):
            problems.append(f"{folder} was rewritten at or before its event {seq}")
    if all_read and not problems and anchor_at(store.id, anchored).head_hash != anchor.head_hash:
        problems.append("the logs do not lead to the anchor's hash: one was rewritten, or the anchor was")
    return problems


def _verify_log(store: Store, log: Log, anchored_seq: int) -> CheckedLog:
    # Others may be purging. What had finished before we read the log must be gone from it; what is gone
    # must have been started by the time we are done.
    control_log = ControlLog(store)
    before = control_log.current()
    media = Inventory(store.media, log.number)
    snapshots = keeper.last_events(store.storage, store.line, log.number)
    log.refresh()
    for folder, seq in sorted(snapshots.items()):
        if seq > log.head.seq:
            raise DamagedLogError(
                f"{log.folder} is cut off: it has {log.head.seq} events, though {folder} holds its event "
                f"{seq}; if an older backup was restored on purpose, delete that folder, which is a cache"
            )
    ledger, without = Ledger(), dict[int, bytes]()
    head = anchored = Head(0, log.genesis)
    for rows in checked_rows(log):
        ledger.extend(rows)
        media.add(rows)
        without.update((row.id, row.content_hash) for row in rows if row.erased)
        if rows[0].seq <= anchored_seq:
            last = rows[min(anchored_seq - rows[0].seq, len(rows) - 1)]
            anchored = Head(last.seq, last.chain_hash)
        head = Head(rows[-1].seq, rows[-1].chain_hash)
    erased = np.isin(ledger.ids, list(without))
    finished = [audit for audit in before.audits.values() if audit.purged_at is not None]
    damaged_media, stray_media = media.damaged(), media.strays()
    after = control_log.current()
    if log.number == CONTROL:
        started = [audit for audit in after.audits.values() if audit.status != "hidden"]
        may_go, must_go = (np.isin(ledger.ids, after.erasable_with(audits)) for audits in (started, finished))
        may_go |= np.isin(ledger.ids, after.released_targets)
    else:
        may_go, must_go = ~ledger.alive_without(after.purged), ~ledger.alive_without(before.erased)
    _require_none(log, ledger.ids, erased & ~may_go, "has lost its content, though no purge covers it")
    _require_none(log, ledger.ids, must_go & ~erased, "was purged, but its content is there")
    if strays := strays_holding(log, [without[event] for event in ledger.ids[must_go].tolist()]):
        raise DamagedLogError(
            f"purged content remains in {', '.join(strays)}, which is no part of the log; delete it"
        )
    for event in np.intersect1d(ledger.ids[~may_go], list(damaged_media)).tolist():
        raise damaged_media[event]
    if stray_media and all(audit.status != "purging" for c in (before, after) for audit in c.audits.values()):
        raise DamagedLogError(
            f"no event names the media in {', '.join(stray_media)}; compact the store to delete it"
        )
    return CheckedLog(store, log.number, ledger, erased, head, anchored)


def _require_none(log: Log, ids: Array, wrong: Mask, problem: str) -> None:
    if wrong.any():
        raise DamagedLogError(f"{log.folder} is damaged: the event with id {ids[wrong][0]} {problem}")
