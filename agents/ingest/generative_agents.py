"""The memory stream of a Generative Agents persona, or of an agent of its sequel genagents: `nodes.json`."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import items
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("pointer_id",)
_WITHIN_PERSONA = "bootstrap_memory/associative_memory/nodes.json"
_MAX_POIGNANCY = 10
_MAX_IMPORTANCE = 100


def export(folder: Folder) -> list[File]:
    """Of a simulation, a persona or its associative memory."""
    own = folder.glob("nodes.json") if folder.glob("kw_strength.json") else []
    own = own or folder.glob("memory_stream/nodes.json")
    return own or folder.glob(_WITHIN_PERSONA) or folder.glob(f"personas/*/{_WITHIN_PERSONA}")


def is_empty(reading: Reading, value: object) -> bool:
    """A persona starts with no nodes."""
    return value == {} and PurePath(reading.source.name).name == "nodes.json"


def is_stepped(node: dict[str, Any]) -> bool:
    return "pointer_id" in node and {"node_type", "content", "importance", "created"} <= node.keys()


def stepped(node: dict[str, Any]) -> dict[str, Any]:
    """A node of genagents, whose `created` counts the simulation's steps and is no time."""
    values = {"created_step" if key == "created" else key: item for key, item in node.items()}
    if isinstance(score := node["importance"], int | float) and 0 <= score <= _MAX_IMPORTANCE:
        values["importance"] = score / _MAX_IMPORTANCE
    return values


def recognises(node: dict[str, Any]) -> bool:
    return {"description", "poignancy"} <= node.keys()


def records(reading: Reading, nodes: Iterable[tuple[str, str, Any]]) -> Iterator[Record]:
    """`nodes` come with their place and their key, and mostly the newest first."""
    path = PurePath(reading.source.name)
    persona = path.parts[-4] if path.match(f"*/{_WITHIN_PERSONA}") else None
    around = Conversation(name=persona, opening=persona)
    return chats.in_order(
        (f"{node.get('created')!a} {key!a:>24} {number:09}", Record(place, values, around))
        for place, key, value in nodes
        for _, node in chats.objects(reading, [(place, value)])
        for number, values in enumerate(_episodes(key, node))
    )


def _episodes(key: str, node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    poignancy, triple = node.get("poignancy"), [node.get(part) for part in ("subject", "predicate", "object")]
    common = {"id": key, "created": node.get("created"), "type": node.get("type"), "poignancy": poignancy}
    if isinstance(poignancy, int | float) and 0 <= poignancy <= _MAX_POIGNANCY:
        common["importance"] = poignancy / _MAX_POIGNANCY
    tags = sorted({word.strip() for word in map(chats.string, items(node.get("keywords")))} - {""})
    values = {
        **common,
        "description": node.get("description"),
        "tags": tags,
        "expiration": node.get("expiration"),
    }
    if all(chats.string(part).strip() for part in triple):
        values["triples"] = [triple]
    yield values
    for turn in items(node.get("filling")):  # a chat's turns; a thought has the keys of its evidence here
        if isinstance(turn, list) and len(turn) == 2:
            yield {**common, "speaker": turn[0], "text": turn[1]}
