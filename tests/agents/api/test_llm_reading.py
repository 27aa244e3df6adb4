"""`extractor="llm"` as a reader: context, statuses, failures and older stores."""

import pytest
from answers import objects
from mock_llm import mock_llm

from mnemolog import UnlearnTarget
from mnemolog.workers.extraction.llm_extractor import LlmExtractor


def reply(*facts):
    names = ("subject", "predicate", "object", "status", "change")
    return {"facts": [dict(zip(names, one, strict=False)) for one in facts], "concepts": [], "beliefs": []}


def holding(db, name):
    return sorted(objects([fact for fact in db.query_knowledge(name) if not fact.negated]))


def test_what_was_read_goes_with_its_context_and_is_read_again(open_store):
    def answer(case):
        return reply(("Priya", "lives in", "Leeds"))

    with mock_llm(answer) as (llm, cases):
        db = open_store(extractor="llm", llm=llm)
        first, _ = db.observe_many(["Priya rang", "She is in Leeds now"])
        assert (db.flush(), holding(db, "Priya")) == ([], ["Leeds"])
        shown = {"speaker": "user", "text": "She is in Leeds now"}
        assert {"earlier": [{"speaker": "user", "text": "Priya rang"}], **shown} in cases
        db.unlearn(UnlearnTarget.episode(first), "asked")
        assert (db.flush(), holding(db, "Priya"), cases[2:]) == ([], [], [shown])
        assert db.state_digest() == db.replay().state_digest


@pytest.mark.parametrize(
    ("text", "fact", "left"),
    [
        ("I quit Acme", ("works_at", "Acme", "ended"), ["nurse"]),
        ("I quit Acme", ("no longer works at", "Acme", "ended"), ["nurse"]),
        ("I am not at Acme", ("works_at", "Acme", "denied"), ["nurse"]),
        ("I am at Brill now", ("works_at", "Brill", "asserted", "new"), ["Brill", "nurse"]),
        ("I am also at Brill", ("works_at", "Brill", "asserted", "also"), ["Acme", "Brill", "nurse"]),
        ("I am a baker now", ("job", "baker", "asserted", "new"), ["Acme", "baker"]),
        *(
            ("Brill", ("works_at", "Brill", status), ["Acme", "nurse"])
            for status in ("plan", "supposition", "quoted", "temporary")
        ),
    ],
)
def test_a_status_decides_what_still_holds(open_local, text, fact, left):
    first = reply(("I", "works_at", "Acme"), ("I", "job", "nurse"))
    with mock_llm(lambda case: reply(("I", *fact)) if case["text"] == text else first) as (llm, _):
        db = open_local(extractor="llm", llm=llm)
        db.observe("I am a nurse at Acme", at="2024-01-01")
        db.observe(text, at="2024-02-01")
        assert (db.flush(), holding(db, "user")) == ([], left)


def test_an_ending_need_not_name_what_it_ends(open_local):
    said = {"I drive a Fiat": ("drives", "Fiat"), "I sold my car": ("drives", "my car", "ended", "unnamed")}
    with mock_llm(lambda case: reply(("I", *said[case["text"]]))) as (llm, _):
        db = open_local(extractor="llm", llm=llm)
        for month, (text, left) in enumerate(zip(said, (["Fiat"], []), strict=True), 1):
            db.observe(text, at=f"2024-0{month}-01")
            assert (db.flush(), holding(db, "user")) == ([], left)


def test_an_earlier_turns_fact_is_not_stated_again(open_local):
    with mock_llm(lambda _: reply(("I", "likes", "jazz"))) as (llm, _):
        db = open_local(extractor="llm", llm=llm)
        said, _ = db.observe_many(["Jazz is great", "What is the time?"])
        db.flush()
    assert db.sql("select source_episodes from facts")["source_episodes"].to_pylist() == [[said]]


@pytest.mark.parametrize("older", [False, True])
def test_only_the_episode_that_failed_is_sent_again(open_local, older):
    broken = {"two"}

    def answer(case):
        return "junk" if case["text"] in broken else reply(("I", "likes", case["text"]))

    with mock_llm(answer) as (llm, cases):
        # As an object, it leaves episodes waiting for extraction, as those of a format-1 store do.
        with open_local(extractor=LlmExtractor(llm) if older else "llm", llm=llm, background=False) as db:
            episodes = db.observe_many(["one", "two", "three"])
        db = open_local(extractor="llm", llm=llm)
        db.stats()
        assert [(job.job, job.episode_id) for job in db.flush()] == [("extraction", episodes[1])]
        broken.clear()
        assert (db.flush(), holding(db, "user")) == ([], ["one", "three", "two"])
    assert [case["text"] for case in cases if case["text"] != "two"] == ["one", "three"]
