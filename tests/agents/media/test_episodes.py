"""Storing media, recalling it, and gating it."""

import asyncio

import numpy as np
import pytest
from toy_media import calls, made_media, media_bytes, pictures, sound, toy_encoders, video

from mnemolog import (
    HV,
    AsyncMemory,
    AudioClip,
    EncoderError,
    EncoderRole,
    EncoderVersionMismatchError,
    ImageClip,
    InlineLatent,
    InvalidInputError,
    Modality,
    MultimodalFrame,
    NotFoundError,
    ObserveContext,
    SensoryFrame,
    Tier,
    UnlearnTarget,
    VideoClip,
)
from mnemolog.eventlog import media_files


def ids(recall):
    return [match.episode_id for match in recall.matches]


def test_an_episode_is_recalled_by_clip_sound_image_and_words(open_store, models, tmp_path):
    db = open_store(**toy_encoders(models), encode_wait=120)
    stored = []
    for seed, place in enumerate(["harbour", "kitchen", "meadow"]):
        path = made_media.write_video(tmp_path / "clip.mp4", pictures(seed), 5)
        stored.append(db.observe_multimodal(path, sound(seed), f"filmed in the {place}", source="camera"))
        path.unlink()  # the store has its own copy
    plain = db.observe("the kitchen tap drips")
    assert db.flush() == []
    cue = VideoClip.from_file(made_media.write_video(tmp_path / "cue.webm", pictures(1)[3:], 5, "libvpx"))
    for asked in cue, sound(1, seconds=0.7), ImageClip(pictures(1)[4]), "filmed kitchen":
        best = db.recall(asked).matches[0]
        assert (best.episode_id, best.text, best.provenance.source) == (
            stored[1],
            "filmed in the kitchen",
            "camera",
        )
        assert best.modalities == [Modality.Video, Modality.Audio, Modality.Text]
    assert sorted(ids(db.recall(cue))) == stored
    assert db.get_episode(plain).modality_signatures is None
    assert db.replay().state_digest == db.state_digest()
    assert db.get_media(stored[2], "audio").to_bytes() == sound(2).to_bytes()

    assert db.migrate_encoders(toy_encoders(models, "second")["audio_encoder"]) == []
    db.observe_sensory(sound(1))
    assert db.working_state().frames[0].promoted_to is None
    db.purge(db.unlearn(UnlearnTarget.source("camera"), "asked").audit_id)
    assert (media_bytes(tmp_path / "store"), db.verify().problems) == ({}, [])


def test_the_signatures_are_the_encoders_own_and_unbind_from_the_episodes(open_media, models):
    encoders = toy_encoders(models)
    db = open_media(**encoders)
    episode = db.observe_multimodal(video(1, 4), sound(1), "a caption")
    inputs = {"video": video(1, 4), "audio": sound(1), "text": "a caption"}
    own = {name: db.extract_modality_signature(episode, name) for name in inputs}
    assert own == {name: encoders[f"{name}_encoder"].encode_and_project(one) for name, one in inputs.items()}
    record = db.get_episode(episode)
    assert record.signature == db.extract_modality_signature(episode, Modality.Multimodal)
    for name, signature in own.items():
        assert getattr(record.modality_signatures, name) == signature
        assert record.signature.bind(HV.from_name(f"modality/{name}")).similarity(signature) > 0.7
    assert db.extract_modality_signature(episode, Modality.Image) is None
    assert [(one.modality, one.duration_ms, one.frame_count) for one in record.media] == [
        ("video", 4000, 20),
        ("audio", 1000, None),
    ]
    (learned,) = db.what_did_i_learn()
    assert (learned.kind, learned.id, learned.modalities) == (
        "MultimodalEpisodeStored",
        episode,
        record.modalities,
    )
    with pytest.raises(NotFoundError):
        db.scope("other").extract_modality_signature(episode, "video")


def test_without_a_text_encoder_words_have_their_gist(db):
    for episode in db.observe_multimodal(audio=sound(1), text="a bell"), db.observe("a plain note"):
        assert db.extract_modality_signature(episode, "text") == db.get_episode(episode).gist_signature
    assert set(db.encoder_versions()) == {EncoderRole.Gist, EncoderRole.Wav2VecBert}


