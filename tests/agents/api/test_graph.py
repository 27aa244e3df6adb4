"""The semantic graph: concepts, aliases, hops, contradictions, and the tiers that facts give a recall."""

import pytest
from answers import ids, objects, utc

from mnemolog import ConceptType, InvalidInputError, NotFoundError, Query, Tier, Triple, UnlearnTarget


def said(facts):
    return [(fact.subject, fact.predicate, fact.object) for fact in facts]


def clashes(db, about=None):
    return [(found.earlier.object, found.later.object, found.kind) for found in db.contradictions(about)]


def test_what_about_has_what_is_established_and_holds_now_surest_first(db, clock):
    db.learn("Noor", "lives_in", "Porto")
    clock.advance(days=1)
    db.learn("Noor", "lives_in", "Ghent", confidence=0.6)
    db.learn("Ivo", "reports_to", "Noor")
    db.observe("Noor likes olives")
    assert said(m.atom for m in db.what_about("noor")) == [
        ("Ivo", "reports_to", "Noor"),
        ("Noor", "lives_in", "Ghent"),
    ]
    assert objects(db.query_knowledge("Noor")) == ["olives", "Ghent"]
    assert db.what_about("nobody") == []


def test_concepts_have_types_and_ids_and_go_with_their_episodes(db, other, clock):
    first = db.observe("Noor lives in Porto")
    db.observe("Noor works at Brightside")
    assert [(c.canonical_name, c.concept_type, c.mentions) for c in db.concepts()] == [
        ("Noor", ConceptType.Person, 2),
        ("Brightside", ConceptType.Organisation, 1),
        ("Porto", ConceptType.Place, 1),
    ]
    porto = db.get_concept("PORTO")
    assert (db.get_concept(porto.id), porto.created_at) == (porto, clock.now)
    assert said(db.query_knowledge(porto.id, incoming=True)) == [("Noor", "lives_in", "Porto")]
    db.unlearn(UnlearnTarget.episode(first), reason="test")
    for scope in (db, other):
        assert scope.get_concept("Porto") is scope.get_concept(porto.id) is None
        with pytest.raises(NotFoundError):
            scope.what_about(porto.id)


def test_a_definition_sets_the_type(db):
    db.observe("Noor lives in Porto")
    db.define_concept("Porto", "thing")
    assert db.get_concept("Porto").concept_type == ConceptType.Thing
    for arguments in (("",), ("Porto", "city"), ("Porto", "place", "Oporto")):
        with pytest.raises(InvalidInputError):
            db.define_concept(*arguments)


def test_an_alias_joins_the_facts_of_two_names_until_it_is_unlearned(db, clock):
    db.learn("Margaret", "lives_in", "Porto")
    clock.advance(days=1)
    db.learn("Peggy", "lives_in", "Ghent")
    assert objects(db.query_knowledge("Margaret")) == ["Porto"]
    link = db.observe("Margaret, also known as Peggy, waved")
    assert objects(db.query_knowledge("Margaret")) == objects(db.query_knowledge("Peggy")) == ["Ghent"]
    assert (db.get_concept("peggy").canonical_name, db.get_concept("peggy").aliases) == (
        "Margaret",
        ["Peggy"],
    )
    assert db.recall("Margaret").semantic_atoms[0].atom.object == "Ghent"
    db.unlearn(UnlearnTarget.episode(link), reason="test")
    assert objects(db.query_knowledge("Margaret")) == ["Porto"]


def test_aliases_may_chain_and_loop(db):
    for name, alias in (("Peg", "P"), ("Margaret", "Peg"), ("P", "Margaret")):
        db.define_concept(name, aliases=[alias])
    assert [(c.canonical_name, c.aliases) for c in db.concepts()] == [("Margaret", ["P", "Peg"])]


def test_hops_go_breadth_first_and_stop_at_cycles_and_denials(db):
    chain = [
        ("Noor", "works_at", "Brightside"),
        ("Brightside", "located_in", "Ghent"),
        ("Ghent", "honours", "Noor"),
    ]
    for triple in chain:
        db.learn(*triple)
    assert [said(db.query_knowledge("Noor", depth=depth)) for depth in (1, 2, 9)] == [
        chain[:1],
        chain[:2],
        chain,
    ]
    assert set(said(db.query_knowledge("Ghent", incoming=True))) == set(chain[1:])
    db.learn("Ivo", "not_works_at", "Brightside")
    assert said(db.query_knowledge("Ivo", depth=3)) == [("Ivo", "not_works_at", "Brightside")]


