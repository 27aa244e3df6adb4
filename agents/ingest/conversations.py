"""From JSON values to records: lists, wrappers such as {"data": [...]}, and exported chats."""

import functools
import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import chain
from pathlib import PurePath
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import (
    chatgpt,
    chats,
    claude,
    claude_code,
    codex,
    columns,
    discord,
    generative_agents,
    letta,
    mcp_memory,
    mem0,
    message_lists,
    messenger,
    slack,
    telegram,
)
from mnemolog.ingest.chats import UnreadableError
from mnemolog.ingest.columns import folded
from mnemolog.ingest.json_stream import Members
from mnemolog.ingest.jsonl import TOO_DEEP
from mnemolog.ingest.records import Conversation, Reading, Record, Spool

_CHAT_KEYS = ("messages", "chatmessages", "conversations", "conversation", "turns", "dialogue", "contents")
_WRAPPER_KEYS = ("data", "items", "records", "rows", "results", "entries", "episodes", "memories", "notes")
_LIST_KEYS = (*_CHAT_KEYS, *_WRAPPER_KEYS, "history", "chats")
_ENVELOPES = ("message", "data")  # keys under which logs nest the message itself
_PREAMBLE_ROLES = ("system", "developer")
_ASIDE_PARTS = ("thinking", "reasoning", "thoughts")
# Each has `recognises` and `records`. A session file is known by its first line, the others by an object.
_SESSION_FILES = (claude_code, codex)
_CHAT_EXPORTS = (chatgpt, claude, messenger)
_OTHER_EXPORTS = (telegram, slack, discord, mem0, mcp_memory, letta)
# An object that an app recognises has one of its `KEYS`, so an ordinary record is spared their questions.
_EXPORT_KEYS = frozenset(key for app in (*_CHAT_EXPORTS, *_OTHER_EXPORTS) for key in app.KEYS)
_TELLING_KEYS = _EXPORT_KEYS.union(generative_agents.KEYS, message_lists.KEYS, _ENVELOPES)


def records(reading: Reading, values: Iterable[tuple[object, Any]]) -> Iterator[Record]:
    """`values` come with their line's number, or with words for their place."""
    walk, rest = _Walk(reading), _with_places(values)
    if (opening := next(rest, None)) is None:
        return
    for app in _SESSION_FILES if walk.knows_exports and isinstance(opening[1], dict) else ():
        if app.recognises(opening[1]):
            yield from app.records(reading, chain([opening], rest))
            return
    outermost = Conversation()
    for place, value in chain([opening], rest):
        try:
            yield from walk.records(value, place, outermost, 0)
        except UnreadableError as error:
            reading.bad(*error.args)
        except RecursionError:
            reading.bad(place, TOO_DEEP)


def _with_places(values: Iterable[tuple[object, Any]]) -> Iterator[tuple[str, Any]]:
    before, repeats = None, 0
    for line, value in values:
        repeats, before = repeats + 1 if line == before else 1, line
        place = f"line {line}" if isinstance(line, int) else str(line)
        yield place if repeats == 1 else f"{place}, item {repeats}", value


