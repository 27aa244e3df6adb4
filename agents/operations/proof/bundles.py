"""Proof bundles: a certificate with every envelope up to its anchor, for `verifier.py` to check."""

import json
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from mnemolog.eventlog import documents, events
from mnemolog.eventlog.anchors import parse_anchor
from mnemolog.eventlog.rows import Row
from mnemolog.eventlog.store import Store
from mnemolog.eventlog.verification import checked_rows
from mnemolog.operations import files
from mnemolog.operations.proof import verifier

_LATER_RECORDS = (events.PurgeStarted.kind, events.PurgeFinished.kind, events.UnlearnApplied.kind)


def save(store: Store, certificate: dict[str, Any], path: Path) -> None:
    digest = sha256()
    with files.writing(path, files.PUBLIC) as file:
        for item in _items(store, certificate):
            digest.update(line := _line(item))
            file.write(line + b"\n")
        file.write(_line({"sha256": digest.hexdigest()}) + b"\n")


def _line(item: object) -> bytes:
    return json.dumps(item, separators=(",", ":")).encode()


def _items(store: Store, certificate: dict[str, Any]) -> Iterator[object]:
    yield {
        "format": verifier.FORMAT,
        "header_sha256": documents.checksum(store.header),  # not the header, which holds the store's key
        "partitions": store.partitions,
        "certificate": certificate,
    }
    anchored = store.until(parse_anchor(certificate["anchor"]).seqs)
    for log in map(anchored.log, store.log_numbers):
        log.refresh()
        for row in (row for rows in checked_rows(log) for row in rows):
            envelope = [row.id, row.kind, row.version, row.scope, row.tx_time, row.control_seq]
            envelope += [(row.key_hash or b"").hex(), row.sources, row.content_hash.hex()]
            yield (
                [*envelope, row.salt.hex(), row.payload]
                if row.salt and _is_shown(row, certificate["audit_id"])
                else envelope
            )


def _is_shown(row: Row, audit_id: int) -> bool:
    """The unlearn's own records, and every extension, since only its content says whose it is."""
    match events.to_event(row) if row.kind in _LATER_RECORDS else None:
        case events.PurgeStarted(audit_id=purged) | events.PurgeFinished(audit_id=purged):
            return purged == audit_id
        case events.UnlearnApplied(audit_ids=own):
            return audit_id in own
    return row.id == audit_id or row.kind == events.UnlearnExtended.kind