def test_only_a_single_valued_predicate_supersedes_when_extracted(db, clock):
    for text in ("I live in Porto", "I like olives", "I moved to Ghent", "I like opera"):
        db.observe(text, speaker="Noor", at=clock.advance(days=1))
    assert objects(db.query_knowledge("Noor")) == ["olives", "opera", "Ghent"]
    assert objects(db.query_knowledge("Noor", utc(2025, 6, 3))) == ["olives", "Porto"]
    assert clashes(db) == clashes(db, "Porto") == [("Porto", "Ghent", "replaced")]
    assert clashes(db, "olives") == []


def test_a_denial_ends_its_own_fact_only(db, clock):
    for text in ("I live in Porto", "I like olives", "I don't live in Ghent", "I can't stand olives"):
        denial = db.observe(text, speaker="Noor", at=clock.advance(days=1))
    assert {(f.predicate, f.object, f.negated) for f in db.query_knowledge("Noor")} == {
        ("lives_in", "Porto", False),
        ("not_lives_in", "Ghent", True),
        ("not_likes", "olives", True),
    }
    assert db.query_knowledge("Noor", predicate="likes") == []
    assert clashes(db) == [("olives", "olives", "negated")]
    assert db.contradictions()[0].detected_at == clock.now
    db.unlearn(UnlearnTarget.episode(denial), reason="test")
    assert (objects(db.query_knowledge("Noor", predicate="likes")), clashes(db)) == (["olives"], [])


def test_a_superseded_episodes_facts_end_with_it(db, clock):
    old, then = db.observe("Noor plays chess"), clock.now
    new = db.observe("That was a mix-up", at=clock.advance(days=1))
    assert objects(db.query_knowledge("Noor")) == ["chess"]
    db.supersede(old, new)
    assert db.query_knowledge("Noor") == []
    assert objects(db.query_knowledge("Noor", then)) == ["chess"]
    assert objects(db.query_knowledge("Noor", transaction_as_of=then)) == ["chess"]


def test_the_callers_triples_take_the_extractors_place(db):
    episode = db.observe(
        "Noor likes olives", triples=[("Noor", "shoe_size", 39), Triple("Noor", "owes", "Ivo", 0.5)]
    )
    assert db.get_episode(episode).triples == [
        Triple("Noor", "shoe_size", 39, 1.0, episode),
        Triple("Noor", "owes", "Ivo", 0.5, episode),
    ]
    db.observe("Noor likes opera", triples=[])
    assert objects(db.query_knowledge("Noor")) == ["Ivo", 39]


def test_the_exact_tier_finds_an_entitys_episodes(db):
    about, _ = db.observe_many([{"text": "I work at Brightside", "speaker": "Noor"}, "The lift is slow"])
    for query in (Query.cue("Where does Noor work?"), Query.entity("Brightside")):
        recall = db.recall(query, tier_floor=Tier.Exact)
        assert (ids(recall), recall.tier_used) == ([about], Tier.Exact)


def test_structure_tells_who_did_what_to_whom(db):
    there, back = (
        db.observe("A note", triples=[(a, "owes", b)]) for a, b in (("Noor", "Ivo"), ("Ivo", "Noor"))
    )
    assert ids(db.recall(Query(extracted_triples=[("Noor", "owes", "Ivo")]))) == [there, back]
    assert ids(db.recall(Query(extracted_triples=[("Ivo", "owes", "Noor")]))) == [back, there]


def test_the_similarity_tier_finds_a_triple_that_differs_in_one_part(db):
    near, _ = db.observe("A note", triples=[("Noor", "owes", "Ivo")]), db.observe("The lift is slow")
    recall = db.recall(Query(extracted_triples=[("Noor", "owes", "Wen")]), tier_floor=Tier.Similarity)
    assert [(match.episode_id, match.tier) for match in recall.matches] == [(near, Tier.Similarity)]
