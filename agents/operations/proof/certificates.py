"""Issuing and checking certificates. Both read the store's files, and trust nothing in memory."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.config import Config
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.eventlog import events, times
from mnemolog.eventlog.anchors import Anchor, parse_anchor
from mnemolog.eventlog.buckets.retention import bucket_kind, retention_of
from mnemolog.eventlog.errors import DamagedLogError, InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import CONTROL, log_of, seq_of
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows
from mnemolog.operations import files
from mnemolog.operations.proof import page, receipts, signing, verifier
from mnemolog.operations.proof.verify import CheckedLog, VerifyReport, verify
from mnemolog.projections.control import Audit, Control

_FORMAT = "mnemolog-certificate-1"
# Older certificates lack these.
_LATER_FIELDS = (
    *("nothing_matched", "dated_before_data", "commitment", "applies", "principal", "purged_by"),
    "branch_events",
)
_REQUEST_FIELDS = (
    "store_id",
    "audit_id",
    "target_kind",
    "reason",
    "requested_by",
    "principal",
    "commitment",
    "unlearned_at",
    "counts",
    "scopes",
    "event_ids",
)
_OF_A_COPY = (
    "This store is a copy that has applied the certificate's unlearn. What the certificate says of the "
    "original's files, purge and anchor cannot be checked here."
)
_CLOCK_SLACK_MICROS = 5_000_000  # hosts of a cluster disagree by seconds
_ERASED = "(erased)"
_NOT_REACHED = [
    "Backups and snapshots of the store's folder",
    "Earlier versions of its files that a bucket or a file system keeps",
    "Ray's spill files, swap, and the memory of running processes",
    "Disk blocks that were freed but not overwritten",
    "Forks and exports, and whatever agents or people did with what they had read",
]


@dataclass(frozen=True, slots=True)
class Certificate:
    """docs/guides/proof.md lists the document's fields."""

    document: dict[str, Any]

    @property
    def content_gone(self) -> bool:
        """Whether the unlearn matched something, and the files hold none of that, nor its target."""
        return bool(self.document["check"]["content_gone"])

    @property
    def warnings(self) -> list[str]:
        """Warnings that nothing matched, or that the purge is dated before its data."""
        return page.warnings(self.document)

    def to_json(self) -> str:
        """The certificate as the JSON text that `check_audit` reads."""
        return json.dumps(self.document, indent=2) + "\n"

    def to_html(self) -> str:
        """The certificate as a page for people to read."""
        return page.render(self.document, self.to_json())


@dataclass(frozen=True, slots=True)
class CertificateCheck:
    """What `check_audit` found."""

    problems: list[str]
    signed: bool  # by the trusted key
    content_gone: bool  # as found now
    warnings: list[str] = field(default_factory=list)  # as `Certificate.warnings`, also for an older one
    receipt: bool = False  # whether one was given, and opens the certificate's commitment

    @property
    def ok(self) -> bool:
        """Whether no problem was found."""
        return not self.problems


def issue(store: Store, audit_id: int, config: Config, now: int) -> Certificate:
    key = signing.configured_key(store, config)
    report, found = _inspect(store, audit_in(store, audit_id), None)
    if report.anchor is None:
        raise DamagedLogError(f"no certificate is issued for a store that fails verify: {report.problems[0]}")
    bucket = bucket_kind(store.storage.location)
    anchor = parse_anchor(report.anchor).main_line  # which is all that a bundle has
    record = _record(store, audit_id, anchor, bucket)
    found["content_gone"] &= not record["nothing_matched"]
    document = {
        "format": _FORMAT,
        "issued_at": _time(now),
        **record,
        "bucket": bucket,
        "anchor": str(anchor),
        "check": found,
    }
    return Certificate({**document, "signature": None if key is None else signing.signature(document, key)})


def audit_in(store: Store, audit_id: int) -> Audit:
    if (audit := ControlLog(store).current().audits.get(audit_id)) is None:
        raise NotFoundError(f"there is no unlearn with audit id {audit_id}")
    return audit


def destination(store: Store, path: object) -> Path:
    checked = files.outside(store, path, "the certificate")
    if checked.suffix != ".json":  # which also keeps it from replacing a key, or its own page
        raise InvalidInputError(f"a certificate's file name must end in .json, and {checked.name!r} does not")
    return checked


def save(certificate: Certificate, path: Path) -> None:
    for file_path, text in ((path, certificate.to_json()), (page_path(path), certificate.to_html())):
        with files.writing(file_path, files.PUBLIC) as file:
            file.write(text.encode(errors="backslashreplace"))


def bundle_destination(store: Store, path: object, audit_id: int) -> Path:
    checked = files.outside(store, path, "the bundle")
    if checked.suffix != ".jsonl":  # which also keeps it from replacing a key, or the certificate
        raise InvalidInputError(f"a bundle's file name must end in .jsonl, and {checked.name!r} does not")
    if (status := audit_in(store, audit_id).status) != "purged":
        raise InvalidInputError(f"a bundle proves a finished purge, and unlearn {audit_id} is {status}")
    return checked


