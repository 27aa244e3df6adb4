"""The confidence of a question's matches, with the default encoder."""

import pytest

SAID = [
    "I live in Cork.",
    "My sister Ana lives in Oslo.",
    "I'm allergic to peanuts.",
    "I have a dog called Rex.",
    "Call me Samuel from now on.",
    "Rex turned three.",
    "The wifi password is otter77.",
]


@pytest.fixture
def db(open_local):
    db = open_local(encoder="minilm", extractor="rules")
    db.observe_many(
        {"text": text, "speaker": "user", "session": text, "at": f"2024-0{n}-01"}
        for n, text in enumerate(SAID, 1)
    )
    db.flush()
    return db


def sure(db, cue):
    return [match.text for match in db.recall(cue).matches if not match.low_confidence]


def test_the_answer_is_sure_and_a_near_miss_is_not(db):
    for cue, answer in {
        "Where does my sister live?": SAID[1],
        "What am I allergic to?": SAID[2],
        "What is the wifi password?": SAID[6],
    }.items():
        assert sure(db, cue)[:1] == [answer], cue
    for cue in ("How old is Ana?", "What is Ana's salary?", "What is my blood type?"):
        assert sure(db, cue) == [], cue


def test_a_later_change_on_another_subject_borrows_no_confidence(db):
    assert SAID[4] not in sure(db, "Do I have a dog?")


def test_a_question_that_quotes_an_episode_is_sure_of_it(db):
    db.observe(asked := "Why is my zeugma so tamarisk?")
    assert db.recall(asked).matches[0].confidence > 0.95


def test_a_rare_word_that_a_long_text_drowns_is_sure(db):
    filler = "The committee went over the budget for the harbour wall once more. " * 40
    db.observe(text := f"{filler} Quokka. {filler}")
    assert sure(db, "What about the quokka?") == [text]


@pytest.mark.parametrize(
    ("said", "answered", "unanswered"),
    [
        ("Mum's birthday: 14 Feb", "When is my mother's birthday?", "When is dad's birthday?"),
        ("got a rescue cat!! her name's Pierogi", "What is my cat called?", "What is my dog called?"),
        ("I'm allergic to peanuts.", "What am I allergic to?", "What is Ana allergic to?"),
    ],
)
def test_the_right_fact_of_plainly_the_wrong_person_is_flagged(model_db, said, answered, unanswered):
    model_db.observe_many(
        {"text": one, "speaker": "user", "session": one} for one in (said, "Ana is my sister")
    )
    assert (sure(model_db, answered), said in sure(model_db, unanswered)) == ([said], False)


def test_a_summary_is_of_the_assistants_turns_too(model_db):
    advice = "For the kitchen renovation, order the cabinets first and keep a tenth of the budget back."
    model_db.observe_many([{"text": text, "speaker": "user"} for text in SAID])
    model_db.observe(advice, speaker="assistant")
    assert sure(model_db, "Can you summarise how I planned my kitchen renovation?") == [advice]


def test_a_word_that_one_turn_has_by_chance_does_not_hold_back_the_answer(model_db):
    answer = "veggie lasagne recipe please. went vegetarian in sept and its stuck"
    model_db.observe_many({"text": one, "speaker": "user", "session": one} for one in (answer, *SAID[:2]))
    model_db.observe("Usually in the morning, but follow your label.", speaker="assistant")
    assert sure(model_db, "Do I follow any diet?") == [answer]
    assert "label" in model_db.recall("follow").matches[0].text
