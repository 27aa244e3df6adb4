"""Private, session, team and organisation visibility."""

import pytest
from answers import DAWN, DUSK, atoms, every_read, ids, stored_texts, texts
from refusals import refused

from mnemolog import (
    Memory,
    NeurosymbolicQuery,
    NotFoundError,
    Procedure,
    SensoryFrame,
    UnlearnTarget,
    Visibility,
)

SECRET = "Ines lives in Quokkaville"
INVOICES = [f"Invoice {number} was paid" for number in range(40)]


@pytest.fixture
def crew(db):
    """The name of a team that only `db` has joined."""
    db.join_team(name := f"crew of {db.scope_name}")
    return name


def all_reads(db, episode):
    more = [
        db.neurosymbolic_query(NeurosymbolicQuery("Ines")),
        db.recall("Ines", session="another"),
        db.recall_procedure("Ines"),
        db.active_goals(),
        db.session_context("s"),
    ]
    return (every_read(db, "where does Ines live?", "Ines", episode) + repr(more)).lower()


def fill(db):
    episode = db.observe_many([SECRET] * 3)[0]
    db.assert_belief("Ines loves Quokkaville")
    db.set_goal("visit Ines in Quokkaville")
    db.observe_procedure(Procedure("reach Ines", ["ride to Quokkaville"]))
    db.observe_sensory("Fog over Quokkaville")
    db.set_context("s", "town", "Quokkaville")
    db.consolidate()
    return episode


def test_what_is_private_stays_private_within_a_team(db, other, crew):
    other.join_team(crew)
    episode = fill(db)
    assert "quokka" in all_reads(db, episode)
    assert "quokka" not in all_reads(other, episode) + all_reads(db.team(crew), episode)
    assert other.surprise_score(SECRET) == 1


def test_a_teams_memories_reach_its_members_only(db, other, crew):
    episode = fill(db.team(crew))
    assert "quokka" not in all_reads(other, episode)
    other.join_team(crew)
    recall = other.recall("where does Ines live?")
    assert (recall.matches[0].text, recall.matches[0].team) == (SECRET, crew)
    assert (recall.matches[0].visibility, recall.active_goals) == (Visibility.Team, [])
    assert atoms(recall) == atoms(other.neurosymbolic_query(NeurosymbolicQuery("Ines")))
    assert atoms(recall) == [("Ines", "Quokkaville")]
    assert [match.belief.claim for match in recall.beliefs] == ["Ines loves Quokkaville"]
    assert other.get_episode(episode).text == SECRET
    assert (stored_texts(other), other.query_knowledge("Ines"), other.recall_procedure("Ines")) == (
        [],
        [],
        [],
    )
    assert len(other.team(crew).recall_procedure("Ines")) == len(other.team(crew).active_goals()) == 1


def test_leaving_ends_all_access_and_the_team_keeps_what_it_was_given(db, other, crew):
    other.join_team(crew)
    episode, handle = db.observe(SECRET, team=crew), db.team(crew)
    db.recall("Ines", trace_attention=True)
    audit = handle.unlearn(UnlearnTarget.episode(handle.observe("a slip")), "asked").audit_id
    db.leave_team(crew)
    assert (db.teams(), texts(other.recall("Ines"))) == ([], [SECRET])
    assert "quokka" not in all_reads(db, episode)
    for call in (
        lambda: db.team(crew),
        lambda: db.leave_team(crew),
        lambda: db.observe("more", team=crew),
        lambda: handle.recall("Ines"),
        lambda: handle.get_episode(episode),
        lambda: handle.sql("select * from events"),
        lambda: handle.set_goal("more"),
        lambda: handle.unlearn(UnlearnTarget.episode(episode), "asked"),
        lambda: handle.restore_within_window(audit),
        handle.what_did_i_learn,
        handle.unlearn_history,
        handle.state_digest,
    ):
        with pytest.raises(NotFoundError, match="not in team"):
            call()
    db.join_team(crew)
    assert texts(handle.recall("Ines")) == texts(db.recall("Ines")) == [SECRET]


def test_teams_are_listed_once_and_are_not_agents(db, crew):
    db.join_team(crew)
    db.join_team(second := f"band of {db.scope_name}")
    db.observe(SECRET, visibility="team", team=crew)
    assert db.teams() == [second, crew]
    assert db.team(second).recall("Ines").matches == db.scope(crew).recall("Ines").matches == []


def test_unlearning_through_the_teams_handle_reaches_every_member(db, other, crew):
    other.join_team(crew)
    episode = db.observe(SECRET, source="gossip", team=crew)
    other.team(crew).unlearn(UnlearnTarget.source("gossip"), "asked")
    assert "quokka" not in all_reads(db, episode) + all_reads(other, episode)


def test_a_session_episode_is_found_only_by_its_session_or_its_id(db, other):
    episode, *_ = db.observe_many([{"text": SECRET, "session": "s", "visibility": "session"}] * 5)
    db.consolidate()
    reads = [
        db.recall("Ines"),
        db.recall("Ines", session="another", include_superseded=True),
        db.neurosymbolic_query(NeurosymbolicQuery("Ines")),
        db.between(DAWN, DUSK),
        db.between(DAWN, DUSK, session="another"),
        db.query_knowledge("Ines", history=True),
        db.concepts(),
        db.what_do_i_believe(),
        db.what_did_i_learn(),
        db.introspect(),
        other.recall("Ines", session="s"),
    ]
    assert "Quokka" not in repr(reads)
    assert db.surprise_score(SensoryFrame(SECRET, session="another")) == 1
    assert [match.visibility for match in db.recall("Ines", session="s").matches] == [Visibility.Session] * 5
    assert db.between(DAWN, DUSK, session="s")[0] == db.get_episode(episode)


