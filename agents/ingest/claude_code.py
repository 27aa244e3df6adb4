"""Claude Code's session files: the user's prompts and the assistant's answers."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mnemolog.ingest import chats, columns
from mnemolog.ingest.chats import mapping, string
from mnemolog.ingest.records import Hints, Reading, Record

_OWN_TYPES = ("file-history-snapshot", "queue-operation")
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
# The program writes these into the user's messages.
_TAGS = (
    "system-reminder|command-(?:name|message|contents)|local-command-(?:stdout|stderr|caveat)"
    "|bash-(?:input|stdout|stderr)|ide_[a-z_]{1,20}|task-notification|user-prompt-submit-hook|teammate-message"
)
_INSERTED = re.compile(
    rf"(?:^|(?<=>))[ \t]*+<({_TAGS})\b.*?(?:</\1>|\Z)|^\[Request interrupted by user[a-z ]*\]$",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)


def recognises(line: dict[str, Any]) -> bool:
    kind = line.get("type")
    if kind in _OWN_TYPES or (kind == "summary" and "leafUuid" in line):
        return True
    if not isinstance(kind, str) or "sessionId" not in line:
        return False
    has_text = any(columns.is_text(key, Hints()) for key in line)
    return "parentUuid" in line or "role" in mapping(line.get("message")) or not has_text


def records(reading: Reading, lines: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    transcript = chats.Transcript(reading)
    prompts: dict[str, int] = {}  # where each is in the transcript, by the line that it follows
    for place, line in chats.objects(reading, lines):
        try:
            found = list(_said(reading, line, place))
        except chats.UnreadableError as error:
            reading.bad(*error.args)
            continue
        if found and line["type"] == "user" and (parent := string(line.get("parentUuid"))):
            if parent in prompts:  # the user went back to edit that prompt
                transcript.undo_from(prompts[parent])
            prompts[parent] = len(transcript)
        transcript.extend(found)
    yield from transcript


def _said(reading: Reading, line: dict[str, Any], place: str) -> Iterator[Record]:
    role, message = line.get("type"), mapping(line.get("message"))
    is_own = any(map(line.get, _NOT_SAID)) or message.get("model") == "<synthetic>"
    if role not in ("user", "assistant") or is_own:
        reading.left_out[chats.BOOKKEEPING] += 1
    elif not message:
        raise chats.UnreadableError(place, "its message is not a JSON object")
    elif line.get("isSidechain"):  # the "user" there is the assistant, briefing another agent
        reading.left_out["subagent's message"] += 1
    elif (text := chats.words(reading, message.get("content"), place)) is not None:
        typed = _typed(text) if role == "user" else text
        if text and not typed:
            reading.left_out[chats.BOOKKEEPING] += 1
            return
        values = chats.without(reading, {**line, **message}, "message", "toolUseResult", "usage", "todos")
        yield from chats.said(reading, Record(place, {**values, "role": role, "content": typed}), typed)


def _typed(text: str) -> str:
    """What the user typed. A slash command counts if it has arguments."""
    if text.lstrip().startswith("<command-") and (command := _COMMAND.search(text)):
        arguments = _ARGUMENTS.search(text)
        return f"{command[1]} {arguments[1].strip()}" if arguments and arguments[1].strip() else ""
    typed, changes = _INSERTED.subn("", text)
    return typed.strip() if changes else text
