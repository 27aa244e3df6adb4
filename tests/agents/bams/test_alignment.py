"""A store's own score, and its calibration."""

import dataclasses
import json
import tempfile

import numpy as np
import pytest
from made_brains import changed, planted, startling
from raw_logs import files_under, holding
from toy_encoders import toy_encoder

from mnemolog import (
    BamsBenchmark,
    BamsError,
    CalibrationDataset,
    CalibrationError,
    EncoderError,
    InvalidInputError,
)

HUM = "the old mill wheel turns slowly round, "


def keeps_a_small_change(db):
    for turn in "first", "second":
        db.observe_sensory(HUM + turn)
    return db.working_state().frames[-1].promoted_to is not None


def test_the_self_score_is_the_benchmarks(db, movie):
    expected = BamsBenchmark(movie, encoder="lexical").run_single_movie("tale", "mnemolog")
    assert db.bams_self_score(movie).networks == expected.networks
    assert db.stats().episodes == 0


def test_only_the_score_is_logged(open_local, movie, tmp_path, monkeypatch, clock):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    db = open_local(bams_dataset=movie)
    db.observe("Tom keeps bees")
    digest, score = db.state_digest(), db.bams_self_score()
    [logged] = db.sql("select payload from events where kind = 'bams_scored'", all_scopes=True)["payload"]
    assert json.loads(logged.as_py())["overall"] == score.overall
    assert (db.state_digest(), db.scopes(), score.computed_at) == (digest, ["default"], clock.now)
    assert holding(files_under(tmp_path / "store"), "harbour") == list(scratch.iterdir()) == []
    with pytest.raises(InvalidInputError, match="read-only"):
        db.at(db.position()).bams_self_score()


def test_the_stores_own_encoder_is_scored(open_local, movie):
    db = open_local(encoder=toy_encoder())
    db.observe("Tom keeps bees")
    expected = BamsBenchmark(movie, encoder=toy_encoder()).run_single_movie("tale", "mnemolog")
    assert db.bams_self_score(movie).overall == expected.overall
    with pytest.raises(EncoderError, match="open it with that encoder"):
        open_local(encoder=None).bams_self_score(movie)


def test_no_number_is_invented(open_local, tmp_path):
    db = open_local()
    with pytest.raises(BamsError, match="bams_dataset"):
        db.bams_self_score()
    for call in db.recalibrate, db.brain_calibration, lambda: db.surprise_score_brain_calibrated("x"):
        with pytest.raises(CalibrationError):
            call()
    for dataset, cause in (
        (tmp_path / "absent", "no data set"),
        (planted(tmp_path / "eyes", networks=["visual"]), "none of the associative"),
        (startling(tmp_path / "short", steps=40), "too short"),
        (CalibrationDataset(startling(tmp_path / "calm"), neural_threshold_sigma=9), "9 standard deviations"),
    ):
        with pytest.raises(CalibrationError, match=cause):
            db.recalibrate(dataset)
    with pytest.raises(CalibrationError, match="no calibration"):
        db.brain_calibration()


def test_a_good_fit_is_kept_and_moves_the_gate(open_store, open_local, tmp_path):
    db = open_store()
    assert keeps_a_small_change(db.scope("before"))
    fitted = db.recalibrate(startling(tmp_path / "mill"))
    assert (fitted.weak, fitted.pearson_correlation > 0.8) == (False, True)
    assert not keeps_a_small_change(db)
    small, news = (db.surprise_score_brain_calibrated(text) for text in (HUM + "third", "A fox got in"))
    assert db.surprise_score_brain_calibrated(HUM + "first") == 0 < small < 0.5 < news
    assert open_local().brain_calibration() == fitted
    assert keeps_a_small_change(open_local(surprise_threshold=0.4).scope("overruled"))
    assert not keeps_a_small_change(open_local("elsewhere", brain_calibration=fitted))


def test_a_weak_fit_says_so_and_leaves_the_gate(open_local, tmp_path, caplog):
    db = open_local()
    fitted = db.recalibrate(startling(tmp_path / "mill", responsive=False))
    assert fitted.weak
    assert "weak_calibration" in caplog.text
    assert db.brain_calibration() == fitted
    assert keeps_a_small_change(open_local(brain_calibration=dataclasses.replace(fitted, theta_brain=0.9)))


def test_the_fit_is_judged_on_the_half_that_it_never_saw(open_local, tmp_path):
    folder = startling(tmp_path / "mill")
    with np.load(folder / "responses.npz") as arrays:
        mean = arrays["mean"]
    mean[63:] = np.random.default_rng(0).permutation(mean[63:])
    changed(folder, mean=mean)
    fitted = open_local().recalibrate(folder)
    assert (fitted.fit_correlation > 0.7, fitted.weak) == (True, True)


def test_a_calibration_ends_with_its_encoder(open_local, tmp_path):
    db = open_local()
    db.recalibrate(startling(tmp_path / "mill"))
    db.migrate_encoders(toy_encoder())
    assert keeps_a_small_change(db)
    with pytest.raises(CalibrationError, match="recalibrate again"):
        db.brain_calibration()
