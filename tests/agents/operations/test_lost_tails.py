"""A log that has lost its end is damaged wherever another file cites what was lost."""

import json
import random
import shutil

import pyarrow.parquet as pq
import pytest

from mnemolog import DamagedLogError, UnlearnTarget
from mnemolog.cli import main
from mnemolog.eventlog import documents
from mnemolog.eventlog.rows import CONTROL, log_of, seq_of
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import Store, log_name, partition_of
from mnemolog.operations.proof.verify import verify

SECRET = "Ana has a rare allergy"
QUIET = {"partitions": 4, "extractor": None, "track_access": False}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def reopen(open_local):
    return lambda name="store", **options: open_local(name, **{**QUIET, **options})


def segments(root, log):
    return sorted((root / "log" / log_name(log)).glob("????????????.parquet"))


def cut_from(root, event):
    """Delete the segment that holds this event, and all later ones."""
    for path in reversed(segments(root, log_of(event))):
        path.unlink()
        if int(path.stem) <= seq_of(event):
            return
    raise AssertionError("the event is in a pack")


def problems(root):
    return verify(Store(LocalStorage(root))).problems


def log_files(root):
    return sorted((root / "log").rglob("*"))


def elsewhere(db):
    """A scope in another partition than `db`'s."""
    store = db._client.connection.store
    own = db._client.scope_id[:4]
    return db.scope(next(name for name in "abcdefgh" if store.scope_id(name)[:4] != own))


def pack_partitions(db, root, with_cites=True):
    """Compact all but the control log."""
    shutil.copytree(root / "log/control", saved := root.parent / "control")
    db.compact()
    db.close()
    shutil.rmtree(root / "log/control")
    saved.rename(root / "log/control")
    for path in () if with_cites else root.glob("log/p*/manifests/*.json"):
        fields = documents.load(path.read_bytes(), path.name)
        del fields["cites"]
        path.unlink()
        path.write_bytes(documents.dump(fields))


def uses(audit_id, folder):
    return [
        lambda db: db.recall("allergy"),
        lambda db: db.observe("new"),
        lambda db: db.sql("select text from episodes"),
        lambda db: db.position(),
        lambda db: db.at("2100-01-01").recall("allergy"),
        lambda db: db.diff("2000-01-01"),
        lambda db: db.fork(folder / "fork"),
        lambda db: db.export_jsonl(folder / "export.jsonl"),
        lambda db: db.repartition(folder / "wider", 7),
        lambda db: db.replay(),
        lambda db: db.audit(audit_id),
        lambda db: db.purge(audit_id),
        lambda db: db.unlearn(UnlearnTarget.source("clinic"), "again"),
        lambda db: db.scopes(),
        lambda db: db.compact(),
    ]


def require_every_use_to_fail(reopen, root, audit_id, log):
    before = log_files(root)
    for use in uses(audit_id, root.parent):
        with pytest.raises(DamagedLogError, match=f"log/{log_name(log)} is cut off"):
            use(reopen())
    (problem,) = reopen().verify().problems
    assert f"log/{log_name(log)} is cut off" in problem
    assert [path for path in log_files(root) if path not in before and log_name(log) in path.parts] == []


@pytest.mark.parametrize("lost", ["segment", "folder"])
@pytest.mark.parametrize("witness", ["same scope", "another partition", "pack", "pack of format 1"])
def test_a_lost_unlearn_does_not_bring_the_text_back(reopen, root, lost, witness):
    db = reopen()
    episode = db.observe(SECRET, source="clinic")
    audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
    (db if witness == "same scope" else elsewhere(db)).observe("later")
    if witness.startswith("pack"):
        pack_partitions(db, root, with_cites=witness == "pack")
    db.close()
    cut_from(root, audit_id) if lost == "segment" else shutil.rmtree(root / "log/control")
    require_every_use_to_fail(reopen, root, audit_id, CONTROL)


@pytest.mark.parametrize("lost", ["segment", "folder"])
def test_an_unlearned_id_is_not_given_out_again(reopen, root, lost):
    with reopen() as db:
        db.observe("first")
        episode = db.observe(SECRET, source="clinic")
        audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
    cut_from(root, episode) if lost == "segment" else shutil.rmtree(root / "log" / log_name(log_of(episode)))
    require_every_use_to_fail(reopen, root, audit_id, log_of(episode))
    other = elsewhere(reopen())
    assert other.get_episode(other.observe("other partitions go on")).text == "other partitions go on"


def test_on_each_runtime_and_until_the_files_are_back(open_store, root, tmp_path):
    with open_store(**QUIET) as db:
        audit_id = db.unlearn(UnlearnTarget.episode(db.observe(SECRET)), "asked").audit_id
        elsewhere(db).observe("later")
    shutil.copytree(root / "log/control", tmp_path / "saved")
    cut_from(root, audit_id)
    with open_store(**QUIET) as db:
        with pytest.raises(DamagedLogError, match="log/control is cut off"):
            db.recall("allergy")
        assert not db.verify().ok
        shutil.copytree(tmp_path / "saved", root / "log/control", dirs_exist_ok=True)
        assert SECRET not in str(db.recall("allergy"))
        assert db.verify().ok


