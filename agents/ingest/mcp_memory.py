"""The MCP memory server's graph: its file of entities and relations, or what `read_graph` returns."""

from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import mapping
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("entityType", "relationType", "entities", "relations")


def _is_entity(value: dict[str, Any]) -> bool:
    return {"name", "entityType"} <= value.keys() and (
        "observations" in value or value.get("type") == "entity"
    )


def _is_relation(value: dict[str, Any]) -> bool:
    return {"from", "to", "relationType"} <= value.keys()


def recognises(value: dict[str, Any]) -> bool:
    entity, relation = (mapping(chats.first(value.get(key))) for key in ("entities", "relations"))
    is_graph = "text" not in value and (_is_entity(entity) or _is_relation(relation))
    return is_graph or _is_entity(value) or _is_relation(value)


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    if _is_entity(value) or _is_relation(value):
        yield from _item(reading, value, place)
        return
    for key, noun in ("entities", "entity"), ("relations", "relation"):
        for where, item in chats.objects(reading, chats.placed(value.get(key), place, noun)):
            yield from _item(reading, item, where)


def _item(reading: Reading, item: dict[str, Any], place: str) -> Iterator[Record]:
    if not _is_entity(item):
        yield chats.relation(place, item.get("from"), item.get("relationType"), item.get("to"))
        return
    name = item["name"]
    if item["entityType"]:
        yield chats.relation(place, name, "is_a", item["entityType"])
    for where, observation in chats.placed(item.get("observations"), place, "observation"):
        if isinstance(observation, str):  # it seldom names whom it is about
            yield from chats.said(
                reading, Record(where, {"text": f"{name}: {observation}", "entity": name}), observation
            )
        else:
            reading.bad(where, "an observation must be a string")
