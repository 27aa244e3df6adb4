"""Read-only SQL over the log."""

import pytest
from answers import stored_texts, utc

from mnemolog import InvalidInputError, UnlearnTarget


def rows(db, statement, **options):
    return [tuple(row.values()) for row in db.sql(statement, **options).to_pylist()]


@pytest.mark.parametrize("view", ["events", "episodes", "facts", "scopes", "unlearns"])
def test_a_new_store_has_empty_views(open_local, view):
    db = open_local()
    assert rows(db, f"select * from {view}") == []
    assert len(rows(db, f"select * from {view}", all_scopes=True)) == (view == "events")  # its creation


def test_the_episodes_view(db, clock):
    first = db.observe("plain")
    second = db.observe(
        "nul\0é",
        source="x",
        session="s",
        speaker="Ines",
        at="1960-01-01",
        metadata={"n": 5},
        derived_from=[first],
    )
    columns = "id, text, source, session, speaker, valid_time, tx_time, metadata ->> 'n', derived_from, scope"
    assert rows(db, f"select {columns} from episodes order by id") == [
        (first, "plain", None, None, None, clock.now, clock.now, None, [], db.scope_name),
        (second, "nul\0é", "x", "s", "Ines", utc(1960, 1, 1), clock.now, "5", [first], db.scope_name),
    ]


def test_the_facts_view(db, clock):
    db.learn("Ines", "age", 40, confidence=0.5, valid_from="2020-01-01", valid_until="2021-01-01")
    db.learn("Ines", "born", utc(1980, 2, 3))
    assert rows(
        db, "select predicate, object, confidence, valid_from, valid_until from facts order by id"
    ) == [
        ("age", "40", 0.5, utc(2020, 1, 1), utc(2021, 1, 1)),
        ("born", "1980-02-03 00:00:00+00", 1.0, clock.now, None),
    ]


def test_unlearned_content_is_blank_until_it_is_restored(db):
    gone = db.observe("secret", source="informant")
    db.observe("secret, retold", derived_from=[gone])
    audit = db.unlearn(UnlearnTarget.source("informant"), "request 4", "dpo").audit_id
    for all_scopes in (False, True):
        assert "informant" not in repr(rows(db, "select text, payload from events", all_scopes=all_scopes))
    assert rows(db, "select text, hidden from events where kind = 'observed'") == [(None, True)] * 2
    assert rows(db, "select audit_id, reason, requested_by from unlearns") == [(audit, "request 4", "dpo")]
    db.restore_within_window(audit)
    assert rows(db, "select count(*) from episodes") == [(2,)]


def test_the_facts_view_leaves_out_unlearned_evidence(db):
    gone, kept = db.observe_many(["a1", "b1"])
    db.learn("Ines", "age", 40, source_episodes=[gone, kept])
    db.unlearn(UnlearnTarget.episode(gone), "asked")
    assert rows(db, "select source_episodes from facts") == [([kept],)]


def test_all_scopes(open_local):
    db = open_local(scope="a")
    db.observe("one")
    db.scope("b").observe("two")
    statement = "with e as (from episodes) select scope, text from e order by 1;"
    assert rows(db, statement) == [("a", "one")]
    assert rows(db, statement, all_scopes=True) == [("a", "one"), ("b", "two")]


@pytest.mark.parametrize(
    "statement",
    [
        "delete from events",
        "create table t as select 1",
        "select 1; select 2",
        "set enable_external_access = true",
        "copy (select 1) to '{folder}/out.csv'",
        "select * from read_text('{folder}/outside.txt')",
        "select * from read_parquet('{folder}/store/log/*/*.parquet')",
        "select * from glob('{folder}/*')",
        "selec 1",
        "-- nothing",
        "select * from missing",
        "select text::int from episodes",
        "select case when range = 900000 then error('late') else 1 end from range(1000000)",
    ],
)
def test_writes_files_and_mistakes_are_refused(open_local, tmp_path, statement):
    db = open_local()
    db.observe("kept")
    (tmp_path / "outside.txt").write_text("outside")
    with pytest.raises(InvalidInputError):
        db.sql(statement.format(folder=tmp_path))
    assert stored_texts(db) == ["kept"]
    assert not (tmp_path / "out.csv").exists()
