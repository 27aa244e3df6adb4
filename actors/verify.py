"""Checking a whole store straight from its files, with no engine."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from mnemolog.actors.control_log import ControlLog
from mnemolog.eventlog.errors import DamagedLogError
from mnemolog.eventlog.log import Log
from mnemolog.eventlog.rows import CONTROL
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows
from mnemolog.projections.columns import Array, Mask
from mnemolog.projections.control import selected_by
from mnemolog.projections.ledger import Ledger


@dataclass(frozen=True, slots=True)
class VerifyReport:
    problems: list[str]  # the first that was found in each damaged log
    events: int
    erased_events: int
    head_hash: str  # of the heads of all logs; it changes with every event

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(store: Store) -> VerifyReport:
    """Check every file, every hash, and that content is missing exactly where a purge says so."""
    problems, total, erased, heads = [], 0, 0, sha256()
    for number in (CONTROL, *store.partition_numbers):
        log = store.log(number)
        try:
            erased += _verify_log(store, log)
        except DamagedLogError as error:
            if str(error) not in problems:  # a damaged control log stops every partition's check
                problems.append(str(error))
        total += log.head.seq
        heads.update(log.head.hash)
    return VerifyReport(problems, total, erased, heads.hexdigest())


def _verify_log(store: Store, log: Log) -> int:
    # Others may be purging. What had finished before we read the log must be gone from it; what is gone
    # must have been started by the time we are done.
    control_log = ControlLog(store)
    before = control_log.current()
    log.refresh()
    ledger, without = Ledger(), []
    for rows in checked_rows(log):
        ledger.extend(rows)
        without += [row.id for row in rows if row.erased]
    erased = np.isin(ledger.ids, without)
    finished = [audit for audit in before.audits.values() if audit.purged_at is not None]
    after = control_log.current()
    if log.number == CONTROL:
        started = [audit for audit in after.audits.values() if audit.purge_started_at is not None]
        may_go, must_go = (
            np.isin(ledger.ids, [a.target_event for a in audits]) for audits in (started, finished)
        )
    else:
        may_go, must_go = ~ledger.alive_without(after.purged), ~ledger.alive_without(selected_by(finished))
    _require_none(log, ledger.ids, erased & ~may_go, "has lost its content, though no purge covers it")
    _require_none(log, ledger.ids, must_go & ~erased, "was purged, but its content is there")
    return len(without)


def _require_none(log: Log, ids: Array, wrong: Mask, problem: str) -> None:
    if wrong.any():
        raise DamagedLogError(f"{log.folder} is damaged: the event with id {ids[wrong][0]} {problem}")
