"""Lines of history: the main line of a store, and its branches.

A branch's partitions go on from its parent's, in folders of their own, with the next sequence numbers and on
the same hash chains. All lines share the one control log, where a row's `scope` says whose it is. So one
commit hides an event on every line, and a hold, a purge and a new branch are in one order.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE, Row, by_number, log_of, seq_of

BRANCHES = "log/branches"

# Every line sees these, whichever logged them.
_OF_THE_STORE = frozenset(
    event.kind
    for event in (
        *(events.StoreCreated, events.BranchMade, events.BranchDropped, events.CopyTaken),
        *(events.CopyRedacted, events.Disclosed, events.BackupTaken),
    )
)
# The main line's reach a branch whenever they are logged.
_OF_ERASURE = frozenset(
    event.kind
    for event in (
        *(events.Unlearned, events.UnlearnTargeted, events.WindowRestarted, events.Restored),
        *(events.PurgeStarted, events.PurgeFinished, events.UnlearnApplied, events.HoldPlaced),
        *(events.RetentionSet, events.NamesBlocked, events.RuleTargeted, events.RuleReleased),
    )
)


@dataclass(frozen=True)
class Line:
    id: int  # of a branch's `branch_made` event
    name: str
    parent: Line | None = None
    starts: Mapping[int, Head] = field(default_factory=dict)  # the last of each partition that it shares
    control_seq: int = 0  # how much of the control log it shares

    def branch(self, event_id: int, made: events.BranchMade) -> Line:
        seqs, hashes = by_number(made.position), by_number(made.hashes)
        starts = {number: Head(seqs[number], bytes.fromhex(value)) for number, value in hashes.items()}
        return Line(event_id, made.name, self, starts, seqs.get(CONTROL, 0))

    @property
    def is_branch(self) -> bool:
        return self.parent is not None

    @property
    def tag(self) -> str:
        """The `scope` of its control events."""
        return str(self.id) if self.is_branch else NO_SCOPE

    @property
    def folder(self) -> str:
        return f"{BRANCHES}/{self.id}" if self.is_branch else "log"

    @cached_property
    def seqs(self) -> dict[int, int]:
        """The position that it starts from."""
        return {CONTROL: self.control_seq, **{number: head.seq for number, head in self.starts.items()}}

    @cached_property
    def ancestors(self) -> list[Line]:
        """From its parent to the main line."""
        return [] if self.parent is None else [self.parent, *self.parent.ancestors]

    @cached_property
    def shared(self) -> dict[str, dict[int, int]]:
        """By each ancestor's tag, how much of each log the two have in common."""
        found, seqs = {}, self.seqs
        for line in self.ancestors:
            found[line.tag] = seqs
            seqs = {number: min(seq, line.seqs.get(number, 0)) for number, seq in seqs.items()}
        return found

    def own(self, ids: Iterable[int]) -> list[int]:
        """Those of its partitions' events that were logged on it, and not on an ancestor."""
        return [event for event in ids if seq_of(event) > self.seqs.get(log_of(event), 0)]

    def inherited(self, tag: str, ids: Iterable[int]) -> list[int]:
        """Those of an ancestor's events that it shares. The other ids are given out again here."""
        ends = self.shared[tag]
        return [event for event in ids if seq_of(event) <= ends.get(log_of(event), 0)]

    def sees(self, tag: str, kind: str, seq: int) -> bool:
        """Whether a control event with this envelope counts on this line."""
        if tag == self.tag or kind in _OF_THE_STORE:
            return True
        return tag in self.shared and (
            seq <= self.shared[tag][CONTROL]
            or kind == events.UnlearnExtended.kind
            or (tag == NO_SCOPE and kind in _OF_ERASURE)
        )

    def event_in(self, row: Row) -> events.Event | None:
        """A control row's event as it counts on this line, if it does and is not erased."""
        event = events.to_event(row) if self.sees(row.scope, row.kind, row.seq) else None
        if event is None or row.scope not in self.shared:
            return event
        if isinstance(event, events.CheckpointMade) and not self.covers(row.scope, by_number(event.position)):
            return None
        cited = ((name, getattr(event, name)) for name in event.references)
        return replace(event, **{name: self.inherited(row.scope, ids) for name, ids in cited if ids})  # type: ignore[type-var]

    def covers(self, tag: str, seqs: Mapping[int, int]) -> bool:
        """Whether an ancestor's position lies within what the two share."""
        return all(seq <= self.shared[tag].get(number, 0) for number, seq in seqs.items())


MAIN = Line(0, "main")
