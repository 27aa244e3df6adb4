"""Certificates for an unlearn that matched nothing, or that is dated before its data."""

import pytest

from mnemolog import Certificate, UnlearnTarget


def certified(db, name):
    audit_id = db.unlearn(UnlearnTarget.concept(name), "asked").audit_id
    db.purge(audit_id)
    return db.audit(audit_id)


def test_a_mistyped_name(open_local):
    db = open_local()
    db.observe("Ana Ruiz lives in Oslo.")
    wrong, right = certified(db, "Ana Riuz"), certified(db, "Ana Ruiz")
    assert ("Nothing matched" in wrong.to_html(), "Erased." in wrong.to_html()) == (True, False)
    checked = db.check_audit(wrong)
    assert (wrong.document["nothing_matched"], wrong.content_gone) == (True, False)
    assert (checked.ok, checked.content_gone, checked.warnings) == (True, False, wrong.warnings)
    assert (right.content_gone, right.warnings, "Erased." in right.to_html()) == (True, [], True)
    gone = {**wrong.document["check"], "content_gone": True}
    for edit in {"nothing_matched": False}, {"check": gone}:
        assert not db.check_audit(Certificate(wrong.document | edit)).ok

    older = {**wrong.document, "check": gone}
    del older["nothing_matched"], older["dated_before_data"]
    assert db.check_audit(Certificate(older)) == checked


@pytest.mark.parametrize(
    ("before_unlearn", "before_purge", "flagged"),
    [(-3600, 0, True), (7200, -3600, True), (-2, 0, False), (60, 60, False)],
)
def test_a_clock_that_went_back(open_local, clock, before_unlearn, before_purge, flagged):
    db = open_local()
    episode = db.observe("Ana Ruiz lives in Oslo.")
    clock.advance(seconds=before_unlearn)
    audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
    clock.advance(seconds=before_purge)
    db.purge(audit_id)
    certificate = db.audit(audit_id)
    assert (certificate.document["dated_before_data"], "dated before" in certificate.to_html()) == (
        flagged,
    ) * 2
    checked = db.check_audit(certificate)
    assert (checked.ok, checked.content_gone, len(checked.warnings)) == (True, True, flagged)
