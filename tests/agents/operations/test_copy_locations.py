"""A purge erases the location of each fork and export that names its target."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from mnemolog import UnlearnTarget
from mnemolog.projections.locations import names_target

NAMED = "access-request-Ana-Ruiz.jsonl"


def logged(root):
    return str(
        [pq.read_table(path).select(["text", "payload"]).to_pylist() for path in root.rglob("*.parquet")]
    )


def locations(certificate):
    return [Path(copy["location"]).name for copy in certificate.document["copies"]]


@pytest.mark.parametrize("old", [False, True], ids=["new", "format-1"])
def test_the_name_goes_and_the_copy_stays_on_the_certificate(open_local, tmp_path, old):
    if old:
        shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", tmp_path / "store")
    db = open_local(encoder=None if old else "lexical")
    db.observe("Ana Ruiz called.")
    db.export_jsonl(tmp_path / NAMED)
    db.fork(tmp_path / "nightly")
    audit_id = db.unlearn(UnlearnTarget.concept("Ana Ruiz"), "request 17").audit_id
    db.fork(tmp_path / "without_AnaRuiz")
    earlier = db.audit(audit_id)
    assert locations(earlier) == [NAMED, "nightly", "without_AnaRuiz"]
    assert "Ruiz" not in logged(tmp_path / "without_AnaRuiz")

    db.purge(audit_id)
    certificate = db.audit(audit_id)
    assert "Ruiz" not in logged(tmp_path / "store") + certificate.to_html()
    assert locations(certificate) == ["(erased)", "nightly", "(erased)"]
    assert [copy["may_hold_content"] for copy in certificate.document["copies"]] == [True, True, False]
    assert (db.verify().problems, db.check_audit(earlier).problems) == ([], [])
    assert db.repartition(tmp_path / "later", 3).events

    nightly = open_local("nightly", encoder=None)
    nightly.apply_erasures(tmp_path / "store")
    assert "Ruiz" not in logged(tmp_path / "nightly")
    assert nightly.verify().ok


def test_a_restore_keeps_the_location(open_local, tmp_path):
    db = open_local()
    episode = db.observe("Ana Ruiz called.")
    db.export_jsonl(tmp_path / NAMED)
    db.restore_within_window(db.unlearn(UnlearnTarget.concept("Ana Ruiz"), "a mistake").audit_id)
    audit_id = db.unlearn(UnlearnTarget.episode(episode), "noise").audit_id
    db.purge(audit_id)
    assert locations(db.audit(audit_id)) == [NAMED]


def test_a_scopes_name_goes_too(open_local, tmp_path):
    db = open_local(scope="customer/zygomyx")
    db.observe("Hello.")
    db.export_jsonl(tmp_path / "customer-zygomyx.jsonl")
    db.purge(db.unlearn(UnlearnTarget.scope(), "closed").audit_id)
    assert "zygomyx" not in logged(tmp_path / "store")


@pytest.mark.parametrize(
    ("location", "kind", "value", "named"),
    [
        ("/x/jose_nunez.jsonl", "concept", "José Núñez", True),
        ("s3://b/Jos%C3%A9%20N%C3%BA%C3%B1ez", "concept", "José Núñez", True),
        ("/x/RUIZ2025.jsonl", "concept", "Ana Ruiz", True),
        ("/x/dsaranaruiz", "concept", "Ana Ruiz", True),
        ("/x/请求王伟导出.jsonl", "concept", "王伟", True),
        ("/x/ana-ruiz", "pattern", {"text": r"\bAna\s+Ruiz\b"}, True),
        ("/x/ticket_4711.jsonl", "source", "ticket-4711", True),
        ("/x/ticket_4712.jsonl", "source", "ticket-4711", False),
        ("/analytics/banana.jsonl", "concept", "Ana", False),
        ("/x/10001", "episode", 10001, False),
        ("/x/y", "concept", "?!", False),
    ],
)
def test_which_locations_name_a_target(location, kind, value, named):
    assert names_target(location, kind, value) is named
