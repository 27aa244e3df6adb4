"""Each kind of unlearn target, its reach across scopes, the dry run, and purging when it is due."""

import threading
from datetime import timedelta

import pytest
from answers import DAWN, DUSK

from mnemolog import (
    Belief,
    ExecutionTrace,
    Goal,
    InvalidInputError,
    IoError,
    Memory,
    NotFoundError,
    Procedure,
    QueryPattern,
    UnlearnTarget,
)
from mnemolog.actors.requests.erasure import purging
from mnemolog.operations.erasure import purges, reach, selecting


def texts(db):
    return [episode.text for episode in db.between(DAWN, DUSK)]


@pytest.mark.parametrize(
    ("name", "taken", "left"),
    [
        (
            "Ana",
            ["ANA rang", "ana's hat", "to ana_ruiz@example.org", "Ａｎａ!", "今天Ana来了"],
            ["banana", "Anatomy", "Mariana", "Anañ"],
        ),
        ("Ana Ruiz", ["ana\n  RUIZ"], ["Ana", "Ruiz Ana"]),
        ("Straße", ["STRASSE 4"], ["Strassenbahn"]),
        ("Zoë", ["Zoe\u0308 rang", "ZOË"], ["Zoe"]),
        ("Ольга", ["это ОЛЬГА."], ["Фольга"]),
        ("王伟", ["我昨天见了王伟先生"], ["王先生很伟大"]),
        ("สมชาย", ["ฉันพบสมชายเมื่อวาน"], ["สมหญิง"]),
        ("O'Brien", ["Mrs O’Brien"], ["O'Briens"]),
        ("Ana Ruiz", ["❤️Ana Ruiz™", "ana.ruiz@example.org", "Ana-Ruiz¹"], ["Anaruiz"]),
        ("İpek Işık", ["ipek IŞIK"], ["Ipek"]),
        ("C++", ["in c++, mostly"], ["in C, mostly"]),
    ],
)
def test_a_concept_takes_whole_words_in_any_case_and_script(db, name, taken, left):
    db.observe_many(taken + left)
    assert db.unlearn(UnlearnTarget.concept(name), "asked").episodes_removed == len(taken)
    assert texts(db) == left


@pytest.mark.parametrize("by", ["name", "alias", "id"])
def test_a_concept_takes_its_aliases(db, by):
    db.observe_many(["Robert, also known as Bob, rang.", "bob left a note", "ROBERT again", "a bobbin"])
    concept = {"name": "Robert", "alias": "Bob", "id": db.get_concept("Robert").id}[by]
    db.unlearn(UnlearnTarget.concept(concept), "asked")
    assert (texts(db), db.get_concept("Robert"), db.get_concept("Bob")) == (["a bobbin"], None, None)


def test_a_pattern_needs_all_of_its_conditions(db):
    db.observe("card 4111-2222", speaker="Ines", at="2025-01-10", metadata={"risk": 9})
    left = [
        ("card 4111-3333", "Otto", "2025-01-10", 9),
        ("card 4111-4444", "Ines", "2025-03-10", 9),
        ("card 4111-5555", "Ines", "2025-01-10", 1),
        ("no card", "Ines", "2025-01-10", 9),
    ]
    db.observe_many({"text": t, "speaker": s, "at": at, "metadata": {"risk": r}} for t, s, at, r in left)
    pattern = QueryPattern(
        r"\d{4}-\d{4}", "Ines", metadata={"risk": {"gt": 5}}, start="2025-01-01", end="2025-02-01"
    )
    report = db.unlearn(UnlearnTarget.pattern(pattern), "asked")
    assert sorted(texts(db)) == sorted(row[0] for row in left)
    assert db.unlearn_report(report.audit_id).target == UnlearnTarget.pattern(pattern)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(
            ("pattern", value)
            for value in ("", ".*", "a|", "(", "(?a)(?u)a", QueryPattern(), QueryPattern(metadata={}), 5)
        ),
        ("concept", " "),
        ("fact", "x"),
    ],
)
def test_an_empty_or_broken_target_is_refused(kind, value):
    with pytest.raises(InvalidInputError):
        getattr(UnlearnTarget, kind)(value)


