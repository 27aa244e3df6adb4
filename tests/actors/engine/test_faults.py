"""Storage crashes, fails, stalls or loses its reply, and every promise still holds.

MNEMOLOG_FAULT_SCHEDULES sets how many seeded schedules run; MNEMOLOG_FAULT_SEED, the first seed.
"""

import itertools
import os
import random
from functools import lru_cache, partial

import pytest
from clocks import START
from fault_world import InlineExecutor, QuotingReader, World
from fault_writer import SCOPES, Writer
from memory_storage import Crash, Failure, once, remove_folder
from raw_logs import holding
from scheduler import Scheduler

from mnemolog.actors.background import reading
from mnemolog.actors.engine import compactor
from mnemolog.eventlog import backends, log, manifests, packs, segments, survey

FIRST_SEED = int(os.environ.get("MNEMOLOG_FAULT_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MNEMOLOG_FAULT_SCHEDULES", "150")))
SEEDS_TO_A_TEST = 50
SEEDS_TO_A_DISASTER = 10
TURNS = 7
NEVER = 1000


@pytest.fixture(autouse=True)
def _compact_inline(monkeypatch, caplog):
    monkeypatch.setattr(compactor, "ThreadPoolExecutor", InlineExecutor)
    monkeypatch.setattr(backends, "remove_folder", remove_folder)
    monkeypatch.setattr(
        reading, "reader_of", lambda config, *_: QuotingReader() if config.extractor == "reader" else None
    )
    yield
    # The compactor logs its errors instead of raising them. Only injected ones may occur,
    # and the loss of a branch's files to its drop.
    messages = (record.getMessage() for record in caplog.get_records("call"))
    errors = {one.rpartition("error=")[2] for one in messages if "log/branches/" not in one}
    assert errors <= {"IoError", "CommitUnknownError"}


@pytest.fixture(autouse=True)
def _decode_each_file_once(monkeypatch):
    """Every writer and every check reads the same few files again. Equal bytes give equal rows."""
    table, rows = lru_cache(256)(segments.segment_table), lru_cache(256)(segments.decode_segment)
    for module in log, segments, survey:
        monkeypatch.setattr(module, "segment_table", table)
    monkeypatch.setattr(log, "decode_segment", lambda *arguments: list(rows(*arguments)))
    for module, name in (packs, "_decode_footer"), (manifests, "_decode"), (manifests, "manifest_number"):
        monkeypatch.setattr(module, name, lru_cache(256)(getattr(module, name)))
    decode, decoded = packs._decode_groups, lru_cache(256)(lambda *key: [])

    def groups(data, pack, indices, metadata):
        if not (found := decoded(data, pack, *indices)):
            found.append(decode(data, pack, indices, metadata))
        return found[0]

    monkeypatch.setattr(packs, "_decode_groups", groups)


