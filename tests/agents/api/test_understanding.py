"""Ordinary talk becomes facts, with the default options and the real reader."""

import pytest

from mnemolog import InvalidInputError, UnlearnTarget


def say(db, clock, *turns, session="s"):
    ids = []
    for turn in turns:
        clock.advance(minutes=1)
        speaker, text = ("assistant", turn[3:]) if turn.startswith("A: ") else ("user", turn)
        ids.append(db.observe(text, speaker=speaker, session=session))
    assert db.flush() == []
    return ids


def held(db, name="user"):
    return {str(fact.object).lower() for fact in db.query_knowledge(name) if not fact.negated}


@pytest.mark.parametrize(
    ("turns", "now", "not_now"),
    [
        (["A: Which town are you in?", "Derry"], "derry", None),
        (
            ["choir is on Tuesdays", "A: Is choir still on Tuesdays?", "Thursdays now"],
            "thursdays",
            "tuesdays",
        ),
        (["i live in cork", "we moved to derry btw"], "derry", "cork"),
        (["I live in Cork.", "Translate into French: I live in Derry."], "cork", "derry"),
        (["I live in Cork.", "If I lived in Derry I'd walk to work."], "cork", "derry"),
        (["I live in Cork.", "we're thinking of moving to Derry next year"], "cork", "derry"),
        (["I work at Halden Foods.", "I also work at Brill on weekends."], "halden foods", None),
        (["I work at Halden Foods.", "I'm working at Starbucks today."], "halden foods", None),
        (["My manager is Tom.", "My manager is Alice now."], "alice", "tom"),
        (["I work at Stripe.", "I quit Stripe"], None, "stripe"),
        (["I drink coffee every morning.", "I've given up coffee"], None, "coffee"),
        (["I drive a Skoda.", "sold the car last week"], None, "skoda"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_holds_after_some_turns(model_db, clock, turns, now, not_now):
    say(model_db, clock, *turns)
    assert now is None or now in held(model_db)
    assert not_now not in held(model_db)
    if now is None:  # it was held once
        assert not_now in {
            str(fact.object).lower() for fact in model_db.query_knowledge("user", history=True)
        }


def test_a_role_a_name_and_a_pronoun_are_one_person(model_db, clock):
    say(
        model_db,
        clock,
        "my sister Priya is staying over",
        "A: How nice!",
        "she's a nurse so she works odd hours",
    )
    say(model_db, clock, "my sister plays the oboe", session="later")
    assert {"nurse", "oboe"} <= held(model_db, "Priya") == held(model_db, "user's sister")
    assert "nurse" not in held(model_db)


def test_a_second_sister_makes_my_sister_nobody_in_particular(model_db, clock):
    say(model_db, clock, "My sister Priya called.", "My sister Meena called too.")
    say(model_db, clock, "My sister plays the oboe.", session="later")
    assert "oboe" in held(model_db, "user's sister") - held(model_db, "Priya") - held(model_db, "Meena")


def test_a_change_of_one_person_leaves_another_alone(model_db, clock):
    say(model_db, clock, "I drive a Skoda.", "My brother Otto drives a Honda now.")
    assert ("skoda" in held(model_db), held(model_db, "Otto")) == (True, {"honda"})


def test_rewordings_count_towards_one_atom(model_db, clock):
    say(model_db, clock, "I love crosswords.", "i really enjoy a crossword", "I love crosswords, always have")
    model_db.consolidate()
    assert [match.atom.evidence_count for match in model_db.what_about("user")] == [3]


def test_a_fact_goes_with_a_turn_that_was_only_its_context(model_db, clock):
    named, _ = say(model_db, clock, "my sister Priya is staying over", "she's a nurse so she works odd hours")
    assert "nurse" in held(model_db, "Priya")
    model_db.unlearn(UnlearnTarget.episode(named), "asked")
    assert (model_db.flush(), model_db.query_knowledge("Priya", history=True)) == ([], [])


@pytest.mark.parametrize("purge", [False, True])
def test_a_fact_that_was_unlearned_is_not_read_again(model_db, clock, purge):
    say(model_db, clock, "i take sertraline and i drive a skoda")
    (fact,) = model_db.query_knowledge("user", predicate="takes")
    report = model_db.unlearn(UnlearnTarget.fact(fact.id), "asked")
    if purge:
        model_db.purge(report.audit_id)
    assert (model_db.reread(), model_db.flush(), held(model_db)) == (1, [], {"skoda"})


def test_an_older_store_is_read_only_on_request(open_local, clock):
    with open_local(encoder="minilm", extractor="rules") as db:
        say(db, clock, "A: Which town are you in?", "Derry")
        db.observe("i live in cork", triples=[("Tom", "likes", "tea")])
        with pytest.raises(InvalidInputError, match="no reader"):
            db.reread()
    db = open_local(encoder="minilm")
    assert (db.flush(), held(db)) == ([], set())
    assert (db.reread(), db.flush(), held(db)) == (1, [], {"derry"})


def test_the_lag_of_both_workers_is_in_the_status(open_local, clock):
    with open_local(encoder="minilm", background=False) as db:
        db.observe("i live in cork")
        assert db.stats().pending == 1
    db = open_local(encoder="minilm")
    assert (db.flush(), held(db), db.stats().pending) == ([], {"cork"}, 0)
    assert {"reading": 0, "consolidation": 0}.items() <= db.status().owners[0].lag.items()


def test_the_lexical_encoder_keeps_to_the_rules(db, clock):
    say(db, clock, "A: Which town are you in?", "Derry", "I like jazz.")
    assert held(db) == {"jazz"}


def test_a_context_turn_is_not_read_as_news(model_db, clock):
    say(model_db, clock, "A: Where do you live?", "Derry", "we moved to galway")
    assert held(model_db) == {"galway"}


@pytest.mark.parametrize("withdraw", [False, True])
def test_a_belief_that_was_given_up_is_not_read_again(model_db, clock, withdraw):
    say(model_db, clock, "pretty sure i'm allergic to cats")
    (belief,) = model_db.what_do_i_believe()
    if withdraw:
        model_db.withdraw_belief(belief.id, "tested")
    else:
        model_db.purge(model_db.unlearn(UnlearnTarget.belief(belief.id), "asked").audit_id)
    assert (model_db.reread(), model_db.flush(), model_db.what_do_i_believe()) == (1, [], [])


def test_a_restored_fact_is_back_though_its_turn_was_read_without_it(model_db, clock):
    say(model_db, clock, "i take sertraline and i drive a skoda")
    (fact,) = model_db.query_knowledge("user", predicate="takes")
    report = model_db.unlearn(UnlearnTarget.fact(fact.id), "asked")
    assert (model_db.reread(), model_db.flush(), held(model_db)) == (1, [], {"skoda"})
    model_db.restore_within_window(report.audit_id)
    assert (model_db.flush(), held(model_db)) == ([], {"skoda", "sertraline"})


def test_a_correction_goes_with_the_turn_that_gave_its_subject(model_db, clock):
    named, _ = say(model_db, clock, "my sister Priya is staying over", "she's a nurse so she works odd hours")
    model_db.correct(model_db.query_knowledge("Priya", predicate="is_a")[0].id, "doctor")
    model_db.unlearn(UnlearnTarget.episode(named), "asked")
    assert model_db.flush() == []
    assert model_db.sql("select count(*) from events where payload like '%Priya%'")[0][0].as_py() == 0
