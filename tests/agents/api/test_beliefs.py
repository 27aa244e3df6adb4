"""Asserting, revising and withdrawing beliefs."""

import pytest
from answers import utc
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_llm import mock_llm

from mnemolog import Belief, InvalidInputError, LlmError, NotFoundError, Provenance, Stance, UnlearnTarget

FOR, AGAINST, NEITHER = Stance.Supports, Stance.Contradicts, Stance.Unrelated


def claims(beliefs):
    return [belief.claim for belief in beliefs]


def test_every_field_comes_back(db, clock):
    seen = db.observe("Noor went back for more olives")
    origin = Provenance("diary", "s1", "t1", {"page": 4})
    belief = db.get_belief(
        db.assert_belief(Belief("Noor loves olives", 0.6, evidence=[seen], provenance=origin))
    )
    assert (belief.claim, belief.triple.key) == ("Noor loves olives", ("noor", "likes", "olives"))
    assert (belief.confidence, belief.evidence, belief.provenance) == (0.75, [seen], origin)
    assert (belief.t_valid_start, belief.t_tx_start, belief.withdrawn_at) == (clock.now, clock.now, None)
    assert belief.signature == db.triples_to_signature([("Noor", "likes", "olives")])


def test_changing_an_answer_changes_no_later_one(db):
    held = db.assert_belief(Belief("Noor likes olives", provenance=Provenance(metadata={"tags": ["a"]})))
    before = repr(db.get_belief(held))
    for belief in (db.get_belief(held), *db.what_do_i_believe(), db.recall("olives").beliefs[0].belief):
        belief.evidence.append(1)
        belief.revision_log.append(None)
        belief.provenance.metadata["tags"].append("b")
    assert repr(db.get_belief(held)) == before


def test_beliefs_are_found_by_any_name_surest_first(db, other):
    db.define_concept("Noor", "person", ["Nunu"])
    for claim, confidence in (("Nunu is often early", 0.6), ("Noor likes olives", 0.9), ("Ivo rows", 0.8)):
        db.assert_belief(Belief(claim, confidence))
    assert claims(db.what_do_i_believe("noor")) == ["Noor likes olives", "Nunu is often early"]
    assert len(db.what_do_i_believe()) == 3
    assert other.what_do_i_believe() == []


def test_asserting_again_sets_the_prior_and_keeps_the_evidence(db):
    first = db.assert_belief(Belief("Noor likes olives", 0.9, evidence=[db.observe("a note")]))
    second = db.assert_belief(Belief("noor likes olives.", 0.5))
    assert db.what_do_i_believe() == [db.get_belief(first)] == [db.get_belief(second)]
    assert db.get_belief(first).confidence == pytest.approx(2 / 3)


def test_a_belief_is_held_within_its_valid_time(db, clock):
    db.assert_belief(Belief("The lift is broken", t_valid_end=utc(2025, 6, 3)))
    assert len(db.what_do_i_believe()) == 1
    clock.advance(days=2)
    assert db.what_do_i_believe() == db.recall("lift").beliefs == []


def test_an_episode_counts_once_and_by_its_latest_stance(db, clock):
    held, seen = db.assert_belief(Belief("Noor likes olives", 0.8)), db.observe("a note")
    assert db.revise_belief(held, seen, "supports").new_confidence == pytest.approx(8 / 9)
    again = db.revise_belief(held, seen, "supports")
    assert (again.previous_confidence, again.judge) == (again.new_confidence, "caller")
    clock.advance(hours=1)
    assert db.revise_belief(held, seen, AGAINST).new_confidence == pytest.approx(4 / 7)
    history = [(r.reason, r.triggering_evidence, r.llm_used) for r in db.belief_history(held)]
    assert history == [("supports", seen, False), ("contradicts", seen, False)]
    assert db.belief_history(held)[-1].timestamp == clock.now


def test_rules_that_see_no_connection_leave_evidence_in_place(db):
    seen = db.observe("She emptied the jar")
    held = db.assert_belief(Belief("Noor likes olives", evidence=[seen]))
    assert db.revise_belief(held, seen).stance == NEITHER
    assert db.get_belief(held).evidence == [seen]
    db.revise_belief(held, seen, NEITHER)
    assert db.get_belief(held).evidence == []


def test_evidence_withdraws_a_belief_below_even_odds_and_can_bring_it_back(db):
    held = db.assert_belief(Belief("Noor likes olives", 0.75))
    one, two, three, four = db.observe_many(["one", "two", "three", "four"])
    even = db.revise_belief(held, one, AGAINST)
    assert (even.new_confidence, even.withdrawn) == (0.5, False)
    assert db.revise_belief(held, two, AGAINST).withdrawn
    assert db.what_do_i_believe() == db.recall("olives").beliefs == []
    assert db.what_do_i_believe(include_withdrawn=True)[0].contradictions == [one, two]
    assert db.revise_belief(held, three, FOR).withdrawn
    assert not db.revise_belief(held, four, FOR).withdrawn
    assert [event.id for event in db.what_did_i_learn() if event.kind == "BeliefWithdrawn"] == [held]


