"""Saved requests and replies of the chat APIs. `messages` tells who says what, as for `observe_messages`."""

from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats, columns, messages
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.records import Conversation, Hints, Reading, Record

SYSTEM_KEYS = ("system", "system_instruction", "systemInstruction")
_BODY_KEYS = ("content", "parts", "refusal", "audio")
_REPLY_KEYS = {"choices": "message", "candidates": "content"}  # of OpenAI's Chat API, and of Gemini
KEYS = (*_REPLY_KEYS, "input", "output")  # `as_chat` needs one of them
_OUTPUT_KEYS = ("content", "output", "result")


def as_chat(value: dict[str, Any]) -> dict[str, Any] | None:
    """A request to the Responses API, or a reply that is not itself a message, with `messages` of its own."""
    for key, inner in _REPLY_KEYS.items():
        if (
            key in value
            and _is_reply(value, key, inner)
            and not _has_words(value)
            and "messages" not in value
        ):
            blank = {"role": "model", "parts": []} if inner == "content" else {}  # of one that was blocked
            replies = [blank | mapping(mapping(one).get(inner)) for one in items(value[key])]
            header = {name: item for name, item in value.items() if name != key}
            return {**header, "messages": replies}
    if "input" not in value and "output" not in value:
        return None
    firsts = [mapping(chats.first(value.get(key))) for key in ("input", "output")]
    has_items = any("role" in one or is_item(one) for one in firsts)
    is_request = "model" in value and "output" not in value and not _has_words(value)
    if isinstance(value.get("text"), str) or not (
        has_items or is_request or value.get("object") == "response"
    ):
        return None
    turns: list[Any] = []
    for key, role in ("input", messages.USER), ("output", messages.ASSISTANT):
        turns += [{"role": role, "content": value[key]}] if string(value.get(key)) else items(value.get(key))
    header = {key: item for key, item in value.items() if key not in ("input", "output", "text")}
    return {**header, "system": value.get("instructions"), "messages": turns}


def _is_reply(value: dict[str, Any], key: str, inner: str) -> bool:
    first = mapping(chats.first(value[key]))
    return "role" in mapping(first.get(inner)) or "finishReason" in first


def _has_words(value: dict[str, Any]) -> bool:
    """The Responses API has settings under `text`."""
    return any(columns.is_text(key, Hints()) and isinstance(item, str) for key, item in value.items())


def system_message(chat: dict[str, Any]) -> dict[str, Any] | None:
    """Anthropic and Gemini have the system prompt beside the messages."""
    system = next(filter(None, map(chat.get, SYSTEM_KEYS)), None)
    content = mapping(system).get("parts", system)
    return {"role": "system", "content": list(items(content)) or content} if content else None


def is_item(value: dict[str, Any]) -> bool:
    """An item of the Responses API that is no message."""
    if not (kind := string(value.get("type"))):
        return False
    if kind == "reasoning":
        return "summary" in value and not isinstance(value["summary"], str)
    is_call = kind.endswith(("_call", "_call_output")) and ("call_id" in value or "id" in value)
    is_other = kind in ("item_reference", "compaction") or kind.startswith("mcp_")
    return (is_call or is_other) and not any(columns.is_text(key, Hints()) for key in value)


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    """The turns of a message. Any other record is passed on as it is."""
    role = messages.ROLES.get(string(value.get("role")).lower())
    text_column = reading.hints.columns.get("text", "content")
    if text_column not in _BODY_KEYS or not (is_item(value) if role is None else _has_parts(value)):
        yield Record(place, value if role is None else _spoken_by(role, role, value), around)
        return
    message = chats.read_message(value, place)
    if not message.turns:
        reading.left_out[
            chats.TOOL_USE if role != messages.USER and message.left_out else chats.TEXTLESS
        ] += 1
    elif message.left_out:
        reading.left_out[chats.NON_TEXT] += message.left_out
    key = reading.hints.columns.get("text", "parts" if "parts" in value else "content")
    values = {
        name: item for name, item in value.items() if name not in (_BODY_KEYS if role else _OUTPUT_KEYS)
    }
    for turn in message.turns:
        yield Record(place, _spoken_by(turn.role, role, {**values, key: turn.text}), around)


def _has_parts(message: dict[str, Any]) -> bool:
    """Other programs have a role and parts too, but give a text part's words another place."""
    body = message.get("content", message.get("parts"))
    if body is None:
        return "text" not in message and any(message.get(key) for key in ("tool_calls", "refusal", "audio"))
    return isinstance(body, list) and all(
        isinstance(part, str)
        or (isinstance(part, dict) and (part.get("type") != "text" or isinstance(part.get("text"), str)))
        for part in body
    )


def _spoken_by(speaker: str, role: str | None, values: dict[str, Any]) -> dict[str, Any]:
    if speaker not in (messages.TOOL, messages.SYSTEM):
        return values
    values = {"triples": chats.NO_FACTS, **values}
    if speaker != role:  # it came in somebody else's message
        return {**values, "role": speaker, "speaker": speaker}
    return values
