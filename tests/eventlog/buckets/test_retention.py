"""What `doctor` and a certificate say that a bucket may keep after a purge."""

import json

import pytest

from mnemolog import UnlearnTarget
from mnemolog.cli import main
from mnemolog.eventlog.storage import LocalStorage


def purged(db):
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe("Ana owes rent")), "asked").audit_id
    db.purge(audit_id)
    return audit_id


@pytest.fixture(params=["s3", "gs", "az"])
def place(request, tmp_path, monkeypatch):
    """A store's location, with its kind and what must be said of it. Its options are in the environment."""
    if request.param == "s3":
        return request.getfixturevalue("bucket"), "s3", "S3 has no soft delete"
    if request.param == "az":
        url = request.getfixturevalue("container")
        for name, value in request.getfixturevalue("azurite").options.items():
            monkeypatch.setenv(f"AZURE_STORAGE_{name.upper()}", value)
        return url, "az", "if the account has soft delete on"
    # No emulator of GCS is at hand, so a folder gives a bucket's address as its own.
    monkeypatch.setattr(LocalStorage, "location", "gs://bucket/store")
    return str(tmp_path / "store"), "gs", "for 7 days by default"


def test_doctor_says_what_the_bucket_may_keep(place, open_at, capsys):
    location, _, sentence = place
    open_at(location).close()
    assert main(["doctor", location, "--json"]) == 0
    assert sentence in json.loads(capsys.readouterr().out)["store"]["after_purge"]
    assert main(["doctor", location]) == 0
    assert sentence in " ".join(capsys.readouterr().out.split())


def test_a_certificate_says_what_the_bucket_may_keep(place, open_at, tmp_path, capsys):
    location, kind, sentence = place
    db = open_at(location)
    audit_id = purged(db)
    certificate = db.audit(audit_id)
    assert certificate.document["bucket"] == kind
    assert sentence in certificate.document["not_reached"][0]
    assert sentence in certificate.to_html().partition("<h2>")[0]
    assert db.check_audit(certificate).ok
    path = str(tmp_path / "c.json")
    for arguments in [str(audit_id), "--out", path], ["--check", path]:
        assert main(["audit", location, *arguments, "--encoder", "lexical"]) == 0
        assert sentence in " ".join(capsys.readouterr().out.split())


def test_a_folder_gets_no_word_about_buckets(open_at, tmp_path, capsys):
    db = open_at(tmp_path / "store")
    document = db.audit(purged(db)).document
    assert document["bucket"] is None
    assert "soft delete" not in json.dumps(document)
    assert main(["doctor", str(tmp_path / "store"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["store"]["after_purge"] is None


def test_the_warning_cannot_be_edited_but_an_older_certificate_needs_none(open_at, bucket, tmp_path):
    db = open_at(bucket)
    document = db.audit(purged(db)).document

    def problems(edited):
        (tmp_path / "c.json").write_text(json.dumps(edited))
        return db.check_audit(tmp_path / "c.json").problems

    without = {**document, "not_reached": document["not_reached"][1:]}
    for edited in without, *({**document, "bucket": kind} for kind in ("gs", None, "ftp", [])):
        assert problems(edited) == ["the certificate's 'not_reached' is not what the store records"]
    del without["bucket"]
    assert problems(without) == []
