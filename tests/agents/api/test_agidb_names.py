"""Code that was written for agidb runs with `import mnemolog as agidb`."""

import asyncio
import inspect

import pytest

import mnemolog as agidb

FIELDS = {
    "HV": "active_dims bind bits clear_bit from_name from_seed get_bit hamming random set_bit set_bits "
    "similarity subtract zero",
    "Episode": "confidence gist_signature id modalities modality_signatures provenance session_id signature "
    "superseded_by t_tx_end t_tx_start t_valid_end t_valid_start text tombstoned_at triples",
    "Triple": "confidence object predicate source_episode subject",
    "Concept": "aliases canonical_name concept_type created_at id signature withdrawn_at",
    "SemanticAtom": "confidence evidence_count id last_referenced object predicate signature source_episodes "
    "subject t_valid_end t_valid_start",
    "Provenance": "metadata session_id source trace_id",
    "TimeRange": "end start",
    "Goal": "created_at deadline description id new parent_id provenance signature state success_criteria "
    "updated_at",
    "GoalState": "Abandoned Active Completed Paused",
    "Belief": "claim confidence contradictions evidence id new object predicate provenance revision_log "
    "signature subject t_tx_end t_tx_start t_valid_end t_valid_start with_confidence withdrawn_at",
    "BeliefRevision": "llm_model llm_used new_confidence previous_confidence reason timestamp "
    "triggering_evidence",
    "SensoryFrame": "data id modality promoted_to received_at surprise_score",
    "Modality": "Audio Image Multimodal Text Video",
    "LearningEvent": "at id",
    "UnlearnTarget": "belief concept episode pattern session source",
    "UnlearnReport": "audit_log_entry beliefs_removed beliefs_revised episodes_removed procedures_affected "
    "self_vector_drift_hamming semantic_atoms_affected signatures_invalidated "
    "tombstone_expiry",
    "AttentionTrace": "candidates goal_signature id query recency_window timestamp",
    "AttentionCandidate": "episode_id final_confidence goal_bias recency_boost rejection_reason retained "
    "similarity",
    "MultimodalSignatures": "audio text video",
    "EncoderConfig": "d_input d_output huggingface_url projection_seed registered_at role version weight_sha",
    "EncoderRole": "Gliner LlamaText VJepa2 Wav2VecBert",
    "BrainCalibration": "calibration_dataset fitted_at neural_threshold_sigma "
    "pearson_correlation theta_brain "
    "tribe_version tribe_weights_sha",
    "BamsScore": "agidb_version computed_at overall per_movie per_network tribe_version",
    "CorticalNetwork": "Auditory DefaultMode DorsalAttention Frontoparietal Language Visual",
    "VideoClip": "duration_ms fps frames from_file",
    "AudioClip": "duration_ms from_file sample_rate samples",
    "MultimodalFrame": "audio received_at text video",
    "SelfVectorTrigger": "Consolidation Manual Unlearn",
    "SelfVectorSnapshot": "drift_from_previous id signature taken_at trigger",
    "Query": "as_of cue cue_text entity entity_name extracted_triples goal_bias_weight k min_confidence "
    "recency_window session_id tier_floor trace_attention transaction_as_of transaction_at "
    "valid_as_of with_goal_bias with_session",
    "Tier": "Exact Gist NearestNeighbor Similarity",
    "Recall": "active_goals attention_trace beliefs elapsed_ms matches semantic_atoms tier_used",
    "RecallMatch": "confidence episode_id goal_biased low_confidence modalities provenance text tier",
    "SemanticMatch": "atom atom_id confidence",
    "BeliefMatch": "belief belief_id confidence",
    "Agidb": "abandon_goal active_goals assert_belief attention_trace bams_self_score belief_history between "
    "brain_calibration close compact complete_goal consolidate create encoder_versions export_jsonl "
    "extract_modality_signature get_episode get_goal goal_tree import_jsonl introspect "
    "migrate_encoders neurosymbolic_query observe observe_multimodal observe_procedure "
    "observe_sensory open procedure_stats recalibrate recall recall_procedure record_execution "
    "restore_within_window revise_belief revise_goal self_vector self_vector_at self_vector_history "
    "set_goal signature_to_triples supersede surprise_score surprise_score_brain_calibrated "
    "triples_to_signature unlearn unlearn_history unlearn_report what_about what_did_i_learn "
    "what_do_i_believe withdraw_belief working_state",
    "Encoder": "encode",
    "MultimodalEncoder": "config encode encode_and_project role",
    "VJepa2Encoder": "role",
    "Wav2VecBertEncoder": "role",
    "LlamaTextEncoder": "role",
    "AgidbConfig": "backend belief_promotion_threshold brain_calibration consolidation_interval "
    "consolidation_min_evidence default_goal_bias_weight enable_signed_audit gpu_acceleration "
    "max_episode_signatures self_vector_alpha sensory_buffer_capacity sensory_buffer_duration "
    "similarity_threshold_tier_b similarity_threshold_tier_c similarity_threshold_tier_d "
    "surprise_threshold tombstone_retention",
    "EncoderBackend": "Candle Onnx",
    "GpuConfig": "fallback_to_cpu use_cuda use_metal",
    "BamsBenchmark": "compute_baselines run_full_suite run_single_movie",
    "AgentMemorySystem": "name replay_stimulus",
    "BamsConfig": "movies networks output_path stimulus_dataset_root tribe_weights_path",
    "BamsReport": "reproduction systems timestamp version",
    "LearningKind": "AttentionTraced BeliefAsserted BeliefRevised BeliefWithdrawn ConsolidationRun "
    "ContradictionDetected EpisodeStored GoalStateChanged MultimodalEpisodeStored "
    "SelfVectorUpdated SemanticAtomFormed SensoryFramePromoted Unlearned",
    "ObserveContext": "default",
}
OTHER_NAMES = """
AgidbError BamsError CalibrationDataset CalibrationError CompactReport ConceptType ConsolidationReport
EncoderError EncoderVersionMismatchError ExecutionTrace ExtractionError GoalPatch GoalTree ImportReport
IntrospectionQuery IntrospectionResult InvalidInputError IoError LlmError NeurosymbolicQuery NotFoundError
Procedure ProcedureStats QueryPattern RestoreReport RevisionReport SchemaMismatchError
SensoryBuffer StimulusStream StorageError SuccessCriterion Value bind_pair bundle
"""


