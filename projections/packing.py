"""Events as text, for the projections that keep them as objects and put them into snapshots."""

from typing import Any

from pydantic_core import from_json

from mnemolog.eventlog.bulk import to_json
from mnemolog.eventlog.events import EVENT_TYPES, Event


def pack(event: Event, *beside: Any) -> str:
    names: tuple[str, ...] = event.__slots__
    fields = {name: value for name in names if (value := getattr(event, name)) is not None}
    if "blob" in fields:
        fields["blob"] = fields["blob"].hex()
    return to_json([event.kind, fields, *beside])


def unpack(packed: str) -> list[Any]:
    """The event, and what was packed beside it."""
    kind, fields, *beside = from_json(packed)
    if "blob" in fields:
        fields["blob"] = bytes.fromhex(fields["blob"])
    return [EVENT_TYPES[kind](**fields), *beside]
