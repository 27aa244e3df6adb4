"""Holds, retention and blocks from a shell."""

import pytest


@pytest.fixture
def privacy(cli, store):
    return lambda command, *rest: cli("privacy", command, store, "--encoder", "lexical", *rest)


def test_a_hold_refuses_a_purge_until_its_release(privacy, on_store, observe, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_PRINCIPAL", "counsel")
    observe("The memo.", "--source", "legal", "--scope", "ana")
    assert "nothing matches" in privacy("hold", "--source", "lgeal", "--reason", "a typo").err
    assert "--scope or --all-scopes" in privacy("hold", "--everything", "--reason", "which?").error(2)
    hold = privacy("hold", "--source", "legal", "--reason", "case 4", "--json").json["id"]
    request = "--scope", "ana", "--everything", "--reason", "request", "--set", "tombstone_retention=0s"
    line = on_store("unlearn", *request, "--purge", "--yes").error(2)
    assert f"legal hold {hold} ('case 4')" in line
    assert "it is unlearned" in line
    assert f"stays under legal hold {hold}" in on_store("purge", "--due", "--yes").out
    assert "source legal" in privacy("rules").out
    assert privacy("release", hold, "--set", "principal=judge").out == f"Released hold {hold}.\n"
    assert len(on_store("purge", "--due", "--yes", "--json").json["purged"]) == 1
    assert [(one["action"], one["principal"]) for one in privacy("trail", "--json").json["trail"]][1:] == [
        ("hold", "counsel"),
        ("unlearn", "counsel"),
        ("release", "judge"),
        ("purge", "counsel"),
    ]


def test_a_retention_rule_is_planned_made_and_applied(privacy, observe, stored_texts):
    observe("old", "--at", "2015-01-01")
    observe("new")
    assert "1 item would go" in privacy("retain", "90d", "--own-time", "--dry-run").out
    assert "needs a unit" in privacy("retain", "90", "--reason", "policy").error(2)
    rule = "retain", "90d", "--own-time", "--reason", "policy", "--purge"
    assert "--yes" in privacy(*rule).error(2)
    assert privacy(*rule, "--yes").code == 0
    assert "90d, own time, purge" in privacy("rules").out
    assert "no --scope" in privacy("apply-retention", "--scope", "ana").error(2)
    assert "would unlearn 1 item" in privacy("apply-retention", "--dry-run").out
    assert "is purged" in privacy("apply-retention").out
    assert stored_texts() == ["new"]


def test_blocks_refuse_and_flag(privacy, on_store, observe, tmp_path):
    observe("Marta Kowalska rang.")
    privacy("find", "Marta Kowalska", "--out", review := tmp_path / "review.json")
    assert privacy("erase", review, "--reason", "request 17", "--block", "refuse").code == 0
    assert "block" in on_store("observe", "Kowalska, Marta").error(2)
    privacy("block", "Tuśka", "--flag", "--reason", "request 17")
    observe("Tuska rang.")
    assert "Tuska rang." in privacy("flagged").out
    assert privacy("flagged", "--scope", "other", "--json").json == {"flagged": []}
