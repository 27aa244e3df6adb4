"""ChatGPT's export: what the user and the assistant said to each other, on the branch last shown."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("mapping",)
_SPOKEN = ("text", "multimodal_text")
# The page draws citations and widgets from private-use characters: U+E200, kind, U+E202, arguments, U+E201.
_WIDGET = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_MARKS = re.compile(
    r" ?【[^【】†]{0,40}†[^【】]{0,200}】"
    r"| ?:{1,2}contentReference\[oaicite:\d+\](?:\{index=\d+\})?|[\ue200-\ue206]"
)


def export(folder: Folder) -> list[File]:
    is_export = any(folder.glob(name) for name in ("chat.html", "user.json", "export_manifest.json"))
    return (
        [*folder.glob("conversations.json"), *folder.glob("conversations-[0-9]*.json")] if is_export else []
    )


def recognises(value: dict[str, Any]) -> bool:
    nodes = value.get("mapping")
    return isinstance(nodes, dict) and (
        "current_node" in value
        or any({"message", "children"} <= mapping(one).keys() for one in nodes.values())
    )


def records(reading: Reading, chat: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    around = chats.inherited(reading, chat, True, around)
    for where, message in chats.placed(_branch(reading, chat, place), place, "message"):
        role, content = mapping(message.get("author")).get("role"), mapping(message.get("content"))
        kind = content.get("content_type", "text")
        is_hidden = mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if role == "system" or kind in ("user_editable_context", "model_editable_context"):
            reading.left_out["system message"] += 1
        elif role == "tool" or message.get("recipient") not in ("all", None) or kind not in _SPOKEN:
            reading.left_out[chats.TOOL_USE] += 1
        elif is_hidden or message.get("channel") == "analysis":
            reading.left_out["hidden message"] += 1
        else:
            text = "\n".join(filter(None, (_words(reading, part) for part in items(content.get("parts")))))
            text = _plain(text) if role == "assistant" else text
            values = {key: message.get(key) for key in ("id", "author", "create_time")}
            yield from chats.said(reading, Record(where, {**values, "content": text}, around), text)


def _branch(reading: Reading, chat: dict[str, Any], place: str) -> list[dict[str, Any]]:
    """Edits and regenerated answers make a tree. The chat is the path to its current node, or its newest."""
    nodes = {key: mapping(node) for key, node in chat["mapping"].items()}
    path, at = [], chat.get("current_node") or _newest_leaf(nodes)
    while isinstance(at, str) and (node := nodes.pop(at, None)) is not None:
        path.append(node.get("message"))
        at = node.get("parent")
    if at is not None:
        raise chats.UnreadableError(
            place, f"the chat's messages are not linked up: {at!r:.60} is missing or in a loop"
        )
    if abandoned := sum(bool(node.get("message")) for node in nodes.values()):
        reading.left_out[chats.EDITED] += abandoned
    return [message for message in reversed(path) if isinstance(message, dict)]


def _newest_leaf(nodes: dict[str, dict[str, Any]]) -> str | None:
    def created(key: str) -> float:
        at = mapping(nodes[key].get("message")).get("create_time")
        return at if isinstance(at, int | float) else 0

    parents = {string(node.get("parent")) for node in nodes.values()}
    return max((key for key in reversed(nodes) if key not in parents), key=created, default=None)


def _words(reading: Reading, part: object) -> str:
    """A voice chat's words are in a part of the type `audio_transcription`."""
    if isinstance(text := mapping(part).get("text", part), str):
        return text
    reading.left_out[chats.NON_TEXT] += 1
    return ""


def _plain(text: str) -> str:
    return _MARKS.sub("", _WIDGET.sub(_label, text))


def _label(widget: re.Match[str]) -> str:
    """A name or a link's title is a part of its sentence. A citation is not."""
    kind, _, rest = widget[2].partition("\ue202")
    label = rest.partition("\ue202")[0]
    if kind not in ("entity", "product_entity", "url", "link", "link_title", "video"):
        return ""
    if label.startswith("["):  # its type, its name, and perhaps a description
        try:
            label = str(json.loads(label)[:2][-1])
        except (ValueError, IndexError, RecursionError):
            return ""
    return widget[1] + label
