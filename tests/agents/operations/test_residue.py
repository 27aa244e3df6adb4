"""After a purge, no file of the store holds the content: not in its bytes, nor in a decompressed value."""

import functools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_logs import files_under

from mnemolog import (
    Belief,
    ExecutionTrace,
    FieldSchema,
    Goal,
    GoalPatch,
    MetadataSchema,
    Procedure,
    ProcedureStep,
    Provenance,
    SchemaMigration,
    SensoryFrame,
    StepResult,
    UnlearnTarget,
    backup,
)
from mnemolog.eventlog import events
from mnemolog.workers.extraction.reader.reader import ModelReader

MARKER = "Zygomyx"
# They hold ids, counts, times and settings, and nothing that a user wrote; or they are the audit trail.
WITHOUT_CONTENT = {
    *("superseded", "extracted", "fact_used", "consolidated", "evidence_judged", "context_cleared", "erased"),
    *("episodes_used", "read", "read_requested", "judged", "compared"),
    *("store_created", "membership_changed", "encoder_chosen", "lineage_shared", "copy_taken"),
    *("media_attached", "media_encoded", "media_discarded"),  # test_media_erasure.py looks for their bytes
    "clock_set",
    *("bams_scored", "brain_calibrated", "policy_changed", "window_restarted", "copy_redacted"),
    *("checkpoint_made", "checkpoint_dropped", "branch_made", "branch_dropped", "left_out"),
    *("unlearned", "unlearn_extended", "restored", "purge_started", "purge_finished", "unlearn_applied"),
    *(
        "backup_taken",
        "disclosed",
        "hold_placed",
        "retention_set",
        "names_blocked",
        "flagged",
        "rule_released",
    ),
    "rule_targeted",  # it goes with its rule's release, not with an unlearn: see the test of rules
}


def rows_in(name, data):
    return pq.ParquetFile(pa.BufferReader(data)).read().to_pylist() if name.endswith(".parquet") else []


def stored_rows(root):
    return [row for name, data in files_under(root).items() for row in rows_in(name, data)]


def files_holding(root, needle):
    found = []
    for name, data in files_under(root).items():
        values = [value for row in rows_in(name, data) for value in row.values()]
        spelled = [v if isinstance(v, bytes) else str(v).encode() for v in values]
        if any(needle.lower() in one.lower() for one in (data, name.encode(), *spelled)):
            found.append(name)
    return found


