"""Media files in a backup."""

from toy_media import media_bytes, sound, toy_encoders, video

from mnemolog import UnlearnTarget, backup
from mnemolog.eventlog import media_files


def test_media_are_copied_and_go_with_a_purge_even_one_during_the_backup(
    open_media, models, tmp_path, monkeypatch
):
    db, places = open_media("store", **toy_encoders(models)), (tmp_path / "store", tmp_path / "backup")
    db.observe_multimodal(video(1), sound(1), "kept")
    db.observe_multimodal(video(2), sound(2), source="early")
    db.flush()
    backup(*places)
    assert len(media_bytes(places[1])) == 4
    db.purge(db.unlearn(UnlearnTarget.source("early"), "asked").audit_id)
    db.observe_multimodal(video(3), source="late")
    db.flush()
    copy = media_files.copy

    def purge_first(*arguments):
        monkeypatch.undo()
        db.purge(db.unlearn(UnlearnTarget.source("late"), "asked").audit_id)
        copy(*arguments)

    monkeypatch.setattr(media_files, "copy", purge_first)
    backup(*places)
    assert media_bytes(places[1]) == media_bytes(places[0])
    assert len(media_bytes(places[1])) == 2
    assert open_media("backup", **toy_encoders(models)).verify().problems == []


def test_a_branch_shares_media_and_its_own_are_backed_up_and_purged(db, tmp_path):
    places = tmp_path / "store", tmp_path / "backup"
    shared = db.observe_multimodal(video(1), text="shared")
    branch = db.branch("what-if")
    branch.observe_multimodal(video(2), source="there")
    branch.flush()
    assert branch.get_media(shared, "video") is not None
    backup(*places)
    assert [len(list(place.glob("log/branches/*/media/0*/*"))) for place in places] == [1, 1]
    assert db.verify().problems == []
    db.purge(db.unlearn(UnlearnTarget.source("there"), "asked").audit_id)
    backup(*places)
    assert [len(list(place.glob("log/**/media/0*/*"))) for place in places] == [1, 1]
