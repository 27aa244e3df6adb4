"""Codex's session files: the user's prompts and the assistant's answers."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mnemolog.ingest import chats
from mnemolog.ingest.chats import items, mapping, string
from mnemolog.ingest.records import Reading, Record

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
# The program sends its context as parts of the user's messages.
_CONTEXT = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?image\b[^>]*>\s*$|<(?:environment_context|user_instructions"
    r"|turn_aborted|user_shell_command|user_action|skill|subagent_notification|recommended_plugins)\b)"
)
_REQUEST = "## My request for Codex:"  # an editor puts its open files before this


def recognises(line: dict[str, Any]) -> bool:
    if line.get("type") in _LINE_TYPES:
        return isinstance(line.get("payload"), dict)
    return {"id", "timestamp"} <= line.keys() <= {"id", "timestamp", "instructions", "git"} and len(line) > 2


def records(reading: Reading, lines: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    """A message is written twice: as an item for the model, and as an event for the screen."""
    transcript, session = chats.Transcript(reading), dict[str, Any]()
    prompts: list[int] = []  # where each is in the transcript
    last: tuple[object, str, str] | None = (
        None  # the last message's form, role and text, until its twin comes
    )
    for place, line in chats.objects(reading, lines):
        item = mapping(line.get("payload", line))  # the first versions have no envelope
        kind, form = string(item.get("type")), line.get("type")
        if form == "session_meta" or (form is None and "id" in line):
            session = {"session": item.get("id"), "timestamp": item.get("timestamp"), "cwd": item.get("cwd")}
        elif kind == "thread_rolled_back" and isinstance(turns := item.get("num_turns"), int) and turns > 0:
            transcript.undo_from(min(prompts[-turns:], default=len(transcript)))
            del prompts[-turns:]
            last = None
        try:
            role, text = _said(reading, item, kind, place)
        except chats.UnreadableError as error:
            reading.bad(*error.args)
            continue
        if not text:
            is_tool = form != "event_msg" and kind.endswith(("reasoning", "_call", "_output"))
            reading.left_out[chats.TOOL_USE if is_tool else chats.BOOKKEEPING] += 1
        elif last is not None and last[0] != form and last[1:] == (role, "".join(text.split())):
            reading.left_out[chats.BOOKKEEPING] += 1
            last = None
        else:
            last = form, role, "".join(text.split())
            prompts += [len(transcript)] * (role == "user")
            at = line.get("timestamp", session.get("timestamp"))
            transcript.extend([Record(place, {**session, "role": role, "timestamp": at, "text": text})])
    yield from transcript


def _said(reading: Reading, item: dict[str, Any], kind: str, place: str) -> tuple[str, str]:
    role = _EVENT_ROLES.get(kind) or string(item.get("role"))
    if role not in _EVENT_ROLES.values():
        return role, ""
    content = item.get("message" if kind in _EVENT_ROLES else "content")
    parts = [content] if isinstance(content, str) else list(items(content))
    if role == "assistant":
        return role, (chats.words(reading, parts, place) or "").strip()
    typed = [part for part in parts if not _CONTEXT.match(string(mapping(part).get("text", part)))]
    return role, (chats.words(reading, typed, place) or "").rpartition(_REQUEST)[2].strip()
