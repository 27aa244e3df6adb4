"""Who says what in the chat APIs' messages."""

from types import SimpleNamespace

import pytest

from mnemolog import InvalidInputError
from mnemolog.ingest import messages


def _text(text, kind="text"):
    return {"type": kind, "text": text}


_SHAPES = [
    # OpenAI's Chat API
    ({"role": "user", "content": "hi"}, [("user", "hi")], 0),
    ({"role": "developer", "content": [_text("a"), _text("b")]}, [("system", "a\nb")], 0),
    ({"role": "user", "content": [{"type": "image_url"}, _text("look")]}, [("user", "look")], 1),
    ({"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}, [], 1),
    ({"role": "assistant", "content": None, "refusal": "no"}, [("assistant", "no")], 0),
    ({"role": "assistant", "audio": {"transcript": "said"}}, [("assistant", "said")], 0),
    ({"role": "tool", "content": [_text("out")]}, [("tool", "out")], 0),
    ({"role": "user", "content": " \n"}, [], 0),
    # OpenAI's Responses API
    ({"type": "message", "role": "user", "content": [_text("hi", "input_text")]}, [("user", "hi")], 0),
    ({"type": "reasoning", "content": [_text("hm", "reasoning_text")]}, [], 1),
    ({"type": "function_call", "name": "f", "arguments": "{}"}, [], 1),
    ({"type": "function_call_output", "output": [_text("out", "input_text")]}, [("tool", "out")], 0),
    ({"type": "shell_call_output", "output": [{"type": "x", "stdout": "out"}]}, [("tool", "out")], 0),
    ({"type": "computer_call_output", "output": {"type": "computer_screenshot"}}, [], 1),
    ({"type": "mcp_call", "arguments": "{}", "output": "out"}, [("tool", "out")], 0),
    # Anthropic
    (
        {"role": "user", "content": [{"type": "tool_result", "content": [_text("out")]}, _text("thanks")]},
        [("tool", "out"), ("user", "thanks")],
        0,
    ),
    ({"role": "user", "content": [{"type": "search_result", "content": [_text("page")]}]}, [], 1),
    ({"role": "user", "content": [{"type": "document", "source": {"data": "page"}}]}, [], 1),
    (
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, _text("so")]},
        [("assistant", "so")],
        1,
    ),
    # Gemini
    ({"parts": [{"text": "hi"}, {"inlineData": {}}]}, [("user", "hi")], 1),
    ({"role": "model", "parts": [{"text": "hm", "thought": True}, "so"]}, [("assistant", "so")], 1),
    ({"role": "user", "parts": [{"functionResponse": {"response": {"é": 1}}}]}, [("tool", '{"é": 1}')], 0),
    ({"role": "model", "parts": [{"code_execution_result": {"output": "4"}}]}, [("tool", "4")], 0),
    ({"type": "model_output", "content": [_text("so")]}, [("assistant", "so")], 0),
]


@pytest.mark.parametrize(("message", "turns", "left_out"), _SHAPES)
def test_each_part_goes_to_whoever_said_it(message, turns, left_out):
    found = messages.read(message)
    assert ([turn[:2] for turn in found.turns], found.left_out) == (turns, left_out)


def test_objects_are_read_like_dicts():
    parts = [SimpleNamespace(type="tool_result", content="out"), SimpleNamespace(type="text", text="hi")]
    found = messages.read(SimpleNamespace(role="user", name="Ana", content=parts))
    assert found.turns == [("tool", "out", None), ("user", "hi", "Ana")]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hi", "no role"),
        ({"choices": []}, "not a whole response"),
        ({"type": "human", "content": "hi"}, "no role"),
        ({"role": "narrator", "content": "hi"}, "role must be one of"),
        ({"role": "user", "text": "hi"}, "neither content nor parts"),
        ({"role": "user", "content": 5}, "not int"),
        ({"role": "user", "content": [_text({"value": "hi"})]}, "must be a string"),
    ],
)
def test_what_is_no_message_is_refused(message, cause):
    with pytest.raises(InvalidInputError, match=cause):
        messages.read(message)