def test_the_mean_that_latents_share_is_taken_out(models):
    encoder = toy_encoders(models)["video_encoder"]
    latents = np.stack([encoder.encode(video(seed)) for seed in range(6)])
    units = latents / np.linalg.norm(latents, axis=1, keepdims=True)
    signatures = list(map(encoder.project, latents))
    assert (units @ units.T).min() > 0.99
    assert np.mean([a.similarity(b) for a in signatures for b in signatures if a is not b]) < 0.6


def test_a_cue_finds_its_place_in_a_long_clip_of_many_parts(db, monkeypatch, tmp_path):
    monkeypatch.setattr(media_files, "PART_BYTES", 20_000)
    film = VideoClip(np.concatenate([pictures(seed) for seed in range(5)]), 5)
    db.observe_multimodal(video(7))
    episode = db.observe_multimodal(film)
    best = db.recall(video(3)).matches[0]
    assert (best.episode_id, best.media_offset_ms, best.confidence, best.text) == (
        episode,
        6000,
        1,
        "[video]",
    )
    assert len(media_bytes(tmp_path / "store")) > 4
    assert db.get_media(episode, "video").to_bytes() == film.to_bytes()


def test_filters_teams_and_words_apply_to_a_recall_by_media(db):
    ana, tom = db.scope("ana"), db.scope("tom")
    ana.join_team("crew")
    first = ana.observe_multimodal(
        audio=sound(1), text="morning bell", ctx=ObserveContext(session="s", at="2020-01-01")
    )
    second = ana.observe_multimodal(audio=sound(1), text="evening bell", metadata={"tower": 2}, tags=["dusk"])
    shared = ana.observe_multimodal(audio=sound(2), team="crew")
    assert ids(ana.recall(sound(1))) == [second, first, shared]
    assert ids(ana.recall(sound(1), session="s")) == ids(ana.recall(sound(1), as_of="2021-01-01")) == [first]
    assert ids(ana.recall(sound(1), metadata={"tower": 2})) == ids(ana.recall(sound(1), k=1)) == [second]
    assert [(m.episode_id, m.tags, m.similarity) for m in ana.recall(sound(1), tags=["dusk"]).matches] == [
        (second, ["dusk"], 1)
    ]
    assert ids(ana.recall(sound(1), min_confidence=0.9, tier_floor=Tier.Gist)) == [second, first]
    assert ids(ana.recall(MultimodalFrame(audio=sound(1), text="morning")))[:2] == [first, second]
    assert ids(ana.recall(MultimodalFrame(text="morning")))[0] == first
    assert ids(tom.recall(sound(2))) == ids(ana.recall(video(1))) == []
    tom.join_team("crew")
    assert [(match.episode_id, match.team) for match in tom.recall(sound(1)).matches] == [(shared, "crew")]
    assert tom.get_media(shared, "audio").duration_ms == 1000
    with pytest.raises(NotFoundError):
        tom.get_media(first, "audio")
    with pytest.raises(InvalidInputError, match="trace_attention"):
        ana.recall(sound(1), trace_attention=True)


def test_media_that_was_not_yet_encoded_survives_its_writer(open_media):
    with open_media(background=False, encode_wait=0) as writer:
        episode = writer.observe_multimodal(video(1), text="the launch")
        result = writer.recall(video(1))
        assert (result.matches, result.pending, writer.stats().pending) == ([], 1, 1)
        assert ids(writer.recall("launch")) == [episode]
        assert writer.extract_modality_signature(episode, "video") is None
    assert ids(open_media().recall(video(1))) == [episode]


def test_a_failing_model_loses_nothing(db, models):
    (models / "fail").touch()
    episode = db.observe_multimodal(image=ImageClip(pictures(1)[0]))
    (job,) = db.flush()
    assert (job.job, job.episode_id, "out of order" in job.error) == ("media", episode, True)
    (models / "fail").unlink()
    assert (db.flush(), ids(db.recall(video(1)))) == ([], [episode])


