"""A triple's subject may be a concept's id."""

import pytest

from mnemolog import InvalidInputError, NotFoundError, Query, Triple


def plays(subject, instrument):
    return Triple(subject=subject, predicate="plays", object=instrument, confidence=0.9, source_episode=None)


@pytest.fixture
def odile(db):
    db.define_concept("Odile")
    return db.get_concept("Odile").id


def test_an_episodes_triples_take_an_id(db, odile):
    ids = [
        db.observe("one", triples=[plays(odile, "viola")]),
        *db.observe_many([{"text": "two", "triples": [(odile, "plays", "oboe")]}]),
        *db.observe_batch({db._client.scope_name: {"text": "three", "triples": [plays(odile, "harp")]}}),
    ]
    stated = [(triple.subject, triple.object) for id in ids for triple in db.get_episode(id).triples]
    assert stated == [("Odile", "viola"), ("Odile", "oboe"), ("Odile", "harp")]


def test_an_id_asks_what_the_name_does(db, odile):
    episode = db.observe("She is in the quartet", triples=[plays("Odile", "viola")])
    by_id, by_name = [plays(odile, "viola")], [plays("Odile", "viola")]
    assert db.triples_to_signature(by_id) == db.triples_to_signature(by_name)
    found = db.recall(Query(extracted_triples=by_id)).matches
    assert found == db.recall(Query(extracted_triples=by_name)).matches
    assert found[0].episode_id == episode
    assert db.recall_batch({db._client.scope_name: Query(extracted_triples=by_id)})[0].matches == found


def test_an_id_that_the_scope_lacks_stores_nothing(db, odile):
    item = {"text": "one", "triples": [plays(odile, "viola")]}
    with pytest.raises(NotFoundError, match=f"no concept with id {odile}"):
        db.observe_batch({db._client.scope_name: item, "other": item})
    assert db.count_episodes() == db.scope("other").count_episodes() == 0


@pytest.mark.parametrize("subject", [-1, True, 1.5, None])
def test_other_subjects_are_refused(subject):
    with pytest.raises(InvalidInputError, match="subject"):
        plays(subject, "viola")
