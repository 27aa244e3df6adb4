"""Events as text, for the projections that keep them as objects and put them into snapshots."""

import json
from typing import Any

from mnemolog.eventlog.events import EVENT_TYPES, Event

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def pack(event: Event, *beside: Any) -> str:
    names: tuple[str, ...] = event.__slots__
    fields = {name: value for name in names if (value := getattr(event, name)) is not None}
    if "blob" in fields:
        fields["blob"] = fields["blob"].hex()
    return _to_json([event.kind, fields, *beside])


def unpack(packed: str) -> list[Any]:
    """The event, and what was packed beside it."""
    kind, fields, *beside = json.loads(packed)
    if "blob" in fields:
        fields["blob"] = bytes.fromhex(fields["blob"])
    return [EVENT_TYPES[kind](**fields), *beside]
