"""The control log and its state, shared by all the partitions of one engine."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from mnemolog.actors.engine.compactor import Compactor
from mnemolog.actors.engine.head_checks import HeadChecks
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft, link
from mnemolog.eventlog.citations import cited_by_positions, cited_by_unlearns
from mnemolog.eventlog.errors import BranchDroppedError, DamagedLogError, StorageError
from mnemolog.eventlog.log import COMMIT_ATTEMPTS, Log
from mnemolog.eventlog.rows import CONTROL, Row, event_id, log_of
from mnemolog.eventlog.store import Store, log_name
from mnemolog.eventlog.survey import survey
from mnemolog.projections.control import Control


class ControlLog:
    def __init__(self, store: Store, compactor: Compactor | None = None) -> None:
        self.head_checks = HeadChecks()
        self._store, self._compactor = store, compactor
        self._log: Log = store.log(CONTROL)
        self._state = Control(self._store.line)
        self._lock = threading.RLock()

    def current(self) -> Control:
        """The state after every control event that was acknowledged before this call."""
        with self._lock:
            if self._store.citations.surveyed is None:
                survey(self._store, self.at_open().citing_partitions)
            return self.at_open()

    def at_open(self) -> Control:
        """As `current`, without a look at the partitions, which may show that this log has lost its end.

        For opening only, so that it stays cheap and such a store can still be verified.
        """
        with self._lock:
            if self._log not in self.head_checks or self._log.is_behind:
                self._log.refresh()
                self.head_checks.note(self._log)
            if self._log.head.seq > self._state.seq:
                self._apply(list(chain.from_iterable(self._log.rows(after=self._state.seq))))
            if (line := self._store.line).id in self._state.dropped:
                raise BranchDroppedError(f"branch {line.name!r:.60} was dropped")
            return self._state

    @property
    def last_read(self) -> Control:
        """The state as it was last read, which costs no look at the storage."""
        return self._state

    def checked_again(self) -> Control:
        """As `current`, whatever check this batch has made already."""
        with self._lock:
            self.head_checks.forget(self._log)
            return self.current()

    def commit(self, decide: Callable[[Control, int], Sequence[Draft]]) -> Control:
        """Append the events that `decide(state, next_id)` returns. A conflict calls it again.

        They are this line's, unless their `scope` is another's tag.
        """
        with self._lock, self._store.storage.turn(self._log.folder), self.head_checks.sharing(False):
            # Another process may have written, and cited, what was lost since the last survey.
            survey(self._store, self.at_open().citing_partitions)
            for _ in range(COMMIT_ATTEMPTS):
                state = self.current()
                if state.seq < self._log.head.seq:
                    continue
                drafts = decide(state, event_id(CONTROL, state.seq + 1))
                if not drafts:
                    self._log.sync()
                    return state
                tagged = [draft._replace(scope=draft.scope or state.line.tag) for draft in drafts]
                rows = link(tagged, CONTROL, self._log.head, state.seq)
                for tag in sorted({row.scope for row in rows}):
                    store = self._store.on(state.lines[tag])
                    store.sync(sorted(set(map(log_of, cited_by_control(store, rows))) - {CONTROL}))
                if self._log.append(rows):
                    # Without reading again: an error from here on would say that nothing was stored.
                    self._apply(rows)
                    if self._compactor is not None:
                        self._compactor.consider(self._log)
                    return self._state
        raise StorageError("other writers keep coming first on the control log; nothing was stored")

    @contextlib.contextmanager
    def unless_dropped(self) -> Iterator[None]:
        """A branch's files that are missing because it has just been dropped are reported as that."""
        try:
            yield
        except DamagedLogError:
            if self._store.line.is_branch:
                self.checked_again()
            raise

    def make_durable(self) -> None:
        """Make durable all that has been read of this log."""
        with self._lock:
            self._log.refresh()
            self._log.sync()

    def sync(self) -> None:
        """Call before a row cites this log: what was read of it may not be durable yet."""
        with self._lock:
            self._log.sync()

    def reload(self) -> None:
        with self._lock:
            self._log, self._state = self._store.log(CONTROL), Control(self._store.line)

    def _apply(self, rows: Sequence[Row]) -> None:
        self._state = self._state.after(rows)
        self._log.note_cited(cited_by_control(self._store, rows))


def cited_by_control(store: Store, rows: Sequence[Row]) -> list[int]:
    """The line's events that its unlearns name, and the positions of checkpoints, branches and the last copy.

    A copy inherits the records of earlier copies, whose positions may lie past its own. The last record
    is its own, or that of its making, whose position holds unless it was repartitioned.
    """
    rows = [row for row in rows if row.scope == store.line.tag]
    cited = [*cited_by_unlearns(rows), *cited_by_positions(rows)]
    copies = [row for row in rows if row.kind == events.CopyTaken.kind]
    last = events.to_event(max(copies)) if copies else None
    if isinstance(last, events.CopyTaken) and not (store.is_repartitioned and last.store_id == store.id):
        ends = {one: last.position.get(log_name(one)) for one in store.partition_numbers}
        cited += [event_id(one, seq) for one, seq in ends.items() if seq]
    return cited
