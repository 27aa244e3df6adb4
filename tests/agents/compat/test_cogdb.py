"""`CognitiveDB`: memories, scopes, recall, context, facts and procedures."""

import subprocess
import sys
import uuid
from datetime import timedelta

import pytest
from mock_llm import mock_llm
from toy_encoders import toy_encoder

from mnemolog import InvalidInputError, Memory, NotFoundError
from mnemolog.compat.cogdb import CognitiveDB, EpisodicStore, ProceduralStore, SemanticStore
from mnemolog.compat.cogdb.models import MemoryScope, MemoryType, MemoryUnit, RecallQuery, SemanticTriple
from mnemolog.compat.cogdb.utils.config import CogDBConfig

EPISODIC, SEMANTIC, PROCEDURAL = MemoryType


def contents(db, query="hive", **options):
    return [unit.content for unit in db.recall(query, **options)]


def test_the_config_has_the_documented_defaults():
    assert list(vars(CogDBConfig()).values()) == [
        *("./cogdb_data", "all-MiniLM-L6-v2", 384, 1000, 50, 200, 500, 168.0, 10, True, 20, 0.2, 1, True),
        *("default", False),
    ]


def test_with_its_defaults_it_recalls_by_meaning_and_natively_after_replay(tmp_path):
    config = CogDBConfig(db_path=tmp_path / "unused")
    with CognitiveDB(config, db_path=tmp_path / "store") as db:
        for text in ("The bees swarmed at noon", "Taxes are due in May"):
            db.remember(text)
        assert contents(db, "insects left in a cloud", token_budget=8) == ["The bees swarmed at noon"]
        assert tuple(map(type, (db.episodic, db.semantic, db.procedural))) == (
            EpisodicStore,
            SemanticStore,
            ProceduralStore,
        )
        digest = db.memory.state_digest()
    with Memory.open(tmp_path / "store") as native:
        assert (native.recall("honey").matches[0].text, native.replay().state_digest) == (
            "The bees swarmed at noon",
            digest,
        )
    assert (config.db_path, config.db_path.exists()) == (tmp_path / "unused", False)


def test_remember_keeps_every_argument_and_recall_counts_an_access(cogdb, clock):
    db, stored_at = cogdb(default_agent_id="keeper", decay_half_life_hours=2), clock.now
    made = db.remember("hive moved", importance=0.8, metadata={"row": 3}, memory_type=PROCEDURAL)
    assert (uuid.UUID(made).version, contents(db)) == (4, [])
    clock.advance(hours=2)
    expected = MemoryUnit(
        "hive moved",
        PROCEDURAL,
        "keeper",
        0.8,
        MemoryScope.PRIVATE,
        made,
        None,
        {"row": 3},
        stored_at,
        clock.now,
        1,
        0.5,
    )
    assert db.recall("hive", "keeper", memory_types=[PROCEDURAL]) == [expected]
    assert (db.episodic.get(made).decay_score, db.episodic.get(made).access_count) == (1, 1)
    assert [db.forget(made, kind) for kind in (SEMANTIC, PROCEDURAL, EPISODIC)] == [False, True, False]


def test_the_order_blends_importance_decay_and_similarity(cogdb, clock):
    db = cogdb()
    db.remember("hive queen old", importance=1)
    clock.advance(weeks=2)
    db.remember("hive queen", importance=0.5)
    db.remember("hive roof leaks badly", importance=0.9)
    assert contents(db, "hive queen") == ["hive roof leaks badly", "hive queen", "hive queen old"]
    assert contents(cogdb(hnsw_blend_alpha=1), "hive queen")[0] == "hive queen"
    assert contents(cogdb(hnsw_blend_alpha=0), "hive queen")[0] == "hive queen old"  # the access refreshed it
    assert contents(db, "hive queen", min_importance=0.6, max_results=1) == ["hive queen old"]
    assert contents(cogdb(max_results_per_store=1), "hive queen") == ["hive queen"]
    assert contents(db, "hive queen", token_budget=5) == ["hive queen old", "hive queen"]
    assert contents(cogdb(default_token_budget=2)) == ["hive queen"]
    assert contents(db, token_budget=0) == []


