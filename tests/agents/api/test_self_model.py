"""The learning log, attention traces, the self-vector and introspection."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from answers import ids
from clocks import START
from refusals import events_in, refused

from mnemolog import (
    HV,
    Belief,
    GoalPatch,
    GoalState,
    IntrospectionQuery,
    LearningKind,
    Query,
    SelfVectorTrigger,
    UnlearnTarget,
    bundle,
)
from mnemolog.eventlog.storage import LocalStorage

SEA = ["Gulls circle the harbour", "Nets dry on the quay", "The tide turns at dusk"]
DESERT = ["Camels cross the dunes", "Sand buries the well", "Scorpions hide from the sun"]


def learned(db, kind, since=None):
    return [event for event in db.what_did_i_learn(since) if event.kind == kind]


def epoch(db, clock, texts):
    clock.advance(seconds=1)
    episodes = db.observe_many(texts)
    db.consolidate()
    return episodes


def gist_of(db, episodes):
    return bundle([db.get_episode(episode).gist_signature for episode in episodes])


def test_the_learning_log_has_every_kind_of_event(db, clock):
    porto = epoch(db, clock, ["Ines lives in Porto"] * 3)
    epoch(db, clock, ["Ines lives in Quito"] * 3)
    later = clock.advance(seconds=1)
    db.abandon_goal(goal := db.set_goal("visit Ines"), "too far")
    belief = db.assert_belief(Belief("The bridge is safe", confidence=0.7))
    frame = db.observe_sensory("An engineer passed the bridge")
    episode = db.working_state().frames[0].promoted_to
    db.revise_belief(belief, episode, "supports")
    db.withdraw_belief(belief, "it creaks")
    audit = db.unlearn(UnlearnTarget.episode(db.observe("quokka")), "asked").audit_id
    trace = db.recall("bridge", trace_attention=True).attention_trace

    log = db.what_did_i_learn()
    assert {event.kind for event in log} == set(LearningKind) - {LearningKind.MultimodalEpisodeStored}
    assert [event.at for event in log] == sorted(event.at for event in log)
    assert learned(db, "SemanticAtomFormed")[0].source_episodes == porto
    assert [len(event.atoms) for event in learned(db, "ContradictionDetected")] == [2]
    assert [(e.atoms_created, e.contradictions) for e in learned(db, "ConsolidationRun")] == [(1, 0), (1, 1)]
    drifts = [snapshot.drift_from_previous for snapshot in db.self_vector_history()]
    assert [event.drift_hamming for event in learned(db, "SelfVectorUpdated")] == drifts

    recent = {event.kind: event for event in db.what_did_i_learn(later)}
    assert [event.id for event in learned(db, "EpisodeStored", later)] == [episode]
    assert [(e.id, e.from_state, e.to_state) for e in learned(db, "GoalStateChanged", later)] == [
        (goal, None, GoalState.Active),
        (goal, GoalState.Active, GoalState.Abandoned),
    ]
    assert recent["BeliefAsserted"].details == {"claim": "The bridge is safe", "confidence": 0.7}
    assert recent["BeliefRevised"].revision.triggering_evidence == episode
    assert (recent["BeliefWithdrawn"].id, recent["BeliefWithdrawn"].reason) == (belief, "it creaks")
    promoted = recent["SensoryFramePromoted"]
    assert (promoted.sensory_id, promoted.episode_id, promoted.surprise > 0.9) == (frame, episode, True)
    assert (recent["Unlearned"].audit_id, recent["Unlearned"].target) == (audit, "episode")
    traced = recent["AttentionTraced"]
    assert (traced.recall_id, traced.signatures_considered) == (trace.id, 7)
    assert "ConsolidationRun" not in recent
    assert db.what_did_i_learn(later + timedelta(microseconds=1)) == []


def test_a_trace_says_why_each_candidate_was_kept_or_dropped(db, other):
    best, second, stray = db.observe_many(
        ["Green tea in a pot", "Tea is served in the long hall", "Snow fell overnight"]
    )
    db.set_goal("buy a pot")
    query = Query("green tea", k=1, min_confidence=0.15, recency_window=timedelta(days=1)).trace_attention(
        True
    )
    recall = db.recall(query)
    trace = recall.attention_trace
    assert [(one.episode_id, one.retained, one.rejection_reason) for one in trace.candidates] == [
        (best, True, None),
        (second, False, "beyond k"),
        (stray, False, "below min_confidence"),
    ]
    top = trace.candidates[0]
    assert (top.final_confidence, top.recency_boost, top.goal_bias > 0) == (
        recall.matches[0].confidence,
        1,
        True,
    )
    assert (trace.query, trace.timestamp, trace.recency_window) == (query, START, timedelta(days=1))
    assert trace.goal_signature == db.active_goals()[0].signature
    assert (db.attention_trace(trace.id), other.attention_trace(trace.id)) == (trace, None)


def test_a_trace_keeps_the_goals_as_they_were(db):
    goal = db.set_goal("buy a pot")
    before = db.recall("tea", trace_attention=True).attention_trace
    db.revise_goal(goal, GoalPatch(description="sell the cups"))
    after = db.recall("tea", trace_attention=True).attention_trace
    db.complete_goal(goal)
    assert before.goal_signature != after.goal_signature
    assert [db.attention_trace(trace.id) for trace in (before, after)] == [before, after]


@pytest.mark.parametrize("written", [True, False], ids=["written", "waiting"])
def test_a_trace_goes_with_any_of_its_candidates(db, written):
    _, secret = db.observe_many(["Tea at four", "quokka"])
    trace = db.recall("tea", k=1, trace_attention=True).attention_trace
    if written:
        assert db.attention_trace(trace.id) == trace
    db.unlearn(UnlearnTarget.episode(secret), "asked")
    assert (db.attention_trace(trace.id), learned(db, "AttentionTraced")) == (None, [])


def test_unlearning_a_session_takes_a_trace_that_is_still_waiting(open_local):
    db = open_local()
    db.set_context("s", "key", 1)
    trace = db.recall("quokka", session="s", trace_attention=True).attention_trace
    db.unlearn(UnlearnTarget.session("s"), "asked")
    assert db.attention_trace(trace.id) is None


def test_reading_appends_nothing_and_a_trace_leaves_the_digest_alone(db, clock):
    db.observe_many(SEA)
    clock.advance(hours=1)
    digest, before = db.state_digest(), events_in(db)
    assert db.recall("gulls").attention_trace is None
    assert db.introspect().learned["SelfVectorUpdated"] == len(db.self_vector_history()) == 1
    assert events_in(db) == before
    assert db.attention_trace(db.recall("gulls", trace_attention=True).attention_trace.id) is not None
    assert db.state_digest() == digest


@pytest.fixture
def blocked(open_local, monkeypatch):
    """A store with one episode and a disk that takes no write until the test ends."""
    db, reached, released, create = open_local(), threading.Event(), threading.Event(), LocalStorage.create

    def waiting_create(*arguments):
        reached.set()
        released.wait()
        return create(*arguments)

    episode = db.observe("Tea at four")
    db.recall("tea")
    monkeypatch.setattr(LocalStorage, "create", waiting_create)
    with ThreadPoolExecutor(1) as thread:

        def recall():
            result = thread.submit(db.recall, "tea", trace_attention=True).result(timeout=10)
            assert ids(result) == [episode]
            return result.attention_trace

        try:
            yield db, recall, reached, released
        finally:
            released.set()


def test_a_recall_does_not_wait_for_its_trace_to_be_written(blocked):
    db, recall, reached, released = blocked
    trace = recall()
    assert reached.wait(60)
    released.set()
    assert db.attention_trace(trace.id) == trace


def test_a_recall_does_not_wait_for_an_earlier_trace_to_be_written(blocked):
    db, recall, reached, released = blocked
    first = recall()
    assert reached.wait(60)
    second = recall()
    released.set()
    assert [db.attention_trace(trace.id) for trace in (first, second)] == [first, second]


@pytest.mark.parametrize("fixture", ["db", "model_db"])
def test_the_self_vector_starts_as_the_bundle_of_its_first_epoch(fixture, request, runtime, clock):
    db = request.getfixturevalue(fixture)
    db.observe(SEA[0])
    assert (db.self_vector(), db.self_vector_history()) == (HV.zero(), [])
    epoch(db, clock, SEA[1:])
    episodes = db.between(START, clock.now)
    assert db.self_vector() == bundle([episode.gist_signature for episode in episodes])


def test_the_self_vector_moves_slowly_with_the_default_alpha(db, clock):
    for _ in range(12):
        epoch(db, clock, SEA)
    sea, desert = db.self_vector(), gist_of(db, epoch(db, clock, DESERT))
    assert db.self_vector().similarity(sea) > 0.95
    for _ in range(24):
        epoch(db, clock, DESERT)
    distances = [snapshot.signature.hamming(desert) for snapshot in db.self_vector_history()[11:]]
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < distances[0] / 4


def test_the_first_epoch_weighs_no_more_than_the_second(db, clock):
    epochs = [epoch(db, clock, texts) for texts in (SEA, DESERT)]
    first, second = (db.self_vector().similarity(gist_of(db, episodes)) for episodes in epochs)
    assert 0.55 < first <= second < 1


def test_with_alpha_one_the_self_vector_is_the_latest_epoch(open_local, clock):
    db = open_local(self_vector_alpha=1.0)
    epoch(db, clock, SEA)
    (last,) = epoch(db, clock, DESERT[:1])
    assert db.self_vector() == db.get_episode(last).gist_signature


def test_history_and_past_values(db, clock):
    epoch(db, clock, SEA)
    asked_at = clock.now
    db.consolidate()
    db.observe_many(DESERT)
    clock.advance(hours=1)
    first, second = db.self_vector_history()
    assert (first.trigger, first.taken_at) == (SelfVectorTrigger.Manual, asked_at)
    assert (second.trigger, second.taken_at) == (
        SelfVectorTrigger.Consolidation,
        START + timedelta(minutes=5),
    )
    assert second.drift_from_previous == first.signature.hamming(second.signature)
    assert db.self_vector_history(second.taken_at) == [second]
    moments = START, asked_at, second.taken_at - timedelta(seconds=1), second.taken_at
    assert list(map(db.self_vector_at, moments)) == [HV.zero(), *[first.signature] * 2, second.signature]


def test_the_self_vector_is_the_callers_own_copy(db, clock):
    epoch(db, clock, SEA)
    copy = db.self_vector()
    copy.clear_bit(next(copy.set_bits()))
    assert db.self_vector().hamming(copy) == 1


@pytest.mark.parametrize("kept", [3, 300])
def test_after_an_unlearn_the_history_is_that_of_a_twin(db, other, clock, kept):
    def history(scope):
        return [(s.taken_at, s.signature, s.drift_from_previous) for s in scope.self_vector_history()]

    secrets = [{"text": text, "source": "leak"} for text in DESERT * 20]
    for texts in ([], [f"Buoy {number}" for number in range(kept)], SEA):
        clock.advance(minutes=10)
        db.observe_many(secrets + texts)
        other.observe_many(texts)
    clock.advance(minutes=10)
    before = history(db)
    audit = db.unlearn(UnlearnTarget.source("leak"), "asked").audit_id
    assert (len(before), len(history(db)), history(db)) == (3, 2, history(other))
    db.restore_within_window(audit)
    assert history(db) == before


def test_introspect_sums_up_the_scope_or_one_concept(db, clock):
    assert db.introspect().learned == {}
    db.learn("Bo", "plays", "oboe")
    epoch(db, clock, ["Ines lives in Porto"] * 3)
    first = db.self_vector()
    epoch(db, clock, ["Ines lives in Quito"] * 3 + DESERT)
    db.assert_belief(Belief("Ines is kind", confidence=0.9))
    db.assert_belief(Belief("Bo is late", confidence=0.6))
    for goal in ("write to Ines", "mend the fence"):
        db.set_goal(goal)

    whole = db.introspect()
    assert (whole.learned["EpisodeStored"], whole.concepts[0].canonical_name) == (9, "Ines")
    assert (whole.surest_beliefs[0].claim, whole.least_sure_beliefs[0].claim) == (
        "Ines is kind",
        "Bo is late",
    )
    assert {match.atom.object for match in whole.knowledge} == {"Quito", "oboe"}
    assert whole.self_vector_drift == first.hamming(db.self_vector()) > 0

    ines = db.introspect("ines")
    assert [belief.claim for belief in ines.surest_beliefs] == ["Ines is kind"]
    assert [goal.description for goal in ines.active_goals] == ["write to Ines"]
    assert ([match.atom.object for match in ines.knowledge], len(ines.contradictions)) == (["Quito"], 1)
    assert db.introspect(IntrospectionQuery(about=ines.concepts[0].id)) == ines

    brief = db.introspect(IntrospectionQuery(since=clock.now, limit=1))
    assert (brief.learned["EpisodeStored"], len(brief.concepts), len(brief.active_goals)) == (6, 1, 1)
    assert brief.self_vector_drift == whole.self_vector_drift
    nobody = db.introspect("Nobody")
    assert nobody.concepts == nobody.knowledge == nobody.surest_beliefs == nobody.active_goals == []


def test_bad_input_is_refused_with_its_cause(db):
    for cause, call in [
        ("since is not an ISO 8601 time", lambda: db.what_did_i_learn("last week")),
        ("since must be a datetime", lambda: db.self_vector_history(timedelta(days=1))),
        ("time must be a datetime", lambda: db.self_vector_at(None)),
        ("recall_id must be an integer", lambda: db.attention_trace("latest")),
        ("trace_attention must be True or False", lambda: db.recall("tea", trace_attention="yes")),
        ("of type IntrospectionQuery", lambda: db.introspect({"about": "Ines"})),
        ("entity is empty", lambda: db.introspect("")),
        ("limit must be from 1", lambda: db.introspect(IntrospectionQuery(limit=0))),
    ]:
        with refused(db, cause):
            call()
