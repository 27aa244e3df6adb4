"""From JSON values to records: lists, wrappers such as {"data": [...]}, and exported chats."""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from pathlib import PurePath
from typing import Any

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns
from mnemolog.ingest.columns import folded
from mnemolog.ingest.jsonl import TOO_DEEP
from mnemolog.ingest.records import Conversation, Reading, Record, Spool

_CHAT_KEYS = ("messages", "chatmessages", "conversations", "conversation", "turns", "dialogue", "contents")
_WRAPPER_KEYS = ("data", "items", "records", "rows", "results", "entries", "episodes", "memories", "notes")
_LIST_KEYS = (*_CHAT_KEYS, *_WRAPPER_KEYS, "history", "chats")
_ENVELOPES = ("message", "data")  # keys under which logs nest the message itself
_PREAMBLE_ROLES = ("system", "developer")
_ASIDE_PARTS = ("thinking", "reasoning", "thoughts")


def records(reading: Reading, values: Iterable[tuple[object, Any]]) -> Iterator[Record]:
    """`values` come with their line's number, or with words for their place."""
    walk, before, repeats = _Walk(reading), None, 0
    for line, value in values:
        repeats, before = repeats + 1 if line == before else 1, line
        place = _place(line, repeats if repeats > 1 else None)
        try:
            yield from walk.records(value, place, Conversation(), 0)
        except _UnreadableError as error:
            reading.bad(*error.args)
        except RecursionError:
            reading.bad(place, TOO_DEEP)


def _place(line: object, item: int | None) -> str:
    return (f"line {line}" if isinstance(line, int) else str(line)) + (
        "" if item is None else f", item {item}"
    )


class _UnreadableError(Exception):
    """Its arguments are the place and the cause."""


