"""Backups of a store that is in use, and backups that are cut short."""

import itertools
import random
import shutil
from pathlib import Path

import pytest
from memory_storage import Crash
from raw_logs import files_under, holding

from mnemolog import DamagedLogError, InvalidInputError, Memory, NotFoundError, UnlearnTarget, backup
from mnemolog.eventlog.backends import file_sizes, storage_at
from mnemolog.eventlog.errors import IoError, StorageError
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import Store
from mnemolog.operations.proof.verify import verify


@pytest.fixture
def small(open_local):
    return lambda name="store", **options: open_local(
        name, **{"partitions": 2, "background": False, **options}
    )


def texts(db):
    return [row["text"] for row in db.sql("select text from episodes order by text").to_pylist()]


def erase(db, episode):
    db.purge(db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id)


def problems(path, anchor=None):
    with Memory.open(path, create=False, background=False) as db:
        return db.verify(anchor).problems


def at_each_step(monkeypatch, methods, action):
    """Calls `action(storage)` before each such call of any folder's storage, but not from within itself."""
    busy = []

    def wrap(method):
        def step(self, *arguments):
            if not busy:
                busy.append(True)
                try:
                    action(self)
                finally:
                    busy.pop()
            return method(self, *arguments)

        return step

    for name in methods:
        monkeypatch.setattr(LocalStorage, name, wrap(getattr(LocalStorage, name)))


def test_a_backup_copies_only_what_is_new_and_repeats_purges(small, tmp_path):
    db, places = small(), (tmp_path / "store", tmp_path / "backup")
    secret, hidden, _ = db.observe_many(["Secretmark lives in Oslo", "Hiddenmark", "kept"])
    db.scope("tom").observe("Derivedmark", derived_from=[secret])
    audit_id = db.unlearn(UnlearnTarget.pattern("Hiddenmark"), "asked").audit_id
    source = files_under(places[0])
    first = backup(*places)
    before = files_under(places[1])
    assert (first.events_copied, first.anchor) == (first.events, db.verify().anchor)
    assert files_under(places[0]) == source

    db.compact()
    assert (backup(*places).events_copied, files_under(places[1])) == (0, before)
    db.observe("new")
    assert backup(*places).events_copied == 1
    assert len(files_under(places[1]).items() ^ before.items()) == 1

    markers = "Secretmark", "Derivedmark", "Hiddenmark"
    assert all(holding(before, marker) for marker in markers)
    erase(db, secret), db.purge(audit_id)
    last = backup(*places)
    assert last.events_erased >= 3
    assert [marker for marker in markers if holding(files_under(places[1]), marker)] == []
    backup(places[1], tmp_path / "restored")
    restored = small("restored")
    assert (restored.state_digest(), restored.get_episode(hidden)) == (db.state_digest(), None)
    assert restored.verify(last.anchor).problems == db.verify(last.anchor).problems == []
    assert restored.check_audit(db.audit(audit_id)).problems == []


@pytest.mark.parametrize("seed", range(4))
def test_a_backup_is_consistent_whatever_happens_between_its_reads(small, tmp_path, monkeypatch, seed):
    db, rng, numbers = small(extractor=None), random.Random(seed), itertools.count()
    stored, purged = {}, []

    def act(storage=None):
        if storage is not None and (storage.location != str(tmp_path / "store") or rng.random() > 0.12):
            return
        roll, name = rng.random(), rng.choice("abcd")
        if roll < 0.2 and stored:
            text = rng.choice(sorted(stored))
            owner, episode = stored[text]
            going = [one for one in stored if text in one]
            for one in going:
                del stored[one]
            erase(db.scope(owner), episode)
            purged.extend(going)
        elif roll < 0.3:
            db.compact()
        else:
            parent = rng.choice(sorted(stored)) if stored and roll < 0.6 else ""
            text = f"<mark-{next(numbers)}>{parent}"
            stored[text] = (
                name,
                db.scope(name).observe(text, derived_from=[stored[parent][1]] if parent else None),
            )

    for _ in range(6):
        act()
    for round_ in range(3):
        acknowledged, gone = set(stored), list(purged)
        with monkeypatch.context() as patch:
            at_each_step(patch, ["read", "list"], act)
            report = backup(tmp_path / "store", tmp_path / "backup")
        shutil.copytree(tmp_path / "backup", tmp_path / f"restored-{round_}")
        restored = small(f"restored-{round_}")
        assert restored.verify(report.anchor).problems == db.verify(report.anchor).problems == []
        held = {one.text for name in "abcd" for one in restored.scope(name).episodes()}
        assert acknowledged - set(purged) <= held
        assert [text for text in gone if holding(files_under(tmp_path / "backup"), text)] == []
    assert purged


