"""An outsider's check of a proof bundle, and a requester's of her receipt."""

import json
import subprocess
import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import pytest

from mnemolog import InvalidInputError, UnlearnTarget, create_audit_key
from mnemolog.eventlog import events
from mnemolog.eventlog.event_base import Lineage
from mnemolog.operations.proof import verifier

NAME = "Tuśka Kowalska"


class Case:
    """A purged request, and the files that go to the auditor."""

    def __init__(self, open_local, folder):
        self.folder, self.public = folder, create_audit_key(folder / "audit.key")
        self.db = db = open_local(
            partitions=2, enable_signed_audit=True, audit_key=folder / "audit.key", principal="officer"
        )
        said = db.observe(f"{NAME} lives in Oslo.")
        db.scope("other").observe("A summary of it", derived_from=[said])
        kept = db.observe("Otto keeps the lighthouse.", idempotency_key="a key")
        db.learn("Otto", "has", "a neighbour", source_episodes=[said, kept])
        db.flush()
        self.another = db.unlearn(UnlearnTarget.concept("Nobody"), "another's reason")
        self.before = db.verify().anchor
        self.report = db.unlearn(UnlearnTarget.concept(NAME), "żądanie 17", "legal", scopes="all")
        db.purge(self.report.audit_id)
        self.report.receipt.save(folder / "receipt.json")
        self.certificate = db.audit(self.report.audit_id, bundle=folder / "bundle.jsonl")
        self.items = list(map(json.loads, (folder / "bundle.jsonl").read_bytes().splitlines()))[:-1]

    def check(self, items=None, signed=False, anchor=None, receipt=None):
        """With the last line's checksum made anew, as a forger would."""
        lines = [json.dumps(item).encode() for item in items or self.items]
        lines.append(json.dumps({"sha256": sha256(b"".join(lines)).hexdigest()}).encode())
        key = self.public.read_bytes() if signed else None
        return " ".join(verifier.check(lines, key, anchor, receipt and receipt.to_json().encode()))


@pytest.fixture
def case(open_local, tmp_path):
    return Case(open_local, tmp_path)