def test_a_recall_query_has_a_time_range(cogdb, clock):
    db, start = cogdb(), clock.now
    for text in ("hive", "hive two days on", "hive"):
        db.remember(text)
        clock.advance(days=2)
    between = {"time_range_start": start + timedelta(days=1), "time_range_end": start + timedelta(days=3)}
    assert contents(db, RecallQuery("hive", "default", max_results=1, **between)) == ["hive two days on"]


def test_the_four_scopes(cogdb):
    db = cogdb()
    for scope in MemoryScope:
        db.remember(
            f"hive {scope}", "ana", scope=scope, team_id="yard" if scope == MemoryScope.TEAM else None
        )
    db.join_team("tom", "yard")
    seen = {agent: sorted(contents(db, agent_id=agent)) for agent in ("ana", "tom", "eve")}
    assert seen == {
        "ana": ["hive org", "hive private", "hive session", "hive team"],
        "tom": ["hive org", "hive team"],
        "eve": ["hive org"],
    }
    for scope in MemoryScope:
        (unit,) = db.recall("hive", "ana", scope_filter=scope, max_results=1)
        assert (unit.scope, unit.agent_id, unit.metadata) == (scope, "ana", {})
        assert unit.team_id == ("yard" if scope == MemoryScope.TEAM else None)
    assert [db.episodic.count(agent) for agent in (None, "ana", "tom")] == [4, 4, 0]
    assert "hive session" not in contents(cogdb(), agent_id="ana")
    db.leave_team("tom", "yard")
    assert contents(db, agent_id="tom") == ["hive org"]
    assert db.forget(db.recall("hive", "ana", scope_filter="team")[0].id, EPISODIC)
    db.close()
    again = cogdb()
    assert [report.reason for report in again.memory.unlearn_history()] == ["forget", "the session ended"]
    assert (again.memory.scope("ana").stats().episodes, again.stats()["total"]) == (1, 2)


def test_a_session_ends_with_the_process(tmp_path):
    code = (
        "import sys; from mnemolog.compat.cogdb import CognitiveDB\n"
        "CognitiveDB(db_path=sys.argv[1], encoder='lexical').remember('hive', scope='session')"
    )
    assert subprocess.run([sys.executable, "-P", "-c", code, tmp_path], capture_output=True).stderr == b""
    with Memory.open(tmp_path) as db:
        assert [report.episodes_removed for report in db.unlearn_history()] == [1]


def test_context_fills_each_tier_within_its_budget(cogdb):
    db = cogdb(l0_token_budget=3, l1_token_budget=7, l2_token_budget=4)
    db.remember("never smoke indoors", importance=0.9)
    db.learn("Ana", "fears", "wasps")
    for number in range(5):
        db.remember(f"hive {number}")
    levels = [
        db.get_context(level=level, task_hint="hive", identity="I keep bees here") for level in range(4)
    ]
    assert [(ctx.level, ctx.token_count) for ctx in levels] == [(0, 3), (1, 9), (2, 13), (3, 19)]
    full = levels[3]
    assert (full.identity.strip(), full.critical_facts) == (
        "I keep bees",
        ["never smoke indoors", "Ana fears wasps"],
    )
    assert (len(full.relevant_memories), len(full.deep_results), levels[2].deep_results) == (2, 3, [])
    assert (full.token_budget, full.budget_remaining, full.utilization) == (1000, 981, 0.019)
    for budget in range(20):
        ctx = db.get_context(None, 3, "hive", budget)
        texts = [
            ctx.identity,
            *ctx.critical_facts,
            *(u.content for u in ctx.relevant_memories + ctx.deep_results),
        ]
        assert len(" ".join(texts).split()) == ctx.token_count <= budget
    bare = db.get_context("eve")
    assert (bare.level, bare.identity, bare.critical_facts) == (1, "Agent: eve", [])