@pytest.mark.parametrize("kind", ["episode", "fact", "belief", "goal", "procedure"])
def test_an_id_of_another_kind_is_not_found(db, kind):
    ids = {
        "episode": db.observe("fog"),
        "fact": db.learn("Ines", "age", 40),
        "belief": db.assert_belief("it will clear"),
        "goal": db.set_goal("sail"),
        "procedure": db.observe_procedure(Procedure("sail", ["hoist"])),
    }
    for wrong in set(ids.values()) - {ids[kind]}:
        with pytest.raises(NotFoundError, match=kind):
            db.unlearn(UnlearnTarget(kind, wrong), "asked")
    assert db.unlearn(UnlearnTarget(kind, ids[kind]), "asked").events_removed == 1


def test_an_unlearned_fact_is_not_derived_again_and_what_it_superseded_is_current(db):
    db.observe("Ines lives in Porto.", at="2020-01-01")
    db.observe_many(["Ines lives in Quito."] * 3)
    db.unlearn(UnlearnTarget.fact(db.query_knowledge("Ines")[0].id), "wrong")
    db.consolidate()
    db.replay()
    assert ([fact.object for fact in db.query_knowledge("Ines", history=True)], len(texts(db))) == (
        ["Porto"],
        4,
    )


def test_an_unlearned_promoted_belief_stays_away_while_its_evidence_remains(db):
    db.observe_many(["Ines likes tea."] * 5)
    db.consolidate()
    (belief,) = db.what_do_i_believe("Ines")
    report = db.unlearn(UnlearnTarget.belief(belief.id), "asked")
    db.observe("Ines likes tea.")
    db.consolidate()
    assert (report.beliefs_removed, db.what_do_i_believe("Ines"), len(db.what_about("Ines"))) == (1, [], 1)
    db.restore_within_window(report.audit_id)
    assert [held.claim for held in db.what_do_i_believe("Ines")] == [belief.claim]


def test_the_report_and_the_dry_run_agree_and_say_why(db):
    kept = db.observe("Ines lives in Porto.", at="2020-01-01")
    gone = db.observe("Ines lives in Quito.", source="rumour")
    summary = db.observe("she has gone abroad", derived_from=[gone])
    lost, shaken = (
        db.assert_belief(Belief(claim, evidence=ids))
        for claim, ids in (("far", [gone]), ("restless", [kept, gone]))
    )
    procedure = db.observe_procedure(Procedure("visit", ["fly"], source_episodes=[gone]))
    db.record_execution(procedure, ExecutionTrace(True))
    db.consolidate()
    vector, digest = db.self_vector(), db.state_digest()

    plan = db.plan_unlearn(UnlearnTarget.source("rumour"))
    assert (db.state_digest(), db.unlearn_history()) == (digest, [])
    changes = {change.id: (change.action, change.why) for change in plan.changes}
    assert changes[gone] == ("remove", "the target selects it")
    assert changes[summary] == changes[lost] == changes[procedure] == ("remove", f"it derives from {gone}")
    assert changes[shaken] == ("recompute", "confidence 0.90 becomes 0.82")
    assert ("recompute", "what superseded it goes") in changes.values()

    report = db.unlearn(UnlearnTarget.source("rumour"), "asked")
    for result in (plan, report):
        assert (
            result.episodes_removed,
            result.beliefs_removed,
            result.beliefs_revised,
            result.procedures_affected,
        ) == (2, 1, 1, 1)
        assert result.self_vector_drift_hamming == vector.hamming(db.self_vector()) > 0


def test_a_goal_takes_its_subgoals(db):
    root = db.set_goal("move house")
    db.set_goal(Goal("pack", db.set_goal(Goal("hire a van", root))))
    db.set_goal("rest")
    db.unlearn(UnlearnTarget.goal(root), "asked")
    assert [goal.description for goal in db.active_goals()] == ["rest"]


