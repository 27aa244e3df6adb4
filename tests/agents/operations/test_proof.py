"""Anchors and certificates."""

import json
import shutil
import stat

import pytest
from raw_logs import compact, open_log

from mnemolog import DamagedLogError, InvalidInputError, NotFoundError, UnlearnTarget, create_audit_key
from mnemolog.eventlog.storage import LocalStorage


@pytest.fixture
def small(open_local):
    return lambda name="store", **options: open_local(name, partitions=1, extractor=None, **options)


def erase(db, source="clinic-xq7", reason="request 17"):
    db.observe("Ana has a rare allergy", source=source)
    audit_id = db.unlearn(UnlearnTarget.source(source), reason, "legal").audit_id
    db.purge(audit_id)
    return audit_id


def last_segment(folder):
    return max(folder.glob("????????????.parquet"))


def test_an_anchor_and_a_certificate_outlast_growth_compaction_and_purge(db, tmp_path):
    first = db.observe("kept for a while")
    anchor = db.verify().anchor
    certificate = db.audit(erase(db), tmp_path / "c.json")
    db.purge(db.unlearn(UnlearnTarget.episode(first), "later").audit_id)
    db.observe("new")
    assert db.verify(anchor).problems == []
    assert db.verify().anchor != anchor
    assert certificate.content_gone
    for form in certificate, tmp_path / "c.json":
        checked = db.check_audit(form)
        assert (checked.problems, checked.signed, checked.content_gone) == ([], False, True)


def test_an_anchor_finds_a_log_that_was_cut_off_and_one_that_was_then_rewritten(small, tmp_path):
    with small() as db:
        db.observe("one")
        db.observe("two")
        anchor = db.verify().anchor
    last_segment(tmp_path / "store/log/p0001").unlink()
    db = small()
    assert db.verify().ok
    report = db.verify(anchor)
    assert (report.problems, report.anchor) == (["log/p0001 is cut off: it has 3 events, and had 4"], None)
    db.observe_many(["two", "three"])
    compact(open_log(LocalStorage(tmp_path / "store")))
    assert db.verify(anchor).problems == ["log/p0001 was rewritten at or before its event 4"]
    shutil.rmtree(tmp_path / "store/log/p0001")
    assert db.verify(anchor).problems == ["log/p0001 is cut off: it has 0 events, and had 4"]


def test_the_whole_hash_of_an_anchor_counts(small):
    db = small()
    db.observe("one")
    [problem] = db.verify(db.verify().anchor[:-64] + "0" * 64).problems
    assert "do not lead to the anchor's hash" in problem
    [problem] = small("another").verify(db.verify().anchor).problems
    assert "another store" in problem


def test_a_bare_head_hash_holds_while_nothing_is_added(small):
    db = small()
    head_hash = db.verify().head_hash
    assert db.verify(f" {head_hash.upper()}\n").ok
    db.observe("one")
    assert "only an anchor tells" in db.verify(head_hash).problems[0]


@pytest.mark.parametrize("anchor", ["", "anchor-", "f" * 63, 7])
def test_what_is_no_anchor_is_refused(small, anchor):
    with pytest.raises(InvalidInputError, match="not an anchor"):
        small().verify(anchor)


@pytest.mark.parametrize("suffix", ["{}", "{}.bak", ".tmp-{}"])
def test_a_stray_with_purged_content_fails_verify_and_certificates(small, tmp_path, suffix):
    db, folder = small(), tmp_path / "store/log/p0001"
    db.observe("harmless")
    harmless = last_segment(folder).read_bytes()
    secret = db.observe("secret")
    name, data = suffix.format(last_segment(folder).name), last_segment(folder).read_bytes()
    audit_id = db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id
    db.purge(audit_id)
    certificate = db.audit(audit_id)
    (folder / name).write_bytes(harmless)
    assert db.verify().ok
    (folder / name).write_bytes(data)
    [problem] = db.verify().problems
    assert f"purged content remains in log/p0001/{name}" in problem
    assert db.check_audit(certificate).problems == [problem]
    with pytest.raises(DamagedLogError, match="no certificate"):
        db.audit(audit_id)