def test_a_withdrawn_belief_keeps_its_history_until_it_is_asserted_again(db, clock):
    held, seen = db.assert_belief("Noor likes olives"), db.observe("a note")
    db.withdraw_belief(held, "that was Ivo")
    belief = db.get_belief(held)
    assert (belief.withdrawn_at, belief.withdrawal_reason) == (clock.now, "that was Ivo")
    assert [revision.withdrawal for revision in db.belief_history(held)] == [True]
    for call in (lambda: db.withdraw_belief(held, "twice"), lambda: db.revise_belief(held, seen, FOR)):
        with pytest.raises(InvalidInputError, match="is withdrawn"):
            call()
    db.assert_belief("Noor likes olives")
    assert [belief.id for belief in db.what_do_i_believe()] == [held]


def test_an_opinion_is_evidence_and_overrules_no_caller(db):
    held = db.assert_belief(Belief("Noor likes olives", 0.9))
    said = db.observe("I think Noor likes olives", speaker="Ivo")
    assert (db.get_belief(held).confidence, db.get_belief(held).evidence) == (pytest.approx(18 / 19), [said])
    db.withdraw_belief(held, "she told me otherwise")
    db.observe("I think Noor likes olives", speaker="Ivo")
    assert db.what_do_i_believe() == db.query_knowledge("Noor") == []


def test_two_speakers_opinions_of_themselves_are_two_beliefs(db):
    db.observe_many([{"text": "I think I like opera", "speaker": name} for name in ("Noor", "Ivo")])
    assert [belief.subject for belief in db.what_do_i_believe()] == ["Noor", "Ivo"]
    assert claims(db.what_do_i_believe("Ivo")) == ["Ivo: I like opera"]


def test_a_refused_call_appends_nothing(db, other):
    held, gone, foreign = db.assert_belief("Noor likes olives"), db.observe("gone"), other.observe("theirs")
    seen = db.observe("a note")
    db.unlearn(UnlearnTarget.episode(gone), reason="test")
    before = db.sql("select count(*) from events")
    for unknown in (gone, foreign, held, 12345):
        for stance in (None, FOR):
            with pytest.raises(NotFoundError, match="evidence"):
                db.revise_belief(held, unknown, stance)
        with pytest.raises(NotFoundError, match="evidence"):
            db.assert_belief(Belief("Ivo rows", evidence=[seen], contradictions=[unknown]))
    for call in (
        db.belief_history,
        lambda i: db.withdraw_belief(i, "why"),
        lambda i: db.revise_belief(i, seen),
    ):
        with pytest.raises(NotFoundError, match="no belief"):
            call(seen)
    both = Belief("Ivo rows", evidence=[seen], contradictions=[seen])
    for bad in (Belief(" "), Belief("x", 1.5), Belief("x", predicate="likes"), both, 7):
        with pytest.raises(InvalidInputError):
            db.assert_belief(bad)
    with pytest.raises(InvalidInputError, match="stance"):
        db.revise_belief(held, seen, "agrees")
    assert db.sql("select count(*) from events") == before


def test_recall_brings_the_beliefs_that_bear_on_the_cue_as_they_were_known(db, clock):
    olives = db.assert_belief(Belief("Noor likes olives", 0.8))
    db.assert_belief("The lift is slow")
    before = clock.now
    clock.advance(days=1)
    db.revise_belief(olives, db.observe("Noor bought olives"), FOR)
    assert [(m.belief_id, m.confidence) for m in db.recall("olives").beliefs] == [
        (olives, pytest.approx(8 / 9))
    ]
    assert db.recall("olives", transaction_as_of=before).beliefs[0].belief.confidence == 0.8


