"""Related words, the people and relations of the graph, and sequels, as they bear on a ranking."""

import pytest
from answers import ids, scored, texts

from mnemolog import UnlearnTarget
from mnemolog.projections.search import ranking

FILLER = ["The ferry was late.", "Lunch was good.", "It rained all week.", "The printer jammed."]


@pytest.fixture
def db(open_local):
    return open_local(extractor="rules")


def tell(db, *said, **options):
    return db.observe_many(
        {"text": text, "speaker": "user", "session": text, "at": f"{2000 + n}-03-01", **options}
        for n, text in enumerate(said)
    )


@pytest.mark.parametrize(
    ("said", "cue"),
    [("The clarinet squeaks.", "Which instrument?"), ("The kitten hid.", "pets"), ("Mum rang.", "mother")],
)
def test_a_related_word_finds_an_episode_with_no_word_of_the_cue(db, said, cue):
    tell(db, said, *FILLER)
    assert texts(db.recall(cue))[0] == said


def test_a_brother_does_not_stand_for_a_sister(db):
    tell(db, "My brother rang.", *FILLER)
    assert all(match.low_confidence for match in db.recall("sister").matches)


def test_a_role_leads_to_what_was_said_of_the_person_by_name(db):
    tell(
        db, "My sister is Priya.", "Priya lives in Leeds.", "Otto lives in Graz.", "I live in Cork.", *FILLER
    )
    assert texts(db.recall("Where does my sister live?"))[0] == "Priya lives in Leeds."


def test_a_kind_of_role_gathers_all_who_have_one(db):
    said = tell(db, "My dog is Rex.", "My cat is Tibbs.", "Rex chewed a shoe.", *FILLER)[:3]
    assert set(ids(db.recall("What pets do I have?", k=3))) == set(said)


def test_a_relation_is_gathered_from_beyond_the_shortlist(db, monkeypatch):
    monkeypatch.setattr(ranking, "SCORE_ALL_UP_TO", 50)
    crowd = [f"crate {n}" for n in range(800)]
    wanted = db.observe_many([*crowd, {"text": "I work at Acme.", "speaker": "user"}, *crowd])[800]
    db.flush()
    assert ids(db.recall("Who is my employer?"))[0] == wanted


def test_an_unlearned_or_filtered_role_leads_nowhere(db, open_local):
    twin, cue = open_local("twin", extractor="rules"), "Where does my sister live?"
    for one in (db, twin):
        tell(one, "Priya lives in Leeds.", "Otto lives in Graz.", *FILLER, tags=["kept"])
    link = db.observe("My sister is Priya.", speaker="user", session="link")
    assert texts(db.recall(cue))[0] != texts(twin.recall(cue))[0]
    assert scored(db.recall(cue, tags=["kept"])) == scored(twin.recall(cue))
    db.unlearn(UnlearnTarget.episode(link), "asked")
    assert scored(db.recall(cue)) == scored(twin.recall(cue))


def test_a_sequel_leads_for_the_present_and_follows_for_the_past(open_local):
    db = open_local(extractor=None)
    old, new = "Our accountant is Pratt.", "Pratt retired, so our accountant is now Chaudhry."
    tell(db, FILLER[0], old, *FILLER[1:], new)
    assert texts(db.recall("Who is our accountant?"))[:2] == [new, old]
    assert texts(db.recall("Who was our previous accountant?"))[:2] == [old, new]


def test_an_allergy_passes_a_floor_of_confidence(open_local):
    db = open_local(encoder="minilm", extractor="rules", tokenizer="bytes")
    tell(db, "I'm allergic to peanuts.", *FILLER)
    db.flush()
    assert "peanuts" in db.get_context("Do I have any allergies?", min_confidence=0.3).text


def test_a_later_note_of_the_same_shape_about_someone_else_is_no_sequel(db):
    said = ["Ines has locker 12.", "Ines sang.", *FILLER, "Otto has locker 40."]
    tell(db, *said)
    assert texts(db.recall("Which locker does Ines have?"))[0] == said[0]


def test_my_own_fact_comes_before_the_same_fact_of_someone_else(db):
    tell(db, "I live in Cork.", "Ana lives in Oslo.", *FILLER)
    assert texts(db.recall("my city"))[0] == "I live in Cork."
    facts = [item.text for item in db.get_context("Where do I live?").items if item.kind == "fact"]
    assert facts == ["user lives in Cork"]


def test_a_chance_word_of_a_question_does_not_pass_the_answer(open_local):
    db = open_local(encoder="minilm", extractor="rules")
    tell(db, "I am 34.", "The old printer jammed.", "Soda first.", *FILLER)
    db.flush()
    assert texts(db.recall("How old am I?"))[0] == "I am 34."
    assert texts(db.recall("What was my age at first?"))[0] == "I am 34."


def test_what_is_told_as_of_yesterday_is_of_that_day(db):
    told = db.observe("Went crabbing yesterday.", speaker="user", session="a", at="2025-06-08T10:00")
    db.observe("Bought a kettle today.", speaker="user", session="b", at="2025-06-08T09:00")
    tell(db, *FILLER)
    first, second = db.recall("What did I do on 7 June 2025?").matches[:2]
    assert (first.episode_id, first.score > second.score + 1) == (told, True)