def test_triples_supersede_and_are_walked(cogdb, clock):
    db = cogdb()
    source = db.remember("saw it", "ana")
    old = db.learn("hive7", "queen", "Mab", "ana", 0.8, clock.now - timedelta(days=9), [source])
    new = db.learn("hive7", "queen", "Titania", agent_id="ana")
    db.learn("Titania", "bred_in", "Kent", agent_id="tom")
    assert db.learn("hive7", "queen", "Titania", agent_id="ana") == new
    assert [[t.object for t in db.query_knowledge("hive7", depth)] for depth in (1, 2)] == [
        ["Titania"],
        ["Titania", "Kent"],
    ]
    assert db.semantic.query_entity("Kent", 2, agent_id="ana") == []
    current, past = db.query_knowledge("hive7", active_only=False)
    assert (
        past
        == db.semantic.get(old)
        == SemanticTriple(
            "hive7",
            "queen",
            "Mab",
            "ana",
            0.8,
            old,
            clock.now - timedelta(days=9),
            clock.now,
            [source],
            {"superseded_by": new},
        )
    )
    assert (current.is_active, past.is_active) == (True, False)
    assert db.stats() == {"episodic": 1, "semantic": 2, "procedural": 0, "total": 3}
    assert contents(db, "hive7 queen", agent_id="ana", memory_types=[SEMANTIC]) == ["hive7 queen Titania"]
    assert contents(db, "hive7 queen", agent_id="tom") == []
    assert [db.forget(new, kind) for kind in (EPISODIC, SEMANTIC, SEMANTIC)] == [False, True, False]
    assert [fact.object for fact in db.memory.scope("ana").query_knowledge("hive7")] == ["Mab"]
    db.forget(source, EPISODIC)
    assert db.query_knowledge("hive7", active_only=False) == []


def test_a_fact_can_rest_on_a_shared_memory_but_not_on_anothers(cogdb):
    db = cogdb()
    shared = db.remember("hive is wet", "ana", scope=MemoryScope.TEAM, team_id="yard")
    fact = db.learn("hive", "is", "wet", "ana", source_episodes=[shared])
    assert (db.semantic.get(fact).source_episodes, db.stats()["episodic"]) == ([shared], 1)
    with pytest.raises(NotFoundError, match="can read"):
        db.learn("hive", "is", "wet", "eve", source_episodes=[shared])
    db.forget(shared, EPISODIC)
    assert db.stats()["total"] == 0


def test_without_the_contradiction_check_both_hold(cogdb):
    db = cogdb(contradiction_check=False)
    for queen in ("Mab", "Titania"):
        db.learn("hive7", "queen", queen)
    assert db.semantic.count("default") == 2


def test_consolidation_runs_at_the_threshold_with_rules_or_a_model(cogdb):
    db, counts = cogdb(consolidation_threshold=4), []
    for _ in range(4):
        db.remember("Ines likes honey.")
        counts.append(len(db.query_knowledge("Ines")))
    assert counts == [0, 0, 0, 1]
    with pytest.raises(InvalidInputError, match="needs llm="):
        cogdb(use_llm_consolidation=True)
    with mock_llm(lambda case: {}) as (llm, cases):
        asking = cogdb({"llm": llm}, use_llm_consolidation=True)
        asking.remember("Otto sells wax.")
        asking.memory.flush()
    assert "Otto sells wax." in str(cases)


def test_procedures_keep_their_steps_and_a_moving_success_rate(cogdb, clock):
    db = cogdb()
    source = db.remember("it worked", "ana")
    step = {
        "action": "lift",
        "tool": "hook",
        "parameters": {"n": 2},
        "expected_output": "up",
        "fallback_action": "pry",
    }
    made = db.learn_procedure("split_hive", [step], "ana", "Make two", 0.5, [source], ["swarm"])
    db.learn_procedure("swarm_trap", [{"tool": "box"}], "ana", success_rate=0.1)
    created = clock.now
    clock.advance(hours=1)
    db.procedural.record_execution(made, True)
    got = db.procedural.record_execution(made, False)
    assert (got.name, got.description, got.agent_id, got.steps[0].to_dict()) == (
        "split_hive",
        "Make two",
        "ana",
        step,
    )
    assert (got.success_rate, got.execution_count) == (pytest.approx(0.65 * 0.7), 2)
    assert (got.source_episodes, got.applicable_contexts, got.created_at, got.updated_at) == (
        [source],
        ["swarm"],
        created,
        clock.now,
    )
    assert db.procedural.search_by_context("split", "ana") == [got]
    asked = {"query": "swarm", "agent_id": "ana", "memory_types": [PROCEDURAL]}
    assert [len(contents(one, **asked)) for one in (db, cogdb(max_procedures_per_query=2))] == [1, 2]
    assert contents(db, min_importance=0.3, **asked) == ["split_hive: Make two 1. lift (hook)"]
    assert db.memory.scope("ana").recall_procedure("split")[0].name == "split_hive"
    db.learn_procedure("swarm_trap", [{"action": "bait"}], "ana")
    assert (db.stats()["procedural"], db.forget(made, PROCEDURAL), db.procedural.get(made)) == (2, True, None)
    with pytest.raises(NotFoundError):
        db.procedural.record_execution(made, True)


