"""From a request to an outsider's check, after the store was lost."""

import json
import shutil
from pathlib import Path

from mnemolog.operations.proof import verifier


def test_a_lost_stores_backup_is_cleaned_and_proved(observe, on_store, cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    observe("Marta Kowalska lives in Oslo.")
    assert cli("backup", store, "backup").code == 0
    assert cli("privacy", "find", store, "Marta Kowalska", "--out", "review.json").code == 0
    erase = "privacy", "erase", store, "review.json", "--reason", "request 17", "--json"
    erased = cli(*erase, "--receipt", "receipt.json").json
    assert erased["receipt"] is None
    assert json.loads(Path("receipt.json").read_text())["value"] == "Marta Kowalska"
    written = on_store("erasures", "--out", "ledger.json", "--key", "audit.key", "--new-key")
    assert written.out.startswith("Wrote the signed ledger of 1 unlearn")
    shutil.rmtree(store)

    apply = "apply-erasures", "backup", "--from", "ledger.json", "--yes"
    assert "public key" in cli(*apply).error(2)
    [own] = cli(*apply, "--public-key", "audit.key.pub", "--json").json["audit_ids"]
    assert (
        cli("audit", "backup", own, "--out", "c.json", "--bundle", "b.jsonl", "--key", "audit.key").code == 0
    )
    trusted = "--public-key", "audit.key.pub", "--receipt", "receipt.json"
    checked = cli("audit", "backup", "--check", "c.json", *trusted, "--json").json
    assert (checked["ok"], checked["receipt"], checked["content_gone"]) == (True, True, True)
    assert cli("verifier").out == Path(verifier.__file__).read_text()
    assert verifier.main(["b.jsonl", *trusted]) == 0


def test_nothing_is_unlearned_if_the_receipt_cannot_be_saved(observe, on_store, stored_texts, tmp_path):
    unlearn = "unlearn", "--episode", observe("A remark"), "--reason", "r", "--receipt"
    (taken := tmp_path / "taken.json").write_text("another's")
    assert "never overwritten" in on_store(*unlearn, taken).error(2)
    assert on_store(*unlearn, taken / "receipt.json").code != 0
    assert (stored_texts(), taken.read_text()) == (["A remark"], "another's")
