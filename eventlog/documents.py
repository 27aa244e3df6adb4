"""The log's JSON files (the store's header and the manifests), each with its own checksum."""

import hashlib
import json
from typing import Any

from mnemolog.eventlog.errors import DamagedLogError


def checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def dump(fields: dict[str, Any]) -> bytes:
    return json.dumps({**fields, "sha256": checksum(fields)}).encode() + b"\n"


def parse(data: bytes, name: str) -> dict[str, Any]:
    """The fields as they stand, not yet checked."""
    try:
        fields = json.loads(data)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise DamagedLogError(f"{name} is damaged: it is not a JSON object")
    return fields


def load(data: bytes, name: str) -> dict[str, Any]:
    fields = parse(data, name)
    fields.pop("sha256", None)
    if dump(fields) != data:
        raise DamagedLogError(f"{name} is damaged: its checksum does not match")
    return fields
