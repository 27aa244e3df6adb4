"""Readings and verdicts in SQL, in copies, and under `apply_erasures`."""

import pytest
from mock_llm import mock_llm

from mnemolog import UnlearnTarget

FACTS = {
    "Oslo and Acme for me": [("lives_in", "Oslo", "asserted"), ("works_at", "Acme", "asserted")],
    "Left Acme": [("works_at", "Acme", "ended")],
}


@pytest.fixture
def opening(open_local):
    def answer(case):
        names = ("predicate", "object", "status")
        facts = [dict(zip(names, one, strict=True), subject="I") for one in FACTS.get(case["text"], ())]
        return {"facts": facts, "concepts": [], "beliefs": []}

    with mock_llm(answer) as (llm, _):
        yield lambda name="store", **options: open_local(name, extractor="llm", llm=llm, **options)


def held(db):
    db.stats()
    assert db.flush() == []
    return sorted(fact.object for fact in db.query_knowledge("user") if not fact.negated)


def test_sql_gives_the_episode_and_leaves_retired_findings_out(opening):
    db = opening()
    _, said = db.observe_many(["Hello", "Oslo and Acme for me"])
    db.learn("Bo", "is", "tall")
    for _ in range(2):
        db.flush()
        rows = db.sql("select object, source_episodes from facts order by object").to_pylist()
        assert [tuple(row.values()) for row in rows] == [("Acme", [said]), ("Oslo", [said]), ("tall", [])]
        db.reread()
    db.flush()


@pytest.mark.parametrize("form", ["fork", "export", "repartition"])
def test_a_copy_has_the_readings_and_verdicts(opening, open_local, tmp_path, form):
    db = opening(partitions=2)
    db.scope("other").observe_many(list(FACTS))
    hello, *_ = db.observe_many(["Hello", *FACTS])
    db.flush()
    db.unlearn(UnlearnTarget.episode(hello), "asked")
    db.flush()
    db.reread()
    assert held(db) == ["Oslo"]
    assert db.sql("select id from events where kind = 'judged' and not hidden").num_rows
    if form == "export":
        db.export_jsonl(tmp_path / "export.jsonl")
        with open_local("copy") as copy:
            copy.import_jsonl(tmp_path / "export.jsonl")
    elif form == "fork":
        db.fork(tmp_path / "copy")
    else:
        db.repartition(tmp_path / "copy", 1)
    copy = opening("copy", background=False)
    assert (copy.state_digest(), copy.stats().pending) == (db.state_digest(), 0)
    assert (held(copy), copy.verify().problems) == (["Oslo"], [])


@pytest.mark.parametrize("purged", [False, True])
@pytest.mark.parametrize("copy_reads", ["later", "for itself", "again", "never"])
def test_an_unlearned_fact_stays_gone_in_a_copy(opening, tmp_path, purged, copy_reads):
    shares_reading = copy_reads in ("again", "never")
    with opening(background=shares_reading) as db:
        hello, _ = db.observe_many(["Hello", "Oslo and Acme for me"])
        db.flush()
        db.fork(tmp_path / "fork")
    db = opening()
    assert held(db) == ["Acme", "Oslo"]
    [oslo] = db.query_knowledge("user", predicate="lives_in")
    audit_id = db.unlearn(UnlearnTarget.fact(oslo.id), "asked").audit_id
    if purged:
        db.purge(audit_id)

    with opening("fork", background=copy_reads != "later") as fork:
        if copy_reads == "again":
            fork.reread()
        assert held(fork) == ([] if copy_reads == "later" else ["Acme", "Oslo"])
        assert len(fork.apply_erasures(tmp_path / "store").audit_ids) == 1
    fork = opening("fork")
    assert held(fork) == ["Acme"]
    fork.unlearn(UnlearnTarget.episode(hello), "so that it is read again")
    assert held(fork) == ["Acme"]
    assert fork.sql("select id from events where kind = 'learned' and payload like '%Oslo%'").num_rows == 0
    assert (fork.apply_erasures(tmp_path / "store").audit_ids, fork.verify().problems) == ([], [])
