"""Media under unlearn, restore, purge, verify and copies, with writers that die or race."""

import json

import pyarrow.parquet as pq
import pytest
from toy_media import media_bytes, sound, toy_encoders, video

from mnemolog import DamagedLogError, InvalidInputError, IoError, Memory, MultimodalFrame, UnlearnTarget
from mnemolog.actors.requests.media import storing
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import media_files
from mnemolog.eventlog.backends import file_sizes, storage_at
from mnemolog.eventlog.storage import LocalStorage


def live(db, with_secret):
    db.observe_multimodal(video(1), sound(1), "the harbour")
    if with_secret:
        secret = db.observe_multimodal(video(2), sound(2), "the clinic", source="secret")
        db.scope("b").observe_multimodal(audio=sound(4), derived_from=[secret])
        db.observe_sensory(MultimodalFrame(audio=sound(2)))
    db.scope("b").observe_multimodal(video(3))
    assert db.flush() == []


def answers(db):
    return [(m.text, m.confidence) for cue in (video(2), sound(2)) for m in db.recall(cue).matches]


def contents(root):
    return sorted(media_bytes(root).values())


def test_unlearning_is_exact_restore_undoes_it_and_purge_leaves_no_byte(open_media, models, tmp_path):
    db, twin = (open_media(name, **toy_encoders(models)) for name in ("store", "twin"))
    live(db, True), live(twin, False)
    before = db.state_digest(), answers(db)
    first = db.unlearn(UnlearnTarget.source("secret"), "asked")
    assert first.signatures_invalidated == 6  # two gists, and four tracks of one window
    assert (db.replay().digests, answers(db)) == (twin.replay().digests, answers(twin))
    db.compact()  # what can be restored is not swept
    db.restore_within_window(first.audit_id)
    assert (db.state_digest(), answers(db), db.verify().problems) == (*before, [])

    db.purge(db.unlearn(UnlearnTarget.source("secret"), "asked").audit_id)
    assert contents(tmp_path / "store") == contents(tmp_path / "twin")
    assert logged_media(tmp_path / "store") == logged_media(tmp_path / "twin")
    assert (db.replay().digests, db.verify().problems) == (twin.replay().digests, [])


def test_the_encoder_that_an_unlearned_episode_brought_changes_no_confidence(open_media, models):
    db, twin = (open_media(name, **toy_encoders(models)) for name in ("store", "twin"))
    db.unlearn(UnlearnTarget.episode(db.observe_multimodal(audio=sound(2))), "asked")
    confidences = []
    for store in db, twin:
        store.observe_multimodal(video(1))
        confidences.append([m.confidence for m in store.recall(MultimodalFrame(video(1), sound(1))).matches])
    assert confidences == [[0.5], [0.5]]


def test_a_snapshot_holds_the_tracks_until_they_are_purged(open_media, tmp_path):
    with open_media(snapshot_after_events=4) as db:
        live(db, True)
        before, signature = (
            (db.state_digest(), answers(db)),
            db.get_episode(db.recall(video(2)).matches[0].episode_id).modality_signatures.video,
        )

    def holding():
        return [
            path
            for path in (tmp_path / "store").rglob("*")
            if path.is_file() and bytes(signature) in path.read_bytes()
        ]

    assert holding()
    db = open_media(snapshot_after_events=4)
    assert (db.state_digest(), answers(db)) == before
    db.purge(db.unlearn(UnlearnTarget.source("secret"), "asked").audit_id)
    assert holding() == []


def logged_media(root):
    """The vectors and the hashes of files that the log still holds."""
    rows = [row for path in root.rglob("*.parquet") for row in pq.read_table(path).to_pylist()]
    held = [row for row in rows if row["kind"].startswith("media_") and row["payload"]]
    return sorted((row["blob"] or b"", json.loads(row["payload"]).get("file", [""])[-1]) for row in held)


def test_a_purge_that_is_cut_short_is_finished_by_the_next_handle(db, open_media, tmp_path, monkeypatch):
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe_multimodal(video(1))), "asked").audit_id

    def refuse(*_):
        raise IoError("the disk went away")

    with monkeypatch.context() as patch:
        patch.setattr(media_files, "delete", refuse)
        with pytest.raises(IoError):
            db.purge(audit_id)
    assert len(contents(tmp_path / "store")) == 1
    assert (db.verify().problems, db.audit(audit_id).content_gone) == ([], False)
    open_media().flush()
    assert (contents(tmp_path / "store"), db.audit(audit_id).content_gone) == ([], True)


@pytest.fixture
def before_commit(monkeypatch):
    """Runs each of a list of actions between the writing of a file and the commit of its episode."""
    actions, ask = [], ScopeClient.ask

    def asking(client, request, *arguments):
        if actions and isinstance(request, storing.ObserveMedia):
            actions.pop()()
        return ask(client, request, *arguments)

    monkeypatch.setattr(ScopeClient, "ask", asking)
    return actions


