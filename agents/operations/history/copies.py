"""The rows of a fork or an export: the same ids and content hashes, on a chain of the copy's own.

Whatever is unlearned here is purged there. The copy gets the whole control log, even when it is of the
past, so that it keeps every audit record under its id.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mnemolog.client.connection import Connection
from mnemolog.eventlog import events, media_files, times
from mnemolog.eventlog.chain import Draft, Head, chain_hash, link, with_event
from mnemolog.eventlog.errors import StorageError
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE, Row, by_number, log_of, seq_of
from mnemolog.eventlog.store import genesis_of, log_name
from mnemolog.eventlog.verification import checked_rows
from mnemolog.operations.history import positions
from mnemolog.operations.history.past import control_at
from mnemolog.operations.history.positions import Position
from mnemolog.operations.redaction import Redactor
from mnemolog.projections.episodic.media.records import choice_of


@dataclass(frozen=True, slots=True)
class CopyReport:
    """What `fork` copied, and where to."""

    location: str
    position: Position  # of the original
    events: int
    erased_events: int  # those without content


class Copy:
    def __init__(self, connection: Connection, position: Position, form: str, location: str) -> None:
        """Logs the copy. So an unlearn is either left out of it, or has it on its certificate."""
        self._store, self._now = connection.open_store, connection.now()
        self._position = positions.without_loose_ends(self._store, position)
        self._location = location.encode(errors="backslashreplace").decode()
        self.header = self._store.header_for_copy()
        copied = {log_name(number): seq for number, seq in self._position.seqs.items()}
        store_id, self._principal = self.header["id"] if form == "fork" else None, connection.config.principal
        taken = events.CopyTaken(form, self._location, copied, store_id, self._principal)
        self._control = connection.control_log.commit(lambda *_: [Draft(taken, NO_SCOPE, self._now)])
        audits = self._control.audits.values()
        self._unpurged = [audit for audit in audits if audit.restored_at is None and audit.purged_at is None]
        self._erased_by: Counter[int] = Counter()
        self._events = self._erased = 0

    @property
    def seqs(self) -> Mapping[int, int]:
        """How far each partition is copied."""
        return self._position.seqs

    def batches(self, media: media_files.Sink) -> Iterator[Sequence[Row]]:
        """One log after another, with the control log last. Meanwhile `media` is given their files."""
        for number in self._store.partition_numbers:
            yield from self._chained(number, self._partition_rows(number, media))
        yield from self._chained(CONTROL, self._control_rows())

    def report(self) -> CopyReport:
        return CopyReport(self._location, self._position, self._events, self._erased)

    def _chained(self, number: int, batches: Iterable[Sequence[Row]]) -> Iterator[Sequence[Row]]:
        previous = genesis_of(self.header, number)
        for rows in batches:
            self._events += len(rows)
            self._erased += sum(row.erased for row in rows)
            yield [row._replace(chain_hash=(previous := chain_hash(previous, row))) for row in rows]

    def _sifted(self, number: int, end: int, redactor: Redactor) -> Iterator[list[Row]]:
        log = self._store.until({number: end}).log(number)
        log.refresh()
        for rows in checked_rows(log):
            verdicts = list(zip(rows, redactor.hidden(rows).tolist(), strict=True))
            if any(row.erased and not hidden for row, hidden in verdicts):
                raise StorageError(
                    f"{log.folder} lost content during the copy; if a purge was running, copy again"
                )
            yield [row.without_content() if hidden else row for row, hidden in verdicts]

    def _partition_rows(self, number: int, media: media_files.Sink) -> Iterator[list[Row]]:
        redactor, copied = Redactor(self._control, number), set[str]()
        for rows in self._sifted(number, self._position.seqs.get(number, 0), redactor):
            media_files.copy(self._store.media, rows, media, copied)
            yield rows
        for audit in self._unpurged:
            self._erased_by[audit.id] += int(np.count_nonzero(~redactor.ledger.alive_without(audit.selected)))

    def _control_rows(self) -> Iterator[list[Row]]:
        for rows in self._sifted(CONTROL, self._control.seq, Redactor(self._control, CONTROL)):
            yield list(map(self._adjusted, rows))
        if drafts := [Draft(event, NO_SCOPE, self._now) for event in self._closing_events()]:
            yield link(drafts, CONTROL, Head(self._control.seq, b""), self._control.seq)

    def _adjusted(self, row: Row) -> Row:
        """Without a restored unlearn's target, and without ids that the copy will give to other events."""
        event, logged = self._store.line.event_in(row), events.to_event(row)
        row = row._replace(scope=NO_SCOPE)  # the line that is copied is the copy's main one, and its only one
        if logged is None:
            return row
        if event is None or not self._counts(event):
            return with_event(row, events.LeftOut())
        if isinstance(event, events.UnlearnTargeted):
            return with_event(row, events.UnlearnTargeted(None))
        if isinstance(event, events.CheckpointMade):
            within = all(seq <= self.seqs.get(log, 0) for log, seq in by_number(event.position).items())
            keeps = within and row.seq <= self.seqs.get(CONTROL, 0)
            return with_event(row, replace(event, hashes=None) if keeps else events.LeftOut())
        ids = {name: self._copied(cited) for name in event.references if (cited := getattr(event, name))}
        kept = replace(event, **ids)  # type: ignore[type-var]
        return row if kept == logged else with_event(row, kept)

    def _counts(self, event: events.Event) -> bool:
        if isinstance(event, events.UnlearnExtended):
            return event.audit_id in self._control.audits
        return not isinstance(event, events.BranchMade | events.BranchDropped)

    def _copied(self, ids: list[int]) -> list[int]:
        return [event for event in ids if seq_of(event) <= self._position.seqs.get(log_of(event), 0)]

    def _closing_events(self) -> Iterator[events.Event]:
        """Record the purges, and take the clock, the encoders and the teams back to the position."""
        control = self._control
        yield from {
            one.copy: one for audit in self._unpurged for one in control.redactions_for(audit)
        }.values()
        for audit in self._unpurged:
            if audit.purge_started_at is None:
                yield events.PurgeStarted(audit.id, self._principal)
            yield events.PurgeFinished(audit.id, self._erased_by[audit.id] + 1)  # with its target
        then, now = control_at(self._store, self._position), self._control
        moment = times.to_micros(self._position.time, "the position's time")
        if now.simulated_time is not None and moment < now.simulated_time:
            yield events.ClockSet(moment)
        yield from (choice_of(own) for role, own in then.encoders.items() if own != now.encoders[role])
        for member, held in now.memberships.items():
            held_then = then.memberships.get(member, frozenset())
            for shared in sorted(held ^ held_then):
                yield events.MembershipChanged(member, shared, joined=shared in held_then)
