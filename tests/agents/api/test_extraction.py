"""Extraction as a caller meets it: on the spot, in the background, and with each kind of extractor."""

import time
from pathlib import Path

import pytest
from answers import ids, objects, utc
from mock_llm import mock_llm
from toy_encoders import Fault

from mnemolog import Extraction, ExtractionError, InvalidInputError, Statement, UnlearnTarget

TALK = [
    "I live in Porto",
    "I love olives",
    "I think Wen likes opera",
    "I moved to Ghent",
    "Margaret, also known as Peggy, plays chess",
    "I can't stand olives",
    "Is the lift working?",
]


def last_word_extractor(fault=None):
    """Takes each text's last word for a fact."""
    word, action, switch, entered = (None,) * 4 if fault is None else fault.settings

    class LastWord:  # local, so that Ray pickles it by value
        name = "last-word"

        def extract(self, utterances):
            if word and any(word in said.text for said in utterances) and Path(switch).exists():
                Path(entered).touch()
                if action == "raise":
                    raise RuntimeError("choked")
                if action == "junk":
                    return [Extraction(statements=(Statement("", "said", None),)) for _ in utterances]
                while Path(switch).exists():
                    time.sleep(0.01)
            return [
                Extraction(statements=(Statement("Noor", "said", u.text.split()[-1]),)) for u in utterances
            ]

    return LastWord()


def test_an_episode_comes_back_with_what_was_read_from_it(db):
    episode = db.get_episode(db.observe("I work at Brightside", speaker="Noor", confidence=0.5))
    assert [(t.key, t.confidence) for t in episode.triples] == [(("noor", "works_at", "brightside"), 0.45)]
    assert episode.concepts == ["Noor", "Brightside"]
    (fact,) = db.query_knowledge("Noor")
    assert (fact.extracted, fact.source_episodes) == (True, [episode.id])


def test_yesterday_is_the_day_before_the_episode(db):
    bare = db.observe("yesterday I moved", at="2023-05-24", speaker="Noor")
    db.observe("Yesterday I moved to Ghent", at="2023-05-24T18:00:00Z", speaker="Noor")
    assert db.get_episode(bare).dates == [utc(2023, 5, 23)]
    assert [fact.t_valid_start for fact in db.query_knowledge("Noor")] == [utc(2023, 5, 23)]


def test_questions_hypotheticals_and_opinions_give_no_fact(db):
    db.observe_many(
        ["Does Noor like olives?", "If Noor lives in Ghent, call her", "I think Noor likes opera"]
    )
    assert db.query_knowledge("Noor") == []
    assert [belief.claim for belief in db.what_do_i_believe("Noor")] == ["Noor likes opera"]


def test_a_relatives_job_is_not_taken_for_her_name(db):
    episode = db.get_episode(db.observe("My sister is a nurse", speaker="Noor"))
    assert [triple.key for triple in episode.triples] == [("noor's sister", "is_a", "nurse")]


def test_small_and_large_writes_give_one_state(db, other):
    turns = [{"text": TALK[n % len(TALK)], "speaker": f"Speaker{n % 5}"} for n in range(300)]
    db.observe_many(turns)
    for start in (0, 150):
        other.observe_many(turns[start : start + 150])
    for scope in (db, other):
        scope.observe("I moved to Turin", speaker="Speaker1")  # may be read before the large write is
        scope.consolidate()
    background = "select count(*) > 0 as used from events where kind = 'extracted'"
    assert [scope.sql(background).to_pylist()[0]["used"] for scope in (db, other)] == [True, False]
    assert db.state_digest() == other.state_digest()
    assert objects(db.query_knowledge("Speaker1", predicate="lives_in")) == ["Turin"]


def test_a_slow_extractor_holds_up_nothing_and_loses_to_an_unlearn(open_store, tmp_path):
    with Fault(tmp_path, "zanzibar", "stall") as fault:
        db = open_store(extractor=last_word_extractor(fault))
        secret = db.observe("the password is zanzibar")
        fault.wait_until_met()
        later = db.observe("the lift is slow")
        assert ids(db.recall("lift"))[0] == later
        assert db.query_knowledge("Noor") == []
        db.unlearn(UnlearnTarget.episode(secret), reason="test")
    assert db.flush() == []
    assert objects(db.query_knowledge("Noor", history=True)) == ["slow"]
    assert db.sql("select count(*) as n from events where kind = 'learned'").to_pylist() == [{"n": 1}]


