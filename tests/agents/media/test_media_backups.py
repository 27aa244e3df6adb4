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
