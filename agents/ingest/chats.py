"""What the readers of apps' exports share. An export's values may have any type, whatever it should hold."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, json_stream, messages
from mnemolog.ingest.folders import File
from mnemolog.ingest.records import Conversation, Reading, Record, Spool, scratch_database

# What is left out is counted under these names.
BOOKKEEPING = "bookkeeping record"
EDITED = "edited or regenerated message"
NON_TEXT = "non-text part"
NOTICE = "notice"
TEXTLESS = "textless message"
TOOL_USE = "tool or thinking message"

NO_FACTS = ()  # as a record's triples, it keeps the extractor from reading it


class UnreadableError(Exception):
    """Its arguments are the place and the cause."""


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> Iterator[Any]:
    """Those of a list, also of one that waits in a spool. Anything else has none."""
    if isinstance(value, Spool):
        return (item for _, item in value)
    return iter(value if isinstance(value, list) else ())


def first(value: object) -> Any:
    return next(items(value), None)


def placed(value: object, place: str, noun: str) -> Iterator[tuple[str, Any]]:
    """A list's items, each with the words for its place."""
    if isinstance(value, Spool):
        return ((f"line {line}, {noun} {number}", item) for number, (line, item) in enumerate(value, 1))
    return ((f"{place}, {noun} {number}", item) for number, item in enumerate(items(value), 1))


def objects(reading: Reading, values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, value in values:
        if isinstance(value, dict):
            yield place, value
        else:
            reading.bad(place, "it is not a JSON object")


def values_of(reading: Reading, files: Iterable[File]) -> Iterator[dict[str, Any]]:
    """The objects in other files of an export, such as its list of users."""
    for file in files:
        with reading.open(file) as other:
            yield from (mapping(value) for _, value in json_stream.values(other))


def without(reading: Reading, message: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """The message less these keys, unless a flag names them."""
    hints = reading.hints
    named = hints.keep.union(columns.folded(path.partition(".")[0]) for path in hints.columns.values())
    return {
        key: list(items(value)) if isinstance(value, Spool) else value
        for key, value in message.items()
        if key not in keys or columns.folded(key) in named
    }


def inherited(
    reading: Reading, header: Mapping[str, Any], is_chat: bool, around: Conversation
) -> Conversation:
    """What the records in a chat or a wrapper take from its other keys."""
    hints = reading.hints
    scalars = {
        name: item for name, item in header.items() if isinstance(item, str | int | float) and item != ""
    }
    found = columns.layout([name for name in scalars if not columns.is_text(name, hints)], hints)
    # A wrapper's date is that of the export. A chat's stands in for its messages'.
    wanted = ("source", "session", "at") if is_chat else ("source", "session")
    fields = {keyword: scalars[name] for keyword, name in found.columns.items() if keyword in wanted}
    if not is_chat:
        return around._replace(fields={**around.fields, **fields})
    if "session" not in fields and (own := scalars.get("id", scalars.get("uuid"))) is not None:
        fields["session"] = own
    title = scalars.get("title", scalars.get("name"))
    return Conversation({**around.fields, **fields}, {} if title is None else {"title": title})


def said(reading: Reading, record: Record, text: str) -> Iterator[Record]:
    """The record, unless its text is blank: then it is counted."""
    if text.strip():
        yield record
    else:
        reading.left_out[TEXTLESS] += 1


def relation(place: str, subject: object, predicate: object, target: object) -> Record:
    """An edge of a graph, as a sentence and as its fact."""
    text = f"{subject} {str(predicate).replace('_', ' ')} {target}"
    return Record(place, {"text": text, "triples": [(subject, predicate, target)]})


def is_tool_part(part: object) -> bool:
    kind = string(mapping(part).get("type"))
    return kind in ("thinking", "redacted_thinking") or kind.endswith(("tool_use", "tool_result"))


def read_message(message: object, place: str) -> messages.Message:
    try:
        return messages.read(message)
    except InvalidInputError as error:
        raise UnreadableError(place, error) from None


def words(reading: Reading, parts: object, place: str) -> str | None:
    """What is said in Anthropic's or OpenAI's parts. None, and counted, if they are only tool use."""
    parts = [parts] if isinstance(parts, str) else list(items(parts))
    spoken = [part for part in parts if not is_tool_part(part)]
    if parts and not spoken:
        reading.left_out[TOOL_USE] += 1
        return None
    message = read_message({"role": messages.USER, "content": spoken}, place)
    if others := message.left_out + len(parts) - len(spoken):
        reading.left_out[NON_TEXT] += others
    return "\n".join(turn.text for turn in message.turns if turn.role == messages.USER)


def in_order(keyed: Iterable[tuple[float | str, Record]]) -> Iterator[Record]:
    """Sorted by key. Where keys are equal the later comes first, as exports begin with the newest."""
    with scratch_database("records (key, record blob)") as database:
        database.executemany(
            "insert into records values (?, ?)", ((key, pickle.dumps(one)) for key, one in keyed)
        )
        for (row,) in database.execute("select record from records order by key, rowid desc"):
            yield pickle.loads(row)


class Transcript:
    """A session's records, of which a later line may take back the last ones."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._records: Spool[Record] = Spool()
        self._undone: list[range] = []  # in order, and apart

    def __len__(self) -> int:
        return len(self._records)

    def extend(self, records: Iterable[Record]) -> None:
        for record in records:
            self._records.append(record)

    def undo_from(self, start: int) -> None:
        while self._undone and self._undone[-1].stop >= start:
            start = min(start, self._undone.pop().start)
        self._undone.append(range(start, len(self)))

    def __iter__(self) -> Iterator[Record]:
        undone = self._undone[::-1]
        for index, record in enumerate(self._records):
            while undone and undone[-1].stop <= index:
                undone.pop()
            if undone and index in undone[-1]:
                self._reading.left_out[EDITED] += 1
            else:
                yield record
