"""Meta's exports of Messenger and Instagram chats, and those of Messenger's end-to-end encrypted ones."""

import re
from collections.abc import Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import mapping, string
from mnemolog.ingest.folders import File, Folder
from mnemolog.ingest.records import Conversation, Reading, Record

KEYS = ("messages",)
_THREADS = ("your_*_activity/messages/*/*", "messages/*/*")
_NOTICE_TYPES = ("Call", "Subscribe", "Unsubscribe", "placeholder")
_NOTICE = re.compile(
    r"Liked a message|.{0,80}[Rr]eacted \S{1,12} to your message ?|.{1,80} sent an attachment\."
)
_BULKY = ("photos", "videos", "audio_files", "files", "gifs", "sticker", "media", "reactions", "share", "ip")


def export(folder: Folder) -> list[File]:
    threads = ("*/*",) if "inbox" in folder.entries else _THREADS
    files = [file for thread in threads for file in folder.glob(f"{thread}/message_[0-9]*.json")]
    # A long chat is in several files, of which the first has the newest messages.
    return sorted(files, key=lambda file: (file.folder.path, len(file.name), file.name), reverse=True)


def recognises(value: dict[str, Any]) -> bool:
    keys = mapping(chats.first(value.get("messages"))).keys()
    return {"sender_name", "timestamp_ms"} <= keys or ("threadName" in value and "senderName" in keys)


def records(reading: Reading, chat: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    title = _mended(chat.get("title", chat.get("threadName")))
    thread = string(chat.get("thread_path")).rpartition("/")[2]  # its folder changes when it is archived
    header = {"id": thread or title, **chat, "title": title}
    found = _said(reading, chat, place, chats.inherited(reading, header, True, around))
    return chats.in_order((_time(record), record) for record in found)


def _said(reading: Reading, chat: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
    for where, message in chats.objects(reading, chats.placed(chat["messages"], place, "message")):
        values = {key: _mended(item) for key, item in chats.without(reading, message, *_BULKY).items()}
        key = "text" if "text" in values else "content"
        text = string(values.get(key))
        is_notice = (
            message.get("type") in _NOTICE_TYPES or "call_duration" in message or _NOTICE.fullmatch(text)
        )
        if is_notice or message.get("is_unsent") or message.get("isUnsent"):
            text = ""
        if (link := string(mapping(message.get("share")).get("link"))) and link not in text:
            text = f"{text}\n{link}".strip()
        if is_notice and not text:
            reading.left_out[chats.NOTICE] += 1
        else:
            yield from chats.said(reading, Record(where, {**values, key: text}, around), text)


def _time(record: Record) -> float:
    at = record.values.get("timestamp_ms", record.values.get("timestamp"))
    return float(at) if isinstance(at, int | float) and abs(at) < 1e18 else 0


def _mended(value: Any) -> Any:
    """Meta writes each byte of UTF-8 as a character. Text that was written rightly does not decode so."""
    try:
        return value.encode("latin-1").decode() if isinstance(value, str) else value
    except UnicodeError:
        return value
