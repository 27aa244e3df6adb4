"""From triples to signatures and back, and queries by pattern."""

import itertools
import random

import pytest
from answers import atoms, ids, utc

from mnemolog import HV, InvalidInputError, NeurosymbolicQuery, Query, UnlearnTarget


def round_trip(db, triples, names=()):
    found = db.signature_to_triples(db.triples_to_signature(triples), names)
    return {(triple.subject, triple.predicate, triple.object) for triple in found}


def test_a_signature_knows_roles_and_ignores_order_case_and_repeats(db):
    there, back, sign = ("Noor", "likes", "Ivo"), ("Ivo", "likes", "Noor"), db.triples_to_signature
    assert sign([there]).similarity(sign([back])) < 0.7
    assert sign([there, back]) == sign([back, ("NOOR", "Likes", "ivo"), back])


def test_triples_come_back_among_many_concepts(db):
    rng, names = random.Random(1), [f"Concept {number}" for number in range(1000)]
    predicates = ["likes", "not_likes", "owes", "taught"]
    db.observe("A list", triples=list(zip(names[::2], itertools.cycle(predicates), names[1::2])))
    for size in (1, 2, 3, 3, 5):
        triples = {(rng.choice(names), rng.choice(predicates), rng.choice(names)) for _ in range(size)}
        assert round_trip(db, list(triples)) == triples


def test_triples_that_share_their_parts_come_back(db):
    people = ["Noor", "Ivo", "Wen"]
    possible = [(a, verb, b) for a, b in itertools.permutations(people, 2) for verb in ("likes", "owes")]
    rng = random.Random(2)
    for size in (2, 3) * 10:
        triples = rng.sample(possible, size)
        assert round_trip(db, triples, [*people, "likes", "owes"]) == set(triples)


def test_values_keep_their_type(db):
    triples = [("Noor", "age", 41), ("Noor", "born_on", utc(1984, 2, 9)), ("Noor", "flat", "41")]
    signature = db.get_episode(db.observe("Her details", triples=triples)).signature
    assert signature == db.triples_to_signature(triples)
    assert round_trip(db, triples) == set(triples)


def test_a_noisy_signature_decodes_with_less_confidence(db):
    db.learn("Noor", "likes", "olives")
    signature = db.triples_to_signature([("Noor", "likes", "olives")])
    for bit in range(0, 8192, 5):
        (signature.clear_bit if signature.get_bit(bit) else signature.set_bit)(bit)
    (triple,) = db.signature_to_triples(signature)
    assert (triple.key, triple.confidence) == (("noor", "likes", "olives"), pytest.approx(0.6, abs=0.01))


def test_only_names_that_the_scope_knows_are_decoded(db, other):
    known, unknown = ("Noor", "likes", "olives"), ("Noor", "likes", "quince")
    episode = db.observe("Noor likes olives")
    assert round_trip(db, [known, unknown]) == {known}
    assert round_trip(db, [unknown]) == round_trip(other, [known]) == set()
    assert db.signature_to_triples(HV.from_name("noise")) == db.signature_to_triples(HV.zero()) == []
    db.unlearn(UnlearnTarget.episode(episode), reason="test")
    assert round_trip(db, [known]) == set()


def test_a_pattern_selects_and_the_cue_ranks(db):
    olives, opera, _, ivo = db.observe_many(
        ["Noor likes olives", "Noor loves opera", "Noor hates rowing", "Ivo likes olives"]
    )
    recall = db.neurosymbolic_query(NeurosymbolicQuery("Noor", "likes", cue="opera"))
    assert ids(recall) == [opera, olives]
    assert set(atoms(recall)) == {("Noor", "olives"), ("Noor", "opera")}
    assert set(ids(db.neurosymbolic_query(NeurosymbolicQuery(object="olives")))) == {olives, ivo}
    assert atoms(db.neurosymbolic_query(NeurosymbolicQuery(predicate="not_likes"))) == [("Noor", "rowing")]
    assert db.neurosymbolic_query(NeurosymbolicQuery("Wen")).matches == []


def test_a_pattern_keeps_to_what_holds_at_the_time_asked(db, clock):
    old, then = db.observe("Noor lives in Porto"), clock.now
    new = db.observe("Noor moved to Ghent", at=clock.advance(days=1))
    assert ids(db.neurosymbolic_query(NeurosymbolicQuery("Noor", "lives_in"))) == [new]
    earlier = NeurosymbolicQuery("Noor", "lives_in", cue=Query.cue("home").as_of(then))
    assert ids(db.neurosymbolic_query(earlier)) == [old]


def test_bad_input_is_refused(db):
    for call, argument in (
        (db.triples_to_signature, []),
        (db.triples_to_signature, [("Noor", "likes")]),
        (db.signature_to_triples, b"bytes"),
        (db.neurosymbolic_query, NeurosymbolicQuery(cue="olives")),
        (db.neurosymbolic_query, "Noor"),
    ):
        with pytest.raises(InvalidInputError):
            call(argument)