def test_a_whole_scope_goes_and_no_other_changes(db, other):
    empty = db.state_digest()
    for memory in (db, other):
        memory.assert_belief(Belief("tea helps", evidence=[memory.observe("Ines likes tea.")]))
        memory.set_context("s", "k", 1)
    before = other.state_digest()
    db.unlearn(UnlearnTarget.scope(), "closed the account")
    assert (db.state_digest(), other.state_digest()) == (empty, before)
    assert db.scope_name not in db.scopes()
    db.observe("a new start")
    assert db.scope_name in db.scopes()


def test_a_rumour_goes_from_every_agent_that_passed_it_on(open_store):
    store = open_store(partition_actors=2)
    agents = [store.scope(f"agent {number}") for number in range(12)]
    heard = [agents[0].observe("the bridge is down", source="gossip")]
    for agent in [*agents[1:], *agents[:3]]:
        heard.append(agent.observe("avoid the river", derived_from=heard[-1:]))
    for agent in agents:
        agent.observe("own business")
    assert {
        c.excerpt
        for c in agents[0].plan_unlearn(UnlearnTarget.source("gossip")).changes
        if c.scope != "agent 0"
    } == {None}
    report = agents[0].unlearn(UnlearnTarget.source("gossip"), "false")
    assert (report.episodes_removed, [texts(agent) for agent in agents]) == (15, [["own business"]] * 12)
    assert [(r.audit_id, r.target) for r in agents[5].unlearn_history()] == [(report.audit_id, None)]
    with pytest.raises(NotFoundError, match="unlearned"):
        store.observe("too late", derived_from=[heard[7]])
    with pytest.raises(InvalidInputError, match="scope that made it"):
        agents[5].restore_within_window(report.audit_id)
    assert agents[0].restore_within_window(report.audit_id).episodes_restored == 15
    store.purge(agents[0].unlearn(UnlearnTarget.episode(heard[0]), "false").audit_id)
    verified = store.verify()
    assert (verified.problems, verified.erased_events >= 15) == ([], True)


@pytest.mark.parametrize("crash", [False, True])
def test_what_is_derived_during_an_unlearn_goes_too(open_local, monkeypatch, crash):
    store = open_local()
    first, second, third = (store.scope(name) for name in "abc")
    origin, select, follow = (
        first.observe("the bridge is down"),
        selecting.by_target,
        reach.follow_latecomers,
    )

    def select_then_race(*arguments, **keywords):
        selections = select(*arguments, **keywords)
        third.observe("stay home", derived_from=[second.observe("avoid the river", derived_from=[origin])])
        return selections

    monkeypatch.setattr(selecting, "by_target", select_then_race)
    monkeypatch.setattr(reach, "follow_latecomers", (lambda *_: None) if crash else follow)
    report = first.unlearn(UnlearnTarget.episode(origin), "false")
    assert (texts(second), texts(third)) == ([], ["stay home"] if crash else [])
    monkeypatch.undo()
    assert (open_local().flush(), texts(third)) == ([], [])
    assert store.purge(report.audit_id).events_erased == 4  # with the target
    assert (texts(third), store.verify().problems) == ([], [])


def test_several_scopes_or_all_share_one_audit_id(open_local):
    store = open_local()
    agents = [store.scope(name) for name in "abcd"]
    agents[0].join_team("crew")
    for memory in (*agents, agents[0].team("crew"), store.organisation()):
        memory.observe_many(["Ana rang", "fog"])
    some = store.unlearn(UnlearnTarget.concept("Ana"), "asked", scopes=["a", "b"])
    assert (some.episodes_removed, [len(texts(agent)) for agent in agents]) == (2, [1, 1, 2, 2])
    assert store.unlearn(UnlearnTarget.concept("Ana"), "asked", scopes="all").episodes_removed == 4
    assert {match.text for agent in agents for match in agent.recall("Ana").matches} == {"fog"}
    for scopes in ([], "a", [5]):
        with pytest.raises(InvalidInputError, match="scope"):
            store.unlearn(UnlearnTarget.concept("Ana"), "asked", scopes=scopes)


