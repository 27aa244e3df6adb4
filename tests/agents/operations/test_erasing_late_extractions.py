"""`apply_erasures` on a copy that was taken before an episode's facts were extracted."""

import pytest
from answers import objects

from mnemolog import UnlearnTarget

# Too long to be read in the episode's own commit.
FILLER = " la" * 11_000


@pytest.mark.parametrize("purged", [False, True])
@pytest.mark.parametrize("read_first", [False, True])
def test_an_unlearned_fact_goes_and_the_others_stay(open_local, tmp_path, purged, read_first):
    with open_local(background=False) as db:
        db.observe_many(["Ana lives in Oslo. Ana works at Acme.", "Bo lives in Rome.", FILLER])
        db.fork(tmp_path / "fork")
    db = open_local()
    db.query_knowledge("Ana")
    db.flush()
    [oslo] = [fact for fact in db.query_knowledge("Ana") if fact.object == "Oslo"]
    audit_id = db.unlearn(UnlearnTarget.fact(oslo.id), "asked").audit_id
    if purged:
        db.purge(audit_id)

    with open_local("fork", background=read_first) as fork:
        fork.observe("Cy lives in Oslo.")
        fork.flush()
        assert len(fork.query_knowledge("Ana")) == (2 if read_first else 0)
        assert len(fork.apply_erasures(tmp_path / "store").audit_ids) == read_first
    fork = open_local("fork")
    fork.query_knowledge("Ana")
    fork.flush()
    assert [objects(fork.query_knowledge(name)) for name in ("Ana", "Bo", "Cy")] == [
        ["Acme"],
        ["Rome"],
        ["Oslo"],
    ]
    assert (fork.apply_erasures(tmp_path / "store").audit_ids, fork.verify().problems) == ([], [])


@pytest.mark.parametrize("read_first", [False, True])
def test_an_unlearned_belief_does_not_form(open_local, tmp_path, read_first):
    with open_local(background=False, belief_promotion_threshold=3) as db:
        db.observe_many([*(f"Ana lives in Oslo. Day {day}." for day in range(3)), FILLER])
        db.fork(tmp_path / "fork")
    db = open_local(belief_promotion_threshold=3)
    db.query_knowledge("Ana")
    db.flush()
    db.consolidate()
    [belief] = db.what_do_i_believe()
    db.unlearn(UnlearnTarget.belief(belief.id), "asked")
    with open_local("fork", background=read_first) as fork:
        fork.query_knowledge("Ana")
        fork.flush()
        fork.apply_erasures(tmp_path / "store")
    fork = open_local("fork", belief_promotion_threshold=3)
    fork.query_knowledge("Ana")
    fork.flush()
    fork.consolidate()
    assert (fork.what_do_i_believe(), objects(fork.query_knowledge("Ana"))) == ([], ["Oslo"])