@pytest.mark.parametrize("sweep", ["purge", "compact"])
def test_what_a_dead_writer_left_is_swept(db, before_commit, tmp_path, sweep):
    before_commit.append(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        db.scope("elsewhere").observe_multimodal(video(1))
    (next((tmp_path / "store/log/media").glob("0*")) / ".tmp-0123").write_bytes(b"half a part")
    assert video(1).to_bytes() in contents(tmp_path / "store")
    assert db.verify().problems == []
    if sweep == "purge":
        db.purge(db.unlearn(UnlearnTarget.episode(db.observe("a note")), "asked").audit_id)
    else:
        db.compact()
    assert contents(tmp_path / "store") == []
    assert "elsewhere" not in db.scopes()


def test_a_writer_that_a_sweep_overtakes_writes_its_file_again(db, open_media, before_commit, tmp_path):
    before_commit += [open_media().compact] * 2
    episode = db.observe_multimodal(video(1))
    assert (before_commit, contents(tmp_path / "store")) == ([], [video(1).to_bytes()])
    assert (db.recall(video(1)).matches[0].episode_id, db.verify().problems) == (episode, [])


def test_a_full_disk_stores_nothing(db, tmp_path, monkeypatch):
    create = LocalStorage.create

    def filling(storage, name, data):
        if name.endswith(".2"):
            raise IoError("no space left on device")
        return create(storage, name, data)

    monkeypatch.setattr(media_files, "PART_BYTES", 1000)
    monkeypatch.setattr(LocalStorage, "create", filling)
    with pytest.raises(IoError):
        db.observe_multimodal(video(1))
    assert (contents(tmp_path / "store"), db.stats().episodes) == ([], 0)


@pytest.mark.parametrize("damage", ["changed", "shortened", "missing"])
def test_damaged_media_is_reported_and_never_encoded(open_media, tmp_path, damage):
    episode = open_media(background=False).observe_multimodal(audio=sound(1))
    (path,) = (tmp_path / "store/log/media").glob("0*/*")
    data = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(data[:-4] + b"\1\2\3\4" * (damage == "changed"))
    db = open_media()
    assert path.stem in db.verify().problems[0]
    assert "DamagedLogError" in db.flush()[0].error
    for attempt in lambda: db.get_media(episode, "audio"), lambda: db.fork(tmp_path / "fork"):
        with pytest.raises(DamagedLogError, match=path.stem):
            attempt()


def test_a_purged_file_that_comes_back_fails_verify(db, tmp_path):
    episode = db.observe_multimodal(video(1))
    (path,) = (tmp_path / "store/log/media").glob("0*/*")
    db.purge(db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id)
    path.write_bytes(video(1).to_bytes())
    assert "no event names the media" in db.verify().problems[0]
    db.compact()
    assert (path.exists(), db.verify().problems) == (False, [])


def test_copies_take_the_media_that_is_not_unlearned(db, open_media, tmp_path):
    live(db, True), live(open_media("twin"), False)
    db.unlearn(UnlearnTarget.source("secret"), "asked")
    db.fork(tmp_path / "fork")
    db.export_jsonl(tmp_path / "all.jsonl")
    db.repartition(tmp_path / "spread", 5)
    open_media("imported").import_jsonl(tmp_path / "all.jsonl")
    for name in "fork", "imported", "spread":
        assert contents(tmp_path / name) == contents(tmp_path / "twin")
        assert (open_media(name).replay().digests, answers(open_media(name))) == (
            db.replay().digests,
            answers(db),
        )
    db.unlearn(UnlearnTarget.concept("harbour"), "asked")
    open_media("fork").apply_erasures(tmp_path / "store")
    assert contents(tmp_path / "fork") == [video(3).to_bytes()]


@pytest.mark.parametrize(
    "change", [{"media": "log/media/../../../escaped.0"}, {"data": "?"}, {"data": "AAAA"}]
)
def test_an_export_with_other_media_is_refused(db, open_media, tmp_path, change):
    db.observe_multimodal(video(1))
    db.export_jsonl(path := tmp_path / "all.jsonl")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(line | change if "media" in line else line) + "\n" for line in lines))
    with pytest.raises((InvalidInputError, DamagedLogError), match="media"):
        open_media("imported").import_jsonl(path)
    assert (contents(tmp_path / "imported"), list(tmp_path.rglob("escaped*"))) == ([], [])


def test_media_in_a_bucket(bucket, models, tmp_path):
    url, options = f"{bucket}/store", {**toy_encoders(models), "encoder": "lexical", "encode_wait": 120}

    def held():
        return [name for name in file_sizes(storage_at(url)) if name.startswith("log/media/")]

    with Memory.open(url, partitions=1, **options) as db:
        episode = db.observe_multimodal(video(1))
        assert (db.recall(video(1)).matches[0].episode_id, len(held())) == (episode, 1)
        db.fork(tmp_path / "fork")
        assert contents(tmp_path / "fork") == [video(1).to_bytes()]
        db.purge(db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id)
        assert (held(), db.verify().problems) == ([], [])
