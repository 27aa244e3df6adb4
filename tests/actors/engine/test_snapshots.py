"""A snapshot gives the state that the log gives, is never needed, and keeps nothing that was purged."""

import errno
import shutil
import threading
from pathlib import Path

import pytest
import regex

from mnemolog import DeviceError, Memory, Query, UnlearnTarget
from mnemolog.actors.engine.snapshots import folders, images
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.projections import pages
from mnemolog.projections.hdc.numba_backend import NumbaKernels
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.gists import Gists

SECRET = "Zygomyx"
CUES = ["where does Ines live?", "parcel 7 at the harbour", Query(cue_text="parcel", metadata={"shelf": 3})]


def talk(start, end):
    for n in range(start, end):
        text = f"Parcel {n} waits at the harbour, by crane {n % 37}."
        if n % 100 == 0:
            text = f"Ines lives in {('Porto', 'Quito', 'Oslo')[n // 100 % 3]}. Otto likes figs."
        yield {
            "text": text,
            "speaker": ("Ana", "Tom")[n % 2],
            "session": f"s{n // 40}",
            "metadata": {"shelf": n % 5},
            "idempotency_key": f"k{n}",
        }


def answers(db):
    recalled = [[(m.episode_id, m.score) for m in db.recall(cue).matches] for cue in CUES]
    return db.state_digest(), recalled, db.query_knowledge("Ines", history=True), db.concepts()


def files(root, pattern="*"):
    return sorted(Path(root).glob(f"snapshots/*/{pattern}"))


def holding_the_secret(root):
    return [path for path in files(root) if SECRET.encode() in path.read_bytes()]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(images, "BLOCK_BYTES", 256 << 10)


@pytest.fixture
def folded(monkeypatch):
    """The rows that scopes fold from here on."""
    seen, apply = [], Scope.apply
    monkeypatch.setattr(
        Scope, "apply", lambda scope, new: (seen.extend(new.envelopes.ids), apply(scope, new))
    )
    return seen


@pytest.fixture
def reopen(open_local):
    return lambda **options: open_local(**{"snapshot_after_events": 500, "track_access": False, **options})


@pytest.fixture
def root(reopen, tmp_path):
    """A closed store with a snapshot, whose signatures are large enough to be mapped."""
    with reopen() as db:
        db.observe(f"{SECRET} lives in Lima.", source="leak")
        db.observe_many(talk(0, 1200))
    assert len(files(tmp_path / "store", "*.head")) == 1
    return tmp_path / "store"


def scope_of(db):
    client = db._client
    engine = client.connection.runtime
    with engine.partition(int(client.scope_id[:4])).reading() as scope_of:
        return scope_of(client.scope_id)


def test_every_kind_of_event_survives(tmp_path, open_local, folded):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", tmp_path / "store")
    options = {"scope": "ana", "encoder": None, "snapshot_after_events": 1, "auto_purge": False}
    with open_local(**options) as db:
        before = db.state_digest(), db.what_do_i_believe(), db.active_goals(), db.concepts(), db.stats()
    folded.clear()
    db = open_local(**options)
    assert (db.state_digest(), db.what_do_i_believe(), db.active_goals(), db.concepts(), db.stats()) == before
    assert not folded


def test_a_snapshot_and_the_tail_give_what_the_log_gives(root, reopen, folded):
    with reopen(snapshot_after_events=None) as db:
        ids = db.observe_many(talk(1150, 1400))  # the first 50 are retries
        db.supersede(ids[0], ids[-1])
        db.unlearn(UnlearnTarget.session("s3"), reason="asked")
        expected, events = answers(db), db.stats().events
    folded.clear()
    db = reopen()
    assert answers(db) == expected
    assert 200 <= len(folded) < events - 1200
    assert db.observe_many(talk(1150, 1400)) == ids
    assert db.replay().state_digest == expected[0]


def test_a_scope_goes_on_growing_over_its_mapped_pages(root, reopen):
    db = reopen()
    for start in range(1200, 4800, 900):  # past the room that its columns were given
        db.observe_many(talk(start, start + 900))
        db.flush()
    signatures = scope_of(db).gists.table.columns()["signatures"].values
    assert pages.private_bytes(signatures) < signatures.nbytes // 4
    assert scope_of(db).nbytes < scope_of(db).weight // 2
    live = answers(db)
    db.close()
    assert answers(reopen()) == answers(reopen(snapshot_after_events=None)) == live


def test_the_next_snapshot_shares_the_blocks_that_have_not_changed(root, reopen):
    first = {path: path.stat().st_mtime_ns for path in files(root, "*.block")}
    with reopen() as db:
        db.observe_many(talk(1200, 1300))
    second = {path: path.stat().st_mtime_ns for path in files(root, "*.block")}
    assert len(first.items() & second.items()) >= 4
    assert first.keys() - second.keys()
    assert len(files(root, "*.head")) == 1