def test_the_command_line_says_so(reopen, root, capsys):
    with reopen() as db:
        audit_id = db.unlearn(UnlearnTarget.episode(db.observe(SECRET)), "asked").audit_id
        elsewhere(db).observe("later")
    cut_from(root, audit_id)
    for command, *rest in (["recall", "allergy"], ["sql", "from episodes"], ["observe", "x"], ["verify"]):
        assert main([command, str(root), *rest]) == 1
        said = "".join(capsys.readouterr())
        assert "log/control is cut off" in said
        assert SECRET not in said


def test_an_open_handle_does_not_reuse_a_control_number_that_another_has_lost(reopen, root):
    early = reopen()
    episode = early.observe(SECRET)
    early.recall("allergy")
    with reopen() as db:
        audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
        elsewhere(db).observe("later")
    cut_from(root, audit_id)
    before = segments(root, CONTROL)
    with pytest.raises(DamagedLogError, match="log/control is cut off"):
        early.join_team("support")
    assert segments(root, CONTROL) == before


def test_a_handle_remembers_what_it_has_seen(reopen, root):
    db = reopen()
    cut_from(root, db.unlearn(UnlearnTarget.episode(db.observe(SECRET)), "asked").audit_id)
    with pytest.raises(DamagedLogError, match="this process has seen"):
        db.sql("select text from episodes")


@pytest.mark.parametrize("witness", ["source", "source in a pack", "fork", "export"])
def test_other_witnesses_of_a_partitions_end(reopen, root, tmp_path, witness):
    with reopen() as db:
        db.observe("first")
        episode = db.observe(SECRET)
        if witness.startswith("source"):
            elsewhere(db).observe("a summary", derived_from=[episode])
            elsewhere(db).observe("later")
        else:
            (db.fork if witness == "fork" else db.export_jsonl)(tmp_path / "copy")
    folder = root / "log" / log_name(log_of(episode))
    if witness == "source in a pack":
        with reopen() as db:
            db.compact()
        shutil.rmtree(folder)
    else:
        cut_from(root, episode)
    with pytest.raises(DamagedLogError, match=f"{folder.name} is cut off"):
        reopen().observe("would take the id")
    assert len(problems(root)) == 1


def test_verify_finds_a_snapshot_past_the_end(reopen, root):
    with reopen(snapshot_after_events=1) as db:
        episode = db.observe(SECRET)
    assert problems(root) == []
    cut_from(root, episode)
    (problem,) = problems(root)
    assert "is cut off: it has 0 events, though snapshots/" in problem
    shutil.rmtree(root / "snapshots")
    assert problems(root) == []


def test_copies_of_the_past_are_not_taken_for_damaged(open_local, tmp_path):
    db = open_local(**QUIET)
    kept = db.observe("kept")
    early = db.position()
    elsewhere(db).observe("a summary", derived_from=[kept])
    db.unlearn(UnlearnTarget.episode(db.observe_many(["one", "two", SECRET])[-1]), "asked")
    db.export_jsonl(tmp_path / "whole.jsonl")
    assert [match.text for match in db.at(early).recall("kept").matches] == ["kept"]
    db.fork(tmp_path / "fork", at=early)
    open_local("fork").export_jsonl(tmp_path / "fork.jsonl")
    open_local("imported").import_jsonl(tmp_path / "fork.jsonl")
    db.repartition(tmp_path / "wider", 7)
    open_local("wider").fork(tmp_path / "wider-fork")
    for name in ("fork", "imported", "wider", "wider-fork"):
        copy = open_local(name)
        copy.observe("new")
        assert copy.replay().events
        assert copy.verify().problems == []


def highest_citations(root):
    """By log, read with pyarrow alone."""
    highest = {}
    for path in root.glob("log/*/*.parquet"):
        for row in pq.read_table(path).to_pylist():
            ids = [row["control_seq"] * 10_000, *row["sources"]]
            if row["kind"] in ("unlearned", "unlearn_extended"):
                ids += json.loads(row["payload"])["events"]
            for event in ids:
                highest[log_of(event)] = max(highest.get(log_of(event), 0), seq_of(event))
    return highest


@pytest.mark.parametrize("seed", range(6))
def test_a_random_cut_is_reported_exactly_if_something_cites_past_it(reopen, root, tmp_path, seed):
    rng, names, alive = random.Random(seed), list("abcdef"), []
    with reopen() as db:
        for step in range(24):
            scope, roll = db.scope(rng.choice(names)), rng.random()
            if roll < 0.7 or not alive:
                parents = [rng.choice(alive)[1]] if alive and roll < 0.15 else []
                alive.append((scope, scope.observe(f"note {step}", derived_from=parents)))
            elif roll < 0.95:
                scope, episode = rng.choice(alive)
                audit_id = scope.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
                if rng.random() < 0.2:
                    scope.purge(audit_id)
                alive = [(scope, one) for scope, one in alive if scope.get_episode(one)]
            else:
                db.compact()
    assert problems(root) == []
    for log in [number for number in range(5) if segments(root, number)]:
        shutil.copytree(root, cut := tmp_path / f"cut-{log}")
        files = segments(cut, log)
        lost = files[rng.randrange(len(files)) :]
        for path in lost:
            path.unlink()
        cited = highest_citations(cut).get(log, 0) >= int(lost[0].stem)
        assert any("is cut off" in problem for problem in problems(cut)) == cited
        for name in names:
            if cited and log in (CONTROL, partition_of(Store(LocalStorage(cut)).scope_id(name))):
                with pytest.raises(DamagedLogError, match="is cut off"):
                    reopen(cut.name, scope=name).observe("new")
            else:
                with reopen(cut.name, scope=name) as db:
                    db.observe("new")