class Schedule:
    """Two writers take random turns, and a third compacts. The seed adds holds, branches and workers."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.with_holds, self.with_branches, self.with_workers = seed % 3 == 0, seed % 7 < 3, seed % 4 == 2
        self.world = World(self.rng.choice([2, 3, 5]), self.with_workers)
        self.scheduler = Scheduler(self.rng)
        self.fault_rate = self.rng.choice([0, 0.004, 0.015])
        self.switch_rate = self.rng.choice([0.02, 0.2])
        self.claimed = []  # each note has one unlearn, so that one purge covers its name
        self.trace = []

    def run(self):
        self.scheduler.run(self._processes())
        self.world.check_end()
        return self.trace

    def _processes(self):
        processes = {name: partial(self._live, name) for name in ("one", "two", "compactor")}
        return processes | ({"worker": self._work} if self.with_workers else {})

    def _work(self):
        writer = self.world.writer(partial(self._on_step, "worker"))
        for _ in range(TURNS):
            self.scheduler.pause("worker", self._after_steps(150))
            if stored := [note for note in self.world.notes if note.id is not None]:
                note = self.rng.choice(stored[-3:])
                writer.attempt(Writer.work, (note.scope, note.branch or self._line()))

    def _live(self, name):
        writer = self.world.writer(partial(self._on_step, name))
        for _ in range(TURNS + 2 * self.with_branches):
            if name == "compactor":
                self.scheduler.pause(name, self._after_steps(60))
                writer.attempt(Writer.compact, self.rng.choice([0, 1, 1]))
                continue
            for action, *arguments in self._next_actions():
                # Some callers give up, and leave it open whether their call took effect.
                any(writer.attempt(action, *arguments) for _ in range(self.rng.choice([1, 4])))

    def _line(self):
        return self.rng.choice([None, *self.world.live_branches[-2:]])

    def _branch_actions(self):
        world, rng = self.world, self.rng
        branch, roll = self._line(), rng.random()
        if branch and roll < 0.3 and (notes := world.acknowledged(branch)):
            return [(Writer.what_if, rng.choice(notes), branch)]
        if branch and roll < 0.65:
            return [(Writer.drop_branch, branch)]
        return [(Writer.make_branch, world.branch(branch, checkpoint=rng.random() < 0.5))]

    def _may_hold(self, note):
        return True

    def _next_actions(self):
        world, rng = self.world, self.rng
        if self.with_branches and world.notes and rng.random() < (0.2 if world.live_branches else 0.6):
            return self._branch_actions()
        stored = [note for note in world.notes if note.id is not None]
        free = [note for note in stored if note not in self.claimed]
        if self.with_holds and stored and rng.random() < 0.3:
            note = rng.choice(self.claimed[-2:] or stored)
            if held := [one for one in stored if one.holds and rng.random() < 0.5]:
                return [(Writer.release, held[0]), (Writer.purge, note)]
            if self._may_hold(held := rng.choice([note, note.line[-1], stored[-1]])):
                return [(Writer.hold, held), (Writer.purge, note)]
        roll, branch = rng.random(), self._line()
        if roll < 0.2 and free:
            self.claimed.append(note := rng.choice(free[-3:]))
            return [(Writer.unlearn, note), (Writer.purge, note)][: rng.choice([1, 2, 2, 2])]
        if roll < 0.25 and self.claimed:
            return [(Writer.purge, rng.choice(self.claimed))]
        if roll < 0.4 and world.notes:
            return [(Writer.observe, rng.choice(world.notes[-3:]))]  # perhaps under way elsewhere
        if roll < 0.5:
            return [(Writer.read, rng.choice(SCOPES), branch)]
        known = world.acknowledged(branch)
        parent = rng.choice(known[-3:]) if known and roll < 0.7 else None
        return [(Writer.observe, world.note(rng.choice(SCOPES), parent, branch))]

    def _on_step(self, name, step, path):
        self.trace.append((name, step, path.partition(".")[0]))
        weight = 1 if step in ("read", "list") else 3
        roll = self.rng.random()
        if roll < 0.006 * weight:
            self.scheduler.pause(name, self.rng.choice([self._after_compaction, self._after_purge])())
        elif roll < self.switch_rate * weight:
            self.scheduler.pause(name)
        if self.rng.random() < self.fault_rate * weight:
            raise self.rng.choice([Crash, Failure, Failure])

    def _after_steps(self, most):
        end = len(self.trace) + self.rng.randrange(most)
        return lambda: len(self.trace) >= end

    def _after_compaction(self):
        tail = {name for name in self.world.disk.files if name.startswith("log/p0001/0")}
        later = self._after_steps(150)
        return lambda: later() and not tail <= self.world.disk.files.keys()

    def _after_purge(self):
        before = len(self.world.purged)
        return lambda: len(self.world.purged) > before


class Disaster(Schedule):
    """Meanwhile an operator takes a backup and writes ledgers. In the end only those are left."""

    def __init__(self, seed, ledger):
        super().__init__(seed)
        self.ledger, self.backup = ledger, None

    def run(self):
        super().run()
        if self.world.exported is None or self.rng.random() < 0.5:
            last = self.world.writer()
            last.export_erasures(self.ledger)
            last.close()
        self._clean_under_faults()
        self._check_backup()
        self.ledger.unlink()

    def _processes(self):
        return {**super()._processes(), "operator": self._operate}

    def _may_hold(self, note):
        return note.branch is None  # a ledger carries no hold on what only a branch has

    def _operate(self):
        writer = self.world.writer(partial(self._on_step, "operator"))
        self.scheduler.pause("operator", self._after_steps(600))
        self.backup = self.world.backed_up()
        for _ in range(2):
            self.scheduler.pause("operator", self._after_steps(400))
            writer.attempt(Writer.export_erasures, self.ledger)

    def _clean_under_faults(self):
        steps, strikes = itertools.count(), self.rng.sample(range(600), 3)

        def on_step(step, name):
            if next(steps) in strikes:
                raise self.rng.choice([Crash, Failure])

        reader, writer = self.backup.writer(), self.backup.writer(on_step)
        # The snapshot may have caught a late writer's copy, which only that purge would sweep again.
        for audit in reader.memory(SCOPES[0]).admin.unlearns():
            if audit.status == "purged":
                reader.memory(SCOPES[0]).purge(audit.audit_id)
        reader.close()
        assert any(writer.attempt(Writer.apply_erasures, self.ledger) for _ in range(len(strikes) + 1))
        writer.close()
        self.backup.disk.lose_power()

    def _check_backup(self):
        exported, files, survivor = self.world.exported, self.backup.disk.files, self.backup.writer()
        places = itertools.product(SCOPES, [None, *self.backup.branches])
        found = {one.text for place in places for one in survivor.memory(*place).between(START, START)}
        erased = [note for note in self.backup.notes if not exported.unlearned.isdisjoint(note.line)]
        assert [note.marker for note in erased if note.text in found] == [], "in the ledger, and visible"
        for note in self.backup.notes:
            if not note.may_be_hidden(note.branch):
                assert note.text in found, f"{note.marker} was not unlearned, and is lost"
            if note.holds & exported.holds and note not in self.world.lost:
                assert holding(files, note.marker), f"{note.marker} is held, and its bytes are gone"
        db = survivor.memory(SCOPES[0])
        if holds := db.privacy.rules():
            for hold in holds:
                db.privacy.release(hold.id)
            db.apply_erasures(self.ledger)
        assert [note.marker for note in exported.unlearned if holding(files, note.marker)] == []
        if self.with_branches:
            db.compact()  # the snapshot may have caught a drop
        assert db.verify().problems == []
        survivor.close()


def run_each(seeds, schedule):
    for seed in seeds:
        try:
            schedule(seed).run()
        except BaseException as error:
            error.add_note(f"repeat with MNEMOLOG_FAULT_SEED={seed} MNEMOLOG_FAULT_SCHEDULES=1")
            raise


@pytest.mark.parametrize("first", SEEDS[::SEEDS_TO_A_TEST])
def test_seeded_schedules(first):
    run_each(range(first, min(first + SEEDS_TO_A_TEST, SEEDS.stop)), Schedule)


def test_seeded_disasters(tmp_path):
    run_each(SEEDS[::SEEDS_TO_A_DISASTER], partial(Disaster, ledger=tmp_path / "erasures.json"))


def test_a_seed_decides_the_whole_schedule():
    assert Schedule(1).run() == Schedule(1).run() != Schedule(2).run()


class Scene:
    """A pack and a tail that both hold a secret. The victim is about to act, and the rival is idle."""

    def __init__(self):
        self.world = world = World(compact_after=NEVER)
        self.victim, self.rival = world.writer(), world.witness
        self.secret = world.note()
        self.rival.observe(self.secret)
        self.rival.compact()
        self.rival.observe(world.note(parent=self.secret))
        self.victim.observe(world.note())

    def commit(self):
        return Writer.observe, self.world.note()

    def derived_commit(self):
        return Writer.observe, self.world.note(parent=self.secret)

    def unlearn(self):
        return Writer.unlearn, self.secret

    def hold(self):
        self.rival.unlearn(self.secret)
        return Writer.hold, self.secret

    def release(self):
        self.rival.hold(self.secret)
        return Writer.release, self.secret

    def compaction(self):
        return Writer.compact, 1

    def purge(self):
        self.rival.unlearn(self.secret)
        return Writer.purge, self.secret

    def crashes(self):
        raise Crash

    def fails(self):
        raise Failure

    def stalls_across_compactions(self):
        for _ in range(3):  # enough to free a manifest's number as well as segments' names
            self.rival.observe(self.world.note())
            self.rival.compact()

    def stalls_across_a_purge(self):
        self.rival.unlearn(self.secret)
        self.rival.purge(self.secret)

    def stalls_across_a_hold(self):
        self.rival.hold(self.secret)


FAULTS = [Scene.crashes, Scene.fails, Scene.stalls_across_compactions, Scene.stalls_across_a_purge]
CASES = [
    pytest.param(action, fault, id=f"{action.__name__} {fault.__name__}")
    for action in (
        *(Scene.commit, Scene.derived_commit, Scene.unlearn, Scene.compaction, Scene.purge),
        *(Scene.hold, Scene.release),
    )
    for fault in FAULTS
    # A second unlearn of the same name is a record of its own, which needs its own purge.
    if (action, fault) != (Scene.unlearn, Scene.stalls_across_a_purge)
]


def strike_at(step_number, action, fault):
    """Returns the steps that the action took."""
    scene, steps = Scene(), []

    def on_step(step, _):
        steps.append(step)
        if len(steps) - 1 == step_number:
            fault(scene)

    call = action(scene)
    scene.victim.on_step = on_step
    acknowledged = scene.victim.attempt(*call)
    scene.victim.on_step = None
    scene.rival.read(SCOPES[0])
    assert acknowledged or scene.victim.attempt(*call)
    scene.world.check_end()
    return steps


@pytest.mark.parametrize(("action", "fault"), CASES)
def test_a_fault_at_each_step(action, fault):
    steps = strike_at(None, action, fault)
    assert {"write", "link", "reply"} <= set(steps)
    for number, step in enumerate(steps):
        # A purge looks at the logs many times over. Each of the faults takes a share of those steps.
        if action is Scene.purge and step in ("read", "list") and number % len(FAULTS) != FAULTS.index(fault):
            continue
        assert len(strike_at(number, action, fault)) > number


def test_a_hold_at_each_step_of_a_purge_stops_it_or_comes_too_late():
    steps = strike_at(None, Scene.purge, None)
    started = steps.index("link")
    for number in range(started + 3):
        strike_at(number, Scene.purge, Scene.stalls_across_a_hold)


def test_a_purge_acts_on_no_other_purges_start_that_a_power_cut_can_take_back():
    scene = Scene()
    scene.rival.observe(other := scene.world.note())
    scene.rival.unlearn(scene.secret)
    scene.rival.unlearn(other)

    def start_the_other_and_crash():
        crashing = scene.world.writer(once("reply", "log/control/0", Crash))
        assert not crashing.attempt(Writer.purge, other)
        scene.victim.on_step = once("write", "log/control/", Crash)  # its own last commit would sync the log

    scene.victim.on_step = once("read", "log/p0001/0", start_the_other_and_crash)
    assert not scene.victim.attempt(Writer.purge, scene.secret)
    scene.world.check_end()


def test_a_write_retried_after_its_own_purge_leaves_no_copy():
    scene = Scene()
    note = scene.world.note()

    def purge_it():
        scene.rival.observe(note)
        scene.rival.unlearn(note)
        scene.rival.purge(note)

    scene.victim.on_step = once("reply", ".parquet", purge_it, Failure)
    assert scene.victim.attempt(Writer.observe, note)
    assert holding(scene.world.disk.files, note.marker) == []
    scene.world.check_end()
