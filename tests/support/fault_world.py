"""Real engines on one disk in memory, and a record of what they were promised.

Every episode's text has a marker of its own. One that is derived quotes its source's marker too, and what
the reader finds in one quotes the markers of the turns before it.
"""

import copy
import itertools
from concurrent.futures import Future
from dataclasses import dataclass, field

from clocks import START
from fault_writer import SCOPES, Writer
from memory_storage import Disk
from raw_logs import holding

from mnemolog.actors.config import Config
from mnemolog.eventlog import events
from mnemolog.workers.extraction.base import Change, Extraction, Statement


class InlineExecutor:
    """Stands in for the compactor's thread, whose timing no seed could decide."""

    def __init__(self, *args, **kwargs):
        pass

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future

    def shutdown(self):
        pass


class QuotingReader:
    """Stands in for the model. Each turn states a new home, so the consolidator has verdicts to give."""

    name = "quoting"

    def wants(self, speaker):
        return True

    def read(self, turns):
        homes = (" after ".join(one.text for one in (turn.utterance, *turn.context)) for turn in turns)
        stated = (
            Statement("user", "lives_in", one, attribute="lives_in", change=Change.New) for one in homes
        )
        return [Extraction(statements=(one,)) for one in stated]


@dataclass(eq=False)
class Branch:
    name: str
    parent: "Branch | None"  # None is the main line
    checkpoint: bool  # whether it starts from one
    shared: "set[Note] | None" = None  # what its parent had acknowledged before the first try at making it
    may_share: "set[Note] | None" = None  # once it is acknowledged, all that its parent may have had by then
    drop_tried: "set[Note] | None" = None  # the notes that had been acknowledged at the first try
    dropped: bool = False
    read: set[int] = field(default_factory=set)  # the episodes that a worker has taken up there

    @property
    def ancestry(self):
        return [self, *(self.parent.ancestry if self.parent else [])]


@dataclass(eq=False)
class Note:
    marker: str
    scope: str
    parent: "Note | None"
    branch: Branch | None = None
    id: int | None = None  # once acknowledged
    maybe_stored: int = 0  # the calls that did not end in a refusal
    maybe_unlearned: int = 0
    unlearned: bool = False
    maybe_what_if: set[Branch] = field(default_factory=set)
    what_if: set[Branch] = field(default_factory=set)  # where an unlearn of it was acknowledged
    maybe_held: bool = False
    holds: set[int] = field(default_factory=set)  # acknowledged, and no release was tried
    purge_tried: int | None = None  # the tick at which the first purge started
    purge_began: int | None = None  # the tick at which a purge that finished had started

    @property
    def text(self):
        return f"{self.marker} from {self.parent.marker}" if self.parent else self.marker

    @property
    def line(self):
        return [self, *(self.parent.line if self.parent else [])]

    def may_be_hidden(self, branch):
        doubts = set(branch.ancestry if branch else ())
        return any(source.maybe_unlearned or source.maybe_what_if & doubts for source in self.line)


