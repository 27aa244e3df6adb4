"""`reflect`, against a mock model."""

import pytest
from mock_llm import mock_llm

from mnemolog import InvalidInputError, LlmError, NotFoundError, UnlearnTarget

RUNS = ["Ran 5k before work", "Ran again at dawn", "Bought running shoes"]
INSIGHT = "Noor lives in running gear."


def answer(case):
    return {"insights": [INSIGHT, INSIGHT.upper(), " "]}


def texts(found):
    return [one["text"] if isinstance(one, dict) else one.text for one in found]


@pytest.mark.parametrize("gone", range(3))
def test_an_insight_goes_with_any_episode_that_was_shown(open_store, gone):
    with mock_llm(answer) as (llm, cases):
        db = open_store(llm=llm)
        db.observe("private", session="s", visibility="session")
        ids = db.observe_many(RUNS)
        [insight] = db.reflect()
        assert (insight.text, texts(cases[0]["episodes"]), db.query_knowledge("Noor")) == (INSIGHT, RUNS, [])
        assert db.recall("running gear").matches[0].episode_id == insight.id
        db.purge(db.unlearn(UnlearnTarget.episode(ids[gone]), "asked").audit_id)
        assert db.get_episode(insight.id) is None
        assert texts(db.reflect()) == [INSIGHT]
        assert texts(cases[1]["episodes"]) == RUNS[:gone] + RUNS[gone + 1 :]


def test_repeated_calls_add_no_duplicates(open_local):
    with mock_llm(answer) as (llm, cases):
        db = open_local(llm=llm)
        db.observe_many(RUNS)
        assert (len(db.reflect()), db.reflect(), len(cases)) == (1, [], 1)
        db.observe_many(["Ran a race", "Ran uphill", "Ran home"])
        assert (db.reflect(limit=2), texts(cases[1]["episodes"])) == ([], ["Ran uphill", "Ran home"])


def test_an_unlearned_insight_is_not_drawn_again(open_local):
    with mock_llm(answer) as (llm, cases):
        db = open_local(llm=llm)
        db.observe_many(RUNS)
        audit_id = db.unlearn(UnlearnTarget.episode(db.reflect()[0].id), "wrong").audit_id
        assert (db.reflect(), len(cases)) == ([], 1)
        db.purge(audit_id)
        assert (db.reflect(), db.stats().episodes) == ([], 3)


def test_nothing_is_stored_if_a_source_is_unlearned_meanwhile(open_local):
    def unlearning(case):
        db.unlearn(UnlearnTarget.episode(ids[0]), "asked")
        return answer(case)

    with mock_llm(unlearning) as (llm, _):
        db = open_local(llm=llm)
        ids = db.observe_many(RUNS)
        with pytest.raises(NotFoundError, match="unlearned"):
            db.reflect()
    assert db.stats().episodes == 2


def test_refusals(open_local):
    with pytest.raises(InvalidInputError, match="llm"):
        open_local("plain").reflect()
    with mock_llm(lambda _: "junk") as (llm, _):
        db = open_local(llm=llm)
        db.observe_many(RUNS)
        with pytest.raises(InvalidInputError, match="limit"):
            db.reflect(1)
        with pytest.raises(LlmError):
            db.reflect()
