"""What reads keep between writes equals what a scope that was just loaded works out."""

import random
from datetime import timedelta

import pytest

from mnemolog import Belief, IntrospectionQuery, UnlearnTarget
from mnemolog.projections.mind.revisions import History

OPINION = "I think that Tom likes tea."
SAID = [
    *[OPINION] * 4,
    f"{OPINION} Tom likes tea.",
    "Tom likes tea.",
    "Tom does not like tea.",
    "I don't think that Tom likes tea.",
    "Tom lives in Oslo.",
    "Tom lives in Rome.",
    "Ana met Tom in Lisbon.",
    "Ana works at Acme.",
    "Ana works at Initech.",
]


def answers(db):
    return db.introspect(IntrospectionQuery(limit=100)), db.recall("Does Tom like tea?").beliefs


@pytest.mark.parametrize("seed", range(2))
def test_reads_between_writes_change_no_answer(open_local, clock, seed):
    db, rng, stored = open_local(track_access=False, partitions=1), random.Random(seed), []
    for step in range(60):
        clock.now += timedelta(minutes=1)
        for text in rng.choices(SAID, k=rng.randint(1, 2)):
            stored.append(
                db.observe(text, speaker=rng.choice(["Ana", "Bo"]), source=rng.choice([None, "mail"]))
            )
        if step == 15:
            db.assert_belief(Belief("Tom likes tea", confidence=0.4))
        elif step == 30:
            db.unlearn(UnlearnTarget.episode(stored[5]), "asked")
        elif step == 45:
            db.learn("Tom", "lives_in", "Paris", source_episodes=[stored[-1]])
        kept = answers(db)
        if step % 7 == 6:
            with open_local(track_access=False) as fresh:
                assert kept == answers(fresh)
    assert kept[0].contradictions
    assert len(kept[1][0].belief.evidence) > 10


def test_an_opinion_said_again_is_one_more_step(open_local, monkeypatch):
    db, steps, take = open_local(), [], History.take
    db.observe_many(["I think that cats are better than dogs."] * 30)
    db.recall("cats")
    monkeypatch.setattr(History, "take", lambda *given: steps.append(1) or take(*given))
    db.observe("I think that cats are better than dogs.")
    assert len(db.recall("cats").beliefs[0].belief.evidence) == 31
    assert len(steps) == 1