def test_a_small_scope_gets_none(open_local, tmp_path):
    with open_local() as db:
        db.observe_many(talk(0, 300))
    assert not (tmp_path / "store" / "snapshots").exists()


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("pattern", ["*.head", "*.block"])
@pytest.mark.parametrize("harm", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:5000])])
def test_a_damaged_one_is_rebuilt(root, reopen, folded, pattern, harm):
    with reopen() as db:
        expected = db.state_digest()
    harm(max(files(root, pattern), key=lambda path: path.stat().st_size))
    for from_the_log in (True, False):
        folded.clear()
        with reopen() as db:
            assert (db.state_digest(), bool(folded)) == (expected, from_the_log)


def test_one_of_another_release_is_not_read(root, reopen, folded, monkeypatch):
    monkeypatch.setattr(images, "release", lambda: "next")
    assert reopen().stats().events == len(folded)


def test_the_tokeniser_s_unicode_tables_are_part_of_the_release(monkeypatch):
    before = images.release.__wrapped__()
    monkeypatch.setattr(regex, "__version__", "next")
    assert images.release.__wrapped__() != before


def test_one_of_another_history_is_not_read(root, reopen, tmp_path):
    shutil.copytree(root, tmp_path / "backup")
    with reopen() as db:
        db.observe_many(talk(2000, 2100))
    shutil.rmtree(root / "log")
    shutil.copytree(tmp_path / "backup" / "log", root / "log")
    with reopen(snapshot_after_events=None) as db:
        db.observe_many(talk(3000, 3200))
        expected = db.state_digest()
    assert reopen().state_digest() == expected


def test_a_failure_to_write_one_harms_nothing(root, reopen, monkeypatch, caplog):
    def full_disk(self, name, data, check):
        write(self, name, data[:10], check)
        raise OSError(28, "No space left on device")

    before, write = files(root), folders.LocalFolder.write
    monkeypatch.setattr(folders.LocalFolder, "write", full_disk)
    with reopen() as db:
        db.observe_many(talk(1200, 1800))
        assert db.stats().episodes == 1801
    assert files(root) == before
    assert "snapshot_failed" in caplog.text


def test_an_evicted_scope_is_saved(reopen, folded):
    db = reopen(memory_budget=1)
    db.observe_many(talk(0, 600))
    db.observe_many(talk(600, 700))
    db.flush()
    db.scope("tom").observe("Now it is my turn.")
    db.flush()
    folded.clear()
    assert (db.stats().episodes, folded) == (700, [])


def test_a_purge_replaces_it_with_a_clean_one(root, reopen, folded):
    assert holding_the_secret(root)
    before = set(files(root))
    bystander, db = reopen(), reopen()
    bystander.stats()  # it holds the content in memory until its next call
    db.purge(db.unlearn(UnlearnTarget.source("leak"), reason="asked").audit_id)
    assert before.isdisjoint(files(root))
    assert not holding_the_secret(root)
    folded.clear()
    assert (db.stats().episodes, folded) == (reopen().stats().episodes, [])
    bystander.observe_many(talk(1200, 1800))
    bystander.close()
    assert not holding_the_secret(root)
    expected = answers(db)
    db.close()
    assert files(root)
    assert not holding_the_secret(root)
    assert (answers(reopen()), reopen().verify().problems) == (expected, [])


def test_one_from_before_a_purge_is_reported_and_not_read(root, reopen, tmp_path, folded):
    shutil.copytree(root / "snapshots", tmp_path / "kept")
    with reopen(snapshot_after_events=None) as db:
        db.purge(db.unlearn(UnlearnTarget.source("leak"), reason="asked").audit_id)
        shutil.copytree(tmp_path / "kept", root / "snapshots", dirs_exist_ok=True)
        (problem,) = db.verify().problems
    assert "purged content may remain in snapshots/" in problem
    folded.clear()
    with reopen() as db:
        assert db.stats().events == len(folded)
    assert (holding_the_secret(root), reopen().verify().problems) == ([], [])


class Freeze:
    """Stops a writer in its last file, after it has checked that no purge has started."""

    def __init__(self, monkeypatch, kind):
        self.reached, self.woken, self.written, self.released = (threading.Event() for _ in range(4))
        write = kind.write

        def frozen_write(folder, name, data, check):
            if not name.endswith(".head") or self.reached.is_set():
                return write(folder, name, data, check)
            assert SECRET.encode() in data.tobytes()
            write(folder, name, data, lambda: (check(), self.reached.set(), self.woken.wait(30)))
            self.written.set()
            return self.released.wait(30)

        monkeypatch.setattr(kind, "write", frozen_write)


def purge_beside_a_frozen_writer(reopen, freeze):
    writer, db = reopen(), reopen(snapshot_after_events=None)
    writer.observe_many(talk(1200, 1800))
    assert freeze.reached.wait(30)
    db.purge(db.unlearn(UnlearnTarget.source("leak"), reason="asked").audit_id)
    freeze.woken.set()
    assert freeze.written.wait(30)
    return writer


