"""The ledger alone cleans a copy, which can then be certified."""

import json
import shutil

import pytest
from answers import objects

from mnemolog import (
    BlockedError,
    Certificate,
    HeldError,
    InvalidInputError,
    UnlearnTarget,
    backup,
    create_audit_key,
)
from mnemolog.operations.proof import verifier

MARTA = UnlearnTarget.concept("Marta")


def texts(db):
    return [row["text"] for row in db.sql("select text from episodes order by text").to_pylist()]


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "erasures.json"


@pytest.fixture
def original(open_local, tmp_path):
    """It has been backed up."""
    db = open_local(partitions=2)
    db.observe_many(["Marta lives in Oslo.", "Otto lives in Rome."])
    db.flush()
    backup(tmp_path / "store", tmp_path / "backup")
    return db


def test_a_restored_backup_is_cleaned_and_certified(original, open_local, tmp_path, ledger):
    public = create_audit_key(key := tmp_path / "audit.key")
    original.observe("Marta wrote after the backup.")
    request = original.unlearn(MARTA, "request 17", "legal")
    original.purge(request.audit_id)
    original.close()
    with open_local(enable_signed_audit=True, audit_key=key) as db:
        certificate, written = db.audit(request.audit_id), db.privacy.export_erasures(ledger)
    shutil.rmtree(tmp_path / "store")

    db = open_local("backup", enable_signed_audit=True, audit_key=key)
    db.observe("Cy took the id of what Marta wrote.")
    assert not db.check_audit(certificate, public).ok
    assert [one.audit_id for one in db.admin.plan_erasures(ledger, public_key=public)] == [request.audit_id]
    [own] = db.apply_erasures(ledger, public_key=public).audit_ids
    assert texts(db) == ["Cy took the id of what Marta wrote.", "Otto lives in Rome."]
    assert objects(db.query_knowledge("Marta")) == []

    checked = db.check_audit(certificate, public, receipt=request.receipt)
    assert (checked.ok, checked.content_gone, checked.receipt) == (True, True, True)
    assert "is a copy" in checked.warnings[0]
    issued = db.audit(own, bundle=tmp_path / "bundle.jsonl")
    assert issued.document["applies"]["ledger_sha256"] == written.sha256
    assert db.check_audit(issued, public, receipt=request.receipt).receipt
    with (tmp_path / "bundle.jsonl").open("rb") as lines:
        verifier.check(lines, public.read_bytes(), None, request.receipt.to_json().encode())

    position = db.position()
    assert (db.apply_erasures(ledger, public_key=public).audit_ids, db.position()) == ([], position)


def test_a_changed_certificate_fails_on_a_cleaned_copy(original, open_local, ledger):
    original.purge(audit_id := original.unlearn(MARTA, "request 17").audit_id)
    original.privacy.export_erasures(ledger)
    db, document = open_local("backup"), original.audit(audit_id).document
    db.apply_erasures(ledger)
    assert db.check_audit(Certificate(document)).ok
    for change in ({"reason": "request 18"}, {"event_ids": []}, {"commitment": "0" * 64}, {"counts": {}}):
        assert not db.check_audit(Certificate({**document, **change})).ok


def test_a_forks_fork_loses_what_it_derived_and_keeps_what_was_restored(
    original, open_local, tmp_path, ledger
):
    original.fork(tmp_path / "fork")
    fork = open_local("fork")
    summary = fork.observe("A summary", derived_from=[fork.recall("Marta").matches[0].episode_id])
    fork.fork(tmp_path / "second")
    second = open_local("second")
    second.scope("team").observe("A summary of the summary", derived_from=[summary])
    original.restore_within_window(original.unlearn(UnlearnTarget.concept("Otto"), "a mistake").audit_id)
    original.unlearn(MARTA, "request 17")
    assert original.privacy.export_erasures(ledger).unlearns == 1
    second.apply_erasures(ledger)
    assert (texts(second), texts(second.scope("team"))) == (["Otto lives in Rome."], [])
    assert second.verify().problems == []


def test_a_cleaned_copys_own_ledger_cleans_an_older_copy(original, open_local, tmp_path, ledger):
    backup(tmp_path / "backup", tmp_path / "restored")
    request = original.unlearn(MARTA, "request 17")
    original.privacy.export_erasures(ledger)
    restored = open_local("restored")
    restored.apply_erasures(ledger)
    restored.privacy.export_erasures(ledger)
    older = open_local("backup")
    [own] = older.apply_erasures(ledger).audit_ids
    assert texts(older) == ["Otto lives in Rome."]
    assert older.check_audit(older.audit(own), receipt=request.receipt).receipt


def test_a_changed_ledger_is_refused_and_nothing_is_lost(original, open_local, tmp_path, ledger):
    original.unlearn(MARTA, "request 17")
    original.privacy.export_erasures(ledger)
    db, whole = open_local("backup"), ledger.read_text()
    document, before = json.loads(whole), db.position()
    for text, cause in (
        (whole[:-30], "not a whole erasure ledger"),
        ("[]", "not a whole erasure ledger"),
        (json.dumps({**document, "unlearns": []}), "was changed"),
    ):
        ledger.write_text(text)
        with pytest.raises(InvalidInputError, match=cause):
            db.apply_erasures(ledger)
    ledger.write_text(
        json.dumps(document, indent=2), encoding="utf-8-sig", newline="\r\n"
    )  # as an editor would
    with pytest.raises(InvalidInputError, match="not signed"):
        db.apply_erasures(ledger, public_key=create_audit_key(tmp_path / "key"))
    with pytest.raises(InvalidInputError, match="not a copy of"):
        open_local("unrelated").apply_erasures(ledger)
    assert db.position() == before
    assert db.apply_erasures(ledger).audit_ids


