"""Letta's agent file: its memory blocks, and what the user and the agent said to each other."""

import contextlib
from collections.abc import Iterator
from typing import Any

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import chats, jsonl
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("blocks", "core_memory")


def unpacked(text: object) -> dict[str, Any]:
    """The object that a string holds as JSON, if any. Messages are written so, and some whole files."""
    if isinstance(text, str) and text.lstrip().startswith("{"):
        with contextlib.suppress(InvalidInputError):
            return jsonl.parse_object(text)
    return {}


def recognises(value: dict[str, Any]) -> bool:
    """The first version of the format has one agent, with its blocks in it."""
    return {"agents", "blocks"} <= value.keys() or {"core_memory", "agent_type"} <= value.keys()


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    blocks = value.get("blocks", value.get("core_memory"))
    for where, block in chats.objects(reading, chats.placed(blocks, place, "block")):
        text, label = string(block.get("value")).strip(), block.get("label")
        values = {"text": text, "block": label, "at": block.get("updated_at")}
        if label != "human":  # the "I" of the others is the agent
            values["triples"] = chats.NO_FACTS
        yield from chats.said(reading, Record(where, values), text)
    for where, file in chats.objects(reading, chats.placed(value.get("files"), place, "file")):
        text = string(file.get("content"))
        values = {"text": text, "file": file.get("file_name"), "triples": chats.NO_FACTS}
        yield from chats.said(reading, Record(where, values), text)
    agents = chats.placed(value["agents"], place, "agent") if "agents" in value else [(place, value)]
    for where, agent in chats.objects(reading, agents):
        found = _said(reading, agent, where)
        yield from chats.in_order(
            (ascii(record.values["at"]) + f"{n:012}", record) for n, record in enumerate(found)
        )


def _said(reading: Reading, agent: dict[str, Any], place: str) -> Iterator[Record]:
    around = Conversation(name=string(agent.get("name")) or None)
    for where, message in chats.objects(reading, chats.placed(agent.get("messages"), place, "message")):
        role, content = message.get("role"), message.get("content")
        text = string(content) or "\n".join(
            string(part.get("text")) for part in map(mapping, items(content)) if part.get("type") == "text"
        )
        if role == "user" and "type" in (packed := unpacked(text)) and "time" in packed:
            text = string(packed.get("message")) if packed["type"] == "user_message" else ""  # or a heartbeat
        elif role == "assistant" and (calls := list(items(message.get("tool_calls")))):
            # An agent that speaks through `send_message` has its thoughts in the content.
            text = _sent(calls) or (text if agent.get("agent_type") == "letta_v1_agent" else "")
        if role in ("user", "assistant") and text.strip():
            yield Record(where, {"text": text, "speaker": role, "at": message.get("created_at")}, around)
        else:
            reading.left_out[chats.BOOKKEEPING if role in ("system", "user") else chats.TOOL_USE] += 1


def _sent(calls: list[Any]) -> str:
    functions = (mapping(mapping(call).get("function")) for call in calls)
    sent = (unpacked(one.get("arguments")) for one in functions if one.get("name") == "send_message")
    return "\n".join(string(arguments.get("message")) for arguments in sent)