def test_a_writer_that_wakes_after_a_purge_writes_nothing_to_the_store(root, reopen, monkeypatch):
    freeze = Freeze(monkeypatch, folders.LocalFolder)
    purge_beside_a_frozen_writer(reopen, freeze)
    found = files(root)  # as if it died here, before it could clear up
    freeze.released.set()
    assert not found


def test_without_a_file_system_it_takes_back_what_it_wrote(root, reopen, monkeypatch):
    monkeypatch.setattr(folders, "LocalFolder", folders.Folder)
    monkeypatch.setattr(folders, "_WRITER_WAIT_SECONDS", 0.1)
    freeze = Freeze(monkeypatch, folders.Folder)
    writer = purge_beside_a_frozen_writer(reopen, freeze)
    assert holding_the_secret(root)
    freeze.released.set()
    writer.close()
    assert not files(root)


def test_without_a_file_system_a_purge_waits_for_the_writer(tmp_path):
    folder = folders.Folder(LocalStorage(tmp_path), "0001-a")
    purge = threading.Thread(target=folder.empty)
    with folder.writing(0):
        purge.start()
        purge.join(0.2)
        folder.storage.create(f"{folder.path}/0-late.block", SECRET.encode())
    purge.join()
    assert not files(tmp_path)


def test_a_store_in_a_bucket_has_them_too(bucket, clock, folded):
    options = {"encoder": "lexical", "clock": clock, "snapshot_after_events": 500, "track_access": False}
    with Memory.open(bucket, partitions=1, **options) as db:
        db.observe_many(talk(0, 600))
        expected = answers(db)
    folded.clear()
    with Memory.open(bucket, **options) as db:
        assert answers(db) == expected
        assert len(folded) < 63
        store = db._client.connection.store
        folder = folders.folder_of(store.storage, db._client.scope_id, store.line)
        assert folder.names()
        db.purge(db.unlearn(UnlearnTarget.session("s0"), reason="asked").audit_id)
        assert not folder.names()


def test_an_index_that_was_interrupted_is_not_saved(root, reopen, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with reopen() as db:
        db.observe_many(talk(1200, 1300))
        with monkeypatch.context() as patch:
            patch.setattr(Gists, "add_next", interrupt)
            with pytest.raises(KeyboardInterrupt):
                db.recall("parcel")
    db = reopen()
    assert db.state_digest() == db.replay().state_digest


def test_a_kernel_that_fails_leaves_the_indexes_whole(root, reopen, monkeypatch):
    def fail(*_):
        raise DeviceError("the GPU is out of memory")

    with reopen() as db:
        db.observe_many(talk(1200, 1300))
        with monkeypatch.context() as patch:
            patch.setattr(NumbaKernels, "bundle_seeds", fail)
            with pytest.raises(DeviceError):
                db.recall("parcel")
        db.observe_many(talk(1300, 1400))
        live = answers(db)
    assert live == answers(reopen()) == answers(reopen(snapshot_after_events=None))


def test_an_index_that_was_refused_its_pages_is_not_saved(root, reopen, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    with reopen() as db:
        db.observe_many(talk(1200, 1500))
        with monkeypatch.context() as patch:
            patch.setattr(pages, "Region", refuse)
            patch.setattr(Gists, "add_next", lambda _, new: pages.allocate((1024, 128), new.dtype))
            with pytest.raises(MemoryError):
                db.recall("parcel")
        live = answers(db)
    assert live == answers(reopen()) == answers(reopen(snapshot_after_events=None))


def test_a_writer_in_the_caller_s_thread_looks_for_a_purge_anew(root, reopen):
    writer, db = reopen(), reopen(snapshot_after_events=None)
    engine, scope = writer._client.connection.runtime, scope_of(writer)
    engine.snapshots._pool.shutdown()  # as when the interpreter exits
    with engine.control_log.head_checks.sharing():
        stale = engine.control_log.current()
        db.purge(db.unlearn(UnlearnTarget.source("leak"), reason="asked").audit_id)
        scope.saved_events = 0
        engine.snapshots.consider(scope, stale)
    assert not holding_the_secret(root)


def test_an_owner_on_either_runtime_writes_reads_and_purges_them(open_store, tmp_path):
    db = open_store(snapshot_after_events=500, track_access=False)
    db.observe(f"{SECRET} lives in Lima.", source="leak")
    db.observe_many(talk(0, 1200))
    db.flush()
    assert holding_the_secret(tmp_path / "store")
    before = answers(db)
    assert db.replay().state_digest == before[0]  # the owner then loads the scope again
    assert answers(db) == before
    db.purge(db.unlearn(UnlearnTarget.source("leak"), reason="asked").audit_id)
    db.flush()
    assert not holding_the_secret(tmp_path / "store")
