"""A checkpoint is a name that stands wherever a position can."""

import pytest

from mnemolog import InvalidInputError, NotFoundError, UnlearnTarget


def texts(db):
    return [one.text for one in db.between("2000-01-01", "2100-01-01")]


def test_a_checkpoint_holds_through_compaction_purge_and_reopening(open_store, open_local):
    db = open_store(partitions=2)
    _, gone = db.observe_many(["the well is full", "a secret"])
    assert db.checkpoint("post-dawn") == "post-dawn"
    db.observe("the well is dry")
    db.purge(db.unlearn(UnlearnTarget.episode(gone), "asked").audit_id)
    db.compact()
    again = open_local()
    assert texts(again.at("post-dawn")) == ["the well is full"]
    assert [one.text for one in db.diff("post-dawn").episodes.added] == ["the well is dry"]
    [listed] = again.history.checkpoints()
    assert again.at("post-dawn").position() == listed.position
    assert db.verify().ok


def test_copies_keep_the_checkpoints_that_still_mean_the_same(open_local, tmp_path):
    db = open_local(partitions=2)
    for name in ("dawn", "noon", "dusk"):
        db.observe(name)
        db.checkpoint(name)
    db.fork(tmp_path / "fork", at="noon")
    fork = open_local("fork")
    assert [one.name for one in fork.history.checkpoints()] == ["dawn", "noon"]
    assert (texts(fork), texts(fork.at("dawn"))) == (["dawn", "noon"], ["dawn"])
    db.repartition(tmp_path / "wider", 3)
    assert open_local("wider").history.checkpoints() == []


def test_a_name_is_taken_until_it_is_dropped(open_local):
    db = open_local()
    db.checkpoint("dawn")
    db.observe("later")
    with pytest.raises(InvalidInputError, match="already a checkpoint"):
        db.checkpoint("dawn")
    with pytest.raises(InvalidInputError, match="did you mean 'dawn'"):
        db.at("dwan")
    with pytest.raises(InvalidInputError, match="read-only"):
        db.at("dawn").checkpoint("then")
    db.history.drop_checkpoint("dawn")
    with pytest.raises(NotFoundError):
        db.history.drop_checkpoint("dawn")
    assert texts(db.at(db.checkpoint("dawn"))) == ["later"]


@pytest.mark.parametrize("name", ["", " ", None, 7, "2025-03-01", "20250301", "pos-1", "x" * 201])
def test_a_name_that_could_not_be_used_is_refused(open_local, name):
    db = open_local()
    with pytest.raises(InvalidInputError):
        db.checkpoint(name)
    assert db.history.checkpoints() == []