def test_the_script_checks_a_bundle_without_the_package(case, tmp_path):
    (tmp_path / "verifier.py").write_text(Path(verifier.__file__).read_text())
    command = [sys.executable, "-I", "-S", "verifier.py", "bundle.jsonl", "--receipt", "receipt.json"]
    run = subprocess.run([*command, "--anchor", case.before], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert "The receipt is of this unlearn" in run.stdout
    assert "WARNING" not in run.stdout + case.check(signed=True)
    assert "WARNING" in case.check()


def test_a_bundle_has_nobodys_content_nor_the_stores_key(case, tmp_path):
    text = json.dumps(case.items, ensure_ascii=False)
    key = json.loads((tmp_path / "store/log/store.json").read_text())["key"]
    private = ["Kowalska", "Oslo", "Otto", "summary", "Nobody", "another's", key, case.report.receipt.salt]
    assert [word for word in private if word in text] == []


def changed(value):
    match value:
        case bool() | None:
            return not value
        case int():
            return value + 1
        case str():
            return value[:-1] + ("0" if value[-1:] != "0" else "1") if value else "00"
        case list():
            return [*value, 10_001]
    return {**value, "more": 1}


def test_any_changed_missing_or_repeated_event_is_refused(case):
    items = case.items
    assert len(items) > 15
    for at, row in enumerate(items[1:], 1):
        edits = [[[*row[:n], changed(row[n]), *row[n + 1 :]]] for n in range(len(row))]
        for edit in ([], [row, row], *edits, *[[row[:9]]] * (len(row) > 9)):
            with pytest.raises((verifier.Refused, ValueError)):
                case.check([*items[:at], *edit, *items[at + 1 :]])


def test_any_changed_field_of_the_certificate_is_refused(case):
    first, *rows = case.items
    only_signed = {"format", "issued_at", "store_id", "bucket", "copies", "not_reached", "dated_before_data"}
    for name, value in first["certificate"].items():
        edited = {**value, "value": changed(value["value"])} if name == "signature" else changed(value)
        items = [{**first, "certificate": {**first["certificate"], name: edited}}, *rows]
        with pytest.raises(verifier.Refused):
            case.check(items, signed=name in {*only_signed, "signature"})


def test_a_cut_or_foreign_file_is_refused_in_one_line(case, tmp_path, capsys):
    whole = (tmp_path / "bundle.jsonl").read_bytes()
    cut = whole[: whole.rindex(b"{")]
    for data in (b"", b"[]\n", b"\xff\x00", cut, whole[:-40], whole + b"[]\n", b"[" * 100_000):
        (tmp_path / "bad.jsonl").write_bytes(data)
        assert verifier.main([str(tmp_path / "bad.jsonl")]) == 1
        out, err = capsys.readouterr()
        assert (out, err[:8], err.count("\n")) == ("", "REFUSED:", 1)


def test_a_bundle_that_came_with_windows_line_endings_passes(case, tmp_path):
    path = tmp_path / "bundle.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert verifier.main([str(path), "--public-key", str(case.public)]) == 0


def test_another_key_or_history_is_refused(case, open_local, tmp_path):
    case.public = create_audit_key(tmp_path / "other.key")
    with pytest.raises(verifier.Refused, match="another key"):
        case.check(signed=True)
    with pytest.raises(verifier.Refused, match="another history"):
        case.check(anchor=open_local("elsewhere", partitions=2).verify().anchor)
    case.db.observe("Later")
    with pytest.raises(verifier.Refused, match="it is newer"):
        case.check(anchor=case.db.verify().anchor)


def test_a_changed_receipt_or_anothers_is_refused(case):
    db, own = case.db, case.report.receipt
    assert db.check_audit(case.certificate, case.public, receipt=own).receipt
    edits = {"value": "Otto", "kind": "source", "salt": changed(own.salt), "audit_id": case.another.audit_id}
    theirs = case.another.receipt
    forged = [replace(own, **{name: value}) for name, value in edits.items()]
    for receipt in (*forged, theirs, replace(theirs, audit_id=own.audit_id)):
        checked = db.check_audit(case.certificate, case.public, receipt=receipt)
        assert (checked.ok, checked.receipt) == (False, False)
        with pytest.raises(verifier.Refused, match="the receipt was changed"):
            case.check(receipt=receipt)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": "mnemolog-receipt-1", "salt": 3}'])
def test_what_is_no_receipt_gets_an_error(case, tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InvalidInputError, match="is not a receipt"):
        case.db.check_audit(case.certificate, case.public, receipt=tmp_path / "bad.json")


def test_each_receipt_has_its_own_salt_and_is_given_once(db, tmp_path):
    db.observe("A remark")
    first, second = (db.unlearn(UnlearnTarget.source("mail"), "asked") for _ in range(2))
    assert first.receipt.commitment != second.receipt.commitment
    assert db.unlearn_report(first.audit_id).receipt is None
    assert first.receipt.salt not in repr(first)
    first.receipt.save(path := tmp_path / "receipt.json")
    with pytest.raises(InvalidInputError, match="never overwritten"):
        second.receipt.save(path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (first.receipt.to_json(), 0o600)
    assert db.unlearn(UnlearnTarget.scope(), "asked").receipt.value == [db.scope_name]


def test_only_a_finished_purge_has_a_bundle(case, tmp_path):
    with pytest.raises(InvalidInputError, match="is hidden"):
        case.db.audit(case.another.audit_id, bundle=tmp_path / "other.jsonl")
    with pytest.raises(InvalidInputError, match=r"must end in \.jsonl"):
        case.db.audit(case.report.audit_id, bundle=tmp_path / "audit.key")


def test_the_verifier_knows_which_kinds_outlive_a_source():
    kinds = {kind for kind, one in events.EVENT_TYPES.items() if one.lineage is Lineage.NEEDS_ONE}
    assert kinds == verifier.NEEDS_ONE