class World:
    def __init__(self, compact_after, with_workers=False):
        self.config = Config(
            encoder="lexical",
            partitions=1,
            compact_after_segments=compact_after,
            clock=lambda: START,
            extractor="reader" if with_workers else "auto",
        )
        self.branches = []
        self.disk = Disk()
        self.notes = []
        self.authors = {}  # the attempt that last wrote each file's bytes, and the tick
        self.ticks = itertools.count()
        self.lost = set()  # at the end, the notes that a purge has started to remove
        self.exported = None  # what the latest ledger promises
        self._writers = []
        self.witness = self.writer()  # meets no faults
        self.witness.read(SCOPES[0])

    def writer(self, on_step=None):
        self._writers.append(Writer(self, on_step))
        return self._writers[-1]

    def backed_up(self):
        """A world on a snapshot of the volume."""
        backup = copy.copy(self)
        backup.disk, backup._writers = Disk(), []
        backup.disk.files.update(self.disk.files)
        backup.branches = self.live_branches
        backup.notes = [note for line in (None, *backup.branches) for note in self.own(line) if note.id]
        return backup

    def note(self, scope=SCOPES[0], parent=None, branch=None):
        self.notes.append(
            Note(f"<marker-{len(self.notes)}>", parent.scope if parent else scope, parent, branch)
        )
        return self.notes[-1]

    def branch(self, parent, checkpoint):
        self.branches.append(Branch(f"branch {len(self.branches)}", parent, checkpoint))
        return self.branches[-1]

    @property
    def live_branches(self):
        return [one for one in self.branches if one.may_share is not None and one.drop_tried is None]

    def own(self, branch):
        return [note for note in self.notes if note.branch is branch]

    def acknowledged(self, branch):
        """The notes that a line is known to have, in a fixed order."""
        shared = branch.shared if branch else ()
        return [note for note in self.notes if note in shared or (note.branch is branch and note.id)]

    def possible(self, branch):
        return {*(branch.may_share if branch else ()), *(one for one in self.own(branch) if one.maybe_stored)}

    @property
    def purged(self):
        return [note for note in self.notes if note.purge_began is not None]

    def check_residue(self, note):
        """A late writer can put a copy back after the sweep. It must remove it, unless it meets a fault."""
        for name in holding(self.disk.files, note.marker):
            author, tick = self.authors[self.disk.files[name]]
            assert tick > note.purge_began, f"the purge of {note.marker} missed {name}"
            assert author.running or author.faulted, f"{note.marker} was put back in {name}"

    def check_holds(self, survivor):
        """In the control log's order, no purge starts that takes a held note, or one derived from it."""
        stored, standing, lost = [note for note in self.notes if note.id is not None], {}, self.lost
        by_audit = {audit.id: note for note in stored if (audit := survivor.audit(note))}
        by_name, made = {one.name: one for one in self.branches}, {}
        for row in survivor.control_rows():
            match event := events.to_event(row):
                case events.HoldPlaced():  # its reason is the note's place in the list
                    standing[row.id] = self.notes[int(event.reason)]
                case events.RuleReleased():
                    del standing[event.rule]
                case events.PurgeStarted() if event.audit_id in by_audit:
                    going = {note for note in stored if by_audit[event.audit_id] in note.line} - lost
                    held = [one.marker for one in going if not set(one.line).isdisjoint(standing.values())]
                    assert held == [], "purged under a hold"
                    lost |= going
                case events.BranchMade():
                    made[row.id] = by_name[event.name]
                case events.BranchDropped():
                    going = set(self.own(made[event.branch])) - lost
                    known = going & made[event.branch].drop_tried
                    assert all(set(one.line).isdisjoint(standing.values()) for one in known), (
                        "dropped under a hold"
                    )
                    lost |= going
        for note in stored:
            assert note.holds <= standing.keys(), f"a hold on {note.marker} was acknowledged, and is lost"
            if note.holds and note not in lost:
                assert holding(self.disk.files, note.marker), f"{note.marker} is held, and its bytes are gone"

    def check_workers(self, survivor, branch):
        """Once they are idle, the state is that of a twin which was told only what survives."""
        twin = World(self.config.compact_after_segments, with_workers=True).witness
        for scope in SCOPES:
            db, other, ids = survivor.memory(scope, branch), twin.memory(scope), {}
            for one in sorted(db.between(START, START), key=lambda one: one.id):
                sources = [ids[source] for source in one.derived_from]
                ids[one.id] = other.observe(one.text, source=one.provenance.source, derived_from=sources)
            for writer, line in (survivor, branch), (twin, None):
                while writer.work((scope, line)):
                    pass
            assert db.state_digest() == other.state_digest(), f"{scope} differs from its twin"
        twin.close()

    def check_end(self):
        """Check what every live handle sees; then cut the power, and check a new one."""
        for writer in self._writers:
            writer.on_step = None
            for scope, branch in itertools.product(SCOPES, writer.open_lines):
                writer.attempt(Writer.read, scope, branch)
            writer.close()
        for note in self.notes:  # a purge can finish, and its caller never hear of it
            if note.purge_began is None and (audit := self.witness.audit(note)) and audit.status == "purged":
                note.purge_began = note.purge_tried
        self.witness.close()
        for note in self.purged:
            self.check_residue(note)
        self.disk.lose_power()
        survivor = self.writer()
        for scope, branch in itertools.product(SCOPES, [None, *self.live_branches]):
            survivor.read(scope, branch)
        for note in self.purged:
            if holding(self.disk.files, note.marker):
                survivor.purge(note)
                assert holding(self.disk.files, note.marker) == []
        self.check_holds(survivor)
        db = survivor.memory(SCOPES[0])
        if any(one.drop_tried is not None for one in self.branches):
            listed = {one.name for one in db.history.branches()}
            assert [one.name for one in self.branches if one.dropped and one.name in listed] == [], (
                "it is back"
            )
            db.compact()  # which deletes what a dead writer has left of one
        assert db.verify().problems == []
        for branch in [None, *self.live_branches] if self.config.extractor == "reader" else ():
            self.check_workers(survivor, branch)
        survivor.close()