@pytest.mark.parametrize("kind", FIELDS)
def test_types_have_agidbs_fields_and_methods(kind):
    found = getattr(agidb, kind)
    holder = found() if kind == "Query" else found
    declared = {name for base in found.__mro__ for name in inspect.get_annotations(base)}
    assert [name for name in FIELDS[kind].split() if not (hasattr(holder, name) or name in declared)] == []


def test_agidbs_names_are_public():
    assert sorted({*FIELDS, *OTHER_NAMES.split()} - set(agidb.__all__)) == []


def test_the_defaults_are_agidbs():
    config = agidb.AgidbConfig()
    assert (config.default_goal_bias_weight, config.surprise_threshold) == (0.3, 0.4)
    assert (config.sensory_buffer_capacity, config.sensory_buffer_duration.total_seconds()) == (1000, 60)
    assert (config.self_vector_alpha, config.max_episode_signatures) == (0.05, 10_000_000)
    assert (config.consolidation_interval.total_seconds(), config.tombstone_retention.days) == (300, 30)
    assert (config.consolidation_min_evidence, config.belief_promotion_threshold) == (3, 5)
    assert [getattr(config, f"similarity_threshold_tier_{tier}") for tier in "bcd"] == [0.6, 0.3, 0]
    assert (config.enable_signed_audit, config.brain_calibration) == (False, None)
    assert config.backend == agidb.EncoderBackend.Onnx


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
