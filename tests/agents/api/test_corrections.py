"""Replacing the object of one fact."""

from datetime import timedelta

import pytest

from mnemolog import InvalidInputError, NotFoundError, UnlearnTarget

SAID = [("Ana", "lives_in", "Oslo"), ("Ana", "likes", "tea"), ("Ana", "likes", "chess")]


def held(db, **options):
    return sorted(f"{fact.predicate} {fact.object}" for fact in db.query_knowledge("Ana", **options))


def id_of(db, value):
    return next(fact.id for fact in db.query_knowledge("Ana") if fact.object == value)


@pytest.mark.parametrize("days", [0, 3])
@pytest.mark.parametrize("wrong", ["Oslo", "tea"])
def test_only_that_fact_changes_until_the_correction_is_unlearned(db, clock, wrong, days):
    said_at, episode = clock.now, db.observe("About Ana.", triples=SAID)
    before = held(db)
    clock.now += timedelta(days=days)
    corrected = db.correct(id_of(db, wrong), "Xyz")
    after = sorted(line.replace(wrong, "Xyz") for line in before)
    assert held(db) == held(db, as_of=said_at) == after
    [fact] = [one for one in db.query_knowledge("Ana") if one.id == corrected]
    assert (fact.object, fact.source_episodes, fact.t_valid_start) == ("Xyz", [episode], said_at)
    assert db.state_digest() == db.replay().state_digest
    db.unlearn(UnlearnTarget.fact(corrected), "it was right")
    assert held(db) == before


@pytest.mark.parametrize("wrong", ["Oslo", "tea"])
def test_it_goes_with_its_episode(db, wrong):
    episode = db.observe("About Ana.", triples=SAID)
    db.correct(id_of(db, wrong), "Xyz")
    db.unlearn(UnlearnTarget.episode(episode), "asked")
    assert held(db, history=True) == []


def test_unlearning_the_wrong_value_leaves_no_copy_of_it_and_keeps_the_right_one(db):
    db.learn("Ana", "likes", "chess", supersede=False)
    wrong = db.learn("Ana", "likes", "tea", supersede=False)
    db.correct(wrong, "coffee")
    db.unlearn(UnlearnTarget.fact(wrong), "asked")
    assert held(db, history=True) == ["likes chess", "likes coffee"]


def test_a_value_beside_one_that_superseded_stays_and_the_superseded_one_stays_ended(db):
    db.learn("Ana", "works_at", "Acme")
    wrong = db.learn("Ana", "works_at", "Haldn")
    db.learn("Ana", "works_at", "Brill", supersede=False)
    db.correct(wrong, "Halden")
    assert held(db) == ["works_at Brill", "works_at Halden"]


def test_a_correction_can_be_corrected_and_overtaken(db, clock):
    db.observe("About Ana.", triples=SAID)
    db.correct(db.correct(id_of(db, "tea"), "coffee"), "tea")
    db.correct(db.correct(id_of(db, "Oslo"), "bergen"), "Bergen")
    assert held(db) == ["likes chess", "likes tea", "lives_in Bergen"]
    clock.now += timedelta(days=1)
    db.observe("Ana lives in Lima.")
    assert held(db, predicate="lives_in") == ["lives_in Lima"]


def test_it_holds_after_the_episodes_are_read_again(open_local, clock):
    db = open_local(encoder="minilm", extractor="reader")
    db.observe("I live in Oslo. I like tea and chess.", speaker="Ana")
    db.flush()
    clock.now += timedelta(days=1)
    db.correct(id_of(db, "Oslo"), "Bergen")
    db.correct(id_of(db, "tea"), "coffee")
    assert db.reread() == 1
    db.flush()
    assert {fact.object for fact in db.query_knowledge("Ana")} == {"Bergen", "coffee", "chess"}


def test_what_cannot_be_corrected_is_refused(db, other):
    old = db.learn("Ana", "lives_in", "Oslo")
    new = db.learn("Ana", "lives_in", "Lima")
    with pytest.raises(InvalidInputError, match="no longer holds"):
        db.correct(old, "Bergen")
    with pytest.raises(InvalidInputError, match="object"):
        db.correct(new, None)
    with pytest.raises(NotFoundError, match="no fact"):
        other.correct(new, "Bergen")
    assert held(db) == ["lives_in Lima"]
