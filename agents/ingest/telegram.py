"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import chats
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.json_stream import CHAT_SECTIONS
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("messages", "date_unixtime", *CHAT_SECTIONS)
_OWN_KEYS = ("date_unixtime", "text_entities", "from_id", "actor_id")
_OPENING = re.compile(r'"(?:personal_information|date_unixtime|from_id|actor_id)"|"about":\s*"[^"]*Telegram')
_OPENING_CHARS = 4096


def export(folder: Folder) -> list[File]:
    for file in folder.glob("result.json"):
        # One that cannot be read is reported when its turn comes as an ordinary file.
        with contextlib.suppress(InvalidInputError), file.open(None) as source:
            if _OPENING.search(source.read(_OPENING_CHARS)):
                return [file]
    return []


def recognises(value: dict[str, Any]) -> bool:
    message = mapping(chats.first(value.get("messages")))
    is_chat = any(key in message for key in _OWN_KEYS) and ("date" in message or "date_unixtime" in message)
    is_message = {"date_unixtime", "text"} <= value.keys()
    return is_chat or is_message or any("list" in mapping(value.get(section)) for section in CHAT_SECTIONS)


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    if "date_unixtime" in value:
        yield from _said(reading, [(place, value)], around)
    yield from _chat(reading, value, place, around)
    for section in CHAT_SECTIONS:
        listed = chats.placed(mapping(value.get(section)).get("list"), place, "chat")
        for where, chat in chats.objects(reading, listed):
            yield from _chat(reading, chat, where.partition(",")[0], around)


def _chat(reading: Reading, chat: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    placed = chats.objects(reading, chats.placed(chat.get("messages"), place, "message"))
    return _said(reading, placed, chats.inherited(reading, chat, True, around))


def _said(
    reading: Reading, placed: Iterable[tuple[str, dict[str, Any]]], around: Conversation
) -> Iterator[Record]:
    for where, message in placed:
        if message.get("type") == "service":
            reading.left_out[chats.NOTICE] += 1
            continue
        body = message.get("text")  # in runs, where its style changes
        text = string(body) or "".join(string(mapping(run).get("text", run)) for run in items(body))
        values = {**chats.without(reading, message, "text_entities"), "text": text}
        if not message.get("from"):  # a deleted account
            values["from"] = message.get("from_id")
        if message.get("forwarded_from"):
            values["triples"] = chats.NO_FACTS
        if "date_unixtime" in message:  # `date` is by the clock of the exporting computer
            values = {
                **chats.without(reading, values, "date", "date_unixtime"),
                "at": message["date_unixtime"],
            }
        if isinstance(message.get("id"), int):
            where = f"{where.partition(',')[0]}, message with id {message['id']}"
        yield from chats.said(reading, Record(where, values, around), text)