def page_path(path: Path) -> Path:
    return path.with_suffix(".html")


def check(store: Store, certificate: object, public_key: object, receipt: object = None) -> CertificateCheck:
    document, given = _document(certificate), None if receipt is None else receipts.read(receipt)
    if problem := signing.problem_with(document, public_key, "the certificate"):
        return CertificateCheck([problem], False, False)
    try:
        compare = _compare_with_copy if _is_of_original(store, document) else _compare
        problems, content_gone, warnings = compare(store, document)
    except DamagedLogError as error:
        problems, content_gone, warnings = [str(error)], False, []
    if given is not None and not problems:
        if document.get("commitment") is None:
            problems = ["the certificate has no commitment, so no receipt can be checked against it"]
        elif not verifier.opens(given, document):
            problems = ["the receipt was changed, or is of another unlearn"]
    opened = given is not None and not problems
    return CertificateCheck(problems, public_key is not None, content_gone, warnings, opened)


def request_of(store_id: str, audit: Audit) -> dict[str, Any]:
    """The fields of a certificate that say what was asked and selected."""
    return {
        "store_id": store_id,
        "audit_id": audit.id,
        "target_kind": audit.event.target_kind,
        "reason": audit.event.reason,
        "requested_by": audit.event.requested_by,
        "principal": audit.event.principal,
        "commitment": audit.event.commitment,
        "unlearned_at": _time(audit.at),
        "counts": audit.event.counts,
        "scopes": audit.event.scopes,
        "event_ids": audit.selected.tolist(),
    }


def request_hash(store: Store, certificate: dict[str, Any]) -> str:
    """Names an unlearn in a ledger, and in the copies that apply it."""
    fields = [certificate.get(name) for name in _REQUEST_FIELDS]
    return store.keyed_hash(verifier.canonical(fields))


def _is_of_original(store: Store, document: dict[str, Any]) -> bool:
    """Whether this store has applied the certificate's unlearn, and lacks the history of its anchor."""
    if request_hash(store, document) not in ControlLog(store).current().applied:
        return False
    return document["store_id"] != store.id or not verify(store, parse_anchor(document["anchor"])).ok


def _compare_with_copy(store: Store, document: dict[str, Any]) -> tuple[list[str], bool, list[str]]:
    """As `_compare`. `verify` shows that no finished purge has left any content."""
    if not (report := verify(store)).ok:
        return report.problems, False, []
    control = ControlLog(store).current()
    own = control.applied[request_hash(store, document)].audit_ids
    gone = all(control.audits[audit_id].status == "purged" for audit_id in own)
    return [], gone and not document.get("nothing_matched"), [_OF_A_COPY, *page.warnings(document)]


def _compare(store: Store, document: dict[str, Any]) -> tuple[list[str], bool, list[str]]:
    """The problems, whether the content is gone, and the warnings."""
    if document["store_id"] != store.id:
        return [f"the certificate is of the store {document['store_id']:.60}, not of {store.id}"], False, []
    if (audit := ControlLog(store).current().audits.get(document["audit_id"])) is None:
        return [f"the store has no unlearn with audit id {document['audit_id']}"], False, []
    anchor = parse_anchor(document["anchor"])
    if anchor.seqs.get(CONTROL, 0) < seq_of(audit.id):
        return ["the certificate's anchor does not cover its unlearn"], False, []
    report, found = _inspect(store, audit, anchor)
    if not report.ok:
        return report.problems, False, []
    # The store may have been copied to another kind of place since, and older certificates name none.
    record = _record(store, audit.id, anchor, document.get("bucket"))
    document = {**document, "copies": _as_redacted(document.get("copies"), record["copies"])}
    problems = [
        f"the certificate's {name!r} is not what the store records"
        for name, value in record.items()
        if document.get(name, value if name in _LATER_FIELDS else None) != value
    ]
    gone = found["content_gone"] and not record["nothing_matched"]
    if "nothing_matched" in document:  # an older certificate calls the content gone where there was none
        found["content_gone"] = gone
    if document["check"].get("content_gone") and document["check"] != found:
        problems.append("the certificate says that the content is gone, and the files do not bear it out")
    elif _overstates(document["check"], found):
        problems.append("the certificate says that more is erased than the files bear out")
    if audit.restored_at is not None and document.get("status") != "restored":
        problems.append(f"the unlearn was undone at {_time(audit.restored_at)}")
    return problems, gone, page.warnings(record)


def _as_redacted(claimed: object, recorded: list[dict[str, Any]]) -> object:
    """A certificate's copies, without the locations that the store has erased since it was issued."""
    if not isinstance(claimed, list) or len(claimed) != len(recorded):
        return claimed
    return [
        {**one, "location": _ERASED} if isinstance(one, dict) and own["location"] == _ERASED else one
        for one, own in zip(claimed, recorded, strict=True)
    ]


