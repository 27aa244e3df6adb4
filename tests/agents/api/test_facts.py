"""Learning facts, and reading them in valid time and transaction time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from answers import atoms, ids, objects, utc
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import InvalidInputError, NotFoundError, Query, Triple, UnlearnTarget


def timeline(db):
    facts = db.query_knowledge("Ines", history=True)
    return sorted((fact.t_valid_start, fact.object, fact.t_valid_end) for fact in facts)


def test_every_field_comes_back(db, clock):
    evidence = db.observe("postcard, harbour view")
    learned = db.learn(
        "Ines",
        "lives_in",
        "Porto",
        valid_from="2020-01-01",
        valid_until="2030-01-01",
        source_episodes=[evidence],
        confidence=0.5,
    )
    (fact,) = db.query_knowledge("Ines")
    assert (fact.id, fact.triple) == (learned, Triple("Ines", "lives_in", "Porto", 0.5))
    assert (fact.t_valid_start, fact.t_valid_end) == (utc(2020, 1, 1), utc(2030, 1, 1))
    assert (fact.t_tx_start, fact.source_episodes, fact.evidence_count) == (clock.now, [evidence], 1)
    episode = db.get_episode(evidence)
    assert episode.triples == [Triple("Ines", "lives_in", "Porto", 0.5, evidence)]
    assert episode.signature == fact.signature


@pytest.mark.parametrize("value", ["5", 5, 0, 2**70, -0.5, True, False, utc(1969, 7, 20, 20, 17), "里斯本"])
def test_an_object_keeps_its_type(db, value):
    db.learn("Ines", "noted", value)
    (found,) = objects(db.query_knowledge("Ines"))
    assert (found, type(found)) == (value, type(value))


def test_only_equal_values_merge(db):
    for value in (1, 1.0, "1", True, date(2020, 1, 1), utc(2020, 1, 1)):
        db.learn("Ines", "noted", value, supersede=False)
    assert sorted(len(fact.assertions) for fact in db.query_knowledge("Ines")) == [1, 1, 2, 2]


@pytest.mark.parametrize("hours", [0, 1])
def test_a_new_value_is_current_and_the_old_one_ranks_below_it(db, clock, hours):
    first = db.observe("postcard from Oslo, signed Ana")
    db.learn("Ana", "lives_in", "Oslo", source_episodes=[first])
    clock.advance(hours=hours)
    second = db.observe("postcard from Lima, signed Ana")
    lima = db.learn("Ana", "lives_in", "Lima", source_episodes=[second])
    assert objects(db.query_knowledge("Ana")) == ["Lima"]
    _, old = db.query_knowledge("Ana", history=True)
    assert (old.object, old.t_valid_end, old.superseded_by) == ("Oslo", clock.now, lima)
    recall = db.recall("where does Ana live?")
    assert atoms(recall) == [("Ana", "Lima"), ("Ana", "Oslo")]
    assert ids(recall) == [second, first]
    assert atoms(db.recall("does Ana live in Oslo?"))[0] == ("Ana", "Lima")


def test_facts_that_only_share_a_name_both_stay_current(db):
    db.learn("Ana", "works_at", "Acme")
    db.learn("Acme", "uses", "Postgres")
    db.learn("Ana", "uses", "Emacs")
    assert set(objects(db.query_knowledge("Ana"))) == {"Acme", "Emacs"}
    assert objects(db.query_knowledge("Acme")) == ["Postgres"]
    assert set(objects(db.query_knowledge("Acme", incoming=True))) == {"Acme", "Postgres"}
    assert objects(db.query_knowledge("Ana", predicate="Works At")) == ["Acme"]
    assert db.query_knowledge("nobody") == []


def test_names_ignore_case_spacing_and_unicode_form(db):
    db.learn("Zoë  Marsh", "lives in", "Porto")
    db.learn("zoe\u0308 marsh", "LIVES_IN", "Quito")
    assert objects(db.query_knowledge(" ZOË MARSH")) == ["Quito"]


def test_supersede_false_keeps_both(db):
    db.learn("Ines", "plays", "oboe")
    db.learn("Ines", "plays", "chess", supersede=False)
    assert set(objects(db.query_knowledge("Ines"))) == {"oboe", "chess"}


def test_multi_valued_predicates_are_settled_when_learned(open_local):
    db = open_local(multi_valued_predicates=["Plays"])
    db.learn("Ines", "plays", "oboe")
    db.learn("Ines", "plays", "chess")
    assert set(objects(open_local().query_knowledge("Ines"))) == {"oboe", "chess"}
    db.learn("Ines", "plays", "nothing", supersede=True)
    assert objects(db.query_knowledge("Ines")) == ["nothing"]


def test_valid_time_includes_its_start_and_not_its_end(db):
    db.learn("Ines", "lives_in", "Porto", valid_from="2020-01-01", valid_until="2021-01-01")
    moments = ["2019-12-31T23:59:59.999999", "2020-01-01", "2020-12-31T23:59:59.999999", "2021-01-01", None]
    assert [len(db.query_knowledge("Ines", moment)) for moment in moments] == [0, 1, 1, 0, 0]


def test_a_future_fact_takes_over_when_its_time_comes(db, clock):
    db.learn("Ines", "lives_in", "Porto")
    db.learn("Ines", "lives_in", "Quito", valid_from="2025-07-01")
    assert objects(db.query_knowledge("Ines")) == ["Porto"]
    clock.advance(days=30)
    assert objects(db.query_knowledge("Ines")) == ["Quito"]


def test_a_late_arrival_changes_the_past_but_not_what_was_known(db, clock):
    db.learn("Ines", "lives_in", "Porto", valid_from="2010-01-01")
    db.learn("Ines", "lives_in", "Quito", valid_from="2020-01-01")
    before = clock.now
    clock.advance(days=1)
    db.learn("Ines", "lives_in", "Turku", valid_from="2015-01-01")
    assert objects(db.query_knowledge("Ines")) == ["Quito"]
    assert objects(db.query_knowledge("Ines", "2016-01-01")) == ["Turku"]
    assert objects(db.query_knowledge("Ines", "2016-01-01", transaction_as_of=before)) == ["Porto"]
    assert db.query_knowledge("Ines", transaction_as_of="2025-01-01") == []
    query = Query.entity("Ines").as_of("2016-01-01")
    assert atoms(db.recall(query)) == [("Ines", "Turku")]
    assert atoms(db.recall(query.transaction_at(before))) == [("Ines", "Porto")]


def test_returning_to_a_value_starts_a_new_period(db):
    for year, city in [(2010, "Porto"), (2012, "Porto"), (2015, "Quito"), (2020, "Porto")]:
        db.learn("Ines", "lives_in", city, valid_from=date(year, 1, 1))
    assert timeline(db) == [
        (utc(2010, 1, 1), "Porto", utc(2015, 1, 1)),
        (utc(2015, 1, 1), "Quito", utc(2020, 1, 1)),
        (utc(2020, 1, 1), "Porto", None),
    ]


@pytest.mark.parametrize("years", [[2010], [2010, 2012]], ids=["said once", "said twice"])
def test_a_fact_is_ended_by_learning_it_again_with_an_end(db, years):
    for year in years:
        db.learn("Ines", "works_at", "Acme", valid_from=date(year, 1, 1))
    db.learn("Ines", "works_at", "Acme", valid_from="2010-01-01", valid_until="2020-01-01")
    assert timeline(db) == [(utc(2010, 1, 1), "Acme", utc(2020, 1, 1))]


def test_an_earlier_report_of_a_short_stretch_does_not_end_a_longer_one(db):
    db.learn("Ines", "works_at", "Acme", valid_from="2015-01-01", valid_until="2016-01-01")
    db.learn("Ines", "works_at", "Acme", valid_from="2010-01-01")
    assert timeline(db) == [(utc(2010, 1, 1), "Acme", None)]


ASSERTIONS = st.lists(
    st.tuples(st.integers(2000, 2020), st.sampled_from("xyz"), st.none() | st.integers(1, 9), st.booleans()),
    min_size=2,
    max_size=6,
    unique_by=lambda assertion: assertion[0],
)


@settings(max_examples=15)
@given(assertions=ASSERTIONS, data=st.data())
def test_any_arrival_order_gives_the_same_timeline(shared_stores, clock, assertions, data):
    timelines = []
    for order in (sorted(assertions), data.draw(st.permutations(assertions))):
        db = shared_stores("lexical")
        for year, value, years, supersede in order:
            end = years and date(year + years, 1, 1)
            db.learn("Ines", "p", value, valid_from=date(year, 1, 1), valid_until=end, supersede=supersede)
        timelines.append(timeline(db))
    assert timelines[0] == timelines[1]
    for year, value, _, supersede in assertions:
        holding = objects(db.query_knowledge("Ines", date(year, 1, 1)))
        assert holding == [value] if supersede else holding.count(value) == 1


def test_parallel_learns_of_one_fact_make_one_current_fact(db):
    with ThreadPoolExecutor(8) as pool:
        learned = list(pool.map(lambda _: db.learn("Ines", "lives_in", "Porto"), range(8)))
    (fact,) = db.query_knowledge("Ines", history=True)
    assert sorted(fact.assertions) == sorted(learned)


def test_a_retried_learn_does_not_bring_back_an_old_value(db, clock):
    first = db.learn("Ines", "lives_in", "Porto", idempotency_key="k")
    db.learn("Ines", "lives_in", "Quito")
    clock.advance(days=1)
    assert db.learn("Ines", "lives_in", "Porto", idempotency_key="k") == first
    with pytest.raises(InvalidInputError, match="idempotency key"):
        db.learn("Ines", "lives_in", "Turku", idempotency_key="k")
    assert objects(db.query_knowledge("Ines")) == ["Quito"]


def test_an_episode_and_a_fact_may_share_a_key(db):
    assert db.observe("postcard", idempotency_key="k") != db.learn("Ines", "age", 40, idempotency_key="k")


def test_evidence_must_be_a_living_episode(db):
    gone, fact = db.observe("postcard"), db.learn("Otto", "age", 3)
    db.unlearn(UnlearnTarget.episode(gone), "asked")
    for evidence in (gone, fact, 7):
        with pytest.raises(NotFoundError):
            db.learn("Ines", "lives_in", "Porto", source_episodes=[evidence])
    assert db.query_knowledge("Ines") == []


def test_a_much_repeated_fact_does_not_crowd_out_the_others(db):
    db.learn("Ines", "lives_in", "Porto")
    for _ in range(40):
        db.learn("Ines", "works_at", "Acme")
    assert set(atoms(db.recall(Query.entity("Ines")))) == {("Ines", "Porto"), ("Ines", "Acme")}
