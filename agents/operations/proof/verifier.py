"""Check a Mnemolog proof bundle, with no access to the store and without Mnemolog.

    python verifier.py BUNDLE [--public-key FILE] [--anchor TEXT] [--receipt FILE]

It needs the standard library, and `cryptography` for --public-key. It exits with 1 if a check fails.
A bundle shows what the store's history records. It cannot show that no copy of the content exists.
"""

from __future__ import annotations

import argparse
import json
import struct
import sys
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from hashlib import sha256
from pathlib import Path
from typing import Any

FORMAT, RECEIPT_FORMAT = "mnemolog-proof-1", "mnemolog-receipt-1"
STRIDE = 10_000  # an event's id is its position in its log, times this, plus the log's number; 0 is control
# These survive while any of their sources does. Any other kind goes with any of its sources.
NEEDS_ONE = {
    "belief_asserted",
    "belief_withdrawn",
    "context_cleared",
    "episodes_used",
    "fact_used",
    "learned",
}
REQUEST = ("target_kind", "reason", "requested_by", "principal", "commitment", "scopes", "counts")
APPLIES = ("store_id", "audit_id", "ledger_sha256", "key_sha256")


class Refused(Exception):
    """The bundle, or what was given with it, fails a check."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise Refused(problem)


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def parse(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):  # a person would read one value, and the check another
            raise ValueError("a field is given twice")
        return fields

    return json.loads(data, object_pairs_hook=unique)


def commitment(salt: str, kind: str, value: object) -> str:
    return sha256(bytes.fromhex(salt) + canonical([kind, value])).hexdigest()


def opens(receipt: dict[str, Any], certificate: dict[str, Any]) -> bool:
    """Whether the receipt is of the certificate's unlearn, or of the original's that it applies."""
    audit_id = (certificate.get("applies") or certificate)["audit_id"]
    made = commitment(receipt["salt"], receipt["kind"], receipt["value"])
    return (receipt["format"], receipt["audit_id"], made) == (
        RECEIPT_FORMAT,
        audit_id,
        certificate.get("commitment"),
    )


def positions(anchor: str) -> dict[int, int]:
    return {int(mark.split(".")[0]): int(mark.split(".")[1]) for mark in anchor.split("-")[2:-1]}


def moment(micros: int) -> str:
    return (datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=micros)).isoformat()  # noqa: UP017


class History:
    """The logs' hash chains, the records of one unlearn, and what derives from what it selected."""

    def __init__(self, first: dict[str, Any], anchor: str | None) -> None:
        self.audit_id, self.marks = first["certificate"]["audit_id"], positions(anchor or "")
        require(0 < first["partitions"] < STRIDE, "the number of partitions is wrong")
        names = ["control", *(f"p{number:04d}" for number in range(1, first["partitions"] + 1))]
        self.heads = [sha256(f"{first['header_sha256']}/{name}".encode()).digest() for name in names]
        self.anchored, self.ends = list(self.heads), Counter[int]()
        self.records: dict[str, dict[str, Any]] = {}
        self.selected, self.gone, self.log = set[int](), set[int](), 0
        self.in_branches: dict[str, set[int]] = {}  # what it selected there, by the `scope` of the record

    def add(self, row: list[Any]) -> None:
        event, kind, version, scope, time, control_seq, key_hash, sources, content_hash, *opened = row
        seq, log = divmod(event, STRIDE)
        in_order = self.log <= log < len(self.heads) and seq == self.ends[log] + 1
        require(in_order, f"event {event} is out of order")
        parts = kind.encode(), scope.encode(), bytes.fromhex(key_hash)
        numbers = struct.pack("<9q", event, seq, version, time, control_seq, *map(len, parts), len(sources))
        cited = struct.pack(f"<{len(sources)}q", *sources)
        require(len(content_hash) == 64, f"event {event} has no content hash")
        linked = self.heads[log] + numbers + b"".join(parts) + cited + bytes.fromhex(content_hash)
        self.heads[log], self.ends[log], self.log = sha256(linked).digest(), seq, log
        if seq == self.marks.get(log):
            self.anchored[log] = self.heads[log]
        if opened:
            salt, payload = bytes.fromhex(opened[0]), opened[1].encode()
            found = sha256(salt + struct.pack("<3q", -1, len(payload), -1) + payload).hexdigest()
            require((log, len(salt), found) == (0, 16, content_hash), f"the record {event} was changed")
            self.record(event, kind, scope, {**json.loads(payload), "time": moment(time)})
        require(opened or kind != "unlearn_extended", f"the record {event} is withheld")
        lost = [one in self.selected or (one % STRIDE == log and one in self.gone) for one in sources]
        if log and (event in self.selected or (any(lost) and (kind not in NEEDS_ONE or all(lost)))):
            self.gone.add(event)

    def record(self, event: int, kind: str, branch: str, fields: dict[str, Any]) -> None:
        about = [event] if kind == "unlearned" else fields.get("audit_ids", [fields.get("audit_id")])
        if self.audit_id not in about:
            return
        if branch and kind == "unlearn_extended":
            self.in_branches.setdefault(branch, set()).update(fields["events"])
            return
        if kind == "unlearn_extended":
            own = self.records["unlearned"]
            own["scopes"] = list(dict.fromkeys(own["scopes"] + fields["scopes"]))
            own["counts"] = dict(Counter(own["counts"]) + Counter(fields["counts"]))
        self.selected.update(fields.get("events", ()))
        self.records[kind] = fields

    def anchor(self, store_id: str, heads: list[bytes], ends: dict[int, int]) -> str:
        marks = [f"{log}.{seq}.{heads[log].hex()[:8]}" for log, seq in sorted(ends.items())]
        return "-".join(["anchor", store_id[:8], *marks, sha256(b"".join(heads)).hexdigest()])


