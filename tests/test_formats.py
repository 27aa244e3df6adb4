"""A store of each format version opens whole. `fixtures/write_store.py` shows what is in them."""

import shutil
from pathlib import Path

import pytest

from mnemolog import GoalState
from mnemolog.eventlog.store import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def db(request, tmp_path, open_local):
    shutil.copytree(Path(__file__).parent / "fixtures" / f"format-{request.param}", tmp_path / "store")
    return open_local(scope="ana", encoder=None)


def test_it_verifies_and_replays(db):
    assert (db.verify().problems, db.scopes()) == ([], ["ana", "lena", "tom"])
    assert db.replay().state_digest == db.state_digest()
    assert (db.stats().episodes, db.stats().pending) == (9, 0)


def test_its_episodes_and_facts_are_there(db):
    old, new = db.between("2025-03-01", "2025-04-01")
    assert (old.provenance.metadata, old.superseded_by, new.text) == ({"pier": 4}, new.id, "渡轮十点出发")
    assert db.observe(old.text, idempotency_key="ferry") == old.id
    assert db.recall("a bird").matches[0].text == "A gull lands on the rail."
    assert db.recall("when do the crew meet?").matches[0].team == "crew"
    assert [fact.object for fact in db.query_knowledge("Ines", "2021-01-01")] == ["Porto"]
    assert {(m.atom.object, m.atom.evidence_count) for m in db.what_about("Ines")} == {
        ("Quito", 1),
        ("tea", 5),
    }


def test_its_beliefs_goals_procedures_and_context_are_there(db):
    held = {belief.claim: round(belief.confidence, 2) for belief in db.what_do_i_believe()}
    assert held == {"Ines likes tea": 0.97, "Otto is reliable": 0.89}
    assert db.goal_tree(db.active_goals()[0].id).children[0].goal.state == GoalState.Paused
    assert db.procedure_stats(db.recall_procedure("brew")[0].id).successes == 1
    assert (db.session_context("s2"), len(db.self_vector_history())) == ({"deck": 2}, 1)


def test_its_notes_and_media_are_there(db):
    pytest.importorskip("av", reason="needs the multimodal extra")
    lena = db.scope("lena")
    leak, fix, drip = lena.between("2025-01-01", "2026-01-01")
    assert (leak.importance, set(leak.tags)) == (0.8, {"house", "urgent"})
    assert (leak.provenance.metadata, lena.get_schema().version) == ({"room": "kitchen", "floor": 1}, 2)
    assert ([link.relation for link in lena.links(fix.id)], len(lena.outcomes([fix.id]))) == (["solves"], 1)
    assert lena.get_media(drip.id, "audio").duration_ms == 250
    assert lena.extract_modality_signature(drip.id, "audio") is not None


def test_its_unlearns_hold(db):
    purged, hidden = db.unlearn_history()
    assert (purged.status, hidden.status, db.scope("tom").stats().episodes) == ("purged", "hidden", 0)
    assert db.restore_within_window(hidden.audit_id).episodes_restored == 1


@pytest.mark.parametrize("db", range(2, FORMAT_VERSION + 1), indirect=True)
def test_its_readings_and_verdicts_are_there(db):
    facts = db.scope("tom").team("choir").query_knowledge("user", predicate="choir_time", history=True)
    assert [(fact.object, fact.t_valid_end is None) for fact in facts] == [
        ("Thursdays", True),
        ("Tuesdays", False),
    ]