def test_the_episodic_view(cogdb):
    db = cogdb()
    made = db.episodic.add(MemoryUnit("hive", EPISODIC, "ana", scope="org", metadata={"a": 1, "b": 2}))
    assert [db.episodic.update_metadata(one, {"b": 3}) for one in (made, str(uuid.uuid4()), "x")] == [
        True,
        False,
        False,
    ]
    (unit,) = db.episodic.search("hive", "tom", top_k=1)
    assert (unit.id, unit.metadata, unit.agent_id, unit.access_count) == (made, {"b": 3}, "ana", 0)
    assert [db.episodic.delete(one) for one in ("x", made)] == [False, True]


def test_it_runs_on_each_runtime(cogdb, runtime):
    db = cogdb({"runtime": runtime, "partition_actors": 1})
    db.remember("hive", importance=1, scope="team", team_id="yard")
    db.learn("hive", "is", "tall")
    db.procedural.record_execution(db.learn_procedure("hive", [{"action": "lift"}]), False)
    assert len(db.get_context(task_hint="hive").critical_facts) == 2
    assert [unit.importance for unit in db.recall("hive", memory_types=list(MemoryType))] == [1, 1, 0.7]


def test_bad_input_is_refused(cogdb):
    db = cogdb()
    for call, cause in (
        (lambda: db.remember(" "), "content is empty"),
        (lambda: db.remember("x", importance=2), "importance"),
        (lambda: db.remember("x", scope=MemoryScope.TEAM), "go together"),
        (lambda: db.remember("x", team_id="yard"), "go together"),
        (lambda: db.remember("x", metadata={"_agent_id": "eve"}), "reserved"),
        (lambda: db.forget("x", "dream"), "memory_type"),
        (lambda: db.recall("x", token_budget=-1), "token_budget"),
        (lambda: db.recall("x", memory_types=EPISODIC), "must be a list"),
        (lambda: db.get_context(level=4), "level"),
        (lambda: db.learn("a", "b", "c", confidence=2), "confidence"),
        (lambda: db.query_knowledge("a", depth=0), "depth"),
        (lambda: db.learn_procedure("p", [{"action": "a", "colour": 1}]), "colour"),
        (lambda: db.episodic.add(MemoryUnit("x", EPISODIC, "a", embedding=[1.0])), "embedding"),
        (lambda: cogdb(hnsw_blend_alpha=2), "hnsw_blend_alpha"),
        (lambda: cogdb(embedding_model="bert"), "unknown encoder"),
        (lambda: cogdb(embedding_model="all-MiniLM-L6-v2", embedding_dim=768), "must be 384"),
        (lambda: cogdb({"encoder": toy_encoder()}, embedding_dim=32), "must be 64"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            call()
    assert db.memory.scopes() == []


def test_the_last_triple_holds_even_if_it_starts_before_the_old_one(cogdb, clock):
    db = cogdb()
    old = db.learn("hive7", "queen", "Mab")
    clock.advance(hours=1)
    new = db.learn("hive7", "queen", "Titania", valid_from=clock.now - timedelta(days=2))
    assert [(one.id, one.object) for one in db.query_knowledge("hive7")] == [(new, "Titania")]
    assert db.semantic.get(old).valid_until == clock.now
    assert db.forget(new, SEMANTIC)
    assert [one.object for one in db.query_knowledge("hive7", active_only=False)] == ["Mab"]


def test_filters_apply_to_triples_and_procedures_before_the_best_are_cut(cogdb):
    db = cogdb()
    for number in range(4):
        db.learn("hive roof", f"mark{number}", "tin", confidence=0.1)
        db.learn_procedure(f"hive roof {number}", [{"action": "nail"}], success_rate=0.1)
    db.learn("hive", "faces", "south")
    db.learn_procedure("hive", [{"action": "lift"}])
    found = contents(db, "hive roof", memory_types=[SEMANTIC, PROCEDURAL], min_importance=0.5, max_results=1)
    assert sorted(found) == ["hive faces south", "hive: 1. lift"]
