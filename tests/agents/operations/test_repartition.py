"""A copy with another number of partitions has the same state."""

import pytest
from answers import stored_texts, texts

from mnemolog import Belief, Goal, InvalidInputError, UnlearnTarget

NAMES = [f"agent {number}" for number in range(6)]


def fill(db):
    told = None
    for name in NAMES:
        agent = db.scope(name)
        agent.join_team("crew")
        note = agent.observe(f"{name} says Ines lives in Porto.", idempotency_key="first", source=name)
        told = agent.observe("A tale", source="tale", derived_from=told and [told])
        agent.revise_belief(
            agent.assert_belief(Belief("Porto is rainy", evidence=[note])), told, "contradicts"
        )
        agent.complete_goal(agent.set_goal(Goal("settle in")), [note])
        agent.set_goal(Goal("find work"))
        agent.set_context("s", "colour", "blue")
        agent.commit_session("s")
        agent.recall("Porto", trace_attention=True)
        agent.observe(f"{name} mended the net", team="crew")
    db.purge(db.unlearn(UnlearnTarget.source(NAMES[1]), "purged", scopes="all").audit_id)
    db.unlearn(UnlearnTarget.source(NAMES[2]), "hidden", scopes="all")
    db.scope("Wanda").observe("Only its scope's name is erased.")
    db.purge(db.unlearn(UnlearnTarget.concept("Wanda"), "a name", scopes="all").audit_id)


@pytest.mark.parametrize("partitions", [1, 7, 64])
def test_every_scope_keeps_its_state(open_local, tmp_path, partitions):
    fill(db := open_local(partitions=4))
    report = db.repartition(tmp_path / "copy", partitions)
    copy = open_local("copy", partitions=partitions)
    assert copy.verify().problems == []
    assert copy.replay().digests == db.replay().digests
    assert copy.scope("Wanda").state_digest() == db.scope("Wanda").state_digest()
    new_id = dict(zip(report.ids["old"].to_pylist(), report.ids["new"].to_pylist(), strict=True))
    old, new = db.scope(NAMES[0]), copy.scope(NAMES[0])
    first = f"{NAMES[0]} says Ines lives in Porto."
    assert new.observe(first, idempotency_key="first") == new_id[old.observe(first, idempotency_key="first")]
    assert texts(new.recall("the net")) == texts(old.recall("the net"))
    assert [one.status for one in copy.unlearn_history()] == ["purged"] * 3

    assert new.unlearn(UnlearnTarget.source("tale"), "asked").episodes_removed == len(NAMES)
    assert "A tale" not in stored_texts(copy.scope(NAMES[-1]))


def test_its_ids_are_not_taken_for_the_originals(open_local, tmp_path):
    db = open_local()
    db.observe("anything")
    db.repartition(tmp_path / "copy", 16)
    with pytest.raises(InvalidInputError):
        open_local("copy").apply_erasures(tmp_path / "store")
    with pytest.raises(InvalidInputError, match="partitions"):
        db.repartition(tmp_path / "other", 0)
