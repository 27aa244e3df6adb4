"""Data sets with video and sound, and a program that uses all of agidb's v2.1 calls."""

import asyncio

import numpy as np
import pytest
from huggingface_hub import constants
from made_brains import TR, planted, topics

import mnemolog as agidb

pytest.importorskip("av", reason="the multimodal extra is not installed")
import toy_media
from toy_media import made_media

STEPS = 42


@pytest.fixture
def encoders(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return {**toy_media.toy_encoders(tmp_path / "models"), "text_encoder": None, "encoder": "lexical"}


@pytest.fixture
def film(tmp_path):
    """Its topics show in its pictures and its sound."""
    folder, shown = planted(tmp_path / "film", steps=STEPS), topics(0, STEPS).tolist()
    scenes = {topic: list(toy_media.pictures(topic))[:3] for topic in set(shown)}
    tunes = {topic: made_media.tune(topic, TR) for topic in set(shown)}
    video = agidb.VideoClip([picture for topic in shown for picture in scenes[topic]], 3 / TR)
    audio = agidb.AudioClip(np.concatenate([tunes[topic] for topic in shown]), made_media.RATE)
    (folder / "video.mkv").write_bytes(video.to_bytes())
    (folder / "audio.wav").write_bytes(audio.to_bytes())
    return folder


def test_a_signal_in_the_media_alone_is_found(film, encoders):
    (film / "stimulus.csv").unlink()
    report = agidb.BamsBenchmark(agidb.BamsConfig(film, min_gap_seconds=12), **encoders).run_full_suite()
    assert report.reproduction["movies"]["film"]["modalities"] == ["video", "audio"]
    assert "wordcount" not in report.systems
    for name in "mnemolog", "raw":
        assert report.systems[name].overall > 0.3
        assert report.systems[name].p_value < 0.05
    assert report.systems["mnemolog-state"].overall > 0.1


def test_the_reports_digest_covers_the_media(film):
    def digest():
        report = agidb.BamsBenchmark(film, encoder="lexical").run_full_suite(["random"])
        return report.reproduction["movies"]["film"]["sha256"]

    before = digest()
    (film / "audio.wav").write_bytes(toy_media.sound(7).to_bytes())
    assert digest() != before


def test_media_can_be_left_out(film, encoders, tmp_path):
    benchmark = agidb.BamsBenchmark(agidb.BamsConfig(film, use_media=False), **encoders)
    assert benchmark.run_single_movie("film", "mnemolog").overall > 0.3
    assert toy_media.calls(tmp_path / "models") == 0


def test_every_step_of_agidbs_example(film, encoders, tmp_path):
    (tmp_path / "workshop.mkv").write_bytes(toy_media.video(7).to_bytes())
    (tmp_path / "workshop.wav").write_bytes(toy_media.sound(7).to_bytes())

    async def program():
        db = await agidb.Agidb.open(tmp_path / "notes.agidb", bams_dataset=film, **encoders)
        await db.observe("Odile praised a luthier in Ghent", ctx=agidb.ObserveContext())
        await db.observe_multimodal(
            video=agidb.VideoClip.from_file(tmp_path / "workshop.mkv"),
            audio=agidb.AudioClip.from_file(tmp_path / "workshop.wav"),
            text="odile shows the luthier's workshop",
        )
        goal = await db.set_goal(agidb.Goal(description="get the violin repaired"))
        await db.assert_belief(agidb.Belief(claim="Odile trusts the luthier", confidence=0.9))
        result = await db.recall(agidb.Query.cue("which luthier did odile speak of?"))
        score = await db.bams_self_score()
        await db.close()
        return goal, result, score

    goal, result, score = asyncio.run(program())
    assert result.active_goals == [goal]
    assert [0 < match.confidence <= 1 and "luthier" in match.text for match in result.matches] == [True, True]
    assert score.overall > 0.3
    assert toy_media.calls(tmp_path / "models") > 2 * STEPS
