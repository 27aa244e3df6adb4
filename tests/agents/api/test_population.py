"""Calls on many scopes at once, and the spread of a rumour."""

import pytest
from answers import objects
from refusals import refused

from mnemolog import BatchError, Belief, NotFoundError, Procedure, Query, UnlearnTarget


def test_batches_leave_what_single_calls_would(open_local):
    batched, single = open_local("batched"), open_local("single")
    names = [f"agent-{number}" for number in range(12)]
    for db in batched, single:
        seen = dict(zip(names, db.observe_batch(dict.fromkeys(names, "A late ferry.")), strict=True))
        db.flush()
        beliefs = [(name, Belief("The ferry is late", 0.6, evidence=[seen[name]])) for name in names]
        beliefs += [(names[0], "The ferry is late")]
        lives = {"subject": "Ana", "predicate": "lives_in", "object": "Bergen", "confidence": 0.5}
        facts = [(name, ("Ana", "lives_in", "Oslo")) for name in names] + [(names[0], lives)]
        if db is batched:
            ids = db.population.assert_beliefs(beliefs) + db.population.learn(facts)
        else:
            expected = [db.scope(name).assert_belief(one) for name, one in beliefs]
            expected += [db.scope(name).learn(*one) for name, one in facts[:-1]]
            expected += [db.scope(names[0]).learn(**lives)]
    assert ids == expected
    assert batched.replay().digests == single.replay().digests


def test_reads_give_each_scope_its_own(db, other):
    names = [db.scope_name, other.scope_name]
    db.population.learn({names[0]: ("Ana", "lives_in", "Oslo"), names[1]: ("Ana", "lives_in", "Bergen")})
    db.population.assert_beliefs([(names[0], "Ana is tidy"), (names[0], "Tom is late")])
    facts = db.population.facts("Ana", scopes=[*names, "nobody"])
    assert {name: objects(found) for name, found in facts.items()} == {
        names[0]: ["Oslo"],
        names[1]: ["Bergen"],
        "nobody": [],
    }
    assert db.population.beliefs("Ana", scopes=names) == {names[0]: db.what_do_i_believe("Ana"), names[1]: []}
    assert len(db.population.beliefs()[names[0]]) == 2


def test_contexts_are_those_of_single_calls(db, other, clock):
    db.join_team(team := f"crew of {db.scope_name}")
    db.team(team).observe("The crew meets at the ferry.", importance=0.9)
    db.observe("I live in Oslo.", speaker="user")
    db.set_goal("catch the ferry")
    db.observe_procedure(Procedure("board the ferry", ["show the ticket"], "how to board the ferry"))
    other.observe("The ferry leaves at nine.", tags=["timetable"])
    other.flush()
    cues = ["board the ferry", None, Query("ferry", tags=["timetable"]), "Where do I live?"]
    asked = [(one.scope_name, cue) for cue in cues for one in (db, other)]
    blocks = db.population.contexts(asked, 200, tokenizer=str.split)
    assert blocks == [db.scope(name).get_context(cue, 200, tokenizer=str.split) for name, cue in asked]
    assert {item.kind for item in blocks[0].items} >= {"procedure", "episode"}
    assert all(words in blocks[2].text for words in ("catch the ferry", "crew meets", "Oslo"))
    assert "crew" not in blocks[1].text + blocks[3].text


def test_a_batch_is_one_commit_for_a_partition(open_local, tmp_path):
    db = open_local(partitions=1)
    db.population.assert_beliefs({f"agent-{number}": "It rains" for number in range(50)})
    db.population.learn({f"agent-{number}": ("sky", "is", "grey") for number in range(50)})
    assert len(list((tmp_path / "store/log/p0001").glob("*.parquet"))) == 2


def test_an_item_that_fails_stands_alone(open_local):
    db = open_local()
    with pytest.raises(BatchError) as caught:
        db.population.assert_beliefs({"ana": Belief("It rains", evidence=[12345]), "tom": "It rains"})
    assert isinstance(caught.value.results[0], NotFoundError)
    assert db.scope("tom").get_belief(caught.value.results[1]).claim == "It rains"


