"""What the routes return, and how far a key reaches where the library alone would go further."""

import json
from datetime import timedelta

import pytest


@pytest.fixture
def ana(server):
    return server.caller("write", "acme/ana")


def test_a_fact_is_traced_to_its_evidence_corrected_and_read_as_it_was(ana, clock):
    said = ana.observe(text="I live in Porto", speaker="Ana")["id"]
    before = clock.now.isoformat()
    clock.now += timedelta(days=1)
    (fact,) = ana.facts()["items"]
    assert [one["id"] for one in ana.get_episodes(ids=fact["source_episodes"])["items"]] == [said]
    ana.correct(fact_id=fact["id"], object="Braga")
    assert "Braga" in ana.profile(name="Ana")["text"]
    assert "Braga" not in ana.profile(name="Ana", at=before)["text"]
    drawn = ana.inspect(at=before)["contents"]
    assert drawn["episodes"]["id"] == [said]
    assert [(one["id"], one["value"]) for one in drawn["facts"]["shown"]] == [(fact["id"], "Porto")]


def test_a_recall_is_explained(ana):
    lives, _ = ana.observe_many(
        observations=[{"text": "I live in Porto", "speaker": "Ana"}, {"text": "The kettle broke"}]
    )["ids"]
    (fact,) = ana.facts()["items"]
    first = ana.explain_recall(cue="Where is Ana living?")["reasons"][0]
    assert first == {
        "episode_id": lives,
        "words": ["living"],
        "speaker_named": True,
        "facts": [fact],
        "beliefs": [],
    }


def test_pages_cover_a_list_once(ana):
    ids = ana.observe_many(observations=[{"text": f"note {number}"} for number in range(7)])["ids"]
    seen, offset = [], 0
    while offset is not None:
        page = ana.episodes(limit=3, offset=offset)
        seen, offset = seen + [one["id"] for one in page["items"]], page["next_offset"]
        assert page["total"] == len(ids)
    assert seen == ids


def test_a_mistaken_argument_is_named(ana):
    assert ana.refused(400, "observe", txt="tea") == "text: Field required; txt: unknown argument"
    assert "ISO 8601" in ana.refused(400, "observe", text="tea", at="last week")


def test_a_chat_that_has_grown_stores_only_its_new_turns(ana):
    turns = [{"role": "user", "content": "I like tea"}, {"role": "assistant", "content": "Noted"}]
    first = ana.observe_messages(messages=turns[:1], idempotency_key="chat")["ids"]
    both = ana.observe_messages(messages=turns, idempotency_key="chat")["ids"]
    assert (both[:1], ana.episodes()["total"]) == (first, 2)


def test_an_upload_reports_its_progress_and_can_be_repeated(ana):
    content = "".join(json.dumps({"text": f"note {number}"}) + "\n" for number in range(3)).encode()
    for new in 3, 0:
        reports = [json.loads(line) for line in ana.upload("notes.jsonl", content).text.splitlines()]
        assert [one["done"] for one in reports] == [False] * (len(reports) - 1) + [True]
        assert (len(reports) > 1, reports[-1]["episodes"], reports[-1]["new"]) == (True, 3, new)


@pytest.mark.parametrize("flag", [{"encoding": "\0"}, {"time_format": "%d%d"}])
def test_a_mistaken_flag_of_an_upload_is_named(ana, flag):
    response = ana.upload("notes.csv", b"time,text\n2025-03-01,I like tea\n", **flag)
    assert (response.status_code, f"--{next(iter(flag))[:4]}" in response.text) == (400, True), response.text


def test_a_file_cannot_cite_anothers_episode_or_write_to_the_organisation(server, ana):
    theirs = server.memory.scope("other").observe("a secret")
    for record, status in ({"derived_from": [theirs]}, 404), ({"visibility": "organisation"}, 403):
        assert ana.post("observe", text="tea", **record).status_code == status
        assert ana.upload("notes.jsonl", json.dumps({"text": "tea", **record}).encode()).status_code == status
    assert ana.episodes()["total"] == server.memory.organisation().count_episodes() == 0


def test_lists_and_counts_stop_at_the_key(server):
    for name in "acme/ana", "acme/bo", "other":
        server.memory.scope(name).observe("Marta called", source="phone")
    acme = server.caller("privacy", "acme/*")
    assert acme.scopes() == {"items": ["acme/ana", "acme/bo"], "total": 2, "next_offset": None}
    done = acme.unlearn(scope="acme/ana", target={"source": "phone"}, scopes="all", reason="asked")
    assert done["removed"]["episodes"] == 2
    assert done["principal"] == f"key {acme.whoami()['key']['id']}"
    assert server.memory.scope("other").count_episodes() == 1


def test_an_unlearn_that_cascades_beyond_the_key_tells_nothing_of_that(server):
    own = server.memory.scope("acme/ana").observe("Marta called")
    server.memory.scope("other").observe("a secret summary", derived_from=[own])
    officer = server.caller("privacy", "acme/ana")
    assert [one["id"] for one in officer.plan_unlearn(target={"episode": own})["changes"]["items"]] == [own]
    done = officer.unlearn(target={"episode": own}, reason="asked")
    assert done["removed"] is None
    officer.refused(403, "purge", audit_id=done["audit_id"])
    (seen,) = server.caller("privacy", "other").unlearn_history()["items"]
    assert [seen[name] for name in ("reason", "principal", "target", "removed")] == [None] * 4


def test_a_key_cannot_unlearn_the_organisations_memory(server, ana):
    shared = server.memory.organisation().observe("The office is closed on Friday")
    assert ana.get_episode(id=shared)["id"] == shared
    ana.refused(404, "unlearn", target={"episode": shared}, reason="tidying")
    ana.refused(404, "annotate", id=shared, importance=0)


def test_no_receipt_names_a_scope_beyond_the_key(server, ana):
    server.memory.scope("zanzibar").observe("a summary", derived_from=[ana.observe(text="tea")["id"]])
    assert "zanzibar" not in json.dumps(ana.unlearn(target={"scope": True}, reason="closed"))


def test_a_repeat_in_another_replica_takes_effect_once(open_store, serve):
    first, second = (serve(open_store(partitions=2)).caller("write", "ana") for _ in range(2))
    goals = [one.set_goal(description="Visit Porto", idempotency_key="a")["id"] for one in (first, second)]
    assert [one["id"] for one in second.goals()["items"]] * 2 == goals