def test_a_refused_write_appends_nothing_and_leaves_no_file(db, open_media, tmp_path):
    db.observe_multimodal(video(1), sound(1), idempotency_key="k")
    db.flush()
    before, files = db.verify().events, media_bytes(tmp_path / "store")
    (empty := tmp_path / "empty.mp4").touch()
    for arguments, error in [
        ({}, "at least one"),
        ({"video": empty}, "is empty"),
        ({"video": video(2), "audio": video(2).to_bytes()}, "no audio track"),
        ({"video": sound(2)}, "VideoClip"),
        ({"video": video(2), "text": " "}, "text is empty"),
        ({"video": video(2), "colour": "red"}, "unknown field"),
        ({"video": video(2), "derived_from": [123]}, "123"),
        ({"video": video(2), "audio": sound(1), "idempotency_key": "k"}, "other media"),
    ]:
        with pytest.raises((InvalidInputError, NotFoundError), match=error):
            db.observe_multimodal(**arguments)
    assert db.observe_multimodal(video(1), sound(1), idempotency_key="k") == ids(db.recall(video(1)))[0]
    assert (db.verify().events, media_bytes(tmp_path / "store")) == (before, files)
    with pytest.raises(EncoderError, match="holds no model"):
        open_media("other", video_encoder=tmp_path / "absent").observe_multimodal(video(1))
    assert (media_bytes(tmp_path / "other"), open_media("other").encoder_versions()) == ({}, {})


def test_a_film_and_its_sound_are_stored_once(db, tmp_path):
    path = made_media.write_film(tmp_path / "regatta.mp4", pictures(1), made_media.tune(1, 2), 5)
    episode = db.observe_multimodal(path, path)
    assert list(media_bytes(tmp_path / "store").values()) == [path.read_bytes()]
    assert ids(db.recall(AudioClip.from_file(path))) == ids(db.recall("regatta")) == [episode]


def test_the_gate_keeps_news_and_no_byte_of_a_repeat(db, tmp_path):
    assert db.surprise_score(video(1)) == 1
    frames = [
        MultimodalFrame(video(1), text="the gate is open", source="yard"),
        SensoryFrame(VideoClip(pictures(1)[1:], 5)),
        MultimodalFrame(video(1), text="the gate is open"),
        MultimodalFrame(video(1), text="a fox crossed"),
        SensoryFrame(sound(1).to_bytes(), Modality.Audio),
        VideoClip(np.concatenate([pictures(1), pictures(2)]), 5),  # its second window is news
    ]
    scores = [(db.surprise_score(frame), db.observe_sensory(frame))[0] for frame in frames]
    buffer = db.working_state().frames
    assert [frame.promoted_to is not None for frame in buffer] == [True, False, False, True, True, True]
    assert [frame.surprise_score for frame in buffer] == scores
    assert [frame.modality for frame in buffer[:2]] == [Modality.Multimodal, Modality.Video]
    assert len(media_bytes(tmp_path / "store")) == 4
    assert db.extract_modality_signature(buffer[4].promoted_to, "audio") is not None
    db.unlearn(UnlearnTarget.source("yard"), "asked")
    assert [frame.id for frame in db.working_state()] == [frame.id for frame in buffer[3:]]


def test_a_latent_takes_the_place_of_a_clip(db, models, tmp_path):
    encoder = toy_encoders(models)["audio_encoder"]
    latent = InlineLatent(encoder.config.version, encoder.encode(sound(1)).tolist())
    episode = db.observe_multimodal(audio=latent)
    assert (media_bytes(tmp_path / "store"), db.get_media(episode, "audio")) == ({}, None)
    assert db.recall(sound(1)).matches[0].confidence == 1
    before = calls(models)
    db.observe_sensory(SensoryFrame(latent, Modality.Audio))
    assert (db.working_state().frames[0].surprise_score, calls(models)) == (0, before)
    with pytest.raises(EncoderVersionMismatchError):
        db.observe_multimodal(audio=InlineLatent("another", latent.latent))
    with pytest.raises(InvalidInputError, match="48 finite numbers"):
        db.observe_multimodal(audio=InlineLatent(latent.encoder, [1.0]))


def test_it_can_all_be_awaited(db):
    async def program(memory):
        episode = await memory.observe_multimodal(video=video(1), audio=sound(1), text="a toast")
        assert ids(await memory.recall(sound(1))) == [episode]
        assert await memory.extract_modality_signature(episode, Modality.Video) is not None
        assert EncoderRole.VJepa2 in await memory.encoder_versions()

    asyncio.run(program(AsyncMemory(db)))