def test_a_malformed_batch_stores_nothing(open_local):
    db, good = open_local(), ("ana", ("sky", "is", "grey"))
    for bad, cause in [
        (("tom", ("sky", "is")), "item 1: .*object"),
        (("tom", "the sky is grey"), "item 1: a fact must be"),
        (("tom", {"subject": "sky", "predicate": "is", "object": "grey", "sure": 1}), "item 1: .*sure"),
        (("tom", ("sky", "is", None)), "item 1: .*object"),
    ]:
        with refused(db, cause):
            db.population.learn([good, bad])
    with refused(db, "item 1: belief"):
        db.population.assert_beliefs([("ana", "It rains"), ("tom", 5)])
    with refused(db, "scopes"):
        db.population.beliefs(scopes="ana")
    with refused(db, "item 0: exact needs a cue"):
        db.population.contexts({"ana": None}, exact=True, tokenizer="bytes")
    assert db.population.learn([]) == db.population.contexts([], tokenizer="bytes") == []


@pytest.fixture
def town(open_local, clock):
    """Ana tells Bo, who rewords it for Cy and tells Ana again. Di hears Cy and Ana at once. Ed invents it."""
    db, told = open_local(), {}
    for key, text, sources in [
        ("ana", "The miller hides SAFFRON.", []),
        ("bo", "The miller hides saffron.", ["ana"]),
        ("cy", "The miller has a secret.", ["bo"]),
        ("ana again", "Saffron, at the mill!", ["bo"]),
        ("di", "All talk of saffron.", ["cy", "ana"]),
        ("ed", "I dreamt of saffron.", []),
        ("flo", "Fine weather.", []),
        ("gus", "Flo likes the weather.", ["flo"]),
    ]:
        clock.advance(hours=1)
        told[key] = db.scope(key.split()[0]).observe(text, derived_from=[told[one] for one in sources])
    return db, told


def steps(hearings):
    return [(one.scope, one.from_scope, one.hops) for one in hearings]


def test_a_trace_follows_lineage(town):
    db, told = town
    spread = db.population.trace(told["ana"])
    first = [("ana", None, 0), ("bo", "ana", 1), ("cy", "bo", 2), ("di", "ana", 1)]
    assert steps(spread.first.values()) == first
    assert steps(spread.hearings) == [*first[:3], ("ana", "bo", 2), first[3]]
    assert [one.episode_id for one in spread.path_to("cy")] == [told["ana"], told["bo"], told["cy"]]
    assert spread.first["cy"].at == db.scope("cy").get_episode(told["cy"]).t_valid_start
    assert spread.path_to("flo") == []
    assert steps(db.population.trace(told["cy"]).hearings) == [("cy", None, 0), ("di", "cy", 1)]
    assert list(db.at(spread.first["bo"].at).population.trace(told["ana"]).first) == ["ana", "bo"]


def test_a_trace_of_words_finds_each_origin(town):
    db, told = town
    by_lineage = db.population.trace(told["ana"]).hearings
    assert steps(db.population.trace("saffron").hearings) == [*steps(by_lineage), ("ed", None, 0)]
    assert db.population.trace("%' or true --").hearings == []


def test_a_trace_tells_apart_an_agent_and_a_team_of_one_name(open_local):
    db = open_local(scope="crew")
    db.join_team("crew")
    told = db.observe("The ferry is late.")
    db.team("crew").observe("It is late.", derived_from=[told])
    assert steps(db.population.trace(told).hearings) == [("crew", None, 0), ("[team] crew", "crew", 1)]


def test_a_trace_shows_nothing_that_is_unlearned(town):
    db, told = town
    db.scope("bo").unlearn(UnlearnTarget.episode(told["bo"]), "asked")
    assert steps(db.population.trace("saffron").hearings) == [("ana", None, 0), ("ed", None, 0)]
    with pytest.raises(NotFoundError):
        db.population.trace(told["cy"])
