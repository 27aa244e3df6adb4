"""Real engines on one disk in memory, and a record of what they were promised.

Every episode's text has a marker of its own. One that is derived quotes its source's marker too, and what
the reader finds in one quotes the markers of the turns before it.
"""

import contextlib
import copy
import itertools
from concurrent.futures import Future
from dataclasses import dataclass, field

from clocks import START
from memory_storage import Crash, Disk, Failure, MemoryStorage
from raw_logs import holding

from mnemolog import Memory, UnlearnTarget
from mnemolog.actors.background.loop import _Record
from mnemolog.actors.config import Config
from mnemolog.actors.requests.calls import raising
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import compaction, events
from mnemolog.eventlog.errors import (
    ClosedError,
    CommitUnknownError,
    HeldError,
    InvalidInputError,
    IoError,
    NotFoundError,
)
from mnemolog.eventlog.rows import CONTROL
from mnemolog.workers.extraction.base import Change, Extraction, Statement

SCOPES = ("ana", "tom")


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


@dataclass
class Exported:
    """What had been acknowledged when the export of a ledger began."""

    unlearned: set[Note]
    holds: set[int]


@dataclass(eq=False)
class Attempt:
    """One call of a writer's."""

    running: bool = True
    faulted: bool = False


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


class Writer:
    """A process. After a crash, its next call starts it again."""

    def __init__(self, world, on_step):
        self.on_step = on_step
        self._world = world
        self._connection = None
        self._branches = {}
        self._attempt = Attempt(running=False)

    @property
    def open_lines(self):
        return [] if self._connection is None else [None, *self._branches]

    def memory(self, scope, branch=None):
        if self._connection is None:
            storage = MemoryStorage(self._world.disk, self._step, self._wrote)
            self._connection = Connection.open(storage, self._world.config, "open_or_create")
            _stop_threads(self._connection)
        db = Memory(ScopeClient(self._connection, scope), owns_connection=False)
        if branch is None:
            return db
        if branch not in self._branches:
            try:
                self._branches[branch] = db.branch(branch.name, create=False)
            except NotFoundError:
                raise ClosedError(f"{branch.name} was dropped") from None
            _stop_threads(self._branches[branch]._client.connection)
        return self._branches[branch].scope(scope)

    def close(self):
        for db in self._branches.values():
            with contextlib.suppress(Crash):  # it looks at the storage a last time
                db.close(wait=False)
        if self._connection is not None:
            self._connection.close()
        self._connection, self._branches = None, {}

    def attempt(self, action, *arguments):
        """Whether the action was acknowledged. Any error but an injected one fails the test."""
        self._attempt = attempt = Attempt()
        try:
            action(self, *arguments)
        except Crash:
            self.close()
        except (IoError, CommitUnknownError):
            assert attempt.faulted
        except ClosedError as error:
            tried = (one.name for one in self._world.branches if one.drop_tried is not None)
            if not any(name in str(error) for name in tried):
                raise
            return True
        else:
            return True
        finally:
            attempt.running = False
        return False

    def observe(self, note):
        note.maybe_stored += 1
        try:
            stored = self.memory(note.scope, note.branch).observe(
                note.text,
                source=note.marker,
                derived_from=[note.parent.id] if note.parent else None,
                idempotency_key=note.marker,
            )
        except IoError:
            note.maybe_stored -= 1  # this error promises that nothing was stored
            raise
        except NotFoundError:
            note.maybe_stored -= 1
            assert note.parent.may_be_hidden(note.branch)
            return
        assert note.id in (None, stored), f"{note.marker} was given two ids"
        note.id = stored

    def unlearn(self, note):
        if self.audit(note) is None:
            note.maybe_unlearned += 1
            try:
                self.memory(note.scope).unlearn(UnlearnTarget.source(note.marker), self._reason(note))
            except IoError:
                note.maybe_unlearned -= 1
                raise
            note.unlearned = True

    def what_if(self, note, branch):
        note.maybe_what_if.add(branch)
        self.memory(note.scope, branch).unlearn(UnlearnTarget.source(note.marker), "what if")
        note.what_if.add(branch)

    def make_branch(self, branch):
        world, parent = self._world, self.memory(SCOPES[0], branch.parent)
        if branch.shared is None:
            branch.shared = set(world.acknowledged(branch.parent))
        if branch.checkpoint and branch.name not in [one.name for one in parent.history.checkpoints()]:
            parent.checkpoint(branch.name)
        parent.branch(branch.name, at=branch.name if branch.checkpoint else None).close(wait=False)
        branch.may_share = world.possible(branch.parent)

    def drop_branch(self, branch):
        world, tried = self._world, branch.drop_tried is not None
        if not tried:
            branch.drop_tried = {note for note in world.notes if note.id}
        try:
            self.memory(SCOPES[0]).history.drop_branch(branch.name)
        except NotFoundError:
            assert tried
            return
        except HeldError:
            assert any(one.maybe_held for note in world.own(branch) for one in note.line), (
                "refused for no hold"
            )
        except InvalidInputError:
            assert any(one.parent is branch for one in world.branches)
        else:
            branch.dropped = True
            return
        if not tried:
            branch.drop_tried = None

    def work(self, place):
        """One turn of the reader's job and of the consolidator's. Returns whether there was any work."""
        client = self.memory(*place)._client
        with client.connection.control_log.unless_dropped():
            return self._work(client)

    def _work(self, client):
        engine, done = client.connection.runtime, False
        for job in (
            loop._job for loop in engine.background.loops if loop.name in ("reading", "consolidation")
        ):
            with engine.holding(client.scope_id) as scope:
                rows = job.pending(scope).nonzero()[0].tolist()
                revision, items = (
                    scope.revision,
                    {int(scope.episodes.ids[r]): job.item(scope, r) for r in rows},
                )
            if items:
                results = dict(zip(items, job.compute(list(items.values())), strict=True))
                with contextlib.suppress(Failure):  # others may act meanwhile
                    self._step("compute", job.name)
                raising(engine.record([(client.scope_id, _Record(job, revision, results))]))
                done = True
        return done

    def purge(self, note):
        began = next(self._world.ticks)
        if (audit := self.audit(note)) is not None:
            note.purge_tried = began if note.purge_tried is None else note.purge_tried
            try:
                self.memory(note.scope).purge(audit.id)
            except HeldError:
                held = (one for one in self._world.notes if one.maybe_held)
                assert any(one in note.line or note in one.line for one in held), "refused for no hold"
                return
            note.unlearned, note.purge_began = True, began
            self._world.check_residue(note)

    def hold(self, note):
        """By id or by a pattern, in turn. A target that spelled the marker out would count as residue."""
        note.maybe_held, place = True, self._world.notes.index(note)
        by_id = place % 2 and note.branch is None
        target = UnlearnTarget.episode(note.id) if by_id else UnlearnTarget.pattern(f"^.marker-{place}>")
        try:
            note.holds.add(self.memory(note.scope).privacy.hold(target, str(place), scopes=[note.scope]).id)
        except NotFoundError:
            assert any(source.purge_tried is not None for source in note.line)

    def release(self, note):
        if note.holds:
            note.holds.remove(hold_id := min(note.holds))
            self.memory(note.scope).privacy.release(hold_id)

    def export_erasures(self, path):
        notes = self._world.notes
        known = Exported({one for one in notes if one.unlearned}, {id for one in notes for id in one.holds})
        self.memory(SCOPES[0]).privacy.export_erasures(path)
        self._world.exported = known

    def apply_erasures(self, path):
        with contextlib.suppress(HeldError):  # raised once all the rest is applied
            self.memory(SCOPES[0]).apply_erasures(path)

    def control_rows(self):
        log = self._connection.store.log(CONTROL)
        log.refresh()
        return sorted(row for rows in log.rows() for row in rows)

    def compact(self, number=1):
        self.memory(SCOPES[0])
        log = self._connection.store.log(number)
        log.refresh()
        compaction.compact(log.view())

    def read(self, scope, branch=None):
        world = self._world
        acknowledged = [note for note in world.acknowledged(branch) if note.scope == scope]
        unlearned = [
            note for note in world.notes if any(one.unlearned or branch in one.what_if for one in note.line)
        ]
        episodes = self.memory(scope, branch).between(START, START)
        found = {episode.text: episode.id for episode in episodes}
        assert len(found) == len(episodes), "a write was doubled"
        for note in acknowledged:
            if not note.may_be_hidden(branch):
                assert found.get(note.text) == note.id, f"{note.marker} was acknowledged, and is lost"
        assert [note.marker for note in unlearned if note.text in found] == [], "unlearned, and back"
        assert set(found) <= {note.text for note in world.possible(branch)}, "from another line, or refused"

    def audit(self, note):
        self.memory(note.scope)
        audits = self._connection.runtime.control_log.current().audits.values()
        return next((audit for audit in audits if audit.event.reason == self._reason(note)), None)

    def _reason(self, note):
        """A purge erases the target, so this is how the note's audit record is found."""
        return str(self._world.notes.index(note))

    def _step(self, step, name):
        try:
            if self.on_step:
                self.on_step(step, name)
        except BaseException:
            self._attempt.faulted = True
            raise

    def _wrote(self, data):
        self._world.authors[data] = self._attempt, next(self._world.ticks)


def _stop_threads(connection):
    """They are outside the schedule."""
    for loop in connection.runtime.background.loops:
        loop.stop()
    connection.runtime.purge_eviction.stop()
