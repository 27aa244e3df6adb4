"""Real engines on one disk in memory, and a record of what they were promised.

Every episode's text has a marker of its own. One that is derived quotes its source's marker too.
"""

import contextlib
import copy
import itertools
from concurrent.futures import Future
from dataclasses import dataclass, field

from clocks import START
from memory_storage import Crash, Disk, MemoryStorage
from raw_logs import holding

from mnemolog import Memory, UnlearnTarget
from mnemolog.actors.config import Config
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import compaction, events
from mnemolog.eventlog.errors import CommitUnknownError, HeldError, IoError, NotFoundError
from mnemolog.eventlog.rows import CONTROL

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


@dataclass(eq=False)
class Note:
    marker: str
    scope: str
    parent: "Note | None"
    id: int | None = None  # once acknowledged
    maybe_stored: int = 0  # the calls that did not end in a refusal
    maybe_unlearned: int = 0
    unlearned: bool = False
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
    def __init__(self, compact_after):
        self.config = Config(
            encoder="lexical", partitions=1, compact_after_segments=compact_after, clock=lambda: START
        )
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
        backup.notes = [note for note in self.notes if note.id is not None]
        return backup

    def note(self, scope=SCOPES[0], parent=None):
        self.notes.append(Note(f"<marker-{len(self.notes)}>", parent.scope if parent else scope, parent))
        return self.notes[-1]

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
        for note in stored:
            assert note.holds <= standing.keys(), f"a hold on {note.marker} was acknowledged, and is lost"
            if note.holds and note not in lost:
                assert holding(self.disk.files, note.marker), f"{note.marker} is held, and its bytes are gone"

    def check_end(self):
        """Check what every live handle sees; then cut the power, and check a new one."""
        for writer in self._writers:
            writer.on_step = None
            for scope in SCOPES if writer.is_open else ():
                writer.read(scope)
            writer.close()
        for note in self.notes:  # a purge can finish, and its caller never hear of it
            if note.purge_began is None and (audit := self.witness.audit(note)) and audit.status == "purged":
                note.purge_began = note.purge_tried
        self.witness.close()
        for note in self.purged:
            self.check_residue(note)
        self.disk.lose_power()
        survivor = self.writer()
        for scope in SCOPES:
            survivor.read(scope)
        for note in self.purged:
            if holding(self.disk.files, note.marker):
                survivor.purge(note)
                assert holding(self.disk.files, note.marker) == []
        self.check_holds(survivor)
        assert survivor.memory(SCOPES[0]).verify().problems == []
        survivor.close()


class Writer:
    """A process. After a crash, its next call starts it again."""

    def __init__(self, world, on_step):
        self.on_step = on_step
        self._world = world
        self._connection = None
        self._attempt = Attempt(running=False)

    @property
    def is_open(self):
        return self._connection is not None

    def memory(self, scope):
        if self._connection is None:
            storage = MemoryStorage(self._world.disk, self._step, self._wrote)
            self._connection = Connection.open(storage, self._world.config, "open_or_create")
            for loop in self._connection.runtime.background.loops:
                loop.stop()  # their threads are outside the schedule
            self._connection.runtime.purge_eviction.stop()
        return Memory(ScopeClient(self._connection, scope), owns_connection=False)

    def close(self):
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def attempt(self, action, *arguments):
        """Whether the action was acknowledged. Any error but an injected one fails the test."""
        self._attempt = attempt = Attempt()
        try:
            action(self, *arguments)
        except Crash:
            self.close()
        except (IoError, CommitUnknownError):
            assert attempt.faulted
        else:
            return True
        finally:
            attempt.running = False
        return False

    def observe(self, note):
        note.maybe_stored += 1
        try:
            stored = self.memory(note.scope).observe(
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
            assert any(source.maybe_unlearned for source in note.line[1:])
            return
        assert note.id in (None, stored), f"{note.marker} was given two ids"
        note.id = stored

    def unlearn(self, note):
        if self.audit(note) is None:
            note.maybe_unlearned += 1
            try:
                self.memory(note.scope).unlearn(UnlearnTarget.source(note.marker), "asked")
            except IoError:
                note.maybe_unlearned -= 1
                raise
            note.unlearned = True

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
        target = UnlearnTarget.episode(note.id) if place % 2 else UnlearnTarget.pattern(f"^.marker-{place}>")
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

    def read(self, scope):
        notes = [note for note in self._world.notes if note.scope == scope]
        acknowledged = [note for note in notes if note.id is not None]
        unlearned = [note for note in notes if any(source.unlearned for source in note.line)]
        episodes = self.memory(scope).between(START, START)
        found = {episode.text: episode.id for episode in episodes}
        assert len(found) == len(episodes), "a write was doubled"
        for note in acknowledged:
            if not any(source.maybe_unlearned for source in note.line):
                assert found.get(note.text) == note.id, f"{note.marker} was acknowledged, and is lost"
        assert [note.marker for note in unlearned if note.text in found] == [], "unlearned, and back"
        assert set(found) <= {note.text for note in self._world.notes if note.maybe_stored}

    def audit(self, note):
        # A purge erases the target, but each audit record lists what it selected, and then its offspring.
        self.memory(note.scope)
        audits = self._connection.runtime.control_log.current().audits.values()
        return next((audit for audit in audits if note.id in audit.selected[:1]), None)

    def _step(self, step, name):
        try:
            if self.on_step:
                self.on_step(step, name)
        except BaseException:
            self._attempt.faulted = True
            raise

    def _wrote(self, data):
        self._world.authors[data] = self._attempt, next(self._world.ticks)
