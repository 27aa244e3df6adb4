"""Who says what in a message of OpenAI's Chat or Responses API, Anthropic's or Gemini's.

Anthropic and Gemini put a tool's output into a message of the user's. Here it is a turn of its own.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError

USER, ASSISTANT, SYSTEM, TOOL = "user", "assistant", "system", "tool"
ROLES = {
    "user": USER,
    "assistant": ASSISTANT,
    "model": ASSISTANT,
    "system": SYSTEM,
    "developer": SYSTEM,
    "tool": TOOL,
    "function": TOOL,
}
_STEPS = {"user_input": USER, "model_output": ASSISTANT}  # of Gemini's Interactions API
_BODY_FIELDS = ("content", "parts", "refusal", "audio", "tool_calls", "function_call")
_TEXT_FIELDS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_OUTPUT_FIELDS = ("output", "result", "content")
_WORDS_OF_AN_OUTPUT = (*_OUTPUT_FIELDS, "stdout", "stderr")


class Turn(NamedTuple):
    role: str  # `USER`, `ASSISTANT`, `SYSTEM` or `TOOL`
    text: str
    name: str | None = None  # the participant's, in OpenAI's Chat API


class Message(NamedTuple):
    turns: list[Turn]
    left_out: int  # parts that are nobody's words: thinking, tool calls, files and pictures


def read(message: object) -> Message:
    """The turns of one message or item, which is a dict or an SDK's object. It may have none."""
    role, parts = _role(message), _parts(message)
    said = list(_said_in_item(message) if role is None else (_said(role, part) for part in parts))
    name = checks.optional_label(_get(message, "name") or None, "name") if role else None
    worded = [(who, text) for who, text in said if text and not text.isspace()]
    turns = [
        Turn(who, "\n".join(text for _, text in run), name if who == role else None)
        for who, run in groupby(worded, lambda pair: pair[0])
    ]
    calls = _get(message, "tool_calls") or _get(message, "function_call")
    return Message(turns, sum(text is None for _, text in said) + bool(calls))


def _get(holder: object, field: str) -> Any:
    """Gemini's SDK has snake case where its JSON has camel case."""
    if not isinstance(holder, Mapping):
        return getattr(holder, field, None)
    first, *rest = field.split("_")
    return holder.get(field, holder.get(first + "".join(map(str.title, rest))))


def _role(message: object) -> str | None:
    """None for an item of the Responses API that is no message."""
    role, kind = _get(message, "role"), _get(message, "type")
    if isinstance(kind, str) and kind in _STEPS:
        return _STEPS[kind]
    if role is None and _get(message, "parts") is not None:
        return USER  # Gemini's default
    if role is None:
        has_words = any(_get(message, field) is not None for field in ("content", "text"))
        if isinstance(kind, str) and (kind == "reasoning" or _is_output(kind) or not has_words):
            return None
        raise InvalidInputError(
            'it has no role; a message is like {"role": "user", "content": "..."}, and not a whole response'
        )
    if not isinstance(role, str) or role.lower() not in ROLES:
        raise InvalidInputError(f"its role must be one of {', '.join(ROLES)}, not {role!r:.60}")
    if isinstance(message, Mapping) and kind is None and message.keys().isdisjoint(_BODY_FIELDS):
        raise InvalidInputError("it has neither content nor parts")
    return ROLES[role.lower()]


def _parts(message: object) -> list[Any]:
    body = _get(message, "content")
    parts = _listed(_get(message, "parts") if body is None else body)
    return [*parts, *filter(None, [_get(message, "refusal"), _get(_get(message, "audio"), "transcript")])]


def _listed(body: object) -> list[Any]:
    return [] if body is None else list(body) if isinstance(body, list | tuple) else [body]


def _is_output(kind: str) -> bool:
    return kind.endswith(("_output", "_result")) and kind != "search_result"


def _said_in_item(item: object) -> Iterator[tuple[str, str | None]]:
    kind = _get(item, "type")
    if kind == "mcp_call":  # the call and its output are one item
        yield TOOL, _output(_get(item, "output"))
    else:
        yield TOOL, _tool_result(item) if _is_output(kind) else None


def _said(role: str, part: object) -> tuple[str, str | None]:
    """Whose words a part is, and the words if it has any."""
    if isinstance(part, str):
        return role, part
    if role == TOOL and not _get(part, "function_response"):
        return TOOL, _output(part)
    if isinstance(kind := _get(part, "type"), str):
        if _is_output(kind):
            return TOOL, _tool_result(part)
        return role, _string(_get(part, _TEXT_FIELDS[kind])) if kind in _TEXT_FIELDS else None
    if not isinstance(part, Mapping) and not hasattr(part, "text"):
        raise InvalidInputError(f"its content must be text or a list of parts, not {type(part).__name__}")
    if response := _get(part, "function_response"):
        return TOOL, _as_json(_get(response, "response"))
    if result := _get(part, "code_execution_result"):
        return TOOL, _output(_get(result, "output"))
    text = _get(part, "text")
    return role, None if text is None or _get(part, "thought") else _string(text)


def _string(text: object) -> str:
    if not isinstance(text, str):
        raise InvalidInputError(f"the text of a part must be a string, not {type(text).__name__}")
    return text


def _tool_result(result: object) -> str | None:
    return _output([_get(result, field) for field in _OUTPUT_FIELDS])


def _output(value: object, depth: int = 0) -> str | None:
    """The words in what a tool returned: text, data, or parts that may hold further parts."""
    if depth > checks.MAX_JSON_DEPTH:
        raise InvalidInputError(f"it is nested more than {checks.MAX_JSON_DEPTH} levels deep")
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, (_output(one, depth + 1) for one in value))) or None
    if _get(value, "type") is None and not hasattr(value, "stdout") and not hasattr(value, "text"):
        return _as_json(value)
    return _output([_get(value, field) for field in ("text", *_WORDS_OF_AN_OUTPUT)], depth + 1)


def _as_json(value: object) -> str | None:
    try:
        return None if value is None else json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"a tool's output cannot be written as JSON: {error}") from None