class _Walk:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._hints = reading, reading.hints
        self._unnamed = 0

    def records(self, value: Any, place: str, around: Conversation, depth: int) -> Iterator[Record]:
        if depth > checks.MAX_JSON_DEPTH:
            raise _UnreadableError(place, TOO_DEEP)
        if isinstance(value, str):
            yield Record(place, {self._hints.columns.get("text", "text"): value}, around)
        elif isinstance(value, list):
            is_chat = bool(value) and isinstance(value[0], dict) and "role" in value[0]
            yield from self._within({}, "messages" if is_chat else "", value, place, around, depth)
        elif not isinstance(value, dict):
            raise _UnreadableError(place, "it is not a JSON object")
        elif isinstance(value.get("mapping"), dict) and "current_node" in value:
            yield from self._within(value, "messages", self._branch(value, place), place, around, depth)
        elif _has_named_rows(value) and not any(columns.is_text(key, self._hints) for key in value):
            yield from self._named_rows(value, place, around)
        elif (key := self._list_key(value, place)) is not None:
            self._count_words_beside(value, key)
            yield from self._within(value, key, value[key], place, around, depth)
        elif rows := self._transposed(value := self._flat(value, place)):
            yield from self._within({}, "", rows, place, around, depth)
        else:
            yield Record(place, value, around)

    def _named_rows(self, table: dict[str, Any], place: str, around: Conversation) -> Iterator[Record]:
        names = list(map(str, self._listed("columns", table["columns"], place)))
        if len(set(names)) < len(names):
            raise _UnreadableError(place, "two columns have one name; rename one")
        for where, cells in _placed(table[_rows_key(table)], place, "row", None):
            if isinstance(cells, list) and len(cells) == len(names):
                yield Record(where, dict(zip(names, cells, strict=True)), around)
            else:
                self._reading.bad(where, f"it is not a list of {len(names)} cells, one for each column")

    def _count_words_beside(self, value: dict[str, Any], chosen: str) -> None:
        """What could have been records too, such as a chat's summary or a second list."""
        read = (chosen, "system") if folded(chosen) in _CHAT_KEYS else (chosen,)
        for key, item in value.items():
            if key not in read and item:
                first = _first(item)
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
        if chats := [key for key in known if folded(key) in _CHAT_KEYS]:
            # A chat may have a summary or a description of its own.
            if "text" in self._hints.columns or "text" in value:
                return None if texts else chats[0]
            known = chats
        elif texts or "role" in value or any(isinstance(value.get(key), dict) for key in _ENVELOPES):
            return None
        candidates = known or [key for key in lists if isinstance(_first(value[key]), dict)]
        if len(filled := [key for key in candidates if len(value[key])]) > 1:
            cause = f"either {filled[0]!r} or {filled[1]!r} could hold the records; choose with --records-key"
            raise _UnreadableError(place, cause)
        return next(iter(filled or candidates), None)

    def _within(
        self, header: dict[str, Any], key: str, items: Any, place: str, around: Conversation, depth: int
    ) -> Iterator[Record]:
        is_chat = folded(key) in _CHAT_KEYS
        around = self._inherited(header, key, is_chat, around)
        system = header.get("system") if is_chat else None
        opening, is_opening = blake2b(digest_size=16), is_chat and "session" not in around.fields
        for where, item in _placed(items, place, "message" if is_chat else "item", system):
            if is_opening and isinstance(item, dict) and self._list_key(item, where) is None:
                # Without an id, a chat is known by its instructions and its first turn.
                self._unnamed += around.opening is None
                opening.update(json.dumps(self._flat(item, where), sort_keys=True, default=str).encode())
                name = f"{PurePath(self._reading.source.name).stem}#{self._unnamed}"
                around = around._replace(name=name, opening=opening.hexdigest())
                is_opening = item.get("role", item.get("from")) in _PREAMBLE_ROLES
            try:
                yield from self.records(item, where, around, depth + 1)
            except _UnreadableError as error:
                self._reading.bad(*error.args)

    def _inherited(
        self, header: dict[str, Any], key: str, is_chat: bool, around: Conversation
    ) -> Conversation:
        scalars = {
            name: item for name, item in header.items() if isinstance(item, str | int | float) and item != ""
        }
        found = columns.layout(
            [name for name in scalars if not columns.is_text(name, self._hints)], self._hints
        )
        # A wrapper's date is that of the export. A chat's stands in for its messages'.
        wanted = ("source", "session", "at") if is_chat else ("source", "session")
        fields = {keyword: scalars[name] for keyword, name in found.columns.items() if keyword in wanted}
        if not is_chat:
            return around._replace(fields={**around.fields, **fields})
        if "session" not in fields and (own := scalars.get("id", scalars.get("uuid"))) is not None:
            fields["session"] = own
        title = scalars.get("title", scalars.get("name"))
        return Conversation({**around.fields, **fields}, {} if title is None else {"title": title})

    def _flat(self, value: dict[str, Any], place: str) -> dict[str, Any]:
        if Spool in map(type, value.values()):
            value = {key: self._listed(key, item, place) for key, item in value.items()}
        if "sender" in value and "text" in value and isinstance(value.get("content"), list):
            value = {**value, "text": value["text"] or value["content"], "content": None}  # Claude's has both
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
            raise _UnreadableError(
                place, f"{key!r:.60} is too long; if it holds the records, give --records-key"
            )
        return [one for _, one in item]

    def _branch(self, chat: dict[str, Any], place: str) -> list[dict[str, Any]]:
        """ChatGPT keeps a tree of edits and regenerated answers. The chat is the path to its current node."""
        nodes, path, at = dict(chat["mapping"]), [], chat["current_node"]
        while isinstance(at, str) and isinstance(node := nodes.pop(at, None), dict):
            path.append(node.get("message"))
            at = node.get("parent")
        if at is not None:
            raise _UnreadableError(
                place, f"the chat's messages are not linked up: {at!r:.60} is missing or in a loop"
            )
        if abandoned := sum(isinstance(node, dict) and bool(node.get("message")) for node in nodes.values()):
            self._reading.left_out["edited or regenerated message"] += abandoned
        kept = ("id", "author", "create_time", "content")
        return [{key: one.get(key) for key in kept} for one in reversed(path) if isinstance(one, dict)]


def _placed(items: Any, place: str, noun: str, system: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(system, Spool):
        system = [part for _, part in system]
    if system:
        yield place, {"role": "system", "content": system}
    if isinstance(items, Spool):
        yield from ((f"line {line}, {noun} {number}", item) for number, (line, item) in enumerate(items, 1))
    else:
        yield from ((f"{place}, {noun} {number}", item) for number, item in enumerate(items, 1))


def _first(items: Any) -> Any:
    """The first item of a list; None for anything else."""
    if isinstance(items, Spool):
        return next((item for _, item in items), None)
    return items[0] if isinstance(items, list) and items else None


def _rows_key(table: dict[str, Any]) -> str:
    return "data" if "data" in table else "rows"


def _has_named_rows(value: dict[str, Any]) -> bool:
    """Lists of cells under a list of names, as from pandas' orient="split" and from SQL consoles."""
    return isinstance(_first(value.get("columns")), str) and isinstance(
        _first(value.get(_rows_key(value))), list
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
    for key in () if kind in _ASIDE_PARTS else ("text", "parts", "content", "value"):
        if key in content:
            return text_of(content[key], reading, separator, depth + 1)
    if kind is None and depth == 0:
        raise InvalidInputError(
            f"the text is an object with the keys {', '.join(content):.80}; "
            "name one with --text-column OUTER.INNER"
        )
    reading.left_out["non-text part"] += 1
    return ""


def name_of(value: Any) -> Any:
    """Exports give an author or a thread as a number or as an object."""
    if isinstance(value, Mapping):
        keys = ("name", "display_name", "username", "login", "email", "role", "id")
        value = next((value[key] for key in keys if value.get(key)), None)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else value.strip() if isinstance(value, str) else value
