"""Small made-up exports, each in the shape of its app's."""

import json

NOON = "2025-03-25T12:05:00Z"


def _thread(*messages):
    nodes = {
        str(number): {"parent": str(number - 1) if number else None, "message": message}
        for number, message in enumerate(messages)
    }
    return [{"id": "c", "title": "Tides", "current_node": str(len(nodes) - 1), "mapping": nodes}]


def _gpt(role, *parts, kind="text", **others):
    return {"author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}, **others}


def _claude(uuid, parent, sender, text, **others):
    content = [{"type": "thinking", "thinking": "Hm"}] * (sender == "assistant") + [
        {"type": "text", "text": text}
    ]
    head = {"uuid": uuid, "parent_message_uuid": parent, "created_at": NOON}
    return {**head, "sender": sender, "text": f"Hm {text}", "content": content, **others}


def _code(parent, role, content, **others):
    head = {"type": role, "sessionId": "s", "parentUuid": parent, "timestamp": NOON}
    return {**head, "message": {"role": role, "content": content}, **others}


def _codex(form, **payload):
    return {"timestamp": NOON, "type": form, "payload": payload}


def _item(role, text):
    return _codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def _letta(second, role, text, **others):
    return {
        "role": role,
        "content": [{"type": "text", "text": text}],
        "created_at": f"2025-03-25T12:05:0{second}Z",
        **others,
    }


_TELEGRAM = [
    {"id": 1, "type": "service", "date_unixtime": "1742904300", "actor": "Ida", "text": ""},
    {
        "id": 2,
        "date": "2025-03-25T14:05:00",
        "date_unixtime": "1742904300",
        "from": "Ida",
        "text": ["Ti", {"type": "bold", "text": "de"}, "?"],
    },
    {"id": 3, "date_unixtime": "1742904301", "from": "Jo", "photo": "a.jpg", "text": ""},
]
_SENT = {"function": {"name": "send_message", "arguments": '{"message": "At noon."}'}}
EXPORTS = {
    "chatgpt": _thread(
        _gpt("system", ""),
        _gpt("user", {"content_type": "audio_transcription", "text": "Tide?"}, kind="multimodal_text"),
        _gpt("assistant", "Likes tides", recipient="bio"),
        _gpt("tool", "Saved"),
        _gpt("assistant", "Thought for 12s", kind="reasoning_recap"),
        _gpt(
            "assistant",
            'At noon in \ue200entity\ue202["city","Cork","Ireland"]\ue201【3†source】.'
            " \ue200cite\ue202turn0search1\ue201",
            recipient="all",
        ),
    ),
    "claude": [
        {
            "uuid": "c",
            "chat_messages": [
                _claude("1", "root", "human", "Tied?"),
                _claude("2", "1", "assistant", "A bowline."),
                _claude(
                    "3", "root", "human", "Tide?", attachments=[{"extracted_content": "I live in Cork."}]
                ),
                _claude("4", "3", "assistant", "At noon."),
            ],
        }
    ],
    "claude code": [
        {"type": "summary", "summary": "Tides", "leafUuid": "9"},
        _code("0", "user", "<command-name>/clear</command-name><command-args></command-args>"),
        _code("1", "user", "Caveat", isMeta=True),
        _code("2", "user", "Tied?"),
        _code("3", "assistant", [{"type": "text", "text": "A bowline."}]),
        _code("2", "user", "<system-reminder>Be brief</system-reminder>\nTide?"),
        _code("5", "user", "Look it up", isSidechain=True),
        _code("6", "user", [{"type": "tool_result", "content": "I live in Lisbon."}]),
        _code("7", "assistant", [{"type": "text", "text": "At noon."}]),
    ],
    "codex": [
        _codex("session_meta", id="s"),
        _item("developer", "Be brief"),
        _item("user", "<environment_context>/tmp</environment_context>"),
        _item("user", "Tied?"),
        _codex("event_msg", type="thread_rolled_back", num_turns=1),
        _item("user", "Tide?"),
        _codex("event_msg", type="user_message", message="Tide?"),
        _codex("response_item", type="function_call_output", call_id="1", output="I live in Lisbon."),
        _codex("event_msg", type="agent_message", message="At noon."),
        _item("assistant", "At noon."),
    ],
    "responses": {
        "instructions": "I live in a box.",
        "tools": [{"type": "function"}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Tide?"}]},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
            {"type": "function_call", "call_id": "1", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "I live in Lisbon."},
        ],
    },
    "anthropic": [
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "content": "I live in Lisbon."},
                {"type": "text", "text": "Tide?"},
            ],
        }
    ],
    "gemini": {
        "systemInstruction": {"parts": [{"text": "I live in a box."}]},
        "contents": [
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"at": 12}}}]},
            {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "At noon."}]},
        ],
    },
    "telegram": {
        "about": "Here is the data that you asked Telegram for.",
        "contacts": {"list": [{"first_name": "Jo"}]},
        "chats": {"about": "Chats", "list": [{"name": "Jo", "id": 7, "messages": _TELEGRAM}]},
        "left_chats": {"list": [{"id": 8, "messages": [{**_TELEGRAM[2], "text": "At noon."}]}]},
    },
    "slack": [
        {
            "type": "message",
            "subtype": "channel_join",
            "user": "U1",
            "text": "joined",
            "ts": "1742904200.000100",
        },
        {
            "type": "message",
            "user": "U1",
            "text": "<@U2> tide &amp; <https://a.example|wind>?",
            "ts": "1742904300.000000",
        },
        {"type": "message", "user": "U2", "text": "", "files": [{"id": "F1"}], "ts": "1742904301.000000"},
    ],
    "discord": {
        "guild": {"id": "1"},
        "channel": {"id": "2", "name": "tides"},
        "messages": [
            {"type": "Call", "timestamp": NOON, "content": "Started a call.", "author": {"name": "jo"}},
            {
                "type": "Reply",
                "timestamp": NOON,
                "content": "Tide?",
                "author": {"name": "i9", "nickname": "Ida"},
            },
        ],
    },
    "discord package": [
        {"ID": 2, "Timestamp": "2025-03-25 12:06:00", "Contents": "<@5>?", "Attachments": ""},
        {"ID": 1, "Timestamp": "2025-03-25 12:05:00", "Contents": "Tide?", "Attachments": ""},
    ],
    "messenger": {
        "title": "Jo",
        "thread_path": "inbox/jo_1",
        "messages": [
            {
                "sender_name": "Jo",
                "timestamp_ms": 1742904303000,
                "content": "Jo called you.",
                "call_duration": 9,
            },
            {"sender_name": "Jo", "timestamp_ms": 1742904302000, "photos": [{"uri": "a.jpg"}]},
            {"sender_name": "Jo", "timestamp_ms": 1742904301000, "content": "At noon."},
            {"sender_name": "Bj\xc3\xb8rn", "timestamp_ms": 1742904300000, "content": "Mar\xc3\xa9e?"},
        ],
    },
    "mem0": {
        "results": [{"id": "1", "memory": "Likes tides", "user_id": "ida", "created_at": NOON}],
        "relations": [{"source": "ida", "relationship": "lives_in", "target": "cork"}],
    },
    "mcp": [
        {"type": "entity", "name": "Ida", "entityType": "person", "observations": ["Likes tides"]},
        {"type": "relation", "from": "Ida", "to": "Cork", "relationType": "lives_in"},
    ],
    "letta": {
        "agents": [
            {
                "name": "sam",
                "secrets": {"key": "s3"},
                "messages": [
                    _letta(3, "assistant", "She asks of tides.", tool_calls=[_SENT]),
                    _letta(4, "tool", "OK"),
                    _letta(1, "user", json.dumps({"type": "login", "time": "noon"})),
                    _letta(
                        2, "user", json.dumps({"type": "user_message", "message": "Tide?", "time": "noon"})
                    ),
                ],
            }
        ],
        "blocks": [{"label": "human", "value": "Name: Ida"}],
    },
    "generative agents": {
        "node_2": {
            "type": "chat",
            "created": "2025-03-25 12:06:00",
            "description": "talking about tides",
            "poignancy": 7,
            "filling": [["Ida", "Tide?"], ["Jo", "At noon."]],
        },
        "node_1": {
            "created": "2025-03-25 12:05:00",
            "description": "Ida is baking bread",
            "subject": "Ida",
            "predicate": "bake",
            "object": "bread",
            "poignancy": 2,
            "keywords": ["bread"],
        },
    },
}