class _Walk:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._hints = reading, reading.hints
        self._unnamed = 0
        self._text_key = functools.lru_cache(64)(self._new_text_key)
        # Whoever names the text or the list of records wants the file read as it is.
        self.knows_exports = "text" not in self._hints.columns and self._hints.records_key is None

    def records(self, value: Any, place: str, around: Conversation, depth: int) -> Iterator[Record]:
        if depth > checks.MAX_JSON_DEPTH:
            raise UnreadableError(place, TOO_DEEP)
        if type(value) is dict and self._is_ordinary(value):
            return message_lists.records(self._reading, value, place, around)
        return self._unwrapped(value, place, around, depth)

    def _is_ordinary(self, value: dict[str, Any]) -> bool:
        """Whether it is plainly one record. Most are, so keys are judged once for all that share them."""
        text = self._text_key(tuple(value))
        return text is not None and type(value[text]) is str and Spool not in map(type, value.values())

    def _new_text_key(self, keys: tuple[str, ...]) -> str | None:
        """None if there is none, or if a key could make the object a wrapper, a chat or an app's own."""
        for key in keys:
            if key in _TELLING_KEYS or key == self._hints.records_key or folded(key) in _CHAT_KEYS:
                return None
        return next((key for key in keys if columns.is_text(key, self._hints)), None)

    def _unwrapped(self, value: Any, place: str, around: Conversation, depth: int) -> Iterator[Record]:
        if depth == 0 and isinstance(value, str) and letta.recognises(packed := letta.unpacked(value)):
            value = packed
        if isinstance(value, Members):
            members = ((f"line {line}, key {key!r:.60}", key, item) for line, key, item in value)
            yield from self._keyed(members, around, depth)
        elif isinstance(value, str):
            yield Record(place, {self._hints.columns.get("text", "text"): value}, around)
        elif isinstance(value, list):
            is_chat = bool(value) and isinstance(value[0], dict) and "role" in value[0]
            yield from self._within({}, "messages" if is_chat else "", value, place, around, depth)
        elif not isinstance(value, dict):
            raise UnreadableError(place, "it is not a JSON object")
        elif generative_agents.is_empty(self._reading, value):
            return
        elif self.knows_exports and generative_agents.is_stepped(value):
            yield Record(place, generative_agents.stepped(value), around)
        elif (found := self._exported(value, place, around)) is not None:
            yield from found
        elif self.knows_exports and (chat := message_lists.as_chat(value)):
            yield from self._within(chat, "messages", chat["messages"], place, around, depth)
        elif self._is_keyed(value):
            members = ((f"{place}, key {key!r:.60}", key, item) for key, item in value.items())
            yield from self._keyed(members, around, depth)
        elif _has_named_rows(value) and not any(columns.is_text(key, self._hints) for key in value):
            yield from self._named_rows(value, place, around)
        elif (key := self._list_key(value, place)) is not None:
            self._count_words_beside(value, key)
            yield from self._within(value, key, value[key], place, around, depth)
        elif rows := self._transposed(value := self._flat(value, place)):
            yield from self._within({}, "", rows, place, around, depth)
        else:
            yield from message_lists.records(self._reading, value, place, around)

    def _exported(self, value: dict[str, Any], place: str, around: Conversation) -> Iterator[Record] | None:
        """The records of an object that is in the shape of some app's export."""
        if _EXPORT_KEYS.isdisjoint(value):
            return None
        for app in (*_CHAT_EXPORTS, *_OTHER_EXPORTS) if self.knows_exports else (chatgpt,):
            if app.recognises(value):
                found: Iterator[Record] = app.records(self._reading, value, place, around)
                return self._in_a_session(found) if app in _CHAT_EXPORTS else found
        return None

    def _in_a_session(self, chat: Iterator[Record]) -> Iterator[Record]:
        named = None
        for record in chat:
            if "session" not in record.around.fields:
                named = named or self._named(record.around, _digested(blake2b(digest_size=16), record.values))
            yield record if named is None else record._replace(around=named)

    def _named(self, around: Conversation, opening: str) -> Conversation:
        """Without an id, a chat is known by its instructions and its first turn."""
        self._unnamed += around.opening is None
        return around._replace(
            name=f"{PurePath(self._reading.source.name).stem}#{self._unnamed}", opening=opening
        )

    def _is_keyed(self, value: dict[str, Any]) -> bool:
        """Whether its values are records or chats, each under its id."""
        return bool(value) and all(
            isinstance(item, dict)
            and key not in _ENVELOPES
            and not columns.is_known(key, self._hints)
            and not columns.is_text(key, self._hints)
            and any(columns.is_text(name, self._hints) or folded(name) in _CHAT_KEYS for name in item)
            for key, item in value.items()
        )

    def _keyed(
        self, members: Iterator[tuple[str, str, Any]], around: Conversation, depth: int
    ) -> Iterator[Record]:
        first = next(members)
        if self.knows_exports and generative_agents.recognises(first[2]):
            yield from generative_agents.records(self._reading, chain([first], members))
            return
        for place, key, item in chain([first], members):
            try:
                yield from self.records(
                    {"id": key, **item} if isinstance(item, dict) else item, place, around, depth + 1
                )
            except UnreadableError as error:
                self._reading.bad(*error.args)

    def _named_rows(self, table: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
        names = list(map(str, self._listed("columns", table["columns"], place)))
        if len(set(names)) < len(names):
            raise UnreadableError(place, "two columns have one name; rename one")
        for where, cells in chats.placed(table[_rows_key(table)], place, "row"):
            if isinstance(cells, list) and len(cells) == len(names):
                yield Record(where, dict(zip(names, cells, strict=True)), around)
            else:
                self._reading.bad(where, f"it is not a list of {len(names)} cells, one for each column")

    def _count_words_beside(self, value: dict[str, Any], chosen: str) -> None:
        """What could have been records too, such as a chat's summary or a second list."""
        read = (chosen, *message_lists.SYSTEM_KEYS) if folded(chosen) in _CHAT_KEYS else (chosen,)
        for key, item in value.items():
            if key not in read and item:
                first = chats.first(item)
                names = first if isinstance(first, dict) else [key]
                if any(columns.is_text(name, self._hints) for name in names):
                    self._reading.left_out[f"{key!r:.40} key"] += 1

    def _transposed(self, value: dict[str, Any]) -> list[dict[str, Any]]:
        """The rows of a table that is written column by column, as pandas and Hugging Face's datasets do."""
        if not all(isinstance(column, list | dict) for column in value.values()) or "parts" in value:
            return []
        cells = {name: one if isinstance(one, dict) else dict(enumerate(one)) for name, one in value.items()}
        texts = next((one for name, one in cells.items() if columns.is_text(name, self._hints)), {})
        if not all(str(row).isdigit() and isinstance(text, str | None) for row, text in texts.items()):
            return []
        if any(column.keys() != texts.keys() for column in cells.values()):
            return []
        return [{name: column[row] for name, column in cells.items()} for row in texts]

    def _list_key(self, value: dict[str, Any], place: str) -> str | None:
        """The key of the records that this object wraps, unless it is a record itself."""
        lists = [key for key, item in value.items() if isinstance(item, list | Spool)]
        if not lists or self._hints.records_key in lists:
            return self._hints.records_key if lists else None
        known = [key for key in lists if folded(key) in _LIST_KEYS]
        texts = [key for key in value if key not in known and columns.is_text(key, self._hints)]
        if chat_keys := [key for key in known if folded(key) in _CHAT_KEYS]:
            # A chat may have a summary or a description of its own.
            if "text" in self._hints.columns or "text" in value:
                return None if texts else chat_keys[0]
            known = chat_keys
        elif (
            texts
            or "role" in value
            or message_lists.is_item(value)
            or any(isinstance(value.get(key), dict) for key in _ENVELOPES)
        ):
            return None
        candidates = known or [key for key in lists if isinstance(chats.first(value[key]), dict)]
        if len(filled := [key for key in candidates if len(value[key])]) > 1:
            cause = f"either {filled[0]!r} or {filled[1]!r} could hold the records; choose with --records-key"
            raise UnreadableError(place, cause)
        return next(iter(filled or candidates), None)

    def _within(
        self, header: dict[str, Any], key: str, items: Any, place: str, around: Conversation, depth: int
    ) -> Iterator[Record]:
        is_chat = folded(key) in _CHAT_KEYS
        around = chats.inherited(self._reading, header, is_chat, around)
        placed = chats.placed(items, place, "message" if is_chat else "item")
        if is_chat and (system := message_lists.system_message(header)):
            placed = chain([(place, system)], placed)
        opening, is_opening = blake2b(digest_size=16), is_chat and "session" not in around.fields
        for where, item in placed:
            if is_opening and isinstance(item, dict) and self._list_key(item, where) is None:
                around = self._named(around, _digested(opening, self._flat(item, where)))
                is_opening = item.get("role", item.get("from")) in _PREAMBLE_ROLES
            try:
                yield from self.records(item, where, around, depth + 1)
            except UnreadableError as error:
                self._reading.bad(*error.args)

    def _flat(self, value: dict[str, Any], place: str) -> dict[str, Any]:
        if Spool in map(type, value.values()):
            value = {key: self._listed(key, item, place) for key, item in value.items()}
        for key in () if "text" in self._hints.columns or "text" in value else _ENVELOPES:
            if isinstance(inner := value.get(key), dict) and any(
                columns.is_text(name, self._hints) for name in inner
            ):
                return {**{name: item for name, item in value.items() if name != key}, **inner}
        return value

    def _listed(self, key: str, item: Any, place: str) -> Any:
        if not isinstance(item, Spool):
            return item
        if item.bytes > 4 * checks.MAX_TEXT_CHARS:
            raise UnreadableError(
                place, f"{key!r:.60} is too long; if it holds the records, give --records-key"
            )
        return [one for _, one in item]


def _digested(digest: blake2b, message: Mapping[str, Any]) -> str:
    digest.update(json.dumps(message, sort_keys=True, default=str).encode())
    return digest.hexdigest()


def _rows_key(table: dict[str, Any]) -> str:
    return "data" if "data" in table else "rows"


def _has_named_rows(value: dict[str, Any]) -> bool:
    """Lists of cells under a list of names, as from pandas' orient="split" and from SQL consoles."""
    return isinstance(chats.first(value.get("columns")), str) and isinstance(
        chats.first(value.get(_rows_key(value))), list
    )


def text_of(content: Any, reading: Reading, separator: str = "\n", depth: int = 0) -> str:
    """The words of a message whose content is a list of parts. Other parts are counted, and left out."""
    if depth > checks.MAX_JSON_DEPTH:
        raise InvalidInputError(TOO_DEEP)
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return separator.join(
            filter(None, (text_of(part, reading, separator, depth + 1) for part in content))
        )
    if not isinstance(content, Mapping):
        if isinstance(content, bool):
            raise InvalidInputError("text must be a string, not true or false")
        return str(content)
    kind = content.get("type", content.get("content_type"))
    is_aside = kind in _ASIDE_PARTS or content.get("thought") is True or chats.is_tool_part(content)
    for key in () if is_aside else ("text", "parts", "content", "value"):
        if key in content:
            return text_of(content[key], reading, separator, depth + 1)
    if kind is None and depth == 0:
        raise InvalidInputError(
            f"the text is an object with the keys {', '.join(content):.80}; "
            "name one with --text-column OUTER.INNER"
        )
    reading.left_out[chats.NON_TEXT] += 1
    return ""


def name_of(value: Any) -> Any:
    """Exports give an author or a thread as a number or as an object."""
    if isinstance(value, dict):
        keys = ("name", "display_name", "username", "login", "email", "role", "id")
        value = next((value[key] for key in keys if value.get(key)), None)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else value.strip() if isinstance(value, str) else value
