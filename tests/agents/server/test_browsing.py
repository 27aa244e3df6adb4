"""The reads that let a person look through a large scope."""

import pytest

from mnemolog import UnlearnTarget


@pytest.fixture
def ana(server):
    return server.caller("write", "ana")


def test_the_timeline_counts_all_that_passes_and_sends_a_page(server, ana):
    notes = [("Tea, Straße 1", 1, "Ana"), ("Tea again", 2, "Tom"), ("Rain", 4, "Tom"), ("More tea", 5, "Eve")]
    ids = [ana.observe(text=text, at=f"2025-03-0{day}", speaker=who)["id"] for text, day, who in notes]
    ana.observe(text="Tea alone", session="s", visibility="session")
    found = ana.timeline(columns=2, limit=1, offset=1)
    assert (found["counts"], found["episodes"]["total"]) == ([2, 2], 4)
    assert (found["start"], found["end"]) == ("2025-03-01T00:00:00Z", "2025-03-05T00:00:01Z")
    assert [one["id"] for one in found["episodes"]["items"]] == [ids[2]]

    def texts(**filters):
        return [one["text"] for one in ana.timeline(**filters)["episodes"]["items"]]

    assert texts(words="TOM tea") == ["Tea again"]
    assert texts(words="strasse") == ["Tea, Straße 1"]
    assert texts(start="2025-03-02", end="2025-03-04") == ["Rain", "Tea again"]
    assert ana.speakers()["items"] == ["Tom", "Ana", "Eve"]
    server.memory.scope("ana").unlearn(UnlearnTarget.episode(ids[3]), "asked")
    assert (ana.timeline(words="eve")["counts"], ana.speakers()["total"]) == ([], 2)


def test_facts_are_found_by_words_by_time_and_by_id(ana):
    oslo = ana.learn(subject="Ana", predicate="lives_in", object="Oslo", valid_from="2020-01-01")["id"]
    ana.learn(subject="Ana", predicate="lives_in", object="Bergen", valid_from="2022-01-01")
    ana.learn(subject="Ana", predicate="age", object=41, valid_from="2022-01-01")

    def objects(**filters):
        return [one["object"] for one in ana.facts(**filters)["items"]]

    assert objects(words="LIVES in") == ["Bergen"]
    assert objects(words="41") == [41]
    assert objects(as_of="2021-01-01") == ["Oslo"]
    assert ana.get_fact(fact_id=oslo)["t_valid_end"] == "2022-01-01T00:00:00Z"
    assert "no fact" in ana.refused(404, "get_fact", fact_id=ana.observe(text="Hello")["id"])
