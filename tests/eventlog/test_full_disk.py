import contextlib
import errno
import os
import stat

import pytest
from clocks import START
from raw_logs import files_under, holding

from mnemolog import UnlearnTarget
from mnemolog.eventlog import storage
from mnemolog.eventlog.errors import CommitUnknownError, IoError

NO_SPACE = os.strerror(errno.ENOSPC)
STEPS = ["write", "fsync", "link"]


def refuse():
    raise OSError(errno.ENOSPC, NO_SPACE)


@contextlib.contextmanager
def full_disk(step, only=""):
    """`only` narrows a failure at the link to the names that contain it."""
    real_link, real_sync = os.link, storage._sync

    def open_(path, mode):
        if mode != "rb":
            with open(path, mode) as file:
                file.write(b"PAR")
                refuse()
        return open(path, mode)

    def sync(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        return refuse() if is_folder == (step == "folder fsync") else real_sync(descriptor)

    with pytest.MonkeyPatch.context() as patch:
        if step == "write":
            patch.setattr(storage, "open", open_, raising=False)
        elif step == "link":
            patch.setattr(os, "link", lambda old, new: refuse() if only in new else real_link(old, new))
        else:
            patch.setattr(storage, "_sync", sync)
        yield


def texts(db):
    return [episode.text for episode in db.between(START, START)]


@pytest.fixture
def db(open_local):
    db = open_local()
    db.observe("before")
    db.flush()
    return db


@pytest.mark.parametrize("step", STEPS)
def test_a_refused_write_changes_nothing(db, open_local, tmp_path, step):
    before = files_under(tmp_path)
    with full_disk(step):
        with pytest.raises(IoError, match=NO_SPACE):
            db.observe_many(["one", "two"])
        with pytest.raises(IoError, match=NO_SPACE):
            db.unlearn(UnlearnTarget.episode(db.between(START, START)[0].id), "asked")
        assert texts(db) == texts(open_local()) == ["before"]
    assert files_under(tmp_path) == before
    db.observe("after")
    assert texts(db) == texts(open_local()) == ["before", "after"]
    assert db.verify().ok


def test_a_write_in_doubt_says_so_and_can_be_repeated(db):
    batch = [{"text": text, "idempotency_key": text} for text in ("one", "two")]
    with full_disk("folder fsync"), pytest.raises(CommitUnknownError, match=NO_SPACE):
        db.observe_many(batch)
    db.observe_many(batch)
    assert texts(db) == ["before", "one", "two"]


@pytest.mark.parametrize("step", STEPS)
def test_a_store_that_could_not_be_made_can_be_made_later(open_local, step):
    with full_disk(step), pytest.raises(IoError, match=NO_SPACE):
        open_local()
    open_local().observe("text")
    assert texts(open_local()) == ["text"]


@pytest.mark.parametrize("file", [".m1-", "manifests/"], ids=["pack", "manifest"])
def test_failed_compactions_leave_nothing_and_stop_no_writer(open_local, tmp_path, file):
    db, expected = open_local(compact_after_segments=2), [f"note {number}" for number in range(12)]
    with full_disk("link", only=file):
        for text in expected[:6]:
            db.observe(text)
            db.flush()
    assert list(tmp_path.rglob("*.m1-*")) == list(tmp_path.rglob(".tmp-*")) == []
    for text in expected[6:]:
        db.observe(text)
        db.flush()
    assert list(tmp_path.rglob("*.m*-*.parquet"))
    assert texts(open_local()) == expected


@pytest.mark.parametrize("file", ["control/0", ".m1-", "manifests/", "control/manifests/"])
def test_a_purge_that_ran_out_of_space_finishes_when_repeated(db, tmp_path, file):
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe("a secret")), "asked").audit_id
    with full_disk("link", only=file), pytest.raises(IoError, match=NO_SPACE):
        db.purge(audit_id)
    assert db.unlearn_report(audit_id).status != "purged"
    assert db.verify().ok
    db.purge(audit_id)
    assert holding(files_under(tmp_path), "a secret") == []
    assert texts(db) == ["before"]
