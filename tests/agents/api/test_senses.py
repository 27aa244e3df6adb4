"""The sensory buffer with its gate, and working memory."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from answers import stored_texts, texts, utc
from clocks import START
from refusals import events_in, refused

from mnemolog import SensoryFrame, UnlearnTarget

REPEATS = [
    ("The kiln is hot", "The kiln is hot"),
    ("The kiln is hot", "the kiln is  HOT!"),
    ("The kiln is hot", "The kiln is still really hot"),
    ("The kiln is not hot", "The kiln isn't hot"),
    ("The ferry leaves at noon from the north pier", "The ferry leaves at noon"),
    ("窑很热", "窑很热。"),
    ("?!", "?!"),
]
NEWS = [
    ("The kiln is hot", "Bees have moved into the attic"),
    ("The kiln is hot", "The kiln is not hot"),
    ("Is the kiln hot?", "The kiln hot"),
    ("Boiler pressure in the east wing reads 40 psi", "Boiler pressure in the east wing reads 95 psi"),
    ("The freezer is at 5 degrees today", "The freezer is at -5 degrees today"),
    ("The dose is 1.5 grams a day", "The dose is 5.1 grams a day"),
    ("The dose is 1.5", "The dose is 1"),
    ("Mira owes Jonas money", "Jonas owes Mira money"),
    ("The heating is off", "The heating is on"),
    ("Take the pill before dinner", "Take the pill after dinner"),
    ("The budget meeting is in the main hall on Monday", "The budget meeting is in the main hall on Friday"),
    ("The budget meeting in the main hall", "The budget meeting in the main hall is cancelled"),
    ("Pump 1 works and pump 2 failed", "Pump 1 failed"),
]


@pytest.fixture(params=["db", "model_db"])
def any_db(request, runtime):
    return request.getfixturevalue(request.param)


def promotions(db, *frames):
    sensed = [db.observe_sensory(frame) for frame in frames]
    return [frame.promoted_to is not None for frame in db.working_state() if frame.id in sensed]


def test_repeats_are_dropped_and_news_is_promoted(any_db):
    for number, pair in enumerate(REPEATS + NEWS):
        scope = any_db.scope(f"{any_db.scope_name}/{number}")
        assert promotions(scope, *pair) == [True, pair in NEWS], pair


@pytest.mark.parametrize(
    "states",
    [
        ("The gate is locked", "The gate isn't locked"),
        ("The cellar door is open", "The cellar door is closed"),
        ("Ines lives in Porto", "Ines lives in Quito"),
    ],
    ids=["denied", "opposite", "replaced"],
)
def test_a_return_to_an_earlier_state_is_news(any_db, clock, states):
    found = []
    for state in (0, 1, 1, 0, 0):
        clock.advance(seconds=1)
        found += promotions(any_db, states[state])
    assert found == [True, True, False, True, False]


def test_the_same_words_from_another_speaker_are_news(any_db):
    frames = [SensoryFrame("I am allergic to peanuts", speaker=name) for name in ("Mira", "Jonas", "Mira")]
    assert promotions(any_db, *frames) == [True, True, False]


def test_only_episodes_that_stand_make_a_repeat(db):
    old, new, gone = db.observe_many(["Meet at the mill", "Come to the quay", "Bring rope"])
    db.observe("Knock twice", session="s", visibility="session")
    db.supersede(old, new)
    db.unlearn(UnlearnTarget.episode(gone), "asked")
    frames = "Come to the quay", "Meet at the mill", "Bring rope", "Knock twice"
    assert promotions(db, *frames) == [False, True, True, True]


def test_a_burst_from_many_threads_stores_each_text_once(any_db):
    readings = [f"Tank {number} is full" for number in range(3)]
    with ThreadPoolExecutor(6) as threads:
        frames = set(threads.map(any_db.observe_sensory, readings * 6))
    assert (sorted(stored_texts(any_db)), len(frames), len(any_db.working_state())) == (readings, 18, 18)


def test_a_repeat_is_found_among_many_near_misses(any_db):
    any_db.observe_many([f"Valve {a} feeds valve {b}" for a in range(7) for b in range(7)])
    assert [any_db.surprise_score(f"Valve {a} feeds valve 1") for a in range(7)] == [0] * 7


def test_the_score_grades_a_frame_and_stores_nothing(any_db):
    assert any_db.surprise_score("Anything at all") == 1
    any_db.observe("The ferry leaves at noon from the north pier")
    any_db.flush()
    before = events_in(any_db)
    frames = "The ferry leaves at noon from the north pier", "The ferry leaves at ten", "Bees dance"
    same, changed, unrelated = map(any_db.surprise_score, frames)
    assert same == 0 < 0.5 <= changed < 0.9 < unrelated <= 1
    assert events_in(any_db) == before


def test_a_promoted_frame_is_an_episode_with_its_labels(db):
    frame = SensoryFrame("Ines lives in Porto", "text", "2024-02-03", "radio", "s1", "Bo")
    sensed = db.observe_sensory(frame)
    (held,) = db.working_state().frames
    assert (held.id, held.data, held.surprise_score) == (sensed, frame.data, 1)
    episode = db.get_episode(held.promoted_to)
    assert (episode.provenance.source, episode.session_id, episode.speaker) == ("radio", "s1", "Bo")
    assert episode.t_valid_start == held.received_at == utc(2024, 2, 3)
    assert [fact.object for fact in db.query_knowledge("Ines")] == ["Porto"]


@pytest.mark.parametrize(("threshold", "promoted"), [(0, [True] * 4), (0.9, [True, False, False, True])])
def test_the_threshold_sets_the_gate(open_local, threshold, promoted):
    frames = "The ferry leaves at noon", "The ferry leaves at noon", "The ferry departs at noon", "Bees dance"
    assert promotions(open_local(surprise_threshold=threshold), *frames) == promoted


def test_the_buffer_keeps_the_latest_frames_for_a_while(open_local, clock):
    db = open_local(sensory_buffer_capacity=3, sensory_buffer_duration=10)
    for word in ("ash", "birch", "cedar", "damson"):
        db.observe_sensory(word)
        clock.advance(seconds=1)
    buffer = db.working_state()
    assert [frame.data for frame in buffer] == ["birch", "cedar", "damson"]
    assert (buffer.capacity, buffer.duration) == (3, timedelta(seconds=10))
    clock.advance(seconds=8)
    assert [frame.data for frame in db.working_state()] == ["damson"]
    clock.advance(seconds=1)
    assert (len(db.working_state()), len(stored_texts(db))) == (0, 4)


def test_unlearning_an_episode_takes_the_frames_that_repeat_it(db):
    promotions(db, "The code is quokka", "the code is quokka", "Rain later")
    db.unlearn(UnlearnTarget.episode(db.working_state().frames[0].promoted_to), "asked")
    assert [frame.data for frame in db.working_state()] == ["Rain later"]


def test_frames_and_commits_keep_to_the_scopes_episode_limit(open_local):
    db = open_local(max_episode_signatures=1)
    db.observe("The only one")
    db.set_context("s", "key", "value")
    for call in (lambda: db.observe_sensory("Something else"), lambda: db.commit_session("s")):
        with refused(db, "max_episode_signatures"):
            call()


def test_working_memory_belongs_to_one_conversation_and_is_not_recalled(db, other):
    cart = {"items": ["quince"], "paid": None}
    db.set_context("s1", "cart", {})
    db.set_context("s1", "cart", cart)
    db.set_context("s1", "coupon", None)
    db.session_context("s1")["cart"]["items"].clear()
    assert db.session_context("s1") == {"cart": cart, "coupon": None}
    assert db.session_context("s2") == other.session_context("s1") == {}
    assert db.recall("quince", session="s1").matches == []
    db.clear_context("s1", "cart")
    assert db.session_context("s1") == {"coupon": None}
    db.clear_context("s1")
    assert (db.session_context("s1"), db.commit_session("s1")) == ({}, [])


def test_each_entry_expires_on_its_own(db, clock):
    db.set_context("s", "brief", 1, ttl=5)
    db.set_context("s", "usual", 2)
    db.set_context("s", "long", 3, ttl=timedelta(days=1))
    for seconds, keys in [(4, 3), (5, 2), (3599, 2), (3600, 1), (86_400, 0)]:
        clock.now = START + timedelta(seconds=seconds)
        assert sorted(db.session_context("s").values()) == [1, 2, 3][3 - keys :]


def test_a_commit_moves_what_has_not_expired_to_long_term_memory(db, clock):
    db.set_context("s", "stale", "x", ttl=1)
    db.set_context("s", "destination", "Tromsø")
    db.set_context("s", "seats", [12, "é"])
    db.set_context("elsewhere", "kept", True)
    clock.advance(seconds=2)
    first, second = map(db.get_episode, db.commit_session("s"))
    assert (first.text, second.text) == ("destination: Tromsø", 'seats: [12, "é"]')
    assert (first.session_id, first.provenance.source, first.t_valid_start) == ("s", "working_memory", START)
    assert texts(db.recall("destination"))[0] == first.text
    assert (db.session_context("s"), db.commit_session("s")) == ({}, [])
    assert db.session_context("elsewhere") == {"kept": True}


def test_unlearning_a_committed_entry_does_not_bring_back_its_earlier_value(db, other):
    for scope in (db, other):
        scope.set_context("s", "pin", "older")
        scope.commit_session("s")
    db.set_context("s", "pin", "quokka draft")
    db.set_context("s", "pin", "quokka")
    db.unlearn(UnlearnTarget.episode(*db.commit_session("s")), "asked")
    assert (db.session_context("s"), db.state_digest()) == ({}, other.state_digest())
    assert "quokka" not in repr(db.sql("select * from events").to_pylist())


def test_unlearning_a_session_takes_its_frames_and_its_working_memory(db):
    db.observe("Rain later")
    db.observe_sensory(SensoryFrame("Rain later", session="s"))
    db.set_context("s", "key", 1)
    db.unlearn(UnlearnTarget.session("s"), "asked")
    assert (len(db.working_state()), db.session_context("s"), stored_texts(db)) == (0, {}, ["Rain later"])


def test_bad_input_is_refused_with_its_cause(db):
    for cause, call in [
        ("of type SensoryFrame", lambda: db.observe_sensory(b"bytes")),
        ("text is empty", lambda: db.observe_sensory("")),
        ("lone surrogate", lambda: db.observe_sensory("\ud800")),
        ("modality must be one of", lambda: db.observe_sensory(SensoryFrame("x", "smell"))),
        ("not an ISO 8601 time", lambda: db.observe_sensory(SensoryFrame("x", received_at="now"))),
        ("of type SensoryFrame", lambda: db.surprise_score(None)),
        ("session is empty", lambda: db.set_context("", "key", 1)),
        ("key must be a string", lambda: db.set_context("s", 1, 1)),
        ("not a JSON value", lambda: db.set_context("s", "key", {1})),
        ("ttl, in seconds, must be from", lambda: db.set_context("s", "key", 1, ttl=0)),
        ("ttl, in seconds, must be a number", lambda: db.set_context("s", "key", 1, ttl="1h")),
        ("session must be a string", lambda: db.session_context(None)),
        ("key is empty", lambda: db.clear_context("s", "")),
        ("session must be a string", lambda: db.commit_session(3)),
    ]:
        with refused(db, cause):
            call()


@pytest.mark.parametrize(
    "frames",
    [
        ["Go to gate B", "Go to gate A"],
        ["Grade A", "Grade A+"],
        ["Build passed", "Build failed", "Build passed"],
    ],
)
def test_a_small_change_or_a_return_to_an_earlier_state_is_news_once(db, frames):
    for text in [*frames, frames[-1]]:
        db.observe_sensory(text)
    assert [frame.promoted_to is not None for frame in db.working_state()] == [True] * len(frames) + [False]
