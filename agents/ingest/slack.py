"""Slack's export: a folder for each channel with a file for each day, and `users.json` beside them."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("ts",)
_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].json"
_STAMP = re.compile(r"\d{9,10}\.\d+")
_SPOKEN = (
    None,
    "bot_message",
    "me_message",
    "thread_broadcast",
    "reply_broadcast",
    "file_share",
    "file_comment",
)
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_BULKY = ("blocks", "attachments", "files", "file", "user_profile", "bot_profile", "root", "replies", "icons")


def export(folder: Folder) -> list[File]:
    is_export = any(folder.glob(name) for name in ("channels.json", "users.json", "org_users.json"))
    return folder.glob(f"*/{_DAY}") if is_export else []


def recognises(value: dict[str, Any]) -> bool:
    is_message = value.get("type") == "message" or {"user", "text", "client_msg_id"} <= value.keys()
    return is_message and _STAMP.fullmatch(string(value.get("ts"))) is not None


def records(reading: Reading, message: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    if message.get("subtype") not in _SPOKEN:
        reading.left_out[chats.NOTICE] += 1
        return
    names, user = _names(reading), string(message.get("user"))
    text = _MARKUP.sub(lambda match: _shown(match[1], match[2], names), string(message.get("text")))
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    speaker = (
        names.get(user)
        or _name(mapping(message.get("user_profile")))
        or string(message.get("username"))
        or _name(mapping(message.get("bot_profile")))
    )
    if not speaker and user and user != "USLACKBOT":
        reading.warn("names", place, f"{user:.40} has no name here; import the whole export, with users.json")
    values = chats.without(reading, message, *_BULKY)
    values |= {"text": text, "id": message["ts"], "speaker": speaker or user or message.get("bot_id")}
    if reading.folder is not None and PurePath(reading.source.name).match(_DAY):
        around = around._replace(name=reading.folder.name, opening=reading.folder.name)
    yield from chats.said(reading, Record(place, values, around), text)


def _names(reading: Reading) -> dict[str, str]:
    """Of the export's people and channels, by id."""
    top = reading.folder and reading.folder.parent
    if top is None:
        return {}
    if "slack" not in top.cache:
        files = [
            file for name in ("org_users", "users", "channels", "groups") for file in top.glob(f"{name}.json")
        ]
        top.cache["slack"] = {string(one.get("id")): _name(one) for one in chats.values_of(reading, files)}
    names: dict[str, str] = top.cache["slack"]
    return names


def _name(user: dict[str, Any]) -> str:
    known = {**user, **{key: value for key, value in mapping(user.get("profile")).items() if value}}
    return next(filter(None, (string(known.get(key)) for key in ("real_name", "display_name", "name"))), "")


def _shown(target: str, label: str | None, names: dict[str, str]) -> str:
    """A mention or a link, as it reads on the screen."""
    if target[0] in "@#":
        return target[0] + (names.get(target[1:]) or label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    return label if label and target.endswith(label) else f"{label} ({target})" if label else target
