"""Read-only SQL over the log."""

import pytest
from answers import stored_texts, utc

from mnemolog import Belief, Goal, InvalidInputError, Provenance, UnlearnTarget

OF_STATE = ["knowledge", "beliefs", "revisions", "goals"]
VIEWS = ["events", "episodes", "facts", "scopes", "unlearns", "lineage", *OF_STATE]


def rows(db, statement, **options):
    return [tuple(row.values()) for row in db.sql(statement, **options).to_pylist()]


@pytest.mark.parametrize("view", VIEWS)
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


def filled(db, word):
    """Something for every view of a scope, all of which rests on one episode."""
    seen = db.observe(f"Saw {word}.", source=word)
    db.learn("Ana", "keeps", word, source_episodes=[seen])
    belief = db.assert_belief(Belief(f"Ana keeps {word}", evidence=[seen]))
    db.revise_belief(belief, db.observe(f"More {word}.", derived_from=[seen]), "supports")
    db.set_goal(Goal(f"find {word}", provenance=Provenance(word)))
    return seen


def test_the_knowledge_view_says_what_holds(db, clock):
    start, oslo = clock.now, db.learn("Ana", "lives_in", "Oslo")
    again = db.learn("Ana", "lives_in", "Oslo")
    clock.advance(days=1)
    bergen = db.learn("Ana", "lives_in", "Bergen")
    columns = "id, object, holds, valid_from, valid_until, superseded_by, assertions"
    assert rows(db, f"select {columns} from knowledge order by id") == [
        (oslo, "Oslo", False, start, clock.now, bergen, [oslo, again]),
        (bergen, "Bergen", True, clock.now, None, None, [bergen]),
    ]


def test_an_object_reads_the_same_in_facts_and_knowledge(open_local):
    db, values = open_local(), [40, 2.5, 1e21, True, "1", utc(1980, 2, 3), utc(1980, 2, 3, 4, 5, 10, 500)]
    for number, value in enumerate(values):
        db.learn("Ana", f"has_{number}", value)
    pairs = rows(db, "select facts.object a, knowledge.object b from facts join knowledge using (id)")
    assert len(pairs) == len(values)
    assert [a for a, _ in pairs] == [b for _, b in pairs]


def test_the_views_of_beliefs_and_goals(db, clock):
    start, seen = clock.now, db.observe("The quay is empty.")
    belief = db.assert_belief(Belief("The ferry is late", 0.6, evidence=[seen]))
    first = db.get_belief(belief).confidence
    clock.advance(hours=1)
    db.revise_belief(belief, doubt := db.observe("A horn sounds."), "contradicts")
    last = db.get_belief(belief).confidence
    db.withdraw_belief(db.assert_belief("Pigs fly"), "they don't")
    columns = "claim, confidence, holds, tx_time, evidence, contradictions, withdrawal_reason"
    assert rows(db, f"select {columns} from Beliefs order by id") == [
        ("The ferry is late", last, True, start, [seen], [doubt], None),
        ("Pigs fly", 0.7, False, clock.now, [], [], "they don't"),
    ]
    columns = "number, tx_time, previous_confidence, confidence, episode_id"
    assert rows(db, f"select {columns} from revisions where belief_id = {belief}") == [
        (1, clock.now, first, last, doubt)
    ]
    parent = db.set_goal(Goal("cross", success_criteria=["ashore"], deadline=start))
    db.complete_goal(db.set_goal(Goal("buy a ticket", parent)), [seen])
    assert rows(db, "select state, parent_id, overdue, criteria, evidence from goals order by id") == [
        ("active", None, True, [{"description": "ashore", "met": False}], []),
        ("completed", parent, False, [], [seen]),
    ]


def test_the_lineage_view_crosses_scopes_only_for_all_scopes(open_local):
    db = open_local(scope="bo")
    said = db.scope("ana").observe("The ferry is late.")
    heard, gone = db.observe("So Ana says.", derived_from=[said]), db.observe("Hm.")
    fact = db.learn("ferry", "runs", "late", source_episodes=[heard, gone])
    belief = db.assert_belief(Belief("Late again", evidence=[heard, gone]))
    db.unlearn(UnlearnTarget.episode(gone), "asked")
    statement = (
        f"select id, kind, source_id, source_scope from lineage where id in {heard, fact, belief} order by id"
    )
    own = [(fact, "fact", heard, "bo"), (belief, "belief", heard, "bo")]
    assert rows(db, statement) == [(heard, "episode", said, None), *own]
    assert rows(db, statement, all_scopes=True) == [(heard, "episode", said, "ana"), *own]


def test_no_view_shows_another_scope_the_future_or_what_is_unlearned(open_local):
    db = open_local(scope="ana")
    filled(db, "pepper"), filled(db.scope("bo"), "saffron")
    dawn = db.at(db.checkpoint("dawn"))
    filled(db, "cumin")

    def showing(word, handle, **options):
        return {view for view in VIEWS if word in repr(rows(handle, f"from {view}", **options))}

    with_text = {"events", "episodes", "facts", *OF_STATE}
    assert showing("saffron", dawn, all_scopes=True) == showing("cumin", db) == with_text
    assert showing("saffron", db) == showing("cumin", dawn, all_scopes=True) == set()
    db.scope("bo").unlearn(UnlearnTarget.source("saffron"), "asked")
    assert showing("saffron", dawn, all_scopes=True) == showing("saffron", db, all_scopes=True) == set()
