"""A privacy request over HTTP, from start to finish."""

import json

import pytest


@pytest.fixture
def scopes(server):
    made = {name: server.memory.scope(name) for name in ("acme/ana", "acme/bo", "other")}
    for name, scope in made.items():
        scope.observe_many([f"Marta Kowalska called {name}", "The kettle broke"])
    return made


def counts(scopes):
    return [scope.count_episodes() for scope in scopes.values()]


def test_a_tenant_finds_exports_erases_and_restores_within_its_scopes(server, scopes):
    officer = server.caller("privacy", "acme/*")
    found = officer.privacy_find(person="Marta Kowalska")
    ids = {one["scope"]: one["id"] for one in found["certain"]}
    assert sorted(ids) == ["acme/ana", "acme/bo"]
    exported = officer.privacy_export(found=found)
    assert ["called acme/bo" in exported["html"], "called other" in exported["html"]] == [True, False]

    late = scopes["acme/bo"].observe("Marta Kowalska called again")
    erased = officer.privacy_erase(found=found, exclude=[ids["acme/bo"]], reason="request 17")
    assert ([one["id"] for one in erased["arrived"]], counts(scopes)) == ([late], [1, 3, 2])

    audit = erased["unlearn"]["audit_id"]
    successor, outsider = server.caller("privacy", "acme/*"), server.caller("privacy", "other")
    assert [one["reason"] for one in successor.unlearns()["items"]] == ["request 17"]
    assert outsider.unlearns()["total"] == 0
    outsider.refused(404, "restore_within_window", audit_id=audit)
    successor.restore_within_window(audit_id=audit)
    assert counts(scopes) == [2, 3, 2]


def test_the_receipt_opens_the_certificate_of_the_purge(server, scopes, tmp_path):
    officer, operator = server.caller("privacy", "acme/*"), server.caller("privacy", "*")
    made = officer.privacy_erase(found=officer.privacy_find(person="Marta Kowalska"), reason="asked")[
        "unlearn"
    ]
    audit = made["audit_id"]
    assert officer.unlearn_report(audit_id=audit)["receipt"] is None
    assert not operator.audit(audit_id=audit)["content_gone"]
    officer.purge(audit_id=audit)

    (receipt := tmp_path / "receipt.json").write_text(json.dumps(made["receipt"]))
    (certificate := tmp_path / "proof.json").write_text(
        json.dumps(operator.audit(audit_id=audit)["document"])
    )
    checked = server.memory.check_audit(certificate, receipt=receipt)
    assert (checked.problems, checked.content_gone, checked.receipt) == ([], True, True)


def test_a_request_is_not_shown_to_a_key_for_the_scope_that_it_was_made_from(server, scopes):
    operator = server.caller("privacy", "*")
    operator.privacy_erase(found=operator.privacy_find(person="Marta Kowalska"), reason="Marta asked")
    operator.unlearn(scope="default", scopes=["other"], target={"concept": "kettle"}, reason="Marta asked")
    narrow = server.caller("privacy", "default")
    seen = json.dumps([narrow.unlearn_history(), narrow.unlearns()])
    assert ["Marta" in seen, "kettle" in seen] == [False, False]


def test_the_operator_restores_any_unlearn_by_its_id(server, scopes):
    made = server.caller("write", "acme/ana").unlearn(target={"scope": True}, reason="closed")
    operator = server.caller("privacy", "*")
    operator.restore_within_window(audit_id=made["audit_id"])
    assert counts(scopes) == [2, 2, 2]
    assert operator.scopes()["items"] == list(scopes)
    assert operator.privacy_trail()["items"][0]["principal"] == f"key {operator.whoami()['key']['id']}"


def test_a_hold_refuses_a_tenants_purge_without_giving_its_reason(server, scopes):
    operator, officer = server.caller("privacy", "*"), server.caller("privacy", "acme/*")
    hold = operator.privacy_hold(target={"concept": "Marta Kowalska"}, reason="case 4")
    officer.refused(403, "privacy_hold", target={"source": "mail"}, reason="case 5")
    erased = officer.privacy_erase(found=officer.privacy_find(person="Marta Kowalska"), reason="asked")
    audit = erased["unlearn"]["audit_id"]
    assert officer.refused(409, "purge", audit_id=audit) == f"legal hold {hold['id']} refuses the purge"
    assert "case 4" in operator.refused(409, "purge", audit_id=audit)
    assert officer.privacy_rules()["total"] == 0
    officer.refused(404, "privacy_release", rule_id=hold["id"])

    operator.privacy_release(rule_id=hold["id"])
    officer.purge(audit_id=audit)
    assert operator.audit(audit_id=audit)["content_gone"]


def test_a_block_refuses_a_write_and_retention_expires_one(server, scopes, clock):
    admin = server.caller("admin", "*")
    admin.privacy_block(names=["Marta Kowalska"], reason="asked", scopes=["acme/ana"])
    response = admin.post("observe", scope="acme/ana", text="Marta Kowalska is back")
    assert (response.status_code, response.json()["error"]["type"]) == (409, "blocked")
    assert admin.privacy_retain(max_age="1d", reason="policy", scopes=["other"])["max_age_seconds"] == 86_400
    clock.now = clock.now.replace(year=clock.now.year + 1)
    admin.privacy_apply_retention()
    assert counts(scopes) == [2, 2, 0]