def plant(db):
    """One write for each field that can hold a user's words, with the marker in that field alone."""
    for field in ("source", "session", "speaker", "trace_id"):
        db.observe("a plain remark", **{field: MARKER})
    for metadata in ({"note": f"line\n{MARKER}"}, {MARKER: 1}, {"deep": [{"er": MARKER}]}):
        db.observe("a plain remark", metadata=metadata)
    db.observe("a plain remark", subjects=["Ines", MARKER])
    db.learn("the parcel", "went_to", "Porto", subjects=[MARKER])
    told = db.observe(f"{MARKER} lives in Porto. I think {MARKER} likes figs.", idempotency_key=MARKER)
    db.observe("a summary in other words", derived_from=[told])
    db.observe("a remark with triples", triples=[("Ines", "knows", MARKER)])
    db.observe_many([f"{MARKER} likes tea."] * 300)  # compressed, and extracted in the background
    for triple in ((MARKER, "is", "tall"), ("Ines", MARKER, "Otto"), ("Ines", "met", MARKER)):
        db.learn(*triple)
    db.define_concept("The Tall One", "person", [MARKER])
    origins = [
        Provenance(MARKER),
        Provenance(session_id=MARKER),
        Provenance(trace_id=MARKER),
        Provenance(subjects=[MARKER]),
        Provenance(metadata={"k": MARKER}),
    ]
    for origin in origins[:2]:
        db.learn("Ines", "owns", "a boat", source=origin.source, session=origin.session_id)
    for origin in origins:
        db.assert_belief(Belief("the tide is late", provenance=origin))
        db.set_goal(Goal("mend the net", provenance=origin))
        db.observe_procedure(Procedure("knot", ["pull"], provenance=origin))
    db.assert_belief(f"{MARKER} is honest")
    db.withdraw_belief(db.assert_belief("the wind will drop"), f"{MARKER} said no")
    db.set_goal(f"visit {MARKER}")
    goal = db.set_goal(Goal("go out", success_criteria=[f"{MARKER} comes"]))
    db.revise_goal(goal := db.set_goal("go home"), GoalPatch(description=f"go home with {MARKER}"))
    db.pause_goal(goal, f"{MARKER} is away")
    steps = [
        MARKER,
        ProcedureStep("call", parameters={"who": MARKER}),
        ProcedureStep("call", fallback=ProcedureStep("write", MARKER)),
    ]
    for procedure in (
        Procedure(MARKER, ["pull"]),
        Procedure("tie", ["pull"], MARKER),
        Procedure("tie", ["pull"], applicable_contexts=[MARKER]),
        *(Procedure("reach", [step]) for step in steps),
    ):
        db.observe_procedure(procedure)
    procedure = db.observe_procedure(Procedure("row", ["pull"]))
    db.record_execution(procedure, ExecutionTrace(False, error=MARKER))
    db.record_execution(procedure, ExecutionTrace(True, steps=[StepResult("pull", True, {"by": MARKER})]))
    for frame in (SensoryFrame(f"{MARKER} at the door"),) * 2 + (
        SensoryFrame("a plain remark", speaker=MARKER),
    ):
        db.observe_sensory(frame)
    for entry in ((MARKER, "k", 1), ("s", MARKER, 1), ("s", "k", [MARKER]), ("done", "k", MARKER)):
        db.set_context(*entry)
    db.commit_session("done")
    db.recall(f"who is {MARKER}?", trace_attention=True, session="none")
    db.recall("a plain remark", trace_attention=True, session="none", any_tags=[MARKER])
    db.mark_used([plain := db.observe("a plain remark"), db.observe("a plain remark", tags=[MARKER])])
    for field in ("tags", "remove_tags", "remove_metadata"):
        db.annotate(plain, **{field: [MARKER]})
    db.annotate(plain, metadata={"k": MARKER})
    db.link(plain, MARKER, db.observe("a plain remark"))
    db.record_outcome(plain, True, MARKER)
    db.record_outcome(plain, True, metadata={"k": MARKER})
    marked = [{MARKER: FieldSchema("str")}, {"k": FieldSchema("any", default=[MARKER])}]
    for fields in (*marked, {"k": FieldSchema("str", description=MARKER)}):
        db.register_schema(MetadataSchema(fields))
    db.register_schema(MetadataSchema(name=MARKER))
    for build in (
        lambda step: step.add_field("a", FieldSchema("str"), MARKER),
        lambda step: step.add_field("a", FieldSchema("str", description=MARKER)),
        lambda step: step.rename_field("k", MARKER),
        lambda step: SchemaMigration(step.from_version, step.to_version, description=MARKER),
    ):
        db.register_schema(MetadataSchema({"k": FieldSchema("any")}))
        db.migrate_schema(build(SchemaMigration(version := db.get_schema().version, version + 1)))
    db.reread()
    db.consolidate()


@pytest.fixture
def _each_turn_read_once(monkeypatch):
    """Hundreds of the planted turns are alike, and the model would take most of the time over them."""
    read = functools.cache(ModelReader._read)
    monkeypatch.setattr(
        ModelReader, "_read", lambda reader, turn: read(reader, turn._replace(context=tuple(turn.context)))
    )


@pytest.mark.usefixtures("_each_turn_read_once")
@pytest.mark.parametrize("target", ["concept", "pattern", "scope", "person"])
def test_no_byte_of_any_field_is_left(open_local, tmp_path, target):
    root = tmp_path / "store"
    store = open_local(encoder="minilm", extractor="reader", compact_after_segments=16, partitions=1)
    kept = store.observe("Otto keeps the lighthouse")
    db = store.scope(MARKER if target == "scope" else "ana")
    plant(db)
    assert db.flush() == []
    if target == "person":
        report = db.privacy.erase(db.privacy.find(MARKER.upper()), "request 17")
    else:
        asked = UnlearnTarget.scope() if target == "scope" else getattr(UnlearnTarget, target)(MARKER.upper())
        report = db.unlearn(asked, "request 17")
    rows = stored_rows(root)
    texts = {row["id"]: row["text"] for row in rows}
    vectors = {row["blob"] for row in rows if row["kind"] == "encoded" and MARKER in texts[row["sources"][0]]}
    marked = {row["kind"] for row in rows if MARKER.lower() in f"{row['text']}{row['payload']}".lower()}
    only_once = {"unlearn_targeted"} if target == "scope" else {"scope_named"}
    assert (
        set(events.EVENT_TYPES) - marked == WITHOUT_CONTENT | {"encoded"} | only_once
    )  # a new kind needs planting

    db.purge(report.audit_id)
    assert files_holding(root, MARKER.encode()) == []
    assert vectors
    assert not vectors & {row["blob"] for row in stored_rows(root)}
    assert store.get_episode(kept).text == "Otto keeps the lighthouse"
    assert (store.verify().problems, db.unlearn_report(report.audit_id).target) == ([], None)
    assert MARKER not in store.scopes()