@pytest.mark.parametrize("automatic", [True, False])
def test_an_unlearn_is_purged_once_its_window_has_ended(open_local, clock, automatic):
    db = open_local(auto_purge=automatic)
    audit = db.unlearn(UnlearnTarget.episode(db.observe("fog")), "asked").audit_id
    clock.advance(days=29)
    assert (db.flush(), db.purge_due(), db.unlearn_report(audit).status) == ([], [], "hidden")
    clock.advance(days=2)
    db.flush()
    assert [report.audit_id for report in db.purge_due()] == ([] if automatic else [audit])
    assert db.unlearn_report(audit).status == "purged"


def test_an_open_store_purges_by_the_wall_clock(tmp_path, monkeypatch):
    purged, purge = threading.Event(), purges._finish
    monkeypatch.setattr(purges, "_finish", lambda *arguments: (purge(*arguments), purged.set())[0])
    with Memory.open(tmp_path, encoder="lexical", tombstone_retention=0.01) as db:
        audit = db.unlearn(UnlearnTarget.episode(db.observe("fog")), "asked").audit_id
        assert purged.wait(60)
        assert db.unlearn_report(audit).status == "purged"


def test_purges_that_fall_due_together_take_one_pass_and_count_as_if_in_turn(open_local, clock, monkeypatch):
    stores = [open_local(name, auto_purge=False, partitions=1) for name in ("together", "in turn")]
    for db in stores:
        fog, rain, _ = db.observe_many(["Ana likes fog.", "Ana likes rain.", "The sun stays."])
        db.learn("coast", "is", "wet", source_episodes=[fog, rain])  # it goes with the second
        snow = db.scope("other").observe("Tom likes snow.")
        for handle, episode in ((db, fog), (db.scope("other"), snow), (db, rain)):
            handle.unlearn(UnlearnTarget.episode(episode), "asked")
    together, in_turn = stores
    audits = [one.audit_id for one in in_turn.admin.unlearns()]
    expected = [in_turn.purge(audit).events_erased for audit in audits]
    passes, run = [], purging.PurgePartition.run
    monkeypatch.setattr(purging.PurgePartition, "run", lambda *given: passes.append(1) or run(*given))
    clock.now += timedelta(days=31)

    assert [report.events_erased for report in together.purge_due()] == expected
    assert (len(passes), expected[2] - expected[0]) == (1, 1)
    assert together.verify().ok
    assert together.sql("select text from episodes")["text"].to_pylist() == ["The sun stays."]
    assert together.replay().state_digest == together.state_digest() == in_turn.state_digest()


def test_a_purge_that_was_cut_short_is_due(open_local, monkeypatch):
    db = open_local()
    audit = db.unlearn(UnlearnTarget.episode(db.observe("fog")), "asked").audit_id

    def fail(*_):
        raise IoError("the disk is full")

    with monkeypatch.context() as patched:
        patched.setattr(purging.PurgePartition, "run", fail)
        with pytest.raises(IoError):
            db.purge(audit)
    assert db.unlearn_report(audit).status == "purging"
    assert [report.events_erased for report in db.purge_due()] == [2]


def test_a_concept_takes_aliases_that_are_shared_or_hidden(open_local):
    db = open_local()
    db.organisation().define_concept("Ana Ruiz", aliases=["Nita"])
    naming = db.observe("Robert, also known as Bob, rang.")
    db.observe_many(["Nita is ill", "Bob is ill"])
    hiding_the_alias = db.unlearn(UnlearnTarget.episode(naming), "asked")
    for name in ("Ana Ruiz", "Robert"):
        db.unlearn(UnlearnTarget.concept(name), "asked")
    db.restore_within_window(hiding_the_alias.audit_id)
    assert texts(db) == []


def test_a_pattern_takes_a_users_numbers_and_not_the_logs_own(db, clock):
    db.observe("a call", metadata={"phone": 4712345678})
    db.set_context("s", "phone", 4712345678)
    db.set_context("s", "seat", "aisle")
    db.unlearn(UnlearnTarget.pattern(r"\d{10}"), "asked")
    assert (texts(db), db.session_context("s")) == ([], {"seat": "aisle"})
