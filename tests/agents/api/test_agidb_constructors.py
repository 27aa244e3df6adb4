"""What a caller hands to agidb can be built from the fields that agidb gives it."""

import numpy as np
import pytest

import mnemolog as agidb
from mnemolog import InvalidInputError


def test_a_goal_with_every_field(db, clock):
    goal = agidb.Goal(
        id=0,
        parent_id=None,
        description="restring the violin",
        state=agidb.GoalState.Active,
        success_criteria=[],
        deadline=None,
        signature=agidb.HV.zero(),
        created_at=clock.now,
        updated_at=clock.now,
        provenance=agidb.Provenance(source="note", session_id=None, trace_id=None, metadata={}),
    )
    stored = db.get_goal(db.set_goal(goal))
    assert (stored.description, stored.provenance.source) == ("restring the violin", "note")
    assert stored.signature == agidb.Goal.new("restring the violin").signature != agidb.HV.zero()


def test_a_belief_with_every_field(db, clock):
    db.define_concept("Odile")
    belief = agidb.Belief(
        id=0,
        claim="Odile plays the viola",
        subject=db.get_concept("Odile").id,
        predicate="plays",
        object="viola",
        confidence=0.8,
        evidence=[],
        contradictions=[],
        revision_log=[],
        signature=agidb.HV.zero(),
        t_valid_start=clock.now,
        t_valid_end=None,
        t_tx_start=clock.now,
        t_tx_end=None,
        provenance=agidb.Provenance(),
        withdrawn_at=None,
    )
    stored = db.get_belief(db.assert_belief(belief))
    assert stored.signature == db.triples_to_signature([("Odile", "plays", "viola")])


def calibration(clock, theta):
    return agidb.BrainCalibration(
        theta_brain=theta,
        fitted_at=clock.now,
        calibration_dataset="subject-1",
        tribe_version="v2",
        tribe_weights_sha="0" * 64,
        neural_threshold_sigma=1.5,
        pearson_correlation=0.6,
    )


def test_a_calibration_from_elsewhere_sets_the_gate(open_local, clock):
    def promoted(name, theta):
        db = open_local(name, brain_calibration=calibration(clock, theta))
        for text in ("The kettle is on in the kitchen", "The kettle is on in the kitchen now"):
            db.observe_sensory(agidb.SensoryFrame.text(text))
        assert db.brain_calibration() == calibration(clock, theta)
        return db.count_episodes()

    assert (promoted("low", 0.01), promoted("high", 0.99)) == (2, 1)
    with pytest.raises(InvalidInputError, match="theta_brain"):
        calibration(clock, float("nan"))


def test_clips_take_their_duration_and_refuse_a_wrong_one():
    pytest.importorskip("av", reason="the multimodal extra is not installed")
    frames, samples = [np.zeros((16, 16, 3), np.uint8)] * 4, [0.0] * 8000
    assert agidb.VideoClip(frames=frames, fps=2.0, duration_ms=2000).duration_ms == 2000
    assert agidb.AudioClip(samples=samples, sample_rate=16_000, duration_ms=500).duration_ms == 500
    with pytest.raises(InvalidInputError, match="4 frames at 2 a second last 2,000 ms"):
        agidb.VideoClip(frames, 2.0, 60_000)
    with pytest.raises(InvalidInputError, match="last 500 ms"):
        agidb.AudioClip(samples, 16_000, 1000)