def test_a_signed_ledger_needs_its_key_and_replaces_no_other_file(open_local, tmp_path, ledger):
    create_audit_key(key := tmp_path / "audit.key")
    db = open_local(enable_signed_audit=True, audit_key=key)
    assert db.privacy.export_erasures(ledger).signed
    with pytest.raises(InvalidInputError, match="give the public key"):
        db.apply_erasures(ledger)
    with pytest.raises(InvalidInputError, match="another key"):
        db.apply_erasures(ledger, public_key=create_audit_key(tmp_path / "other.key"))
    with pytest.raises(InvalidInputError, match="no earlier ledger"):
        db.privacy.export_erasures(key)


def test_a_backups_ledger_does_not_replace_one_that_knows_more(original, open_local, ledger):
    original.unlearn(MARTA, "request 17")
    original.privacy.export_erasures(ledger)
    whole, db = ledger.read_bytes(), open_local("backup")
    with pytest.raises(InvalidInputError, match="apply it first"):
        db.privacy.export_erasures(ledger)
    assert ledger.read_bytes() == whole
    db.apply_erasures(ledger)
    assert db.privacy.export_erasures(ledger).unlearns == 1


@pytest.mark.parametrize("from_ledger", [True, False])
@pytest.mark.parametrize("backed_up", ["before the hold", "after the unlearn", "after both"])
def test_what_is_held_is_hidden_and_the_rest_is_purged(
    original, open_local, tmp_path, ledger, from_ledger, backed_up
):
    request = original.unlearn(MARTA, "request 17")
    if backed_up == "after the unlearn":
        backup(tmp_path / "store", tmp_path / "backup")
    original.privacy.hold(UnlearnTarget.concept("Oslo"), "case 4")
    if backed_up == "after both":
        backup(tmp_path / "store", tmp_path / "backup")
    original.unlearn(UnlearnTarget.concept("Otto"), "request 18")
    original.privacy.export_erasures(ledger)
    db, source = open_local("backup"), ledger if from_ledger else tmp_path / "store"
    positions = []
    for _ in range(2):
        with pytest.raises(HeldError, match="legal hold") as refusal:
            db.apply_erasures(source)
        positions.append(db.position())
    [hold] = db.privacy.rules()
    assert (refusal.value.holds, positions[0], texts(db)) == ([hold.id], positions[1], [])
    assert [one.status for one in db.admin.unlearns()] == ["hidden", "purged"]
    assert not db.check_audit(original.audit(request.audit_id)).content_gone

    db.privacy.release(hold.id)
    assert len(db.apply_erasures(source).audit_ids) == 1
    assert [one.status for one in db.admin.unlearns()] == ["purged", "purged"]


@pytest.mark.parametrize("from_ledger", [True, False])
def test_blocks_that_are_newer_than_a_copy_are_placed_there_once(
    original, open_local, tmp_path, ledger, from_ledger
):
    original.privacy.block(["Ida Berg"], "request 16")
    backup(tmp_path / "store", tmp_path / "backup")
    original.privacy.erase(original.privacy.find("Marta"), "request 17", block="refuse")
    original.privacy.block(["+48 601 234 567"], "request 18", action="flag", scopes=["shop"])
    original.privacy.release(original.privacy.block(["Otto"], "a mistake").id)
    kept = original.privacy.retain("90d", "policy 3")
    original.privacy.export_erasures(ledger)
    assert not any(word in ledger.read_text().lower() for word in ("marta", "berg", "601234567", "request 1"))

    db, source = open_local("backup"), ledger if from_ledger else tmp_path / "store"
    report = db.apply_erasures(source)
    assert (len(report.block_ids), report.rules_not_carried) == (2, [kept.id])
    with pytest.raises(BlockedError, match=f"block {report.block_ids[0]}"):
        db.observe("Marta is back.")
    for scope in ("shop", "home"):
        db.scope(scope).observe("Otto rang 601 234 567.")
    assert [one.scope for one in db.privacy.flagged()] == ["shop"]
    db.privacy.release(report.block_ids[0])
    assert (db.apply_erasures(source).block_ids, len(db.privacy.rules())) == ([], 2)


def test_a_backups_ledger_does_not_replace_one_with_a_block_that_it_lacks(original, open_local, ledger):
    block, db = original.privacy.block(["Marta"], "request 17"), open_local("backup")
    original.privacy.export_erasures(ledger)
    db.privacy.block(["Otto"], "under the same id")
    with pytest.raises(InvalidInputError, match=f"has block {block.id}"):
        db.privacy.export_erasures(ledger)
    assert len(db.apply_erasures(ledger).block_ids) == 1
    db.privacy.export_erasures(ledger)
    assert len(original.apply_erasures(ledger).block_ids) == 1  # Otto's, since it has Marta's