def test_a_certificate_says_what_is_so(small):
    db = small()
    episode = db.observe("Ana has a rare allergy", source="clinic-xq7")
    db.learn("Ana", "has", "allergy", source_episodes=[episode])
    audit_id = db.unlearn(UnlearnTarget.source("clinic-xq7"), "<script>x</script>", "R&D").audit_id
    hidden = db.audit(audit_id)
    db.purge(audit_id)
    purged = db.audit(audit_id)
    assert [tuple(c.document["check"].values()) for c in (hidden, purged)] == [
        (2, 2, False, False),
        (2, 0, True, True),
    ]
    assert [c.document["status"] for c in (hidden, purged)] == ["hidden", "purged"]
    assert purged.document["event_ids"] == [episode]
    assert "Not yet erased" in hidden.to_html()
    for certificate in hidden, purged:
        page = certificate.to_html()
        assert all(words in page for words in ("&lt;script&gt;", "R&amp;D", "Backups", "spill files"))
        assert "<script" not in page
        assert "clinic-xq7" not in page + certificate.to_json()
        assert db.check_audit(certificate).ok
    with pytest.raises(NotFoundError, match="audit id 5"):
        db.audit(5)


def test_a_certificate_fails_once_it_is_no_longer_true(small, tmp_path):
    db = small()
    audit_id = db.unlearn(UnlearnTarget.episode(db.observe("secret")), "asked").audit_id
    shutil.copytree(tmp_path / "store", tmp_path / "backup")
    shutil.copytree(tmp_path / "store", tmp_path / "undone")
    hidden = db.audit(audit_id)
    db.purge(audit_id)
    assert "is cut off" in small("backup").check_audit(db.audit(audit_id)).problems[0]
    assert "is of the store" in small("another").check_audit(hidden).problems[0]
    undone = small("undone")
    undone.restore_within_window(audit_id)
    assert "was undone" in undone.check_audit(hidden).problems[0]


@pytest.mark.parametrize(
    "edit", [{"status": "purged"}, {"reason": "x"}, {"event_ids": []}, {"check": {"content_gone": True}}]
)
def test_an_edited_certificate_fails_even_unsigned(small, tmp_path, edit):
    db = small()
    certificate = db.audit(db.unlearn(UnlearnTarget.episode(db.observe("secret")), "asked").audit_id)
    (tmp_path / "c.json").write_text(json.dumps({**certificate.document, **edit}))
    assert len(db.check_audit(tmp_path / "c.json").problems) == 1


def test_a_signature_counts_only_under_the_trusted_key(small, tmp_path):
    trusted, other = create_audit_key(tmp_path / "key"), create_audit_key(tmp_path / "other")
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    db, path = small(enable_signed_audit=True, audit_key=tmp_path / "key"), tmp_path / "c.json"
    document = db.audit(erase(db), path).document
    checked = db.check_audit(path, trusted)
    assert (checked.ok, checked.signed) == (True, True)
    assert "another key" in db.check_audit(path, other).problems[0]
    with pytest.raises(InvalidInputError, match="public key that you trust"):
        db.check_audit(path)
    with pytest.raises(InvalidInputError, match="not an Ed25519 public key"):
        db.check_audit(path, tmp_path / "key")
    for edit, problem in ({"issued_at": "2020"}, "was changed"), ({"signature": None}, "not signed"):
        path.write_text(json.dumps({**document, **edit}))
        assert problem in db.check_audit(path, trusted).problems[0]
    for text in "[]", "{", '{"reason": "x", ' + json.dumps(document)[1:]:
        path.write_text(text)
        with pytest.raises(InvalidInputError, match="not a certificate"):
            db.check_audit(path, trusted)


def test_signing_never_falls_back(small, tmp_path):
    audit_id, public = erase(small()), create_audit_key(tmp_path / "key")
    shutil.copy(tmp_path / "key", tmp_path / "store/key")
    for key, cause in [
        (None, "needs audit_key"),
        (tmp_path / "absent", "cannot read"),
        (public, "not an Ed25519 private key"),
        (tmp_path / "store/key", "outside the store"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            small(enable_signed_audit=True, audit_key=key).audit(audit_id)
    with pytest.raises(InvalidInputError, match="needs enable_signed_audit"):
        small(audit_key=tmp_path / "key")
    with pytest.raises(InvalidInputError, match="must end in"):
        small().audit(audit_id, tmp_path / "key")
    with pytest.raises(InvalidInputError, match="never overwritten"):
        create_audit_key(tmp_path / "key")


def test_a_certificate_counts_every_event_of_an_unlearn_across_scopes(open_local):
    db, names = open_local(partitions=2, extractor=None), [f"agent {number}" for number in range(9)]
    for _ in range(3):  # so that the scopes' ids interleave
        db.observe_batch([*dict.fromkeys(names, "the ferry is late").items(), (names[0], "all is well")])
    audit_id = db.unlearn(UnlearnTarget.concept("ferry"), "asked", scopes="all").audit_id
    found = db.audit(audit_id).document["check"]
    assert (found["events_covered"], found["events_with_content"]) == (27, 27)
    db.purge(audit_id)
    found = db.audit(audit_id).document["check"]
    assert (found["events_covered"], found["events_with_content"]) == (27, 0)