@pytest.mark.parametrize("is_first", [True, False])
def test_a_backup_that_dies_at_any_step_can_be_restored_or_repeated(small, tmp_path, monkeypatch, is_first):
    db, store = small(extractor=None, partitions=1 if is_first else 2), tmp_path / "store"
    secret = db.observe("Secretmark")
    anchors = {None if is_first else backup(store, tmp_path / "earlier").anchor}
    db.scope("tom").observe("Derivedmark", derived_from=[secret])
    db.observe("new")
    erase(db, secret)
    anchors.add(db.verify().anchor)
    found = set()
    for fatal in itertools.count():
        target, lost, steps = tmp_path / f"backup-{fatal}", tmp_path / f"lost-{fatal}", itertools.count()
        if not is_first:
            shutil.copytree(tmp_path / "earlier", target)

        def die(_, steps=steps, fatal=fatal):
            if next(steps) >= fatal:
                raise Crash

        with monkeypatch.context() as patch:
            at_each_step(patch, ["create", "delete"], die)
            try:
                backup(store, target)
                break
            except Crash:
                pass
        target.mkdir(exist_ok=True)
        shutil.copytree(target, lost)
        if list(target.glob("log/backup-*")):
            with pytest.raises(DamagedLogError, match="was cut short"):
                Memory.open(target)
        try:
            backup(lost, tmp_path / f"restored-{fatal}")  # with no help from the original
            found.add(verify(Store(LocalStorage(tmp_path / f"restored-{fatal}"))).anchor or "damaged")
        except NotFoundError:
            found.add(None)
        assert backup(store, target).anchor == verify(Store(LocalStorage(target))).anchor
        assert holding(files_under(target), "Secretmark") == []
    assert found == anchors


def test_a_backup_that_was_only_read_goes_on_and_one_that_was_written_to_is_kept(small, tmp_path):
    db, places = small(), (tmp_path / "store", tmp_path / "backup")
    db.observe("one")
    backup(*places)
    with small("backup", background=True) as looked_at:
        assert looked_at.recall("one", trace_attention=True).matches
    assert verify(Store(LocalStorage(places[1]))).events > db.verify().events
    before = files_under(places[1])
    assert (backup(*places).events_copied, files_under(places[1])) == (0, before)
    db.observe("two")
    assert problems(places[1], backup(*places).anchor) == []

    with small("backup") as written:
        assert texts(written) == ["one", "two"]
        written.observe("only here")
    before = files_under(places[1])
    with pytest.raises(InvalidInputError, match="it was written to, or is the newer"):
        backup(*places)
    assert files_under(places[1]) == before


def test_a_backups_principal_is_in_the_trail_and_a_restores_stops_no_later_backup(small, tmp_path):
    db, store, near, far = small(), *(tmp_path / name for name in ("store", "near", "far"))
    for text in ("one", "two"):
        db.observe(text)
        backup(store, near, principal="ops")
        assert problems(far, backup(near, far, principal="courier").anchor) == []
    assert [(one.action, one.principal) for one in db.privacy.trail()] == [("backup", "ops")] * 2
    before = files_under(store)
    backup(near, store, principal="ops")  # the wrong way round, and each has a record that the other lacks
    assert files_under(store) == before
    assert (texts(small("far")), db.verify().problems) == (["one", "two"], [])


def test_a_backup_that_cannot_be_recorded_is_not_made(small, tmp_path, monkeypatch):
    small().observe("one")

    def refuse(storage):
        if storage.location == str(tmp_path / "store"):
            raise IoError("read-only file system")

    at_each_step(monkeypatch, ["create"], refuse)
    with pytest.raises(StorageError, match="give no principal"):
        backup(tmp_path / "store", tmp_path / "backup", principal="ops")
    assert files_under(tmp_path / "backup") == {}
    assert backup(tmp_path / "store", tmp_path / "backup").events_copied


def test_a_wrong_place_or_a_damaged_store_is_refused_and_nothing_changes(small, tmp_path):
    db, store = small(), tmp_path / "store"
    db.observe("one")
    db.fork(tmp_path / "fork")
    backup(store, tmp_path / "backup")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/letter.txt").write_text("Dear")
    (tmp_path / "link").symlink_to(store)
    db.observe("two")
    segment = max(store.glob("log/p*/*.parquet"))
    segment.write_bytes(segment.read_bytes().replace(b"two", b"owt"))
    before = files_under(tmp_path)
    causes = {
        "store": "apart",
        "link/in": "apart",
        "": "apart",
        "fork": "another store",
        "papers": "not empty",
    }
    for name, cause in {**causes, "papers/letter.txt": "is a file"}.items():
        with pytest.raises(InvalidInputError, match=cause):
            backup(store, tmp_path / name)
    with pytest.raises(NotFoundError, match="no Mnemolog store"):
        backup(tmp_path / "absent", tmp_path / "new")
    with pytest.raises(DamagedLogError, match="checksum"):
        backup(store, tmp_path / "backup")
    assert files_under(tmp_path) == before


def test_a_store_of_format_1_is_backed_up_whole(tmp_path):
    released = Path(__file__).parents[2] / "fixtures/format-1"
    report = backup(released, tmp_path / "backup")
    assert verify(Store(LocalStorage(tmp_path / "backup"))) == verify(Store(LocalStorage(released)))
    assert report.anchor == verify(Store(LocalStorage(released))).anchor


def test_a_bucket_as_the_destination_and_as_the_source(small, tmp_path, bucket):
    db, url = small(), f"{bucket}/backup"
    secret, _ = db.observe_many(["Secretmark", "kept"])
    backup(tmp_path / "store", url)
    erase(db, secret)
    anchor, storage = backup(tmp_path / "store", url).anchor, storage_at(url)
    assert holding({name: storage.read(name) for name in file_sizes(storage)}, "Secretmark") == []
    backup(url, tmp_path / "restored")
    assert (problems(tmp_path / "restored", anchor), texts(small("restored"))) == ([], ["kept"])
