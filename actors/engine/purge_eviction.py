"""Dropping purged content from the memory of an engine, whoever ran the purge."""

import contextlib
import gc
import threading
import time
from collections.abc import Callable

import numpy as np

from mnemolog.actors.background.timer import Timer
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.lineage_index import LineageIndex
from mnemolog.actors.engine.partition import Partition
from mnemolog.eventlog.errors import MnemologError
from mnemolog.projections.control import Control, selected_by
from mnemolog.projections.scope import Scope

POLL_SECONDS = 30.0


class PurgeEviction:
    """Evicts scopes when a call finds a finished purge in the control log. An idle engine polls."""

    def __init__(
        self, control_log: ControlLog, lineage: LineageIndex, partitions: Callable[[], list[Partition]]
    ) -> None:
        self._control_log, self._lineage, self._partitions = control_log, lineage, partitions
        control = control_log.at_open()
        self._seq, self._finished = control.seq, _finished(control)
        self._uncollected = False
        self._lock = threading.Lock()
        self._first_poll_at = time.monotonic() + POLL_SECONDS
        self._timer = Timer(self, PurgeEviction.poll, POLL_SECONDS)

    def follow(self, control: Control) -> None:
        """Call with no partition's lock held. Scopes that are dropped are folded again when they are used."""
        with self._lock:
            if control.seq <= self._seq:
                return
            new = [control.audits[one] for one in _finished(control) - self._finished]
            self._seq = control.seq
            self._finished.update(audit.id for audit in new)
        if not new:
            return
        concerned, selected = {scope for audit in new for scope in audit.event.scopes}, selected_by(new)

        mapping = []

        def is_outdated(scope: Scope) -> bool:
            if scope.id not in concerned:
                return False
            # One that lost nothing has lost its snapshot. One that lost something may have been loaded since.
            lost = np.isin(selected, scope.ledger.ids).any()
            outdated = scope.holds_any_of(control.purged) if lost else scope.saved_events > 0
            mapping.append(outdated and scope.saved_events > 0)
            return outdated

        partitions = self._partitions()
        for partition in partitions:
            partition.drop(is_outdated)
        self._lineage.clear()
        for partition in partitions:
            with contextlib.suppress(MnemologError):  # whoever uses it next meets the same error
                partition.load(())  # its log lets go of the segments that the purge replaced
        # A scope has cycles, and its files stay mapped until it is collected. Else the next poll will do.
        self._uncollected = not any(mapping)
        if any(mapping):
            gc.collect()

    def poll(self) -> None:
        """Check the control log for purges that finished while the engine was idle."""
        if time.monotonic() < self._first_poll_at or not self._partitions():
            return
        self.follow(self._control_log.current())
        if self._uncollected:
            self._uncollected = False
            gc.collect()

    def stop(self) -> None:
        """End the polling."""
        self._timer.stop()


def _finished(control: Control) -> set[int]:
    return {audit.id for audit in control.audits.values() if audit.purged_at is not None}
