"""A store's encoders: their identity, and moving to others."""

import hashlib
import threading
import time
from dataclasses import replace

import pytest
from toy_encoders import Fault, toy_encoder
from toy_media import calls, sound, toy_encoders, video

from mnemolog import EncoderConfig, EncoderError, EncoderRole, EncoderVersionMismatchError, InvalidInputError
from mnemolog.actors.requests import migration


def fill(db):
    episodes = [
        db.scope(name).observe_multimodal(video(seed), sound(seed))
        for seed, name in enumerate(["default"] * 3 + ["b"])
    ]
    assert db.flush() == []
    return episodes


def test_versions_name_the_weights(db, models, clock):
    assert db.encoder_versions() == {}
    fill(db)
    own = db.encoder_versions()[EncoderRole.VJepa2]
    weights = (models / "video_encoder-first/model.safetensors").read_bytes()
    assert (own.weight_sha, own.d_input, own.d_output) == (hashlib.sha256(weights).hexdigest(), 48, 8192)
    assert own == replace(toy_encoders(models)["video_encoder"].config, registered_at=clock.now)
    assert db.encoder_versions()[EncoderRole.Gist].version == "lexical"


def test_the_built_in_text_encoder_has_a_weight_hash(open_local):
    (db := open_local(encoder="minilm")).observe("a note")
    own = db.encoder_versions()[EncoderRole.Gist]
    assert (len(own.weight_sha), own.d_input, "MiniLM" in own.huggingface_url) == (64, 384, True)


def test_other_weights_or_settings_are_refused(db, open_media, models):
    fill(db)
    first = toy_encoders(models)["video_encoder"]
    reseeded = type(first)(first.config.source, projection_seed=1)
    assert reseeded.encode_and_project(video(1)).similarity(first.encode_and_project(video(1))) < 0.9
    for other in toy_encoders(models, "second")["video_encoder"], reseeded:
        opened = open_media(video_encoder=other)
        for attempt in opened.observe_multimodal, opened.recall:
            with pytest.raises(EncoderVersionMismatchError, match="migrate_encoders"):
                attempt(video(1))
    (models / "video_encoder-first/model.safetensors").write_text("replaced")
    with pytest.raises(EncoderVersionMismatchError):
        open_media(video_encoder=None).recall(video(1))
    with pytest.raises(InvalidInputError, match="audio_encoder must be"):
        open_media(audio_encoder=first)


def test_the_old_encoder_answers_until_the_new_has_seen_everything(db, open_media, models, tmp_path):
    new = toy_encoders(tmp_path / "new", "second")["video_encoder"]
    episodes, twin = fill(db), open_media("twin", video_encoder=new)
    fill(twin)
    before, position, seen = db.state_digest(), db.position(), calls(tmp_path / "new", "second")
    (tmp_path / "new/stall").touch()
    (thread := threading.Thread(target=db.migrate_encoders, args=[new])).start()
    try:
        while calls(tmp_path / "new", "second") == seen:
            assert thread.is_alive()
            time.sleep(0.01)
        result = db.recall(video(1))
        assert (result.matches[0].episode_id, result.pending, db.state_digest()) == (episodes[1], 0, before)
        db.observe_multimodal(video(9))
    finally:
        (tmp_path / "new/stall").unlink()
        thread.join()
    twin.observe_multimodal(video(9))
    assert db.encoder_versions()[EncoderRole.VJepa2].version == new.config.version
    assert db.replay().digests == twin.replay().digests
    assert db.at(position).state_digest() == before
    db.fork(tmp_path / "fork", at=position)
    assert open_media("fork").state_digest() == before


def test_an_interrupted_migration_goes_on_where_it_stopped(db, open_media, models, monkeypatch):
    episodes, new = fill(db), toy_encoders(models, "second")["audio_encoder"]
    old, decide, commits = db.encoder_versions(), migration._Append.decide, iter(range(2))

    def dying(*arguments):
        if next(commits, None) is None:
            raise KeyboardInterrupt
        decide(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(migration._Append, "decide", dying)
        with pytest.raises(KeyboardInterrupt):
            db.migrate_encoders(new)
    again, seen = open_media(), calls(models, "second")
    assert (again.encoder_versions(), again.recall(sound(2)).matches[0].episode_id) == (old, episodes[2])
    assert (again.migrate_encoders(new), calls(models, "second") - seen) == ([], 2)
    assert again.recall(sound(2)).matches[0].episode_id == episodes[2]


def test_a_migration_to_what_cannot_run_changes_nothing(db, models):
    fill(db)
    old = db.encoder_versions()
    (models / "fail").touch()
    for target, error in [
        (toy_encoders(models, "broken")["video_encoder"], "out of order"),
        (EncoderConfig(EncoderRole.Wav2VecBert, source=str(models)), "holds no model"),
        (EncoderConfig(EncoderRole.VJepa2, source=str(models / "audio_encoder-first")), "wav2vec2-bert"),
        (
            EncoderConfig(
                EncoderRole.Wav2VecBert, source=str(models / "audio_encoder-first"), weight_sha="0"
            ),
            "hash",
        ),
        (EncoderConfig(EncoderRole.Wav2VecBert, frames_per_window=4), "frames_per_window"),
        (EncoderConfig(EncoderRole.Gliner), "extractor"),
    ]:
        with pytest.raises((EncoderError, InvalidInputError), match=error):
            db.migrate_encoders(target)
    assert db.encoder_versions() == old


def test_a_config_is_refused_if_a_part_of_it_would_be_ignored(db):
    with pytest.raises(InvalidInputError, match="projection_seed does not apply"):
        db.migrate_encoders(EncoderConfig(EncoderRole.Gist, "lexical", projection_seed=7))
    with pytest.raises(InvalidInputError, match="names no model"):
        db.migrate_encoders(EncoderConfig(EncoderRole.VJepa2, "giant"))


def test_a_text_migration_keeps_recall_by_meaning_throughout(open_local, tmp_path):
    db = open_local(encoder=toy_encoder())
    car, _ = db.observe_many(["red car", "green tea"])
    assert db.flush() == []
    with Fault(tmp_path, "tea", "stall") as fault:
        new = toy_encoder("wider", 128, fault)
        (thread := threading.Thread(target=db.migrate_encoders, args=[new])).start()
        fault.wait_until_met()
        result = db.recall("automobile")
        assert (result.matches[0].episode_id, result.matches[0].confidence > 0.5, result.pending) == (
            car,
            True,
            0,
        )
    thread.join()
    assert (db.stats().encoder, db.recall("automobile").matches[0].episode_id) == ("wider", car)
    events = db.stats().events
    db.migrate_encoders(toy_encoder())  # the log still has what that one made
    assert (db.stats().encoder, db.stats().events) == ("toy", events)
