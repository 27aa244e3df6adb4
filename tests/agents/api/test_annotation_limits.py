"""Repeated annotations can't take an episode past the limits that it was stored under."""

import pytest

from mnemolog import InvalidInputError


def test_metadata_is_limited_in_all(db):
    episode = db.observe("A note.", metadata={"first": "x" * 600_000})
    with pytest.raises(InvalidInputError, match="after this change"):
        db.annotate(episode, metadata={"second": "x" * 600_000})
    assert list(db.get_episode(episode).provenance.metadata) == ["first"]
    db.annotate(episode, metadata={"second": "x" * 700_000}, remove_metadata=["first"])
    assert list(db.get_episode(episode).provenance.metadata) == ["second"]


def test_tags_are_limited_in_all(db):
    episode = db.observe("A note.", tags=[f"tag-{number}" for number in range(1024)])
    with pytest.raises(InvalidInputError, match="after this change has 1,025"):
        db.annotate(episode, tags=["new"])
    db.annotate(episode, tags=["new", "tag-1"], remove_tags=["tag-0"])
    assert len(db.get_episode(episode).tags) == 1024
