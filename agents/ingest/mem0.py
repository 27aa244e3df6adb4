"""What mem0's `get_all` and `search` return: memories and, with its graph, relations."""

from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import mapping
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("relations",)
_MEMORY_KEYS = ("results", "memories")


def recognises(value: dict[str, Any]) -> bool:
    """Memories alone are ordinary records."""
    return "relationship" in mapping(chats.first(value.get("relations"))) and (
        any(key in value for key in _MEMORY_KEYS) or len(value) == 1
    )


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    around = chats.inherited(reading, value, False, around)
    for key in _MEMORY_KEYS:
        for where, memory in chats.objects(reading, chats.placed(value.get(key), place, "item")):
            yield Record(where, memory, around)
    for where, edge in chats.objects(reading, chats.placed(value["relations"], place, "relation")):
        target = edge.get("target", edge.get("destination"))
        yield chats.relation(where, edge.get("source"), edge.get("relationship"), target)._replace(
            around=around
        )
