"""Code that was written for agidb runs with `import mnemolog as agidb`."""

import asyncio

import pytest

import mnemolog as agidb

FIELDS = {
    "Goal": "id parent_id description state success_criteria deadline signature created_at updated_at "
    "provenance",
    "GoalState": "Active Paused Completed Abandoned",
    "SensoryFrame": "id modality data received_at surprise_score promoted_to",
    "AttentionTrace": "id query candidates goal_signature recency_window timestamp",
    "AttentionCandidate": "episode_id similarity goal_bias recency_boost final_confidence retained "
    "rejection_reason",
    "SelfVectorSnapshot": "id taken_at signature drift_from_previous trigger",
    "SelfVectorTrigger": "Consolidation Unlearn Manual",
    "Recall": "matches semantic_atoms beliefs active_goals tier_used elapsed_ms attention_trace",
    "RecallMatch": "episode_id text confidence tier low_confidence goal_biased provenance modalities",
}


@pytest.mark.parametrize("kind", FIELDS)
def test_types_have_agidbs_fields(kind):
    assert [name for name in FIELDS[kind].split() if not hasattr(getattr(agidb, kind), name)] == []


def test_the_defaults_are_agidbs():
    config = agidb.AgidbConfig()
    assert (config.default_goal_bias_weight, config.surprise_threshold) == (0.3, 0.4)
    assert (config.sensory_buffer_capacity, config.sensory_buffer_duration.total_seconds()) == (1000, 60)
    assert config.self_vector_alpha == 0.05


def test_a_program_with_no_options_runs(tmp_path):
    async def program():
        db = await agidb.Agidb.open(tmp_path / "notes.agidb")
        await db.observe("The bins go out tonight", agidb.ObserveContext(source="note"))
        await db.observe("Odile praised a luthier in Ghent", ctx=agidb.ObserveContext())
        goal = await db.set_goal(agidb.Goal(description="get the violin repaired"))
        await db.assert_belief(agidb.Belief(claim="Odile trusts the luthier", confidence=0.9))
        result = await db.recall(agidb.Query.cue("which luthier did odile speak of?"))
        await db.close()
        return goal, result

    goal, result = asyncio.run(program())
    assert (result.matches[0].text, result.active_goals) == ("Odile praised a luthier in Ghent", [goal])
    assert [match.belief.claim for match in result.beliefs] == ["Odile trusts the luthier"]


def test_the_cognitive_calls_take_agidbs_argument_names(db, clock):
    async def program(db):
        frame = agidb.SensoryFrame.text("A string snapped")
        await db.observe_sensory(frame=frame)
        assert await db.surprise_score(frame=frame) == 0
        episode = (await db.working_state()).frames[0].promoted_to

        root = await db.set_goal(goal=agidb.Goal.new("restring"))
        child = await db.set_goal(agidb.Goal("order strings"))
        await db.revise_goal(id=child, patch=agidb.GoalPatch(parent_id=root))
        await db.complete_goal(id=child, evidence=[episode])
        await db.abandon_goal(id=root, reason="sold it")
        assert (await db.goal_tree(root=root)).children[0].goal == await db.get_goal(id=child)

        procedure = await db.observe_procedure(p=agidb.Procedure("tune", ["turn the peg"]))
        await db.record_execution(p=procedure, trace=agidb.ExecutionTrace(success=True))
        assert (await db.procedure_stats(p=procedure)).successes == 1
        assert len(await db.recall_procedure(query=agidb.Query.cue("tune"))) == 1

        trace = (await db.recall(query=agidb.Query.cue("string").trace_attention(True))).attention_trace
        assert await db.attention_trace(recall_id=trace.id) == trace
        await db.consolidate()
        (snapshot,) = await db.self_vector_history(since=clock.now)
        assert await db.self_vector_at(time=clock.now) == await db.self_vector() == snapshot.signature
        summary = await db.introspect(q=agidb.IntrospectionQuery())
        assert sum(summary.learned.values()) == len(await db.what_did_i_learn(since=clock.now))
        with pytest.raises(agidb.AgidbError):
            await db.resume_goal(root)

    asyncio.run(program(agidb.Agidb(db)))