@pytest.mark.parametrize("action", ["raise", "junk"])
def test_a_failure_is_reported_and_retried_and_blocks_no_other_episode(open_local, tmp_path, action):
    with Fault(tmp_path, "two", action) as fault:
        db = open_local(extractor=last_word_extractor(fault))
        episodes = db.observe_many(["one", "two", "three"])
        assert [(job.job, job.episode_id) for job in db.flush()] == [("extraction", episodes[1])]
        assert db.consolidate().episodes_scanned == 3
        assert objects(db.query_knowledge("Noor")) == ["one", "three"]
    assert db.flush() == []
    assert objects(db.query_knowledge("Noor")) == ["one", "two", "three"]


def test_what_is_unread_is_taken_up_after_reopening(open_local):
    db = open_local(extractor=last_word_extractor(), background=False)
    db.observe("hello")
    db.close()
    db = open_local(extractor=last_word_extractor())
    db.flush()
    assert objects(db.query_knowledge("Noor")) == ["hello"]


def test_extraction_can_be_off(open_local):
    db = open_local(extractor="none")
    db.observe("Noor likes olives")
    assert db.concepts() == []


def test_an_unusable_extractor_is_refused_before_anything_is_stored(open_local):
    for option in ("gliner", "llm", object()):
        with pytest.raises(InvalidInputError, match="extractor"):
            open_local(extractor=option)
    extractor = last_word_extractor()
    extractor.load = lambda: 1 / 0
    db = open_local(extractor=extractor)
    with pytest.raises(ExtractionError, match="could not be loaded"):
        db.observe("hello")
    assert db.recall("hello").matches == []


def test_spacy_reads_verbs_that_the_rules_do_not_know(open_local):
    pytest.importorskip("en_core_web_sm")
    db = open_local(extractor="spacy")
    db.observe("Maria repaired a bicycle. Maria lives in Madrid.")
    assert db.flush() == []
    assert set(objects(db.query_knowledge("Maria"))) == {"bicycle", "Madrid"}


def test_an_llm_is_asked_once_for_an_episode_and_never_for_a_read(open_local):
    fact = {"subject": "I", "predicate": "works for", "object": "Brightside"}
    invented = {**fact, "object": "Umbra"}
    with mock_llm(lambda _: {"concepts": [], "facts": [fact, invented], "beliefs": []}) as (llm, cases):
        db = open_local(extractor="llm", llm=llm)
        db.observe("Brightside took me on", speaker="Noor")
        assert db.flush() == []
        assert [f.triple.key for f in db.query_knowledge("Noor")] == [("noor", "works_at", "brightside")]
        assert db.recall("Noor works at Brightside").matches
        assert db.state_digest() == db.replay().state_digest
    assert cases == [{"speaker": "Noor", "text": "Brightside took me on"}]


@pytest.mark.parametrize(
    ("said", "change", "current"),
    [
        ("2024-03-05T09:00", ("2024-03-05T10:00", "I moved to Lima yesterday"), "Lima"),
        ("2024-03-05", ("2024-04-02", "I moved to Lima last month"), "Lima"),
        ("2024-03-05", ("2024-04-02", "I moved to Lima in 2010"), "Oslo"),
    ],
)
def test_a_recent_change_with_a_rough_date_overrules_what_was_said_before(db, said, change, current):
    db.observe("I live in Oslo", speaker="Ana", at=said)
    db.observe(change[1], speaker="Ana", at=change[0])
    assert [fact.object for fact in db.query_knowledge("Ana")] == [current]
    assert all(
        end is None or start <= end
        for start, end in (f.valid_time for f in db.query_knowledge("Ana", history=True))
    )


def test_a_fact_about_a_relative_does_not_outrank_the_one_asked_for(model_db):
    model_db.observe_many(
        {"text": text, "speaker": "Ana"}
        for text in ("I live in Oslo", "My sister lives in Madrid", "Call me ASAP")
    )
    assert model_db.recall("Where does Ana live?").matches[0].text == "I live in Oslo"
    assert model_db.get_concept("Ana").aliases == []
