"""Importance, tags, links, outcomes and metadata schemas."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from refusals import refused

from mnemolog import (
    FieldSchema,
    MetadataSchema,
    NotFoundError,
    QueryPattern,
    SchemaMigration,
    SchemaValidationError,
    SchemaWarning,
    UnlearnTarget,
)

TWINS = ["restart the north pump gently", "restart the south pump slowly"]
SCHEMA = MetadataSchema({"tool": FieldSchema("str", required=True), "code": FieldSchema("int")}, "runs")


def found(db, cue="restart pump", **options):
    return [match.episode_id for match in db.recall(cue, **options).matches]


def listed(db, **options):
    return [episode.id for episode in db.episodes(**options)]


def test_tags_and_importance_are_stored_changed_and_filtered_on(db):
    plain = db.observe("pump one")
    both = db.observe("pump two", tags=["a", "b", "a"], importance=0.9)
    one = db.observe("pump three", tags=["a"], importance=0)
    assert [(e.tags, e.importance) for e in db.episodes()] == [([], 0.5), (["a", "b"], 0.9), (["a"], 0)]
    assert (found(db, k=1, tags=["a", "b"]), listed(db, any_tags=["b", "a", "z"])) == ([both], [both, one])
    assert (listed(db, min_importance=0.5), found(db, tags=["z"])) == ([plain, both], [])
    db.annotate(plain, tags=["b"], importance=1)
    db.annotate(both, remove_tags=["b"], tags=["c"])
    db.decay(both, 0.5)
    match = db.recall("pump", tags=["c"]).matches[0]
    assert (match.tags, match.importance, listed(db, tags=["b"])) == (["a", "c"], 0.45, [plain])
    assert (listed(db, order="importance", offset=1, limit=1), db.count_episodes(tags=["a"])) == ([both], 2)
    assert listed(db, order="newest") == [one, both, plain]


def test_a_fact_passes_a_tag_filter_only_through_its_evidence(db):
    db.learn("pump", "is", "loud", source_episodes=[db.observe("a hum", tags=["a"])])
    assert [len(db.recall("pump is", tags=[tag]).semantic_atoms) for tag in "ab"] == [1, 0]


def test_importance_and_outcomes_reorder_only_what_answers_the_cue(db):
    db.observe_many(TWINS)
    stray = db.observe("figs are ripe", importance=1, session="other")
    db.record_outcome(stray, True)
    first, second, last = found(db)
    db.annotate(second, importance=0.9)
    assert found(db) == [second, first, stray] == [second, first, last]
    for _ in range(3):
        db.record_outcome(second, False, "it leaked", {"run": 4})
    assert found(db) == [first, second, stray]
    assert db.get_episode(second).outcome == pytest.approx(0.5 * 0.7**3)
    assert [(o.score, o.note, o.metadata) for o in db.outcomes([second])] == [
        (0, "it leaked", {"run": 4})
    ] * 3
    db.unlearn(UnlearnTarget.concept("leaked"), "asked")
    assert (found(db), len(db.outcomes())) == ([second, first, stray], 1)


def test_importance_fades_from_the_last_use(db, clock):
    db.observe_many([{"text": text, "importance": 0.8} for text in TWINS])
    first, second = found(db)
    clock.advance(days=7)
    week = {"importance_half_life": timedelta(days=7)}
    assert [db.count_episodes(min_importance=least, **week) for least in (0.4, 0.41)] == [2, 0]
    db.mark_used([second])
    assert (found(db, **week), found(db)) == ([second, first], [first, second])
    assert [(e.uses, e.last_used) for e in map(db.get_episode, (second, first))] == [
        (1, clock.now),
        (0, None),
    ]
    trace = db.recall("pump", tags=["a"], linked_to=first, trace_attention=True, **week).attention_trace
    assert db.attention_trace(trace.id).query == trace.query


def test_links_are_typed_filter_recall_and_go_with_either_end(db):
    problem, fix, cause = db.observe_many(["pump stalls", "bleed the pump", "air in the pump"])
    db.link(fix, "SOLVES", problem, 0.2)
    again = db.link(fix, "solves", problem, 0.8)
    db.link(cause, "causes", problem)
    assert [(k.from_id, k.relation, k.strength) for k in db.links(problem)] == [
        (fix, "solves", 0.8),
        (cause, "causes", 1),
    ]
    assert (found(db, relation="solves"), listed(db, linked_to=problem)) == ([fix], [fix, cause])
    assert (listed(db, relation="solves", linked_to=cause), db.links(cause, "solves")) == ([], [])
    db.unlearn(UnlearnTarget.link(again), "wrong")
    assert (db.links(fix), db.count_episodes()) == ([], 3)
    db.unlearn(UnlearnTarget.episode(cause), "asked")
    assert db.links(problem) == []


def test_edited_metadata_is_what_reads_and_filters_see(db):
    first, second = db.observe_many([{"text": text, "metadata": {"n": 1, "x": 0}} for text in TWINS])
    db.annotate(first, metadata={"n": 2})
    assert listed(db, metadata={"n": 1}) == [second]
    db.annotate(second, metadata={"n": 3}, remove_metadata=["x"])
    assert listed(db, metadata={"n": {"gt": 2}}) == [second]
    db.get_episode(second).provenance.metadata.clear()
    assert db.recall("pump", metadata={"n": 3}).matches[0].provenance.metadata == {"n": 3}
    db.unlearn(UnlearnTarget.pattern(QueryPattern(metadata={"n": 2})), "asked")
    assert listed(db) == [second]


def test_a_teams_episode_takes_notes_from_members_only(db, other):
    db.join_team(team := f"crew {db.scope_name}")
    shared = db.observe("pump", team=team)
    db.annotate(shared, tags=["a"])
    db.record_outcome(shared, 1)
    assert (found(db, tags=["a"]), len(db.outcomes([shared])), other.outcomes([shared])) == ([shared], 1, [])
    with refused(other, "not an episode", NotFoundError):
        other.annotate(shared, tags=["b"])


def test_a_schema_refuses_the_whole_write(db):
    kept = db.observe("before", idempotency_key="k")
    db.register_schema(SCHEMA)
    fits = db.observe("fits", metadata={"tool": "awk", "other": 1, "code": None})
    assert db.observe("before", idempotency_key="k") == kept
    with refused(db, "does not fit", SchemaValidationError):
        db.observe_many([{"text": "fine", "metadata": {"tool": "awk"}}, "bare"])
    with pytest.raises(SchemaValidationError) as raised:
        db.annotate(fits, metadata={"code": True}, remove_metadata=["tool"])
    assert raised.value.errors == [
        "metadata.tool: required field is missing",
        "metadata.code: expected int, got bool",
    ]
    db.annotate(kept, metadata={"code": 3})  # it lacks a required key, as it did before the schema
    assert db.get_episode(kept).provenance.metadata == {"code": 3}
    db.register_schema(MetadataSchema(version=9))
    assert (db.get_schema().version, db.get_schema().fields) == (2, {})


def test_without_strictness_the_caller_is_warned(open_local):
    db = open_local(strict_metadata=False)
    db.register_schema(SCHEMA)
    with pytest.warns(SchemaWarning, match="metadata.tool") as caught:
        stored = db.observe("bare")
    assert (caught[0].filename, listed(db)) == (__file__, [stored])
    with pytest.warns(SchemaWarning, match="metadata.tool"):
        db.observe_batch([(db.scope_name, "bare")])


def test_migrations_chain_and_backfill_what_came_before(open_local):
    db = open_local()
    bare = db.observe("bare")
    db.register_schema(SCHEMA)
    old = db.observe("old", metadata={"tool": "awk", "code": 2})
    first = SchemaMigration(1, 2).rename_field("tool", "command").add_field("rank", FieldSchema("int"), 5)
    plan = db.plan_migration(first)
    assert plan.steps == ["RENAME: 'tool' → 'command'", "ADD: 'rank' (type=int, default=5)"]
    assert (plan.episodes_changed, plan.episodes_unfit, db.get_schema().version) == (2, 1, 1)
    db.migrate_schema(first)
    new = db.observe("new", metadata={"command": "sed", "code": 3})
    assert (db.get_schema(), listed(db, metadata={"rank": 5})) == (plan.schema, [bare, old])
    db.migrate_schema(SchemaMigration(2, 3).drop_field("code").change_required("command", False))
    db.migrate_schema(
        SchemaMigration(3, 7).add_field("late", FieldSchema("bool", default=True)), backfill=False
    )
    expected = [{"rank": 5}, {"command": "awk", "rank": 5}, {"command": "sed"}]
    db.replay()
    assert [db.get_episode(one).provenance.metadata for one in (bare, old, new)] == expected
    assert (db.get_schema().version, db.get_schema().problems({})) == (7, [])


def test_a_write_that_races_a_migration_ends_up_fitting(open_local):
    db = open_local()
    db.register_schema(SCHEMA)

    def write(number):
        if number == 30:
            db.migrate_schema(SchemaMigration(1, 2).rename_field("tool", "command"))
        with suppress(SchemaValidationError):
            db.observe("run", metadata={"tool": "awk"})

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(60)))
    assert db.count_episodes() == db.count_episodes(metadata={"command": "awk"}) > 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda db, _: db.observe("x", tags="one"), "tags must be a list"),
        (lambda db, _: db.observe("x", importance=2), "importance must be from"),
        (lambda db, one: db.annotate(one), "nothing to change"),
        (lambda db, one: db.decay(one, -1), "rate must be from"),
        (lambda db, one: db.link(one, "solves", one), "itself"),
        (lambda db, one: db.record_outcome(one, 8.5), "score must be from"),
        (lambda db, _: db.episodes(k=3), "unknown filter"),
        (lambda db, _: db.episodes(order="best"), "order must be"),
        (lambda db, _: db.register_schema(MetadataSchema(version=2**31)), "version must be"),
        (lambda db, _: FieldSchema("text"), "type must be one of"),
        (lambda db, _: db.migrate_schema(SchemaMigration(2, 3)), "is at version 1"),
        (lambda db, _: db.migrate_schema(SchemaMigration(1, 1)), "to_version"),
        (lambda db, _: db.migrate_schema(SchemaMigration(1, 2).drop_field("tool")), "it is required"),
        (lambda db, _: db.migrate_schema(SchemaMigration(1, 2).drop_field("nope")), "no such field"),
        (lambda db, _: db.migrate_schema(SchemaMigration(1, 2).rename_field("tool", "code")), "already"),
        (
            lambda db, _: db.plan_migration(SchemaMigration(1, 2).add_field("a", FieldSchema("int"), "x")),
            "default",
        ),
        (lambda db, _: db.scope("bare").migrate_schema(SchemaMigration(1, 2)), "no schema"),
    ],
)
def test_bad_input_is_refused(open_local, call, cause):
    db = open_local()
    episode = db.observe("x")
    db.register_schema(SCHEMA)
    with refused(db, cause):
        call(db, episode)


def test_notes_survive_a_snapshot_and_are_seen_as_of_the_past(open_local, tmp_path):
    with open_local(snapshot_after_events=1) as db:
        first, second = db.observe_many([{"text": text, "tags": ["a"], "importance": 0.7} for text in TWINS])
        before = db.position()
        db.register_schema(MetadataSchema({"n": FieldSchema("int")}))
        db.annotate(first, remove_tags=["a"], metadata={"n": 1})
        db.migrate_schema(SchemaMigration(1, 2).rename_field("n", "m"))
        db.record_outcome(second, 0.2, "so-so")
        db.mark_used([first])
        db.link(first, "solves", second)
        state = db.episodes(), db.links(first), db.outcomes(), db.get_schema(), found(db)
    assert list((tmp_path / "store").glob("snapshots/*/*.head"))
    db = open_local(snapshot_after_events=1)
    assert (db.episodes(), db.links(first), db.outcomes(), db.get_schema(), found(db)) == state
    with db.at(before) as past:
        assert (listed(past, tags=["a"]), listed(db, tags=["a"])) == ([first, second], [second])


def test_a_scope_that_uses_no_notes_builds_none(open_local, monkeypatch):
    monkeypatch.setattr("mnemolog.projections.episodic.notes.Notes._start", None)
    db = open_local()
    episode = db.observe("pump", metadata={"n": 1})
    assert found(db, metadata={"n": 1}) == listed(db) == [episode]
