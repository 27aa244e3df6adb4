"""What holds now comes before what it replaced, which is marked."""

import pytest
from answers import ids, scored, texts

from mnemolog import UnlearnTarget
from mnemolog.projections.search import ranking


@pytest.fixture
def db(open_local):
    return open_local(extractor="rules")


def tell(db, *said):
    return [db.observe(text, speaker="user", at=f"{2015 + n}-03-01") for n, text in enumerate(said)]


def marks(recall):
    return [(match.text, match.outdated) for match in recall.matches]


@pytest.mark.parametrize("encoder", ["lexical", "minilm"])
@pytest.mark.parametrize(
    ("old", "new", "cue"),
    [
        ("I live in Cork.", "I moved to Derry.", "Where do I live?"),
        ("I am 34 years old.", "I'm 35 now.", "How old am I?"),
        ("My manager is Bo.", "My manager is Cy.", "Who is my manager?"),
        ("I work at Acme.", "I no longer work at Acme.", "Where do I work?"),
    ],
)
def test_the_current_value_is_first_and_the_old_one_is_marked(open_local, encoder, old, new, cue):
    db = open_local(encoder=encoder, extractor="rules")
    tell(db, old, "The ferry was late.", new, "Lunch was good.")
    db.flush()
    assert marks(db.recall(cue, k=2)) == [(new, False), (old, True)]


@pytest.mark.parametrize("cue", ["Where did I live before Derry?", "Where did I use to live?", "Cork"])
def test_a_cue_about_the_past_finds_the_old_turn(db, cue):
    tell(db, "I live in Cork.", "I moved to Derry.")
    assert marks(db.recall(cue))[0] == ("I live in Cork.", True)


def test_nothing_is_outdated_before_it_was_replaced(db):
    tell(db, "I live in Cork.", "I moved to Derry.")
    assert marks(db.recall("Where do I live?", as_of="2015-12-01")) == [("I live in Cork.", False)]


def test_the_last_of_several_values_is_first_and_a_return_makes_a_turn_true_again(db):
    tell(db, "I live in Cork.", "I moved to Derry.", "I moved to Sligo.")
    assert texts(db.recall("Where do I live?"))[0] == "I moved to Sligo."
    db.observe("I moved to Cork.", speaker="user", at="2020-01-01")
    assert {text for text, outdated in marks(db.recall("Where do I live?")) if not outdated} == {
        "I live in Cork.",
        "I moved to Cork.",
    }


def test_a_turn_is_judged_by_the_fact_that_the_cue_asks_about(db):
    both = "I live in Cork and I work at Acme. The boiler leaks."
    tell(db, both, "I moved to Derry.")
    assert marks(db.recall("Where do I live?")) == [("I moved to Derry.", False), (both, True)]
    for cue in ("Where do I work?", "What leaks?"):
        assert marks(db.recall(cue))[0] == (both, False)


def test_without_facts_a_later_word_of_change_goes_first_and_marks_nothing(open_local):
    db = open_local(encoder="minilm", extractor=None)
    said = ["Standup is at nine every morning.", "Lunch was good.", "We moved standup to ten."]
    tell(db, *said)
    db.flush()
    assert marks(db.recall("What time is standup?", k=2)) == [(said[2], False), (said[0], False)]


def test_a_successor_is_fetched_from_beyond_the_shortlist(db, monkeypatch):
    monkeypatch.setattr(ranking, "SCORE_ALL_UP_TO", 50)
    old = db.observe("I am 34 years old.", speaker="user", at="2015-01-01")
    db.observe_many(f"crate {n}" for n in range(800))
    new = db.observe("I'm 35 now.", speaker="user", session="later", at="2016-01-01")
    db.observe_many(f"crate {n}" for n in range(800))
    assert ids(db.recall("How old am I?"))[:2] == [new, old]


def test_unlearning_the_change_makes_the_old_turn_current(db, open_local):
    twin = open_local("twin", extractor="rules")
    tell(twin, "I live in Cork.")
    _, moved = tell(db, "I live in Cork.", "I moved to Derry.")
    assert db.recall("Where do I live?").matches[1].outdated
    db.unlearn(UnlearnTarget.episode(moved), "asked")
    found, wanted = (one.recall("Where do I live?") for one in (db, twin))
    assert (scored(found), marks(found)) == (scored(wanted), [("I live in Cork.", False)])


def test_a_context_marks_what_is_outdated(db):
    tell(db, "I live in Cork.", "I moved to Derry.")
    lines = db.get_context("Where do I live?", tokenizer="bytes").text.splitlines()
    assert ["Cork" in line for line in lines if '"outdated":true' in line] == [True]


def test_a_context_leads_with_the_current_fact_that_the_cue_asks_about(db):
    tell(db, "I live in Cork and I work at Acme.", "I moved to Derry.")
    for options, town in (({}, "Derry"), ({"as_of": "2015-12-01"}, "Cork")):
        items = db.get_context("Where do I live?", tokenizer="bytes", **options).items
        assert [item.text for item in items if item.kind == "fact"] == [f"user lives in {town}"]
        assert items[0].kind == "fact"


def test_a_role_that_still_holds_does_not_keep_the_rest_current(db):
    tell(db, "My sister Ana lives in Oslo.", "Ana moved to Rome.")
    assert marks(db.recall("Where does my sister live?"))[1] == ("My sister Ana lives in Oslo.", True)
    assert ("My sister Ana lives in Oslo.", False) in marks(db.recall("Who is my sister?"))
