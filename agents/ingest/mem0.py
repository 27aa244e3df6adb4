"""mem0: what `get_all` and `search` return, OpenMemory's backup, and the editor plugin's Markdown."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.blocks import Block, lines
from mnemolog.ingest.chats import mapping
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

_RELATION_KEYS = ("relations", "entities")  # the second in early versions
KEYS = (*_RELATION_KEYS, "export_meta")
_MEMORY_KEYS = ("results", "memories")
_FIELD = re.compile(r"(\w+):(.*)")


def export(folder: Folder) -> list[File]:
    """OpenMemory's backup has each memory twice."""
    return folder.glob("memories.json") if folder.glob("memories.jsonl.gz") else []


def recognises(value: dict[str, Any]) -> bool:
    """Memories alone are ordinary records."""
    if {"export_meta", "memories", "status_history"} <= value.keys():
        return True
    return bool(_relation_keys(value)) and (any(key in value for key in _MEMORY_KEYS) or len(value) == 1)


def _relation_keys(value: dict[str, Any]) -> list[str]:
    return [key for key in _RELATION_KEYS if "relationship" in mapping(chats.first(value.get(key)))]


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    around = chats.inherited(reading, value, False, around)
    for key in _MEMORY_KEYS:
        for where, memory in chats.objects(reading, chats.placed(value.get(key), place, "item")):
            if memory.get("state") == "deleted":
                reading.left_out["deleted memory"] += 1
            else:
                yield Record(where, memory, around)
    for key in _relation_keys(value):
        for where, edge in chats.objects(reading, chats.placed(value[key], place, "relation")):
            target = edge.get("target", edge.get("destination"))
            record = chats.relation(where, edge.get("source"), edge.get("relationship"), target)
            yield record._replace(around=around)


def is_markdown(reading: Reading) -> bool:
    return PurePath(reading.source.name).match("mem0-export-*.md")


def blocks(reading: Reading) -> Iterator[Record]:
    """Each memory stands under its own fields. They look like YAML, but no value is ever quoted."""
    block, values, in_fields = Block(reading), dict[str, str](), False
    for (number, line), (_, following) in pairwise(chain(lines(reading), [(0, "")])):
        if in_fields and (field := _FIELD.match(line)):
            values[field[1]] = field[2].strip()
        elif in_fields and line == "---":
            in_fields = False
        elif line == "---" and following.startswith("id:"):
            yield from block.end(values)
            values, in_fields = {}, True
        else:
            block.add(number, line)
    yield from block.end(values)