def test_a_purge_rewrites_only_the_files_that_hold_the_data(open_local, tmp_path):
    db = open_local(compact_after_segments=2, partitions=1)
    for size in (3000, 300):
        db.observe_many([f"entry {size} {number}" for number in range(size)])
        db.observe("and one more", source=f"feed {size}")
        db.flush()
        db.compact()
    packs = sorted((tmp_path / "store/log/p0001").glob("*-*.parquet"))
    db.purge(db.unlearn(UnlearnTarget.source("feed 300"), "asked").audit_id)
    assert (packs[0].exists(), all(pack.exists() for pack in packs)) == (True, False)


def test_earlier_attempts_and_dead_writers_leave_nothing_either(open_local, tmp_path):
    root, db, target = tmp_path / "store", open_local(), UnlearnTarget.concept(MARKER)
    db.observe(f"{MARKER} rang")
    db.scope("wrong").unlearn(target, "found nothing")
    db.restore_within_window(db.unlearn(target, "undone").audit_id)
    for leftover in ("log/p0003/.tmp-0123", ".tmp-copy-0123/log/p0001/000000000001"):
        (root / leftover).parent.mkdir(parents=True, exist_ok=True)
        (root / leftover).write_text(MARKER)
    db.purge(db.unlearn(target, "request 17").audit_id)
    assert (files_holding(root, MARKER.encode()), db.verify().problems) == ([], [])


def test_a_rule_leaves_no_name_and_no_hash_once_it_is_released(open_local, tmp_path):
    root, db = tmp_path / "store", open_local()
    block = db.privacy.block([MARKER], "request 17", action="flag", scopes=[MARKER, "default"])
    assert files_holding(root, MARKER.encode()) == []
    [hashes] = [row["payload"] for row in stored_rows(root) if row["kind"] == "rule_targeted"]
    db.observe(f"{MARKER} rang")
    db.purge(db.unlearn(UnlearnTarget.concept(MARKER), "request 18").audit_id)
    assert [row["payload"] for row in stored_rows(root) if row["kind"] == "flagged"] == [None]
    for make in (
        lambda: db.privacy.hold(UnlearnTarget.concept(MARKER), "case 4"),
        lambda: db.privacy.retain("90d", "policy 3", source=MARKER),
    ):
        rule = make()
        assert files_holding(root, MARKER.encode())
        db.privacy.release(rule.id)
        assert files_holding(root, MARKER.encode()) == []
    assert files_holding(root, hashes.encode())
    backup(root, tmp_path / "backup")
    db.privacy.release(block.id)
    backup(root, tmp_path / "backup")
    assert (files_holding(tmp_path, hashes.encode()), db.verify().problems) == ([], [])
    assert open_local("backup").verify().problems == []


def test_a_ledger_and_a_bundle_hold_no_content_and_no_file_holds_a_receipts_salt(open_local, tmp_path):
    db = open_local(partitions=1).scope(MARKER)
    db.observe(f"{MARKER} lives in Oslo.", source=MARKER, metadata={MARKER: MARKER})
    db.learn("Otto", "knows", MARKER)
    db.flush()
    db.privacy.block([MARKER], "request 17")
    report = db.unlearn(UnlearnTarget.concept(MARKER), "request 17", scopes="all")
    (out := tmp_path / "out").mkdir()
    db.privacy.export_erasures(out / "before the purge.json")
    salt = report.receipt.salt
    assert files_holding(tmp_path, salt.encode()) == files_holding(tmp_path, bytes.fromhex(salt)) == []
    db.purge(report.audit_id)
    db.audit(report.audit_id, out / "certificate.json", bundle=out / "bundle.jsonl")
    assert files_holding(out, MARKER.encode()) == files_holding(tmp_path, salt.encode()) == []