def test_the_organisation_reaches_every_scope(open_store):
    db = open_store(scope="ann")
    db.join_team("crew")
    notice = db.observe("The office is shut on Friday", visibility="organisation")
    db.observe("The office plant needs water", team="crew")
    db.observe("My office key is bent")
    seen = {match.visibility for match in db.recall("office").matches}
    assert seen == {Visibility.Private, Visibility.Team, Visibility.Organisation}
    newcomer = db.scope("bo")
    assert ids(newcomer.recall("office")) == ids(db.organisation().recall("office")) == [notice]
    assert (newcomer.get_episode(notice).id, len(db.team("crew").recall("office").matches)) == (notice, 1)
    assert (db.scopes(), db.teams(), newcomer.teams()) == (["ann"], ["crew"], [])
    newcomer.organisation().unlearn(UnlearnTarget.episode(notice), "cancelled")
    assert notice not in ids(db.recall("office"))


@pytest.mark.parametrize("fixture", ["db", "model_db"])
@pytest.mark.parametrize("large", ["own", "team"])
def test_one_ranking_whatever_the_scopes_sizes(fixture, large, request, runtime):
    db = request.getfixturevalue(fixture)
    db.join_team(name := f"crew of {db.scope_name}")
    big, small = (db, db.team(name)) if large == "own" else (db.team(name), db)
    big.observe_many([*INVOICES, "The spare key is under the flowerpot", "The spare tyre is flat"])
    small.observe("The spare room is booked")
    key, room = db.recall("where is the spare key?", k=4), db.recall("is the spare room free?", k=4)
    assert (texts(key)[0], texts(room)[0]) == (
        "The spare key is under the flowerpot",
        "The spare room is booked",
    )
    for recall in (key, room):
        confidences = [match.confidence for match in recall.matches]
        assert confidences == sorted(confidences, reverse=True)
        assert ["spare" in text for text in texts(recall)] == [True, True, True, False]
    assert set(texts(db.recall("paid invoices", k=5))) < set(INVOICES)


def test_filters_apply_to_shared_memories(db, crew):
    wanted = db.observe("Tea at four", team=crew, session="s", metadata={"floor": 2})
    db.observe("Tea at five", team=crew, metadata={"floor": 3})
    db.observe("Tea at six")
    assert ids(db.recall("tea", session="s")) == ids(db.recall("tea", metadata={"floor": 2})) == [wanted]


def test_an_agents_goal_orders_a_teams_memories(db, crew):
    db.team(crew).observe_many(["The book on chess is here", "The book on bread is here"])
    for topic in ("chess", "bread"):
        goal = db.set_goal(f"study {topic}")
        assert topic in texts(db.recall("book"))[0]
        db.complete_goal(goal)


def test_an_agents_goal_orders_memories_across_scopes(db, crew):
    db.observe("The book on chess is here")
    db.observe("The book on bread is here", team=crew)
    for topic in ("chess", "bread"):
        goal = db.set_goal(f"study {topic}")
        first, second = db.recall("book").matches
        assert (topic in first.text, first.score >= second.score) == (True, True)
        db.complete_goal(goal)


def test_a_trace_says_when_a_shared_memory_took_the_place(db, crew):
    own, shared = db.observe("The spare tyre is flat"), db.observe("The spare key is here", team=crew)
    recall = db.recall("spare key", k=1, trace_attention=True)
    (candidate,) = recall.attention_trace.candidates
    assert (ids(recall), candidate.episode_id, candidate.retained) == ([shared], own, False)
    assert candidate.rejection_reason == "outranked by shared memories"
    assert db.attention_trace(recall.attention_trace.id) == recall.attention_trace
    assert db.team(crew).introspect().learned == {"EpisodeStored": 1}


def test_bad_input_is_refused_with_its_cause(db, crew):
    for cause, call in [
        ("team's name is empty", lambda: db.join_team("")),
        ("team's name must be a string", lambda: db.leave_team(None)),
        ("team's name must be a string", lambda: db.team(7)),
        ("visibility must be one of", lambda: db.observe("x", visibility="public")),
        ("go together", lambda: db.observe("x", visibility="team")),
        ("go together", lambda: db.observe("x", visibility="private", team=crew)),
        ("needs a session", lambda: db.observe("x", visibility="session")),
        ("in one place", lambda: db.observe_many(["x", {"text": "y", "team": crew}])),
    ]:
        with refused(db, cause):
            call()
    assert stored_texts(db.team(crew)) == []


def test_a_colleagues_i_does_not_go_before_the_users_own(tmp_path):
    with Memory.open(tmp_path / "store") as db:
        db.join_team("ops")
        db.observe("I moved to Derry.", speaker="user")
        db.observe("I live in Hull.", speaker="Tom", team="ops")
        db.flush()
        db.team("ops").flush()
        assert [match.speaker for match in db.recall("Where do I live?").matches] == ["user", "Tom"]
        assert db.recall("Where does Tom live?").matches[0].speaker == "Tom"
