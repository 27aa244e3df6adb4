import json


def test_verify_takes_an_anchor(observe, on_store, store):
    observe("one")
    observe("two")
    anchor = on_store("verify", "--json").json["anchor"]
    assert f"Anchor: {anchor}\n" in on_store("verify", "--anchor", anchor).out
    max(store.glob("log/p*/*.parquet")).unlink()
    run = on_store("verify", "--anchor", anchor)
    assert (run.code, "is cut off" in run.out) == (1, True)
    assert "not an anchor" in on_store("verify", "--anchor", "x").error(2)


def test_audit_writes_and_checks_a_certificate(observe, on_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audit_id = on_store("unlearn", "--episode", observe("secret"), "--reason", "r", "--json").json["audit_id"]
    assert "not erased" in on_store("audit", audit_id).err
    assert (tmp_path / f"certificate-{audit_id}.html").exists()
    on_store("purge", audit_id, "--yes")
    signing = "--out", "c.json", "--key", "key", "--new-key", "--json"
    assert "no unlearn" in on_store("audit", 1, *signing).error(3)
    document = on_store("audit", audit_id, *signing).json
    assert json.loads((tmp_path / "c.json").read_text()) == document
    checking = "audit", "--check", "c.json", "--public-key", "key.pub"
    assert on_store(*checking, "--json").json == {
        "receipt": False,
        "ok": True,
        "problems": [],
        "signed": True,
        "content_gone": True,
        "warnings": [],
    }
    (tmp_path / "c.json").write_text(json.dumps({**document, "reason": "other"}))
    assert "c.json fails" in on_store(*checking).error(1)
    for wrong in [], [audit_id, "--check", "c.json"], [audit_id, "--new-key"]:
        assert "--key" in on_store("audit", *wrong).error(2)


def test_audit_says_that_nothing_matched(observe, on_store, tmp_path):
    observe("Ana Ruiz lives in Oslo.")
    audit_id = json.loads(on_store("unlearn", "--concept", "Ana Riuz", "--reason", "r", "--json").out)[
        "audit_id"
    ]
    assert "nothing matched" in on_store("purge", audit_id, "--yes").err
    assert "nothing matched" in on_store("audit", audit_id, "--out", tmp_path / "c.json").err
    checked = on_store("audit", "--check", tmp_path / "c.json")
    assert (checked.code, "nothing matched" in checked.err, "not erased" in checked.out) == (0, True, True)
