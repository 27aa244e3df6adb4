"""Discord's data package, which has only its owner's messages, and DiscordChatExporter's JSON."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mnemolog.ingest import chats, json_stream, tables
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("guild", "Contents")
_COLUMNS = ("ID", "Timestamp", "Contents")
_SPOKEN = (None, "Default", "Reply", "ThreadStarterMessage", 0, 19, "20", "21", "23")
_BULKY = ("author", "attachments", "embeds", "stickers", "reactions", "mentions", "inlineEmojis")
_MENTION = re.compile(r"<@!?(\d+)>")
_EMOJI = re.compile(r"<a?(:\w+:)\d+>")
_WITHOUT_ZONE = re.compile(r"[\d-]{10}[ T][\d:.]+")


def export(folder: Folder) -> list[File]:
    channels = [file.folder for top in ("[Mm]essages/*", "*") for file in folder.glob(f"{top}/channel.json")]
    return [file for one in channels for file in one.glob("messages.json") or one.glob("messages.csv")]


def package(reading: Reading) -> Iterator[Record]:
    """One channel's file, oldest first."""
    rows: Iterator[tuple[str, dict[str, Any]]]
    if reading.source.name.endswith(".csv"):
        table = replace(reading, hints=replace(reading.hints, columns={"text": "Contents"}))
        rows = (
            (row.place, {key: row.values.get(key.lower()) for key in _COLUMNS})
            for row in tables.records(table)
        )
    else:
        rows = chats.objects(reading, ((f"line {line}", row) for line, row in json_stream.values(reading)))
    found = (record for place, row in rows for record in records(reading, row, place, Conversation()))
    return chats.in_order(
        (ascii(record.values.get("Timestamp", record.values.get("timestamp"))), record) for record in found
    )


def recognises(value: dict[str, Any]) -> bool:
    return _is_channel(value) or all(key in value for key in _COLUMNS)


def _is_channel(value: dict[str, Any]) -> bool:
    return "messages" in value and all(isinstance(value.get(key), dict) for key in ("guild", "channel"))


def records(reading: Reading, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    if not _is_channel(value):
        yield from _own(reading, value, place)
        return
    around = chats.inherited(reading, value["channel"], True, around)
    for where, message in chats.objects(reading, chats.placed(value["messages"], place, "message")):
        if message.get("type") not in _SPOKEN:
            reading.left_out[chats.NOTICE] += 1
            continue
        names = {string(one.get("id")): _name(one) for one in map(mapping, items(message.get("mentions")))}
        text = _shown(string(message.get("content")), names)
        values = chats.without(reading, message, *_BULKY)
        values |= {"content": text, "speaker": _name(mapping(message.get("author")))}
        yield from chats.said(reading, Record(where, values, around), text)


def _own(reading: Reading, row: Mapping[str, Any], place: str) -> Iterator[Record]:
    if "Contents" not in row:
        reading.bad(place, "it has no 'Contents', as a message in Discord's data package has")
        return
    owner, names, around = _surroundings(reading)
    if owner is None and "speaker" not in reading.hints.defaults:
        reading.warn(
            "names", place, "the sender is named in the package's account/user.json; or give --speaker"
        )
    text, at = _shown(string(row.get("Contents")), names), row.get("Timestamp")
    if _WITHOUT_ZONE.fullmatch(string(at)):
        at = f"{at}+00:00"
    values = {"text": text, "speaker": owner, "Timestamp": at, "id": str(row.get("ID", ""))}
    yield from chats.said(reading, Record(place, values, around), text)


def _surroundings(reading: Reading) -> tuple[str | None, dict[str, str], Conversation]:
    """The package's owner, the people whom it names by id, and the channel."""
    if (folder := reading.folder) is None:
        return None, {}, Conversation()
    if "discord" not in folder.cache:
        channel = next(chats.values_of(reading, folder.glob("channel.json")), {})
        shared = folder.parent or folder
        if "discord account" not in shared.cache:
            account = next(chats.values_of(reading, folder.glob("../../[Aa]ccount/user.json")), {})
            people = [
                account,
                *(mapping(mapping(one).get("user")) for one in items(account.get("relationships"))),
            ]
            titles = next(chats.values_of(reading, folder.glob("../index.json") if channel else []), {})
            names = {string(one.get("id")): _name(one) for one in people}
            shared.cache["discord account"] = _name(account) or None, names, titles
        owner, names, titles = shared.cache["discord account"]
        header = {
            "id": channel.get("id"),
            "name": titles.get(string(channel.get("id"))) or channel.get("name"),
        }
        folder.cache["discord"] = owner, names, chats.inherited(reading, header, True, Conversation())
    found: tuple[str | None, dict[str, str], Conversation] = folder.cache["discord"]
    return found


def _name(user: dict[str, Any]) -> str:
    keys = ("nickname", "global_name", "name", "username")
    return next(filter(None, (string(user.get(key)) for key in keys)), "")


def _shown(text: str, names: Mapping[str, str]) -> str:
    return _MENTION.sub(lambda match: f"@{names.get(match[1]) or match[1]}", _EMOJI.sub(r"\1", text))
