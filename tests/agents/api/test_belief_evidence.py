"""Beliefs that move with the facts of later episodes, and echoes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import Belief, UnlearnTarget
from mnemolog.projections.mind.revisions import History
from mnemolog.workers.extraction.base import Change, Extraction, Statement


def even(db, claim="Ivo likes olives"):
    return db.assert_belief(Belief(claim, 0.5))


def odds(db, belief):
    confidence = db.get_belief(belief).confidence
    return pytest.approx(confidence / (1 - confidence))


@pytest.mark.parametrize("source", [None, "chat"])
def test_an_opinion_falls_with_denials_and_returns_when_they_are_unlearned(db, clock, source):
    db.observe("I think I like Thai food", source=source)
    (belief,), then = db.what_do_i_believe(), clock.now
    clock.advance(hours=1)
    denials = db.observe_many([{"text": "I hate Thai food", "source": source, "session": "s"}] * 4)
    fallen = db.get_belief(belief.id)
    assert (odds(db, belief.id), fallen.contradictions) == (7 / 3 * 2 / 81, denials)
    assert (fallen.withdrawn_at, db.what_do_i_believe()) == (clock.now, [])
    assert [step.triggering_evidence for step in fallen.revision_log] == denials
    assert db.recall("Thai food", transaction_as_of=then).beliefs[0].belief == belief
    db.unlearn(UnlearnTarget.session("s"), reason="test")
    assert db.what_do_i_believe() == [belief]


def test_later_facts_state_deny_or_replace_it(db):
    db.observe("Ivo lives in Ghent")
    belief = even(db, "Ivo lives in Porto")
    said = ["Ivo is based in Porto", "Ivo doesn't live in Porto", "Ivo moved to Lima", "Ivo visited Oslo"]
    episodes = db.observe_many(said)
    assert (db.get_belief(belief).evidence, db.get_belief(belief).contradictions) == (
        episodes[:1],
        episodes[1:3],
    )


def test_a_value_from_outside_its_time_leaves_it_alone(db):
    db.observe("I think Ivo lives in Porto", at="2024-01-01")
    db.assert_belief(Belief("Pia lives in Porto", t_valid_start="2010-01-01", t_valid_end="2012-01-01"))
    db.observe("Ivo lives in Ghent", at="2010-01-01")
    db.observe("Pia lives in Ghent")
    assert [held.contradictions for held in db.what_do_i_believe(include_withdrawn=True)] == [[], []]


def test_a_judgement_takes_the_place_of_the_episodes_facts(db):
    belief, joke = even(db), db.observe("Ivo hates olives")
    assert odds(db, belief) == 1 / 3
    report = db.revise_belief(belief, joke)
    assert (report.previous_confidence, report.new_confidence) == (0.5, 0.25)
    db.revise_belief(belief, joke, "unrelated")
    assert (odds(db, belief), db.get_belief(belief).withdrawn_at) == (1, None)


@pytest.mark.parametrize(
    ("fields", "witnesses"),
    [
        (lambda n: {}, 5),
        (lambda n: {"source": f"paper {n}"}, 5),
        (lambda n: {"source": "chat", "speaker": "Ivo"}, 5),
        (lambda n: {"source": "chat", "speaker": "Pia", "session": f"day {n}"}, 5),
        (lambda n: {"source": "chat", "speaker": "Pia"}, 1),
        (lambda n: {"source": "forum"}, 1),
        (lambda n: {"source": "forum", "confidence": 0.05}, 0.05),
    ],
)
def test_echoes_are_one_witness(db, other, fields, witnesses):
    belief = even(db)
    for scope in (db, other):
        scope.observe_many([{"text": "Ivo likes olives", **fields(n)} for n in range(5)])
    assert (odds(db, belief), len(db.get_belief(belief).evidence)) == (2**witnesses, 5)
    assert other.consolidate().beliefs_promoted == (witnesses == 5)
    assert other.what_about("Ivo")[0].confidence == pytest.approx((witnesses + 1) / (witnesses + 2))


def test_what_is_derived_adds_nothing_to_its_origin(db, other):
    belief, abroad = even(db), other.observe("a letter")
    chain = [db.observe("Ivo likes olives", confidence=0.5)]
    for _ in range(3):
        chain.append(db.observe("Ivo loves olives", derived_from=chain[-1:]))
    assert odds(db, belief) == 2**0.5
    db.observe_many([{"text": "Ivo likes olives", "derived_from": [abroad]}] * 2)
    assert odds(db, belief) == 2**1.5


def test_judged_episodes_of_one_source_are_echoes_only_if_they_say_the_same(db):
    belief = even(db, "The lift is slow")
    for text in ("It took a minute", "It took a minute", "We gave up and walked"):
        db.revise_belief(belief, db.observe(text, source="chat"), "supports")
    assert odds(db, belief) == 4


def test_each_repeat_is_weighed_once_however_often_the_belief_is_read(open_local, monkeypatch):
    db, steps, take = open_local(), [], History.take
    even(db)
    db.observe_many(["Pia likes figs"] * 5)
    db.consolidate()
    monkeypatch.setattr(History, "take", lambda *given: (steps.append(1), take(*given)))
    for _ in range(10):
        db.observe("Ivo likes olives. Pia likes figs.")
        db.what_do_i_believe()
    assert len(steps) == 20


SAID = st.fixed_dictionaries(
    {
        "text": st.sampled_from(
            ["Ivo lives in Porto"] * 3
            + ["Ivo moved to Lima", "Ivo doesn't live in Porto", "I think Ivo lives in Porto"]
        ),
        "source": st.sampled_from([None, "forum"]),
        "confidence": st.sampled_from([1, 0.3]),
        "session": st.sampled_from(["kept", "kept", "secret"]),
    }
)


@settings(max_examples=10)
@given(st.lists(st.tuples(SAID, st.sampled_from(["", "", "derive", "consolidate"])), min_size=6, max_size=12))
def test_reading_along_and_then_unlearning_leaves_what_a_twin_has(shared_stores, clock, steps):
    def beliefs(db):
        return [
            (one.claim, len(one.evidence), one.withdrawn_at, [r.new_confidence for r in one.revision_log])
            for one in db.what_do_i_believe(include_withdrawn=True)
        ]

    read, unread, twin = (shared_stores("lexical") for _ in range(3))
    for db in (read, unread, twin):
        kept = []
        for fields, action in steps:
            if db is not twin or fields["session"] == "kept":
                episode = db.observe(**fields, derived_from=kept[-1:] if action == "derive" else [])
                kept += [episode] * (fields["session"] == "kept")
            if action == "consolidate":
                db.consolidate()
            if db is read:
                beliefs(db)
    assert beliefs(read) == beliefs(unread)
    read.unlearn(UnlearnTarget.session("secret"), reason="test")
    assert beliefs(read) == beliefs(twin)


class ScriptedReader:
    name = "reader"

    def wants(self, speaker):
        return True

    def read(self, turns):
        found = {
            "first": Statement("Ivo", "plays", "board games", attribute="plays"),
            "again": Statement("Ivo", "plays", "board game", attribute="plays"),
            "over": Statement("Ivo", "does", "games", True, attribute="does", change=Change.Ended),
        }
        return [Extraction(statements=(found[turn.utterance.text],)) for turn in turns]


def test_the_consolidators_rewordings_and_endings_are_evidence(open_local, monkeypatch):
    monkeypatch.setattr("mnemolog.actors.background.reading.reader_of", lambda *_: ScriptedReader())
    db = open_local(extractor="reader")
    belief = even(db, "Ivo plays board games")
    first, again, over = db.observe_many(["first", "again", "over"])
    assert db.flush() == []
    assert (db.get_belief(belief).evidence, db.get_belief(belief).contradictions) == ([first, again], [over])