def check_signature(certificate: dict[str, Any], pem: bytes) -> None:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    fields = dict(certificate)
    signature = fields.pop("signature")
    require(signature, "the certificate is not signed")
    try:
        key = load_pem_public_key(pem)
        if not isinstance(key, Ed25519PublicKey):
            raise Refused("the public key is not of Ed25519")
        key.verify(bytes.fromhex(signature["value"]), canonical(fields))
    except InvalidSignature:
        raise Refused("the certificate was changed, or signed with another key") from None


def check(lines: Iterable[bytes], key: bytes | None, anchor: str | None, receipt: bytes | None) -> list[str]:
    """What the bundle shows, in sentences. Raises `Refused`."""
    lines = filter(None, (line.strip().removeprefix(BOM_UTF8) for line in lines))  # as mail may leave it
    first = parse(line := next(lines, b""))
    require(first["format"] == FORMAT, "this is not a proof bundle of a format that this verifier knows")
    anchor, *branches = [None] if anchor is None else anchor.split("_")
    certificate, digest, history, row = first["certificate"], sha256(line), History(first, anchor), None
    for line in lines:
        if not isinstance(row := parse(line), list):
            break
        digest.update(line)
        history.add(row)
    require(row == {"sha256": digest.hexdigest()} and not any(lines), "the bundle was changed or cut short")
    store, records = certificate["store_id"], history.records
    reached = history.anchor(store, history.heads, history.ends)
    require(reached == certificate["anchor"], "the events do not lead to the certificate's anchor")
    require(
        {"unlearned", "purge_started", "purge_finished"} <= records.keys(),
        "the log has no finished purge of this unlearn",
    )
    own, applied = records["unlearned"], records.get("unlearn_applied")
    matched = bool(history.selected or own.get("suppressed") or history.in_branches)
    found = {"events_covered": len(history.gone), "events_with_content": 0, "target_erased": True}
    expected = {
        **{name: own.get(name) for name in REQUEST},
        "status": "purged",
        "unlearned_at": own["time"],
        "purged_at": records["purge_finished"]["time"],
        "purged_by": records["purge_started"].get("principal"),
        "restored_at": None,
        "nothing_matched": not matched,
        "event_ids": sorted(history.selected),
        "check": {**found, "content_gone": matched},
        "applies": applied and {name: applied.get(name) for name in APPLIES},
    }
    for name, value in expected.items():
        require(certificate[name] == value, f"the certificate's {name!r} is not what the log records")
    in_branches = sum(map(len, history.in_branches.values()))
    require(
        certificate.get("branch_events", 0) == in_branches, "the certificate miscounts the branches' events"
    )
    shown = [
        f"Unlearn {history.audit_id} selected {len(history.selected)} events; with what derives from them, "
        f"{len(history.gone)}. Its purge is recorded as finished at {expected['purged_at']}.",
        "The issuer states that its files hold none of their content." if matched else "Nothing matched it.",
    ]
    if key is not None:
        check_signature(certificate, key)
        shown.append("The certificate is signed with the given key.")
    if anchor is not None:
        require(history.marks, "that is not an anchor as `mnemolog verify` prints it")
        newer = any(seq > history.ends[log] for log, seq in history.marks.items())
        require(
            not newer, "the anchor has events that the bundle lacks: it is newer, or the store was cut off"
        )
        require(
            history.anchor(store, history.anchored, history.marks) == anchor,
            "the anchor is of another history",
        )
        shown.append("The history up to the given anchor is unchanged. The anchor vouches for nothing later.")
    if branches:
        shown.append("The anchor's parts for branches were not checked: a bundle has only the main line.")
    if receipt is not None:
        given = parse(receipt)
        require(opens(given, certificate), "the receipt was changed, or is of another unlearn")
        shown.append(f"The receipt is of this unlearn: {json.dumps([given['kind'], given['value']])}.")
    if key is None and anchor is None:
        shown.append(
            "WARNING: with no --public-key or --anchor, this shows only that the bundle agrees with itself."
        )
    return shown


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--public-key", type=Path, help="the issuer's, from a source that you trust")
    parser.add_argument("--anchor", type=str.strip, help="one that you have kept yourself")
    parser.add_argument("--receipt", type=Path, help="the requester's")
    given = parser.parse_args(arguments)
    try:
        key, receipt = (path and path.read_bytes() for path in (given.public_key, given.receipt))
        with given.bundle.open("rb") as lines:
            print("OK", *check(lines, key, given.anchor, receipt), sep="\n")
        return 0
    except (OSError, ImportError) as error:
        parser.error(str(error))
    except Refused as error:
        print(f"REFUSED: {error}", file=sys.stderr)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        struct.error,
    ) as error:
        print(f"REFUSED: the bundle, key, anchor or receipt is malformed: {error!r:.200}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
