"""Claude's export: the last version of each message, with what was pasted into it."""

from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("chat_messages",)
_BULKY = ("content", "attachments", "files", "files_v2")


def export(folder: Folder) -> list[File]:
    is_export = folder.glob("users.json") or folder.glob("projects.json")
    return folder.glob("conversations.json") if is_export else []


def recognises(value: dict[str, Any]) -> bool:
    message = mapping(chats.first(value.get("chat_messages")))
    return message.get("sender") in ("human", "user", "assistant") and (
        "text" in message or "content" in message
    )


def records(reading: Reading, chat: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    around = chats.inherited(reading, chat, True, around)
    every = list(chats.objects(reading, chats.placed(chat["chat_messages"], place, "message")))
    replaced = _replaced([message for _, message in every], string(chat.get("current_leaf_message_uuid")))
    for where, message in every:
        if string(message.get("uuid")) in replaced:
            reading.left_out[chats.EDITED] += 1
            continue
        # `text` repeats the content, with its thinking and a placeholder for each use of a tool.
        text = chats.words(reading, message.get("content") or message.get("text"), where)
        if text == "" and message.get("sender") != "assistant":
            text = string(message.get("text"))
        values = chats.without(reading, message, *_BULKY)
        pasted = [
            one for one in map(mapping, items(message.get("attachments"))) if one.get("extracted_content")
        ]
        for one in pasted:  # it may be anybody's writing, so it gives no facts about the sender
            extra = {"attachment": one.get("file_name"), "triples": chats.NO_FACTS}
            yield Record(where, {**values, "text": one["extracted_content"], **extra}, around)
        if text or (text is not None and not pasted):
            yield from chats.said(reading, Record(where, {**values, "text": text}, around), text)


def _replaced(messages: list[dict[str, Any]], leaf: str) -> set[str]:
    """Versions of a message have one parent. All but the current one go, with the replies to them."""
    by_age = sorted(messages, key=lambda message: string(message.get("created_at")))
    parents = {string(one.get("uuid")): string(one.get("parent_message_uuid")) for one in by_age}
    children: dict[str, list[str]] = {}
    for uuid, parent in parents.items():
        if uuid and parent:
            children.setdefault(parent, []).append(uuid)
    current, at = set(), leaf if leaf in parents else next(reversed(parents), "")
    while at in parents and at not in current:
        current.add(at)
        at = parents[at]
    waiting = []
    for versions in children.values():
        kept = next((uuid for uuid in versions if uuid in current), versions[-1])
        waiting += [uuid for uuid in versions if uuid != kept]
    replaced = set()
    while waiting:
        replaced.add(uuid := waiting.pop())
        waiting += children.pop(uuid, [])
    return replaced
