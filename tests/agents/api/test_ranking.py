"""The signals beyond a text's own words and meaning, large scopes, and confidence as a scope grows."""

from datetime import timedelta

import numpy as np
import pytest
from answers import ids, scored, texts, utc

from mnemolog import Query, UnlearnTarget
from mnemolog.projections.search import ranking, weights

WORDS = [
    first + second for first in ("ba", "do", "ki", "lu", "me", "no", "pa", "ru") for second in "bdfgklmnprtvz"
]


def talk(count, seed=0):
    rng = np.random.default_rng(seed)
    for n in range(count):
        text = " ".join(rng.choice(WORDS, rng.integers(3, 12))) + ".?"[n % 3 == 0]
        at = utc(2022, 1, 1) + timedelta(hours=n)
        yield {"text": text, "speaker": ("Ines", "Otto")[n % 2], "session": f"s{n // 10}", "at": at}


@pytest.fixture
def shortlisted(monkeypatch):
    monkeypatch.setattr(ranking, "SCORE_ALL_UP_TO", 50)


@pytest.mark.parametrize(
    ("cue", "day"),
    [
        ("the concert in May 2023", "2023-05-20"),
        ("the concert on 9 August 2023", "2023-08-09"),
        ("the concert on 7 August 2023", "2023-08-09"),  # told two days later
        ("which concert was in October?", "2021-10-03"),
        ("the concert in 2021", "2021-10-03"),
        ("the concert", "2024-02-01"),
    ],
)
def test_a_date_in_the_cue_favours_that_time(db, cue, day):
    days = ["2021-10-03", "2023-05-20", "2023-08-09", "2024-02-01"]
    db.observe_many({"text": "Went to a concert", "at": at} for at in days)
    assert db.recall(cue).matches[0].t_valid_start.date().isoformat() == day


def test_a_relative_date_counts_from_the_time_asked_about(db, clock):
    moments = [clock.now - timedelta(days) for days in (31, 30, 1, 0)]
    stored = db.observe_many({"text": "Went to a concert", "at": at} for at in moments)
    assert ids(db.recall("the concert yesterday"))[0] == stored[2]
    assert ids(db.recall("the concert yesterday", as_of=moments[1]))[0] == stored[0]


def test_i_is_the_user_and_you_is_the_assistant(db, other):
    for chat, order in ((db, ("user", "assistant")), (other, ("assistant", "user"))):
        chat.observe_many({"text": "Try the blue kayak", "speaker": who, "session": who} for who in order)
        assert chat.recall("Which kayak did I want?").matches[0].speaker == "user"
        assert chat.recall("Which kayak did you recommend?").matches[0].speaker == "assistant"


def test_a_cue_that_asks_when_favours_an_episode_that_says_when(db):
    dated, plain = db.observe_many(["Boiler serviced yesterday", "Boiler serviced carefully"])
    with_when, without = (
        {match.episode_id: match.score for match in db.recall(cue).matches}
        for cue in ("when was the boiler serviced", "was the boiler serviced")
    )
    assert with_when[dated] - with_when[plain] > without[dated] - without[plain]


def test_a_statement_goes_before_a_question_in_the_same_words(db):
    said = ["The kayak leaks.", "The kayak leaks?"]
    db.observe_many({"text": text, "speaker": "Ines", "session": text} for text in said)
    assert texts(db.recall("kayak leaks")) == said


def test_a_question_pulls_its_answer_further_than_a_remark_does(db):
    for session, opening in enumerate(["The hallway paint?", "The hallway paint."]):
        db.observe_many({"text": text, "session": str(session)} for text in (opening, "Sage green"))
    replies = [m.provenance.session_id for m in db.recall("hallway paint").matches if m.text == "Sage green"]
    assert replies == ["0", "1"]


@pytest.mark.parametrize("name", weights.Fusion._fields)
def test_each_weight_that_the_ablation_turns_off_is_in_use(open_local, monkeypatch, name):
    db = open_local()
    db.observe_many([*talk(60), {"text": "bab yesterday", "speaker": "user"}])
    cue = "When did Ines and I say bab dod kif on 2 January 2022?"
    before = scored(db.recall(cue, k=61))
    monkeypatch.setattr(weights, "FUSION", weights.FUSION._replace(**{name: 0.0}))
    assert scored(db.recall(cue, k=61)) != before


def test_a_shortlist_finds_what_the_exact_mode_finds(open_local, shortlisted):
    db, turns = open_local(), list(talk(3000))
    db.observe_many(turns)
    for turn in turns[::300]:
        quick, exact = (db.recall(turn["text"], exact=exact) for exact in (False, True))
        assert texts(quick)[0] == texts(exact)[0] == turn["text"]
        assert len(set(ids(quick)) & set(ids(exact))) >= 8


def test_only_the_exact_mode_scores_an_episode_that_nothing_but_a_bonus_lifts(open_local, shortlisted, clock):
    db = open_local()
    db.observe_many(["tyres checked"] * 700)
    recent = db.observe("tyres checked", at=clock.now + timedelta(days=9))
    db.observe_many(["tyres checked"] * 700)
    clock.now += timedelta(days=9)
    query = Query("tyres", recency_window=timedelta(days=1))
    assert recent not in ids(db.recall(query))
    assert ids(db.recall(query, exact=True))[0] == recent


def test_a_shortlist_looks_within_the_time_that_the_cue_names(open_local, shortlisted):
    db = open_local()
    crowd = [{"text": "Went to a concert", "at": "2024-02-01"}] * 700
    wanted = db.observe_many([*crowd, {"text": "Went to a concert", "at": "2023-05-20"}, *crowd])[700]
    assert ids(db.recall("the concert in May 2023"))[0] == wanted


@pytest.mark.parametrize("size", [45, 1500])
def test_unlearned_turns_leave_no_trace_in_any_signal(open_local, shortlisted, size):
    db, twin, kept = open_local(), open_local("twin"), list(talk(size))
    leaks = [{**turn, "source": "leak"} for turn in talk(size, seed=1)]
    db.observe_many(turn for n, own in enumerate(kept) for turn in ([own, leaks[n]] if n % 4 == 0 else [own]))
    twin.observe_many(kept)
    cues = ["When did Ines say bab dod on 2 January 2022?", "kif lug mek"]
    assert scored(db.recall(cues[0])) != scored(twin.recall(cues[0]))
    db.unlearn(UnlearnTarget.source("leak"), "asked")
    for cue in cues:
        for exact in (False, True):
            assert scored(db.recall(cue, k=40, exact=exact)) == scored(twin.recall(cue, k=40, exact=exact))


def test_the_same_partial_likeness_counts_for_less_among_more_episodes(db):
    db.observe_many(["red kayak for sale", "blue tent", "lamp oil"])
    cue = "red kayak paddle repair"
    few = db.recall(cue).matches[0]
    db.observe_many(turn["text"] for turn in talk(1000))
    many = db.recall(cue).matches[0]
    assert few.text == many.text
    assert (few.low_confidence, many.confidence < few.confidence) == (False, True)
    assert db.recall(few.text).matches[0].confidence > 0.95
    assert all(match.low_confidence for match in db.recall("bab volcano trumpet ledger").matches)


def test_a_shortlist_has_the_episodes_that_name_the_entity_by_an_alias(open_local, shortlisted):
    db, crowd = open_local(), ["tyres checked"] * 700
    db.define_concept("Zora", aliases=["night owl"])
    wanted = db.observe_many([*crowd, "the night owl had new tyres fitted", "a long night", *crowd])[700]
    assert ids(db.recall(Query("tyres", entity_name="Zora", tier_floor="exact"))) == [wanted]