def _overstates(claimed: dict[str, Any], found: dict[str, Any]) -> bool:
    """A certificate may be older than a purge, and so claim less than is found."""
    left = claimed.get("events_with_content")
    return (
        not isinstance(left, int)
        or left < found["events_with_content"]
        or bool(claimed.get("target_erased")) > found["target_erased"]
    )


def _inspect(store: Store, audit: Audit, anchor: Anchor | None) -> tuple[VerifyReport, dict[str, Any]]:
    """Verify the store, and count the unlearn's events that still have content."""
    counts: Counter[str] = Counter()

    def count(log: CheckedLog) -> None:
        if log.store.line.is_branch:  # they may be dropped, so they are not among those that are covered
            selected = ControlLog(log.store).at_open().audits[audit.id].selected
            left = log.ledger.ids[~log.ledger.alive_without(selected) & ~log.erased]
            counts["left"] += len(log.store.line.own(left.tolist()))
        elif log.number == CONTROL:
            counts["target"] += int(np.count_nonzero((log.ledger.ids == audit.target_event) & ~log.erased))
        else:
            covered = ~log.ledger.alive_without(audit.selected)
            counts["covered"] += int(np.count_nonzero(covered))
            counts["left"] += int(np.count_nonzero(covered & ~log.erased))

    report = verify(store, anchor, count)
    return report, {
        "events_covered": counts["covered"],
        "events_with_content": counts["left"],
        "target_erased": not counts["target"],
        # Until a purge has finished, files that it has replaced may not have been deleted yet.
        "content_gone": audit.purged_at is not None and not counts["left"] and not counts["target"],
    }


def _record(store: Store, audit_id: int, anchor: Anchor, bucket: object) -> dict[str, Any]:
    """What the control log said at the anchor, so it stays the same however the store goes on."""
    log = store.until(anchor.seqs).log(CONTROL)
    log.refresh()
    rows = [row for batch in checked_rows(log) for row in batch]
    control = Control().after(rows)
    audit = control.audits[audit_id]
    applied = next((one for one in control.applied.values() if audit_id in one.audit_ids), None)
    logged = [(row, events.to_event(row)) for row in rows]
    # A copy holds nothing that was hidden when it was logged.
    extensions = (
        row.id for row, e in logged if isinstance(e, events.UnlearnExtended) and e.audit_id == audit_id
    )
    all_hidden_from = max(extensions, default=audit_id)
    redactions = ControlLog(store).current().redactions  # a later purge may have erased a location
    taken = (
        (row, redactions.get(row.id, event)) for row, event in logged if row.kind == events.CopyTaken.kind
    )
    copies = [
        {
            "form": copy.form,
            "location": copy.location if isinstance(copy, events.CopyTaken) else _ERASED,
            "taken_at": _time(row.tx_time),
            "may_hold_content": row.id < all_hidden_from or audit.restored_at is not None,
        }
        for row, copy in taken
        if isinstance(copy, events.CopyTaken | events.CopyRedacted) and copy.store_id != store.id
    ]
    return {
        **request_of(store.id, audit),
        "status": audit.status,
        "applies": applied and {name: getattr(applied, name) for name in verifier.APPLIES},
        "restored_at": _time(audit.restored_at),
        "purged_at": _time(audit.purged_at),
        "purged_by": audit.purged_by,
        "nothing_matched": not audit.has_matched,
        "branch_events": audit.branch_events,
        "dated_before_data": _dated_before_data(store, audit),
        "copies": copies,
        "not_reached": [kept, *_NOT_REACHED] if (kept := retention_of(bucket)) else list(_NOT_REACHED),
    }


def _dated_before_data(store: Store, audit: Audit) -> bool:
    """Whether the purge is dated before its unlearn, or either before an event that they removed."""
    latest = audit.at
    for number in set(map(log_of, audit.selected.tolist())):
        log = store.log(number)
        log.refresh()
        for table in log.tables(audit.event.scopes):
            stored = table["tx_time"].filter(pc.is_in(table["id"], pa.array(audit.selected)))
            latest = max([latest, *stored.cast(pa.int64()).to_pylist()])
    earliest = audit.at if audit.purged_at is None else min(audit.at, audit.purged_at)
    return earliest + _CLOCK_SLACK_MICROS < latest


def _document(certificate: object) -> dict[str, Any]:
    if isinstance(certificate, Certificate):
        name, document = "the certificate", json.loads(certificate.to_json())
    else:
        document = files.read_json(path := files.path_of(certificate, "the certificate"))
        name = str(path)
    match document:
        case {"store_id": str(), "audit_id": int(), "anchor": str(), "check": dict(), "signature": _} if (
            document.get("format") == _FORMAT
        ):
            return dict(document)
    raise InvalidInputError(f"{name} is not a certificate in JSON, as audit writes it")


def _time(micros: int | None) -> str | None:
    return None if micros is None else times.to_datetime(micros).isoformat()
