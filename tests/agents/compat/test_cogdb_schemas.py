"""CogDB's schemas, migrations and plain models."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from mnemolog import SchemaWarning
from mnemolog.compat.cogdb.models import (
    ContextResponse,
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureStep,
    ProcedureTemplate,
    RecallQuery,
    SemanticTriple,
)
from mnemolog.compat.cogdb.schema import FieldSchema, MetadataSchema, SchemaValidationError
from mnemolog.compat.cogdb.schema.migration import FieldChange, SchemaMigration, SchemaMigrator
from mnemolog.compat.cogdb.schema.registry import SchemaRegistry


def schema(agent="ana"):
    fields = {"yard": FieldSchema("str", True, description="where"), "frames": FieldSchema("int", default=8)}
    return MetadataSchema(agent, fields, name="visits")


def test_schemas_are_registered_for_each_agent_and_versioned(cogdb, clock):
    db = cogdb()
    assert [db.register_schema(schema(agent)) for agent in ("tom", "ana", "tom")] == [None] * 3
    assert [(one.agent_id, one.version) for one in cogdb().list_schemas()] == [("ana", 1), ("tom", 2)]
    assert db.get_schema("ana") == MetadataSchema("ana", schema().fields, 1, clock.now.isoformat(), "visits")
    assert db.get_schema("eve") is None


@pytest.mark.parametrize(
    "where", [{}, {"scope": MemoryScope.TEAM, "team_id": "t"}, {"scope": MemoryScope.SESSION}]
)
def test_metadata_is_validated_strictly_or_with_a_warning(cogdb, where):
    db = cogdb()
    db.register_schema(schema())
    fits = db.remember("fits", "ana", metadata={"yard": "north"}, **where)
    db.learn("it", "is", "so", "ana", source_episodes=[fits])
    db.remember("free", "tom", **where)
    with pytest.raises(SchemaValidationError) as raised:
        db.remember("bad", "ana", metadata={"yard": "north", "frames": "ten"}, **where)
    assert (raised.value.errors, db.episodic.count()) == (["metadata.frames: expected int, got str"], 2)
    with pytest.raises(SchemaValidationError):
        db.episodic.update_metadata(fits, {})
    lenient = cogdb(strict_metadata_validation=False)
    with pytest.warns(SchemaWarning, match="metadata.yard: required"):
        stored = lenient.remember("bad", "ana", **where)
    assert lenient.episodic.get(stored).content == "bad"


def test_each_field_type_takes_its_own_values():
    values = {"str": "a", "int": 1, "float": 0.5, "bool": True, "list": [], "dict": {}}
    taken = {
        kind: [name for name, v in values.items() if not FieldSchema(kind).problem(v)]
        for kind in [*values, "any"]
    }
    assert taken == {name: [name] for name in values} | {"float": ["int", "float"], "any": list(values)}
    with pytest.raises(ValueError, match="type must be one of"):
        FieldSchema(type="date")


def test_a_migration_is_planned_applied_and_backfilled(cogdb):
    db = cogdb()
    db.register_schema(schema())
    stored = db.remember("visit", "ana", metadata={"yard": "north", "frames": 9})
    migration = (
        SchemaMigration(agent_id="ana", from_version=1, to_version=2, description="Tidy")
        .add_field("mites", FieldSchema("int"), default=0)
        .rename_field("yard", "site")
        .change_type("mites", FieldSchema("float"))
        .drop_field("frames")
    )
    assert migration.changes[1] == FieldChange("rename", "yard", "site")
    assert (SchemaMigration("ana", 1, 2).changes, migration.created_at.tzinfo) == ([], UTC)
    registry = SchemaRegistry(db.config.db_path, strict=True)
    migrator = SchemaMigrator(registry)
    assert migrator.plan(migration) == [
        *("Migration: ana v1 → v2", "Description: Tidy", "Changes:", "  ADD: 'mites' (type=int, default=0)"),
        *("  RENAME: 'yard' → 'site'", "  CHANGE_TYPE: 'mites' → float", "  DROP: 'frames'"),
    ]
    new = db.migrate_schema(migration)
    assert (new.version, {name: one.type for name, one in new.fields.items()}) == (
        2,
        {"site": "str", "mites": "float"},
    )
    assert db.episodic.get(stored).metadata == {"site": "north", "mites": 0}
    records = [{"yard": ["a"], "frames": 1}, {"mites": 3}]
    updated = migrator.migrate_metadata(migration, records)
    assert updated == [{"site": ["a"], "mites": 0}, {"mites": 3}]
    updated[0]["site"].clear()
    assert records == [{"yard": ["a"], "frames": 1}, {"mites": 3}]
    relaxed = SchemaMigration(
        "ana", 2, 3, [FieldChange("change_required", "site", new_schema=FieldSchema("str"))]
    )
    assert migrator.apply(relaxed) == db.get_schema("ana")
    assert registry.validate({}, "ana") == []
    registry.close()


def test_a_migration_that_does_not_fit_is_a_value_error(cogdb):
    db = cogdb()
    db.register_schema(schema())
    for migration, cause in (
        (SchemaMigration("ana", 2, 3), "is at version 1"),
        (SchemaMigration("eve", 1, 2), "No schema"),
        (SchemaMigration("ana", 1, 2).drop_field("frames").drop_field("yard"), "required"),
        (SchemaMigration("ana", 1, 2).add_field("yard", FieldSchema("str")), "already"),
    ):
        with pytest.raises(ValueError, match=cause):
            db.migrate_schema(migration)
    assert db.get_schema("ana").fields == schema().fields


def test_the_models_defaults_methods_and_dicts():
    unit = MemoryUnit("hive", MemoryType.EPISODIC, "ana", decay_score=0.5, accessed_at="2020-01-01")
    triple, later = SemanticTriple("a", "is", "b", "ana"), SemanticTriple("a", "is", "c", "ana")
    procedure = ProcedureTemplate("p", "", [ProcedureStep("lift")], "ana")
    assert (unit.scope, unit.metadata, unit.effective_importance(), triple.is_active) == (
        "private",
        {},
        0.25,
        True,
    )
    unit.touch()
    triple.supersede(later)
    procedure.record_execution(False)
    assert (unit.access_count, unit.accessed_at >= unit.created_at) == (1, True)
    assert (triple.is_active, triple.metadata, triple.id != later.id) == (
        False,
        {"superseded_by": later.id},
        True,
    )
    assert not SemanticTriple(
        "a", "is", "d", "ana", valid_from=datetime.now(UTC) + timedelta(days=1)
    ).is_active
    assert (procedure.success_rate, procedure.execution_count) == (0.7, 1)
    for model in (unit, triple, procedure):
        assert type(model).from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert (list(MemoryScope), list(MemoryType)) == (
        ["private", "team", "org", "session"],
        ["episodic", "semantic", "procedural"],
    )
    assert (ContextResponse(0, 12, 10).budget_remaining, ContextResponse(0, 0, 0).utilization) == (0, 0)
    assert list(vars(RecallQuery("q", "a")).values())[2:] == [
        1000,
        ["episodic", "semantic"],
        None,
        None,
        None,
        0,
        20,
    ]