JUDGED = {
    "Noor likes spicy food": [
        ("Noor loves spicy food", FOR),
        ("I really enjoy spicy food", FOR),
        ("Noor told me that she adores spicy food", FOR),
        ("Spicy food is what Noor likes best", FOR),
        ("Noor likes spicy food and doesn't mind the heat", FOR),
        ("Ivo doesn't cook and Noor loves spicy Korean food", FOR),
        ("Noor can't stand spicy food", AGAINST),
        ("Noor said she hates spicy food", AGAINST),
        ("Noor no longer likes spicy food", AGAINST),
        ("Noor used to like spicy food", AGAINST),
        ("I don't think Noor likes spicy food", AGAINST),
        ("Does Noor like spicy food?", NEITHER),
        ("I hope Noor likes spicy food", NEITHER),
        ("If Noor likes spicy food, we'll go there", NEITHER),
        ("Noor's brother likes spicy food", NEITHER),
        ("Noor says Ivo hates spicy food", NEITHER),
        ("Noor likes opera", NEITHER),
        ("The lift is slow", NEITHER),
    ],
    "Noor does not like olives": [("Noor hates olives", FOR), ("Noor said she loves olives", AGAINST)],
    "Ivo lives in Porto": [("Ivo moved to Ghent", AGAINST), ("Ivo visited Ghent", NEITHER)],
    "Ivo works at Brightside": [("Ivo quit Brightside last week", AGAINST)],
    "Ivo smokes": [("Ivo stopped smoking", AGAINST), ("Ivo was smoking outside", FOR)],
    "Ivo trusts Noor": [("Noor trusts Ivo", NEITHER), ("Ivo has never trusted Noor", AGAINST)],
    "The review is on Tuesday": [
        ("The review was moved to Thursday", AGAINST),
        ("See you at the review on Tuesday.", FOR),
        ("The review is not on Friday", NEITHER),
    ],
    "The server runs version 3.11": [
        ("The server runs version 3.12 now.", AGAINST),
        ("The server still runs version 3.11.", FOR),
    ],
    "Ivo has 2 kids": [("Ivo brought his two kids", FOR), ("Ivo has three kids", AGAINST)],
    "The nightly build is reliable": [
        ("The nightly build has been flaky all week", AGAINST),
        ("The nightly build is slow, but the tests are reliable", NEITHER),
    ],
    "小明喜欢喝茶": [("大家都知道小明喜欢喝茶", FOR), ("今天下雨", NEITHER)],
}


def test_the_rules_judge_ordinary_cases(db):
    wrong = []
    for claim, cases in JUDGED.items():
        held = db.assert_belief(claim)
        episodes = db.observe_many([{"text": text, "speaker": "Noor"} for text, _ in cases])
        for (text, stance), episode in zip(cases, episodes, strict=True):
            report = db.revise_belief(held, episode)
            if (report.stance, report.judge) != (stance, "rules"):
                wrong.append((claim, text, report.stance))
    assert wrong == []


def test_an_llm_judges_once_and_replay_does_not_ask_it(open_local):
    with mock_llm(lambda case: {"verdict": "contradicts" if "jar" in case["text"] else "dunno"}) as (
        llm,
        cases,
    ):
        db = open_local(llm=llm)
        held, seen = db.assert_belief(Belief("Noor likes olives", 0.9)), db.observe("She left the jar shut")
        report = db.revise_belief(held, seen)
        assert (report.stance, report.judge, report.new_confidence) == (AGAINST, "llm", 0.75)
        assert [(r.llm_used, r.llm_model) for r in db.belief_history(held)] == [(True, llm.model)]
        vague = db.observe("Who knows")
        digest = db.state_digest()
        with pytest.raises(LlmError):
            db.revise_belief(held, vague)
        assert db.replay().state_digest == digest
        assert [case["text"] for case in cases] == ["She left the jar shut", "Who knows"]


@settings(max_examples=20)
@given(
    prior=st.floats(0.05, 0.95),
    verdicts=st.lists(st.tuples(st.integers(0, 3), st.sampled_from(Stance)), max_size=8),
    forgotten=st.none() | st.integers(0, 3),
)
def test_confidence_follows_from_the_prior_and_the_surviving_evidence(
    shared_stores, clock, prior, verdicts, forgotten
):
    db = shared_stores("lexical")
    held, episodes = db.assert_belief(Belief("Noor likes olives", prior)), db.observe_many(list("abcd"))
    for index, stance in verdicts:
        db.revise_belief(held, episodes[index], stance)
    if forgotten is not None:
        db.unlearn(UnlearnTarget.episode(episodes[forgotten]), reason="test")
    latest = sorted(
        (episodes[index], stance) for index, stance in dict(verdicts).items() if index != forgotten
    )
    support, against = ([episode for episode, stance in latest if stance == side] for side in (FOR, AGAINST))
    odds = prior / (1 - prior) * 2 ** len(support) / 3 ** len(against)
    belief = db.get_belief(held)
    assert (belief.evidence, belief.contradictions) == (support, against)
    assert belief.confidence == pytest.approx(odds / (1 + odds))
    assert (belief.withdrawn_at is not None) == (belief.confidence < min(0.5, prior))
    steps = belief.revision_log
    assert [r.previous_confidence for r in steps] + [belief.confidence] == [prior] + [
        r.new_confidence for r in steps
    ]


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("Postgres is faster than MySQL", "MySQL is faster than Postgres"),
        ("Tom owes Ana money", "Ana owes Tom money"),
        ("The deploy is safe", "The deploy is far from safe"),
    ],
)
def test_the_claims_words_in_another_order_are_no_support(db, claim, text):
    assert db.revise_belief(db.assert_belief(claim), db.observe(text)).stance != "supports"


def test_a_concepts_id_serves_as_a_subject(db):
    db.learn("Ines", "age", 40)
    concept = db.get_concept("Ines").id
    belief = db.assert_belief(Belief("she is kind", subject=concept))
    assert [held.id for held in db.introspect(concept).surest_beliefs] == [belief]
