"""A process in `fault_world`: the calls that a schedule makes, and what each answer promises."""

import contextlib
from dataclasses import dataclass

from clocks import START
from memory_storage import Crash, Failure, MemoryStorage

from mnemolog import Memory, UnlearnTarget
from mnemolog.actors.background.loop import _Record
from mnemolog.actors.requests.calls import raising
from mnemolog.client.connection import Connection
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import compaction
from mnemolog.eventlog.errors import (
    ClosedError,
    CommitUnknownError,
    HeldError,
    InvalidInputError,
    IoError,
    NotFoundError,
)
from mnemolog.eventlog.rows import CONTROL

SCOPES = ("ana", "tom")


@dataclass
class Exported:
    """What had been acknowledged when the export of a ledger began."""

    unlearned: set  # of notes
    holds: set[int]


@dataclass(eq=False)
class Attempt:
    """One call of a writer's."""

    running: bool = True
    faulted: bool = False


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
            # A fact that was read in the branch is its own, even if the episode is shared.
            notes = [*world.own(branch), *(one for one in world.notes if one.id in branch.read)]
            assert any(one.maybe_held for note in notes for one in note.line), "refused for no hold"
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
            return self._work(client, place[1])

    def _work(self, client, branch):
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
                if branch:
                    branch.read.update(items)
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
