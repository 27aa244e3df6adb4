"""Deleting the files of dropped branches.

A drop is logged first. A writer that has not heard of it can still put a file back, so each looks at the
control log after it has written, and every purge and compaction looks for what a dead one has left.
"""

import contextlib

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.engine.snapshots import folders
from mnemolog.eventlog import backends
from mnemolog.eventlog.errors import BranchDroppedError, MnemologError
from mnemolog.eventlog.lines import BRANCHES, MAIN
from mnemolog.eventlog.storage import Storage
from mnemolog.eventlog.store import Store
from mnemolog.projections.control import Control


def left_over(storage: Storage, control: Control) -> list[str]:
    """The folders that dropped branches still have."""
    if not (tags := set(map(str, control.dropped))):
        return []
    logs = [f"{BRANCHES}/{name}" for name in sorted(tags.intersection(storage.list(BRANCHES)))]
    return logs + folders.of_lines(storage, tags)


def sweep(storage: Storage, control_log: ControlLog) -> None:
    if found := left_over(storage, control_log.checked_again()):
        control_log.make_durable()  # or a power cut could take back another writer's drop
        for folder in found:
            backends.remove_folder(storage, folder)
            storage.sync(folder.rpartition("/")[0])


def sweep_if_own(store: Store, control_log: ControlLog) -> None:
    """Call after writing to a line."""
    with contextlib.suppress(MnemologError):  # the next sweep does it
        try:
            if store.line.is_branch:
                control_log.checked_again()
        except BranchDroppedError:
            sweep(store.storage, ControlLog(store.on(MAIN)))
